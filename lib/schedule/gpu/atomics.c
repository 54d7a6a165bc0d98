#include "schedule/gpu/atomics.h"

#include "analysis/reduction.h"
#include "ir/diagnostics.h"
#include "rewrite/partials.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"

#include <string.h>

/* Each has a bit in HY_COPIED. */
enum { MOST_TENSORS = 62 };

/* By the number of arith's AtomicRMWKind. */
static const char *const COMBINERS[] = {[0] = HY_ARITH_ADDF,     [1] = HY_ARITH_ADDI,     [2] = HY_ARITH_ANDI,
                                        [4] = HY_ARITH_MAXIMUMF, [5] = HY_ARITH_MAXNUMF,  [6] = HY_ARITH_MAXSI,
                                        [7] = HY_ARITH_MAXUI,    [8] = HY_ARITH_MINIMUMF, [9] = HY_ARITH_MINNUMF,
                                        [10] = HY_ARITH_MINSI,   [11] = HY_ARITH_MINUI,   [12] = HY_ARITH_MULF,
                                        [13] = HY_ARITH_MULI,    [14] = HY_ARITH_ORI,     [15] = HY_ARITH_XORI};

static void emit_atomic(HyBuilder *b, const char *combiner, MlirValue value, MlirValue tensor, const HyLinear *index) {
  int kind = 0;
  while (!COMBINERS[kind] || strcmp(COMBINERS[kind], combiner) != 0)
    kind++;
  HyValues operands = {0};
  HY_PUSH(b->arena, &operands, value);
  HY_PUSH(b->arena, &operands, tensor);
  for (int axis = 0; axis < hy_rank(tensor); axis++)
    HY_PUSH(b->arena, &operands, hy_linear_value(b, index[axis]));
  hy_build(b, HY_MEMREF_ATOMIC_RMW,
           (HyOpParts){{operands.items, operands.count},
                       HY_TYPES(hy_type(value)),
                       HY_ATTRS({HY_ATTR_KIND, hy_i64_attr(b, kind)})});
}

bool hy_must_sum_in_order(const HyReduction *reduction) {
  MlirOperation store = reduction->update.store.op;
  const char *combiner = reduction->update.combiner;
  return combiner && (strcmp(combiner, HY_ARITH_ADDF) == 0 || strcmp(combiner, HY_ARITH_MULF) == 0) &&
         hy_has_attr(hy_enclosing(store, HY_BUILTIN_MODULE), HY_ATTR_DETERMINISTIC);
}

bool hy_has_atomic_form(const HyReduction *reduction) {
  MlirType element = hy_element_type(hy_type(reduction->update.store.tensor));
  const char *combiner = reduction->update.combiner;
  /* A sum of halves has been widened by now, unless it must round at each step. */
  bool rounds = combiner && (strcmp(combiner, HY_ARITH_ADDF) == 0 || strcmp(combiner, HY_ARITH_MULF) == 0);
  return reduction->whole && combiner && (hy_bits(element) >= 32 || !rounds) && !mlirTypeIsAIndex(element) &&
         !hy_must_sum_in_order(reduction);
}

/* With the neutral value in place of the old one, the update's own arithmetic gives what it contributes. */
void hy_make_atomic(HyArena *arena, MlirValue tensor, MlirOperation root) {
  HY_LIST(HyUpdate) updates = {0};
  HyAccesses accesses = hy_accesses_to(arena, tensor, root);
  HY_EACH (access, accesses) {
    HyUpdate update;
    if (access->writes && hy_update_of(arena, access, &update))
      HY_PUSH(arena, &updates, update);
  }
  HY_EACH (update, updates) {
    HyBuilder b = hy_before(arena, update->load.op);
    hy_replace(update->load.op, hy_identity(&b, update->combiner, hy_element_type(hy_type(tensor))));
    b = hy_before(arena, update->store.op);
    emit_atomic(&b, update->combiner, hy_operand(update->store.op, 0), tensor, update->store.index);
    hy_erase(update->store.op);
  }
}

