#include "lower/gpu/lowering.h"

#include "lower/gpu/passes.h"

const HyPass *const hy_gpu_lowering_passes[] = {
    &hy_gpu_lower_matrices, &hy_gpu_place_maths,  &hy_gpu_place_temporaries,
    &hy_gpu_outline,        &hy_gpu_lower_checks, &hy_gpu_lower_threads,
    &hy_gpu_lower_accesses, &hy_gpu_mark_kernels, NULL,
};

/* The passes without "gpu" in their names treat host code as they do on a CPU. */
const char hy_gpu_lowering_pipeline[] = "hybrid-gpu-lower-matrices,"
                                        "hybrid-shield-constants,"
                                        "lower-affine,"
                                        "hybrid-gpu-place-maths,"
                                        "hybrid-lower-halves,"
                                        "hybrid-add-entry-points,"
                                        "hybrid-gpu-place-temporaries,"
                                        "hybrid-unpack-tensors,"
                                        "hybrid-gpu-outline,"
                                        "hybrid-lower-arithmetic,"
                                        "hybrid-lower-math,"
                                        "hybrid-gpu-lower-checks,"
                                        "hybrid-gpu-lower-threads,"
                                        "hybrid-outline-tasks,"
                                        "hybrid-place-temporaries,"
                                        "hybrid-gpu-lower-accesses,"
                                        "hybrid-lower-accesses,"
                                        "cse,"
                                        "convert-scf-to-cf,"
                                        "hybrid-lower-checks,"
                                        "convert-to-llvm,"
                                        "reconcile-unrealized-casts,"
                                        "hybrid-gpu-mark-kernels";
