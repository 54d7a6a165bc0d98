/* scan i 4096: cuts a scan into blocks. One loop sums up what each block does to the state, a short one combines those
 * in order, and a third runs each block from its own start. The first and the third are independent.
 *
 *   for i:                       for i_sums:  a[i_sums], b[i_sums] = what the block does to h
 *     h = g[i] * h + x[i]   =>   for block:   start[block] = h; h = a[block] * h + b[block]
 *     y[i] = h                   for i_o:     h = start[i_o]; for i in block: (as written)
 *
 * The summary of floats can overflow, or lose what the loop would keep. The middle loop then runs that block's updates
 * in order instead: if a gate is above 1 in size, if the result is not finite, or if the state is so large that a
 * product of gates which has vanished would still count.
 */
#include "analysis/scan.h"
#include "analysis/bounds.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "rewrite/partials.h"
#include "rewrite/tidy.h"
#include "schedule/loop_names.h"
#include "schedule/marks.h"
#include "schedule/steps/steps.h"
#include "support/numbers.h"
#include "target/gpu.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Up to so many blocks get rows of a constant size, which can stay on a stack or in shared memory. */
enum { MOST_FIXED_BLOCKS = 256 };

/* For one element of the state, a row of each with a place for each block. */
typedef struct Rooms {
  MlirValue summaries, gates, starts;
} Rooms;

typedef struct Blocks {
  HyArena *arena;
  MlirOperation loop;
  HyScan scan;
  int64_t length;
  HyLinear first, stop, count;
  Rooms *rooms;
} Blocks;

static MlirType type_of(const HyScanned *scanned) {
  return hy_element_type(hy_type(scanned->element.tensor));
}

static MlirValue number(HyBuilder *b, MlirType type, int value) {
  return hy_is_float(type) ? hy_float(b, type, value) : hy_int(b, type, value);
}

static MlirValue times(HyBuilder *b, MlirValue x, MlirValue y) {
  return hy_binary(b, hy_is_float(hy_type(x)) ? HY_ARITH_MULF : HY_ARITH_MULI, x, y);
}

static const char *addition(MlirType type) {
  return hy_is_float(type) ? HY_ARITH_ADDF : HY_ARITH_ADDI;
}

static MlirValue size_is(HyBuilder *b, MlirValue x, HyFloatPredicate predicate, double limit) {
  return hy_cmpf(b, predicate, hy_unary(b, HY_MATH_ABSF, x), hy_float(b, hy_type(x), limit));
}

static double least_normal(MlirType type) {
  return hy_bits(type) == 64 ? DBL_MIN : FLT_MIN;
}

/* Moves `b` into a new loop over the blocks, and gives its variable. */
static HyLinear open_blocks(const Blocks *s, HyBuilder *b, const char *suffix) {
  MlirOperation blocks = hy_loop(b, hy_bounds_between(s->arena, hy_linear_constant(0), s->count, 1));
  if (suffix)
    hy_rename_loop(s->arena, blocks, hy_format(s->arena, "%s_%s", hy_schedule_name(s->loop), suffix));
  else
    hy_set_text_attr(blocks, HY_ATTR_HINT, "serial");
  *b = hy_at_end(s->arena, hy_body(blocks));
  return hy_linear_atom(s->arena, hy_variable(blocks));
}

static HyBounds bounds_of(const Blocks *s, HyLinear block) {
  HyLinear start = hy_linear_add(s->arena, s->first, s->length, block);
  HyBounds bounds = hy_bounds_between(s->arena, start, hy_linear_shift(start, s->length), 1);
  int64_t trips = 0;
  bool is_even = hy_linear_distance(s->stop, s->first, &trips) && trips % s->length == 0;
  return is_even ? bounds : hy_bounds_below(s->arena, bounds, s->stop);
}

/* A copy of the block's iterations that stores nothing but the state. */
static MlirOperation copy_updates(const Blocks *s, HyBuilder *b, HyLinear block) {
  MlirOperation copy = hy_copy_loop(b, s->loop, bounds_of(s, block));
  HyInfluence influence = hy_influence_inside(s->arena, copy, s->scan.tensors);
  HY_EACH (op, influence.ops) {
    if (hy_is_loop(*op))
      mlirOperationSetLocation(*op, hy_unnamed(mlirOperationGetLocation(*op)));
    hy_remove_marks(*op);
    if (!hy_is_store(*op))
      continue;
    bool is_state = false;
    HY_EACH (tensor, s->scan.tensors)
      is_state |= hy_same(*tensor, hy_operand(*op, 1));
    if (!is_state && (!hy_defined_in(hy_operand(*op, 1), copy) || hy_influences_operands(&influence, *op) ||
                      hy_influenced_control(&influence, *op).ptr))
      hy_erase(*op);
  }
  mlirOperationSetLocation(copy, hy_unnamed(mlirOperationGetLocation(copy)));
  hy_remove_marks(copy);
  hy_drop_dead_code(s->arena, copy);
  return copy;
}

