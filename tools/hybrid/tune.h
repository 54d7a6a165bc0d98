/* `hybrid tune`. */
#ifndef HY_TOOLS_HYBRID_TUNE_H
#define HY_TOOLS_HYBRID_TUNE_H

#include <hybrid/hybrid.h>

typedef struct TuneRequest {
  hybrid_kernel *kernel;
  const hybrid_compile_options *options;
  const char *const *arguments;
  int argument_count;
  const char *seconds; /* As the user wrote it, or NULL. */
  const char *output;  /* "-" for standard output. */
  bool lists_dropped;
} TuneRequest;

/* Says why if it fails. */
bool tune_kernel(const TuneRequest *request);

#endif
