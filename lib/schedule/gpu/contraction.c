#include "schedule/gpu/contraction.h"

#include "analysis/estimate.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/coalescing.h"
#include "schedule/gpu/fill.h"
#include "schedule/gpu/flatten.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/space.h"

#include <math.h>

/* Statements are copied for each element of a thread's tile. */
enum { MOST_IN_DEPTH = 96, MOST_AROUND_DEPTH = 160, MOST_OPERANDS = 8 };

/* What a value follows: a bit for each loop of the band, and these. */
typedef uint32_t Mask;
enum { MOST_AXES = 24, AXES = (1 << MOST_AXES) - 1, DEPTH = 1 << 24, LOADED = 1 << 25, STATE = 1 << 26 };

typedef struct Reader {
  HyArena *arena;
  HyContraction *c;
  MlirBlock inner; /* The depth's body. */
  HyMap masks, needed, staged;
  Mask sides[2];
} Reader;

static Mask mask_of(const Reader *r, MlirValue value) {
  return (Mask)(uintptr_t)hy_map_get(&r->masks, value.ptr);
}

static void set_mask(Reader *r, MlirValue value, Mask mask) {
  hy_map_put(r->arena, &r->masks, value.ptr, (const void *)(uintptr_t)mask);
}

/* The epilogue may write what the operands are read from, since it runs after them. */
static bool changes_early(const Reader *r, MlirValue tensor) {
  HY_EACH (op, r->c->prologue)
    if (hy_is_written_in(r->arena, tensor, *op))
      return true;
  return hy_is_private(tensor) || hy_is_written_in(r->arena, tensor, r->c->depth.items[0]);
}

static void follow(Reader *r, MlirOperation op) {
  Mask mask = hy_region_count(op) ? STATE : 0;
  if (hy_is_load(op))
    mask |= changes_early(r, hy_operand(op, 0)) ? STATE : LOADED;
  for (int i = 0; i < hy_operand_count(op); i++)
    mask |= mask_of(r, hy_operand(op, i));
  for (int i = 0; i < hy_result_count(op); i++)
    set_mask(r, mlirOperationGetResult(op, i), mask);
}

static Mask bounds_mask(const Reader *r, MlirOperation loop) {
  Mask mask = 0;
  for (int i = 0; i < hy_operand_count(loop); i++)
    mask |= mask_of(r, hy_operand(loop, i));
  return mask;
}

/* The shape of the nest */

static bool is_scalar_access(MlirOperation op) {
  bool writes = false;
  MlirValue tensor = hy_touched_tensor(op, &writes);
  return tensor.ptr && !hy_rank(tensor) && hy_is_private(tensor);
}

static bool holds_check(const Reader *r, MlirOperation op) {
  return hy_is(op, HY_HYBRID_CHECK) || hy_collect(r->arena, op, HY_HYBRID_CHECK).count > 0;
}

/* Threads past the edge repeat the prologue of the nearest element, so it must not read what it writes. Where it reads
 * what the epilogue writes they may get zero, which must not fail a later check. */
static bool is_safe_to_repeat(const Reader *r) {
  bool reads_results = false;
  HY_EACH (statement, r->c->prologue) {
    HyAccesses accesses = hy_accesses_in(r->arena, *statement);
    HY_EACH (access, accesses) {
      if (access->writes || is_scalar_access(access->op))
        continue;
      if (changes_early(r, access->tensor))
        return false;
      reads_results |= hy_is_written_in(r->arena, access->tensor, r->c->band.items[0]);
    }
    if (reads_results && holds_check(r, *statement))
      return false;
  }
  return true;
}

static bool read_shape(Reader *r) {
  HyContraction *c = r->c;
  MlirOperation body = hy_innermost(c->band);
  HyOps loops = hy_child_loops(r->arena, body);
  if (c->band.count < 2 || c->band.count > MOST_AXES || loops.count != 1 || hy_parent(loops.items[0]).ptr != body.ptr)
    return false;
  c->depth = hy_perfect_nest(r->arena, loops.items[0]);
  r->inner = hy_body(hy_innermost(c->depth));
  HY_EACH_OP (op, r->inner)
    if (hy_region_count(op) && !(hy_is(op, HY_SCF_IF) && hy_flatten_branch(r->arena, op, c->depth.items[0])))
      return false;
  HyOps statements = hy_statements(r->arena, hy_body(body));
  HY_EACH (op, statements)
    if (op->ptr != loops.items[0].ptr)
      HY_PUSH(r->arena, mlirOperationIsBeforeInBlock(*op, loops.items[0]) ? &c->prologue : &c->epilogue, *op);
  HyOps temporaries = hy_collect(r->arena, body, HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries) {
    if (hy_rank(hy_result(*temporary)))
      return false;
    if (!hy_contains(loops.items[0], *temporary) && hy_is_written_in(r->arena, hy_result(*temporary), loops.items[0]))
      c->state_bytes += (int)fmax(4, hy_bytes(hy_type(hy_result(*temporary))));
  }
  int inside = hy_collect(r->arena, loops.items[0], NULL).count;
  return c->state_bytes && inside <= MOST_IN_DEPTH &&
         hy_collect(r->arena, body, NULL).count - inside <= MOST_AROUND_DEPTH && is_safe_to_repeat(r);
}

