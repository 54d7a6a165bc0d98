/* Every step. docs/schedules.md describes them for users, and each is defined in a file of its own. */
#ifndef HY_SCHEDULE_STEPS_STEPS_H
#define HY_SCHEDULE_STEPS_STEPS_H

#include "schedule/step.h"

/* For any target. */
extern const HyStepKind hy_split_step;      /* Makes the outer loop. */
extern const HyStepKind hy_reorder_step;    /* Makes the loops, in their new order. */
extern const HyStepKind hy_distribute_step; /* Makes the outermost loop of each piece. */
extern const HyStepKind hy_separate_step;   /* Makes each piece's copy of the loop. */
extern const HyStepKind hy_sink_step;
extern const HyStepKind hy_speculate_step;
extern const HyStepKind hy_interchange_step;
extern const HyStepKind hy_promote_step;
extern const HyStepKind hy_split_triangle_step;
extern const HyStepKind hy_fuse_step; /* The first loop remains. */
extern const HyStepKind hy_shift_step;
extern const HyStepKind hy_skew_step;
extern const HyStepKind hy_apart_step; /* Makes the copy that runs in order. */
extern const HyStepKind hy_limit_step;
extern const HyStepKind hy_tile_step;   /* Makes the loops over tiles, outermost first. */
extern const HyStepKind hy_cut_step;    /* Makes the second loop. */
extern const HyStepKind hy_settle_step; /* Makes the second pass. */
extern const HyStepKind hy_online_step; /* Makes the loop over blocks. */
extern const HyStepKind hy_scan_step;   /* Makes the two independent loops over blocks. */
extern const HyStepKind hy_parallel_step;
extern const HyStepKind hy_vectorize_step;
extern const HyStepKind hy_unroll_step;
extern const HyStepKind hy_simplify_step;
extern const HyStepKind hy_normalise_step;
extern const HyStepKind hy_end_step;

/* For a CPU. */
extern const HyStepKind hy_jam_step;
extern const HyStepKind hy_pack_step;
extern const HyStepKind hy_peel_step;
extern const HyStepKind hy_join_step;
extern const HyStepKind hy_carry_step;
extern const HyStepKind hy_dot_step;
extern const HyStepKind hy_words_step;
extern const HyStepKind hy_square_step;
extern const HyStepKind hy_prefetch_step;
extern const HyStepKind hy_skim_step;
extern const HyStepKind hy_stagger_step;    /* Makes the loops over tiles. */
extern const HyStepKind hy_trapezoids_step; /* Makes the loops over steps, in the parts and in the gaps. */

/* For a GPU. */
extern const HyStepKind hy_recompute_step;
extern const HyStepKind hy_reload_step; /* Makes the statement that now stands in the place of the one named. */
extern const HyStepKind hy_delay_stores_step;
extern const HyStepKind hy_count_by_one_step;
extern const HyStepKind hy_strips_step;
extern const HyStepKind hy_cap_step;
extern const HyStepKind hy_workers_step; /* Makes the loop over the workers. */
extern const HyStepKind hy_keep_step;
extern const HyStepKind hy_slice_step;    /* Makes the loop over the slices. */
extern const HyStepKind hy_partials_step; /* Makes the loop over the runs, and the nests that merge. */
extern const HyStepKind hy_chunks_step;
extern const HyStepKind hy_host_step;
extern const HyStepKind hy_launch_step;
extern const HyStepKind hy_launches_step;
extern const HyStepKind hy_atomic_step;
extern const HyStepKind hy_set_aside_empty_step;
extern const HyStepKind hy_scalars_step;
extern const HyStepKind hy_scratch_step;
extern const HyStepKind hy_transpose_step;
extern const HyStepKind hy_repack_step;
extern const HyStepKind hy_short_rows_step; /* Makes the loop's copy in the launch for longer rows. */
extern const HyStepKind hy_register_tile_step;
extern const HyStepKind hy_tensor_cores_step;
extern const HyStepKind hy_pipeline_step;
extern const HyStepKind hy_hoist_checks_step;
extern const HyStepKind hy_collapse_step;
extern const HyStepKind hy_spread_step;
extern const HyStepKind hy_privatise_step;
extern const HyStepKind hy_blocks_step;
extern const HyStepKind hy_threads_step;
extern const HyStepKind hy_rows_step;
extern const HyStepKind hy_columns_step;
extern const HyStepKind hy_one_thread_step;
extern const HyStepKind hy_ahead_step;
extern const HyStepKind hy_write_out_step;

/* All of them, and then NULL. */
extern const HyStepKind *const hy_step_kinds[];

#endif
