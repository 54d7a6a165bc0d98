/* What holds for a kernel whatever its sizes and integers are, as text. */
#ifndef HY_API_REPORT_H
#define HY_API_REPORT_H

#include "api/kernel.h"
#include "api/program.h"

/* The program is the kernel's for any sizes and integers in place of those among the values. */
typedef const char *HyDescribe(HyArena *arena, const hybrid_program *program, const hybrid_value *values, size_t count);

/* The text is the caller's. */
hybrid_status hy_report_on_kernel(const hybrid_kernel *kernel, const hybrid_value *values, size_t count,
                                  HyDescribe *describe, char **text);

#endif
