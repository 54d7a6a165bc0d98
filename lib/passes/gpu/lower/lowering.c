#include "passes/gpu/lower/lowering.h"

const HyPass *const hy_gpu_lowering_passes[] = {NULL};

const char hy_gpu_lowering_pipeline[] = "lower-affine";
