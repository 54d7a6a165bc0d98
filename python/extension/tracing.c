/* What a framework asks of a kernel while it traces: the results' types, and a task to run later. */
#include "native.h"

typedef struct KernelCall {
  const hybrid_executable *executable;
  size_t result_count;
  hybrid_result *results;
  HyCallArguments arguments;
} KernelCall;

static void release_call(void *state) {
  KernelCall *call = state;
  hy_arguments_clear(&call->arguments);
  PyMem_Free(call->results);
  PyMem_Free(call);
}

static bool infer_results(KernelCall *call, HyFunctionObject *function) {
  call->executable = hy_select_code(function, &call->arguments);
  if (!call->executable)
    return false;
  call->result_count = hybrid_executable_result_count(call->executable);
  call->results = PyMem_Calloc(call->result_count + 1, sizeof *call->results);
  if (!call->results)
    return PyErr_NoMemory() != NULL;
  return !hybrid_executable_infer(call->executable, call->arguments.values, call->arguments.count, call->results) ||
         hy_raise();
}

static bool has_known_shapes(const KernelCall *call, const HyFunctionObject *function) {
  for (size_t position = 0; position < call->result_count; position++)
    if (hybrid_private_executable_presentation(call->executable, position).cut_to)
      return hy_refuse(function, HYBRID_TYPE_ERROR, HY_CUT_RESULT_CAUSE);
  return true;
}

static KernelCall *create_call(PyObject *function, PyObject *objects) {
  KernelCall *call = PyMem_Calloc(1, sizeof *call);
  if (!call)
    return (KernelCall *)PyErr_NoMemory();
  if (hy_arguments_take(&call->arguments, (HyFunctionObject *)function, objects) &&
      hy_arguments_convert(&call->arguments) && infer_results(call, (HyFunctionObject *)function) &&
      has_known_shapes(call, (HyFunctionObject *)function))
    return call;
  release_call(call);
  return NULL;
}

static PyObject *list_results(const KernelCall *call) {
  PyObject *list = PyList_New(0);
  for (const hybrid_result *result = call->results; list && result < call->results + call->result_count; result++)
    if (!hy_append_new(list, Py_BuildValue("Nsii", hy_shape_to_tuple(result->shape, result->ndim),
                                           hybrid_dtype_name(result->dtype), result->argument, result->same_as)))
      Py_CLEAR(list);
  return list;
}

static PyObject *list_written(const KernelCall *call) {
  PyObject *list = PyList_New(0);
  for (size_t position = 0; list && position < call->arguments.count; position++)
    if (hybrid_executable_writes(call->executable, position) && !hy_append_new(list, PyLong_FromSize_t(position)))
      Py_CLEAR(list);
  return list;
}

static bool has_data(const HyCallArguments *arguments) {
  for (size_t position = 0; position < arguments->count; position++)
    if (arguments->values[position].kind == HYBRID_VALUE_TENSOR && arguments->values[position].as.tensor->data)
      return true;
  return false;
}

PyObject *hy_function_outline(PyObject *function, PyObject *objects) {
  KernelCall *call = create_call(function, objects);
  if (!call)
    return NULL;
  PyObject *outline = NULL;
  if (!has_data(&call->arguments) || hy_check_originals(call->executable, &call->arguments))
    outline = Py_BuildValue("NNN", list_results(call), list_written(call),
                            PyBool_FromLong(hybrid_executable_returns_tuple(call->executable)));
  release_call(call);
  return outline;
}

typedef hybrid_status Report(const hybrid_kernel *kernel, const hybrid_value *arguments, size_t count, char **json);

static PyObject *ask_for_json(PyObject *function, PyObject *objects, Report *report) {
  HyCallArguments arguments;
  PyObject *reply = NULL;
  if (hy_arguments_take(&arguments, (HyFunctionObject *)function, objects) && hy_arguments_convert(&arguments)) {
    HyCompilation compilation;
    char *json = NULL;
    hy_begin_compilation(&compilation, arguments.function);
    hybrid_status status = report(arguments.function->kernel, arguments.values, arguments.count, &json);
    reply = hy_end_compilation(&compilation, status) ? hy_decode(json) : NULL;
    hybrid_text_destroy(json);
  }
  hy_arguments_clear(&arguments);
  return reply;
}

PyObject *hy_function_formulas(PyObject *function, PyObject *objects) {
  return ask_for_json(function, objects, hybrid_private_kernel_formulas);
}

PyObject *hy_function_factors(PyObject *function, PyObject *objects) {
  return ask_for_json(function, objects, hybrid_private_kernel_factors);
}

/* The tensors are the kernel's own arguments, then its new results. */
static hybrid_status run_call(const HyTaskObject *task, const DLTensor *tensors, const hybrid_run_options *options) {
  const KernelCall *call = task->state;
  hybrid_value values[call->arguments.count + 1];
  DLTensor outputs[call->result_count + 1];
  for (size_t position = 0; position < call->arguments.count; position++) {
    values[position] = call->arguments.values[position];
    if (values[position].kind == HYBRID_VALUE_TENSOR)
      values[position].as.tensor = tensors++;
  }
  for (size_t position = 0; position < call->result_count; position++) {
    bool is_new = call->results[position].argument < 0 && (size_t)call->results[position].same_as == position;
    outputs[position] = is_new ? *tensors++ : (DLTensor){0};
  }
  return hybrid_executable_run(call->executable, values, call->arguments.count, outputs, call->result_count, options);
}

PyObject *hy_function_task(PyObject *function, PyObject *request) {
  PyObject *objects, *entries;
  if (!PyArg_ParseTuple(request, "OO!", &objects, &PyTuple_Type, &entries))
    return NULL;
  HyTaskObject *task = hy_create_task(entries);
  if (!task)
    return NULL;
  task->run = run_call;
  task->release = release_call;
  task->owner = Py_NewRef(function);
  task->state = create_call(function, objects);
  if (!task->state)
    Py_CLEAR(task);
  return (PyObject *)task;
}
