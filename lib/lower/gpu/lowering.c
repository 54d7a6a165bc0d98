#include "lower/gpu/lowering.h"

#include "lower/common/passes.h"
#include "lower/gpu/passes.h"

/* The passes without "gpu" in their names treat host code as they do on a CPU. */
const HyPass *const hy_gpu_lowering_passes[] = {
    &hy_gpu_lower_matrices, /* It needs the half types, and the attributes of affine loops. */
    &hy_join_rounds,
    &hy_leave_idle_loops,
    &hy_shield_constants, /* The next pass folds what it can. */
    HY_UPSTREAM_PASS("lower-affine"),
    &hy_gpu_place_maths, /* It moves operations into and out of launches, while each is still one operation. */
    &hy_lower_halves,
    &hy_add_entry_points, /* From here on host code has the call's state, and so the runtime. */
    &hy_gpu_log_prints,
    &hy_lower_prints,
    /* These make every tensor that a launch uses a pointer with sizes, which a kernel can take. */
    &hy_gpu_place_temporaries,
    &hy_unpack_tensors,
    &hy_gpu_align_tensors, /* It reads addresses and strides, and adds launches. */
    &hy_gpu_outline,
    /* These can now tell the device's code from the host's. Arithmetic comes first, as on a CPU. */
    &hy_lower_arithmetic,
    &hy_lower_math,
    &hy_lower_tables,
    &hy_gpu_lower_checks, /* It rewrites the barriers of a kernel that can fail, before they are NVVM's. */
    &hy_gpu_lower_threads,
    &hy_outline_tasks,     /* There are no tasks, but it removes the scopes. */
    &hy_place_temporaries, /* Only the threads' own are left. */
    &hy_gpu_lower_instructions,
    /* Kernels first, so that the CPU's pass sees only the host's accesses. */
    &hy_gpu_lower_accesses,
    &hy_lower_accesses,
    HY_UPSTREAM_PASS("cse"), /* What follows costs far more for each operation. */
    HY_UPSTREAM_PASS("convert-scf-to-cf{allow-pattern-rollback=false}"), /* Undoing needs quadratic memory. */
    &hy_lower_checks, /* A failed check returns, which structured control flow cannot say. */
    HY_UPSTREAM_PASS("convert-to-llvm"),
    HY_UPSTREAM_PASS("reconcile-unrealized-casts"),
    &hy_gpu_mark_kernels, /* NVVM allows its mark only on an LLVM function. */
    NULL,
};
