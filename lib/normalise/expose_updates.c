/* Needs: affine loops with their checks settled.
 * Leaves: each update, however it was spelt, as a load, its operations and a store in one block, which is the form
 * that the analysis reads. No value changes.
 *
 *   s = s + x[i] if c else s       =>   if c: s += x[i]
 *
 *   found = found or x[i] > 0      =>   found |= x[i] > 0
 *
 *   t = y[0]                       =>   if c: y[0] += x[i]
 *   if c: t += x[i]
 *   y[0] = t
 */
#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "ir/clone.h"
#include "ir/loop.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"

/* The operations that one store's value may be traced through, and how far apart they may stand. */
enum { MOST_STEPS = 64, LONGEST_SPAN = 1024, DEEPEST_INDEX = 6 };

/* The operations through which a stored value comes from the old value of the same element. */
typedef struct Web {
  HyArena *arena;
  HyAccess store;
  HyOps members;
  int steps_left;
} Web;

static int result_number(MlirValue value) {
  return (int)mlirOpResultGetResultNumber(value);
}

static bool is_choice(MlirOperation op) {
  return hy_is(op, HY_ARITH_SELECT) || hy_is(op, HY_SCF_IF);
}

static MlirValue unchecked(MlirValue value) {
  while (hy_is(hy_definer(value), HY_HYBRID_CHECK))
    value = hy_operand(hy_definer(value), 1 + result_number(value));
  return value;
}

/* True for one value, or for two that different arms compute alike from tensors that never change. */
static bool are_alike(HyArena *arena, MlirValue a, MlirValue b, int depth) {
  MlirOperation one = hy_definer(unchecked(a));
  MlirOperation other = hy_definer(unchecked(b));
  if (hy_same(unchecked(a), unchecked(b)))
    return true;
  if (!one.ptr || !other.ptr || depth == DEEPEST_INDEX || hy_result_count(one) != 1 || !hy_same_form(one, other) ||
      !(hy_is_load(one) ? !hy_is_written_in(arena, hy_operand(one, 0), hy_enclosing(one, HY_FUNC_FUNC))
                        : hy_is_pure(one)))
    return false;
  for (int i = 0; i < hy_operand_count(one); i++)
    if (!are_alike(arena, hy_operand(one, i), hy_operand(other, i), depth + 1))
      return false;
  return true;
}

static bool loads_element(const Web *web, MlirOperation op) {
  HyAccess load;
  if (!hy_access_of(web->arena, op, &load) || !hy_same(load.tensor, web->store.tensor))
    return false;
  for (int axis = 0; axis < load.rank; axis++) {
    HyLinear index = load.index[axis];
    HY_EACH (term, load.index[axis])
      HY_EACH (other, web->store.index[axis])
        if (term->value.ptr && other->value.ptr && are_alike(web->arena, term->value, other->value, 0))
          index = hy_linear_substitute(web->arena, index, term->value, hy_linear_atom(web->arena, other->value));
    if (!hy_linear_equal(index, web->store.index[axis]))
      return false;
  }
  return true;
}

static bool trace(Web *web, MlirValue value);

/* The position of the operand that carries the old value, or -1. */
static int trace_operands(Web *web, MlirOperation op) {
  for (int position = 0; position < 2; position++)
    if (hy_combiner_of(op, position) && trace(web, hy_operand(op, position)))
      return position;
  return -1;
}

/* True if the value is the old one, combined with terms, on every path. */
static bool trace(Web *web, MlirValue value) {
  MlirOperation op = hy_definer(value);
  if (!op.ptr || web->steps_left-- <= 0)
    return false;
  int before = web->members.count;
  bool carries = is_choice(op)    ? trace(web, hy_chosen(value, 0)) && trace(web, hy_chosen(value, 1))
                 : hy_is_load(op) ? loads_element(web, op)
                                  : trace_operands(web, op) >= 0;
  if (carries)
    HY_PUSH(web->arena, &web->members, op);
  else
    web->members.count = before;
  return carries;
}

/* True if something in `op` writes what one of `reads` reads. */
static bool overwrites(HyArena *arena, MlirOperation op, HyAccesses reads) {
  HyAccesses accesses = hy_is_pure(op) ? (HyAccesses){0} : hy_accesses_in(arena, op);
  HY_EACH (access, accesses)
    HY_EACH (read, reads)
      if (access->writes && hy_same(access->tensor, read->tensor) &&
          (hy_region_count(op) || !hy_distinct_address(access, read)))
        return true;
  return false;
}

/* True if `op` only reads, and would read the same just before `end`, which only branches part from it. */
static bool can_repeat_at(HyArena *arena, MlirOperation op, MlirOperation end) {
  HyAccesses reads = hy_accesses_in(arena, op);
  HY_EACH (read, reads)
    if (read->writes)
      return false;
  int span = 0;
  for (MlirOperation at = hy_next(op); at.ptr != end.ptr;) {
    if (!at.ptr || span++ > LONGEST_SPAN)
      return false;
    if (!hy_contains(at, end)) {
      if (overwrites(arena, at, reads))
        return false;
      at = hy_next(at);
    } else if (hy_is(at, HY_SCF_IF)) {
      at = mlirBlockGetFirstOperation(hy_block(at, !hy_statement_in(hy_block(at, 0), end).ptr));
    } else {
      return false;
    }
  }
  return true;
}

