/* The C API, as a back end uses it and misuses it. It prints each check that fails. */
#include <hybrid/hybrid.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Atomic int failures;

static void check(bool holds, const char *condition, int line) {
  if (holds)
    return;
  fprintf(stderr, "line %d: %s\nlast error: %s\n", line, condition, hybrid_last_error()->message);
  failures++;
}

static bool failed_with(hybrid_status status, hybrid_status expected, const char *words) {
  return status == expected && hybrid_last_error()->status == expected && strstr(hybrid_last_error()->message, words);
}

#define CHECK(condition) check(condition, #condition, __LINE__)
#define SUCCEEDS(call) CHECK((call) == HYBRID_OK)
#define FAILS(call, error, words) CHECK(failed_with(call, HYBRID_##error##_ERROR, words))

static const char source[] = "def divide(x, y, by=2):\n"
                             "    q = output_tensor(x.shape, x.dtype)\n"
                             "    for i in range(len(x)):\n"
                             "        q[i] = x[i] // by\n"
                             "        y[i] = x[i] % by\n"
                             "    return q, y\n";

enum { LENGTH = 3 };

/* The arguments and outputs of one call of `divide`. It must not move. */
typedef struct Call {
  int32_t x[LENGTH], y[LENGTH], q[LENGTH];
  int64_t shapes[3];
  DLTensor inputs[2], outputs[2];
  hybrid_value values[3];
} Call;

static DLTensor vector(int32_t *data, int64_t *shape) {
  return (DLTensor){.data = data, .device = {kDLCPU, 0}, .ndim = 1, .dtype = {kDLInt, 32, 1}, .shape = shape};
}

static void prepare(Call *call, int64_t by) {
  *call = (Call){.x = {7, -7, 9}, .shapes = {LENGTH, LENGTH, LENGTH}};
  call->inputs[0] = vector(call->x, &call->shapes[0]);
  call->inputs[1] = vector(call->y, &call->shapes[1]);
  call->outputs[0] = vector(call->q, &call->shapes[2]);
  for (int i = 0; i < 2; i++)
    call->values[i] = (hybrid_value){.kind = HYBRID_VALUE_TENSOR, .as.tensor = &call->inputs[i]};
  call->values[2] = (hybrid_value){.kind = HYBRID_VALUE_INT, .as.integer = by};
}

static hybrid_status run(const hybrid_executable *executable, Call *call) {
  return hybrid_executable_run(executable, call->values, 3, call->outputs, 2, NULL);
}

static hybrid_kernel *create_kernel(void) {
  hybrid_source_options options = HYBRID_SOURCE_OPTIONS;
  options.file = "divide.py";
  hybrid_kernel *kernel = NULL;
  SUCCEEDS(hybrid_kernel_create(source, strlen(source), &options, &kernel));
  return kernel;
}

static void test_results(const hybrid_executable *executable) {
  Call call;
  prepare(&call, 4);
  hybrid_result results[2] = {0};
  call.inputs[0].data = NULL;
  SUCCEEDS(hybrid_executable_infer(executable, call.values, 3, results));
  CHECK(hybrid_executable_result_count(executable) == 2 && hybrid_executable_returns_tuple(executable));
  CHECK(results[0].ndim == 1 && results[0].shape[0] == LENGTH && results[0].bytes == sizeof call.q);
  CHECK(results[0].argument == -1 && results[1].argument == 1 && results[1].bytes == 0);
  CHECK(!hybrid_executable_writes(executable, 0) && hybrid_executable_writes(executable, 1));
  FAILS(run(executable, &call), VALUE, "has no data");
  call.inputs[0].data = &call;
  call.inputs[0].byte_offset = offsetof(Call, x);
  SUCCEEDS(run(executable, &call));
  CHECK(call.q[0] == 1 && call.q[1] == -2 && call.y[0] == 3 && call.y[1] == 1);
}

