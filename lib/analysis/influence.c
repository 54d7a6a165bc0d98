#include "analysis/influence.h"

#include "ir/loop.h"

bool hy_influences(const HyInfluence *influence, MlirValue value) {
  return hy_map_get(&influence->values, value.ptr) != NULL;
}

bool hy_influences_tensor(const HyInfluence *influence, MlirValue tensor) {
  return hy_map_get(&influence->tensors, tensor.ptr) != NULL;
}

bool hy_influences_operands(const HyInfluence *influence, MlirOperation op) {
  for (int i = 0; i < hy_operand_count(op); i++)
    if (hy_influences(influence, hy_operand(op, i)))
      return true;
  return false;
}

MlirOperation hy_influenced_control(const HyInfluence *influence, MlirOperation op) {
  MlirOperation outermost = HY_NO_OP;
  while ((op = hy_parent(op)).ptr != influence->loop.ptr)
    if (hy_influences_operands(influence, op))
      outermost = op;
  return outermost;
}

bool hy_influences_checks(const HyInfluence *influence) {
  HY_EACH (op, influence->ops)
    if (hy_is(*op, HY_HYBRID_CHECK) &&
        (hy_influences_operands(influence, *op) || hy_influenced_control(influence, *op).ptr))
      return true;
  return false;
}

static intptr_t tensor_place(const HyInfluence *influence, MlirValue tensor) {
  intptr_t place = (intptr_t)hy_map_get(&influence->tensors, tensor.ptr);
  return place ? place : INTPTR_MAX;
}

/* A store reaches back to the start of each loop around it that does not declare the tensor afresh. */
static bool spread_to_tensor(HyArena *arena, HyInfluence *influence, int at) {
  MlirOperation first = influence->ops.items[at];
  MlirValue tensor = hy_operand(first, 1);
  if (influence->stays_inside && !hy_defined_in(tensor, influence->loop))
    return false;
  for (MlirOperation outer = first; outer.ptr != influence->loop.ptr;)
    if (hy_is_loop(outer = hy_parent(outer)) && !hy_defined_in(tensor, outer))
      first = outer;
  while (at > 0 && influence->ops.items[at].ptr != first.ptr)
    at--;
  if (tensor_place(influence, tensor) <= at + 1)
    return false;
  hy_map_put(arena, &influence->tensors, tensor.ptr, (const void *)(intptr_t)(at + 1));
  return true;
}

static bool spread_to_value(HyArena *arena, HyInfluence *influence, MlirValue value) {
  bool is_new = !hy_influences(influence, value);
  hy_map_put(arena, &influence->values, value.ptr, value.ptr);
  return is_new;
}

static bool yields_influence(const HyInfluence *influence, MlirOperation op, int result) {
  for (int arm = 0; arm < hy_region_count(op); arm++)
    if (hy_influences(influence, hy_operand(mlirBlockGetTerminator(hy_block(op, arm)), result)))
      return true;
  return false;
}

/* True if that found something new. */
static bool spread(HyArena *arena, HyInfluence *influence, int at) {
  MlirOperation op = influence->ops.items[at];
  bool reached = hy_influences_operands(influence, op);
  if (hy_is_store(op))
    return (reached || hy_influenced_control(influence, op).ptr) && spread_to_tensor(arena, influence, at);
  if (hy_is_loop(op))
    return reached && spread_to_value(arena, influence, hy_variable(op));
  reached |= hy_is_load(op) && tensor_place(influence, hy_operand(op, 0)) <= at + 1;
  bool found = false;
  for (int i = 0; i < hy_result_count(op); i++)
    if (reached || yields_influence(influence, op, i))
      found |= spread_to_value(arena, influence, mlirOperationGetResult(op, i));
  return found;
}

static HyInfluence follow(HyArena *arena, MlirOperation loop, HyValues sources, bool stays_inside) {
  HyInfluence influence = {loop, hy_collect(arena, loop, NULL), .stays_inside = stays_inside};
  HY_EACH (source, sources)
    hy_map_put(arena, &influence.tensors, source->ptr, (const void *)(intptr_t)1);
  for (bool found = true; found;) {
    found = false;
    for (int at = 0; at < influence.ops.count; at++)
      found |= spread(arena, &influence, at);
  }
  return influence;
}

HyInfluence hy_influence(HyArena *arena, MlirOperation loop, HyValues sources) {
  return follow(arena, loop, sources, false);
}

HyInfluence hy_influence_inside(HyArena *arena, MlirOperation loop, HyValues sources) {
  return follow(arena, loop, sources, true);
}
