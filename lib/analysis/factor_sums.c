/* What a factor's loops store outside their own part must be a sum. Each device then holds a term of it, and so the
 * kernel may do with it only what is linear: add other terms, scale it by what every device knows, and copy it. */
#include "analysis/factors.h"
#include "ir/diagnostics.h"
#include "ir/linear.h"
#include "ir/math_mode.h"

typedef struct Terms {
  HyArena *arena;
  HyFactor *factor;
  HyMap known;     /* The scalars and tensors of which a device has only a term. */
  HyValues all;    /* The same, in the order in which they were found. */
  HyMap additions; /* The stores that end a `t[...] += e` inside the loops. */
} Terms;

static bool is_term(const Terms *terms, MlirValue value) {
  return hy_map_get(&terms->known, value.ptr) != NULL;
}

static void add_term(Terms *terms, MlirValue value) {
  if (is_term(terms, value))
    return;
  hy_map_put(terms->arena, &terms->known, value.ptr, value.ptr);
  HY_PUSH(terms->arena, &terms->all, value);
}

static void spread(Terms *terms) {
  for (int i = 0; i < terms->all.count; i++) {
    HyOps users = hy_users(terms->arena, terms->all.items[i]);
    HY_EACH (user, users)
      if (hy_is(*user, HY_HYBRID_STORE))
        add_term(terms, hy_operand(*user, 1));
      else if (hy_result_count(*user) == 1 && !hy_is(*user, HY_MEMREF_DIM))
        add_term(terms, hy_result(*user));
  }
}

static bool is_sum(MlirOperation op) {
  return hy_is(op, HY_ARITH_ADDF) || hy_is(op, HY_ARITH_ADDI);
}

static bool is_difference(MlirOperation op) {
  return hy_is(op, HY_ARITH_SUBF) || hy_is(op, HY_ARITH_SUBI);
}

static bool is_rounding(MlirOperation op) {
  return hy_is(op, HY_ARITH_EXTF) || hy_is(op, HY_ARITH_TRUNCF);
}

/* A bit for each operand that is a term. */
static unsigned term_operands(const Terms *terms, MlirOperation op) {
  unsigned bits = 0;
  for (int i = 0; i < hy_operand_count(op) && i < 8; i++)
    bits |= (unsigned)is_term(terms, hy_operand(op, i)) << i;
  return bits;
}

static bool adds_to_term(const Terms *terms, MlirOperation op) {
  unsigned bits = term_operands(terms, op);
  return (is_sum(op) && bits != 3) || ((is_difference(op) || is_rounding(op)) && bits == 1) ||
         (hy_is(op, HY_MATH_FMA) && bits == 4);
}

static bool stores_back(const Terms *terms, MlirOperation store, MlirOperation load) {
  if (!hy_is(store, HY_HYBRID_STORE) || term_operands(terms, store) != 3 ||
      !hy_same(hy_operand(store, 1), hy_operand(load, 0)) ||
      mlirOperationGetBlock(store).ptr != mlirOperationGetBlock(load).ptr)
    return false;
  for (int i = 1; i < hy_operand_count(load); i++)
    if (!hy_linear_equal(hy_linear_of(terms->arena, hy_operand(load, i)),
                         hy_linear_of(terms->arena, hy_operand(store, i + 1))))
      return false;
  return true;
}

/* True if all that becomes of the loaded value is to be added to and put back. */
static bool follow_addition(Terms *terms, MlirOperation load) {
  MlirOperation op = load;
  do {
    HyOps users = hy_users(terms->arena, hy_result(op));
    if (users.count != 1)
      return false;
    op = users.items[0];
  } while (adds_to_term(terms, op));
  if (!stores_back(terms, op, load))
    return false;
  hy_map_put(terms->arena, &terms->additions, op.ptr, op.ptr);
  return true;
}

static bool may_reorder(MlirOperation store) {
  return !hy_enclosing(store, HY_HYBRID_SERIAL).ptr &&
         (!hy_is_float(hy_type(hy_operand(store, 0))) || hy_math_mode(store) != HY_MATH_EXACT);
}

static bool is_zero(MlirValue value) {
  MlirOperation op = hy_definer(value);
  int64_t constant = 1;
  if (hy_is(op, HY_ARITH_CONSTANT) && hy_is_float(hy_type(value)))
    return mlirFloatAttrGetValueDouble(hy_attr(op, HY_ATTR_VALUE)) == 0;
  return hy_constant_int(value, &constant) && constant == 0;
}