/* Sends the loop's accesses to the element to a scalar of the block's own. */
static MlirValue make_private(HyArena *arena, MlirOperation loop, MlirValue tensor, MlirValue start) {
  HyBuilder b = hy_before(arena, loop);
  b.location = mlirValueGetLocation(tensor);
  MlirValue scalar = hy_temporary(&b, hy_type(start), 0, NULL);
  hy_store(&b, start, scalar, NULL);
  HyAccesses accesses = hy_accesses_to(arena, tensor, loop);
  HY_EACH (access, accesses)
    hy_redirect(arena, access->op, scalar, NULL, true);
  return scalar;
}

/* Gates */

static MlirValue emit_slope(HyBuilder b, const HyInfluence *influence, MlirValue value);

static MlirValue emit_branch_slope(HyBuilder b, const HyInfluence *influence, MlirValue value) {
  MlirOperation branch = hy_definer(value);
  HyBuilder before = hy_before(b.arena, branch);
  MlirValue slope = hy_temporary(&before, hy_type(value), 0, NULL);
  for (int arm = 0; arm < 2; arm++) {
    HyBuilder inside = hy_at_end(b.arena, hy_block(branch, arm));
    hy_store(&inside, emit_slope(inside, influence, hy_chosen(value, arm)), slope, NULL);
  }
  return hy_load(&b, slope, NULL);
}

/* The factor by which a value that is linear in the state grows with it. */
static MlirValue emit_slope(HyBuilder b, const HyInfluence *influence, MlirValue value) {
  MlirOperation op = hy_definer(value);
  if (!hy_influences(influence, value) || hy_is_load(op))
    return number(&b, hy_type(value), hy_influences(influence, value));
  if (hy_is(op, HY_SCF_IF))
    return emit_branch_slope(b, influence, value);
  MlirValue slopes[3] = {0};
  for (int i = hy_is(op, HY_ARITH_SELECT); i < hy_operand_count(op); i++)
    slopes[i] = emit_slope(b, influence, hy_operand(op, i));
  if (hy_is(op, HY_ARITH_SELECT))
    return hy_select(&b, hy_operand(op, 0), slopes[1], slopes[2]);
  if (hy_is(op, HY_ARITH_NEGF))
    return hy_unary(&b, HY_ARITH_NEGF, slopes[0]);
  if (hy_is(op, HY_ARITH_DIVF))
    return hy_binary(&b, HY_ARITH_DIVF, slopes[0], hy_operand(op, 1));
  if (hy_is(op, HY_MATH_FMA) && hy_influences(influence, hy_operand(op, 2)))
    return slopes[2];
  int side = !hy_influences(influence, hy_operand(op, 0));
  if (hy_is(op, HY_ARITH_MULF) || hy_is(op, HY_ARITH_MULI) || hy_is(op, HY_MATH_FMA))
    return times(&b, slopes[side], hy_operand(op, 1 - side));
  if (hy_is(op, HY_ARITH_SUBF) || hy_is(op, HY_ARITH_SUBI))
    return hy_binary(&b, hy_is(op, HY_ARITH_SUBF) ? HY_ARITH_SUBF : HY_ARITH_SUBI, slopes[0], slopes[1]);
  return hy_binary(&b, addition(hy_type(value)), slopes[0], slopes[1]);
}

/* NaN marks a gate above 1. A subnormal product would be slow, and could stop shrinking. */
static MlirValue emit_gate_product(HyBuilder *b, MlirValue product, MlirValue gate) {
  MlirType type = hy_type(gate);
  if (!hy_is_float(type))
    return times(b, product, gate);
  MlirValue is_tame = size_is(b, gate, HY_OLE, 1);
  product = times(b, product, hy_select(b, is_tame, gate, hy_float(b, type, NAN)));
  MlirValue vanishes = size_is(b, product, HY_OLT, least_normal(type));
  return hy_select(b, vanishes, hy_zero(b, type), product);
}

