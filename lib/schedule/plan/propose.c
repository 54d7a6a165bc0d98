#include "schedule/plan/propose.h"

#include "rewrite/sink.h"
#include "schedule/loop_names.h"

MlirOperation hy_propose_split(HyArena *arena, MlirOperation loop, int64_t length) {
  const char *name = hy_schedule_name(loop);
  HyOutcome outcome =
      hy_propose(arena, loop, &hy_split_step,
                 HY_OPERANDS({loop}, {.number = length}, {.word = hy_format(arena, "%s_o", name)}, {.word = name}));
  return outcome.taken ? outcome.made.items[0] : HY_NO_OP;
}

bool hy_propose_order(HyArena *arena, HyOps order) {
  bool stands = true;
  for (int i = 1; i < order.count; i++)
    stands &= hy_contains(order.items[i - 1], order.items[i]);
  return stands || hy_propose(arena, order.items[0], &hy_reorder_step, hy_loop_operands(arena, order)).taken;
}

bool hy_propose_interchange(HyArena *arena, MlirOperation parent) {
  HyOps children = hy_child_loops(arena, parent);
  bool has_pins = false;
  HY_EACH (child, children)
    has_pins |= hy_holds_pinned(*child);
  if (!has_pins)
    return hy_propose(arena, parent, &hy_interchange_step, hy_is_loop(parent) ? HY_OPERANDS({parent}) : HY_NO_OPERANDS)
        .taken;
  bool taken = false;
  HY_EACH (child, children)
    taken |= hy_holds_pinned(*child)
                 ? hy_propose_interchange(arena, *child)
                 : hy_propose(arena, *child, &hy_interchange_step, HY_OPERANDS({*child}, {.word = "included"})).taken;
  return taken;
}

HyOps hy_propose_distribute(HyArena *arena, MlirOperation outer, HyOps cuts) {
  HyStepOperands operands = {0};
  HY_PUSH(arena, &operands, (HyStepOperand){outer});
  HY_EACH (cut, cuts)
    HY_PUSH(arena, &operands, (HyStepOperand){*cut});
  return hy_propose(arena, outer, &hy_distribute_step, operands).made;
}

bool hy_propose_cheap_sink(HyArena *arena, MlirOperation loop) {
  return !hy_only_child(loop).ptr && hy_can_sink(arena, hy_body(loop), HY_CHEAP_TO_SINK) &&
         hy_propose(arena, loop, &hy_sink_step, HY_OPERANDS({loop})).taken;
}

bool hy_propose_count(HyArena *arena, const HyStepKind *kind, MlirOperation loop, int64_t count) {
  return hy_propose(arena, loop, kind, HY_OPERANDS({loop}, {.number = count})).taken;
}
