#include "tools/common/places.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool find(const char *folder, const char *name, Place *place) {
  char tool[PATH_MAX], path[2 * PATH_MAX];
  if (!realpath("/proc/self/exe", tool))
    return false;
  snprintf(path, sizeof path, "%.*s/%s/%s", (int)(strrchr(tool, '/') - tool), tool, folder, name);
  return realpath(path, place->path) != NULL;
}

/* The build tree and the wheel have the plain layout, whatever the system's own is. */
static bool find_in_either(const char *installed, const char *plain, const char *name, Place *place) {
  return find(installed, name, place) || find(plain, name, place);
}

bool find_in_libraries(const char *name, Place *place) {
  return find_in_either(HYBRID_BIN_TO_LIB, "../lib", name, place);
}

bool find_in_headers(const char *name, Place *place) {
  return find_in_either(HYBRID_BIN_TO_INCLUDE, "../include", name, place);
}
