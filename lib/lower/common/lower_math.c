/* Needs: no half types. Leaves: only the maths operations that are instructions; the others are inline code or calls.
 * Upstream's approximations and its expansions of expm1 and log1p are far outside 4 ULP.
 *
 * On one target a function has one algorithm, whatever its lanes, its place, and which of its operands are constants.
 * Specialising a kernel changes all three, and must not change its answer. The exception is a function of sizes and
 * parameters, marked `hybrid.uniform`: it calls the scalar C library, as the front end does when it folds one.
 *
 *   %y = math.exp %x     =>    %y = 2^n * polynomial(%x - n * ln 2)
 *   %z = math.atan %x          %z = call @atanf(%x)
 */
#include "lower/common/elementary.h"
#include "lower/common/passes.h"
#include "target/gpu.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Past this many in a module, calls to one copy of each keep the compile time down. */
enum { INLINE_BUDGET = 160 };

/* The versions of glibc that gave libmvec its first five functions, and all the others. */
enum { FIRST_LIBMVEC = 22, WHOLE_LIBMVEC = 35 };

typedef struct Function {
  const char *op;
  const char *name; /* The C library's, for a double. */
  MlirValue (*expand)(HyBuilder *b, MlirValue x);
  int widest; /* The bits of the widest float that `expand` takes. */
  bool takes_angle;
} Function;

static const Function functions[] = {
    {HY_MATH_EXP, "exp", hy_inline_exp, 64},
    {HY_MATH_EXP2, "exp2", hy_inline_exp2, 64},
    {HY_MATH_EXPM1, "expm1", hy_inline_expm1, 64},
    {HY_MATH_TANH, "tanh", hy_inline_tanh, 64},
    {HY_MATH_LOG, "log", hy_inline_log, 32},
    {HY_MATH_LOG2, "log2", hy_inline_log2, 32},
    {HY_MATH_LOG1P, "log1p", hy_inline_log1p, 32},
    {HY_MATH_ERF, "erf", hy_inline_erf, 32},
    {HY_MATH_SIN, "sin", hy_inline_sin, 32, true},
    {HY_MATH_COS, "cos", hy_inline_cos, 32, true},
    {HY_MATH_TAN, "tan"},
    {HY_MATH_ATAN, "atan"},
    {HY_MATH_ATAN2, "atan2"},
    {HY_MATH_POWF, "pow"},
    {HY_MATH_ASIN, "asin"},
    {HY_MATH_ACOS, "acos"},
    {HY_MATH_SINH, "sinh"},
    {HY_MATH_COSH, "cosh"},
    {HY_MATH_ASINH, "asinh"},
    {HY_MATH_ACOSH, "acosh"},
    {HY_MATH_ATANH, "atanh"},
    {HY_MATH_CBRT, "cbrt"},
    {HY_MATH_ERFC, "erfc"},
    {HY_MATH_LOG10, "log10"},
};

typedef struct Lowering {
  HyBuilder b;
  HyCpu cpu;
  int inlined;
  HyAttrSpan pure; /* For functions that we call. Nobody reads errno, and LLVM must not put in its own versions. */
} Lowering;

/* Computes on operands of exactly the lanes that it was asked for. */
typedef MlirValue Piece(Lowering *lowering, const char *name, HyValueSpan operands);

static MlirValue in_pieces(Lowering *lowering, Piece *piece, const char *name, HyValueSpan operands, int lanes) {
  HyBuilder *b = &lowering->b;
  int total = hy_lane_count(operands.items[0]);
  int count = (total + lanes - 1) / lanes;
  MlirValue *results = HY_NEW(b->arena, MlirValue, count);
  MlirValue *parts = HY_NEW(b->arena, MlirValue, operands.count);
  for (int i = 0; i < count; i++) {
    for (int j = 0; j < operands.count; j++)
      parts[j] =
          lanes == 1 ? hy_get_lane(b, operands.items[j], i) : hy_slice_lanes(b, operands.items[j], i * lanes, lanes);
    results[i] = piece(lowering, name, (HyValueSpan){parts, operands.count});
  }
  return lanes == 1 ? hy_from_lanes(b, results, count) : hy_slice_lanes(b, hy_join_lanes(b, results, count), 0, total);
}

