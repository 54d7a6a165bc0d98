/* separate i 64: the statements inside a loop, however deep, get copies of the nest to themselves, in whatever order
 * their dependences ask for. Those that depend on each other stay together. With a length this happens in each strip of
 * so many iterations, after the loops inside have been cut where they pass the strip. That blocks a factorisation or a
 * substitution in any loop order: most of its work comes apart as a product.
 *
 *   for i in range(n):                      for i_o in range(0, n, 64):
 *     for k in range(i):                      for i: for k in range(i_o): x[i] -= a[i, k] * x[k]
 *       x[i] -= a[i, k] * x[k]        =>      for i:
 *     x[i] /= a[i, i]                           for k in range(i_o, i): x[i] -= a[i, k] * x[k]
 *                                               x[i] /= a[i, i]
 */
#include "analysis/bounds.h"
#include "analysis/statements.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "rewrite/expand.h"
#include "rewrite/nest.h"
#include "rewrite/strip_borders.h"
#include "schedule/loop_names.h"
#include "schedule/marks.h"
#include "schedule/steps/steps.h"

typedef struct Separation {
  HyArena *arena;
  MlirOperation loop;
  HyStatements statements;
  HyStatementSet deepest, placed;
  HY_LIST(HyStatementSet) pieces;
} Separation;

static HyStatementSet only(int statement) {
  return UINT64_C(1) << statement;
}

static bool reads_what_changes(HyArena *arena, MlirValue value, MlirOperation loop, int depth) {
  MlirOperation op = hy_definer(value);
  if (!op.ptr || !depth || !hy_contains(loop, op))
    return false;
  bool reads = hy_is_load(op) && hy_is_written_in(arena, hy_operand(op, 0), loop);
  for (int i = 0; !reads && i < hy_operand_count(op); i++)
    reads = reads_what_changes(arena, hy_operand(op, i), loop, depth - 1);
  return reads;
}

/* A multiplier that is computed before an inner loop becomes a statement of its own, which can then run ahead. */
static void hold_in_scalars(HyArena *arena, MlirOperation loop) {
  enum { DEPTH = 6 };
  HyOps ops = hy_collect(arena, loop, NULL);
  HY_EACH (op, ops) {
    if (!(hy_is_load(*op) || hy_is_pure(*op)) || !hy_is_float(hy_type(hy_result(*op))) ||
        !reads_what_changes(arena, hy_result(*op), loop, DEPTH))
      continue;
    MlirValue value = hy_result(*op), scalar = HY_NO_VALUE;
    HyOps users = hy_users(arena, value);
    HY_EACH (user, users) {
      if (hy_enclosing(*user, HY_AFFINE_FOR).ptr == hy_enclosing(*op, HY_AFFINE_FOR).ptr)
        continue;
      HyBuilder b = hy_after(arena, *op);
      if (!scalar.ptr)
        hy_store(&b, value, scalar = hy_temporary(&b, hy_type(value), 0, NULL), NULL);
      b = hy_before(arena, *user);
      for (int i = 0; i < hy_operand_count(*user); i++)
        if (hy_same(hy_operand(*user, i), value))
          mlirOperationSetOperand(*user, i, hy_load(&b, scalar, NULL));
    }
  }
}

static HyStatementSet users_of(const Separation *s, MlirValue tensor) {
  HyStatementSet users = 0;
  for (int i = 0; i < s->statements.count; i++)
    HY_EACH (access, s->statements.items[i].accesses)
      users |= hy_same(access->tensor, tensor) ? only(i) : 0;
  return users;
}

static HyStatementSet cycle_of(const Separation *s, int statement) {
  HyStatementSet cycle = only(statement);
  for (int i = 0; i < s->statements.count; i++)
    if ((s->statements.items[statement].after & only(i)) && (s->statements.items[i].after & only(statement)))
      cycle |= only(i);
  return cycle;
}

/* A piece comes after those that it needs. The shallow ones among those come last, so that they can join it. */
static void place(Separation *s, int statement) {
  HyStatementSet cycle = cycle_of(s, statement);
  if (s->placed & cycle)
    return;
  for (int deep = 1; deep >= 0; deep--)
    for (int i = 0; i < s->statements.count; i++)
      if ((s->statements.items[statement].after & ~cycle & only(i)) && ((cycle_of(s, i) & s->deepest) != 0) == deep)
        place(s, i);
  s->placed |= cycle;
  HY_PUSH(s->arena, &s->pieces, cycle);
}

static bool share_a_temporary(const Separation *s, HyStatementSet first, HyStatementSet second) {
  HyOps temporaries = hy_collect(s->arena, s->loop, HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries) {
    HyStatementSet users = users_of(s, hy_result(*temporary));
    if ((users & first) && (users & second))
      return true;
  }
  return false;
}

/* What sets up or finishes a sum stays with it. */
static void join_shallow_pieces(Separation *s) {
  int kept = 0;
  HY_EACH (piece, s->pieces) {
    HyStatementSet *last = kept ? &s->pieces.items[kept - 1] : NULL;
    if (last && !((*last & s->deepest) && (*piece & s->deepest)) &&
        (!((*last | *piece) & s->deepest) || share_a_temporary(s, *last, *piece)))
      *last |= *piece;
    else
      s->pieces.items[kept++] = *piece;
  }
  s->pieces.count = kept;
}

