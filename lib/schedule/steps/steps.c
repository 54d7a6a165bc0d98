#include "schedule/steps/steps.h"

/* clang-format off */
const HyStepKind *const hy_step_kinds[] = {
    /* For any target. */
    &hy_split_step,
    &hy_reorder_step,
    &hy_distribute_step,
    &hy_sink_step,
    &hy_parallel_step,
    &hy_vectorize_step,
    &hy_unroll_step,
    &hy_simplify_step,
    &hy_normalise_step,
    &hy_end_step,
    /* For a CPU. */
    &hy_jam_step,
    /* For a GPU. */
    NULL,
};
/* clang-format on */
