/* From the arguments of a Python call to one value for each parameter. */
#include "native.h"

#include <string.h>

static const char *name_at(const HyCallArguments *arguments, size_t position) {
  return hybrid_kernel_parameter_name(arguments->function->kernel, position);
}

/* Binding */

static bool reserve(HyCallArguments *arguments, const HyFunctionObject *function) {
  arguments->function = function;
  arguments->count = 0;
  arguments->converter = (HyConverter){0};
  arguments->has_copies = arguments->has_strangers = arguments->has_framework_tensors = false;
  arguments->is_deterministic = false;
  arguments->stream = NULL;
  arguments->device = (DLDevice){kDLCPU, 0};
  bool fits = function->count <= HY_INLINE_ARGUMENTS;
  arguments->passed = fits ? arguments->inline_passed : PyMem_Calloc(function->count, sizeof(HyPassed));
  arguments->values = fits ? arguments->inline_values : PyMem_Calloc(function->count, sizeof(hybrid_value));
  if (!arguments->passed || !arguments->values)
    return PyErr_NoMemory() != NULL;
  for (; arguments->count < function->count; arguments->count++) {
    arguments->passed[arguments->count].object = NULL;
    arguments->passed[arguments->count].copy = NULL;
    arguments->passed[arguments->count].capsule = NULL;
  }
  return true;
}

static size_t position_of(const HyFunctionObject *function, PyObject *name) {
  for (size_t position = 0; position < function->count; position++)
    if (PyTuple_GetItem(function->names, (Py_ssize_t)position) == name)
      return position;
  size_t position = 0;
  while (position < function->count &&
         (!PyUnicode_Check(name) || PyUnicode_Compare(PyTuple_GetItem(function->names, (Py_ssize_t)position), name)))
    position++;
  return position;
}

static bool bind_keywords(HyCallArguments *arguments, PyObject *keywords) {
  const HyFunctionObject *function = arguments->function;
  const char *kernel = hybrid_kernel_name(function->kernel);
  PyObject *name, *object;
  for (Py_ssize_t cursor = 0; PyDict_Next(keywords, &cursor, &name, &object);) {
    size_t position = position_of(function, name);
    if (position == function->count)
      return hy_refuse(function, HYBRID_TYPE_ERROR, "'%s' has no parameter %R", kernel, name);
    if (hybrid_private_kernel_passing(function->kernel, position).positional_only)
      return hy_refuse(function, HYBRID_TYPE_ERROR, "'%s' takes %R only by position", kernel, name);
    if (arguments->passed[position].object)
      return hy_refuse(function, HYBRID_TYPE_ERROR, "'%s' was given %R twice", kernel, name);
    arguments->passed[position].object = Py_NewRef(object);
  }
  return true;
}

static bool bind_default(HyCallArguments *arguments, size_t position) {
  const HyFunctionObject *function = arguments->function;
  PyObject *name = PyTuple_GetItem(function->names, (Py_ssize_t)position);
  if (function->defaults)
    arguments->passed[position].object = Py_XNewRef(PyDict_GetItem(function->defaults, name));
  if (function->defaults ? arguments->passed[position].object != NULL
                         : hybrid_private_kernel_passing(function->kernel, position).has_default)
    return true;
  bool is_method = strcmp(name_at(arguments, 0), "self") == 0;
  return hy_refuse(function, HYBRID_TYPE_ERROR, "'%s' is missing its argument %R%s",
                   hybrid_kernel_name(function->kernel), name,
                   is_method ? "; a kernel in a class is a static method, so remove 'self'" : "");
}

bool hy_arguments_bind(HyCallArguments *arguments, const HyFunctionObject *function, PyObject *positional,
                       PyObject *keywords) {
  if (!reserve(arguments, function))
    return false;
  size_t given = (size_t)PyTuple_Size(positional);
  if (given > function->by_position)
    return hy_refuse(function, HYBRID_TYPE_ERROR, "'%s' takes %zu positional argument%s, but was given %zu",
                     hybrid_kernel_name(function->kernel), function->by_position, function->by_position == 1 ? "" : "s",
                     given);
  for (size_t position = 0; position < given; position++)
    arguments->passed[position].object = Py_NewRef(PyTuple_GetItem(positional, (Py_ssize_t)position));
  if (keywords && !bind_keywords(arguments, keywords))
    return false;
  for (size_t position = given; position < function->count; position++)
    if (!arguments->passed[position].object && !bind_default(arguments, position))
      return false;
  return true;
}

