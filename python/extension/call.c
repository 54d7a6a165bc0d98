/* `Dispatcher`, the base class of a kernel: a call that has been compiled never leaves C. */
#include "native.h"

#include <structmember.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { INLINE_OUTPUTS = 4 };

typedef struct Dispatcher {
  PyObject base;
  PyObject *current; /* The function that the subclass's `_refresh` last gave, or NULL. */
  int threads;
} Dispatcher;

typedef struct Outputs {
  size_t count;
  hybrid_result *results;
  DLTensor *tensors;
  PyObject *tuple;
  hybrid_result inline_results[INLINE_OUTPUTS];
  DLTensor inline_tensors[INLINE_OUTPUTS];
} Outputs;

/* Where a call runs. A framework's are Python functions; NumPy has none. */
typedef struct Place {
  PyObject *empty;   /* Given a shape and a dtype's name, makes a C-contiguous tensor. */
  PyObject *touch;   /* Told of each argument that is about to be written. */
  PyObject *scratch; /* Given a number of bytes, makes a temporary on a GPU. */
  hybrid_run_options options;
} Place;

const hybrid_executable *hy_select_code(HyFunctionObject *function, const HyCallArguments *arguments) {
  hybrid_compile_options options = function->options;
  hy_arguments_aim(arguments, &options);
  const hybrid_executable *executable =
      hybrid_private_kernel_find(function->kernel, arguments->values, arguments->count, &options);
  if (executable)
    return executable;
  HyCompilation compilation;
  hy_begin_compilation(&compilation, function);
  hy_arguments_aim(arguments, &compilation.options);
  hybrid_status status =
      hybrid_kernel_select(function->kernel, arguments->values, arguments->count, &compilation.options, &executable);
  return hy_end_compilation(&compilation, status) ? executable : NULL;
}

/* A copy overlaps nothing, so the rule is applied to the user's arrays. */
bool hy_check_originals(const hybrid_executable *executable, HyCallArguments *arguments) {
  hy_arguments_show_originals(arguments, true);
  hybrid_status status = hybrid_private_executable_check_writes(executable, arguments->values);
  hy_arguments_show_originals(arguments, false);
  return !status || hy_raise();
}

static bool write_back(const hybrid_executable *executable, const HyCallArguments *arguments) {
  for (size_t position = 0; position < arguments->count; position++) {
    const HyPassed *passed = &arguments->passed[position];
    if (passed->copy && hybrid_executable_writes(executable, position) &&
        PyArray_CopyInto((PyArrayObject *)passed->object, passed->copy) < 0)
      return false;
  }
  return true;
}

static bool announce_writes(const hybrid_executable *executable, const HyCallArguments *arguments, PyObject *touch) {
  for (size_t position = 0; position < arguments->count; position++) {
    if (!hybrid_executable_writes(executable, position))
      continue;
    PyObject *reply = PyObject_CallFunctionObjArgs(touch, arguments->passed[position].object, NULL);
    if (!reply)
      return false;
    Py_DECREF(reply);
  }
  return true;
}

static PyObject *new_foreign_output(const hybrid_result *result, PyObject *empty, void *stream, void **data) {
  PyObject *tensor = PyObject_CallFunction(empty, "Ns", hy_shape_to_tuple(result->shape, result->ndim),
                                           hybrid_dtype_name(result->dtype));
  if (tensor && !hy_find_data(tensor, stream, data))
    Py_CLEAR(tensor);
  return tensor;
}

static PyObject *create_output(Outputs *outputs, size_t position, const HyCallArguments *arguments, PyObject *empty) {
  hybrid_result *result = &outputs->results[position];
  if (result->argument >= 0)
    return Py_NewRef(arguments->passed[result->argument].object);
  if ((size_t)result->same_as != position)
    return Py_NewRef(PyTuple_GetItem(outputs->tuple, result->same_as));
  if (!empty && hy_is_gpu(arguments->device.device_type)) {
    hy_refuse(arguments->function, HYBRID_VALUE_ERROR,
              "output %zu cannot be made on a GPU for tensors of an unknown library; pass PyTorch's, JAX's or CuPy's, "
              "or write the result to an argument",
              position);
    return NULL;
  }
  void *data = NULL;
  PyObject *array = empty ? new_foreign_output(result, empty, arguments->stream, &data) : hy_new_output(result);
  if (array) {
    outputs->tensors[position] = (DLTensor){.data = empty ? data : PyArray_DATA((PyArrayObject *)array),
                                            .device = empty ? arguments->device : (DLDevice){kDLCPU, 0},
                                            .ndim = result->ndim,
                                            .dtype = result->dtype,
                                            .shape = result->shape};
  } else if (PyErr_ExceptionMatches(PyExc_MemoryError)) {
    PyErr_Clear();
    hy_refuse(arguments->function, HYBRID_MEMORY_ERROR, "cannot allocate %zu bytes for output %zu", result->bytes,
              position);
  }
  return array;
}

