/* online j:5 j:8 256: runs a loop that finds a maximum and the loop of the sums that it scales together, a block at a
 * time, and corrects the sums whenever the maximum rises. Scores that pass between the two need only a block's room.
 *
 *   for j:                                 for j_o in range(0, n, 256):
 *     score[j] = f(j)                        old = top
 *     top = max(top, score[j])               for j in block: score[j - j_o] = f(j); top = max(top, ...)
 *   for j:                          =>       if top > old: part *= exp(old - top)
 *     total += exp(score[j] - top)           for j in block: part += exp(score[j - j_o] - top)
 *                                          total += part
 */
#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "rewrite/scaled_sums.h"
#include "schedule/loop_names.h"
#include "schedule/steps/steps.h"

#include <math.h>

enum { COMPARED_OPERATIONS = 256 };

typedef struct Pair {
  HyArena *arena;
  MlirOperation first, second;
  HyUpdate maximum;
  MlirValue score;
  HyRescaling state;
  int budget;
} Pair;

/* The maximum */

static MlirValue candidate_of(const HyUpdate *update) {
  if (!update->combiner)
    return hy_preference_of(update).better == HY_OGT ? hy_operand(update->store.op, 0) : HY_NO_VALUE;
  if (!hy_combines_by(update, HY_ARITH_MAXIMUMF) || update->chain.count != 1)
    return HY_NO_VALUE;
  return hy_operand(update->chain.items[0], hy_same(hy_operand(update->chain.items[0], 0), hy_result(update->load.op)));
}

static bool is_between(const Pair *p, MlirOperation op) {
  op = hy_statement_in(mlirOperationGetBlock(p->first), op);
  return op.ptr && mlirOperationIsBeforeInBlock(p->first, op) && mlirOperationIsBeforeInBlock(op, p->second);
}

/* Moves into the second loop the loads of the top that it uses. False if the top changes on the way. */
static bool sink_loads(const Pair *p, const HyAccess *top) {
  HyAccesses accesses = hy_accesses_to(p->arena, top->tensor, hy_parent(p->first));
  HY_EACH (access, accesses)
    if (access->writes && is_between(p, access->op))
      return false;
  HY_EACH (access, accesses) {
    HyOps users = is_between(p, access->op) ? hy_users(p->arena, hy_result(access->op)) : (HyOps){0};
    HY_EACH (user, users)
      for (int i = 0; hy_contains(p->second, hy_parent(*user)) && i < hy_operand_count(*user); i++)
        if (hy_same(hy_operand(*user, i), hy_result(access->op))) {
          HyBuilder b = hy_at_start(p->arena, hy_body(p->second));
          mlirOperationSetOperand(*user, i, hy_load(&b, access->tensor, access->index));
        }
  }
  return true;
}

static bool find_maximum(Pair *p) {
  HyAccessGroups groups = hy_accesses_by_tensor(p->arena, p->first);
  HY_EACH (group, groups) {
    if (group->count != 2 || !group->items[1].writes || !hy_is_float(hy_type(group->items[0].tensor)) ||
        hy_defined_in(group->items[0].tensor, p->first) || hy_address_inside(group->items, p->first) ||
        !hy_update_of(p->arena, &group->items[1], &p->maximum) || !(p->score = candidate_of(&p->maximum)).ptr)
      continue;
    if (hy_enclosing(p->maximum.store.op, HY_AFFINE_FOR).ptr == p->first.ptr && sink_loads(p, &p->maximum.store) &&
        hy_accesses_to(p->arena, p->maximum.store.tensor, p->second).count)
      return true;
  }
  return false;
}

/* No term may exceed 1 against a top that is not yet final */

static bool is_same_element(const Pair *p, const HyAccess *later, const HyAccess *earlier) {
  HyLinear variable = hy_linear_atom(p->arena, hy_variable(p->first));
  for (int axis = 0; axis < later->rank; axis++)
    if (!hy_linear_equal(hy_linear_substitute(p->arena, later->index[axis], hy_variable(p->second), variable),
                         earlier->index[axis]))
      return false;
  return true;
}