/* Gives a scalar that holds the product of the block's gates after the loop. */
static MlirValue multiply_gates(HyArena *arena, MlirOperation loop, const HyScanned *scanned) {
  MlirValue tensor = scanned->element.tensor;
  HyInfluence influence = hy_influence_inside(arena, loop, (HyValues){&tensor, 1, 1});
  HyBuilder b = hy_before(arena, loop);
  MlirValue product = hy_temporary(&b, type_of(scanned), 0, NULL);
  hy_store(&b, number(&b, type_of(scanned), 1), product, NULL);
  HyAccesses accesses = hy_accesses_to(arena, tensor, loop);
  HY_EACH (access, accesses) {
    if (!access->writes)
      continue;
    b = hy_after(arena, access->op);
    MlirValue gate = emit_slope(b, &influence, hy_operand(access->op, 0));
    hy_store(&b, emit_gate_product(&b, hy_load(&b, product, NULL), gate), product, NULL);
  }
  return product;
}

/* The three loops */

static MlirOperation emit_summaries(const Blocks *s, HyBuilder b) {
  HyLinear block = open_blocks(s, &b, "sums");
  MlirOperation updates = copy_updates(s, &b, block);
  for (int i = 0; i < s->scan.state.count; i++) {
    const HyScanned *scanned = &s->scan.state.items[i];
    const char *combiner = scanned->kind == HY_LINEAR ? addition(type_of(scanned)) : scanned->combiner;
    if (scanned->kind == HY_LINEAR)
      hy_store(&b, hy_load(&b, multiply_gates(s->arena, updates, scanned), NULL), s->rooms[i].gates, &block);
    HyBuilder before = hy_before(s->arena, updates);
    MlirValue start = combiner ? hy_identity(&before, combiner, type_of(scanned))
                               : hy_load(&before, scanned->element.tensor, scanned->element.index);
    MlirValue summary = make_private(s->arena, updates, scanned->element.tensor, start);
    hy_store(&b, hy_load(&b, summary, NULL), s->rooms[i].summaries, &block);
  }
  return hy_parent(updates);
}

static MlirValue emit_linear(HyBuilder *b, MlirValue gate, MlirValue old, MlirValue summary, MlirValue *is_safe) {
  MlirType type = hy_type(old);
  MlirValue result = hy_binary(b, addition(type), times(b, gate, old), summary);
  if (!hy_is_float(type))
    return result;
  result = hy_select(b, size_is(b, gate, HY_OEQ, 0), summary, result);
  double negligible = least_normal(type) / (hy_bits(type) == 64 ? DBL_EPSILON : FLT_EPSILON);
  MlirValue lost = hy_unary(b, HY_MATH_ABSF, times(b, old, hy_float(b, type, negligible)));
  *is_safe = hy_binary(b, HY_ARITH_ANDI, *is_safe, hy_cmpf(b, HY_OLE, lost, hy_unary(b, HY_MATH_ABSF, result)));
  return result;
}

static void require_finite(HyBuilder *b, const HyScanned *scanned, MlirValue value, MlirValue *is_safe) {
  if (hy_is_float(hy_type(value)) &&
      (scanned->kind == HY_LINEAR || (scanned->combiner && strcmp(scanned->combiner, HY_ARITH_ADDF) == 0)))
    *is_safe = hy_binary(b, HY_ARITH_ANDI, *is_safe, size_is(b, value, HY_OLT, INFINITY));
}

/* The state after a block, from its summary. `is_safe` becomes the condition under which that can be trusted. */
static MlirValue *emit_combination(const Blocks *s, HyBuilder *b, HyLinear block, MlirValue *is_safe) {
  MlirValue *results = HY_NEW(s->arena, MlirValue, s->scan.state.count);
  MlirValue is_better = HY_NO_VALUE;
  for (int i = 0; i < s->scan.state.count; i++) {
    const HyScanned *scanned = &s->scan.state.items[i];
    MlirValue old = hy_load(b, scanned->element.tensor, scanned->element.index);
    MlirValue summary = hy_load(b, s->rooms[i].summaries, &block);
    hy_store(b, old, s->rooms[i].starts, &block);
    if (scanned->kind == HY_KEPT)
      is_better = hy_prefers(b, scanned->preference, summary, old);
    if (scanned->kind == HY_LINEAR)
      results[i] = emit_linear(b, hy_load(b, s->rooms[i].gates, &block), old, summary, is_safe);
    else if (scanned->kind == HY_COMBINED)
      results[i] = hy_binary(b, scanned->combiner, old, summary);
    else
      results[i] = hy_select(b, is_better, summary, old);
    require_finite(b, scanned, results[i], is_safe);
  }
  return results;
}

