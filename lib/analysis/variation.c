#include "analysis/variation.h"

#include "analysis/estimate.h"
#include "analysis/prefix.h"
#include "ir/access.h"
#include "ir/diagnostics.h"
#include "ir/rounds.h"

/* Each lane of each copy gets its own. */
enum { LARGEST_PRIVATE_BYTES = 1024, LARGEST_PRIVATE_BYTES_ALONG_ROWS = 1 << 20 };

bool hy_varies(const HyVariation *variation, MlirValue value) {
  return hy_map_get(&variation->values, value.ptr) != NULL;
}

bool hy_linear_varies(const HyVariation *variation, HyLinear linear) {
  HY_EACH (term, linear)
    if (term->value.ptr ? hy_varies(variation, term->value) : hy_linear_varies(variation, *term->numerator))
      return true;
  return false;
}

bool hy_operands_vary(const HyVariation *variation, MlirOperation op) {
  for (int i = 0; i < hy_operand_count(op); i++)
    if (hy_varies(variation, hy_operand(op, i)))
      return true;
  return false;
}

typedef struct Visit {
  HyArena *arena;
  HyVariation variation;
  bool shares_temporaries;
  bool is_stale; /* A temporary was found to vary after some of its loads were seen. */
} Visit;

static void visit(Visit *v, MlirOperation op, MlirOperation loop, bool diverges) {
  bool varies = hy_operands_vary(&v->variation, op);
  bool writes = false;
  MlirValue tensor = hy_touched_tensor(op, &writes);
  if (tensor.ptr && (diverges || varies || (writes && hy_result_count(op))) && hy_defined_in(tensor, loop) &&
      !hy_varies(&v->variation, tensor)) {
    hy_map_put(v->arena, &v->variation.values, tensor.ptr, op.ptr);
    v->is_stale = true;
  }
  diverges |= varies;
  varies |= hy_is(op, HY_MEMREF_ALLOCA) && (!v->shares_temporaries || diverges);
  for (int region = 0; region < hy_region_count(op) && hy_block(op, region).ptr; region++) {
    HY_EACH_OP (inner, hy_block(op, region))
      visit(v, inner, loop, diverges);
    varies = varies ||
             (hy_result_count(op) && hy_operands_vary(&v->variation, mlirBlockGetTerminator(hy_block(op, region))));
  }
  for (int i = 0; varies && i < hy_result_count(op); i++)
    hy_map_put(v->arena, &v->variation.values, mlirOperationGetResult(op, i).ptr, op.ptr);
}

static HyVariation find_variation(HyArena *arena, MlirOperation loop, bool shares_temporaries) {
  Visit v = {arena, {{0}}, shares_temporaries, true};
  HyPrefixes prefixes = shares_temporaries ? (HyPrefixes){0} : hy_find_prefixes(arena, loop);
  HY_EACH (prefix, prefixes)
    hy_map_put(arena, &v.variation.values, hy_result(prefix->load).ptr, loop.ptr);
  hy_map_put(arena, &v.variation.values, hy_variable(loop).ptr, loop.ptr);
  while (v.is_stale) {
    v.is_stale = false;
    HY_EACH_OP (op, hy_body(loop))
      visit(&v, op, loop, false);
  }
  return v.variation;
}

HyVariation hy_variation(HyArena *arena, MlirOperation loop) {
  return find_variation(arena, loop, false);
}

HyVariation hy_variation_of_copies(HyArena *arena, MlirOperation loop) {
  return find_variation(arena, loop, true);
}

/* A loop that runs along rows has no better rival, and may take more: a scan's tape, say. */
static bool can_be_private(HyArena *arena, MlirOperation loop, MlirOperation temporary) {
  int64_t bytes = hy_known_bytes(hy_result(temporary));
  if (bytes >= 0 && bytes <= LARGEST_PRIVATE_BYTES)
    return true;
  for (int i = 0; i < hy_operand_count(temporary); i++)
    if (hy_defined_in(hy_operand(temporary, i), loop))
      return false;
  return bytes <= LARGEST_PRIVATE_BYTES_ALONG_ROWS && hy_typical_distance(arena, loop, hy_accesses_in(arena, loop)) < 1;
}

bool hy_lengths_vary(HyArena *arena, const HyVariation *variation, MlirOperation loop) {
  HyGate gate;
  return hy_read_gate(arena, loop, &gate) ? hy_varies(variation, gate.length) : hy_operands_vary(variation, loop);
}

static const char *obstacle_in(HyArena *arena, const HyVariation *variation, MlirOperation loop, MlirOperation op) {
  HyAccess access;
  if (hy_is_loop(op) && hy_lengths_vary(arena, variation, op))
    return hy_format(arena, "the bounds of loop '%s' change with it", hy_loop_name(op));
  if (hy_is(op, HY_MEMREF_ALLOCA) && !can_be_private(arena, loop, op))
    return hy_format(arena, "each lane would need its own '%s'", hy_tensor_name(arena, hy_result(op)));
  if (hy_access_of(arena, op, &access) && hy_varies(variation, access.tensor))
    for (int axis = 0; axis < access.rank; axis++)
      if (hy_linear_varies(variation, access.index[axis]))
        return hy_format(arena, "each lane would index '%s' differently", hy_tensor_name(arena, access.tensor));
  if (hy_is_pure(op) && hy_bits(hy_type(hy_result(op))) > 64 && hy_operands_vary(variation, op))
    return "each iteration checks the bounds of an inner loop";
  return hy_is(op, HY_AFFINE_APPLY) || hy_is(op, HY_HYBRID_TASKS) ? "it holds an operation that has no vector form"
                                                                  : NULL;
}

const char *hy_vector_obstacle(HyArena *arena, MlirOperation loop) {
  if (hy_bounds(arena, loop).step != 1)
    return "it steps over tiles";
  HyVariation variation = hy_variation(arena, loop);
  HyOps ops = hy_collect(arena, loop, NULL);
  const char *obstacle = NULL;
  HY_EACH (op, ops)
    obstacle = obstacle ? obstacle : obstacle_in(arena, &variation, loop, *op);
  return obstacle;
}
