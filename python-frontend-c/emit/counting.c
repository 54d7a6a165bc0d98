/* A `while` whose condition opens by comparing a counter with a fixed limit, and whose every iteration steps that
 * counter once, becomes a `for`. Its indices can then be proved, and it can take threads and lanes.
 *
 *   while i < n and x[i] > 0:           start, i = i, max(i, n)
 *     y[i] = 1                    =>    for k in range(start, n):
 *     i += 1                              if not x[k] > 0: i = k; break
 *                                         y[k] = 1
 */
#include "python-frontend-c/emit/counting.h"

#include "ir/access.h"
#include "ir/clone.h"
#include "ir/rounds.h"

typedef struct Counting {
  HyArena *arena;
  MlirOperation rounds;
  MlirOperation guard, branch; /* On the flag, and inside that on the condition. */
  MlirOperation test, increment;
  MlirValue flag, counter, limit;
  int64_t step;
  bool rises, reaches_limit;
} Counting;

static MlirOperation last_statement(HyArena *arena, MlirOperation op) {
  HyOps statements = hy_statements(arena, hy_body(op));
  return statements.count ? statements.items[statements.count - 1] : HY_NO_OP;
}

/* The scalar that it is read from, or null. */
static MlirValue cell_of(MlirValue value) {
  MlirOperation load = hy_definer(value);
  return hy_is(load, HY_HYBRID_LOAD) && hy_operand_count(load) == 1 ? hy_operand(load, 0) : HY_NO_VALUE;
}

static HyOps uses_inside(const Counting *c, MlirValue cell, const char *name) {
  HyOps users = hy_users(c->arena, cell), found = {0};
  HY_EACH (user, users)
    if (hy_is(*user, name) && hy_contains(c->rounds, *user))
      HY_PUSH(c->arena, &found, *user);
  return found;
}

static bool is_fixed(const Counting *c, MlirValue value, int depth) {
  MlirOperation op = hy_definer(value);
  if (!hy_defined_in(value, c->rounds))
    return true;
  if (cell_of(value).ptr)
    return !hy_defined_in(cell_of(value), c->rounds) && !uses_inside(c, cell_of(value), HY_HYBRID_STORE).count;
  bool fixed = depth && op.ptr && hy_is_speculatable(op);
  for (int i = 0; fixed && i < hy_operand_count(op); i++)
    fixed = is_fixed(c, hy_operand(op, i), depth - 1);
  return fixed;
}

static MlirValue copy_fixed(const Counting *c, HyBuilder *b, MlirValue value, HyMap *copies) {
  if (!hy_defined_in(hy_mapped(copies, value), c->rounds))
    return hy_mapped(copies, value);
  MlirOperation op = hy_definer(value);
  for (int i = 0; i < hy_operand_count(op); i++)
    copy_fixed(c, b, hy_operand(op, i), copies);
  return hy_result(hy_clone(b, op, copies));
}

static MlirOperation first_conjunct(MlirValue condition) {
  while (hy_is(hy_definer(condition), HY_ARITH_ANDI))
    condition = hy_operand(hy_definer(condition), 0);
  return hy_definer(condition);
}

static bool only_yields(MlirBlock block) {
  return !block.ptr || !hy_next(mlirBlockGetFirstOperation(block)).ptr;
}

/* The test that ends the loop will not be run, so nothing of the condition may have an effect once that has failed. */
static bool ends_quietly(const Counting *c) {
  for (MlirOperation op = mlirBlockGetFirstOperation(hy_body(c->guard)); op.ptr != c->branch.ptr; op = hy_next(op)) {
    bool is_quiet = hy_is(op, HY_SCF_IF)
                        ? first_conjunct(hy_operand(op, 0)).ptr == c->test.ptr && only_yields(hy_block(op, 1))
                        : hy_is_pure(op) || (hy_result_count(op) == 1 && cell_of(hy_result(op)).ptr);
    if (!is_quiet)
      return false;
  }
  return true;
}

static bool read_test(Counting *c) {
  enum { DEEPEST_LIMIT = 6 };
  c->test = first_conjunct(hy_operand(c->branch, 0));
  int64_t predicate = hy_is(c->test, HY_ARITH_CMPI) ? hy_int_attr(c->test, HY_ATTR_PREDICATE, HY_EQ) : HY_EQ;
  if (predicate < HY_SLT || predicate > HY_SGE || !mlirTypeIsAIndex(hy_type(hy_operand(c->test, 0))))
    return false;
  int side = is_fixed(c, hy_operand(c->test, 0), DEEPEST_LIMIT);
  c->counter = cell_of(hy_operand(c->test, side));
  c->limit = hy_operand(c->test, !side);
  c->rises = (predicate == HY_SLT || predicate == HY_SLE) != side;
  c->reaches_limit = predicate == HY_SLE || predicate == HY_SGE;
  return c->counter.ptr && !hy_defined_in(c->counter, c->rounds) && is_fixed(c, c->limit, DEEPEST_LIMIT) &&
         ends_quietly(c);
}

