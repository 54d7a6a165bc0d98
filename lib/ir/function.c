#include "ir/function.h"

MlirValue hy_function_argument(MlirOperation function, int position) {
  return mlirBlockGetArgument(hy_body(function), position);
}

int hy_function_argument_count(MlirOperation function) {
  return (int)mlirBlockGetNumArguments(hy_body(function));
}

static MlirAttribute with_entry(HyArena *arena, MlirAttribute dictionary, const char *name, MlirAttribute value) {
  MlirContext context = mlirAttributeGetContext(dictionary);
  MlirIdentifier key = mlirIdentifierGet(context, hy_ref(name));
  HY_LIST(MlirNamedAttribute) entries = {0};
  for (int i = 0; i < mlirDictionaryAttrGetNumElements(dictionary); i++)
    if (!mlirIdentifierEqual(mlirDictionaryAttrGetElement(dictionary, i).name, key))
      HY_PUSH(arena, &entries, mlirDictionaryAttrGetElement(dictionary, i));
  if (value.ptr)
    HY_PUSH(arena, &entries, mlirNamedAttributeGet(key, value));
  return mlirDictionaryAttrGet(context, entries.count, entries.items);
}

void hy_set_argument_attr(HyArena *arena, MlirOperation function, int position, const char *name, MlirAttribute value) {
  MlirContext context = mlirOperationGetContext(function);
  MlirAttribute old = hy_attr(function, HY_ATTR_ARG_ATTRS);
  int count = hy_function_argument_count(function);
  MlirAttribute *all = HY_NEW(arena, MlirAttribute, count);
  for (int i = 0; i < count; i++)
    all[i] = old.ptr && i < mlirArrayAttrGetNumElements(old) ? mlirArrayAttrGetElement(old, i)
                                                             : mlirDictionaryAttrGet(context, 0, NULL);
  all[position] = with_entry(arena, all[position], name, value);
  hy_set_attr(function, HY_ATTR_ARG_ATTRS, mlirArrayAttrGet(context, count, all));
}

void hy_retype_function(HyArena *arena, MlirOperation function, const char *suffix) {
  MlirOperation end = mlirBlockGetTerminator(hy_body(function));
  HY_LIST(MlirType) inputs = {0}, results = {0};
  for (int i = 0; i < hy_function_argument_count(function); i++)
    HY_PUSH(arena, &inputs, hy_type(hy_function_argument(function, i)));
  for (int i = 0; i < hy_operand_count(end); i++)
    HY_PUSH(arena, &results, hy_type(hy_operand(end, i)));
  MlirType type =
      mlirFunctionTypeGet(mlirOperationGetContext(function), inputs.count, inputs.items, results.count, results.items);
  hy_set_attr(function, HY_ATTR_FUNCTION_TYPE, mlirTypeAttrGet(type));
  const char *name = hy_format(arena, "%s%s", hy_text_attr(function, HY_ATTR_SYM_NAME), suffix);
  hy_set_text_attr(function, HY_ATTR_SYM_NAME, name);
}
