#include "schedule/plan/gpu/passes.h"

#include "pipeline/passes.h"
#include "schedule/apply.h"

const HyPass *const hy_gpu_scheduling_passes[] = {
    &hy_apply_schedule,
    &hy_gpu_join_keys, /* A running maximum is settled in one loop. */
    &hy_settle_maxima,
    &hy_gpu_part_ragged,
    &hy_gpu_recompute_scores,
    &hy_gpu_keep_products_whole, /* Ragged loops are now independent, and nothing has been cut apart. */
    &hy_split_scans,
    &hy_gpu_deal_ragged, /* The stages before 'launches' leave alone a loop that is marked for one. */
    &hy_gpu_keep_states,
    /* These give each piece of parallel work a nest of its own. */
    &hy_gpu_distribute,
    &hy_interchange,          /* The new pieces have other free loops than the whole had. */
    &hy_gpu_split_triangles,  /* It needs the perfect nests that those two leave. */
    &hy_gpu_distribute,       /* Its rectangles and triangles are new contractions. */
    &hy_gpu_split_reductions, /* The width of each band is now final. */
    &hy_gpu_share_scans,
    /* From here on the function is a correct GPU program, at first with one thread in each launch. */
    &hy_gpu_form_launches,
    &hy_gpu_use_atomics,       /* It widens the bands that all the later stages read. */
    &hy_gpu_set_aside_empty,   /* Loads under a padding guard can then be clamped, and so become a tile's operands. */
    &hy_gpu_tile_contractions, /* It maps its launches, which the later stages then pass over. */
    &hy_gpu_move_temporaries,  /* No other launch can be mapped with large ones. */
    &hy_gpu_tile_transposes,   /* Its temporaries must not be moved. */
    &hy_gpu_repack,
    &hy_gpu_version_rows, /* It copies launches, so it comes when they need nothing else. */
    &hy_gpu_map_threads,
    &hy_gpu_unroll, /* Only now is it known which loops one thread runs. */
    &hy_close_schedule,
    /* These have no choice to make, and look at one thread's code as it is written out. */
    &hy_gpu_keep_in_registers, /* It compares scalar accesses. */
    &hy_gpu_batch_gathers,
    &hy_gpu_widen_accesses,
    &hy_gpu_load_ahead,       /* It moves the wide loads as they are. */
    &hy_gpu_narrow_divisions, /* It hides ranges, and drops the marks that the others read. */
    &hy_close_budget,
    NULL,
};

bool hy_run_needed_stage(HyArena *arena, MlirOperation function, HyEdit *stage, HyEdit *least, bool on_launches) {
  return hy_has_attr(function, HY_ATTR_PLANNED) ? hy_edit(arena, function, least, on_launches)
                                                : hy_run_stage(arena, function, stage, on_launches);
}