static bool sets_flag(const Counting *c, MlirBlock block) {
  if (block.ptr)
    HY_EACH_OP (op, block)
      if (hy_is(op, HY_HYBRID_STORE) && hy_same(hy_operand(op, 1), c->flag))
        return true;
  return false;
}

static bool read_increment(Counting *c) {
  HyOps stores = uses_inside(c, c->counter, HY_HYBRID_STORE);
  MlirOperation sum = stores.count == 1 ? hy_definer(hy_operand(stores.items[0], 0)) : HY_NO_OP;
  if (!(hy_is(sum, HY_ARITH_ADDI) || hy_is(sum, HY_ARITH_SUBI)) || !hy_same(cell_of(hy_operand(sum, 0)), c->counter) ||
      !hy_defined_in(hy_operand(sum, 0), c->rounds) || !hy_constant_int(hy_operand(sum, 1), &c->step) ||
      c->step < -INT32_MAX || c->step > INT32_MAX)
    return false;
  c->step = hy_is(sum, HY_ARITH_SUBI) ? -c->step : c->step;
  c->increment = stores.items[0];
  /* Only an iteration that ends the loop may pass it by. */
  for (MlirOperation op = c->increment; hy_parent(op).ptr != c->guard.ptr; op = hy_parent(op)) {
    MlirOperation parent = hy_parent(op);
    if (!hy_is(parent, HY_SCF_IF) ||
        !sets_flag(c, hy_block(parent, mlirOperationGetBlock(op).ptr == hy_body(parent).ptr)))
      return false;
  }
  return c->step && (c->step > 0) == c->rises && hy_contains(c->branch, c->increment);
}

/* How many times the iteration has stepped the counter when it reaches `op`; -1 if that depends on the path. */
static int steps_before(const Counting *c, MlirOperation op) {
  for (MlirOperation at = c->increment; at.ptr != c->guard.ptr; at = hy_parent(at)) {
    MlirOperation statement = hy_statement_in(mlirOperationGetBlock(at), op);
    if (statement.ptr && statement.ptr != at.ptr && mlirOperationIsBeforeInBlock(at, statement))
      return at.ptr == c->increment.ptr ? 1 : -1;
  }
  return 0;
}

static bool is_known_at(const Counting *c, HyOps ops) {
  HY_EACH (op, ops)
    if (steps_before(c, *op) < 0)
      return false;
  return true;
}

/* Random numbers read the variables of the rounds. */
static bool read_counting(Counting *c) {
  MlirOperation round = last_statement(c->arena, c->rounds);
  if (!hy_is(round, HY_HYBRID_SERIAL) || hy_is_used(hy_variable(round)))
    return false;
  c->guard = last_statement(c->arena, round);
  c->branch = hy_is(c->guard, HY_SCF_IF) ? last_statement(c->arena, c->guard) : HY_NO_OP;
  MlirOperation negation = hy_is(c->branch, HY_SCF_IF) ? hy_definer(hy_operand(c->guard, 0)) : HY_NO_OP;
  c->flag = hy_is(negation, HY_ARITH_XORI) ? cell_of(hy_operand(negation, 0)) : HY_NO_VALUE;
  return c->flag.ptr && !hy_result_count(c->branch) && sets_flag(c, hy_block(c->branch, 1)) && read_test(c) &&
         read_increment(c) && is_known_at(c, uses_inside(c, c->counter, HY_HYBRID_LOAD)) &&
         is_known_at(c, uses_inside(c, c->flag, HY_HYBRID_STORE));
}

static MlirOperation store_counter(const Counting *c, HyBuilder *b, MlirValue value) {
  return hy_build(b, HY_HYBRID_STORE, (HyOpParts){.operands = HY_VALUES(value, c->counter)});
}

