/* launches: leaves host code that touches no tensor, around launches of one thread. A loop that `launch` or `parallel`
 * has marked gets a launch to itself, and the statements between two such loops share one. What holds such a loop stays
 * on the host, as does a loop that `host` has marked.
 *
 *   for t:                           for t:
 *     first = a[0]             =>      gpu.launch: first = a[0]
 *     for i: a[i] -= first             gpu.launch: for i: a[i] -= first
 *
 * What is loaded stays on the device: a loaded condition guards each launch beneath it, and a loaded value is computed
 * again or passed in memory. Only the size of a temporary is ever fetched. */
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/range.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/scratch.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

#include <mlir-c/Dialect/GPU.h>

enum { LONGEST_RECOMPUTATION = 32, LONGEST_RUN = 400 };

typedef struct Guard {
  MlirValue condition;
  bool holds;
  const struct Guard *outer;
} Guard;

typedef struct Former {
  HyArena *arena;
  HyMap spills; /* From a value to the temporary that holds it. */
} Former;

/* The statements of one block on their way to the place before `end`. */
typedef struct Run {
  MlirOperation end;
  const Guard *guard;
  MlirOperation launch; /* The one that takes serial statements, or null. */
  MlirBlock work;
  int length;
} Run;

static bool is_on_device(MlirValue value) {
  return hy_launch_around(hy_owner(value)).ptr != NULL;
}

static bool has_host_operands(MlirOperation op) {
  for (int i = 0; i < hy_operand_count(op); i++)
    if (is_on_device(hy_operand(op, i)))
      return false;
  return true;
}

static bool needs_no_device(HyArena *arena, MlirOperation op) {
  HyOps ops = hy_collect(arena, op, NULL);
  HY_PUSH(arena, &ops, op);
  HY_EACH (inner, ops)
    if (!has_host_operands(*inner) || hy_is_loop(*inner) || hy_touched_tensor(*inner, &(bool){false}).ptr)
      return false;
  return true;
}

/* Values that cross launches */

static MlirValue spill(Former *f, MlirValue value) {
  MlirValue room = {hy_map_get(&f->spills, value.ptr)};
  if (room.ptr)
    return room;
  HyBuilder b = hy_before(f->arena, hy_launch_around(hy_owner(value)));
  room = hy_temporary(&b, hy_type(value), 0, NULL);
  b = hy_after(f->arena, hy_definer(value));
  hy_store(&b, value, room, NULL);
  hy_map_put(f->arena, &f->spills, value.ptr, room.ptr);
  return room;
}

static bool is_before(MlirBlock block, MlirOperation first, MlirOperation second) {
  first = hy_statement_in(block, first);
  second = hy_statement_in(block, second);
  return first.ptr && second.ptr && first.ptr != second.ptr && mlirOperationIsBeforeInBlock(first, second);
}

/* True if no store stands between the load and the end of the host statement that holds `launch`. */
static bool still_holds(HyArena *arena, MlirOperation load, MlirOperation launch) {
  MlirOperation source = hy_launch_around(load);
  MlirBlock host = mlirOperationGetBlock(source);
  HyOps users = hy_users(arena, hy_operand(load, 0));
  HY_EACH (user, users)
    if (hy_is_store(*user) && hy_statement_in(host, *user).ptr && !is_before(host, *user, source) &&
        !is_before(mlirOperationGetBlock(load), *user, load) && !is_before(host, launch, *user))
      return false;
  return true;
}

typedef struct Import {
  MlirOperation launch;
  HyBuilder b;
  HyMap *values;
  int budget;
} Import;

static bool is_foreign(MlirValue value, MlirOperation launch) {
  return is_on_device(value) && !hy_defined_in(value, launch);
}

static MlirValue import(Former *f, Import *into, MlirValue value) {
  if (!is_foreign(value, into->launch) || hy_map_get(into->values, value.ptr))
    return hy_mapped(into->values, value);
  MlirOperation op = hy_definer(value);
  if (into->budget-- > 0 && (hy_is_pure(op) || (hy_is_load(op) && still_holds(f->arena, op, into->launch)))) {
    for (int i = 0; i < hy_operand_count(op); i++)
      import(f, into, hy_operand(op, i));
    hy_clone(&into->b, op, into->values);
  } else {
    MlirValue room = spill(f, value);
    hy_map_value(f->arena, into->values, value, hy_load(&into->b, room, NULL));
  }
  return hy_mapped(into->values, value);
}

