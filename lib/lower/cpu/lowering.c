#include "lower/cpu/lowering.h"

#include "lower/common/passes.h"

const HyPass *const hy_cpu_lowering_passes[] = {
    /* These read the maps and the bounds of affine operations. */
    &hy_read_words,
    &hy_group_accesses,
    &hy_join_rounds,
    &hy_leave_idle_loops, /* Before a poll gives every iteration something to do. */
    &hy_weigh_exits,
    &hy_place_polls,
    &hy_shield_constants, /* The next pass folds what it can. */
    HY_UPSTREAM_PASS("lower-affine"),
    &hy_lower_tables,
    /* These settle the types that arithmetic is done in. */
    &hy_pad_lanes,
    &hy_lower_halves,
    &hy_lower_dots,       /* Its instructions have operands of bfloat16 again. */
    &hy_add_entry_points, /* From here on a function has the call's state, through which it can fail. */
    &hy_lower_arithmetic, /* It lets any multiply fuse, so it must not see the maths functions' own. */
    &hy_lower_math,
    &hy_lower_prints,
    &hy_split_functions, /* It measures blocks with their maths expanded. */
    &hy_outline_tasks,
    /* Every function now exists, so each can count its stack, and tensors can become pointers. */
    &hy_place_temporaries,
    &hy_unpack_tensors,
    &hy_lower_accesses,
    HY_UPSTREAM_PASS("cse"), /* What follows costs far more for each operation. */
    HY_UPSTREAM_PASS("convert-scf-to-cf{allow-pattern-rollback=false}"), /* Undoing needs quadratic memory. */
    &hy_lower_checks, /* A failed check returns, which structured control flow cannot say. */
    HY_UPSTREAM_PASS("convert-to-llvm"),
    HY_UPSTREAM_PASS("reconcile-unrealized-casts"),
    NULL,
};
