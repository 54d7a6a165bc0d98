/* The passes that come before lowering. Each is defined in a file of its own. */
#ifndef HY_PIPELINE_PASSES_H
#define HY_PIPELINE_PASSES_H

#include "ir/pass.h"

/* Each list ends with NULL, and is in the order in which its pipeline runs it. */
extern const HyPass *const hy_neutral_passes[]; /* From the hybrid dialect to checked, normalised affine loops. */
extern const HyPass *const hy_cpu_scheduling_passes[]; /* From there to tiled, vectorised and threaded loops. */
extern const HyPass *const hy_gpu_scheduling_passes[]; /* Or to launches. */

extern const HyPass hy_order_prints;
extern const HyPass hy_convert_to_affine;
/* That pass without its removal of `hybrid.builtin`, which gradients need. */
bool hy_convert_keeping_builtins(HyArena *arena, MlirOperation function);
extern const HyPass hy_expose_offsets;
extern const HyPass hy_prove_checks;
extern const HyPass hy_expose_updates;
extern const HyPass hy_merge_branches;
extern const HyPass hy_drop_copies;
extern const HyPass hy_drop_fills;
extern const HyPass hy_shrink_temporaries;
extern const HyPass hy_grant_liberties;
extern const HyPass hy_check_hints;
extern const HyPass hy_widen_half_sums;
extern const HyPass hy_part_extrema;
extern const HyPass hy_expose_last_writes;
extern const HyPass hy_guess_sizes;
extern const HyPass hy_level_temporaries;
extern const HyPass hy_reindex;
extern const HyPass hy_gather_updates;
extern const HyPass hy_split_ranges;
extern const HyPass hy_unroll;
extern const HyPass hy_inline_producers;
extern const HyPass hy_distribute_loops;
extern const HyPass hy_interchange;
extern const HyPass hy_fuse;
extern const HyPass hy_promote;
extern const HyPass hy_keep_best_value;

extern const HyPass hy_apply_early_steps;
extern const HyPass hy_apply_schedule;
extern const HyPass hy_plan_schedule;
extern const HyPass hy_close_schedule;
extern const HyPass hy_close_budget;
extern const HyPass hy_settle_maxima;
extern const HyPass hy_cpu_limit_loops;
extern const HyPass hy_split_scans;
extern const HyPass hy_cpu_use_dots;

extern const HyPass hy_cpu_turn_sums;
extern const HyPass hy_cpu_expose_tiles;
extern const HyPass hy_cpu_split_triangles;
extern const HyPass hy_cpu_batch_recurrences;
extern const HyPass hy_cpu_tile_time;
extern const HyPass hy_cpu_form_wavefronts;
extern const HyPass hy_cpu_carry_values;
extern const HyPass hy_cpu_join_rows;
extern const HyPass hy_cpu_free_products;
extern const HyPass hy_cpu_fuse_streams;
extern const HyPass hy_cpu_tile;
extern const HyPass hy_cpu_pack;
extern const HyPass hy_cpu_prefetch;
extern const HyPass hy_cpu_skim;
extern const HyPass hy_cpu_split_borders;
extern const HyPass hy_cpu_count_trips;
extern const HyPass hy_cpu_threads;
extern const HyPass hy_cpu_shorten_sums;
extern const HyPass hy_cpu_share_terms;
extern const HyPass hy_cpu_split_reductions;
extern const HyPass hy_cpu_narrow_indices;
extern const HyPass hy_cpu_vectorize;
extern const HyPass hy_cpu_jam;
extern const HyPass hy_cpu_hoist_guards;

#endif
