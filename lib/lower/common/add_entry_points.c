/* Needs: kernels, with no affine operations left.
 * Leaves: the two HyEntry functions of runtime/abi.h, and the kernel as an internal function that takes the HyCall,
 * its arguments and its outputs, and returns nothing. If there are several, their entries end in `_NAME`.
 *
 *   func @f(%x) -> %y {                      hybrid_shapes: gives the size %n
 *     %y = hybrid.output_tensor(%n)    =>    hybrid_run: unpacks the arguments, and calls @f
 *     ...                                    func @f(%call, %x, %y) { ...
 */
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "lower/common/passes.h"
#include "lower/common/view.h"
#include "runtime/abi.h"

#include <stddef.h>

typedef struct Kernel {
  MlirOperation function;
  HyValues slots; /* The arguments, then the returned values. */
  int argument_count;
  const char *suffix;
} Kernel;

static MlirValue slot_field(HyBuilder *b, int slot, size_t offset, int position) {
  MlirValue slots = mlirBlockGetArgument(b->block, 1);
  return hy_field(b, slots, (size_t)slot * sizeof(HySlot) + offset + (size_t)position * sizeof(int64_t));
}

static MlirValue read_slot(HyBuilder *b, int slot, MlirValue model) {
  MlirType type = hy_type(model);
  MlirValue start = slot_field(b, slot, 0, 0);
  if (!mlirTypeIsAMemRef(type))
    return hy_from_storage(b, hy_read(b, start, hy_storage_type(b, type)), type);
  HyView view = hy_new_view(b->arena, model);
  view.pointer = hy_read(b, start, hy_pointer_type(b));
  for (int axis = 0; axis < hy_rank(model); axis++) {
    if (hy_static_size(model, axis) < 0)
      view.sizes[axis] = hy_read(b, slot_field(b, slot, offsetof(HySlot, sizes), axis), hy_int_type(b, 64));
    if (hy_stride_is_free(model, axis))
      view.strides[axis] = hy_read(b, slot_field(b, slot, offsetof(HySlot, strides), axis), hy_int_type(b, 64));
  }
  return hy_view_tensor(b, model, view);
}

static int first_slot_of(const Kernel *kernel, MlirValue value) {
  for (int slot = 0; slot < kernel->slots.count; slot++)
    if (hy_same(kernel->slots.items[slot], value))
      return slot;
  return -1;
}

static HyBuilder add_entry(HyArena *arena, const Kernel *kernel, const char *name) {
  HyBuilder b = hy_before(arena, kernel->function);
  MlirType pointer = hy_pointer_type(&b);
  return hy_at_end(arena, hy_body(hy_add_function(&b, hy_format(arena, "%s%s", name, kernel->suffix),
                                                  HY_TYPES(pointer, pointer), true)));
}

/* True if `op` reads no tensor's data, and what it uses from outside `root` is in the map. */
static bool is_known_early(MlirOperation op, MlirOperation root, const HyMap *map) {
  if (!hy_name_starts(op, "arith.") && !hy_name_starts(op, "math.") && !hy_name_starts(op, "scf.") &&
      !hy_is(op, HY_MEMREF_DIM) && !hy_is(op, HY_HYBRID_CHECK) && !hy_name_starts(op, HY_LLVM_CALL))
    return false;
  for (int i = 0; i < hy_operand_count(op); i++) {
    MlirValue operand = hy_operand(op, i);
    if (!hy_defined_in(operand, root) && hy_same(hy_mapped(map, operand), operand))
      return false;
  }
  for (int region = 0; region < hy_region_count(op); region++) {
    if (!hy_block(op, region).ptr)
      continue;
    HY_EACH_OP (inner, hy_block(op, region))
      if (!is_known_early(inner, root, map))
        return false;
  }
  return true;
}

