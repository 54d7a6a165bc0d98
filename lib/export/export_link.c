/* Runs the user's C compiler to link a built library. */
#include "api/shell.h"
#include "export/export.h"

/* The shell splits $CC into words, as make's does. libgomp's threads outlive a call, so nothing may be unloaded. */
static const char command[] =
    "exec ${CC:-cc} -shared -o \"$1\" \"$2\" -Wl,-z,defs,-z,nodelete,--as-needed -lgomp -lm -ldl -lpthread";

bool hy_export_link(HyArena *arena, HyCode object, HyCode *library, const char **error) {
  const char *folder = hy_make_temporary_folder(arena, error);
  if (!folder)
    return false;
  const char *input = hy_format(arena, "%s/kernel.o", folder), *output = hy_format(arena, "%s/kernel.so", folder);
  const char *log = hy_format(arena, "%s/log", folder);
  if (!hy_write_file(input, object)) {
    *error = hy_format(arena, "cannot write '%s': %m", input);
  } else {
    *library = hy_run_shell(command, output, input, log) ? hy_read_file(arena, output) : (HyCode){0};
    if (library->size == 0)
      *error = hy_format(arena, "linking failed; set CC to a C compiler for that CPU, or build a .o instead\n%s",
                         hy_read_file(arena, log).data);
  }
  hy_remove_folder(folder);
  return *error == NULL;
}
