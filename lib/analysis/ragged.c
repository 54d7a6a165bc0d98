#include "analysis/ragged.h"

#include "analysis/estimate.h"

#include <math.h>

/* How many values one question looks at. */
enum { BUDGET = 200 };

/* What an index was found to be made of. */
typedef struct Reading {
  HyArena *arena;
  const HyRagged *ragged;
  int budget;
  bool has_load, has_inner_loop;
} Reading;

bool hy_is_signed_cast(MlirOperation op) {
  return hy_is(op, HY_ARITH_INDEX_CAST) || hy_is(op, HY_ARITH_EXTSI) || hy_is(op, HY_ARITH_TRUNCI);
}

static bool is_counter(const HyRagged *ragged, MlirValue tensor) {
  HY_EACH (store, ragged->counters)
    if (hy_same(hy_operand(*store, 1), tensor))
      return true;
  return false;
}

static bool foresee(Reading *r, MlirValue value) {
  MlirOperation loop = r->ragged->loop;
  value = hy_unchecked(value);
  MlirOperation op = hy_definer(value);
  if (!hy_defined_in(value, loop) || hy_same(value, hy_variable(loop)))
    return true;
  if (!op.ptr || r->budget-- <= 0 || !(hy_is_load(op) || hy_is_speculatable(op)))
    return false;
  if (hy_is_load(op) && !is_counter(r->ragged, hy_operand(op, 0)) &&
      hy_is_written_in(r->arena, hy_operand(op, 0), loop))
    return false;
  r->has_load |= hy_is_load(op);
  for (int i = 0; i < hy_operand_count(op); i++)
    if (!foresee(r, hy_operand(op, i)))
      return false;
  return true;
}

bool hy_is_foreseeable(HyArena *arena, const HyRagged *ragged, MlirValue value) {
  return foresee(&(Reading){arena, ragged, BUDGET}, value);
}

static bool has_span(Reading *r, MlirValue value);

static bool linear_has_span(Reading *r, HyLinear linear) {
  HyValues values = {0};
  hy_linear_values(r->arena, linear, &values);
  HY_EACH (value, values)
    if (!has_span(r, *value))
      return false;
  return hy_linear_is_small(linear);
}

static bool loop_has_span(Reading *r, MlirOperation loop) {
  HyBounds bounds = hy_bounds(r->arena, loop);
  HyLinears sides[] = {bounds.lower, bounds.upper};
  r->has_inner_loop = true;
  for (int i = 0; i < HY_COUNT(sides); i++)
    HY_EACH (bound, sides[i])
      if (!linear_has_span(r, *bound))
        return false;
  return true;
}

/* True if interval arithmetic gives the least and the greatest that the value can be in one iteration. */
static bool has_span(Reading *r, MlirValue value) {
  static const char *const monotone[] = {HY_ARITH_ADDI, HY_ARITH_SUBI, HY_ARITH_MULI, HY_ARITH_MINSI, HY_ARITH_MAXSI};
  value = hy_unchecked(value);
  MlirOperation op = hy_definer(value);
  if (r->budget-- <= 0 || hy_bits(hy_type(value)) > 64)
    return false;
  if (hy_is_foreseeable(r->arena, r->ragged, value))
    return foresee(r, value);
  if (hy_loop_of(value).ptr)
    return loop_has_span(r, hy_loop_of(value));
  if (hy_is_signed_cast(op))
    return has_span(r, hy_operand(op, 0));
  if (hy_is(op, HY_ARITH_MULI) && !hy_is_foreseeable(r->arena, r->ragged, hy_operand(op, 0)) &&
      !hy_is_foreseeable(r->arena, r->ragged, hy_operand(op, 1)))
    return false;
  for (int i = 0; i < HY_COUNT(monotone); i++)
    if (hy_is(op, monotone[i]))
      return has_span(r, hy_operand(op, 0)) && has_span(r, hy_operand(op, 1));
  return false;
}

/* A single loaded index, as a scatter has, is no range: it is seldom in order, and costs as much to test as to use. */
static bool is_claimed_along(HyArena *arena, const HyRagged *ragged, HyAccesses accesses, int axis) {
  bool is_range = false;
  HY_EACH (access, accesses) {
    Reading r = {arena, ragged, BUDGET};
    if (!linear_has_span(&r, access->index[axis]) || !r.has_load)
      return false;
    is_range |= r.has_inner_loop;
  }
  return is_range;
}