/* In pieces of the widest register, a scalar too, since each width has its own algorithm. */
static MlirValue in_registers(Lowering *lowering, Piece *piece, const char *name, HyValueSpan operands) {
  HyBuilder *b = &lowering->b;
  int lanes = lowering->cpu.vector_bits / hy_bits(hy_type(operands.items[0]));
  if (hy_is_vector(operands.items[0]))
    return in_pieces(lowering, piece, name, operands, lanes);
  MlirValue *vectors = HY_NEW(b->arena, MlirValue, operands.count);
  for (int i = 0; i < operands.count; i++)
    vectors[i] = hy_broadcast(b, operands.items[i], lanes);
  return hy_get_lane(b, piece(lowering, name, (HyValueSpan){vectors, operands.count}), 0);
}

/* A vector's name follows the x86-64 vector function ABI: the instruction set, the lanes, and a `v` for each operand.
 */
static MlirValue call_once(Lowering *lowering, const char *name, HyValueSpan operands) {
  HyBuilder *b = &lowering->b;
  MlirType type = hy_type(operands.items[0]);
  name = hy_format(b->arena, "%s%s", name, hy_bits(type) == 32 ? "f" : "");
  if (mlirTypeIsAVector(type)) {
    int bits = hy_lanes(type) * hy_bits(type);
    const char *avx = lowering->cpu.fused_multiply_add ? "d" : "c";
    const char *narrow = bits == 256 ? avx : "b";
    name =
        hy_format(b->arena, "_ZGV%sN%d%.*s_%s", bits == 512 ? "e" : narrow, hy_lanes(type), operands.count, "vv", name);
  }
  return hy_call_outside(b, name, operands, type, lowering->pure);
}

static MlirValue call_for_each_lane(Lowering *lowering, const char *name, HyValueSpan operands) {
  return hy_is_vector(operands.items[0]) ? in_pieces(lowering, call_once, name, operands, 1)
                                         : call_once(lowering, name, operands);
}

static bool has_vector_form(const HyCpu *cpu, const char *name) {
  static const char *const first[] = {"sin", "cos", "exp", "log", "pow"};
  bool is_first = false;
  for (int i = 0; i < HY_COUNT(first); i++)
    is_first |= strcmp(name, first[i]) == 0;
  return hy_cpu_is_x86(cpu) && cpu->glibc >= (is_first ? FIRST_LIBMVEC : WHOLE_LIBMVEC);
}

static MlirValue call_library(Lowering *lowering, const char *name, HyValueSpan operands) {
  return has_vector_form(&lowering->cpu, name) ? in_registers(lowering, call_once, name, operands)
                                               : call_for_each_lane(lowering, name, operands);
}

/* A lane's result must not depend on its neighbours, so the others keep theirs. */
static MlirValue mend_large_angles(Lowering *lowering, const char *name, MlirValue x, MlirValue usual) {
  HyBuilder *b = &lowering->b;
  MlirValue large = hy_cmpf(b, HY_OGT, hy_unary(b, HY_MATH_ABSF, x), hy_float(b, hy_type(x), HY_LARGEST_INLINE_ANGLE));
  Lowering rarely = *lowering;
  MlirValue result = hy_unless_rare(b, hy_any_lane(b, large), usual, &rarely.b);
  MlirValue accurate = call_library(&rarely, name, HY_VALUES(x));
  hy_yield(&rarely.b, HY_VALUES(hy_select(&rarely.b, large, accurate, usual)));
  return result;
}

static MlirValue expand(Lowering *lowering, const Function *function, MlirValue x) {
  MlirValue result = function->expand(&lowering->b, x);
  return function->takes_angle ? mend_large_angles(lowering, function->name, x, result) : result;
}

