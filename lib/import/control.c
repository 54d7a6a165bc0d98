/* Loops and branches. A value that a loop carries lives in a tensor of rank 0, as a kernel's scalars do.
 *
 *   %s = scf.for ... iter_args(%t = %zero) {          %cell = hybrid.allocate; %cell[] = %zero
 *     scf.yield %t + %x                         =>    hybrid.for ... { %cell[] = %cell[] + %x }
 */
#include "import/raiser.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"

#include <mlir-c/IntegerSet.h>

#include <string.h>

/* How many loops around the builder came from the same place, as those of one `linalg` operation do. */
static int count_siblings(const HyRaiser *r, MlirLocation place) {
  int count = 0;
  for (MlirOperation op = mlirBlockGetParentOperation(r->b.block); op.ptr != r->function.ptr; op = hy_parent(op))
    count += hy_has_attr(op, HY_ATTR_STEP) && mlirLocationEqual(hy_unnamed(mlirOperationGetLocation(op)), place);
  return count;
}

/* A loop that the text does not name is called i, j, k and so on, from the outside in. */
static MlirLocation name_loop(HyRaiser *r, MlirOperation model, int which) {
  MlirLocation location = model.ptr ? mlirOperationGetLocation(model) : r->b.location;
  const char *names = model.ptr ? hy_location_name(location) : NULL;
  if (names && !strchr(names, ',') && !which)
    return location;
  for (; names && which > 0; which--)
    names = strchr(names, ',') ? strchr(names, ',') + 1 : NULL;
  const char *name = names ? hy_copy_text(r->arena, names, strcspn(names, ",")) : "";
  int depth = count_siblings(r, hy_unnamed(location));
  if (!*name)
    name = depth < 6 ? hy_format(r->arena, "%c", 'i' + depth) : hy_format(r->arena, "i%d", depth);
  return mlirLocationNameGet(r->b.context, hy_ref(name), hy_unnamed(location));
}

/* Stage `affine` has a source loop's hint as an attribute. */
static const char *kind_of(HyRaiser *r, MlirOperation model) {
  static const char *const kinds[] = {HY_HYBRID_SERIAL, HY_HYBRID_PARALLEL, HY_HYBRID_VECTORIZE, HY_HYBRID_REDUCE};
  const char *hint = model.ptr ? hy_text_attr(model, HY_ATTR_HINT) : NULL;
  for (int i = 0; i < HY_COUNT(kinds); i++)
    if (hy_is(model, kinds[i]) || (hint && strcmp(hy_format(r->arena, "hybrid.%s", hint), kinds[i]) == 0))
      return kinds[i];
  return HY_HYBRID_FOR;
}

static MlirValue count_steps(HyRaiser *r, HyLoopRange range) {
  HyBuilder *b = &r->b;
  MlirValue zero = hy_known_index(r, 0), one = hy_known_index(r, 1);
  MlirValue step = hy_result(hy_check(b, hy_cmpi(b, HY_SGT, range.step, zero), "ValueError",
                                      "a loop's step must be positive, not {}", HY_VALUES(range.step), 1));
  MlirValue last = hy_binary(b, HY_ARITH_SUBI, hy_binary(b, HY_ARITH_SUBI, range.stop, range.start), one);
  MlirValue count = hy_binary(b, HY_ARITH_ADDI, hy_binary(b, HY_ARITH_DIVUI, last, step), one);
  return hy_select(b, hy_cmpi(b, HY_SLT, range.start, range.stop), count, zero);
}

static MlirValue enter_loop(HyRaiser *r, const char *kind, MlirLocation location, MlirValue start, MlirValue stop,
                            int64_t step) {
  HyBuilder named = r->b;
  named.location = location;
  HyOpParts parts = {.operands = HY_VALUES(start, stop),
                     .attributes = HY_ATTRS({HY_ATTR_STEP, hy_i64_attr(&named, step)}),
                     .regions = 1};
  r->b.block = hy_add_block(hy_build(&named, kind, parts), 0, HY_TYPES(hy_index_type(&named)));
  r->b.before = HY_NO_OP;
  return mlirBlockGetArgument(r->b.block, 0);
}

MlirValue hy_enter_loop(HyRaiser *r, MlirOperation model, int which, HyLoopRange range) {
  int64_t step = 0;
  MlirLocation location = name_loop(r, model, which);
  if (hy_constant_int(range.step, &step) && (step > 0 || hy_name_starts(model, "hybrid.")))
    return enter_loop(r, kind_of(r, model), location, range.start, range.stop, step);
  MlirValue count = count_steps(r, range);
  return hy_scaled(r, enter_loop(r, kind_of(r, model), location, hy_known_index(r, 0), count, 1), range.step,
                   range.start);
}

