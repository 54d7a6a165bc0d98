/* `hybrid run`. */
#ifndef HY_TOOLS_HYBRID_RUN_H
#define HY_TOOLS_HYBRID_RUN_H

#include "tools/common/options.h"

#include <hybrid/hybrid.h>

typedef struct RunRequest {
  hybrid_kernel *kernel;
  const hybrid_compile_options *options;
  const char *const *arguments;
  int argument_count;
  const Words *outputs; /* With none, the results are printed. */
  bool bench;
} RunRequest;

/* Says why if it fails. */
bool run_kernel(const RunRequest *request);

#endif
