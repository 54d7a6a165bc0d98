/* The new function's arguments, which have the caller's types, and its results. */
#include "analysis/estimate.h"
#include "dialect/shim.h"
#include "import/raiser.h"
#include "ir/access.h"
#include "ir/diagnostics.h"
#include "ir/dtypes.h"
#include "support/text.h"

#include <mlir-c/AffineMap.h>

#include <inttypes.h>
#include <string.h>

typedef struct Parameter {
  MlirValue old, value; /* The second is null for a constant. */
  const char *name;
  HyArgument declared, *given;
  bool fixes_sign;
  int64_t offset;
} Parameter;

typedef struct Signature {
  HyRaiser *r;
  HyImport *import;
  HY_LIST(Parameter) parameters;
} Signature;

/* Declared types */

bool hy_read_dtype(MlirType type, MlirAttribute name, HyDtype *dtype) {
  MlirType number = hy_number_type(type);
  if (!number.ptr)
    return false;
  if (hy_is_float(number)) {
    *dtype = hy_float_dtype(number);
    return true;
  }
  if (name.ptr) {
    MlirStringRef text = mlirAttributeIsAString(name) ? mlirStringAttrGetValue(name) : hy_ref("");
    return hy_dtype_from_name(text.data, text.length, dtype) && !hy_dtype_is_float(*dtype) &&
           hy_dtype_bits(*dtype) == hy_bits(number);
  }
  bool is_unsigned = mlirTypeIsAInteger(type) && mlirIntegerTypeIsUnsigned(type) && hy_bits(number) > 1;
  for (*dtype = is_unsigned ? HY_UINT8 : HY_BOOL; *dtype <= HY_UINT64; ++*dtype)
    if (hy_dtype_bits(*dtype) == hy_bits(number))
      return true;
  return false;
}

static bool read_layout(Parameter *parameter) {
  MlirType type = hy_type(parameter->old);
  MlirAttribute layout = mlirMemRefTypeGetLayout(type);
  HyArgument *declared = &parameter->declared;
  declared->is_strided =
      !mlirAttributeIsAAffineMap(layout) || !mlirAffineMapIsIdentity(mlirAffineMapAttrGetValue(layout));
  if (mlirLogicalResultIsFailure(mlirMemRefTypeGetStridesAndOffset(type, declared->strides, &parameter->offset)))
    return false;
  parameter->offset = mlirShapedTypeIsDynamicStrideOrOffset(parameter->offset) ? 0 : parameter->offset;
  return true;
}

bool hy_read_size_names(HyArena *arena, MlirAttribute names, HyArgument *argument) {
  if (names.ptr && (!mlirAttributeIsAArray(names) || mlirArrayAttrGetNumElements(names) != argument->rank))
    return false;
  for (int axis = 0; names.ptr && axis < argument->rank; axis++) {
    MlirAttribute name = mlirArrayAttrGetElement(names, axis);
    if (!mlirAttributeIsAString(name))
      return false;
    MlirStringRef text = mlirStringAttrGetValue(name);
    argument->size_names[axis] = text.length ? hy_copy_text(arena, text.data, text.length) : NULL;
  }
  return true;
}

static bool read_declared(HyRaiser *r, Parameter *parameter, int position) {
  MlirType type = hy_type(parameter->old);
  MlirAttribute name = hy_signature_attr(r->old, HY_ATTR_ARG_ATTRS, position, HY_ATTR_DTYPE);
  HyArgument *declared = &parameter->declared;
  bool is_tensor = mlirTypeIsAMemRef(type);
  MlirType element = is_tensor ? hy_element_type(type) : type;
  if (!hy_read_dtype(element, name, &declared->dtype) || (is_tensor && hy_rank(parameter->old) > HY_MAX_RANK))
    return false;
  parameter->fixes_sign = name.ptr || (mlirTypeIsAInteger(element) && !mlirIntegerTypeIsSignless(element));
  bool is_weak = mlirTypeIsAIndex(type) || declared->dtype == HY_FLOAT64 || declared->dtype == HY_BOOL;
  declared->kind = is_tensor ? HY_ARGUMENT_TENSOR : is_weak ? HY_ARGUMENT_WEAK : HY_ARGUMENT_SCALAR;
  if (!is_tensor)
    return true;
  declared->rank = hy_rank(parameter->old);
  for (int axis = 0; axis < declared->rank; axis++)
    declared->sizes[axis] =
        hy_static_size(parameter->old, axis) < 0 ? HY_DYNAMIC : hy_static_size(parameter->old, axis);
  return read_layout(parameter) &&
         hy_read_size_names(r->arena, hy_signature_attr(r->old, HY_ATTR_ARG_ATTRS, position, HY_ATTR_SIZES), declared);
}