static void store_state(const Blocks *s, HyBuilder *b, const MlirValue *values) {
  for (int i = 0; i < s->scan.state.count; i++)
    hy_store(b, values[i], s->scan.state.items[i].element.tensor, s->scan.state.items[i].element.index);
}

static void emit_careful_starts(const Blocks *s, HyBuilder b) {
  HyLinear block = open_blocks(s, &b, NULL);
  MlirValue is_safe = hy_bool(&b, true);
  const MlirValue *results = emit_combination(s, &b, block, &is_safe);
  MlirOperation choice = hy_if(&b, is_safe, (HyTypeSpan){0}, true);
  b = hy_at_end(s->arena, hy_block(choice, 1));
  hy_set_text_attr(copy_updates(s, &b, block), HY_ATTR_HINT, "serial");
  b = hy_at_end(s->arena, hy_block(choice, 0));
  store_state(s, &b, results);
}

static bool has_float_recurrence(const Blocks *s) {
  HY_EACH (scanned, s->scan.state)
    if (scanned->kind == HY_LINEAR && hy_is_float(type_of(scanned)))
      return true;
  return false;
}

/* The first loop has no branch, so it can load many summaries at once, and is a scan itself but for a float's gates. A
 * sum that has overflowed shows at the end. The second runs only if a summary could not be trusted. */
static void emit_starts(const Blocks *s, HyBuilder b) {
  b.location = hy_unnamed(b.location);
  MlirValue *first = HY_NEW(s->arena, MlirValue, s->scan.state.count);
  for (int i = 0; i < s->scan.state.count; i++)
    first[i] = hy_load(&b, s->scan.state.items[i].element.tensor, s->scan.state.items[i].element.index);
  MlirValue always = hy_bool(&b, true), trust = hy_temporary(&b, hy_type(always), 0, NULL);
  hy_store(&b, always, trust, NULL);
  HyBuilder inside = b;
  HyLinear block = open_blocks(s, &inside, NULL);
  MlirValue is_safe = hy_load(&inside, trust, NULL);
  store_state(s, &inside, emit_combination(s, &inside, block, &is_safe));
  if (has_float_recurrence(s)) {
    hy_store(&inside, is_safe, trust, NULL);
    is_safe = hy_load(&b, trust, NULL);
  } else {
    if (hy_targets_gpu(s->loop))
      hy_remove_attr(mlirBlockGetParentOperation(inside.block), HY_ATTR_HINT);
    is_safe = always;
    HY_EACH (scanned, s->scan.state)
      require_finite(&b, scanned, hy_load(&b, scanned->element.tensor, scanned->element.index), &is_safe);
  }
  if (hy_same(is_safe, always))
    return;
  b = hy_at_end(s->arena, hy_body(hy_if(&b, hy_not(&b, is_safe), (HyTypeSpan){0}, false)));
  store_state(s, &b, first);
  emit_careful_starts(s, b);
}

/* True if something may read the element after the loop, which is still where it stood. */
static bool is_read_later(HyArena *arena, MlirOperation loop, MlirValue tensor) {
  if (!hy_is_temporary(tensor) || mlirOperationGetBlock(hy_definer(tensor)).ptr != mlirOperationGetBlock(loop).ptr)
    return true;
  HyOps users = hy_users(arena, tensor);
  HY_EACH (user, users)
    if (mlirOperationIsBeforeInBlock(loop, hy_statement_in(mlirOperationGetBlock(loop), *user)))
      return true;
  return false;
}

/* Summaries that start from nothing may come before the state is set, which then joins the loop that combines them. */
static MlirOperation place_of_summaries(const Blocks *s) {
  HY_EACH (scanned, s->scan.state)
    if (scanned->kind == HY_KEPT)
      return s->loop;
  HyOps statements = hy_statements(s->arena, mlirOperationGetBlock(s->loop));
  HyBuilder b = hy_before(s->arena, s->loop);
  MlirOperation place = s->loop;
  HY_EACH (scanned, s->scan.state) {
    MlirValue tensor = scanned->element.tensor;
    HyAccesses inside = hy_accesses_to(s->arena, tensor, s->loop);
    if (hy_rank(tensor) || hy_users(s->arena, tensor).count != inside.count + 1)
      continue;
    HY_EACH (op, statements)
      if (hy_is_store(*op) && hy_same(hy_operand(*op, 1), tensor) && mlirOperationIsBeforeInBlock(*op, s->loop)) {
        hy_insert(&b, *op);
        place = place.ptr == s->loop.ptr ? *op : place;
      }
  }
  return place;
}