static void test_faults(const hybrid_executable *executable) {
  Call call;
  prepare(&call, 0);
  FAILS(run(executable, &call), ZERO_DIVISION, "divide.py:");
  const hybrid_error *error = hybrid_last_error();
  CHECK(strcmp(error->file, "divide.py") == 0 && (error->line == 4 || error->line == 5) && error->column > 8);
}

/* Spoils a good call in one way, and expects that it is refused before anything is written. */
#define REFUSES(change, error, words)                                                                                  \
  do {                                                                                                                 \
    Call call;                                                                                                         \
    prepare(&call, 4);                                                                                                 \
    change;                                                                                                            \
    FAILS(run(executable, &call), error, words);                                                                       \
    CHECK(call.q[0] == 0 && call.y[0] == 0 && call.x[0] == 7);                                                         \
  } while (0)

static void test_bad_calls(const hybrid_executable *executable) {
  int64_t stride = -1;
  REFUSES(call.shapes[1] = 2, VALUE, "size N is 3");
  REFUSES(call.shapes[0] = -1, VALUE, "impossible size");
  REFUSES(call.shapes[2] = 2, VALUE, "output 0 must be a C-contiguous int32[3]");
  REFUSES(call.inputs[0].dtype.code = kDLFloat, VALUE, "compiled as int32[N], but is float32[3]");
  REFUSES(call.inputs[0].dtype.lanes = 4, TYPE, "unsupported dtype");
  REFUSES(call.inputs[0].ndim = 99, VALUE, "rank 99");
  REFUSES(call.inputs[0].shape = NULL, VALUE, "null");
  REFUSES(call.inputs[0].strides = &stride, VALUE, "with strides [-1]");
  REFUSES(call.inputs[0].device.device_type = kDLCUDA, VALUE, "is on cuda:0, but");
  REFUSES(call.inputs[1].data = call.x, VALUE, "overlaps");
  REFUSES(call.outputs[0].data = call.x, VALUE, "output 0 is written, but overlaps");
  REFUSES(call.outputs[0].data = NULL, VALUE, "output 0");
  REFUSES(call.values[0].as.tensor = NULL, VALUE, "null");
  REFUSES(call.values[1].read_only = true, VALUE, "read-only");
  REFUSES(call.values[2].kind = HYBRID_VALUE_FLOAT, TYPE, "compiled as int, but is float");
  REFUSES(call.values[2].kind = HYBRID_VALUE_DEFAULT, TYPE, "missing");
  Call call;
  prepare(&call, 4);
  hybrid_run_options options = HYBRID_RUN_OPTIONS;
  options.threads = -1;
  FAILS(hybrid_executable_run(executable, call.values, 3, call.outputs, 2, &options), VALUE, "-1 threads");
  FAILS(hybrid_executable_run(executable, call.values, 3, call.outputs, 1, NULL), TYPE, "2 results");
}

/* Each object is destroyed before the one made from it is used. */
static void test_signature_and_dialect(void) {
  hybrid_kernel *kernel = create_kernel();
  hybrid_program *programs[2] = {0};
  SUCCEEDS(hybrid_program_from_signature(kernel, "int32[N], int32[N], int", &programs[0]));
  hybrid_kernel_destroy(kernel);
  char *text = NULL;
  SUCCEEDS(hybrid_program_emit(programs[0], HYBRID_STAGE_HYBRID, true, NULL, &text));
  SUCCEEDS(hybrid_program_from_dialect(text, text ? strlen(text) : 0, NULL, &programs[1]));
  hybrid_text_destroy(text);
  for (int i = 0; i < 2; i++) {
    hybrid_executable *executable = NULL;
    hybrid_explanation *explanation = NULL;
    SUCCEEDS(hybrid_program_compile(programs[i], NULL, &executable));
    SUCCEEDS(hybrid_program_explain(programs[i], NULL, &explanation));
    hybrid_program_destroy(programs[i]);
    const hybrid_loop *loop = hybrid_explanation_loop(explanation, 0);
    CHECK(loop && loop->line == 3 && strcmp(loop->variable, "i") == 0 && !hybrid_explanation_loop(explanation, 1));
    hybrid_explanation_destroy(explanation);
    test_results(executable);
    test_faults(executable);
    test_bad_calls(executable);
    hybrid_executable_destroy(executable);
  }
}

