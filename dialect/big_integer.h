/* Integers of any size up to a limit, with Python's rules. LLVM's APInt does the work, and has no C API. */
#ifndef HY_DIALECT_BIG_INTEGER_H
#define HY_DIALECT_BIG_INTEGER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { HY_MOST_BIG_WORDS = 1024 };

/* Two's complement, the lowest word first, in as few words as hold the sign. */
typedef struct HyBig {
  const uint64_t *words;
  int count;
} HyBig;

typedef enum HyBigOperator {
  HY_BIG_ADD,
  HY_BIG_SUBTRACT,
  HY_BIG_MULTIPLY,
  HY_BIG_FLOOR_DIVIDE, /* For this and the next, `y` is not 0. */
  HY_BIG_MODULO,
  HY_BIG_AND,
  HY_BIG_OR,
  HY_BIG_XOR,
  HY_BIG_POWER, /* From here on, `y` is not negative. */
  HY_BIG_SHIFT_LEFT,
  HY_BIG_SHIFT_RIGHT
} HyBigOperator;

/* These write to `words`, which has room for HY_MOST_BIG_WORDS. The result's count is 0 if that is too little. */
HyBig hy_big_apply(HyBigOperator op, HyBig x, HyBig y, uint64_t *words);
HyBig hy_big_from_digits(const char *digits, size_t length, int base, uint64_t *words);
/* Truncates a finite number. */
HyBig hy_big_from_real(double real, uint64_t *words);

/* The sign of x - y. */
int hy_big_compare(HyBig x, HyBig y);
/* x / y, rounded once: to nearest, or to odd for a result that will be rounded again. `y` is not 0. */
double hy_big_ratio(HyBig x, HyBig y, bool to_odd);

#ifdef __cplusplus
}
#endif

#endif
