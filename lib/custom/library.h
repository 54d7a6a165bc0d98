/* Opens a user's shared library, or one compiled from a source file. A library stays loaded for good. */
#ifndef HY_CUSTOM_LIBRARY_H
#define HY_CUSTOM_LIBRARY_H

#include "custom/traits.h"

#include <hybrid/hybrid.h>

typedef struct HyUserLibrary {
  void *handle; /* For dlsym. */
  HyTraits traits;
} HyUserLibrary;

/* Never compiles. */
hybrid_status hy_open_shared_library(const char *path, HyUserLibrary *library);
hybrid_status hy_open_user_library(const char *path, HyUserLibrary *library);

#endif
