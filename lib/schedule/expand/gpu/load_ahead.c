/* Needs: mapped launches, with their loops written out and their accesses widened.
 * Leaves: each loop that `ahead` has marked loading what its next iteration reads of the tensors that the launch
 * does not write. A thread then has loads in flight while it computes.
 *
 *   for t in range(n):               next = x[0]
 *     h = f(h, x[t])         =>      for t in range(n):
 *                                      now = next; if t + 1 < n: next = x[t + 1]
 *                                      h = f(h, now)
 */
#include "analysis/bounds.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "rewrite/tidy.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"
#include "support/numbers.h"

enum { DEEPEST_ADDRESS = 12, MOST_BYTES = 384 };

static bool can_foresee(MlirValue value, MlirOperation loop, int depth) {
  MlirOperation op = hy_definer(value);
  if (!hy_defined_in(value, loop) || hy_same(value, hy_variable(loop)))
    return true;
  bool can = op.ptr && depth > 0 && hy_is_pure(op);
  for (int i = 0; can && i < hy_operand_count(op); i++)
    can = can_foresee(hy_operand(op, i), loop, depth - 1);
  return can;
}

static MlirValue foresee(HyBuilder *b, MlirOperation op, MlirOperation loop, HyMap *map) {
  for (int i = 0; i < hy_operand_count(op); i++) {
    MlirValue value = hy_operand(op, i);
    if (hy_defined_in(value, loop) && !hy_map_get(map, value.ptr))
      foresee(b, hy_definer(value), loop, map);
  }
  return hy_result(hy_clone(b, op, map));
}

static HyOps find_loads(HyArena *arena, MlirOperation loop) {
  HyOps loads = {0};
  int bytes = 0;
  HY_EACH_OP (op, hy_body(loop)) {
    bool can = hy_reads_constant_tensor(arena, op), moves = false;
    for (int i = 1; can && i < hy_operand_count(op); i++) {
      can = can_foresee(hy_operand(op, i), loop, DEEPEST_ADDRESS);
      moves |= hy_defined_in(hy_operand(op, i), loop);
    }
    if (!can || !moves)
      continue;
    MlirType type = hy_type(hy_result(op));
    bytes += (hy_bytes(hy_element_type(type)) * hy_lanes(type) + 3) / 4 * 4;
    if (bytes <= MOST_BYTES)
      HY_PUSH(arena, &loads, op);
  }
  return loads;
}

static void rotate(HyArena *arena, MlirOperation loop, HyOps loads) {
  HyBounds bounds = hy_bounds(arena, loop);
  HyBuilder before = hy_before(arena, loop), top = hy_at_start(arena, hy_body(loop));
  HyLinear first = hy_lower_bound(&before, bounds), stop = hy_upper_bound(&before, bounds);
  HyValues slots = {0}, held = {0};
  HY_EACH (load, loads) {
    HY_PUSH(arena, &slots, hy_temporary(&before, hy_type(hy_result(*load)), 0, NULL));
    HY_PUSH(arena, &held, hy_load(&top, slots.items[slots.count - 1], NULL));
  }
  HyMap start = {0}, next = {0};
  hy_map_value(arena, &start, hy_variable(loop), hy_linear_value(&before, first));
  before = hy_open_guard(&before, hy_below(&before, first, stop));
  HyLinear later = hy_linear_shift(hy_linear_atom(arena, hy_variable(loop)), bounds.step);
  hy_map_value(arena, &next, hy_variable(loop), hy_linear_value(&top, later));
  top = hy_open_guard(&top, hy_below(&top, later, stop));
  for (int i = 0; i < loads.count; i++) {
    hy_store(&before, foresee(&before, loads.items[i], loop, &start), slots.items[i], NULL);
    hy_store(&top, foresee(&top, loads.items[i], loop, &next), slots.items[i], NULL);
  }
  for (int i = 0; i < loads.count; i++)
    hy_replace(loads.items[i], held.items[i]);
}

/* Left to itself, the assembler saves registers for more blocks than there are, and then issues the loads late. */
static void allow_registers(HyArena *arena, MlirOperation launch) {
  enum { PLENTY = 128 };
  HyLinear blocks = hy_linear_of(arena, hy_operand(launch, 0));
  int64_t each = hy_ceil_div(blocks.constant, hy_gpu_around(launch).multiprocessors);
  if (!blocks.count && each > 0 && each * hy_block_threads(launch) * PLENTY <= HY_MULTIPROCESSOR_REGISTERS)
    hy_set_int_attr(launch, HY_ATTR_BLOCKS_PER_SM, each);
}

static bool load_ahead(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    /* A check may be what makes the next iteration's index safe. */
    if (!hy_has_attr(*loop, HY_AHEAD) || hy_collect(arena, *loop, HY_HYBRID_CHECK).count ||
        !hy_has_modest_bounds(arena, *loop))
      continue;
    HyOps loads = find_loads(arena, *loop);
    if (loads.count) {
      hy_remark(*loop, "prefetched", "it loads what its next iteration reads");
      rotate(arena, *loop, loads);
      allow_registers(arena, hy_launch_around(*loop));
      changed = true;
    }
  }
  return changed;
}

HY_EDIT_PASS(hy_gpu_load_ahead, "hybrid-gpu-load-ahead", "Load an iteration ahead in the marked loops", load_ahead,
             true);
