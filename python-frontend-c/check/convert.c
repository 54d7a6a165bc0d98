/* The type rules: what may serve as what, and how numbers change type. */
#include "ir/dtypes.h"
#include "python-frontend-c/arrays/array.h"

#include <math.h>
#include <string.h>

static HyObject in_place_of(HyObject result, const HyObject *original) {
  result.node = original->node;
  result.source = original->source;
  return result;
}

HyObject hy_as_scalar(HyEmitter *e, HyObject object) {
  if (hy_is_scalar(&object))
    return object;
  if (object.kind != HY_OBJECT_TENSOR)
    return hy_refuse_object(e, &object, "a number");
  int rank = object.tensor->rank;
  if (rank)
    return hy_refuse(e, hy_node_of(e, &object),
                     "'%s' is %s, not a number; give it %d%s %s, or reduce it, as .sum() and .any() do",
                     hy_spell(e, &object), hy_describe_object(&e->pass.arena, &object), rank,
                     object.tensor->is_view ? " more" : "", rank == 1 ? "index" : "indices");
  return in_place_of(hy_load_at(e, object.tensor, NULL), &object);
}

HyObject hy_as_number(HyEmitter *e, HyObject object) {
  object = hy_as_scalar(e, object);
  if (object.kind != HY_OBJECT_COMPLEX)
    return object;
  return hy_refuse(e, hy_node_of(e, &object),
                   "'%s' is complex, but a real number is needed here; take its .real or its abs()",
                   hy_spell(e, &object));
}

HyObject hy_as_real(HyEmitter *e, HyObject object) {
  HyObject x = hy_as_number(e, object);
  if (hy_failed(x) || hy_is_real(x))
    return x;
  return hy_cast_number(e, x,
                        e->pass.on_arrays && !hy_same_type(x.type, HY_WEAK_INT)
                            ? hy_typed(hy_dtype_promote(x.type.dtype, HY_FLOAT16))
                            : HY_WEAK_FLOAT);
}

HyObject hy_as_arithmetic(HyEmitter *e, HyObject object) {
  HyObject number = hy_as_number(e, object);
  return !hy_failed(number) && number.type.dtype == HY_BOOL ? hy_cast_number(e, number, HY_WEAK_INT) : number;
}

HyObject hy_as_index(HyEmitter *e, HyObject object, const char *role) {
  HyObject number = hy_as_number(e, object);
  if (hy_failed(number))
    return number;
  if (hy_is_real(number) && !number.is_rounded)
    return hy_refuse(e, hy_node_of(e, &number), "a %s cannot be %s; write int(%s)", hy_type_name(number.type), role,
                     hy_spell(e, &number));
  if (number.is_huge) /* It is past any size, and must keep its sign. */
    return in_place_of(hy_weak_int(hy_sign_of_constant(number) * INT64_MAX), &object);
  if (number.type.dtype == HY_UINT64)
    number = hy_do(e, HY_DO_MIN, number, hy_integer_object(number.type, INT64_MAX));
  return in_place_of(hy_cast_number(e, number, HY_WEAK_INT), &object);
}

bool hy_as_constant(HyEmitter *e, HyObject object, const char *role, int64_t *constant) {
  HyObject number = hy_as_index(e, object, role);
  if (hy_failed(number))
    return false;
  if (number.known) {
    e->pass.needed_parameters |= number.parameters;
    *constant = number.integer;
    return true;
  }
  hy_ask_to_specialise(e, &number);
  hy_refuse(e, hy_node_of(e, &number), "%s must be known at compile time%s", role,
            number.varies ? ", as a literal or the variable of a const_range loop is"
                          : ", but this comes from a parameter or a size that is given only at run time");
  return false;
}

bool hy_as_dtype(HyEmitter *e, HyObject object, HyDtype *dtype) {
  if (object.kind == HY_OBJECT_DTYPE) {
    *dtype = object.type.dtype;
    return true;
  }
  if (object.kind != HY_OBJECT_STRING && object.kind != HY_OBJECT_INTRINSIC) {
    hy_refuse_object(e, &object, "a dtype");
    return false;
  }
  const char *name = object.kind == HY_OBJECT_STRING ? object.text : object.intrinsic->name;
  if (strcmp(name, "int") == 0 || strcmp(name, "float") == 0)
    name = name[0] == 'i' ? "int64" : "float64";
  if (strcmp(name, "complex") == 0)
    name = "complex128";
  if (hy_dtype_from_name(name, strlen(name), dtype))
    return true;
  HySpelling spelling = {.name = name};
  for (int i = 0; i < HY_DTYPE_COUNT; i++)
    hy_consider_spelling(&spelling, hy_dtype_name((HyDtype)i));
  hy_refuse(e, hy_node_of(e, &object), "unknown dtype '%.60s'%s", name, hy_spelling_hint(&e->pass.arena, &spelling));
  return false;
}