static void find_masks(Reader *r) {
  for (int axis = 0; axis < r->c->band.count; axis++)
    set_mask(r, hy_variable(r->c->band.items[axis]), 1U << axis);
  HY_EACH (loop, r->c->depth)
    set_mask(r, hy_variable(*loop), DEPTH);
  HY_EACH (op, r->c->prologue)
    follow(r, *op);
  HY_EACH_OP (op, r->inner)
    follow(r, op);
}

/* Sides */

static HyOps loops_of(const Reader *r, Mask mask) {
  HyOps loops = {0};
  for (int axis = 0; axis < r->c->band.count; axis++)
    if (mask >> axis & 1)
      HY_PUSH(r->arena, &loops, r->c->band.items[axis]);
  return loops;
}

/* True if a block can compute it before anything else: it comes from nothing that the nest writes, and no check comes
 * first. */
static bool is_known_at_once(const Reader *r, MlirValue value) {
  MlirOperation op = hy_definer(value);
  if (!op.ptr || !hy_contains(r->c->band.items[0], op))
    return !(mask_of(r, value) & DEPTH);
  if (hy_is_load(op) ? hy_is_written_in(r->arena, hy_operand(op, 0), r->c->band.items[0]) : !hy_is_speculatable(op))
    return false;
  HY_EACH (earlier, r->c->prologue)
    if (hy_is_load(op) && mlirOperationIsBeforeInBlock(*earlier, op) && holds_check(r, *earlier))
      return false;
  for (int i = 0; i < hy_operand_count(op); i++)
    if (!is_known_at_once(r, hy_operand(op, i)))
      return false;
  return true;
}

/* The axes that must be the same throughout a block, because bounds follow them. All, if the depth cannot be counted.
 */
static Mask fixed_axes(const Reader *r) {
  Mask fixed = 0;
  HY_EACH (loop, r->c->band)
    fixed |= bounds_mask(r, *loop);
  HY_EACH (loop, r->c->depth)
    for (int i = 0; i < hy_operand_count(*loop); i++) {
      MlirValue value = hy_operand(*loop, i);
      fixed |= is_known_at_once(r, value) ? mask_of(r, value) : AXES;
    }
  return fixed & AXES;
}

static bool choose_sides(Reader *r) {
  HY_LIST(Mask) streams = {0};
  Mask fixed = fixed_axes(r);
  HY_EACH_OP (op, r->inner)
    if (hy_is_load(op) && (mask_of(r, hy_result(op)) & (DEPTH | STATE)) == DEPTH)
      HY_PUSH(r->arena, &streams, mask_of(r, hy_result(op)) & AXES & ~fixed);
  double best = 0;
  HY_EACH (a, streams)
    HY_EACH (b, streams) {
      Mask rows = *a & ~*b;
      Mask columns = *b & ~*a;
      double shorter = fmin(hy_typical_iterations(r->arena, loops_of(r, rows)),
                            hy_typical_iterations(r->arena, loops_of(r, columns)));
      if (rows && columns && shorter > best) {
        best = shorter;
        r->sides[HY_ROWS] = rows;
        r->sides[HY_COLUMNS] = columns;
      }
    }
  return best > 0;
}

/* The band's loop along which the results are contiguous, or -1. */
static int result_axis(const Reader *r) {
  HY_EACH (op, r->c->epilogue) {
    HyAccesses accesses = hy_accesses_in(r->arena, *op);
    HY_EACH (access, accesses)
      for (int axis = 0; access->writes && axis < r->c->band.count; axis++)
        if (hy_stride(r->arena, access, hy_variable(r->c->band.items[axis])) == 1)
          return axis;
  }
  return -1;
}

static void arrange_sides(Reader *r) {
  HyContraction *c = r->c;
  int contiguous = result_axis(r);
  if (contiguous >= 0 && r->sides[HY_ROWS] >> contiguous & 1) {
    Mask rows = r->sides[HY_ROWS];
    r->sides[HY_ROWS] = r->sides[HY_COLUMNS];
    r->sides[HY_COLUMNS] = rows;
  }
  for (int side = 0; side < 2; side++) {
    c->sides[side] = loops_of(r, r->sides[side]);
    double least = INFINITY;
    for (int i = c->sides[side].count - 1; i >= 0; i--) {
      MlirOperation loop = c->sides[side].items[i];
      bool is_contiguous = contiguous >= 0 && loop.ptr == c->band.items[contiguous].ptr;
      double cost = is_contiguous ? 0 : hy_access_cost(r->arena, c->depth.items[0], loop);
      c->fast[side] = cost < least ? i : c->fast[side];
      least = fmin(least, cost);
    }
  }
  c->batch = loops_of(r, ~(r->sides[HY_ROWS] | r->sides[HY_COLUMNS]));
}