/* Calls the module's one copy of the expansion for this type, which the first call defines. */
static MlirValue call_expansion(Lowering *lowering, const Function *function, MlirValue x) {
  HyBuilder *b = &lowering->b;
  MlirType type = hy_type(x);
  int lanes = hy_is_vector(x) ? hy_lanes(type) : 0;
  const char *name = hy_format(b->arena, "hybrid.%s.%dxf%d", function->name, lanes, hy_bits(type));
  MlirValue result = hy_call_outside(b, name, HY_VALUES(x), type, lowering->pure);
  MlirOperation copy = mlirBlockGetFirstOperation(hy_body(hy_enclosing_here(b, HY_BUILTIN_MODULE)));
  if (strcmp(hy_text_attr(copy, HY_ATTR_SYM_NAME), name) != 0 || hy_body(copy).ptr) /* A new declaration comes first. */
    return result;
  hy_set_attr(copy, HY_ATTR_LINKAGE, hy_parse_attr(b, "#llvm.linkage<internal>"));
  Lowering inside = *lowering;
  inside.b = hy_at_end(b->arena, hy_add_block(copy, 0, HY_TYPES(type)));
  MlirValue value = expand(&inside, function, mlirBlockGetArgument(inside.b.block, 0));
  hy_build(&inside.b, HY_LLVM_RETURN, (HyOpParts){.operands = HY_VALUES(value)});
  return result;
}

static MlirValue lower_function(Lowering *lowering, const Function *function, HyValueSpan operands) {
  MlirValue x = operands.items[0];
  if (hy_bits(hy_type(x)) > function->widest || !lowering->cpu.fused_multiply_add)
    return call_library(lowering, function->name, operands);
  return ++lowering->inlined > INLINE_BUDGET ? call_expansion(lowering, function, x) : expand(lowering, function, x);
}

static MlirValue reciprocal(HyBuilder *b, MlirValue x) {
  return hy_binary(b, HY_ARITH_DIVF, hy_float(b, hy_type(x), 1), x);
}

static MlirValue estimate_rsqrt(Lowering *lowering, const char *name, HyValueSpan operands) {
  HyBuilder *b = &lowering->b;
  MlirValue x = operands.items[0];
  if (hy_lane_count(x) < 16)
    return hy_call_intrinsic(b, name, operands, hy_type(x));
  return hy_call_intrinsic(b, name, HY_VALUES(x, x, hy_int(b, hy_int_type(b, 16), -1)), hy_type(x));
}

static MlirValue lower_rsqrt(Lowering *lowering, MlirValue x) {
  HyBuilder *b = &lowering->b;
  const HyCpu *cpu = &lowering->cpu;
  if (!hy_cpu_is_x86(cpu) || !cpu->fused_multiply_add || hy_bits(hy_type(x)) != 32 || cpu->vector_bits < 256)
    return reciprocal(b, hy_unary(b, HY_MATH_SQRT, x));
  const char *instruction = cpu->vector_bits == 256 ? "llvm.x86.avx.rsqrt.ps.256" : "llvm.x86.avx512.rsqrt14.ps.512";
  MlirValue failed;
  MlirValue usual = hy_refine_rsqrt(b, x, in_registers(lowering, estimate_rsqrt, instruction, HY_VALUES(x)), &failed);
  HyBuilder rarely;
  MlirValue result = hy_unless_rare(b, hy_any_lane(b, failed), usual, &rarely);
  MlirValue accurate = reciprocal(&rarely, hy_unary(&rarely, HY_MATH_SQRT, x));
  hy_yield(&rarely, HY_VALUES(hy_select(&rarely, failed, accurate, usual)));
  return result;
}

/* Exponents for which a few instructions are as accurate as the library, and far quicker. */
static const double simple_exponents[] = {-1, 0.5, 1, 2, 3, 4};

static MlirValue simple_power(HyBuilder *b, MlirValue x, double exponent) {
  if (exponent == 1 || exponent == -1)
    return exponent == 1 ? x : reciprocal(b, x);
  if (exponent == 0.5) { /* A power differs from a root at -0 and at -inf. */
    MlirValue is_least = hy_cmpf(b, HY_OEQ, x, hy_float(b, hy_type(x), -INFINITY));
    return hy_unary(b, HY_MATH_ABSF, hy_select(b, is_least, x, hy_unary(b, HY_MATH_SQRT, x)));
  }
  MlirValue square = hy_binary(b, HY_ARITH_MULF, x, x);
  return exponent == 2 ? square : hy_binary(b, HY_ARITH_MULF, square, exponent == 3 ? x : square);
}

