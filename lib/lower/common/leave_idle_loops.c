/* Needs: scheduled affine loops.
 * Leaves: no loop that goes on once its flags say that it has nothing left to do. This is what makes `break` and
 * `while` cheap. Scheduling may have turned the test of a flag into masks, and given a loop one flag for each copy of
 * its body. So the pass supposes that they are all set, and asks whether an iteration would then change anything.
 *
 *   for i in 0 .. n:                        for i in 0 .. n:
 *     x = select(not stopped, f(x), x)  =>    x = select(not stopped, f(x), x)
 *     ...                                     ...
 *                                             if all(stopped): break
 */
#include "ir/access.h"
#include "ir/clone.h"
#include "ir/loop.h"
#include "lower/common/emit.h"
#include "lower/common/passes.h"

#include <math.h>

enum { MOST_DEPTH = 12, MOST_FLAGS = 64 };

typedef enum Truth { UNKNOWN, ALL_FALSE, ALL_TRUE } Truth;

typedef struct Supposition {
  HyArena *arena;
  MlirOperation loop;
  HyOps flags; /* A load of each. */
} Supposition;

static bool only_reads(MlirOperation op) {
  return hy_is_pure(op) || hy_is_load(op) || hy_is(op, HY_HYBRID_VECTOR_LOAD);
}

static bool same_element(HyArena *arena, MlirOperation a, MlirOperation b) {
  HyAccess x, y;
  bool is_same = hy_access_of(arena, a, &x) && hy_access_of(arena, b, &y) && hy_same(x.tensor, y.tensor);
  for (int axis = 0; is_same && axis < x.rank; axis++)
    is_same = hy_linear_equal(x.index[axis], y.index[axis]);
  return is_same;
}

static bool touches_flag(const Supposition *s, MlirOperation access) {
  HY_EACH (flag, s->flags)
    if (same_element(s->arena, *flag, access))
      return true;
  return false;
}

/* The attribute of one lane, or null. */
static MlirAttribute constant_of(MlirValue value) {
  MlirOperation op = hy_definer(value);
  if (hy_is(op, HY_VECTOR_BROADCAST))
    return constant_of(hy_operand(op, 0));
  MlirAttribute constant = hy_is(op, HY_ARITH_CONSTANT) ? hy_attr(op, HY_ATTR_VALUE) : mlirAttributeGetNull();
  if (!constant.ptr || !mlirAttributeIsADenseElements(constant))
    return constant;
  return mlirDenseElementsAttrIsSplat(constant) ? mlirDenseElementsAttrGetSplatValue(constant) : mlirAttributeGetNull();
}

static Truth truth_of(const Supposition *s, MlirValue value, int depth);

/* True if adding it changes no number. */
static bool is_nothing(const Supposition *s, MlirValue value, int depth) {
  MlirAttribute constant = constant_of(value);
  if (constant.ptr && mlirAttributeIsAFloat(constant))
    return mlirFloatAttrGetValueDouble(constant) == 0 && signbit(mlirFloatAttrGetValueDouble(constant));
  return truth_of(s, value, depth) == ALL_FALSE;
}

/* What the value comes down to, once choices that the supposition settles are made. */
static MlirValue simplest(const Supposition *s, MlirValue value, int depth) {
  MlirOperation op = hy_definer(value);
  if (!depth || !op.ptr || !hy_defined_in(value, s->loop))
    return value;
  if (hy_is(op, HY_ARITH_ADDI) || hy_is(op, HY_ARITH_ADDF) || hy_is(op, HY_ARITH_ORI))
    for (int i = 0; i < 2; i++)
      if (is_nothing(s, simplest(s, hy_operand(op, i), depth / 2), depth / 2))
        return simplest(s, hy_operand(op, !i), depth - 1);
  Truth choice =
      hy_is(op, HY_ARITH_SELECT) || hy_is(op, HY_SCF_IF) ? truth_of(s, hy_operand(op, 0), depth - 1) : UNKNOWN;
  if (!choice)
    return value;
  if (hy_is(op, HY_ARITH_SELECT))
    return simplest(s, hy_operand(op, choice == ALL_TRUE ? 1 : 2), depth - 1);
  MlirOperation yield = mlirBlockGetTerminator(hy_block(op, choice == ALL_FALSE));
  return simplest(s, hy_operand(yield, (int)mlirOpResultGetResultNumber(value)), depth - 1);
}

