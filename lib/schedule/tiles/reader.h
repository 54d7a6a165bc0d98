/* What the parts of hy_read_writes share. */
#ifndef HY_SCHEDULE_TILES_READER_H
#define HY_SCHEDULE_TILES_READER_H

#include "ir/access.h"
#include "schedule/tiles/terms.h"
#include "schedule/tiles/writes.h"

enum { HY_DEEPEST_NEST = HY_FIRST_CARRIED - HY_FIRST_LOOP };
#define HY_CARRIED HY_BITS(HY_FIRST_CARRIED, HY_KEY)

/* An element as a loop's iteration finds it. */
typedef struct HyCarried {
  MlirValue tensor, symbol;
  HyValues index;
} HyCarried;

/* The body of a loop. */
typedef struct HyLoopBody {
  struct HyLoopBody *outer;
  HyRun run;
  MlirValue path; /* The condition of the branches that are open in it. */
  HyWrites writes;
  HyValues tensors; /* Those that it carries. */
  HY_LIST(HyCarried) carried;
} HyLoopBody;

typedef struct HyReader {
  HyAlgebra *a;
  HyLoopBody *frame;
  HyMap formulas; /* Of the nest's values. */
  HyValues facts;
  bool gathers;  /* See hy_read_tensors. */
  HyValues own;  /* The temporaries from outside the root that count as its own, */
  HyValues kept; /* and those of them that are to be stored after all. */
  HyOps stores;  /* Those that have been read. */
  const char *obstacle;
} HyReader;

/* reader.c */

MlirValue hy_refuse_nest(HyReader *r, const char *why, MlirValue tensor);
MlirValue hy_read_value(HyReader *r, MlirValue value);
HyLinear hy_read_linear(HyReader *r, HyLinear linear);
bool hy_same_index(HyValues x, HyValues y);
bool hy_is_nests_own(const HyReader *r, MlirValue tensor);
void hy_add_fact(HyReader *r, MlirValue condition);
HyFollows hy_place_follows(const HyAlgebra *a, const HyWrite *write);
/* True if every iteration writes the same elements, and writes them only there. */
bool hy_stays_in_place(HyAlgebra *a, const HyLoopBody *frame, const HyWrite *write);
MlirValue hy_carried_element(HyReader *r, HyLoopBody *frame, MlirValue tensor, HyValues index);
HyValues hy_moved_index(HyAlgebra *a, HyValues index, const HyMap *point, HyFollows variables);
/* Gives variables other values. A carried symbol stands for one index, so it gives way to that for the new index. */
MlirValue hy_moved(HyReader *r, HyLoopBody *frame, MlirValue formula, const HyMap *point, HyFollows variables);
MlirValue hy_recall_element(HyReader *r, HyLoopBody *frame, MlirValue tensor, HyValues index);
void hy_add_write(HyReader *r, HyWrite write);

/* gathering.c */

/* A loop over sums that an inner loop each gives is as many loops. */
HyFolds hy_part_folds(HyAlgebra *a, HyFolds folds, HyRuns runs);
/* All that the frame does to the model's part, as one write that spans each axis along which its stores move. */
HyWrite hy_gathered(HyReader *r, HyLoopBody *frame, const HyWrite *model, bool is_whole);
/* `for i: for j in range(i + 1): y[j] += ...` is, for each `j` of `y`, a sum over those `i` that reach it. */
void hy_gather_scatters(HyReader *r, HyLoopBody *frame);
/* What a load gives. A modest tensor of products that is complete stays in memory, unless it is only converted. */
MlirValue hy_keep_or_inline(HyReader *r, const HyAccess *load, HyValues index, MlirValue value);
/* Gives a write of each strip as one of them all, outside the loop that counts them. */
bool hy_join_written_strips(HyReader *r, HyLoopBody *frame, HyWrite *write);

#endif