/* For a user of a term, outside the loops. */
static bool is_linear(const Terms *terms, MlirOperation op) {
  unsigned bits = term_operands(terms, op);
  if (hy_is(op, HY_HYBRID_STORE))
    return bits == 3 || (bits == 2 && is_zero(hy_operand(op, 0)));
  if (is_sum(op) || is_difference(op))
    return bits == 3 || is_zero(hy_operand(op, bits == 1));
  if (hy_is(op, HY_ARITH_MULF) || hy_is(op, HY_ARITH_MULI))
    return bits != 3;
  return hy_is(op, HY_FUNC_RETURN) || (bits == 1 && (is_rounding(op) || hy_is(op, HY_ARITH_NEGF) ||
                                                     hy_is(op, HY_ARITH_DIVF) || hy_is(op, HY_HYBRID_LOAD)));
}

/* For a tensor that the loop stores to. */
static void check_additions(Terms *terms, MlirOperation loop, MlirValue tensor) {
  HyArena *arena = terms->arena;
  const char *name = hy_tensor_name(arena, tensor);
  HyOps users = hy_users(arena, tensor);
  HY_EACH (user, users)
    if (hy_is(*user, HY_HYBRID_LOAD) && hy_factor_loop_around(terms->factor, *user).ptr &&
        !follow_addition(terms, *user))
      hy_block_factor(
          arena, terms->factor, hy_factor_loop_around(terms->factor, *user),
          hy_contains(loop, *user) ? "carries '%s' from one iteration to the next" : "needs the whole of '%s'", name);
  HY_EACH (user, users) {
    if (!hy_is(*user, HY_HYBRID_STORE) || !hy_contains(loop, *user))
      continue;
    if (!hy_map_get(&terms->additions, user->ptr) || hy_bits(hy_type(tensor)) == 1)
      hy_block_factor(arena, terms->factor, loop, "overwrites '%s' from one iteration to the next", name);
    else if (!may_reorder(*user))
      hy_block_factor(arena, terms->factor, loop, "must add to '%s' in order", name);
  }
}

static void check_uses(Terms *terms, MlirValue term) {
  HyArena *arena = terms->arena;
  HyFactor *factor = terms->factor;
  bool is_tensor = mlirTypeIsAMemRef(hy_type(term));
  if (is_tensor && !hy_definer(term).ptr)
    hy_block_factor(arena, factor, factor->loops.items[0], "adds to what the argument '%s' already holds",
                    hy_tensor_name(arena, term));
  if (!is_tensor && hy_factor_loop_around(factor, hy_definer(term)).ptr)
    return; /* It is a step of an addition, or its load has been refused. */
  HyOps users = hy_users(arena, term);
  HY_EACH (user, users) {
    MlirOperation loop = hy_factor_loop_around(factor, *user);
    if (hy_is(*user, HY_MEMREF_DIM))
      continue;
    bool is_addition = is_tensor && (hy_is(*user, HY_HYBRID_LOAD) ? loop.ptr && follow_addition(terms, *user)
                                                                  : hy_map_get(&terms->additions, user->ptr) != NULL);
    if (loop.ptr ? !is_addition : !is_linear(terms, *user))
      hy_block_factor(arena, factor, factor->loops.items[0], "is part of a sum that the kernel then needs whole");
  }
}

static bool is_shared(const HyFactor *factor, MlirValue tensor, MlirOperation loop) {
  return !hy_factor_cuts(factor, tensor) && !hy_defined_in(tensor, loop);
}

void hy_find_factor_sums(HyArena *arena, HyFactor *factor) {
  Terms terms = {arena, factor};
  HyOps stores = {0};
  HY_EACH (loop, factor->loops) {
    HyOps all = hy_collect(arena, *loop, HY_HYBRID_STORE);
    HY_EACH (store, all)
      if (is_shared(factor, hy_operand(*store, 1), *loop)) {
        add_term(&terms, hy_operand(*store, 1));
        HY_PUSH(arena, &stores, *store);
      }
  }
  spread(&terms);
  HY_EACH (store, stores)
    check_additions(&terms, hy_factor_loop_around(factor, *store), hy_operand(*store, 1));
  HY_EACH (term, terms.all) {
    check_uses(&terms, *term);
    if (mlirTypeIsAMemRef(hy_type(*term)))
      HY_PUSH(arena, &factor->summed, *term);
  }
}
