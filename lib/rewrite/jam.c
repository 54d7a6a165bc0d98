#include "rewrite/jam.h"

#include "analysis/variation.h"
#include "ir/clone.h"

typedef struct Jam {
  HyArena *arena;
  HyVariation variation;
  int copies;
  HyMap *values; /* One map for each copy. */
} Jam;

static void emit_block(Jam *jam, HyBuilder *b, MlirBlock block);

/* True for a loop or a branch that the copies go through together. */
static bool is_common_region(const Jam *jam, MlirOperation op) {
  return (hy_is_loop(op) || hy_is(op, HY_SCF_IF)) && !hy_operands_vary(&jam->variation, op);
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
      bool once =
          hy_result_count(*op) == 1 && !hy_is(*op, HY_MEMREF_ATOMIC_RMW) && !hy_varies(&jam->variation, hy_result(*op));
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

void hy_jam_copies(HyBuilder *b, MlirOperation loop, HyLinear first, int64_t step, int copies) {
  Jam jam = {b->arena, hy_variation(b->arena, loop), copies, HY_NEW(b->arena, HyMap, copies)};
  for (int copy = 0; copy < copies; copy++)
    hy_map_value(b->arena, &jam.values[copy], hy_variable(loop),
                 hy_linear_value(b, hy_linear_shift(first, copy * step)));
  emit_block(&jam, b, hy_body(loop));
}
