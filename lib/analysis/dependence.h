/* Answers every "may I reorder this?". What cannot be decided, or not within the budget, counts as dependent. */
#ifndef HY_ANALYSIS_DEPENDENCE_H
#define HY_ANALYSIS_DEPENDENCE_H

#include "analysis/reduction.h"
#include "analysis/system.h"

/* From the most freedom to the least. */
typedef enum HyCarry { HY_INDEPENDENT, HY_REDUCING, HY_SEQUENTIAL } HyCarry;

/* The updates of one tensor that different iterations share. */
typedef struct HyReduction {
  HyUpdate update; /* The first of them. */
  bool whole;      /* The loop touches the tensor in no other way, so each thread may have its own copy. */
} HyReduction;

typedef struct HyDependences {
  HyCarry carry;
  HY_LIST(HyReduction) reductions;
  HyAccess first, second; /* Two that make the loop sequential. Unset for a `serial` loop. */
  bool undecided;         /* They were not shown to conflict; the budget ran out. */
  bool prints;            /* That is why it is `serial`. */
  bool by_mode;           /* It would be reducing, but the math mode keeps an update in order. */
} HyDependences;

/* What different iterations of `loop` share. With `root` the loop itself, the loops around it stand still. With an
 * outer loop as `root`, those from there inward may be at any iteration, so an independent loop may move among them. */
HyDependences hy_dependences(HyArena *arena, MlirOperation loop, MlirOperation root);

/* The same with `loop` as the root, for those of its accesses that are given. */
HyDependences hy_dependences_among(HyArena *arena, MlirOperation loop, HyAccesses accesses);
bool hy_is_independent(HyArena *arena, MlirOperation loop, MlirOperation root);

/* Compares a loop variable in one execution with a loop variable in another. */
typedef struct HyOrder {
  MlirValue first, second;
  int sign; /* Of first - second. */
} HyOrder;

/* The formula that says so, with the first value on side `one` and the second on `two`. */
const HyFormula *hy_ordered(HySystem *system, HySide one, HySide two, HyOrder order);

/* The executions of two accesses that touch one element. */
const HyFormula *hy_meeting(HySystem *system, HySide one, const HyAccess *a, HySide two, const HyAccess *b);

/* Two executions. Values made inside each root are that execution's own, and all others are the same for both. */
typedef struct HyPairing {
  MlirOperation first_root, second_root;
  const HyOrder *orders;
  int order_count;
} HyPairing;

/* True if an access of each list may touch one element, which at least one of them writes. */
bool hy_may_conflict(HyArena *arena, HyAccesses first, HyAccesses second, HyPairing pairing);

/* True if, in one run of `root`, an execution of `first` may touch an element before one of `second` does. */
bool hy_may_precede(HyArena *arena, const HyAccess *first, const HyAccess *second, MlirOperation root);

/* True if nothing in one run of `root` writes an element that the load reads, whatever branches surround the load. */
bool hy_reads_older_values(HyArena *arena, const HyAccess *load, MlirOperation root);

/* As hy_may_conflict, for the accesses in two statements, each of which is its own root, with one order. */
bool hy_statements_conflict(HyArena *arena, MlirOperation first, MlirOperation second, HyOrder order);

#endif