/* Values are brought in before the statement that first needs them, and so under the same guards. */
static void import_into(Former *f, MlirOperation launch, MlirBlock block, HyMap *values) {
  HyOps statements = hy_statements(f->arena, block);
  HY_EACH (statement, statements) {
    HyOps users = hy_is_guard(*statement) ? (HyOps){0} : hy_collect(f->arena, *statement, NULL);
    HY_PUSH(f->arena, &users, *statement);
    HY_EACH (user, users)
      for (int i = 0; i < hy_operand_count(*user); i++) {
        Import into = {launch, hy_before(f->arena, *statement), values, LONGEST_RECOMPUTATION};
        mlirOperationSetOperand(*user, i, import(f, &into, hy_operand(*user, i)));
      }
    if (hy_is_guard(*statement))
      import_into(f, launch, hy_body(*statement), values);
  }
}

/* Limits on sizes may rest on the range of a value, which a copy that was loaded would not have. */
static MlirValue within_range_of(HyBuilder *b, MlirValue copy, MlirValue value) {
  HyRange range = mlirTypeIsAIndex(hy_type(value)) ? hy_value_range(value) : (HyRange){INT64_MIN, INT64_MAX};
  if (range.low > INT64_MIN)
    copy = hy_binary(b, HY_ARITH_MAXSI, copy, hy_index(b, range.low));
  return range.high < INT64_MAX ? hy_binary(b, HY_ARITH_MINSI, copy, hy_index(b, range.high)) : copy;
}

/* Gives `op`, and all inside it, a host value in place of a device value. */
static void fetch(Former *f, Run *run, MlirOperation op, MlirValue value) {
  if (!is_on_device(value))
    return;
  run->launch = HY_NO_OP;
  HyBuilder b = hy_before(f->arena, op);
  MlirValue fetched = within_range_of(&b, hy_load(&b, spill(f, value), NULL), value);
  HyOps users = hy_users(f->arena, value);
  HY_EACH (user, users)
    for (int i = 0; hy_contains(op, *user) && i < hy_operand_count(*user); i++)
      if (hy_same(hy_operand(*user, i), value))
        mlirOperationSetOperand(*user, i, fetched);
  hy_remark(op, "waits", "the host fetches a value, since the size of a temporary depends on tensor data");
}

static void fetch_operands(Former *f, Run *run, MlirOperation op) {
  for (int i = 0; i < hy_operand_count(op); i++)
    fetch(f, run, op, hy_operand(op, i));
}

/* Placing statements */

static MlirBlock open_guards(HyBuilder b, const Guard *guard) {
  if (!guard)
    return b.block;
  b = hy_at_end(b.arena, open_guards(b, guard->outer));
  return hy_open_guard(&b, guard->holds ? guard->condition : hy_not(&b, guard->condition)).block;
}

static void send_to_device(Former *f, Run *run, MlirOperation op, bool alone) {
  HyBuilder b = hy_before(f->arena, op);
  if (alone || !run->launch.ptr || run->length++ >= LONGEST_RUN) {
    run->launch = hy_launch(&b);
    run->work = open_guards(hy_at_end(f->arena, hy_body(run->launch)), run->guard);
    run->length = 0;
  }
  hy_insert(&b, run->launch);
  b = hy_at_end(f->arena, run->work);
  hy_insert(&b, op);
  if (alone)
    run->launch = HY_NO_OP;
}

static void place_block(Former *f, MlirBlock block, MlirOperation end, const Guard *guard);

static void keep_on_host(Former *f, Run *run, MlirOperation op) {
  run->launch = HY_NO_OP;
  fetch_operands(f, run, op);
  if (hy_is_loop(op) && (!hy_has_attr(op, HY_HOST) || hy_location_name(mlirOperationGetLocation(op))))
    hy_remark(op, "launches", "each iteration launches the loops inside it");
  for (int region = 0; region < hy_region_count(op) && hy_block(op, region).ptr; region++) {
    MlirOperation end = mlirBlockGetTerminator(hy_block(op, region));
    place_block(f, hy_block(op, region), end, run->guard);
    fetch_operands(f, run, end);
  }
}

/* Ranges that failed their test run in order, in one block. That is queued either way, so it joins the test's launch.
 */
static void join_ordered_copy(Former *f, Run *run, MlirOperation branch) {
  HyBuilder b = hy_before(f->arena, branch);
  MlirOperation failed = hy_definer(hy_not(&b, hy_operand(branch, 0)));
  MlirOperation ordered = hy_if(&b, hy_result(failed), (HyTypeSpan){0}, false);
  b = hy_at_end(f->arena, hy_body(ordered));
  hy_move_block(&b, hy_block(branch, 1));
  send_to_device(f, run, failed, false);
  send_to_device(f, run, ordered, false);
}

static bool has_ordered_copy(HyArena *arena, MlirOperation branch) {
  HyOps statements =
      hy_has_attr(branch, HY_APART) && hy_block(branch, 1).ptr ? hy_statements(arena, hy_block(branch, 1)) : (HyOps){0};
  return statements.count == 1 && hy_has_attr(statements.items[0], HY_OWN_LAUNCH) &&
         !hy_band_from(arena, statements.items[0]).count;
}

