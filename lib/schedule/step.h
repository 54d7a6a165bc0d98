/* A schedule is a list of steps, and a step is the only thing that edits loops between normalisation and expansion.
 * The planner, a user's text, the tuner and the fuzzer all go through hy_take_step, so each step checks its own
 * legality and trusts none of them. */
#ifndef HY_SCHEDULE_STEP_H
#define HY_SCHEDULE_STEP_H

#include "ir/loop.h"

/* The letters of HyStepKind.operands. */
enum {
  HY_LOOP_OPERAND = 'l',      /* `i`, `i:12` or `i:12.2`; see loop_names.h. */
  HY_STATEMENT_OPERAND = 's', /* A loop, or `k+2` for the second statement after loop `k`. */
  HY_COUNT_OPERAND = 'n',     /* From 1 to HY_LARGEST_OPERAND. */
  HY_INTEGER_OPERAND = 'i',   /* Of either sign, and no larger. */
  HY_WORD_OPERAND = 'w',      /* A new loop's name, a tensor's name or a keyword. */
};

enum { HY_LARGEST_OPERAND = INT32_MAX };

typedef struct HyStepOperand {
  MlirOperation op;
  int64_t number;
  const char *word;
} HyStepOperand;

typedef HY_LIST(HyStepOperand) HyStepOperands;

typedef enum HyStepTargets { HY_ANY_TARGET, HY_CPU_ONLY, HY_GPU_ONLY } HyStepTargets;

typedef struct HyStep HyStep;

typedef struct HyStepKind {
  const char *name;
  const char *usage;    /* Its operands, for messages: "LOOP LENGTH OUTER INNER". */
  const char *operands; /* A letter for each. Those after '?' may be left out, and a last '*' repeats the one before. */
  HyStepTargets targets;
  /* NULL, or why it refuses. A refusal may have tidied the loops, but leaves them meaning what they did. */
  const char *(*apply)(HyStep *step);
} HyStepKind;

struct HyStep {
  HyArena *arena;
  MlirOperation function;
  const HyStepKind *kind;
  HyStepOperands operands;
  bool is_given; /* By a schedule's text. The planner must then leave alone what it fixes. */
  HyOps made;    /* Set by the step: the new loops that its caller may need. */
};

/* Applies the step, and adds it to the function's record if there is one. NULL, or why it was refused. */
const char *hy_take_step(HyStep *step);

/* For the planner. `at` is any operation in the function. */
typedef struct HyOutcome {
  bool taken;
  HyOps made;
} HyOutcome;

HyOutcome hy_propose(HyArena *arena, MlirOperation at, const HyStepKind *kind, HyStepOperands operands);

#define HY_OPERANDS(...)                                                                                               \
  ((HyStepOperands){(HyStepOperand[]){__VA_ARGS__},                                                                    \
                    (int)(sizeof((HyStepOperand[]){__VA_ARGS__}) / sizeof(HyStepOperand))})
#define HY_NO_OPERANDS ((HyStepOperands){0})

HyStepOperands hy_loop_operands(HyArena *arena, HyOps loops);

/* The letter of the operand at that position, or 0 past the last that the step can take. */
char hy_operand_letter(const HyStepKind *kind, int position);
int hy_fewest_operands(const HyStepKind *kind);

/* On a function: the lines of the steps taken so far. Nothing is recorded where it is absent, or after `end`. */
#define HY_ATTR_TAKEN_STEPS "hybrid.steps"
void hy_record_line(HyArena *arena, MlirOperation function, const char *line);

/* On a loop whose place a given step has fixed. The planner neither moves it nor merges or copies it. */
#define HY_ATTR_PINNED "hybrid.pinned"
/* True if the operation is such a loop, or holds one. */
bool hy_holds_pinned(MlirOperation op);

#endif
