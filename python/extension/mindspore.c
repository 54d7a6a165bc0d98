/* The aot function that MindSpore calls for each of our operators. An attribute says which one it is. */
#include "native.h"

#include "custom/binding.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 1024, MESSAGE_BYTES = 4096 };

typedef struct Copy {
  int64_t from, to, bytes;
} Copy;

/* How to run one operator on one set of shapes. Its numbers count MindSpore's parameters. */
typedef struct Route {
  const struct Route *next;
  uint64_t key;
  PyObject *plan;   /* Owns the rest. */
  PyObject *runner; /* A task, or a function that takes the addresses. */
  const int64_t *slots;
  const Copy *before, *after;
  Py_ssize_t slot_bytes, before_bytes, after_bytes;
} Route;

/* Routes are added with the GIL and never removed, so a reader needs no lock. */
static const Route *_Atomic routes[BUCKETS];

typedef struct Call {
  int64_t site;
  int count;
  void **params;
  const int *ndims;
  int64_t **shapes;
  char message[MESSAGE_BYTES];
} Call;

static uint64_t mix(uint64_t hash, int64_t number) {
  hash = (hash ^ (uint64_t)number) * 0x9E3779B97F4A7C15u;
  return hash ^ hash >> 32;
}

/* The site fixes the dtypes. */
static uint64_t key_of(const Call *call) {
  uint64_t hash = mix(0, call->site);
  for (int i = 0; i < call->count; i++) {
    hash = mix(hash, call->ndims[i]);
    for (int axis = 0; axis < call->ndims[i]; axis++)
      hash = mix(hash, call->shapes[i][axis]);
  }
  return hash;
}

static void describe_exception(Call *call) {
  PyObject *class, *error, *traceback;
  PyErr_Fetch(&class, &error, &traceback);
  PyErr_NormalizeException(&class, &error, &traceback);
  PyObject *name = PyType_GetName((PyTypeObject *)class);
  PyObject *text = name ? PyUnicode_FromFormat("%U: %S", name, error) : NULL;
  const char *message = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
  snprintf(call->message, sizeof call->message, "%s", message ? message : "an exception with no text");
  PyErr_Clear();
  PyObject *owned[] = {class, error, traceback, name, text};
  for (size_t i = 0; i < sizeof owned / sizeof *owned; i++)
    Py_XDECREF(owned[i]);
}

static PyObject *ask(const Call *call, const char *question) {
  PyObject *shapes = PyList_New(0);
  for (int i = 0; shapes && i < call->count; i++)
    if (!hy_append_new(shapes, hy_shape_to_tuple(call->shapes[i], call->ndims[i])))
      Py_CLEAR(shapes);
  PyObject *module = shapes ? PyImport_ImportModule("hybrid._frameworks.mindspore") : NULL;
  PyObject *reply = module ? PyObject_CallMethod(module, question, "LO", (long long)call->site, shapes) : NULL;
  Py_XDECREF(module);
  Py_XDECREF(shapes);
  return reply;
}

static const Route *add_route(const Call *call, uint64_t key) {
  Route *route = calloc(1, sizeof *route);
  if (!route)
    return (Route *)PyErr_NoMemory();
  route->plan = ask(call, "plan");
  if (!route->plan || !PyArg_ParseTuple(route->plan, "Oy#y#y#", &route->runner, &route->slots, &route->slot_bytes,
                                        &route->before, &route->before_bytes, &route->after, &route->after_bytes)) {
    Py_XDECREF(route->plan);
    free(route);
    return NULL;
  }
  route->key = key;
  route->next = routes[key % BUCKETS];
  routes[key % BUCKETS] = route;
  return route;
}

static const Route *find_route(Call *call) {
  uint64_t key = key_of(call);
  for (const Route *route = routes[key % BUCKETS]; route; route = route->next)
    if (route->key == key)
      return route;
  PyGILState_STATE state = PyGILState_Ensure();
  const Route *route = add_route(call, key);
  if (!route)
    describe_exception(call);
  PyGILState_Release(state);
  return route;
}

