/* `Task`: code that is ready for tensors of fixed types, and runs without Python. */
#include "native.h"

#include <stdlib.h>

enum { BUCKETS = 1024, TENSORS_ON_STACK = 32 };

/* Tasks are added with the GIL and never removed, so a reader needs no lock. */
static HyTaskObject *_Atomic published[BUCKETS];

const HyTaskObject *hy_find_task(int64_t key) {
  const HyTaskObject *task = published[(uint64_t)key % BUCKETS];
  while (task && task->key != key)
    task = task->next;
  return task;
}

static bool read_tensor(HyTaskObject *task, size_t position) {
  HyPassed *passed = &task->tensors[position];
  PyObject *entry = PyTuple_GetItem(task->entries, (Py_ssize_t)position), *array;
  bool read_only = false;
  if (!PyArg_ParseTuple(entry, "OO", &passed->object, &array) || !hy_read_foreign_tensor(passed, NULL, &read_only))
    return false;
  task->address_count += array == Py_None;
  return array == Py_None || hy_find_data(array, NULL, &passed->tensor.data);
}

HyTaskObject *hy_create_task(PyObject *entries) {
  HyTaskObject *task = (HyTaskObject *)PyType_GenericAlloc(hy_module.task_type, 0);
  if (!task)
    return NULL;
  task->entries = Py_NewRef(entries);
  task->count = (size_t)PyTuple_Size(entries);
  task->tensors = PyMem_Calloc(task->count + 1, sizeof *task->tensors);
  bool is_read = task->tensors || PyErr_NoMemory();
  for (size_t position = 0; is_read && position < task->count; position++)
    is_read = read_tensor(task, position);
  if (!is_read)
    Py_CLEAR(task);
  return task;
}

/* hy_create_task left room for it. */
void hy_task_add_scratch(HyTaskObject *task) {
  task->has_scratch = true;
  task->count++;
  task->address_count++;
}

void hy_task_tensors(const HyTaskObject *task, void *const *addresses, int device, DLTensor *tensors) {
  for (size_t position = 0; position < task->count; position++) {
    DLTensor *tensor = &tensors[position];
    *tensor = task->tensors[position].tensor;
    if (tensor->data || !addresses)
      continue;
    tensor->data = *addresses++;
    if (device >= 0 && tensor->device.device_type != kDLCPU)
      tensor->device.device_id = device;
  }
}

hybrid_status hy_run_task(const HyTaskObject *task, void *const *addresses, int device, void *stream,
                          const hybrid_allocator *allocator) {
  DLTensor room[TENSORS_ON_STACK];
  DLTensor *tensors = task->count <= TENSORS_ON_STACK ? room : calloc(task->count, sizeof *tensors);
  if (!tensors)
    return hybrid_private_fail(HYBRID_MEMORY_ERROR, "there is no memory for the operator's arguments");
  hy_task_tensors(task, addresses, device, tensors);
  hybrid_run_options options = HYBRID_RUN_OPTIONS;
  options.stream = stream;
  options.allocator = allocator;
  hybrid_status status = task->run(task, tensors, &options);
  if (tensors != room)
    free(tensors);
  return status;
}

static PyObject *run(PyObject *object, PyObject *request) {
  const HyTaskObject *self = (HyTaskObject *)object;
  PyObject *tensors;
  unsigned long long stream = 0;
  if (!PyArg_ParseTuple(request, "O!K", &PyTuple_Type, &tensors, &stream))
    return NULL;
  void **addresses = (void **)PyMem_Calloc(self->address_count + 1, sizeof *addresses);
  bool is_read = addresses || PyErr_NoMemory();
  for (size_t position = 0; is_read && position < self->address_count; position++) {
    PyObject *tensor = PyTuple_GetItem(tensors, (Py_ssize_t)position);
    is_read = tensor && hy_find_data(tensor, (void *)(uintptr_t)stream, &addresses[position]);
  }
  hybrid_status status = HYBRID_OK;
  if (is_read) {
    PyThreadState *thread = PyEval_SaveThread();
    status = hy_run_task(self, addresses, -1, (void *)(uintptr_t)stream, NULL);
    PyEval_RestoreThread(thread);
  }
  PyMem_Free((void *)addresses);
  return is_read && !status ? Py_NewRef(Py_None) : hy_raise();
}

static PyObject *publish(PyObject *object, PyObject *wish) {
  HyTaskObject *self = (HyTaskObject *)object;
  int64_t key = PyLong_AsLongLong(wish);
  if (PyErr_Occurred())
    return NULL;
  if (!self->key) {
    while (!key || hy_find_task(key))
      key++;
    self->key = key;
    self->next = published[(uint64_t)key % BUCKETS];
    published[(uint64_t)key % BUCKETS] = (HyTaskObject *)Py_NewRef(object);
  }
  return PyLong_FromLongLong(self->key);
}

static void deallocate(PyObject *object) {
  HyTaskObject *self = (HyTaskObject *)object;
  if (self->state)
    self->release(self->state);
  PyMem_Free(self->tensors);
  Py_XDECREF(self->entries);
  Py_XDECREF(self->owner);
  hy_free_instance(object);
}

static PyMethodDef methods[] = {{"run", run, METH_VARARGS, NULL}, {"publish", publish, METH_O, NULL}, {0}};

static PyType_Slot slots[] = {{Py_tp_dealloc, deallocate}, {Py_tp_methods, methods}, {0}};

PyType_Spec hy_task_spec = {"hybrid._native.Task", sizeof(HyTaskObject), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
