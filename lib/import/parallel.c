/* Parallel loops, OpenMP regions and GPU launches, as plain loops. Running their iterations in order is one of the ways
 * that they allow, and the scheduler finds the parallelism again for the target at hand. */
#include "import/raiser.h"

static void bind_cells(HyRaiser *r, MlirOperation op, const HyMemory **cells) {
  for (int i = 0; i < hy_result_count(op); i++) {
    MlirValue old = mlirOperationGetResult(op, i);
    hy_bind_value(r, old, hy_read_element(r, cells[i], NULL, hy_number_type(hy_type(old))));
  }
}

static bool reduces_numbers(MlirOperation op) {
  for (int i = 0; i < hy_result_count(op); i++)
    if (hy_is_buffer(mlirOperationGetResult(op, i)))
      return hy_refuse_op(op, "a parallel loop can reduce only numbers");
  return true;
}

/* The operands are every start, every stop and every step. */
static void enter_nest(HyRaiser *r, MlirOperation op) {
  int count = (int)mlirBlockGetNumArguments(hy_body(op));
  for (int i = 0; i < count; i++) {
    HyLoopRange range = hy_range_in(r, op, i, count + i, 2 * count + i);
    if (hy_has_attr(op, HY_ATTR_LOOP_INCLUSIVE))
      range.stop = hy_calculate(r, HY_ARITH_ADDI, range.stop, hy_known_index(r, 1));
    hy_bind_variable(r, mlirBlockGetArgument(hy_body(op), i), hy_enter_loop(r, op, i, range));
  }
}

static bool raise_scf_parallel(HyRaiser *r, MlirOperation op) {
  if (!reduces_numbers(op))
    return false;
  int count = hy_result_count(op);
  const HyMemory **cells = HY_NEW(r->arena, const HyMemory *, count);
  for (int i = 0; i < count; i++)
    cells[i] = hy_new_cell(r, hy_raised_operand(r, op, hy_operand_count(op) - count + i));
  HyBuilder outside = r->b;
  enter_nest(r, op);
  if (!hy_raise_block(r, hy_body(op)))
    return false;
  MlirOperation reduce = mlirBlockGetTerminator(hy_body(op));
  for (int i = 0; i < count; i++) {
    MlirBlock combiner = hy_block(reduce, i);
    MlirValue term = hy_raised_operand(r, reduce, i);
    hy_bind_value(r, mlirBlockGetArgument(combiner, 0), hy_read_element(r, cells[i], NULL, hy_type(term)));
    hy_bind_value(r, mlirBlockGetArgument(combiner, 1), term);
    if (!hy_raise_block(r, combiner))
      return false;
    hy_write_element(r, cells[i], NULL, hy_raised_operand(r, mlirBlockGetTerminator(combiner), 0));
  }
  r->b = outside;
  bind_cells(r, op, cells);
  return true;
}

/* For each variable, the extreme of its group of the map's results. */
static MlirValue *grouped_bounds(HyRaiser *r, MlirOperation op, const char *name, MlirAttribute map,
                                 MlirAttribute groups, int first) {
  MlirValue *results = hy_evaluate_map(r, mlirAffineMapAttrGetValue(map), op, first);
  MlirValue *bounds = HY_NEW(r->arena, MlirValue, mlirElementsAttrGetNumElements(groups));
  for (int i = 0; i < mlirElementsAttrGetNumElements(groups);
       results += mlirDenseElementsAttrGetInt32Value(groups, i++))
    bounds[i] = hy_extreme_index(r, name, results, mlirDenseElementsAttrGetInt32Value(groups, i));
  return bounds;
}

static int64_t integer_in(MlirOperation op, const char *list, int position) {
  return mlirIntegerAttrGetValueInt(mlirArrayAttrGetElement(hy_attr(op, list), position));
}