/* The caller's types */

static bool is_number(const HyArgument *given, HyDtype *dtype) {
  static const HyDtype weak[] = {
      [HY_CONSTANT_BOOL] = HY_BOOL, [HY_CONSTANT_INT] = HY_INT64, [HY_CONSTANT_FLOAT] = HY_FLOAT64};
  *dtype = given->dtype;
  if (given->kind != HY_ARGUMENT_CONSTANT)
    return given->rank == 0;
  HyConstantKind kind = given->constant.kind;
  if (kind != HY_CONSTANT_BOOL && kind != HY_CONSTANT_INT && kind != HY_CONSTANT_FLOAT)
    return false;
  *dtype = weak[kind];
  return true;
}

static bool has_right_kind(const Parameter *parameter) {
  const HyArgument *given = parameter->given, *declared = &parameter->declared;
  HyDtype dtype;
  if (declared->kind != HY_ARGUMENT_TENSOR)
    return is_number(given, &dtype) && (hy_dtype_is_float(declared->dtype) || !hy_dtype_is_float(dtype));
  return given->kind == HY_ARGUMENT_TENSOR &&
         (given->dtype == declared->dtype ||
          (!parameter->fixes_sign && hy_dtype_is_integer(given->dtype) && hy_dtype_is_integer(declared->dtype) &&
           hy_dtype_bits(given->dtype) == hy_dtype_bits(declared->dtype)));
}

static bool narrow_shape(HyArgument *given, const HyArgument *declared) {
  for (int axis = 0; given->rank == declared->rank && axis < given->rank; axis++)
    if (declared->sizes[axis] != HY_DYNAMIC && given->sizes[axis] != HY_DYNAMIC &&
        declared->sizes[axis] != given->sizes[axis])
      return false;
  for (int axis = 0; given->rank == declared->rank && axis < given->rank; axis++)
    if (declared->sizes[axis] != HY_DYNAMIC) {
      given->sizes[axis] = declared->sizes[axis];
      given->size_names[axis] = NULL;
    }
  return given->rank == declared->rank;
}

static void append_shape(HyText *text, const HyArgument *argument) {
  hy_append(text, "%s[", hy_dtype_name(argument->dtype));
  for (int axis = 0; axis < argument->rank; axis++)
    if (argument->sizes[axis] == HY_DYNAMIC)
      hy_append(text, "%s?", axis ? "," : "");
    else
      hy_append(text, "%s%" PRId64, axis ? "," : "", argument->sizes[axis]);
  hy_append(text, "]");
}

static bool accept_argument(Signature *signature, Parameter *parameter) {
  HyArgument *given = parameter->given;
  if (given->kind == HY_ARGUMENT_DEFAULT)
    *given = parameter->declared;
  signature->import->is_type_error = !has_right_kind(parameter);
  if (!signature->import->is_type_error && narrow_shape(given, &parameter->declared))
    return true;
  HyText text = {.arena = signature->r->arena};
  hy_append(&text, "argument '%s' must be ", parameter->name);
  if (parameter->declared.kind == HY_ARGUMENT_TENSOR)
    append_shape(&text, &parameter->declared);
  else
    hy_append(&text, "%s", hy_dtype_is_float(parameter->declared.dtype) ? "a number" : "an integer or a bool");
  if (given->kind == HY_ARGUMENT_TENSOR) {
    hy_append(&text, ", not ");
    append_shape(&text, given);
  }
  hy_error(mlirValueGetLocation(parameter->old), "%s", text.data);
  return false;
}

