/* Needs: marked loops, whose accumulators are scalars.
 * Leaves: no accumulator that takes more than a few hundred terms in a row, since the error of a sum grows with that
 * number. A long sum runs in blocks, each from zero, whose results are added up in float64.
 *
 *   for i in range(n):            total = float64(s)
 *     s += x[i]             =>    for first in range(0, n, 8192):
 *                                   part = -0.0
 *                                   for i in range(first, min(first + 8192, n)):     in 32 lanes
 *                                     part += x[i]
 *                                   total += float64(part)
 *                                 s = float32(total)
 */
#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "pipeline/passes.h"
#include "rewrite/nest.h"
#include "rewrite/tidy.h"
#include "schedule/marks.h"
#include "target/cpu.h"

#include <math.h>

/* A register tile has so many accumulators that it empties them less often. A loop whose length is guessed to be under
 * SHORT_GUESS is believed. */
enum { RARER_IN_A_TILE = 4, COPIES_IN_A_TILE = 8, SHORT_GUESS = 16, FEWEST_TERMS_TO_RESTART = 8 };

typedef struct Sum {
  HyArena *arena;
  MlirOperation scope; /* The outermost loop that does nothing with the scalars but add to them. */
  HyValues scalars;
  double limit;
  HyMap *scopes; /* For each scalar, the latest loop that was the scope of a sum in it. */
} Sum;

static int slots_of(MlirOperation loop) {
  return hy_marked_lanes(loop) * hy_marked_copies(loop);
}

/* The most iterations that one lane's accumulator goes through. */
static double most_rounds(HyArena *arena, MlirOperation loop) {
  double most = (double)hy_most_trips(arena, loop);
  double typical = hy_typical_trips(arena, loop);
  return ceil((typical < SHORT_GUESS && hy_loop_depth(loop) == 0 ? fmin(most, 4 * typical) : most) / slots_of(loop));
}

static MlirValue widened(HyBuilder *b, MlirValue x) {
  return hy_bits(hy_type(x)) == 64 ? x : hy_convert(b, HY_ARITH_EXTF, x, mlirF64TypeGet(b->context));
}

/* Each run of `block` adds to a scalar of its own, which then goes to `total`. */
static void sum_apart(HyArena *arena, MlirOperation block, MlirValue scalar, MlirValue total) {
  MlirType type = hy_element_type(hy_type(scalar));
  HyAccesses accesses = hy_accesses_to(arena, scalar, block);
  HyBuilder b = hy_before(arena, block);
  MlirValue part = hy_temporary(&b, type, 0, NULL);
  hy_store(&b, hy_float(&b, type, -0.0), part, NULL);
  HY_EACH (access, accesses)
    hy_redirect(arena, access->op, part, NULL, true);
  b = hy_after(arena, block);
  MlirValue term = widened(&b, hy_load(&b, part, NULL));
  hy_store(&b, hy_binary(&b, HY_ARITH_ADDF, hy_load(&b, total, NULL), term), total, NULL);
}

/* The analysis does not look through the `or`, and so takes the value as it is, wrapped or not. */
static HyLinear opaque(HyBuilder *b, MlirValue value) {
  return hy_linear_atom(b->arena, hy_binary(b, HY_ARITH_ORI, value, hy_index(b, 0)));
}

/* For bounds that may be any numbers, such as parameters: blocks are counted without a sign, so nothing overflows. */
static void cut_any_range(HyArena *arena, MlirOperation loop, int64_t length) {
  HyBuilder b = hy_before(arena, loop);
  HyBounds bounds = hy_bounds(arena, loop);
  MlirValue low = hy_linear_value(&b, hy_lower_bound(&b, bounds));
  MlirValue high = hy_binary(&b, HY_ARITH_MAXSI, hy_linear_value(&b, hy_upper_bound(&b, bounds)), low);
  MlirValue span = hy_binary(&b, HY_ARITH_SUBI, high, low);
  MlirValue stride = hy_index(&b, length * bounds.step);
  MlirValue count = hy_binary(&b, HY_ARITH_ADDI, hy_binary(&b, HY_ARITH_DIVUI, span, stride), hy_index(&b, 1));
  MlirOperation blocks = hy_loop(&b, hy_bounds_between(arena, hy_linear_constant(0), opaque(&b, count), 1));
  b = hy_at_end(arena, hy_body(blocks));
  MlirValue done = hy_binary(&b, HY_ARITH_MULI, hy_variable(blocks), stride);
  MlirValue first = hy_binary(&b, HY_ARITH_ADDI, low, done);
  MlirValue own = hy_binary(&b, HY_ARITH_MINUI, hy_binary(&b, HY_ARITH_SUBI, span, done), stride);
  HyLinear start = opaque(&b, first);
  HyLinear stop = opaque(&b, hy_binary(&b, HY_ARITH_ADDI, first, own));
  hy_insert(&b, loop);
  hy_set_bounds(arena, loop, hy_bounds_between(arena, start, stop, bounds.step));
}