static bool is_inside_member(const Web *web, MlirOperation op) {
  HY_EACH (member, web->members)
    if (member->ptr != op.ptr && hy_contains(*member, op))
      return true;
  return false;
}

/* A value that is also compared or converted is more than an accumulator, and is better left in its select. */
static bool only_accumulates(HyArena *arena, MlirOperation op) {
  HyOps users = hy_result_count(op) == 1 ? hy_users(arena, hy_result(op)) : (HyOps){0};
  HY_EACH (user, users)
    if (!hy_is_store(*user) && !hy_is(*user, HY_SCF_YIELD) && !hy_combiner_of(*user, 0) &&
        !(hy_is(*user, HY_ARITH_SELECT) && !hy_same(hy_operand(*user, 0), hy_result(op))))
      return false;
  return true;
}

static bool needs_rewriting(const Web *web) {
  bool is_plain = true;
  HY_EACH (member, web->members) {
    is_plain &= !is_choice(*member) && mlirOperationGetBlock(*member).ptr == mlirOperationGetBlock(web->store.op).ptr;
    if (!only_accumulates(web->arena, *member))
      return false;
    if (!hy_is_pure(*member) && !is_inside_member(web, *member) && !can_repeat_at(web->arena, *member, web->store.op))
      return false;
  }
  return !is_plain;
}

static void emit(HyBuilder *b, Web *web, MlirValue value, HyMap *map);

/* An arm that keeps the old value is left out. The others are copied on the way in, before anything is stored. */
static void emit_choice(HyBuilder *b, Web *web, MlirValue choice, HyMap *map) {
  MlirOperation op = hy_definer(choice);
  int first = hy_is_load(hy_definer(hy_chosen(choice, 0)));
  int count = first || hy_is_load(hy_definer(hy_chosen(choice, 1))) ? 1 : 2;
  MlirValue condition = hy_mapped(map, hy_operand(op, 0));
  MlirOperation branch = hy_if(b, first ? hy_not(b, condition) : condition, (HyTypeSpan){0}, count == 2);
  for (int arm = 0; arm < count; arm++) {
    HyBuilder inside = hy_at_end(b->arena, hy_block(branch, arm));
    if (hy_is(op, HY_SCF_IF))
      hy_clone_block(&inside, hy_block(op, first + arm), map);
    emit(&inside, web, hy_chosen(choice, first + arm), map);
  }
}

/* Makes the element hold `value`. */
static void emit(HyBuilder *b, Web *web, MlirValue value, HyMap *map) {
  MlirOperation op = hy_definer(value);
  if (is_choice(op))
    emit_choice(b, web, value, map);
  if (is_choice(op) || hy_is_load(op))
    return;
  Web trial = {b->arena, web->store, .steps_left = MOST_STEPS};
  int position = trace_operands(&trial, op);
  emit(b, web, hy_operand(op, position), map);
  MlirValue operands[2];
  operands[position] = hy_load(b, web->store.tensor, web->store.index);
  operands[1 - position] = hy_mapped(map, hy_operand(op, 1 - position));
  MlirOperation step = hy_rebuild(b, op, (HyValueSpan){operands, 2}, HY_TYPES(hy_type(value)));
  hy_store(b, hy_result(step), web->store.tensor, web->store.index);
}

static bool unfold_store(HyArena *arena, MlirOperation op) {
  Web web = {arena, .steps_left = MOST_STEPS};
  if (!hy_enclosing(op, HY_AFFINE_FOR).ptr || !hy_access_of(arena, op, &web.store) || !trace(&web, hy_operand(op, 0)) ||
      web.steps_left < 0 || !needs_rewriting(&web))
    return false;
  HyBuilder b = hy_before(arena, op);
  emit(&b, &web, hy_operand(op, 0), &(HyMap){0});
  hy_erase(op);
  return true;
}

/* A scalar that starts as a copy of an element and ends by going back there. */
typedef struct Copy {
  HyAccesses uses; /* Of the scalar, from the first store to the last load. */
  HyAccess in, out;
} Copy;

static bool read_copy(HyArena *arena, MlirValue scalar, Copy *copy) {
  MlirOperation parent = hy_parent(hy_definer(scalar));
  copy->uses = hy_accesses_to(arena, scalar, parent);
  if (copy->uses.count < 4 || !copy->uses.items[0].writes || copy->uses.items[copy->uses.count - 1].writes)
    return false;
  MlirOperation first = copy->uses.items[0].op;
  MlirOperation last = copy->uses.items[copy->uses.count - 1].op;
  MlirOperation source = hy_definer(hy_operand(first, 0));
  HyOps users = hy_users(arena, hy_result(last));
  if (!source.ptr || !hy_is_load(source) || users.count != 1 || !hy_is_store(users.items[0]))
    return false;
  MlirOperation steps[] = {hy_definer(scalar), source, first, last, users.items[0]};
  for (int i = 1; i < HY_COUNT(steps); i++)
    if (mlirOperationGetBlock(steps[i]).ptr != mlirOperationGetBlock(steps[0]).ptr)
      return false;
  return hy_access_of(arena, source, &copy->in) && hy_access_of(arena, users.items[0], &copy->out) &&
         hy_same_address(&copy->in, &copy->out) && !hy_same(copy->in.tensor, scalar);
}

