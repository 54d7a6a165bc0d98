/* Runs the user's C compiler to link a built library. */
#include "driver/export.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The shell splits $CC into words, as make's does. libgomp's threads outlive a call, so nothing may be unloaded. */
static const char command[] = "exec ${CC:-cc} -shared -o \"$1\" \"$2\" -Wl,-z,defs,-z,nodelete,--as-needed -lgomp -lm";

static bool write_file(const char *path, HyCode content) {
  FILE *file = fopen(path, "wbe");
  if (!file)
    return false;
  bool is_written = fwrite(content.data, 1, content.size, file) == content.size;
  return fclose(file) == 0 && is_written;
}

/* Empty if it cannot be read. */
static HyCode read_file(HyArena *arena, const char *path) {
  HyText text = {.arena = arena};
  FILE *file = fopen(path, "rbe");
  char block[4096];
  while (file && !feof(file) && !ferror(file))
    hy_append_bytes(&text, block, fread(block, 1, sizeof block, file));
  if (file && ferror(file))
    text.length = 0;
  if (file)
    fclose(file);
  return (HyCode){hy_text_of(&text), text.length};
}

static bool run_linker(const char *object, const char *library, const char *log) {
  posix_spawn_file_actions_t actions;
  if (posix_spawn_file_actions_init(&actions) != 0)
    return false;
  const char *arguments[] = {"sh", "-c", command, "sh", library, object, NULL};
  pid_t child = 0;
  bool started = posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600) == 0 &&
                 posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO) == 0 &&
                 posix_spawn(&child, "/bin/sh", &actions, NULL, (char *const *)arguments, environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  /* If the program ignores SIGCHLD the status is lost, and the library's presence decides. */
  int status = 0;
  while (started && waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return started && status == 0;
}

bool hy_export_link(HyArena *arena, HyCode object, HyCode *library, const char **error) {
  const char *parent = getenv("TMPDIR");
  parent = parent && *parent ? parent : "/tmp";
  char *folder = hy_format(arena, "%s/hybrid-XXXXXX", parent);
  if (!mkdtemp(folder)) {
    *error = hy_format(arena, "cannot make a temporary folder in '%s': %m", parent);
    return false;
  }
  const char *input = hy_format(arena, "%s/kernel.o", folder), *output = hy_format(arena, "%s/kernel.so", folder);
  const char *log = hy_format(arena, "%s/log", folder);
  *error = NULL;
  if (!write_file(input, object)) {
    *error = hy_format(arena, "cannot write '%s': %m", input);
  } else {
    *library = run_linker(input, output, log) ? read_file(arena, output) : (HyCode){0};
    if (library->size == 0)
      *error = hy_format(arena, "linking failed; set CC to a C compiler for that CPU, or build a .o instead\n%s",
                         read_file(arena, log).data);
  }
  unlink(input);
  unlink(output);
  unlink(log);
  rmdir(folder);
  return *error == NULL;
}
