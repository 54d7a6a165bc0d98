/* Needs: independent loops marked with their copies.
 * Leaves: each unrolled, with the copies running in step through the inner loops and sharing what is the same for all.
 * Together with the vector lanes this makes a register tile. */
#include "analysis/variation.h"
#include "ir/access.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "passes/cpu/marks.h"
#include "passes/passes.h"
#include "passes/rewrite/nest.h"
#include "passes/rewrite/tidy.h"

enum { MOST_EXACT_RESTS = 2, MOST_COPIES = 64 };

typedef struct Jam {
  HyArena *arena;
  HyVariation variation;
  int copies;
  HyMap *values; /* One map for each copy. */
} Jam;

static void emit_block(Jam *jam, HyBuilder *b, MlirBlock block);

/* True for a loop or a branch that the copies go through together. */
static bool is_common_region(const Jam *jam, MlirOperation op) {
  return (hy_is_loop(op) || hy_is(op, "scf.if")) && !hy_operands_vary(&jam->variation, op);
}

static void share(Jam *jam, MlirValue value) {
  for (int copy = 1; copy < jam->copies; copy++)
    hy_map_value(jam->arena, &jam->values[copy], value, hy_mapped(&jam->values[0], value));
}

static void emit_branch(Jam *jam, HyBuilder *b, MlirOperation op) {
  int results = hy_result_count(op);
  int copies = results && hy_varies(&jam->variation, hy_result(op)) ? jam->copies : 1;
  MlirType *types = HY_NEW(jam->arena, MlirType, results * copies);
  for (int i = 0; i < results * copies; i++)
    types[i] = hy_type(mlirOperationGetResult(op, i % results));
  MlirValue condition = hy_mapped(&jam->values[0], hy_operand(op, 0));
  MlirOperation common = hy_if(b, condition, (HyTypeSpan){types, results * copies}, hy_block(op, 1).ptr != NULL);
  for (int arm = 0; arm < 2 && hy_block(op, arm).ptr; arm++) {
    HyBuilder inside = hy_at_end(jam->arena, hy_block(common, arm));
    emit_block(jam, &inside, hy_block(op, arm));
    MlirValue *values = HY_NEW(jam->arena, MlirValue, results * copies);
    for (int i = 0; i < results * copies; i++)
      values[i] =
          hy_mapped(&jam->values[i / results], hy_operand(mlirBlockGetTerminator(hy_block(op, arm)), i % results));
    if (results)
      hy_yield(&inside, (HyValueSpan){values, results * copies});
  }
  for (int i = 0; i < results * jam->copies; i++)
    hy_map_value(jam->arena, &jam->values[i / results], mlirOperationGetResult(op, i % results),
                 mlirOperationGetResult(common, i % (results * copies)));
}

static void emit_region(Jam *jam, HyBuilder *b, MlirOperation op) {
  if (!hy_is_loop(op)) {
    emit_branch(jam, b, op);
    return;
  }
  HyBuilder inside = hy_at_end(jam->arena, hy_body(hy_clone_empty_loop(b, op, &jam->values[0])));
  share(jam, hy_variable(op));
  emit_block(jam, &inside, hy_body(op));
}

/* One whole copy after another, which keeps few values alive at once. */
static void emit_run(Jam *jam, HyBuilder *b, const MlirOperation *first, const MlirOperation *end) {
  for (int copy = 0; copy < jam->copies; copy++)
    for (const MlirOperation *op = first; op < end; op++) {
      bool once = hy_result_count(*op) == 1 && !hy_varies(&jam->variation, hy_result(*op));
      if (!once || !copy)
        hy_clone(b, *op, &jam->values[copy]);
      if (once && !copy)
        share(jam, hy_result(*op));
    }
}

static void emit_block(Jam *jam, HyBuilder *b, MlirBlock block) {
  HyOps statements = hy_statements(jam->arena, block);
  const MlirOperation *first = statements.items;
  HY_EACH (op, statements)
    if (is_common_region(jam, *op)) {
      emit_run(jam, b, first, op);
      emit_region(jam, b, *op);
      first = op + 1;
    }
  if (statements.count)
    emit_run(jam, b, first, statements.items + statements.count);
}

static void emit_copies(HyBuilder *b, MlirOperation loop, HyLinear first, int64_t step, int copies) {
  Jam jam = {b->arena, hy_variation(b->arena, loop), copies, HY_NEW(b->arena, HyMap, copies)};
  for (int copy = 0; copy < copies; copy++)
    hy_map_value(b->arena, &jam.values[copy], hy_variable(loop),
                 hy_linear_value(b, hy_linear_shift(first, copy * step)));
  emit_block(&jam, b, hy_body(loop));
}

static void jam_loop(HyArena *arena, MlirOperation loop, int copies) {
  HyBuilder b = hy_before(arena, loop);
  HyGroups groups = hy_group_iterations(&b, loop, copies);
  hy_remark(loop, "jam", "%d", copies);
  hy_remove_attr(loop, HY_COPIES);
  hy_remove_attr(loop, HY_TRIPS);
  if (hy_trip_count(groups.whole) == 1) {
    emit_copies(&b, loop, groups.whole.lower.items[0], groups.rest.step, copies);
  } else if (hy_has_whole_groups(&groups)) {
    MlirOperation whole = hy_loop_like(&b, loop, groups.whole);
    HyBuilder inside = hy_at_end(arena, hy_body(whole));
    emit_copies(&inside, loop, hy_linear_atom(arena, hy_variable(whole)), groups.rest.step, copies);
  }
  if (!hy_has_few_rests(&groups, MOST_EXACT_RESTS)) {
    hy_set_bounds(arena, loop, groups.rest);
    return;
  }
  HY_EACH (trips, groups.rest_trips)
    if (*trips) {
      HyBuilder inside = b;
      HyLinear first = hy_open_rest(&inside, &groups, *trips);
      emit_copies(&inside, loop, first, groups.rest.step, (int)*trips);
    }
  hy_erase(loop);
}

static bool jam(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, "affine.for");
  for (int i = loops.count - 1; i >= 0; i--) {
    int copies = hy_marked_copies(loops.items[i]);
    if (copies > 1 && copies <= MOST_COPIES) {
      jam_loop(arena, loops.items[i], copies);
      changed = true;
    } else {
      hy_remove_attr(loops.items[i], HY_TRIPS);
    }
  }
  return changed;
}

HY_EDIT_PASS(hy_cpu_jam, "hybrid-cpu-jam", "Unroll and jam marked loops into register tiles", jam, true);
