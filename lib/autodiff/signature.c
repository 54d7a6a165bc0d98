#include "autodiff/signature.h"

#include "autodiff/steps.h"
#include "ir/diagnostics.h"

typedef struct Parameters {
  HY_LIST(MlirType) types;
  HY_LIST(MlirAttribute) attributes;
} Parameters;

static bool holds_floats(MlirValue value) {
  return mlirTypeIsAMemRef(hy_type(value)) && hy_is_float(hy_type(value));
}

HyVjpRequest hy_whole_request(HyArena *arena, MlirOperation function) {
  HyVjpRequest request = {0};
  for (int i = 0; i < mlirBlockGetNumArguments(hy_body(function)); i++)
    if (holds_floats(mlirBlockGetArgument(hy_body(function), i)))
      HY_PUSH(arena, &request.wanted, i);
  MlirOperation end = mlirBlockGetTerminator(hy_body(function));
  for (int i = 0; i < hy_operand_count(end); i++)
    if (holds_floats(hy_operand(end, i)))
      HY_PUSH(arena, &request.seeds, (HyCompanion){i});
  return request;
}

const char *hy_companion_name(HyArena *arena, const HyVjpRequest *request, int position) {
  bool is_seed = position < request->seeds.count;
  HyCompanions all = is_seed ? request->seeds : request->saved;
  int tensor = all.items[is_seed ? position : position - request->seeds.count].tensor;
  const char *stem = is_seed ? "dout" : "out";
  if (tensor < 0)
    return hy_format(arena, "%s_argument%d", stem, ~tensor);
  return all.count == 1 ? stem : hy_format(arena, "%s%d", stem, tensor);
}

/* What `hybrid.sizes` calls a size of an argument, or of an output that takes it from one; null if nothing. */
static MlirAttribute size_name(HyBuilder *b, MlirOperation function, MlirValue tensor, int64_t axis) {
  if (hy_static_size(tensor, (int)axis) >= 0)
    return (MlirAttribute){NULL};
  if (hy_definer(tensor).ptr) {
    MlirOperation size = hy_definer(hy_size(b, tensor, (int)axis));
    bool is_read = hy_is(size, HY_MEMREF_DIM) && hy_constant_int(hy_operand(size, 1), &axis);
    return is_read ? size_name(b, function, hy_operand(size, 0), axis) : (MlirAttribute){NULL};
  }
  MlirAttribute names =
      hy_signature_attr(function, "arg_attrs", (int)mlirBlockArgumentGetArgNumber(tensor), HY_ATTR_SIZES);
  bool is_named = names.ptr && mlirAttributeIsAArray(names) && mlirArrayAttrGetNumElements(names) > axis;
  return is_named ? mlirArrayAttrGetElement(names, axis) : (MlirAttribute){NULL};
}

static MlirAttribute dictionary(HyBuilder *b, HyAttrSpan entries) {
  MlirNamedAttribute *named = HY_NEW(b->arena, MlirNamedAttribute, entries.count);
  int count = 0;
  for (int i = 0; i < entries.count; i++)
    if (entries.items[i].value.ptr)
      named[count++] =
          mlirNamedAttributeGet(mlirIdentifierGet(b->context, hy_ref(entries.items[i].name)), entries.items[i].value);
  return mlirDictionaryAttrGet(b->context, count, named);
}

static void add_companion(HyBuilder *b, MlirOperation function, HyCompanion companion, Parameters *parameters) {
  MlirBlock body = hy_body(function);
  MlirValue tensor = companion.tensor < 0 ? mlirBlockGetArgument(body, ~companion.tensor)
                                          : hy_operand(mlirBlockGetTerminator(body), companion.tensor);
  MlirAttribute *names = HY_NEW(b->arena, MlirAttribute, hy_rank(tensor));
  bool has_names = false;
  for (int axis = 0; !companion.type.ptr && axis < hy_rank(tensor); axis++) {
    MlirAttribute name = size_name(b, function, tensor, axis);
    names[axis] = name.ptr ? name : hy_string_attr(b, "");
    has_names |= name.ptr != NULL;
  }
  MlirAttribute sizes = has_names ? mlirArrayAttrGet(b->context, hy_rank(tensor), names) : (MlirAttribute){NULL};
  HY_PUSH(b->arena, &parameters->types,
          companion.type.ptr ? companion.type : hy_contiguous_like(b->arena, tensor, hy_element_type(hy_type(tensor))));
  HY_PUSH(b->arena, &parameters->attributes, dictionary(b, HY_ATTRS({HY_ATTR_SIZES, sizes})));
}

MlirOperation hy_declare_gradient(HyArena *arena, MlirOperation function, const HyVjpRequest *request) {
  HyBuilder b = hy_after(arena, function);
  MlirBlock body = hy_body(function);
  int count = (int)mlirBlockGetNumArguments(body);
  Parameters parameters = {0};
  for (int i = 0; i < count; i++) {
    HyAttrSpan kept = HY_ATTRS({HY_ATTR_DTYPE, hy_signature_attr(function, "arg_attrs", i, HY_ATTR_DTYPE)},
                               {HY_ATTR_SIZES, hy_signature_attr(function, "arg_attrs", i, HY_ATTR_SIZES)});
    HY_PUSH(arena, &parameters.types, hy_type(mlirBlockGetArgument(body, i)));
    HY_PUSH(arena, &parameters.attributes, dictionary(&b, kept));
  }
  HY_EACH (seed, request->seeds)
    add_companion(&b, function, *seed, &parameters);
  HY_EACH (saved, request->saved)
    add_companion(&b, function, *saved, &parameters);
  MlirType *results = HY_NEW(arena, MlirType, request->wanted.count);
  for (int i = 0; i < request->wanted.count; i++) {
    MlirValue argument = mlirBlockGetArgument(body, request->wanted.items[i]);
    results[i] = hy_contiguous_like(arena, argument, hy_element_type(hy_type(argument)));
  }
  MlirType type =
      mlirFunctionTypeGet(b.context, parameters.types.count, parameters.types.items, request->wanted.count, results);
  HyAttrSpan attributes = HY_ATTRS(
      {HY_ATTR_SYM_NAME, hy_string_attr(&b, hy_format(arena, "%s_vjp", hy_text_attr(function, HY_ATTR_SYM_NAME)))},
      {HY_ATTR_FUNCTION_TYPE, mlirTypeAttrGet(type)},
      {HY_ATTR_ARG_ATTRS, mlirArrayAttrGet(b.context, parameters.attributes.count, parameters.attributes.items)});
  MlirOperation gradient = hy_build(&b, HY_FUNC_FUNC, (HyOpParts){.attributes = attributes, .regions = 1});
  MlirBlock entry = hy_add_block(gradient, 0, (HyTypeSpan){0});
  for (int i = 0; i < parameters.types.count; i++)
    mlirBlockAddArgument(entry, parameters.types.items[i],
                         i < count
                             ? mlirValueGetLocation(mlirBlockGetArgument(body, i))
                             : mlirLocationNameGet(b.context, hy_ref(hy_companion_name(arena, request, i - count)),
                                                   hy_unnamed(b.location)));
  return gradient;
}
