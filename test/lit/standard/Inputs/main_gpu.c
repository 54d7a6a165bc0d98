/* main.c, for code that runs on a GPU. */
#include <hybrid/runtime.h>

#include <stddef.h>
#include <stdio.h>

int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuMemAlloc_v2(void **memory, size_t bytes);
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream);
int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes, void *stream);
int cuStreamSynchronize(void *stream);

int main(void) {
  static float a[100][100], c[100][100];
  for (int i = 0; i < 100; i++)
    for (int j = 0; j < 100; j++)
      a[i][j] = (float)(i + j);
  void *context, *on_a, *on_c;
  if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
      cuMemAlloc_v2(&on_a, sizeof a) || cuMemAlloc_v2(&on_c, sizeof c) || cuMemcpyHtoDAsync_v2(on_a, a, sizeof a, NULL))
    return 1;
  hybrid_slot slots[] = {
      {.data = on_a, .sizes = {100, 100}}, {.data = on_a, .sizes = {100, 100}}, {.data = on_c, .sizes = {100, 100}}};
  hybrid_fault fault;
  if (hybrid_runtime_launch(hybrid_run, &hybrid_cuda_code, slots, 0, NULL, &fault) &&
      !cuMemcpyDtoHAsync_v2(c, on_c, sizeof c, NULL) && !cuStreamSynchronize(NULL))
    printf("c[99, 99] = %.0f\n", c[99][99]);
  slots[1].sizes[0] = 60;
  if (!hybrid_runtime_launch(hybrid_run, &hybrid_cuda_code, slots, 0, NULL, &fault))
    printf("%s: %s\n", fault.error, fault.message);
  return 0;
}