static void cut_into_blocks(HyArena *arena, MlirOperation loop, int64_t length) {
  if (!hy_has_modest_bounds(arena, loop)) {
    cut_any_range(arena, loop, length);
    return;
  }
  HyNumbers whole = hy_possible_trips(arena, loop);
  HyNumbers trips = {0};
  HY_EACH (count, whole) {
    if (*count >= length)
      hy_add_number(arena, &trips, length);
    if (*count % length)
      hy_add_number(arena, &trips, *count % length);
  }
  hy_strip_mine(arena, loop, length);
  if (hy_is_marked(loop))
    hy_mark_trips(loop, trips);
}

typedef struct Block {
  MlirOperation loop;
  int64_t length;
} Block;

typedef HY_LIST(Block) Blocks;

/* Finds the loops from `loop` inward that are to be blocks, and returns how many terms the scalar still takes. */
static double find_blocks(const Sum *sum, MlirOperation loop, MlirValue scalar, Blocks *blocks) {
  double terms = 0;
  HyAccesses accesses = hy_accesses_to(sum->arena, scalar, loop);
  HY_EACH (access, accesses)
    terms += access->writes && hy_enclosing(access->op, HY_AFFINE_FOR).ptr == loop.ptr;
  HyOps children = hy_child_loops(sum->arena, loop);
  HY_EACH (child, children)
    terms += hy_is_written_in(sum->arena, scalar, *child) ? find_blocks(sum, *child, scalar, blocks) : 0;
  double all = terms * most_rounds(sum->arena, loop);
  if (all <= 2 * sum->limit)
    return all;
  HY_PUSH(sum->arena, blocks, (Block){loop, (int64_t)exp2(floor(log2(fmax(sum->limit / terms, 1)))) * slots_of(loop)});
  return 0;
}

static void keep_total(const Sum *sum, MlirValue scalar, Blocks blocks) {
  HyArena *arena = sum->arena;
  HyBuilder b = hy_before(arena, sum->scope);
  MlirValue total = hy_temporary(&b, mlirF64TypeGet(b.context), 0, NULL);
  hy_store(&b, hy_float(&b, mlirF64TypeGet(b.context), -0.0), total, NULL);
  hy_map_put(arena, sum->scopes, total.ptr, sum->scope.ptr);
  HY_EACH (block, blocks)
    if (hy_is_written_in(arena, scalar, block->loop))
      sum_apart(arena, block->loop, scalar, total);
  b = hy_after(arena, sum->scope);
  MlirValue all = hy_binary(&b, HY_ARITH_ADDF, widened(&b, hy_load(&b, scalar, NULL)), hy_load(&b, total, NULL));
  MlirType type = hy_element_type(hy_type(scalar));
  hy_store(&b, hy_bits(type) == 64 ? all : hy_convert(&b, HY_ARITH_TRUNCF, all, type), scalar, NULL);
}

/* All the scope's sums share its blocks. */
static bool sum_in_blocks(Sum *sum) {
  Blocks found = {0};
  HY_EACH (scalar, sum->scalars)
    find_blocks(sum, sum->scope, *scalar, &found);
  Blocks blocks = {0};
  HY_EACH (block, found) {
    bool is_new = true;
    HY_EACH (known, blocks)
      is_new &= known->loop.ptr != block->loop.ptr;
    if (is_new)
      HY_PUSH(sum->arena, &blocks, *block);
  }
  HY_EACH (block, blocks) {
    cut_into_blocks(sum->arena, block->loop, block->length);
    if (block->loop.ptr == sum->scope.ptr)
      sum->scope = hy_parent(block->loop);
  }
  for (int i = 0; blocks.count && i < sum->scalars.count; i++)
    keep_total(sum, sum->scalars.items[i], blocks);
  return blocks.count > 0;
}

