/* Messages on standard error. */
#ifndef HY_TOOLS_COMMON_REPORT_H
#define HY_TOOLS_COMMON_REPORT_H

#include <hybrid/hybrid.h>

/* Prints "TOOL: error: ..." and returns false. */
bool fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* True for HYBRID_OK. Otherwise prints the library's error. */
bool succeeded(hybrid_status status);

/* For hybrid_compile_options.on_warning. */
void print_warning(void *user, const char *message, const char *file, int line);

/* What main returns. Text that could not be written to standard output is a failure too. */
int exit_status(bool done);

#endif
