/* Rewrites the kernel, without changing its meaning, into the form that is cheapest to run backwards: every value in a
 * tensor of its own, and every tensor declared as far in as it can be. */
#include "analysis/bounds.h"
#include "analysis/coverage.h"
#include "autodiff/steps.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"

enum { MOST_RENAMED_ACCESSES = 32 };

static void open_scopes(HyArena *arena, MlirOperation function) {
  HyOps scopes = hy_collect(arena, function, HY_HYBRID_SCOPE);
  HY_EACH (scope, scopes) {
    HyBuilder b = hy_before(arena, *scope);
    hy_move_block(&b, hy_body(*scope));
    hy_erase(*scope);
  }
}

static void apply(HyArena *arena, MlirOperation function, const HyPass *pass) {
  pass->run(arena, function);
  open_scopes(arena, function);
}

/* Returns the copy. What is read before it is written still comes from the argument. */
static MlirValue work_on_copy(HyArena *arena, MlirOperation function, MlirValue argument) {
  HyAccesses accesses = hy_accesses_to(arena, argument, function);
  HyAccesses stores = hy_only_stores(arena, accesses);
  if (!stores.count)
    return argument;
  HyBuilder b = hy_before(arena, hy_statement_in(hy_body(function), stores.items[0].op));
  b.location = mlirValueGetLocation(argument);
  HyLinear *sizes = hy_sizes(&b, argument);
  MlirValue copy =
      hy_output(&b, hy_tensor_name(arena, argument), hy_element_type(hy_type(argument)), hy_rank(argument), sizes);
  hy_set_flag(hy_definer(copy), HY_ATTR_UNINITIALIZED);
  HY_EACH (access, accesses)
    if (access->writes || hy_any_before(stores, access, HY_NO_OP))
      hy_retarget(access, copy);
  hy_transfer(b, argument, copy, sizes, false);
  return copy;
}

static void choose_results(HyArena *arena, MlirOperation function, const int *returned, int count) {
  MlirBlock body = hy_body(function);
  HyMap copies = {0};
  for (int i = 0; i < mlirBlockGetNumArguments(body); i++) {
    MlirValue argument = mlirBlockGetArgument(body, i);
    if (mlirTypeIsAMemRef(hy_type(argument)))
      hy_map_value(arena, &copies, argument, work_on_copy(arena, function, argument));
  }
  MlirOperation end = mlirBlockGetTerminator(body);
  MlirValue *results = HY_NEW(arena, MlirValue, count);
  HyMap kept = {0};
  for (int i = 0; i < count; i++) {
    results[i] =
        hy_mapped(&copies, returned[i] < 0 ? mlirBlockGetArgument(body, ~returned[i]) : hy_operand(end, returned[i]));
    hy_map_value(arena, &kept, results[i], results[i]);
  }
  mlirOperationSetOperands(end, count, results);
  HyOps outputs = hy_collect(arena, function, HY_HYBRID_OUTPUT_TENSOR);
  HY_EACH (output, outputs)
    if (!hy_map_get(&kept, hy_result(*output).ptr)) {
      HyBuilder b = hy_before(arena, *output);
      hy_replace(*output, hy_temporary_like(&b, "", hy_result(*output), hy_element_type(hy_type(hy_result(*output)))));
    }
}

/* True if the accesses from `cut` on see nothing of those before it, and those before it nothing of them. */
static bool starts_afresh(HyArena *arena, HyAccesses accesses, int cut) {
  MlirValue tensor = accesses.items[0].tensor;
  HyAccesses later = {accesses.items + cut, accesses.count - cut, 0};
  HyAccesses stores = hy_only_stores(arena, later);
  for (int i = 0; i < cut; i++)
    if (hy_any_before(stores, &accesses.items[i], HY_NO_OP))
      return false;
  MlirOperation root = hy_parent(hy_definer(tensor));
  if (!hy_reads_follow_writes(arena, later, root))
    return false;
  HyBuilder b = hy_after(arena, hy_definer(tensor));
  return hy_is_temporary(tensor) ||
         hy_writes_cover(arena, later, root, HY_NEW(arena, HyLinear, hy_rank(tensor)), hy_sizes(&b, tensor));
}

