#include "pipeline/passes.h"

const HyPass *const hy_neutral_passes[] = {
    &hy_convert_to_affine,
    &hy_prove_checks,
    /* These see the loops as the user wrote them. */
    &hy_merge_branches,
    &hy_expose_updates,
    &hy_drop_fills,
    &hy_shrink_temporaries,
    &hy_grant_liberties,
    &hy_check_hints,
    &hy_widen_half_sums,
    &hy_apply_early_steps,
    /* These bring every way of writing a computation to one form. */
    &hy_guess_sizes,
    &hy_keep_best_value,
    &hy_reindex,
    &hy_gather_updates,
    &hy_split_ranges,
    &hy_unroll,
    &hy_inline_producers,
    &hy_distribute_loops,
    &hy_interchange,
    &hy_fuse,
    &hy_shrink_temporaries,
    NULL,
};

const HyPass *const hy_cpu_scheduling_passes[] = {
    &hy_apply_schedule,
    &hy_cpu_join_rows,
    &hy_cpu_expose_tiles,
    &hy_interchange,
    &hy_promote,
    &hy_cpu_split_triangles,
    &hy_interchange,
    &hy_cpu_batch_recurrences,
    &hy_promote,
    &hy_cpu_carry_values,
    /* One pass decides, and leaves marks for those after it. */
    &hy_cpu_tile,
    &hy_cpu_pack,
    &hy_cpu_split_borders,
    &hy_cpu_count_trips,
    &hy_cpu_threads,
    &hy_close_schedule,
    &hy_promote, /* Blocks and tasks keep their accumulators in memory. */
    &hy_cpu_shorten_sums,
    &hy_cpu_split_reductions,
    &hy_cpu_narrow_indices,
    &hy_cpu_vectorize,
    &hy_cpu_jam,
    &hy_cpu_hoist_guards,
    NULL,
};
