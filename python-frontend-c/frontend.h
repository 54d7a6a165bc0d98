/* From Python source to the `hybrid` dialect. Parse once; then emit a module for each set of argument types.
 *
 * A parsed source never changes, so any number of threads may emit from it. A function that fails returns false or
 * NULL and has added at least one diagnostic. */
#ifndef HY_FRONTEND_H
#define HY_FRONTEND_H

#include "ir/ir.h"
#include "support/dtype.h"

/* Diagnostics */

typedef struct HyDiagnostic {
  const char *error; /* A Python exception class, such as "ValueError"; or "note", which explains the one before. */
  const char *file;  /* NULL if there is no place to show. */
  int line;          /* From 1. */
  int column;        /* From 1, in UTF-8 bytes, as in the IR's locations. */
  int length;        /* Bytes to underline; 0 gives just the caret. */
  const char *message;
  const char *source_line; /* Without its line ending; NULL if unknown. */
} HyDiagnostic;

/* Set `arena` and leave the rest zero. All text is copied into the arena. The first item is never a note, and its
 * class is the one to raise. */
typedef struct HyDiagnostics {
  HyArena *arena;
  HY_LIST(HyDiagnostic) list;
} HyDiagnostics;

/* "FILE:LINE:COLUMN: SEVERITY: MESSAGE\n", then the source line and a caret if the line is known. The column that is
 * printed counts characters. `severity` is "error", "warning" or "note". */
char *hy_render_diagnostic(HyArena *arena, const HyDiagnostic *diagnostic, const char *severity);
/* All of them, as errors and notes. */
char *hy_render_diagnostics(HyArena *arena, const HyDiagnostics *diagnostics);

/* Sources and their functions */

typedef struct HySource HySource;
typedef struct HyFunction HyFunction;

typedef struct HySourceText {
  const char *file; /* For messages and locations. */
  const char *text;
  size_t length;
  int first_line; /* The number of the text's first line; 0 means 1. The text may be indented, as a method's is. */
  bool is_raw;    /* The bytes of a file, whose coding line applies. Otherwise UTF-8, whatever such a line says. */
} HySourceText;

/* Copies the text. It must all be Python; whether a function is a valid kernel is found when it is emitted. */
HySource *hy_source_parse(HySourceText text, HyDiagnostics *diagnostics);
void hy_source_free(HySource *source);
const char *hy_source_file(const HySource *source);
/* A line without its ending, for HyDiagnostic.source_line; NULL if the text has no such line. */
char *hy_source_line(HyArena *arena, const HySource *source, int line);

typedef enum HyKernelChoice {
  HY_ONLY_KERNEL,  /* The only decorated kernel; if none is decorated, the last function. For the tools. */
  HY_LAST_FUNCTION /* The last outermost function. For `from_source`, and for the text of one function. */
} HyKernelChoice;

/* The function of that name, nested ones included; with a NULL name, the one chosen. It lives as long as the source. */
const HyFunction *hy_find_kernel(const HySource *source, const char *name, HyKernelChoice choice,
                                 HyDiagnostics *diagnostics);

typedef struct HyParameter {
  const char *name;
  bool has_default, positional_only, keyword_only;
} HyParameter;

const char *hy_function_name(const HyFunction *function);
const HySource *hy_function_source(const HyFunction *function);
/* The line of `def`. */
int hy_function_line(const HyFunction *function);
int hy_parameter_count(const HyFunction *function);
HyParameter hy_parameter(const HyFunction *function, int position);

/* Values known at compile time */

