/* Short names for writing NumPy's functions in terms of each other. Each takes numbers or arrays, and passes on a
 * failure. */
#ifndef HY_FRONTEND_LIBRARY_LIBRARY_H
#define HY_FRONTEND_LIBRARY_LIBRARY_H

#include "python-frontend-c/arrays/array.h"

#include <limits.h>
#include <math.h>
#include <string.h>

static inline HyObject hy_plus(HyEmitter *e, HyObject x, HyObject y) {
  return hy_apply_binary(e, HY_ADD, x, y);
}

static inline HyObject hy_minus(HyEmitter *e, HyObject x, HyObject y) {
  return hy_apply_binary(e, HY_SUBTRACT, x, y);
}

static inline HyObject hy_times(HyEmitter *e, HyObject x, HyObject y) {
  return hy_apply_binary(e, HY_MULTIPLY, x, y);
}

static inline HyObject hy_over(HyEmitter *e, HyObject x, HyObject y) {
  return hy_apply_binary(e, HY_DIVIDE, x, y);
}

static inline HyObject hy_weak_float(double value) {
  return hy_real_object(HY_WEAK_FLOAT, value);
}

static inline bool hy_is_none(HyObject object) {
  return object.kind == HY_OBJECT_NONE;
}

static inline HyObject hy_or_else(HyObject given, HyObject otherwise) {
  return hy_is_none(given) ? otherwise : given;
}

/* Leaves `dtype` as it is for None. */
bool hy_optional_dtype(HyEmitter *e, HyObject given, HyDtype *dtype);
/* A bool that is known at compile time. Leaves `flag` as it is for None. */
bool hy_read_flag(HyEmitter *e, HyObject given, const char *role, bool *flag);
/* Sets an entry for each axis that is given, alone or in a tuple; None means all. */
bool hy_read_axes(HyEmitter *e, HyObject given, int rank, bool *is_given);
/* The array along whose `*axis` a function works; flattened, if that is None. */
HyObject hy_array_along(HyEmitter *e, HyObject given, HyObject given_axis, int *axis);
/* A view with a new axis of size 1 there. */
HyObject hy_with_new_axis(HyEmitter *e, HyObject array, int axis);
/* A tuple whose items have names. */
HyObject hy_record(HyEmitter *e, const char *const *fields, const HyObject *items, int count);

#endif
