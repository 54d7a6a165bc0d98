/* Checks that the GPU's steps share. Each gives NULL, or a reason to refuse. */
#ifndef HY_SCHEDULE_STEPS_GPU_OPERANDS_H
#define HY_SCHEDULE_STEPS_GPU_OPERANDS_H

#include "schedule/step.h"

/* For a step that works on loops which are not yet divided between the host and launches. */
const char *hy_require_no_launches(const HyStep *step);

/* For a step that works on the launch around its first operand, which must still have one thread. */
const char *hy_require_launch(const HyStep *step, MlirOperation *launch);

/* `what` names the operand, as "the lanes". */
const char *hy_require_power_of_two(const HyStep *step, int position, const char *what, int least, int most);

/* The operand must be one of two words. */
const char *hy_require_word(const HyStep *step, int position, const char *no, const char *yes, bool *is_yes);

/* The operand must be one of the loops, which `what` names. If it is left out, it stands for the last. */
const char *hy_require_among(const HyStep *step, int position, HyOps loops, const char *what, int *place);

#endif