static bool read_parameters(Signature *signature) {
  HyRaiser *r = signature->r;
  HyArguments *arguments = &signature->import->arguments;
  int count = (int)mlirBlockGetNumArguments(hy_body(r->old));
  signature->import->is_type_error = arguments->count > count;
  if (arguments->count > count)
    return hy_refuse_op(r->old, "'%s' takes %d arguments, but %d were given", hy_text_attr(r->old, HY_ATTR_SYM_NAME),
                        count, arguments->count);
  while (arguments->count < count)
    HY_PUSH(r->arena, arguments, (HyArgument){.kind = HY_ARGUMENT_DEFAULT});
  for (int i = 0; i < count; i++) {
    Parameter parameter = {.old = mlirBlockGetArgument(hy_body(r->old), i),
                           .name = hy_argument_name(r->arena, r->old, i),
                           .given = &arguments->items[i]};
    if (!read_declared(r, &parameter, i)) {
      hy_error(mlirValueGetLocation(parameter.old),
               "a kernel cannot take an argument of this type or with these attributes");
      return false;
    }
    if (!accept_argument(signature, &parameter))
      return false;
    HY_PUSH(r->arena, &signature->parameters, parameter);
  }
  return true;
}

/* The new arguments */

/* HY_DYNAMIC is also MLIR's mark for what is open. */
static MlirType type_of_argument(MlirContext context, const HyArgument *given) {
  MlirType element = hy_type_of_dtype(context, given->dtype);
  if (given->kind != HY_ARGUMENT_TENSOR)
    return given->kind == HY_ARGUMENT_WEAK && given->dtype == HY_INT64 ? mlirIndexTypeGet(context) : element;
  MlirAttribute none = {NULL};
  MlirAttribute layout = given->is_strided ? mlirStridedLayoutAttrGet(context, 0, given->rank, given->strides) : none;
  return mlirMemRefTypeGet(element, given->rank, given->sizes, layout, none);
}

static MlirValue as_float(HyRaiser *r, MlirValue x, HyDtype dtype, MlirType type) {
  HyBuilder *b = &r->b;
  if (!hy_dtype_is_float(dtype)) {
    x = mlirTypeIsAIndex(hy_type(x)) ? hy_convert(b, HY_ARITH_INDEX_CAST, x, hy_int_type(b, 64)) : x;
    return hy_convert(b, hy_dtype_is_signed(dtype) ? HY_ARITH_SITOFP : HY_ARITH_UITOFP, x, type);
  }
  if (!mlirTypeEqual(hy_type(x), type) && dtype != HY_FLOAT64)
    x = hy_convert(b, HY_ARITH_EXTF, x, mlirF64TypeGet(b->context));
  return mlirTypeEqual(hy_type(x), type) ? x : hy_convert(b, HY_ARITH_TRUNCF, x, type);
}

/* A signless integer takes what fits it with either sign. */
static MlirValue as_integer(HyRaiser *r, const Parameter *parameter, MlirValue x, HyDtype dtype, MlirType type) {
  if (mlirTypeEqual(hy_type(x), type))
    return x;
  MlirValue index = hy_cast_to_index(r, x, !hy_dtype_is_signed(dtype));
  int bits = hy_bits(type);
  int64_t known = 0;
  if (bits < 64) {
    const char *message = hy_format(r->arena, "{} does not fit the %d bits of argument %d", bits,
                                    (int)mlirBlockArgumentGetArgNumber(parameter->old));
    hy_require(r, HY_SGE, index, hy_known_index(r, -((int64_t)1 << (bits - 1))), message);
    hy_require(r, HY_SLT, index, hy_known_index(r, (int64_t)1 << bits), message);
  }
  if (mlirTypeIsAIndex(type))
    return index;
  return hy_constant_int(index, &known) ? hy_shared_constant(r, type, mlirIntegerAttrGet(type, known))
                                        : hy_convert(&r->b, HY_ARITH_INDEX_CAST, index, type);
}

static void bind_number(HyRaiser *r, const Parameter *parameter) {
  const HyArgument *given = parameter->given;
  HyDtype dtype;
  is_number(given, &dtype);
  MlirValue x = parameter->value;
  if (given->kind == HY_ARGUMENT_TENSOR)
    x = hy_read_element(r, hy_whole(r, x), NULL, hy_type_of_dtype(r->b.context, dtype));
  if (given->kind == HY_ARGUMENT_CONSTANT)
    x = dtype == HY_FLOAT64 ? hy_float(&r->b, mlirF64TypeGet(r->b.context), given->constant.real)
                            : hy_known_index(r, given->constant.integer);
  dtype = mlirTypeIsAIndex(hy_type(x)) ? HY_INT64 : dtype;
  MlirType type = hy_number_type(hy_type(parameter->old));
  hy_bind_value(r, parameter->old,
                hy_is_float(type) ? as_float(r, x, dtype, type) : as_integer(r, parameter, x, dtype, type));
}

