/* An index's span is found by interval arithmetic in 128 bits. That is exact while every value fits its own type, and
 * where one does not, the ranges count as overlapping. The span of an empty loop ends before it starts, which keeps its
 * place between its neighbours. */
#include "rewrite/foresee_ranges.h"

#include "analysis/bounds.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"

/* Inclusive. */
typedef struct Span {
  MlirValue low, high;
} Span;

typedef struct Foresight {
  HyBuilder b; /* In the loop that looks ahead. */
  const HyRagged *ragged;
  HyMap copies;
  MlirOperation access; /* The one whose span is being found. */
  MlirValue is_exact;
} Foresight;

static MlirValue wide(HyBuilder *b, MlirValue x) {
  return hy_convert(b, mlirTypeIsAIndex(hy_type(x)) ? HY_ARITH_INDEX_CAST : HY_ARITH_EXTSI, x, hy_int_type(b, 128));
}

static MlirValue wide_constant(HyBuilder *b, int64_t x) {
  return wide(b, hy_index(b, x));
}

static void require(HyBuilder *b, MlirValue *condition, MlirValue more) {
  *condition = hy_binary(b, HY_ARITH_ANDI, *condition, more);
}

static MlirValue copy_of(Foresight *f, MlirValue value);

/* The loop itself faults before it uses an element that does not exist, or never reads it, so any value will do. */
static MlirValue copy_load(Foresight *f, MlirOperation op) {
  HyBuilder *b = &f->b;
  HyAccess load;
  hy_access_of(b->arena, op, &load);
  HyLinear *index = HY_NEW(b->arena, HyLinear, load.rank);
  HyLinear *sizes = hy_sizes(b, load.tensor);
  MlirValue exists = hy_bool(b, true);
  for (int axis = 0; axis < load.rank; axis++) {
    HyValues values = {0};
    index[axis] = load.index[axis];
    hy_linear_values(b->arena, index[axis], &values);
    HY_EACH (value, values)
      index[axis] = hy_linear_substitute(b->arena, index[axis], *value, hy_linear_atom(b->arena, copy_of(f, *value)));
    require(b, &exists, hy_cmpi(b, HY_ULT, hy_linear_value(b, index[axis]), hy_linear_value(b, sizes[axis])));
  }
  load.index = index;
  if (hy_known_in_range(b->arena, &load))
    return hy_load(b, load.tensor, index);
  MlirType type = hy_type(hy_result(op));
  MlirOperation branch = hy_if(b, exists, HY_TYPES(type), true);
  HyBuilder arm = hy_at_end(b->arena, hy_block(branch, 0));
  hy_yield(&arm, HY_VALUES(hy_load(&arm, load.tensor, index)));
  arm = hy_at_end(b->arena, hy_block(branch, 1));
  hy_yield(&arm, HY_VALUES(hy_zero(&arm, type)));
  return hy_result(branch);
}

/* For a value that is foreseeable. */
static MlirValue copy_of(Foresight *f, MlirValue value) {
  if (!hy_defined_in(value, f->ragged->loop) || hy_map_get(&f->copies, value.ptr))
    return hy_mapped(&f->copies, value);
  MlirOperation op = hy_definer(value);
  if (hy_is(op, HY_HYBRID_CHECK) || hy_is_load(op)) {
    MlirValue copy = hy_is_load(op) ? copy_load(f, op) : copy_of(f, hy_unchecked(value));
    hy_map_value(f->b.arena, &f->copies, value, copy);
    return copy;
  }
  for (int i = 0; i < hy_operand_count(op); i++)
    copy_of(f, hy_operand(op, i));
  hy_clone(&f->b, op, &f->copies);
  return hy_mapped(&f->copies, value);
}

static Span fitted(Foresight *f, Span span, int bits) {
  int64_t most = (int64_t)(UINT64_MAX >> 1 >> (64 - bits));
  require(&f->b, &f->is_exact, hy_cmpi(&f->b, HY_SGE, span.low, wide_constant(&f->b, -most - 1)));
  require(&f->b, &f->is_exact, hy_cmpi(&f->b, HY_SLE, span.high, wide_constant(&f->b, most)));
  return span;
}

/* For an operation that rises with both operands. */
static Span at_both_ends(HyBuilder *b, const char *name, Span x, Span y) {
  MlirValue low = hy_binary(b, name, x.low, y.low);
  return (Span){low, hy_binary(b, name, x.high, y.high)};
}

