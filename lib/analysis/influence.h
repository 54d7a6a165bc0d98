/* What in a loop depends on the contents of some tensors, such as the state that the loop carries. */
#ifndef HY_ANALYSIS_INFLUENCE_H
#define HY_ANALYSIS_INFLUENCE_H

#include "ir/access.h"
#include "support/map.h"

typedef struct HyInfluence {
  MlirOperation loop;
  HyOps ops;     /* All that the loop holds, in order. */
  HyMap values;  /* Those that depend on the sources. */
  HyMap tensors; /* From each whose contents do, to the place in `ops`, counted from 1, from which that holds. */
  bool stays_inside;
} HyInfluence;

/* Longer loops are not worth the question, whose time grows with the square of their length. */
enum { HY_LONGEST_INFLUENCED_LOOP = 600 };

HyInfluence hy_influence(HyArena *arena, MlirOperation loop, HyValues sources);
/* The same for a loop that is known never to read what it stores to other tensors from outside it. */
HyInfluence hy_influence_inside(HyArena *arena, MlirOperation loop, HyValues sources);

bool hy_influences(const HyInfluence *influence, MlirValue value);
/* True for a source, and for a tensor that is given an influenced value anywhere in the loop. */
bool hy_influences_tensor(const HyInfluence *influence, MlirValue tensor);
bool hy_influences_operands(const HyInfluence *influence, MlirOperation op);
/* The outermost branch or loop around `op` whose condition or bounds are influenced, or null. */
MlirOperation hy_influenced_control(const HyInfluence *influence, MlirOperation op);
/* True if whether a check fails could depend on the sources. */
bool hy_influences_checks(const HyInfluence *influence);

#endif
