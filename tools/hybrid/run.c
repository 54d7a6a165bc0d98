#include "tools/hybrid/run.h"

#include "api/binding.h"
#include "tools/common/files.h"
#include "tools/common/report.h"
#include "tools/hybrid/argument.h"
#include "tools/hybrid/device.h"
#include "tools/hybrid/npy.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct Run {
  const hybrid_executable *executable;
  double compile_seconds;
  Device *device; /* NULL on the CPU. */
  int argument_count;
  Argument arguments[MAX_WORDS];
  hybrid_value values[MAX_WORDS];
  Array originals[MAX_WORDS]; /* For --bench, copies of the arguments that the kernel writes. */
  int output_count;
  Array outputs[MAX_WORDS];
  DLTensor output_tensors[MAX_WORDS];
  /* What the user gets: the returned tensors or, if there are none, the written arguments. */
  int result_count;
  const Array *results[MAX_WORDS];
  Array corners[MAX_WORDS]; /* What counts of each result that the kernel cuts to a computed shape. */
} Run;

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static bool compile(const RunRequest *request, Run *run) {
  run->argument_count = request->argument_count;
  for (int i = 0; i < run->argument_count; i++)
    if (!parse_argument(request->arguments[i], (uint64_t)i, &run->arguments[i], &run->values[i]))
      return false;
  double start = seconds_now();
  hybrid_status status = hybrid_kernel_select(request->kernel, run->values, (size_t)run->argument_count,
                                              request->options, &run->executable);
  run->compile_seconds = seconds_now() - start;
  return succeeded(status);
}

static bool prepare_output(Run *run, int position, const hybrid_result *inferred) {
  Array *output = &run->outputs[position];
  if (inferred->argument >= 0 || inferred->same_as != position) {
    run->results[position] =
        inferred->argument >= 0 ? &run->arguments[inferred->argument].array : run->results[inferred->same_as];
    return true;
  }
  *output = (Array){.dtype = inferred->dtype, .rank = inferred->ndim};
  memcpy(output->shape, inferred->shape, sizeof output->shape);
  if (!array_measure(output) || !array_allocate(output))
    return fail("there is not enough memory for a result of %zu bytes", inferred->bytes);
  run->output_tensors[position] = array_as_tensor(output);
  run->results[position] = output;
  return true;
}

static bool prepare_results(Run *run) {
  size_t count = hybrid_executable_result_count(run->executable);
  if (count > MAX_WORDS)
    return fail("the kernel returns more than %d tensors", MAX_WORDS);
  hybrid_result inferred[MAX_WORDS];
  if (!succeeded(hybrid_executable_infer(run->executable, run->values, (size_t)run->argument_count, inferred)))
    return false;
  run->result_count = run->output_count = (int)count;
  for (int i = 0; i < run->output_count; i++)
    if (!prepare_output(run, i, &inferred[i]))
      return false;
  while (run->result_count &&
         hybrid_private_executable_presentation(run->executable, (size_t)run->result_count - 1).is_hidden)
    run->result_count--;
  for (int i = 0; count == 0 && i < run->argument_count; i++)
    if (hybrid_executable_writes(run->executable, (size_t)i))
      run->results[run->result_count++] = &run->arguments[i].array;
  return true;
}

static bool check_paths(const Run *run, const Words *paths) {
  if (paths->count > 0 && paths->count != run->result_count)
    return fail("the kernel has %d result%s, so it needs as many -o, not %d", run->result_count,
                run->result_count == 1 ? "" : "s", paths->count);
  for (int i = 0; i < paths->count; i++)
    for (int j = 0; j < i; j++)
      if (is_same_file(paths->items[i], paths->items[j]))
        return fail("two results would both be written to '%s'", paths->items[i]);
  return true;
}

static bool execute(const Run *run) {
  const hybrid_value *values = run->device ? run->device->values : run->values;
  const DLTensor *outputs = run->device ? run->device->outputs : run->output_tensors;
  return succeeded(hybrid_executable_run(run->executable, values, (size_t)run->argument_count, outputs,
                                         (size_t)run->output_count, NULL)) &&
         (!run->device || device_wait());
}

static bool copy_in(Run *run) {
  for (int i = 0; run->device && i < run->argument_count; i++)
    if (!device_send(run->device, i, &run->values[i], &run->arguments[i].array))
      return false;
  for (int i = 0; run->device && i < run->output_count; i++)
    if (run->outputs[i].data && !device_reserve(run->device, i, &run->outputs[i]))
      return false;
  return true;
}

