/* Needs: contractions in nests of their own, with scalar accumulators.
 * Leaves: the step `dot` taken for each sum of narrow products, where the CPU has an instruction for it and the words
 * are either found in memory or shared by a register tile.
 *
 *   for k: s += float32(a[i, k]) * float32(b[k, j])    =>    dot k bf16
 */
#include "analysis/estimate.h"
#include "analysis/narrow.h"
#include "ir/words.h"
#include "pipeline/passes.h"
#include "schedule/plan/propose.h"
#include "schedule/steps/cpu/pack.h"
#include "target/dots.h"

enum { FEWEST_TRIPS = 4, LONG_ENOUGH = 8 };

static bool is_contraction(HyArena *arena, MlirOperation loop) {
  HyOps around = hy_loops_around(arena, loop, HY_NO_OP);
  for (int a = 0; a < around.count; a++)
    for (int b = 0; b < a; b++)
      if (hy_has_outer_product(arena, loop, around.items[a], around.items[b]))
        return true;
  return false;
}

static bool reads_along_rows(HyArena *arena, MlirOperation loop) {
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses) {
    double stride = hy_stride(arena, access, hy_variable(loop));
    if (stride < 0 || stride > HY_MOST_PARTS)
      return false;
  }
  return true;
}

static bool has_narrow_product(HyArena *arena, MlirOperation loop) {
  HyOps ops = hy_collect(arena, loop, NULL);
  HY_EACH (op, ops) {
    int narrow = 0;
    for (int i = 0; i < 2 && (hy_is(*op, HY_ARITH_MULF) || hy_is(*op, HY_ARITH_MULI)); i++) {
      MlirValue factor = hy_operand(*op, i);
      bool is_float = hy_is_float(hy_type(factor));
      HyRange range = is_float ? (HyRange){0} : hy_integer_range(factor);
      narrow += is_float ? hy_is_bfloat16_value(factor)
                         : !mlirTypeIsAIndex(hy_type(factor)) && range.low >= INT16_MIN && range.high <= INT16_MAX;
    }
    if (narrow == 2)
      return true;
  }
  return false;
}

/* A filter's taps fill few words, so the longest loop of their sum moves inside them. Gives the innermost loop. */
static MlirOperation lengthen(HyArena *arena, MlirOperation loop) {
  HyOps order = {0};
  HY_PUSH(arena, &order, loop);
  HyAccesses accesses = hy_accesses_in(arena, loop);
  for (MlirOperation outer = loop; hy_typical_trips(arena, outer) < LONG_ENOUGH;) {
    if (!hy_is_loop(outer = hy_parent(outer)) || !hy_only_child(outer).ptr || hy_holds_pinned(outer))
      return loop;
    HY_EACH (access, accesses)
      if (access->writes && (hy_address_inside(access, outer) || hy_defined_in(access->tensor, outer)))
        return loop;
    HY_PUSH(arena, &order, outer);
  }
  for (int low = 0, high = order.count - 2; low < high; low++, high--) {
    MlirOperation other = order.items[low];
    order.items[low] = order.items[high];
    order.items[high] = other;
  }
  return hy_propose_order(arena, order) ? order.items[order.count - 1] : loop;
}

static bool is_window(HyArena *arena, HyLinear index) {
  int loops = 0;
  HY_EACH (term, index)
    loops += term->value.ptr && hy_loop_of(term->value).ptr && hy_bounds(arena, hy_loop_of(term->value)).step == 1;
  return loops > 1;
}

/* `pack` would copy an element for each tap of a window that passes over it. */
static void copy_windows_as_words(HyArena *arena, MlirOperation nest) {
  HyOps words = hy_collect(arena, nest, HY_HYBRID_WORD);
  HY_EACH (word, words) {
    MlirOperation first = hy_definer(hy_operand(*word, 0));
    HyAccess load;
    if (!hy_is_load(first) || !hy_access_of(arena, first, &load) || hy_read_run(arena, *word, &(HyRun){0}))
      continue;
    for (int axis = 0; axis < load.rank; axis++)
      if (is_window(arena, load.index[axis]) &&
          hy_typical_executions(arena, first, nest) > hy_typical_bytes(arena, load.tensor) &&
          hy_propose(arena, nest, &hy_words_step, HY_OPERANDS({nest}, {.word = hy_packing_name(arena, load.tensor)}))
              .taken) {
        copy_windows_as_words(arena, nest);
        return;
      }
  }
}

static bool use_dot(HyArena *arena, const HyCpu *cpu, MlirOperation loop) {
  if (hy_holds_pinned(loop) || !has_narrow_product(arena, loop) ||
      !(reads_along_rows(arena, loop) || is_contraction(arena, loop)))
    return false;
  loop = is_contraction(arena, loop) ? lengthen(arena, loop) : loop;
  if (hy_typical_trips(arena, loop) < FEWEST_TRIPS)
    return false;
  for (const HyDotKind *kind = hy_dot_kinds; kind < hy_dot_kinds + HY_DOT_KINDS; kind++) {
    const HyDot *dot = hy_find_dot(cpu, kind->name);
    if (dot && dot->weight < kind->count &&
        hy_propose(arena, loop, &hy_dot_step, HY_OPERANDS({loop}, {.word = kind->name})).taken)
      return true;
  }
  return false;
}

static bool use_dots(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  if (!hy_cpu_of(function, &cpu))
    return false;
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR), innermost = {0};
  HY_EACH (loop, loops)
    if (!hy_loop_depth(*loop))
      HY_PUSH(arena, &innermost, *loop);
  HY_EACH (loop, innermost)
    changed |= use_dot(arena, &cpu, *loop);
  loops = changed ? hy_child_loops(arena, function) : (HyOps){0};
  HY_EACH (nest, loops)
    copy_windows_as_words(arena, *nest);
  return changed;
}

HY_PLAN_PASS(hy_cpu_use_dots, "hybrid-cpu-use-dots", "Add up narrow products with dot-product instructions", use_dots,
             false);
