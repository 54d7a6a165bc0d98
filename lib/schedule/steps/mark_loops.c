/* The steps that say how a loop's iterations are to run side by side. Each only marks the loop: the code is written
 * when the schedule is expanded, after the marks have been held against the dependences once more.
 *
 *   vectorize j 8, jam i 4:    for i:  {hybrid.copies = 4}
 *                                for j:  {hybrid.lanes = 8}
 */
#include "analysis/bounds.h"
#include "analysis/order.h"
#include "analysis/prefix.h"
#include "analysis/ragged.h"
#include "analysis/variation.h"
#include "schedule/loop_names.h"
#include "schedule/marks.h"
#include "schedule/steps/steps.h"
#include "support/numbers.h"
#include "target/cpu.h"
#include "target/gpu.h"

/* NULL if the iterations are independent, or share only what each of them could have a copy of. */
static const char *sharing_obstacle(HyArena *arena, MlirOperation loop, bool copies_tensors) {
  HyDependences dependences = hy_dependences(arena, loop, loop);
  if (dependences.carry == HY_SEQUENTIAL)
    return hy_describe_dependence(arena, &dependences);
  HY_EACH (reduction, dependences.reductions) {
    const HyAccess *store = &reduction->update.store;
    if (hy_address_inside(store, loop) && !(copies_tensors && reduction->whole && reduction->update.combiner))
      return hy_describe_dependence(arena, &(HyDependences){HY_SEQUENTIAL, .first = *store, .second = *store});
  }
  return NULL;
}

/* A loop that has the mark and lies inside or around `loop`, or null. */
static MlirOperation other_with_mark(HyArena *arena, MlirOperation loop, const char *mark) {
  HyOps lists[] = {hy_loops_around(arena, loop, HY_NO_OP), hy_collect(arena, loop, HY_AFFINE_FOR)};
  for (int i = 0; i < HY_COUNT(lists); i++)
    HY_EACH (other, lists[i])
      if (hy_has_attr(*other, mark))
        return *other;
  return HY_NO_OP;
}

static const char *parallel(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  int64_t depth = step->operands.count > 1 ? step->operands.items[1].number : 1;
  MlirOperation other = other_with_mark(arena, loop, HY_THREADS);
  if (other.ptr && !hy_targets_gpu(step->function))
    return hy_format(arena, "threads already share '%s'", hy_name_statement(arena, other));
  HyOps nest = hy_perfect_nest(arena, loop);
  if (depth > nest.count)
    return hy_format(arena, "its perfect nest has only %d loop%s", nest.count, nest.count > 1 ? "s" : "");
  for (int i = 0; i < depth; i++) {
    const char *obstacle = sharing_obstacle(arena, nest.items[i], true);
    if (obstacle && !(depth == 1 && !hy_targets_gpu(loop) && hy_find_ragged(arena, loop, &(HyRagged){0})))
      return obstacle;
    if (!hy_has_modest_bounds(arena, nest.items[i]) || hy_bounds_inside(hy_bounds(arena, nest.items[i]), loop))
      return hy_format(arena, "the iterations of '%s' cannot be counted beforehand", hy_schedule_name(nest.items[i]));
  }
  hy_set_int_attr(loop, HY_THREADS, depth);
  for (int i = 0; step->is_given && i < depth; i++)
    hy_set_flag(nest.items[i], HY_ATTR_PINNED);
  return NULL;
}

static int usual_lanes(HyArena *arena, MlirOperation loop) {
  enum { GPU_ACCESS_BITS = 128, NARROWEST = 32 };
  int widest = NARROWEST;
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses)
    widest = (int)hy_max(widest, hy_bits(hy_type(access->tensor)));
  HyCpu cpu;
  bool is_cpu = !hy_targets_gpu(loop) && hy_cpu_of(loop, &cpu);
  return (int)hy_max((is_cpu ? cpu.vector_bits : GPU_ACCESS_BITS) / widest, 1);
}

static const char *vectorize(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  int64_t lanes = step->operands.count > 1 ? step->operands.items[1].number : usual_lanes(arena, loop);
  MlirOperation other = other_with_mark(arena, loop, HY_LANES);
  if (lanes > HY_MOST_LANES || (lanes & (lanes - 1)))
    return hy_format(arena, "the lanes must be a power of two, and at most %d", HY_MOST_LANES);
  if (other.ptr)
    return hy_format(arena, "'%s' is in lanes already", hy_name_statement(arena, other));
  bool scans = !hy_targets_gpu(loop) && hy_find_prefixes(arena, loop).count;
  const char *obstacle = scans ? NULL : sharing_obstacle(arena, loop, false);
  if (!obstacle && !(obstacle = hy_vector_obstacle(arena, loop)))
    hy_mark(loop, HY_LANES, (int)lanes);
  return obstacle;
}

static const char *jam(HyStep *step) {
  MlirOperation loop = step->operands.items[0].op;
  int64_t copies = step->operands.items[1].number;
  if (copies > HY_MOST_COPIES)
    return hy_format(step->arena, "there can be at most %d copies", HY_MOST_COPIES);
  const char *obstacle = copies > 1 ? sharing_obstacle(step->arena, loop, false) : NULL;
  if (!obstacle)
    hy_mark(loop, HY_COPIES, (int)copies);
  return obstacle;
}

/* The iterations keep their order, so any loop may be unrolled. */
static const char *unroll(HyStep *step) {
  enum { USUAL = 8 };
  MlirOperation loop = step->operands.items[0].op;
  int64_t most = hy_most_trips(step->arena, loop);
  int64_t copies = step->operands.count > 1 ? step->operands.items[1].number : most <= HY_MOST_COPIES ? most : USUAL;
  if (copies > HY_MOST_COPIES)
    return hy_format(step->arena, "at most %d iterations are written out", HY_MOST_COPIES);
  hy_mark(loop, HY_UNROLL, (int)copies);
  return NULL;
}

const HyStepKind hy_parallel_step = {"parallel", "LOOP [DEPTH]", "l?n", HY_ANY_TARGET, parallel};
const HyStepKind hy_vectorize_step = {"vectorize", "LOOP [LANES]", "l?n", HY_ANY_TARGET, vectorize};
const HyStepKind hy_jam_step = {"jam", "LOOP COPIES", "ln", HY_CPU_ONLY, jam};
const HyStepKind hy_unroll_step = {"unroll", "LOOP [COPIES]", "l?n", HY_ANY_TARGET, unroll};