static Span hull(HyBuilder *b, Span x, Span y) {
  MlirValue low = hy_binary(b, HY_ARITH_MINSI, x.low, y.low);
  return (Span){low, hy_binary(b, HY_ARITH_MAXSI, x.high, y.high)};
}

static Span reversed(Span x) {
  return (Span){x.high, x.low};
}

static Span point(MlirValue x) {
  return (Span){x, x};
}

static Span scaled(HyBuilder *b, Span x, MlirValue factor) {
  Span ends = at_both_ends(b, HY_ARITH_MULI, x, point(factor));
  MlirValue turns = hy_cmpi(b, HY_SLT, factor, wide_constant(b, 0));
  MlirValue low = hy_select(b, turns, ends.high, ends.low);
  return (Span){low, hy_select(b, turns, ends.low, ends.high)};
}

static Span span_of(Foresight *f, MlirValue value);

static Span linear_span(Foresight *f, HyLinear linear) {
  HyBuilder *b = &f->b;
  Span sum = point(wide_constant(b, linear.constant));
  HY_EACH (term, linear) {
    Span part = term->value.ptr ? span_of(f, term->value) : linear_span(f, *term->numerator);
    if (!term->value.ptr) { /* It fits, and no CPU divides in 128 bits. */
      MlirValue *ends[] = {&part.low, &part.high};
      for (int i = 0; i < HY_COUNT(ends); i++) {
        MlirValue narrow = hy_convert(b, HY_ARITH_INDEX_CAST, *ends[i], hy_index_type(b));
        *ends[i] = wide(b, hy_binary(b, HY_ARITH_FLOORDIVSI, narrow, hy_index(b, term->divisor)));
      }
    }
    sum = at_both_ends(b, HY_ARITH_ADDI, sum, scaled(b, part, wide_constant(b, term->scale)));
  }
  return fitted(f, sum, 64);
}

static bool is_widened(MlirValue value, MlirValue variable) {
  while (hy_is(hy_definer(value), HY_ARITH_INDEX_CAST) && hy_bits(hy_type(value)) == 64)
    value = hy_operand(hy_definer(value), 0);
  return hy_same(value, variable);
}

/* `if t > start[b]` and `if t != start[b]` keep a read of `y[t - 1]` out of the range before. */
static Span narrowed_by(Foresight *f, Span span, MlirValue variable, MlirValue condition, bool holds) {
  static const HyIntPredicate opposites[] = {HY_NE, HY_EQ, HY_SGE, HY_SGT, HY_SLE, HY_SLT};
  static const HyIntPredicate mirrors[] = {HY_EQ, HY_NE, HY_SGT, HY_SGE, HY_SLT, HY_SLE};
  HyBuilder *b = &f->b;
  MlirOperation op = hy_definer(condition);
  int64_t predicate = hy_is(op, HY_ARITH_CMPI) ? hy_int_attr(op, HY_ATTR_PREDICATE, HY_UGE) : HY_UGE;
  if (predicate > HY_SGE)
    return span;
  int side = is_widened(hy_operand(op, 1), variable);
  if (!is_widened(hy_operand(op, side), variable) || !hy_is_foreseeable(b->arena, f->ragged, hy_operand(op, !side)))
    return span;
  predicate = holds ? predicate : opposites[predicate];
  predicate = side ? mirrors[predicate] : predicate;
  MlirValue limit = wide(b, copy_of(f, hy_operand(op, !side)));
  MlirValue gap = wide_constant(b, predicate == HY_SLT || predicate == HY_SGT || predicate == HY_NE);
  MlirValue above = hy_binary(b, HY_ARITH_ADDI, limit, gap);
  MlirValue below = hy_binary(b, HY_ARITH_SUBI, limit, gap);
  if (predicate == HY_NE) {
    span.low = hy_select(b, hy_cmpi(b, HY_EQ, span.low, limit), above, span.low);
    span.high = hy_select(b, hy_cmpi(b, HY_EQ, span.high, limit), below, span.high);
  }
  if (predicate == HY_EQ || predicate >= HY_SGT)
    span.low = hy_binary(b, HY_ARITH_MAXSI, span.low, above);
  if (predicate != HY_NE && predicate < HY_SGT)
    span.high = hy_binary(b, HY_ARITH_MINSI, span.high, below);
  return span;
}

