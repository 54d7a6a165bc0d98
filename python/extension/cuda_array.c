/* Arrays that offer `__cuda_array_interface__` and no DLPack, as those of Numba and PyCUDA do. */
#include "native.h"

enum { LEGACY_DEFAULT_STREAM = 1 };

static const char attribute[] = "__cuda_array_interface__";

bool hy_has_cuda_array_interface(PyObject *object) {
  return PyObject_HasAttrString(object, attribute);
}

static bool refuse(const char *cause) {
  PyErr_Format(PyExc_BufferError, "a tensor's %s %s", attribute, cause);
  return false;
}

/* Borrowed. NULL for None. */
static PyObject *entry(PyObject *interface, const char *name) {
  PyObject *value = PyDict_GetItemString(interface, name);
  return value == Py_None ? NULL : value;
}

static bool read_dtype(HyPassed *passed, PyObject *name) {
  PyArray_Descr *descr = NULL;
  if (!PyArray_DescrConverter(name, &descr))
    return false;
  bool is_known = PyArray_ISNBO(descr->byteorder) && hy_dtype_from_numpy(descr, &passed->tensor.dtype);
  if (!is_known)
    PyErr_Format(PyExc_TypeError, "a tensor has dtype %S, which compiled code cannot take", descr);
  Py_DECREF(descr);
  return is_known;
}

/* Its strides count bytes. */
static bool read_layout(HyPassed *passed, PyObject *shape, PyObject *strides) {
  Py_ssize_t rank = PyTuple_Check(shape) ? PyTuple_Size(shape) : -1;
  if (rank < 0 || (strides && (!PyTuple_Check(strides) || PyTuple_Size(strides) != rank)))
    return refuse("needs a tuple as its shape, and None or one of that length as its strides");
  if (rank > HYBRID_MAX_RANK)
    return refuse("has too many axes");
  passed->tensor.ndim = (int)rank;
  passed->tensor.shape = passed->shape;
  passed->tensor.strides = strides ? passed->strides : NULL;
  int64_t item = passed->tensor.dtype.bits / 8;
  for (int axis = 0; axis < rank; axis++) {
    passed->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
    int64_t bytes = strides && !PyErr_Occurred() ? PyLong_AsLongLong(PyTuple_GetItem(strides, axis)) : 0;
    if (PyErr_Occurred())
      return false;
    if (bytes % item != 0 && passed->shape[axis] > 1)
      return refuse("has a stride that is not a whole number of elements");
    passed->strides[axis] = bytes / item;
  }
  return true;
}

/* An empty array has no address, and so may be on any GPU. */
static bool read_place(HyPassed *passed, PyObject *data, PyObject *stream, bool *read_only) {
  unsigned long long address = 0;
  int is_read_only = false;
  if (!PyTuple_Check(data))
    return refuse("needs a pair as its data");
  void *handle = stream ? PyLong_AsVoidPtr(stream) : NULL;
  if (PyErr_Occurred() || !PyArg_ParseTuple(data, "Kp", &address, &is_read_only))
    return false;
  *read_only = is_read_only;
  passed->tensor.data = (void *)(uintptr_t)address;
  passed->tensor.device = (DLDevice){kDLCUDA, 0};
  int *device = &passed->tensor.device.device_id;
  PyThreadState *thread = PyEval_SaveThread();
  hybrid_status status = address ? hybrid_private_find_gpu(passed->tensor.data, device) : HYBRID_OK;
  if (!status && stream)
    status = hybrid_private_wait_for_stream(*device, (uintptr_t)handle == LEGACY_DEFAULT_STREAM ? NULL : handle);
  PyEval_RestoreThread(thread);
  return !status || hy_raise();
}

static bool read_interface(HyPassed *passed, PyObject *interface, bool *read_only) {
  if (!PyDict_Check(interface) || !entry(interface, "typestr") || !entry(interface, "shape") ||
      !entry(interface, "data"))
    return refuse("must be a dict with 'typestr', 'shape' and 'data'");
  if (entry(interface, "mask"))
    return refuse("has a mask, which a kernel would ignore");
  passed->tensor = (DLTensor){0};
  return read_dtype(passed, entry(interface, "typestr")) &&
         read_layout(passed, entry(interface, "shape"), entry(interface, "strides")) &&
         read_place(passed, entry(interface, "data"), entry(interface, "stream"), read_only);
}

bool hy_read_cuda_array_interface(HyPassed *passed, bool *read_only) {
  PyObject *interface = PyObject_GetAttrString(passed->object, attribute);
  bool is_read = interface && read_interface(passed, interface, read_only);
  Py_XDECREF(interface);
  return is_read;
}
