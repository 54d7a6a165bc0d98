#include "lower/cpu/lowering.h"

#include "lower/common/passes.h"

const HyPass *const hy_cpu_lowering_passes[] = {
    &hy_group_accesses,    &hy_place_polls,      &hy_shield_constants, &hy_pad_lanes,       &hy_lower_halves,
    &hy_add_entry_points,  &hy_lower_arithmetic, &hy_lower_math,       &hy_split_functions, &hy_outline_tasks,
    &hy_place_temporaries, &hy_unpack_tensors,   &hy_lower_accesses,   &hy_lower_checks,    NULL,
};

const char hy_cpu_lowering_pipeline[] =
    "hybrid-group-accesses,"
    "hybrid-place-polls,"      /* It reads the bounds of affine loops. */
    "hybrid-shield-constants," /* The next pass folds what it can. */
    "lower-affine,"
    "hybrid-pad-lanes,"
    "hybrid-lower-halves,"
    "hybrid-add-entry-points,"
    "hybrid-lower-arithmetic," /* It lets any multiply fuse, so it must not see the maths functions' own. */
    "hybrid-lower-math,"
    "hybrid-split-functions,"
    "hybrid-outline-tasks,"
    "hybrid-place-temporaries,"
    "hybrid-unpack-tensors,"
    "hybrid-lower-accesses,"
    "cse," /* What follows costs far more for each operation. */
    "convert-scf-to-cf,"
    "hybrid-lower-checks,"
    "convert-to-llvm,"
    "reconcile-unrealized-casts";
