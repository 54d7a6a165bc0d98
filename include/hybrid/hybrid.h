/* The C API of hybrid, a compiler for tensor operators written as plain Python loops.
 *
 *   hybrid_kernel      a function in parsed source, generic in its arguments
 *   hybrid_program     a kernel for one signature, in the `hybrid` dialect: print it, explain it, export it, compile it
 *   hybrid_executable  machine code in this process
 *
 * Errors. A function that can fail returns a status, leaves its results null, and describes the failure in
 * hybrid_last_error(). Nothing here exits or prints.
 *
 * Lifetimes. Arguments are read only during the call. An object may outlive the one it was made from, unless its
 * function says "borrowed". Every destroy function accepts NULL.
 *
 * Threads. Any thread may call any function, on the same object at once, except to destroy it. A forked child may go on
 * using every object.
 *
 * Options. Start from the HYBRID_..._OPTIONS initialiser, or pass NULL for the defaults. Later versions add fields only
 * at the end, and `struct_size` tells them which ones the caller knows. */
#ifndef HYBRID_HYBRID_H
#define HYBRID_HYBRID_H

#include <dlpack/dlpack.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HYBRID_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

enum {
  HYBRID_MAX_RANK = 8,
  HYBRID_DL_BOOL = 6 /* kDLBool, which DLPack's header has only from 0.8. It has 8 bits. */
};

typedef struct hybrid_kernel hybrid_kernel;
typedef struct hybrid_program hybrid_program;
typedef struct hybrid_executable hybrid_executable;
typedef struct hybrid_explanation hybrid_explanation;

/* Such as "0.1.0". */
HYBRID_API const char *hybrid_version(void);

/* Frees text that a function here returned as `char *`. */
HYBRID_API void hybrid_text_destroy(char *text);

/* ---- Errors ---- */

/* Named after the Python exceptions that they become. */
typedef enum hybrid_status {
  HYBRID_OK,
  HYBRID_SYNTAX_ERROR,
  HYBRID_TYPE_ERROR,
  HYBRID_VALUE_ERROR,
  HYBRID_INDEX_ERROR,
  HYBRID_ZERO_DIVISION_ERROR,
  HYBRID_ASSERTION_ERROR,
  HYBRID_MEMORY_ERROR,
  HYBRID_RUNTIME_ERROR,
  HYBRID_OS_ERROR
} hybrid_status;

/* The exception's name, such as "ValueError"; "OK" for success. */
HYBRID_API const char *hybrid_status_name(hybrid_status status);

typedef struct hybrid_error {
  hybrid_status status;
  const char *message; /* For the user: place, cause, source line and caret of each error. No final newline. */
  /* The parts of the first error. The text is empty and the numbers are 0 where they are not known. */
  const char *cause;
  const char *file;
  const char *source_line;
  int line;   /* From 1. */
  int column; /* From 1, in characters. */
} hybrid_error;

/* The calling thread's latest failure. Never NULL; valid until that thread's next call that can fail. */
HYBRID_API const hybrid_error *hybrid_last_error(void);

/* ---- Values ---- */

/* NumPy's names: "bool", "int8" to "uint64", "float16", "bfloat16", "float32", "float64". NULL for any other type. */
HYBRID_API const char *hybrid_dtype_name(DLDataType dtype);
HYBRID_API bool hybrid_dtype_from_name(const char *name, DLDataType *dtype);

typedef enum hybrid_value_kind {
  HYBRID_VALUE_DEFAULT, /* The parameter's default in the source. So is any parameter past the last value. */
  HYBRID_VALUE_TENSOR,  /* One of rank 0 also serves as a typed scalar. */
  HYBRID_VALUE_INT,
  HYBRID_VALUE_FLOAT,
  HYBRID_VALUE_BOOL,
  HYBRID_VALUE_SCALAR, /* A typed number, where the three before it are weak. */
  HYBRID_VALUE_NONE,
  HYBRID_VALUE_STRING,
  HYBRID_VALUE_DTYPE,
  HYBRID_VALUE_TUPLE /* Of anything but tensors and defaults. */
} hybrid_value_kind;

