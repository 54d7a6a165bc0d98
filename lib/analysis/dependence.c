#include "analysis/dependence.h"

#include "analysis/ragged.h"
#include "ir/range.h"
#include "support/map.h"
#include "support/numbers.h"

/* For one question: the pairs looked at, and those given to isl. */
enum { PAIR_BUDGET = 20000, ISL_BUDGET = 160 };

typedef struct Budget {
  int pairs, isl;
} Budget;

static bool is_spent(const Budget *budget) {
  return budget->pairs < 0 || budget->isl < 0;
}

static bool is_shared(HyLinear index, HyPairing pairing) {
  return !hy_linear_inside(index, pairing.first_root) && !hy_linear_inside(index, pairing.second_root);
}

/* True if equal indices force the two variables to be equal. */
static bool pins(HyArena *arena, HyLinear a, HyLinear b, HyOrder order, HyPairing pairing) {
  int64_t scale = hy_linear_scale_of(a, order.first);
  if (!scale || scale != hy_linear_scale_of(b, order.second))
    return false;
  HyLinear rest = hy_linear_add(arena, a, -scale, hy_linear_atom(arena, order.first));
  return is_shared(rest, pairing) &&
         hy_linear_equal(rest, hy_linear_add(arena, b, -scale, hy_linear_atom(arena, order.second)));
}

static bool plainly_apart(HyArena *arena, const HyAccess *a, const HyAccess *b, HyPairing pairing) {
  for (int axis = 0; axis < a->rank; axis++) {
    int64_t distance = 0;
    if (hy_linear_distance(a->index[axis], b->index[axis], &distance) && distance && is_shared(a->index[axis], pairing))
      return true;
    for (int i = 0; i < pairing.order_count; i++)
      if (pairing.orders[i].sign && pins(arena, a->index[axis], b->index[axis], pairing.orders[i], pairing))
        return true;
  }
  return false;
}

const HyFormula *hy_ordered(HySystem *system, HySide one, HySide two, HyOrder order) {
  HyLinear first = hy_linear_atom(system->arena, order.first);
  HyLinear second = hy_linear_atom(system->arena, order.second);
  if (!order.sign)
    return hy_equal(system, one, first, two, second);
  return order.sign < 0 ? hy_less(system, one, first, two, second) : hy_less(system, two, second, one, first);
}

const HyFormula *hy_meeting(HySystem *system, HySide one, const HyAccess *a, HySide two, const HyAccess *b) {
  const HyFormula *formula = hy_domain(system, one, a->op, HY_NO_OP);
  formula = hy_both(system, formula, hy_domain(system, two, b->op, two.root));
  for (int axis = 0; axis < a->rank; axis++)
    formula = hy_both(system, formula, hy_equal(system, one, a->index[axis], two, b->index[axis]));
  return formula;
}

/* With `either_way`, the first order holds with one sign or the other. */
static bool may_meet(HyArena *arena, const HyAccess *a, const HyAccess *b, HyPairing pairing, bool either_way,
                     Budget *budget) {
  if (--budget->pairs >= 0 && plainly_apart(arena, a, b, pairing))
    return false;
  if (--budget->isl < 0 || is_spent(budget))
    return true;
  HyArena own = {0};
  HySystem system = {.arena = &own};
  HySide one = {1, pairing.first_root};
  HySide two = {2, pairing.second_root};
  const HyFormula *formula = hy_meeting(&system, one, a, two, b);
  for (int i = 0; i < pairing.order_count; i++) {
    HyOrder order = pairing.orders[i];
    const HyFormula *holds = hy_ordered(&system, one, two, order);
    if (either_way && i == 0)
      holds =
          hy_either(&system, holds, hy_ordered(&system, one, two, (HyOrder){order.first, order.second, -order.sign}));
    formula = hy_both(&system, formula, holds);
  }
  bool meets = hy_may_hold(&system, formula);
  hy_arena_free(&own);
  return meets;
}

static bool stands_before(MlirOperation first, MlirOperation second) {
  MlirOperation parent = hy_parent(first);
  while (!hy_contains(parent, second))
    parent = hy_parent(first = parent);
  second = hy_statement_in(mlirOperationGetBlock(first), second);
  return second.ptr && first.ptr != second.ptr && mlirOperationIsBeforeInBlock(first, second);
}

