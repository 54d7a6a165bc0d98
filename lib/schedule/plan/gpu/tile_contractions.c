/* Needs: launches of one thread, with each contraction directly under its band.
 * Leaves: those mapped, a tile for each block, on tensor cores where they compute the same thing. */
#include "ir/clone.h"
#include "rewrite/promote.h"
#include "rewrite/tidy.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/fill.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/tile.h"
#include "schedule/plan/gpu/passes.h"

static MlirOperation depth_of(HyArena *arena, HyOps band) {
  HyOps loops = band.count > 1 ? hy_child_loops(arena, hy_innermost(band)) : (HyOps){0};
  return loops.count == 1 ? loops.items[0] : HY_NO_OP;
}

/* Reading changes the nest, so a copy waits beside it in case it is no contraction. */
static void tile(HyArena *arena, MlirOperation launch, HyOps band) {
  HyBuilder b = hy_after(arena, band.items[0]);
  MlirOperation original = hy_clone(&b, band.items[0], &(HyMap){0});
  bool is_free =
      !hy_promote_inside(arena, hy_innermost(band)) || hy_band_from(arena, band.items[0]).count >= band.count;
  HyContraction contraction;
  if (is_free && hy_fill_triangles(arena, band) && hy_read_contraction(arena, launch, band, &contraction) &&
      (hy_tile_for_tensor_cores(arena, &contraction) || hy_tile_in_registers(arena, &contraction)))
    hy_erase(original);
  hy_erase(band.items[0]);
  hy_hoist_shared(arena, launch);
}

static bool tile_contractions(HyArena *arena, MlirOperation function) {
  bool changed = false;
  HyOps launches = hy_unmapped_launches(arena, function);
  HY_EACH (launch, launches) {
    HyOps band = hy_band_of(arena, *launch);
    if (depth_of(arena, band).ptr) {
      tile(arena, *launch, band);
      changed = true;
    }
  }
  return changed;
}

HY_EDIT_PASS(hy_gpu_tile_contractions, "hybrid-gpu-tile-contractions",
             "Give contractions tiles in shared memory and in registers", tile_contractions, true);
