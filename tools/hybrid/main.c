#include "tools/common/files.h"
#include "tools/common/options.h"
#include "tools/common/report.h"
#include "tools/common/source.h"
#include "tools/hybrid/config.h"
#include "tools/hybrid/run.h"
#include "tools/hybrid/tune.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KERNEL_HELP "FILE is Python source or MLIR, or - for standard input. Add :KERNEL if it holds several kernels.\n"
#define SIGNATURE_HELP "  --signature SIG  The arguments' types; a name or ? is a size known only at run time\n"
#define VJP_HELP                                                                                                       \
  "  --vjp            Take the kernel's gradient, KERNEL_vjp: the arguments and a cotangent for each float result\n"   \
  "                   go in, and a gradient for each float tensor comes out\n"                                         \
  "  --jvp            Take its tangent, KERNEL_jvp: the arguments and a tangent for each float tensor go in, and a\n"  \
  "                   tangent for each float result comes out\n"                                                       \
  "  --wrt NAME       With --vjp or --jvp, vary only this parameter; may be repeated\n"
#define SCHEDULE_HELP "  --schedule FILE  Follow this schedule, which the planner completes\n"
#define TARGET_HELP                                                                                                    \
  "  --math MODE      What may be reordered and fused: exact (nothing), default or fast\n"                             \
  "  --language NAME  python, or mindspore to keep the errors of MindSpore's subset\n"                                 \
  "  --target NAME    cpu (the default) or cuda\n"                                                                     \
  "  --cpu NAME       The CPU to compile for, such as x86-64-v3; the default is this machine's\n"                      \
  "  --arch NAME      With --target cuda, the GPU to compile for, such as sm_90\n"

static const char help[] = "Compiles tensor operators written as plain Python loops.\n"
                           "\n"
                           "Usage:\n"
                           "  hybrid run FILE[:KERNEL] ARG...               Compile a kernel and run it\n"
                           "  hybrid explain FILE[:KERNEL] --signature SIG  Show what becomes of each loop\n"
                           "  hybrid build FILE[:KERNEL] --signature SIG -o libk.so|k.o\n"
                           "                                                Write a library and its header\n"
                           "  hybrid schedule FILE[:KERNEL] --signature SIG Print the steps that the loops go through\n"
                           "  hybrid tune FILE[:KERNEL] ARG...              Search for a faster schedule\n"
                           "  hybrid config --cflags --libs                 Find the headers, libraries and plugin\n"
                           "  hybrid COMMAND --help\n"
                           "  hybrid --version\n"
                           "\n"
                           "Examples:\n"
                           "  hybrid run matmul.py a.npy b.npy -o c.npy\n"
                           "  hybrid explain matmul.py --signature 'float32[512,512], float32[512,512]'\n"
                           "  hybrid build matmul.py --signature 'float32[M,K], float32[K,N]' -o libmatmul.so\n";

static const char run_help[] =
    "Compiles a kernel and runs it.\n"
    "\n"
    "Usage: hybrid run FILE[:KERNEL] ARG... [-o OUT.npy]... [--bench]\n"
    "\n" KERNEL_HELP "Each ARG is one of:\n"
    "  a.npy             An array saved by NumPy\n"
    "  float32[512,512]  Seeded random data: floats from 0 up to 1, integers from 0 to 9\n"
    "  3, -0.5, True, None, (2,2), float16\n"
    "                    A number, or a compile-time value\n"
    "\n"
    "Options:\n"
    "  -o OUT.npy       Save a result instead of printing it; give one for each returned tensor or,\n"
    "                   if the kernel returns nothing, for each argument that it writes\n"
    "  --bench          Time the kernel instead of printing its results\n" SCHEDULE_HELP TARGET_HELP "\n"
    "Examples:\n"
    "  hybrid run matmul.py a.npy b.npy -o c.npy\n"
    "  hybrid run kernels.py:axpy 2.5 'float32[8]' 'float32[8]'\n"
    "  OMP_NUM_THREADS=4 hybrid run matmul.py 'float32[1024,1024]' 'float32[1024,1024]' --bench\n";

