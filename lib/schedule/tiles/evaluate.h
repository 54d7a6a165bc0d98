/* Turns formulas into code. */
#ifndef HY_SCHEDULE_TILES_EVALUATE_H
#define HY_SCHEDULE_TILES_EVALUATE_H

#include "schedule/tiles/algebra.h"

/* Values for some variables and symbols. An element's point has its row's and its column's as parents, and what a
 * parent settles is computed once, in the parent's block. So code for a point must stand inside that block. */
typedef struct HyPoint HyPoint;

HyPoint *hy_first_point(HyBuilder *b, HyAlgebra *a);
/* One for plain loops, which later stages are to read and schedule. */
HyPoint *hy_plain_point(HyBuilder *b, HyAlgebra *a);
/* On a branch there, which only keeps a load within its tensor. Outside, any value would do. */
#define HY_SPARE_GUARD "hybrid.spare_guard"
/* On a `math.exp2` among the formulas: hy_quick_exp2 will do. */
#define HY_QUICK "hybrid.quick"
/* `second` may be null. */
HyPoint *hy_point(HyBuilder *b, HyPoint *first, HyPoint *second);
/* One for code that seldom runs. It leaves no loop to its parents. */
HyPoint *hy_rare_point(HyBuilder *b, HyPoint *parent);

/* Gives a variable or a symbol its value. No parent may have one for it. */
void hy_fix(HyPoint *point, MlirValue formula, MlirValue value);
/* Spares the point the computing of a formula. */
void hy_supply(HyPoint *point, MlirValue formula, MlirValue value);

/* Safe at any point, even one that the source never reaches. A fold becomes a loop. */
MlirValue hy_compute_at(HyBuilder *b, HyPoint *point, MlirValue formula);
HyLinear hy_index_at(HyBuilder *b, HyPoint *point, MlirValue formula);
/* Null for one that always holds. */
MlirValue hy_condition_at(HyBuilder *b, HyPoint *point, MlirValue formula);

/* The index of a load's formula. */
HyLinear *hy_load_index_at(HyBuilder *b, HyPoint *point, MlirOperation load);
/* Whether `0 <= index < size` along the axis; null if always. */
MlirValue hy_is_inside(HyBuilder *b, MlirValue tensor, int axis, HyLinear index);

/* A loop that is not to be unrolled. Gives its variable, and moves `b` into it. */
HyLinear hy_open_loop(HyBuilder *b, HyLinear lower, HyLinear upper, int64_t step);
/* A thread's own scalar. */
MlirValue hy_cell(HyBuilder *b, MlirValue first);

#endif
