/* Removes the tests of which array a variable holds. The two buffers of a swap are then plainly different, so that
 * loops over them can run in parallel.
 *
 * A loop that cannot change the answers is copied for each combination that can reach it. One that goes through them in
 * a fixed cycle is written out once for each step of that, and so needs no test at all:
 *
 *   for t in range(n):              for t in range(0, n - 1, 2):
 *     b[:] = f(a)             =>      second[:] = f(first)
 *     a, b = b, a                     first[:] = f(second)
 *                                   if n % 2: second[:] = f(first)
 */
#include "ir/clone.h"
#include "python-frontend-c/arrays/paths.h"

/* The operations that all copies may add to one kernel; and the loops, and the steps, of a cycle. */
enum { MOST_COPIED = 12000, MOST_IN_CYCLE = 40, LONGEST_CYCLE = 3 };

typedef struct Resolver {
  HyEmitter *e;
  HyArena *arena;
  HyTracer tracer;
  int room;
} Resolver;

static HyPaths resolve_block(Resolver *r, HyPaths paths, MlirBlock block);

static MlirValue constant(Resolver *r, int64_t number) {
  return hy_ir_value(r->e, hy_weak_int(number));
}

static int size_of(Resolver *r, MlirOperation op) {
  return hy_collect(r->arena, op, NULL).count;
}

/* Cycles */

typedef struct Cycle {
  int lead, period; /* The iterations before it, and in it. */
} Cycle;

/* A sum of halves is rounded where its loop ends. */
static bool stores_halves(Resolver *r, MlirOperation loop) {
  HyOps stores = hy_collect(r->arena, loop, HY_HYBRID_STORE);
  HY_EACH (store, stores)
    if (hy_is_float(hy_type(hy_operand(*store, 0))) && hy_bits(hy_type(hy_operand(*store, 0))) < 32)
      return true;
  return false;
}

static bool agree_on(HyPaths first, HyPaths second, HyValues selectors) {
  HY_EACH (selector, selectors)
    if (hy_number_on_paths(first, *selector) == HY_UNKNOWN ||
        hy_number_on_paths(first, *selector) != hy_number_on_paths(second, *selector))
      return false;
  return true;
}

/* Those whose numbers at the start of an iteration may be used in it. */
static HyValues selectors_read(Resolver *r, MlirOperation loop, HyValues changed) {
  HyValues read = {0};
  HY_EACH (selector, changed) {
    HyOps users = hy_users(r->arena, *selector);
    bool is_read = false;
    HY_EACH (user, users)
      is_read |= hy_is(*user, HY_HYBRID_LOAD) && hy_contains(loop, *user);
    if (is_read)
      HY_PUSH(r->arena, &read, *selector);
  }
  return read;
}

/* The period is 0 if there is none worth writing out. */
static Cycle find_cycle(Resolver *r, HyPaths paths, MlirOperation loop, HyValues changed) {
  if (!hy_is(loop, HY_HYBRID_FOR) || hy_int_attr(loop, HY_ATTR_STEP, 1) != 1 ||
      hy_collect(r->arena, loop, HY_HYBRID_FOR).count > MOST_IN_CYCLE || r->room < LONGEST_CYCLE * size_of(r, loop) ||
      stores_halves(r, loop))
    return (Cycle){0};
  HyValues read = selectors_read(r, loop, changed);
  HyPaths seen[LONGEST_CYCLE + 2] = {paths};
  for (int count = 1; count < HY_COUNT(seen) && agree_on(seen[count - 1], seen[count - 1], read); count++) {
    seen[count] = hy_paths_round(&r->tracer, seen[count - 1], loop);
    for (int lead = 0; lead < 2 && lead < count; lead++)
      if (count - lead <= LONGEST_CYCLE && agree_on(seen[lead], seen[count], read))
        return count > 1 ? (Cycle){lead, count - lead} : (Cycle){0};
  }
  return (Cycle){0};
}

static void copy_iteration(Resolver *r, MlirOperation loop, HyObject counter) {
  HyMap map = {0};
  hy_map_value(r->arena, &map, mlirBlockGetArgument(hy_body(loop), 0), hy_ir_value(r->e, counter));
  hy_clone_block(&r->e->pass.builder, hy_body(loop), &map);
}