static bool raise_affine_parallel(HyRaiser *r, MlirOperation op) {
  if (!reduces_numbers(op))
    return false;
  const HyMemory **cells = HY_NEW(r->arena, const HyMemory *, hy_result_count(op));
  for (int i = 0; i < hy_result_count(op); i++)
    cells[i] = hy_new_cell(r, hy_identity_of_kind(r, integer_in(op, HY_ATTR_REDUCTIONS, i),
                                                  hy_number_type(hy_type(mlirOperationGetResult(op, i)))));
  MlirAttribute lower = hy_attr(op, HY_ATTR_LOWER_BOUNDS_MAP);
  MlirValue *starts = grouped_bounds(r, op, HY_ARITH_MAXSI, lower, hy_attr(op, HY_ATTR_LOWER_BOUNDS_GROUPS), 0);
  MlirValue *stops = grouped_bounds(r, op, HY_ARITH_MINSI, hy_attr(op, HY_ATTR_UPPER_BOUNDS_MAP),
                                    hy_attr(op, HY_ATTR_UPPER_BOUNDS_GROUPS),
                                    (int)mlirAffineMapGetNumInputs(mlirAffineMapAttrGetValue(lower)));
  HyBuilder outside = r->b;
  for (int i = 0; i < mlirBlockGetNumArguments(hy_body(op)); i++) {
    HyLoopRange range = {starts[i], stops[i], hy_known_index(r, integer_in(op, HY_ATTR_STEPS, i))};
    hy_bind_value(r, mlirBlockGetArgument(hy_body(op), i), hy_enter_loop(r, op, i, range));
  }
  if (!hy_raise_block(r, hy_body(op)))
    return false;
  for (int i = 0; i < hy_result_count(op); i++) {
    MlirValue term = hy_raised_operand(r, mlirBlockGetTerminator(hy_body(op)), i);
    MlirValue old = hy_read_element(r, cells[i], NULL, hy_type(term));
    hy_write_element(r, cells[i], NULL, hy_combine_by_kind(r, integer_in(op, HY_ATTR_REDUCTIONS, i), old, term));
  }
  r->b = outside;
  bind_cells(r, op, cells);
  return true;
}

/* OpenMP, for a team of one thread */

/* The variables of a reduction are the last operands but for a chunk's size. One thread can update them directly. */
static bool raise_omp_region(HyRaiser *r, MlirOperation op) {
  MlirBlock body = hy_body(op);
  int next = 0;
  for (int i = 0; i < hy_operand_count(op) && next < mlirBlockGetNumArguments(body); i++)
    if (hy_memory_of(r, hy_operand(op, i)))
      hy_bind_alike(r, mlirBlockGetArgument(body, next++), hy_operand(op, i));
  if (next < mlirBlockGetNumArguments(body) || hy_has_attr(op, HY_ATTR_PRIVATE_SYMS))
    return hy_refuse_op(op, "an OpenMP region cannot have private variables here");
  return hy_raise_block(r, body);
}

static bool raise_omp_loop(HyRaiser *r, MlirOperation op) {
  HyBuilder outside = r->b;
  enter_nest(r, op);
  bool done = hy_raise_block(r, hy_body(op));
  r->b = outside;
  return done;
}

/* Upstream's conversion keeps a reduction's variable on LLVM's stack. */
static bool raise_stack_variable(HyRaiser *r, MlirOperation op) {
  MlirType type = hy_number_type(mlirTypeAttrGetValue(hy_attr(op, HY_ATTR_ELEM_TYPE)));
  if (!type.ptr || hy_bits(type) > 64)
    return hy_refuse_op(op, "'llvm.alloca' can hold only one number here");
  return hy_bind_memory(r, hy_result(op), hy_declare(r, HY_HYBRID_ALLOCATE, "reduction", type, 0, NULL));
}

static bool raise_stack_access(HyRaiser *r, MlirOperation op) {
  bool writes = hy_is(op, HY_LLVM_STORE);
  const HyMemory *cell = hy_memory_of(r, hy_operand(op, writes));
  MlirType type = hy_type(writes ? hy_operand(op, 0) : hy_result(op));
  if (!mlirTypeEqual(type, hy_element_type(hy_type(cell->value))))
    return hy_refuse_op(op, "this must have the type of its 'llvm.alloca'");
  return writes ? hy_write_element(r, cell, NULL, hy_raised_operand(r, op, 0))
                : hy_bind_value(r, hy_result(op), hy_read_element(r, cell, NULL, type));
}

/* GPU launches, whose threads do not wait for each other */

/* In the order of the arguments of a `gpu.launch`: the block, the thread, the grid's size and the block's, x first. */
typedef struct HyGrid {
  MlirValue values[12];
} HyGrid;

