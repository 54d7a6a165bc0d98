/* keep t: the loop works on its own copy of each part of a tensor that it writes again and again.
 *
 *   for b:                                     for b:
 *     for t:                                     own = state[b].copy()
 *       for i: state[b, i] *= g[t, i]    =>      for t:
 *                                                  for i: own[i] *= g[t, i]
 *                                                state[b] = own
 */
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "schedule/gpu/states.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

static void copy_part(HyBuilder b, const HyState *state, MlirValue own, bool is_back) {
  const HyAccess *first = &state->accesses.items[0];
  HyLinear *inner = HY_NEW(b.arena, HyLinear, state->rank);
  HyLinear *outer = hy_copy(b.arena, first->index, sizeof(HyLinear) * (size_t)first->rank);
  b.location = hy_unnamed(b.location);
  hy_open_box(&b, state->rank, NULL, state->sizes, inner);
  for (int i = 0; i < state->rank; i++)
    outer[state->axes[i]] = inner[i];
  if (is_back)
    hy_store(&b, hy_load(&b, own, inner), first->tensor, outer);
  else
    hy_store(&b, hy_load(&b, first->tensor, outer), own, inner);
}

static void keep_state(HyArena *arena, MlirOperation loop, const HyState *state) {
  MlirValue tensor = state->accesses.items[0].tensor;
  HyBuilder b = hy_before(arena, loop);
  b.location = mlirValueGetLocation(tensor);
  MlirValue own = hy_temporary(&b, hy_element_type(hy_type(tensor)), state->rank, state->sizes);
  copy_part(hy_before(arena, loop), state, own, false);
  copy_part(hy_after(arena, loop), state, own, true);
  HY_EACH (each, state->accesses) {
    HyAccess access;
    HyLinear index[HY_MAX_RANK];
    hy_access_of(arena, each->op, &access); /* Its index may have been loaded from the same tensor. */
    for (int i = 0; i < state->rank; i++)
      index[i] = access.index[state->axes[i]];
    hy_redirect(arena, access.op, own, index, true);
  }
}

static const char *keep(HyStep *step) {
  MlirOperation loop = step->operands.items[0].op;
  const char *obstacle = hy_require_no_launches(step);
  if (obstacle)
    return obstacle;
  obstacle = "it keeps writing no small part of a larger tensor";
  HyAccessGroups groups = hy_accesses_by_tensor(step->arena, loop);
  HyValues tensors = {0};
  HY_EACH (group, groups)
    HY_PUSH(step->arena, &tensors, group->items[0].tensor);
  HY_EACH (tensor, tensors) {
    HyState state;
    if (hy_read_state(step->arena, loop, *tensor, &state) && !state.is_own) {
      hy_remark(loop, "kept", "it works on its own copy of a part of '%s'", hy_tensor_name(step->arena, *tensor));
      keep_state(step->arena, loop, &state);
      obstacle = NULL;
    }
  }
  return obstacle;
}

const HyStepKind hy_keep_step = {"keep", "LOOP", "l", HY_GPU_ONLY, keep};