/* What a tensor held before it was overwritten moves to a temporary, so that neither needs a tape. */
static void rename_versions(HyArena *arena, HyAccesses accesses) {
  HyMap accumulations = hy_accumulations(arena, accesses);
  for (int cut = accesses.count - 1; cut > 0; cut--) {
    const HyAccess *store = &accesses.items[cut];
    if (!store->writes || hy_map_get(&accumulations, store->op.ptr) || !starts_afresh(arena, accesses, cut))
      continue;
    HyBuilder b = hy_after(arena, hy_definer(store->tensor));
    MlirValue earlier = hy_temporary_like(&b, "", store->tensor, hy_element_type(hy_type(store->tensor)));
    accesses.count = cut;
    HY_EACH (access, accesses) {
      hy_retarget(access, earlier);
      access->tensor = earlier;
    }
  }
}

/* In `a[j] - a[i]`, the gradient of the element that stays should be summed in a scalar, apart from those that move. */
static void hoist_fixed_reads(HyArena *arena, HyAccesses loads) {
  HyMap moving = {0};
  HY_EACH (load, loads)
    if (hy_is_loop(hy_parent(load->op)) && hy_address_uses(load, hy_variable(hy_parent(load->op))))
      hy_map_put(arena, &moving, hy_parent(load->op).ptr, load);
  HY_EACH (load, loads) {
    MlirOperation loop = hy_parent(load->op);
    if (hy_map_get(&moving, loop.ptr) && !hy_address_inside(load, loop) && hy_known_in_range(arena, load)) {
      HyBuilder b = hy_before(arena, loop);
      b.location = mlirOperationGetLocation(load->op);
      hy_replace(load->op, hy_load(&b, load->tensor, load->index));
    }
  }
}

static void store_results(HyArena *arena, MlirOperation branch) {
  HyBuilder b = hy_before(arena, branch);
  HyValues cells = {0};
  for (int i = 0; i < hy_result_count(branch); i++)
    HY_PUSH(arena, &cells, hy_temporary(&b, hy_type(mlirOperationGetResult(branch, i)), 0, NULL));
  MlirOperation plain = hy_if(&b, hy_operand(branch, 0), (HyTypeSpan){0}, true);
  for (int arm = 0; arm < 2; arm++) {
    HyBuilder inside = hy_at_end(arena, hy_block(plain, arm));
    hy_move_block(&inside, hy_block(branch, arm));
    for (int i = 0; i < cells.count; i++)
      hy_store(&inside, hy_operand(mlirBlockGetTerminator(hy_block(branch, arm)), i), cells.items[i], NULL);
  }
  for (int i = 0; i < cells.count; i++)
    mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(branch, i), hy_load(&b, cells.items[i], NULL));
  hy_erase(branch);
}

void hy_prepare(HyArena *arena, MlirOperation function, const int *returned, int count) {
  HyOps prints = hy_collect(arena, function, HY_HYBRID_PRINT);
  HY_EACH (print, prints)
    hy_erase(*print);
  hy_convert_keeping_builtins(arena, function);
  open_scopes(arena, function);
  apply(arena, function, &hy_prove_checks);
  choose_results(arena, function, returned, count);
  hy_simplify(function);
  apply(arena, function, &hy_merge_branches);
  apply(arena, function, &hy_drop_fills);
  HyAccessGroups groups = hy_accesses_by_tensor(arena, function);
  HY_EACH (group, groups)
    if (hy_definer(group->items[0].tensor).ptr && group->items[0].rank && group->count <= MOST_RENAMED_ACCESSES)
      rename_versions(arena, *group);
  apply(arena, function, &hy_shrink_temporaries);
  apply(arena, function, &hy_inline_producers);
  for (int i = 0; i < mlirBlockGetNumArguments(hy_body(function)); i++) {
    MlirValue argument = mlirBlockGetArgument(hy_body(function), i);
    if (mlirTypeIsAMemRef(hy_type(argument)) && hy_is_float(hy_type(argument)))
      hoist_fixed_reads(arena, hy_accesses_to(arena, argument, function));
  }
  hy_simplify(function);
  HyOps ops = hy_collect(arena, function, NULL);
  while (ops.count) {
    MlirOperation op = ops.items[--ops.count];
    if (hy_is(op, HY_SCF_IF) && hy_result_count(op))
      store_results(arena, op);
    else if (hy_is_loop(op) && !hy_has_hint(op, "serial"))
      hy_remove_attr(op, HY_ATTR_HINT); /* The kernel itself warns of a wrong one. */
  }
  hy_hold_stabilisers(arena, function);
}
