/* Needs: any stage before lowering. Leaves: only upstream's dialects, with upstream's meanings.
 *
 *   %y = hybrid.output_tensor               %y = memref.alloc
 *   hybrid.tasks %t < %n {            =>    scf.parallel (%t) = (0) to (%n) {
 *     hybrid.check %ok, ...                   cf.assert %ok, ...
 */
#include "ir/access.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/loop.h"
#include "lower/common/emit.h"
#include "lower/standard/passes.h"
#include "pipeline/passes.h"
#include "support/text.h"
#include "target/gpu.h"

/* A temporary of this many bytes or fewer stays on the stack, where upstream can make registers of it. */
enum { MOST_STACK_BYTES = 4096 };

static void assert_that(HyBuilder *b, MlirValue condition, const char *message) {
  HyOpParts parts = {.operands = HY_VALUES(hy_all_lanes(b, condition)),
                     .attributes = HY_ATTRS({HY_ATTR_MSG, hy_string_attr(b, message)})};
  hy_build(b, HY_CF_ASSERT, parts);
}

static void convert_index_check(HyBuilder *b, MlirOperation op) {
  MlirValue index = hy_operand(op, 0), size = hy_binary(b, HY_ARITH_MAXSI, hy_operand(op, 1), hy_index(b, 0));
  assert_that(b, hy_cmpi(b, HY_ULT, index, size),
              hy_format(b->arena, "IndexError: an index is out of range for %s", hy_text_attr(op, HY_ATTR_WHAT)));
  hy_replace(op, index);
}

/* An assertion shows no values, so each is a question mark. */
static void convert_check(HyBuilder *b, MlirOperation op) {
  HyText message = {.arena = b->arena};
  hy_append(&message, "%s: ", hy_text_attr(op, HY_ATTR_ERROR));
  for (const char *at = hy_text_attr(op, HY_ATTR_MESSAGE); *at; at += 1 + (*at == '{' || *at == '}'))
    hy_append(&message, "%c", at[0] == '{' && at[1] == '}' ? '?' : *at);
  assert_that(b, hy_operand(op, 0), message.data);
  for (int i = 0; i < hy_result_count(op); i++)
    mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(op, i), hy_operand(op, 1 + i));
  hy_erase(op);
}

/* Our own schedule for a GPU has every tensor of the host's code in device memory. */
static void allocate(HyBuilder *b, MlirOperation op, bool is_freed) {
  bool is_on_device = hy_targets_gpu(op) && !hy_enclosing(op, HY_GPU_LAUNCH).ptr;
  HyValues sizes = {0};
  for (int i = 0; i < hy_operand_count(op); i++)
    HY_PUSH(b->arena, &sizes,
            is_freed ? hy_binary(b, HY_ARITH_MAXSI, hy_operand(op, i), hy_index(b, 0)) : hy_operand(op, i));
  MlirAttribute segments = is_on_device ? hy_segments_attr(b, 3, (int32_t[]){0, sizes.count, 0})
                                        : hy_segments_attr(b, 2, (int32_t[]){sizes.count, 0});
  HyOpParts parts = {HY_SPAN_OF(HyValueSpan, sizes), HY_TYPES(hy_type(hy_result(op))),
                     HY_ATTRS({HY_ATTR_OPERAND_SEGMENT_SIZES, segments})};
  MlirValue tensor = hy_build_value(b, is_on_device ? HY_GPU_ALLOC : HY_MEMREF_ALLOC, parts);
  HyBuilder end = hy_at_end(b->arena, b->block);
  if (is_freed)
    hy_build(&end, is_on_device ? HY_GPU_DEALLOC : HY_MEMREF_DEALLOC, (HyOpParts){.operands = HY_VALUES(tensor)});
  hy_replace(op, tensor);
}

static void convert_temporary(HyBuilder *b, MlirOperation op) {
  MlirOperation launch = hy_enclosing(op, HY_GPU_LAUNCH);
  MlirValue tensor = hy_result(op);
  if (launch.ptr && mlirMemRefTypeGetMemorySpace(hy_type(tensor)).ptr) {
    hy_set_int_attr(launch, HY_ATTR_WORKGROUP_ATTRIBUTIONS, hy_int_attr(launch, HY_ATTR_WORKGROUP_ATTRIBUTIONS, 0) + 1);
    hy_replace(op, mlirBlockAddArgument(hy_body(launch), hy_type(tensor), b->location));
  } else if (!launch.ptr &&
             (hy_targets_gpu(op) || hy_known_bytes(tensor) < 0 || hy_known_bytes(tensor) > MOST_STACK_BYTES)) {
    allocate(b, op, true);
  } else if (hy_known_bytes(tensor) >= 0) {
    /* Upstream frees the stack only when a function returns. */
    MlirOperation home = launch.ptr ? launch : hy_enclosing(op, HY_SCF_PARALLEL);
    HyBuilder start = hy_at_start(b->arena, hy_body(home.ptr ? home : hy_enclosing(op, HY_FUNC_FUNC)));
    hy_insert(&start, op);
  }
}