static hybrid_status from_dialect(const char *text) {
  hybrid_program *program = NULL;
  hybrid_status status = hybrid_program_from_dialect(text, strlen(text), NULL, &program);
  CHECK(!status == (program != NULL));
  hybrid_program_destroy(program);
  return status;
}

/* Runs a program of rank-0 doubles, and gives its first result. */
static double evaluate(hybrid_program *program, const double *numbers, size_t count) {
  enum { MOST = 4 };
  double results[MOST] = {0};
  DLTensor inputs[MOST], outputs[MOST];
  hybrid_value values[MOST];
  for (size_t i = 0; i < MOST; i++) {
    outputs[i] = (DLTensor){.data = &results[i], .device = {kDLCPU, 0}, .dtype = {kDLFloat, 64, 1}};
    inputs[i] = outputs[i];
    inputs[i].data = (double *)&numbers[i < count ? i : 0];
    values[i] = (hybrid_value){.kind = HYBRID_VALUE_TENSOR, .read_only = true, .as.tensor = &inputs[i]};
  }
  hybrid_executable *executable = NULL;
  SUCCEEDS(hybrid_program_compile(program, NULL, &executable));
  SUCCEEDS(hybrid_executable_run(executable, values, count, outputs, hybrid_executable_result_count(executable), NULL));
  hybrid_executable_destroy(executable);
  return results[0];
}

static void test_gradients(void) {
  static const char cube[] = "def cube(n, w, x):\n    x[()] = w[()] * x[()] ** n\n    return x\n";
  hybrid_kernel *kernel = NULL;
  hybrid_program *programs[5] = {0};
  SUCCEEDS(hybrid_kernel_create(cube, strlen(cube), NULL, &kernel));
  SUCCEEDS(hybrid_program_from_signature(kernel, "3, float64[], float64[]", &programs[0]));
  hybrid_kernel_destroy(kernel);
  hybrid_vjp_options options = HYBRID_VJP_OPTIONS;
  options.wanted_count = 1;
  options.wanted = (size_t[]){0};
  FAILS(hybrid_program_vjp(programs[0], &options, &programs[1]), TYPE, "'n' is not a tensor of floats");
  options.wanted = (size_t[]){3};
  FAILS(hybrid_program_vjp(programs[0], &options, &programs[1]), VALUE, "no parameter at position 3");
  FAILS(hybrid_program_vjp(NULL, NULL, &programs[1]), VALUE, "null pointer");
  char *text = NULL;
  SUCCEEDS(hybrid_program_emit(programs[0], HYBRID_STAGE_HYBRID, false, NULL, &text));
  SUCCEEDS(hybrid_program_from_dialect(text, text ? strlen(text) : 0, NULL, &programs[1]));
  hybrid_text_destroy(text);
  options.wanted = (size_t[]){1};
  SUCCEEDS(hybrid_program_vjp(programs[1], &options, &programs[2]));
  SUCCEEDS(hybrid_program_vjp(programs[2], &options, &programs[3]));
  CHECK(evaluate(programs[2], (double[]){5, 4, 1}, 3) == 3 * 5 * 4 * 4);
  CHECK(evaluate(programs[3], (double[]){5, 4, 1, 1}, 4) == 6 * 5 * 4);
  SUCCEEDS(hybrid_program_jvp(programs[1], NULL, &programs[4]));
  CHECK(evaluate(programs[4], (double[]){5, 4, 2, 1}, 4) == 2 * 4 * 4 * 4 + 3 * 5 * 4 * 4);
  for (int i = 0; i < 5; i++)
    hybrid_program_destroy(programs[i]);
}

