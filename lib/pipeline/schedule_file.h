/* How hybrid-opt is given a schedule. */
#ifndef HY_PIPELINE_SCHEDULE_FILE_H
#define HY_PIPELINE_SCHEDULE_FILE_H

#include "ir/ir.h"

/* The pass `hybrid-set-schedule`. False after an error. */
bool hy_set_schedule(MlirOperation module, const char *path);

#endif
