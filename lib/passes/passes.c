#include "passes/passes.h"

const HyPass *const hy_neutral_passes[] = {
    &hy_convert_to_affine,
    &hy_prove_checks,
    NULL,
};

const HyPass *const hy_cpu_scheduling_passes[] = {
    NULL,
};