static void test_bad_dialect(void) {
  SUCCEEDS(from_dialect("func.func @k(%x: memref<?xf32>) { return }"));
  FAILS(from_dialect("func.func @k(\n%x: flot)"), SYNTAX, "<string>:2:");
  FAILS(from_dialect(""), VALUE, "one func.func");
  FAILS(from_dialect("module {}"), VALUE, "one func.func");
  FAILS(from_dialect("func.func private @k()"), VALUE, "one func.func");
  FAILS(from_dialect("func.func @k(%x: memref<?xi7>) { return }"), VALUE, "this type");
  SUCCEEDS(from_dialect("func.func @k(%x: tensor<4xf32>, %s: f32) -> f32 { return %s : f32 }"));
  FAILS(from_dialect("func.func @k() { func.call @k() : () -> () \n return }"), VALUE, "calls itself");
  FAILS(from_dialect("func.func @k() { return } func.func @l() { return }"), VALUE, "name one of k, l");
}

static void test_bad_source_and_options(void) {
  hybrid_kernel *kernel = create_kernel(), *absent = kernel;
  FAILS(hybrid_kernel_create("def k(:\n", 8, NULL, &absent), SYNTAX, "<string>:1:");
  CHECK(!absent && hybrid_last_error()->line == 1 && strcmp(hybrid_last_error()->source_line, "def k(:") == 0);
  FAILS(hybrid_kernel_create(NULL, 0, NULL, &absent), VALUE, "null pointer");
  FAILS(hybrid_kernel_create(source, strlen(source), NULL, NULL), VALUE, "null pointer");
  FAILS(hybrid_kernel_create(source, strlen(source), &(hybrid_source_options){0}, &absent), VALUE, "struct_size");
  CHECK(hybrid_kernel_parameter_count(kernel) == 3 && !hybrid_kernel_parameter_name(kernel, 3));

  hybrid_program *program = NULL;
  FAILS(hybrid_program_from_signature(kernel, "int32[N]", &program), TYPE, "'y'");
  FAILS(hybrid_program_from_signature(kernel, "int32[N], int32[]", &program), VALUE, "divide.py:5:");
  SUCCEEDS(hybrid_program_from_signature(kernel, "int32[N], int32[N]", &program));
  char *text = NULL;
  hybrid_compile_options options = HYBRID_COMPILE_OPTIONS;
  options.processor = "abacus";
  FAILS(hybrid_program_emit(program, HYBRID_STAGE_ASM, false, &options, &text), VALUE, "abacus");
  /* A caller built against a header that ended before this field. */
  options.struct_size = offsetof(hybrid_compile_options, processor);
  SUCCEEDS(hybrid_program_emit(program, HYBRID_STAGE_AFFINE, false, &options, &text));
  hybrid_text_destroy(text);
  FAILS(hybrid_program_export(program, "divide.dll", NULL), VALUE, ".so or .o");
  FAILS(hybrid_translate_to_llvm("nonsense", 8, NULL, &text), SYNTAX, ":1:");
  hybrid_program_destroy(program);
  hybrid_kernel_destroy(kernel);
}

static bool gradient_mentions(const hybrid_source_options *options, const char *words) {
  static const char square[] = "def square(x):\n    x[()] *= x[()]\n    return x\n";
  hybrid_kernel *kernel = NULL;
  hybrid_program *program = NULL, *gradient = NULL;
  char *text = NULL;
  SUCCEEDS(hybrid_kernel_create(square, strlen(square), options, &kernel));
  SUCCEEDS(hybrid_program_from_signature(kernel, "float32[]", &program));
  SUCCEEDS(hybrid_program_vjp(program, NULL, &gradient));
  SUCCEEDS(hybrid_program_emit(gradient, HYBRID_STAGE_HYBRID, false, NULL, &text));
  bool mentions = text && strstr(text, words);
  hybrid_text_destroy(text);
  hybrid_program_destroy(gradient);
  hybrid_program_destroy(program);
  hybrid_kernel_destroy(kernel);
  return mentions;
}