static const char explain_help[] =
    "Shows what the compiler does with each loop, why it does no more, and which checks are left at run time.\n"
    "\n"
    "Usage: hybrid explain FILE[:KERNEL] --signature SIG\n"
    "\n" KERNEL_HELP "\n"
    "Options:\n" SIGNATURE_HELP VJP_HELP SCHEDULE_HELP TARGET_HELP "\n"
    "Example:\n"
    "  hybrid explain matmul.py --signature 'float32[M,K], float32[K,64]' --cpu x86-64-v4\n";

static const char build_help[] =
    "Writes kernels as a shared library or an object file, with a C header beside it.\n"
    "\n"
    "Usage: hybrid build (FILE[:KERNEL]... [--signature SIG]... [--name NAME] [--schedule FILE])... -o libk.so|k.o\n"
    "\n" KERNEL_HELP
    "A signature, a name or a schedule belongs to the kernels just before it. MLIR needs no signature.\n"
    "--cpu may be a list, of which the library runs the best that its machine can.\n"
    "\n"
    "Options:\n"
    "  -o OUT           The file to write; a .so is linked by $CC or cc\n"
    "  --name NAME      The kernel's name in the library\n" SIGNATURE_HELP VJP_HELP SCHEDULE_HELP TARGET_HELP "\n"
    "Examples:\n"
    "  hybrid build matmul.py --signature 'float32[M,K], float32[K,N]' --cpu x86-64-v3 -o libmatmul.so\n"
    "  hybrid build k.py:relu --signature 'float32[N]' --signature 'float64[N]' layer.mlir --name dense \\\n"
    "    --cpu x86-64,x86-64-v3,x86-64-v4 -o libk.so\n";

static const char schedule_help[] =
    "Prints a kernel's schedule: the steps that its loops go through. --schedule takes such a file, edited or not.\n"
    "\n"
    "Usage: hybrid schedule FILE[:KERNEL] --signature SIG [-o k.schedule]\n"
    "\n" KERNEL_HELP "\n"
    "Options:\n"
    "  -o OUT           Save the schedule instead of printing it\n" SIGNATURE_HELP VJP_HELP SCHEDULE_HELP TARGET_HELP
    "\n"
    "Example:\n"
    "  hybrid schedule matmul.py --signature 'float32[512,512], float32[512,512]' -o matmul.schedule\n";

static const char tune_help[] =
    "Times schedules for a kernel on this machine, and prints the best. Later runs with such arguments use it.\n"
    "\n"
    "Usage: hybrid tune FILE[:KERNEL] ARG... [--seconds 60] [-o k.schedule]\n"
    "\n" KERNEL_HELP "Each ARG is as for 'hybrid run'. Ctrl-C ends the search with the best so far.\n"
    "\n"
    "Options:\n"
    "  -o OUT           Save the schedule instead of printing it\n"
    "  --seconds N      How long to search; the default is 60\n"
    "  --schedule FILE  A schedule to try, and to search around\n"
    "  --dropped        List each candidate that was dropped, and why\n" TARGET_HELP "\n"
    "Example:\n"
    "  hybrid tune matmul.py 'float32[512,512]' 'float32[512,512]' --seconds 30 -o matmul.schedule\n";

typedef struct Request {
  Words operands, outputs, wanted, signatures, names, schedules;
  const char *signature, *target, *cpu, *arch, *math, *language, *schedule_file, *seconds;
  Bytes schedule;
  bool builds, bench, vjp, jvp, lists_dropped, reads_input;
  hybrid_compile_options options;
  Source source;
  hybrid_program *program;
} Request;