static void find_pieces(Separation *s) {
  int depth = 0;
  for (int i = 0; i < s->statements.count; i++) {
    s->deepest = s->statements.items[i].depth > depth ? 0 : s->deepest;
    depth = s->statements.items[i].depth > depth ? s->statements.items[i].depth : depth;
    s->deepest |= s->statements.items[i].depth == depth ? only(i) : 0;
  }
  for (int deep = 1; deep >= 0; deep--)
    for (int i = 0; i < s->statements.count; i++)
      if (((s->deepest & only(i)) != 0) == deep)
        place(s, i);
  join_shallow_pieces(s);
}

static bool expand_shared_temporaries(const Separation *s) {
  HyValues shared = {0};
  HyOps temporaries = hy_collect(s->arena, s->loop, HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries) {
    HyStatementSet users = users_of(s, hy_result(*temporary));
    int pieces = 0;
    HY_EACH (piece, s->pieces)
      pieces += (users & *piece) != 0;
    if (pieces > 1)
      HY_PUSH(s->arena, &shared, hy_result(*temporary));
  }
  HY_EACH (temporary, shared)
    if (!hy_expand_temporary(s->arena, *temporary, s->loop).ptr)
      return false;
  return true;
}

static bool is_idle(HyArena *arena, MlirOperation op) {
  HyAccesses accesses = hy_accesses_in(arena, op);
  HY_EACH (access, accesses)
    if (access->writes)
      return false;
  for (int i = 0; i < hy_result_count(op); i++)
    if (hy_is_used(mlirOperationGetResult(op, i)))
      return false;
  return !hy_is(op, HY_AFFINE_YIELD) && !hy_is(op, HY_SCF_YIELD);
}

/* A copy of the whole loop, without the other pieces' stores and what only they need. */
static MlirOperation build_piece(const Separation *s, HyStatementSet piece) {
  HyBuilder b = hy_before(s->arena, s->loop);
  MlirOperation copy = hy_clone(&b, s->loop, &(HyMap){0});
  HyOps ops = hy_collect(s->arena, copy, NULL);
  for (int i = ops.count - 1, statement = s->statements.count; i >= 0; i--)
    if (hy_is_store(ops.items[i]) ? !(piece & only(--statement)) : is_idle(s->arena, ops.items[i]))
      hy_erase(ops.items[i]);
  return copy;
}

static const char *take_apart(HyStep *step, MlirOperation loop, HyLinears borders) {
  Separation s = {step->arena, loop, hy_read_statements(step->arena, loop, borders)};
  if (!s.statements.count)
    return "it holds a check, a division of integers, or too many statements";
  find_pieces(&s);
  if (s.pieces.count < 2)
    return "its statements all depend on each other";
  if (!expand_shared_temporaries(&s))
    return "what passes between the pieces has no size that is known before the loop";
  bool frees = false;
  HY_EACH (piece, s.pieces) {
    MlirOperation copy = build_piece(&s, *piece);
    HY_PUSH(s.arena, &step->made, copy);
    if (frees || !(*piece & s.deepest))
      continue;
    HyDependences dependences = hy_dependences(s.arena, copy, copy);
    frees = dependences.carry != HY_SEQUENTIAL || dependences.by_mode;
  }
  hy_erase(loop);
  return frees ? NULL : "the innermost statements would still have to keep the loop's order";
}

/* The rewrite is tried on a copy, in a branch of its own, which takes the loop's place if all goes well. */
static const char *separate(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation original = step->operands.items[0].op;
  int64_t length = step->operands.count > 1 ? step->operands.items[1].number : 0;
  HyOps loops = hy_collect(arena, original, HY_AFFINE_FOR);
  HY_PUSH(arena, &loops, original);
  HY_EACH (loop, loops)
    if (hy_is_marked(*loop) || hy_has_attr(*loop, HY_THREADS))
      return hy_format(arena, "'%s' runs side by side already", hy_name_statement(arena, *loop));
  if (length && (hy_bounds(arena, original).step != 1 || !hy_has_modest_bounds(arena, original)))
    return "the loop must count by 1, to a known limit";
  HyBuilder b = hy_before(arena, original);
  MlirValue always = hy_bool(&b, true);
  MlirOperation trial = hy_if(&b, always, (HyTypeSpan){0}, false);
  HyBuilder inside = hy_at_end(arena, hy_body(trial));
  MlirOperation loop = hy_clone(&inside, original, &(HyMap){0});
  hold_in_scalars(arena, loop);
  HyLinears borders = {0};
  if (length) {
    MlirOperation strips = hy_strip_mine(arena, loop, length);
    mlirOperationSetLocation(strips, mlirOperationGetLocation(loop));
    hy_rename_loop(arena, strips, hy_format(arena, "%s_o", hy_schedule_name(loop)));
    borders = hy_cut_at_strip(arena, loop, strips);
  }
  const char *obstacle = take_apart(step, loop, borders);
  if (!obstacle) {
    hy_remark(original, "separated", "its statements run as %d nests%s", step->made.count,
              length ? hy_format(arena, " in each strip of %d", (int)length) : "");
    hy_move_block(&b, hy_body(trial));
    hy_erase(original);
  }
  step->made.count = obstacle ? 0 : step->made.count;
  hy_erase(trial);
  hy_erase(hy_definer(always));
  return obstacle;
}

const HyStepKind hy_separate_step = {"separate", "LOOP [LENGTH]", "l?n", HY_ANY_TARGET, separate};