HyObject hy_as_truth(HyEmitter *e, HyObject object) {
  switch (object.kind) {
  case HY_OBJECT_NONE:
    return hy_weak_bool(false);
  case HY_OBJECT_TUPLE:
    return hy_weak_bool(object.count);
  case HY_OBJECT_STRING:
    return hy_weak_bool(object.text[0]);
  default:
    object = hy_as_scalar(e, object);
    if (object.kind == HY_OBJECT_COMPLEX)
      return hy_complex_operator(e, HY_NOT_EQUAL, object, hy_weak_int(0));
    object.influence = NULL;
    return hy_failed(object) ? object : hy_cast_number(e, object, HY_WEAK_BOOL);
  }
}

static HyObject emit_cast(HyEmitter *e, const char *op, HyObject x, HyNumberType type) {
  return hy_computed(type, hy_convert(hy_here(e), op, x.ir, hy_ir_type(e, type)), x);
}

static HyObject integer_to_integer(HyEmitter *e, HyObject x, HyNumberType type) {
  bool is_signed = hy_dtype_is_signed(x.type.dtype);
  int growth = hy_dtype_bits(type.dtype) - hy_dtype_bits(x.type.dtype);
  if (x.known)
    return hy_constant_to_integer(e, x, type);
  if (type.is_weak) {
    HyObject weak = emit_cast(e, is_signed ? HY_ARITH_INDEX_CAST : HY_ARITH_INDEX_CASTUI, x, type);
    weak.interval = hy_interval_of(x);
    return weak;
  }
  if (hy_same_type(x.type, HY_WEAK_INT))
    return emit_cast(e, HY_ARITH_INDEX_CAST, x, type);
  if (growth <= 0)
    return growth ? emit_cast(e, HY_ARITH_TRUNCI, x, type) : hy_computed(type, x.ir, x);
  return emit_cast(e, is_signed ? HY_ARITH_EXTSI : HY_ARITH_EXTUI, x, type);
}

static HyObject real_to_real(HyEmitter *e, HyObject x, HyNumberType type) {
  if (x.known)
    return hy_made_from(hy_real_object(type, x.real), x);
  if (x.type.dtype == type.dtype)
    return hy_computed(type, x.ir, x);
  MlirValue direct = hy_same_type(x.type, HY_WEAK_FLOAT) ? hy_compute_narrowly(e, x.ir, type) : HY_NO_VALUE;
  if (direct.ptr)
    return hy_computed(type, direct, x);
  if (hy_dtype_is_half(x.type.dtype) && hy_dtype_is_half(type.dtype))
    x = emit_cast(e, HY_ARITH_EXTF, x, hy_typed(HY_FLOAT32));
  return emit_cast(e, hy_dtype_bits(type.dtype) > hy_dtype_bits(x.type.dtype) ? HY_ARITH_EXTF : HY_ARITH_TRUNCF, x,
                   type);
}

/* Makes a 64-bit integer exact in float64 without changing how it rounds to a narrower float: low bits that float64
 * would lose are gathered into the lowest one that it keeps. */
static HyObject round_to_odd(HyEmitter *e, HyObject x) {
  HyObject low_bits = hy_integer_object(x.type, 0x7FF);
  HyObject sticky = hy_do(e, HY_DO_ADD, hy_do(e, HY_DO_AND, x, low_bits), low_bits);
  HyObject odd = hy_do(e, HY_DO_AND, hy_do(e, HY_DO_OR, x, sticky), hy_integer_object(x.type, ~INT64_C(0x7FF)));
  int64_t exact = INT64_C(1) << 53;
  HyObject is_exact = hy_do_compare(e, HY_LESS, x, hy_integer_object(x.type, exact));
  if (hy_dtype_is_signed(x.type.dtype))
    is_exact = hy_do(e, HY_DO_AND, is_exact, hy_do_compare(e, HY_GREATER, x, hy_integer_object(x.type, -exact)));
  return hy_do_select(e, is_exact, x, odd);
}

