/* One walk in program order that folds operations, merges equal ones, and forwards stored values to loads. */
#include "analysis/bounds.h"
#include "ir/clone.h"
#include "ir/range.h"
#include "rewrite/fold.h"
#include "rewrite/tidy.h"
#include "support/work.h"

/* What was learnt in a block holds until the walk leaves it. */
typedef struct Scope {
  bool closed;
} Scope;

typedef struct Twin {
  MlirOperation op;
  const Scope *scope;
} Twin;

/* The value at an address, and the store that put it there if nothing may have read it since. */
typedef struct Fact {
  HyAccess access;
  MlirValue value;
  MlirOperation unread_store;
  const Scope *scope;
} Fact;

enum { FACTS_FOR_A_TENSOR = 32 };

typedef struct Facts {
  Fact items[FACTS_FOR_A_TENSOR];
  int count;
} Facts;

typedef struct Merger {
  HyArena *arena;
  MlirOperation function;
  Scope top;
  HyMap twins; /* By hash. */
  HyMap facts; /* By tensor. */
} Merger;

static uintptr_t mix(uintptr_t hash, const void *pointer) {
  return ((hash ^ (uintptr_t)pointer) * UINT64_C(0x100000001b3)) + (hash >> 29);
}

static const void *hash_of(MlirOperation op) {
  uintptr_t hash = mix(mix(0, mlirOperationGetName(op).ptr), hy_type(hy_result(op)).ptr);
  for (int i = 0; i < hy_operand_count(op); i++)
    hash = mix(hash, hy_operand(op, i).ptr);
  for (int i = 0; i < mlirOperationGetNumAttributes(op); i++)
    hash = mix(hash, mlirOperationGetAttribute(op, i).attribute.ptr);
  return (const void *)(hash | 1);
}

static bool are_twins(MlirOperation a, MlirOperation b) {
  if (!hy_same_form(a, b))
    return false;
  for (int i = 0; i < hy_operand_count(a); i++)
    if (!hy_same(hy_operand(a, i), hy_operand(b, i)))
      return false;
  return true;
}

/* Constants and sizes go to the top level, where they are affine symbols and stand between no two loops. */
static bool belongs_at_top(const Merger *m, MlirOperation op) {
  if (hy_is(op, HY_ARITH_CONSTANT))
    return true;
  if (hy_is(op, HY_HYBRID_THREAD_COUNT))
    return false;
  if (!hy_is_speculatable(op) || !mlirTypeIsAIndex(hy_type(hy_result(op))))
    return false;
  for (int i = 0; i < hy_operand_count(op); i++) {
    MlirValue operand = hy_operand(op, i);
    if ((hy_definer(operand).ptr ? hy_parent(hy_definer(operand)) : hy_owner(operand)).ptr != m->function.ptr)
      return false;
  }
  return true;
}

static MlirValue merge_pure(Merger *m, MlirOperation op, const Scope *scope) {
  HyBuilder b = hy_before(m->arena, op);
  MlirValue folded = hy_is(op, HY_ARITH_CONSTANT) || hy_is_overworked() ? HY_NO_VALUE : hy_fold(&b, op);
  if (folded.ptr) {
    if (!hy_is_used(folded) && hy_is(hy_definer(folded), HY_ARITH_CONSTANT))
      folded = merge_pure(m, hy_definer(folded), scope);
    hy_replace(op, folded);
    return folded;
  }
  const void *hash = hash_of(op);
  const Twin *twin = hy_map_get(&m->twins, hash);
  if (twin && twin->op.ptr != op.ptr && !twin->scope->closed && are_twins(twin->op, op)) {
    hy_replace(op, hy_result(twin->op));
    return hy_result(twin->op);
  }
  if (belongs_at_top(m, op)) {
    MlirBlock top = hy_body(m->function);
    b = hy_operand_count(op) ? hy_before(m->arena, hy_statement_in(top, op)) : hy_at_start(m->arena, top);
    if (hy_is(op, HY_MEMREF_DIM) && !hy_definer(hy_operand(op, 0)).ptr &&
        hy_is(hy_definer(hy_operand(op, 1)), HY_ARITH_CONSTANT))
      b = hy_after(m->arena, hy_definer(hy_operand(op, 1)));
    hy_insert(&b, op);
    scope = &m->top;
  }
  hy_map_put(m->arena, &m->twins, hash, hy_copy(m->arena, &(Twin){op, scope}, sizeof(Twin)));
  return hy_result(op);
}

static Facts *facts_about(Merger *m, MlirValue tensor) {
  Facts *facts = hy_map_get(&m->facts, tensor.ptr);
  if (!facts) {
    facts = HY_NEW(m->arena, Facts, 1);
    hy_map_put(m->arena, &m->facts, tensor.ptr, facts);
  }
  return facts;
}

/* For an access whose address is not compared: a vector, or one inside a region. */
static void forget_for(Merger *m, MlirOperation op) {
  if (hy_is(op, HY_GPU_BARRIER)) /* Other threads read and write there. */
    m->facts = (HyMap){0};
  bool writes = false;
  MlirValue tensor = hy_touched_tensor(op, &writes);
  Facts *facts = tensor.ptr ? hy_map_get(&m->facts, tensor.ptr) : NULL;
  if (!facts)
    return;
  facts->count = writes ? 0 : facts->count;
  for (int i = 0; i < facts->count; i++)
    facts->items[i].unread_store = HY_NO_OP;
}

static void learn(Facts *facts, Fact fact) {
  int kept = 0;
  for (int i = facts->count == FACTS_FOR_A_TENSOR; i < facts->count; i++)
    if (!facts->items[i].scope->closed &&
        (!fact.access.writes || hy_distinct_address(&facts->items[i].access, &fact.access)))
      facts->items[kept++] = facts->items[i];
  facts->items[kept] = fact;
  facts->count = kept + 1;
}

