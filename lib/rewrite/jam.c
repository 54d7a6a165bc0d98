#include "rewrite/jam.h"

#include "analysis/bounds.h"
#include "analysis/variation.h"
#include "ir/access.h"
#include "ir/clone.h"
#include "target/gpu.h"

typedef struct Jam {
  HyArena *arena;
  MlirOperation loop;
  HyVariation variation;
  int copies;
  HyLinear first;
  int64_t step;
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

/* True for a loop whose bounds simply follow the jammed one, so that the copies have most of its iterations in common.
 */
static bool is_slanted(const Jam *jam, MlirOperation op) {
  if (!hy_is_loop(op) || hy_bounds(jam->arena, op).step != 1 || !hy_has_modest_bounds(jam->arena, op))
    return false;
  for (int i = 0; i < hy_operand_count(op); i++)
    if (hy_varies(&jam->variation, hy_operand(op, i)) && !hy_same(hy_operand(op, i), hy_variable(jam->loop)))
      return false;
  return hy_operands_vary(&jam->variation, op) && !hy_targets_gpu(op);
}

static HyBounds bounds_for(const Jam *jam, MlirOperation loop, int copy) {
  HyBounds own = hy_bounds(jam->arena, loop), bounds = own;
  HyValues values = hy_bounds_values(jam->arena, own);
  HY_EACH (value, values)
    bounds = hy_bounds_substitute(jam->arena, bounds, *value,
                                  hy_same(*value, hy_variable(jam->loop))
                                      ? hy_linear_shift(jam->first, copy * jam->step)
                                      : hy_linear_atom(jam->arena, hy_mapped(&jam->values[0], *value)));
  return bounds;
}

static void emit_alone(Jam *jam, HyBuilder *b, MlirOperation loop, int copy, HyBounds bounds) {
  HY_EACH (lower, bounds.lower)
    HY_EACH (upper, bounds.upper)
      if (hy_known_at_most(jam->arena, *upper, *lower))
        return;
  hy_set_bounds(jam->arena, hy_clone(b, loop, &jam->values[copy]), bounds);
}

/* Each copy runs alone up to where the last of them starts, and from where the first of them stops. */
static void emit_slanted(Jam *jam, HyBuilder *b, MlirOperation loop) {
  HyBounds common = bounds_for(jam, loop, 0), last = bounds_for(jam, loop, jam->copies - 1);
  HY_EACH (lower, last.lower)
    common = hy_bounds_from(jam->arena, common, *lower);
  HY_EACH (upper, last.upper)
    common = hy_bounds_below(jam->arena, common, *upper);
  common = hy_without_implied_bounds(jam->arena, common);
  HyLinear start = hy_lower_bound(b, common), stop = hy_upper_bound(b, common);
  for (int copy = 0; copy < jam->copies; copy++)
    emit_alone(jam, b, loop, copy, hy_bounds_below(jam->arena, bounds_for(jam, loop, copy), start));
  MlirOperation together = hy_loop_like(b, loop, common);
  hy_map_value(jam->arena, &jam->values[0], hy_variable(loop), hy_variable(together));
  share(jam, hy_variable(loop));
  HyBuilder inside = hy_at_end(jam->arena, hy_body(together));
  emit_block(jam, &inside, hy_body(loop));
  for (int copy = 0; copy < jam->copies; copy++)
    emit_alone(jam, b, loop, copy,
               hy_bounds_from(jam->arena, hy_bounds_from(jam->arena, bounds_for(jam, loop, copy), start), stop));
}

static void emit_region(Jam *jam, HyBuilder *b, MlirOperation op) {
  if (!hy_is_loop(op)) {
    emit_branch(jam, b, op);
    return;
  }
  if (is_slanted(jam, op)) {
    emit_slanted(jam, b, op);
    return;
  }
  HyBuilder inside = hy_at_end(jam->arena, hy_body(hy_clone_empty_loop(b, op, &jam->values[0])));
  share(jam, hy_variable(op));
  emit_block(jam, &inside, hy_body(op));
}

static bool is_done_once(const Jam *jam, MlirOperation op) {
  bool writes = false;
  MlirValue tensor = hy_touched_tensor(op, &writes);
  if (writes)
    return hy_defined_in(tensor, jam->loop) && !hy_varies(&jam->variation, tensor);
  return hy_result_count(op) == 1 && !hy_varies(&jam->variation, hy_result(op));
}

/* One whole copy after another, which keeps few values alive at once. */
static void emit_run(Jam *jam, HyBuilder *b, const MlirOperation *first, const MlirOperation *end) {
  for (int copy = 0; copy < jam->copies; copy++)
    for (const MlirOperation *op = first; op < end; op++) {
      bool once = is_done_once(jam, *op);
      if (!once || !copy)
        hy_clone(b, *op, &jam->values[copy]);
      if (once && !copy && hy_result_count(*op))
        share(jam, hy_result(*op));
    }
}

static void emit_block(Jam *jam, HyBuilder *b, MlirBlock block) {
  HyOps statements = hy_statements(jam->arena, block);
  const MlirOperation *first = statements.items;
  HY_EACH (op, statements)
    if (is_common_region(jam, *op) || is_slanted(jam, *op)) {
      emit_run(jam, b, first, op);
      emit_region(jam, b, *op);
      first = op + 1;
    }
  if (statements.count)
    emit_run(jam, b, first, statements.items + statements.count);
}

void hy_jam_copies(HyBuilder *b, MlirOperation loop, HyLinear first, int64_t step, int copies) {
  Jam jam = {b->arena, loop, hy_variation_of_copies(b->arena, loop), copies,
             first,    step, HY_NEW(b->arena, HyMap, copies)};
  for (int copy = 0; copy < copies; copy++)
    hy_map_value(b->arena, &jam.values[copy], hy_variable(loop),
                 hy_linear_value(b, hy_linear_shift(first, copy * step)));
  emit_block(&jam, b, hy_body(loop));
}