static void turn_into_guards(Former *f, Run *run, MlirOperation branch) {
  if (run->launch.ptr && has_ordered_copy(f->arena, branch))
    join_ordered_copy(f, run, branch);
  run->launch = HY_NO_OP;
  for (int arm = 0; arm < 2 && hy_block(branch, arm).ptr; arm++)
    place_block(f, hy_block(branch, arm), branch, &(Guard){hy_operand(branch, 0), arm == 0, run->guard});
  hy_erase(branch);
}

static bool asks_for_launch(MlirOperation op) {
  return hy_has_attr(op, HY_OWN_LAUNCH) || hy_has_attr(op, HY_THREADS);
}

static bool holds_marked_loop(HyArena *arena, MlirOperation op) {
  HyOps loops = hy_collect(arena, op, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    if (asks_for_launch(*loop) || hy_has_attr(*loop, HY_HOST))
      return true;
  return false;
}

/* The host cannot declare a temporary under a guard unless its size is known without the guard. */
static bool has_guarded_sizes(HyArena *arena, MlirOperation branch) {
  HyOps temporaries = hy_collect(arena, branch, HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries)
    for (int i = 0; i < hy_operand_count(*temporary); i++)
      if (hy_defined_in(hy_operand(*temporary, i), branch))
        return true;
  return false;
}

/* A size that the device computed before `op` is computed again inside it, from the values that will be fetched. */
static void respell_sizes(HyArena *arena, MlirOperation op) {
  HyOps temporaries = hy_collect(arena, op, HY_MEMREF_ALLOCA);
  HY_EACH (temporary, temporaries)
    for (int i = 0; i < hy_operand_count(*temporary); i++) {
      MlirValue size = hy_operand(*temporary, i);
      HyBuilder b = hy_before(arena, *temporary);
      if (is_on_device(size))
        mlirOperationSetOperand(*temporary, i, hy_linear_value(&b, hy_linear_exact(arena, size)));
    }
}

static void place_region(Former *f, Run *run, MlirOperation op) {
  respell_sizes(f->arena, op);
  HyValues sizes = {0};
  if (!hy_find_size_values(f->arena, op, &sizes)) {
    keep_on_host(f, run, op);
    return;
  }
  HY_EACH (size, sizes)
    fetch(f, run, op, *size);
  bool is_known = has_host_operands(op);
  /* The host cannot run a loop whose bounds were loaded, whatever its mark. */
  bool stays = is_known && hy_has_attr(op, HY_HOST);
  if (!stays && (asks_for_launch(op) || (hy_has_attr(op, HY_HOST) && hy_band_from(f->arena, op).count)))
    send_to_device(f, run, op, true);
  else if (!stays && (hy_result_count(op) || (!is_known && hy_is_loop(op)) || !holds_marked_loop(f->arena, op)))
    send_to_device(f, run, op, false);
  else if (is_known || has_guarded_sizes(f->arena, op))
    keep_on_host(f, run, op);
  else
    turn_into_guards(f, run, op);
}

static void place_block(Former *f, MlirBlock block, MlirOperation end, const Guard *guard) {
  Run run = {end, guard};
  HyOps statements = hy_statements(f->arena, block);
  HyBuilder b = hy_before(f->arena, end);
  HY_EACH (op, statements) {
    hy_insert(&b, *op);
    if (hy_is(*op, HY_MEMREF_ALLOCA) || hy_is(*op, HY_HYBRID_OUTPUT_TENSOR))
      fetch_operands(f, &run, *op);
    else if (needs_no_device(f->arena, *op) && (!guard || hy_is_speculatable(*op)))
      continue;
    else if (hy_region_count(*op))
      place_region(f, &run, *op);
    else
      send_to_device(f, &run, *op, false);
  }
}

static const char *launches(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation function = step->function;
  if (hy_require_no_launches(step))
    return "the launches have been formed already";
  /* The pass that applies a schedule serves CPUs too, and so does not ask for this dialect. */
  mlirDialectHandleLoadDialect(mlirGetDialectHandle__gpu__(), mlirOperationGetContext(function));
  Former former = {arena};
  place_block(&former, hy_body(function), mlirBlockGetTerminator(hy_body(function)), NULL);
  HyOps formed = hy_collect(arena, function, HY_GPU_LAUNCH);
  HY_EACH (launch, formed)
    import_into(&former, *launch, hy_body(*launch), &(HyMap){0});
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    hy_remove_attr(*loop, HY_OWN_LAUNCH);
  return NULL;
}

const HyStepKind hy_launches_step = {"launches", "", "", HY_GPU_ONLY, launches};
