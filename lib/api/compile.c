/* From a program to an executable, by way of the disk cache. */
#include "api/error.h"
#include "api/fork.h"
#include "api/program.h"
#include "cache/cache.h"
#include "call/devices.h"
#include "codegen/codegen.h"
#include "codegen/libdevice.h"
#include "pipeline/pipelines.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static _Atomic uint64_t compiles, disk_hits;

uint64_t hybrid_cache_compiles(void) {
  return compiles;
}

uint64_t hybrid_cache_disk_hits(void) {
  return disk_hits;
}

/* Code for another CPU would end the process at its first unknown instruction. */
static bool runs_here(const HyCpu *cpu) {
  HyCpu host;
  if (hy_cpu_named("native", &host) && strcmp(cpu->name, host.name) == 0 && strcmp(cpu->features, host.features) == 0)
    return true;
#ifdef __x86_64__
  return strcmp(cpu->name, "x86-64") == 0 ||
         (strcmp(cpu->name, "x86-64-v2") == 0 && __builtin_cpu_supports("x86-64-v2")) ||
         (strcmp(cpu->name, "x86-64-v3") == 0 && __builtin_cpu_supports("x86-64-v3")) ||
         (strcmp(cpu->name, "x86-64-v4") == 0 && __builtin_cpu_supports("x86-64-v4"));
#else
  return strcmp(cpu->name, "generic") == 0;
#endif
}

/* The module holds the source, helpers, captured values, types and options, so it, the CPU and libdevice decide the
 * code. */
static HyText describe_compilation(HyJob *job) {
  HyText text = hy_job_print(job, true);
  hy_append(&text, "\n%s", hy_cpu_identity(&job->arena, &job->cpu));
  const char *libdevice = job->options.target == HYBRID_TARGET_CUDA ? hy_find_libdevice(&job->arena) : NULL;
  struct stat facts;
  if (libdevice && stat(libdevice, &facts) == 0)
    hy_append(&text, "\n%s %lld %lld", libdevice, (long long)facts.st_size, (long long)facts.st_mtime);
  return text;
}

/* A cache entry is the number of warnings, then each one's line, column, file and text, then the object. */
static HyText pack(HyJob *job, HyCode object) {
  HyText entry = {.arena = &job->arena};
  int count = 0;
  HY_EACH (message, job->messages.list)
    count += message->severity == MlirDiagnosticWarning;
  hy_append_bytes(&entry, &count, sizeof count);
  HY_EACH (message, job->messages.list)
    if (message->severity == MlirDiagnosticWarning) {
      hy_append_bytes(&entry, &message->line, sizeof message->line);
      hy_append_bytes(&entry, &message->column, sizeof message->column);
      hy_append_bytes(&entry, message->file, strlen(message->file) + 1);
      hy_append_bytes(&entry, message->text, strlen(message->text) + 1);
    }
  hy_append_bytes(&entry, object.data, object.size);
  return entry;
}

static int take_int(const char **cursor) {
  int number;
  memcpy(&number, *cursor, sizeof number);
  *cursor += sizeof number;
  return number;
}

static const char *take_string(const char **cursor) {
  const char *string = *cursor;
  *cursor += strlen(string) + 1;
  return string;
}

/* The cache has checked that these are the bytes that this build packed. */
static HyCode unpack(HyJob *job, HyText entry) {
  const char *cursor = entry.data;
  for (int count = take_int(&cursor); count > 0; count--) {
    HyMessage message = {.severity = MlirDiagnosticWarning, .name = ""};
    message.line = take_int(&cursor);
    message.column = take_int(&cursor);
    message.file = take_string(&cursor);
    message.text = take_string(&cursor);
    HY_PUSH(&job->arena, &job->messages.list, message);
  }
  return (HyCode){cursor, entry.length - (size_t)(cursor - entry.data)};
}

static hybrid_status make_object(HyJob *job, HyCode *object) {
  hy_fit_device(job->module, job->program->device);
  hy_job_take_tuning(job);
  HyCache cache;
  bool has_cache = hy_cache_open(&job->arena, &cache);
  if (has_cache) {
    hy_cache_choose(&cache, describe_compilation(job));
    HyText entry;
    if (hy_cache_read(&cache, &entry)) {
      *object = unpack(job, entry);
      disk_hits++;
      return HYBRID_OK;
    }
  }
  if (!hy_job_run(job, HY_PIPELINE_LLVM) || !hy_generate_code(&job->arena, job->module, HY_CODE_OBJECT, object))
    return hy_job_fail(job);
  compiles++;
  if (has_cache)
    hy_cache_write(&cache, pack(job, *object));
  return HYBRID_OK;
}

static hybrid_status finish_object(HyJob *job, HyCode *object) {
  if (!hy_run_pipeline(job->module, HY_PIPELINE_SCHEDULED, HY_PIPELINE_LLVM) ||
      !hy_generate_code(&job->arena, job->module, HY_CODE_OBJECT, object))
    return hy_job_fail(job);
  compiles++;
  return HYBRID_OK;
}

static hybrid_status make_and_load(HyJob *job, hybrid_status (*make)(HyJob *, HyCode *),
                                   hybrid_executable **executable) {
  if (!runs_here(&job->cpu))
    return hy_fail(HYBRID_VALUE_ERROR, "code for '%s' may not run on this machine; it can be exported or printed",
                   job->cpu.name);
  HyCode object = {0};
  hybrid_status status = make(job, &object);
  if (status)
    return status;
  const char *error = NULL;
  HyExecutable *code = hy_executable_load(&job->arena, object.data, object.size, &error);
  bool is_for_gpu = job->options.target == HYBRID_TARGET_CUDA;
  if (!code || (is_for_gpu && !hy_executable_load_gpu_code(&job->arena, code, &error))) {
    hy_executable_free(code);
    return hy_fail(HYBRID_RUNTIME_ERROR, "the compiled kernel could not be loaded: %s", error);
  }
  *executable = malloc(sizeof **executable);
  if (!*executable) {
    hy_executable_free(code);
    return hy_fail(HYBRID_MEMORY_ERROR, "there is no memory for the executable");
  }
  **executable =
      (hybrid_executable){hy_prototype_retain(job->program->prototype), code, is_for_gpu, job->options.defer_checks};
  return HYBRID_OK;
}

hybrid_status hy_job_compile(HyJob *job, hybrid_executable **executable) {
  return make_and_load(job, make_object, executable);
}

hybrid_status hy_job_compile_scheduled(HyJob *job, hybrid_executable **executable) {
  return make_and_load(job, finish_object, executable);
}

hybrid_status hybrid_program_compile(hybrid_program *program, const hybrid_compile_options *options,
                                     hybrid_executable **executable) {
  if (!hy_clear_result(executable) || !program)
    return HY_FAIL_NULL();
  HyJob job;
  hybrid_status status = hy_job_begin(&job, program, options);
  return status ? status : hy_job_end(&job, hy_job_compile(&job, executable));
}

void hybrid_executable_destroy(hybrid_executable *executable) {
  if (!executable)
    return;
  hy_block_fork();
  hy_executable_free(executable->code);
  hy_allow_fork();
  hy_prototype_release(executable->prototype);
  free(executable);
}
