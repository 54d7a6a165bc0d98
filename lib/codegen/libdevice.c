#include "codegen/libdevice.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IN_TOOLKIT "nvvm/libdevice/libdevice.10.bc"

/* NULL unless one matches. Of several it takes the last, which is the latest version. */
static const char *match(HyArena *arena, const char *folder, const char *pattern) {
  char *escaped = hy_alloc(arena, 2 * strlen(folder) + 1), *end = escaped;
  for (const char *at = folder; *at; *end++ = *at++)
    if (strchr("*?[\\", *at))
      *end++ = '\\';
  glob_t found;
  if (glob(hy_format(arena, "%s/%s", escaped, pattern), 0, NULL, &found) != 0)
    return NULL;
  const char *path = hy_format(arena, "%s", found.gl_pathv[found.gl_pathc - 1]);
  globfree(&found);
  return path;
}

/* NVIDIA's wheels have it, and so has Triton's, which comes with PyTorch. */
static const char *in_packages(HyArena *arena, const char *folder, const char *site) {
  const char *path = match(arena, folder, hy_format(arena, "%snvidia/*/" IN_TOOLKIT, site));
  return path ? path : match(arena, folder, hy_format(arena, "%striton/backends/nvidia/lib/libdevice.10.bc", site));
}

/* A toolkit, a Python environment, or a folder of packages. The working folder is never searched. */
static const char *under(HyArena *arena, const char *folder) {
  if (!folder || *folder != '/')
    return NULL;
  const char *path = match(arena, folder, IN_TOOLKIT);
  path = path ? path : in_packages(arena, folder, "");
  return path ? path : in_packages(arena, folder, "lib/python3*/*-packages/");
}

/* A wheel has this library in hybrid/lib. */
static const char *beside_this_library(HyArena *arena) {
  static const char anchor = 0;
  Dl_info library;
  const char *slash = dladdr(&anchor, &library) && library.dli_fname ? strrchr(library.dli_fname, '/') : NULL;
  return slash ? under(arena, hy_format(arena, "%.*s/../..", (int)(slash - library.dli_fname), library.dli_fname))
               : NULL;
}

static const char *above_search_path(HyArena *arena) {
  const char *path = NULL;
  for (const char *at = getenv("PATH"); !path && at && *at;) {
    size_t length = strcspn(at, ":");
    path = length > 0 ? under(arena, hy_format(arena, "%.*s/..", (int)length, at)) : NULL;
    at += length + (at[length] == ':');
  }
  return path;
}

const char *hy_find_libdevice(HyArena *arena) {
  static const char *const variables[] = {"CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"};
  static const char *const usual[] = {"usr/local/cuda/" IN_TOOLKIT, "usr/local/cuda-*/" IN_TOOLKIT,
                                      "opt/cuda/" IN_TOOLKIT, "usr/lib/cuda/" IN_TOOLKIT,
                                      "usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc"};
  const char *path = getenv("HYBRID_LIBDEVICE");
  if (path && *path)
    return path;
  path = NULL;
  for (int i = 0; !path && i < HY_COUNT(variables); i++)
    path = under(arena, getenv(variables[i]));
  path = path ? path : beside_this_library(arena);
  path = path ? path : above_search_path(arena);
  for (int i = 0; !path && i < HY_COUNT(usual); i++)
    path = match(arena, "", usual[i]);
  return path;
}