HyOps hy_atomic_updates(HyArena *arena, MlirOperation launch, MlirValue tensor) {
  HyOps updates = {0};
  HyOps users = hy_users(arena, tensor);
  HY_EACH (user, users)
    if (hy_is(*user, HY_MEMREF_ATOMIC_RMW) && hy_contains(launch, *user))
      HY_PUSH(arena, &updates, *user);
  return updates;
}

HyValues hy_atomic_tensors(HyArena *arena, MlirOperation launch) {
  HyValues tensors = {0};
  HyMap seen = {0};
  HyOps atomics = hy_collect(arena, launch, HY_MEMREF_ATOMIC_RMW);
  HY_EACH (atomic, atomics) {
    MlirValue tensor = hy_operand(*atomic, 1);
    if (!hy_map_get(&seen, tensor.ptr) && tensors.count < MOST_TENSORS)
      HY_PUSH(arena, &tensors, tensor);
    hy_map_put(arena, &seen, tensor.ptr, tensor.ptr);
  }
  return tensors;
}

/* Moves `b` into a loop in which the block's threads share the tensor's elements. */
static HyLinear *open_elements(HyBuilder *b, MlirOperation launch, MlirValue tensor, int threads) {
  HyLinear count = hy_linear_constant(hy_known_bytes(tensor) / hy_bytes(hy_type(tensor)));
  MlirOperation loop = hy_loop(b, hy_bounds_between(b->arena, hy_thread_id(b->arena, launch), count, threads));
  *b = hy_at_end(b->arena, hy_body(loop));
  HyLinear *index = HY_NEW(b->arena, HyLinear, hy_rank(tensor));
  HyLinear position = hy_linear_atom(b->arena, hy_variable(loop));
  for (int axis = hy_rank(tensor) - 1; axis >= 0; axis--) {
    HyLinear size = hy_linear_constant(hy_static_size(tensor, axis));
    index[axis] = hy_remainder(b, position, size);
    position = hy_quotient(b, position, size);
  }
  return index;
}

static MlirValue bits_of(HyBuilder *b, MlirValue value) {
  MlirType type = hy_type(value);
  return hy_is_float(type) ? hy_convert(b, HY_ARITH_BITCAST, value, hy_int_type(b, hy_bits(type))) : value;
}

void hy_copy_for_each_block(HyArena *arena, MlirOperation launch, MlirValue tensor, int threads) {
  HyOps updates = hy_atomic_updates(arena, launch, tensor);
  if (!updates.count)
    return;
  const char *combiner = COMBINERS[hy_int_attr(updates.items[0], HY_ATTR_KIND, 0)];
  MlirType element = hy_element_type(hy_type(tensor));
  int64_t *sizes = HY_NEW(arena, int64_t, hy_rank(tensor));
  for (int axis = 0; axis < hy_rank(tensor); axis++)
    sizes[axis] = hy_static_size(tensor, axis);
  hy_remark(launch, "privatised", "each block updates its own copy of '%s'", hy_tensor_name(arena, tensor));
  HyBuilder start = hy_at_start(arena, hy_body(launch));
  MlirValue copy = hy_shared_temporary(&start, element, hy_rank(tensor), sizes);
  MlirValue neutral = hy_identity(&start, combiner, element);
  HyBuilder b = start;
  HyLinear *index = open_elements(&b, launch, tensor, threads);
  hy_store(&b, neutral, copy, index);
  hy_barrier(&start);
  HY_EACH (update, updates)
    mlirOperationSetOperand(*update, 1, copy);
  b = hy_at_end(arena, hy_body(launch));
  hy_barrier(&b);
  index = open_elements(&b, launch, tensor, threads);
  MlirValue value = hy_load(&b, copy, index);
  MlirValue bits = bits_of(&b, value);
  b = hy_open_guard(&b, hy_cmpi(&b, HY_NE, bits, bits_of(&b, neutral)));
  emit_atomic(&b, combiner, value, tensor, index);
}
