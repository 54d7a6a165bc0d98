/* Tensors that are not NumPy's: other libraries', through DLPack, and types that have no data. */
#include "native.h"

#include "custom/binding.h"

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

/* The stream arguments of `__dlpack__` that are no handles. */
enum { DO_NOT_WAIT = -1, LEGACY_DEFAULT_STREAM = 1 };

/* The table of C functions that a type may offer. */
static const Exchange *find_exchange(PyObject *type) {
  PyObject *capsule = PyObject_GetAttrString(type, "__dlpack_c_exchange_api__");
  const Exchange *exchange = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
  Py_XDECREF(capsule);
  PyErr_Clear();
  while (exchange && exchange->version.major != 1)
    exchange = exchange->older;
  return exchange && exchange->view ? exchange : NULL;
}

/* Calls a function of hybrid._frameworks. NULL, with no exception, for None. */
static PyObject *ask_frameworks(const char *function, PyObject *object) {
  PyObject *frameworks = PyImport_ImportModule("hybrid._frameworks");
  PyObject *answer = frameworks ? PyObject_CallMethod(frameworks, function, "(O)", object) : NULL;
  Py_XDECREF(frameworks);
  PyErr_Clear();
  if (answer == Py_None)
    Py_CLEAR(answer);
  return answer;
}

typedef struct Producer {
  const Exchange *exchange; /* May be NULL. */
  PyObject *exporter;       /* May be NULL. Stands in for `__dlpack__`, and lives as long as its framework. */
  bool is_framework;        /* Then a call launches on its current stream. */
} Producer;

static Producer find_producer(PyObject *object) {
  PyObject *name = ask_frameworks("name_of", object);
  Producer producer = {find_exchange((PyObject *)Py_TYPE(object)), name ? ask_frameworks("exporter_of", object) : NULL,
                       name != NULL};
  Py_XDECREF(name);
  Py_XDECREF(producer.exporter);
  return producer;
}

/* The latest answers are kept, and so are their types. A model's calls alternate between tensors and parameters. */
static Producer producer_of(PyObject *object) {
  static struct {
    PyObject *type;
    Producer producer;
  } known[8];
  static unsigned next;
  PyObject *type = (PyObject *)Py_TYPE(object);
  for (size_t i = 0; i < sizeof known / sizeof *known; i++)
    if (known[i].type == type)
      return known[i].producer;
  Producer producer = find_producer(object);
  size_t oldest = next++ % (sizeof known / sizeof *known);
  PyObject *earlier = known[oldest].type;
  known[oldest].type = Py_NewRef(type);
  known[oldest].producer = producer;
  Py_XDECREF(earlier);
  return producer;
}

bool hy_is_foreign_tensor(PyObject *object) {
  Producer producer = producer_of(object);
  return producer.exchange || producer.exporter || PyObject_HasAttrString(object, "_hybrid_tensor") ||
         (!PyType_Check(object) &&
          (PyObject_HasAttrString(object, "__dlpack__") || hy_has_cuda_array_interface(object)));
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
  if (tensor->ndim > 0 && !tensor->shape) {
    PyErr_SetString(PyExc_BufferError, "a DLPack tensor has no shape");
    return false;
  }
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

/* For a GPU's tensor, the producer makes that stream wait for its own work. */
static PyObject *export_capsule(PyObject *object, long long stream) {
  PyObject *device = PyObject_CallMethod(object, "__dlpack_device__", NULL);
  int device_type = 0, device_id = 0;
  bool has_device = device && PyArg_ParseTuple(device, "ii", &device_type, &device_id);
  Py_XDECREF(device);
  PyObject *method = has_device ? PyObject_GetAttrString(object, "__dlpack__") : NULL;
  PyObject *none = method ? PyTuple_New(0) : NULL;
  PyObject *keywords = !none ? NULL
                       : hy_is_gpu((DLDeviceType)device_type)
                           ? Py_BuildValue("{s(ii)sL}", "max_version", 1, 0, "stream", stream)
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
static bool read_capsule(HyPassed *passed, PyObject *exporter, void *stream, bool *read_only) {
  long long handle = stream ? (long long)(uintptr_t)stream : LEGACY_DEFAULT_STREAM;
  passed->capsule = exporter ? PyObject_CallFunctionObjArgs(exporter, passed->object, NULL)
                             : export_capsule(passed->object, passed->is_stranger ? handle : DO_NOT_WAIT);
  if (!passed->capsule)
    return false;
  if (PyCapsule_IsValid(passed->capsule, "dltensor_versioned")) {
    const VersionedTensor *managed = PyCapsule_GetPointer(passed->capsule, "dltensor_versioned");
    if (managed->version.major != 1) {
      PyErr_Format(PyExc_BufferError, "a tensor has DLPack version %u.%u, and only 1.x can be read",
                   managed->version.major, managed->version.minor);
      return false;
    }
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
  if (!hybrid_private_foreign_dtype_from_name(dtype, &passed->tensor.dtype))
    PyErr_Format(PyExc_TypeError, "a tensor has dtype %s, which compiled code cannot take", dtype);
  for (int axis = 0; !PyErr_Occurred() && axis < passed->tensor.ndim; axis++)
    passed->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
  return !PyErr_Occurred();
}

static bool read_view(HyPassed *passed, const Exchange *exchange) {
  DLTensor tensor;
  if (exchange->view(passed->object, &tensor) != 0)
    return false;
  if (!passed->is_stranger || !hy_is_gpu(tensor.device.device_type))
    return copy_description(passed, &tensor);
  PyErr_SetString(PyExc_TypeError,
                  "a GPU tensor of an unknown library needs __dlpack__, to order its work before ours");
  return false;
}

bool hy_read_foreign_tensor(HyPassed *passed, void *stream, bool *read_only) {
  *read_only = false;
  Producer producer = producer_of(passed->object);
  passed->is_stranger = !producer.is_framework;
  /* A view is quicker than a capsule, but orders no streams and has no read-only flag. */
  if (producer.exchange && (producer.is_framework || !PyObject_HasAttrString(passed->object, "__dlpack__")))
    return read_view(passed, producer.exchange);
  PyObject *description = producer.is_framework ? NULL : PyObject_GetAttrString(passed->object, "_hybrid_tensor");
  if (!description) {
    PyErr_Clear();
    bool has_capsule = producer.is_framework || PyObject_HasAttrString(passed->object, "__dlpack__");
    return has_capsule ? read_capsule(passed, producer.exporter, stream, read_only)
                       : hy_read_cuda_array_interface(passed, read_only);
  }
  bool is_read = read_type(passed, description);
  Py_DECREF(description);
  return is_read;
}

bool hy_find_data(PyObject *object, void *stream, void **data) {
  if (PyArray_Check(object)) {
    *data = PyArray_DATA((PyArrayObject *)object);
    return true;
  }
  HyPassed passed = {.object = object};
  bool read_only = false;
  bool is_read = hy_read_foreign_tensor(&passed, stream, &read_only);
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