/* An argument of a kernel. */
typedef struct hybrid_value {
  hybrid_value_kind kind;
  bool read_only; /* For a tensor: a kernel that may write it is refused. */
  union {
    const DLTensor *tensor; /* Any strides. On the CPU, any alignment; on a GPU, that of its elements. */
    int64_t integer;
    double real;
    bool boolean;
    const char *string;
    DLDataType dtype;
    struct {
      DLDataType dtype;
      uint64_t bits; /* The element as it lies in memory, in the low bits. */
    } scalar;
    struct {
      const struct hybrid_value *items;
      size_t count;
    } tuple;
  } as;
} hybrid_value;

/* ---- Kernels ---- */

typedef struct hybrid_source_options {
  size_t struct_size;
  const char *file; /* For messages. The default is "<string>". */
  const char *name; /* The function. The default is the only decorated kernel or, with none, the last function. */
  int first_line;   /* The number of the text's first line. The default is 1. */
  bool is_decoded;  /* The text is UTF-8, whatever its coding line says. By default it is the bytes of a file. */
} hybrid_source_options;
#define HYBRID_SOURCE_OPTIONS {sizeof(hybrid_source_options), NULL, NULL, 1, false}

/* Parses Python source. The kernel's body is checked only once its arguments are known. */
HYBRID_API hybrid_status hybrid_kernel_create(const char *source, size_t length, const hybrid_source_options *options,
                                              hybrid_kernel **kernel);
HYBRID_API void hybrid_kernel_destroy(hybrid_kernel *kernel);

/* The names are borrowed from the kernel. */
HYBRID_API const char *hybrid_kernel_name(const hybrid_kernel *kernel);
HYBRID_API size_t hybrid_kernel_parameter_count(const hybrid_kernel *kernel);
/* NULL past the last parameter. */
HYBRID_API const char *hybrid_kernel_parameter_name(const hybrid_kernel *kernel, size_t position);

/* ---- Programs ---- */

typedef enum hybrid_target { HYBRID_TARGET_CPU, HYBRID_TARGET_CUDA } hybrid_target;

typedef struct hybrid_compile_options {
  size_t struct_size;
  hybrid_target target;
  /* LLVM's name for a CPU or GPU, such as "x86-64-v3" or "sm_90". The default is this machine's, or "sm_80" if it has
   * no GPU. */
  const char *processor;
  /* Gets each warning, in the form of hybrid_error.message, on the calling thread before the call returns. */
  void (*on_warning)(void *user, const char *message, const char *file, int line);
  void *user;
  /* On a GPU: a run never waits to learn whether its checks passed, and a later run reports a fault instead. */
  bool defer_checks;
} hybrid_compile_options;
#define HYBRID_COMPILE_OPTIONS {sizeof(hybrid_compile_options), HYBRID_TARGET_CPU, NULL, NULL, NULL, false}

/* For a signature such as "float32[M,K], float32[K,64], float". Its tensors are C-contiguous. */
HYBRID_API hybrid_status hybrid_program_from_signature(const hybrid_kernel *kernel, const char *signature,
                                                       hybrid_program **program);
/* For the types, sizes, strides and integers of these arguments. Tensor data is not read. */
HYBRID_API hybrid_status hybrid_program_from_arguments(const hybrid_kernel *kernel, const hybrid_value *arguments,
                                                       size_t count, hybrid_program **program);
/* From a module in the `hybrid` dialect that holds one function. Of the options, only `file` is read. */
HYBRID_API hybrid_status hybrid_program_from_dialect(const char *text, size_t length,
                                                     const hybrid_source_options *options, hybrid_program **program);
HYBRID_API void hybrid_program_destroy(hybrid_program *program);

typedef struct hybrid_vjp_options {
  size_t struct_size;
  const size_t *wanted; /* The parameters whose gradients to return, in this order. The default is each float tensor. */
  size_t wanted_count;
} hybrid_vjp_options;
#define HYBRID_VJP_OPTIONS {sizeof(hybrid_vjp_options), NULL, 0}

/* The vector-Jacobian product, named NAME_vjp. It takes the program's arguments and then, for each result that holds
 * floats, a C-contiguous cotangent of that result's dtype and shape. It returns the gradients as new tensors, writes no
 * argument, and may itself be differentiated. */
HYBRID_API hybrid_status hybrid_program_vjp(hybrid_program *program, const hybrid_vjp_options *options,
                                            hybrid_program **gradient);

