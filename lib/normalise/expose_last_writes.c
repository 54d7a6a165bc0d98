/* Needs: affine loops whose updates are exposed, and whose hints were checked.
 * Leaves: a reduction in place of the stores to an element that a loop writes and never reads, if nothing else keeps
 * that loop in order. The state of such an element is its latest value and when that was written, and the later of two
 * states wins. Where every store writes one value, the state is a bit. No value changes.
 *
 *   for i:                         for i:
 *     if c: y[0] = 1        =>       if c: written |= 1
 *                                  if written: y[0] = 1
 *
 *   for i:                         for i:
 *     if c: y[0] = x[i]     =>       if c and i > when: when = i; latest = x[i]
 *                                  if when >= 0: y[0] = latest
 */
#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "ir/diagnostics.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"

/* A shorter loop is written out, and a state would only burden it. */
enum { SHORTEST_LOOP = 8 };

static bool is_only_overwritten(HyArena *arena, HyAccesses group, MlirOperation loop) {
  HY_EACH (access, group)
    if (!access->writes || hy_address_inside(access, loop) || hy_is_ordered_by_hint(access->op, loop) ||
        !(hy_same_address(access, group.items) || hy_distinct_address(access, group.items)))
      return false;
  if (hy_defined_in(group.items[0].tensor, loop))
    return false;
  /* What comes with a best value is part of that value's state already. */
  HY_EACH (access, group) {
    MlirOperation branch = hy_parent(access->op);
    HyAccesses beside = hy_is(branch, HY_SCF_IF) ? hy_accesses_in(arena, branch) : (HyAccesses){0};
    HY_EACH (other, beside) {
      HyUpdate update;
      if (other->writes && !hy_defined_in(other->tensor, loop) && hy_update_of(arena, other, &update) &&
          !update.combiner)
        return false;
    }
  }
  return true;
}

/* Adds the stores to each element as a group of their own. False if two elements may be one. */
static bool sort_by_element(HyArena *arena, HyAccesses stores, HyAccessGroups *elements) {
  HY_EACH (store, stores) {
    HyAccesses *own = NULL;
    HY_EACH (element, *elements)
      if (hy_same_address(element->items, store))
        own = element;
      else if (!hy_distinct_address(element->items, store))
        return false;
    if (!own) {
      HY_PUSH(arena, elements, (HyAccesses){0});
      own = &elements->items[elements->count - 1];
    }
    HY_PUSH(arena, own, *store);
  }
  return true;
}

/* The stores to each overwritten element; none if the loop would run in order even without them. */
static HyAccessGroups overwritten_elements(HyArena *arena, MlirOperation loop) {
  HyAccessGroups elements = {0};
  HyAccesses others = {0};
  HyAccessGroups groups = hy_accesses_by_tensor(arena, loop);
  HY_EACH (group, groups)
    if (!is_only_overwritten(arena, *group, loop))
      HY_EACH (access, *group)
        HY_PUSH(arena, &others, *access);
    else if (!sort_by_element(arena, *group, &elements))
      return (HyAccessGroups){0};
  if (elements.count && hy_dependences_among(arena, loop, others).carry == HY_SEQUENTIAL)
    elements.count = 0;
  return elements;
}

static bool writes_one_value(HyAccesses stores, MlirOperation loop) {
  MlirValue value = hy_operand(stores.items[0].op, 0);
  HY_EACH (store, stores)
    if (!hy_same(hy_operand(store->op, 0), value))
      return false;
  return !hy_defined_in(value, loop);
}

static MlirValue scalar_from(HyBuilder *b, MlirValue start) {
  MlirValue scalar = hy_temporary(b, hy_type(start), 0, NULL);
  hy_store(b, start, scalar, NULL);
  return scalar;
}

static HyBuilder under(HyBuilder *b, MlirValue condition) {
  return hy_at_end(b->arena, hy_body(hy_if(b, condition, (HyTypeSpan){0}, false)));
}

