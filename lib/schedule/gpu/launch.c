#include "schedule/gpu/launch.h"

#include "ir/clone.h"
#include "ir/range.h"
#include "schedule/gpu/indices.h"
#include "support/numbers.h"

enum { GRID_OPERAND = 0, BLOCK_OPERAND = 3, LAUNCH_ARGUMENTS = 12, SHARED_SPACE = 3 };

/* For a count that the host does not know. */
enum { BLOCKS_FOR_A_MULTIPROCESSOR = 16 };

HyGpu hy_gpu_around(MlirOperation op) {
  HyGpu gpu;
  if (!hy_gpu_of(op, &gpu))
    hy_gpu_named(HY_DEFAULT_GPU, &gpu);
  return gpu;
}

double hy_device_threads(MlirOperation op) {
  HyGpu gpu = hy_gpu_around(op);
  return (double)gpu.multiprocessors * gpu.multiprocessor_threads / 2;
}

MlirOperation hy_launch(HyBuilder *b) {
  MlirValue one = hy_index(b, 1);
  MlirAttribute segments = hy_segments_attr(b, 11, (int32_t[]){0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0});
  MlirOperation launch = hy_build(b, HY_GPU_LAUNCH,
                                  (HyOpParts){.operands = HY_VALUES(one, one, one, one, one, one),
                                              .attributes = HY_ATTRS({"operandSegmentSizes", segments}),
                                              .regions = 1});
  MlirType arguments[LAUNCH_ARGUMENTS];
  for (int i = 0; i < LAUNCH_ARGUMENTS; i++)
    arguments[i] = hy_index_type(b);
  HyBuilder inside = hy_at_start(b->arena, hy_add_block(launch, 0, (HyTypeSpan){arguments, LAUNCH_ARGUMENTS}));
  hy_build(&inside, HY_GPU_TERMINATOR, (HyOpParts){0});
  return launch;
}

bool hy_is_mapped(MlirOperation launch) {
  return hy_value_range(hy_operand(launch, BLOCK_OPERAND)).high != 1;
}

int hy_block_threads(MlirOperation launch) {
  return (int)hy_value_range(hy_operand(launch, BLOCK_OPERAND)).high;
}

HyOps hy_unmapped_launches(HyArena *arena, MlirOperation function) {
  HyOps unmapped = {0};
  HyOps all = hy_collect(arena, function, HY_GPU_LAUNCH);
  HY_EACH (launch, all)
    if (!hy_is_mapped(*launch))
      HY_PUSH(arena, &unmapped, *launch);
  return unmapped;
}

MlirOperation hy_version_launch(HyArena *arena, MlirOperation launch, MlirValue condition) {
  HyBuilder b = hy_before(arena, launch);
  MlirOperation branch = hy_if(&b, condition, (HyTypeSpan){0}, true);
  b = hy_at_end(arena, hy_block(branch, 0));
  hy_insert(&b, launch);
  b = hy_at_end(arena, hy_block(branch, 1));
  MlirOperation otherwise = hy_clone(&b, launch, &(HyMap){0});
  hy_remove_attr(launch, HY_OTHERWISE);
  hy_set_flag(otherwise, HY_OTHERWISE);
  return otherwise;
}

bool hy_is_in_own_launch(MlirOperation op) {
  while (op.ptr && !hy_has_attr(op, HY_OWN_LAUNCH))
    op = hy_parent(op);
  return op.ptr != NULL;
}

MlirOperation hy_launch_around(MlirOperation op) {
  return hy_enclosing(op, HY_GPU_LAUNCH);
}

void hy_size_launch(HyArena *arena, MlirOperation launch, HyLinear blocks, int threads) {
  HY_ASSERT(threads > 0 && threads % HY_WARP_THREADS == 0 && threads <= HY_MAX_BLOCK_THREADS);
  HyBuilder host = hy_before(arena, launch);
  mlirOperationSetOperand(launch, GRID_OPERAND, hy_linear_value(&host, blocks));
  mlirOperationSetOperand(launch, BLOCK_OPERAND, hy_index(&host, threads));
}

void hy_avoid_spills(MlirOperation launch) {
  hy_set_int_attr(launch, HY_ATTR_BLOCKS_PER_SM, 1);
}

HyLinear hy_thread_id(HyArena *arena, MlirOperation launch) {
  return hy_linear_atom(arena, mlirBlockGetArgument(hy_body(launch), BLOCK_OPERAND));
}