void hy_bind_variable(HyRaiser *r, MlirValue old, MlirValue index) {
  MlirType type = hy_number_type(hy_type(old));
  MlirValue variable = mlirTypeIsAIndex(type) ? index : hy_convert(&r->b, HY_ARITH_INDEX_CAST, index, type);
  if (!hy_has_attr(hy_owner(old), HY_ATTR_UNSIGNED_CMP))
    hy_map_value(r->arena, &r->exact, variable, index);
  hy_bind_value(r, old, variable);
}

HyLoopRange hy_range_in(HyRaiser *r, MlirOperation loop, int start, int stop, int step) {
  bool is_unsigned = hy_has_attr(loop, HY_ATTR_UNSIGNED_CMP);
  HyLoopRange range = {hy_cast_to_index(r, hy_raised_operand(r, loop, start), is_unsigned),
                       hy_cast_to_index(r, hy_raised_operand(r, loop, stop), is_unsigned),
                       hy_cast_to_index(r, hy_raised_operand(r, loop, step), is_unsigned)};
  if (is_unsigned)
    hy_require(r, HY_SGE, hy_binary(&r->b, HY_ARITH_ORI, range.start, range.stop), hy_known_index(r, 0),
               "a loop's bounds must be below 2^63");
  return range;
}

/* Carried values */

const HyMemory *hy_new_cell(HyRaiser *r, MlirValue start) {
  const HyMemory *cell = hy_declare(r, HY_HYBRID_ALLOCATE, "carried", hy_type(start), 0, NULL);
  hy_write_element(r, cell, NULL, start);
  return cell;
}

typedef struct Carried {
  int count;
  const HyMemory **places; /* A cell for a number, or the memory itself. */
} Carried;

static MlirValue without_casts(MlirValue old) {
  while (hy_is(hy_definer(old), HY_MEMREF_CAST))
    old = hy_operand(hy_definer(old), 0);
  return old;
}

/* Bufferization lets a loop yield a new buffer in place of its tensor. Nothing else can reach the one that it replaces,
 * so the loop may as well copy into a single buffer of its own. */
static const HyMemory *carry_memory(HyRaiser *r, MlirValue start, MlirValue argument, MlirValue yielded) {
  const HyMemory *given = hy_memory_of(r, start);
  if (!r->had_tensors || hy_same(without_casts(yielded), argument))
    return given;
  MlirType element = hy_number_type(hy_element_type(hy_type(start)));
  const HyMemory *own = hy_declare(r, HY_HYBRID_ALLOCATE, "carried", element, given->rank, given->sizes);
  hy_copy_memory(r, given, own, element);
  return own;
}

/* They start as the loop's last operands, and are the last arguments of its first block. */
static Carried start_carrying(HyRaiser *r, MlirOperation loop, int count) {
  Carried carried = {count, HY_NEW(r->arena, const HyMemory *, count)};
  MlirBlock body = hy_body(loop);
  MlirOperation end = mlirBlockGetTerminator(hy_block(loop, hy_region_count(loop) - 1));
  for (int i = 0; i < count; i++) {
    MlirValue start = hy_operand(loop, hy_operand_count(loop) - count + i);
    MlirValue argument = mlirBlockGetArgument(body, mlirBlockGetNumArguments(body) - count + i);
    carried.places[i] = hy_is_buffer(start) ? carry_memory(r, start, argument, hy_operand(end, i))
                                            : hy_new_cell(r, hy_raised(r, start));
  }
  return carried;
}

static void read_carried(HyRaiser *r, MlirValue old, const HyMemory *place) {
  if (hy_is_buffer(old))
    hy_bind_memory(r, old, place);
  else
    hy_bind_value(r, old, hy_read_element(r, place, NULL, hy_number_type(hy_type(old))));
}

static void read_into_block(HyRaiser *r, Carried carried, MlirBlock block) {
  for (int i = 0; i < carried.count; i++)
    read_carried(r, mlirBlockGetArgument(block, mlirBlockGetNumArguments(block) - carried.count + i),
                 carried.places[i]);
}

