/* `Function`: a parsed kernel, and everything that can be asked of it except a call. */
#include "native.h"

#include <string.h>
#include <structmember.h>

bool hy_refuse(const HyFunctionObject *function, hybrid_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  PyObject *cause = PyUnicode_FromFormatV(format, arguments);
  va_end(arguments);
  const char *text = cause ? PyUnicode_AsUTF8AndSize(cause, NULL) : NULL;
  if (text)
    hybrid_private_kernel_fail(function->kernel, status, text);
  Py_XDECREF(cause);
  hy_raise();
  return false;
}

/* Compilations */

static void collect_warning(void *user, const char *message, const char *Py_UNUSED(file), int Py_UNUSED(line)) {
  HyCompilation *compilation = user;
  PyEval_RestoreThread(compilation->thread);
  if (!PyErr_Occurred() && !compilation->warnings)
    compilation->warnings = PyList_New(0);
  if (!PyErr_Occurred())
    hy_append_new(compilation->warnings, hy_decode(message));
  compilation->thread = PyEval_SaveThread();
}

void hy_begin_compilation(HyCompilation *compilation, const HyFunctionObject *function) {
  *compilation = (HyCompilation){.options = function->options};
  compilation->options.on_warning = collect_warning;
  compilation->options.user = compilation;
  compilation->thread = PyEval_SaveThread();
}

bool hy_end_compilation(HyCompilation *compilation, hybrid_status status) {
  PyEval_RestoreThread(compilation->thread);
  if (status)
    hy_raise();
  for (Py_ssize_t i = 0; compilation->warnings && !PyErr_Occurred() && i < PyList_Size(compilation->warnings); i++)
    PyErr_WarnFormat(hy_module.hint_warning, 1, "%U", PyList_GetItem(compilation->warnings, i));
  Py_CLEAR(compilation->warnings);
  return !PyErr_Occurred();
}

/* Creation */

static bool read_parameters(HyFunctionObject *self) {
  self->count = hybrid_kernel_parameter_count(self->kernel);
  self->names = PyTuple_New((Py_ssize_t)self->count);
  for (size_t position = 0; self->names && position < self->count; position++) {
    PyObject *name = PyUnicode_InternFromString(hybrid_kernel_parameter_name(self->kernel, position));
    if (!name || PyTuple_SetItem(self->names, (Py_ssize_t)position, name) < 0)
      return false;
    self->by_position += !hybrid_private_kernel_passing(self->kernel, position).keyword_only;
  }
  return self->names != NULL;
}

static HyFunctionObject *allocate(void) {
  HyFunctionObject *self = (HyFunctionObject *)PyType_GenericAlloc(hy_module.function_type, 0);
  if (self)
    self->options = (hybrid_compile_options)HYBRID_COMPILE_OPTIONS;
  return self;
}

static PyObject *finish(HyFunctionObject *self) {
  if (!PyErr_Occurred() && read_parameters(self))
    return &self->base;
  Py_DECREF(&self->base);
  return NULL;
}

static PyObject *create(PyTypeObject *Py_UNUSED(type), PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
  hybrid_source_options options = HYBRID_SOURCE_OPTIONS;
  options.is_decoded = true;
  const char *text = NULL;
  Py_ssize_t length = 0;
  int is_mlir = false;
  if (!PyArg_ParseTuple(arguments, "y#yiz|p", &text, &length, &options.file, &options.first_line, &options.name,
                        &is_mlir))
    return NULL;
  HyFunctionObject *self = allocate();
  if (self && (is_mlir ? hybrid_private_kernel_from_mlir : hybrid_private_kernel_create)(text, (size_t)length, &options,
                                                                                         &self->kernel))
    hy_raise();
  return self ? finish(self) : NULL;
}

PyObject *hy_load_library(PyObject *Py_UNUSED(module), PyObject *request) {
  const char *path = NULL;
  hybrid_library *library = NULL;
  if (!PyArg_ParseTuple(request, "y", &path))
    return NULL;
  PyObject *functions = hybrid_library_load(path, &library) ? hy_raise() : PyList_New(0);
  for (size_t position = 0; functions && hybrid_library_kernel(library, position); position++) {
    HyFunctionObject *self = allocate();
    if (self)
      self->kernel = hybrid_private_kernel_configure(hybrid_library_kernel(library, position), &(HyKernelSettings){0});
    if (!self || !hy_append_new(functions, finish(self)))
      Py_CLEAR(functions);
  }
  hybrid_library_destroy(library);
  return functions;
}

