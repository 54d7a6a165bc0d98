/* Whole files in and out. The path "-" is standard input or output. A function that fails has said why. */
#ifndef HY_TOOLS_COMMON_FILES_H
#define HY_TOOLS_COMMON_FILES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct Bytes {
  char *data;
  size_t size;
} Bytes;

/* The data is followed by a NUL, and the caller frees it. */
bool read_file(const char *path, Bytes *contents);

/* True if writing to one path would replace the regular file, present or future, at the other. */
bool is_same_file(const char *first, const char *second);
/* "-", or a path such as /dev/stdout. */
bool is_standard_output(const char *path);

/* A file's contents, in two pieces so that a header and a large array need not be joined. */
typedef struct OutputFile {
  const char *path;
  Bytes pieces[2];
} OutputFile;

/* Regular files are replaced only once all have been written in full. A device or a pipe is written directly. */
bool save_files(const OutputFile *files, int count);
bool save_file(const char *path, const void *data, size_t bytes);

#endif
