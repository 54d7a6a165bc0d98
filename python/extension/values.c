/* From Python's numbers, strings, dtypes and tuples to the library's values. */
#include "native.h"

#include <string.h>

enum { MAX_DEPTH = 100 };

/* dtypes */

/* One that NumPy has only from the ml_dtypes package. Once found, `descr` is kept for good, as the type is. */
typedef struct Added {
  DLDataType dtype;
  PyArray_Descr *descr;
} Added;

static Added added[] = {{{kDLBfloat, 16, 1}}, {{HYBRID_DL_FLOAT8_E4M3FN, 8, 1}}, {{HYBRID_DL_FLOAT8_E5M2, 8, 1}}};
enum { ADDED_COUNT = sizeof added / sizeof *added };

static bool find_descr(Added *row, PyObject *ml_dtypes) {
  PyObject *type = ml_dtypes ? PyObject_GetAttrString(ml_dtypes, hybrid_dtype_name(row->dtype)) : NULL;
  bool is_found = type && PyArray_DescrConverter(type, &row->descr);
  Py_XDECREF(type);
  return is_found;
}

static bool added_from_numpy(PyArray_Descr *descr, DLDataType *dtype) {
  for (Added *row = added; row < added + ADDED_COUNT; row++) {
    if (!row->descr && !find_descr(row, PyDict_GetItemString(PyImport_GetModuleDict(), "ml_dtypes")))
      PyErr_Clear();
    if (row->descr && descr->type_num == row->descr->type_num) {
      *dtype = row->dtype;
      return true;
    }
  }
  return false;
}

static PyArray_Descr *added_to_numpy(Added *row) {
  if (!row->descr) {
    PyObject *ml_dtypes = PyImport_ImportModule("ml_dtypes");
    bool is_found = find_descr(row, ml_dtypes);
    Py_XDECREF(ml_dtypes);
    if (!is_found)
      return NULL;
  }
  return (PyArray_Descr *)Py_NewRef((PyObject *)row->descr);
}

bool hy_dtype_from_numpy(PyArray_Descr *descr, DLDataType *dtype) {
  int number = descr->type_num;
  *dtype = (DLDataType){kDLFloat, (uint8_t)(8 * PyDataType_ELSIZE(descr)), 1};
  if (PyTypeNum_ISINTEGER(number))
    dtype->code = PyTypeNum_ISSIGNED(number) ? kDLInt : kDLUInt;
  else if (number == NPY_BOOL)
    dtype->code = HYBRID_DL_BOOL;
  else if (number == NPY_CFLOAT || number == NPY_CDOUBLE)
    dtype->code = kDLComplex;
  else if (number >= NPY_USERDEF)
    return added_from_numpy(descr, dtype);
  else
    return number == NPY_FLOAT || number == NPY_DOUBLE || number == NPY_HALF;
  return true;
}

PyArray_Descr *hy_dtype_to_numpy(DLDataType dtype) {
  static const int numbers[][4] = {[kDLInt] = {NPY_INT8, NPY_INT16, NPY_INT32, NPY_INT64},
                                   [kDLUInt] = {NPY_UINT8, NPY_UINT16, NPY_UINT32, NPY_UINT64},
                                   [kDLFloat] = {NPY_NOTYPE, NPY_FLOAT16, NPY_FLOAT32, NPY_FLOAT64},
                                   [HYBRID_DL_BOOL] = {NPY_BOOL}};
  if (dtype.code == kDLComplex)
    return PyArray_DescrFromType(dtype.bits == 64 ? NPY_CFLOAT : NPY_CDOUBLE);
  for (Added *row = added; row < added + ADDED_COUNT; row++)
    if (row->dtype.code == dtype.code)
      return added_to_numpy(row);
  return PyArray_DescrFromType(numbers[dtype.code][__builtin_ctz(dtype.bits / 8)]);
}

/* Values */

void hy_converter_clear(HyConverter *converter) {
  Py_CLEAR(converter->kept);
  Py_CLEAR(converter->refusal);
}

