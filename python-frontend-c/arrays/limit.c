/* The most that a size can be, for memory that must be made before the size is known: a result, or a buffer that
 * carries an array out of a loop. It is worked out from the finished code, where every store to a scalar can be seen.
 *
 *   while len(x) > 1:                      the buffers for x need the room of the first x
 *     x = x[::2] + x[1::2]
 *
 * Where the code gives no limit, the caller may: see `_rooms.py`. */
#include "ir/access.h"
#include "ir/clone.h"
#include "python-frontend-c/arrays/array.h"

enum { MOST_STEPS = 3000, MOST_BY_DTYPE = 1 << 16 };

typedef struct Limit {
  HyObject value;   /* Failed if there is no limit, and None if it is only circular. */
  bool is_circular; /* It may also be as far out as a scalar whose own limit is being found. */
} Limit;

typedef struct Cell {
  MlirValue memref;
  const struct Cell *outer;
} Cell;

typedef struct Search {
  HyEmitter *e;
  MlirOperation place; /* The limit is needed before this; or, if it is null, before the kernel runs. */
  const Cell *cells;   /* Those whose stores are being followed. */
  int steps;
  bool has_broadcast, has_other;
} Search;

static const Limit no_limit = {{.kind = HY_OBJECT_ERROR}};

static bool is_loop(MlirOperation op) {
  return hy_name_starts(op, "hybrid.") && hy_region_count(op);
}

static bool comes_before(MlirValue value, MlirOperation place) {
  MlirOperation op = hy_definer(value);
  MlirBlock block = op.ptr ? mlirOperationGetBlock(op) : mlirBlockArgumentGetOwner(value);
  while (place.ptr && mlirOperationGetBlock(place).ptr != block.ptr)
    place = hy_parent(place);
  return place.ptr && (!op.ptr || (op.ptr != place.ptr && mlirOperationIsBeforeInBlock(op, place)));
}

/* A scalar that outlives an iteration may hold what the value was in an earlier one. */
static bool is_at_hand(const Search *search, MlirValue value) {
  MlirOperation around = hy_definer(value).ptr ? hy_parent(hy_definer(value)) : hy_owner(value);
  if (!search->place.ptr)
    return !hy_definer(value).ptr && hy_is(around, HY_FUNC_FUNC);
  while (around.ptr && !is_loop(around))
    around = hy_parent(around);
  for (const Cell *cell = search->cells; cell && around.ptr; cell = cell->outer)
    if (!hy_defined_in(cell->memref, around))
      return false;
  return comes_before(value, search->place);
}

static bool can_compute(Search *search, MlirValue value) {
  MlirOperation op = hy_definer(value);
  if (is_at_hand(search, value))
    return true;
  if (!op.ptr || !(hy_is_speculatable(op) || hy_is(op, HY_MEMREF_DIM)) || ++search->steps > MOST_STEPS)
    return false;
  for (int i = 0; i < hy_operand_count(op); i++)
    if (!can_compute(search, hy_operand(op, i)))
      return false;
  return true;
}

static MlirValue compute(Search *search, MlirValue value, HyMap *map) {
  if (is_at_hand(search, value) || !hy_same(hy_mapped(map, value), value))
    return hy_mapped(map, value);
  MlirOperation op = hy_definer(value);
  for (int i = 0; i < hy_operand_count(op); i++)
    compute(search, hy_operand(op, i), map);
  return hy_result(hy_clone(hy_here(search->e), op, map));
}

static Limit exactly(Search *search, MlirValue value) {
  HyObject number = hy_computed(HY_WEAK_INT, compute(search, value, &(HyMap){0}), hy_weak_int(0));
  number.interval.low = hy_is(hy_definer(value), HY_MEMREF_DIM) ? 0 : number.interval.low;
  return (Limit){number};
}

/* For a value that is one of two. */
static Limit either(HyEmitter *e, Limit a, Limit b, bool is_upper) {
  if (hy_failed(a.value) || hy_failed(b.value))
    return no_limit;
  Limit limit = {a.value.kind == HY_OBJECT_NONE ? b.value : a.value, a.is_circular || b.is_circular};
  if (a.value.kind != HY_OBJECT_NONE && b.value.kind != HY_OBJECT_NONE && !hy_same_number(e, a.value, b.value))
    limit.value = hy_do(e, is_upper ? HY_DO_MAX : HY_DO_MIN, a.value, b.value);
  return limit;
}

static bool is_plain(Limit limit) {
  return !hy_failed(limit.value) && !limit.is_circular;
}

/* For a value that has both limits. */
static Limit tighter(HyEmitter *e, Limit a, Limit b, bool is_upper) {
  if (is_plain(a) && is_plain(b))
    return (Limit){hy_do(e, is_upper ? HY_DO_MIN : HY_DO_MAX, a.value, b.value)};
  return is_plain(b) || hy_failed(a.value) ? b : a;
}

