/* The one type that each scalar has for life. It only ever widens: from bool to weak int, to weak float, to a dtype. */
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
  lifetime->type = type;
  if (type.is_weak)
    lifetime->weak_type = type;
  e->pass.must_repeat |= was_used;
  /* While it passed for an integer, it may have met a typed one and given that type to a scalar that is a float. */
  e->pass.must_retype |= was_used && hy_same_type(type, HY_WEAK_FLOAT);
}

static HyObject refuse_assignment(HyEmitter *e, const HyLifetime *lifetime, const HyObject *value, const char *name) {
  const char *given = hy_describe_object(&e->pass.arena, value);
  const char *cast = hy_dtype_name(lifetime->type.is_weak ? HY_FLOAT32 : lifetime->type.dtype);
  return hy_refuse(e, hy_node_of(e, value), "cannot assign %s to '%s', which is %s for life; write %s(%s)", given, name,
                   hy_type_name(lifetime->type), cast, hy_spell(e, value));
}

static HyObject refuse_half(HyEmitter *e, const HyObject *value, const char *name) {
  const HyObject *culprit = hy_failed(e->pass.first_half) ? value : &e->pass.first_half;
  const char *half = hy_dtype_name(value->type.dtype);
  return hy_refuse(e, hy_node_of(e, culprit),
                   "'%s' starts from a Python number, so it cannot become %s; write "
                   "float32(%s), or to keep it in half precision start it from %s(...)",
                   name, half, hy_spell(e, culprit), half);
}

HyObject hy_fit_lifetime(HyEmitter *e, HyLifetime *lifetime, HyObject value, const char *name, bool is_declared_weak) {
  bool was_used = lifetime->pass == e->pass_number;
  if (!was_used) {
    lifetime->pass = e->pass_number;
    lifetime->influence = new_influence(e, lifetime, HY_WEAK_BOOL);
  }
  if (is_declared_weak && hy_dtype_is_half(value.type.dtype))
    return refuse_half(e, &value, name);
  if (widens(lifetime->type, value.type)) {
    widen(e, lifetime, value.type, was_used);
    if (was_used)
      HY_PUSH(&e->pass.arena, &e->pass.retyped, lifetime);
  }
  if (!hy_same_type(value.type, lifetime->type) && !widens(value.type, lifetime->type))
    return refuse_assignment(e, lifetime, &value, name);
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
    if (hy_dtype_is_integer((*lifetime)->type.dtype))
      (*lifetime)->type = (*lifetime)->weak_type;
}
