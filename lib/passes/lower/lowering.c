#include "passes/lower/lowering.h"

const HyPass *const hy_cpu_lowering_passes[] = {NULL};

const char hy_cpu_lowering_pipeline[] = "lower-affine,convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts";
