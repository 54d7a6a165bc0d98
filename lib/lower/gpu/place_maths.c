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
#include "ir/clone.h"
#include "lower/common/passes.h"
#include "lower/gpu/passes.h"
#include "support/map.h"

enum { MOST_VISITS = 1000 };

/* A check that gives a value back stays on the device, and the host takes that value unchecked. */
static MlirValue unguarded(MlirValue value) {
  while (hy_is(hy_definer(value), HY_HYBRID_CHECK))
    value = hy_operand(hy_definer(value), 1 + (int)mlirOpResultGetResultNumber(value));
  return value;
}

static bool can_leave(MlirValue value, MlirOperation launch, int *budget) {
  value = unguarded(value);
  if (!hy_defined_in(value, launch))
    return true;
  MlirOperation op = hy_definer(value);
  bool can = op.ptr && hy_is_pure(op) && !hy_is(op, HY_HYBRID_CHECK_INDEX) && hy_result_count(op) == 1 &&
             !hy_is_vector(value) && --*budget > 0;
  for (int i = 0; can && i < hy_operand_count(op); i++)
    can = can_leave(hy_operand(op, i), launch, budget);
  return can;
}

/* The host divides where the device may not have, so it divides by 1 where it would trap. Nothing uses that result. */
static void defuse_division(HyArena *arena, MlirOperation op) {
  HyBuilder b = hy_before(arena, op);
  MlirValue divisor = hy_operand(op, 1);
  MlirType type = hy_type(divisor);
  MlirValue traps = hy_cmpi(&b, HY_EQ, divisor, hy_zero(&b, type));
  if (!hy_is(op, HY_ARITH_DIVUI) && !hy_is(op, HY_ARITH_REMUI) && !hy_is(op, HY_ARITH_CEILDIVUI)) {
    MlirValue least = hy_binary(&b, HY_ARITH_SHLI, hy_int(&b, type, 1), hy_int(&b, type, hy_bits(type) - 1));
    MlirValue is_least = hy_cmpi(&b, HY_EQ, hy_operand(op, 0), least);
    MlirValue overflows = hy_binary(&b, HY_ARITH_ANDI, is_least, hy_cmpi(&b, HY_EQ, divisor, hy_int(&b, type, -1)));
    traps = hy_binary(&b, HY_ARITH_ORI, traps, overflows);
  }
  mlirOperationSetOperand(op, 1, hy_select(&b, traps, hy_int(&b, type, 1), divisor));
}

static MlirValue copy_to_host(HyBuilder *host, MlirValue value, MlirOperation launch, HyMap *copies) {
  MlirValue source = hy_mapped(copies, unguarded(value));
  if (!hy_defined_in(source, launch))
    return source;
  MlirOperation op = hy_definer(source);
  for (int i = 0; i < hy_operand_count(op); i++)
    hy_map_value(host->arena, copies, hy_operand(op, i), copy_to_host(host, hy_operand(op, i), launch, copies));
  MlirOperation copy = hy_clone(host, op, copies);
  if (!hy_is_speculatable(copy))
    defuse_division(host->arena, copy);
  return hy_result(copy);
}

static void hoist_uniform(HyArena *arena, MlirOperation launch) {
  HyBuilder host = hy_before(arena, launch);
  HyOps ops = hy_collect(arena, launch, NULL);
  HY_EACH (op, ops)
    if (hy_has_attr(*op, HY_ATTR_UNIFORM) && hy_result_count(*op) == 1 &&
        can_leave(hy_result(*op), launch, &(int){MOST_VISITS}))
      hy_replace(*op, copy_to_host(&host, hy_result(*op), launch, &(HyMap){0}));
}

/* The host's other maths functions and what it computes from them, in order. */
static HyOps misplaced_operations(HyArena *arena, MlirOperation module) {
  HyOps found = {0};
  HyMap results = {0};
  HyOps ops = hy_collect(arena, module, NULL);
  HY_EACH (op, ops) {
    if (hy_result_count(*op) != 1 || !hy_is_speculatable(*op) || hy_enclosing(*op, HY_GPU_LAUNCH).ptr ||
        hy_has_attr(*op, HY_ATTR_UNIFORM))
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
    if (hy_is(*user, HY_GPU_LAUNCH) || !hy_enclosing(*user, HY_GPU_LAUNCH).ptr)
      return;
  HyMap copies = {0};
  HY_EACH (user, users) {
    MlirOperation launch = hy_enclosing(*user, HY_GPU_LAUNCH);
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
  HyOps launches = hy_collect(arena, module, HY_GPU_LAUNCH);
  HY_EACH (launch, launches)
    hoist_uniform(arena, *launch);
  for (HyOps ops = misplaced_operations(arena, module); ops.count;)
    sink(arena, ops.items[--ops.count]);
  return true;
}

const HyPass hy_gpu_place_maths = {.name = "hybrid-gpu-place-maths",
                                   .summary = "Give each maths function one side, the host or the device",
                                   .anchor = HY_BUILTIN_MODULE,
                                   .run = run};