typedef enum HyConstantKind {
  HY_CONSTANT_NONE,
  HY_CONSTANT_BOOL,   /* `integer` */
  HY_CONSTANT_INT,    /* `integer` */
  HY_CONSTANT_FLOAT,  /* `real` */
  HY_CONSTANT_SCALAR, /* A NumPy scalar: `dtype`, and `real` for a float dtype or else the bits in `integer`. */
  HY_CONSTANT_STRING, /* `text` */
  HY_CONSTANT_DTYPE,  /* `dtype` */
  HY_CONSTANT_TUPLE,  /* `items` and `count` */
  /* The rest come only from a resolver. */
  HY_CONSTANT_BIG_INT,    /* One outside int64: `text` has its hexadecimal digits, after any minus sign. */
  HY_CONSTANT_LIBRARY,    /* math, numpy, hybrid.lang or the like, whose attributes are our intrinsics. `text`
 is NULL, or its name where that matters: "math", "cmath", "builtins" or "random". */
  HY_CONSTANT_INTRINSIC,  /* A function of such a library, or a builtin, under any alias: `text` is its own name, which
 may  follow that of its library and a dot. */
  HY_CONSTANT_PARAMETER,  /* What the kernel was given for its parameter named `text`. */
  HY_CONSTANT_NAMESPACE,  /* Any other module or object. Its attributes are resolved in `scope`. */
  HY_CONSTANT_FUNCTION,   /* `function`, whose outside names are resolved in `scope`. If `count` is not 0, `items` has
                             an entry for each parameter, and gives the value of those with a default. */
  HY_CONSTANT_UNSUPPORTED /* `text` says what it is, to follow "'name' is ": "a numpy.ndarray". */
} HyConstantKind;

typedef struct HyConstant {
  HyConstantKind kind;
  HyDtype dtype;
  int64_t integer;
  double real;
  const char *text;
  const struct HyConstant *items;
  int count;
  const HyFunction *function;
  void *scope;
} HyConstant;

/* Supplies globals and closures. It is asked about every name that is not local, intrinsics too, at most once for each
 * scope and name in one hy_emit, and never about a NULL scope. If it returns false, the file's own constants, imports
 * and functions are tried, and then the intrinsics. What it gives must live until hy_emit returns; `arena` does. */
typedef struct HyResolver {
  bool (*resolve)(void *user, void *scope, const char *name, HyArena *arena, HyConstant *value);
  void *user;
  void *scope; /* The kernel's. */
} HyResolver;

/* Arguments */

#define HY_DYNAMIC INT64_MIN

typedef enum HyArgumentKind {
  HY_ARGUMENT_TENSOR,   /* A memref. One of rank 0 also serves as a typed scalar. */
  HY_ARGUMENT_WEAK,     /* A Python number given at run time: `dtype` is HY_INT64, HY_FLOAT64 or HY_BOOL, and the
                           function takes an index, an f64 or an i1. */
  HY_ARGUMENT_SCALAR,   /* A typed scalar given at run time, by value. */
  HY_ARGUMENT_CONSTANT, /* `constant`. The function takes no argument for it. */
  HY_ARGUMENT_DEFAULT   /* The default in the source, as a constant. So is any parameter past the last argument. */
} HyArgumentKind;

typedef struct HyArgument {
  HyArgumentKind kind;
  HyDtype dtype;
  int rank;
  int64_t sizes[HY_MAX_RANK];          /* Or HY_DYNAMIC. */
  const char *size_names[HY_MAX_RANK]; /* Dynamic sizes of one name are equal. NULL for no name. */
  bool is_strided;                     /* Otherwise C-contiguous, and `strides` is not read. */
  int64_t strides[HY_MAX_RANK];        /* In elements, or HY_DYNAMIC. The offset is always 0. */
  /* For a tensor: 0, or how many parameters back the first one is that gets the very same array. The function takes
   * both, and uses only that one. */
  int alias_distance;
  HyConstant constant;
  /* For an int or float `constant`: it is only a specialisation of a weak number, so the kernel must mean, and be
   * checked as, what it would with HY_ARGUMENT_WEAK. */
  bool is_specialised;
} HyArgument;

typedef HY_LIST(HyArgument) HyArguments;

/* Parses "float32[M,64], int8[?], float32[], float, int, bool". A dtype alone is a typed scalar, and a literal (3, 0.5,
 * True, None, "text", (1, 2)) is a constant. The result lives in the diagnostics' arena. */