static bool write_carried(HyRaiser *r, Carried carried, MlirOperation end, MlirOperation new_loop) {
  for (int i = 0; i < carried.count; i++) {
    MlirValue old = hy_operand(end, i);
    const HyMemory *memory = hy_memory_of(r, old), *root = hy_root_of(memory);
    if (!memory)
      hy_write_element(r, carried.places[i], NULL, hy_raised(r, old));
    else if (memory != carried.places[i] && (!r->had_tensors || !root || !hy_defined_in(root->value, new_loop)))
      return hy_refuse_op(end, "a loop must yield the same memref that it was given");
    else if (!hy_copy_memory(r, memory, carried.places[i], hy_number_type(hy_element_type(hy_type(old)))))
      return false;
  }
  return true;
}

/* Loops */

static bool raise_loop(HyRaiser *r, MlirOperation op, HyLoopRange range) {
  Carried carried = start_carrying(r, op, hy_result_count(op));
  HyBuilder outside = r->b;
  hy_bind_variable(r, mlirBlockGetArgument(hy_body(op), 0), hy_enter_loop(r, op, 0, range));
  read_into_block(r, carried, hy_body(op));
  if (!hy_raise_block(r, hy_body(op)) ||
      !write_carried(r, carried, mlirBlockGetTerminator(hy_body(op)), mlirBlockGetParentOperation(r->b.block)))
    return false;
  r->b = outside;
  for (int i = 0; i < carried.count; i++)
    read_carried(r, mlirOperationGetResult(op, i), carried.places[i]);
  return true;
}

static bool raise_hybrid_loop(HyRaiser *r, MlirOperation op) {
  MlirValue step = hy_known_index(r, hy_int_attr(op, HY_ATTR_STEP, 1));
  return raise_loop(r, op, (HyLoopRange){hy_raised_operand(r, op, 0), hy_raised_operand(r, op, 1), step});
}

static bool raise_scf_for(HyRaiser *r, MlirOperation op) {
  if (hy_bits(hy_type(hy_operand(op, 0))) > 64)
    return hy_refuse_op(op, "a loop's variable can have at most 64 bits");
  return raise_loop(r, op, hy_range_in(r, op, 0, 1, 2));
}

static MlirValue extreme_of_map(HyRaiser *r, const char *name, MlirAffineMap map, MlirOperation op, int first) {
  return hy_extreme_index(r, name, hy_evaluate_map(r, map, op, first), (int)mlirAffineMapGetNumResults(map));
}

static bool raise_affine_for(HyRaiser *r, MlirOperation op) {
  MlirAffineMap lower = mlirAffineMapAttrGetValue(hy_attr(op, HY_ATTR_LOWER_BOUND_MAP));
  MlirAffineMap upper = mlirAffineMapAttrGetValue(hy_attr(op, HY_ATTR_UPPER_BOUND_MAP));
  if (!mlirAffineMapGetNumResults(lower) || !mlirAffineMapGetNumResults(upper))
    return hy_refuse_op(op, "a loop needs both of its bounds");
  HyLoopRange range = {.start = extreme_of_map(r, HY_ARITH_MAXSI, lower, op, 0)};
  range.stop = extreme_of_map(r, HY_ARITH_MINSI, upper, op, (int)mlirAffineMapGetNumInputs(lower));
  range.step = hy_known_index(r, hy_int_attr(op, HY_ATTR_STEP, 1));
  return raise_loop(r, op, range);
}

static bool raise_affine_value(HyRaiser *r, MlirOperation op) {
  MlirAffineMap map = mlirAffineMapAttrGetValue(hy_attr(op, HY_ATTR_MAP));
  return hy_bind_value(r, hy_result(op),
                       extreme_of_map(r, hy_is(op, HY_AFFINE_MAX) ? HY_ARITH_MAXSI : HY_ARITH_MINSI, map, op, 0));
}

/* Stage `hybrid` has only counted loops. Each round is four times as long as the last, and none runs once `stopped` is
 * set. It leaves the builder in a branch that runs until then. */
static MlirOperation enter_until(HyRaiser *r, const HyMemory *stopped) {
  enum { ROUNDS = 30, FIRST_ROUND = 8 };
  MlirValue zero = hy_known_index(r, 0);
  MlirType flag = hy_int_type(&r->b, 1);
  MlirValue round = enter_loop(r, HY_HYBRID_SERIAL, name_loop(r, HY_NO_OP, 0), zero, hy_known_index(r, ROUNDS), 1);
  MlirValue length =
      hy_binary(&r->b, HY_ARITH_SHLI, hy_known_index(r, FIRST_ROUND), hy_scaled(r, round, hy_known_index(r, 2), zero));
  length = hy_select(&r->b, hy_read_element(r, stopped, NULL, flag), zero, length);
  enter_loop(r, HY_HYBRID_SERIAL, name_loop(r, HY_NO_OP, 0), zero, length, 1);
  MlirOperation branch = hy_if(&r->b, hy_not(&r->b, hy_read_element(r, stopped, NULL, flag)), (HyTypeSpan){0}, false);
  r->b = hy_at_end(r->arena, hy_body(branch));
  return branch;
}