bool hy_may_precede(HyArena *arena, const HyAccess *first, const HyAccess *second, MlirOperation root) {
  HySystem system = {.arena = arena};
  HySide one = {1, root};
  HySide two = {2, root};
  const HyFormula *level = hy_meeting(&system, one, first, two, second);
  HyOps loops = hy_loops_around(arena, first->op, root);
  for (int i = 0; i < loops.count && hy_contains(loops.items[i], second->op); i++) {
    MlirValue variable = hy_variable(loops.items[i]);
    if (!hy_defined_in(first->tensor, loops.items[i]) &&
        hy_may_hold(&system, hy_both(&system, level, hy_ordered(&system, one, two, (HyOrder){variable, variable, -1}))))
      return true;
    level = hy_both(&system, level, hy_ordered(&system, one, two, (HyOrder){variable, variable, 0}));
  }
  return stands_before(first->op, second->op) && hy_may_hold(&system, level);
}

/* A temporary is fresh in each iteration of the loops around it. */
static bool is_private(MlirValue tensor, HyPairing pairing) {
  for (int i = 0; i < pairing.order_count; i++)
    if (pairing.orders[i].sign && hy_defined_in(tensor, hy_owner(pairing.orders[i].first)))
      return true;
  return false;
}

typedef struct Member {
  HyAccess access;
  const HyUpdate *update; /* The one that it is part of, unless a `serial` loop holds that. */
} Member;

/* The accesses to one tensor, without those that repeat another's address and executions. */
typedef struct Group {
  HY_LIST(Member) members;
  bool written;
} Group;

typedef struct Groups {
  HY_LIST(Group *) list;
  HyMap by_tensor, by_hash;
} Groups;

static const void *role_of(const HyUpdate *update) {
  if (!update)
    return NULL;
  return update->combiner ? (const void *)update->combiner : (const void *)update;
}

static void add_member(HyArena *arena, Groups *groups, Member member) {
  member.access = hy_without_checks(arena, &member.access);
  const HyAccess *access = &member.access;
  uintptr_t hash =
      (uintptr_t)access->tensor.ptr + (31 * (uintptr_t)mlirOperationGetBlock(access->op).ptr) + access->writes;
  for (int axis = 0; axis < access->rank; axis++)
    hash = (hash * 1000003) + hy_linear_hash(access->index[axis]);
  const void *key = (const void *)((hash << 1) | 1);
  const Member *twin = hy_map_get(&groups->by_hash, key);
  if (twin && twin->access.writes == access->writes && role_of(twin->update) == role_of(member.update) &&
      (!member.update || twin->update->is_ordered == member.update->is_ordered) &&
      mlirOperationGetBlock(twin->access.op).ptr == mlirOperationGetBlock(access->op).ptr &&
      hy_same_address(&twin->access, access))
    return;
  hy_map_put(arena, &groups->by_hash, key, hy_copy(arena, &member, sizeof member));
  Group *group = hy_map_get(&groups->by_tensor, access->tensor.ptr);
  if (!group) {
    group = HY_NEW(arena, Group, 1);
    hy_map_put(arena, &groups->by_tensor, access->tensor.ptr, group);
    HY_PUSH(arena, &groups->list, group);
  }
  group->written |= access->writes;
  HY_PUSH(arena, &group->members, member);
}

/* `updates` maps operations to the updates that they are part of. */
static Groups group_accesses(HyArena *arena, HyAccesses accesses, const HyMap *updates) {
  Groups groups = {0};
  HY_EACH (access, accesses)
    add_member(arena, &groups, (Member){*access, hy_map_get(updates, access->op.ptr)});
  return groups;
}

bool hy_may_conflict(HyArena *arena, HyAccesses first, HyAccesses second, HyPairing pairing) {
  Budget budget = {PAIR_BUDGET, ISL_BUDGET};
  Groups ones = group_accesses(arena, first, &(HyMap){0});
  Groups twos = group_accesses(arena, second, &(HyMap){0});
  HY_EACH (one, ones.list) {
    MlirValue tensor = (*one)->members.items[0].access.tensor;
    const Group *two = hy_map_get(&twos.by_tensor, tensor.ptr);
    if (!two || !((*one)->written || two->written) || is_private(tensor, pairing))
      continue;
    HY_EACH (a, (*one)->members)
      HY_EACH (b, two->members)
        if ((a->access.writes || b->access.writes) && may_meet(arena, &a->access, &b->access, pairing, false, &budget))
          return true;
  }
  return false;
}

