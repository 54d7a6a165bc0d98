/* Turns loop bounds, conditions and indices into isl sets. Private to lib/analysis. */
#ifndef HY_ANALYSIS_SYSTEM_H
#define HY_ANALYSIS_SYSTEM_H

#include "ir/loop.h"
#include "ir/range.h"

#include <isl/ctx.h>
#include <isl/set.h>

/* One execution of some code. Values made inside `root` are its own; all others are shared by every side, and become
 * the set's parameters. With no root, everything is shared. */
typedef struct HySide {
  int id;
  MlirOperation root;
} HySide;

#define HY_SHARED ((HySide){0})

typedef struct HyFormula HyFormula;
typedef struct HyVariable HyVariable;

typedef struct HySystem {
  HyArena *arena;
  bool use_ranges; /* Add what is known about values that are not linear, such as that a size is not negative. */
  bool inexact;    /* Set when a formula allows more than can happen. */
  HY_LIST(HyVariable *) variables;
  HY_LIST(const HyFormula *) definitions;
} HySystem;

/* A context that gives up, returning NULL or an error, instead of running for long. */
isl_ctx *hy_isl_context(void);
/* Frees it, and counts what it did as the pass's work. */
void hy_isl_finish(isl_ctx *context);

/* NULL is the formula that always holds. */
const HyFormula *hy_both(HySystem *system, const HyFormula *a, const HyFormula *b);
const HyFormula *hy_either(HySystem *system, const HyFormula *a, const HyFormula *b);
const HyFormula *hy_less(HySystem *system, HySide a_side, HyLinear a, HySide b_side, HyLinear b);
const HyFormula *hy_equal(HySystem *system, HySide a_side, HyLinear a, HySide b_side, HyLinear b);
const HyFormula *hy_condition(HySystem *system, HySide side, MlirValue condition, bool holds);
/* The executions of `op`, as the loops and branches around it allow, up to and including `limit` (all, if null). */
const HyFormula *hy_domain(HySystem *system, HySide side, MlirOperation op, MlirOperation limit);

/* A variable that stands for no value of the program. It is a parameter, with `name` as its isl id. */
const HyFormula *hy_equal_to_named(HySystem *system, const char *name, HySide side, HyLinear a);
const HyFormula *hy_named_between(HySystem *system, const char *name, HyLinear low, HyLinear high);

/* The parameters for which the formula can hold. A parameter's id carries its MlirValue as the user pointer. */
__isl_give isl_set *hy_solutions(HySystem *system, isl_ctx *context, const HyFormula *formula);
/* True unless isl proves that it cannot hold. */
bool hy_may_hold(HySystem *system, const HyFormula *formula);

/* For each k, the range of `b[k] - a[k]` wherever the formula holds. An end is left open if there is none, or if isl
 * gives up. */
HyRange *hy_measure(HySystem *system, const HyFormula *formula, HySide a_side, HyLinears a, HySide b_side, HyLinears b);

#endif
