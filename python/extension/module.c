/* The module itself, and the way from the library's errors to Python's. */
#define HY_DEFINES_NUMPY_API
#include "native.h"

#include <string.h>

HyModuleObjects hy_module;

PyObject *hy_decode(const char *text) {
  return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

bool hy_append_new(PyObject *list, PyObject *item) {
  bool is_appended = item && PyList_Append(list, item) == 0;
  Py_XDECREF(item);
  return is_appended;
}

void hy_free_instance(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
  Py_DECREF(type);
}

static PyObject *exception_class(hybrid_status status) {
  switch (status) {
  case HYBRID_SYNTAX_ERROR:
    return PyExc_SyntaxError;
  case HYBRID_TYPE_ERROR:
    return PyExc_TypeError;
  case HYBRID_VALUE_ERROR:
    return PyExc_ValueError;
  case HYBRID_INDEX_ERROR:
    return PyExc_IndexError;
  case HYBRID_ZERO_DIVISION_ERROR:
    return PyExc_ZeroDivisionError;
  case HYBRID_ASSERTION_ERROR:
    return PyExc_AssertionError;
  case HYBRID_MEMORY_ERROR:
    return PyExc_MemoryError;
  case HYBRID_OS_ERROR:
    return PyExc_OSError;
  default:
    return PyExc_RuntimeError;
  }
}

void *hy_raise(void) {
  if (PyErr_Occurred())
    return NULL;
  const hybrid_error *error = hybrid_last_error();
  PyObject *class = exception_class(error->status);
  /* Python draws the caret of a SyntaxError itself. */
  PyObject *value = error->status == HYBRID_SYNTAX_ERROR && error->line > 0
                        ? Py_BuildValue("N(NiiN)", hy_decode(error->cause), hy_decode(error->file), error->line,
                                        error->column, hy_decode(error->source_line))
                        : hy_decode(error->message);
  if (value)
    PyErr_SetObject(class, value);
  Py_XDECREF(value);
  return NULL;
}

static PyObject *cache_counts(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
  return Py_BuildValue("KK", (unsigned long long)hybrid_cache_compiles(), (unsigned long long)hybrid_cache_disk_hits());
}

static PyObject *release_scratch(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
  hybrid_private_release_scratch();
  return Py_NewRef(Py_None);
}

static PyObject *synchronize(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
  PyThreadState *thread = PyEval_SaveThread();
  hybrid_status status = hybrid_synchronize();
  PyEval_RestoreThread(thread);
  return status ? hy_raise() : Py_NewRef(Py_None);
}

static PyObject *raise_deferred(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
  return hybrid_private_take_deferred_fault() ? hy_raise() : Py_NewRef(Py_None);
}

static PyObject *has_deferred_checks(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
  return PyBool_FromLong(hybrid_private_has_deferred_checks());
}

static PyObject *check_schedule(PyObject *Py_UNUSED(module), PyObject *request) {
  const char *text = NULL;
  Py_ssize_t length = 0;
  if (!PyArg_ParseTuple(request, "y#", &text, &length))
    return NULL;
  return hybrid_schedule_check(text, (size_t)length, NULL) ? hy_raise() : Py_NewRef(Py_None);
}

/* Sets a class's `__call__` as tracers see it. Assigning it would also send every real call through that function. */
static PyObject *show_call(PyObject *Py_UNUSED(module), PyObject *request) {
  PyObject *class, *function;
  if (!PyArg_ParseTuple(request, "O!O", &PyType_Type, &class, &function))
    return NULL;
  PyObject *attributes = PyObject_GenericGetDict(class, NULL);
  bool is_set = attributes && PyDict_SetItemString(attributes, "__call__", function) == 0;
  Py_XDECREF(attributes);
  PyType_Modified((PyTypeObject *)class);
  return is_set ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef functions[] = {{"synchronize", synchronize, METH_NOARGS, NULL},
                                  {"raise_deferred", raise_deferred, METH_NOARGS, NULL},
                                  {"has_deferred_checks", has_deferred_checks, METH_NOARGS, NULL},
                                  {"cache_counts", cache_counts, METH_NOARGS, NULL},
                                  {"release_scratch", release_scratch, METH_NOARGS, NULL},
                                  {"check_schedule", check_schedule, METH_VARARGS, NULL},
                                  {"show_call", show_call, METH_VARARGS, NULL},
                                  {"load_library", hy_load_library, METH_VARARGS, NULL},
                                  {"xla_handlers", hy_xla_handlers, METH_NOARGS, NULL},
                                  {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "hybrid._native", .m_size = -1,
                                 .m_methods = functions};

static bool add(PyObject *module, const char *name, PyObject *object) {
  return PyModule_AddObjectRef(module, name, object) == 0;
}

static bool populate(PyObject *module) {
  hy_module.function_type = (PyTypeObject *)PyType_FromSpec(&hy_function_spec);
  if (!add(module, "Function", (PyObject *)hy_module.function_type))
    return false;
  hy_module.task_type = (PyTypeObject *)PyType_FromSpec(&hy_task_spec);
  if (!add(module, "Task", (PyObject *)hy_module.task_type))
    return false;
  hy_module.hint_warning = PyErr_NewExceptionWithDoc(
      "hybrid.HintWarning", "A loop's hint contradicts its dependences, so the loop is treated as `range`.",
      PyExc_UserWarning, NULL);
  if (!add(module, "HintWarning", hy_module.hint_warning))
    return false;
  hy_module.missing = PyObject_CallNoArgs((PyObject *)&PyBaseObject_Type);
  if (!add(module, "MISSING", hy_module.missing))
    return false;
  PyObject *dispatcher = PyType_FromSpec(&hy_dispatcher_spec);
  bool is_added = add(module, "Dispatcher", dispatcher);
  Py_XDECREF(dispatcher);
  hy_module.allocator = is_added ? hy_create_allocator() : NULL;
  return hy_module.allocator && PyModule_AddFunctions(module, hy_custom_functions) == 0 &&
         PyModule_AddStringConstant(module, "version", hybrid_version()) == 0;
}

PyMODINIT_FUNC PyInit__native(void); // NOLINT(bugprone-reserved-identifier): Python fixes the name.

PyMODINIT_FUNC PyInit__native(void) { // NOLINT(bugprone-reserved-identifier)
  import_array();
  PyObject *module = PyModule_Create(&definition);
  if (module && !populate(module))
    Py_CLEAR(module);
  return module;
}