static bool raise_threads(HyRaiser *r, MlirOperation launch, HyGrid *grid, MlirBlock body, int arguments) {
  if (mlirBlockGetNumArguments(body) != arguments || r->grid)
    return hy_refuse_op(launch,
                        "a launch with clusters, shared memory or launches of its own cannot be made into loops");
  HyBuilder outside = r->b;
  for (int i = 0; i < 6; i++)
    grid->values[6 + i] = hy_cast_to_index(r, hy_raised_operand(r, launch, i), false);
  for (int i = 0; i < 6; i++) {
    int place = i / 3 * 3 + 2 - i % 3;
    HyLoopRange range = {hy_known_index(r, 0), grid->values[6 + place], hy_known_index(r, 1)};
    grid->values[place] = hy_same(range.stop, range.step) ? range.start : hy_enter_loop(r, HY_NO_OP, i, range);
  }
  for (int i = 0; hy_is(launch, HY_GPU_LAUNCH) && i < arguments; i++)
    hy_bind_value(r, mlirBlockGetArgument(body, i), grid->values[i]);
  r->grid = grid;
  bool done = hy_raise_block(r, body);
  r->grid = NULL;
  r->b = outside;
  return done;
}

static bool raise_launch(HyRaiser *r, MlirOperation op) {
  return raise_threads(r, op, &(HyGrid){0}, hy_body(op), 12);
}

static bool raise_kernel_launch(HyRaiser *r, MlirOperation op) {
  MlirAttribute name = hy_attr(op, HY_ATTR_KERNEL);
  MlirOperation device = hy_find_symbol(hy_parent(r->old), mlirSymbolRefAttrGetRootReference(name).data);
  MlirOperation kernel =
      hy_is(device, HY_GPU_MODULE) ? hy_find_symbol(device, hy_symbol_attr(op, HY_ATTR_KERNEL)) : device;
  if (!hy_is(kernel, HY_GPU_FUNC))
    return hy_refuse_op(op, "a launch must name a 'gpu.func'");
  MlirType type = mlirTypeAttrGetValue(hy_attr(kernel, HY_ATTR_FUNCTION_TYPE));
  int count = (int)mlirFunctionTypeGetNumInputs(type), first = hy_operand_count(op) - count;
  for (int i = 0; i < count; i++)
    hy_bind_alike(r, mlirBlockGetArgument(hy_body(kernel), i), hy_operand(op, first + i));
  return raise_threads(r, op, &(HyGrid){0}, hy_body(kernel), first > 7 ? -1 : count);
}

static bool raise_grid_value(HyRaiser *r, MlirOperation op) {
  if (!r->grid)
    return hy_refuse_op(op, "this can appear only in a launch");
  int axis = hy_attr_says(op, HY_ATTR_DIMENSION, " z") ? 2 : hy_attr_says(op, HY_ATTR_DIMENSION, " y");
  const MlirValue *values = r->grid->values + axis;
  if (hy_is(op, HY_GPU_GLOBAL_ID))
    return hy_bind_value(r, hy_result(op), hy_scaled(r, values[0], values[9], values[3]));
  int first = hy_is(op, HY_GPU_BLOCK_ID) ? 0 : hy_is(op, HY_GPU_THREAD_ID) ? 3 : hy_is(op, HY_GPU_GRID_DIM) ? 6 : 9;
  return hy_bind_value(r, hy_result(op), values[first]);
}

const HyRule hy_parallel_rules[] = {
    {HY_AFFINE_PARALLEL, raise_affine_parallel},
    {HY_GPU_BLOCK_DIM, raise_grid_value},
    {HY_GPU_BLOCK_ID, raise_grid_value},
    {HY_GPU_GLOBAL_ID, raise_grid_value},
    {HY_GPU_GRID_DIM, raise_grid_value},
    {HY_GPU_LAUNCH, raise_launch},
    {HY_GPU_LAUNCH_FUNC, raise_kernel_launch},
    {HY_GPU_THREAD_ID, raise_grid_value},
    {HY_LLVM_ALLOCA, raise_stack_variable},
    {HY_LLVM_LOAD, raise_stack_access},
    {HY_LLVM_STORE, raise_stack_access},
    {HY_OMP_BARRIER, hy_raise_nothing},
    {HY_OMP_LOOP_NEST, raise_omp_loop},
    {HY_OMP_PARALLEL, raise_omp_region},
    {HY_OMP_WSLOOP, raise_omp_region},
    {HY_SCF_PARALLEL, raise_scf_parallel},
    {0},
};