static void test_math_mode(void) {
  hybrid_source_options options = HYBRID_SOURCE_OPTIONS;
  CHECK(!gradient_mentions(&options, "hybrid.math"));
  options.math = HYBRID_MATH_EXACT;
  CHECK(gradient_mentions(&options, "hybrid.math = \"exact\""));
  memset(&options.is_decoded + 1, 0xFF, sizeof options - offsetof(hybrid_source_options, is_decoded) - 1);
  hybrid_kernel *kernel = NULL;
  FAILS(hybrid_kernel_create(source, strlen(source), &options, &kernel), VALUE, "no math mode -1");
  /* The struct of 0.1.0, with rubbish in its padding. */
  options.struct_size = 32;
  CHECK(!gradient_mentions(&options, "hybrid.math"));
}

static void *select_and_run(void *kernel) {
  for (int by = -6; by < 6; by++) {
    Call call;
    prepare(&call, by);
    const hybrid_executable *executable = NULL;
    hybrid_status status = hybrid_kernel_select(kernel, call.values, 3, NULL, &executable);
    status = status ? status : run(executable, &call);
    CHECK(by == 0 ? failed_with(status, HYBRID_ZERO_DIVISION_ERROR, "zero")
                  : !status && call.q[1] * by + call.y[1] == -7);
  }
  return NULL;
}

static void test_threads(void) {
  hybrid_kernel *kernel = create_kernel();
  uint64_t before = hybrid_cache_compiles();
  pthread_t threads[4];
  for (int i = 0; i < 4; i++)
    CHECK(pthread_create(&threads[i], NULL, select_and_run, kernel) == 0);
  for (int i = 0; i < 4; i++)
    pthread_join(threads[i], NULL);
  CHECK(hybrid_cache_compiles() - before == 7);
  hybrid_kernel_destroy(kernel);
}

typedef struct Questions {
  pthread_t caller;
  int left;
} Questions;

static bool stop_at_last_question(void *user) {
  Questions *questions = user;
  CHECK(pthread_equal(pthread_self(), questions->caller));
  return --questions->left == 0;
}

static void test_stopping(void) {
  static const char spin[] = "def spin(x, n):\n"
                             "    for i in parallel(len(x)):\n"
                             "        for j in serial(n):\n"
                             "            x[i] = x[i] * 3 + 1\n";
  hybrid_kernel *kernel = NULL;
  hybrid_program *program = NULL;
  hybrid_executable *executable = NULL;
  SUCCEEDS(hybrid_kernel_create(spin, strlen(spin), NULL, &kernel));
  SUCCEEDS(hybrid_program_from_signature(kernel, "int32[N], int", &program));
  SUCCEEDS(hybrid_program_compile(program, NULL, &executable));
  int32_t x[256] = {0};
  DLTensor tensor = vector(x, (int64_t[]){256});
  hybrid_value values[] = {{.kind = HYBRID_VALUE_TENSOR, .as.tensor = &tensor},
                           {.kind = HYBRID_VALUE_INT, .as.integer = INT64_MAX}};
  Questions questions = {pthread_self(), 2};
  hybrid_run_options options = HYBRID_RUN_OPTIONS;
  options.threads = 3;
  options.should_stop = stop_at_last_question;
  options.user = &questions;
  CHECK(failed_with(hybrid_executable_run(executable, values, 2, NULL, 0, &options), HYBRID_INTERRUPTED, "stopped"));
  CHECK(questions.left == 0 && strcmp(hybrid_status_name(HYBRID_INTERRUPTED), "KeyboardInterrupt") == 0);
  memset(x, 0, sizeof x);
  values[1].as.integer = 3;
  SUCCEEDS(hybrid_executable_run(executable, values, 2, NULL, 0, &options));
  CHECK(x[0] == 13 && x[255] == 13);
  hybrid_executable_destroy(executable);
  hybrid_program_destroy(program);
  hybrid_kernel_destroy(kernel);
}