/* True if the elements lie in order, and the old type does not say otherwise. */
static bool is_dense(const Parameter *parameter) {
  const HyArgument *given = parameter->given, *declared = &parameter->declared;
  int64_t stride = 1;
  for (int axis = given->rank - 1; axis >= 0; axis--) {
    if (given->is_strided && (stride == HY_DYNAMIC || given->strides[axis] != stride))
      return false;
    if (declared->is_strided && declared->strides[axis] != HY_DYNAMIC && declared->strides[axis] != stride)
      return false;
    if (stride == HY_DYNAMIC || given->sizes[axis] == HY_DYNAMIC ||
        __builtin_mul_overflow(stride, given->sizes[axis], &stride))
      stride = HY_DYNAMIC;
  }
  return true;
}

/* The old function relies on its own names for sizes, whatever the caller calls them. */
static void check_named_sizes(Signature *signature, const Parameter *parameter, int axis) {
  HyRaiser *r = signature->r;
  const char *name = parameter->declared.size_names[axis], *own = parameter->given->size_names[axis];
  for (const Parameter *first = signature->parameters.items; name && first <= parameter; first++)
    for (int other = 0; other < (first == parameter ? axis : first->declared.rank); other++) {
      if (!first->declared.size_names[other] || strcmp(first->declared.size_names[other], name) != 0)
        continue;
      if (!own || !first->given->size_names[other] || strcmp(first->given->size_names[other], own) != 0)
        hy_require(r, HY_EQ, hy_memory_of(r, parameter->old)->sizes[axis], hy_memory_of(r, first->old)->sizes[other],
                   "this size is {}, but an earlier one of the same name is {}");
      return;
    }
}

static void bind_arguments(Signature *signature) {
  HyRaiser *r = signature->r;
  HY_EACH (parameter, signature->parameters) {
    r->b.location = mlirValueGetLocation(parameter->old);
    MlirLocation named = hy_location_name(r->b.location)
                             ? r->b.location
                             : mlirLocationNameGet(r->b.context, hy_ref(parameter->name), r->b.location);
    if (parameter->given->kind != HY_ARGUMENT_CONSTANT)
      parameter->value = mlirBlockAddArgument(r->b.block, type_of_argument(r->b.context, parameter->given), named);
    if (parameter->declared.kind != HY_ARGUMENT_TENSOR)
      continue;
    HyMemory *whole = hy_whole(r, parameter->value);
    whole->is_dense = is_dense(parameter);
    whole->offset = parameter->offset;
    hy_bind_memory(r, parameter->old, whole);
  }
  HY_EACH (parameter, signature->parameters) {
    r->b.location = mlirValueGetLocation(parameter->old);
    if (parameter->declared.kind != HY_ARGUMENT_TENSOR)
      bind_number(r, parameter);
    for (int axis = 0; axis < parameter->declared.rank; axis++)
      check_named_sizes(signature, parameter, axis);
  }
}

/* Results */

static bool is_allocation(MlirOperation op) {
  return hy_is(op, HY_MEMREF_ALLOC) || hy_is(op, HY_MEMREF_ALLOCA) || hy_is(op, HY_HYBRID_ALLOCATE) ||
         hy_is(op, HY_HYBRID_OUTPUT_TENSOR);
}

static void find_outputs(HyRaiser *r, MlirOperation end) {
  for (int i = 0; i < hy_operand_count(end); i++) {
    MlirValue returned = hy_operand(end, i);
    while (hy_is(hy_definer(returned), HY_MEMREF_CAST))
      returned = hy_operand(hy_definer(returned), 0);
    MlirOperation op = hy_definer(returned);
    if ((hy_is(op, HY_MEMREF_EXPAND_SHAPE) || hy_is(op, HY_MEMREF_COLLAPSE_SHAPE)) &&
        mlirShapedTypeHasStaticShape(hy_type(returned)) && hy_rank(returned) <= HY_MAX_RANK &&
        mlirShapedTypeHasStaticShape(hy_type(hy_operand(op, 0))) &&
        hy_number_type(hy_element_type(hy_type(returned))).ptr)
      op = hy_definer(hy_operand(op, 0));
    if (is_allocation(op) && !hy_map_get(&r->outputs, op.ptr))
      hy_map_put(r->arena, &r->outputs, op.ptr, returned.ptr);
  }
}

