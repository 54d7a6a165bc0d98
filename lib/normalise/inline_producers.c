/* Needs: affine loops without needless zero-filling.
 * Leaves: no temporary that one nest fills element by element, where computing an element again at each read costs
 * less than the trip through memory. Unlike fusion, this works whatever order and offsets the readers use.
 *
 *   for i: t[i] = 2 * x[i]
 *   for i: y[i] = t[i] + t[i + 1]    =>    for i: y[i] = 2 * x[i] + 2 * x[i + 1]
 */
#include "analysis/estimate.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"

/* A store, a load and their cache misses, in additions. */
static const double ROUND_TRIP = 8;

enum { MOST_READS = 9, MOST_OPERATIONS = 200, FURTHEST_READER = 64 };

typedef struct Producer {
  HyOps nest;
  HyAccess store;
  int *axes; /* The axis that each loop's variable indexes. */
} Producer;

static bool find_axes(HyArena *arena, Producer *producer) {
  producer->axes = HY_NEW(arena, int, producer->nest.count);
  for (int i = 0; i < producer->nest.count; i++) {
    MlirValue variable = hy_variable(producer->nest.items[i]);
    int axis = 0;
    while (axis < producer->store.rank &&
           !hy_linear_distance(producer->store.index[axis], hy_linear_atom(arena, variable), &(int64_t){0}))
      axis++;
    if (axis == producer->store.rank)
      return false;
    producer->axes[i] = axis;
  }
  return true;
}

/* With no zero-filling left, a temporary's only store supplies every read. */
static bool find_producer(HyArena *arena, HyAccesses accesses, Producer *producer) {
  producer->store = accesses.items[0];
  if (!hy_is_temporary(producer->store.tensor) || accesses.count < 2 || accesses.count > 1 + MOST_READS)
    return false;
  MlirOperation top = hy_statement_in(mlirOperationGetBlock(hy_definer(producer->store.tensor)), producer->store.op);
  HY_EACH (access, accesses)
    if (access->writes != (access == accesses.items) || hy_contains(top, access->op) != access->writes)
      return false;
  if (!hy_is_loop(top))
    return false;
  producer->nest = hy_perfect_nest(arena, top);
  HyOps body = hy_statements(arena, hy_body(producer->nest.items[producer->nest.count - 1]));
  HY_EACH (op, body)
    if (op->ptr != producer->store.op.ptr && !hy_is_pure(*op) && !hy_is_load(*op))
      return false;
  return body.count <= MOST_OPERATIONS && find_axes(arena, producer);
}

static bool inputs_last(HyArena *arena, MlirOperation top, MlirOperation last_read) {
  HyMap inputs = {0};
  HyAccesses own = hy_accesses_in(arena, top);
  HY_EACH (access, own)
    hy_map_put(arena, &inputs, access->tensor.ptr, access);
  MlirOperation op = top;
  for (int steps = 0; !hy_contains(op, last_read); steps++) {
    op = hy_next(op);
    HyAccesses accesses = hy_accesses_in(arena, op);
    HY_EACH (access, accesses)
      if (steps > FURTHEST_READER || (access->writes && hy_map_get(&inputs, access->tensor.ptr)))
        return false;
  }
  return true;
}

static bool pays(HyArena *arena, const Producer *producer, HyAccesses accesses) {
  MlirOperation top = producer->nest.items[0];
  double elements = hy_typical_executions(arena, producer->store.op, top);
  double weight = (hy_typical_work(arena, top) / elements) - 1;
  double reads = 0;
  for (int i = 1; i < accesses.count; i++)
    reads += hy_typical_executions(arena, accesses.items[i].op,
                                   hy_statement_in(mlirOperationGetBlock(top), accesses.items[i].op));
  return reads <= MOST_READS * elements && reads * (weight - 1) <= elements * (weight + ROUND_TRIP);
}

static void inline_at(HyArena *arena, const Producer *producer, MlirOperation load) {
  HyAccess read;
  hy_access_of(arena, load, &read);
  HyBuilder b = hy_before(arena, load);
  HyMap map = {0};
  for (int i = 0; i < producer->nest.count; i++) {
    int axis = producer->axes[i];
    HyLinear value = hy_linear_shift(read.index[axis], -producer->store.index[axis].constant);
    hy_map_value(arena, &map, hy_variable(producer->nest.items[i]), hy_linear_value(&b, value));
  }
  HyOps body = hy_statements(arena, mlirOperationGetBlock(producer->store.op));
  HY_EACH (op, body)
    if (op->ptr != producer->store.op.ptr)
      hy_clone(&b, *op, &map);
  hy_replace(load, hy_mapped(&map, hy_operand(producer->store.op, 0)));
}

/* The accesses to a temporary: in the order of the statements that hold them; none if there are many. */
static HyAccesses accesses_of(HyArena *arena, MlirValue tensor) {
  HyAccesses accesses = {0};
  MlirBlock block = mlirOperationGetBlock(hy_definer(tensor));
  HyOps users = hy_users(arena, tensor);
  if (users.count > 1 + MOST_READS)
    return accesses;
  HY_EACH (user, users) {
    HyAccess access;
    if (!hy_access_of(arena, *user, &access))
      return (HyAccesses){0};
    HY_PUSH(arena, &accesses, access);
    for (HyAccess *at = &accesses.items[accesses.count - 1];
         at > accesses.items && hy_statement_in(block, at[-1].op).ptr != hy_statement_in(block, access.op).ptr &&
         mlirOperationIsBeforeInBlock(hy_statement_in(block, access.op), hy_statement_in(block, at[-1].op));
         at--) {
      at[0] = at[-1];
      at[-1] = access;
    }
  }
  return accesses;
}

static bool inline_producers(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps temporaries = hy_collect(arena, function, HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries) {
    HyAccesses accesses = hy_rank(hy_result(*temporary)) ? accesses_of(arena, hy_result(*temporary)) : (HyAccesses){0};
    Producer producer;
    if (!accesses.count || !find_producer(arena, accesses, &producer) || !pays(arena, &producer, accesses) ||
        !inputs_last(arena, producer.nest.items[0], accesses.items[accesses.count - 1].op))
      continue;
    HY_EACH (loop, producer.nest)
      hy_remark(*loop, "fused", "'%s' is computed where it is read", hy_tensor_name(arena, producer.store.tensor));
    for (int i = 1; i < accesses.count; i++)
      inline_at(arena, &producer, accesses.items[i].op);
    hy_erase(producer.nest.items[0]);
    changed = true;
  }
  return changed;
}

HY_EDIT_PASS(hy_inline_producers, "hybrid-inline-producers", "Compute a temporary's elements where they are read",
             inline_producers, false);
