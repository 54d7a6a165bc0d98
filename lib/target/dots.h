/* The instructions that multiply the narrow parts of two 32-bit words pairwise, and add up the products. */
#ifndef HY_TARGET_DOTS_H
#define HY_TARGET_DOTS_H

#include "target/cpu.h"

typedef enum HyPart { HY_BFLOAT16_PART, HY_INT8_PART, HY_UINT8_PART, HY_INT16_PART } HyPart;

/* What such an instruction computes. The name is that in `hybrid.dot` and in the step `dot`. */
typedef struct HyDotKind {
  const char *name;
  HyPart parts[2]; /* Of its first and its second word. */
  int count;       /* Parts in a word. */
} HyDotKind;

enum { HY_DOT_KINDS = 5, HY_MOST_PARTS = 4, HY_DOT_WIDTHS = 3, HY_FEWEST_DOT_LANES = 4 };

/* Those that do more in one instruction come first. */
extern const HyDotKind hy_dot_kinds[HY_DOT_KINDS];

typedef struct HyDot {
  const char *kind;
  const char *features[2];               /* It needs all that are given. */
  const char *intrinsics[HY_DOT_WIDTHS]; /* LLVM's, for vectors of 128, 256 and 512 bits, as far as it has them. */
  bool accumulates;                      /* The sum so far is its first operand. If not, an addition follows. */
  double weight, latency;                /* Beside a multiply-add of floats, and in cycles. Both count that addition. */
  const char *rounders[HY_DOT_WIDTHS];   /* These round two vectors of float32 to one of bfloat16. */
} HyDot;

/* Null if there is none of that name. */
const HyDotKind *hy_dot_kind(const char *name);

/* The CPU's best instruction of that kind, or null. */
const HyDot *hy_find_dot(const HyCpu *cpu, const char *kind);

/* The widest vectors that it takes on this CPU. */
int hy_dot_bits(const HyCpu *cpu, const HyDot *dot);

/* The intrinsic that rounds two vectors of so many float32 to one of bfloat16, or null. The lanes are a power of two.
 */
const char *hy_rounder_for(const HyCpu *cpu, int lanes);

#endif
