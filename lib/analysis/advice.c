#include "analysis/advice.h"

#include "analysis/dependence.h"
#include "analysis/variation.h"
#include "ir/diagnostics.h"
#include "ir/math_mode.h"
#include "ir/rounds.h"

static bool address_varies(const HyVariation *variation, const HyAccess *access) {
  for (int axis = 0; axis < access->rank; axis++)
    if (hy_linear_varies(variation, access->index[axis]))
      return true;
  return false;
}

/* True if an index is more than a sum of loop variables and of what the loop does not change. */
static bool address_is_computed(HyArena *arena, const HyAccess *access, MlirOperation loop) {
  HyValues values = {0};
  for (int axis = 0; axis < access->rank; axis++)
    hy_linear_values(arena, access->index[axis], &values);
  HY_EACH (value, values)
    if (!hy_loop_of(*value).ptr && hy_defined_in(*value, loop))
      return true;
  return false;
}

static const char INDEPENDENT_WORK[] = "loop over many independent rows in one call";

/* Every iteration touches the same elements. */
static const char *advise_on_shared(HyArena *arena, MlirOperation loop, MlirValue tensor, const char *name) {
  if (!hy_is_read_in(arena, tensor, loop))
    return hy_format(
        arena, "the last write to '%s' wins; update it with max, min, |= or +=, or write it after the loop", name);
  return hy_format(arena, "update '%s' in one way only, such as += or max, and read it after the loop; or %s", name,
                   INDEPENDENT_WORK);
}

static bool reads_earlier_writes(HyArena *arena, MlirValue tensor, MlirOperation loop) {
  HyAccesses all = hy_accesses_to(arena, tensor, loop), reads = {0}, writes = {0};
  HY_EACH (access, all)
    HY_PUSH(arena, access->writes ? &writes : &reads, *access);
  HyOrder earlier = {hy_variable(loop), hy_variable(loop), -1};
  return hy_may_conflict(arena, writes, reads, (HyPairing){loop, loop, &earlier, 1});
}

/* The loop reads elements of a tensor that it writes in other iterations. */
static const char *advise_on_neighbours(HyArena *arena, MlirOperation loop, const HyAccess *other, const char *name) {
  if (other->writes)
    return hy_format(arena, "write each element of '%s' in one iteration only, or update it with +=", name);
  if (!reads_earlier_writes(arena, other->tensor, loop))
    return hy_format(arena, "it reads only old values of '%s', so write the new ones to another tensor", name);
  return hy_format(arena,
                   "it reads new values of '%s'; if the old ones are meant, write to another tensor, and if not, %s",
                   name, INDEPENDENT_WORK);
}

static const char *advise_on_conflict(HyArena *arena, MlirOperation loop, const HyDependences *dependences) {
  const HyAccess *write = dependences->first.writes ? &dependences->first : &dependences->second;
  const HyAccess *other = dependences->first.writes ? &dependences->second : &dependences->first;
  const char *name = hy_tensor_name(arena, write->tensor);
  if (dependences->by_mode)
    return hy_math_mode(loop) == HY_MATH_EXACT ? "use the math mode 'default', which may reorder a reduction"
                                               : "write the loop with 'reduce', or add up logarithms instead";
  if (dependences->undecided)
    return hy_format(arena, "split its body into several loops, each with fewer accesses to '%s'", name);
  if (address_is_computed(arena, write, loop))
    return hy_format(arena,
                     "where it writes '%s' is found at run time; touch it only by +=, min or max, or loop over "
                     "its elements and read what each needs",
                     name);
  HyVariation variation = hy_variation(arena, loop);
  return address_varies(&variation, write) ? advise_on_neighbours(arena, loop, other, name)
                                           : advise_on_shared(arena, loop, write->tensor, name);
}

/* The same question with no `serial` in the way, here or further in. */
static HyDependences without_hints(HyArena *arena, MlirOperation loop) {
  HyOps loops = hy_collect(arena, loop, HY_AFFINE_FOR), serial = {0};
  HY_PUSH(arena, &loops, loop);
  HY_EACH (each, loops)
    if (hy_has_hint(*each, "serial")) {
      HY_PUSH(arena, &serial, *each);
      hy_remove_attr(*each, HY_ATTR_HINT);
    }
  HyDependences dependences = hy_dependences(arena, loop, loop);
  HY_EACH (each, serial)
    hy_set_text_attr(*each, HY_ATTR_HINT, "serial");
  return dependences;
}

const char *hy_advise_on_order(HyArena *arena, MlirOperation loop) {
  if (hy_is_round(arena, loop) || hy_dependences(arena, loop, loop).carry != HY_SEQUENTIAL)
    return NULL;
  HyDependences dependences = without_hints(arena, loop);
  if (dependences.carry != HY_SEQUENTIAL)
    return "write 'range' for 'serial'";
  return dependences.first.op.ptr ? advise_on_conflict(arena, loop, &dependences) : NULL;
}

const char *hy_advise_on_scratch(HyArena *arena, MlirOperation loop) {
  HyDependences dependences = hy_dependences(arena, loop, loop);
  const HyAccess *access = &dependences.first;
  if (dependences.carry != HY_SEQUENTIAL || !access->op.ptr || !hy_address_inside(access, loop) ||
      hy_address_uses(access, hy_variable(loop)) || !hy_accesses_to(arena, access->tensor, loop).items[0].writes)
    return NULL;
  return hy_format(arena, "if '%s' is only scratch, allocate it inside this loop",
                   hy_tensor_name(arena, access->tensor));
}

const char *hy_advise_on_lanes(HyArena *arena, MlirOperation loop) {
  if (!hy_vector_obstacle(arena, loop) || hy_dependences(arena, loop, loop).carry == HY_SEQUENTIAL)
    return NULL;
  HyVariation variation = hy_variation(arena, loop);
  HyOps ops = hy_collect(arena, loop, NULL);
  HY_EACH (op, ops)
    if (op->ptr != loop.ptr && hy_is_loop(*op) && hy_lengths_vary(arena, &variation, *op))
      return hy_format(arena,
                       "if the lengths of loop '%s' are alike, give it fixed bounds and put its body under an 'if'",
                       hy_loop_name(*op));
  HY_EACH (op, ops)
    if (hy_is(*op, HY_MEMREF_ALLOCA) && hy_rank(hy_result(*op)) > 0)
      return hy_format(arena, "make '%s' an argument, with a last axis for '%s'", hy_tensor_name(arena, hy_result(*op)),
                       hy_loop_name(loop));
  return NULL;
}