typedef enum hybrid_stage {
  HYBRID_STAGE_HYBRID,    /* MLIR: the source's loops. */
  HYBRID_STAGE_AFFINE,    /* MLIR: affine loops, with checks proved or placed. */
  HYBRID_STAGE_SCHEDULED, /* MLIR: tiled, vectorised and threaded. */
  HYBRID_STAGE_LLVM,      /* Optimised LLVM IR; for a GPU, that of its kernels. */
  HYBRID_STAGE_ASM,       /* The target's assembly. */
  HYBRID_STAGE_PTX        /* A GPU's assembly, whatever the target. */
} hybrid_stage;

/* With `locations`, MLIR shows each operation's place in the source, and so keeps it when it is parsed again. */
HYBRID_API hybrid_status hybrid_program_emit(hybrid_program *program, hybrid_stage stage, bool locations,
                                             const hybrid_compile_options *options, char **text);

/* Writes a shared library or an object file, as `path` ends in ".so" or ".o", and a header beside it. A library is
 * linked by $CC or cc. A failure leaves no partial file. */
HYBRID_API hybrid_status hybrid_program_export(hybrid_program *program, const char *path,
                                               const hybrid_compile_options *options);

/* Translates MLIR in the `llvm` dialect, as `hybrid-opt --hybrid-cpu-pipeline` prints it, to LLVM IR. Of the options,
 * only `file` is read. */
HYBRID_API hybrid_status hybrid_translate_to_llvm(const char *text, size_t length, const hybrid_source_options *options,
                                                  char **llvm);
/* The same from `hybrid-opt --hybrid-gpu-pipeline` to PTX. It needs no GPU. */
HYBRID_API hybrid_status hybrid_translate_to_ptx(const char *text, size_t length, const hybrid_source_options *options,
                                                 char **ptx);

/* ---- Explanations ---- */

/* What became of one loop in the source. */
typedef struct hybrid_loop {
  const char *file;
  int line;
  const char *variable;
  bool parallel;
  int vector_lanes;   /* 0 if it is not vectorised. */
  int64_t tile;       /* The iterations in a cache tile; 0 if it is not tiled. */
  const char *reason; /* Why it is not parallel or not vectorised; may be empty. */
} hybrid_loop;

HYBRID_API hybrid_status hybrid_program_explain(hybrid_program *program, const hybrid_compile_options *options,
                                                hybrid_explanation **explanation);
HYBRID_API void hybrid_explanation_destroy(hybrid_explanation *explanation);

/* The source, with what happened to each loop and the checks left at run time. Borrowed, and ends with a newline. */
HYBRID_API const char *hybrid_explanation_text(const hybrid_explanation *explanation);
/* Borrowed, and in source order. NULL past the last loop. */
HYBRID_API const hybrid_loop *hybrid_explanation_loop(const hybrid_explanation *explanation, size_t position);

/* ---- Executables ---- */

/* Compiles, or loads the code from the disk cache. Warnings are repeated on a cache hit. */
HYBRID_API hybrid_status hybrid_program_compile(hybrid_program *program, const hybrid_compile_options *options,
                                                hybrid_executable **executable);
HYBRID_API void hybrid_executable_destroy(hybrid_executable *executable);

/* Finds code that the kernel has for these arguments and options, or compiles it. The first few shapes each get code of
 * their own; after them, a size, stride or integer that has changed is left to run time. The executable is borrowed
 * from the kernel. */
HYBRID_API hybrid_status hybrid_kernel_select(hybrid_kernel *kernel, const hybrid_value *arguments, size_t count,
                                              const hybrid_compile_options *options,
                                              const hybrid_executable **executable);

/* How many tensors the kernel returns. */
HYBRID_API size_t hybrid_executable_result_count(const hybrid_executable *executable);
/* False if its `return` names one tensor alone, or nothing. */
HYBRID_API bool hybrid_executable_returns_tuple(const hybrid_executable *executable);
/* True if it may write the argument at that position. */
HYBRID_API bool hybrid_executable_writes(const hybrid_executable *executable, size_t position);

typedef struct hybrid_result {
  DLDataType dtype;
  int ndim;
  int64_t shape[HYBRID_MAX_RANK];
  int argument; /* The position of the argument that is returned here, or -1. */
  int same_as;  /* The first result that is this very tensor: its own position, unless it is returned twice. */
  size_t bytes; /* The memory to supply. 0 for an empty tensor, an argument or a repeat. */
} hybrid_result;

