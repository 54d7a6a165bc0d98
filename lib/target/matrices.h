/* The number formats that a GPU's tensor cores multiply. Every instruction takes 32 bytes of the depth, so one layout
 * of bytes serves them all, and a new format is a new row. */
#ifndef HY_TARGET_MATRICES_H
#define HY_TARGET_MATRICES_H

#include <stdbool.h>

enum { HY_MATRIX_DEPTH_BYTES = 32 };

typedef enum HyMatrixKind {
  HY_MATRIX_F16,
  HY_MATRIX_BF16,
  HY_MATRIX_TF32,
  HY_MATRIX_S8,
  HY_MATRIX_U8,
  HY_MATRIX_E4M3,
  HY_MATRIX_E5M2
} HyMatrixKind;

typedef struct HyMatrixFormat {
  const char *name, *sum; /* PTX's. */
  int bytes;
  int capability;     /* The first that has it. */
  bool can_transpose; /* Its lines in shared memory may run across the depth. */
} HyMatrixFormat;

static inline HyMatrixFormat hy_matrix_format(HyMatrixKind kind) {
  static const HyMatrixFormat formats[] = {
      [HY_MATRIX_F16] = {"f16", "f32", 2, 75, true},    [HY_MATRIX_BF16] = {"bf16", "f32", 2, 80, true},
      [HY_MATRIX_TF32] = {"tf32", "f32", 4, 80, false}, [HY_MATRIX_S8] = {"s8", "s32", 1, 80, false},
      [HY_MATRIX_U8] = {"u8", "s32", 1, 80, false},     [HY_MATRIX_E4M3] = {"e4m3", "f32", 1, 89, false},
      [HY_MATRIX_E5M2] = {"e5m2", "f32", 1, 89, false},
  };
  return formats[kind];
}

#endif