static bool check_for_call(const Request *request, const char *command) {
  if (request->vjp || request->jvp || request->wanted.count > 0)
    return fail("--jvp, --vjp and --wrt go only with 'build', 'explain' and 'schedule'");
  return !request->signature ||
         fail("'%s' takes no --signature; for random data, give each type as an argument", command);
}

static bool tune(Request *request) {
  if (request->bench)
    return fail("--bench goes only with 'run'");
  if (request->outputs.count > 1)
    return fail("'tune' takes at most one -o");
  return check_for_call(request, "tune") &&
         tune_kernel(&(TuneRequest){.kernel = request->source.kernel,
                                    .options = &request->options,
                                    .arguments = request->operands.items + 1,
                                    .argument_count = request->operands.count - 1,
                                    .seconds = request->seconds,
                                    .output = request->outputs.count ? request->outputs.items[0] : "-",
                                    .lists_dropped = request->lists_dropped});
}

static bool run(Request *request) {
  return check_for_call(request, "run") && run_kernel(&(RunRequest){.kernel = request->source.kernel,
                                                                    .options = &request->options,
                                                                    .arguments = request->operands.items + 1,
                                                                    .argument_count = request->operands.count - 1,
                                                                    .outputs = &request->outputs,
                                                                    .bench = request->bench});
}

static bool find_parameter(const hybrid_kernel *kernel, const char *name, size_t *position) {
  for (*position = 0; *position < hybrid_kernel_parameter_count(kernel); ++*position)
    if (strcmp(hybrid_kernel_parameter_name(kernel, *position), name) == 0)
      return true;
  return fail("'%s' has no parameter '%s'", hybrid_kernel_name(kernel), name);
}

static bool differentiate(Request *request) {
  size_t *wanted = calloc((size_t)request->wanted.count + 1, sizeof *wanted);
  bool done = wanted != NULL || fail("out of memory");
  for (int i = 0; done && i < request->wanted.count; i++)
    done = find_parameter(request->source.kernel, request->wanted.items[i], &wanted[i]);
  hybrid_vjp_options options = HYBRID_VJP_OPTIONS;
  options.wanted = request->wanted.count > 0 ? wanted : NULL;
  options.wanted_count = (size_t)request->wanted.count;
  hybrid_program *forward = request->program;
  request->program = NULL;
  done =
      done && succeeded((request->jvp ? hybrid_program_jvp : hybrid_program_vjp)(forward, &options, &request->program));
  hybrid_program_destroy(forward);
  free(wanted);
  return done;
}

static bool refuse_operand(const char *word) {
  return fail("unexpected argument '%s'; types go in quotes after --signature", word);
}

static bool make_program(Request *request) {
  if (request->bench)
    return fail("--bench goes only with 'run'");
  if (request->operands.count > 1 && !request->builds)
    return refuse_operand(request->operands.items[1]);
  if (request->vjp && request->jvp)
    return fail("choose one of --vjp and --jvp");
  if (request->wanted.count > 0 && !request->vjp && !request->jvp)
    return fail("--wrt goes only with --vjp or --jvp");
  return specialise(request->source, request->signature, &request->program) &&
         (!(request->vjp || request->jvp) || differentiate(request));
}

static bool explain(Request *request) {
  if (request->outputs.count > 0)
    return fail("'explain' takes no -o; it writes to standard output");
  hybrid_explanation *explanation = NULL;
  if (!make_program(request) || !succeeded(hybrid_program_explain(request->program, &request->options, &explanation)))
    return false;
  fputs(hybrid_explanation_text(explanation), stdout);
  hybrid_explanation_destroy(explanation);
  return true;
}

static bool print_schedule(Request *request) {
  if (request->outputs.count > 1)
    return fail("'schedule' takes at most one -o");
  char *text = NULL;
  bool done = make_program(request) && succeeded(hybrid_program_schedule(request->program, &request->options, &text)) &&
              save_file(request->outputs.count ? request->outputs.items[0] : "-", text, strlen(text));
  hybrid_text_destroy(text);
  return done;
}

