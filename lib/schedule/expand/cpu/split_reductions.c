/* Needs: marked loops, whose accumulators are scalars.
 * Leaves: every marked loop independent, or a scan in lanes. One that reduces gets a partial result for each lane of
 * each copy; these are merged pairwise afterwards. */
#include "analysis/prefix.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "pipeline/passes.h"
#include "rewrite/nest.h"
#include "rewrite/partials.h"
#include "rewrite/tidy.h"
#include "schedule/marks.h"
#include "support/numbers.h"

typedef struct Split {
  HyArena *arena;
  MlirOperation loop;
  int lanes, slots;
  HY_LIST(HyPartials) partials;
} Split;

static MlirOperation open_slots(const Split *split, HyBuilder *b, HyLinear count, int most) {
  MlirOperation loop = hy_loop(b, hy_bounds_between(split->arena, hy_linear_constant(0), count, 1));
  hy_mark(loop, HY_LANES, (int)hy_min(split->lanes, most));
  hy_mark(loop, HY_COPIES, most / split->lanes);
  *b = hy_at_end(split->arena, hy_body(loop));
  return loop;
}

static HyLinear variable_of(const Split *split, MlirOperation loop) {
  return hy_linear_atom(split->arena, hy_variable(loop));
}

/* The iterations from `first` on, each with its own slot. */
static MlirOperation emit_group(const Split *split, HyBuilder b, HyLinear first, HyLinear count, HyLinear origin) {
  MlirOperation loop = open_slots(split, &b, count, split->slots);
  HyLinear iteration = hy_linear_add(split->arena, first, 1, variable_of(split, loop));
  hy_copy_iteration(&b, split->loop, iteration);
  HY_EACH (partials, split->partials)
    hy_use_partial(split->arena, partials, loop, variable_of(split, loop),
                   hy_linear_add(split->arena, iteration, -1, origin));
  return loop;
}

static void emit_groups(const Split *split) {
  HyArena *arena = split->arena;
  HyBuilder b = hy_before(arena, split->loop);
  HyGroups groups = hy_group_iterations(&b, split->loop, split->slots);
  HyLinear origin = groups.whole.lower.items[0];
  if (hy_trip_count(groups.whole) == 1) {
    emit_group(split, b, origin, hy_linear_constant(split->slots), origin);
  } else if (hy_has_whole_groups(&groups)) {
    MlirOperation whole = hy_loop(&b, groups.whole);
    emit_group(split, hy_at_end(arena, hy_body(whole)), variable_of(split, whole), hy_linear_constant(split->slots),
               origin);
  }
  if (!hy_has_few_rests(&groups, 1)) {
    HyLinear first = hy_lower_bound(&b, groups.rest);
    MlirValue low = hy_linear_value(&b, first);
    MlirValue high = hy_binary(&b, HY_ARITH_MAXSI, hy_linear_value(&b, hy_upper_bound(&b, groups.rest)), low);
    MlirValue count =
        hy_binary(&b, HY_ARITH_ANDI, hy_binary(&b, HY_ARITH_SUBI, high, low), hy_index(&b, split->slots - 1));
    hy_mark(emit_group(split, b, first, hy_linear_atom(arena, count), origin), HY_COPIES, 1);
    return;
  }
  HY_EACH (trips, groups.rest_trips)
    if (*trips) {
      HyBuilder inside = b;
      HyLinear first = hy_open_rest(&inside, &groups, *trips);
      emit_group(split, inside, first, hy_linear_constant(*trips), origin);
    }
}

/* The outermost loop across which the partial results can stay apart. */
static MlirOperation widest_scope(HyArena *arena, MlirOperation loop, const HyDependences *dependences) {
  MlirOperation scope = loop;
  for (MlirOperation outer;
       hy_is_loop(outer = hy_parent(scope)) && !hy_has_hint(outer, "serial") && !hy_is_marked(outer); scope = outer)
    HY_EACH (reduction, dependences->reductions) {
      MlirValue tensor = reduction->update.store.tensor;
      if (!reduction->update.combiner || hy_defined_in(tensor, outer) ||
          hy_accesses_to(arena, tensor, outer).count != hy_accesses_to(arena, tensor, loop).count)
        return scope;
    }
  return scope;
}

static void split_loop(HyArena *arena, MlirOperation loop, const HyDependences *dependences) {
  Split split = {arena, loop, hy_marked_lanes(loop), hy_marked_lanes(loop) * hy_marked_copies(loop)};
  MlirOperation scope = widest_scope(arena, loop, dependences);
  HyBuilder before = hy_before(arena, scope);
  HyBuilder after = hy_after(arena, scope);
  before.location = after.location = hy_unnamed(before.location);
  HY_EACH (reduction, dependences->reductions)
    HY_PUSH(arena, &split.partials, hy_make_partials(&before, reduction, hy_linear_constant(split.slots)));
  HyLinear slot = variable_of(&split, open_slots(&split, &before, hy_linear_constant(split.slots), split.slots));
  HY_EACH (partials, split.partials)
    hy_reset_partial(before, partials, slot);
  for (int half = split.slots / 2; half >= 1; half /= 2) {
    HyBuilder b = after;
    slot =
        half > 1 ? variable_of(&split, open_slots(&split, &b, hy_linear_constant(half), half)) : hy_linear_constant(0);
    HY_EACH (partials, split.partials)
      hy_merge_partials(b, partials, slot, hy_linear_shift(slot, half));
  }
  HY_EACH (partials, split.partials)
    hy_finish_partials(after, partials, hy_linear_constant(0));
  hy_remark(loop, "reduction", "it keeps %d partial results", split.slots);
  emit_groups(&split);
  hy_erase(loop);
}

/* This is where every mark, whoever made it, is held against the dependences. */
static bool split_reductions(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  for (int i = loops.count - 1; i >= 0; i--) {
    MlirOperation loop = loops.items[i];
    HyDependences dependences = hy_is_marked(loop) ? hy_dependences(arena, loop, loop) : (HyDependences){0};
    if (dependences.carry == HY_INDEPENDENT)
      continue;
    int64_t slots = (int64_t)hy_marked_lanes(loop) * hy_marked_copies(loop);
    if (hy_reduces_to_scalars(&dependences) && slots <= 1024 && (slots & (slots - 1)) == 0 &&
        hy_bounds(arena, loop).step == 1) {
      split_loop(arena, loop, &dependences);
    } else {
      hy_mark(loop, HY_LANES, hy_find_prefixes(arena, loop).count ? hy_marked_lanes(loop) : 1);
      hy_mark(loop, HY_COPIES, 1);
    }
    changed = true;
  }
  return changed;
}

HY_EDIT_PASS(hy_cpu_split_reductions, "hybrid-cpu-split-reductions",
             "Give each lane of a reduction its own partial result", split_reductions, false);