/* An exponent that is known only at run time gives the same bits as a constant one. */
static MlirValue real_power(Lowering *lowering, HyValueSpan operands, bool on_gpu) {
  HyBuilder *b = &lowering->b;
  MlirValue x = operands.items[0], exponent = operands.items[1];
  double constant = 0;
  bool is_constant = hy_uniform_float(exponent, &constant);
  for (int i = 0; is_constant && i < HY_COUNT(simple_exponents); i++)
    if (constant == simple_exponents[i])
      return simple_power(b, x, constant);
  MlirValue result =
      on_gpu ? call_for_each_lane(lowering, "__nv_pow", operands) : call_library(lowering, "pow", operands);
  for (int i = 0; !is_constant && i < HY_COUNT(simple_exponents); i++) {
    MlirValue is_simple = hy_cmpf(b, HY_OEQ, exponent, hy_float(b, hy_type(x), simple_exponents[i]));
    result = hy_select(b, is_simple, simple_power(b, x, simple_exponents[i]), result);
  }
  return result;
}

/* By squaring, until no lane has bits of its exponent left. The exponent counts as unsigned. */
static MlirValue integer_power(HyBuilder *b, MlirValue x, MlirValue exponent) {
  MlirType type = hy_type(x);
  MlirValue zero = hy_zero(b, type), one = hy_int(b, type, 1);
  HyTypeSpan types = HY_TYPES(type, type, type);
  MlirOperation loop =
      hy_build(b, HY_SCF_WHILE, (HyOpParts){.operands = HY_VALUES(one, x, exponent), .results = types, .regions = 2});
  hy_add_block(loop, 0, types);
  hy_add_block(loop, 1, types);
  const MlirValue *state = hy_values_made_by(b->arena, loop).items + 3;
  HyBuilder test = hy_at_start(b->arena, hy_block(loop, 0));
  MlirValue more = hy_any_lane(&test, hy_cmpi(&test, HY_NE, state[2], zero));
  hy_build(&test, HY_SCF_CONDITION, (HyOpParts){.operands = HY_VALUES(more, state[0], state[1], state[2])});
  MlirValue product = state[3], power = state[4], left = state[5];
  HyBuilder step = hy_at_start(b->arena, hy_block(loop, 1));
  MlirValue odd = hy_cmpi(&step, HY_NE, hy_binary(&step, HY_ARITH_ANDI, left, one), zero);
  product = hy_select(&step, odd, hy_binary(&step, HY_ARITH_MULI, product, power), product);
  power = hy_binary(&step, HY_ARITH_MULI, power, power);
  hy_yield(&step, HY_VALUES(product, power, hy_binary(&step, HY_ARITH_SHRUI, left, one)));
  return hy_result(loop);
}

/* What `x` is at least, unless it is NaN, as far as a sum of squares and constants shows. */
static double lower_bound(MlirValue x, int depth) {
  double constant = 0;
  MlirOperation op = hy_definer(x);
  if (hy_uniform_float(x, &constant))
    return constant >= 0 ? constant : -INFINITY;
  if (hy_is(op, HY_ARITH_ADDF) && depth > 0)
    return lower_bound(hy_operand(op, 0), depth - 1) + lower_bound(hy_operand(op, 1), depth - 1);
  return hy_is(op, HY_ARITH_MULF) && hy_same(hy_operand(op, 0), hy_operand(op, 1)) ? 0 : -INFINITY;
}

static const Function *function_of(MlirOperation op) {
  for (int i = 0; i < HY_COUNT(functions); i++)
    if (hy_is(op, functions[i].op))
      return &functions[i];
  return NULL;
}

bool hy_is_approximate(MlirOperation op) {
  return function_of(op) || hy_is(op, HY_MATH_RSQRT);
}

/* NVIDIA's libdevice is within 4 ULP, and so is the instruction for rsqrt. The back end's own remainder is inexact. */
static MlirValue lower_for_gpu(Lowering *lowering, MlirOperation op, HyValueSpan operands) {
  MlirValue x = operands.items[0];
  if (hy_is(op, HY_MATH_RSQRT) && mlirTypeIsAF32(hy_type(x))) {
    /* Allowing for subnormals takes three more instructions. */
    const char *intrinsic = lower_bound(x, 8) >= FLT_MIN ? "llvm.nvvm.rsqrt.approx.ftz.f" : "llvm.nvvm.rsqrt.approx.f";
    return hy_call_intrinsic(&lowering->b, intrinsic, operands, hy_type(x));
  }
  if (hy_is(op, HY_MATH_RSQRT))
    return reciprocal(&lowering->b, hy_unary(&lowering->b, HY_MATH_SQRT, x));
  if (hy_is(op, HY_ARITH_REMF))
    return call_for_each_lane(lowering, "__nv_fmod", operands);
  const Function *function = function_of(op);
  return function ? call_for_each_lane(lowering, hy_format(lowering->b.arena, "__nv_%s", function->name), operands)
                  : HY_NO_VALUE;
}