static HyObject bound_of(MlirOperation loop, int position) {
  int64_t number = 0;
  MlirValue value = hy_operand(loop, position);
  return hy_constant_int(value, &number) ? hy_weak_int(number) : hy_run_time_number(HY_WEAK_INT, value);
}

/* What follows runs only if there is such an iteration. */
static void open_if_less(Resolver *r, HyObject counter, HyObject stop) {
  HyBuilder *b = &r->e->pass.builder;
  MlirValue is_less = hy_ir_value(r->e, hy_do_compare(r->e, HY_LESS, counter, stop));
  *b = hy_at_end(r->arena, hy_body(hy_if(b, is_less, (HyTypeSpan){0}, false)));
}

static HyObject plus(Resolver *r, HyObject x, int amount) {
  return hy_do(r->e, HY_DO_ADD, x, hy_weak_int(amount));
}

static void write_out(Resolver *r, MlirOperation loop, Cycle cycle) {
  HyEmitter *e = r->e;
  HyBuilder *b = &e->pass.builder;
  *b = hy_before(r->arena, loop);
  HyObject start = bound_of(loop, 0), stop = bound_of(loop, 1), period = hy_weak_int(cycle.period);
  open_if_less(r, start, stop);
  if (cycle.lead)
    copy_iteration(r, loop, start);
  start = plus(r, start, cycle.lead);
  HyObject rounds = hy_do(e, HY_DO_DIVIDE, hy_do(e, HY_DO_SUBTRACT, stop, start), period);
  MlirValue bounds[] = {constant(r, 0), hy_ir_value(e, rounds)};
  b->location = mlirOperationGetLocation(loop);
  MlirOperation main = hy_rebuild(b, loop, (HyValueSpan){bounds, 2}, (HyTypeSpan){0});
  HyBuilder after = *b;
  *b = hy_at_end(r->arena, hy_add_block(main, 0, HY_TYPES(hy_index_type(b))));
  HyObject round = hy_run_time_number(HY_WEAK_INT, mlirBlockGetArgument(b->block, 0));
  for (int i = 0; i < cycle.period; i++)
    copy_iteration(r, loop, plus(r, hy_do(e, HY_DO_ADD, start, hy_do(e, HY_DO_MULTIPLY, round, period)), i));
  *b = after;
  HyObject rest = hy_do(e, HY_DO_ADD, start, hy_do(e, HY_DO_MULTIPLY, rounds, period));
  for (int i = 0; i + 1 < cycle.period; i++) {
    open_if_less(r, plus(r, rest, i), stop);
    copy_iteration(r, loop, plus(r, rest, i));
  }
  r->room -= size_of(r, loop) * (cycle.lead + cycle.period - 1);
  hy_erase(loop);
}

/* Copies */

/* A selector or a value from outside the loop that it uses, and that differs between the paths; or null. */
static MlirValue find_difference(Resolver *r, HyPaths paths, MlirOperation loop) {
  HyOps ops = paths.count > 1 && r->room > 0 ? hy_collect(r->arena, loop, NULL) : (HyOps){0};
  HY_EACH (op, ops)
    for (int i = 0; i < hy_operand_count(*op); i++) {
      MlirValue value = hy_operand(*op, i);
      bool is_known = (hy_is_selector(value) || mlirTypeIsAIndex(hy_type(value))) && !hy_defined_in(value, loop);
      for (int path = 0; path < paths.count && is_known; path++)
        is_known = hy_number_on_path(paths.items[path], value) != HY_UNKNOWN;
      if (is_known && hy_number_on_paths(paths, value) == HY_UNKNOWN)
        return value;
    }
  return HY_NO_VALUE;
}