/* The state ends as the last block leaves it, so that it has the very value of the last prefix. */
static MlirOperation emit_prefixes(const Blocks *s, HyBuilder after) {
  HyBuilder b = after;
  bool *is_read = HY_NEW(s->arena, bool, s->scan.state.count);
  for (int i = 0; i < s->scan.state.count; i++)
    is_read[i] = is_read_later(s->arena, s->loop, s->scan.state.items[i].element.tensor);
  HyLinear block = open_blocks(s, &b, "o");
  MlirValue count = hy_linear_value(&after, s->count);
  MlirOperation ran = hy_if(&after, hy_cmpi(&after, HY_SGT, count, hy_index(&after, 0)), (HyTypeSpan){0}, false);
  after = hy_at_end(s->arena, hy_body(ran));
  HyLinear last = hy_linear_shift(s->count, -1);
  hy_insert(&b, s->loop);
  hy_set_bounds(s->arena, s->loop, bounds_of(s, block));
  hy_remove_attr(s->loop, HY_TRIPS);
  for (int i = 0; i < s->scan.state.count; i++) {
    const HyAccess *element = &s->scan.state.items[i].element;
    HyBuilder before = hy_before(s->arena, s->loop);
    MlirValue own = make_private(s->arena, s->loop, element->tensor, hy_load(&before, s->rooms[i].starts, &block));
    if (!is_read[i])
      continue;
    hy_store(&b, hy_load(&b, own, NULL), s->rooms[i].summaries, &block);
    hy_store(&after, hy_load(&after, s->rooms[i].summaries, &last), element->tensor, element->index);
  }
  return hy_parent(s->loop);
}

static void make_rooms(Blocks *s, HyBuilder b) {
  HyBounds bounds = hy_bounds(s->arena, s->loop);
  s->first = hy_lower_bound(&b, bounds);
  s->stop = hy_upper_bound(&b, bounds);
  HyLinear span = hy_linear_add(s->arena, s->stop, -1, s->first);
  s->count = hy_linear_floordiv(s->arena, hy_linear_shift(span, s->length - 1), s->length);
  if (!hy_known_nonnegative(s->arena, s->count))
    s->count = hy_linear_atom(s->arena, hy_binary(&b, HY_ARITH_MAXSI, hy_linear_value(&b, s->count), hy_index(&b, 0)));
  b.location = hy_unnamed(b.location);
  int64_t most = hy_ceil_div(hy_most_trips(s->arena, s->loop), s->length);
  HyLinear room = s->count.count && most <= MOST_FIXED_BLOCKS ? hy_linear_constant(most) : s->count;
  s->rooms = HY_NEW(s->arena, Rooms, s->scan.state.count);
  for (int i = 0; i < s->scan.state.count; i++) {
    MlirType type = type_of(&s->scan.state.items[i]);
    s->rooms[i].summaries = hy_temporary(&b, type, 1, &room);
    s->rooms[i].starts = hy_temporary(&b, type, 1, &room);
    if (s->scan.state.items[i].kind == HY_LINEAR)
      s->rooms[i].gates = hy_temporary(&b, type, 1, &room);
  }
}

static const char *scan(HyStep *step) {
  HyArena *arena = step->arena;
  Blocks s = {arena, step->operands.items[0].op, .length = step->operands.items[1].number};
  if (hy_has_hint(s.loop, "serial"))
    return "the loop is 'serial'";
  if (hy_bounds(arena, s.loop).step != 1 || !hy_has_modest_bounds(arena, s.loop))
    return "the loop must have a step of 1, and bounds that can be cut into blocks";
  const char *obstacle = hy_find_scan(arena, s.loop, &s.scan);
  if (obstacle)
    return obstacle;
  hy_remark(s.loop, "scan", "blocks of %d iterations are summed up, and then each runs from its own start",
            (int)s.length);
  make_rooms(&s, hy_before(arena, s.loop));
  HY_PUSH(arena, &step->made, emit_summaries(&s, hy_before(arena, place_of_summaries(&s))));
  emit_starts(&s, hy_before(arena, s.loop));
  HY_PUSH(arena, &step->made, emit_prefixes(&s, hy_after(arena, s.loop)));
  return NULL;
}

const HyStepKind hy_scan_step = {"scan", "LOOP LENGTH", "ln", HY_ANY_TARGET, scan};
