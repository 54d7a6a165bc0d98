/* Needs: branches in the cf dialect, and functions that take the HyCall and return nothing.
 * Leaves: no `hybrid.check`. Each is a cold branch to a block that records the fault and returns.
 *
 *   hybrid.check %ok    =>    cf.cond_br %ok, ^rest, ^failed
 *                             ^failed: record the fault; return
 */
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "lower/common/faults.h"
#include "lower/common/passes.h"
#include "runtime/abi.h"

#include <mlir-c/Dialect/LLVM.h>

#define SITES_SYMBOL "hybrid.sites"

typedef struct Exit {
  MlirBlock block; /* Its argument is the site's offset. */
  MlirValue values;
} Exit;

static void define_sites(HyArena *arena, MlirOperation module, const HySites *sites) {
  HyBuilder b = hy_at_start(arena, hy_body(module));
  MlirType type = mlirLLVMArrayTypeGet(hy_int_type(&b, 8), (unsigned)sites->count);
  MlirAttribute text = mlirStringAttrGet(b.context, mlirStringRefCreate(sites->items, (size_t)sites->count));
  HyOpParts parts = {.attributes = HY_ATTRS({HY_ATTR_SYM_NAME, hy_string_attr(&b, SITES_SYMBOL)},
                                            {HY_ATTR_GLOBAL_TYPE, mlirTypeAttrGet(type)}, {"value", text},
                                            {HY_ATTR_CONSTANT, mlirUnitAttrGet(b.context)},
                                            {HY_ATTR_LINKAGE, hy_parse_attr(&b, "#llvm.linkage<private>")}),
                     .regions = 1};
  hy_build(&b, HY_LLVM_MLIR_GLOBAL, parts);
}

/* The builder of lib/ir has no successors. */
static MlirOperation branch(HyBuilder *b, const char *name, MlirValue operand, const MlirBlock *targets, int count) {
  MlirOperationState state = mlirOperationStateGet(hy_ref(name), b->location);
  mlirOperationStateAddOperands(&state, 1, &operand);
  mlirOperationStateAddSuccessors(&state, count, targets);
  MlirOperation op = mlirOperationCreate(&state);
  mlirBlockAppendOwnedOperation(b->block, op);
  return op;
}

static Exit add_exit(HyArena *arena, MlirOperation function, MlirValue call) {
  HyOps calls = hy_collect(arena, function, HY_LLVM_CALL);
  HyBuilder b = hy_at_start(arena, hy_body(function));
  Exit exit = {.values = hy_stack_space(&b, HY_FAULT_VALUES * sizeof(__int128), _Alignof(__int128)),
               .block = hy_add_block(function, 0, HY_TYPES(hy_int_type(&b, 64)))};
  b = hy_at_start(arena, exit.block);
  MlirAttribute symbol = mlirFlatSymbolRefAttrGet(b.context, hy_ref(SITES_SYMBOL));
  HyOpParts parts = {.results = HY_TYPES(hy_pointer_type(&b)), .attributes = HY_ATTRS({"global_name", symbol})};
  MlirValue sites = hy_build_value(&b, HY_LLVM_MLIR_ADDRESSOF, parts);
  MlirValue site = hy_advance(&b, sites, hy_int_type(&b, 8), mlirBlockGetArgument(exit.block, 0));
  hy_call_outside(&b, "hy_call_fail", HY_VALUES(call, site, exit.values), (MlirType){NULL}, (HyAttrSpan){0});
  MlirAttribute close = mlirFlatSymbolRefAttrGet(b.context, hy_ref("hy_scratch_close"));
  HY_EACH (op, calls)
    if (mlirAttributeEqual(hy_attr(*op, HY_ATTR_CALLEE), close))
      hy_clone(&b, *op, &(HyMap){0});
  hy_build(&b, HY_FUNC_RETURN, (HyOpParts){0});
  return exit;
}

static void lower_check(HyArena *arena, MlirOperation check, const Exit *exit, int64_t site) {
  HyBuilder b = hy_before(arena, check);
  MlirRegion region = mlirBlockGetParentRegion(b.block);
  MlirBlock passed = mlirBlockCreate(0, NULL, NULL), failed = mlirBlockCreate(0, NULL, NULL);
  mlirRegionInsertOwnedBlockAfter(region, b.block, passed);
  mlirRegionInsertOwnedBlockBefore(region, exit->block, failed);
  for (MlirOperation op = hy_next(check); op.ptr; op = hy_next(check)) {
    mlirOperationRemoveFromParent(op);
    mlirBlockAppendOwnedOperation(passed, op);
  }
  MlirOperation fork =
      branch(&b, HY_CF_COND_BR, hy_all_lanes(&b, hy_operand(check, 0)), (MlirBlock[]){passed, failed}, 2);
  hy_set_attr(fork, HY_ATTR_OPERAND_SEGMENT_SIZES, hy_segments_attr(&b, 3, (int32_t[]){1, 0, 0}));
  hy_set_attr(fork, HY_ATTR_BRANCH_WEIGHTS, mlirDenseI32ArrayGet(b.context, 2, (int32_t[]){1 << 20, 1}));

  HyBuilder cold = hy_at_start(arena, failed);
  hy_store_fault_values(&cold, check, exit->values, 1);
  branch(&cold, HY_CF_BR, hy_i64(&cold, site), &exit->block, 1);
  hy_erase_check(check);
}

static bool lower_function(HyArena *arena, MlirOperation function, HySites *sites) {
  HyOps checks = hy_collect(arena, function, HY_HYBRID_CHECK);
  if (checks.count == 0)
    return true;
  HY_EACH (check, checks) {
    if (hy_parent(*check).ptr != function.ptr) {
      hy_error(mlirOperationGetLocation(*check), "a check cannot return from a region; run --convert-scf-to-cf first");
      return false;
    }
  }
  MlirValue call = hy_call_state(checks.items[0]);
  if (!call.ptr)
    return false;
  Exit exit = add_exit(arena, function, call);
  /* Last first, so that each operation moves to a new block only once. */
  for (int i = checks.count - 1; i >= 0; i--)
    lower_check(arena, checks.items[i], &exit, hy_add_site(arena, sites, checks.items[i]));
  return true;
}

static bool run(HyArena *arena, MlirOperation module) {
  HySites sites = {0};
  HyOps functions = hy_collect(arena, module, HY_FUNC_FUNC);
  HY_EACH (function, functions)
    if (!lower_function(arena, *function, &sites))
      return false;
  if (sites.count > 0)
    define_sites(arena, module, &sites);
  return true;
}

const HyPass hy_lower_checks = {.name = "hybrid-lower-checks",
                                .summary = "Turn each check into a cold branch that records the fault and returns",
                                .anchor = HY_BUILTIN_MODULE,
                                .run = run};
