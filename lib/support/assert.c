#include "support/assert.h"

#include <stdio.h>
#include <stdlib.h>

void hy_assertion_failed(const char *file, int line, const char *condition) {
  fprintf(stderr, "%s:%d: Assertion '%s' failed. This is a bug in hybrid " HYBRID_VERSION ".\n", file, line, condition);
  abort();
}
