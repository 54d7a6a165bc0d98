#include "rewrite/sink.h"

#include "analysis/bounds.h"
#include "analysis/estimate.h"
#include "ir/clone.h"

#include <math.h>

enum { MOST_STATEMENTS = 200 };

static bool has_bounds_from_its_block(HyArena *arena, MlirOperation loop) {
  HyValues values = hy_bounds_values(arena, hy_bounds(arena, loop));
  HY_EACH (value, values)
    if (hy_definer(*value).ptr && hy_parent(hy_definer(*value)).ptr == hy_parent(loop).ptr)
      return true;
  return false;
}

static MlirOperation last_statement(HyArena *arena, MlirBlock block) {
  HyOps statements = hy_statements(arena, block);
  return statements.count ? statements.items[statements.count - 1] : HY_NO_OP;
}

bool hy_can_sink(HyArena *arena, MlirBlock block, double most_weight) {
  HyOps statements = hy_statements(arena, block);
  MlirOperation loop = last_statement(arena, block);
  if (!hy_is_loop(loop) || statements.count > MOST_STATEMENTS || has_bounds_from_its_block(arena, loop))
    return false;
  double weight = 0;
  for (int i = 0; i < statements.count - 1; i++) {
    MlirOperation op = statements.items[i];
    if (hy_is(op, HY_HYBRID_CHECK) && isinf(most_weight) && hy_known_to_run(arena, hy_bounds(arena, loop)))
      continue;
    if (hy_is_load(op) ? hy_is_written_in(arena, hy_operand(op, 0), loop) : !hy_is_speculatable(op))
      return false;
    MlirType type = hy_type(hy_result(op));
    weight += mlirTypeIsAIndex(type) || hy_bits(type) == 1 ? 0 : hy_operation_weight(op);
  }
  return weight <= most_weight;
}

bool hy_sink_statements(HyArena *arena, MlirOperation loop, double most_weight) {
  if (hy_only_child(loop).ptr || !hy_can_sink(arena, hy_body(loop), most_weight))
    return false;
  MlirOperation inner = last_statement(arena, hy_body(loop));
  hy_set_bounds(arena, inner, hy_bounds(arena, inner));
  HyBuilder b = hy_at_start(arena, hy_body(inner));
  HY_EACH_OP (op, hy_body(loop)) {
    if (op.ptr == inner.ptr)
      break;
    hy_insert(&b, op);
  }
  return true;
}

/* If the block ends with a branch that holds only a loop, or comes to, the two change places. */
static bool sink_branch(HyArena *arena, MlirBlock block, double most_weight) {
  MlirOperation branch = last_statement(arena, block);
  if (!hy_is(branch, HY_SCF_IF) || hy_block(branch, 1).ptr)
    return false;
  bool moved = sink_branch(arena, hy_body(branch), most_weight);
  if (!hy_can_sink(arena, hy_body(branch), most_weight))
    return moved;
  MlirOperation loop = last_statement(arena, hy_body(branch));
  hy_set_bounds(arena, loop, hy_bounds(arena, loop));
  HyBuilder b = hy_before(arena, branch);
  hy_insert(&b, loop);
  b = hy_at_end(arena, hy_body(branch));
  hy_move_block(&b, hy_body(loop));
  b = hy_at_end(arena, hy_body(loop));
  hy_insert(&b, branch);
  return true;
}

bool hy_sink_into_child(HyArena *arena, MlirOperation loop, double most_weight) {
  bool moved = sink_branch(arena, hy_body(loop), most_weight);
  return hy_sink_statements(arena, loop, most_weight) || moved;
}
