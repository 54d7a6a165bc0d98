#include "analysis/scan.h"

#include "analysis/bounds.h"
#include "analysis/order.h"
#include "ir/diagnostics.h"
#include "ir/math_mode.h"

#include <string.h>

enum { MOST_ELEMENTS = 16, LONGEST_UPDATE = 64 };

/* What the updates of one element are made of. */
typedef struct Trace {
  const HyInfluence *influence;
  HyAccesses accesses;
  MlirOperation store;
  int budget;
  const char *combiner; /* The first that was met. */
  bool is_mixed;        /* That combiner is not all. */
  bool is_linear, adds, scales;
} Trace;

/* True if the element still holds what was loaded when the store comes. */
static bool is_current(const Trace *trace, MlirOperation load) {
  if (!hy_same(hy_operand(load, 0), trace->accesses.items[0].tensor) ||
      hy_enclosing(load, HY_AFFINE_FOR).ptr != hy_enclosing(trace->store, HY_AFFINE_FOR).ptr)
    return false;
  bool after_load = false;
  for (const HyAccess *access = trace->accesses.items; access->op.ptr != trace->store.ptr; access++) {
    MlirOperation parent = hy_parent(access->op);
    bool is_other_arm = hy_is(parent, HY_SCF_IF) && hy_contains(parent, trace->store) &&
                        !hy_statement_in(mlirOperationGetBlock(access->op), trace->store).ptr;
    if (after_load && access->writes && !is_other_arm)
      return false;
    after_load |= access->op.ptr == load.ptr;
  }
  return true;
}

static bool trace_value(Trace *trace, MlirValue value);

static bool trace_arithmetic(Trace *trace, MlirOperation op) {
  int carriers = 0;
  int position = 0;
  for (int i = hy_operand_count(op) - 1; i >= 0; i--)
    if (hy_influences(trace->influence, hy_operand(op, i))) {
      carriers++;
      position = i;
      if (!trace_value(trace, hy_operand(op, i)))
        return false;
    }
  const char *combiner = carriers == 1 ? hy_combiner_of(op, position) : NULL;
  trace->combiner = trace->combiner ? trace->combiner : combiner;
  trace->is_mixed |= !combiner || strcmp(combiner, trace->combiner) != 0;
  bool is_fused = hy_is(op, HY_MATH_FMA) && carriers == 1;
  bool adds = hy_is(op, HY_ARITH_ADDF) || hy_is(op, HY_ARITH_ADDI) || hy_is(op, HY_ARITH_SUBF) ||
              hy_is(op, HY_ARITH_SUBI) || is_fused;
  bool scales = carriers == 1 && (hy_is(op, HY_ARITH_MULF) || hy_is(op, HY_ARITH_MULI) ||
                                  (hy_is(op, HY_ARITH_DIVF) && position == 0) || is_fused);
  trace->adds |= adds;
  trace->scales |= scales;
  trace->is_linear &= adds || scales || hy_is(op, HY_ARITH_NEGF);
  return true;
}

static bool trace_value(Trace *trace, MlirValue value) {
  MlirOperation op = hy_definer(value);
  if (!hy_influences(trace->influence, value)) { /* The element starts afresh. */
    trace->is_mixed = true;
    return true;
  }
  if (!op.ptr || trace->budget-- <= 0)
    return false;
  if (hy_is_load(op))
    return is_current(trace, op);
  if (!hy_is(op, HY_ARITH_SELECT) && !hy_is(op, HY_SCF_IF))
    return hy_is_pure(op) && trace_arithmetic(trace, op);
  return !hy_influences(trace->influence, hy_operand(op, 0)) && trace_value(trace, hy_chosen(value, 0)) &&
         trace_value(trace, hy_chosen(value, 1));
}

static const char *update_obstacle(HyArena *arena, const HyInfluence *influence, HyAccesses accesses,
                                   HyScanned *scanned) {
  const char *name = hy_tensor_name(arena, accesses.items[0].tensor);
  Trace trace = {influence, accesses, .is_linear = true};
  bool traced = true;
  HY_EACH (access, accesses) {
    trace.store = access->op;
    trace.budget = LONGEST_UPDATE;
    traced = traced && (!access->writes || (!hy_influenced_control(influence, access->op).ptr &&
                                            trace_value(&trace, hy_operand(access->op, 0))));
  }
  bool is_combined = trace.combiner && !trace.is_mixed;
  if (!traced || !(is_combined || trace.is_linear))
    return hy_format(arena, "'%s' is not a sum, an extreme, a bit operation or linear in its old value alone", name);
  *scanned = (HyScanned){is_combined ? HY_COMBINED : HY_LINEAR, accesses.items[0], trace.combiner};
  MlirType type = hy_element_type(hy_type(accesses.items[0].tensor));
  if (!hy_is_float(type) || (is_combined && !trace.adds && !trace.scales))
    return NULL;
  if (hy_bits(type) < 32)
    return hy_format(arena, "'%s' is rounded to half precision at each step", name);
  if (trace.scales && !trace.adds)
    return hy_format(arena, "'%s' is a product of floats, which runs in order", name);
  if (trace.adds && hy_math_mode(influence->loop) == HY_MATH_EXACT)
    return hy_format(arena, "the math mode is \"exact\", and '%s' would round differently", name);
  return NULL;
}

static int count_stores(HyAccesses accesses) {
  int stores = 0;
  HY_EACH (access, accesses)
    stores += access->writes;
  return stores;
}

