#include "tools/common/report.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "%s: error: ", program_invocation_short_name);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  return false;
}

bool succeeded(hybrid_status status) {
  if (status == HYBRID_OK)
    return true;
  const hybrid_error *error = hybrid_last_error();
  if (error->line == 0)
    return fail("%s", error->cause);
  fprintf(stderr, "%s\n", error->message);
  return false;
}

void print_warning(void *user, const char *message, const char *file, int line) {
  (void)user;
  (void)file;
  (void)line;
  fprintf(stderr, "%s\n", message);
}

int exit_status(bool done) {
  if (fflush(stdout) != 0 || ferror(stdout))
    done = fail("cannot write to standard output: %s", strerror(errno));
  return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