/* An argument or an output is returned as it is. Any other memref, and a number, is copied to a new output. */
static MlirValue raise_result(HyRaiser *r, MlirValue old) {
  const HyMemory *memory = hy_memory_of(r, old);
  if (memory && memory->kind == HY_MEMORY_WHOLE && !hy_is(hy_definer(memory->value), HY_HYBRID_ALLOCATE))
    return memory->value;
  MlirType element = hy_number_type(hy_element_type(hy_type(old)));
  MlirType stored = mlirTypeIsAIndex(element) ? hy_int_type(&r->b, 64) : element;
  const HyMemory *output = hy_declare(r, HY_HYBRID_OUTPUT_TENSOR, "result", stored, memory ? memory->rank : 0,
                                      memory ? memory->sizes : NULL);
  if (memory)
    hy_copy_memory(r, memory, output, element);
  else
    hy_write_element(r, output, NULL, hy_raised(r, old));
  return output->value;
}

typedef HY_LIST(MlirNamedAttribute) Entries;

static void add_entry(HyRaiser *r, Entries *entries, const char *name, MlirAttribute value) {
  HY_PUSH(r->arena, entries, mlirNamedAttributeGet(mlirIdentifierGet(r->b.context, hy_ref(name)), value));
}

static Entries describe_dtype(HyRaiser *r, HyDtype dtype) {
  Entries entries = {0};
  if (hy_dtype_is_unsigned(dtype))
    add_entry(r, &entries, HY_ATTR_DTYPE, hy_string_attr(&r->b, hy_dtype_name(dtype)));
  return entries;
}

static bool is_stored_to(HyRaiser *r, MlirValue tensor) {
  HyOps users = hy_users(r->arena, tensor);
  HY_EACH (user, users)
    if (hy_is(*user, HY_HYBRID_STORE) && hy_same(hy_operand(*user, 1), tensor))
      return true;
  return false;
}

static MlirAttribute describe_argument(HyRaiser *r, const Parameter *parameter) {
  const HyArgument *given = parameter->given;
  Entries entries = describe_dtype(r, given->dtype);
  MlirAttribute names[HY_MAX_RANK];
  bool has_names = false;
  for (int axis = 0; axis < given->rank; axis++) {
    names[axis] = hy_string_attr(&r->b, given->size_names[axis] ? given->size_names[axis] : "");
    has_names |= given->size_names[axis] != NULL;
  }
  if (has_names)
    add_entry(r, &entries, HY_ATTR_SIZES, mlirArrayAttrGet(r->b.context, given->rank, names));
  int position = (int)mlirBlockArgumentGetArgNumber(parameter->old);
  if (is_stored_to(r, parameter->value) ||
      (parameter->declared.kind == HY_ARGUMENT_TENSOR &&
       hy_signature_attr(r->old, HY_ATTR_ARG_ATTRS, position, HY_ATTR_WRITTEN).ptr))
    add_entry(r, &entries, HY_ATTR_WRITTEN, mlirUnitAttrGet(r->b.context));
  return mlirDictionaryAttrGet(r->b.context, entries.count, entries.items);
}

typedef struct Side {
  HY_LIST(MlirType) types;
  HY_LIST(MlirAttribute) attributes;
} Side;

static void set_side(HyRaiser *r, const char *name, const Side *side) {
  HY_EACH (entries, side->attributes)
    if (mlirDictionaryAttrGetNumElements(*entries))
      hy_set_attr(r->function, name, mlirArrayAttrGet(r->b.context, side->attributes.count, side->attributes.items));
}

