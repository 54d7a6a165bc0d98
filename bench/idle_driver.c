/* A libcuda.so.1 that describes an H100, does nothing, and counts its calls. launch.py adds the functions that only
 * count. */
#include <dlpack/dlpack.h>

#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* Its callers find these by name. */

long idle_calls;

int cuDeviceGetAttribute(int *value, unsigned attribute) {
  static const int values[] = {[16] = 132, [39] = 2048, [75] = 9, [81] = 228 << 10, [97] = 227 << 10, [115] = 1};
  *value = attribute < sizeof values / sizeof *values ? values[attribute] : 0;
  return 0;
}

int cuFuncGetAttribute(int *value, unsigned attribute) {
  enum { MOST_THREADS };
  *value = attribute == MOST_THREADS ? 1024 : 0;
  return 0;
}

static int give(void **result, void *value) {
  *result = value;
  idle_calls++;
  return 0;
}

#define GIVES_A_HANDLE(name)                                                                                           \
  int name(void **result) {                                                                                            \
    static _Alignas(256) char handle;                                                                                  \
    return give(result, &handle);                                                                                      \
  }

GIVES_A_HANDLE(cuCtxGetCurrent)
GIVES_A_HANDLE(cuDevicePrimaryCtxRetain)
GIVES_A_HANDLE(cuMemAllocFromPoolAsync)
GIVES_A_HANDLE(cuMemPoolCreate)
GIVES_A_HANDLE(cuModuleGetFunction)

int cuMemHostAlloc(void **memory, size_t bytes) {
  return give(memory, malloc(bytes));
}

int cuPointerGetAttribute(void **device_address, unsigned attribute, void *address) {
  (void)attribute;
  return give(device_address, address);
}

/* In the place of PyTorch's function that describes a tensor, so that those of the CPU pass for a GPU's. */
int (*idle_true_view)(void *object, DLTensor *tensor);

int idle_view(void *object, DLTensor *tensor) {
  int status = idle_true_view(object, tensor);
  tensor->device = (DLDevice){kDLCUDA, 0};
  return status;
}
