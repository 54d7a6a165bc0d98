/* A temporary that is done with each element by the time a gradient's is written, as the adjoint of a solver's unknowns
 * is, can live in that gradient's memory. */
#include "analysis/coverage.h"
#include "autodiff/steps.h"

enum { MOST_ACCESSES = 48 };

static bool are_alike(HyArena *arena, MlirValue output, MlirValue temporary) {
  if (!hy_is_temporary(temporary) || !mlirTypeEqual(hy_type(output), hy_type(temporary)) ||
      hy_parent(hy_definer(temporary)).ptr != hy_parent(hy_definer(output)).ptr)
    return false;
  for (int i = 0; i < hy_operand_count(hy_definer(output)); i++)
    if (!hy_linear_equal(hy_linear_of(arena, hy_operand(hy_definer(output), i)),
                         hy_linear_of(arena, hy_operand(hy_definer(temporary), i))))
      return false;
  return true;
}

/* True if nothing that the output held at first can be seen. */
static bool is_all_written(HyArena *arena, HyAccesses accesses, MlirOperation function) {
  MlirValue output = accesses.items[0].tensor;
  HyBuilder b = hy_after(arena, hy_definer(output));
  return hy_reads_follow_writes(arena, accesses, function) &&
         hy_writes_cover(arena, accesses, function, HY_NEW(arena, HyLinear, hy_rank(output)), hy_sizes(&b, output));
}

static bool is_done_in_time(HyArena *arena, HyAccesses own, HyAccesses output) {
  HyAccesses stores = hy_only_stores(arena, output);
  HY_EACH (store, stores) {
    store->tensor = own.items[0].tensor;
    if (hy_any_after(own, store, HY_NO_OP))
      return false;
  }
  return true;
}

static void drop_if_idle(HyArena *arena, const HyAccess *store) {
  HyAccess load;
  MlirOperation source = hy_definer(hy_operand(store->op, 0));
  if (store->writes && source.ptr && hy_next(source).ptr == store->op.ptr && hy_access_of(arena, source, &load) &&
      hy_same_address(&load, store))
    hy_erase(store->op);
}

void hy_reuse_outputs(HyArena *arena, MlirOperation function) {
  HyOps outputs = hy_collect(arena, function, HY_HYBRID_OUTPUT_TENSOR);
  HY_EACH (output, outputs) {
    HyAccesses accesses = hy_accesses_to(arena, hy_result(*output), function);
    HyAccessGroups groups = hy_accesses_by_tensor(arena, function);
    if (!accesses.count || accesses.count > MOST_ACCESSES || !accesses.items[0].rank)
      continue;
    HY_EACH (group, groups) {
      if (!are_alike(arena, hy_result(*output), group->items[0].tensor) || !is_done_in_time(arena, *group, accesses))
        continue;
      if (is_all_written(arena, accesses, function)) {
        hy_replace(hy_definer(group->items[0].tensor), hy_result(*output));
        HY_EACH (access, accesses)
          drop_if_idle(arena, access);
      }
      break;
    }
  }
}
