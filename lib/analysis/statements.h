/* A loop's body as statements, each a store with all that it needs, and the order that they must keep. */
#ifndef HY_ANALYSIS_STATEMENTS_H
#define HY_ANALYSIS_STATEMENTS_H

#include "analysis/dependence.h"

enum { HY_MOST_STATEMENTS = 64 };

typedef uint64_t HyStatementSet;

typedef struct HyStatement {
  HyAccesses accesses; /* The store, and then the loads behind its value, its address, its conditions and its bounds. */
  HyUpdate update;
  bool is_update;
  int depth;            /* The loops around it, from the one in question. */
  HyStatementSet after; /* Those with an execution that must precede one of its own, directly or not. */
} HyStatement;

typedef HY_LIST(HyStatement) HyStatements;

/* None if there are too many, or if the loop holds anything but loops, branches, temporaries, accesses and arithmetic.
 * `borders` are values from outside the loop. Many pairs of indices lie on either side of one, which spares isl. */
HyStatements hy_read_statements(HyArena *arena, MlirOperation loop, HyLinears borders);

#endif