/* The float that `math.floor` or the like made an integer of. Using it keeps a NaN, and the digits of a huge value. */
static HyObject float_behind(HyObject x) {
  MlirValue value = hy_operand(hy_definer(hy_operand(hy_definer(x.ir), 0)), 0);
  return hy_computed(hy_typed(hy_float_dtype(hy_type(value))), value, x);
}

static HyObject integer_to_real(HyEmitter *e, HyObject x, HyNumberType type) {
  if (x.is_rounded && !x.known)
    return real_to_real(e, float_behind(x), type);
  if (hy_exceeds_int64(x))
    return hy_constant_to_real(e, x, type);
  if (hy_same_type(x.type, HY_WEAK_INT)) {
    /* Most processors convert vectors of int32 and not of int64. */
    HyInterval range = hy_interval_of(x);
    x = integer_to_integer(
        e, x, hy_typed(!x.known && range.low >= INT32_MIN && range.high <= INT32_MAX ? HY_INT32 : HY_INT64));
  }
  bool is_signed = hy_dtype_is_signed(x.type.dtype);
  int bits = hy_dtype_bits(x.type.dtype);
  /* Processors reach bfloat16 by way of float32, which would round twice. */
  bool by_float64 = x.known || (type.dtype == HY_BFLOAT16 && bits > 16);
  if (by_float64 && bits == 64 && type.dtype != HY_FLOAT64)
    x = round_to_odd(e, x);
  if (x.known)
    return hy_made_from(hy_real_object(type, is_signed ? (double)x.integer : (double)(uint64_t)x.integer), x);
  x = emit_cast(e, is_signed ? HY_ARITH_SITOFP : HY_ARITH_UITOFP, x, by_float64 ? hy_typed(HY_FLOAT64) : type);
  return real_to_real(e, x, type);
}

static int64_t saturate(double x, HyDtype dtype) {
  bool is_signed = hy_dtype_is_signed(dtype);
  int digits = hy_dtype_bits(dtype) - is_signed;
  uint64_t largest = UINT64_MAX >> (64 - digits);
  if (x >= ldexp(1, digits))
    return (int64_t)largest;
  if (x >= 0)
    return (int64_t)(uint64_t)x;
  if (isnan(x) || !is_signed)
    return 0;
  return x <= -ldexp(1, digits) ? (int64_t)~largest : (int64_t)x;
}

static HyObject real_to_integer(HyEmitter *e, HyObject x, HyNumberType type) {
  if (x.known) {
    HyObject whole = hy_made_from(hy_integer_object(type, saturate(x.real, type.dtype)), x);
    return type.is_weak ? hy_with_exact_truncation(e, whole, x.real) : whole;
  }
  x = emit_cast(e, hy_dtype_is_signed(type.dtype) ? HY_ARITH_FPTOSI : HY_ARITH_FPTOUI, x, hy_typed(type.dtype));
  return integer_to_integer(e, x, type);
}

HyObject hy_cast_number(HyEmitter *e, HyObject number, HyNumberType type) {
  if (hy_same_type(number.type, type))
    return number;
  HyObject result;
  if (type.dtype == HY_BOOL)
    result = number.is_huge ? hy_made_from(hy_weak_bool(true), number) : hy_do_test(e, number, HY_NOT_EQUAL, 0);
  else if (hy_dtype_is_float(type.dtype))
    result = hy_is_real(number) ? real_to_real(e, number, type) : integer_to_real(e, number, type);
  else
    result = hy_is_real(number) ? real_to_integer(e, number, type) : integer_to_integer(e, number, type);
  if (type.dtype != HY_BOOL)
    hy_add_influence(e, &result, &number);
  return in_place_of(result, &number);
}

static bool literal_fits(HyObject literal, HyDtype dtype) {
  if (hy_dtype_is_float(dtype))
    return true;
  return dtype == HY_UINT64 ? literal.integer >= 0 : hy_dtype_wrap(dtype, literal.integer) == literal.integer;
}