/* What was last stored, if that is plain to see, so that the bounds can be constants. */
static MlirValue first_value(const Counting *c, HyBuilder *b) {
  MlirOperation latest = HY_NO_OP;
  HyOps users = hy_users(c->arena, c->counter);
  HY_EACH (user, users) {
    MlirOperation statement = hy_statement_in(b->block, *user);
    if (hy_is(*user, HY_HYBRID_STORE) && statement.ptr && mlirOperationIsBeforeInBlock(statement, c->rounds) &&
        (!latest.ptr || mlirOperationIsBeforeInBlock(latest, statement)))
      latest = statement;
  }
  return hy_is(latest, HY_HYBRID_STORE) ? hy_operand(latest, 0)
                                        : hy_convert(b, HY_HYBRID_LOAD, c->counter, hy_index_type(b));
}

/* No loop gets as far as the last integer. */
static MlirValue stop_of(const Counting *c, HyBuilder *b) {
  MlirValue limit = copy_fixed(c, b, c->limit, &(HyMap){0});
  if (!c->reaches_limit)
    return limit;
  limit = c->rises ? hy_binary(b, HY_ARITH_MINSI, limit, hy_index(b, INT64_MAX - 1))
                   : hy_binary(b, HY_ARITH_MAXSI, limit, hy_index(b, INT64_MIN + 1));
  return hy_binary(b, HY_ARITH_ADDI, limit, hy_index(b, c->rises ? 1 : -1));
}

static MlirValue last_value(const Counting *c, HyBuilder *b, MlirValue start, MlirValue stop) {
  MlirValue low = c->rises ? start : stop, high = c->rises ? stop : start, one = hy_index(b, 1);
  MlirValue span = hy_binary(b, HY_ARITH_SUBI, hy_binary(b, HY_ARITH_SUBI, high, low), one);
  MlirValue stride = hy_index(b, c->rises ? c->step : -c->step);
  MlirValue trips = hy_binary(b, HY_ARITH_ADDI, hy_binary(b, HY_ARITH_DIVUI, span, stride), one);
  MlirValue end = hy_binary(b, HY_ARITH_ADDI, start, hy_binary(b, HY_ARITH_MULI, trips, hy_index(b, c->step)));
  return hy_select(b, hy_cmpi(b, HY_SLT, low, high), end, start);
}

static MlirValue value_at(const Counting *c, HyBuilder *b, MlirOperation op, MlirValue variable) {
  return steps_before(c, op) ? hy_binary(b, HY_ARITH_ADDI, variable, hy_index(b, c->step)) : variable;
}

static void dissolve(HyArena *arena, MlirOperation branch) {
  HyBuilder b = hy_before(arena, branch);
  hy_move_block(&b, hy_body(branch));
  hy_erase(branch);
}

static void count(const Counting *c) {
  HyArena *arena = c->arena;
  MlirOperation round = hy_parent(c->guard);
  HyBuilder b = hy_before(arena, c->rounds);
  b.location = mlirOperationGetLocation(round);
  MlirValue start = first_value(c, &b), stop = stop_of(c, &b);
  store_counter(c, &b, last_value(c, &b, start, stop));
  if (hy_same(hy_operand(c->branch, 0), hy_result(c->test)))
    dissolve(arena, c->branch);
  hy_replace(c->test, hy_bool(&b, true));
  HyOps exits = uses_inside(c, c->flag, HY_HYBRID_STORE), loads = uses_inside(c, c->counter, HY_HYBRID_LOAD);
  HyOpParts parts = {HY_VALUES(start, stop), {0}, HY_ATTRS({HY_ATTR_STEP, hy_i64_attr(&b, c->step)}), .regions = 1};
  MlirOperation loop = hy_build(&b, exits.count ? HY_HYBRID_SERIAL : HY_HYBRID_FOR, parts);
  HyBuilder inside = hy_at_end(arena, hy_add_block(loop, 0, HY_TYPES(hy_index_type(&b))));
  HY_EACH (exit, exits) {
    b = hy_before(arena, *exit);
    store_counter(c, &b, value_at(c, &b, *exit, hy_variable(loop)));
  }
  HY_EACH (load, loads) {
    b = hy_before(arena, *load);
    hy_replace(*load, value_at(c, &b, *load, hy_variable(loop)));
  }
  hy_erase(c->increment);
  hy_move_block(&inside, hy_body(exits.count ? round : c->guard));
  hy_erase(c->rounds);
}

void hy_count_whiles(HyArena *arena, MlirOperation function) {
  HyOps loops = hy_collect(arena, function, HY_HYBRID_SERIAL);
  for (int i = loops.count - 1; i >= 0; i--) {
    Counting c = {arena, loops.items[i]};
    if (hy_has_attr(c.rounds, HY_ENDLESS) && read_counting(&c))
      count(&c);
  }
}
