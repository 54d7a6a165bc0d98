/* How a public function fails: it records the thread's last error and returns its status. */
#ifndef HY_API_ERROR_H
#define HY_API_ERROR_H

#include "python-frontend-c/frontend.h"

#include <hybrid/hybrid.h>

/* A failure with no place in the source. */
hybrid_status hy_fail(hybrid_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* There must be at least one diagnostic. */
hybrid_status hy_fail_with(const HyDiagnostics *diagnostics);
hybrid_status hy_fail_one(HyDiagnostic diagnostic);
/* For a pointer argument that must not be NULL. */
hybrid_status hy_fail_null(const char *function);
#define HY_FAIL_NULL() hy_fail_null(__func__)
/* Sets a result to NULL, as a failure must leave it. False if there is nowhere to put it. */
bool hy_clear_result(void *pointer_to_result);

/* Copies the fields that the caller knows over `defaults`. Both begin with `struct_size`; `given` may be NULL. */
hybrid_status hy_read_options(const void *given, void *defaults);

/* Like hy_render_diagnostic, without the final newline. */
char *hy_render_warning(HyArena *arena, const HyDiagnostic *diagnostic);

#endif
