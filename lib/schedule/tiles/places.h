/* Which points of a write's runs have which elements. */
#ifndef HY_SCHEDULE_TILES_PLACES_H
#define HY_SCHEDULE_TILES_PLACES_H

#include "schedule/tiles/writes.h"

/* The only point that can have some index. It does if `matches` holds, and it is within the runs that are not tested.
 */
typedef struct HySolution {
  HyMap point;
  MlirValue matches;
  HyFollows tested;
} HySolution;

/* False if there may be several. */
bool hy_solve(HyAlgebra *a, const HyWrite *write, HyValues index, HySolution *solution);
bool hy_never_meets(HyAlgebra *a, const HyWrite *write, HyValues index);
/* True if no two points have the same element. */
bool hy_is_injective(HyAlgebra *a, const HyWrite *write);

/* Cuts it where its value tests a variable against a constant, as that of `q`, `k` and `v` in one tensor does. Each
 * piece counts from 0. The write must have whole axes, and no condition. */
void hy_cut_at_tests(HyAlgebra *a, HyWrite write, HyWrites *pieces);

/* Where an operand's elements serve several in a row, as `k[h // 4]` do, makes two runs of one: `4 * g + h`. */
void hy_split_groups(HyAlgebra *a, HyWrite *write);
/* Likewise, a fold over those `h` whose `h // 4` is `g` runs over just four. */
void hy_keep_to_group(HyAlgebra *a, HyFold *fold);

#endif