/* Puts one copy under a test that the first path passes, and another under its `else`. */
static void split(Resolver *r, HyPaths paths, MlirOperation loop, MlirValue value) {
  HyBuilder *b = &r->e->pass.builder;
  *b = hy_before(r->arena, loop);
  MlirValue number = constant(r, hy_number_on_path(paths.items[0], value));
  value = hy_is_selector(value) ? hy_emit_load(r->e, value, NULL) : value;
  MlirOperation branch = hy_if(b, hy_cmpi(b, HY_EQ, value, number), (HyTypeSpan){0}, true);
  HyBuilder first = hy_at_end(r->arena, hy_block(branch, 0)), second = hy_at_end(r->arena, hy_block(branch, 1));
  hy_clone(&first, loop, &(HyMap){0});
  hy_insert(&second, loop);
  r->room -= size_of(r, loop) / 2; /* Much of each goes. */
}

/* The walk */

static void keep_arm(Resolver *r, MlirOperation branch, int arm) {
  MlirBlock block = hy_block(branch, arm);
  HyBuilder b = hy_before(r->arena, branch);
  for (int i = 0; i < hy_result_count(branch); i++)
    mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(branch, i), hy_operand(mlirBlockGetTerminator(block), i));
  if (block.ptr)
    hy_move_block(&b, block);
  hy_erase(branch);
}

/* False if the operation has given way to others, which are yet to be resolved. */
static bool resolve_branch(Resolver *r, HyPaths *paths, MlirOperation branch) {
  int64_t truth = hy_number_on_paths(*paths, hy_operand(branch, 0));
  if (truth != HY_UNKNOWN) {
    keep_arm(r, branch, !truth);
    return false;
  }
  HyPaths ends[2];
  for (int arm = 0; arm < 2; arm++)
    ends[arm] = resolve_block(r, hy_paths_into_arm(r->arena, *paths, branch, arm), hy_block(branch, arm));
  if (hy_selectors_changed(r->arena, branch).count)
    *paths = hy_join_paths(r->arena, ends[0], ends[1], branch);
  return true;
}

static bool resolve_loop(Resolver *r, HyPaths *paths, MlirOperation loop) {
  HyValues changed = hy_selectors_changed(r->arena, loop);
  Cycle cycle = changed.count ? find_cycle(r, *paths, loop, changed) : (Cycle){0};
  MlirValue difference = changed.count ? HY_NO_VALUE : find_difference(r, *paths, loop);
  if (cycle.period) {
    write_out(r, loop, cycle);
  } else if (difference.ptr) {
    split(r, *paths, loop, difference);
  } else {
    *paths = hy_paths_after(&r->tracer, *paths, loop);
    resolve_block(r, *paths, hy_body(loop));
  }
  return !cycle.period && !difference.ptr;
}

static bool resolve(Resolver *r, HyPaths *paths, MlirOperation op) {
  if (hy_region_count(op))
    return (hy_is(op, HY_SCF_IF) ? resolve_branch : resolve_loop)(r, paths, op);
  bool loads = hy_is(op, HY_HYBRID_LOAD) && hy_is_selector(hy_operand(op, 0));
  int64_t number = loads ? hy_number_on_paths(*paths, hy_operand(op, 0)) : HY_UNKNOWN;
  if (number == HY_UNKNOWN)
    *paths = hy_paths_after(&r->tracer, *paths, op);
  else
    hy_replace(op, constant(r, number));
  return number == HY_UNKNOWN;
}

static HyPaths resolve_block(Resolver *r, HyPaths paths, MlirBlock block) {
  MlirOperation done = HY_NO_OP, op;
  while (block.ptr && (op = done.ptr ? hy_next(done) : mlirBlockGetFirstOperation(block)).ptr)
    done = resolve(r, &paths, op) ? op : done;
  return paths;
}

void hy_unswitch_choices(HyEmitter *e) {
  hy_erase(e->pass.discarded); /* It uses values of the loops that are about to go. */
  if (!e->pass.has_selectors)
    return;
  Resolver r = {e, &e->pass.arena, {&e->pass.arena}, MOST_COPIED};
  HyBuilder outer = *hy_here(e);
  HyPaths paths = {0};
  HY_PUSH(r.arena, &paths, NULL);
  resolve_block(&r, paths, outer.block);
  e->pass.builder = outer;
  HyOps cells = hy_collect(r.arena, mlirBlockGetParentOperation(outer.block), HY_HYBRID_ALLOCATE);
  HY_EACH (cell, cells)
    hy_remove_attr(*cell, HY_SELECTOR);
}