HyLinear hy_open_blocks(HyBuilder *b, MlirOperation launch, HyLinear count, int threads) {
  HyArena *arena = b->arena;
  HyBuilder host = hy_before(arena, launch);
  HyLinear block = hy_linear_atom(arena, mlirBlockGetArgument(hy_body(launch), GRID_OPERAND));
  bool is_known = !hy_linear_inside(count, launch);
  HyGpu gpu = hy_gpu_around(launch);
  int64_t usual = is_known ? gpu.grid_blocks : (int64_t)gpu.multiprocessors * BLOCKS_FOR_A_MULTIPROCESSOR;
  int64_t most = hy_min(hy_max(hy_int_attr(launch, HY_BLOCKS, usual), 1), gpu.grid_blocks);
  HyLinear grid = hy_linear_constant(most);
  hy_size_launch(arena, launch, is_known ? hy_least(&host, count, grid) : grid, threads);
  if (is_known && hy_range_of(count).high <= most)
    return block;
  if (hy_loop_depth(launch) > 1)
    hy_avoid_spills(launch);
  MlirOperation turns = hy_loop(b, hy_bounds_between(arena, block, count, most));
  *b = hy_at_end(arena, hy_body(turns));
  return hy_linear_atom(arena, hy_variable(turns));
}

HyLinear hy_open_turns(HyBuilder *b, MlirOperation launch, HyLinear count, int64_t grid, int threads) {
  HyArena *arena = b->arena;
  HyLinear blocks = hy_linear_constant(hy_min(grid, hy_gpu_around(launch).grid_blocks));
  hy_size_launch(arena, launch, blocks, threads);
  HyBuilder top = hy_at_start(arena, hy_body(launch));
  MlirValue turn = hy_temporary(&top, hy_index_type(b), 0, NULL);
  hy_store(&top, mlirBlockGetArgument(hy_body(launch), GRID_OPERAND), turn, NULL);
  MlirValue kept = hy_binary(b, HY_ARITH_MINUI, hy_load(b, turn, NULL), hy_index(b, blocks.constant - 1));
  HyLinear first = hy_linear_atom(arena, kept);
  HyLinear next = hy_linear_add(arena, hy_linear_shift(first, blocks.constant), -1, hy_remainder(b, count, blocks));
  hy_store(b, hy_linear_value(b, hy_remainder(b, next, blocks)), turn, NULL);
  MlirOperation turns = hy_loop(b, hy_bounds_between(arena, first, count, blocks.constant));
  hy_set_int_attr(turns, HY_UNROLL, 1);
  *b = hy_at_end(arena, hy_body(turns));
  return hy_linear_atom(arena, hy_variable(turns));
}

MlirValue hy_shared_temporary(HyBuilder *b, MlirType element, int rank, const int64_t *sizes) {
  MlirType type = mlirMemRefTypeContiguousGet(element, rank, sizes, hy_i64_attr(b, SHARED_SPACE));
  HyOpParts parts = {.results = HY_TYPES(type),
                     .attributes =
                         HY_ATTRS({HY_ATTR_OPERAND_SEGMENT_SIZES, hy_segments_attr(b, 2, (int32_t[]){0, 0})})};
  return hy_build_value(b, HY_MEMREF_ALLOCA, parts);
}

bool hy_is_shared(MlirValue tensor) {
  return mlirMemRefTypeGetMemorySpace(hy_type(tensor)).ptr != NULL;
}

bool hy_is_private(MlirValue tensor) {
  return hy_is_temporary(tensor) && !hy_is_shared(tensor) && hy_launch_around(hy_definer(tensor)).ptr;
}

bool hy_reads_constant_tensor(HyArena *arena, MlirOperation op) {
  MlirOperation launch = hy_is_load(op) || hy_is(op, HY_HYBRID_VECTOR_LOAD) ? hy_launch_around(op) : HY_NO_OP;
  return launch.ptr && !hy_defined_in(hy_operand(op, 0), launch) && !hy_is_written_in(arena, hy_operand(op, 0), launch);
}

void hy_finish_mapping(HyArena *arena, MlirOperation launch) {
  static const char *const marks[] = {HY_BLOCKS, HY_COPIED, HY_STAGES, HY_PARTS, HY_TEAM, HY_OTHERWISE};
  HY_ASSERT(hy_is_mapped(launch));
  for (int i = 0; i < HY_COUNT(marks); i++)
    hy_remove_attr(launch, marks[i]);
  HyBuilder top = hy_at_start(arena, hy_body(launch));
  HyOps ops = hy_collect(arena, launch, NULL);
  HY_EACH (op, ops)
    if (hy_is_loop(*op)) {
      hy_remove_attr(*op, HY_SPREAD_LANES);
      hy_remove_attr(*op, HY_SPREAD_AXIS);
    } else if (hy_is(*op, HY_MEMREF_ALLOCA) && hy_is_shared(hy_result(*op))) {
      hy_insert(&top, *op);
    }
}

MlirOperation hy_barrier(HyBuilder *b) {
  return hy_build(b, HY_GPU_BARRIER, (HyOpParts){0});
}

HyBuilder hy_open_guard(HyBuilder *b, MlirValue condition) {
  if (!condition.ptr)
    return *b;
  MlirOperation guard = hy_if(b, condition, (HyTypeSpan){0}, false);
  hy_set_flag(guard, HY_GUARD);
  return hy_at_end(b->arena, hy_body(guard));
}

bool hy_is_guard(MlirOperation op) {
  return hy_is(op, HY_SCF_IF) && hy_has_attr(op, HY_GUARD);
}