/* True for an address along which each iteration of the loop has its own element, and nothing else moves. */
static bool follows(HyArena *arena, const HyAccess *access, MlirOperation loop) {
  bool moves = false;
  for (int axis = 0; axis < access->rank; axis++) {
    int64_t scale = hy_linear_scale_of(access->index[axis], hy_variable(loop));
    moves |= scale != 0;
    if (hy_linear_inside(hy_linear_add(arena, access->index[axis], -scale, hy_linear_atom(arena, hy_variable(loop))),
                         loop))
      return false;
  }
  return moves;
}

/* True if the load reads what the same iteration of the first loop stored whenever it computed `earlier`. */
static bool reads_back(const Pair *p, const HyAccess *load, MlirValue earlier) {
  HyAccesses accesses = hy_accesses_to(p->arena, load->tensor, p->first);
  const HyAccess *store = NULL;
  HY_EACH (access, accesses) {
    if (access->writes && store)
      return false;
    store = access->writes ? access : store;
  }
  return hy_same(hy_operand(store->op, 0), earlier) && follows(p->arena, store, p->first) &&
         is_same_element(p, load, store) && hy_statement_in(mlirOperationGetBlock(store->op), p->maximum.load.op).ptr;
}

/* True if a value of the second loop is that of the first in the same iteration. */
static bool are_equal(Pair *p, MlirValue later, MlirValue earlier) {
  if (hy_same(later, earlier) || (hy_same(later, hy_variable(p->second)) && hy_same(earlier, hy_variable(p->first))))
    return true;
  MlirOperation op = hy_definer(later);
  MlirOperation model = hy_definer(earlier);
  HyAccess load;
  if (!op.ptr || !hy_contains(p->second, op) || p->budget-- <= 0 || hy_result_count(op) != 1)
    return false;
  if (hy_access_of(p->arena, op, &load) && hy_is_written_in(p->arena, load.tensor, p->first))
    return reads_back(p, &load, earlier);
  bool equal = (hy_is_load(op) || hy_is_pure(op)) && model.ptr && hy_contains(p->first, model) &&
               hy_result_count(model) == 1 && hy_same_form(op, model);
  for (int i = 0; equal && i < hy_operand_count(op); i++)
    equal = are_equal(p, hy_operand(op, i), hy_operand(model, i));
  return equal;
}

static bool is_in_else(MlirOperation branch, MlirOperation op) {
  return !hy_statement_in(hy_body(branch), op).ptr;
}

/* True if each condition around the update of the maximum stands around `op` too. */
static bool has_same_guards(Pair *p, MlirOperation op) {
  MlirOperation update = p->maximum.combiner ? p->maximum.store.op : p->maximum.branch;
  for (MlirOperation guard = hy_parent(update); guard.ptr != p->first.ptr; guard = hy_parent(guard)) {
    bool found = false;
    for (MlirOperation own = hy_parent(op); !found && own.ptr != p->second.ptr; own = hy_parent(own))
      found = hy_is(own, HY_SCF_IF) && is_in_else(own, op) == is_in_else(guard, update) &&
              are_equal(p, hy_operand(own, 0), hy_operand(guard, 0));
    if (!found)
      return false;
  }
  return true;
}

static bool has_bounded_terms(Pair *p) {
  HY_EACH (op, p->state.influence.ops) {
    p->budget = COMPARED_OPERATIONS;
    if (!hy_is(*op, p->state.decay) || !hy_influences_operands(&p->state.influence, *op))
      continue;
    MlirOperation difference = hy_definer(hy_operand(*op, 0));
    if (!hy_is(difference, HY_ARITH_SUBF) || !are_equal(p, hy_operand(difference, 0), p->score) ||
        !has_same_guards(p, *op))
      return false;
  }
  return true;
}

/* What stands between the loops */

static bool uses_what_is_between(const Pair *p, MlirOperation op) {
  for (int i = 0; i < hy_operand_count(op); i++)
    if (hy_definer(hy_operand(op, i)).ptr && is_between(p, hy_definer(hy_operand(op, i))))
      return true;
  return false;
}

