#include "rewrite/distribute.h"

#include "analysis/estimate.h"
#include "analysis/order.h"
#include "ir/clone.h"
#include "rewrite/nest.h"

/* The most weight, and the longest chain, that is computed twice rather than kept. */
enum { RECOMPUTED_WEIGHT = 6, RECOMPUTED_DEPTH = 8 };

typedef struct Split {
  HyArena *arena;
  HyOps nest, statements;
  MlirBlock body;
  HyMap pieces; /* From each statement to its piece's number, counted from 1. */
  int count;
  HyOps axes; /* The loops, as the axes of what is kept. */
} Split;

static Split start(HyArena *arena, HyOps nest, HyOps cuts) {
  MlirBlock body = hy_body(nest.items[nest.count - 1]);
  Split split = {arena, nest, hy_statements(arena, body), body, {0}, 1};
  int next = 0;
  HY_EACH (op, split.statements) {
    if (next < cuts.count && op->ptr == cuts.items[next].ptr) {
      next++;
      split.count += op != split.statements.items;
    }
    hy_map_put(arena, &split.pieces, op->ptr, (const void *)(intptr_t)split.count);
  }
  HY_ASSERT(next == cuts.count);
  return split;
}

static int piece_of(const Split *split, MlirOperation op) {
  return (int)(intptr_t)hy_map_get(&split->pieces, hy_statement_in(split->body, op).ptr);
}

/* The one piece that uses the value, 0 if none does, or -1 if several do. */
static int using_piece(const Split *split, MlirValue value) {
  int piece = 0;
  HyOps users = hy_users(split->arena, value);
  HY_EACH (user, users)
    piece = !piece || piece == piece_of(split, *user) ? piece_of(split, *user) : -1;
  return piece;
}

static bool can_recompute(const Split *split, MlirValue value, double *weight, int depth) {
  MlirOperation op = hy_definer(value);
  if (!op.ptr || mlirOperationGetBlock(op).ptr != split->body.ptr)
    return true;
  bool rereadable = hy_is_load(op) && !hy_is_written_in(split->arena, hy_operand(op, 0), split->nest.items[0]);
  *weight += hy_operation_weight(op);
  if ((!rereadable && !hy_is_speculatable(op)) || *weight > RECOMPUTED_WEIGHT || depth > RECOMPUTED_DEPTH)
    return false;
  for (int i = 0; i < hy_operand_count(op); i++)
    if (!can_recompute(split, hy_operand(op, i), weight, depth + 1))
      return false;
  return true;
}

static bool must_keep(const Split *split, MlirValue value) {
  int piece = using_piece(split, value);
  if (hy_is_temporary(value))
    return piece < 0;
  return piece && piece != piece_of(split, hy_definer(value)) && !can_recompute(split, value, &(double){0}, 0);
}

static bool has_outer_sizes(const Split *split, MlirOperation temporary) {
  for (int i = 0; i < hy_operand_count(temporary); i++)
    if (hy_defined_in(hy_operand(temporary, i), split->nest.items[0]))
      return false;
  return true;
}

double hy_distribution_bytes(HyArena *arena, HyOps nest, HyOps cuts) {
  Split split = start(arena, nest, cuts);
  double bytes = 0;
  HY_EACH (op, split.statements)
    for (int i = 0; i < hy_result_count(*op); i++) {
      MlirValue value = mlirOperationGetResult(*op, i);
      if (hy_is_temporary(value) && !has_outer_sizes(&split, *op))
        return -1;
      if (must_keep(&split, value))
        bytes += hy_is_temporary(value) ? hy_typical_bytes(arena, value) : hy_bytes(hy_type(value));
    }
  HY_EACH (loop, nest)
    if (bytes > 0 && (hy_bounds(arena, *loop).step != 1 || !hy_has_longest_run(arena, *loop, nest.items[0])))
      return -1;
  return bytes;
}

const char *hy_distribution_obstacle(HyArena *arena, HyOps nest, HyOps cuts) {
  if (hy_distribution_bytes(arena, nest, cuts) < 0)
    return "what passes between the pieces has no size that is known before the loops";
  if (hy_has_attr(nest.items[0], HY_ATTR_PRINTS) && hy_collect(arena, nest.items[0], HY_HYBRID_CHECK).count)
    return "what it prints must end where a check fails";
  return hy_cut_obstacle(arena, nest, cuts);
}

/* The nest's loops from the longest stride to the shortest, so that what is kept runs the way that the tensors do. */
static HyOps loops_by_stride(const Split *split) {
  HyAccesses accesses = hy_accesses_in(split->arena, split->nest.items[0]);
  HyOps loops = {0};
  double *distances = HY_NEW(split->arena, double, split->nest.count);
  HY_EACH (loop, split->nest) {
    double distance = hy_typical_distance(split->arena, *loop, accesses);
    HY_PUSH(split->arena, &loops, *loop);
    int at = loops.count - 1;
    for (; at > 0 && distance > distances[at - 1] + 0.5; at--) {
      loops.items[at] = loops.items[at - 1];
      distances[at] = distances[at - 1];
    }
    loops.items[at] = *loop;
    distances[at] = distance;
  }
  return loops;
}

/* Makes a temporary before the nest, with an axis for each loop and then those given, and says where an iteration's
 * part of it starts. */