/* Takes the reference, which may be NULL. */
static bool keep(HyConverter *converter, PyObject *object) {
  if (object && !converter->kept)
    converter->kept = PyList_New(0);
  if (converter->kept)
    return hy_append_new(converter->kept, object);
  Py_XDECREF(object);
  return false;
}

/* Takes the reference. */
static bool refuse(HyConverter *converter, hybrid_status status, PyObject *description) {
  Py_XDECREF(converter->refusal);
  converter->refusal = description;
  converter->status = status;
  return false;
}

static bool refuse_type(HyConverter *converter, PyObject *object) {
  PyObject *name = PyType_GetName(Py_TYPE(object));
  refuse(converter, HYBRID_TYPE_ERROR, name ? PyUnicode_FromFormat("of type '%U'", name) : NULL);
  Py_XDECREF(name);
  return false;
}

static bool convert_integer(HyConverter *converter, PyObject *object, hybrid_value *value) {
  int overflow = 0;
  *value = (hybrid_value){.kind = HYBRID_VALUE_INT, .as.integer = PyLong_AsLongLongAndOverflow(object, &overflow)};
  return !overflow || refuse(converter, HYBRID_VALUE_ERROR, PyUnicode_FromString("an integer that does not fit int64"));
}

static bool convert_string(HyConverter *converter, PyObject *object, hybrid_value *value) {
  Py_ssize_t length = 0;
  *value = (hybrid_value){.kind = HYBRID_VALUE_STRING, .as.string = PyUnicode_AsUTF8AndSize(object, &length)};
  if (value->as.string && strlen(value->as.string) != (size_t)length)
    return refuse(converter, HYBRID_VALUE_ERROR, PyUnicode_FromString("a string with a null character"));
  return value->as.string && keep(converter, Py_NewRef(object));
}

static bool convert_scalar(HyConverter *converter, PyObject *object, hybrid_value *value) {
  PyArrayObject *array = (PyArrayObject *)PyArray_FromScalar(object, NULL);
  if (!array)
    return false;
  *value = (hybrid_value){.kind = HYBRID_VALUE_SCALAR};
  bool is_known =
      hy_dtype_from_numpy(PyArray_DESCR(array), &value->as.scalar.dtype) && value->as.scalar.dtype.code != kDLComplex;
  if (is_known)
    memcpy(&value->as.scalar.bits, PyArray_DATA(array), (size_t)PyArray_ITEMSIZE(array));
  Py_DECREF(array);
  return is_known || refuse_type(converter, object);
}

static bool convert_dtype(HyConverter *converter, PyObject *object, hybrid_value *value) {
  PyArray_Descr *descr = NULL;
  *value = (hybrid_value){.kind = HYBRID_VALUE_DTYPE};
  bool is_known = PyArray_DescrConverter(object, &descr) && hy_dtype_from_numpy(descr, &value->as.dtype);
  Py_XDECREF((PyObject *)descr);
  PyErr_Clear();
  return is_known || refuse(converter, HYBRID_TYPE_ERROR, PyUnicode_FromFormat("the dtype %S", object));
}

/* The dtypes of hybrid.lang carry their names. */
static bool convert_named_dtype(HyConverter *converter, PyObject *object, hybrid_value *value) {
  PyObject *name = PyObject_GetAttrString(object, "_hybrid_dtype");
  *value = (hybrid_value){.kind = HYBRID_VALUE_DTYPE};
  bool is_known = name && hybrid_dtype_from_name(PyUnicode_AsUTF8AndSize(name, NULL), &value->as.dtype);
  Py_XDECREF(name);
  PyErr_Clear();
  return is_known || refuse_type(converter, object);
}

static bool convert(HyConverter *converter, PyObject *object, int depth, hybrid_value *value);

