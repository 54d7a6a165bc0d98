/* What a user's library has to do with CUDA, as far as its file shows. */
#ifndef HY_CUSTOM_TRAITS_H
#define HY_CUSTOM_TRAITS_H

#include <stdbool.h>

typedef struct HyTraits {
  bool uses_cuda;     /* It holds device code, imports one of NVIDIA's functions, or names their driver. */
  bool has_own_needs; /* It needs a library other than the system's, or its file says too little to tell. */
  bool may_load_more; /* It calls dlopen. */
  /* cudaGetLastError and cudaGetErrorString of the CUDA runtime that it uses. Both are NULL, or neither. */
  int (*take_error)(void);
  const char *(*describe_error)(int error);
} HyTraits;

/* `handle` is what dlopen has just given for that file. */
HyTraits hy_read_traits(const char *file, void *handle);

#endif