/* True if nothing else touches the element while the scalar stands for it. */
static bool is_alone(HyArena *arena, const Copy *copy) {
  for (MlirOperation op = hy_next(copy->in.op); op.ptr != copy->out.op.ptr; op = hy_next(op)) {
    HyAccess element = copy->out;
    if (hy_may_conflict(arena, (HyAccesses){&element, 1, 1}, hy_accesses_to(arena, element.tensor, op),
                        (HyPairing){element.op, op, NULL, 0}))
      return false;
  }
  return true;
}

/* A scalar that has a loop to itself is already in the best form, unless it rounds a half-precision sum. */
static bool is_worth_dropping(HyArena *arena, const Copy *copy) {
  MlirOperation loop = hy_enclosing(copy->in.op, HY_AFFINE_FOR);
  MlirType type = hy_type(copy->in.tensor);
  for (int i = 1; i < copy->uses.count - 1; i++) {
    const HyAccess *use = &copy->uses.items[i];
    bool has_own_loop = hy_enclosing(use->op, HY_AFFINE_FOR).ptr != loop.ptr;
    if ((use->writes && !hy_update_of(arena, use, &(HyUpdate){0})) ||
        (has_own_loop && !(hy_is_float(type) && hy_bits(type) <= 16)))
      return false;
  }
  return loop.ptr;
}

static bool drop_copy(HyArena *arena, MlirValue scalar) {
  Copy copy;
  if (hy_rank(scalar) || !read_copy(arena, scalar, &copy) || !is_worth_dropping(arena, &copy) ||
      !is_alone(arena, &copy))
    return false;
  for (int i = 1; i < copy.uses.count - 1; i++)
    hy_redirect(arena, copy.uses.items[i].op, copy.in.tensor, copy.in.index, true);
  hy_erase(copy.out.op);
  return true;
}

/* True if the block would do no harm where it does not run now. */
static bool can_always_run(HyArena *arena, MlirBlock block) {
  HyOps statements = hy_statements(arena, block);
  HY_EACH (op, statements) {
    HyAccess load;
    if (!hy_is_speculatable(*op) &&
        !(hy_access_of(arena, *op, &load) && !load.writes && hy_known_in_range(arena, &load)))
      return false;
  }
  return true;
}

/* `flag or e` and `flag and e`, for a flag that the loop sets, need not stop short if `e` cannot fault. */
static bool flatten_logic(HyArena *arena, MlirOperation branch) {
  MlirOperation flag = hy_definer(hy_operand(branch, 0));
  MlirOperation loop = hy_enclosing(branch, HY_AFFINE_FOR);
  if (!loop.ptr || hy_result_count(branch) != 1 || hy_bits(hy_type(hy_result(branch))) != 1 || !flag.ptr ||
      !hy_is_load(flag) || !hy_is_written_in(arena, hy_operand(flag, 0), loop))
    return false;
  for (int arm = 0; arm < 2; arm++) {
    int64_t settled = 0;
    MlirValue chosen = hy_chosen(hy_result(branch), arm);
    bool is_flag = hy_same(chosen, hy_result(flag)) || (hy_constant_int(chosen, &settled) && settled == !arm);
    if (!is_flag || hy_statements(arena, hy_block(branch, arm)).count || !can_always_run(arena, hy_block(branch, !arm)))
      continue;
    HyBuilder b = hy_before(arena, branch);
    MlirValue other = hy_chosen(hy_result(branch), !arm);
    hy_move_block(&b, hy_block(branch, !arm));
    hy_replace(branch, hy_binary(&b, arm ? HY_ARITH_ANDI : HY_ARITH_ORI, hy_result(flag), other));
    return true;
  }
  return false;
}

static bool expose_updates(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps branches = hy_collect(arena, function, HY_SCF_IF);
  for (int i = branches.count - 1; i >= 0; i--)
    changed |= flatten_logic(arena, branches.items[i]);
  HyOps ops = hy_collect(arena, function, NULL);
  HY_EACH (op, ops)
    changed |= hy_is_store(*op) && unfold_store(arena, *op);
  if (changed)
    hy_simplify(function);
  HyOps temporaries = hy_collect(arena, function, HY_MEMREF_ALLOCA);
  for (int i = temporaries.count - 1; i >= 0; i--)
    changed |= drop_copy(arena, hy_result(temporaries.items[i]));
  return changed;
}

HY_EDIT_PASS(hy_expose_updates, "hybrid-expose-updates", "Bring every spelling of an update to one form",
             expose_updates, false);