static bool is_written_between(const Pair *p, MlirValue tensor) {
  for (MlirOperation op = hy_next(p->first); op.ptr != p->second.ptr; op = hy_next(op))
    if (hy_is_written_in(p->arena, tensor, op))
      return true;
  return false;
}

/* Moves above the first loop what does not depend on it. False if a check must stay, which the second could need. */
static bool clear_the_way(const Pair *p) {
  for (MlirOperation op = hy_next(p->first), next; op.ptr != p->second.ptr; op = next) {
    next = hy_next(op);
    bool is_free = hy_is_load(op) ? !hy_is_written_in(p->arena, hy_operand(op, 0), p->first) &&
                                        !is_written_between(p, hy_operand(op, 0))
                                  : hy_is_pure(op) || hy_is(op, HY_MEMREF_ALLOCA) || hy_is(op, HY_HYBRID_CHECK);
    HyBuilder b = hy_before(p->arena, p->first);
    if (is_free && !uses_what_is_between(p, op))
      hy_insert(&b, op);
    else if (hy_is(op, HY_HYBRID_CHECK) || hy_collect(p->arena, op, HY_HYBRID_CHECK).count)
      return false;
  }
  return true;
}

static const char *order_obstacle(const Pair *p) {
  HyArena *arena = p->arena;
  HY_EACH (op, p->state.influence.ops)
    if (uses_what_is_between(p, *op))
      return "the second loop needs a value that is computed after the first";
  HyAccesses reads = {0};
  HyAccesses accesses = hy_accesses_in(arena, p->second);
  HY_EACH (access, accesses) {
    if (hy_defined_in(access->tensor, p->second) || hy_influences_tensor(&p->state.influence, access->tensor))
      continue;
    if (access->writes || is_written_between(p, access->tensor))
      return hy_format(arena, "'%s' is written after the first loop, and is not one of the scaled sums",
                       hy_tensor_name(arena, access->tensor));
    HY_PUSH(arena, &reads, *access);
  }
  HyOrder later = {hy_variable(p->first), hy_variable(p->second), 1};
  if (hy_may_conflict(arena, hy_accesses_in(arena, p->first), reads, (HyPairing){p->first, p->second, &later, 1}))
    return "the second loop reads what a later iteration of the first writes";
  HY_EACH (sum, p->state.sums)
    if (!hy_known_in_range(arena, &sum->element) ||
        (sum->row.ptr && (hy_bounds(arena, sum->row).step != 1 || !hy_has_longest_run(arena, sum->row, p->second))))
      return hy_format(arena, "the elements of '%s' are not known before the loops",
                       hy_tensor_name(arena, sum->element.tensor));
  return NULL;
}

/* Buffers */

/* The accesses to a temporary row that only the two loops touch, each at its own iteration's element; or none. */
static HyAccesses buffer_accesses(const Pair *p, MlirValue tensor) {
  HyAccesses accesses = hy_accesses_to(p->arena, tensor, p->first);
  if (!hy_is_temporary(tensor) || hy_rank(tensor) != 1 ||
      hy_parent(hy_definer(tensor)).ptr != hy_parent(p->first).ptr || !accesses.count ||
      !follows(p->arena, accesses.items, p->first))
    return (HyAccesses){0};
  HyAccesses later = hy_accesses_to(p->arena, tensor, p->second);
  HY_EACH (access, later)
    HY_PUSH(p->arena, &accesses, *access);
  HY_EACH (access, accesses)
    if (!is_same_element(p, access, accesses.items))
      return (HyAccesses){0};
  return accesses.count == hy_users(p->arena, tensor).count ? accesses : (HyAccesses){0};
}

/* As `score[j] = exp(score[j] - top)` is, once nothing reads it back. */
static void drop_unread_stores(const Pair *p) {
  HyAccessGroups groups = hy_accesses_by_tensor(p->arena, p->first);
  HY_EACH (group, groups) {
    HyAccesses accesses = buffer_accesses(p, group->items[0].tensor);
    for (int i = accesses.count - 1;
         i >= 0 && accesses.items[i].writes && hy_enclosing(accesses.items[i].op, HY_AFFINE_FOR).ptr == p->second.ptr;
         i--)
      hy_erase(accesses.items[i].op);
  }
}