static Limit find_limit(Search *search, MlirValue value, bool is_upper);

static Limit limit_of_cell(Search *search, MlirValue memref, bool is_upper) {
  for (const Cell *cell = search->cells; cell; cell = cell->outer)
    if (hy_same(cell->memref, memref))
      return is_upper ? (Limit){HY_NONE, true} : no_limit;
  Cell cell = {memref, search->cells};
  search->cells = &cell;
  Limit limit = {hy_weak_int(0)};
  HyOps users = hy_users(&search->e->pass.arena, memref);
  HY_EACH (user, users)
    if (hy_is(*user, HY_HYBRID_STORE) && !hy_contains(search->e->pass.discarded, *user) && !hy_failed(limit.value))
      limit = either(search->e, limit, find_limit(search, hy_operand(*user, 0), is_upper), is_upper);
  search->cells = cell.outer;
  limit.is_circular &= cell.outer != NULL;
  return limit;
}

static Limit limit_of_sum(Search *search, MlirOperation op, bool is_upper) {
  bool subtracts = hy_is(op, HY_ARITH_SUBI);
  Limit a = find_limit(search, hy_operand(op, 0), is_upper);
  Limit b = hy_failed(a.value) ? a : find_limit(search, hy_operand(op, 1), is_upper != subtracts);
  if (!is_plain(b))
    return no_limit;
  HyInterval change = hy_interval_of(b.value);
  if (a.is_circular)
    return (subtracts ? change.low >= 0 : change.high <= 0) ? a : no_limit;
  return (Limit){hy_do(search->e, subtracts ? HY_DO_SUBTRACT : HY_DO_ADD, a.value, b.value)};
}

static Limit most_of_product(Search *search, MlirOperation op) {
  HyObject product = hy_weak_int(1);
  bool has_sign = false;
  for (int i = 0; i < 2; i++) {
    Limit most = find_limit(search, hy_operand(op, i), true), least = find_limit(search, hy_operand(op, i), false);
    if (!is_plain(most))
      return no_limit;
    has_sign |= is_plain(least) && hy_interval_of(least.value).low >= 0;
    product = hy_do(search->e, HY_DO_MULTIPLY, product, hy_do(search->e, HY_DO_MAX, most.value, hy_weak_int(0)));
  }
  return has_sign ? (Limit){product} : no_limit;
}

/* What `hy_widen_shape` makes of two sizes. */
static bool is_broadcast(MlirOperation select) {
  MlirOperation test = hy_definer(hy_operand(select, 0));
  int64_t constant = 0;
  return hy_is(test, HY_ARITH_CMPI) && hy_same(hy_operand(test, 0), hy_operand(select, 2)) &&
         hy_constant_int(hy_operand(test, 1), &constant) && constant == 1;
}

static Limit limit_of_operation(Search *search, MlirOperation op, bool is_upper) {
  HyEmitter *e = search->e;
  if (hy_is(op, HY_HYBRID_LOAD) && !hy_rank(hy_operand(op, 0)))
    return limit_of_cell(search, hy_operand(op, 0), is_upper);
  bool selects = hy_is(op, HY_ARITH_SELECT);
  *(selects && is_broadcast(op) ? &search->has_broadcast : &search->has_other) = true;
  if (selects || hy_is(op, HY_ARITH_MINSI) || hy_is(op, HY_ARITH_MAXSI)) {
    Limit a = find_limit(search, hy_operand(op, selects), is_upper);
    Limit b = find_limit(search, hy_operand(op, selects + 1), is_upper);
    return (selects || hy_is(op, HY_ARITH_MAXSI) == is_upper ? either : tighter)(e, a, b, is_upper);
  }
  if (hy_is(op, HY_ARITH_ADDI) || hy_is(op, HY_ARITH_SUBI))
    return limit_of_sum(search, op, is_upper);
  if (hy_is(op, HY_ARITH_MULI) && is_upper)
    return most_of_product(search, op);
  int64_t divisor = 0;
  if (!hy_is(op, HY_ARITH_FLOORDIVSI) || !hy_constant_int(hy_operand(op, 1), &divisor) || divisor <= 0)
    return no_limit;
  Limit limit = find_limit(search, hy_operand(op, 0), is_upper);
  return is_plain(limit) ? (Limit){hy_do(e, HY_DO_DIVIDE, limit.value, hy_weak_int(divisor))} : limit;
}