static bool convert_sequence(HyConverter *converter, PyObject *object, int depth, hybrid_value *value) {
  if (depth >= MAX_DEPTH)
    return refuse(converter, HYBRID_VALUE_ERROR, PyUnicode_FromString("a tuple that is nested too deeply"));
  PyObject *tuple = PySequence_Tuple(object);
  if (!keep(converter, tuple))
    return false;
  Py_ssize_t count = PyTuple_Size(tuple);
  PyObject *memory = PyByteArray_FromStringAndSize(NULL, (count + 1) * (Py_ssize_t)sizeof(hybrid_value));
  if (!keep(converter, memory))
    return false;
  hybrid_value *items = (void *)PyByteArray_AsString(memory);
  *value = (hybrid_value){.kind = HYBRID_VALUE_TUPLE, .as.tuple = {items, (size_t)count}};
  for (Py_ssize_t i = 0; i < count; i++) {
    if (convert(converter, PyTuple_GetItem(tuple, i), depth + 1, &items[i]))
      continue;
    if (depth == 0 && converter->refusal)
      refuse(converter, converter->status, PyUnicode_FromFormat("a tuple with an item that is %U", converter->refusal));
    return false;
  }
  return true;
}

static bool is_numpy_scalar_type(PyObject *object) {
  return PyType_Check(object) && PyType_IsSubtype((PyTypeObject *)object, &PyGenericArrType_Type);
}

static bool convert(HyConverter *converter, PyObject *object, int depth, hybrid_value *value) {
  /* numpy.float64 is a subclass of float, but a typed number. */
  if (PyFloat_CheckExact(object) || (PyFloat_Check(object) && !PyArray_IsScalar(object, Generic))) {
    *value = (hybrid_value){.kind = HYBRID_VALUE_FLOAT, .as.real = PyFloat_AsDouble(object)};
    return true;
  }
  if (object == Py_None || PyBool_Check(object)) {
    *value = (hybrid_value){.kind = object == Py_None ? HYBRID_VALUE_NONE : HYBRID_VALUE_BOOL,
                            .as.boolean = object == Py_True};
    return true;
  }
  if (PyLong_Check(object))
    return convert_integer(converter, object, value);
  if (PyUnicode_Check(object))
    return convert_string(converter, object, value);
  if (PyTuple_Check(object) || PyList_Check(object))
    return convert_sequence(converter, object, depth, value);
  if (PyArray_IsScalar(object, Generic))
    return convert_scalar(converter, object, value);
  if (PyArray_DescrCheck(object) || is_numpy_scalar_type(object))
    return convert_dtype(converter, object, value);
  return convert_named_dtype(converter, object, value);
}

bool hy_convert(HyConverter *converter, PyObject *object, hybrid_value *value) {
  return convert(converter, object, 0, value);
}

/* Comparison */

static bool same_items(PyObject *object, PyObject *snapshot) {
  bool is_list = PyList_Check(object);
  Py_ssize_t count = PyTuple_Size(snapshot);
  if ((is_list ? PyList_Size(object) : PyTuple_Size(object)) != count)
    return false;
  for (Py_ssize_t i = 0; i < count; i++) {
    PyObject *item = is_list ? PyList_GetItem(object, i) : PyTuple_GetItem(object, i);
    if (!item || !hy_same_value(item, PyTuple_GetItem(snapshot, i)))
      return false;
  }
  return true;
}

/* By their bits, since 0.0 and -0.0 differ and a NaN is itself. */
static bool same_number(PyObject *a, PyObject *b) {
  HyConverter converter = {0};
  hybrid_value x, y;
  bool is_same = convert(&converter, a, 0, &x) && convert(&converter, b, 0, &y) &&
                 (x.kind == HYBRID_VALUE_SCALAR ? x.as.scalar.bits == y.as.scalar.bits : x.as.integer == y.as.integer);
  hy_converter_clear(&converter);
  PyErr_Clear();
  return is_same;
}

bool hy_same_value(PyObject *object, PyObject *snapshot) {
  if (object == snapshot)
    return true;
  if (PyTuple_CheckExact(snapshot))
    return (PyTuple_Check(object) || PyList_Check(object)) && same_items(object, snapshot);
  if (Py_TYPE(object) != Py_TYPE(snapshot) || PyBool_Check(object))
    return false;
  if (PyUnicode_Check(object))
    return PyUnicode_Compare(object, snapshot) == 0;
  return (PyFloat_Check(object) || PyLong_Check(object) || PyArray_IsScalar(object, Generic)) &&
         same_number(object, snapshot);
}
