/* Runs the code on the selectors alone. A selector has few values, so each combination can be followed by itself. */
#include "python-frontend-c/arrays/paths.h"

enum { MOST_PATHS = 64, MOST_STEPS = 20000, MOST_EVALUATED = 256 };

bool hy_is_selector(MlirValue memref) {
  return hy_definer(memref).ptr && hy_has_attr(hy_definer(memref), HY_SELECTOR);
}

HyValues hy_selectors_changed(HyArena *arena, MlirOperation op) {
  HyValues selectors = {0};
  HyOps stores = hy_collect(arena, op, HY_HYBRID_STORE);
  HY_EACH (store, stores)
    if (hy_is_selector(hy_operand(*store, 1)) && !hy_defined_in(hy_operand(*store, 1), op))
      HY_PUSH(arena, &selectors, hy_operand(*store, 1));
  return selectors;
}

static const HyFact *find_fact(const HyFact *path, MlirValue key) {
  while (path && !hy_same(path->key, key))
    path = path->earlier;
  return path;
}

static const HyFact *with_fact(HyArena *arena, const HyFact *path, MlirValue key, int64_t number) {
  return hy_copy(arena, &(HyFact){key, number, path}, sizeof(HyFact));
}

static int64_t evaluate(const HyFact *path, MlirValue value, int *room) {
  int64_t number = 0;
  MlirOperation op = hy_definer(value);
  if (hy_constant_int(value, &number))
    return number;
  bool compares = hy_is(op, HY_ARITH_CMPI) && hy_int_attr(op, HY_ATTR_PREDICATE, -1) == HY_EQ;
  if (!compares && !hy_is(op, HY_ARITH_SELECT) && !hy_is(op, HY_ARITH_ORI) && !hy_is(op, HY_ARITH_ANDI) &&
      !hy_is(op, HY_ARITH_XORI)) {
    const HyFact *fact = find_fact(path, value);
    return fact ? fact->number : HY_UNKNOWN;
  }
  int64_t first = --*room < 0 ? HY_UNKNOWN : evaluate(path, hy_operand(op, 0), room);
  if (first == HY_UNKNOWN)
    return first;
  number = evaluate(path, hy_operand(op, hy_is(op, HY_ARITH_SELECT) && !first ? 2 : 1), room);
  if (number == HY_UNKNOWN || hy_is(op, HY_ARITH_SELECT))
    return number;
  return compares                   ? first == number
         : hy_is(op, HY_ARITH_ORI)  ? first | number
         : hy_is(op, HY_ARITH_ANDI) ? first & number
                                    : first ^ number;
}

int64_t hy_number_on_path(const HyFact *path, MlirValue value) {
  return evaluate(path, value, &(int){MOST_EVALUATED});
}

int64_t hy_number_on_paths(HyPaths paths, MlirValue value) {
  int64_t number = hy_number_on_path(paths.items[0], value);
  for (int i = 1; i < paths.count && number != HY_UNKNOWN; i++)
    number = hy_number_on_path(paths.items[i], value) == number ? number : HY_UNKNOWN;
  return number;
}

HyPaths hy_paths_into_arm(HyArena *arena, HyPaths paths, MlirOperation branch, int arm) {
  HyPaths taken = {0};
  HY_EACH (path, paths)
    if (hy_number_on_path(*path, hy_operand(branch, 0)) != arm)
      HY_PUSH(arena, &taken, *path);
  return taken;
}

/* Without the facts that later ones replace, or that end with the operation. */
static const HyFact *leaving(HyArena *arena, const HyFact *path, MlirOperation op) {
  const HyFact *kept = NULL;
  for (const HyFact *fact = path; fact; fact = fact->earlier)
    if (find_fact(path, fact->key) == fact && fact->number != HY_UNKNOWN && !hy_defined_in(fact->key, op))
      kept = with_fact(arena, kept, fact->key, fact->number);
  return kept;
}

static bool implies(const HyFact *path, const HyFact *other) {
  while (other && hy_number_on_path(path, other->key) == other->number)
    other = other->earlier;
  return !other;
}

