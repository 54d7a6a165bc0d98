/* Release 0.1.0 wrote no manifest. But such a library holds one kernel, and a table of its parameters that can be found
 * among the file's bytes. Only the parameters' names are missing, and the header has those, if it lies beside it. */
#include "api/shell.h"
#include "export/manifest.h"
#include "load/loaded.h"

#include <dlfcn.h>
#include <string.h>

/* That release's HyLibrary and HyLibraryParameter. */
typedef struct Table {
  int32_t inputs, results, open_sizes;
  char rest[116];
} Table;

typedef struct Row {
  char dtype[16];
  int32_t element_bytes, rank;
  uint8_t is_number, is_written;
  int64_t sizes[8]; /* ~n for open size n. */
} Row;

enum { MOST_ROWS = 256 };

static bool read_row(const char *table, int number, Row *row, HyDtype *dtype) {
  memcpy(row, table + sizeof(Table) + (size_t)number * sizeof *row, sizeof *row);
  return hy_dtype_from_name(row->dtype, strnlen(row->dtype, sizeof row->dtype), dtype) &&
         row->element_bytes == hy_dtype_bytes(*dtype) && row->rank >= 0 && row->rank <= HY_COUNT(row->sizes);
}

static bool is_table(const char *at, size_t room) {
  Table table;
  memcpy(&table, at, sizeof table);
  if (table.inputs < 0 || table.inputs > MOST_ROWS || table.results < 0 || table.results > MOST_ROWS ||
      sizeof table + (size_t)(table.inputs + table.results) * sizeof(Row) > room)
    return false;
  for (int i = 0; i < table.inputs + table.results; i++)
    if (!read_row(at, i, &(Row){0}, &(HyDtype){0}))
      return false;
  return table.inputs + table.results > 0;
}

/* NULL unless there is exactly one. */
static const char *find_table(HyCode file) {
  const char *found = NULL;
  for (size_t at = 0; at + sizeof(Table) <= file.size; at += sizeof(int64_t)) {
    if (!is_table(file.data + at, file.size - at))
      continue;
    if (found)
      return NULL;
    found = file.data + at;
  }
  return found;
}

static const char *find_name(HyArena *arena, HyCode file, void *handle) {
  static const char suffix[] = "_shapes";
  const char *end = file.data + file.size;
  for (const char *at = file.data; (at = memmem(at, (size_t)(end - at), suffix, sizeof suffix)) != NULL; at++) {
    const char *start = at;
    while (start > file.data && start[-1])
      start--;
    const char *name = hy_copy_text(arena, start, (size_t)(at - start));
    if (dlsym(handle, start) && dlsym(handle, hy_format(arena, "%s_run", name)))
      return name;
  }
  return NULL;
}

/* The header's first line is like `NAME(x: float32[N], shift: float), built by`. */
static const char *next_parameter(HyArena *arena, const char **cursor, int position) {
  const char *colon = *cursor ? strpbrk(*cursor, ":\n") : NULL, *start = colon;
  if (!colon || *colon != ':')
    return hy_format(arena, "arg%d", position);
  while (start > *cursor && !strchr("( ", start[-1]))
    start--;
  *cursor = colon + 1;
  return hy_copy_text(arena, start, (size_t)(colon - start));
}

static HyArgument type_in(HyArena *arena, const Row *row, HyDtype dtype) {
  HyArgument type = {.kind = HY_ARGUMENT_TENSOR, .dtype = dtype, .rank = row->rank};
  if (row->is_number)
    type.kind = dtype == HY_INT64 || dtype == HY_FLOAT64 || dtype == HY_BOOL ? HY_ARGUMENT_WEAK : HY_ARGUMENT_SCALAR;
  for (int axis = 0; axis < row->rank; axis++) {
    type.sizes[axis] = row->sizes[axis] < 0 ? HY_DYNAMIC : row->sizes[axis];
    type.size_names[axis] = row->sizes[axis] < 0 ? hy_format(arena, "N%d", (int)~row->sizes[axis]) : NULL;
  }
  return type;
}

HyText hy_recover_manifest(HyArena *arena, const char *path, void *handle) {
  HyText manifest = {.arena = arena};
  HyCode file = hy_read_file(arena, path);
  const char *name = find_name(arena, file, handle), *found = find_table(file), *dot = strrchr(path, '.');
  if (!name || !found)
    return manifest;
  const char *header = hy_read_file(arena, hy_format(arena, "%.*s.h", dot ? (int)(dot - path) : 0, path)).data;
  const char *start = hy_format(arena, "/* %s(", name);
  header = strncmp(header, start, strlen(start)) == 0 ? header : NULL;
  Table table;
  memcpy(&table, found, sizeof table);
  HyPrototype prototype = {.file = "", .returns_tuple = table.results > 1};
  for (int i = 0; i < table.inputs + table.results; i++) {
    Row row;
    HyDtype dtype;
    read_row(found, i, &row, &dtype);
    if (i < table.inputs)
      HY_PUSH(arena, &prototype.formals,
              (HyFormal){next_parameter(arena, &header, i), type_in(arena, &row, dtype), i, row.is_written});
    else
      HY_PUSH(arena, &prototype.results, (HyReturned){dtype, row.rank, -1, i - table.inputs});
  }
  static const char driver[] = "libcuda.so";
  hy_add_to_manifest(&manifest, &prototype, name, name, memmem(file.data, file.size, driver, strlen(driver)) != NULL);
  return manifest;
}
