#include "rewrite/shadow.h"

#include "analysis/dependence.h"
#include "analysis/faults.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"

HyAccesses hy_isolated_accesses(HyArena *arena, MlirOperation loop, HyAccesses accesses, const HyAccess *model) {
  HyAccesses same = {0};
  HyAccesses others = {0};
  if (hy_address_inside(model, loop))
    return same;
  HY_EACH (access, accesses)
    HY_PUSH(arena, hy_same_address(access, model) ? &same : &others, *access);
  /* The write-back happens whatever guards the accesses have. */
  HyAccess always = {mlirBlockGetTerminator(hy_body(loop)), model->tensor, true, model->rank, model->index};
  bool shared = hy_may_conflict(arena, (HyAccesses){&always, 1, 1}, others, (HyPairing){loop, loop, NULL, 0});
  return shared ? (HyAccesses){0} : same;
}

typedef struct Shadow {
  HyAccess model;
  bool *fixed; /* For each axis. */
  HyLinear *sizes;
  MlirValue temporary, in_range;
} Shadow;

static HyLinear *moving_part(HyArena *arena, const Shadow *shadow, const HyLinear *index) {
  HyLinears part = {0};
  for (int axis = 0; axis < shadow->model.rank; axis++)
    if (!shadow->fixed[axis])
      HY_PUSH(arena, &part, index[axis]);
  return part.items;
}

static void copy(HyBuilder b, const Shadow *shadow, bool back) {
  b.location = hy_unnamed(b.location);
  if (shadow->in_range.ptr)
    b = hy_at_end(b.arena, hy_body(hy_if(&b, shadow->in_range, (HyTypeSpan){0}, false)));
  HyLinear *own = HY_NEW(b.arena, HyLinear, hy_rank(shadow->temporary));
  hy_open_box(&b, hy_rank(shadow->temporary), NULL, moving_part(b.arena, shadow, shadow->sizes), own);
  HyLinear *index = HY_NEW(b.arena, HyLinear, shadow->model.rank);
  for (int axis = 0, next = 0; axis < shadow->model.rank; axis++)
    index[axis] = shadow->fixed[axis] ? shadow->model.index[axis] : own[next++];
  MlirValue target = back ? shadow->model.tensor : shadow->temporary;
  MlirValue value = back ? hy_load(&b, shadow->temporary, own) : hy_load(&b, shadow->model.tensor, index);
  MlirType element = hy_element_type(hy_type(target));
  if (!mlirTypeEqual(element, hy_type(value)))
    value = hy_convert(&b, back ? HY_ARITH_TRUNCF : HY_ARITH_EXTF, value, element);
  hy_store(&b, value, target, back ? index : own);
}

/* The index is known to be valid only where the loop uses it, which may be nowhere. */
static void require_in_range(HyBuilder *b, Shadow *shadow, MlirOperation loop, int axis) {
  if (!hy_may_be_out_of_range(b->arena, loop, shadow->model.index[axis], shadow->sizes[axis]))
    return;
  MlirValue index = hy_linear_value(b, shadow->model.index[axis]);
  MlirValue valid = hy_cmpi(b, HY_ULT, index, hy_linear_value(b, shadow->sizes[axis]));
  shadow->in_range = shadow->in_range.ptr ? hy_binary(b, HY_ARITH_ANDI, shadow->in_range, valid) : valid;
}

MlirValue hy_shadow(HyArena *arena, MlirOperation loop, HyAccesses accesses, MlirType element) {
  HY_ASSERT(accesses.count > 0 && !hy_defined_in(accesses.items[0].tensor, loop));
  HyBuilder b = hy_before(arena, loop);
  HyAccess model = accesses.items[0];
  Shadow shadow = {model, HY_NEW(arena, bool, model.rank), hy_sizes(&b, model.tensor)};
  int rank = 0;
  for (int axis = 0; axis < model.rank; axis++) {
    shadow.fixed[axis] = !hy_linear_inside(model.index[axis], loop);
    HY_EACH (access, accesses)
      shadow.fixed[axis] &= hy_linear_equal(access->index[axis], model.index[axis]);
    rank += !shadow.fixed[axis];
    if (shadow.fixed[axis])
      require_in_range(&b, &shadow, loop, axis);
  }
  b.location = mlirValueGetLocation(model.tensor);
  shadow.temporary = hy_temporary(&b, element, rank, moving_part(arena, &shadow, shadow.sizes));
  copy(hy_before(arena, loop), &shadow, false);
  copy(hy_after(arena, loop), &shadow, true);
  /* Each is read again, since one's index may be the result of another that is already replaced. */
  HY_EACH (access, accesses) {
    hy_access_of(arena, access->op, access);
    hy_redirect(arena, access->op, shadow.temporary, moving_part(arena, &shadow, access->index), true);
  }
  return shadow.temporary;
}
