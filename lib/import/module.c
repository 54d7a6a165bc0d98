/* Which functions are kernels, and what is done to a whole module before they are raised. */
#include "dialect/standard.h"
#include "import/raiser.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "support/text.h"

#include <mlir-c/AffineExpr.h>

#include <string.h>

enum { DEEPEST_CALL = 64, MOST_OPERATIONS = 200000 };

MlirOperation hy_find_symbol(MlirOperation module, const char *name) {
  HY_EACH_OP (op, hy_body(module)) {
    const char *own = hy_text_attr(op, HY_ATTR_SYM_NAME);
    if (own && strcmp(own, name) == 0)
      return op;
  }
  return HY_NO_OP;
}

const char *hy_symbol_attr(MlirOperation op, const char *name) {
  return mlirSymbolRefAttrGetLeafReference(hy_attr(op, name)).data;
}

static bool is_defined_function(MlirOperation op) {
  return hy_is(op, HY_FUNC_FUNC) && hy_body(op).ptr;
}

static bool is_public(MlirOperation function) {
  const char *visibility = hy_text_attr(function, HY_ATTR_SYM_VISIBILITY);
  return !visibility || strcmp(visibility, "public") == 0;
}

static bool is_called(HyOps calls, MlirOperation function) {
  HY_EACH (call, calls)
    if (strcmp(hy_symbol_attr(*call, HY_ATTR_CALLEE), hy_text_attr(function, HY_ATTR_SYM_NAME)) == 0 &&
        !hy_contains(function, *call))
      return true;
  return false;
}

/* The best of: public and never called, public, never called, any. */
static HyOps find_candidates(HyArena *arena, MlirOperation module) {
  HyOps calls = hy_collect(arena, module, HY_FUNC_CALL), found = {0};
  for (int demand = 3; demand >= 0 && !found.count; demand--)
    HY_EACH_OP (op, hy_body(module))
      if (is_defined_function(op) && (!(demand & 2) || is_public(op)) && (!(demand & 1) || !is_called(calls, op)))
        HY_PUSH(arena, &found, op);
  return found;
}

static const char *list_functions(HyArena *arena, MlirOperation module) {
  HyText names = {.arena = arena};
  HY_EACH_OP (op, hy_body(module))
    if (is_defined_function(op))
      hy_append(&names, "%s%s", names.length ? ", " : "", hy_text_attr(op, HY_ATTR_SYM_NAME));
  return hy_text_of(&names);
}

MlirOperation hy_choose_function(HyArena *arena, MlirOperation module, const char *name, HyKernelChoice choice) {
  HyOps candidates = find_candidates(arena, module);
  MlirOperation named = hy_find_symbol(module, name ? name : "main");
  MlirLocation at = mlirOperationGetLocation(candidates.count ? candidates.items[0] : module);
  if (is_defined_function(named) && (name || candidates.count > 1))
    return named;
  if (!candidates.count)
    hy_error(at, "the module must hold at least one func.func with a body");
  else if (name)
    hy_error(at, "there is no function '%s'; the module has %s", name, list_functions(arena, module));
  else if (candidates.count > 1 && choice == HY_ONLY_KERNEL)
    hy_error(at, "the module has several functions; name one of %s", list_functions(arena, module));
  else
    return candidates.items[candidates.count - 1];
  return HY_NO_OP;
}

/* Calls */

typedef struct Inliner {
  HyArena *arena;
  MlirOperation module;
  MlirOperation open[DEEPEST_CALL]; /* The functions whose bodies are being inlined. */
  int depth, operations;
} Inliner;

static bool inline_calls(Inliner *inliner, MlirOperation function);

static bool inline_call(Inliner *inliner, MlirOperation call) {
  const char *name = hy_symbol_attr(call, HY_ATTR_CALLEE);
  MlirOperation callee = hy_find_symbol(inliner->module, name);
  if (!is_defined_function(callee))
    return hy_refuse_op(call, "'%s' has no body, and a kernel can call only the functions of its module", name);
  for (int i = 0; i < inliner->depth; i++)
    if (inliner->open[i].ptr == callee.ptr)
      return hy_refuse_op(call, "'%s' calls itself, and a kernel cannot recurse", name);
  if (inliner->depth == DEEPEST_CALL)
    return hy_refuse_op(call, "calls nest more than %d deep", DEEPEST_CALL);
  if (!inline_calls(inliner, callee))
    return false;
  MlirOperation end = mlirBlockGetTerminator(hy_body(callee));
  if (!hy_is(end, HY_FUNC_RETURN) || mlirBlockGetNextInRegion(hy_body(callee)).ptr)
    return hy_refuse_op(call, "the branches of '%s' cannot be made into loops", name);
  inliner->operations += hy_collect(inliner->arena, callee, NULL).count;
  if (inliner->operations > MOST_OPERATIONS)
    return hy_refuse_op(call, "with its calls inlined, the kernel has more than %d operations", MOST_OPERATIONS);
  HyMap map = {0};
  HyBuilder b = hy_before(inliner->arena, call);
  for (int i = 0; i < hy_operand_count(call); i++)
    hy_map_value(b.arena, &map, mlirBlockGetArgument(hy_body(callee), i), hy_operand(call, i));
  hy_clone_block(&b, hy_body(callee), &map);
  for (int i = 0; i < hy_result_count(call); i++)
    mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(call, i), hy_mapped(&map, hy_operand(end, i)));
  hy_erase(call);
  return true;
}

