/* Needs: launches. Leaves: each maths function of sizes and parameters on the host, and each other one that only
 * launches use on the device.
 *
 * The host's last bits differ from the device's, so the side must not depend on the schedule. The front end folds a
 * function of sizes and parameters with the host's C library when the kernel is specialised, which settles its side.
 *
 *   %0 = math.exp %t                             %1 = math.exp %p {hybrid.uniform}
 *   gpu.launch {                           =>    gpu.launch {
 *     %1 = math.exp %p {hybrid.uniform}            %0 = math.exp %t
 */
#include "ir/access.h"
#include "passes/gpu/lower/passes.h"
#include "passes/lower/passes.h"
#include "support/map.h"

enum { MOST_VISITS = 1000 };

static bool can_leave(MlirValue value, MlirOperation launch, int *budget) {
  if (!hy_defined_in(value, launch))
    return true;
  MlirOperation op = hy_definer(value);
  bool can = op.ptr && hy_is_speculatable(op) && !mlirTypeIsAVector(hy_type(value)) && --*budget > 0;
  for (int i = 0; can && i < hy_operand_count(op); i++)
    can = can_leave(hy_operand(op, i), launch, budget);
  return can;
}

static void move_before(HyBuilder *host, MlirValue value, MlirOperation launch) {
  if (!hy_defined_in(value, launch))
    return;
  MlirOperation op = hy_definer(value);
  for (int i = 0; i < hy_operand_count(op); i++)
    move_before(host, hy_operand(op, i), launch);
  hy_insert(host, op);
}

static void hoist_uniform(HyArena *arena, MlirOperation launch) {
  HyBuilder host = hy_before(arena, launch);
  HyOps ops = hy_collect(arena, launch, NULL);
  HY_EACH (op, ops)
    if (hy_has_attr(*op, "hybrid.uniform") && hy_result_count(*op) == 1 &&
        can_leave(hy_result(*op), launch, &(int){MOST_VISITS}))
      move_before(&host, hy_result(*op), launch);
}

/* The host's other maths functions and what it computes from them, in order. */
static HyOps misplaced_operations(HyArena *arena, MlirOperation module) {
  HyOps found = {0};
  HyMap results = {0};
  HyOps ops = hy_collect(arena, module, NULL);
  HY_EACH (op, ops) {
    if (hy_result_count(*op) != 1 || !hy_is_speculatable(*op) || hy_enclosing(*op, "gpu.launch").ptr ||
        hy_has_attr(*op, "hybrid.uniform"))
      continue;
    bool is_misplaced = hy_is_approximate(*op);
    for (int i = 0; i < hy_operand_count(*op); i++)
      is_misplaced |= hy_map_get(&results, hy_operand(*op, i).ptr) != NULL;
    if (!is_misplaced)
      continue;
    hy_map_put(arena, &results, hy_result(*op).ptr, op->ptr);
    HY_PUSH(arena, &found, *op);
  }
  return found;
}

/* A value that the host uses too stays, since a size or a check there must agree with the device. */
static void sink(HyArena *arena, MlirOperation op) {
  HyOps users = hy_users(arena, hy_result(op));
  HY_EACH (user, users)
    if (hy_is(*user, "gpu.launch") || !hy_enclosing(*user, "gpu.launch").ptr)
      return;
  HyMap copies = {0};
  HY_EACH (user, users) {
    MlirOperation launch = hy_enclosing(*user, "gpu.launch");
    MlirOperation copy = {hy_map_get(&copies, launch.ptr)};
    if (!copy.ptr) {
      HyBuilder device = hy_at_start(arena, hy_body(launch));
      copy = mlirOperationClone(op);
      hy_insert(&device, copy);
      hy_map_put(arena, &copies, launch.ptr, copy.ptr);
    }
    for (int i = 0; i < hy_operand_count(*user); i++)
      if (hy_same(hy_operand(*user, i), hy_result(op)))
        mlirOperationSetOperand(*user, i, hy_result(copy));
  }
  hy_erase(op);
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps launches = hy_collect(arena, module, "gpu.launch");
  HY_EACH (launch, launches)
    hoist_uniform(arena, *launch);
  for (HyOps ops = misplaced_operations(arena, module); ops.count;)
    sink(arena, ops.items[--ops.count]);
  return true;
}

const HyPass hy_gpu_place_maths = {.name = "hybrid-gpu-place-maths",
                                   .summary = "Give each maths function one side, the host or the device",
                                   .anchor = "builtin.module",
                                   .run = run};
