#include "tools/common/files.h"

#include "tools/common/report.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_all(int descriptor, Bytes *contents) {
  struct stat status;
  bool sized = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
  /* One byte for the NUL, and one so that the read which finds the end has room. */
  size_t capacity = (sized ? (size_t)status.st_size : 65536) + 2;
  for (;; capacity *= 2) {
    char *larger = realloc(contents->data, capacity);
    if (!larger)
      return false;
    contents->data = larger;
    while (contents->size + 1 < capacity) {
      ssize_t count = read(descriptor, larger + contents->size, capacity - 1 - contents->size);
      if (count < 0)
        return false;
      contents->size += (size_t)count;
      larger[contents->size] = '\0';
      if (count == 0)
        return true;
    }
  }
}

bool read_file(const char *path, Bytes *contents) {
  *contents = (Bytes){0};
  int descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY);
  bool done =
      (descriptor >= 0 && read_all(descriptor, contents)) || fail("cannot read '%s': %s", path, strerror(errno));
  if (descriptor >= 0)
    close(descriptor);
  if (!done) {
    free(contents->data);
    *contents = (Bytes){0};
  }
  return done;
}

/* Leaves the reason for a failure in errno. */
static bool write_and_close(int descriptor, const OutputFile *file) {
  if (descriptor < 0)
    return false;
  for (int i = 0; i < 2; i++) {
    for (size_t written = 0; written < file->pieces[i].size;) {
      ssize_t count = write(descriptor, file->pieces[i].data + written, file->pieces[i].size - written);
      if (count < 0) {
        int reason = errno;
        close(descriptor);
        errno = reason;
        return false;
      }
      written += (size_t)count;
    }
  }
  return close(descriptor) == 0;
}

/* A regular file is written beside its destination and then renamed. Both names are empty for any other kind. */
typedef struct Replacement {
  char temporary[PATH_MAX];
  char destination[PATH_MAX];
} Replacement;

static bool name_beside(char *result, const char *neighbour, const char *name) {
  const char *slash = name[0] == '/' ? NULL : strrchr(neighbour, '/');
  int folder = slash ? (int)(slash + 1 - neighbour) : 0;
  errno = ENAMETOOLONG;
  return snprintf(result, PATH_MAX, "%.*s%s", folder, neighbour, name) < PATH_MAX;
}

/* Follows links, dangling ones too, so that they survive. */
static bool find_destination(const char *path, char *destination) {
  if (!name_beside(destination, "", path))
    return false;
  for (int links = 0; links < 40; links++) {
    char target[PATH_MAX] = "";
    char joined[PATH_MAX];
    if (readlink(destination, target, sizeof target - 1) < 0)
      return true;
    if (!name_beside(joined, destination, target))
      return false;
    memcpy(destination, joined, PATH_MAX);
  }
  errno = ELOOP;
  return false;
}

static bool is_same_node(const struct stat *first, const struct stat *second) {
  return first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}

/* Where a file is or would be: its folder, and its name there. */
static const char *locate(const char *path, char *destination, struct stat *folder) {
  char folder_path[PATH_MAX];
  struct stat file;
  if (strcmp(path, "-") == 0 || (stat(path, &file) == 0 && !S_ISREG(file.st_mode)) ||
      !find_destination(path, destination) || !name_beside(folder_path, destination, ".") ||
      stat(folder_path, folder) != 0)
    return NULL;
  return basename(destination);
}

bool is_same_file(const char *first, const char *second) {
  char destinations[2][PATH_MAX];
  struct stat folders[2];
  const char *first_name = locate(first, destinations[0], &folders[0]);
  const char *second_name = locate(second, destinations[1], &folders[1]);
  return first_name && second_name && strcmp(first_name, second_name) == 0 && is_same_node(&folders[0], &folders[1]);
}

/* /dev/stdout can lead to a regular file, which the shell holds open. */
bool is_standard_output(const char *path) {
  struct stat named;
  struct stat output;
  return strcmp(path, "-") == 0 ||
         (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &output) == 0 && is_same_node(&named, &output));
}

static mode_t new_file_mode(void) {
  mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

static bool prepare(const OutputFile *file, Replacement *replacement) {
  struct stat old;
  bool exists = stat(file->path, &old) == 0;
  if (is_standard_output(file->path) || (exists && !S_ISREG(old.st_mode)))
    return true;
  char temporary[PATH_MAX];
  if ((exists && access(file->path, W_OK) != 0) || !find_destination(file->path, replacement->destination) ||
      !name_beside(temporary, replacement->destination, ".hybrid-XXXXXX"))
    return false;
  int descriptor = mkstemp(temporary);
  if (descriptor < 0)
    return false;
  memcpy(replacement->temporary, temporary, PATH_MAX);
  fchmod(descriptor, exists ? old.st_mode & 0777 : new_file_mode());
  return write_and_close(descriptor, file);
}

static bool write_directly(const OutputFile *file, Replacement *replacement) {
  return replacement->temporary[0] ||
         write_and_close(is_standard_output(file->path) ? dup(STDOUT_FILENO) : open(file->path, O_WRONLY), file);
}

static bool put_in_place(const OutputFile *file, Replacement *replacement) {
  (void)file;
  if (replacement->temporary[0] && rename(replacement->temporary, replacement->destination) != 0)
    return false;
  replacement->temporary[0] = '\0';
  return true;
}

bool save_files(const OutputFile *files, int count) {
  static bool (*const steps[])(const OutputFile *, Replacement *) = {prepare, write_directly, put_in_place};
  Replacement *replacements = calloc((size_t)count + 1, sizeof *replacements);
  if (!replacements)
    return fail("out of memory");
  /* These would end the process with a temporary file left behind; a write now fails instead. */
  signal(SIGXFSZ, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  bool done = true;
  for (size_t step = 0; step < sizeof steps / sizeof *steps; step++)
    for (int i = 0; done && i < count; i++)
      done = steps[step](&files[i], &replacements[i]) || fail("cannot write '%s': %s", files[i].path, strerror(errno));
  for (int i = 0; i < count; i++)
    if (replacements[i].temporary[0])
      unlink(replacements[i].temporary);
  free(replacements);
  return done;
}

bool save_file(const char *path, const void *data, size_t bytes) {
  return save_files(&(OutputFile){.path = path, .pieces = {{(char *)data, bytes}}}, 1);
}