static Span loop_span(Foresight *f, MlirOperation loop) {
  HyBuilder *b = &f->b;
  HyBounds bounds = hy_bounds(b->arena, loop);
  Span span = {wide_constant(b, INT64_MIN), wide_constant(b, INT64_MAX)};
  HY_EACH (lower, bounds.lower)
    span.low = hy_binary(b, HY_ARITH_MAXSI, span.low, linear_span(f, *lower).low);
  HY_EACH (upper, bounds.upper)
    span.high = hy_binary(b, HY_ARITH_MINSI, span.high, linear_span(f, *upper).high);
  span.high = hy_binary(b, HY_ARITH_SUBI, span.high, wide_constant(b, 1));
  for (MlirOperation op = f->access; op.ptr != loop.ptr; op = hy_parent(op))
    if (hy_is(hy_parent(op), HY_SCF_IF))
      span = narrowed_by(f, span, hy_variable(loop), hy_operand(hy_parent(op), 0),
                         mlirOperationGetBlock(op).ptr == hy_body(hy_parent(op)).ptr);
  return span;
}

static Span span_of(Foresight *f, MlirValue value) {
  HyBuilder *b = &f->b;
  value = hy_unchecked(value);
  if (hy_is_foreseeable(b->arena, f->ragged, value))
    return point(wide(b, copy_of(f, value)));
  if (hy_loop_of(value).ptr)
    return loop_span(f, hy_loop_of(value));
  MlirOperation op = hy_definer(value);
  Span x = span_of(f, hy_operand(op, 0));
  if (!hy_is_signed_cast(op)) {
    Span y = span_of(f, hy_operand(op, 1));
    const char *name = mlirIdentifierStr(mlirOperationGetName(op)).data;
    if (!hy_is(op, HY_ARITH_MULI))
      x = at_both_ends(b, name, x, hy_is(op, HY_ARITH_SUBI) ? reversed(y) : y);
    else
      x = hy_is_foreseeable(b->arena, f->ragged, hy_operand(op, 1)) ? scaled(b, x, y.low) : scaled(b, y, x.low);
  }
  return fitted(f, x, hy_bits(hy_type(value)));
}

static Span claimed_range(Foresight *f, const HyClaim *claim) {
  HyBuilder *b = &f->b;
  Span all = {0};
  HY_EACH (access, claim->accesses) {
    f->access = access->op;
    Span own = linear_span(f, access->index[claim->axis]);
    all = all.low.ptr ? hull(b, all, own) : own;
  }
  all.high = hy_binary(b, HY_ARITH_MAXSI, all.high, hy_binary(b, HY_ARITH_SUBI, all.low, wide_constant(b, 1)));
  return all;
}

/* A loop with these bounds before the ragged one. */
static MlirOperation look_ahead(HyArena *arena, const HyRagged *ragged, HyBounds bounds) {
  HyBuilder b = hy_before(arena, ragged->loop);
  b.location = hy_unnamed(b.location);
  return hy_loop(&b, bounds);
}

/* For the iteration that comes `offset` after that of the loop ahead. */
static Foresight foresee(HyArena *arena, const HyRagged *ragged, MlirOperation ahead, int64_t offset) {
  Foresight f = {hy_at_end(arena, hy_body(ahead)), ragged};
  HyLinear iteration = hy_linear_shift(hy_linear_atom(arena, hy_variable(ahead)), offset);
  hy_map_value(arena, &f.copies, hy_variable(ragged->loop), hy_linear_value(&f.b, iteration));
  f.is_exact = hy_bool(&f.b, true);
  return f;
}

/* Whether the condition, which is made in the loop, holds in every iteration. */
static MlirValue holds_throughout(HyArena *arena, MlirOperation loop, MlirValue condition) {
  HyBuilder b = hy_before(arena, loop);
  MlirType type = hy_int_type(&b, 32);
  MlirValue breaches = hy_temporary(&b, type, 0, NULL);
  hy_store(&b, hy_zero(&b, type), breaches, NULL);
  b = hy_at_end(arena, hy_body(loop));
  MlirValue breach = hy_convert(&b, HY_ARITH_EXTUI, hy_not(&b, condition), type);
  hy_store(&b, hy_binary(&b, HY_ARITH_ORI, hy_load(&b, breaches, NULL), breach), breaches, NULL);
  b = hy_after(arena, loop);
  MlirValue found = hy_load(&b, breaches, NULL);
  return hy_cmpi(&b, HY_EQ, found, hy_zero(&b, type));
}

