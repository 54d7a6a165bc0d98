/* Needs: outlined kernels. Leaves: no `hybrid.check` in them, and its message in the `gpu.module`'s `hybrid.sites`.
 *
 * A trap would poison the context. A thread that fails sets the call's flag, fills the record if it was the first, and
 * exits. Nothing may go on to use what it did not write: its block stops at the next barrier, and kernels marked
 * `hybrid.guarded` stop at once.
 *
 *   hybrid.check %ok    =>    if not %ok: { if swap(flag, 1) == 0: fill the record; exit }
 *   gpu.barrier               if the barrier counts fewer threads than the block has: exit
 */
#include "lower/common/faults.h"
#include "lower/gpu/passes.h"
#include "runtime/cuda_call.h"

#include <stddef.h>

static MlirValue fixed_argument(HyBuilder *b, int position) {
  return mlirBlockGetArgument(hy_body(hy_enclosing_here(b, HY_FUNC_FUNC)), position);
}

static HyBuilder when(HyBuilder *b, MlirValue condition) {
  return hy_at_end(b->arena, hy_body(hy_if(b, condition, (HyTypeSpan){0}, false)));
}

/* Gives the place for what the thread does before it exits. */
static HyBuilder exit_if(HyBuilder *b, MlirValue condition) {
  HyBuilder rarely = when(b, hy_binary(b, HY_LLVM_INTR_EXPECT, condition, hy_bool(b, false)));
  return hy_before(b->arena, hy_build(&rarely, HY_NVVM_EXIT, (HyOpParts){0}));
}

/* The host may read the record at any time, and takes it for complete once it has a site. */
static void record(HyBuilder *b, MlirOperation check, int64_t site) {
  MlirValue to = fixed_argument(b, HY_RECORD_ARGUMENT);
  MlirValue site_field = hy_field(b, to, offsetof(HyCudaRecord, site));
  MlirOperation earlier = hy_align(hy_definer(hy_read(b, site_field, hy_int_type(b, 64))), sizeof(int64_t));
  hy_set_flag(earlier, HY_ATTR_VOLATILE);
  HyBuilder first = when(b, hy_cmpi(b, HY_EQ, hy_result(earlier), hy_i64(b, 0)));
  hy_store_fault_values(&first, check, hy_field(&first, to, offsetof(HyCudaRecord, values)), _Alignof(__int128));
  hy_build(&first, HY_NVVM_MEMORY_BARRIER,
           (HyOpParts){.attributes = HY_ATTRS({HY_ATTR_SCOPE, hy_parse_attr(b, "#nvvm.mem_scope<sys>")})});
  hy_set_flag(hy_write_aligned(&first, hy_i64(&first, site + 1), site_field, sizeof(int64_t)), HY_ATTR_VOLATILE);
}

static void lower_check(HyArena *arena, MlirOperation check, int64_t site) {
  HyBuilder b = hy_before(arena, check);
  HyBuilder failed = exit_if(&b, hy_not(&b, hy_all_lanes(&b, hy_operand(check, 0))));
  MlirValue old = hy_atomic_swap(&failed, fixed_argument(&b, HY_FLAG_ARGUMENT), hy_gpu_i32(&failed, 1));
  HyBuilder first = when(&failed, hy_cmpi(&failed, HY_EQ, old, hy_gpu_i32(&failed, 0)));
  record(&first, check, site);
  hy_erase_check(check);
}

/* A barrier waits only for threads that have not exited, and can count them. */
static void count_at_barrier(HyArena *arena, MlirOperation barrier, int32_t threads) {
  HyBuilder b = hy_before(arena, barrier);
  HyOpParts parts = {.operands = HY_VALUES(hy_gpu_i32(&b, 1)),
                     .results = HY_TYPES(hy_int_type(&b, 32)),
                     .attributes =
                         HY_ATTRS({HY_ATTR_REDUCTION_OP, hy_parse_attr(&b, "#nvvm.reduction<popc>")},
                                  {HY_ATTR_OPERAND_SEGMENT_SIZES, hy_segments_attr(&b, 3, (int32_t[]){0, 0, 1})})};
  MlirValue arrived = hy_build_value(&b, HY_NVVM_BARRIER, parts);
  exit_if(&b, hy_cmpi(&b, HY_NE, arrived, hy_gpu_i32(&b, threads)));
  hy_erase(barrier);
}

static void guard(HyArena *arena, MlirOperation kernel) {
  HyBuilder b = hy_at_start(arena, hy_body(kernel));
  MlirValue flag = hy_atomic_read(&b, fixed_argument(&b, HY_FLAG_ARGUMENT), hy_int_type(&b, 32));
  exit_if(&b, hy_cmpi(&b, HY_NE, flag, hy_gpu_i32(&b, 0)));
  hy_set_flag(hy_parent(kernel), HY_ATTR_GUARDS);
}

static bool run(HyArena *arena, MlirOperation module) {
  HySites sites = {0};
  HyOps kernels = hy_gpu_kernels(arena, module);
  HY_EACH (kernel, kernels) {
    if (!hy_has_attr(*kernel, HY_NVVM_MAXNTID) || mlirBlockGetNumArguments(hy_body(*kernel)) < HY_FIXED_ARGUMENTS)
      continue;
    if (hy_has_attr(*kernel, HY_ATTR_GUARDED))
      guard(arena, *kernel);
    HyOps checks = hy_collect(arena, *kernel, HY_HYBRID_CHECK);
    HY_EACH (check, checks)
      lower_check(arena, *check, hy_add_site(arena, &sites, *check));
    HyOps barriers = checks.count > 0 ? hy_collect(arena, *kernel, HY_GPU_BARRIER) : (HyOps){0};
    HY_EACH (barrier, barriers)
      count_at_barrier(arena, *barrier, mlirDenseI32ArrayGetElement(hy_attr(*kernel, HY_NVVM_MAXNTID), 0));
  }
  if (sites.count > 0)
    hy_set_attr(
        hy_parent(kernels.items[0]), "hybrid.sites",
        mlirStringAttrGet(mlirOperationGetContext(module), mlirStringRefCreate(sites.items, (size_t)sites.count)));
  return true;
}

const HyPass hy_gpu_lower_checks = {.name = "hybrid-gpu-lower-checks",
                                    .summary = "Make a thread that fails a check record the fault and exit",
                                    .anchor = HY_BUILTIN_MODULE,
                                    .run = run};