static bool is_gamma(MlirOperation op) {
  return hy_is(op, HY_HYBRID_GAMMA) || hy_is(op, HY_HYBRID_LGAMMA);
}

/* Null if the operation stays. */
static MlirValue replacement(Lowering *lowering, MlirOperation op) {
  HyBuilder *b = &lowering->b;
  HyValues operands = hy_operand_list(b->arena, op);
  MlirValue x = operands.items[0];
  if (is_gamma(op)) /* The vector library has neither. */
    return call_for_each_lane(
        lowering,
        hy_format(b->arena, "%s%cgamma", hy_is_device_code(op) ? "__nv_" : "", hy_is(op, HY_HYBRID_GAMMA) ? 't' : 'l'),
        HY_VALUES(x));
  if (hy_is(op, HY_MATH_IPOWI))
    return integer_power(b, x, operands.items[1]);
  if (!hy_is_float(hy_type(x)) || (hy_bits(hy_type(x)) != 32 && hy_bits(hy_type(x)) != 64))
    return HY_NO_VALUE;
  if (hy_is(op, HY_MATH_RSQRT) && !hy_is_device_code(op))
    return lower_rsqrt(lowering, x);
  if (hy_is(op, HY_MATH_ISNAN))
    return hy_cmpf(b, HY_UNO, x, x);
  if (hy_is(op, HY_MATH_ISINF) || hy_is(op, HY_MATH_ISFINITE))
    return hy_cmpf(b, hy_is(op, HY_MATH_ISINF) ? HY_OEQ : HY_OLT, hy_unary(b, HY_MATH_ABSF, x),
                   hy_float(b, hy_type(x), INFINITY));
  HyValueSpan span = HY_SPAN_OF(HyValueSpan, operands);
  const Function *function = function_of(op);
  if (function && hy_has_attr(op, HY_ATTR_UNIFORM) && !hy_is_device_code(op))
    return call_for_each_lane(lowering, function->name, span);
  if (hy_is(op, HY_MATH_POWF))
    return real_power(lowering, span, hy_is_device_code(op));
  if (hy_is_device_code(op))
    return lower_for_gpu(lowering, op, span);
  return function ? lower_function(lowering, function, span) : HY_NO_VALUE;
}

static bool run(HyArena *arena, MlirOperation module) {
  Lowering lowering = {.b = hy_at_start(arena, hy_body(module))};
  if (!hy_cpu_of(module, &lowering.cpu))
    return false;
  const char *no_memory = "#llvm.memory_effects<other = none, argMem = none, inaccessibleMem = none, errnoMem = none, "
                          "targetMem0 = none, targetMem1 = none>";
  lowering.pure = HY_ATTRS({HY_ATTR_MEMORY_EFFECTS, hy_parse_attr(&lowering.b, no_memory)},
                           {HY_ATTR_WILL_RETURN, mlirUnitAttrGet(lowering.b.context)},
                           {HY_ATTR_PASSTHROUGH, hy_parse_attr(&lowering.b, "[\"nobuiltin\"]")});
  HyOps ops = hy_collect(arena, module, NULL);
  HY_EACH (op, ops) {
    if (!hy_name_starts(*op, "math.") && !hy_is(*op, HY_ARITH_REMF) && !is_gamma(*op))
      continue;
    lowering.b = hy_before(arena, *op);
    MlirValue value = replacement(&lowering, *op);
    if (value.ptr)
      hy_replace(*op, value);
  }
  return true;
}

const HyPass hy_lower_math = {.name = "hybrid-lower-math",
                              .summary = "Expand maths functions inline, or call the vector maths library",
                              .anchor = HY_BUILTIN_MODULE,
                              .run = run};
