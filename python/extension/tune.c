/* `Function.tune`: the search runs without the GIL, and takes it only to show progress and to notice signals. */
#include "native.h"

typedef struct Watcher {
  HyCompilation compilation;
  PyObject *show; /* Given the seconds so far and a summary. May be None. */
  bool has_raised;
} Watcher;

static void show_progress(void *user, const hybrid_tuning *so_far) {
  Watcher *watcher = user;
  if (watcher->has_raised)
    return;
  PyEval_RestoreThread(watcher->compilation.thread);
  Py_XDECREF(PyObject_CallFunction(watcher->show, "dN", so_far->elapsed, hy_decode(so_far->summary)));
  watcher->has_raised = PyErr_Occurred() != NULL;
  PyEval_SaveThread();
}

static bool should_stop(void *user) {
  Watcher *watcher = user;
  watcher->has_raised = watcher->has_raised || hy_signal_handler_raised(watcher->compilation.thread);
  return watcher->has_raised;
}

static PyObject *describe(const hybrid_tuning *tuning) {
  PyObject *dropped = PyList_New(0);
  for (size_t i = 0; dropped && i < tuning->dropped_count; i++)
    if (!hy_append_new(dropped,
                       Py_BuildValue("NNN", hy_decode(tuning->dropped[i].change), hy_decode(tuning->dropped[i].reason),
                                     hy_decode(tuning->dropped[i].schedule))))
      Py_CLEAR(dropped);
  return Py_BuildValue("NddnNNN", hy_decode(tuning->schedule), tuning->seconds, tuning->default_seconds,
                       (Py_ssize_t)tuning->tried, PyBool_FromLong(tuning->was_stopped), hy_decode(tuning->summary),
                       dropped);
}

/* Ctrl-C only ends the search. Any other exception goes on to the caller. */
static PyObject *search(HyCallArguments *arguments, hybrid_tune_options options, PyObject *show) {
  Watcher watcher = {.show = show};
  options.should_stop = should_stop;
  options.on_progress = show == Py_None ? NULL : show_progress;
  options.user = &watcher;
  hybrid_tuning *tuning = NULL;
  hy_begin_compilation(&watcher.compilation, arguments->function);
  hy_arguments_aim(arguments, &watcher.compilation.options);
  hybrid_status status = hybrid_kernel_tune(arguments->function->kernel, arguments->values, arguments->count,
                                            &watcher.compilation.options, &options, &tuning);
  PyEval_RestoreThread(watcher.compilation.thread);
  if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt))
    PyErr_Clear();
  PyEval_SaveThread();
  PyObject *reply = hy_end_compilation(&watcher.compilation, status) ? describe(tuning) : NULL;
  hybrid_tuning_destroy(tuning);
  return reply;
}

/* (an object for each parameter, seconds, threads, stream, show). */
PyObject *hy_function_tune(PyObject *function, PyObject *request) {
  hybrid_tune_options options = HYBRID_TUNE_OPTIONS;
  PyObject *objects, *show;
  unsigned long long stream = 0;
  if (!PyArg_ParseTuple(request, "OdiKO", &objects, &options.seconds, &options.threads, &stream, &show))
    return NULL;
  HyCallArguments arguments;
  bool is_taken = hy_arguments_take(&arguments, (HyFunctionObject *)function, objects);
  arguments.stream = options.stream = (void *)(uintptr_t)stream;
  PyObject *reply = is_taken && hy_arguments_convert(&arguments) ? search(&arguments, options, show) : NULL;
  hy_arguments_clear(&arguments);
  return reply;
}