static bool stays_in_place(const HyUpdate *update, MlirOperation loop) {
  HY_EACH (companion, update->companions)
    if (hy_address_inside(companion, loop))
      return false;
  return !hy_address_inside(&update->store, loop);
}

static HyMap find_updates(HyArena *arena, HyAccesses accesses, MlirOperation loop) {
  HyMap updates = {0};
  HY_EACH (access, accesses) {
    HyUpdate update;
    if (!access->writes || hy_defined_in(access->tensor, loop) || hy_is_ordered_by_hint(access->op, loop) ||
        !hy_update_of(arena, access, &update) || (!update.combiner && !stays_in_place(&update, loop)))
      continue;
    const HyUpdate *kept = hy_copy(arena, &update, sizeof update);
    hy_map_put(arena, &updates, update.load.op.ptr, kept);
    hy_map_put(arena, &updates, update.store.op.ptr, kept);
    HY_EACH (companion, update.companions)
      hy_map_put(arena, &updates, companion->op.ptr, kept);
  }
  return updates;
}

static MlirValue without_casts(MlirValue value, int *bits) {
  for (value = hy_unchecked(value);; value = hy_unchecked(hy_operand(hy_definer(value), 0))) {
    *bits = (int)hy_min(*bits, hy_bits(hy_type(value)));
    if (!hy_is_signed_cast(hy_definer(value)))
      return value;
  }
}

/* The `start` of an index `start + i` that may wrap, if that cannot bring two iterations together. Else null. */
static MlirValue wrapping_start(HyArena *arena, HyLinear index, HyPairing pairing) {
  MlirValue variable = pairing.orders[0].first;
  int bits = 64;
  if (index.constant || index.count != 1 || index.items[0].scale != 1 || !index.items[0].value.ptr)
    return HY_NO_VALUE;
  MlirOperation sum = hy_definer(without_casts(index.items[0].value, &bits));
  for (int side = 0; side < 2 && hy_is(sum, HY_ARITH_ADDI); side++) {
    if (!hy_same(without_casts(hy_operand(sum, side), &bits), variable) ||
        hy_defined_in(hy_operand(sum, !side), pairing.first_root))
      continue;
    HyRange range = hy_range_of(hy_linear_atom(arena, variable));
    return bits == 64 || (uint64_t)range.high - (uint64_t)range.low < UINT64_C(1) << bits ? hy_operand(sum, !side)
                                                                                          : HY_NO_VALUE;
  }
  return HY_NO_VALUE;
}

/* True if one axis has the same index in every access, and that index tells the iterations apart. */
static bool is_partitioned(HyArena *arena, const Group *group, HyPairing pairing) {
  const HyAccess *first = &group->members.items[0].access;
  for (int axis = 0; axis < first->rank; axis++) {
    bool pinned = true;
    HY_EACH (member, group->members)
      pinned = pinned && pins(arena, first->index[axis], member->access.index[axis], pairing.orders[0], pairing);
    MlirValue start = pinned ? HY_NO_VALUE : wrapping_start(arena, first->index[axis], pairing);
    HY_EACH (member, group->members)
      if (start.ptr && !hy_same(start, wrapping_start(arena, member->access.index[axis], pairing)))
        start = HY_NO_VALUE;
    if (pinned || start.ptr)
      return true;
  }
  return false;
}

static void add_reduction(HyArena *arena, HyDependences *result, const Group *group, const HyUpdate *update) {
  bool whole = true;
  HY_EACH (member, group->members) {
    whole &= role_of(member->update) == role_of(update);
    if (member->update && member->update->is_ordered) {
      result->first = member->update->store;
      result->second = member->update->load;
      result->by_mode = true;
    }
  }
  HY_EACH (known, result->reductions)
    if (update->combiner ? hy_same(known->update.store.tensor, update->store.tensor)
                         : known->update.branch.ptr == update->branch.ptr) {
      known->whole &= whole;
      return;
    }
  HY_PUSH(arena, &result->reductions, (HyReduction){*update, whole});
  result->carry = HY_REDUCING;
}

