/* hybrid_library_build: a built library and its header, put on disk together. */
#include "api/error.h"
#include "api/program.h"
#include "codegen/ptx.h"
#include "export/export.h"
#include "export/manifest.h"
#include "export/short_sizes.h"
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

typedef struct Build {
  HyArena arena;
  const hybrid_library_entry *entries;
  int count;
  HY_LIST(const char *) processors; /* One that is NULL stands for this machine. */
  HyObject object;
  HyInterfaces interfaces;
  HyText manifest;
  bool is_shared;
  HyCode code;
} Build;

/* A version that cannot be compiled, say for an index that is then sure to fail, is left to the general one. */
static bool add_short_versions(HyJob *job, HyObject *object, HyInterface *interface, MlirOperation source) {
  int messages = job->messages.list.count;
  bool done = true;
  HyFixedSizes versions = hy_short_sizes(object->arena, source);
  for (int i = 0; done && i < versions.count; i++) {
    MlirOperation module = mlirOperationClone(source);
    hy_fix_sizes(object->arena, module, versions.items[i]);
    bool is_lowered = mlirOperationVerify(module) && hy_run_pipeline(module, HY_PIPELINE_HYBRID, HY_PIPELINE_LLVM);
    job->messages.list.count = messages;
    done = !is_lowered || hy_export_version(object, interface, module, versions.items[i]);
    mlirOperationDestroy(module);
  }
  return done;
}

static bool add_versions(HyJob *job, HyObject *object, HyInterface *interface) {
  /* A library does not depend on the card in the machine that built it. */
  hy_remove_attr(job->module, HY_ATTR_DEVICE);
  if (!interface->is_for_gpu)
    hy_set_flag(job->module, HY_ATTR_PORTABLE);
  MlirOperation source = mlirOperationClone(job->module);
  bool done = hy_run_pipeline(job->module, HY_PIPELINE_HYBRID, HY_PIPELINE_LLVM) &&
              hy_export_version(object, interface, job->module, NULL);
  if (done && interface->is_for_gpu && !runs_on_later_gpus(job)) {
    MlirOperation portable = lower_portably(job, source);
    done = portable.ptr && hy_export_version(object, interface, portable, NULL);
    if (portable.ptr)
      mlirOperationDestroy(portable);
  }
  if (done && !interface->is_for_gpu && !hy_has_attr(mlirBlockGetFirstOperation(hy_body(source)), HY_ATTR_SCHEDULE))
    done = add_short_versions(job, object, interface, source);
  mlirOperationDestroy(source);
  return done;
}

static const char *name_of(const hybrid_library_entry *entry) {
  return entry->name ? entry->name : entry->program->prototype->name;
}

static const char *symbol_of(Build *build, int position) {
  const char *name = name_of(&build->entries[position]);
  int earlier = 0, all = 0;
  for (int i = 0; i < build->count; i++) {
    bool is_same = strcmp(name_of(&build->entries[i]), name) == 0;
    earlier += is_same && i < position;
    all += is_same;
  }
  return all > 1 ? hy_format(&build->arena, "%s_%d", name, earlier) : name;
}

static bool add_interface(Build *build, const HyJob *job, int position) {
  const HyPrototype *prototype = job->program->prototype;
  HyInterface *interface = hy_export_interface(&build->arena, prototype, name_of(&build->entries[position]),
                                               symbol_of(build, position), job->module);
  if (!interface)
    return false;
  interface->library->defers_checks = job->options.defer_checks;
  HY_PUSH(&build->arena, &build->interfaces, interface);
  if (build->is_shared)
    hy_add_to_manifest(&build->manifest, prototype, interface->name, interface->symbol, interface->is_for_gpu);
  return true;
}

static hybrid_status compile_entry(Build *build, int position, int processor, hybrid_compile_options options) {
  const hybrid_library_entry *entry = &build->entries[position];
  options.processor = build->processors.items[processor];
  if (entry->schedule) {
    options.schedule = entry->schedule;
    options.schedule_file = entry->schedule_file;
  }
  options.on_warning = processor ? NULL : options.on_warning;
  HyJob job;
  hybrid_status status = hy_job_begin(&job, entry->program, &options);
  if (status)
    return status;
  bool is_last = position == build->count - 1 && processor == build->processors.count - 1;
  bool done = (processor || add_interface(build, &job, position)) &&
              add_versions(&job, &build->object, build->interfaces.items[position]) &&
              (!is_last || hy_export_finish(&build->object, build->interfaces, build->manifest, &build->code));
  return hy_job_end(&job, done ? HYBRID_OK : hy_job_fail(&job));
}

static hybrid_status compile_entries(Build *build, const hybrid_compile_options *given) {
  hybrid_compile_options options;
  hybrid_status status = hy_read_compile_options(given, &options);
  const char *list = options.processor;
  for (const char *comma; list && options.target == HYBRID_TARGET_CPU && (comma = strchr(list, ',')) != NULL;
       list = comma + 1)
    HY_PUSH(&build->arena, &build->processors, hy_copy_text(&build->arena, list, (size_t)(comma - list)));
  HY_PUSH(&build->arena, &build->processors, list);
  for (int position = 0; position < build->count; position++)
    for (int processor = 0; !status && processor < build->processors.count; processor++)
      status = compile_entry(build, position, processor, options);
  hy_export_close(&build->object);
  return status;
}

static hybrid_status write_files(Build *build, const char *path) {
  const char *error = NULL;
  if (build->is_shared && !hy_export_link(&build->arena, build->code, &build->code, &error))
    return hy_fail(HYBRID_RUNTIME_ERROR, "%s", error);
  const char *header = hy_export_header(&build->arena, build->interfaces);
  Output outputs[] = {
      {path, build->code, build->is_shared ? 0777 : 0666},
      {hy_format(&build->arena, "%.*s.h", (int)(strrchr(path, '.') - path), path), {header, strlen(header)}, 0666}};
  return save(&build->arena, outputs, HY_COUNT(outputs));
}

hybrid_status hybrid_library_build(const hybrid_library_entry *entries, size_t count, const char *path,
                                   const hybrid_compile_options *options) {
  if (!entries || !path)
    return HY_FAIL_NULL();
  for (size_t i = 0; i < count; i++)
    if (!entries[i].program)
      return HY_FAIL_NULL();
  if (count == 0 || count > INT_MAX)
    return hy_fail(HYBRID_VALUE_ERROR, "a library cannot have %zu entries", count);
  const char *suffix = strrchr(path, '.');
  Build build = {.entries = entries, .count = (int)count, .is_shared = suffix && strcmp(suffix, ".so") == 0};
  if (!build.is_shared && (!suffix || strcmp(suffix, ".o") != 0))
    return hy_fail(HYBRID_VALUE_ERROR, "the name '%s' must end in .so or .o", path);
  build.object.arena = build.manifest.arena = &build.arena;
  hybrid_status status = compile_entries(&build, options);
  status = status ? status : write_files(&build, path);
  hy_arena_free(&build.arena);
  return status;
}

hybrid_status hybrid_program_export(hybrid_program *program, const char *path, const hybrid_compile_options *options) {
  return program && path ? hybrid_library_build(&(hybrid_library_entry){program}, 1, path, options) : HY_FAIL_NULL();
}