static bool add_claim(HyArena *arena, HyRagged *ragged, HyAccesses accesses) {
  enum { MOST_ACCESSES = 32 };
  for (int axis = 0; accesses.count <= MOST_ACCESSES && axis < accesses.items[0].rank; axis++)
    if (is_claimed_along(arena, ragged, accesses, axis)) {
      HY_PUSH(arena, &ragged->claims, (HyClaim){accesses, axis});
      return true;
    }
  return false;
}

static void add_counter(HyArena *arena, HyRagged *ragged, HyAccesses accesses) {
  const HyAccess *last = &accesses.items[accesses.count - 1];
  if (last->rank || hy_is_float(hy_type(last->tensor)) || hy_defined_in(last->tensor, ragged->loop) ||
      hy_parent(last->op).ptr != ragged->loop.ptr)
    return;
  HY_EACH (access, accesses)
    if (access->writes != (access == last))
      return;
  if (hy_dependences_among(arena, ragged->loop, accesses).carry != HY_SEQUENTIAL)
    return;
  HY_PUSH(arena, &ragged->counters, last->op);
  ragged->counters.count -= !hy_is_foreseeable(arena, ragged, hy_operand(last->op, 0));
}

bool hy_find_ragged(HyArena *arena, MlirOperation loop, HyRagged *ragged) {
  *ragged = (HyRagged){loop};
  if (!hy_loop_depth(loop) || hy_has_hint(loop, "serial") || hy_bounds(arena, loop).step > INT32_MAX)
    return false;
  HyAccessGroups groups = hy_accesses_by_tensor(arena, loop);
  HY_EACH (group, groups)
    add_counter(arena, ragged, *group);
  HyAccesses others = {0};
  HY_EACH (group, groups) {
    MlirValue tensor = group->items[0].tensor;
    if (!hy_is_written_in(arena, tensor, loop) || hy_defined_in(tensor, loop) || is_counter(ragged, tensor))
      continue;
    bool is_claimed = add_claim(arena, ragged, *group);
    if (is_claimed && hy_dependences_among(arena, loop, *group).carry == HY_INDEPENDENT)
      ragged->claims.count--;
    HY_EACH (access, *group)
      if (!is_claimed)
        HY_PUSH(arena, &others, *access);
  }
  if (!ragged->claims.count && !ragged->counters.count)
    return false;
  ragged->rest = hy_dependences_among(arena, loop, others);
  return ragged->rest.carry != HY_SEQUENTIAL;
}

double hy_ragged_scale(HyArena *arena, const HyRagged *ragged) {
  double scale = 1;
  HY_EACH (claim, ragged->claims) {
    double most = 1;
    HY_EACH (access, claim->accesses)
      most = fmax(most, hy_typical_executions(arena, access->op, ragged->loop));
    MlirValue tensor = claim->accesses.items[0].tensor;
    scale = fmax(scale, hy_typical_bytes(arena, tensor) / hy_bytes(hy_type(tensor)) / most);
  }
  return scale;
}

/* An argument has its position, and any other tensor a number beyond those. -1 if it has none yet. */
static int64_t number_of(MlirValue tensor) {
  MlirOperation definer = hy_definer(tensor);
  return definer.ptr ? hy_int_attr(definer, HY_TENSOR_NUMBER, -1) : mlirBlockArgumentGetArgNumber(tensor);
}

bool hy_is_known_apart(MlirOperation loop, MlirOperation root, MlirValue tensor) {
  MlirAttribute numbers = hy_attr(loop, HY_APART);
  if (!numbers.ptr || !mlirAttributeIsADenseI64Array(numbers))
    return false;
  MlirOperation branch = hy_parent(loop);
  while (branch.ptr && !(hy_is(branch, HY_SCF_IF) && hy_attr(branch, HY_APART).ptr == numbers.ptr))
    branch = hy_parent(branch);
  if (root.ptr != loop.ptr && (hy_has_attr(loop, HY_DEALT) || !branch.ptr || !hy_contains(branch, root)))
    return false;
  for (intptr_t i = 0; i < mlirDenseArrayGetNumElements(numbers); i++)
    if (mlirDenseI64ArrayGetElement(numbers, i) == number_of(tensor))
      return true;
  return false;
}
