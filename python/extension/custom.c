/* Tasks for a user's aot library and for a Julia function. */
#include "native.h"

#include "custom/binding.h"

/* aot */

static const char aot_name[] = "hybrid.aot";

static void destroy_aot(PyObject *capsule) {
  hybrid_aot_destroy(PyCapsule_GetPointer(capsule, aot_name));
}

static PyObject *load_aot(PyObject *Py_UNUSED(module), PyObject *request) {
  const char *path, *function;
  if (!PyArg_ParseTuple(request, "ys", &path, &function))
    return NULL;
  hybrid_aot *aot = NULL;
  PyThreadState *thread = PyEval_SaveThread();
  hybrid_status status = hybrid_aot_load(path, function, &aot);
  PyEval_RestoreThread(thread);
  return status ? hy_raise() : PyCapsule_New(aot, aot_name, destroy_aot);
}

static PyObject *aot_gpu_use(PyObject *Py_UNUSED(module), PyObject *capsule) {
  const hybrid_aot *aot = PyCapsule_GetPointer(capsule, aot_name);
  return aot ? PyLong_FromLong(hybrid_private_aot_gpu_use(aot)) : NULL;
}

/* (library, entries, attributes by name, and perhaps how many entries are inputs), as the C API takes them. */
typedef struct AotRequest {
  const hybrid_aot *aot;
  HyTaskObject *task;
  DLTensor *tensors;
  hybrid_attribute *attributes;
  size_t attribute_count;
  Py_ssize_t input_count;
  HyConverter converter;
} AotRequest;

static bool read_attributes(AotRequest *request, PyObject *values) {
  PyObject *name, *value;
  for (Py_ssize_t cursor = 0; PyDict_Next(values, &cursor, &name, &value);) {
    hybrid_attribute *attribute = &request->attributes[request->attribute_count++];
    attribute->name = PyUnicode_AsUTF8AndSize(name, NULL);
    if (attribute->name && hy_convert(&request->converter, value, &attribute->value))
      continue;
    if (!PyErr_Occurred())
      PyErr_Format(PyExc_TypeError, "the attribute %R is %U, which a library cannot take", name,
                   request->converter.refusal);
    return false;
  }
  return true;
}

/* Whatever it returns, clear_request must follow. */
static bool read_request(AotRequest *request, PyObject *arguments) {
  PyObject *capsule, *entries, *values;
  *request = (AotRequest){0};
  if (!PyArg_ParseTuple(arguments, "OO!O!|n", &capsule, &PyTuple_Type, &entries, &PyDict_Type, &values,
                        &request->input_count))
    return false;
  request->aot = PyCapsule_GetPointer(capsule, aot_name);
  request->task = request->aot ? hy_create_task(entries) : NULL;
  if (!request->task)
    return false;
  request->tensors = PyMem_Calloc(request->task->count + 1, sizeof *request->tensors);
  request->attributes = PyMem_Calloc((size_t)PyDict_Size(values) + 1, sizeof *request->attributes);
  if (!request->tensors || !request->attributes)
    return PyErr_NoMemory() != NULL;
  hy_task_tensors(request->task, NULL, -1, request->tensors);
  return read_attributes(request, values);
}

static void clear_request(AotRequest *request) {
  Py_XDECREF((PyObject *)request->task);
  PyMem_Free(request->tensors);
  PyMem_Free(request->attributes);
  hy_converter_clear(&request->converter);
}

static PyObject *infer_aot(PyObject *Py_UNUSED(module), PyObject *arguments) {
  AotRequest request;
  PyObject *reply = NULL;
  if (read_request(&request, arguments)) {
    int rank = 0;
    int64_t shape[HYBRID_MAX_RANK];
    hybrid_status status = hybrid_aot_infer(request.aot, request.tensors, request.task->count, request.attributes,
                                            request.attribute_count, &rank, shape);
    reply = status ? hy_raise() : hy_shape_to_tuple(shape, rank);
  }
  clear_request(&request);
  return reply;
}

static void release_instance(void *instance) {
  hybrid_aot_instance_destroy(instance);
}

static hybrid_status run_instance(const HyTaskObject *task, const DLTensor *tensors,
                                  const hybrid_run_options *options) {
  size_t count = task->count - task->has_scratch;
  return hybrid_aot_instance_run(task->state, tensors, count, task->has_scratch ? tensors[count].data : NULL, options);
}

static bool is_on_device(const AotRequest *request) {
  for (size_t position = 0; position < request->task->count; position++)
    if (request->tensors[position].device.device_type != kDLCPU)
      return true;
  return false;
}

/* Gives the task, and the bytes of scratch memory that it needs as one more tensor. On a CPU it finds its own. */
static PyObject *prepare_aot(PyObject *Py_UNUSED(module), PyObject *arguments) {
  AotRequest request;
  PyObject *reply = NULL;
  if (read_request(&request, arguments)) {
    HyTaskObject *task = request.task;
    hybrid_aot_instance *instance = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    hybrid_status status = hybrid_aot_instantiate(request.aot, request.tensors, task->count, request.attributes,
                                                  request.attribute_count, &instance);
    PyEval_RestoreThread(thread);
    if (instance)
      hybrid_private_aot_set_inputs(instance, (size_t)request.input_count);
    task->state = instance;
    task->run = run_instance;
    task->release = release_instance;
    size_t bytes = is_on_device(&request) ? hybrid_aot_instance_workspace(instance) : 0;
    if (bytes > 0)
      hy_task_add_scratch(task);
    reply = status ? hy_raise() : Py_BuildValue("On", task, (Py_ssize_t)bytes);
  }
  clear_request(&request);
  return reply;
}

/* Julia */

typedef struct JuliaCall {
  HyJuliaFunction function;
  Py_ssize_t input_count;
} JuliaCall;

static hybrid_status run_julia(const HyTaskObject *task, const DLTensor *tensors,
                               const hybrid_run_options *Py_UNUSED(options)) {
  const JuliaCall *call = task->state;
  return hybrid_private_julia_run(call->function, tensors, (size_t)call->input_count, task->count);
}

static PyObject *prepare_julia(PyObject *Py_UNUSED(module), PyObject *request) {
  JuliaCall call;
  PyObject *entries;
  if (!PyArg_ParseTuple(request, "yssO!n", &call.function.path, &call.function.module, &call.function.name,
                        &PyTuple_Type, &entries, &call.input_count))
    return NULL;
  HyTaskObject *task = hy_create_task(entries);
  if (!task)
    return NULL;
  task->owner = Py_NewRef(request);
  task->run = run_julia;
  task->release = PyMem_Free;
  task->state = PyMem_Malloc(sizeof call);
  if (!task->state) {
    Py_DECREF(task);
    return PyErr_NoMemory();
  }
  *(JuliaCall *)task->state = call;
  return &task->base;
}

PyMethodDef hy_custom_functions[] = {
    {"load_aot", load_aot, METH_VARARGS, NULL},           {"aot_gpu_use", aot_gpu_use, METH_O, NULL},
    {"infer_aot", infer_aot, METH_VARARGS, NULL},         {"prepare_aot", prepare_aot, METH_VARARGS, NULL},
    {"prepare_julia", prepare_julia, METH_VARARGS, NULL}, {0}};
