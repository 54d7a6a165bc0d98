/* Random numbers. Each is a hash of the kernel's parameter `random_seed`, of which call in the source drew it, and of
 * the variables of the loops around that. So no order of the loops changes one, and a gradient finds the same ones
 * again. */
#include "python-frontend-c/library/library.h"

static HyObject word(uint64_t value) {
  return hy_integer_object(hy_typed(HY_UINT64), (int64_t)value);
}

static HyObject fold_down(HyEmitter *e, HyObject x, int bits) {
  return hy_do(e, HY_DO_XOR, x, hy_do(e, HY_DO_SHIFT_RIGHT, x, word((uint64_t)bits)));
}

/* SplitMix64: step by the golden ratio, then scramble. */
static HyObject mix(HyEmitter *e, HyObject key, HyObject counter) {
  HyObject steps = hy_do(e, HY_DO_ADD, hy_cast_number(e, counter, key.type), word(1));
  HyObject x = hy_do(e, HY_DO_ADD, key, hy_do(e, HY_DO_MULTIPLY, steps, word(0x9E3779B97F4A7C15)));
  x = hy_do(e, HY_DO_MULTIPLY, fold_down(e, x, 30), word(0xBF58476D1CE4E5B9));
  return fold_down(e, hy_do(e, HY_DO_MULTIPLY, fold_down(e, x, 27), word(0x94D049BB133111EB)), 31);
}

static HyObject compute_bits(HyEmitter *e, const HyStorage *self, const HyObject *index) {
  HyObject key = self->operands[0];
  for (int axis = 0; axis < self->rank; axis++)
    key = mix(e, key, index[axis]);
  return key;
}

/* A uint64, or an array of them. */
static HyObject draw(HyEmitter *e, const HyShape *shape) {
  const HyObject *given = hy_kernel_argument(e, "random_seed");
  if (!given)
    return hy_refuse(e, NULL, "here a kernel that draws random numbers needs an integer parameter named 'random_seed'");
  HyObject seed = hy_as_number(e, *given);
  if (!shape || hy_failed(seed) || hy_is_real(seed))
    return shape ? hy_refuse_object(e, &seed, "an integer for 'random_seed'") : HY_FAILED;
  HyObject key = mix(e, mix(e, word(0), seed), hy_weak_int(e->pass.draws++));
  HY_EACH (counter, e->pass.counters)
    key = mix(e, key, *counter);
  if (!shape->rank) /* It must not fold, or it would choose arms at compile time. */
    return hy_run_time_number(key.type, hy_ir_value(e, key));
  HyStorage *storage = hy_new_storage(e, HY_COMPUTED, HY_UINT64, shape->rank, shape->sizes);
  storage->compute = compute_bits;
  storage->operands = hy_copy(&e->pass.arena, &key, sizeof key);
  storage->count = 1;
  return hy_finish_computed(e, storage);
}

/* In [0, 1), from the top 53 bits. */
static HyObject uniform(HyEmitter *e, const HyShape *shape) {
  HyObject top = hy_apply_binary(e, HY_SHIFT_RIGHT, draw(e, shape), hy_weak_int(11));
  return hy_times(e, HY_CALL(e, "astype", top, hy_dtype_object(HY_INT64)), hy_weak_float(0x1p-53));
}

static HyObject exponential(HyEmitter *e, const HyShape *shape) {
  return hy_apply_unary(e, HY_SUBTRACT, HY_CALL(e, "log", hy_minus(e, hy_weak_int(1), uniform(e, shape))));
}

/* Box and Muller's transform. */
static HyObject normal(HyEmitter *e, const HyShape *shape) {
  HyObject radius = HY_CALL(e, "sqrt", hy_times(e, exponential(e, shape), hy_weak_int(2)));
  return hy_times(e, radius, HY_CALL(e, "cos", hy_times(e, uniform(e, shape), hy_weak_float(2 * M_PI))));
}