static void shrink_buffer(const Pair *p, HyAccesses accesses, MlirOperation blocks, int64_t length) {
  HyBuilder b = hy_at_start(p->arena, hy_body(blocks));
  b.location = mlirValueGetLocation(accesses.items[0].tensor);
  HyLinear size = hy_linear_constant(length);
  MlirValue room = hy_temporary(&b, hy_element_type(hy_type(accesses.items[0].tensor)), 1, &size);
  HY_EACH (access, accesses) {
    MlirValue variable = hy_variable(hy_contains(p->first, access->op) ? p->first : p->second);
    HyLinear place =
        hy_linear_add(p->arena, hy_linear_atom(p->arena, variable), -1, hy_linear_atom(p->arena, hy_variable(blocks)));
    hy_redirect(p->arena, access->op, room, &place, true);
  }
}

/* The rewrite */

/* What the sum started with is not scaled, so its terms go to a part of their own, which joins it at `end`. */
static HyScaledSum make_part(const HyScaledSum *sum, HyBuilder start, HyBuilder end, MlirOperation root) {
  HyArena *arena = start.arena;
  MlirType type = hy_element_type(hy_type(sum->element.tensor));
  HyLinear origin = {0};
  HyLinear count = {0};
  HyLinear *index = HY_NEW(arena, HyLinear, 1);
  if (sum->row.ptr) {
    hy_longest_run(&start, sum->row, root, &origin, &count);
    *index = hy_linear_add(arena, hy_linear_atom(arena, hy_variable(sum->row)), -1, origin);
  }
  int rank = sum->row.ptr != NULL;
  HyScaledSum part = {{.tensor = hy_temporary(&start, type, rank, &count), .rank = rank, .index = index}, sum->row};
  const HyLinear *place = hy_open_sum(&start, &part);
  hy_store(&start, hy_float(&start, type, -0.0), part.element.tensor, place);
  place = hy_open_sum(&end, sum);
  HyLinear own =
      rank ? hy_linear_add(arena, hy_linear_atom(arena, mlirBlockGetArgument(end.block, 0)), -1, origin) : origin;
  MlirValue old = hy_load(&end, sum->element.tensor, place);
  hy_store(&end, hy_binary(&end, HY_ARITH_ADDF, old, hy_load(&end, part.element.tensor, &own)), sum->element.tensor,
           place);
  HY_EACH (access, sum->accesses) {
    MlirValue lane = hy_variable(hy_enclosing(access->op, HY_AFFINE_FOR));
    own = hy_linear_add(arena, hy_linear_atom(arena, lane), -1, origin);
    hy_redirect(arena, access->op, part.element.tensor, &own, true);
  }
  return part;
}

/* Terms that count for nothing against the new top, as masked ones do, may have overflowed against the old. */
static void emit_fading(HyBuilder b, const HyScaledSum *part, MlirValue fade) {
  const HyLinear *index = hy_open_sum(&b, part);
  MlirValue old = hy_load(&b, part->element.tensor, index);
  MlirValue zero = hy_zero(&b, hy_type(old));
  MlirValue size = hy_unary(&b, HY_MATH_ABSF, old);
  MlirValue vanishes = hy_cmpf(&b, HY_OEQ, size, hy_float(&b, hy_type(old), INFINITY));
  vanishes = hy_binary(&b, HY_ARITH_ANDI, vanishes, hy_cmpf(&b, HY_OEQ, fade, zero));
  hy_store(&b, hy_select(&b, vanishes, zero, hy_binary(&b, HY_ARITH_MULF, old, fade)), part->element.tensor, index);
}

