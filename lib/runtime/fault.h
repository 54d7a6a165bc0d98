/* A failed check, or an error of the GPU's driver, in words. */
#ifndef HY_RUNTIME_FAULT_H
#define HY_RUNTIME_FAULT_H

#include "runtime/abi.h"
#include "runtime/cuda_driver.h"

typedef struct HyFault {
  const char *error; /* A Python exception class. This and `file` last as long as the code. */
  const char *file;  /* Empty if the place is not known. */
  int line, column;
  char message[1024];
} HyFault;

/* From a call's site and values. */
void hy_read_fault(const char *site, const __int128 *values, HyFault *fault);

/* The error's text, in a buffer of the caller's. */
void hy_describe_cuda_error(const HyCudaError *error, char *text, size_t capacity);

#endif