static Limit find_limit(Search *search, MlirValue value, bool is_upper) {
  int64_t constant = 0;
  if (hy_constant_int(value, &constant))
    return (Limit){hy_weak_int(constant)};
  if (++search->steps > MOST_STEPS || !hy_spend(search->e, 1))
    return no_limit;
  if (can_compute(search, value))
    return exactly(search, value);
  MlirValue whole = {is_upper ? hy_map_get(&search->e->pass.limits, value.ptr) : NULL};
  Limit noted = whole.ptr ? find_limit(search, whole, true) : no_limit;
  MlirOperation op = hy_definer(value), loop = hy_owner(value);
  search->has_other |= whole.ptr || !op.ptr;
  if (!hy_failed(noted.value))
    return noted;
  if (op.ptr)
    return limit_of_operation(search, op, is_upper);
  return find_limit(search, hy_operand(loop, is_upper == (hy_int_attr(loop, HY_ATTR_STEP, 1) > 0)), is_upper);
}

void hy_note_limit(HyEmitter *e, HyObject size, HyObject most) {
  if (!size.known && !hy_same(size.ir, hy_ir_value(e, most)) && !hy_map_get(&e->pass.limits, size.ir.ptr))
    hy_map_put(&e->pass.arena, &e->pass.limits, size.ir.ptr, hy_ir_value(e, most).ptr);
}

/* Makes the check say which room it found too small. */
static HyObject given_room(HyEmitter *e, MlirOperation check) {
  if (e->request->report_types)
    return hy_weak_int(0);
  const char *name = hy_format(&e->pass.arena, "room_%d_", e->pass.rooms);
  const HyObject *room = hy_kernel_argument(e, name);
  if (!room)
    return HY_FAILED;
  hy_set_text_attr(check, HY_ATTR_MESSAGE,
                   hy_format(&e->pass.arena, "a size of {} exceeds room %d, which is {}", e->pass.rooms++));
  return hy_as_index(e, *room, "a size");
}

HyRoom hy_make_room(HyEmitter *e, HyBuilder *b, HyObject size, const char *name) {
  MlirValue zero = hy_ir_value(e, hy_weak_int(0)), own = hy_ir_value(e, size);
  MlirValue most =
      hy_build_value(b, HY_ARITH_MAXSI, (HyOpParts){HY_VALUES(zero, zero), HY_TYPES(hy_ir_type(e, HY_WEAK_INT))});
  MlirOperation check = hy_check(hy_here(e), hy_cmpi(hy_here(e), HY_SLE, own, most), "MemoryError",
                                 "a size of {} exceeds its limit of {}", HY_VALUES(own, most), 0);
  e->pass.effects++;
  return (HyRoom){size, most, check, name, e->pass.node, e->pass.frame->function->source};
}

/* A size that changes only by broadcasting is most likely fixed, and a result of a fixed shape can be traced. */
static bool waits_for_constants(HyEmitter *e, const Search *search) {
  if (search->place.ptr || !search->has_broadcast || search->has_other || !e->request->can_specialise)
    return false;
  HyObject sizes = hy_weak_int(0);
  for (int i = 0; i < hy_parameter_count(e->request->kernel); i++)
    if (e->pass.arguments[i].kind != HY_OBJECT_NUMBER || !hy_is_real(e->pass.arguments[i]))
      sizes.parameters |= hy_parameter_bit(i);
  hy_ask_to_specialise(e, &sizes);
  for (int i = 0; i < hy_parameter_count(e->request->kernel); i++)
    if (e->parameters[i].must_be_constant)
      return true;
  return false;
}

void hy_settle_room(HyEmitter *e, const HyRoom *room, bool is_result) {
  MlirOperation place = hy_definer(room->most);
  if (e->pass.must_repeat || e->pass.diagnostics.list.count || hy_contains(e->pass.discarded, room->check))
    return;
  HyBuilder outer = e->pass.builder;
  e->pass.builder = hy_before(&e->pass.arena, place);
  Search search = {e, is_result ? HY_NO_OP : place};
  HyObject most = find_limit(&search, hy_ir_value(e, room->size), true).value;
  if (hy_failed(most) && hy_interval_of(room->size).high <= MOST_BY_DTYPE)
    most = hy_weak_int(hy_interval_of(room->size).high);
  bool waits = !hy_failed(most) && waits_for_constants(e, &search);
  most = hy_failed(most) ? given_room(e, room->check) : most;
  e->pass.builder = outer;
  if (!hy_failed(most) && !waits) {
    mlirOperationSetOperand(place, 0, hy_ir_value(e, most));
    return;
  }
  if (!waits)
    hy_ask_to_specialise(e, NULL);
  hy_diagnose(&e->pass.diagnostics, "ValueError", room->source, room->node->start, room->node->end,
              hy_format(&e->pass.arena,
                        "nothing limits the shape of '%s' before %s, which only a plain call from Python allows; make "
                        "an array of the largest size beforehand, and use a slice of it such as keep[:count]",
                        room->name, is_result ? "the kernel runs" : "the loop or the branch that it outlives"));
}
