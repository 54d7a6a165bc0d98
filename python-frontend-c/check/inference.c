/* The one type that each scalar has for life. It only ever widens: from bool to weak int, to weak float, to a dtype,
 * and to a wider dtype. */
#include "python-frontend-c/emit/emitter.h"

/* A weak number, and the others that would take a new type from it. */
struct HyInfluence {
  HyLifetime *lifetime; /* NULL for the result of an operation. */
  HyNumberType type;
  HY_LIST(HyInfluence *) followers;
};

HyLifetime *hy_new_lifetime(HyEmitter *e) {
  HyLifetime *lifetime = HY_NEW(&e->arena, HyLifetime, 1);
  *lifetime = (HyLifetime){.type = HY_WEAK_BOOL, .weak_type = HY_WEAK_BOOL};
  HY_PUSH(&e->arena, &e->lifetimes, lifetime);
  return lifetime;
}

static HyInfluence *new_influence(HyEmitter *e, HyLifetime *lifetime, HyNumberType type) {
  return hy_copy(&e->pass.arena, &(HyInfluence){lifetime, type}, sizeof(HyInfluence));
}

void hy_add_influence(HyEmitter *e, HyObject *result, const HyObject *operand) {
  if (!result->type.is_weak || !operand->influence || operand->influence == result->influence)
    return;
  if (!result->influence) {
    result->influence = operand->influence;
    return;
  }
  HyInfluence *both = new_influence(e, NULL, HY_WEAK_BOOL);
  HY_PUSH(&e->pass.arena, &result->influence->followers, both);
  HY_PUSH(&e->pass.arena, &operand->influence->followers, both);
  result->influence = both;
}

static bool widens(HyNumberType from, HyNumberType to) {
  if (!from.is_weak || to.is_weak)
    return from.is_weak && to.dtype > from.dtype;
  return !hy_dtype_is_float(from.dtype) || hy_dtype_is_float(to.dtype);
}

static void widen(HyEmitter *e, HyLifetime *lifetime, HyNumberType type, bool was_used) {
  bool is_new_float = hy_same_type(type, HY_WEAK_FLOAT) && !hy_same_type(lifetime->weak_type, type);
  lifetime->type = type;
  if (type.is_weak)
    lifetime->weak_type = type;
  e->pass.must_repeat |= was_used;
  /* While it passed for an integer, it may have met a typed one and given that type to a scalar that is a float. */
  e->pass.must_retype |= was_used && is_new_float;
}

HyObject hy_fit_lifetime(HyEmitter *e, HyLifetime *lifetime, HyObject value, const char *name, bool is_declared_weak) {
  bool was_used = lifetime->pass == e->pass_number;
  if (!was_used) {
    lifetime->pass = e->pass_number;
    lifetime->influence = new_influence(e, lifetime, HY_WEAK_BOOL);
  }
  if (hy_subset_refuses_assignment(e, lifetime->type, &value, name, is_declared_weak))
    return HY_FAILED;
  HyNumberType type = hy_common_type(lifetime->type, value.type);
  if (is_declared_weak && hy_dtype_is_half(type.dtype))
    type = hy_typed(HY_FLOAT32);
  if (!hy_same_type(type, lifetime->type)) {
    widen(e, lifetime, type, was_used);
    if (was_used)
      HY_PUSH(&e->pass.arena, &e->pass.retyped, lifetime);
  }
  if (value.influence && value.influence != lifetime->influence)
    HY_PUSH(&e->pass.arena, &value.influence->followers, lifetime->influence);
  value.is_literal &= !lifetime->type.is_weak;
  if (!hy_same_type(value.type, lifetime->type))
    value = hy_adopt_type(e, hy_must_fit(value), lifetime->type);
  value.influence = lifetime->type.is_weak ? lifetime->influence : NULL;
  return value;
}

static void spread(HyEmitter *e, HyInfluence *origin, HyNumberType type) {
  HY_LIST(HyInfluence *) pending = {0};
  HY_PUSH(&e->pass.arena, &pending, origin);
  while (pending.count) {
    HyInfluence *influence = pending.items[--pending.count];
    if (!widens(influence->type, type))
      continue;
    influence->type = type;
    HyLifetime *lifetime = influence->lifetime;
    if (lifetime && widens(lifetime->type, type))
      widen(e, lifetime, type, true);
    if (lifetime && !hy_same_type(lifetime->type, type))
      continue;
    HY_EACH (follower, influence->followers)
      HY_PUSH(&e->pass.arena, &pending, *follower);
  }
}

void hy_spread_types(HyEmitter *e) {
  HY_EACH (lifetime, e->pass.retyped)
    spread(e, (*lifetime)->influence, (*lifetime)->type);
  if (!e->pass.must_retype)
    return;
  HY_EACH (lifetime, e->lifetimes)
    (*lifetime)->type = (*lifetime)->weak_type;
}