/* Operands */

/* -1 unless it follows the depth and just one side, and is worth keeping: an index is as easily computed again. */
static int side_of(const Reader *r, MlirValue value) {
  Mask mask = mask_of(r, value);
  bool rows = mask & r->sides[HY_ROWS];
  bool columns = mask & r->sides[HY_COLUMNS];
  bool is_costly = mask & LOADED || hy_bits(hy_type(value)) == 1;
  return (mask & (DEPTH | STATE)) == DEPTH && rows != columns && is_costly ? columns : -1;
}

/* Marks all that an operand is computed from, and says whether its loads move with the depth. */
static void trace_operand(Reader *r, HyOperand *operand, MlirValue value, HyMap *seen) {
  MlirOperation op = hy_definer(value);
  if (!op.ptr || mlirOperationGetBlock(op).ptr != r->inner.ptr || hy_map_get(seen, op.ptr))
    return;
  hy_map_put(r->arena, seen, op.ptr, op.ptr);
  hy_map_put(r->arena, &r->staged, op.ptr, op.ptr);
  HyAccess access;
  if (hy_access_of(r->arena, op, &access))
    operand->along_depth |=
        hy_stride(r->arena, &access, hy_variable(hy_innermost(r->c->depth))) == 1 &&
        hy_stride(r->arena, &access, hy_variable(r->c->sides[operand->side].items[r->c->fast[operand->side]])) > 2;
  for (int i = 0; i < hy_operand_count(op); i++)
    trace_operand(r, operand, hy_operand(op, i), seen);
}

static void need(Reader *r, MlirOperation op) {
  hy_map_put(r->arena, &r->needed, op.ptr, op.ptr);
  for (int i = 0; i < hy_operand_count(op); i++) {
    MlirValue value = hy_operand(op, i);
    MlirOperation definer = hy_definer(value);
    if (!definer.ptr || mlirOperationGetBlock(definer).ptr != r->inner.ptr || hy_map_get(&r->needed, definer.ptr))
      continue;
    if (side_of(r, value) < 0) {
      need(r, definer);
      continue;
    }
    HyOperand operand = {value, (HyTileSide)side_of(r, value)};
    trace_operand(r, &operand, value, &(HyMap){0});
    HY_PUSH(r->arena, &r->c->operands, operand);
    hy_map_put(r->arena, &r->needed, definer.ptr, definer.ptr);
  }
}

static bool can_update_with(const Reader *r, MlirOperation op) {
  if (hy_is_pure(op) || hy_is(op, HY_MEMREF_ALLOCA) || is_scalar_access(op))
    return true;
  Mask mask = hy_is_load(op) ? mask_of(r, hy_result(op)) : STATE;
  return !(mask & STATE) && !(mask & DEPTH && mask & (r->sides[HY_ROWS] | r->sides[HY_COLUMNS]));
}

static bool is_operand(const Reader *r, MlirOperation op) {
  HY_EACH (operand, r->c->operands)
    if (hy_definer(operand->value).ptr == op.ptr)
      return true;
  return false;
}

static bool find_operands(Reader *r) {
  HyOps statements = hy_statements(r->arena, r->inner);
  HY_EACH (op, statements)
    if (!hy_result_count(*op) || hy_is(*op, HY_MEMREF_ATOMIC_RMW))
      need(r, *op);
  HY_EACH (op, statements) {
    bool is_needed = hy_map_get(&r->needed, op->ptr) && !is_operand(r, *op);
    if (is_needed ? !can_update_with(r, *op) : hy_is(*op, HY_HYBRID_CHECK) && !hy_map_get(&r->staged, op->ptr))
      return false;
    if (is_needed)
      HY_PUSH(r->arena, &r->c->update, *op);
  }
  bool has_side[2] = {false, false};
  HY_EACH (operand, r->c->operands)
    has_side[operand->side] = true;
  return has_side[HY_ROWS] && has_side[HY_COLUMNS] && r->c->operands.count <= MOST_OPERANDS;
}

bool hy_read_contraction(HyArena *arena, HyOps band, bool fills, HyContraction *contraction) {
  HY_ASSERT(band.count);
  *contraction = (HyContraction){hy_launch_around(band.items[0]), band};
  Reader reader = {arena, contraction};
  bool narrows = false;
  hy_promote_in_band(arena, band, &narrows);
  if (narrows || (fills && !hy_fill_triangle(arena, band, &contraction->filled)) || !read_shape(&reader))
    return false;
  find_masks(&reader);
  if (!choose_sides(&reader))
    return false;
  arrange_sides(&reader);
  return find_operands(&reader);
}

double hy_update_work(const HyContraction *c) {
  double work = 0;
  HY_EACH (op, c->update)
    work += hy_touched_tensor(*op, &(bool){false}).ptr ? 0 : hy_operation_weight(*op);
  return work;
}
