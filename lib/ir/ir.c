#include "ir/ir.h"

#include "support/work.h"

#include <string.h>

/* Every pass asks this all the time, so it is where their work is counted. */
bool hy_is(MlirOperation op, const char *name) {
  hy_spend_work(1);
  if (!op.ptr)
    return false;
  MlirStringRef own = mlirIdentifierStr(mlirOperationGetName(op));
  return strncmp(own.data, name, own.length) == 0 && !name[own.length];
}

bool hy_name_starts(MlirOperation op, const char *prefix) {
  if (!op.ptr)
    return false;
  MlirStringRef own = mlirIdentifierStr(mlirOperationGetName(op));
  size_t length = strlen(prefix);
  return own.length >= length && memcmp(own.data, prefix, length) == 0;
}

MlirOperation hy_next(MlirOperation op) {
  return op.ptr ? mlirOperationGetNextInBlock(op) : op;
}

MlirOperation hy_parent(MlirOperation op) {
  hy_count_work(1);
  return mlirOperationGetParentOperation(op);
}

MlirValue hy_operand(MlirOperation op, int position) {
  HY_ASSERT(position >= 0 && position < hy_operand_count(op));
  return mlirOperationGetOperand(op, position);
}

int hy_operand_count(MlirOperation op) {
  return (int)mlirOperationGetNumOperands(op);
}

MlirValue hy_result(MlirOperation op) {
  HY_ASSERT(hy_result_count(op) > 0);
  return mlirOperationGetResult(op, 0);
}

int hy_result_count(MlirOperation op) {
  return (int)mlirOperationGetNumResults(op);
}

int hy_region_count(MlirOperation op) {
  return (int)mlirOperationGetNumRegions(op);
}

MlirBlock hy_block(MlirOperation op, int region) {
  return mlirRegionGetFirstBlock(mlirOperationGetRegion(op, region));
}

MlirBlock hy_body(MlirOperation op) {
  return hy_block(op, 0);
}

bool hy_contains(MlirOperation outer, MlirOperation inner) {
  while (inner.ptr && inner.ptr != outer.ptr)
    inner = hy_parent(inner);
  return inner.ptr != NULL;
}

MlirOperation hy_enclosing(MlirOperation op, const char *name) {
  while (op.ptr && !hy_is(op, name))
    op = hy_parent(op);
  return op;
}

static void collect(HyArena *arena, MlirOperation root, const char *name, HyOps *found) {
  for (int region = 0; region < hy_region_count(root); region++)
    for (MlirBlock block = hy_block(root, region); block.ptr; block = mlirBlockGetNextInRegion(block))
      HY_EACH_OP (op, block) {
        if (!name || hy_is(op, name))
          HY_PUSH(arena, found, op);
        collect(arena, op, name, found);
      }
}

HyOps hy_collect(HyArena *arena, MlirOperation root, const char *name) {
  HyOps found = {0};
  collect(arena, root, name, &found);
  return found;
}

bool hy_same_form(MlirOperation a, MlirOperation b) {
  if (mlirOperationGetName(a).ptr != mlirOperationGetName(b).ptr || hy_operand_count(a) != hy_operand_count(b) ||
      !mlirTypeEqual(hy_type(hy_result(a)), hy_type(hy_result(b))) ||
      mlirOperationGetNumAttributes(a) != mlirOperationGetNumAttributes(b))
    return false;
  for (int i = 0; i < mlirOperationGetNumAttributes(a); i++)
    if (!mlirAttributeEqual(mlirOperationGetAttribute(a, i).attribute, mlirOperationGetAttribute(b, i).attribute))
      return false;
  return true;
}

void hy_erase(MlirOperation op) {
  for (int i = 0; i < hy_result_count(op); i++)
    HY_ASSERT(!hy_is_used(mlirOperationGetResult(op, i)));
  mlirOperationDestroy(op);
}

void hy_replace(MlirOperation op, MlirValue value) {
  mlirValueReplaceAllUsesOfWith(hy_result(op), value);
  hy_erase(op);
}

MlirAttribute hy_attr(MlirOperation op, const char *name) {
  return mlirOperationGetAttributeByName(op, hy_ref(name));
}

bool hy_has_attr(MlirOperation op, const char *name) {
  return hy_attr(op, name).ptr != NULL;
}

int64_t hy_int_attr(MlirOperation op, const char *name, int64_t otherwise) {
  MlirAttribute value = hy_attr(op, name);
  return value.ptr && mlirAttributeIsAInteger(value) ? mlirIntegerAttrGetValueInt(value) : otherwise;
}

const char *hy_text_attr(MlirOperation op, const char *name) {
  MlirAttribute value = hy_attr(op, name);
  if (!value.ptr || !mlirAttributeIsAString(value))
    return NULL;
  MlirStringRef text = mlirStringAttrGetValue(value);
  return text.length ? text.data : "";
}

typedef struct Printout {
  HyArena arena;
  const char *text;
} Printout;

static void print_part(MlirStringRef part, void *context) {
  Printout *printout = context;
  printout->text = hy_format(&printout->arena, "%s%.*s", printout->text, (int)part.length, part.data);
}

bool hy_attr_says(MlirOperation op, const char *name, const char *text) {
  Printout printout = {.text = ""};
  if (hy_has_attr(op, name))
    mlirAttributePrint(hy_attr(op, name), print_part, &printout);
  bool says = strstr(printout.text, text) != NULL;
  hy_arena_free(&printout.arena);
  return says;
}

