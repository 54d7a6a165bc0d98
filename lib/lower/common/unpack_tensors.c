/* Needs: entry points and placed temporaries.
 * Leaves: calls that pass each tensor as a `noalias` pointer, with the sizes and strides that its type leaves open.
 * `noalias` is true because it speaks only of memory that is written, and a written tensor overlaps no other.
 *
 *   func @f(%x: memref<?x8xf32>)    =>    func @f(%x: !llvm.ptr {llvm.noalias}, %rows)
 */
#include "ir/clone.h"
#include "lower/common/passes.h"
#include "lower/common/view.h"

typedef HY_LIST(MlirValue *) Places;

/* Where the view holds what a call must pass, in order. */
static Places open_parts(HyArena *arena, MlirValue tensor, HyView *view) {
  Places places = {0};
  HY_PUSH(arena, &places, &view->pointer);
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    if (hy_static_size(tensor, axis) < 0)
      HY_PUSH(arena, &places, &view->sizes[axis]);
    if (hy_stride_is_free(tensor, axis))
      HY_PUSH(arena, &places, &view->strides[axis]);
  }
  return places;
}

static void unpack_arguments(HyArena *arena, MlirOperation function) {
  MlirBlock body = hy_body(function);
  HyBuilder b = hy_at_start(arena, body);
  MlirAttribute plain = mlirDictionaryAttrGet(b.context, 0, NULL);
  MlirAttribute unshared = hy_parse_attr(&b, "{llvm.noalias}");
  HY_LIST(MlirAttribute) attributes = {0};
  intptr_t old_count = mlirBlockGetNumArguments(body);
  for (intptr_t i = 0; i < old_count; i++) {
    MlirValue old = mlirBlockGetArgument(body, i);
    MlirLocation location = mlirValueGetLocation(old);
    if (!mlirTypeIsAMemRef(hy_type(old))) {
      mlirValueReplaceAllUsesOfWith(old, mlirBlockAddArgument(body, hy_type(old), location));
      HY_PUSH(arena, &attributes, plain);
      continue;
    }
    HyView view = hy_new_view(arena, old);
    Places places = open_parts(arena, old, &view);
    for (int part = 0; part < places.count; part++) {
      *places.items[part] = mlirBlockAddArgument(body, part ? hy_int_type(&b, 64) : hy_pointer_type(&b), location);
      HY_PUSH(arena, &attributes, part ? plain : unshared);
    }
    mlirValueReplaceAllUsesOfWith(old, hy_view_tensor(&b, old, view));
  }
  for (intptr_t i = old_count - 1; i >= 0; i--)
    mlirBlockEraseArgument(body, (unsigned)i);
  hy_update_function_type(arena, function);
  hy_set_attr(function, HY_ATTR_ARG_ATTRS, mlirArrayAttrGet(b.context, attributes.count, attributes.items));
}

static bool unpack_operands(HyArena *arena, MlirOperation call) {
  HyValues operands = {0};
  for (int i = 0; i < hy_operand_count(call); i++) {
    MlirValue operand = hy_operand(call, i);
    HyView view;
    if (!mlirTypeIsAMemRef(hy_type(operand))) {
      HY_PUSH(arena, &operands, operand);
    } else if (hy_view_of(arena, operand, &view)) {
      Places places = open_parts(arena, operand, &view);
      HY_EACH (place, places)
        HY_PUSH(arena, &operands, **place);
    } else {
      return false;
    }
  }
  mlirOperationSetOperands(call, operands.count, operands.items);
  return true;
}

/* False, with an error, if the tensor beneath has no address. */
static bool unpack_collapsed(HyArena *arena, MlirOperation op) {
  HyView whole;
  if (!hy_view_of(arena, hy_operand(op, 0), &whole))
    return false;
  HyBuilder b = hy_before(arena, op);
  HyView view = hy_new_view(arena, hy_result(op));
  view.pointer = whole.pointer;
  hy_replace(op, hy_view_tensor(&b, hy_result(op), view));
  return true;
}

static bool is_static(MlirValue tensor) {
  for (int axis = 0; axis < hy_rank(tensor); axis++)
    if (hy_static_size(tensor, axis) < 0 || hy_stride_is_free(tensor, axis))
      return false;
  return true;
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps functions = hy_collect(arena, module, HY_FUNC_FUNC);
  HY_EACH (function, functions)
    if (hy_body(*function).ptr)
      unpack_arguments(arena, *function);
  HyOps collapsed = hy_collect(arena, module, HY_MEMREF_COLLAPSE_SHAPE);
  HY_EACH (op, collapsed)
    if (is_static(hy_result(*op)) && !unpack_collapsed(arena, *op))
      return false;
  HyOps calls = hy_collect(arena, module, HY_FUNC_CALL);
  HY_EACH (call, calls)
    if (!unpack_operands(arena, *call))
      return false;
  return true;
}

const HyPass hy_unpack_tensors = {.name = "hybrid-unpack-tensors",
                                  .summary = "Pass tensors as pointers, sizes and strides",
                                  .anchor = HY_BUILTIN_MODULE,
                                  .run = run};