bool hy_parse_signature(const char *text, HyArguments *arguments, HyDiagnostics *diagnostics);

/* The types report: what an interpreter that runs Python's own syntax tree cannot find out as it goes.
 *
 * Each entry says "convert the value here to this type". Where there is no entry, leave the value as it is.
 *   HY_SITE_ASSIGNMENT  The `ast.Name` that an assignment (plain, annotated, augmented or unpacking) stores to, or the
 *                       `ast.arg` of a parameter that is assigned again. The type is the scalar's for life.
 *   HY_SITE_CHOICE      An `ast.IfExp`, or an `ast.BoolOp` whose value is used, that chooses at run time.
 *   HY_SITE_RESULT      The `ast.Call` of a helper that chooses its `return` at run time.
 *   HY_SITE_EXACT       No conversion, but an operator, comparison, call or `ast.AugAssign` on Python integers that
 *                       follows Python's own rules, where those of 64 bits would give something else.
 * A tuple has an entry for each number in it, and `leaf` counts those numbers from 0, depth first. For a scalar it is
 * 0.
 *
 * `path` tells the copies of one piece of source apart. It is "" in the kernel. Inside a helper it has gained
 * "/LINE:COLUMN", the start of the `ast.Call`; in the body of a `const_range` loop, or of a loop over a tuple, it has
 * gained "/#N", where N counts the iterations from 0. Lines are those of the file, and columns are `col_offset`s in the
 * text that was parsed: UTF-8 bytes from 0. */
typedef enum HySiteKind { HY_SITE_ASSIGNMENT, HY_SITE_CHOICE, HY_SITE_RESULT, HY_SITE_EXACT } HySiteKind;

typedef struct HyTypeEntry {
  HySiteKind site;
  const char *path;
  int line, column, end_line, end_column;
  int leaf;
  HyDtype dtype;
  bool is_weak; /* Then `dtype` is HY_INT64, HY_FLOAT64 or HY_BOOL. */
} HyTypeEntry;

/* Emission */

typedef struct HyEmitRequest {
  MlirContext context; /* With the hybrid, func, arith, math, memref and scf dialects loaded. */
  const HyFunction *kernel;
  const HyArgument *arguments; /* In the order of the parameters. */
  int argument_count;
  HyResolver resolver; /* May be zero. */
  bool report_types;   /* For the interpreter. Only then may the kernel call a debugger. */
  bool is_mindspore;   /* Keep the errors of MindSpore's subset. */
  bool can_specialise; /* The caller has the values for any `must_be_constant`. */
} HyEmitRequest;

typedef struct HyArgumentUse {
  int position;          /* Among the function's arguments; -1 for a constant. */
  bool is_written;       /* The kernel may store to it. */
  bool must_be_constant; /* After a failure: emit again with this weak number as HY_ARGUMENT_CONSTANT, or with this
                            tensor's sizes static. */
} HyArgumentUse;

typedef struct HyReturned {
  HyDtype dtype;
  int rank;
  int argument; /* The parameter that is returned, or -1 for a new tensor. */
  int same_as;  /* The first result that is this very tensor: its own position, unless the kernel returns it twice. */
  enum { HY_RETURNS_TENSOR, HY_RETURNS_SCALAR, HY_RETURNS_WEAK, HY_RETURNS_SHAPE } role;
  /* If only a corner of the tensor counts, the later result that holds its shape, as int64. Otherwise 0. */
  int cut_to;
} HyReturned;

/* Everything but the module lives in the diagnostics' arena. */
typedef struct HyEmitted {
  MlirModule module;         /* The caller's to destroy. Null after a failure. */
  HyArgumentUse *parameters; /* One for each parameter, after a failure too. */
  HY_LIST(HyReturned) results;
  bool returns_tuple; /* Otherwise one tensor, or None if there is no result. */
  HY_LIST(HyTypeEntry) types;
} HyEmitted;

bool hy_emit(const HyEmitRequest *request, HyEmitted *emitted, HyDiagnostics *diagnostics);

#endif
