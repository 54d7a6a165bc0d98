/* The object behind hybrid_kernel. */
#ifndef HY_API_KERNEL_H
#define HY_API_KERNEL_H

#include "api/binding.h"
#include "api/sources.h"
#include "api/tuned.h"

#include <pthread.h>

/* Code that hybrid_kernel_select compiled. */
typedef struct HyVariant {
  struct HyVariant *_Atomic next;
  hybrid_target target;
  bool is_deterministic;
  const char *processor; /* Empty for this machine's. */
  const char *schedule;  /* The one that was given, or NULL. */
  HyShapeDigests tuned;  /* For general code: the shapes that are to get their own all the same. */
  bool takes_short_axes; /* Otherwise general code leaves a large call with a short axis to code of its own. */
  hybrid_executable *executable;
} HyVariant;

/* What stands for a HyFunction in a kernel that is not Python's. It lives as long as the shared source. */
typedef struct HyOutline {
  const char *name;
  const char **parameters;
  int parameter_count;
  const char *place; /* The file in which it is defined. */
  int line;
  /* For MLIR: the module, which may be bytecode, and its name in messages. */
  const char *text, *file;
  size_t length;
  /* For a built library's kernel: the code for each signature. */
  HY_LIST(const hybrid_executable *) loaded;
} HyOutline;

struct hybrid_kernel {
  HyArena arena; /* Holds this struct and the variants. */
  HySharedSource *source;
  const HyFunction *function; /* Either this or the next is NULL. */
  const HyOutline *outline;
  HyKernelSettings settings;
  const struct HyDerivation *derivation; /* NULL unless it is derived from that function. */
  /* Oldest first, so that a call keeps the code it had, but the winners of tuning lead. Variants are only ever added,
   * and readers take no lock. */
  HyVariant *_Atomic variants;
  pthread_mutex_t compiling;
};

hybrid_status hy_read_source_options(const hybrid_source_options *given, hybrid_source_options *options);

/* Those of the function in the source, to which a gradient adds its own. */
int hy_own_parameter_count(const hybrid_kernel *kernel);

/* As attributes of the module they reach the gradient, the passes and the disk cache's key. */
void hy_record_settings(MlirOperation module, const HyKernelSettings *settings);

/* The narrowest type of each parameter for these values, in the arena. */
hybrid_status hy_kernel_describe(HyArena *arena, const hybrid_kernel *kernel, const hybrid_value *values, size_t count,
                                 HyArguments *arguments);

/* Makes the executable, which it takes, the one that such calls get from now on. */
void hy_kernel_prefer(hybrid_kernel *kernel, const hybrid_value *arguments, size_t count,
                      const hybrid_compile_options *options, hybrid_executable *executable);

/* Leaves every size, integer and stride other than 1 to run time. */
void hy_forget_numbers(HyArguments arguments);

/* Runs the front end. `values`, which may be NULL, supplies the numbers that turn out to be needed at compile time; the
 * arguments are changed to match. */
hybrid_status hy_kernel_emit(const hybrid_kernel *kernel, HyArguments arguments, const hybrid_value *values,
                             bool report_types, hybrid_program **program);
/* The same for a call with these values, of which several may be one array that is written. */
hybrid_status hy_kernel_emit_for_call(const hybrid_kernel *kernel, HyArguments arguments, const hybrid_value *values,
                                      bool report_types, hybrid_program **program);
/* Otherwise such a call is refused when it runs. */
static inline bool hy_kernel_takes_aliases(const hybrid_kernel *kernel) {
  return kernel->function && !kernel->derivation;
}
/* hy_kernel_emit for these values, with every size and integer left to run time that can be. */
hybrid_status hy_kernel_emit_for_any_size(const hybrid_kernel *kernel, const hybrid_value *values, size_t count,
                                          hybrid_program **program);

#endif
