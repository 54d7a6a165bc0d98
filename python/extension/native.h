/* What the files of the extension `hybrid._native` share. Unless it says otherwise, a function needs the GIL, and one
 * that returns false or NULL has set a Python exception. */
#ifndef HY_EXTENSION_NATIVE_H
#define HY_EXTENSION_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#define NPY_TARGET_VERSION NPY_1_23_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL hy_numpy_api
#ifndef HY_DEFINES_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "api/binding.h"

/* module.c */

/* Made when the module is imported. */
typedef struct HyModuleObjects {
  PyTypeObject *function_type, *task_type;
  PyObject *hint_warning;
  PyObject *missing;   /* What a guard expects of a name that is not defined; as an argument, the default. */
  PyObject *allocator; /* NumPy's handle on the memory for outputs. */
} HyModuleObjects;

extern HyModuleObjects hy_module;

/* Raises the library's last error, unless a callback has raised something already. Returns NULL. */
void *hy_raise(void);
/* Library text may quote bytes that are not UTF-8. */
PyObject *hy_decode(const char *text);
/* Appends, and takes the reference. `item` may be NULL. */
bool hy_append_new(PyObject *list, PyObject *item);
/* The end of a heap type's deallocator. */
void hy_free_instance(PyObject *object);

/* function.c */

/* A parsed function. One that `configure` made also has outside names, defaults and compiled code. */
typedef struct HyFunctionObject {
  PyObject base;
  hybrid_kernel *kernel;
  PyObject *names;             /* The parameters', as a tuple. */
  size_t count, by_position;   /* How many there are, and how many come before a `*`. */
  PyObject *defaults;          /* A dict by name, or NULL to use those in the source. */
  PyObject *resolver, *guards; /* Each may be NULL. */
  PyObject *processor;         /* Holds the text of `options.processor`. */
  PyObject *schedule;          /* Holds that of `options.schedule`. */
  PyObject
      *needs; /* What a call must be given besides its arguments: see hybrid._expansion. NULL or None for nothing. */
  PyObject *primal; /* For a derived one, the function whose outside names and options it uses. */
  hybrid_compile_options options;
} HyFunctionObject;

extern PyType_Spec hy_function_spec;

/* Raises an error at the function's `def`. The format is PyUnicode_FromFormat's. Returns false. */
bool hy_refuse(const HyFunctionObject *function, hybrid_status status, const char *format, ...);

/* A stretch of library calls without the GIL. Warnings are issued at its end. */
typedef struct HyCompilation {
  hybrid_compile_options options;
  PyObject *warnings;
  PyThreadState *thread;
} HyCompilation;

void hy_begin_compilation(HyCompilation *compilation, const HyFunctionObject *function);
bool hy_end_compilation(HyCompilation *compilation, hybrid_status status);

/* values.c */

/* Turns Python objects into values. Start from zero. */
typedef struct HyConverter {
  PyObject *kept;    /* A list of what the values point into. */
  PyObject *refusal; /* After a failure with no exception set: what the object is, such as "a dict". */
  hybrid_status status;
} HyConverter;

/* Anything but an array. */
bool hy_convert(HyConverter *converter, PyObject *object, hybrid_value *value);
void hy_converter_clear(HyConverter *converter);
/* False, with no exception, for a dtype that the language lacks. Byte order is ignored. */
bool hy_dtype_from_numpy(PyArray_Descr *descr, DLDataType *dtype);
PyArray_Descr *hy_dtype_to_numpy(DLDataType dtype);
/* The same value as a snapshot, in which every list has become a tuple. It raises nothing. */
bool hy_same_value(PyObject *object, PyObject *snapshot);

/* arguments.c */

enum { HY_INLINE_ARGUMENTS = 8 };

typedef struct HyPassed {
  PyObject *object;    /* NULL for a default in the source. */
  PyArrayObject *copy; /* Stands in for an array that DLPack cannot describe. */
  PyObject *capsule;   /* Holds a tensor that came through `__dlpack__`. */
  bool is_stranger;    /* For a foreign tensor: its library is none of our frameworks. */
  DLTensor tensor;
  int64_t shape[HYBRID_MAX_RANK], strides[HYBRID_MAX_RANK];
} HyPassed;

/* One entry for each parameter. It must not move. */
typedef struct HyCallArguments {
  const HyFunctionObject *function;
  size_t count;
  HyPassed *passed;
  hybrid_value *values;
  HyConverter converter;
  bool has_copies, is_deterministic;
  bool has_strangers, has_framework_tensors; /* Among those on a GPU. */
  void *stream;                              /* Where a call on a GPU will launch. It starts as the default stream. */
  DLDevice device;                           /* That of the first tensor that is not on the CPU, if there is one. */
  HyPassed inline_passed[HY_INLINE_ARGUMENTS];
  hybrid_value inline_values[HY_INLINE_ARGUMENTS];
} HyCallArguments;

/* Matches objects with parameters. `keywords` may be NULL. Whatever it returns, hy_arguments_clear must follow. */
bool hy_arguments_bind(HyCallArguments *arguments, const HyFunctionObject *function, PyObject *positional,
                       PyObject *keywords);