/* The size that is given, or else that of the parameters. */
static const HyShape *shape_for(HyEmitter *e, const HyObject *parameters, int count, HyObject size) {
  if (!hy_is_none(size))
    return hy_as_shape(e, size, true);
  HyShape *shape = HY_NEW(&e->pass.arena, HyShape, 1);
  for (int i = 0; i < count; i++)
    if (hy_is_array(&parameters[i]))
      hy_widen_shape(e, shape, parameters[i].tensor);
  return shape;
}

static HyObject (*const distributions[])(HyEmitter *, const HyShape *) = {uniform, normal, exponential};
enum { UNIFORM, NORMAL, EXPONENTIAL };

HY_INTRINSIC(standard) {
  HyObject size = self->keywords ? arguments[0] : hy_make_tuple(e, arguments, count);
  return distributions[self->variant](e, shape_for(e, NULL, 0, size));
}

HY_INTRINSIC(scaled) {
  HyObject values = distributions[self->variant](e, shape_for(e, arguments, count - 1, arguments[count - 1]));
  HyObject scale = hy_or_else(arguments[count - 2], hy_weak_int(1));
  if (self->variant == EXPONENTIAL)
    return hy_times(e, values, scale);
  HyObject start = hy_or_else(arguments[0], hy_weak_int(0));
  return hy_plus(e, start, hy_times(e, self->variant == UNIFORM ? hy_minus(e, scale, start) : scale, values));
}

HY_INTRINSIC(integers) {
  bool has_low = !hy_is_none(arguments[1]);
  HyObject low = hy_as_index(e, has_low ? arguments[0] : hy_weak_int(0), "a bound"),
           high = hy_as_index(e, arguments[has_low], "a bound");
  HyDtype dtype = HY_INT64;
  if (hy_failed(low) || hy_failed(high) || !hy_optional_dtype(e, arguments[3], &dtype))
    return HY_FAILED;
  hy_demand_of_sizes(e, hy_do_compare(e, HY_LESS, low, high), "there is no integer from {} up to {}", low, high);
  HyObject span = hy_cast_number(e, hy_do(e, HY_DO_SUBTRACT, high, low), hy_typed(HY_UINT64));
  HyObject offsets = hy_apply_binary(e, HY_MODULO, draw(e, shape_for(e, NULL, 0, arguments[2])), span);
  HyObject values = hy_plus(e, HY_CALL(e, "astype", offsets, hy_dtype_object(HY_INT64)), low);
  if (!hy_is_array(&values) && hy_is_none(arguments[3]))
    return hy_explicit_cast(e, values, HY_WEAK_INT);
  return HY_CALL(e, "astype", values, hy_dtype_object(dtype));
}

const HyIntrinsic hy_random_functions[] = {
    {"random.random", standard, 0, 1, HY_KEYWORDS("size")},
    {"random.random_sample", standard, 0, 1, HY_KEYWORDS("size")},
    {"random.ranf", standard, 0, 1, HY_KEYWORDS("size")},
    {"random.sample", standard, 0, 1, HY_KEYWORDS("size")},
    {"random.rand", standard, 0, HY_MAX_RANK},
    {"random.standard_normal", standard, 0, 1, HY_KEYWORDS("size"), .variant = NORMAL},
    {"random.randn", standard, 0, HY_MAX_RANK, .variant = NORMAL},
    {"random.standard_exponential", standard, 0, 1, HY_KEYWORDS("size"), .variant = EXPONENTIAL},
    {"random.uniform", scaled, 0, 3, HY_KEYWORDS("low", "high", "size")},
    {"random.normal", scaled, 0, 3, HY_KEYWORDS("loc", "scale", "size"), .variant = NORMAL},
    {"random.exponential", scaled, 0, 2, HY_KEYWORDS("scale", "size"), .variant = EXPONENTIAL},
    {"random.randint", integers, 1, 4, HY_KEYWORDS("low", "high", "size", "dtype")},
    {0},
};