static void convert_loop(HyBuilder *b, MlirOperation loop) {
  HyBounds bounds = hy_bounds(b->arena, loop);
  MlirValue start = hy_linear_value(b, hy_lower_bound(b, bounds)), stop = hy_linear_value(b, hy_upper_bound(b, bounds));
  HyOpParts parts = {.operands = HY_VALUES(start, stop, hy_index(b, bounds.step)), .regions = 1};
  HyBuilder inside = hy_at_end(b->arena, hy_add_block(hy_build(b, HY_SCF_FOR, parts), 0, HY_TYPES(hy_index_type(b))));
  mlirValueReplaceAllUsesOfWith(hy_variable(loop), mlirBlockGetArgument(inside.block, 0));
  hy_move_block(&inside, hy_body(loop));
  hy_yield(&inside, (HyValueSpan){0});
  hy_erase(loop);
}

/* Outside `op` its affine operations would have no symbols. Inner ones go first, while their loops are as they were. */
static void leave_affine(HyArena *arena, MlirOperation op) {
  HyOps ops = hy_collect(arena, op, NULL);
  for (int i = ops.count - 1; i >= 0; i--) {
    HyAccess access;
    HyBuilder b = hy_before(arena, ops.items[i]);
    if (hy_is_loop(ops.items[i]))
      convert_loop(&b, ops.items[i]);
    else if (hy_is(ops.items[i], HY_AFFINE_APPLY))
      hy_replace(ops.items[i], hy_linear_value(&b, hy_linear_of(arena, hy_result(ops.items[i]))));
    else if (hy_name_starts(ops.items[i], "affine.") && hy_access_of(arena, ops.items[i], &access))
      hy_redirect(arena, access.op, access.tensor, access.index, false);
  }
}

static void convert_scope(HyBuilder *b, MlirOperation op) {
  leave_affine(b->arena, op);
  hy_move_block(b, hy_body(op));
  hy_erase(op);
}

static void convert_tasks(HyBuilder *b, MlirOperation op) {
  leave_affine(b->arena, op);
  HyOpParts parts = {.operands = HY_VALUES(hy_index(b, 0), hy_operand(op, 0), hy_index(b, 1)),
                     .attributes =
                         HY_ATTRS({HY_ATTR_OPERAND_SEGMENT_SIZES, hy_segments_attr(b, 4, (int32_t[]){1, 1, 1, 0})}),
                     .regions = 1};
  HyBuilder inside =
      hy_at_end(b->arena, hy_add_block(hy_build(b, HY_SCF_PARALLEL, parts), 0, HY_TYPES(hy_index_type(b))));
  mlirValueReplaceAllUsesOfWith(mlirBlockGetArgument(hy_body(op), 0), mlirBlockGetArgument(inside.block, 0));
  hy_move_block(&inside, hy_body(op));
  hy_build(&inside, HY_SCF_REDUCE, (HyOpParts){0});
  hy_erase(op);
}

static bool convert(HyArena *arena, MlirOperation op, const HyCpu *cpu) {
  HyBuilder b = hy_before(arena, op);
  if (hy_is(op, HY_HYBRID_CHECK_INDEX))
    convert_index_check(&b, op);
  else if (hy_is(op, HY_HYBRID_CHECK))
    convert_check(&b, op);
  else if (hy_is(op, HY_HYBRID_OUTPUT_TENSOR))
    allocate(&b, op, false);
  else if (hy_is(op, HY_MEMREF_ALLOCA))
    convert_temporary(&b, op);
  else if (hy_is(op, HY_HYBRID_THREAD_COUNT))
    hy_replace(op, hy_index(&b, cpu->cores));
  else if (hy_is(op, HY_HYBRID_VECTOR_LOAD) || hy_is(op, HY_HYBRID_VECTOR_STORE))
    hy_convert_vector_access(arena, op);
  else if (hy_name_starts(op, "hybrid.")) {
    hy_error(b.location, "upstream has nothing for this operation, so only hybrid's lowering can take it");
    return false;
  }
  return true;
}

static bool is_at_stage_hybrid(HyArena *arena, MlirOperation function) {
  HyOps ops = hy_collect(arena, function, NULL);
  HY_EACH (op, ops)
    if (hy_is(*op, HY_HYBRID_LOAD) || hy_is(*op, HY_HYBRID_STORE) || hy_is(*op, HY_HYBRID_ALLOCATE) ||
        (hy_name_starts(*op, "hybrid.") && hy_has_attr(*op, HY_ATTR_STEP)) ||
        (hy_is(*op, HY_HYBRID_OUTPUT_TENSOR) && !hy_has_attr(*op, HY_ATTR_UNINITIALIZED)))
      return true;
  return false;
}

static bool run(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  if (!hy_cpu_of(function, &cpu) ||
      (is_at_stage_hybrid(arena, function) &&
       !(hy_convert_to_affine.run(arena, function) && hy_prove_checks.run(arena, function))))
    return false;
  for (const char *const *name = (const char *[]){HY_HYBRID_SCOPE, HY_HYBRID_TASKS, NULL}; *name; name++) {
    HyOps regions = hy_collect(arena, function, *name);
    for (int i = regions.count - 1; i >= 0; i--) {
      HyBuilder b = hy_before(arena, regions.items[i]);
      (hy_is(regions.items[i], HY_HYBRID_SCOPE) ? convert_scope : convert_tasks)(&b, regions.items[i]);
    }
  }
  HyOps ops = hy_collect(arena, function, NULL);
  HY_EACH (op, ops)
    if (!convert(arena, *op, &cpu))
      return false;
  return true;
}

const HyPass hy_convert_to_standard = {.name = "convert-hybrid-to-standard",
                                       .summary = "Replace every hybrid operation by upstream's",
                                       .anchor = HY_FUNC_FUNC,
                                       .run = run};
