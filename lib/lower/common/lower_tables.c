/* Needs: launches outlined, if there are any. Leaves: each table as a constant of the module whose code reads it.
 *
 *   %x = hybrid.table %i in "..."    =>    llvm.mlir.global constant @hybrid.table0("...")
 *                                          %x = load @hybrid.table0 + min(%i, last)
 */
#include "lower/common/emit.h"
#include "lower/common/passes.h"
#include "support/map.h"
#include "target/gpu.h"

/* NVPTX's number for global memory. */
enum { DEVICE_SPACE = 1 };

typedef struct Tables {
  HyMap names[2]; /* By the bytes, for the host and for the device. */
  int count;
} Tables;

static MlirValue address_of(HyBuilder *b, Tables *tables, MlirOperation op) {
  MlirAttribute bytes = hy_attr(op, HY_ATTR_BYTES);
  bool is_on_device = hy_is_device_code(op);
  int space = is_on_device ? DEVICE_SPACE : 0;
  const char *name = hy_map_get(&tables->names[is_on_device], bytes.ptr);
  if (!name) {
    name = hy_format(b->arena, "hybrid_table%d", tables->count++);
    hy_map_put(b->arena, &tables->names[is_on_device], bytes.ptr, name);
    HyBuilder top = hy_at_end(b->arena, hy_body(hy_enclosing(op, is_on_device ? HY_GPU_MODULE : HY_BUILTIN_MODULE)));
    const char *type = hy_format(b->arena, "!llvm.array<%zu x i8>", mlirStringAttrGetValue(bytes).length);
    HyAttrSpan attributes =
        HY_ATTRS({HY_ATTR_SYM_NAME, hy_string_attr(b, name)}, {HY_ATTR_GLOBAL_TYPE, hy_parse_attr(b, type)},
                 {HY_ATTR_LINKAGE, hy_parse_attr(b, "#llvm.linkage<internal>")}, {HY_ATTR_VALUE, bytes},
                 {HY_ATTR_CONSTANT, mlirUnitAttrGet(b->context)}, {HY_ATTR_ALIGNMENT, hy_i64_attr(b, 16)},
                 {HY_ATTR_ADDR_SPACE, hy_i32_attr(b, space)});
    hy_build(&top, HY_LLVM_MLIR_GLOBAL, (HyOpParts){.attributes = attributes, .regions = 1});
  }
  HyOpParts parts = {.results =
                         HY_TYPES(mlirTypeParseGet(b->context, hy_ref(hy_format(b->arena, "!llvm.ptr<%d>", space)))),
                     .attributes = HY_ATTRS({HY_ATTR_GLOBAL_NAME, mlirFlatSymbolRefAttrGet(b->context, hy_ref(name))})};
  MlirValue address = hy_build_value(b, HY_LLVM_MLIR_ADDRESSOF, parts);
  return is_on_device ? hy_convert(b, HY_LLVM_ADDRSPACECAST, address, hy_pointer_type(b)) : address;
}

static void lower_table(HyArena *arena, Tables *tables, MlirOperation op) {
  HyBuilder b = hy_before(arena, op);
  MlirType element = hy_element_type(hy_type(hy_result(op)));
  MlirValue table = address_of(&b, tables, op), index = hy_operand(op, 0);
  int64_t last = (int64_t)mlirStringAttrGetValue(hy_attr(op, HY_ATTR_BYTES)).length / hy_bytes(element) - 1;
  MlirValue *lanes = HY_NEW(arena, MlirValue, hy_lane_count(index));
  for (int lane = 0; lane < hy_lane_count(index); lane++) {
    MlirValue position = hy_resize_integer(&b, hy_is_vector(index) ? hy_get_lane(&b, index, lane) : index, 64);
    position = hy_binary(&b, HY_ARITH_MINUI, position, hy_i64(&b, last));
    lanes[lane] = hy_read(&b, hy_advance(&b, table, element, position), element);
    hy_set_int_attr(hy_definer(lanes[lane]), HY_ATTR_ALIGNMENT, hy_bytes(element));
  }
  hy_replace(op, hy_is_vector(index) ? hy_from_lanes(&b, lanes, hy_lane_count(index)) : lanes[0]);
}

static bool run(HyArena *arena, MlirOperation module) {
  Tables tables = {0};
  HyOps ops = hy_collect(arena, module, HY_HYBRID_TABLE);
  HY_EACH (op, ops)
    lower_table(arena, &tables, *op);
  return true;
}

const HyPass hy_lower_tables = {.name = "hybrid-lower-tables",
                                .summary = "Put constant tables in memory, and read them there",
                                .anchor = HY_BUILTIN_MODULE,
                                .run = run};