void hy_set_attr(MlirOperation op, const char *name, MlirAttribute value) {
  mlirOperationSetAttributeByName(op, hy_ref(name), value);
}

void hy_set_int_attr(MlirOperation op, const char *name, int64_t value) {
  hy_set_attr(op, name, mlirIntegerAttrGet(mlirIntegerTypeGet(mlirOperationGetContext(op), 64), value));
}

void hy_set_text_attr(MlirOperation op, const char *name, const char *text) {
  hy_set_attr(op, name, mlirStringAttrGet(mlirOperationGetContext(op), hy_ref(text)));
}

void hy_set_flag(MlirOperation op, const char *name) {
  hy_set_attr(op, name, mlirUnitAttrGet(mlirOperationGetContext(op)));
}

void hy_remove_attr(MlirOperation op, const char *name) {
  mlirOperationRemoveAttributeByName(op, hy_ref(name));
}

MlirAttribute hy_signature_attr(MlirOperation function, const char *list, int position, const char *name) {
  MlirAttribute dictionaries = hy_attr(function, list);
  if (!dictionaries.ptr)
    return dictionaries;
  return mlirDictionaryAttrGetElementByName(mlirArrayAttrGetElement(dictionaries, position), hy_ref(name));
}

MlirType hy_type(MlirValue value) {
  return mlirValueGetType(value);
}

MlirOperation hy_definer(MlirValue value) {
  return mlirValueIsAOpResult(value) ? mlirOpResultGetOwner(value) : HY_NO_OP;
}

MlirOperation hy_owner(MlirValue value) {
  return mlirValueIsAOpResult(value) ? mlirOpResultGetOwner(value)
                                     : mlirBlockGetParentOperation(mlirBlockArgumentGetOwner(value));
}

bool hy_defined_in(MlirValue value, MlirOperation op) {
  MlirOperation definer = hy_definer(value);
  return hy_contains(op, definer.ptr ? hy_parent(definer) : hy_owner(value));
}

bool hy_is_used(MlirValue value) {
  return !mlirOpOperandIsNull(mlirValueGetFirstUse(value));
}

HyOps hy_users(HyArena *arena, MlirValue value) {
  HyOps users = {0};
  for (MlirOpOperand use = mlirValueGetFirstUse(value); !mlirOpOperandIsNull(use); use = mlirOpOperandGetNextUse(use))
    HY_PUSH(arena, &users, mlirOpOperandGetOwner(use));
  return users;
}

bool hy_constant_int(MlirValue value, int64_t *constant) {
  MlirOperation op = hy_definer(value);
  if (!hy_is(op, HY_ARITH_CONSTANT))
    return false;
  MlirAttribute attribute = hy_attr(op, HY_ATTR_VALUE);
  if (!mlirAttributeIsAInteger(attribute) || hy_bits(hy_type(value)) > 64)
    return false;
  *constant = mlirIntegerAttrGetValueInt(attribute);
  if (hy_bits(hy_type(value)) == 1)
    *constant &= 1;
  return true;
}

MlirType hy_element_type(MlirType type) {
  return mlirTypeIsAShaped(type) ? mlirShapedTypeGetElementType(type) : type;
}

int hy_lanes(MlirType type) {
  return mlirTypeIsAVector(type) ? (int)mlirShapedTypeGetDimSize(type, 0) : 1;
}

MlirType hy_vector_type(MlirType element, int lanes) {
  return mlirVectorTypeGet(1, &(int64_t){lanes}, element);
}

MlirType hy_shaped_like(MlirType element, MlirType model) {
  return mlirTypeIsAVector(model) ? hy_vector_type(element, hy_lanes(model)) : element;
}

/* A memref's element may itself be a vector. */
static MlirType scalar_type(MlirType type) {
  return hy_element_type(hy_element_type(type));
}

bool hy_is_float(MlirType type) {
  return mlirTypeIsAFloat(scalar_type(type));
}

int hy_bits(MlirType type) {
  type = scalar_type(type);
  if (mlirTypeIsAFloat(type))
    return (int)mlirFloatTypeGetWidth(type);
  return mlirTypeIsAInteger(type) ? (int)mlirIntegerTypeGetWidth(type) : 64;
}

int hy_bytes(MlirType type) {
  return (hy_bits(type) + 7) / 8;
}

int hy_rank(MlirValue tensor) {
  return (int)mlirShapedTypeGetRank(hy_type(tensor));
}

int64_t hy_static_size(MlirValue tensor, int axis) {
  HY_ASSERT(axis >= 0 && axis < hy_rank(tensor));
  int64_t size = mlirShapedTypeGetDimSize(hy_type(tensor), axis);
  return mlirShapedTypeIsDynamicSize(size) ? -1 : size;
}

bool hy_static_stride(MlirValue tensor, int axis, int64_t *stride) {
  MlirAttribute layout = mlirMemRefTypeGetLayout(hy_type(tensor));
  if (mlirAttributeIsAStridedLayout(layout)) {
    *stride = mlirStridedLayoutAttrGetStride(layout, axis);
    return !mlirShapedTypeIsDynamicStrideOrOffset(*stride);
  }
  *stride = 1;
  for (int inner = axis + 1; inner < hy_rank(tensor); inner++) {
    int64_t size = hy_static_size(tensor, inner);
    if (size < 0 || __builtin_mul_overflow(*stride, size, stride))
      return false;
  }
  return true;
}