/* The text comes as bytes, or None. */
static void hold_schedule(HyFunctionObject *self, PyObject *schedule) {
  self->schedule = Py_NewRef(schedule);
  self->options.schedule = schedule == Py_None ? NULL : PyBytes_AsString(schedule);
}

static PyObject *configure(PyObject *object, PyObject *arguments) {
  PyObject *resolver, *guards, *defaults, *processor, *schedule;
  const char *machine = NULL;
  int is_dynamic = false, defers_checks = false, math = HYBRID_MATH_DEFAULT, language = HYBRID_LANGUAGE_PYTHON;
  if (!PyArg_ParseTuple(arguments, "OO!OOppizOi", &resolver, &PyList_Type, &guards, &defaults, &processor, &is_dynamic,
                        &defers_checks, &math, &machine, &schedule, &language))
    return NULL;
  HyFunctionObject *self = allocate();
  if (!self)
    return NULL;
  self->resolver = resolver == Py_None ? NULL : Py_NewRef(resolver);
  self->guards = Py_NewRef(guards);
  self->defaults = PyDict_Check(defaults) ? Py_NewRef(defaults) : NULL;
  self->processor = Py_NewRef(processor);
  self->options.defer_checks = defers_checks;
  if (processor != Py_None)
    self->options.processor = PyUnicode_AsUTF8AndSize(processor, NULL);
  hold_schedule(self, schedule);
  /* The resolver numbers its scopes from 1, the kernel's own. */
  HyKernelSettings settings = {
      self->resolver ? hy_resolve : NULL, self, (void *)1, is_dynamic, (hybrid_math)math, machine,
      (hybrid_language)language};
  self->kernel = hybrid_private_kernel_configure(((HyFunctionObject *)object)->kernel, &settings);
  return finish(self);
}

/* The numbers come as the bytes of an array of C ints. */
static PyObject *derive(PyObject *object, PyObject *arguments) {
  HyFunctionObject *primal = (HyFunctionObject *)object;
  HyDerivedChoice choice;
  HyNumbers *lists[] = {&choice.parameters, &choice.values, &choice.saved};
  Py_ssize_t bytes[3];
  PyObject *schedule;
  if (!PyArg_ParseTuple(arguments, "iy#y#y#iO", &choice.kind, &lists[0]->items, &bytes[0], &lists[1]->items, &bytes[1],
                        &lists[2]->items, &bytes[2], &choice.result_count, &schedule))
    return NULL;
  for (int i = 0; i < 3; i++)
    lists[i]->count = (int)((size_t)bytes[i] / sizeof(int));
  HyFunctionObject *self = allocate();
  if (!self)
    return NULL;
  self->primal = Py_NewRef(object);
  self->guards = Py_XNewRef(primal->guards);
  self->options = primal->options;
  hold_schedule(self, schedule);
  if (hybrid_private_kernel_derive(primal->kernel, &choice, &self->kernel))
    hy_raise();
  return finish(self);
}

static int traverse(PyObject *object, visitproc visit, void *arg) {
  HyFunctionObject *self = (HyFunctionObject *)object;
  Py_VISIT(Py_TYPE(object));
  Py_VISIT(self->defaults);
  Py_VISIT(self->resolver);
  Py_VISIT(self->guards);
  Py_VISIT(self->primal);
  Py_VISIT(self->needs);
  return 0;
}

/* It needs no tp_clear: a cycle through it also runs through a list or a dict. */
static void deallocate(PyObject *object) {
  HyFunctionObject *self = (HyFunctionObject *)object;
  PyObject_GC_UnTrack(object);
  hybrid_kernel_destroy(self->kernel);
  Py_XDECREF(self->names);
  Py_XDECREF(self->defaults);
  Py_XDECREF(self->resolver);
  Py_XDECREF(self->guards);
  Py_XDECREF(self->processor);
  Py_XDECREF(self->schedule);
  Py_XDECREF(self->primal);
  Py_XDECREF(self->needs);
  hy_free_instance(object);
}

