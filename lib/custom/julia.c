/* Runs Julia in a process of its own, with the tensors in shared memory.
 *
 * Inside ours it would bring a second LLVM, its own libstdc++ and handlers for SIGSEGV, it could be called from only
 * some threads, and it would not survive a fork. */
#include "api/error.h"
#include "custom/binding.h"
#include "support/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

extern const char hy_julia_worker[];
extern const unsigned hy_julia_worker_size;

enum { WORKER_SOCKET = 3, WORKER_MEMORY = 4, ALIGNMENT = 64, LEAST_MEMORY = 1 << 20 };

/* The worker ends when its socket is closed, and so with this process. */
typedef struct Worker {
  pid_t process; /* 0 if there is none. */
  int socket, file;
  char *memory;
  size_t bytes;
} Worker;

static Worker worker;
static pthread_mutex_t busy = PTHREAD_MUTEX_INITIALIZER;

static void forget_worker(void) {
  if (!worker.process)
    return;
  close(worker.socket);
  close(worker.file);
  if (worker.memory)
    munmap(worker.memory, worker.bytes);
  worker = (Worker){0};
}

static void reset_in_child(void) {
  pthread_mutex_init(&busy, NULL);
  forget_worker();
}

static void watch_forks(void) {
  pthread_atfork(NULL, NULL, reset_in_child);
}

/* Gives its wait status. */
static int bury_worker(void) {
  pid_t process = worker.process;
  forget_worker();
  int status = 0;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

/* Moves a descriptor clear of those that the worker's are put at. */
static int raise_descriptor(int descriptor) {
  int raised = descriptor < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, WORKER_MEMORY + 1);
  if (descriptor >= 0)
    close(descriptor);
  return raised;
}

/* Julia must not hold the program's pipes open. glibc has an action for this only from 2.34. */
static int close_the_rest(posix_spawn_file_actions_t *actions) {
  DIR *open_files = opendir("/proc/self/fd");
  if (!open_files)
    return 0;
  int error = 0;
  for (const struct dirent *entry = readdir(open_files); entry && !error; entry = readdir(open_files)) {
    int file = (int)strtol(entry->d_name, NULL, 10);
    if (file > WORKER_MEMORY)
      error = posix_spawn_file_actions_addclose(actions, file);
  }
  closedir(open_files);
  return error;
}

/* Gives 0 or an error number. */
static int spawn(HyArena *arena, int socket, int file, pid_t *process) {
  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions);
  if (error)
    return error;
  const char *arguments[] = {"julia",
                             "--startup-file=no",
                             "--history-file=no",
                             "--color=no",
                             "-e",
                             hy_copy_text(arena, hy_julia_worker, hy_julia_worker_size),
                             NULL};
  error = posix_spawn_file_actions_adddup2(&actions, socket, WORKER_SOCKET);
  error = error ? error : posix_spawn_file_actions_adddup2(&actions, file, WORKER_MEMORY);
  error = error ? error : posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  error = error ? error : close_the_rest(&actions);
  error = error ? error : posix_spawnp(process, "julia", &actions, NULL, (char *const *)arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

static hybrid_status start_worker(HyArena *arena) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return hy_fail(HYBRID_OS_ERROR, "cannot make a socket for Julia: %m");
  int theirs = raise_descriptor(ends[1]), file = raise_descriptor(memfd_create("hybrid-julia", MFD_CLOEXEC));
  pid_t process = 0;
  int error = theirs < 0 || file < 0 ? errno : spawn(arena, theirs, file, &process);
  if (theirs >= 0)
    close(theirs);
  if (!error) {
    worker = (Worker){process, ends[0], file};
    return HYBRID_OK;
  }
  close(ends[0]);
  if (file >= 0)
    close(file);
  if (error == ENOENT)
    return hy_fail(HYBRID_RUNTIME_ERROR, "there is no 'julia' on PATH; install Julia to use func_type=\"julia\"");
  return hy_fail(HYBRID_RUNTIME_ERROR, "cannot start 'julia': %s", strerror(error));
}

/* An idle worker says nothing, so anything to read means that it has ended. */
static hybrid_status find_worker(HyArena *arena) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
  if (worker.process && poll(&(struct pollfd){worker.socket, POLLIN, 0}, 1, 0) > 0)
    bury_worker();
  return worker.process ? HYBRID_OK : start_worker(arena);
}

static size_t bytes_of(const DLTensor *tensor) {
  size_t bytes = tensor->dtype.bits / 8;
  for (int axis = 0; axis < tensor->ndim; axis++)
    bytes *= (size_t)tensor->shape[axis];
  return bytes;
}

