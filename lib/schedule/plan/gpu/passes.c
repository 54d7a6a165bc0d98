#include "schedule/plan/gpu/passes.h"

#include "pipeline/passes.h"

const HyPass *const hy_gpu_scheduling_passes[] = {
    &hy_apply_schedule,
    /* These give each piece of parallel work a nest of its own. */
    &hy_gpu_distribute,
    &hy_interchange,
    &hy_gpu_split_triangles,
    &hy_gpu_distribute,
    &hy_gpu_split_reductions,
    /* From here on the function is a correct GPU program, at first with one thread in each launch. */
    &hy_gpu_form_launches,
    &hy_gpu_use_atomics,
    &hy_gpu_set_aside_empty,
    &hy_gpu_tile_contractions,
    &hy_gpu_move_temporaries,
    &hy_gpu_tile_transposes,
    &hy_gpu_version_rows,
    &hy_gpu_map_threads,
    &hy_close_schedule,
    /* These look at one thread's code. */
    &hy_gpu_unroll,
    &hy_gpu_keep_in_registers,
    &hy_gpu_widen_accesses,
    &hy_gpu_narrow_divisions,
    NULL,
};