/* Questions */

static PyObject *name(PyObject *object, PyObject *Py_UNUSED(arguments)) {
  return hy_decode(hybrid_kernel_name(((HyFunctionObject *)object)->kernel));
}

static PyObject *is_current(PyObject *object, PyObject *Py_UNUSED(arguments)) {
  int holds = hy_guards_hold((HyFunctionObject *)object);
  return holds < 0 ? NULL : PyBool_FromLong(holds);
}

/* What a question holds besides the arguments of a call. */
typedef struct Details {
  int target;            /* -1 for where the tensors are. */
  const char *processor; /* NULL for the function's own. */
  int number;            /* A stage, or a parameter's position. */
} Details;

/* Answers a question about the arguments of a call, once they are bound. */
typedef PyObject *Question(HyCallArguments *arguments, Details details);

static PyObject *ask(PyObject *object, PyObject *request, Question *question) {
  PyObject *positional, *keywords;
  Details details = {.target = -1};
  if (!PyArg_ParseTuple(request, "O!O!|(iz)i", &PyTuple_Type, &positional, &PyDict_Type, &keywords, &details.target,
                        &details.processor, &details.number))
    return NULL;
  HyCallArguments arguments;
  bool is_bound = hy_arguments_bind(&arguments, (HyFunctionObject *)object, positional, keywords);
  PyObject *reply = is_bound && hy_arguments_convert(&arguments) ? question(&arguments, details) : NULL;
  hy_arguments_clear(&arguments);
  return reply;
}

static PyObject *list_bound(HyCallArguments *arguments, Details Py_UNUSED(details)) {
  PyObject *bound = PyDict_New();
  for (size_t position = 0; bound && position < arguments->count; position++) {
    PyObject *object = arguments->passed[position].object;
    if (object && PyDict_SetItem(bound, PyTuple_GetItem(arguments->function->names, (Py_ssize_t)position), object) < 0)
      Py_CLEAR(bound);
  }
  return bound;
}

static hybrid_status begin_program(HyCompilation *compilation, const HyCallArguments *arguments, Details details,
                                   hybrid_program **program) {
  hy_begin_compilation(compilation, arguments->function);
  hy_arguments_aim(arguments, &compilation->options);
  if (details.target >= 0)
    compilation->options.target = (hybrid_target)details.target;
  if (details.processor)
    compilation->options.processor = details.processor;
  return hybrid_private_program_for_call(arguments->function->kernel, arguments->values, arguments->count, false,
                                         program);
}

static PyObject *print_stage(HyCallArguments *arguments, Details details) {
  HyCompilation compilation;
  hybrid_program *program = NULL;
  char *text = NULL;
  hybrid_status status = begin_program(&compilation, arguments, details, &program);
  if (!status)
    status = hybrid_program_emit(program, (hybrid_stage)details.number, false, &compilation.options, &text);
  hybrid_program_destroy(program);
  PyObject *reply = hy_end_compilation(&compilation, status) ? hy_decode(text) : NULL;
  hybrid_text_destroy(text);
  return reply;
}

static PyObject *print_schedule(HyCallArguments *arguments, Details details) {
  HyCompilation compilation;
  hybrid_program *program = NULL;
  char *text = NULL;
  hybrid_status status = begin_program(&compilation, arguments, details, &program);
  if (!status)
    status = hybrid_program_schedule(program, &compilation.options, &text);
  hybrid_program_destroy(program);
  PyObject *reply = hy_end_compilation(&compilation, status) ? hy_decode(text) : NULL;
  hybrid_text_destroy(text);
  return reply;
}

static PyObject *list_loops(const hybrid_explanation *explanation) {
  PyObject *loops = PyList_New(0);
  const hybrid_loop *loop;
  for (size_t i = 0; loops && (loop = hybrid_explanation_loop(explanation, i)) != NULL; i++)
    if (!hy_append_new(loops, Py_BuildValue("iNNiLNN", loop->line, hy_decode(loop->variable),
                                            PyBool_FromLong(loop->parallel), loop->vector_lanes, (long long)loop->tile,
                                            hy_decode(loop->reason), hy_decode(loop->advice))))
      Py_CLEAR(loops);
  return loops;
}

