/* Outside names: the front end's questions go to hybrid._outside, and its guards are checked before each call. */
#include "native.h"

/* The resolver returns None or (kind, payload, scope, defaults). */
static bool read_symbol(PyObject *reply, HyConverter *converter, HySymbol *symbol) {
  int kind = 0;
  Py_ssize_t scope = 0;
  PyObject *payload = NULL, *defaults = NULL;
  if (!PyArg_ParseTuple(reply, "iOnO", &kind, &payload, &scope, &defaults))
    return false;
  *symbol = (HySymbol){.kind = (HySymbolKind)kind, .scope = (void *)scope};
  switch (symbol->kind) {
  case HY_SYMBOL_VALUE:
    return hy_convert(converter, payload, &symbol->value);
  case HY_SYMBOL_FUNCTION:
    symbol->function = ((HyFunctionObject *)payload)->kernel;
    return hy_convert(converter, defaults, &symbol->value);
  case HY_SYMBOL_LIBRARY:
    symbol->text = payload == Py_None ? NULL : PyUnicode_AsUTF8AndSize(payload, NULL);
    return !PyErr_Occurred();
  case HY_SYMBOL_PARAMETER:
  case HY_SYMBOL_BIG_INT:
  case HY_SYMBOL_INTRINSIC:
  case HY_SYMBOL_UNSUPPORTED:
    symbol->text = PyUnicode_AsUTF8AndSize(payload, NULL);
    return symbol->text != NULL;
  default:
    return true;
  }
}

static bool answer(PyObject *reply, HyLookup *lookup) {
  HyConverter converter = {0};
  HySymbol symbol = {0};
  if (!read_symbol(reply, &converter, &symbol) && !PyErr_Occurred()) {
    const char *text = symbol.kind == HY_SYMBOL_FUNCTION ? "a function with a default that a kernel cannot hold"
                                                         : PyUnicode_AsUTF8AndSize(converter.refusal, NULL);
    symbol = (HySymbol){.kind = HY_SYMBOL_UNSUPPORTED, .text = text};
  }
  bool succeeded = !PyErr_Occurred();
  if (succeeded)
    hybrid_private_answer(lookup, &symbol);
  hy_converter_clear(&converter);
  return succeeded;
}

bool hy_resolve(void *user, void *scope, const char *name, HyLookup *lookup) {
  PyGILState_STATE state = PyGILState_Ensure();
  PyObject *reply = PyObject_CallFunction(((HyFunctionObject *)user)->resolver, "ns", (Py_ssize_t)scope, name);
  bool succeeded = reply && (reply == Py_None || answer(reply, lookup));
  Py_XDECREF(reply);
  PyGILState_Release(state);
  return succeeded;
}

/* A guard is (holder, name, is_item, snapshot). */
static PyObject *read_guarded(PyObject *guard) {
  PyObject *holder = PyTuple_GetItem(guard, 0), *name = PyTuple_GetItem(guard, 1);
  PyObject *object = PyTuple_GetItem(guard, 2) == Py_True ? Py_XNewRef(PyDict_GetItemWithError(holder, name))
                                                          : PyObject_GetAttr(holder, name);
  if (object)
    return object;
  /* An empty cell raises ValueError. */
  if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_AttributeError) && !PyErr_ExceptionMatches(PyExc_ValueError))
    return NULL;
  PyErr_Clear();
  return Py_NewRef(hy_module.missing);
}

/* The list only grows, so its items stay alive while a property runs. */
int hy_guards_hold(const HyFunctionObject *function) {
  for (Py_ssize_t i = 0; function->guards && i < PyList_Size(function->guards); i++) {
    PyObject *guard = PyList_GetItem(function->guards, i);
    PyObject *object = read_guarded(guard);
    if (!object)
      return -1;
    bool holds = hy_same_value(object, PyTuple_GetItem(guard, 3));
    Py_DECREF(object);
    if (!holds)
      return 0;
  }
  return 1;
}