bool hy_arguments_take(HyCallArguments *arguments, const HyFunctionObject *function, PyObject *objects) {
  if (!reserve(arguments, function))
    return false;
  for (size_t position = 0; position < function->count; position++) {
    PyObject *object = PyTuple_GetItem(objects, (Py_ssize_t)position);
    if (!object)
      return false;
    arguments->passed[position].object = Py_NewRef(object);
  }
  return true;
}

PyObject *hy_arguments_objects(const HyCallArguments *arguments) {
  PyObject *objects = PyTuple_New((Py_ssize_t)arguments->count);
  for (size_t position = 0; objects && position < arguments->count; position++) {
    PyObject *object = arguments->passed[position].object;
    PyTuple_SetItem(objects, (Py_ssize_t)position, Py_NewRef(object ? object : hy_module.missing));
  }
  return objects;
}

void hy_arguments_clear(HyCallArguments *arguments) {
  for (size_t position = 0; position < arguments->count; position++) {
    Py_XDECREF(arguments->passed[position].object);
    Py_XDECREF((PyObject *)arguments->passed[position].copy);
    Py_XDECREF(arguments->passed[position].capsule);
  }
  hy_converter_clear(&arguments->converter);
  if (arguments->passed != arguments->inline_passed) {
    PyMem_Free(arguments->passed);
    PyMem_Free(arguments->values);
  }
}

/* Conversion */

/* Strides are given in units of 1 << `shift` bytes. False if one that matters is no multiple of that. */
static bool point_at(HyPassed *passed, PyArrayObject *array, int shift) {
  bool is_exact = true;
  passed->tensor.data = PyArray_DATA(array);
  for (int axis = 0; axis < passed->tensor.ndim; axis++) {
    npy_intp stride = PyArray_STRIDE(array, axis);
    passed->strides[axis] = stride >> shift;
    is_exact &= passed->shape[axis] <= 1 || (stride & ((1 << shift) - 1)) == 0;
  }
  return is_exact;
}

static int element_shift(const HyPassed *passed) {
  return __builtin_ctz(passed->tensor.dtype.bits / 8);
}

static bool copy_array(HyCallArguments *arguments, HyPassed *passed) {
  PyArray_Descr *native = hy_dtype_to_numpy(passed->tensor.dtype);
  int flags = NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_ENSURECOPY | NPY_ARRAY_ENSUREARRAY;
  passed->copy = native ? (PyArrayObject *)PyArray_FromArray((PyArrayObject *)passed->object, native, flags) : NULL;
  arguments->has_copies = true;
  return passed->copy && point_at(passed, passed->copy, element_shift(passed));
}

static bool convert_array(HyCallArguments *arguments, size_t position) {
  HyPassed *passed = &arguments->passed[position];
  PyArrayObject *array = (PyArrayObject *)passed->object;
  int rank = PyArray_NDIM(array);
  passed->tensor = (DLTensor){.device = {kDLCPU, 0}, .ndim = rank, .shape = passed->shape, .strides = passed->strides};
  if (!hy_dtype_from_numpy(PyArray_DESCR(array), &passed->tensor.dtype))
    return hy_refuse(arguments->function, HYBRID_TYPE_ERROR, "argument '%s' has dtype %S, which a kernel cannot take",
                     name_at(arguments, position), PyArray_DESCR(array));
  if (!PyArray_CheckExact(passed->object) && PyObject_HasAttrString(passed->object, "_mask"))
    return hy_refuse(arguments->function, HYBRID_TYPE_ERROR,
                     "argument '%s' has a mask, which a kernel would ignore; pass its .data or .filled(...)",
                     name_at(arguments, position));
  if (rank > HYBRID_MAX_RANK)
    return hy_refuse(arguments->function, HYBRID_VALUE_ERROR, "argument '%s' has rank %d, and the limit is %d",
                     name_at(arguments, position), rank, HYBRID_MAX_RANK);
  for (int axis = 0; axis < rank; axis++)
    passed->shape[axis] = PyArray_DIM(array, axis);
  arguments->values[position] = (hybrid_value){
      .kind = HYBRID_VALUE_TENSOR, .read_only = !PyArray_ISWRITEABLE(array), .as.tensor = &passed->tensor};
  return (point_at(passed, array, element_shift(passed)) && PyArray_ISNOTSWAPPED(array)) ||
         copy_array(arguments, passed);
}