static MlirValue make_store_room(const Split *split, MlirValue model, int rank, HyLinear **index) {
  HyArena *arena = split->arena;
  HyBuilder b = hy_before(arena, split->nest.items[0]);
  b.location = mlirValueGetLocation(model);
  int loops = split->nest.count;
  HyLinear *sizes = HY_NEW(arena, HyLinear, loops + rank);
  *index = HY_NEW(arena, HyLinear, loops + rank);
  for (int i = 0; i < loops; i++) {
    HyLinear origin = {0};
    hy_longest_run(&b, split->axes.items[i], split->nest.items[0], &origin, &sizes[i]);
    (*index)[i] = hy_linear_add(arena, hy_linear_atom(arena, hy_variable(split->axes.items[i])), -1, origin);
  }
  for (int axis = 0; axis < rank; axis++)
    sizes[loops + axis] = hy_sizes(&b, model)[axis];
  return hy_temporary(&b, hy_element_type(hy_type(model)), loops + rank, sizes);
}

static void adopt(Split *split, MlirOperation op, int piece) {
  hy_map_put(split->arena, &split->pieces, op.ptr, (const void *)(intptr_t)piece);
}

static void expand(Split *split, MlirValue temporary) {
  HyLinear *index = NULL;
  MlirValue room = make_store_room(split, temporary, hy_rank(temporary), &index);
  HyOps users = hy_users(split->arena, temporary);
  HY_EACH (user, users) {
    HyAccess access;
    int piece = piece_of(split, *user);
    if (!hy_access_of(split->arena, *user, &access))
      continue;
    for (int axis = 0; axis < access.rank; axis++)
      index[split->nest.count + axis] = access.index[axis];
    adopt(split, hy_redirect(split->arena, *user, room, index, true), piece);
  }
}

/* A value that is kept travels through memory; each later piece loads it at its start. */
typedef struct Kept {
  MlirValue room;
  HyLinear *index;
} Kept;

static void keep(Split *split, MlirValue value, HyMap *kept) {
  Kept *place = HY_NEW(split->arena, Kept, 1);
  place->room = make_store_room(split, value, 0, &place->index);
  HyBuilder b = hy_after(split->arena, hy_definer(value));
  adopt(split, hy_store(&b, value, place->room, place->index), piece_of(split, hy_definer(value)));
  hy_map_put(split->arena, kept, value.ptr, place);
}

/* Gives `map` a stand-in for each value of an earlier piece that `op` uses. */
static void import_operands(const Split *split, HyBuilder *b, MlirOperation op, const HyMap *kept, HyMap *map) {
  for (int i = 0; i < hy_operand_count(op); i++) {
    MlirValue value = hy_operand(op, i);
    MlirOperation definer = hy_definer(value);
    if (!definer.ptr || mlirOperationGetBlock(definer).ptr != split->body.ptr || hy_map_get(map, value.ptr))
      continue;
    const Kept *place = hy_map_get(kept, value.ptr);
    if (place) {
      MlirValue loaded = hy_load(b, place->room, place->index);
      hy_map_value(b->arena, map, value, hy_result(hy_clone(b, hy_definer(loaded), map)));
      hy_erase(hy_definer(loaded));
    } else {
      import_operands(split, b, definer, kept, map);
      hy_clone(b, definer, map);
    }
  }
}

static MlirOperation build_piece(const Split *split, int piece, const HyMap *kept) {
  HyArena *arena = split->arena;
  HyBuilder b = hy_before(arena, split->nest.items[0]);
  HyMap map = {0};
  MlirOperation outermost = HY_NO_OP;
  for (int i = 0; i < split->nest.count; i++) {
    MlirOperation loop = hy_clone_empty_loop(&b, split->nest.items[i], &map);
    outermost = i ? outermost : loop;
    b = hy_at_end(arena, hy_body(loop));
  }
  HyOps statements = hy_statements(arena, split->body);
  HY_EACH (op, statements) {
    if (piece_of(split, *op) != piece || hy_is(*op, HY_MEMREF_ALLOCA))
      continue;
    HyOps users = hy_collect(arena, *op, NULL);
    HY_PUSH(arena, &users, *op);
    HY_EACH (user, users)
      import_operands(split, &b, *user, kept, &map);
    hy_clone(&b, *op, &map);
  }
  return outermost;
}

static HyValues values_to_keep(const Split *split, bool temporaries) {
  HyValues values = {0};
  HY_EACH_OP (op, split->body)
    for (int i = 0; i < hy_result_count(op); i++) {
      MlirValue value = mlirOperationGetResult(op, i);
      if (hy_is_temporary(value) == temporaries && must_keep(split, value))
        HY_PUSH(split->arena, &values, value);
    }
  return values;
}

HyOps hy_distribute(HyArena *arena, HyOps nest, HyOps cuts) {
  Split split = start(arena, nest, cuts);
  split.axes = nest.count > 1 ? loops_by_stride(&split) : nest;
  HyValues temporaries = values_to_keep(&split, true);
  HY_EACH (temporary, temporaries)
    expand(&split, *temporary);
  HyMap kept = {0};
  HyValues values = values_to_keep(&split, false);
  HY_EACH (value, values)
    keep(&split, *value, &kept);
  HyOps pieces = {0};
  for (int piece = 1; piece <= split.count; piece++)
    HY_PUSH(arena, &pieces, build_piece(&split, piece, &kept));
  hy_erase(nest.items[0]);
  return pieces;
}