static PyObject *list_remarks(const hybrid_explanation *explanation) {
  PyObject *remarks = PyList_New(0);
  const HyRemark *remark;
  for (size_t i = 0; remarks && (remark = hybrid_private_explanation_remark(explanation, i)) != NULL; i++)
    if (!hy_append_new(remarks, Py_BuildValue("NiN", hy_decode(remark->topic), remark->line, hy_decode(remark->text))))
      Py_CLEAR(remarks);
  return remarks;
}

static PyObject *describe_loops(HyCallArguments *arguments, Details details) {
  HyCompilation compilation;
  hybrid_program *program = NULL;
  hybrid_explanation *explanation = NULL;
  hybrid_status status = begin_program(&compilation, arguments, details, &program);
  if (!status)
    status = hybrid_program_explain(program, &compilation.options, &explanation);
  hybrid_program_destroy(program);
  PyObject *reply = NULL;
  const hybrid_costs *costs = hybrid_explanation_costs(explanation);
  if (hy_end_compilation(&compilation, status))
    reply = Py_BuildValue("NNN(ddd)", hy_decode(hybrid_explanation_text(explanation)), list_loops(explanation),
                          list_remarks(explanation), costs->temporary_bytes, costs->launches, costs->waits);
  hybrid_explanation_destroy(explanation);
  return reply;
}

static PyObject *list_types(HyCallArguments *arguments, Details Py_UNUSED(details)) {
  HyCompilation compilation;
  hybrid_program *program = NULL;
  hy_begin_compilation(&compilation, arguments->function);
  hybrid_status status =
      hybrid_private_program_for_call(arguments->function->kernel, arguments->values, arguments->count, true, &program);
  hybrid_explanation *halves = NULL;
  if (!status)
    status = hybrid_private_program_explain_halves(program, &halves);
  PyObject *sites = NULL;
  if (hy_end_compilation(&compilation, status)) {
    hy_arguments_show_originals(arguments, true);
    sites = hybrid_private_program_check_writes(program, arguments->values) ? hy_raise() : PyList_New(0);
  }
  HyTypedSite site;
  for (size_t i = 0; sites && hybrid_private_program_type(program, i, &site); i++)
    if (!hy_append_new(sites, Py_BuildValue("ssiiiiisN", site.site, site.path, site.line, site.column, site.end_line,
                                            site.end_column, site.leaf, site.dtype, PyBool_FromLong(site.is_weak))))
      Py_CLEAR(sites);
  hybrid_program_destroy(program);
  PyObject *reply = sites ? Py_BuildValue("NN", sites, halves ? list_remarks(halves) : PyList_New(0)) : NULL;
  hybrid_explanation_destroy(halves);
  return reply;
}

/* Whether the program reads each parameter from `details.number` on. */
static PyObject *list_read(HyCallArguments *arguments, Details details) {
  HyCompilation compilation;
  hybrid_program *program = NULL;
  hybrid_status status = begin_program(&compilation, arguments, details, &program);
  PyObject *flags = hy_end_compilation(&compilation, status) ? PyList_New(0) : NULL;
  for (size_t position = (size_t)details.number; flags && position < arguments->count; position++)
    if (!hy_append_new(flags, PyBool_FromLong(hybrid_private_program_reads(program, position))))
      Py_CLEAR(flags);
  hybrid_program_destroy(program);
  return flags;
}

static PyObject *reads(PyObject *object, PyObject *request) {
  return ask(object, request, list_read);
}

static PyObject *bind(PyObject *object, PyObject *request) {
  return ask(object, request, list_bound);
}

static PyObject *arrange(PyObject *object, PyObject *request) {
  PyObject *positional, *keywords;
  if (!PyArg_ParseTuple(request, "O!O!", &PyTuple_Type, &positional, &PyDict_Type, &keywords))
    return NULL;
  HyCallArguments arguments;
  bool is_bound = hy_arguments_bind(&arguments, (HyFunctionObject *)object, positional, keywords);
  PyObject *objects = is_bound ? hy_arguments_objects(&arguments) : NULL;
  hy_arguments_clear(&arguments);
  return objects;
}