static bool convert_foreign(HyCallArguments *arguments, size_t position) {
  HyPassed *passed = &arguments->passed[position];
  hybrid_value *value = &arguments->values[position];
  *value = (hybrid_value){.kind = HYBRID_VALUE_TENSOR, .as.tensor = &passed->tensor};
  if (!hy_read_foreign_tensor(passed, arguments->stream, &value->read_only))
    return false;
  if (hy_is_gpu(passed->tensor.device.device_type))
    *(passed->is_stranger ? &arguments->has_strangers : &arguments->has_framework_tensors) = true;
  if (arguments->device.device_type == kDLCPU && passed->tensor.device.device_type != kDLCUDAHost)
    arguments->device = passed->tensor.device;
  return true;
}

/* Whether it is certainly no tensor. */
static bool is_plain_value(PyObject *object) {
  return PyFloat_CheckExact(object) || PyLong_Check(object) || object == Py_None || object == hy_module.missing ||
         PyUnicode_Check(object) || PyTuple_Check(object) || PyList_Check(object) || PyArray_DescrCheck(object) ||
         PyArray_IsScalar(object, Generic);
}

bool hy_arguments_are_plain(const HyCallArguments *arguments) {
  for (size_t position = 0; position < arguments->count; position++) {
    PyObject *object = arguments->passed[position].object;
    if (object && !PyArray_CheckExact(object) && !is_plain_value(object) && !PyArray_Check(object))
      return false;
  }
  return true;
}

static bool is_number(PyObject *object) {
  return PyFloat_CheckExact(object) || PyLong_Check(object);
}

static bool may_have_parts(PyObject *object) {
  if (is_number(object) || PyArray_Check(object))
    return false;
  bool is_list = PyList_CheckExact(object);
  if (!is_list && !PyTuple_CheckExact(object))
    return PyTuple_Check(object) || PyList_Check(object) || PyArray_IsScalar(object, ComplexFloating) ||
           (!is_plain_value(object) && !hy_is_foreign_tensor(object));
  for (Py_ssize_t i = 0; i < (is_list ? PyList_Size(object) : PyTuple_Size(object)); i++)
    if (!is_number(is_list ? PyList_GetItem(object, i) : PyTuple_GetItem(object, i)))
      return true;
  return false;
}

bool hy_arguments_may_have_parts(const HyCallArguments *arguments) {
  for (size_t position = 0; position < arguments->count; position++)
    if (arguments->passed[position].object && may_have_parts(arguments->passed[position].object))
      return true;
  return false;
}

static bool convert_other(HyCallArguments *arguments, size_t position) {
  HyConverter *converter = &arguments->converter;
  PyObject *object = arguments->passed[position].object;
  if (!is_plain_value(object) && hy_is_foreign_tensor(object))
    return convert_foreign(arguments, position);
  if (hy_convert(converter, object, &arguments->values[position]))
    return true;
  if (PyErr_Occurred())
    return false;
  bool is_array_like = PyObject_HasAttrString(object, "__array__") && !PyArray_IsScalar(object, Generic);
  return hy_refuse(arguments->function, converter->status, "argument '%s' is %U, which a kernel cannot take%s",
                   name_at(arguments, position), converter->refusal,
                   is_array_like ? "; pass numpy.asarray(...) of it" : "");
}

bool hy_arguments_convert(HyCallArguments *arguments) {
  for (size_t position = 0; position < arguments->count; position++) {
    PyObject *object = arguments->passed[position].object;
    if (!object || object == hy_module.missing)
      arguments->values[position] = (hybrid_value){.kind = HYBRID_VALUE_DEFAULT};
    else if (!(PyArray_Check(object) ? convert_array(arguments, position) : convert_other(arguments, position)))
      return false;
  }
  return true;
}

void hy_arguments_aim(const HyCallArguments *arguments, hybrid_compile_options *options) {
  if (hy_is_gpu(arguments->device.device_type))
    options->target = HYBRID_TARGET_CUDA;
  options->deterministic = arguments->is_deterministic;
}

static void scale_strides(HyPassed *passed, bool to_bytes) {
  int64_t bytes = passed->tensor.dtype.bits / 8;
  for (int axis = 0; passed->tensor.strides && bytes && axis < passed->tensor.ndim; axis++)
    passed->strides[axis] = to_bytes ? passed->strides[axis] * bytes : passed->strides[axis] / bytes;
}

void hy_arguments_show_originals(HyCallArguments *arguments, bool originals) {
  for (size_t position = 0; position < arguments->count; position++) {
    HyPassed *passed = &arguments->passed[position];
    if (arguments->values[position].kind != HYBRID_VALUE_TENSOR)
      continue;
    if (!PyArray_Check(passed->object))
      scale_strides(passed, originals);
    else
      point_at(passed, originals || !passed->copy ? (PyArrayObject *)passed->object : passed->copy,
               originals ? 0 : element_shift(passed));
  }
}
