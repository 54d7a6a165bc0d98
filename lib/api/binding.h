/* What the Python extension needs beyond the public API. The library exports it, but it is not installed and may
 * change in any release. */
#ifndef HY_API_BINDING_H
#define HY_API_BINDING_H

#include <hybrid/hybrid.h>

#include "runtime/print.h"

/* ---- Outside names ---- */

typedef enum HySymbolKind {
  HY_SYMBOL_VALUE,       /* `value` */
  HY_SYMBOL_LIBRARY,     /* A module whose attributes are intrinsics. `text` may be its name. */
  HY_SYMBOL_INTRINSIC,   /* `text` is its own name. */
  HY_SYMBOL_NAMESPACE,   /* Its attributes are resolved in `scope`. */
  HY_SYMBOL_FUNCTION,    /* `function` and `scope`. `value` is a tuple: empty, or each parameter's default. */
  HY_SYMBOL_UNSUPPORTED, /* `text` says what it is. */
  HY_SYMBOL_BIG_INT,     /* `text` has its hexadecimal digits, after any minus sign. */
  HY_SYMBOL_PARAMETER    /* The kernel's own argument for the parameter named `text`. */
} HySymbolKind;

typedef struct HySymbol {
  HySymbolKind kind;
  hybrid_value value;
  const char *text;
  const hybrid_kernel *function;
  void *scope;
} HySymbol;

typedef struct HyLookup HyLookup;

/* Copies the symbol. A resolver that does not call this leaves the name to the source and the intrinsics. */
HYBRID_API void hybrid_private_answer(HyLookup *lookup, const HySymbol *symbol);

typedef struct HyKernelSettings {
  /* Called with no lock held. False makes the compilation fail. It must always give the same answers. May be NULL. */
  bool (*resolve)(void *user, void *scope, const char *name, HyLookup *lookup);
  void *user;
  void *scope;     /* The kernel's own. */
  bool is_dynamic; /* For tests: never specialise on a size, a stride or an integer. */
  hybrid_math math;
  const char *machine; /* For tests: the module's `hybrid.machine`, or NULL. It is copied. */
  hybrid_language language;
} HyKernelSettings;

/* The same function with these settings and no compiled code. */
HYBRID_API hybrid_kernel *hybrid_private_kernel_configure(const hybrid_kernel *kernel,
                                                          const HyKernelSettings *settings);

/* ---- Calls ---- */

/* The last function of decoded text, or the one of that name. */
HYBRID_API hybrid_status hybrid_private_kernel_create(const char *source, size_t length,
                                                      const hybrid_source_options *options, hybrid_kernel **kernel);

/* hybrid_kernel_from_mlir, which takes the last function where several could be meant. */
HYBRID_API hybrid_status hybrid_private_kernel_from_mlir(const char *text, size_t length,
                                                         const hybrid_source_options *options, hybrid_kernel **kernel);

typedef struct HyPassing {
  bool has_default, positional_only, keyword_only;
} HyPassing;

HYBRID_API HyPassing hybrid_private_kernel_passing(const hybrid_kernel *kernel, size_t position);

/* Records a failure at the kernel's `def`. */
HYBRID_API hybrid_status hybrid_private_kernel_fail(const hybrid_kernel *kernel, hybrid_status status,
                                                    const char *cause);

/* The half of hybrid_kernel_select that never waits. NULL if there is no such code yet. */
HYBRID_API const hybrid_executable *hybrid_private_kernel_find(const hybrid_kernel *kernel,
                                                               const hybrid_value *arguments, size_t count,
                                                               const hybrid_compile_options *options);

/* The checks of a run on read-only and overlapping tensors, for ones whose strides count bytes. */
HYBRID_API hybrid_status hybrid_private_executable_check_writes(const hybrid_executable *executable,
                                                                const hybrid_value *arguments);
HYBRID_API hybrid_status hybrid_private_program_check_writes(const hybrid_program *program,
                                                             const hybrid_value *arguments);

/* How Python should see a result. */
typedef struct HyPresentation {
  bool is_scalar, is_weak;
  bool is_hidden; /* It is only the shape of another. */
  int cut_to;     /* The result that has its shape, or 0. */
} HyPresentation;

#define HY_CUT_RESULT_CAUSE                                                                                            \
  "a result's shape depends on data, which a traced or batched call cannot follow; return the whole array and the "    \
  "count, and cut it outside the kernel"

HYBRID_API HyPresentation hybrid_private_executable_presentation(const hybrid_executable *executable, size_t position);

/* Sets where this thread's calls print, and gives where they did. A built library's calls take no notice. */
HYBRID_API HyOutput hybrid_private_redirect_output(HyOutput output);

/* Frees the temporaries that are kept for later calls, so that a benchmark can see what a call needs. */
HYBRID_API void hybrid_private_release_scratch(void);

