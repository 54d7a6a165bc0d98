/* Needs: loads that hand-written IR has marked with how many loops out their copy is to be made.
 * Leaves: the step `pack` taken for each.
 *
 *   for i:                                              for k: copy[k] = b[k]
 *     for k: ... b[k]  {hybrid.pack = 2}          =>    for i: for k: ... copy[k]
 */
#include "schedule/plan/cpu/packing.h"

#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "pipeline/passes.h"
#include "schedule/marks.h"
#include "schedule/plan/propose.h"
#include "schedule/steps/cpu/pack.h"

/* True if the loop around `root` is a recurrence that would make the same copy at each step. */
static bool serves_every_step(HyArena *arena, const HyAccess *load, MlirOperation root) {
  MlirOperation steps = hy_parent(root);
  HyOps loops = hy_loops_around(arena, load->op, root);
  HY_EACH (loop, loops)
    if (hy_bounds_use(hy_bounds(arena, *loop), hy_variable(steps)))
      return false;
  return !hy_address_uses(load, hy_variable(steps)) && !hy_defined_in(load->tensor, steps) &&
         !hy_is_written_in(arena, load->tensor, steps) && hy_known_in_range(arena, load) &&
         hy_dependences(arena, steps, steps).carry == HY_SEQUENTIAL;
}

bool hy_propose_packing(HyArena *arena, MlirOperation load, int64_t distance) {
  HyOps around = hy_loops_around(arena, load, HY_NO_OP);
  HyAccess access;
  if (distance < 1 || distance > around.count || !hy_access_of(arena, load, &access))
    return false;
  MlirOperation root = around.items[around.count - distance];
  while (hy_is_loop(hy_parent(root)) && serves_every_step(arena, &access, root))
    root = hy_parent(root);
  const char *name = hy_packing_name(arena, access.tensor);
  HyAccesses loads = hy_loads_called(arena, root, name);
  int position = 0;
  while (position < loads.count && loads.items[position].op.ptr != load.ptr)
    position++;
  HyStepOperands operands = HY_OPERANDS({root}, {.word = name}, {.number = position + 1});
  operands.count -= loads.count == 1;
  return position < loads.count && hy_propose(arena, root, &hy_pack_step, operands).taken;
}

static bool pack_marked(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyAccesses accesses = hy_accesses_in(arena, function);
  HyOps marked = {0};
  HY_EACH (access, accesses)
    if (!access->writes && hy_has_attr(access->op, HY_PACK))
      HY_PUSH(arena, &marked, access->op);
  HY_EACH (load, marked) {
    int64_t distance = hy_int_attr(*load, HY_PACK, 0);
    hy_remove_attr(*load, HY_PACK);
    changed |= hy_propose_packing(arena, *load, distance);
  }
  return changed;
}

HY_PLAN_PASS(hy_cpu_pack, "hybrid-cpu-pack", "Copy marked operands into dense temporaries", pack_marked, false);
