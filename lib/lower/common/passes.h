/* The lowering passes, in the order in which they run. */
#ifndef HY_LOWER_COMMON_PASSES_H
#define HY_LOWER_COMMON_PASSES_H

#include "ir/pass.h"

/* Stands in a list for a pass that MLIR registers. It has no `run`. */
#define HY_UPSTREAM_PASS(flag) (&(const HyPass){.name = (flag), .anchor = HY_BUILTIN_MODULE})

extern const HyPass hy_read_words;
extern const HyPass hy_weigh_exits;
extern const HyPass hy_group_accesses;
extern const HyPass hy_join_rounds;
extern const HyPass hy_leave_idle_loops;
extern const HyPass hy_lower_prints;
extern const HyPass hy_place_polls;
extern const HyPass hy_shield_constants;
extern const HyPass hy_pad_lanes;
extern const HyPass hy_lower_halves;
extern const HyPass hy_lower_dots;
extern const HyPass hy_add_entry_points;
extern const HyPass hy_lower_arithmetic;
extern const HyPass hy_lower_math;
extern const HyPass hy_lower_tables;
extern const HyPass hy_split_functions;
extern const HyPass hy_outline_tasks;
extern const HyPass hy_place_temporaries;
extern const HyPass hy_unpack_tensors;
extern const HyPass hy_lower_accesses;
extern const HyPass hy_lower_checks;

/* True of a maths function whose last bits depend on the target. */
bool hy_is_approximate(MlirOperation op);

#endif