/* True if each operand is a term of its own, as when the operation is built afresh. */
static bool has_plain_operands(HyArena *arena, MlirOperation op, int first) {
  for (int i = first; i < hy_operand_count(op); i++) {
    MlirValue operand = hy_operand(op, i);
    if (hy_definer(operand).ptr && !hy_linear_scale_of(hy_linear_of(arena, operand), operand))
      return false;
  }
  return true;
}

/* True if that changed the index. */
static bool settle_index(HyArena *arena, HyAccess *access) {
  HyLinear *index = NULL;
  for (int axis = 0; axis < access->rank; axis++) {
    HyLinear settled = hy_without_settled_quotients(arena, access->index[axis]);
    if (settled.items == access->index[axis].items)
      continue;
    index = index ? index : hy_copy(arena, access->index, sizeof(HyLinear) * (size_t)access->rank);
    index[axis] = settled;
  }
  access->index = index ? index : access->index;
  return index != NULL;
}

void hy_settle_quotients(HyArena *arena, MlirOperation root) {
  HyOps ops = hy_collect(arena, root, NULL);
  HY_EACH (op, ops) {
    HyAccess access;
    if (hy_access_of(arena, *op, &access) && settle_index(arena, &access))
      hy_redirect(arena, *op, access.tensor, access.index, true);
  }
}

static void merge_access(Merger *m, HyAccess access, const Scope *scope) {
  bool settled = settle_index(m->arena, &access);
  Facts *facts = facts_about(m, access.tensor);
  for (Fact *fact = facts->items; fact < facts->items + facts->count; fact++) {
    if (fact->scope->closed || !hy_same_address(&fact->access, &access))
      continue;
    if (!access.writes) {
      hy_replace(access.op, fact->value);
      return;
    }
    if (fact->unread_store.ptr && fact->scope == scope)
      hy_erase(fact->unread_store);
  }
  for (int i = 0; !access.writes && i < facts->count; i++)
    if (!hy_distinct_address(&facts->items[i].access, &access))
      facts->items[i].unread_store = HY_NO_OP;
  if (settled || !hy_name_starts(access.op, "affine.") || !has_plain_operands(m->arena, access.op, access.writes + 1))
    access.op = hy_redirect(m->arena, access.op, access.tensor, access.index, true);
  MlirValue value = access.writes ? hy_operand(access.op, 0) : hy_result(access.op);
  learn(facts, (Fact){access, value, access.writes ? access.op : HY_NO_OP, scope});
}

/* False if the loop never runs. */
static bool simplify_bounds(HyArena *arena, MlirOperation loop) {
  HyBounds bounds = hy_bounds(arena, loop);
  HY_EACH (lower, bounds.lower)
    HY_EACH (upper, bounds.upper)
      if (hy_known_at_most(arena, *upper, *lower))
        return false;
  if (bounds.lower.count + bounds.upper.count > 2 || !has_plain_operands(arena, loop, 0))
    hy_set_bounds(arena, loop, hy_without_implied_bounds(arena, bounds));
  return true;
}

static void replace_results(MlirOperation op, MlirOperation source, int first) {
  for (int i = 0; i < hy_result_count(op); i++)
    mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(op, i), hy_operand(source, first + i));
}

/* If the condition is a constant, puts the arm that runs after the operation and erases it. */
static bool take_branch(HyArena *arena, MlirOperation op) {
  int64_t condition = 0;
  if (!hy_constant_int(hy_operand(op, 0), &condition))
    return false;
  MlirBlock taken = hy_block(op, !condition);
  if (taken.ptr) {
    HyBuilder b = hy_after(arena, op);
    hy_move_block(&b, taken);
    replace_results(op, mlirBlockGetTerminator(taken), 0);
  }
  return true;
}

static void merge_block(Merger *m, MlirBlock block, const Scope *scope);

static void merge_regions(Merger *m, MlirOperation op) {
  HyOps inside = hy_collect(m->arena, op, NULL);
  for (int region = 0; region < hy_region_count(op) && hy_block(op, region).ptr; region++) {
    HY_EACH (inner, inside)
      forget_for(m, *inner);
    inside.count = 0;
    Scope *scope = HY_NEW(m->arena, Scope, 1);
    merge_block(m, hy_block(op, region), scope);
    scope->closed = true;
  }
}

/* True if the operation is left with nothing to do. */
static bool is_spent(HyArena *arena, MlirOperation op) {
  int64_t condition = 0;
  if (hy_is(op, HY_HYBRID_CHECK) && hy_constant_int(hy_operand(op, 0), &condition) && condition) {
    replace_results(op, op, 1);
    return true;
  }
  return hy_is_loop(op) ? !simplify_bounds(arena, op) : hy_is(op, HY_SCF_IF) && take_branch(arena, op);
}

static void merge_block(Merger *m, MlirBlock block, const Scope *scope) {
  for (MlirOperation op = mlirBlockGetFirstOperation(block), next; op.ptr; op = next) {
    bool spent = is_spent(m->arena, op);
    next = hy_next(op);
    HyAccess access;
    if (spent)
      hy_erase(op);
    else if (hy_region_count(op))
      merge_regions(m, op);
    else if (hy_access_of(m->arena, op, &access))
      merge_access(m, access, scope);
    else if (hy_is_pure(op) && hy_result_count(op) == 1)
      merge_pure(m, op, scope);
    else
      forget_for(m, op);
  }
}

void hy_fold_and_merge(HyArena *arena, MlirOperation function) {
  Merger merger = {.arena = arena, .function = function};
  merge_block(&merger, hy_body(function), &merger.top);
}
