#include "analysis/operand.h"

#include "analysis/bounds.h"
#include "analysis/dependence.h"

enum { MOST_OPERATIONS = 96 };

typedef struct Reader {
  HyArena *arena;
  MlirOperation root;
  HyMap *safe; /* The loads that are known to be. */
  HyOperand *operand;
  int budget;
} Reader;

static bool has(HyOps ops, MlirOperation op) {
  HY_EACH (known, ops)
    if (known->ptr == op.ptr)
      return true;
  return false;
}

/* A check may be what keeps a loaded index in range. */
static bool awaits_check(const Reader *r, const HyAccess *load) {
  HyValues values = {0};
  for (int axis = 0; axis < load->rank; axis++)
    hy_linear_values(r->arena, load->index[axis], &values);
  HY_EACH (value, values)
    if (!hy_loop_of(*value).ptr && hy_defined_in(*value, r->root))
      return hy_collect(r->arena, r->root, HY_HYBRID_CHECK).count > 0;
  return false;
}

static bool can_read_ahead(const Reader *r, const HyAccess *load) {
  if (hy_map_get(r->safe, load->op.ptr))
    return true;
  if (hy_defined_in(load->tensor, r->root) ||
      (hy_is_written_in(r->arena, load->tensor, r->root) && !hy_reads_older_values(r->arena, load, r->root)))
    return false;
  MlirOperation branch = hy_enclosing(load->op, HY_SCF_IF);
  if (((branch.ptr && hy_contains(r->root, branch)) || awaits_check(r, load)) && !hy_known_in_range(r->arena, load))
    return false;
  hy_map_put(r->arena, r->safe, load->op.ptr, load->op.ptr);
  return true;
}

static bool add_value(Reader *r, MlirValue value) {
  HyOperand *operand = r->operand;
  MlirOperation op = hy_owner(value);
  if (!hy_defined_in(value, r->root) || has(operand->ops, op) || has(operand->loops, op))
    return true;
  if (hy_loop_of(value).ptr) {
    HY_PUSH(r->arena, &operand->loops, op);
    return true;
  }
  HyAccess load;
  bool is_load = hy_access_of(r->arena, op, &load);
  if (r->budget-- <= 0 || hy_result_count(op) != 1 || !(is_load ? can_read_ahead(r, &load) : hy_is_speculatable(op)))
    return false;
  for (int i = 0; i < hy_operand_count(op); i++)
    if (!add_value(r, hy_operand(op, i)))
      return false;
  HY_PUSH(r->arena, &operand->ops, op);
  if (is_load)
    HY_PUSH(r->arena, &operand->loads, load);
  return true;
}

static void find_own(HyArena *arena, HyOperand *operand) {
  for (int i = operand->ops.count - 1; i >= 0; i--) {
    bool is_own = true;
    HyOps users = i < operand->ops.count - 1 ? hy_users(arena, hy_result(operand->ops.items[i])) : (HyOps){0};
    HY_EACH (user, users)
      is_own &= has(operand->own, *user);
    if (is_own)
      HY_PUSH(arena, &operand->own, operand->ops.items[i]);
  }
}

static bool read_operand(HyArena *arena, MlirValue value, MlirOperation root, HyMap *safe, HyOperand *operand) {
  *operand = (HyOperand){value};
  if (!add_value(&(Reader){arena, root, safe, operand, MOST_OPERATIONS}, value))
    return false;
  find_own(arena, operand);
  return true;
}

bool hy_operand_follows(const HyOperand *operand, MlirOperation loop) {
  return has(operand->loops, loop);
}

static bool holds_word(const HyOperand *operand) {
  HY_EACH (op, operand->ops)
    if (hy_is(*op, HY_HYBRID_WORD))
      return true;
  return false;
}

/* Every path from the load passes through each value that could end the operand, so any one path finds them all. */
bool hy_operand_around(HyArena *arena, MlirOperation load, MlirOperation root, HyOperand *operand) {
  HyMap safe = {0};
  if (!read_operand(arena, hy_result(load), root, &safe, operand))
    return false;
  for (HyOperand next = *operand; hy_is_used(next.value);) {
    MlirOperation user = mlirOpOperandGetOwner(mlirValueGetFirstUse(next.value));
    if (!hy_is_pure(user) || hy_enclosing(user, HY_AFFINE_FOR).ptr != hy_enclosing(load, HY_AFFINE_FOR).ptr ||
        !read_operand(arena, hy_result(user), root, &safe, &next))
      break;
    if (next.loops.count > operand->loops.count)
      break;
    if (has(next.own, load) && (hy_is_float(hy_type(next.value)) || holds_word(&next)))
      *operand = next;
  }
  return true;
}