static bool open_schedule(Request *request) {
  const char *path = request->schedule_file;
  if (!path)
    return true;
  if (strcmp(path, "-") == 0 && request->reads_input)
    return fail("the kernel and its schedule cannot both come from standard input");
  if (!read_file(path, &request->schedule))
    return false;
  request->options.schedule = request->schedule.data;
  request->options.schedule_file = display_name(path);
  return succeeded(hybrid_schedule_check(request->schedule.data, request->schedule.size, display_name(path)));
}

static bool choose_target(Request *request) {
  bool cuda = request->target && strcmp(request->target, "cuda") == 0;
  if (request->target && !cuda && strcmp(request->target, "cpu") != 0)
    return fail("unknown target '%s'; use cpu or cuda", request->target);
  if (cuda ? request->cpu : request->arch)
    return fail("--cpu goes with --target cpu, and --arch with --target cuda");
  request->options = (hybrid_compile_options)HYBRID_COMPILE_OPTIONS;
  request->options.target = cuda ? HYBRID_TARGET_CUDA : HYBRID_TARGET_CPU;
  request->options.processor = cuda ? request->arch : request->cpu;
  request->options.on_warning = print_warning;
  return true;
}

/* A colon in the name of a file or a folder is not the one before KERNEL. */
static bool open_kernel(Request *request, int position) {
  if (request->operands.count == 0)
    return fail("no kernel file was given; see --help");
  const char *place = request->operands.items[position];
  const char *colon = strrchr(place, ':');
  if (colon && (strchr(colon, '/') || access(place, F_OK) == 0))
    colon = NULL;
  char *path = strndup(place, colon ? (size_t)(colon - place) : strlen(place));
  bool done = path != NULL || fail("out of memory");
  for (int i = 0; done && i < request->outputs.count; i++)
    done = !is_same_file(path, request->outputs.items[i]) || fail("-o would overwrite the source, '%s'", path);
  request->reads_input = done && strcmp(path, "-") == 0;
  done = done && load_kernel(path, colon ? colon + 1 : NULL, request->math, request->language, &request->source);
  free(path);
  return done;
}

/* The values of an option that belong to a kernel: those after it and any kernels that follow at once, up to the next
 * kernel. The first kernel also has those before it. */
static Words words_for(const Request *request, const Words *values, int kernel) {
  const Words *kernels = &request->operands;
  int first = kernel, last = kernel;
  while (first > 0 && kernels->positions[first - 1] + 1 == kernels->positions[first])
    first--;
  while (last + 1 < kernels->count && kernels->positions[last] + 1 == kernels->positions[last + 1])
    last++;
  Words own = {0};
  for (int i = 0; i < values->count; i++)
    if ((!first || values->positions[i] > kernels->positions[last]) &&
        (last + 1 == kernels->count || values->positions[i] < kernels->positions[last + 1]))
      own.items[own.count++] = values->items[i];
  return own;
}

static bool take_one(const Words *values, const char *option, const char **value) {
  *value = values->count ? values->items[0] : NULL;
  return values->count <= 1 || fail("%s is given twice", option);
}

typedef struct Library {
  hybrid_library_entry entries[MAX_WORDS];
  size_t count;
  char *schedules[MAX_WORDS]; /* By kernel. */
} Library;

static bool add_kernel(Request *request, int position, Library *library) {
  Words signatures = words_for(request, &request->signatures, position);
  Words names = words_for(request, &request->names, position),
        files = words_for(request, &request->schedules, position);
  const char *name = NULL, *place = request->operands.items[position];
  if (position && strpbrk(place, "[,") && access(place, F_OK) != 0)
    return refuse_operand(place);
  bool done = take_one(&names, "--name", &name) && take_one(&files, "--schedule", &request->schedule_file) &&
              open_kernel(request, position) && open_schedule(request);
  library->schedules[position] = request->schedule.data;
  for (int i = 0; done && (i < signatures.count || !i); i++) {
    request->signature = signatures.items[i];
    done = (library->count < MAX_WORDS || fail("more than %d signatures", MAX_WORDS)) && make_program(request);
    if (done)
      library->entries[library->count++] =
          (hybrid_library_entry){request->program, name, request->schedule.data, request->options.schedule_file};
    request->program = done ? NULL : request->program;
  }
  close_kernel(request->source);
  request->source = (Source){0};
  request->schedule = (Bytes){0};
  request->options.schedule = request->options.schedule_file = NULL;
  return done;
}

