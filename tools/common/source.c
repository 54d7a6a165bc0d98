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

/* By its name or, where that does not tell, by how it begins: no Python file begins in these ways. */
static bool is_mlir(const char *path, const char *text) {
  static const char *const starts[] = {"ML\xefR",
                                       "//",
                                       "module {",
                                       "module @",
                                       "module attributes",
                                       "func.func ",
                                       "\"builtin.module\"",
                                       "#map = affine_map<",
                                       "#set = affine_set<",
                                       "#loc = loc("};
  const char *suffix = strrchr(path, '.');
  if (suffix && (strcmp(suffix, ".mlir") == 0 || strcmp(suffix, ".mlirbc") == 0 || strcmp(suffix, ".py") == 0))
    return suffix[1] == 'm';
  text += strspn(text, " \t\r\n");
  for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
    if (strncmp(text, starts[i], strlen(starts[i])) == 0)
      return true;
  return *text == '#' && strstr(text, "func.func ") && !strstr(text, "def ");
}

static bool load_built(const char *path, const char *name, Source *source) {
  if (!succeeded(hybrid_library_load(path, &source->library)))
    return false;
  if (!name && hybrid_library_kernel(source->library, 1))
    return fail("'%s' has several kernels; add :KERNEL", path);
  for (size_t i = 0; (source->kernel = hybrid_library_kernel(source->library, i)) != NULL; i++)
    if (!name || strcmp(hybrid_kernel_name(source->kernel), name) == 0)
      return true;
  return fail("'%s' has no kernel '%s'", path, name);
}

void close_kernel(Source source) {
  if (source.library)
    hybrid_library_destroy(source.library);
  else
    hybrid_kernel_destroy(source.kernel);
}

static bool choose_language(const char *word, hybrid_language *language) {
  *language = strcmp(word, "mindspore") == 0 ? HYBRID_LANGUAGE_MINDSPORE : HYBRID_LANGUAGE_PYTHON;
  return *language == HYBRID_LANGUAGE_MINDSPORE || strcmp(word, "python") == 0 ||
         fail("unknown language '%s'; use python or mindspore", word);
}

bool load_kernel(const char *path, const char *name, const char *math, const char *language, Source *kernel) {
  if (strrchr(path, '.') && strcmp(strrchr(path, '.'), ".so") == 0)
    return math || language ? fail("a built library's %s is settled", math ? "--math" : "--language")
                            : load_built(path, name, kernel);
  hybrid_source_options options = HYBRID_SOURCE_OPTIONS;
  Bytes source;
  if ((math && !choose_math(math, &options.math)) || (language && !choose_language(language, &options.language)) ||
      !read_file(path, &source))
    return false;
  options.file = display_name(path);
  options.name = name;
  kernel->is_mlir = is_mlir(path, source.data);
  bool done = succeeded((kernel->is_mlir ? hybrid_kernel_from_mlir : hybrid_kernel_create)(source.data, source.size,
                                                                                           &options, &kernel->kernel));
  free(source.data);
  return done;
}

bool specialise(Source source, const char *signature, hybrid_program **program) {
  const hybrid_kernel *kernel = source.kernel;
  if (!signature && !source.is_mlir && hybrid_kernel_parameter_count(kernel) > 0)
    return fail("'%s' needs a type for each parameter, as in --signature 'float32[M,K], float32[K,64], float'",
                hybrid_kernel_name(kernel));
  return succeeded(hybrid_program_from_signature(kernel, signature ? signature : "", program));
}
