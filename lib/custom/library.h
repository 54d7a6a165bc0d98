/* Opens a user's shared library, or one compiled from a source file. A library stays loaded for good. */
#ifndef HY_CUSTOM_LIBRARY_H
#define HY_CUSTOM_LIBRARY_H

#include <hybrid/hybrid.h>

/* Gives a handle for dlsym. */
hybrid_status hy_open_user_library(const char *path, void **handle);

#endif
