/* Needs: launches of one thread.
 * Leaves: atomic updates wherever they turn a loop that scatters into part of a band that would otherwise be too
 * narrow. The launch touches such a tensor in no other way, so later passes need not order them. */
#include "ir/diagnostics.h"
#include "rewrite/tidy.h"
#include "schedule/gpu/atomics.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/launch.h"
#include "schedule/plan/gpu/passes.h"

static bool use_atomics(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps launches = hy_unmapped_launches(arena, function);
  HY_EACH (launch, launches) {
    HyOps band = hy_atomic_band_from(arena, hy_nest_of(arena, *launch));
    HY_EACH (loop, band) {
      HyDependences dependences = hy_dependences(arena, *loop, *loop);
      HY_EACH (reduction, dependences.reductions) {
        MlirValue tensor = reduction->update.store.tensor;
        hy_remark(*loop, "atomic", "it updates '%s' atomically", hy_tensor_name(arena, tensor));
        hy_make_atomic(arena, tensor, *loop);
        changed = true;
      }
    }
  }
  return changed;
}

HY_EDIT_PASS(hy_gpu_use_atomics, "hybrid-gpu-use-atomics", "Let loops that scatter run in parallel", use_atomics, true);