/* Describes each result for these arguments, without running the kernel or reading tensor data. */
HYBRID_API hybrid_status hybrid_executable_infer(const hybrid_executable *executable, const hybrid_value *arguments,
                                                 size_t count, hybrid_result *results);

typedef struct hybrid_run_options {
  size_t struct_size;
  void *stream; /* The device's stream. On a CPU it is not read, and the run is over when the call returns. */
  int threads;  /* The most CPU threads to use. The default, 0, follows OMP_NUM_THREADS. */
} hybrid_run_options;
#define HYBRID_RUN_OPTIONS {sizeof(hybrid_run_options), NULL, 0}

/* Runs the kernel. `outputs` has an entry for each result: a C-contiguous tensor of the inferred type and shape, whose
 * contents do not matter. The entry of a returned argument or of a repeat is not read.
 *
 * Nothing is written if an argument does not fit the executable, or if a tensor that may be written shares an element
 * with another or with itself. After a fault in the kernel, written tensors hold unspecified values.
 *
 * For HYBRID_TARGET_CUDA all tensors are on one GPU, and the work is queued on the stream, in that device's primary
 * context. The call waits only for checks that are neither proved nor deferred; capturing a graph defers them. */
HYBRID_API hybrid_status hybrid_executable_run(const hybrid_executable *executable, const hybrid_value *arguments,
                                               size_t count, const DLTensor *outputs, size_t output_count,
                                               const hybrid_run_options *options);

/* ---- Users' libraries ---- */

/* A function with MindSpore's `aot` signature, and its optional NAMEInit and NAMEInferShape:
 *
 *   int NAME(int nparam, void **params, int *ndims, int64_t **shapes, const char **dtypes, void *stream, void *extra)
 *
 * `extra` is an AotExtra from <hybrid/custom_aot_extra.h>. A non-zero return or a C++ exception becomes
 * HYBRID_RUNTIME_ERROR. */
typedef struct hybrid_aot hybrid_aot;
/* Such a function, initialised for one set of shapes, dtypes and attributes. */
typedef struct hybrid_aot_instance hybrid_aot_instance;

typedef struct hybrid_attribute {
  const char *name;
  hybrid_value value; /* A number, a bool, a string, or a tuple of numbers or of such tuples. */
} hybrid_attribute;

/* `path` is a shared library, or a ".c", ".cc", ".cpp" or ".cu" file, which is compiled or found in the disk cache. The
 * library is never unloaded. */
HYBRID_API hybrid_status hybrid_aot_load(const char *path, const char *function, hybrid_aot **aot);
HYBRID_API void hybrid_aot_destroy(hybrid_aot *aot);

/* Asks NAMEInferShape for the output's shape. `shape` has room for HYBRID_MAX_RANK sizes. Tensor data is not read. */
HYBRID_API hybrid_status hybrid_aot_infer(const hybrid_aot *aot, const DLTensor *inputs, size_t count,
                                          const hybrid_attribute *attributes, size_t attribute_count, int *ndim,
                                          int64_t *shape);

/* Runs NAMEInit, if there is one. `tensors` are the inputs and then the outputs; their data is not read. */
HYBRID_API hybrid_status hybrid_aot_instantiate(const hybrid_aot *aot, const DLTensor *tensors, size_t count,
                                                const hybrid_attribute *attributes, size_t attribute_count,
                                                hybrid_aot_instance **instance);
HYBRID_API void hybrid_aot_instance_destroy(hybrid_aot_instance *instance);
/* The bytes in all the workspaces that NAMEInit asked for, each rounded up to 512. */
HYBRID_API size_t hybrid_aot_instance_workspace(const hybrid_aot_instance *instance);

/* Calls the function on C-contiguous tensors of the instance's dtypes and shapes, and on the options' stream.
 * `workspace` is on their device; on a CPU it may be NULL, and is then allocated for the call. Calls of an instance
 * that has kernel data take turns. */
HYBRID_API hybrid_status hybrid_aot_instance_run(hybrid_aot_instance *instance, const DLTensor *tensors, size_t count,
                                                 void *workspace, const hybrid_run_options *options);

/* ---- The cache ---- */

/* In this process: how many executables were compiled, and how many were loaded from the disk cache instead. */
HYBRID_API uint64_t hybrid_cache_compiles(void);
HYBRID_API uint64_t hybrid_cache_disk_hits(void);

#ifdef __cplusplus
}
#endif

#endif