/* What the condition passes on goes to the second region, or else becomes the results. */
static bool pass_on(HyRaiser *r, MlirOperation op, Carried results) {
  MlirOperation condition = mlirBlockGetTerminator(hy_body(op));
  for (int i = 0; i < results.count; i++) {
    MlirValue old = without_casts(hy_operand(condition, 1 + i));
    const HyMemory *memory = hy_memory_of(r, old);
    if (memory && hy_definer(old).ptr && hy_defined_in(old, op))
      return hy_refuse_op(condition, "a loop must pass on the same memref that it was given");
    if (memory)
      results.places[i] = memory;
    else
      hy_write_element(r, results.places[i], NULL, hy_raised_operand(r, condition, 1 + i));
    hy_bind_alike(r, mlirBlockGetArgument(hy_block(op, 1), i), hy_operand(condition, 1 + i));
  }
  return true;
}

static bool raise_while(HyRaiser *r, MlirOperation op) {
  Carried carried = start_carrying(r, op, hy_operand_count(op));
  Carried results = {hy_result_count(op), HY_NEW(r->arena, const HyMemory *, hy_result_count(op))};
  for (int i = 0; i < results.count; i++)
    if (!hy_is_buffer(mlirOperationGetResult(op, i)))
      results.places[i] = hy_new_cell(r, hy_zero(&r->b, hy_number_type(hy_type(mlirOperationGetResult(op, i)))));
  const HyMemory *stopped = hy_new_cell(r, hy_bool(&r->b, false));
  HyBuilder outside = r->b;
  MlirOperation turn = enter_until(r, stopped);
  read_into_block(r, carried, hy_body(op));
  if (!hy_raise_block(r, hy_body(op)) || !pass_on(r, op, results))
    return false;
  MlirOperation test =
      hy_if(&r->b, hy_raised_operand(r, mlirBlockGetTerminator(hy_body(op)), 0), (HyTypeSpan){0}, true);
  r->b = hy_at_end(r->arena, hy_block(test, 1));
  hy_write_element(r, stopped, NULL, hy_bool(&r->b, true));
  r->b = hy_at_end(r->arena, hy_body(test));
  if (!hy_raise_block(r, hy_block(op, 1)) || !write_carried(r, carried, mlirBlockGetTerminator(hy_block(op, 1)), turn))
    return false;
  r->b = outside;
  for (int i = 0; i < results.count; i++)
    read_carried(r, mlirOperationGetResult(op, i), results.places[i]);
  return true;
}

/* Branches */

/* Raises what is left when the first `arm` arms have not been taken. */
typedef bool RaiseArm(HyRaiser *r, MlirOperation op, int arm);

static bool raise_region(HyRaiser *r, MlirOperation op, int region) {
  return hy_raise_inline(r, op, hy_block(op, region));
}

/* The arm has bound the results of `op` to what it gives. */
static void end_arm(HyRaiser *r, MlirOperation op, const HyMemory **memories) {
  HyValues numbers = {0};
  for (int i = 0; i < hy_result_count(op); i++) {
    memories[i] = hy_memory_of(r, mlirOperationGetResult(op, i));
    if (!memories[i])
      HY_PUSH(r->arena, &numbers, hy_raised(r, mlirOperationGetResult(op, i)));
  }
  if (numbers.count)
    hy_yield(&r->b, (HyValueSpan){numbers.items, numbers.count});
}

static bool join_arms(HyRaiser *r, MlirOperation op, MlirOperation branch, const HyMemory **memories[2]) {
  for (int i = 0, next = 0; i < hy_result_count(op); i++) {
    MlirValue old = mlirOperationGetResult(op, i);
    if (!memories[0][i]) {
      hy_bind_value(r, old, mlirOperationGetResult(branch, next++));
      continue;
    }
    if (!hy_hoist_memory(memories[0][i], branch) || !hy_hoist_memory(memories[1][i], branch))
      return hy_refuse_op(op, "the sizes and offsets of a memref that a branch gives must be known before it");
    const HyMemory *chosen = hy_choose_memory(r, hy_operand(branch, 0), memories[0][i], memories[1][i]);
    if (!chosen)
      return false;
    hy_bind_memory(r, old, chosen);
  }
  return true;
}

