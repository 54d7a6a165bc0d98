/* What steps decide for a loop, as attributes that the passes in expand/ carry out. */
#ifndef HY_SCHEDULE_MARKS_H
#define HY_SCHEDULE_MARKS_H

#include "ir/loop.h"

#define HY_THREADS "hybrid.threads" /* Threads share this many loops of its perfect nest, as one. */
#define HY_LANES "hybrid.lanes"     /* This many iterations share each vector. */
#define HY_COPIES "hybrid.copies"   /* This many iterations, or vectors of them, run in step with each other. */
#define HY_UNROLL "hybrid.unroll"   /* This many iterations are written out, one after another. */
#define HY_TRIPS "hybrid.trips"     /* Every number of iterations that the loop can have. */
#define HY_PACK "hybrid.pack"       /* On a load: copy what it reads, this many loops out, into a dense temporary. */

enum { HY_MOST_LANES = 256, HY_MOST_COPIES = 64 };

typedef HY_LIST(int64_t) HyNumbers;

int hy_marked_lanes(MlirOperation loop);
int hy_marked_copies(MlirOperation loop);
bool hy_is_marked(MlirOperation loop);
/* A value of 1 removes the mark. */
void hy_mark(MlirOperation loop, const char *name, int value);
void hy_remove_marks(MlirOperation op);

/* Sets HY_APART. The caller has shown that it holds. */
void hy_mark_apart(HyArena *arena, MlirOperation loop, HyValues tensors);

/* From the bounds if they differ by a constant, or else from the mark. Empty if not known. */
HyNumbers hy_possible_trips(HyArena *arena, MlirOperation loop);
void hy_mark_trips(MlirOperation loop, HyNumbers trips);
void hy_add_number(HyArena *arena, HyNumbers *numbers, int64_t number);

/* A loop's iterations as whole groups and what is left over. */
typedef struct HyGroups {
  HyBounds whole, rest;  /* `whole` steps from group to group; `rest` has the loop's step. */
  HyNumbers whole_trips; /* Empty if not known, as is the next. */
  HyNumbers rest_trips;
} HyGroups;

HyGroups hy_group_iterations(HyBuilder *b, MlirOperation loop, int group);

bool hy_has_whole_groups(const HyGroups *groups);
/* True if the rest is known to have one of at most so many lengths, besides none. */
bool hy_has_few_rests(const HyGroups *groups, int most);

/* Moves `b` to where code for a rest of exactly `trips` iterations belongs, and gives the first of them. */
HyLinear hy_open_rest(HyBuilder *b, const HyGroups *groups, int64_t trips);

#endif
