/* As much of upstream's libmlir_cuda_runtime as the tests call. Debian does not build that library. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuModuleLoadDataEx(void **module, const void *image, unsigned count, void *options, void *values);
int cuModuleGetFunction(void **function, void *module, const char *name);
int cuLaunchKernel(void *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared, void *stream, void **arguments, void **extra);
int cuMemAlloc_v2(void **memory, size_t bytes);
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream);
int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes, void *stream);
int cuStreamSynchronize(void *stream);

static void *allocations[8];
static int allocation_count;

static void check(int status) {
  if (status) {
    fprintf(stderr, "the driver failed with %d\n", status);
    exit(1);
  }
}

void *mgpuModuleLoadJIT(const void *ptx, int level) {
  void *context, *module;
  check(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
  check(cuModuleLoadDataEx(&module, ptx, 0, NULL, NULL));
  return module;
}

void *mgpuModuleGetFunction(void *module, const char *name) {
  void *function;
  check(cuModuleGetFunction(&function, module, name));
  return function;
}

void mgpuLaunchKernel(void *function, intptr_t gx, intptr_t gy, intptr_t gz, intptr_t bx, intptr_t by, intptr_t bz,
                      int32_t shared, void *stream, void **arguments, void **extra) {
  check(cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra));
}

void *mgpuMemAlloc(uint64_t bytes) {
  check(allocation_count == 8 || cuMemAlloc_v2(&allocations[allocation_count], bytes));
  return allocations[allocation_count++];
}

void mgpuMemcpy(void *to, const void *from, size_t bytes, void *stream) {
  int goes_to_device = 0;
  for (int i = 0; i < allocation_count; i++)
    goes_to_device |= allocations[i] == to;
  check((goes_to_device ? cuMemcpyHtoDAsync_v2 : cuMemcpyDtoHAsync_v2)(to, from, bytes, stream));
}

void mgpuStreamSynchronize(void *stream) {
  check(cuStreamSynchronize(stream));
}

void *mgpuStreamCreate(void) {
  return NULL;
}

void mgpuStreamDestroy(void *stream) {
}

void mgpuModuleUnload(void *module) {
}