/* None of this reaches a driver. */
static void test_gpu_target(void) {
  hybrid_kernel *kernel = create_kernel();
  hybrid_program *program = NULL;
  hybrid_executable *executable = NULL;
  char *text = NULL;
  hybrid_compile_options options = HYBRID_COMPILE_OPTIONS;
  options.target = HYBRID_TARGET_CUDA;
  options.processor = "x86-64";
  SUCCEEDS(hybrid_program_from_signature(kernel, "int32[N], int32[N], int", &program));
  FAILS(hybrid_program_compile(program, &options, &executable), VALUE, "unknown GPU architecture 'x86-64'");
  options.processor = "sm_89";
  SUCCEEDS(hybrid_program_emit(program, HYBRID_STAGE_PTX, false, &options, &text));
  CHECK(text && strstr(text, ".target sm_89"));
  SUCCEEDS(hybrid_program_compile(program, &options, &executable));
  REFUSES((void)0, VALUE, "compiled for a GPU, but its tensors are on the CPU");
  REFUSES(call.inputs[0].device = call.inputs[1].device = ((DLDevice){kDLCUDA, 1}), VALUE, "its elements, on cuda:1");
  hybrid_text_destroy(text);
  hybrid_executable_destroy(executable);
  hybrid_program_destroy(program);
  hybrid_kernel_destroy(kernel);
}

static void test_schedules(void) {
  hybrid_kernel *kernel = create_kernel();
  hybrid_program *program = NULL;
  hybrid_explanation *explanation = NULL;
  const hybrid_executable *planned = NULL, *given = NULL;
  char *text = NULL;
  Call call;
  prepare(&call, 2);
  hybrid_compile_options options = HYBRID_COMPILE_OPTIONS;
  options.schedule = "split i 2 pair one";
  SUCCEEDS(hybrid_kernel_select(kernel, call.values, 3, NULL, &planned));
  SUCCEEDS(hybrid_kernel_select(kernel, call.values, 3, &options, &given));
  SUCCEEDS(run(given, &call));
  CHECK(given != planned && call.q[1] == -4 && call.y[2] == 1);
  SUCCEEDS(hybrid_program_from_signature(kernel, "int32[N], int32[N], int", &program));
  SUCCEEDS(hybrid_program_schedule(program, &options, &text));
  CHECK(text && strstr(text, options.schedule));
  hybrid_text_destroy(text);
  options.schedule = "\nunroll j";
  options.schedule_file = "k.schedule";
  FAILS(hybrid_program_schedule(program, &options, &text), VALUE, "k.schedule:2:8");
  CHECK(!text && strcmp(hybrid_last_error()->source_line, "unroll j") == 0);
  FAILS(hybrid_schedule_check("twist i", 7, NULL), VALUE, "<schedule>:1:1");
  options.struct_size = offsetof(hybrid_compile_options, schedule); /* As a caller built for 0.1.0 has it. */
  options.target = HYBRID_TARGET_CUDA;
  SUCCEEDS(hybrid_program_explain(program, &options, &explanation));
  CHECK(explanation && hybrid_explanation_costs(explanation)->launches >= 1);
  hybrid_explanation_destroy(explanation);
  hybrid_program_destroy(program);
  hybrid_kernel_destroy(kernel);
}

static void note_progress(void *has_begun, const hybrid_tuning *so_far) {
  *(bool *)has_begun = so_far->tried > 0;
}

static bool has_begun(void *flag) {
  return *(bool *)flag;
}

static void test_tuning(void) {
  hybrid_kernel *kernel = create_kernel();
  const hybrid_executable *executable = NULL;
  hybrid_tuning *tuning = NULL;
  Call call;
  prepare(&call, 2);
  hybrid_tune_options options = HYBRID_TUNE_OPTIONS;
  options.on_progress = note_progress;
  options.should_stop = has_begun;
  options.user = &(bool){false};
  SUCCEEDS(hybrid_kernel_tune(kernel, call.values, 3, NULL, &options, &tuning));
  CHECK(tuning && tuning->tried >= 1 && tuning->seconds <= tuning->default_seconds && call.y[0] == 0);
  hybrid_tuning_destroy(tuning);
  uint64_t compiles = hybrid_cache_compiles();
  SUCCEEDS(hybrid_kernel_select(kernel, call.values, 3, NULL, &executable));
  SUCCEEDS(run(executable, &call));
  CHECK(hybrid_cache_compiles() == compiles && call.q[1] == -4 && call.y[0] == 1);
  prepare(&call, 0);
  FAILS(hybrid_kernel_tune(kernel, call.values, 3, NULL, NULL, &tuning), ZERO_DIVISION, "zero");
  FAILS(hybrid_kernel_tune(NULL, call.values, 3, NULL, NULL, &tuning), VALUE, "null pointer");
  CHECK(!tuning);
  hybrid_kernel_destroy(kernel);
}