/* Of an integer, ALL_FALSE means 0. */
static Truth truth_of(const Supposition *s, MlirValue value, int depth) {
  value = simplest(s, value, depth);
  MlirAttribute constant = constant_of(value);
  if (constant.ptr && mlirAttributeIsAInteger(constant) && hy_bits(hy_type(value)) <= 64)
    return !mlirIntegerAttrGetValueInt(constant) ? ALL_FALSE : hy_bits(hy_type(value)) == 1 ? ALL_TRUE : UNKNOWN;
  MlirOperation op = hy_definer(value);
  if (!depth || !op.ptr || !hy_defined_in(value, s->loop) || hy_bits(hy_type(value)) != 1)
    return UNKNOWN;
  if (hy_is_load(op))
    return touches_flag(s, op) ? ALL_TRUE : UNKNOWN;
  if (hy_is(op, HY_VECTOR_BROADCAST) || (hy_is(op, HY_VECTOR_REDUCTION) && !hy_attr_says(op, HY_ATTR_KIND, "xor") &&
                                         !hy_attr_says(op, HY_ATTR_KIND, "add") && hy_operand_count(op) == 1))
    return truth_of(s, hy_operand(op, 0), depth - 1);
  if (hy_is(op, HY_ARITH_SELECT)) {
    Truth arm = truth_of(s, hy_operand(op, 2), depth / 2);
    return arm && arm == truth_of(s, hy_operand(op, 1), depth - 1) ? arm : UNKNOWN;
  }
  bool is_and = hy_is(op, HY_ARITH_ANDI), is_xor = hy_is(op, HY_ARITH_XORI);
  if (!is_and && !is_xor && !hy_is(op, HY_ARITH_ORI))
    return UNKNOWN;
  Truth x = truth_of(s, hy_operand(op, 0), depth - 1), y = truth_of(s, hy_operand(op, 1), depth - 1);
  if (is_xor)
    return !x || !y ? UNKNOWN : x == y ? ALL_FALSE : ALL_TRUE;
  Truth decisive = is_and ? ALL_FALSE : ALL_TRUE;
  return x == decisive || y == decisive ? decisive : x == y ? x : UNKNOWN;
}

static bool stores_what_is_there(const Supposition *s, MlirOperation store) {
  MlirValue value = simplest(s, hy_operand(store, 0), MOST_DEPTH);
  MlirOperation source = hy_definer(value);
  if (hy_is_store(store))
    return (source.ptr && hy_is_load(source) && hy_defined_in(value, s->loop) &&
            same_element(s->arena, source, store)) ||
           (touches_flag(s, store) && truth_of(s, value, MOST_DEPTH) == ALL_TRUE);
  int indices = hy_rank(hy_operand(store, 1));
  if (hy_operand_count(store) > 2 + indices && truth_of(s, hy_operand(store, 2 + indices), MOST_DEPTH) == ALL_FALSE)
    return true;
  bool is_same = hy_is(source, HY_HYBRID_VECTOR_LOAD) && hy_defined_in(value, s->loop) &&
                 hy_operand_count(source) + 1 == hy_operand_count(store) &&
                 mlirAttributeEqual(hy_attr(source, HY_ATTR_STEPS), hy_attr(store, HY_ATTR_STEPS));
  for (int i = 0; is_same && i < hy_operand_count(source); i++)
    is_same = hy_same(hy_operand(source, i), hy_operand(store, i + 1));
  return is_same;
}

static bool runs_from_zero_to_zero(const Supposition *s, MlirOperation loop) {
  HyBounds bounds;
  if (!hy_read_bounds(s->arena, loop, &bounds) || bounds.lower.count != 1 || bounds.lower.items[0].count ||
      bounds.lower.items[0].constant)
    return false;
  HY_EACH (upper, bounds.upper)
    if (upper->count == 1 && !upper->constant && upper->items[0].value.ptr &&
        truth_of(s, upper->items[0].value, MOST_DEPTH) == ALL_FALSE)
      return true;
  return false;
}

static bool is_idle(const Supposition *s, MlirBlock block);

static bool changes_nothing(const Supposition *s, MlirOperation op) {
  if (only_reads(op) || hy_is(op, HY_AFFINE_YIELD) || hy_is(op, HY_SCF_YIELD) || hy_is(op, HY_MEMREF_ALLOCA))
    return true;
  if (hy_is_store(op) || hy_is(op, HY_HYBRID_VECTOR_STORE))
    return hy_defined_in(hy_operand(op, 1), s->loop) || stores_what_is_there(s, op);
  if (hy_is(op, HY_HYBRID_CHECK))
    return truth_of(s, hy_operand(op, 0), MOST_DEPTH) == ALL_TRUE;
  if (hy_is(op, HY_SCF_IF)) {
    Truth choice = truth_of(s, hy_operand(op, 0), MOST_DEPTH);
    return (choice == ALL_FALSE || is_idle(s, hy_block(op, 0))) && (choice == ALL_TRUE || is_idle(s, hy_block(op, 1)));
  }
  return (hy_is_loop(op) && runs_from_zero_to_zero(s, op)) ||
         ((hy_is_loop(op) || hy_is(op, HY_HYBRID_SCOPE)) && is_idle(s, hy_body(op)));
}

static bool is_idle(const Supposition *s, MlirBlock block) {
  if (block.ptr)
    HY_EACH_OP (op, block)
      if (!changes_nothing(s, op))
        return false;
  return true;
}

