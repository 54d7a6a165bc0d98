/* Needs: mapped launches.
 * Leaves: no load of what the same thread has already loaded or stored under the same guards, and no store that it
 * overwrites unread, even across an exchange of partial results. So a row that a team passes over several times is read
 * once and written once, and a substitution that is written out keeps its results.
 *
 *   y[j] = exp(x[j])              e = exp(x[j])
 *   total = shuffles(...)   =>    total = shuffles(...)
 *   y[j] = y[j] / total           y[j] = e / total
 */
#include "ir/diagnostics.h"
#include "rewrite/tidy.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/team.h"
#include "schedule/plan/gpu/passes.h"

enum { MOST_FACTS = 160 };

/* The guards around a statement, innermost first. */
typedef struct Path {
  MlirValue condition;
  const struct Path *outer;
} Path;

typedef struct Fact {
  HyAccess access;
  const Path *path;
  MlirValue value;
  MlirValue scalar; /* Carries the value from one guard to the next, once that is needed. */
  bool is_unread;   /* It is a store that nothing may have read. */
} Fact;

typedef struct Keeper {
  HyArena *arena;
  MlirBlock block;
  const HyMap *tensors; /* If not null, only these are worth keeping. */
  HY_LIST(Fact) facts;
  bool changed;
} Keeper;

static bool same_path(const Path *a, const Path *b) {
  return a && b ? hy_same(a->condition, b->condition) && same_path(a->outer, b->outer) : a == b;
}

static bool is_global(MlirValue tensor) {
  return tensor.ptr && !hy_is_private(tensor) && !hy_is_shared(tensor);
}

/* With no index, any element may be touched. */
static void disturb(Keeper *k, const HyAccess *access) {
  int kept = 0;
  HY_EACH (fact, k->facts) {
    bool overlaps =
        hy_same(fact->access.tensor, access->tensor) && (!access->index || !hy_distinct_address(&fact->access, access));
    fact->is_unread &= !overlaps;
    if (!overlaps || !access->writes)
      k->facts.items[kept++] = *fact;
  }
  k->facts.count = kept;
}

static MlirValue recall(Keeper *k, Fact *fact, MlirOperation load) {
  if (!fact->path)
    return fact->value;
  if (!fact->scalar.ptr) {
    HyBuilder b = hy_at_start(k->arena, k->block);
    fact->scalar = hy_temporary(&b, hy_type(fact->value), 0, NULL);
    b = hy_after(k->arena, fact->access.op);
    hy_store(&b, fact->value, fact->scalar, NULL);
  }
  HyBuilder b = hy_before(k->arena, load);
  return hy_load(&b, fact->scalar, NULL);
}

static void visit_access(Keeper *k, HyAccess access, const Path *path) {
  HY_EACH (fact, k->facts) {
    if (!hy_same_address(&fact->access, &access) || !same_path(fact->path, path))
      continue;
    if (!access.writes) {
      hy_replace(access.op, recall(k, fact, access.op));
      k->changed = true;
      return;
    }
    if (fact->is_unread) {
      hy_erase(fact->access.op);
      k->changed = true;
    }
  }
  disturb(k, &access);
  MlirValue value = access.writes ? hy_operand(access.op, 0) : hy_result(access.op);
  if (k->facts.count < MOST_FACTS)
    HY_PUSH(k->arena, &k->facts, (Fact){access, path, value, .is_unread = access.writes});
}

static void pass_over(Keeper *k, MlirOperation root) {
  HyOps ops = hy_collect(k->arena, root, NULL);
  HY_PUSH(k->arena, &ops, root);
  HY_EACH (op, ops) {
    HyAccess access = {0};
    access.tensor = hy_touched_tensor(*op, &access.writes);
    if (hy_is(*op, HY_GPU_BARRIER) && !hy_has_attr(*op, HY_EXCHANGE))
      k->facts.count = 0;
    else if (is_global(access.tensor))
      disturb(k, &access);
  }
}

static bool keep_in(HyArena *arena, MlirOperation parent, const HyMap *tensors);

static void walk(Keeper *k, MlirBlock block, const Path *path) {
  HY_EACH_OP (op, block) {
    HyAccess access;
    if (hy_access_of(k->arena, op, &access) && is_global(access.tensor)) {
      if (!k->tensors || hy_map_get(k->tensors, access.tensor.ptr))
        visit_access(k, access, path);
    } else if (hy_is_guard(op) && !hy_block(op, 1).ptr) {
      walk(k, hy_body(op), hy_copy(k->arena, &(Path){hy_operand(op, 0), path}, sizeof(Path)));
    } else if (!hy_is_pure(op)) {
      pass_over(k, op);
      k->changed |= keep_in(k->arena, op, k->tensors);
    }
  }
}

static bool keep_in(HyArena *arena, MlirOperation parent, const HyMap *tensors) {
  bool changed = false;
  for (int region = 0; region < hy_region_count(parent) && hy_block(parent, region).ptr; region++) {
    Keeper keeper = {arena, hy_block(parent, region), tensors};
    walk(&keeper, keeper.block, NULL);
    changed |= keeper.changed;
  }
  return changed;
}

static bool keep_results(HyArena *arena, MlirOperation launch) {
  if (!hy_has_attr(launch, HY_REREADS))
    return false;
  hy_remove_attr(launch, HY_REREADS);
  HyMap written = {0};
  HyOps ops = hy_collect(arena, launch, NULL);
  HY_EACH (op, ops)
    if (hy_is_store(*op))
      hy_map_put(arena, &written, hy_operand(*op, 1).ptr, op->ptr);
  return keep_in(arena, launch, &written);
}

static bool keep_in_registers(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps launches = hy_collect(arena, function, HY_GPU_LAUNCH);
  HY_EACH (launch, launches)
    if (keep_results(arena, *launch) ||
        (hy_collect(arena, *launch, HY_GPU_SHUFFLE).count && keep_in(arena, *launch, NULL))) {
      hy_remark(*launch, "kept", "what a thread passes over again stays in its registers");
      changed = true;
    }
  return changed;
}

HY_EDIT_PASS(hy_gpu_keep_in_registers, "hybrid-gpu-keep-in-registers",
             "Keep a thread's part of a row in registers between passes over it", keep_in_registers, true);