/* Takes `region` if the condition holds, and otherwise leaves it to `otherwise`, with the next number. */
static bool raise_branch(HyRaiser *r, MlirOperation op, MlirValue condition, int region, RaiseArm *otherwise) {
  int64_t known = 0;
  if (hy_constant_int(condition, &known))
    return (known ? raise_region : otherwise)(r, op, region + !known);
  HY_LIST(MlirType) types = {0};
  for (int i = 0; i < hy_result_count(op); i++)
    if (!hy_is_buffer(mlirOperationGetResult(op, i)))
      HY_PUSH(r->arena, &types, hy_number_type(hy_type(mlirOperationGetResult(op, i))));
  bool has_else = otherwise != raise_region || hy_block(op, region + 1).ptr;
  HyBuilder outside = r->b;
  MlirOperation branch = hy_if(&r->b, condition, (HyTypeSpan){types.items, types.count}, has_else);
  const HyMemory **memories[2];
  for (int arm = 0; arm < 2; arm++)
    memories[arm] = HY_NEW(r->arena, const HyMemory *, hy_result_count(op));
  for (int arm = 0; arm <= has_else; arm++) {
    r->b = hy_at_end(r->arena, hy_block(branch, arm));
    r->depth += arm && otherwise != raise_region;
    if (!(arm ? otherwise : raise_region)(r, op, region + arm))
      return false;
    r->depth -= arm && otherwise != raise_region;
    end_arm(r, op, memories[arm]);
  }
  r->b = outside;
  return join_arms(r, op, branch, memories);
}

static bool raise_scf_if(HyRaiser *r, MlirOperation op) {
  return raise_branch(r, op, hy_raised_operand(r, op, 0), 0, raise_region);
}

static bool raise_affine_if(HyRaiser *r, MlirOperation op) {
  MlirIntegerSet set = mlirIntegerSetAttrGetValue(hy_attr(op, HY_ATTR_CONDITION));
  MlirValue holds = hy_bool(&r->b, true);
  for (int i = 0; i < mlirIntegerSetGetNumConstraints(set); i++) {
    MlirValue side =
        hy_evaluate_affine(r, mlirIntegerSetGetConstraint(set, i), (int)mlirIntegerSetGetNumDims(set), op, 0);
    HyIntPredicate predicate = mlirIntegerSetIsConstraintEq(set, i) ? HY_EQ : HY_SGE;
    holds = hy_calculate(r, HY_ARITH_ANDI, holds, hy_folded(r, hy_cmpi(&r->b, predicate, side, hy_known_index(r, 0))));
  }
  return raise_branch(r, op, holds, 0, raise_region);
}

/* Region 0 is the default, and each other one a case. */
static bool raise_cases(HyRaiser *r, MlirOperation op, int region) {
  if (region == hy_region_count(op))
    return raise_region(r, op, 0);
  MlirValue label = hy_known_index(r, mlirDenseI64ArrayGetElement(hy_attr(op, HY_ATTR_CASES), region - 1));
  return raise_branch(r, op, hy_folded(r, hy_cmpi(&r->b, HY_EQ, hy_raised_operand(r, op, 0), label)), region,
                      raise_cases);
}

static bool raise_switch(HyRaiser *r, MlirOperation op) {
  return raise_cases(r, op, 1);
}

static bool raise_scope(HyRaiser *r, MlirOperation op) {
  return raise_region(r, op, 0);
}

const HyRule hy_control_rules[] = {
    {HY_AFFINE_APPLY, raise_affine_value},
    {HY_AFFINE_FOR, raise_affine_for},
    {HY_AFFINE_IF, raise_affine_if},
    {HY_AFFINE_MAX, raise_affine_value},
    {HY_AFFINE_MIN, raise_affine_value},
    {HY_HYBRID_FOR, raise_hybrid_loop},
    {HY_HYBRID_PARALLEL, raise_hybrid_loop},
    {HY_HYBRID_REDUCE, raise_hybrid_loop},
    {HY_HYBRID_SCOPE, raise_scope},
    {HY_HYBRID_SERIAL, raise_hybrid_loop},
    {HY_HYBRID_VECTORIZE, raise_hybrid_loop},
    {HY_MEMREF_ALLOCA_SCOPE, raise_scope},
    {HY_SCF_EXECUTE_REGION, raise_scope},
    {HY_SCF_FOR, raise_scf_for},
    {HY_SCF_IF, raise_scf_if},
    {HY_SCF_INDEX_SWITCH, raise_switch},
    {HY_SCF_WHILE, raise_while},
    {0},
};
