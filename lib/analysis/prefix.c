#include "analysis/prefix.h"

#include "analysis/dependence.h"
#include "ir/math_mode.h"

enum { MOST_NEEDS = 64 };

/* The term may be computed first, so it must neither fail nor read what the loop writes. */
static bool add_needs(HyArena *arena, MlirOperation loop, MlirValue value, HyOps *needs) {
  MlirOperation op = hy_definer(value);
  HY_EACH (known, *needs)
    if (known->ptr == op.ptr)
      return true;
  if (!op.ptr || !hy_contains(loop, op))
    return true;
  if (needs->count > MOST_NEEDS ||
      (hy_is_load(op) ? hy_is_written_in(arena, hy_operand(op, 0), loop) : !hy_is_speculatable(op)))
    return false;
  for (int i = 0; i < hy_operand_count(op); i++)
    if (!add_needs(arena, loop, hy_operand(op, i), needs))
      return false;
  HY_PUSH(arena, needs, op);
  return true;
}

static bool read_prefix(HyArena *arena, MlirOperation loop, HyAccesses accesses, HyPrefix *prefix) {
  if (accesses.count != 2 || accesses.items[0].writes || !accesses.items[1].writes)
    return false;
  *prefix = (HyPrefix){.load = accesses.items[0].op, .store = accesses.items[1].op};
  prefix->combine = hy_definer(hy_operand(prefix->store, 0));
  if (hy_parent(prefix->load).ptr != loop.ptr || hy_parent(prefix->store).ptr != loop.ptr || !prefix->combine.ptr ||
      !(prefix->combiner = hy_combiner_of(prefix->combine, 1)) || hy_is(prefix->combine, HY_ARITH_MULF))
    return false;
  MlirValue old = hy_result(prefix->load);
  int side = hy_same(hy_operand(prefix->combine, 1), old);
  prefix->term = hy_operand(prefix->combine, !side);
  bool is_inexact = hy_is_float(hy_type(old)) && (hy_math_mode(loop) == HY_MATH_EXACT || hy_bits(hy_type(old)) < 32);
  return hy_same(hy_operand(prefix->combine, side), old) && !is_inexact && hy_bits(hy_type(old)) > 1 &&
         add_needs(arena, loop, prefix->term, &prefix->needs);
}

HyPrefixes hy_find_prefixes(HyArena *arena, MlirOperation loop) {
  HyPrefixes prefixes = {0};
  HyAccesses others = {0};
  if (hy_loop_depth(loop) || hy_has_hint(loop, "serial") || hy_collect(arena, loop, HY_HYBRID_CHECK).count)
    return prefixes;
  HyAccessGroups groups = hy_accesses_by_tensor(arena, loop);
  HY_EACH (group, groups) {
    MlirValue tensor = group->items[0].tensor;
    HyPrefix prefix;
    if (!hy_rank(tensor) && hy_is_temporary(tensor) && !hy_defined_in(tensor, loop) &&
        read_prefix(arena, loop, *group, &prefix)) {
      HY_PUSH(arena, &prefixes, prefix);
      continue;
    }
    HY_EACH (access, *group)
      HY_PUSH(arena, &others, *access);
  }
  return prefixes.count && hy_dependences_among(arena, loop, others).carry == HY_INDEPENDENT ? prefixes
                                                                                             : (HyPrefixes){0};
}
