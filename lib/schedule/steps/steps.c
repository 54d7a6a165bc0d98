#include "schedule/steps/steps.h"

/* clang-format off */
const HyStepKind *const hy_step_kinds[] = {
    /* For any target. */
    &hy_split_step,
    &hy_reorder_step,
    &hy_distribute_step,
    &hy_sink_step,
    &hy_speculate_step,
    &hy_interchange_step,
    &hy_promote_step,
    &hy_split_triangle_step,
    &hy_fuse_step,
    &hy_shift_step,
    &hy_skew_step,
    &hy_tile_step,
    &hy_cut_step,
    &hy_parallel_step,
    &hy_vectorize_step,
    &hy_unroll_step,
    &hy_simplify_step,
    &hy_normalise_step,
    &hy_end_step,
    /* For a CPU. */
    &hy_jam_step,
    &hy_pack_step,
    &hy_peel_step,
    &hy_join_step,
    &hy_carry_step,
    /* For a GPU. */
    NULL,
};
/* clang-format on */
