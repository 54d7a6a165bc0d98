#include "tools/hybrid/tune.h"

#include "tools/common/files.h"
#include "tools/common/report.h"
#include "tools/hybrid/argument.h"
#include "tools/hybrid/device.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_COLUMNS = 10, USUAL_COLUMNS = 80 };

typedef struct Tune {
  const TuneRequest *request;
  hybrid_tune_options options;
  Device *device; /* NULL on the CPU. */
  Argument arguments[MAX_WORDS];
  hybrid_value values[MAX_WORDS];
} Tune;

static volatile sig_atomic_t is_interrupted;

static void note_interrupt(int number) {
  (void)number;
  is_interrupted = true;
}

static bool should_stop(void *user) {
  (void)user;
  return is_interrupted;
}

static void show_progress(void *user, const hybrid_tuning *so_far) {
  const Tune *tune = user;
  double seconds = tune->options.seconds;
  int filled = so_far->elapsed < seconds ? (int)(BAR_COLUMNS * so_far->elapsed / seconds) : BAR_COLUMNS;
  char bar[BAR_COLUMNS + 1] = {0}, line[512];
  memset(bar, '#', (size_t)filled);
  snprintf(line, sizeof line, "%s [%-*s] %.0f/%g s  %s", hybrid_kernel_name(tune->request->kernel), BAR_COLUMNS, bar,
           so_far->elapsed, seconds, so_far->summary);
  struct winsize size = {0};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  fprintf(stderr, "\r%.*s\033[K", (size.ws_col ? size.ws_col : USUAL_COLUMNS) - 1, line);
}

static bool read_seconds(const char *word, double *seconds) {
  char *end = NULL;
  *seconds = strtod(word, &end);
  return (end != word && !*end && *seconds >= 0) || fail("--seconds takes a number from 0 up, not '%s'", word);
}

static bool prepare(Tune *tune) {
  const TuneRequest *request = tune->request;
  if (request->seconds && !read_seconds(request->seconds, &tune->options.seconds))
    return false;
  if (request->options->target == HYBRID_TARGET_CUDA && !device_open(&tune->device))
    return false;
  for (int i = 0; i < request->argument_count; i++)
    if (!parse_argument(request->arguments[i], (uint64_t)i, &tune->arguments[i], &tune->values[i]) ||
        (tune->device && !device_send(tune->device, i, &tune->values[i], &tune->arguments[i].array)))
      return false;
  return true;
}

/* The first Ctrl-C ends the search, and a second the tool. */
static bool search(Tune *tune, hybrid_tuning **tuning) {
  const TuneRequest *request = tune->request;
  tune->options.should_stop = should_stop;
  tune->options.on_progress = isatty(STDERR_FILENO) ? show_progress : NULL;
  tune->options.user = tune;
  struct sigaction usual;
  sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)},
            &usual);
  hybrid_status status = hybrid_kernel_tune(request->kernel, tune->device ? tune->device->values : tune->values,
                                            (size_t)request->argument_count, request->options, &tune->options, tuning);
  sigaction(SIGINT, &usual, NULL);
  if (tune->options.on_progress)
    fputs("\r\033[K", stderr);
  return succeeded(status);
}

/* A candidate that fails or differs may be a fault of ours, so it is always shown. */
static void report(const TuneRequest *request, const hybrid_tuning *tuning) {
  for (const hybrid_dropped *each = tuning->dropped; each < tuning->dropped + tuning->dropped_count; each++)
    if (request->lists_dropped || strstr(each->reason, "failed:") == each->reason ||
        strstr(each->reason, "differs:") == each->reason)
      fprintf(stderr, "dropped %s\n  %s\n", each->change, each->reason);
  fprintf(stderr, "%s: %s; %zu dropped%s\n", hybrid_kernel_name(request->kernel), tuning->summary,
          tuning->dropped_count, tuning->dropped_count && !request->lists_dropped ? " (--dropped says why)" : "");
}

bool tune_kernel(const TuneRequest *request) {
  Tune *tune = calloc(1, sizeof *tune);
  if (!tune)
    return fail("out of memory");
  tune->request = request;
  tune->options = (hybrid_tune_options)HYBRID_TUNE_OPTIONS;
  hybrid_tuning *tuning = NULL;
  bool done = prepare(tune) && search(tune, &tuning);
  if (done)
    report(request, tuning);
  done = done && save_file(request->output, tuning->schedule, strlen(tuning->schedule));
  hybrid_tuning_destroy(tuning);
  device_close(tune->device);
  for (int i = 0; i < MAX_WORDS; i++)
    free(tune->arguments[i].array.data);
  free(tune);
  return done;
}
