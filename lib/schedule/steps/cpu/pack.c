/* pack i b: what a load of `b` reads inside `i` is copied before that loop, into a temporary that is laid out in the
 * order of reading, with the vector loop last. What is computed from the loaded value and changes no more often, such
 * as a conversion or a scale, is done once, while copying.
 *
 *   for i:                             for k: for j: copy[k, j] = float32(b[j, k])
 *     for j:                     =>    for i:
 *       for k: ... float32(b[j, k])      for j: for k: ... copy[k, j]
 */
#include "schedule/steps/cpu/pack.h"

#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "analysis/operand.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "schedule/loop_names.h"
#include "schedule/marks.h"
#include "schedule/steps/steps.h"
#include "support/numbers.h"
#include "target/cpu.h"

#include <math.h>
#include <string.h>

typedef struct Packing {
  HyArena *arena;
  HyAccess load;
  MlirOperation root; /* The copy is made before this loop. */
  HyOps axes;         /* The loops that move the load, one for each axis of the copy. */
  HyOps idle;         /* The others. */
  HyOperand operand;
} Packing;

static bool is_needed(const Packing *p, MlirOperation loop) {
  HY_EACH (inner, p->axes)
    if (hy_bounds_use(hy_bounds(p->arena, *inner), hy_variable(loop)))
      return true;
  return hy_operand_follows(&p->operand, loop);
}

static bool uses_only_variables(HyValues values, MlirOperation root) {
  HY_EACH (value, values)
    if (!hy_loop_of(*value).ptr && hy_defined_in(*value, root))
      return false;
  return true;
}

/* False if the copy could not be made before the root. */
static bool find_axes(Packing *p, HyOps loops) {
  for (int i = loops.count - 1; i >= 0; i--) {
    bool needed = is_needed(p, loops.items[i]);
    HyBounds bounds = hy_bounds(p->arena, loops.items[i]);
    if (needed && (bounds.lower.count > 1 || !uses_only_variables(hy_bounds_values(p->arena, bounds), p->root)))
      return false;
    HY_PUSH(p->arena, needed ? &p->axes : &p->idle, loops.items[i]);
  }
  HyOps ordered = {0};
  for (int vector = 0; vector < 2; vector++)
    for (int i = p->axes.count - 1; i >= 0; i--)
      if ((hy_marked_lanes(p->axes.items[i]) > 1) == vector)
        HY_PUSH(p->arena, &ordered, p->axes.items[i]);
  p->axes = ordered;
  return p->axes.count > 0;
}

/* The copy reads what the loops read only if they run at all. */
static bool guard_copy(const Packing *p, HyBuilder *b) {
  bool are_in_range = true;
  HY_EACH (load, p->operand.loads)
    are_in_range &= hy_known_in_range(p->arena, load);
  if (are_in_range)
    return true;
  MlirValue runs = hy_bool(b, true);
  HY_EACH (loop, p->idle) {
    HyBounds bounds = hy_bounds(p->arena, *loop);
    if (hy_known_to_run(p->arena, bounds))
      continue;
    if (hy_bounds_inside(bounds, p->root))
      return false;
    MlirValue low = hy_linear_value(b, hy_lower_bound(b, bounds));
    runs = hy_binary(b, HY_ARITH_ANDI, runs, hy_cmpi(b, HY_SLT, low, hy_linear_value(b, hy_upper_bound(b, bounds))));
  }
  *b = hy_at_end(p->arena, hy_body(hy_if(b, runs, (HyTypeSpan){0}, false)));
  return true;
}

static HyLinear position_in(HyArena *arena, MlirOperation loop) {
  HyBounds bounds = hy_bounds(arena, loop);
  HyLinear offset = hy_linear_add(arena, hy_linear_atom(arena, hy_variable(loop)), -1, bounds.lower.items[0]);
  return hy_linear_floordiv(arena, offset, bounds.step);
}

/* Innermost goes the vector loop, and outside it the others by falling stride, so that the source is read in order. */
static HyOps order_for_copying(const Packing *p) {
  HyOps order = {0};
  bool *placed = HY_NEW(p->arena, bool, p->axes.count);
  while (order.count < p->axes.count) {
    int best = -1;
    double longest = -2;
    for (int i = 0; i < p->axes.count; i++) {
      HyBounds bounds = hy_bounds(p->arena, p->axes.items[i]);
      bool ready = !placed[i];
      double stride = fabs(hy_stride(p->arena, &p->load, hy_variable(p->axes.items[i])));
      for (int j = 0; j < p->axes.count; j++) {
        ready &= placed[j] || !hy_bounds_use(bounds, hy_variable(p->axes.items[j]));
        if (hy_bounds_use(hy_bounds(p->arena, p->axes.items[j]), hy_variable(p->axes.items[i])))
          stride += fabs(hy_stride(p->arena, &p->load, hy_variable(p->axes.items[j]))) * (double)bounds.step;
      }
      stride = hy_marked_lanes(p->axes.items[i]) > 1 ? -1 : stride;
      best = ready && stride > longest ? i : best;
      longest = best == i ? stride : longest;
    }
    placed[best] = true;
    HY_PUSH(p->arena, &order, p->axes.items[best]);
  }
  return order;
}