/* A scalar that goes on from an element in memory starts from zero instead, and is added to it afterwards. The blocks
 * of a cache tile then count as blocks of the sum. */
static bool restart(const Sum *sum, MlirValue scalar) {
  HyArena *arena = sum->arena;
  HyAccesses accesses = hy_accesses_to(arena, scalar, hy_parent(hy_definer(scalar)));
  MlirOperation first = accesses.items[0].op;
  HyAccess source;
  if (!accesses.items[0].writes || hy_next(first).ptr != sum->scope.ptr || !hy_definer(hy_operand(first, 0)).ptr ||
      hy_next(hy_definer(hy_operand(first, 0))).ptr != first.ptr ||
      !hy_access_of(arena, hy_definer(hy_operand(first, 0)), &source) ||
      hy_is_written_in(arena, source.tensor, sum->scope) ||
      hy_typical_executions(arena, accesses.items[1].op, sum->scope) < FEWEST_TERMS_TO_RESTART)
    return false;
  HyBuilder b = hy_before(arena, first);
  mlirOperationSetOperand(first, 0, hy_float(&b, hy_element_type(hy_type(scalar)), -0.0));
  b = hy_after(arena, sum->scope);
  MlirValue old = hy_load(&b, source.tensor, source.index);
  hy_store(&b, hy_binary(&b, HY_ARITH_ADDF, old, hy_load(&b, scalar, NULL)), scalar, NULL);
  return true;
}

/* True if the loop's only accesses to the tensor are those of a sum of floats that may be reordered. */
static bool is_sum(HyArena *arena, MlirOperation loop, HyAccesses accesses) {
  MlirValue tensor = accesses.items[0].tensor;
  if (hy_rank(tensor) || !hy_is_temporary(tensor) || hy_defined_in(tensor, loop) || !hy_is_float(hy_type(tensor)) ||
      hy_bits(hy_type(tensor)) < 32)
    return false;
  HyDependences dependences = hy_dependences_among(arena, loop, accesses);
  const HyReduction *reduction = dependences.reductions.items;
  return dependences.carry == HY_REDUCING && reduction->whole && hy_combines_by(&reduction->update, HY_ARITH_ADDF);
}

static double limit_for(const HyCpu *cpu, MlirOperation scope) {
  int copies = 1;
  for (MlirOperation op = hy_parent(scope); op.ptr; op = hy_parent(op))
    copies *= hy_is_loop(op) ? hy_marked_copies(op) : 1;
  return (double)cpu->terms_in_a_row * (copies >= COPIES_IN_A_TILE ? RARER_IN_A_TILE : 1);
}

static bool shorten_sums(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  if (!hy_cpu_of(function, &cpu))
    return false;
  bool changed = false;
  HyMap scopes = {0};
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    Sum sum = {arena, *loop, .limit = limit_for(&cpu, *loop), .scopes = &scopes};
    HyAccessGroups groups = hy_accesses_by_tensor(arena, *loop);
    HY_EACH (group, groups) {
      MlirOperation latest = {hy_map_get(&scopes, group->items[0].tensor.ptr)};
      if (!(latest.ptr && hy_contains(latest, *loop)) && is_sum(arena, *loop, *group))
        HY_PUSH(arena, &sum.scalars, group->items[0].tensor);
    }
    HY_EACH (scalar, sum.scalars) {
      hy_map_put(arena, &scopes, scalar->ptr, loop->ptr);
      changed |= restart(&sum, *scalar);
    }
    changed |= sum_in_blocks(&sum);
  }
  return changed;
}

HY_EDIT_PASS(hy_cpu_shorten_sums, "hybrid-cpu-shorten-sums", "Add up long sums in blocks, which keeps them accurate",
             shorten_sums, false);
