#include "schedule/tune/bench.h"

#include "api/error.h"
#include "api/program.h"
#include "call/devices.h"
#include "call/memory.h"
#include "schedule/tune/agreement.h"

#include <string.h>
#include <time.h>

/* A copy starts at the same place in a page as its original, so alignment and cache conflicts are those of the call. */
enum { PAGE_BYTES = 4096, POISON = 0xA5 };

typedef struct Copy {
  const char *name;
  DLTensor tensor;
  int64_t shape[HYBRID_MAX_RANK], strides[HYBRID_MAX_RANK];
  size_t before, bytes; /* The bytes that lie below the first element, and from the lowest to the end of the highest. */
  const char *original; /* The lowest byte of the caller's tensor. NULL for an output. */
  char *memory, *lowest;
  bool is_written;
  char *due, *found; /* On the host. Only a GPU needs the second. */
} Copy;

struct HyBench {
  HyArena arena; /* Holds this struct. */
  HyPlace place;
  hybrid_run_options options;
  hybrid_value *values;
  DLTensor *outputs;
  size_t count, output_count;
  HY_LIST(Copy *) copies; /* Those that are not empty. */
  bool writes_arguments;
};

static const HyPlace host = {HY_ON_HOST};

double hy_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + ((double)now.tv_nsec * 1e-9);
}

static Copy *lay_out(HyArena *arena, const DLTensor *model) {
  Copy *copy = HY_NEW(arena, Copy, 1);
  copy->tensor = (DLTensor){NULL, model->device, model->ndim, model->dtype, copy->shape, copy->strides};
  size_t element = model->dtype.bits / 8, dense = 1;
  copy->bytes = element;
  for (int axis = model->ndim - 1; axis >= 0; axis--) {
    copy->shape[axis] = model->shape[axis];
    int64_t stride = copy->strides[axis] =
        model->strides && model->shape[axis] > 1 ? model->strides[axis] : (int64_t)dense;
    dense *= (size_t)model->shape[axis];
    size_t reach = (stride < 0 ? -(size_t)stride : (size_t)stride) * (size_t)(model->shape[axis] - 1) * element;
    copy->before += stride < 0 ? reach : 0;
    copy->bytes += reach;
  }
  return copy;
}

static hybrid_status reserve(HyBench *bench, Copy *copy) {
  HY_PUSH(&bench->arena, &bench->copies, copy);
  hybrid_status status = hy_memory_allocate(bench->place, copy->bytes + PAGE_BYTES, &copy->memory);
  if (status)
    return status;
  copy->lowest = copy->memory + (((uintptr_t)copy->original - (uintptr_t)copy->memory) % PAGE_BYTES);
  copy->tensor.data = copy->lowest + copy->before;
  if (copy->is_written)
    status = hy_memory_allocate(host, copy->bytes, &copy->due);
  if (!status && copy->is_written && bench->place.device >= 0)
    status = hy_memory_allocate(host, copy->bytes, &copy->found);
  return status;
}

static hybrid_status copy_argument(HyBench *bench, const HyPrototype *prototype, size_t position) {
  hybrid_value *value = &bench->values[position];
  const DLTensor *tensor = value->as.tensor;
  const HyFormal *formal = &prototype->formals.items[position];
  value->read_only = false;
  if (hy_tensor_is_empty(tensor))
    return HYBRID_OK;
  if (!tensor->data)
    return hy_prototype_fail(prototype, HYBRID_VALUE_ERROR, "argument '%s' has no data", formal->name);
  Copy *copy = lay_out(&bench->arena, tensor);
  copy->name = hy_format(&bench->arena, "%s", formal->name);
  copy->original = (const char *)tensor->data + tensor->byte_offset - copy->before;
  copy->is_written = formal->is_written;
  bench->writes_arguments |= formal->is_written;
  value->as.tensor = &copy->tensor;
  hybrid_status status = reserve(bench, copy);
  return status ? status : hy_memory_copy(bench->place, copy->lowest, copy->original, copy->bytes);
}

static hybrid_status make_output(HyBench *bench, hybrid_result *result, size_t position) {
  DLDevice device = bench->place.device < 0 ? (DLDevice){kDLCPU, 0} : (DLDevice){kDLCUDA, bench->place.device};
  bench->outputs[position] = (DLTensor){NULL, device, result->ndim, result->dtype, result->shape};
  if (!result->bytes)
    return HYBRID_OK;
  Copy *copy = lay_out(&bench->arena, &bench->outputs[position]);
  copy->name = bench->output_count > 1 ? hy_format(&bench->arena, "result %zu", position) : "result";
  copy->is_written = true;
  hybrid_status status = reserve(bench, copy);
  bench->outputs[position] = copy->tensor;
  return status;
}