/* Whether any call has deferred its checks, and hybrid_synchronize without the wait. */
HYBRID_API bool hybrid_private_has_deferred_checks(void);
HYBRID_API hybrid_status hybrid_private_take_deferred_fault(void);

HYBRID_API hybrid_status hybrid_private_wait_for_stream(int device, void *stream);
/* The GPU whose memory holds that address. */
HYBRID_API hybrid_status hybrid_private_find_gpu(const void *address, int *device);

/* Records a failure that has no place in the source. */
HYBRID_API hybrid_status hybrid_private_fail(hybrid_status status, const char *message);

/* ---- The first GPU's memory, for `hybrid run` ---- */

typedef enum HyTransfer { HY_COPY_TO_GPU, HY_COPY_FROM_GPU, HY_WAIT_FOR_GPU, HY_FREE_ON_GPU } HyTransfer;

/* Each waits for the default stream. A copy allocates `*memory` if that is NULL, and does no more if `host` is. */
HYBRID_API hybrid_status hybrid_private_transfer(HyTransfer what, void **memory, void *host, size_t bytes);

/* ---- Derived kernels ---- */

typedef struct HyNumbers {
  const int *items;
  int count;
} HyNumbers;

/* Each kind takes the parameters of the kernel that it is derived from, by position, and then any of its own. */
typedef enum HyDerivedKind {
  HY_GRADIENT, /* Takes a cotangent for each of `values`, then `saved`. Returns a gradient for each of `parameters`. */
  HY_TANGENT,  /* Takes a tangent for each of `parameters`. Returns one for each of `values`. */
  HY_BATCH,    /* Each of `parameters`, and each output, has one more axis in front. */
  HY_WHOLE     /* No result is cut. They form a tuple, which ends with the shapes that they would be cut to. */
} HyDerivedKind;

/* A tensor that a kernel leaves behind is numbered by its position among the results, or else by the complement of its
 * position among the parameters. */
typedef struct HyDerivedChoice {
  HyDerivedKind kind;
  HyNumbers parameters;
  HyNumbers values; /* Tensors that it leaves behind. */
  HyNumbers saved;  /* Such tensors that are given, and need not be computed again. */
  int result_count; /* How many results the kernel must have; -1 for any number. */
} HyDerivedChoice;

/* The choice is checked when the arguments are known. */
HYBRID_API hybrid_status hybrid_private_kernel_derive(const hybrid_kernel *kernel, const HyDerivedChoice *choice,
                                                      hybrid_kernel **derived);

/* True if it may read an element of that tensor parameter. */
HYBRID_API bool hybrid_private_program_reads(const hybrid_program *program, size_t position);

/* ---- Reports ---- */

/* What the kernel gives for any sizes and integers in place of these, as JSON: [results, written, returns a tuple,
 * fixed, cuts]. A result is [sizes, dtype, argument, same_as]. A size is a number, ["size", parameter, axis],
 * ["number", parameter], [name of an `arith` operation, operands...], or null if it has no such form. `written` and
 * `fixed` list parameters; the answer holds only for the present sizes or value of a fixed one. A cut is [result, the
 * result that has its shape]. */
HYBRID_API hybrid_status hybrid_private_kernel_formulas(const hybrid_kernel *kernel, const hybrid_value *arguments,
                                                        size_t count, char **json);

/* How its tensors may be cut into parts, as JSON: [[axes, summed, obstacle], ...], for each HyFactor. An axis is
 * [tensor, axis], and tensors are numbered as in HyDerivedChoice. */
HYBRID_API hybrid_status hybrid_private_kernel_factors(const hybrid_kernel *kernel, const hybrid_value *arguments,
                                                       size_t count, char **json);

/* An entry of the front end's types report. */
typedef struct HyTypedSite {
  const char *site, *path, *dtype;
  int line, column, end_line, end_column, leaf;
  bool is_weak;
} HyTypedSite;

/* hybrid_program_from_arguments, as a call would see them. With the types report, it leaves out `print` and debuggers.
 */
HYBRID_API hybrid_status hybrid_private_program_for_call(const hybrid_kernel *kernel, const hybrid_value *arguments,
                                                         size_t count, bool report_types, hybrid_program **program);
/* False past the last one. The text is borrowed. */
HYBRID_API bool hybrid_private_program_type(const hybrid_program *program, size_t position, HyTypedSite *site);

typedef struct HyRemark {
  const char *topic, *text;
  const char *file, *variable; /* Empty if there is none. */
  int line, column;
} HyRemark;

/* The remarks of the neutral passes, which say where half-precision sums are rounded. NULL if it has no such values. */
HYBRID_API hybrid_status hybrid_private_program_explain_halves(hybrid_program *program,
                                                               hybrid_explanation **explanation);

/* Borrowed. NULL past the last one. */
HYBRID_API const HyRemark *hybrid_private_explanation_remark(const hybrid_explanation *explanation, size_t position);

#endif