static bool finish(Signature *signature, MlirOperation end) {
  HyRaiser *r = signature->r;
  Side inputs = {0}, results = {0};
  HyValues returned = {0};
  for (int i = 0; i < hy_operand_count(end); i++) {
    MlirValue old = hy_operand(end, i);
    HyDtype dtype;
    if (!hy_read_dtype(hy_element_type(hy_type(old)), hy_signature_attr(r->old, HY_ATTR_RES_ATTRS, i, HY_ATTR_DTYPE),
                       &dtype) ||
        (hy_memory_of(r, old) && hy_memory_of(r, old)->rank > HY_MAX_RANK))
      return hy_refuse_op(end, "a kernel cannot return a value of this type or with these attributes");
    Entries entries = describe_dtype(r, dtype);
    HY_PUSH(r->arena, &returned, raise_result(r, old));
    HY_PUSH(r->arena, &results.types, hy_type(returned.items[i]));
    HY_PUSH(r->arena, &results.attributes, mlirDictionaryAttrGet(r->b.context, entries.count, entries.items));
  }
  hy_build(&r->b, HY_FUNC_RETURN, (HyOpParts){.operands = {returned.items, returned.count}});
  HY_EACH (parameter, signature->parameters)
    if (parameter->value.ptr) {
      HY_PUSH(r->arena, &inputs.types, hy_type(parameter->value));
      HY_PUSH(r->arena, &inputs.attributes, describe_argument(r, parameter));
    }
  MlirType type = mlirFunctionTypeGet(r->b.context, inputs.types.count, inputs.types.items, results.types.count,
                                      results.types.items);
  hy_set_attr(r->function, HY_ATTR_FUNCTION_TYPE, mlirTypeAttrGet(type));
  set_side(r, HY_ATTR_ARG_ATTRS, &inputs);
  set_side(r, HY_ATTR_RES_ATTRS, &results);
  return true;
}

static void erase_unused(HyRaiser *r) {
  HyOps ops = hy_collect(r->arena, r->function, NULL);
  for (int i = ops.count - 1; i >= 0; i--) {
    MlirOperation op = ops.items[i];
    if ((hy_is_pure(op) || hy_is(op, HY_HYBRID_LOAD)) && !hy_is(op, HY_HYBRID_CHECK_INDEX) &&
        !hy_is_used(hy_result(op)))
      hy_erase(op);
  }
}

/* An output that is declared between two loops would keep them from fusing. */
static void declare_outputs_first(HyRaiser *r) {
  MlirOperation first = mlirBlockGetFirstOperation(hy_body(r->function));
  while (!hy_region_count(first) && hy_next(first).ptr)
    first = hy_next(first);
  HyOps outputs = hy_collect(r->arena, r->function, HY_HYBRID_OUTPUT_TENSOR);
  HY_EACH (output, outputs)
    hy_hoist_value(hy_result(*output), first);
}

static bool is_standard(HyArena *arena, MlirOperation function) {
  HyOps ops = hy_collect(arena, function, NULL);
  HY_EACH (op, ops)
    if (hy_name_starts(*op, "hybrid.") && !hy_is(*op, HY_HYBRID_CHECK))
      return false;
  return true;
}

MlirOperation hy_raise_function(HyArena *arena, MlirOperation old, HyImport *import, bool had_tensors) {
  HyRaiser r = {arena, hy_before(arena, old), old, .had_tensors = had_tensors, .is_standard = is_standard(arena, old)};
  Signature signature = {&r, import};
  if (!read_parameters(&signature))
    return HY_NO_OP;
  HyOpParts parts = {.attributes = HY_ATTRS({HY_ATTR_SYM_NAME, hy_attr(old, HY_ATTR_SYM_NAME)},
                                            {HY_ATTR_FUNCTION_TYPE, hy_attr(old, HY_ATTR_FUNCTION_TYPE)}),
                     .regions = 1};
  r.function = hy_build(&r.b, HY_FUNC_FUNC, parts);
  hy_copy_discardable_attributes(old, r.function);
  hy_remove_attr(r.function, HY_GUESSED_SIZES);
  hy_remove_attr(r.function, HY_ATTR_EMIT_C_INTERFACE);
  r.b = hy_at_start(arena, hy_add_block(r.function, 0, (HyTypeSpan){0}));
  bind_arguments(&signature);
  MlirOperation end = mlirBlockGetTerminator(hy_body(old));
  find_outputs(&r, end);
  if (!hy_raise_block(&r, hy_body(old)) ||
      !(hy_is(end, HY_FUNC_RETURN) ? finish(&signature, end) : hy_refuse_op(end, "a kernel must end with 'return'"))) {
    hy_erase(r.function);
    return HY_NO_OP;
  }
  erase_unused(&r);
  declare_outputs_first(&r);
  return r.function;
}