hybrid_status hy_bench_open(const hybrid_executable *executable, const hybrid_value *arguments, size_t count,
                            const hybrid_run_options *options, HyBench **result) {
  HyArena arena = {0};
  HyBench *bench = *result = HY_NEW(&arena, HyBench, 1);
  int device = hy_device_of_values(arguments, count);
  *bench = (HyBench){arena, {device, options->stream}, *options, .count = count};
  if (device == HY_NOWHERE)
    bench->place.device = executable->is_for_gpu ? 0 : HY_ON_HOST;
  bench->output_count = hybrid_executable_result_count(executable);
  bench->values = HY_NEW(&bench->arena, hybrid_value, count);
  bench->outputs = HY_NEW(&bench->arena, DLTensor, bench->output_count);
  hybrid_result *results = HY_NEW(&bench->arena, hybrid_result, bench->output_count);
  hybrid_status status = hybrid_executable_infer(executable, arguments, count, results);
  for (size_t position = 0; !status && position < count; position++) {
    bench->values[position] = arguments[position];
    if (arguments[position].kind == HYBRID_VALUE_TENSOR)
      status = copy_argument(bench, executable->prototype, position);
  }
  for (size_t position = 0; !status && position < bench->output_count; position++)
    status = make_output(bench, &results[position], position);
  return status;
}

void hy_bench_close(HyBench *bench) {
  if (!bench)
    return;
  HY_EACH (copy, bench->copies) {
    hy_memory_free(bench->place, (*copy)->memory);
    hy_memory_free(host, (*copy)->due);
    hy_memory_free(host, (*copy)->found);
  }
  HyArena arena = bench->arena;
  hy_arena_free(&arena);
}

static hybrid_status restore_arguments(HyBench *bench) {
  hybrid_status status = HYBRID_OK;
  HY_EACH (copy, bench->copies)
    if (!status && (*copy)->is_written && (*copy)->original)
      status = hy_memory_copy(bench->place, (*copy)->lowest, (*copy)->original, (*copy)->bytes);
  return status ? status : hy_memory_wait(bench->place);
}

static bool discard(void *user, const char *text, size_t length) {
  (void)user, (void)text, (void)length;
  return true;
}

/* Adds the time of runs that follow each other at once. */
static hybrid_status add_runs(HyBench *bench, const hybrid_executable *executable, int runs, double *seconds) {
  hybrid_status status = restore_arguments(bench);
  HyOutput output = hy_redirect_output((HyOutput){discard});
  double start = hy_now();
  for (int i = 0; !status && i < runs; i++)
    status = hy_run_executable(executable, bench->values, bench->count, bench->outputs, bench->output_count,
                               &bench->options, false);
  status = status ? status : hy_memory_wait(bench->place);
  *seconds += hy_now() - start;
  hy_redirect_output(output);
  return status;
}

hybrid_status hy_bench_time(HyBench *bench, const hybrid_executable *executable, int runs, double *seconds) {
  int together = bench->writes_arguments ? 1 : runs;
  hybrid_status status = HYBRID_OK;
  *seconds = 0;
  for (int done = 0; !status && done < runs; done += together)
    status = add_runs(bench, executable, together, seconds);
  *seconds /= runs;
  return status;
}

hybrid_status hy_bench_run(HyBench *bench, const hybrid_executable *executable, double *seconds) {
  hybrid_status status = HYBRID_OK;
  HY_EACH (copy, bench->copies)
    if (!status && !(*copy)->original)
      status = hy_memory_fill(bench->place, (*copy)->lowest, POISON, (*copy)->bytes);
  return status ? status : hy_bench_time(bench, executable, 1, seconds);
}

hybrid_status hy_bench_keep_result(HyBench *bench) {
  hybrid_status status = HYBRID_OK;
  HY_EACH (copy, bench->copies)
    if (!status && (*copy)->is_written)
      status = hy_memory_fetch(bench->place, (*copy)->due, (*copy)->lowest, (*copy)->bytes);
  return status;
}

static hybrid_status compare(HyPlace place, const Copy *copy, HyArena *arena, bool is_exact, const char **difference) {
  hybrid_status status = copy->found ? hy_memory_fetch(place, copy->found, copy->lowest, copy->bytes) : HYBRID_OK;
  const char *found = copy->found ? copy->found : copy->lowest;
  if (status || memcmp(copy->due, found, copy->bytes) == 0)
    return status;
  const char *where =
      hy_first_difference(arena, &copy->tensor, copy->due + copy->before, found + copy->before, is_exact);
  *difference = where ? hy_format(arena, "%s%s", copy->name, where) : NULL;
  return HYBRID_OK;
}

hybrid_status hy_bench_compare(HyBench *bench, HyArena *arena, bool is_exact, const char **difference) {
  hybrid_status status = HYBRID_OK;
  *difference = NULL;
  HY_EACH (copy, bench->copies)
    if (!status && !*difference && (*copy)->is_written)
      status = compare(bench->place, *copy, arena, is_exact, difference);
  return status;
}