/* Whatever it returns, clear_outputs must follow. */
static bool create_outputs(Outputs *outputs, const hybrid_executable *executable, const HyCallArguments *arguments,
                           PyObject *empty) {
  size_t count = outputs->count = hybrid_executable_result_count(executable);
  outputs->tuple = NULL;
  outputs->results = count <= INLINE_OUTPUTS ? outputs->inline_results : PyMem_Calloc(count, sizeof(hybrid_result));
  outputs->tensors = count <= INLINE_OUTPUTS ? outputs->inline_tensors : PyMem_Calloc(count, sizeof(DLTensor));
  if (!outputs->results || !outputs->tensors)
    return PyErr_NoMemory() != NULL;
  if (hybrid_executable_infer(executable, arguments->values, arguments->count, outputs->results))
    return hy_raise() != NULL;
  outputs->tuple = PyTuple_New((Py_ssize_t)count);
  for (size_t position = 0; outputs->tuple && position < count; position++) {
    PyObject *output = create_output(outputs, position, arguments, empty);
    if (!output || PyTuple_SetItem(outputs->tuple, (Py_ssize_t)position, output) < 0)
      return false;
  }
  return outputs->tuple != NULL;
}

static void clear_outputs(Outputs *outputs) {
  Py_XDECREF(outputs->tuple);
  if (outputs->count > INLINE_OUTPUTS) {
    PyMem_Free(outputs->results);
    PyMem_Free(outputs->tensors);
  }
}

/* Runs Python's handlers of pending signals, and leaves their exception set. Only the main thread may run them. Another
 * does not even take the GIL, which would end it in the middle of the kernel if the interpreter were shutting down. */
bool hy_signal_handler_raised(void *thread) {
  if (syscall(SYS_gettid) != getpid())
    return false;
  PyEval_RestoreThread(thread);
  bool has_raised = PyErr_Occurred() || PyErr_CheckSignals() < 0;
  PyEval_SaveThread();
  return has_raised;
}

/* As Python's `print` does, to whatever `sys.stdout` is now. It leaves an exception set, which stops the call. */
static bool write_to_python(void *thread, const char *text, size_t length) {
  PyEval_RestoreThread(thread);
  PyObject *file = PyErr_Occurred() ? NULL : Py_XNewRef(PySys_GetObject("stdout"));
  if (file && file != Py_None)
    Py_XDECREF(
        length ? PyObject_CallMethod(file, "write", "(N)", PyUnicode_DecodeUTF8(text, (Py_ssize_t)length, "replace"))
               : PyObject_CallMethod(file, "flush", NULL));
  Py_XDECREF(file);
  bool is_written = !PyErr_Occurred();
  PyEval_SaveThread();
  return is_written;
}

/* An unknown library cannot be made to wait for our stream. It would read what we have yet to write, or reuse what we
 * have yet to read, so the call waits instead. A place that was given only such tensors is that library's own. */
static bool must_wait(const HyCallArguments *arguments, const Place *place) {
  return arguments->has_strangers && (!place->empty || arguments->has_framework_tensors);
}

static bool run(const hybrid_executable *executable, const HyCallArguments *arguments, const Outputs *outputs,
                const Place *place) {
  if (place->touch && !announce_writes(executable, arguments, place->touch))
    return false;
  PyThreadState *thread = PyEval_SaveThread();
  hybrid_run_options options = place->options;
  options.should_stop = hy_signal_handler_raised;
  options.user = thread;
  HyScratch scratch = {place->scratch, options.stream, thread};
  options.allocator = hy_scratch_allocator(&scratch);
  HyOutput output = hybrid_private_redirect_output((HyOutput){write_to_python, thread});
  hybrid_status status = hybrid_executable_run(executable, arguments->values, arguments->count, outputs->tensors,
                                               outputs->count, &options);
  hybrid_private_redirect_output(output);
  if (must_wait(arguments, place)) {
    hybrid_status waited = hybrid_private_wait_for_stream(arguments->device.device_id, options.stream);
    status = status ? status : waited;
  }
  PyEval_RestoreThread(thread);
  Py_XDECREF(scratch.held);
  return (!status && !PyErr_Occurred()) || hy_raise();
}

