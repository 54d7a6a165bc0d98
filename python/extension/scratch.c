/* Takes a GPU's temporaries from a framework's allocator, as tensors of bytes. */
#include "native.h"

/* A failure leaves the framework's exception set, which the call then raises. */
static void *allocate(void *user, size_t bytes) {
  HyScratch *scratch = user;
  PyEval_RestoreThread(scratch->thread);
  if (!scratch->held && !PyErr_Occurred())
    scratch->held = PyList_New(0);
  PyObject *tensor = PyErr_Occurred() ? NULL : PyObject_CallFunction(scratch->make, "K", (unsigned long long)bytes);
  void *data = NULL;
  if (tensor && !(hy_find_data(tensor, scratch->stream, &data) && PyList_Append(scratch->held, tensor) == 0))
    data = NULL;
  Py_XDECREF(tensor);
  PyEval_SaveThread();
  return data;
}

static void release(void *user, void *Py_UNUSED(memory), size_t Py_UNUSED(bytes)) {
  HyScratch *scratch = user;
  PyEval_RestoreThread(scratch->thread);
  Py_ssize_t count = PyList_Size(scratch->held);
  PyList_SetSlice(scratch->held, count - 1, count, NULL);
  if (count == 1)
    Py_CLEAR(scratch->held);
  PyEval_SaveThread();
}

const hybrid_allocator *hy_scratch_allocator(HyScratch *scratch) {
  scratch->allocator = (hybrid_allocator){allocate, release, scratch, .serves_graphs = true};
  return scratch->make ? &scratch->allocator : NULL;
}