/* A kept value and its companions are one reduction only while no two of them share an element. */
static bool commute(const Member *a, const Member *b) {
  if (!a->update || role_of(a->update) != role_of(b->update))
    return false;
  bool is_best = a->access.op.ptr == a->update->load.op.ptr || b->access.op.ptr == a->update->load.op.ptr;
  bool is_kept = a->access.op.ptr == a->update->store.op.ptr || b->access.op.ptr == a->update->store.op.ptr;
  return a->update->combiner || a == b || (is_best && is_kept);
}

/* False once the loop is found to be sequential. */
static bool examine(HyArena *arena, const Group *group, HyPairing pairing, Budget *budget, HyDependences *result) {
  bool reduces = false;
  for (const Member *a = group->members.items, *end = a + group->members.count; a < end; a++)
    for (const Member *b = group->members.items; a->access.writes && b < end; b++) {
      bool commutes = commute(a, b);
      if ((b->access.writes && b < a) || (commutes && reduces && a->update->combiner && --budget->pairs >= 0))
        continue;
      bool fixed = commutes && hy_same_address(&a->access, &b->access) &&
                   !hy_address_inside(&a->access, hy_owner(pairing.orders[0].first));
      if (!fixed && !may_meet(arena, &a->access, &b->access, pairing, a != b, budget))
        continue;
      if (!commutes || budget->pairs < 0) {
        *result = (HyDependences){
            .carry = HY_SEQUENTIAL, .first = a->access, .second = b->access, .undecided = is_spent(budget)};
        return false;
      }
      add_reduction(arena, result, group, a->update);
      reduces = true;
    }
  return true;
}

static HyDependences analyse(HyArena *arena, MlirOperation loop, MlirOperation root, HyAccesses accesses) {
  bool prints = hy_has_attr(loop, HY_ATTR_PRINTS);
  if (prints || hy_has_hint(loop, "serial"))
    return (HyDependences){.carry = HY_SEQUENTIAL, .prints = prints};
  HyDependences result = {.carry = HY_INDEPENDENT};
  int64_t trips = hy_trip_count(hy_bounds(arena, loop));
  if (trips == 0 || (trips == 1 && loop.ptr == root.ptr))
    return result;
  HyMap updates = find_updates(arena, accesses, loop);
  Groups groups = group_accesses(arena, accesses, &updates);
  HyOrder order = {hy_variable(loop), hy_variable(loop), -1};
  HyPairing pairing = {root, root, &order, 1};
  Budget budget = {PAIR_BUDGET, ISL_BUDGET};
  HY_EACH (each, groups.list) {
    const Group *group = *each;
    MlirValue tensor = group->members.items[0].access.tensor;
    if (group->written && !is_private(tensor, pairing) && !hy_is_known_apart(loop, root, tensor) &&
        !is_partitioned(arena, group, pairing) && !examine(arena, group, pairing, &budget, &result))
      break;
  }
  if (result.carry == HY_REDUCING && result.by_mode)
    return (HyDependences){.carry = HY_SEQUENTIAL, .first = result.first, .second = result.second, .by_mode = true};
  return result;
}

HyDependences hy_dependences(HyArena *arena, MlirOperation loop, MlirOperation root) {
  return analyse(arena, loop, root, hy_accesses_in(arena, loop));
}

HyDependences hy_dependences_among(HyArena *arena, MlirOperation loop, HyAccesses accesses) {
  return analyse(arena, loop, loop, accesses);
}

bool hy_is_independent(HyArena *arena, MlirOperation loop, MlirOperation root) {
  return hy_dependences(arena, loop, root).carry == HY_INDEPENDENT;
}

bool hy_statements_conflict(HyArena *arena, MlirOperation first, MlirOperation second, HyOrder order) {
  HyAccesses ones = hy_accesses_in(arena, first);
  return hy_may_conflict(arena, ones, hy_accesses_in(arena, second), (HyPairing){first, second, &order, 1});
}

bool hy_reads_older_values(HyArena *arena, const HyAccess *load, MlirOperation root) {
  if (!hy_is_written_in(arena, load->tensor, root))
    return true;
  MlirOperation branch = hy_enclosing(load->op, HY_SCF_IF);
  HyAccess own = *load;
  return !(branch.ptr && hy_contains(root, branch)) &&
         !hy_may_conflict(arena, (HyAccesses){&own, 1, 1}, hy_accesses_to(arena, load->tensor, root),
                          (HyPairing){root, root, NULL, 0});
}
