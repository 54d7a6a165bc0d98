/* Messages on standard error. */
#ifndef HY_TOOLS_COMMON_REPORT_H
#define HY_TOOLS_COMMON_REPORT_H

#include <stdbool.h>

/* Prints "TOOL: error: ..." and returns false. */
bool fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
