/* Finds the installed files from the running tool, so that the tree may be moved. */
#ifndef HY_TOOLS_COMMON_PLACES_H
#define HY_TOOLS_COMMON_PLACES_H

#include <limits.h>
#include <stdbool.h>

typedef struct Place {
  char path[PATH_MAX];
} Place;

/* Each gives an absolute path with no links, or is false if there is no such file. */
bool find_in_libraries(const char *name, Place *place);
bool find_in_headers(const char *name, Place *place);

#endif