static PyObject *ir(PyObject *object, PyObject *request) {
  return ask(object, request, print_stage);
}

static PyObject *find_schedule(PyObject *object, PyObject *request) {
  return ask(object, request, print_schedule);
}

static PyObject *explain(PyObject *object, PyObject *request) {
  return ask(object, request, describe_loops);
}

static PyObject *types(PyObject *object, PyObject *request) {
  return ask(object, request, list_types);
}

static hybrid_status build_library(const hybrid_kernel *kernel, const char *signatures, size_t count,
                                   hybrid_library_entry *entries, const char *path,
                                   const hybrid_compile_options *options) {
  hybrid_status status = HYBRID_OK;
  for (size_t i = 0; !status && i < count; i++, signatures += strlen(signatures) + 1)
    status = hybrid_program_from_signature(kernel, signatures, &entries[i].program);
  status = status ? status : hybrid_library_build(entries, count, path, options);
  for (size_t i = 0; i < count; i++)
    hybrid_program_destroy(entries[i].program);
  return status;
}

/* The signatures come as bytes, each with a NUL after it. */
static PyObject *export(PyObject *object, PyObject *request) {
  HyFunctionObject *self = (HyFunctionObject *)object;
  const char *path, *signatures, *library_name, *processor;
  Py_ssize_t bytes = 0;
  int target = 0;
  if (!PyArg_ParseTuple(request, "yy#ziz", &path, &signatures, &bytes, &library_name, &target, &processor))
    return NULL;
  hybrid_library_entry *entries = PyMem_Calloc((size_t)bytes + 1, sizeof *entries);
  if (!entries)
    return PyErr_NoMemory();
  size_t count = 0;
  for (Py_ssize_t i = 0; i < bytes; i++)
    if (!signatures[i])
      entries[count++].name = library_name;
  HyCompilation compilation;
  hy_begin_compilation(&compilation, self);
  compilation.options.target = (hybrid_target)target;
  if (processor)
    compilation.options.processor = processor;
  hybrid_status status = build_library(self->kernel, signatures, count, entries, path, &compilation.options);
  bool done = hy_end_compilation(&compilation, status);
  PyMem_Free(entries);
  return done ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef methods[] = {{"configure", configure, METH_VARARGS, NULL},
                                {"derive", derive, METH_VARARGS, NULL},
                                {"reads", reads, METH_VARARGS, NULL},
                                {"name", name, METH_NOARGS, NULL},
                                {"is_current", is_current, METH_NOARGS, NULL},
                                {"bind", bind, METH_VARARGS, NULL},
                                {"arrange", arrange, METH_VARARGS, NULL},
                                {"outline", hy_function_outline, METH_O, NULL},
                                {"formulas", hy_function_formulas, METH_O, NULL},
                                {"factors", hy_function_factors, METH_O, NULL},
                                {"task", hy_function_task, METH_VARARGS, NULL},
                                {"tune", hy_function_tune, METH_VARARGS, NULL},
                                {"ir", ir, METH_VARARGS, NULL},
                                {"schedule", find_schedule, METH_VARARGS, NULL},
                                {"explain", explain, METH_VARARGS, NULL},
                                {"types", types, METH_VARARGS, NULL},
                                {"export", export, METH_VARARGS, NULL},
                                {0}};

static PyMemberDef members[] = {
    {"needs", T_OBJECT, offsetof(HyFunctionObject, needs), 0, NULL},
    {"parameters", T_OBJECT_EX, offsetof(HyFunctionObject, names), READONLY, NULL},
    {"positional_count", T_PYSSIZET, offsetof(HyFunctionObject, by_position), READONLY, NULL},
    {"resolver", T_OBJECT, offsetof(HyFunctionObject, resolver), READONLY, NULL},
    {"defaults", T_OBJECT, offsetof(HyFunctionObject, defaults), READONLY, NULL},
    {0}};

static PyType_Slot slots[] = {{Py_tp_new, create},      {Py_tp_traverse, traverse}, {Py_tp_dealloc, deallocate},
                              {Py_tp_methods, methods}, {Py_tp_members, members},   {0}};

PyType_Spec hy_function_spec = {"hybrid._native.Function", sizeof(HyFunctionObject), 0,
                                Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, slots};