/* A block that kept nothing must lose every tie, or its companions would count. */
static bool add_kept(HyArena *arena, const HyInfluence *influence, const HyUpdate *update, HyScan *scan) {
  HyPreference preference = hy_preference_of(update);
  HyAccesses stores = {0};
  HY_PUSH(arena, &stores, update->store);
  HY_EACH (companion, update->companions)
    HY_PUSH(arena, &stores, *companion);
  if (hy_influenced_control(influence, update->branch).ptr || (stores.count > 1 && preference.keeps_last))
    return false;
  HY_EACH (store, stores) {
    bool is_state = false;
    HY_EACH (tensor, scan->tensors)
      is_state |= hy_same(*tensor, store->tensor);
    if (!is_state || hy_influences_operands(influence, store->op) ||
        count_stores(hy_accesses_to(arena, store->tensor, influence->loop)) != 1)
      return false;
    HY_PUSH(arena, &scan->state, (HyScanned){store == stores.items ? HY_KEPT : HY_COMPANION, *store, NULL, preference});
  }
  return true;
}

/* The same as a conditional expression, whose value the loop goes on to use. */
static bool keeps_by_choice(const HyInfluence *influence, HyAccesses accesses, HyScanned *scanned) {
  const HyAccess *store = accesses.items;
  while (!store->writes)
    store++;
  MlirValue value = hy_operand(store->op, 0);
  *scanned = (HyScanned){HY_KEPT, *store};
  if (count_stores(accesses) != 1 || hy_influenced_control(influence, store->op).ptr ||
      !hy_chooses_better(value, &scanned->preference))
    return false;
  MlirOperation load = hy_definer(hy_chosen(value, 1));
  return !hy_influences(influence, hy_chosen(value, 0)) && load.ptr && hy_is_load(load) &&
         is_current(&(Trace){influence, accesses, store->op}, load);
}

static bool is_listed(const HyScan *scan, MlirValue tensor) {
  HY_EACH (scanned, scan->state)
    if (hy_same(scanned->element.tensor, tensor))
      return true;
  return false;
}

static const char *state_obstacle(HyArena *arena, const HyInfluence *influence, HyAccessGroups groups, HyScan *scan) {
  HY_EACH (group, groups)
    HY_EACH (access, *group) {
      HyUpdate update;
      if (access->writes && hy_update_of(arena, access, &update) && !update.combiner &&
          !add_kept(arena, influence, &update, scan))
        return hy_format(arena, "what is kept with '%s' cannot be found a block at a time",
                         hy_tensor_name(arena, access->tensor));
    }
  HY_EACH (group, groups) {
    HyScanned scanned;
    if (is_listed(scan, group->items[0].tensor))
      continue;
    const char *obstacle =
        keeps_by_choice(influence, *group, &scanned) ? NULL : update_obstacle(arena, influence, *group, &scanned);
    if (obstacle)
      return obstacle;
    HY_PUSH(arena, &scan->state, scanned);
  }
  return NULL;
}

static bool is_state(HyArena *arena, HyAccesses group, MlirOperation loop) {
  HY_EACH (access, group)
    if (!hy_same_address(access, group.items) || hy_is_ordered_by_hint(access->op, loop))
      return false;
  return count_stores(group) && !hy_defined_in(group.items[0].tensor, loop) && !hy_address_inside(group.items, loop) &&
         hy_known_in_range(arena, group.items);
}

/* True if an iteration may load what it has stored to a tensor from outside the loop. */
static bool reads_back(HyAccesses group, MlirOperation loop) {
  bool stored = false;
  HY_EACH (access, group) {
    if (!access->writes && count_stores(group) && (stored || hy_enclosing(access->op, HY_AFFINE_FOR).ptr != loop.ptr))
      return !hy_defined_in(access->tensor, loop);
    stored |= access->writes;
  }
  return false;
}

const char *hy_find_scan(HyArena *arena, MlirOperation loop, HyScan *scan) {
  *scan = (HyScan){0};
  HyAccessGroups states = {0};
  HyAccesses others = {0};
  if (hy_collect(arena, loop, NULL).count > HY_LONGEST_INFLUENCED_LOOP)
    return "its body is too long";
  HyAccessGroups groups = hy_accesses_by_tensor(arena, loop);
  HY_EACH (group, groups)
    if (is_state(arena, *group, loop)) {
      HY_PUSH(arena, &states, *group);
      HY_PUSH(arena, &scan->tensors, group->items[0].tensor);
    } else if (reads_back(*group, loop)) {
      return hy_format(arena, "it reads '%s' after writing it", hy_tensor_name(arena, group->items[0].tensor));
    } else {
      HY_EACH (access, *group)
        HY_PUSH(arena, &others, *access);
    }
  HyDependences dependences = hy_dependences_among(arena, loop, others);
  if (dependences.carry == HY_SEQUENTIAL)
    return hy_describe_dependence(arena, &dependences);
  if (dependences.carry == HY_REDUCING)
    return "it also reduces into a tensor";
  if (!states.count || states.count > MOST_ELEMENTS)
    return states.count ? "it carries too many scalars" : "it carries no scalar from one iteration to the next";
  HyInfluence influence = hy_influence_inside(arena, loop, scan->tensors);
  return hy_influences_checks(&influence) ? "a check depends on what it carries"
                                          : state_obstacle(arena, &influence, states, scan);
}
