/* The objects behind hybrid_program and hybrid_executable, and one piece of work on a program. */
#ifndef HY_API_PROGRAM_H
#define HY_API_PROGRAM_H

#include "api/binding.h"
#include "api/messages.h"
#include "call/executable.h"
#include "call/prototype.h"
#include "pipeline/pipelines.h"
#include "target/cpu.h"
#include "target/gpu.h"

#include <pthread.h>

struct hybrid_program {
  HyArena arena;        /* Holds this struct and the types. */
  pthread_mutex_t busy; /* An MLIR context without threads serves one job at a time. */
  MlirContext context;
  MlirOperation module; /* At stage `hybrid`. Jobs work on copies. */
  HyPrototype *prototype;
  int device; /* The GPU to compile for if no architecture is named. */
  HY_LIST(HyTypeEntry) types;
};

struct hybrid_executable {
  HyPrototype *prototype;
  HyExecutable *code;
  bool is_for_gpu, defers_checks;
  const hybrid_kernel *owner; /* NULL unless hybrid_kernel_select made it. */
};

/* hybrid_executable_run. Without `may_defer` it takes no notice of HYBRID_CHECKS. */
hybrid_status hy_run_executable(const hybrid_executable *executable, const hybrid_value *arguments, size_t count,
                                const DLTensor *outputs, size_t output_count, const hybrid_run_options *options,
                                bool may_defer);

/* With a context and an empty prototype, but no module yet. */
hybrid_program *hy_program_create(void);

/* Adds a parameter for an argument of a function, whose slot is its position. False after an error. */
bool hy_read_formal(HyPrototype *prototype, HyArena *scratch, MlirOperation function, int position);

hybrid_status hy_read_compile_options(const hybrid_compile_options *given, hybrid_compile_options *options);

typedef struct HyJob {
  HyArena arena;
  hybrid_program *program;
  hybrid_compile_options options;
  HyCpu cpu;
  HyGpu gpu;
  MlirOperation module; /* The job's own copy. */
  HyMessages messages;
  HySources sources; /* What messages may quote: the program's texts and the schedule's. */
  bool is_tuned;
} HyJob;

/* Locks the program and blocks fork(). If it succeeds, hy_job_end must follow, and the job must not move. */
hybrid_status hy_job_begin(HyJob *job, hybrid_program *program, const hybrid_compile_options *options);
/* Records the errors that MLIR reported as the thread's failure. */
hybrid_status hy_job_fail(HyJob *job);
/* Unlocks, hands the warnings to the user, frees the arena and returns `status`. */
hybrid_status hy_job_end(HyJob *job, hybrid_status status);

/* The one function of the job's module. */
MlirOperation hy_job_function(const HyJob *job);
/* Gives the function the schedule that the options hold, if any. */
hybrid_status hy_job_take_schedule(HyJob *job);
/* Gives it the schedule that tuning found, unless it has one. The module must still be as it began. */
void hy_job_take_tuning(HyJob *job);
/* Takes the module from stage `hybrid` to that stage, and may replace it. False after an error. */
bool hy_job_run(HyJob *job, HyPipelineStage stage);

/* The job's module as it is now, in its arena. */
HyText hy_job_print(HyJob *job, bool locations);
hybrid_status hy_job_compile(HyJob *job, hybrid_executable **executable);
/* The same for a module that has been scheduled, and without the disk cache. */
hybrid_status hy_job_compile_scheduled(HyJob *job, hybrid_executable **executable);

/* Copies text into memory that hybrid_text_destroy frees. */
hybrid_status hy_return_text(const char *text, char **result);

#endif