/* Checks an output's sizes, and maps it to a tensor that has them and no data. */
static bool size_output(HyBuilder *b, MlirOperation output, HyMap *map) {
  MlirValue tensor = hy_result(output);
  HyView view = hy_new_view(b->arena, tensor);
  view.pointer = hy_build_value(b, HY_LLVM_MLIR_ZERO, (HyOpParts){.results = HY_TYPES(hy_pointer_type(b))});
  for (int axis = 0, next = 0; axis < hy_rank(tensor); axis++) {
    if (hy_static_size(tensor, axis) >= 0)
      continue;
    MlirValue original = hy_operand(output, next++);
    MlirValue size = hy_mapped(map, original);
    if (hy_same(size, original)) {
      hy_error(b->location, "the shape of an output must follow from the arguments' shapes and numbers alone");
      return false;
    }
    hy_check(b, hy_cmpi(b, HY_SGE, size, hy_index(b, 0)), "ValueError", "an output cannot have a negative size, {}",
             HY_VALUES(size), 0);
    view.sizes[axis] = hy_resize_integer(b, size, 64);
  }
  MlirValue fits = hy_cmpi(b, HY_SGE, hy_tensor_bytes(b, tensor, &view), hy_i64(b, 0));
  hy_check(b, fits, "MemoryError", "this output is too large for any memory", (HyValueSpan){0}, 0);
  hy_map_value(b->arena, map, tensor, hy_view_tensor(b, tensor, view));
  return true;
}

static void describe_result(HyBuilder *b, const Kernel *kernel, int slot, const HyMap *map) {
  MlirValue tensor = kernel->slots.items[slot];
  int first = first_slot_of(kernel, tensor);
  hy_write(b, hy_i64(b, first < slot ? first : -1), slot_field(b, slot, offsetof(HySlot, same_as), 0));
  HyView view;
  if (!hy_view_of(b->arena, hy_mapped(map, tensor), &view))
    return;
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    hy_write(b, view.sizes[axis], slot_field(b, slot, offsetof(HySlot, sizes), axis));
    hy_write(b, view.strides[axis], slot_field(b, slot, offsetof(HySlot, strides), axis));
  }
}

/* Copies what leads up to the last open size and needs no data, checks included: they guard the sizes' arithmetic. */
static bool add_shapes_entry(HyArena *arena, const Kernel *kernel) {
  HyOps outputs = hy_collect(arena, kernel->function, HY_HYBRID_OUTPUT_TENSOR);
  int left = outputs.count, open_sizes = 0;
  HY_EACH (output, outputs)
    open_sizes += hy_operand_count(*output);
  HyBuilder b = add_entry(arena, kernel, HY_SHAPES_SYMBOL);
  HyMap map = {0};
  for (int slot = 0; slot < kernel->argument_count; slot++)
    hy_map_value(arena, &map, kernel->slots.items[slot], read_slot(&b, slot, kernel->slots.items[slot]));
  for (MlirOperation op = mlirBlockGetFirstOperation(hy_body(kernel->function)); left > 0; op = hy_next(op)) {
    b.location = mlirOperationGetLocation(op);
    if (hy_is(op, HY_HYBRID_OUTPUT_TENSOR)) {
      if (!size_output(&b, op, &map))
        return false;
      left--;
      open_sizes -= hy_operand_count(op);
    } else if (open_sizes > 0 && is_known_early(op, op, &map)) {
      hy_clone(&b, op, &map);
    }
  }
  for (int slot = kernel->argument_count; slot < kernel->slots.count; slot++)
    describe_result(&b, kernel, slot, &map);
  hy_erase_unused(arena, mlirBlockGetParentOperation(b.block));
  return true;
}

