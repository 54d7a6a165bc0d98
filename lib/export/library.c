/* hybrid_program_export: a built library and its header, put on disk together. */
#include "api/error.h"
#include "api/program.h"
#include "codegen/ptx.h"
#include "export/export.h"
#include "pipeline/pipelines.h"
#include "schedule/apply.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Output {
  const char *path;
  HyCode content;
  mode_t mode;
  const char *destination; /* The path, with links followed. */
  const char *temporary;   /* NULL for a device or a pipe, which is written directly. */
} Output;

/* mkstemp would not let the umask set the permissions. */
static int create_temporary(HyArena *arena, Output *output) {
  for (int attempt = 0;; attempt++) {
    const char *name = hy_format(arena, "%s.%d.%d.tmp", output->destination, (int)getpid(), attempt);
    int file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, output->mode);
    if (file >= 0)
      output->temporary = name;
    if (file >= 0 || errno != EEXIST)
      return file;
  }
}

/* Leaves the reason for a failure in errno. */
static bool write_output(HyArena *arena, Output *output) {
  struct stat facts;
  bool is_special = stat(output->path, &facts) == 0 && !S_ISREG(facts.st_mode);
  const char *resolved = realpath(output->path, hy_alloc(arena, PATH_MAX));
  output->destination = resolved ? resolved : output->path;
  int file = is_special ? open(output->path, O_WRONLY | O_CLOEXEC) : create_temporary(arena, output);
  if (file < 0)
    return false;
  FILE *stream = fdopen(file, "wb");
  if (!stream) {
    close(file);
    return false;
  }
  bool is_written = fwrite(output->content.data, 1, output->content.size, stream) == output->content.size;
  return fclose(stream) == 0 && is_written;
}

/* Nothing is replaced until everything has been written. */
static hybrid_status save(HyArena *arena, Output *outputs, int count) {
  const Output *failed = NULL;
  for (int i = 0; i < count && !failed; i++)
    if (!write_output(arena, &outputs[i]))
      failed = &outputs[i];
  for (int i = 0; i < count && !failed; i++) {
    if (outputs[i].temporary && rename(outputs[i].temporary, outputs[i].destination) != 0)
      failed = &outputs[i];
    else
      outputs[i].temporary = NULL;
  }
  hybrid_status status = failed ? hy_fail(HYBRID_OS_ERROR, "cannot write '%s': %m", failed->path) : HYBRID_OK;
  for (int i = 0; i < count; i++)
    if (outputs[i].temporary)
      unlink(outputs[i].temporary);
  return status;
}

static bool runs_on_later_gpus(const HyJob *job) {
  HyGpu portable = job->gpu;
  hy_make_portable(&portable);
  HyCudaNeeds needs = hy_gpu_needs(job->module, &job->gpu);
  return !needs.is_exact && !needs.has_tensor_maps && needs.shared_bytes <= portable.shared_bytes;
}

/* The user's schedule was written for the first version, so the planner's stands in where it is refused. The first
 * version has given the warnings too. Null after an error. */
static MlirOperation lower_portably(HyJob *job, MlirOperation source) {
  int messages = job->messages.list.count;
  hy_set_flag(source, HY_ATTR_PORTABLE);
  MlirOperation module = mlirOperationClone(source), function = mlirBlockGetFirstOperation(hy_body(source));
  if (hy_run_pipeline(module, HY_PIPELINE_HYBRID, HY_PIPELINE_LLVM)) {
    job->messages.list.count = messages;
    return module;
  }
  mlirOperationDestroy(module);
  if (!hy_has_attr(function, HY_ATTR_SCHEDULE))
    return HY_NO_OP;
  job->messages.list.count = messages;
  hy_remove_attr(function, HY_ATTR_SCHEDULE);
  return lower_portably(job, source);
}

static bool make_object(HyJob *job, HyArena *arena, const HyInterface *interface, HyCode *object) {
  /* A library does not depend on the card in the machine that built it. */
  hy_remove_attr(job->module, HY_ATTR_DEVICE);
  MlirOperation source = mlirOperationClone(job->module), portable = HY_NO_OP;
  bool done = hy_run_pipeline(job->module, HY_PIPELINE_HYBRID, HY_PIPELINE_LLVM);
  if (done && interface->is_for_gpu && !runs_on_later_gpus(job)) {
    portable = lower_portably(job, source);
    done = portable.ptr != NULL;
  }
  done = done && hy_export_object(arena, interface, job->module, portable, object);
  if (portable.ptr)
    mlirOperationDestroy(portable);
  mlirOperationDestroy(source);
  return done;
}

/* The results outlive the job, in `arena`. */
static hybrid_status build(HyJob *job, HyArena *arena, HyCode *object, HyCode *header) {
  const HyInterface *interface = hy_export_interface(arena, job->program->prototype, job->module);
  if (interface)
    interface->library->defers_checks = job->options.defer_checks;
  if (!interface || !make_object(job, arena, interface, object))
    return hy_job_fail(job);
  header->data = hy_export_header(arena, interface);
  header->size = strlen(header->data);
  return HYBRID_OK;
}

hybrid_status hybrid_program_export(hybrid_program *program, const char *path, const hybrid_compile_options *options) {
  if (!program || !path)
    return HY_FAIL_NULL();
  const char *suffix = strrchr(path, '.');
  bool is_library = suffix && strcmp(suffix, ".so") == 0;
  if (!is_library && (!suffix || strcmp(suffix, ".o") != 0))
    return hy_fail(HYBRID_VALUE_ERROR, "the name '%s' must end in .so or .o", path);
  HyJob job;
  hybrid_status status = hy_job_begin(&job, program, options);
  if (status)
    return status;
  HyArena arena = {0};
  Output outputs[] = {{.path = path, .mode = is_library ? 0777 : 0666},
                      {.path = hy_format(&arena, "%.*s.h", (int)(suffix - path), path), .mode = 0666}};
  status = hy_job_end(&job, build(&job, &arena, &outputs[0].content, &outputs[1].content));
  const char *error = NULL;
  if (!status && is_library && !hy_export_link(&arena, outputs[0].content, &outputs[0].content, &error))
    status = hy_fail(HYBRID_RUNTIME_ERROR, "%s", error);
  if (!status)
    status = save(&arena, outputs, HY_COUNT(outputs));
  hy_arena_free(&arena);
  return status;
}