/* The corner of the array that has that shape. */
static PyObject *cut(PyObject *array, PyObject *shape) {
  PyObject *sizes = PyObject_CallMethod(shape, "tolist", NULL);
  PyObject *index = sizes ? PyTuple_New(PyList_Size(sizes)) : NULL;
  for (Py_ssize_t axis = 0; index && axis < PyTuple_Size(index); axis++) {
    PyObject *slice = PySlice_New(NULL, PyList_GetItem(sizes, axis), NULL);
    if (!slice || PyTuple_SetItem(index, axis, slice) < 0)
      Py_CLEAR(index);
  }
  PyObject *corner = index ? PyObject_GetItem(array, index) : NULL;
  Py_XDECREF(sizes);
  Py_XDECREF(index);
  return corner;
}

/* A framework's scalar stays a tensor, which can be on a GPU and have a gradient. */
static PyObject *present(const hybrid_executable *executable, PyObject *outputs, size_t position) {
  HyPresentation how = hybrid_private_executable_presentation(executable, position);
  PyObject *output = PyTuple_GetItem(outputs, (Py_ssize_t)position);
  if (how.cut_to)
    return cut(output, PyTuple_GetItem(outputs, how.cut_to));
  if (!how.is_scalar || !PyArray_Check(output))
    return Py_NewRef(output);
  return how.is_weak ? PyObject_CallMethod(output, "item", NULL) : PyArray_Return((PyArrayObject *)Py_NewRef(output));
}

static PyObject *present_all(const hybrid_executable *executable, const Outputs *outputs) {
  size_t count = outputs->count;
  while (count && hybrid_private_executable_presentation(executable, count - 1).is_hidden)
    count--;
  if (!hybrid_executable_returns_tuple(executable))
    return count ? present(executable, outputs->tuple, 0) : Py_NewRef(Py_None);
  PyObject *results = PyTuple_New((Py_ssize_t)count);
  for (size_t position = 0; results && position < count; position++) {
    PyObject *result = present(executable, outputs->tuple, position);
    if (!result || PyTuple_SetItem(results, (Py_ssize_t)position, result) < 0)
      Py_CLEAR(results);
  }
  return results;
}

static PyObject *call_with(HyFunctionObject *function, HyCallArguments *arguments, const Place *place) {
  const hybrid_executable *executable = hy_select_code(function, arguments);
  if (!executable || (arguments->has_copies && !hy_check_originals(executable, arguments)))
    return NULL;
  Outputs outputs;
  PyObject *returned = NULL;
  if (create_outputs(&outputs, executable, arguments, place->empty) && run(executable, arguments, &outputs, place) &&
      (!arguments->has_copies || write_back(executable, arguments)))
    returned = present_all(executable, &outputs);
  clear_outputs(&outputs);
  return returned;
}

/* The function that was configured for the present values of the outside names. */
static HyFunctionObject *current_function(Dispatcher *self) {
  PyObject *function = Py_XNewRef(self->current);
  int is_current = function ? hy_guards_hold((HyFunctionObject *)function) : 0;
  if (is_current > 0)
    return (HyFunctionObject *)function;
  Py_XDECREF(function);
  function = is_current == 0 ? PyObject_CallMethod(&self->base, "_refresh", NULL) : NULL;
  if (function && !Py_IS_TYPE(function, hy_module.function_type)) {
    Py_CLEAR(function);
    PyErr_SetString(PyExc_TypeError, "_refresh must return a Function");
  }
  PyObject *stale = self->current;
  self->current = Py_XNewRef(function);
  Py_XDECREF(stale);
  return (HyFunctionObject *)function;
}

/* Python may know what a refused call lacks. */
static PyObject *call_again(PyObject *object, const HyCallArguments *arguments) {
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  PyErr_NormalizeException(&type, &error, &traceback);
  PyObject *reply = PyObject_CallMethod(object, "_mends", "(O)", error);
  int can_mend = reply ? PyObject_IsTrue(reply) : -1;
  Py_XDECREF(reply);
  if (!can_mend) {
    PyErr_Restore(type, error, traceback);
    return NULL;
  }
  Py_XDECREF(type);
  Py_XDECREF(error);
  Py_XDECREF(traceback);
  return can_mend > 0 ? PyObject_CallMethod(object, "_call_flat", "(N)", hy_arguments_objects(arguments)) : NULL;
}

