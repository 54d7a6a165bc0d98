/* squash(x: float32[R,C], gain: float), built by hybrid 0.1.0.
 * Tensors are C-contiguous. Any thread may call. An object file needs -lgomp -lm. */
#ifndef HYBRID_KERNEL_squash_H
#define HYBRID_KERNEL_squash_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef HYBRID_KERNEL_CODES
#define HYBRID_KERNEL_CODES
/* What each function returns. */
enum {
  HYBRID_KERNEL_OK = 0,
  HYBRID_KERNEL_BAD_ARGUMENT = 1, /* A wrong count, dtype, rank or size, a null pointer, or a written tensor that overlaps. */
  HYBRID_KERNEL_UNSUPPORTED_CPU = 2, /* This CPU lacks instructions that the kernel was built with. */
  HYBRID_KERNEL_VALUE_ERROR = 3, /* From here on the kernel failed, and written tensors hold unspecified values. */
  HYBRID_KERNEL_INDEX_ERROR = 4,
  HYBRID_KERNEL_ZERO_DIVISION_ERROR = 5,
  HYBRID_KERNEL_ASSERTION_ERROR = 6,
  HYBRID_KERNEL_MEMORY_ERROR = 7,
  HYBRID_KERNEL_RUNTIME_ERROR = 8
};
#endif

/* Takes the inputs, memory for each result, and the sizes that the signature leaves open. */
int squash_run(const float *x, double gain, float *result0, int32_t *result1, int64_t R, int64_t C);

/* Writes the shape of each result. */
int squash_shapes(double gain, int64_t *result0_shape, int64_t *result1_shape, int64_t R, int64_t C);

/* MindSpore's aot signature: the inputs, with numbers as tensors of rank 0, then the results. */
int squash(int nparam, void **params, int *ndims, int64_t **shapes, const char **dtypes, void *stream, void *extra);

#ifdef __cplusplus
}
#endif

#endif