static bool build(Request *request) {
  Library library = {0};
  bool done = request->operands.count > 0 || open_kernel(request, 0);
  done = done && (request->outputs.count == 1 || fail("'build' needs one -o, which names a .so or a .o file"));
  for (int position = 0; done && position < request->operands.count; position++)
    done = add_kernel(request, position, &library);
  done = done &&
         succeeded(hybrid_library_build(library.entries, library.count, request->outputs.items[0], &request->options));
  for (size_t i = 0; i < MAX_WORDS; i++) {
    hybrid_program_destroy(library.entries[i].program);
    free(library.schedules[i]);
  }
  return done;
}

static bool open_only_kernel(Request *request) {
  return (!request->names.count || fail("--name goes only with 'build'")) &&
         take_one(&request->signatures, "--signature", &request->signature) &&
         take_one(&request->schedules, "--schedule", &request->schedule_file) && open_kernel(request, 0) &&
         open_schedule(request);
}

static bool perform(char **arguments, const char *command_help, bool (*command)(Request *)) {
  Request request = {.builds = command == build};
  const Option options[] = {
      {"-o", .values = &request.outputs},
      {"--signature", .values = &request.signatures},
      {"--name", .values = &request.names},
      {"--target", .value = &request.target},
      {"--cpu", .value = &request.cpu},
      {"--arch", .value = &request.arch},
      {"--math", .value = &request.math},
      {"--language", .value = &request.language},
      {"--bench", .flag = &request.bench},
      {"--vjp", .flag = &request.vjp},
      {"--jvp", .flag = &request.jvp},
      {"--wrt", .values = &request.wanted},
      {"--schedule", .values = &request.schedules},
      {"--seconds", .value = &request.seconds},
      {"--dropped", .flag = &request.lists_dropped},
      {0},
  };
  bool done = parse_options(arguments, command_help, options, &request.operands) &&
              (command == tune || (!request.seconds && !request.lists_dropped) ||
               fail("--seconds and --dropped go only with 'tune'")) &&
              choose_target(&request) && (request.builds || open_only_kernel(&request)) && command(&request);
  free(request.schedule.data);
  hybrid_program_destroy(request.program);
  close_kernel(request.source);
  return done;
}

static bool dispatch(char **arguments) {
  if (strcmp(arguments[0], "run") == 0)
    return perform(arguments + 1, run_help, run);
  if (strcmp(arguments[0], "explain") == 0)
    return perform(arguments + 1, explain_help, explain);
  if (strcmp(arguments[0], "build") == 0)
    return perform(arguments + 1, build_help, build);
  if (strcmp(arguments[0], "schedule") == 0)
    return perform(arguments + 1, schedule_help, print_schedule);
  if (strcmp(arguments[0], "tune") == 0)
    return perform(arguments + 1, tune_help, tune);
  if (strcmp(arguments[0], "config") == 0)
    return print_configuration(arguments + 1);
  Words unused = {0};
  return parse_options((char *[]){arguments[0], NULL}, help, &(Option){0}, &unused) &&
         fail("unknown command '%s'; use run, explain, build, schedule, tune or config", arguments[0]);
}

int main(int argc, char **argv) {
  if (argc < 2) {
    fputs(help, stderr);
    return EXIT_FAILURE;
  }
  return exit_status(dispatch(argv + 1));
}