static hybrid_status reserve_memory(size_t bytes) {
  bytes = bytes < LEAST_MEMORY ? LEAST_MEMORY : bytes;
  if (bytes <= worker.bytes)
    return HYBRID_OK;
  void *memory = ftruncate(worker.file, (off_t)bytes) == 0
                     ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, worker.file, 0)
                     : MAP_FAILED;
  if (memory == MAP_FAILED)
    return hy_fail(HYBRID_MEMORY_ERROR, "cannot share %zu bytes with Julia: %m", bytes);
  if (worker.memory)
    munmap(worker.memory, worker.bytes);
  worker.memory = memory;
  worker.bytes = bytes;
  return HYBRID_OK;
}

static void add_field(HyText *text, const char *field) {
  hy_append_bytes(text, field, strlen(field) + 1);
}

static HyText write_request(HyArena *arena, HyJuliaFunction function, const DLTensor *tensors, const size_t *offsets,
                            size_t count) {
  HyText text = {.arena = arena};
  add_field(&text, hy_format(arena, "%zu", worker.bytes));
  add_field(&text, function.path);
  add_field(&text, function.module);
  add_field(&text, function.name);
  add_field(&text, hy_format(arena, "%zu", count));
  for (size_t i = 0; i < count; i++) {
    add_field(&text, hybrid_private_foreign_dtype_name(tensors[i].dtype));
    add_field(&text, hy_format(arena, "%zu", offsets[i]));
    for (int axis = 0; axis < tensors[i].ndim; axis++)
      hy_append(&text, "%" PRId64 " ", tensors[i].shape[axis]);
    add_field(&text, "");
  }
  return text;
}

/* NULL if the worker has ended. */
static const char *ask(HyArena *arena, HyText request) {
  for (size_t sent = 0; sent < request.length;) {
    ssize_t more = send(worker.socket, request.data + sent, request.length - sent, MSG_NOSIGNAL);
    if (more < 0 && errno != EINTR)
      return NULL;
    sent += more > 0 ? (size_t)more : 0;
  }
  HyText reply = {.arena = arena};
  while (reply.length == 0 || reply.data[reply.length - 1]) {
    char block[4096];
    ssize_t more = recv(worker.socket, block, sizeof block, 0);
    if (more == 0 || (more < 0 && errno != EINTR))
      return NULL;
    hy_append_bytes(&reply, block, more > 0 ? (size_t)more : 0);
  }
  return reply.data;
}

static hybrid_status run(HyArena *arena, HyJuliaFunction function, const DLTensor *tensors, size_t input_count,
                         size_t count) {
  size_t *offsets = HY_NEW(arena, size_t, count + 1);
  for (size_t i = 0; i < count; i++)
    offsets[i + 1] = offsets[i] + (bytes_of(&tensors[i]) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  hybrid_status status = reserve_memory(offsets[count]);
  if (status)
    return status;
  for (size_t i = 0; i < input_count; i++)
    if (bytes_of(&tensors[i]))
      memcpy(worker.memory + offsets[i], tensors[i].data, bytes_of(&tensors[i]));
  memset(worker.memory + offsets[input_count], 0, offsets[count] - offsets[input_count]);
  const char *reply = ask(arena, write_request(arena, function, tensors, offsets, count));
  if (!reply) {
    int end = bury_worker();
    reply = WIFSIGNALED(end) ? hy_format(arena, "Julia was ended by signal %d", WTERMSIG(end))
                             : hy_format(arena, "Julia exited with status %d", WEXITSTATUS(end));
  }
  if (*reply)
    return hy_fail(HYBRID_RUNTIME_ERROR, "%s:%s:%s: %s", function.path, function.module, function.name, reply);
  for (size_t i = input_count; i < count; i++)
    if (bytes_of(&tensors[i]))
      memcpy(tensors[i].data, worker.memory + offsets[i], bytes_of(&tensors[i]));
  return HYBRID_OK;
}

hybrid_status hybrid_private_julia_run(HyJuliaFunction function, const DLTensor *tensors, size_t input_count,
                                       size_t count) {
  for (size_t i = 0; i < count; i++)
    if (tensors[i].dtype.code == kDLBfloat || tensors[i].dtype.code > HYBRID_DL_BOOL)
      return hy_fail(HYBRID_TYPE_ERROR, "Julia has no %s, so '%s' cannot take it", hybrid_dtype_name(tensors[i].dtype),
                     function.name);
  HyArena arena = {0};
  pthread_mutex_lock(&busy);
  hybrid_status status = find_worker(&arena);
  if (!status)
    status = run(&arena, function, tensors, input_count, count);
  pthread_mutex_unlock(&busy);
  hy_arena_free(&arena);
  return status;
}
