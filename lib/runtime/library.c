#include "runtime/library.h"

#include "runtime/runtime.h"
#include "runtime/system.h"

#define CODE_ERROR(name, error, meaning) error,

static bool cpu_is_supported(const HyLibrary *library) {
#ifdef __x86_64__
  for (unsigned leaf = 0; leaf < HY_CPUID_LEAVES; leaf++)
    for (int i = 0; i < HY_CPUID_REGISTERS; i++)
      if (library->x86_features[leaf][i] &&
          (library->x86_features[leaf][i] & ~__x86_get_cpuid_feature_leaf(leaf)->usable[i]))
        return false;
#endif
  (void)library;
  return true;
}

/* The first that this CPU can run, or else the last, which then refuses. */
static const HyLibraryCode *for_this_cpu(const HyLibraryCode *code) {
  while (code->plainer && !code->run_on_gpu && !cpu_is_supported(code->library))
    code = code->plainer;
  return code;
}

static _Thread_local HyLastFault last_fault;

const HyLastFault *hy_library_last_fault(void) {
  return &last_fault;
}

HyLibraryOutcome hy_library_outcome(const HyCall *call) {
  static const char errors[][20] = {HY_LIBRARY_CODES(CODE_ERROR)};
  last_fault.site = call->site;
  if (!call->site)
    return HY_LIBRARY_OK;
  __builtin_memcpy(last_fault.values, call->values, sizeof last_fault.values);
  HyLibraryOutcome code = HY_LIBRARY_VALUE_ERROR;
  while (code < HY_LIBRARY_RUNTIME_ERROR && strcmp(call->site, errors[code]) != 0)
    code++;
  return code;
}

static HyLibraryOutcome enter(HyEntry *entry, HySlot *slots) {
  HyCall call;
  hy_call_start(&call, 0);
  hy_call_entry(entry, &call, slots);
  return hy_library_outcome(&call);
}

/* Negative if a size is, or if no memory could hold the tensor. */
static int64_t bytes_of(const HyLibraryParameter *parameter, const HySlot *slot) {
  int64_t bytes = parameter->element_bytes;
  for (int axis = 0; axis < parameter->rank; axis++)
    if (slot->sizes[axis] < 0 || __builtin_mul_overflow(bytes, slot->sizes[axis], &bytes))
      return -1;
  return bytes;
}

/* Completes the inputs' slots, whose `data` points at each tensor or number, and sizes the results. */
static HyLibraryOutcome prepare(const HyLibraryCode *code, HySlot *slots, const HyWord *open_sizes) {
  if (!cpu_is_supported(code->library))
    return HY_LIBRARY_UNSUPPORTED_CPU;
  for (int i = 0; i < code->library->inputs; i++) {
    const HyLibraryParameter *input = &code->library->parameters[i];
    for (int axis = 0; axis < input->rank; axis++)
      slots[i].sizes[axis] = input->sizes[axis] >= 0 ? input->sizes[axis] : open_sizes[~input->sizes[axis]].integer;
    slots[i].same_as = -1;
    if (bytes_of(input, &slots[i]) < 0 || (input->is_number && !slots[i].data))
      return HY_LIBRARY_BAD_ARGUMENT;
    if (input->is_number) {
      int64_t bits = 0;
      __builtin_memcpy(&bits, slots[i].data, (size_t)input->element_bytes);
      slots[i].integer = bits;
    }
  }
  return enter(code->shapes, slots);
}

/* A result that is an earlier tensor again needs no memory of its own. */
int64_t hy_library_own_bytes(const HyLibrary *library, const HySlot *slots, int i) {
  bool is_repeat = slots[i].same_as >= 0 && (!slots[i].data || slots[i].data == slots[slots[i].same_as].data);
  return library->parameters[i].is_number || is_repeat ? 0 : bytes_of(&library->parameters[i], &slots[i]);
}

static bool memory_is_usable(const HyLibrary *library, const HySlot *slots) {
  for (int i = 0; i < library->inputs + library->results; i++) {
    uintptr_t start = (uintptr_t)slots[i].data, bytes = (uintptr_t)hy_library_own_bytes(library, slots, i);
    if (bytes > 0 && !start)
      return false;
    for (int j = 0; bytes > 0 && j < i; j++) {
      uintptr_t other = (uintptr_t)slots[j].data, other_bytes = (uintptr_t)hy_library_own_bytes(library, slots, j);
      if ((library->parameters[i].is_written || library->parameters[j].is_written) && other_bytes > 0 &&
          start < other + other_bytes && other < start + bytes)
        return false;
    }
  }
  return true;
}

static const HyLibraryCode *for_these_sizes(const HyLibraryCode *code, const HySlot *slots) {
  for (const HyLibraryCode *version = code->shorter; version; version = version->plainer) {
    bool fits = true;
    for (int i = 0; i < version->library->inputs; i++)
      for (int axis = 0; axis < version->library->parameters[i].rank; axis++) {
        int64_t size = version->library->parameters[i].sizes[axis];
        fits &= size < 0 || size == slots[i].sizes[axis];
      }
    if (fits)
      return version;
  }
  return code;
}

