/* Bounds the work of the passes that a kernel can do without. */
#ifndef HY_PIPELINE_BUDGET_H
#define HY_PIPELINE_BUDGET_H

#include "ir/pass.h"

/* Runs any pass: within the budget if it is optional, and otherwise to its end, with less tidying if that is far. */
bool hy_run_pass(const HyPass *pass, MlirOperation op);

/* Runs a pass on a function. If it exceeds its budget, the function is put back as it was, and `explain` says so. */
bool hy_run_within_budget(const HyPass *pass, MlirOperation function);

#endif
