/* The one cost model: estimated cycles for a nest under a register tile. The CPU enters only as data. */
#ifndef HY_SCHEDULE_PLAN_CPU_COST_H
#define HY_SCHEDULE_PLAN_CPU_COST_H

#include "schedule/plan/cpu/profile.h"
#include "target/cpu.h"

/* `vectors` vectors of `lanes` iterations of one loop, by `rows` iterations of another. Either may be HY_NO_LEVEL. The
 * vector loop may lie inside the band, if it is independent or reduces. It can then have `columns` iterations of a
 * second loop of the band in the place of several vectors. */
typedef struct HyRegisterTile {
  int vector_level, row_level;
  int lanes, vectors, rows;
  int column_level, columns;
} HyRegisterTile;

double hy_nest_cycles(const HyCpu *cpu, const HyProfile *profile, HyRegisterTile tile);

/* True for an access whose lanes are far apart, but which its inner loop moves to the next element. With that loop
 * unrolled, a square of them is read or written by rows and transposed. */
bool hy_is_transposed_by_unrolling(const HyProfile *profile, const HyWork *work, HyRegisterTile tile);

/* True for a load inside an inner loop that follows the vector loop, and that so many iterations of the band repeat
 * that it pays to keep a tile of it in cache. */
bool hy_is_reused_panel(const HyProfile *profile, const HyWork *work, int vector_level);

/* True for a load that follows the rows, and that is better copied than read one element at a time for each vector. */
bool hy_is_packed_for_rows(const HyProfile *profile, const HyWork *work, HyRegisterTile tile);

#endif