static void copy_all(const Call *call, const Copy *copies, Py_ssize_t bytes) {
  for (const Copy *copy = copies; copy < copies + bytes / (Py_ssize_t)sizeof *copy; copy++)
    if (copy->bytes > 0)
      memmove(call->params[copy->to], call->params[copy->from], (size_t)copy->bytes);
}

static bool run_python(Call *call, PyObject *function, void *const *addresses, size_t count) {
  PyGILState_STATE state = PyGILState_Ensure();
  PyObject *reply = PyObject_CallFunction(function, "y#", addresses, (Py_ssize_t)(count * sizeof *addresses));
  bool succeeded = reply != NULL;
  if (!succeeded)
    describe_exception(call);
  Py_XDECREF(reply);
  PyGILState_Release(state);
  return succeeded;
}

static bool run_route(Call *call, const Route *route) {
  size_t count = (size_t)route->slot_bytes / sizeof *route->slots;
  void *addresses[count + 1];
  for (size_t i = 0; i < count; i++)
    addresses[i] = call->params[route->slots[i]];
  copy_all(call, route->before, route->before_bytes);
  if (!Py_IS_TYPE(route->runner, hy_module.task_type)) {
    if (!run_python(call, route->runner, addresses, count))
      return false;
  } else if (hy_run_task((const HyTaskObject *)route->runner, addresses, -1, NULL, NULL)) {
    const hybrid_error *error = hybrid_last_error();
    snprintf(call->message, sizeof call->message, "%s: %s", hybrid_status_name(error->status), error->message);
    return false;
  }
  copy_all(call, route->after, route->after_bytes);
  return true;
}

HYBRID_API int hybrid_mindspore(int count, void **params, const int *ndims, int64_t **shapes, const char **dtypes,
                                void *stream, void *extra);

int hybrid_mindspore(int count, void **params, const int *ndims, int64_t **shapes, const char **Py_UNUSED(dtypes),
                     void *Py_UNUSED(stream), void *extra) {
  Call call;
  call.site = hybrid_private_foreign_attribute(extra, "hybrid_site");
  call.count = count;
  call.params = params;
  call.ndims = ndims;
  call.shapes = shapes;
  const Route *route = find_route(&call);
  if (!route || !run_route(&call, route))
    hybrid_private_throw(call.message);
  return 0;
}

/* A std::vector of sizes, or of such vectors. MindSpore frees it. */
typedef struct Vector {
  void *begin, *end, *capacity;
} Vector;

static Vector to_vector(PyObject *list) {
  Py_ssize_t count = PyList_Size(list);
  bool is_nested = count > 0 && PyList_Check(PyList_GetItem(list, 0));
  size_t item_bytes = is_nested ? sizeof(Vector) : sizeof(int64_t);
  char *items = count > 0 ? calloc((size_t)count, item_bytes) : NULL;
  if (!items)
    return (Vector){count > 0 ? PyErr_NoMemory() : NULL};
  for (Py_ssize_t i = 0; i < count; i++)
    if (is_nested)
      ((Vector *)items)[i] = to_vector(PyList_GetItem(list, i));
    else
      ((int64_t *)items)[i] = PyLong_AsLongLong(PyList_GetItem(list, i));
  char *end = items + (size_t)count * item_bytes;
  return (Vector){items, end, end};
}

/* For a graph whose sizes are known only when it runs. `shapes` has only the tensors'. */
HYBRID_API Vector hybrid_mindsporeInferShape(const int *ndims, int64_t **shapes, void *extra);

Vector hybrid_mindsporeInferShape(const int *ndims, int64_t **shapes, void *extra) {
  Call call = {.ndims = ndims, .shapes = shapes};
  call.site = hybrid_private_foreign_attribute(extra, "hybrid_site");
  call.count = (int)hybrid_private_foreign_attribute(extra, "hybrid_tensors");
  PyGILState_STATE state = PyGILState_Ensure();
  PyObject *reply = ask(&call, "infer_shapes");
  Vector vector = reply ? to_vector(reply) : (Vector){0};
  Py_XDECREF(reply);
  bool has_failed = PyErr_Occurred() != NULL;
  if (has_failed)
    describe_exception(&call);
  PyGILState_Release(state);
  if (has_failed)
    hybrid_private_throw(call.message);
  return vector;
}
