/* carry: each recurrence along a row reads its latest results from scalars. Rows can then share a vector without
 * reading back what they have just scattered.
 *
 *   for t in range(1, n):                      last = y[i, 0]
 *     y[i, t] = y[i, t - 1] + x[i, t]    =>    for t in range(1, n): y[i, t] = last = last + x[i, t]
 */
#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "rewrite/tidy.h"
#include "schedule/steps/steps.h"

#include <math.h>

enum { FARTHEST = 4, LARGEST_COPY = 300 };

typedef struct Recurrence {
  HyArena *arena;
  MlirOperation loop;
  HyAccesses accesses; /* To one tensor. */
  HyAccess store;      /* One that no branch holds, if there is such. */
} Recurrence;

/* True if an iteration can write only one element of the tensor, the neighbour of the one before. */
static bool find_store(Recurrence *r) {
  MlirValue variable = hy_variable(r->loop);
  HY_EACH (access, r->accesses)
    if (access->writes && (!r->store.op.ptr || hy_parent(access->op).ptr == r->loop.ptr))
      r->store = *access;
  if (!r->store.op.ptr || hy_defined_in(r->store.tensor, r->loop) ||
      fabs(hy_stride(r->arena, &r->store, variable)) != 1)
    return false;
  for (int axis = 0; axis < r->store.rank; axis++) {
    HyLinear index = r->store.index[axis];
    HyLinear own = hy_linear_atom(r->arena, variable);
    if (hy_linear_inside(hy_linear_add(r->arena, index, -hy_linear_scale_of(index, variable), own), r->loop))
      return false;
  }
  HY_EACH (access, r->accesses)
    if (access->writes && !hy_same_address(access, &r->store))
      return false;
  return true;
}

/* The element that is written when the loop's variable is `back` less than `from`. */
static HyAccess element_at(const Recurrence *r, HyLinear from, int back) {
  HyLinear *index = HY_NEW(r->arena, HyLinear, r->store.rank);
  for (int axis = 0; axis < r->store.rank; axis++)
    index[axis] =
        hy_linear_substitute(r->arena, r->store.index[axis], hy_variable(r->loop), hy_linear_shift(from, -back));
  HyAccess element = r->store;
  element.index = index;
  return element;
}

/* The loads of what was written so many iterations ago. */
static HyOps readers_of(const Recurrence *r, int back) {
  HyAccess element = element_at(r, hy_linear_atom(r->arena, hy_variable(r->loop)), back);
  HyOps readers = {0};
  HY_EACH (access, r->accesses)
    if (!access->writes && hy_same_address(access, &element))
      HY_PUSH(r->arena, &readers, access->op);
  return readers;
}

/* A scalar that starts as the element so far before the first. The loop never reads one that does not exist. */
static MlirValue start_scalar(const Recurrence *r, int back) {
  HyBuilder b = hy_before(r->arena, r->loop);
  HyAccess element = element_at(r, hy_lower_bound(&b, hy_bounds(r->arena, r->loop)), back);
  HyLinear *sizes = hy_sizes(&b, element.tensor);
  MlirType type = hy_element_type(hy_type(element.tensor));
  b.location = mlirValueGetLocation(element.tensor);
  MlirValue scalar = hy_temporary(&b, type, 0, NULL);
  b.location = hy_unnamed(b.location);
  MlirValue exists = HY_NO_VALUE;
  for (int axis = 0; axis < element.rank; axis++) {
    HyLinear index = element.index[axis];
    if (hy_known_nonnegative(r->arena, index) && hy_known_at_most(r->arena, hy_linear_shift(index, 1), sizes[axis]))
      continue;
    MlirValue valid = hy_cmpi(&b, HY_ULT, hy_linear_value(&b, index), hy_linear_value(&b, sizes[axis]));
    exists = exists.ptr ? hy_binary(&b, HY_ARITH_ANDI, exists, valid) : valid;
  }
  if (exists.ptr) {
    hy_store(&b, hy_zero(&b, type), scalar, NULL);
    b = hy_at_end(r->arena, hy_body(hy_if(&b, exists, (HyTypeSpan){0}, false)));
  }
  hy_store(&b, hy_load(&b, element.tensor, element.index), scalar, NULL);
  return scalar;
}

static int farthest_read(const Recurrence *r) {
  int back = FARTHEST;
  while (back && !readers_of(r, back).count)
    back--;
  return back;
}

/* A branch such as `if t > 0` keeps the first iterations from reading before the row. Without them it folds. */
static bool peel_start(const Recurrence *r) {
  int farthest = farthest_read(r);
  HyBounds bounds = hy_bounds(r->arena, r->loop);
  HyOps readers = readers_of(r, farthest);
  if (!farthest || hy_parent(readers.items[0]).ptr == r->loop.ptr || bounds.lower.count > 1 ||
      !hy_has_modest_bounds(r->arena, r->loop) || hy_collect(r->arena, r->loop, NULL).count > LARGEST_COPY)
    return false;
  HyLinear start = hy_linear_shift(bounds.lower.items[0], farthest);
  HyBuilder b = hy_before(r->arena, r->loop);
  hy_copy_loop(&b, r->loop, hy_bounds_below(r->arena, bounds, start));
  hy_set_bounds(r->arena, r->loop, hy_bounds_from(r->arena, bounds, start));
  return true;
}

static bool carry(const Recurrence *r) {
  int farthest = farthest_read(r);
  if (!farthest || hy_parent(r->store.op).ptr != r->loop.ptr || hy_most_trips(r->arena, r->loop) <= farthest)
    return false;
  hy_remark(r->loop, "carried", "what it last wrote to '%s' is kept in registers",
            hy_tensor_name(r->arena, r->store.tensor));
  HyBuilder head = hy_at_start(r->arena, hy_body(r->loop));
  MlirValue older = HY_NO_VALUE;
  for (int back = farthest; back > 0; back--) {
    MlirValue scalar = start_scalar(r, back);
    MlirValue value = hy_load(&head, scalar, NULL);
    if (older.ptr)
      hy_store(&head, value, older, NULL);
    HyOps readers = readers_of(r, back);
    HY_EACH (reader, readers)
      mlirValueReplaceAllUsesOfWith(hy_result(*reader), value);
    older = scalar;
  }
  HY_EACH (access, r->accesses)
    if (access->writes) {
      HyBuilder b = hy_after(r->arena, access->op);
      hy_store(&b, hy_operand(access->op, 0), older, NULL);
    }
  return true;
}

static bool edit_recurrences(HyArena *arena, MlirOperation function, bool (*edit)(const Recurrence *)) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    if (hy_loop_depth(*loop) || hy_bounds(arena, *loop).step != 1)
      continue;
    HyAccessGroups groups = hy_accesses_by_tensor(arena, *loop);
    HY_EACH (group, groups) {
      Recurrence recurrence = {arena, *loop, *group};
      changed |= find_store(&recurrence) && edit(&recurrence);
    }
  }
  return changed;
}

static const char *carry_all(HyStep *step) {
  bool peeled = edit_recurrences(step->arena, step->function, peel_start);
  if (peeled)
    hy_simplify(step->function);
  return edit_recurrences(step->arena, step->function, carry) || peeled
             ? NULL
             : "no innermost loop reads the elements that it has just written";
}

const HyStepKind hy_carry_step = {"carry", "", "", HY_CPU_ONLY, carry_all};
