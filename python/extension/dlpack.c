/* Tensors that are not NumPy's: other libraries', through DLPack, and types that have no data. */
#include "native.h"

#include <string.h>

/* DLPack 1's additions to the ABI, which Debian's header predates. */

typedef struct Version {
  uint32_t major, minor;
} Version;

typedef struct VersionedTensor {
  Version version;
  void *context, *deleter;
  uint64_t flags;
  DLTensor tensor;
} VersionedTensor;

enum { READ_ONLY_FLAG = 1, COPIED_FLAG = 2 };

typedef struct Exchange {
  Version version;
  const struct Exchange *older;
  void *allocate, *export_managed, *import_managed;
  int (*view)(void *object, DLTensor *tensor);
} Exchange;

/* The table of C functions that a type may offer. The last answer is kept, and so is its type. */
static const Exchange *exchange_of(PyTypeObject *type) {
  static PyObject *last_type;
  static const Exchange *last;
  if ((PyObject *)type == last_type)
    return last;
  PyObject *capsule = PyObject_GetAttrString((PyObject *)type, "__dlpack_c_exchange_api__");
  const Exchange *exchange = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
  Py_XDECREF(capsule);
  PyErr_Clear();
  while (exchange && exchange->version.major != 1)
    exchange = exchange->older;
  PyObject *earlier = last_type;
  last_type = Py_NewRef((PyObject *)type);
  last = exchange && exchange->view ? exchange : NULL;
  exchange = last;
  Py_XDECREF(earlier);
  return exchange;
}

bool hy_is_foreign_tensor(PyObject *object) {
  return exchange_of(Py_TYPE(object)) || PyObject_HasAttrString(object, "_hybrid_tensor") ||
         (!PyType_Check(object) && PyObject_HasAttrString(object, "__dlpack__"));
}

static bool set_rank(HyPassed *passed, Py_ssize_t rank) {
  passed->tensor.ndim = (int)rank;
  passed->tensor.shape = passed->shape;
  if (rank > HYBRID_MAX_RANK)
    PyErr_Format(PyExc_ValueError, "a tensor has rank %zd, and the limit is %d", rank, HYBRID_MAX_RANK);
  return rank <= HYBRID_MAX_RANK;
}

/* The producer's shape may change once the GIL is released, so it is copied. */
static bool copy_description(HyPassed *passed, const DLTensor *tensor) {
  passed->tensor = *tensor;
  passed->tensor.strides = tensor->strides ? passed->strides : NULL;
  if (!set_rank(passed, tensor->ndim))
    return false;
  for (int axis = 0; axis < tensor->ndim; axis++) {
    passed->shape[axis] = tensor->shape[axis];
    passed->strides[axis] = tensor->strides ? tensor->strides[axis] : 0;
  }
  return true;
}

/* The kernel runs on the producer's own stream, so a device's tensor is asked not to wait for another. */
static PyObject *export_capsule(PyObject *object) {
  PyObject *device = PyObject_CallMethod(object, "__dlpack_device__", NULL);
  int device_type = 0, device_id = 0;
  bool has_device = device && PyArg_ParseTuple(device, "ii", &device_type, &device_id);
  Py_XDECREF(device);
  PyObject *method = has_device ? PyObject_GetAttrString(object, "__dlpack__") : NULL;
  PyObject *none = method ? PyTuple_New(0) : NULL;
  PyObject *keywords = !none                    ? NULL
                       : device_type == kDLCUDA ? Py_BuildValue("{s(ii)si}", "max_version", 1, 0, "stream", -1)
                                                : Py_BuildValue("{s(ii)}", "max_version", 1, 0);
  PyObject *capsule = keywords ? PyObject_Call(method, none, keywords) : NULL;
  if (keywords && !capsule && PyErr_ExceptionMatches(PyExc_TypeError)) {
    PyErr_Clear();
    capsule = PyDict_DelItemString(keywords, "max_version") == 0 ? PyObject_Call(method, none, keywords) : NULL;
  }
  Py_XDECREF(keywords);
  Py_XDECREF(none);
  Py_XDECREF(method);
  return capsule;
}

/* The capsule is never marked as used, so it frees the tensor when it is dropped. */
static bool read_capsule(HyPassed *passed, bool *read_only) {
  passed->capsule = export_capsule(passed->object);
  if (!passed->capsule)
    return false;
  if (PyCapsule_IsValid(passed->capsule, "dltensor_versioned")) {
    const VersionedTensor *managed = PyCapsule_GetPointer(passed->capsule, "dltensor_versioned");
    *read_only = managed->flags & (READ_ONLY_FLAG | COPIED_FLAG);
    return copy_description(passed, &managed->tensor);
  }
  const DLManagedTensor *managed = PyCapsule_GetPointer(passed->capsule, "dltensor");
  return managed && copy_description(passed, &managed->dl_tensor);
}

/* hybrid._operator.TensorType gives (shape, dtype, device type, device number). */
static bool read_type(HyPassed *passed, PyObject *description) {
  PyObject *shape;
  const char *dtype;
  int device_type = 0;
  passed->tensor = (DLTensor){0};
  if (!PyArg_ParseTuple(description, "O!sii", &PyTuple_Type, &shape, &dtype, &device_type,
                        &passed->tensor.device.device_id) ||
      !set_rank(passed, PyTuple_Size(shape)))
    return false;
  passed->tensor.device.device_type = (DLDeviceType)device_type;
  if (!hybrid_dtype_from_name(dtype, &passed->tensor.dtype))
    PyErr_Format(PyExc_TypeError, "a tensor has dtype %s, which compiled code cannot take", dtype);
  for (int axis = 0; !PyErr_Occurred() && axis < passed->tensor.ndim; axis++)
    passed->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
  return !PyErr_Occurred();
}

bool hy_read_foreign_tensor(HyPassed *passed, bool *read_only) {
  *read_only = false;
  const Exchange *exchange = exchange_of(Py_TYPE(passed->object));
  if (exchange) {
    DLTensor tensor;
    return exchange->view(passed->object, &tensor) == 0 && copy_description(passed, &tensor);
  }
  PyObject *description = PyObject_GetAttrString(passed->object, "_hybrid_tensor");
  if (!description) {
    PyErr_Clear();
    return read_capsule(passed, read_only);
  }
  bool is_read = read_type(passed, description);
  Py_DECREF(description);
  return is_read;
}

bool hy_find_data(PyObject *object, void **data) {
  if (PyArray_Check(object)) {
    *data = PyArray_DATA((PyArrayObject *)object);
    return true;
  }
  HyPassed passed = {.object = object};
  bool read_only = false;
  bool is_read = hy_read_foreign_tensor(&passed, &read_only);
  *data = is_read && passed.tensor.data ? (char *)passed.tensor.data + passed.tensor.byte_offset : NULL;
  Py_XDECREF(passed.capsule);
  return is_read;
}

PyObject *hy_shape_to_tuple(const int64_t *shape, int rank) {
  PyObject *tuple = PyTuple_New(rank);
  for (int axis = 0; tuple && axis < rank; axis++) {
    PyObject *size = PyLong_FromLongLong(shape[axis]);
    if (!size || PyTuple_SetItem(tuple, axis, size) < 0)
      Py_CLEAR(tuple);
  }
  return tuple;
}