static bool copy_out(Run *run) {
  for (int i = 0; run->device && i < run->argument_count; i++)
    if (hybrid_executable_writes(run->executable, (size_t)i) &&
        !device_fetch(&run->device->arguments[i], &run->arguments[i].array))
      return false;
  for (int i = 0; run->device && i < run->output_count; i++)
    if (run->outputs[i].data && !device_fetch(&run->device->outputs[i], &run->outputs[i]))
      return false;
  return true;
}

static bool cut_results(Run *run) {
  for (int i = 0; i < run->output_count; i++) {
    int shape = hybrid_private_executable_presentation(run->executable, (size_t)i).cut_to;
    if (shape && !array_cut(run->results[i], (const int64_t *)run->results[shape]->data, &run->corners[i]))
      return fail("there is not enough memory for result %d", i + 1);
    if (shape)
      run->results[i] = &run->corners[i];
  }
  return true;
}

static bool keep_originals(Run *run) {
  for (int i = 0; i < run->argument_count; i++) {
    if (!hybrid_executable_writes(run->executable, (size_t)i))
      continue;
    run->originals[i].bytes = run->arguments[i].array.bytes;
    if (!array_allocate(&run->originals[i]))
      return fail("there is not enough memory to copy argument %d", i + 1);
    memcpy(run->originals[i].data, run->arguments[i].array.data, run->originals[i].bytes);
  }
  return true;
}

static bool restore_originals(Run *run) {
  for (int i = 0; i < run->argument_count; i++) {
    if (!run->originals[i].data)
      continue;
    memcpy(run->arguments[i].array.data, run->originals[i].data, run->originals[i].bytes);
    if (run->device && !device_send(run->device, i, &run->values[i], &run->arguments[i].array))
      return false;
  }
  return true;
}

static int compare_times(const void *first, const void *second) {
  double difference = *(const double *)first - *(const double *)second;
  return (difference > 0) - (difference < 0);
}

/* Every run starts from the same arguments, so the last leaves the results of a single one. */
static bool bench(Run *run, FILE *stream) {
  enum { FEWEST_RUNS = 3, MOST_RUNS = 1000 };
  const double budget_seconds = 0.5;
  if (!keep_originals(run) || !execute(run))
    return false;
  double times[MOST_RUNS];
  int count = 0;
  double deadline = seconds_now() + budget_seconds;
  while (count < FEWEST_RUNS || (count < MOST_RUNS && seconds_now() < deadline)) {
    if (!restore_originals(run))
      return false;
    double start = seconds_now();
    if (!execute(run))
      return false;
    times[count++] = seconds_now() - start;
  }
  qsort(times, (size_t)count, sizeof *times, compare_times);
  fprintf(stream, "%s in %.1f ms; best %.4f ms, median %.4f ms over %d runs\n",
          hybrid_cache_disk_hits() ? "loaded from the cache" : "compiled", run->compile_seconds * 1e3, times[0] * 1e3,
          times[count / 2] * 1e3, count);
  return true;
}

static bool save_results(const Run *run, const Words *paths) {
  char headers[MAX_WORDS][NPY_MAX_HEADER];
  OutputFile files[MAX_WORDS];
  for (int i = 0; i < paths->count; i++) {
    const Array *result = run->results[i];
    Bytes header = {headers[i], npy_write_header(result, headers[i])};
    files[i] = (OutputFile){.path = paths->items[i], .pieces = {header, {result->data, result->bytes}}};
  }
  return save_files(files, paths->count);
}

static bool run_and_report(const RunRequest *request, Run *run) {
  const Words *paths = request->outputs;
  if (!compile(request, run) || !prepare_results(run) || !check_paths(run, paths))
    return false;
  FILE *report = stdout;
  for (int i = 0; i < paths->count; i++)
    if (is_standard_output(paths->items[i]))
      report = stderr;
  if (!copy_in(run) || !(request->bench ? bench(run, report) : execute(run)) || !copy_out(run) || !cut_results(run))
    return false;
  if (paths->count > 0)
    return save_results(run, paths);
  for (int i = 0; !request->bench && i < run->result_count; i++)
    array_print(run->results[i], stdout);
  return true;
}

bool run_kernel(const RunRequest *request) {
  Run *run = calloc(1, sizeof *run);
  if (!run)
    return fail("out of memory");
  bool done =
      (request->options->target != HYBRID_TARGET_CUDA || device_open(&run->device)) && run_and_report(request, run);
  device_close(run->device);
  for (int i = 0; i < MAX_WORDS; i++) {
    free(run->arguments[i].array.data);
    free(run->originals[i].data);
    free(run->outputs[i].data);
    free(run->corners[i].data);
  }
  free(run);
  return done;
}