/* One path that has what all agree on. */
static HyPaths in_common(HyArena *arena, HyPaths paths) {
  const HyFact *common = NULL;
  for (const HyFact *fact = paths.items[0]; fact; fact = fact->earlier)
    common = with_fact(arena, common, fact->key, hy_number_on_paths(paths, fact->key));
  HyPaths only = {0};
  HY_PUSH(arena, &only, common);
  return only;
}

static HyPaths unite(HyArena *arena, HyPaths first, HyPaths second, MlirOperation op) {
  HyPaths all = {0};
  for (int i = 0; i < first.count + second.count; i++) {
    const HyFact *path = leaving(arena, i < first.count ? first.items[i] : second.items[i - first.count], op);
    bool is_new = true;
    HY_EACH (other, all)
      is_new = is_new && !(implies(path, *other) && implies(*other, path));
    if (is_new)
      HY_PUSH(arena, &all, path);
  }
  return all;
}

HyPaths hy_join_paths(HyArena *arena, HyPaths first, HyPaths second, MlirOperation op) {
  HyPaths all = unite(arena, first, second, op);
  return all.count > MOST_PATHS ? in_common(arena, all) : all;
}

/* Each path with a number for the key: that of `source` on it; or, with none, `number`. */
static HyPaths assigned(HyArena *arena, HyPaths paths, MlirValue key, MlirValue source, int64_t number) {
  HyPaths after = {0};
  HY_EACH (path, paths)
    HY_PUSH(arena, &after, with_fact(arena, *path, key, source.ptr ? hy_number_on_path(*path, source) : number));
  return after;
}

static HyPaths through_block(HyTracer *tracer, HyPaths paths, MlirBlock block) {
  if (block.ptr && paths.count)
    HY_EACH_OP (op, block)
      paths = hy_paths_after(tracer, paths, op);
  return paths;
}

HyPaths hy_paths_round(HyTracer *tracer, HyPaths paths, MlirOperation loop) {
  return unite(tracer->arena, through_block(tracer, paths, hy_body(loop)), (HyPaths){0}, loop);
}

static HyPaths after_loop(HyTracer *tracer, HyPaths paths, MlirOperation loop, HyValues changed) {
  HyPaths reached = unite(tracer->arena, paths, (HyPaths){0}, loop);
  for (int done = 0; reached.count <= MOST_PATHS && tracer->steps < MOST_STEPS;) {
    if (done == reached.count)
      return reached;
    HyPaths fresh = {reached.items + done, reached.count - done};
    done = reached.count;
    reached = unite(tracer->arena, reached, hy_paths_round(tracer, fresh, loop), loop);
  }
  HY_EACH (selector, changed)
    paths = assigned(tracer->arena, paths, *selector, HY_NO_VALUE, HY_UNKNOWN);
  return hy_join_paths(tracer->arena, paths, (HyPaths){0}, loop);
}

HyPaths hy_paths_after(HyTracer *tracer, HyPaths paths, MlirOperation op) {
  HyArena *arena = tracer->arena;
  if (hy_is(op, HY_HYBRID_ALLOCATE) && hy_is_selector(hy_result(op)))
    return assigned(arena, paths, hy_result(op), HY_NO_VALUE, 0);
  if (hy_is(op, HY_HYBRID_LOAD) && hy_is_selector(hy_operand(op, 0)))
    return assigned(arena, paths, hy_result(op), hy_operand(op, 0), 0);
  if (hy_is(op, HY_HYBRID_STORE) && hy_is_selector(hy_operand(op, 1)))
    return assigned(arena, paths, hy_operand(op, 1), hy_operand(op, 0), 0);
  HyValues changed = hy_region_count(op) ? hy_selectors_changed(arena, op) : (HyValues){0};
  if (!changed.count)
    return paths;
  tracer->steps += paths.count;
  if (!hy_is(op, HY_SCF_IF))
    return after_loop(tracer, paths, op, changed);
  HyPaths first = through_block(tracer, hy_paths_into_arm(arena, paths, op, 0), hy_block(op, 0));
  return hy_join_paths(arena, first, through_block(tracer, hy_paths_into_arm(arena, paths, op, 1), hy_block(op, 1)),
                       op);
}