static bool inline_calls(Inliner *inliner, MlirOperation function) {
  inliner->open[inliner->depth++] = function;
  HyOps calls = hy_collect(inliner->arena, function, HY_FUNC_CALL);
  HY_EACH (call, calls)
    if (!inline_call(inliner, *call))
      return false;
  inliner->depth--;
  return true;
}

/* Upstream's part */

static bool has_branches(HyArena *arena, MlirOperation module) {
  HyOps ops = hy_collect(arena, module, NULL);
  HY_EACH (op, ops)
    if (mlirOperationGetNumSuccessors(*op))
      return true;
  return false;
}

static bool has_tensors(HyArena *arena, MlirOperation module) {
  HyOps ops = hy_collect(arena, module, NULL);
  HY_EACH (op, ops) {
    MlirBlock body = hy_is(*op, HY_FUNC_FUNC) ? hy_body(*op) : (MlirBlock){NULL};
    for (int i = 0; body.ptr && i < mlirBlockGetNumArguments(body); i++)
      if (mlirTypeIsATensor(hy_type(mlirBlockGetArgument(body, i))))
        return true;
    for (int i = 0; i < hy_result_count(*op); i++)
      if (mlirTypeIsATensor(hy_type(mlirOperationGetResult(*op, i))))
        return true;
    if (hy_is(*op, HY_LINALG_SOFTMAX))
      return true;
  }
  return false;
}

/* Bufferization gives the users of one `tensor.empty` one buffer where it can, and their loops then cannot fuse. */
static void separate_empty_tensors(HyArena *arena, MlirOperation module) {
  HyOps empties = hy_collect(arena, module, HY_TENSOR_EMPTY);
  HY_EACH (empty, empties) {
    for (MlirOpOperand use = mlirValueGetFirstUse(hy_result(*empty)); use.ptr;
         use = mlirValueGetFirstUse(hy_result(*empty))) {
      HyBuilder b = hy_before(arena, mlirOpOperandGetOwner(use));
      mlirOperationSetOperand(mlirOpOperandGetOwner(use), mlirOpOperandGetOperandNumber(use),
                              hy_result(hy_clone(&b, *empty, &(HyMap){0})));
    }
    hy_erase(*empty);
  }
}

/* Upstream takes a loop's length from one operand, and trusts the others to agree. */
static void check_operand_sizes(HyArena *arena, MlirOperation op, MlirAttribute maps) {
  HyBuilder b = hy_before(arena, op);
  HyMap lengths = {0};
  for (int i = 0; i < hy_operand_count(op) && i < mlirArrayAttrGetNumElements(maps); i++) {
    MlirAffineMap map = mlirAffineMapAttrGetValue(mlirArrayAttrGetElement(maps, i));
    for (int axis = 0; mlirTypeIsAMemRef(hy_type(hy_operand(op, i))) && axis < hy_rank(hy_operand(op, i)); axis++) {
      MlirAffineExpr loop = mlirAffineMapGetResult(map, axis);
      if (!mlirAffineExprIsADim(loop))
        continue;
      MlirValue size = hy_size(&b, hy_operand(op, i), axis), length = {hy_map_get(&lengths, loop.ptr)};
      const char *message = "axis %d of operand %d has size {}, but the loop along it has length {}";
      if (length.ptr)
        hy_check(&b, hy_cmpi(&b, HY_EQ, size, length), "ValueError", hy_format(arena, message, axis, i),
                 HY_VALUES(size, length), 0);
      else
        hy_map_put(arena, &lengths, loop.ptr, size.ptr);
    }
  }
}

