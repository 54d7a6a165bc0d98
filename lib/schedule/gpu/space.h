/* The iterations of several nested loops, numbered from 0 so that threads can be dealt them. */
#ifndef HY_SCHEDULE_GPU_SPACE_H
#define HY_SCHEDULE_GPU_SPACE_H

#include "ir/loop.h"

/* Which loop moves from one position to the next, and which has several of its iterations at each. */
typedef struct HyLayout {
  int fast, wide, lanes;
} HyLayout;

/* A loop's variable is `first + step * t`, where `t` is `lanes * chunk + lane - shift`. */
typedef struct HyAxis {
  MlirOperation loop;
  HyLinear first, chunks;
  HyBounds valid; /* The values of `t`. These and `first` may use the variables of other loops. */
  int64_t step, shift;
  int lanes;
  bool is_whole; /* Every lane of every chunk is valid. */
} HyAxis;

typedef struct HySpace {
  HY_LIST(HyAxis) axes; /* Outermost first. */
  HyLayout layout;
  HyLinear total; /* The number of positions. */
} HySpace;

/* True if the loop can be an axis of a space that is made outside `root`. */
bool hy_can_be_axis(HyArena *arena, MlirOperation loop, MlirOperation root);
/* True if another of the loops has a bound that uses this one's variable. It can then have no lanes. */
bool hy_bounds_follow(HyArena *arena, HyOps loops, MlirOperation loop);

/* Computes the counts at `b`, outside `root`. Chunks start where the variable is a multiple of the lanes, if known. */
HySpace hy_space(HyBuilder *b, HyOps loops, MlirOperation root, HyLayout layout);
/* The same with no iteration to spare and none skipped at the start. The map replaces the values in the bounds, which
 * do not use each other's variables. */
HySpace hy_exact_space(HyBuilder *b, HyOps loops, const HyMap *map, HyLayout layout);
/* Moves the iterations that fill no chunk from a space of one axis to one of their own. False if it has to keep them.
 */
bool hy_split_rest(HyBuilder *b, HySpace *space, HySpace *rest);
bool hy_is_whole(const HySpace *space);

/* The chunk along each axis at a position, which is below the total. */
HyLinear *hy_locate(HyBuilder *b, const HySpace *space, HyLinear position);

/* Maps the loops' variables to their values for one lane, and returns whether that is an iteration (null if it always
 * is). With `clamp`, they get the nearest one that is. */
MlirValue hy_bind(HyBuilder *b, const HySpace *space, const HyLinear *chunks, HyLinear lane, bool clamp, HyMap *map);

/* Copies the innermost body for the iterations at a position. With `jam`, the lanes are independent and run in step. */
void hy_emit_position(HyBuilder b, const HySpace *space, HyLinear position, bool jam);

#endif
