#include "rewrite/stress.h"

#include "ir/diagnostics.h"

static uint64_t scramble(uint64_t x) {
  x = (x ^ (x >> 31)) * UINT64_C(0x9e3779b97f4a7c15);
  return (x ^ (x >> 29)) * UINT64_C(0xd6e8feb86659fd93);
}

uint64_t hy_stress(MlirOperation op) {
  MlirOperation module = hy_enclosing(op, HY_BUILTIN_MODULE);
  if (!module.ptr || !hy_has_attr(module, HY_ATTR_STRESS))
    return 0;
  const char *file = NULL;
  int line = 0;
  int column = 0;
  hy_location_place(mlirOperationGetLocation(op), &file, &line, &column);
  return scramble(scramble((uint64_t)hy_int_attr(module, HY_ATTR_STRESS, 0) + 1) + (uint64_t)line) | 1;
}

int hy_stress_choice(uint64_t *state, int count) {
  *state = scramble(*state + 1) | 1;
  return (int)((*state >> 33) % (uint64_t)count);
}