/* A temporary bool that the loop may set, and that each iteration reads at the same place. */
static bool reads_flag(const Supposition *s, MlirOperation op) {
  HyAccess access;
  if (!hy_is_load(op) || hy_bits(hy_type(hy_result(op))) != 1 || !hy_access_of(s->arena, op, &access) ||
      !hy_is(hy_definer(access.tensor), HY_MEMREF_ALLOCA))
    return false;
  for (int i = 0; i < hy_operand_count(op); i++)
    if (hy_defined_in(hy_operand(op, i), s->loop))
      return false;
  HyOps users = hy_users(s->arena, access.tensor);
  HY_EACH (user, users)
    if (hy_is_store(*user) && hy_contains(s->loop, *user))
      return true;
  return false;
}

/* Keeps only those that matter, since another may never be set. False if the loop is not idle even with all. */
static bool find_flags(Supposition *s) {
  HY_EACH_OP (op, hy_body(s->loop))
    if (s->flags.count < MOST_FLAGS && reads_flag(s, op) && !touches_flag(s, op))
      HY_PUSH(s->arena, &s->flags, op);
  if (!s->flags.count || !is_idle(s, hy_body(s->loop)))
    return false;
  for (int i = s->flags.count - 1; i >= 0; i--) {
    MlirOperation flag = s->flags.items[i];
    s->flags.items[i] = s->flags.items[--s->flags.count];
    if (!is_idle(s, hy_body(s->loop)))
      s->flags.items[s->flags.count++] = flag;
  }
  return s->flags.count;
}

/* Not `hy_all_lanes`, whose integer of a bit for each lane cannot be padded with more lanes. */
static MlirValue in_every_lane(HyBuilder *b, MlirValue flag) {
  if (!hy_is_vector(flag))
    return flag;
  HyOpParts parts = {HY_VALUES(flag), HY_TYPES(mlirIntegerTypeGet(b->context, 1)),
                     HY_ATTRS({HY_ATTR_KIND, mlirAttributeParseGet(b->context, hy_ref("#vector.kind<and>"))})};
  return hy_build_value(b, HY_VECTOR_REDUCTION, parts);
}

static MlirValue all_are_set(HyBuilder *b, const HyOps *flags) {
  MlirValue all = HY_NO_VALUE;
  HY_EACH (flag, *flags) {
    MlirValue lanes = hy_result(hy_clone(b, *flag, &(HyMap){0}));
    if (all.ptr && !mlirTypeEqual(hy_type(all), hy_type(lanes))) {
      all = in_every_lane(b, all);
      lanes = in_every_lane(b, lanes);
    }
    all = all.ptr ? hy_binary(b, HY_ARITH_ANDI, all, lanes) : lanes;
  }
  return in_every_lane(b, all);
}

/* The body goes in a scope, where the variable is a symbol. */
static void make_while(HyArena *arena, MlirOperation loop, const HyOps *flags) {
  HyBounds bounds = hy_bounds(arena, loop);
  HyBuilder b = hy_before(arena, loop);
  MlirType index = hy_index_type(&b);
  MlirValue first = hy_linear_value(&b, hy_lower_bound(&b, bounds));
  MlirValue end = hy_linear_value(&b, hy_upper_bound(&b, bounds));
  b = hy_at_end(arena, hy_body(hy_if(&b, hy_cmpi(&b, HY_SLT, first, end), (HyTypeSpan){0}, false)));
  MlirOperation repeat = hy_build(&b, HY_SCF_WHILE, (HyOpParts){HY_VALUES(first), HY_TYPES(index), .regions = 2});

  HyBuilder step = hy_at_start(arena, hy_add_block(repeat, 0, HY_TYPES(index)));
  MlirValue variable = mlirBlockGetArgument(step.block, 0);
  MlirOperation scope = hy_build(&step, HY_HYBRID_SCOPE, (HyOpParts){.regions = 1});
  HyBuilder inside = hy_at_end(arena, hy_add_block(scope, 0, (HyTypeSpan){0}));
  mlirValueReplaceAllUsesOfWith(hy_variable(loop), variable);
  hy_move_block(&inside, hy_body(loop));
  MlirValue size = hy_index(&step, bounds.step);
  MlirValue has_more = hy_cmpi(&step, HY_UGT, hy_binary(&step, HY_ARITH_SUBI, end, variable), size);
  MlirValue goes_on = hy_binary(&step, HY_ARITH_ANDI, has_more, hy_not(&step, all_are_set(&step, flags)));
  hy_build(&step, HY_SCF_CONDITION,
           (HyOpParts){.operands = HY_VALUES(goes_on, hy_binary(&step, HY_ARITH_ADDI, variable, size))});

  HyBuilder between = hy_at_start(arena, hy_add_block(repeat, 1, HY_TYPES(index)));
  hy_yield(&between, HY_VALUES(mlirBlockGetArgument(between.block, 0)));
  hy_erase(loop);
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps loops = hy_collect(arena, module, HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    Supposition s = {arena, *loop};
    if (!hy_result_count(*loop) && find_flags(&s) && hy_read_bounds(arena, *loop, &(HyBounds){0}))
      make_while(arena, *loop, &s.flags);
  }
  return true;
}

const HyPass hy_leave_idle_loops = {.name = "hybrid-leave-idle-loops",
                                    .summary = "End a loop once its iterations have nothing left to do",
                                    .anchor = HY_BUILTIN_MODULE,
                                    .run = run};
