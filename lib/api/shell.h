/* Running the user's compilers, and the files that they work on. */
#ifndef HY_API_SHELL_H
#define HY_API_SHELL_H

#include "codegen/codegen.h"

/* False leaves the cause in errno. */
bool hy_write_file(const char *path, HyCode content);
/* Followed by a NUL. Empty if it cannot be read. */
HyCode hy_read_file(HyArena *arena, const char *path);

/* A private folder under $TMPDIR, or NULL and a message. */
const char *hy_make_temporary_folder(HyArena *arena, const char **error);
/* With the files in it. */
void hy_remove_folder(const char *folder);

/* Runs a shell command on $1 and $2, with its output in the file `log`. If the program ignores SIGCHLD the status is
 * lost and counts as success, so look for what the command should have made. */
bool hy_run_shell(const char *command, const char *first, const char *second, const char *log);

#endif