HyObject hy_adopt_type(HyEmitter *e, HyObject number, HyNumberType type) {
  if (hy_exceeds_int64(number) && hy_same_type(type, HY_WEAK_INT)) {
    HyObject result = in_place_of(hy_constant_to_integer(e, number, type), &number);
    result.influence = number.influence;
    return result;
  }
  if (number.is_literal && !number.is_huge && number.type.dtype == HY_INT64 && type.dtype != HY_BOOL &&
      !literal_fits(number, type.dtype))
    return hy_refuse(e, hy_node_of(e, &number), "the literal %s does not fit in %s", hy_spell(e, &number),
                     hy_dtype_name(type.dtype));
  return hy_cast_number(e, number, type);
}

HyObject hy_explicit_cast(HyEmitter *e, HyObject object, HyNumberType type) {
  HyObject number = hy_as_number(e, object);
  if (hy_failed(number))
    return number;
  number.influence = NULL;
  return hy_same_type(number.type, type) ? number : hy_adopt_type(e, number, type);
}

HyObject hy_cast_scalar(HyEmitter *e, HyObject object, HyDtype dtype) {
  object = hy_as_scalar(e, object);
  if (object.kind == HY_OBJECT_COMPLEX && dtype == HY_BOOL)
    return hy_as_truth(e, object);
  if (!hy_dtype_is_complex(dtype))
    return hy_explicit_cast(e, object, hy_typed(dtype));
  HyNumberType type = hy_typed(hy_dtype_of_parts(dtype));
  bool is_complex = object.kind == HY_OBJECT_COMPLEX;
  HyObject real = hy_explicit_cast(e, is_complex ? object.items[0] : object, type);
  return hy_make_complex(e, real, hy_explicit_cast(e, is_complex ? object.items[1] : hy_weak_int(0), type));
}

HyDtype hy_dtype_of_scalar(const HyObject *scalar) {
  return scalar->kind == HY_OBJECT_COMPLEX ? hy_dtype_as_complex(scalar->type.dtype) : scalar->type.dtype;
}

HyNumberType hy_common_type(HyNumberType a, HyNumberType b) {
  if (a.is_weak == b.is_weak)
    return a.is_weak ? (a.dtype > b.dtype ? a : b) : hy_typed(hy_dtype_promote(a.dtype, b.dtype));
  HyNumberType typed = a.is_weak ? b : a;
  return hy_dtype_is_float(a.is_weak ? a.dtype : b.dtype) && !hy_dtype_is_float(typed.dtype) ? HY_WEAK_FLOAT : typed;
}

bool hy_meeting_type(HyEmitter *e, const HyObject *x, const HyObject *y, const char *action, HyNumberType *type) {
  *type = hy_common_type(x->type, y->type);
  return !hy_subset_refuses_mixture(e, x, y, action);
}

bool hy_meet(HyEmitter *e, HyObject *x, HyObject *y, const char *action) {
  HyNumberType type;
  if (hy_failed(*x) || hy_failed(*y) || !hy_meeting_type(e, x, y, action, &type))
    return false;
  *x = hy_adopt_type(e, *x, type);
  *y = hy_adopt_type(e, *y, type);
  return !hy_failed(*x) && !hy_failed(*y);
}

HyObject hy_as_element(HyEmitter *e, HyObject object, HyDtype dtype, const char *tensor_name) {
  HyObject number = hy_as_scalar(e, object);
  if (hy_failed(number) || hy_dtype_is_complex(dtype))
    return hy_cast_scalar(e, number, dtype);
  const char *name = hy_dtype_name(dtype);
  if (number.kind == HY_OBJECT_COMPLEX)
    return hy_refuse(e, hy_node_of(e, &number),
                     "cannot store a complex number in '%s', which holds %s; take its .real or its abs()", tensor_name,
                     name);
  if (hy_is_real(number) && !number.is_rounded && hy_dtype_is_integer(dtype))
    return hy_refuse(e, hy_node_of(e, &number), "cannot store %s in '%s', which holds %s; write %s(%s)",
                     hy_describe_object(&e->pass.arena, &number), tensor_name, name, name, hy_spell(e, &number));
  if (hy_subset_refuses_store(e, &number, dtype, tensor_name))
    return HY_FAILED;
  return hy_adopt_type(e, hy_must_fit(number), hy_typed(dtype));
}