/* Each range is compared only with the next, so the test is a reduction, which a GPU can share out. */
static MlirValue test_claims(HyArena *arena, const HyRagged *ragged) {
  HyBounds bounds = hy_bounds(arena, ragged->loop);
  HY_EACH (upper, bounds.upper)
    *upper = hy_linear_shift(*upper, -bounds.step);
  MlirOperation ahead = look_ahead(arena, ragged, bounds);
  Foresight own = foresee(arena, ragged, ahead, 0);
  Foresight next = foresee(arena, ragged, ahead, bounds.step);
  HyBuilder *b = &next.b;
  HyBuilder outside = hy_before(arena, ragged->loop);
  MlirValue are_apart = hy_bool(&outside, true);
  HY_EACH (claim, ragged->claims) {
    Span x = claimed_range(&own, claim);
    Span y = claimed_range(&next, claim);
    MlirValue is_exact = hy_binary(b, HY_ARITH_ANDI, own.is_exact, next.is_exact);
    MlirValue rises = hy_binary(b, HY_ARITH_ANDI, is_exact, hy_cmpi(b, HY_SLT, x.high, y.low));
    MlirValue falls = hy_binary(b, HY_ARITH_ANDI, is_exact, hy_cmpi(b, HY_SLT, y.high, x.low));
    MlirValue ascends = holds_throughout(arena, ahead, rises);
    require(&outside, &are_apart, hy_binary(&outside, HY_ARITH_ORI, ascends, holds_throughout(arena, ahead, falls)));
  }
  return are_apart;
}

/* Moves the counters' updates to a loop ahead, which writes down the values that each iteration starts with. */
static void tabulate_counters(HyArena *arena, const HyRagged *ragged) {
  HyBounds bounds = hy_bounds(arena, ragged->loop);
  MlirOperation ahead = look_ahead(arena, ragged, bounds);
  Foresight f = foresee(arena, ragged, ahead, 0);
  HyBuilder outside = hy_before(arena, ahead);
  HyLinear origin = hy_lower_bound(&outside, bounds);
  MlirValue span = hy_linear_value(&outside, hy_linear_add(arena, hy_upper_bound(&outside, bounds), -1, origin));
  HyLinear length = hy_linear_atom(arena, hy_binary(&outside, HY_ARITH_MAXSI, span, hy_index(&outside, 0)));
  HyLinear written = hy_linear_add(arena, hy_linear_atom(arena, hy_variable(ahead)), -1, origin);
  HyLinear read = hy_linear_add(arena, hy_linear_atom(arena, hy_variable(ragged->loop)), -1, origin);
  HyOps stores = ragged->counters;
  HyValues next = {0};
  HY_EACH (store, stores)
    HY_PUSH(arena, &next, copy_of(&f, hy_operand(*store, 0)));
  for (int i = 0; i < stores.count; i++) {
    MlirValue counter = hy_operand(stores.items[i], 1);
    MlirValue table = hy_temporary(&outside, hy_element_type(hy_type(counter)), 1, &length);
    hy_store(&f.b, hy_load(&f.b, counter, NULL), table, &written);
    hy_store(&f.b, next.items[i], counter, NULL);
    hy_erase(stores.items[i]);
    HyAccesses loads = hy_accesses_to(arena, counter, ragged->loop);
    HY_EACH (load, loads)
      hy_redirect(arena, load->op, table, &read, true);
  }
}

MlirValue hy_foresee_ranges(HyArena *arena, HyRagged *ragged) {
  MlirOperation loop = ragged->loop;
  bool is_ragged = true;
  if (ragged->counters.count) {
    tabulate_counters(arena, ragged);
    is_ragged = hy_find_ragged(arena, loop, ragged) && !ragged->counters.count;
  }
  if (!is_ragged)
    *ragged = (HyRagged){loop, .rest = hy_dependences(arena, loop, loop)};
  HyBuilder b = hy_before(arena, loop);
  return is_ragged ? test_claims(arena, ragged) : hy_bool(&b, true);
}