/* The same, for a tuple with an object for each parameter. */
bool hy_arguments_take(HyCallArguments *arguments, const HyFunctionObject *function, PyObject *objects);
/* Such a tuple. */
PyObject *hy_arguments_objects(const HyCallArguments *arguments);
/* False if an object may belong to a framework. */
bool hy_arguments_are_plain(const HyCallArguments *arguments);
/* True if one may be a list of tensors, a record, a function or a complex number. */
bool hy_arguments_may_have_parts(const HyCallArguments *arguments);
/* Fills `values`, with copies where they are needed. */
bool hy_arguments_convert(HyCallArguments *arguments);
/* After that, switches the tensors between the user's own arrays, with strides in bytes, and those that are run on. */
void hy_arguments_show_originals(HyCallArguments *arguments, bool originals);
/* Sets the target to the device that the tensors are on. */
void hy_arguments_aim(const HyCallArguments *arguments, hybrid_compile_options *options);
void hy_arguments_clear(HyCallArguments *arguments);

/* dlpack.c */

static inline bool hy_is_gpu(DLDeviceType type) {
  return type == kDLCUDA || type == kDLCUDAManaged;
}

bool hy_is_foreign_tensor(PyObject *object);
/* Describes `passed->object`, and may set `passed->capsule`. A GPU's tensor is then ready for work on the stream. */
bool hy_read_foreign_tensor(HyPassed *passed, void *stream, bool *read_only);
/* The first element of an array of any kind. */
bool hy_find_data(PyObject *object, void *stream, void **data);
PyObject *hy_shape_to_tuple(const int64_t *shape, int rank);

/* cuda_array.c */

bool hy_has_cuda_array_interface(PyObject *object);
/* Describes `passed->object`, once the work that its producer has queued is done. */
bool hy_read_cuda_array_interface(HyPassed *passed, bool *read_only);

/* outside.c */

/* For HyKernelSettings, with the function as `user`. It takes the GIL. */
bool hy_resolve(void *user, void *scope, const char *name, HyLookup *lookup);
/* 1 if every outside name that was read still has its value, 0 if not, and -1 with an exception. */
int hy_guards_hold(const HyFunctionObject *function);

/* memory.c */

PyObject *hy_create_allocator(void);
/* An uninitialised C-contiguous array. */
PyObject *hy_new_output(const hybrid_result *result);

/* scratch.c */

typedef struct HyScratch {
  PyObject *make; /* Given a number of bytes, makes a tensor of as many. May be NULL. */
  void *stream;
  PyThreadState *thread; /* What the calling thread saved when it gave up the GIL. */
  PyObject *held;        /* NULL or a list, which the caller drops afterwards. */
  hybrid_allocator allocator;
} HyScratch;

/* NULL without `make`. It needs no GIL. */
const hybrid_allocator *hy_scratch_allocator(HyScratch *scratch);

/* call.c */

extern PyType_Spec hy_dispatcher_spec;

/* Finds or compiles code for converted arguments. */
const hybrid_executable *hy_select_code(HyFunctionObject *function, const HyCallArguments *arguments);
/* Refuses a written tensor that is read-only or overlaps another. */
bool hy_check_originals(const hybrid_executable *executable, HyCallArguments *arguments);
/* For `should_stop`, with the state that the thread saved when it gave up the GIL. The exception is left set. */
bool hy_signal_handler_raised(void *thread);

/* task.c */

typedef struct HyTaskObject {
  PyObject base;
  /* Called without the GIL, with `count` C-contiguous tensors. */
  hybrid_status (*run)(const struct HyTaskObject *task, const DLTensor *tensors, const hybrid_run_options *options);
  void (*release)(void *state);
  void *state;
  PyObject *owner;   /* Keeps alive what `state` points to. May be NULL. */
  PyObject *entries; /* For each tensor: its type, and the array that it always is, or None. */
  HyPassed *tensors;
  size_t count, address_count; /* The second counts the tensors that each run supplies. */
  bool has_scratch;            /* The last tensor is only an address. */
  int64_t key;                 /* 0 until it is published. */
  const struct HyTaskObject *next;
} HyTaskObject;

extern PyType_Spec hy_task_spec;

/* With no code yet. */
HyTaskObject *hy_create_task(PyObject *entries);

void hy_task_add_scratch(HyTaskObject *task);

/* These need no GIL. `device` replaces the number of the GPU, unless it is negative. */
const HyTaskObject *hy_find_task(int64_t key);
/* `addresses` may be NULL, for the types alone. */
void hy_task_tensors(const HyTaskObject *task, void *const *addresses, int device, DLTensor *tensors);
hybrid_status hy_run_task(const HyTaskObject *task, void *const *addresses, int device, void *stream,
                          const hybrid_allocator *allocator);

/* tracing.c: methods of `Function` */

/* A Function for each kernel of a built library. */
PyObject *hy_load_library(PyObject *module, PyObject *request);
PyObject *hy_function_outline(PyObject *function, PyObject *objects);
PyObject *hy_function_formulas(PyObject *function, PyObject *objects);
PyObject *hy_function_factors(PyObject *function, PyObject *objects);
PyObject *hy_function_task(PyObject *function, PyObject *request);

/* tune.c */

PyObject *hy_function_tune(PyObject *function, PyObject *request);

/* custom.c */

extern PyMethodDef hy_custom_functions[];

/* xla.c */

PyObject *hy_xla_handlers(PyObject *module, PyObject *arguments);

#endif
