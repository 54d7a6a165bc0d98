/* Formulas: what a nest computes, as values with no statements around them.
 *
 * A formula is a value in a scratch region beside the nest, made of the nest's own arithmetic and loads, of numbered
 * variables, and of folds, which stand for reducing loops. Equal formulas are one value. A load has no guard: out of
 * range it gives anything, since the source would then not have run it. */
#ifndef HY_SCHEDULE_TILES_ALGEBRA_H
#define HY_SCHEDULE_TILES_ALGEBRA_H

#include "ir/loop.h"

/* What a formula can follow. The last five kinds mark loads and symbols, and have no value of their own. */
enum {
  HY_FIRST_BOUND = 0,    /* By folds. The innermost has the first. */
  HY_FIRST_LOOP = 10,    /* The nest's loops, by depth. */
  HY_FIRST_CARRIED = 26, /* What a loop of that depth has from its earlier iterations. */
  HY_KEY = 42,           /* That of a sweep. */
  HY_CHUNK,              /* Counts groups of lanes. */
  HY_FIRST_DEPTH,        /* Those that a product sums over. */
  HY_STORED = 50,        /* An element that the nest also writes. */
  HY_SCORE,              /* A sum for each row and key. */
  HY_WEIGHT,             /* The exponential of a score less the greatest so far. */
  HY_TILE,               /* A sum for each row and column. */
  HY_FIRST_SWEEP,        /* A result of that sweep. */
  HY_VARIABLES = 60,
};

typedef uint64_t HyFollows;
#define HY_BIT(variable) (UINT64_C(1) << (variable))
#define HY_BITS(first, stop) (HY_BIT(stop) - HY_BIT(first))

typedef struct HyAlgebra {
  HyArena *arena;
  MlirOperation root, scope;
  HyBuilder b; /* What is built here becomes a formula through hy_formula. */
  MlirValue variables[HY_VARIABLES], yes, no;
  HyMap notes, table, written, loops;
  int symbols;
} HyAlgebra;

/* A variable with its bounds. `loop` is the one that it stands for. */
typedef struct HyRun {
  int variable;
  MlirValue lower, upper;
  MlirOperation loop;
} HyRun;

typedef HY_LIST(HyRun) HyRuns;

/* The terms of a run for which the guard holds, joined by an operation of `arith`. */
typedef struct HyFold {
  const char *combiner;
  HyRun run;
  MlirValue guard, term;
} HyFold;

HyAlgebra *hy_open_algebra(HyArena *arena, MlirOperation root);
void hy_close_algebra(HyAlgebra *a);

MlirValue hy_formula(HyAlgebra *a, MlirValue value);
MlirValue hy_linear_formula(HyAlgebra *a, HyLinear linear);
MlirValue hy_formula_of(HyAlgebra *a, const char *name, MlirValue x, MlirValue y);
MlirValue hy_with_operands(HyAlgebra *a, MlirOperation op, HyValues operands);
MlirValue hy_choice(HyAlgebra *a, MlirValue condition, MlirValue x, MlirValue y);
MlirValue hy_joint(HyAlgebra *a, MlirValue x, MlirValue y);
MlirValue hy_element(HyAlgebra *a, MlirValue tensor, HyValues index);
/* The same as a nest leaves it, where that nest is to run first. */
MlirValue hy_final_element(HyAlgebra *a, MlirValue tensor, HyValues index);
/* True where the variable is within the bounds. */
MlirValue hy_in_run(HyAlgebra *a, HyRun run, MlirValue variable);
/* A value that whoever evaluates the formula must supply. It differs from every other. */
MlirValue hy_new_symbol(HyAlgebra *a, MlirType type, HyFollows follows);

HyFollows hy_follows(const HyAlgebra *a, MlirValue formula);
bool hy_holds_fold(const HyAlgebra *a, MlirValue formula);
bool hy_holds_load(HyAlgebra *a, MlirValue formula);
/* Null for a variable, a symbol, and a value from outside the nest. */
MlirOperation hy_formula_op(const HyAlgebra *a, MlirValue formula);
/* The formula and all its parts, each after its operands. */
HyValues hy_parts_of(HyAlgebra *a, MlirValue formula);
/* 1 or -1 if the index never falls, or never rises, as the variable grows; else 0. */
int hy_direction(HyAlgebra *a, MlirValue index, int variable);

MlirValue hy_make_fold(HyAlgebra *a, HyFold fold);
bool hy_is_fold(MlirValue formula);
/* With the variable that it binds, or with another in its place. */
HyFold hy_fold_parts(const HyAlgebra *a, MlirValue formula);
HyFold hy_open_fold(HyAlgebra *a, MlirValue formula, int variable);
/* The term must follow the same variable, and hold no deeper folds than the old one. */
MlirValue hy_with_term(HyAlgebra *a, MlirValue fold, MlirValue term);
bool hy_is_sum(const char *combiner);
/* The start of a fold. Integers that are not summed have 32 bits. */
MlirValue hy_neutral(HyBuilder *b, const char *combiner, MlirType type);

/* Replaces parts as the map says, all at once. It enters only those that follow `within`, or all if that is 0. */
MlirValue hy_rewrite(HyAlgebra *a, MlirValue formula, const HyMap *changes, HyFollows within);
MlirValue hy_with_variable(HyAlgebra *a, MlirValue formula, int variable, MlirValue by);
MlirValue hy_assuming(HyAlgebra *a, MlirValue formula, HyValues conditions);

/* Adds the operands of a tree of one operation, such as the conditions that `arith.andi` joins, unless it has them. */
void hy_add_operands(HyAlgebra *a, const char *name, MlirValue formula, HyValues *list);
/* The reverse, for one operand or more. */
MlirValue hy_joined(HyAlgebra *a, const char *name, HyValues operands);
HyValues hy_conjuncts(HyAlgebra *a, MlirValue condition);
bool hy_has_value(HyValues list, MlirValue value);
bool hy_are_among(HyValues some, HyValues all);
bool hy_is_number(MlirValue formula, double number);
bool hy_same_runs(HyRuns x, HyRuns y);
HyFollows hy_variables_of(HyRuns runs);

#endif