static void emit_copy(const Packing *p, HyBuilder b, const HyCpu *cpu, MlirValue copy, const HyLinear *index) {
  HyOps order = order_for_copying(p);
  MlirOperation last = order.items[order.count - 1];
  int lanes = hy_marked_lanes(last);
  double parts = 0; /* The elements that go into one of the copy's. */
  HY_EACH (load, p->operand.loads)
    parts += hy_same(load->tensor, p->load.tensor);
  bool dense = fabs(hy_stride(p->arena, &p->load, hy_variable(last))) <= parts;
  HyMap map = {0};
  HY_EACH (source, order) {
    MlirOperation loop = hy_clone_empty_loop(&b, *source, &map);
    mlirOperationSetLocation(loop, hy_unnamed(b.location));
    hy_remove_attr(loop, HY_ATTR_HINT);
    hy_remove_attr(loop, HY_ATTR_PINNED);
    hy_remove_attr(loop, HY_THREADS);
    double stride = fabs(hy_stride(p->arena, &p->load, hy_variable(*source)));
    bool along = stride > 0 && stride <= parts && hy_bounds(p->arena, loop).step == 1;
    if (source->ptr != last.ptr) /* As many rows as lanes make a square, which is transposed in registers. */
      hy_mark(loop, HY_COPIES, along && !dense && source[1].ptr == last.ptr ? (int)(lanes / stride) : 1);
    else if (!dense)
      hy_mark(loop, HY_COPIES, 1);
    else if (lanes == 1)
      hy_mark(loop, HY_LANES, cpu->vector_bits / (int)hy_max(32, hy_bits(hy_type(copy))));
    b = hy_at_end(p->arena, hy_body(loop));
  }
  HY_EACH (op, p->operand.ops)
    hy_clone(&b, *op, &map);
  MlirOperation store = hy_store(&b, p->operand.value, copy, index);
  hy_clone(&b, store, &map);
  hy_erase(store);
}

const char *hy_packing_name(HyArena *arena, MlirValue tensor) {
  const char *name = hy_tensor_name(arena, tensor);
  return hy_is_plain_name(name) ? name : "_";
}

HyAccesses hy_loads_called(HyArena *arena, MlirOperation loop, const char *name) {
  HyAccesses loads = {0};
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses)
    if (!access->writes && hy_is_used(hy_result(access->op)) &&
        strcmp(hy_packing_name(arena, access->tensor), name) == 0)
      HY_PUSH(arena, &loads, *access);
  return loads;
}

static const char *pack_load(Packing *p, const HyCpu *cpu) {
  HyArena *arena = p->arena;
  if (hy_defined_in(p->load.tensor, p->root) || !hy_reads_older_values(arena, &p->load, p->root))
    return "the loop may write what the load reads";
  if (!hy_operand_around(arena, p->load.op, p->root, &p->operand))
    return "the copy could read elements that the loop does not";
  if (!find_axes(p, hy_loops_around(arena, hy_definer(p->operand.value), p->root)))
    return "the load's indices must follow the loops, and nothing else that is computed inside them";
  HyLinear *sizes = HY_NEW(arena, HyLinear, p->axes.count);
  HyLinear *index = HY_NEW(arena, HyLinear, p->axes.count);
  HyBuilder b = hy_before(arena, p->root);
  for (int i = 0; i < p->axes.count; i++) {
    if (!hy_longest_run(&b, p->axes.items[i], p->root, &(HyLinear){0}, &sizes[i]))
      return "the size of the copy is not known before the loop";
    index[i] = position_in(arena, p->axes.items[i]);
  }
  MlirOperation last = hy_definer(p->operand.value);
  HyBuilder guarded = b;
  if (!guard_copy(p, &guarded))
    return "the copy could read elements that the loop does not";
  b = guarded.block.ptr == b.block.ptr ? b : hy_before(arena, mlirBlockGetParentOperation(guarded.block));
  MlirValue copy = hy_temporary(&b, hy_type(hy_result(last)), p->axes.count, sizes);
  hy_remark(p->root, "packed", "'%s' is read from a dense copy", hy_tensor_name(arena, p->load.tensor));
  emit_copy(p, guarded, cpu, copy, index);
  b = hy_before(arena, last);
  mlirValueReplaceAllUsesOfWith(p->operand.value, hy_load(&b, copy, index));
  HY_EACH (op, p->operand.own)
    hy_erase(*op);
  return NULL;
}

static const char *pack(HyStep *step) {
  const HyStepOperand *operands = step->operands.items;
  HyAccesses loads = hy_loads_called(step->arena, operands[0].op, operands[1].word);
  int64_t number = step->operands.count > 2 ? operands[2].number : 1;
  HyCpu cpu;
  if (number > loads.count || !hy_cpu_of(step->function, &cpu))
    return hy_format(step->arena, "the loop reads '%s' in %d place%s", operands[1].word, loads.count,
                     loads.count == 1 ? "" : "s");
  return pack_load(&(Packing){step->arena, loads.items[number - 1], operands[0].op}, &cpu);
}

const HyStepKind hy_pack_step = {"pack", "LOOP TENSOR [LOAD]", "lw?n", HY_CPU_ONLY, pack};