static bool expand_structured(HyArena *arena, MlirOperation module) {
  bool has_any = false;
  HyOps ops = hy_collect(arena, module, NULL);
  HY_EACH (op, ops) {
    MlirAttribute maps = hy_indexing_maps(*op);
    if (maps.ptr)
      check_operand_sizes(arena, *op, maps);
    has_any |= maps.ptr || hy_is(*op, HY_SCF_FORALL) || hy_is(*op, HY_AFFINE_DELINEARIZE_INDEX) ||
               hy_is(*op, HY_AFFINE_LINEARIZE_INDEX);
  }
  return !has_any || hy_expand_structured_operations(module);
}

static bool is_among(HyOps ops, MlirOperation op) {
  HY_EACH (each, ops)
    if (each->ptr == op.ptr)
      return true;
  return false;
}

static void erase_all_but(MlirOperation module, HyOps kept, bool only_functions) {
  HY_EACH_OP (op, hy_body(module))
    if (!is_among(kept, op) && (!only_functions || hy_is(op, HY_FUNC_FUNC)))
      hy_erase(op);
}

/* Leaves only these functions, with no calls, tensors or `linalg`. */
static bool prepare(HyArena *arena, MlirOperation module, HyOps kernels, bool *had_tensors) {
  if (has_branches(arena, module) && !hy_structure_branches(module))
    return false;
  Inliner inliner = {arena, module};
  HY_EACH (kernel, kernels)
    if (!inline_calls(&inliner, *kernel))
      return false;
  erase_all_but(module, kernels, true);
  *had_tensors = has_tensors(arena, module);
  if (*had_tensors) {
    if (!hy_decompose_tensor_operations(module))
      return false;
    separate_empty_tensors(arena, module);
  }
  return (!*had_tensors || hy_bufferize(module)) && expand_structured(arena, module);
}

bool hy_import(HyArena *arena, MlirOperation module, MlirOperation function, HyImport *import) {
  bool had_tensors = false;
  if (!prepare(arena, module, (HyOps){&function, 1, 1}, &had_tensors))
    return false;
  MlirOperation raised = hy_raise_function(arena, function, import, had_tensors);
  if (raised.ptr)
    erase_all_but(module, (HyOps){&raised, 1, 1}, false);
  return raised.ptr != NULL;
}

/* Such a function has been through our scheduling already, or was written as if it had. */
static bool is_scheduled(HyArena *arena, MlirOperation function) {
  HyOps ops = hy_collect(arena, function, NULL);
  HY_EACH (op, ops)
    if (hy_is_scheduling_operation(*op))
      return true;
  return false;
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps calls = hy_collect(arena, module, HY_FUNC_CALL), kernels = {0}, raised = {0};
  HY_EACH_OP (op, hy_body(module))
    if (is_defined_function(op) && (is_public(op) || !is_called(calls, op)))
      HY_PUSH(arena, &kernels, op);
  bool had_tensors = false;
  if (!kernels.count)
    return true;
  if (!prepare(arena, module, kernels, &had_tensors))
    return false;
  HY_EACH (kernel, kernels) {
    HY_PUSH(arena, &raised,
            is_scheduled(arena, *kernel) ? *kernel : hy_raise_function(arena, *kernel, &(HyImport){0}, had_tensors));
    if (!raised.items[raised.count - 1].ptr)
      return false;
  }
  erase_all_but(module, raised, false);
  return true;
}

const HyPass hy_import_pass = {.name = "hybrid-import",
                               .summary = "Turn affine, scf, memref, tensor and linalg into the hybrid dialect",
                               .anchor = HY_BUILTIN_MODULE,
                               .run = run};

/* What upstream's passes make, and our lowering has no rule for. */
static bool is_foreign(MlirOperation op) {
  static const char *const names[] = {HY_AFFINE_PARALLEL,     HY_SCF_PARALLEL, HY_SCF_FORALL,
                                      HY_MEMREF_ALLOCA_SCOPE, HY_MEMREF_ALLOC, HY_GPU_LAUNCH_FUNC,
                                      HY_HYBRID_CHECK_INDEX};
  for (int i = 0; i < HY_COUNT(names); i++)
    if (hy_is(op, names[i]))
      return true;
  int64_t size = 0;
  for (int i = 1; hy_is(op, HY_GPU_LAUNCH) && i < 6; i++)
    if (!hy_constant_int(hy_operand(op, i), &size) || (i == 3 ? size % 32 != 0 : size != 1))
      return true;
  return hy_name_starts(op, "omp.") || hy_name_starts(op, "linalg.");
}

MlirOperation hy_find_foreign(HyArena *arena, MlirOperation module) {
  MlirOperation found = HY_NO_OP;
  HyOps ops = hy_collect(arena, module, NULL);
  HY_EACH (op, ops) {
    if (hy_is_scheduling_operation(*op))
      return HY_NO_OP;
    found = !found.ptr && is_foreign(*op) ? *op : found;
  }
  return found;
}
