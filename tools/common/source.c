#include "tools/common/source.h"

#include "tools/common/files.h"
#include "tools/common/report.h"

#include <stdlib.h>
#include <string.h>

const char *display_name(const char *path) {
  return strcmp(path, "-") == 0 ? "<stdin>" : path;
}

static bool choose_math(const char *word, hybrid_math *math) {
  static const char *const names[] = {
      [HYBRID_MATH_DEFAULT] = "default", [HYBRID_MATH_EXACT] = "exact", [HYBRID_MATH_FAST] = "fast"};
  for (size_t mode = 0; mode < sizeof names / sizeof *names; mode++)
    if (strcmp(word, names[mode]) == 0) {
      *math = (hybrid_math)mode;
      return true;
    }
  return fail("unknown math mode '%s'; use exact, default or fast", word);
}

bool load_kernel(const char *path, const char *name, const char *math, hybrid_kernel **kernel) {
  hybrid_source_options options = HYBRID_SOURCE_OPTIONS;
  Bytes source;
  if ((math && !choose_math(math, &options.math)) || !read_file(path, &source))
    return false;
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
