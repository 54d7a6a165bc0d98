/* The passes that map loops to a GPU. Each is defined in a file of its own. */
#ifndef HY_SCHEDULE_PLAN_GPU_PASSES_H
#define HY_SCHEDULE_PLAN_GPU_PASSES_H

#include "ir/pass.h"
#include "rewrite/tidy.h"

/* As hy_run_stage, for a stage that no GPU program can do without. Where a schedule has ended too early, `least` takes
 * the steps that are missing, with no regard for speed. */
bool hy_run_needed_stage(HyArena *arena, MlirOperation function, HyEdit *stage, HyEdit *least, bool on_launches);

extern const HyPass hy_gpu_part_ragged;
extern const HyPass hy_gpu_join_keys;
extern const HyPass hy_gpu_recompute_scores;
extern const HyPass hy_gpu_keep_products_whole;
extern const HyPass hy_gpu_deal_ragged;
extern const HyPass hy_gpu_keep_states;
extern const HyPass hy_gpu_share_scans;
extern const HyPass hy_gpu_repack;
extern const HyPass hy_gpu_batch_gathers;
extern const HyPass hy_gpu_load_ahead;
extern const HyPass hy_gpu_distribute;
extern const HyPass hy_gpu_split_triangles;
extern const HyPass hy_gpu_split_reductions;
extern const HyPass hy_gpu_form_launches;
extern const HyPass hy_gpu_use_atomics;
extern const HyPass hy_gpu_set_aside_empty;
extern const HyPass hy_gpu_tile_contractions;
extern const HyPass hy_gpu_move_temporaries;
extern const HyPass hy_gpu_tile_transposes;
extern const HyPass hy_gpu_version_rows;
extern const HyPass hy_gpu_map_threads;
extern const HyPass hy_gpu_unroll;
extern const HyPass hy_gpu_keep_in_registers;
extern const HyPass hy_gpu_widen_accesses;
extern const HyPass hy_gpu_narrow_divisions;

#endif