static HyLibraryOutcome run(const HyLibraryCode *code, HySlot *slots, HyLibraryPlace place) {
  const HyLibrary *library = code->library;
  if (!memory_is_usable(library, slots))
    return HY_LIBRARY_BAD_ARGUMENT;
  if (code->run_on_gpu)
    return code->run_on_gpu(code, slots, place);
  HyLibraryOutcome outcome = enter(for_these_sizes(code, slots)->run, slots);
  for (int i = library->inputs; outcome == HY_LIBRARY_OK && i < library->inputs + library->results; i++)
    if (slots[i].same_as >= 0 && hy_library_own_bytes(library, slots, i) > 0)
      __builtin_memcpy(slots[i].data, slots[slots[i].same_as].data, (size_t)hy_library_own_bytes(library, slots, i));
  return outcome;
}

/* MindSpore may leave the width off a 32-bit type. */
static bool is_dtype(const char *given, const char *wanted) {
  while (*given && *given == *wanted) {
    given++;
    wanted++;
  }
  return !*given && (!*wanted || strcmp(wanted, "32") == 0);
}

static bool inputs_fit(const HyLibrary *library, const int64_t *const *shapes, const HyWord *open_sizes) {
  for (int i = 0; i < library->inputs; i++)
    for (int axis = 0; axis < library->parameters[i].rank; axis++) {
      int64_t size = library->parameters[i].sizes[axis];
      if (shapes[i][axis] != (size < 0 ? open_sizes[~size].integer : size))
        return false;
    }
  return true;
}

static int call_signature(const HyLibraryCode *code, HyWord *arguments) {
  const HyLibrary *library = code->library;
  int count = library->inputs + library->results;
  void *const *data = arguments[1].pointer;
  const int *ranks = arguments[2].pointer;
  const int64_t *const *shapes = arguments[3].pointer;
  const char *const *dtypes = arguments[4].pointer;
  if (arguments[0].count != count || (count > 0 && (!data || !ranks || !shapes || !dtypes)))
    return HY_LIBRARY_BAD_ARGUMENT;
  HySlot slots[count + 1];
  HyWord open_sizes[library->open_sizes + 1], numbers[count + 1];
  __builtin_memset(open_sizes, 0, sizeof open_sizes);
  for (int i = 0; i < count; i++) {
    const HyLibraryParameter *parameter = &library->parameters[i];
    if (ranks[i] != parameter->rank || (ranks[i] > 0 && !shapes[i]) || !dtypes[i] ||
        !is_dtype(dtypes[i], parameter->dtype))
      return HY_LIBRARY_BAD_ARGUMENT;
    slots[i].data = data[i];
    if (code->read_number && parameter->is_number && data[i]) {
      slots[i].data = &numbers[i];
      if (!code->read_number(&numbers[i], data[i], parameter->element_bytes, arguments[5].pointer))
        return HY_LIBRARY_RUNTIME_ERROR;
    }
    for (int axis = 0; axis < parameter->rank; axis++)
      if (parameter->sizes[axis] < 0)
        open_sizes[~parameter->sizes[axis]].integer = shapes[i][axis];
  }
  if (!inputs_fit(library, shapes, open_sizes))
    return HY_LIBRARY_BAD_ARGUMENT;
  HyLibraryOutcome outcome = prepare(code, slots, open_sizes);
  for (int i = library->inputs; outcome == HY_LIBRARY_OK && i < count; i++)
    for (int axis = 0; axis < ranks[i]; axis++)
      if (shapes[i][axis] != slots[i].sizes[axis])
        return HY_LIBRARY_BAD_ARGUMENT;
  return (int)(outcome == HY_LIBRARY_OK ? run(code, slots, (HyLibraryPlace){arguments[5].pointer}) : outcome);
}

int hy_library_call(const HyLibraryCode *code, HyWord *arguments) {
  int outcome = HY_LIBRARY_BAD_ARGUMENT;
  for (; code && outcome == HY_LIBRARY_BAD_ARGUMENT; code = code->next)
    outcome = call_signature(for_this_cpu(code), arguments);
  return outcome;
}

static int run_in_order(const HyLibraryCode *code, HyWord *arguments, bool has_allocator) {
  code = for_this_cpu(code);
  int count = code->library->inputs + code->library->results;
  HySlot slots[count + 1];
  for (int i = 0; i < count; i++)
    slots[i].data = code->library->parameters[i].is_number ? &arguments[i] : arguments[i].pointer;
  HyLibraryOutcome outcome = prepare(code, slots, arguments + count);
  const HyWord *rest = arguments + count + code->library->open_sizes;
  HyLibraryPlace place = {code->run_on_gpu ? rest[0].pointer : NULL, has_allocator ? rest[1].pointer : NULL};
  return (int)(outcome == HY_LIBRARY_OK ? run(code, slots, place) : outcome);
}

int hy_library_run(const HyLibraryCode *code, HyWord *arguments) {
  return run_in_order(code, arguments, false);
}

int hy_library_run_with(const HyLibraryCode *code, HyWord *arguments) {
  return run_in_order(code, arguments, true);
}

int hy_library_shapes(const HyLibraryCode *code, HyWord *arguments) {
  code = for_this_cpu(code);
  const HyLibrary *library = code->library;
  HySlot slots[library->inputs + library->results + 1];
  for (int i = 0; i < library->inputs; i++)
    slots[i].data = library->parameters[i].is_number ? arguments++ : NULL;
  HyLibraryOutcome outcome = prepare(code, slots, arguments + library->results);
  for (int i = 0; outcome == HY_LIBRARY_OK && i < library->results; i++) {
    int64_t *shape = arguments[i].pointer;
    for (int axis = 0; shape && axis < library->parameters[library->inputs + i].rank; axis++)
      shape[axis] = slots[library->inputs + i].sizes[axis];
  }
  return (int)outcome;
}