/* Moves the kernel's body to a function of the new signature, which the entry point calls. */
static void add_run_entry(HyArena *arena, const Kernel *kernel) {
  HyBuilder entry = add_entry(arena, kernel, HY_RUN_SYMBOL);
  HyValues tensors_and_numbers = {0}, arguments = {0};
  HyTypeList types = {0};
  HY_PUSH(arena, &arguments, mlirBlockGetArgument(entry.block, 0));
  HY_PUSH(arena, &types, hy_pointer_type(&entry));
  for (int slot = 0; slot < kernel->slots.count; slot++) {
    MlirValue value = kernel->slots.items[slot];
    if (first_slot_of(kernel, value) != slot)
      continue;
    HY_PUSH(arena, &tensors_and_numbers, value);
    HY_PUSH(arena, &arguments, read_slot(&entry, slot, value));
    HY_PUSH(arena, &types, hy_type(value));
  }
  /* The suffix keeps a kernel named `exp` apart from the C library's. */
  const char *name = hy_format(arena, "%s.body", hy_text_attr(kernel->function, HY_ATTR_SYM_NAME));
  hy_call_function(&entry, name, HY_SPAN_OF(HyValueSpan, arguments));

  HyBuilder b = hy_before(arena, kernel->function);
  MlirBlock body = hy_body(hy_add_function(&b, name, HY_SPAN_OF(HyTypeSpan, types), false));
  b = hy_at_end(arena, body);
  hy_move_block(&b, hy_body(kernel->function));
  for (int i = 0; i < tensors_and_numbers.count; i++) {
    MlirValue value = tensors_and_numbers.items[i];
    mlirValueReplaceAllUsesOfWith(value, mlirBlockGetArgument(body, i + 1));
    if (hy_definer(value).ptr)
      hy_erase(hy_definer(value));
  }
  hy_erase(kernel->function);
}

static bool fits_slot(MlirValue value, bool returned) {
  MlirType type = hy_type(value);
  if (!mlirTypeIsAMemRef(type))
    return !returned && (mlirTypeIsAIndex(type) || mlirTypeIsAInteger(type) || mlirTypeIsAFloat(type)) &&
           hy_bits(type) <= 64;
  return hy_rank(value) <= HY_SLOT_RANK &&
         (!hy_definer(value).ptr || hy_is(hy_definer(value), HY_HYBRID_OUTPUT_TENSOR));
}

static bool add_entries(HyArena *arena, MlirOperation function, const char *suffix) {
  MlirBlock body = hy_body(function);
  if (!body.ptr || mlirBlockGetNextInRegion(body).ptr || hy_collect(arena, function, HY_FUNC_CALL).count) {
    hy_error(mlirOperationGetLocation(function),
             "a kernel is a function of one block that calls no other; run --hybrid-import first");
    return false;
  }
  Kernel kernel = {.function = function, .slots = hy_values_made_by(arena, function), .suffix = suffix};
  kernel.argument_count = kernel.slots.count;
  MlirOperation end = mlirBlockGetTerminator(body);
  for (int i = 0; i < hy_operand_count(end); i++)
    HY_PUSH(arena, &kernel.slots, hy_operand(end, i));
  for (int slot = 0; slot < kernel.slots.count; slot++) {
    if (!fits_slot(kernel.slots.items[slot], slot >= kernel.argument_count)) {
      hy_error(mlirValueGetLocation(kernel.slots.items[slot]),
               "a kernel takes numbers and tensors of rank 8 or less, and returns only arguments and outputs");
      return false;
    }
  }
  if (!add_shapes_entry(arena, &kernel))
    return false;
  add_run_entry(arena, &kernel);
  return true;
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps functions = hy_collect(arena, module, HY_FUNC_FUNC);
  if (!functions.count)
    hy_error(mlirOperationGetLocation(module), "a module must hold at least one function");
  HY_EACH (function, functions)
    if (!add_entries(arena, *function,
                     functions.count > 1 ? hy_format(arena, "_%s", hy_text_attr(*function, HY_ATTR_SYM_NAME)) : ""))
      return false;
  return functions.count > 0;
}

const HyPass hy_add_entry_points = {.name = "hybrid-add-entry-points",
                                    .summary = "Add the functions that size the outputs and run the kernel",
                                    .anchor = HY_BUILTIN_MODULE,
                                    .run = run};