static const char aot_source[] =
    "#include \"custom_aot_extra.h\"\n"
    "extern \"C\" std::vector<int64_t> addInferShape(int *, int64_t **shapes, AotExtra *) { return {shapes[0][0]}; }\n"
    "extern \"C\" int addInit(int *, int64_t **, const char **, AotExtra *e) { return e->SetWorkSpace({4}), 0; }\n"
    "extern \"C\" int add(int, void **p, int *, int64_t **shapes, const char **, void *, void *e) {\n"
    "  *(int *)p[2] = ((AotExtra *)e)->Attr<int>(\"by\");\n"
    "  for (int i = 0; i < shapes[0][0]; i++) ((int *)p[1])[i] = ((int *)p[0])[i] + *(int *)p[2];\n"
    "  return 0;\n"
    "}\n";

static void use_aot(hybrid_aot *aot) {
  Call call;
  prepare(&call, 0);
  hybrid_attribute by = {"by", {.kind = HYBRID_VALUE_INT, .as.integer = 10}};
  int ndim = 0;
  int64_t shape[HYBRID_MAX_RANK] = {0};
  SUCCEEDS(hybrid_aot_infer(aot, call.inputs, 1, &by, 1, &ndim, shape));
  CHECK(ndim == 1 && shape[0] == LENGTH);
  hybrid_aot_instance *instance = NULL, *bare = NULL;
  SUCCEEDS(hybrid_aot_instantiate(aot, call.inputs, 2, &by, 1, &instance));
  SUCCEEDS(hybrid_aot_instantiate(aot, call.inputs, 2, NULL, 0, &bare));
  hybrid_aot_destroy(aot);
  CHECK(hybrid_aot_instance_workspace(instance) == 512);
  SUCCEEDS(hybrid_aot_instance_run(instance, call.inputs, 2, NULL, NULL));
  CHECK(call.y[0] == 17 && call.y[2] == 19);
  FAILS(hybrid_aot_instance_run(bare, call.inputs, 2, NULL, NULL), RUNTIME, "no attribute 'by'");
  FAILS(hybrid_aot_instance_run(instance, call.inputs, 1, NULL, NULL), TYPE, "2 tensors");
  call.inputs[0].device.device_type = kDLCUDA;
  FAILS(hybrid_aot_instance_run(instance, call.inputs, 2, NULL, NULL), VALUE, "needs a workspace");
  call.shapes[0] = 1;
  FAILS(hybrid_aot_instance_run(instance, call.inputs, 2, NULL, NULL), VALUE, "dtype and shape");
  hybrid_aot_instance_destroy(instance);
  hybrid_aot_instance_destroy(bare);
}

static void test_users_library(void) {
  FILE *file = fopen("add.cc", "w");
  CHECK(file && fputs(aot_source, file) >= 0);
  CHECK(file && fclose(file) == 0);
  hybrid_aot *aot = NULL;
  FAILS(hybrid_aot_load("absent.so", "add", &aot), OS, "absent.so");
  FAILS(hybrid_aot_load("add.cc", "subtract", &aot), RUNTIME, "no symbol 'subtract'");
  SUCCEEDS(hybrid_aot_load("add.cc", "add", &aot));
  use_aot(aot);
  remove("add.cc");
}

int main(void) {
  setenv("HYBRID_CACHE_DIR", "", 1);
  test_signature_and_dialect();
  test_gradients();
  test_bad_dialect();
  test_bad_source_and_options();
  test_math_mode();
  test_threads();
  test_stopping();
  test_gpu_target();
  test_schedules();
  test_tuning();
  test_users_library();
  return failures > 0;
}
