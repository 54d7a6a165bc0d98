#include "api/shell.h"

#include "support/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

bool hy_write_file(const char *path, HyCode content) {
  FILE *file = fopen(path, "wbe");
  if (!file)
    return false;
  bool is_written = fwrite(content.data, 1, content.size, file) == content.size;
  return fclose(file) == 0 && is_written;
}

HyCode hy_read_file(HyArena *arena, const char *path) {
  HyText text = {.arena = arena};
  FILE *file = fopen(path, "rbe");
  char block[4096];
  while (file && !feof(file) && !ferror(file))
    hy_append_bytes(&text, block, fread(block, 1, sizeof block, file));
  if (file && ferror(file))
    text = (HyText){0};
  if (file)
    fclose(file);
  return (HyCode){hy_text_of(&text), text.length};
}

const char *hy_make_temporary_folder(HyArena *arena, const char **error) {
  const char *parent = getenv("TMPDIR");
  parent = parent && *parent ? parent : "/tmp";
  const char *folder = mkdtemp(hy_format(arena, "%s/hybrid-XXXXXX", parent));
  *error = folder ? NULL : hy_format(arena, "cannot make a temporary folder in '%s': %m", parent);
  return folder;
}

void hy_remove_folder(const char *folder) {
  DIR *files = opendir(folder);
  if (!files)
    return;
  int descriptor = dirfd(files);
  for (const struct dirent *entry = readdir(files); entry && descriptor >= 0; entry = readdir(files))
    unlinkat(descriptor, entry->d_name, 0);
  closedir(files);
  rmdir(folder);
}

bool hy_run_shell(const char *command, const char *first, const char *second, const char *log) {
  posix_spawn_file_actions_t actions;
  if (posix_spawn_file_actions_init(&actions) != 0)
    return false;
  const char *arguments[] = {"sh", "-c", command, "sh", first, second, NULL};
  pid_t child = 0;
  bool started = posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600) == 0 &&
                 posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO) == 0 &&
                 posix_spawn(&child, "/bin/sh", &actions, NULL, (char *const *)arguments, environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  while (started && waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return started && status == 0;
}