static PyObject *call(PyObject *object, PyObject *positional, PyObject *keywords) {
  Dispatcher *self = (Dispatcher *)object;
  HyFunctionObject *function = current_function(self);
  if (!function)
    return NULL;
  HyCallArguments arguments;
  PyObject *returned = NULL;
  Place place = {.options = HYBRID_RUN_OPTIONS};
  place.options.threads = self->threads;
  if (hy_arguments_bind(&arguments, function, positional, keywords)) {
    if ((function->needs && function->needs != Py_None) || hy_arguments_may_have_parts(&arguments))
      returned = PyObject_CallMethod(object, "_call_flat", "(N)", hy_arguments_objects(&arguments));
    else if (!hy_arguments_are_plain(&arguments))
      returned = PyObject_CallMethod(object, "_dispatch", "(N)", hy_arguments_objects(&arguments));
    else if (hy_arguments_convert(&arguments))
      returned = call_with(function, &arguments, &place);
    if (!returned && PyErr_ExceptionMatches(PyExc_ValueError))
      returned = call_again(object, &arguments);
  }
  hy_arguments_clear(&arguments);
  Py_DECREF(&function->base);
  return returned;
}

/* A call that a framework has prepared: (an object for each parameter, empty, touch, stream, deterministic). */
static PyObject *launch(PyObject *object, PyObject *request) {
  Dispatcher *self = (Dispatcher *)object;
  Place place = {.options = HYBRID_RUN_OPTIONS};
  PyObject *objects;
  unsigned long long stream = 0;
  int is_deterministic = false;
  if (!PyArg_ParseTuple(request, "OOOKp|O", &objects, &place.empty, &place.touch, &stream, &is_deterministic,
                        &place.scratch))
    return NULL;
  place.empty = place.empty == Py_None ? NULL : place.empty;
  place.scratch = place.scratch == Py_None ? NULL : place.scratch;
  place.touch = place.touch == Py_None ? NULL : place.touch;
  place.options.stream = (void *)(uintptr_t)stream;
  place.options.threads = self->threads;
  HyFunctionObject *function = current_function(self);
  if (!function)
    return NULL;
  HyCallArguments arguments;
  PyObject *returned = NULL;
  bool is_taken = hy_arguments_take(&arguments, function, objects);
  arguments.stream = place.options.stream;
  arguments.is_deterministic = is_deterministic;
  if (is_taken && hy_arguments_convert(&arguments))
    returned = call_with(function, &arguments, &place);
  hy_arguments_clear(&arguments);
  Py_DECREF(&function->base);
  return returned;
}

static PyObject *get_current(PyObject *object, void *Py_UNUSED(closure)) {
  return (PyObject *)current_function((Dispatcher *)object);
}

static PyObject *get_graph_key(PyObject *object, void *Py_UNUSED(closure)) {
  return PyObject_CallMethod(object, "_find_graph_key", NULL);
}

static int traverse(PyObject *object, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(object));
  Py_VISIT(((Dispatcher *)object)->current);
  return 0;
}

static int clear(PyObject *object) {
  Py_CLEAR(((Dispatcher *)object)->current);
  return 0;
}

static void deallocate(PyObject *object) {
  PyObject_GC_UnTrack(object);
  clear(object);
  hy_free_instance(object);
}

static PyMemberDef members[] = {{"_threads", T_INT, offsetof(Dispatcher, threads), 0, NULL}, {0}};

static PyGetSetDef properties[] = {{"_current", get_current}, {"_graph_key", get_graph_key}, {0}};

static PyMethodDef methods[] = {{"_launch", launch, METH_VARARGS, NULL}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_call, call},       {Py_tp_traverse, traverse}, {Py_tp_clear, clear},     {Py_tp_dealloc, deallocate},
    {Py_tp_members, members}, {Py_tp_getset, properties}, {Py_tp_methods, methods}, {0}};

PyType_Spec hy_dispatcher_spec = {"hybrid._native.Dispatcher", sizeof(Dispatcher), 0,
                                  Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
