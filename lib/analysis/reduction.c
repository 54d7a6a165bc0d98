#include "analysis/reduction.h"

#include "ir/loop.h"
#include "ir/math_mode.h"

#include <string.h>

/* How far apart an update's load and store may stand. */
enum { LONGEST_UPDATE = 4096 };

const char *hy_combiner_of(MlirOperation op, int position) {
  static const char *const names[] = {HY_ARITH_ADDF,     HY_ARITH_ADDI,     HY_ARITH_MULF,   HY_ARITH_MULI,
                                      HY_ARITH_MAXIMUMF, HY_ARITH_MINIMUMF, HY_ARITH_MAXSI,  HY_ARITH_MINSI,
                                      HY_ARITH_MAXUI,    HY_ARITH_MINUI,    HY_ARITH_ANDI,   HY_ARITH_ORI,
                                      HY_ARITH_XORI,     HY_ARITH_MAXNUMF,  HY_ARITH_MINNUMF};
  for (int i = 0; i < HY_COUNT(names); i++)
    if (hy_is(op, names[i]))
      return names[i];
  if (position == 0 && (hy_is(op, HY_ARITH_SUBF) || hy_is(op, HY_ARITH_SUBI)))
    return names[hy_is(op, HY_ARITH_SUBI)];
  return NULL;
}

MlirValue hy_chosen(MlirValue choice, int arm) {
  MlirOperation op = hy_definer(choice);
  if (hy_is(op, HY_ARITH_SELECT))
    return hy_operand(op, 1 + arm);
  return hy_operand(mlirBlockGetTerminator(hy_block(op, arm)), (int)mlirOpResultGetResultNumber(choice));
}

static MlirOpOperand only_use(MlirValue value) {
  MlirOpOperand use = mlirValueGetFirstUse(value);
  return mlirOpOperandIsNull(use) || !mlirOpOperandIsNull(mlirOpOperandGetNextUse(use)) ? (MlirOpOperand){NULL} : use;
}

/* The load of the stored address from which `value` comes, by operations of one kind and with no other use. */
static bool trace(HyArena *arena, MlirValue value, HyUpdate *update, int depth) {
  MlirOperation op = hy_definer(value);
  if (!op.ptr || !only_use(value).ptr || mlirOperationGetBlock(op).ptr != mlirOperationGetBlock(update->store.op).ptr)
    return false;
  if (hy_is_load(op))
    return update->combiner && hy_access_of(arena, op, &update->load) && hy_same_address(&update->load, &update->store);
  const char *before = update->combiner;
  for (int position = 0; depth < LONGEST_UPDATE / 8 && position < 2; position++) {
    update->combiner = hy_combiner_of(op, position);
    if (update->combiner && (!before || before == update->combiner) &&
        trace(arena, hy_operand(op, position), update, depth + 1)) {
      HY_PUSH(arena, &update->chain, op);
      return true;
    }
  }
  update->combiner = before;
  return false;
}

static bool touched_between(HyArena *arena, const HyAccess *load, MlirOperation end) {
  int steps = 0;
  for (MlirOperation op = hy_next(load->op); op.ptr != end.ptr; op = hy_next(op)) {
    if (!op.ptr || steps++ > LONGEST_UPDATE)
      return true;
    if (hy_is_pure(op))
      continue;
    HyAccesses others = hy_accesses_to(arena, load->tensor, op);
    HY_EACH (other, others)
      if (other->writes && !hy_distinct_address(other, load))
        return true;
  }
  return false;
}

static bool is_ordering(MlirOperation compare) {
  int64_t predicate = hy_int_attr(compare, HY_ATTR_PREDICATE, 0);
  if (hy_is(compare, HY_ARITH_CMPF))
    return predicate >= HY_OGT && predicate <= HY_OLE;
  return hy_is(compare, HY_ARITH_CMPI) && predicate >= HY_SLT;
}

/* Partial results enter the branch more often than the loop in order does, so it must do nothing but keep. One that
 * reads what it writes, as `records += 1` does, could count its entries. */