/* While the top is -inf so is every score, whose term must be 0 and not NaN if a later block could raise the top. */
static MlirValue emit_usable_top(HyBuilder *b, MlirValue top, MlirOperation blocks) {
  HyBounds bounds = hy_bounds(b->arena, blocks);
  MlirValue goes_on =
      hy_within_bounds(b, hy_linear_shift(hy_linear_atom(b->arena, hy_variable(blocks)), bounds.step), bounds);
  MlirValue is_lowest = hy_cmpf(b, HY_OEQ, top, hy_float(b, hy_type(top), -INFINITY));
  return hy_select(b, hy_binary(b, HY_ARITH_ANDI, goes_on, is_lowest), hy_zero(b, hy_type(top)), top);
}

static MlirOperation fuse(const Pair *p, int64_t length) {
  HyArena *arena = p->arena;
  const HyAccess *top = &p->state.top;
  HyAccessGroups buffers = hy_accesses_by_tensor(arena, p->first);
  HY_EACH (buffer, buffers)
    *buffer = buffer_accesses(p, buffer->items[0].tensor);
  MlirOperation blocks = hy_strip_mine(arena, p->first, length);
  hy_rename_loop(arena, blocks, hy_format(arena, "%s_o", hy_schedule_name(p->first)));
  HyBuilder b = hy_before(arena, p->first);
  MlirValue old = hy_load(&b, top->tensor, top->index);
  b = hy_after(arena, p->first);
  MlirValue raised = hy_load(&b, top->tensor, top->index);
  HyBuilder correction = b;
  MlirValue fade = hy_open_correction(&correction, &p->state, old, raised);
  HY_EACH (sum, p->state.sums) {
    HyScaledSum part = make_part(sum, hy_before(arena, blocks), hy_before(arena, p->second), p->second);
    emit_fading(correction, &part, fade);
  }
  MlirValue usable = emit_usable_top(&b, raised, blocks);
  hy_insert(&b, p->second);
  hy_set_bounds(arena, p->second, hy_bounds(arena, p->first));
  HyAccesses loads = hy_accesses_to(arena, top->tensor, p->second);
  HY_EACH (load, loads)
    hy_replace(load->op, usable);
  HY_EACH (buffer, buffers)
    if (buffer->count)
      shrink_buffer(p, *buffer, blocks, length);
  return blocks;
}

static const char *pair_obstacle(Pair *p) {
  HyBounds bounds = hy_bounds(p->arena, p->first);
  if (mlirOperationGetBlock(p->first).ptr != mlirOperationGetBlock(p->second).ptr ||
      !mlirOperationIsBeforeInBlock(p->first, p->second))
    return "the second loop must come after the first, in the same body";
  if (!clear_the_way(p))
    return "a check between the loops depends on the first";
  if (!hy_bounds_equal(bounds, hy_bounds(p->arena, p->second)) || bounds.step != 1 ||
      !hy_has_modest_bounds(p->arena, p->first))
    return "the loops must have the same bounds, which can be cut into blocks, and a step of 1";
  if (hy_has_hint(p->first, "serial"))
    return "the loop is 'serial'";
  if (!find_maximum(p))
    return "the first loop finds no maximum that the second reads";
  drop_unread_stores(p);
  const char *obstacle = hy_find_scaled_sums(p->arena, p->second, &p->maximum.store, &p->state);
  if (obstacle || (obstacle = order_obstacle(p)))
    return obstacle;
  return has_bounded_terms(p) ? NULL
                              : "an exponent is not the score that the same iteration of the first loop takes the "
                                "maximum of, so its term could overflow";
}

static const char *online(HyStep *step) {
  enum { LONGEST_BLOCK = 1 << 20 };
  const HyStepOperand *operands = step->operands.items;
  Pair p = {step->arena, operands[0].op, operands[1].op};
  if (operands[2].number > LONGEST_BLOCK)
    return hy_format(p.arena, "a block has at most %d iterations", LONGEST_BLOCK);
  const char *obstacle = pair_obstacle(&p);
  if (obstacle)
    return obstacle;
  hy_remark(p.second, "online", "it follows the maximum %d iterations at a time", (int)operands[2].number);
  HY_PUSH(p.arena, &step->made, fuse(&p, operands[2].number));
  return NULL;
}

const HyStepKind hy_online_step = {"online", "LOOP LOOP LENGTH", "lln", HY_ANY_TARGET, online};