static void keep_bit(HyArena *arena, MlirOperation loop, HyAccesses stores) {
  HyBuilder b = hy_before(arena, loop);
  b.location = hy_unnamed(b.location);
  MlirValue zero = hy_zero(&b, hy_int_type(&b, 32));
  MlirValue written = scalar_from(&b, zero);
  b = hy_after(arena, loop);
  b = under(&b, hy_cmpi(&b, HY_NE, hy_load(&b, written, NULL), zero));
  hy_store(&b, hy_operand(stores.items[0].op, 0), stores.items[0].tensor, stores.items[0].index);
  HY_EACH (store, stores) {
    b = hy_before(arena, store->op);
    MlirValue old = hy_load(&b, written, NULL);
    hy_store(&b, hy_binary(&b, HY_ARITH_ORI, old, hy_int(&b, hy_type(zero), 1)), written, NULL);
    hy_erase(store->op);
  }
}

/* Leaves one store, at the end of the iteration, of the last value that the iteration gave the element. */
static MlirOperation store_once(HyArena *arena, MlirOperation loop, HyAccesses stores) {
  const HyAccess *first = stores.items;
  if (stores.count == 1 && hy_enclosing(first->op, HY_AFFINE_FOR).ptr == loop.ptr)
    return first->op;
  HyBuilder b = hy_at_start(arena, hy_body(loop));
  b.location = hy_unnamed(b.location);
  MlirValue written = scalar_from(&b, hy_bool(&b, false));
  MlirValue latest = scalar_from(&b, hy_zero(&b, hy_type(hy_operand(first->op, 0))));
  HY_EACH (store, stores) {
    b = hy_after(arena, hy_redirect(arena, store->op, latest, NULL, true));
    hy_store(&b, hy_bool(&b, true), written, NULL);
  }
  b = hy_at_end(arena, hy_body(loop));
  b = under(&b, hy_load(&b, written, NULL));
  return hy_store(&b, hy_load(&b, latest, NULL), first->tensor, first->index);
}

static void keep_latest(HyArena *arena, MlirOperation loop, HyAccesses stores) {
  MlirOperation store = store_once(arena, loop, stores);
  HyBuilder b = hy_before(arena, loop);
  b.location = hy_unnamed(b.location);
  HyLinear origin = hy_lower_bound(&b, hy_bounds(arena, loop));
  MlirValue when = scalar_from(&b, hy_index(&b, -1));
  MlirValue latest = scalar_from(&b, hy_zero(&b, hy_type(hy_operand(store, 0))));
  b = hy_before(arena, store);
  MlirValue now = hy_linear_value(&b, hy_linear_add(arena, hy_linear_atom(arena, hy_variable(loop)), -1, origin));
  b = under(&b, hy_cmpi(&b, HY_SGT, now, hy_load(&b, when, NULL)));
  hy_store(&b, now, when, NULL);
  hy_store(&b, hy_operand(store, 0), latest, NULL);
  hy_erase(store);
  b = hy_after(arena, loop);
  MlirValue last = hy_load(&b, when, NULL);
  b = under(&b, hy_cmpi(&b, HY_SGE, last, hy_index(&b, 0)));
  hy_store(&b, hy_load(&b, latest, NULL), stores.items[0].tensor, stores.items[0].index);
}

static bool expose_in(HyArena *arena, MlirOperation loop, bool bits_only) {
  if (hy_most_trips(arena, loop) < SHORTEST_LOOP || !hy_has_modest_bounds(arena, loop))
    return false;
  bool changed = false;
  HyAccessGroups elements = overwritten_elements(arena, loop);
  HY_EACH (stores, elements) {
    bool is_bit = writes_one_value(*stores, loop);
    if (is_bit || !bits_only) {
      hy_remark(loop, "deferred", "the last write to '%s' is found as a reduction, and made after the loop",
                hy_tensor_name(arena, stores->items[0].tensor));
      (is_bit ? keep_bit : keep_latest)(arena, loop, *stores);
      changed = true;
    }
  }
  return changed;
}

/* One bit serves a whole nest. A time is that of one loop, so each loop gets its own, from the inside out. */
static bool expose_last_writes(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    changed |= expose_in(arena, *loop, true);
  for (int i = loops.count - 1; i >= 0; i--)
    changed |= expose_in(arena, loops.items[i], false);
  return changed;
}

HY_EDIT_PASS(hy_expose_last_writes, "hybrid-expose-last-writes", "Make a reduction of an element that is overwritten",
             expose_last_writes, false);