static bool only_keeps(HyArena *arena, HyUpdate *update) {
  HyOps statements = hy_statements(arena, hy_body(update->branch));
  HyAccessGroups groups = hy_accesses_by_tensor(arena, update->branch);
  HY_EACH (group, groups)
    HY_EACH (access, *group)
      if (access->writes != group->items[0].writes)
        return false;
  HY_EACH (op, statements) {
    HyAccess access;
    if (!hy_access_of(arena, *op, &access)) {
      if (!hy_is_speculatable(*op))
        return false;
    } else if (access.writes && op->ptr != update->store.op.ptr) {
      HY_PUSH(arena, &update->companions, access);
    }
  }
  return true;
}

static bool keeps_best(HyArena *arena, HyUpdate *update) {
  MlirOperation branch = hy_parent(update->store.op);
  if (!hy_is(branch, HY_SCF_IF) || hy_block(branch, 1).ptr)
    return false;
  MlirOperation compare = hy_definer(hy_operand(branch, 0));
  if (!compare.ptr || !is_ordering(compare) || !only_use(hy_result(compare)).ptr)
    return false;
  MlirValue kept = hy_operand(update->store.op, 0);
  int position = hy_same(hy_operand(compare, 0), kept);
  MlirOperation load = hy_definer(hy_operand(compare, position));
  update->branch = branch;
  return hy_same(hy_operand(compare, 1 - position), kept) && hy_is_load(load) && only_use(hy_result(load)).ptr &&
         hy_access_of(arena, load, &update->load) && hy_same_address(&update->load, &update->store) &&
         !touched_between(arena, &update->load, branch) && only_keeps(arena, update);
}

bool hy_combines_by(const HyUpdate *update, const char *combiner) {
  return update->combiner && strcmp(update->combiner, combiner) == 0;
}

int hy_mirrored_ordering(int predicate) {
  return predicate == HY_SLT || predicate == HY_ULT ? predicate + 2 : predicate - 2;
}

/* Within each dialect's predicates, an ordering and its "or equal" form are neighbours. */
static HyPreference preference_in(MlirOperation compare, MlirValue old) {
  int predicate = (int)hy_int_attr(compare, HY_ATTR_PREDICATE, 0);
  int strict = predicate - (predicate % 2);
  return (HyPreference){hy_is(compare, HY_ARITH_CMPF), predicate % 2,
                        hy_same(hy_operand(compare, 0), old) ? hy_mirrored_ordering(strict) : strict};
}

HyPreference hy_preference_of(const HyUpdate *update) {
  return preference_in(hy_definer(hy_operand(update->branch, 0)), hy_result(update->load.op));
}

bool hy_chooses_better(MlirValue value, HyPreference *preference) {
  MlirOperation choice = hy_definer(value);
  MlirOperation compare =
      hy_is(choice, HY_ARITH_SELECT) || hy_is(choice, HY_SCF_IF) ? hy_definer(hy_operand(choice, 0)) : HY_NO_OP;
  if (!compare.ptr || !is_ordering(compare))
    return false;
  int side = hy_same(hy_operand(compare, 1), hy_chosen(value, 1));
  *preference = preference_in(compare, hy_chosen(value, 1));
  return hy_same(hy_operand(compare, side), hy_chosen(value, 1)) &&
         hy_same(hy_operand(compare, 1 - side), hy_chosen(value, 0));
}

static bool is_ordered_by_mode(const HyUpdate *update) {
  bool is_product = hy_combines_by(update, HY_ARITH_MULF);
  if (!is_product && !hy_combines_by(update, HY_ARITH_ADDF))
    return false;
  HyMathMode mode = hy_math_mode(update->store.op);
  HY_EACH (multiply, update->chain)
    if (is_product && mode == HY_MATH_DEFAULT && !hy_has_attr(*multiply, HY_REORDERABLE))
      return true;
  return mode == HY_MATH_EXACT;
}

bool hy_update_of(HyArena *arena, const HyAccess *store, HyUpdate *update) {
  *update = (HyUpdate){.store = *store};
  if (!trace(arena, hy_operand(store->op, 0), update, 0))
    return keeps_best(arena, update);
  update->is_ordered = is_ordered_by_mode(update);
  return !touched_between(arena, &update->load, store->op);
}

bool hy_is_ordered_by_hint(MlirOperation op, MlirOperation loop) {
  for (; op.ptr != loop.ptr; op = hy_parent(op))
    if (hy_has_hint(hy_parent(op), "serial"))
      return true;
  return false;
}
