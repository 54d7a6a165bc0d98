#include "tools/common/source.h"

#include "tools/common/files.h"
#include "tools/common/report.h"

#include <stdlib.h>
#include <string.h>

const char *display_name(const char *path) {
  return strcmp(path, "-") == 0 ? "<stdin>" : path;
}

bool load_kernel(const char *path, const char *name, hybrid_kernel **kernel) {
  Bytes source;
  if (!read_file(path, &source))
    return false;
  hybrid_source_options options = HYBRID_SOURCE_OPTIONS;
  options.file = display_name(path);
  options.name = name;
  bool done = succeeded(hybrid_kernel_create(source.data, source.size, &options, kernel));
  free(source.data);
  return done;
}

bool specialise(const hybrid_kernel *kernel, const char *signature, hybrid_program **program) {
  if (!signature && hybrid_kernel_parameter_count(kernel) > 0)
    return fail("'%s' needs a type for each parameter, as in --signature 'float32[M,K], float32[K,64], float'",
                hybrid_kernel_name(kernel));
  return succeeded(hybrid_program_from_signature(kernel, signature ? signature : "", program));
}
