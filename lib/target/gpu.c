#include "target/gpu.h"

#include "ir/diagnostics.h"
#include "support/numbers.h"
#include "target/machine.h"

#include <string.h>

/* What no architecture differs in yet. */
#define USUAL                                                                                                          \
  .grid_blocks = HY_MAX_GRID_X, .block_threads = 256, .launch_work = 100000, .nest_work = 2048, .spread_trips = 8,     \
  .chunk_trips = 8192, .atomic_trips = 64, .copy_updates = 2048, .shortest_side = 8, .tile_side = 64,                  \
  .tile_depth = 16, .short_row = 64, .flight_bytes = 128, .own_bytes = 2048, .team_bytes = 32 * 1024,                  \
  .scratch_bytes = 1 << 30

#define KIB 1024

/* Only these names reach LLVM, for which an unknown one is a fatal error. */
static const HyGpu models[] = {
    {"sm_75", 75, 70, false, false, false, false, 64 * KIB, 68, 1024, 64 * KIB, USUAL},
    {"sm_80", 80, 70, true, true, false, false, 163 * KIB, 108, 2048, 164 * KIB, USUAL},
    {"sm_86", 86, 71, true, true, false, false, 99 * KIB, 84, 1536, 100 * KIB, USUAL},
    {"sm_87", 87, 74, true, true, false, false, 163 * KIB, 16, 1536, 164 * KIB, USUAL},
    {"sm_89", 89, 78, true, true, false, false, 99 * KIB, 128, 1536, 100 * KIB, USUAL},
    {"sm_90", 90, 78, true, true, true, true, 227 * KIB, 132, 2048, 228 * KIB, USUAL},
    {"sm_100", 100, 86, true, true, true, false, 227 * KIB, 148, 2048, 228 * KIB, USUAL},
    {"sm_120", 120, 87, true, true, true, false, 99 * KIB, 170, 1536, 100 * KIB, USUAL},
};

#define FIELD(member) HY_MACHINE_FIELD(HyGpu, member)
static const HyMachineField fields[] = {
    FIELD(shared_bytes),    FIELD(multiprocessor_shared_bytes),
    FIELD(multiprocessors), FIELD(multiprocessor_threads),
    FIELD(grid_blocks),     FIELD(block_threads),
    FIELD(launch_work),     FIELD(nest_work),
    FIELD(spread_trips),    FIELD(chunk_trips),
    FIELD(atomic_trips),    FIELD(copy_updates),
    FIELD(shortest_side),   FIELD(tile_side),
    FIELD(tile_depth),      FIELD(short_row),
    FIELD(flight_bytes),    FIELD(own_bytes),
    FIELD(team_bytes),      FIELD(scratch_bytes),
};

bool hy_gpu_named(const char *name, HyGpu *gpu) {
  for (int i = 0; i < HY_COUNT(models); i++) {
    if (strcmp(models[i].name, name) == 0) {
      *gpu = models[i];
      return true;
    }
  }
  return false;
}

const char *hy_gpu_name_for(int capability) {
  for (int i = HY_COUNT(models) - 1; i >= 0; i--)
    if (models[i].capability <= capability)
      return models[i].name;
  return NULL;
}

bool hy_targets_gpu(MlirOperation op) {
  MlirOperation module = hy_enclosing(op, HY_BUILTIN_MODULE);
  return module.ptr && hy_has_attr(module, HY_ATTR_GPU);
}

bool hy_is_device_code(MlirOperation op) {
  for (op = hy_parent(op); op.ptr; op = hy_parent(op))
    if (hy_is(op, HY_GPU_LAUNCH) || hy_is(op, HY_GPU_MODULE))
      return true;
  return false;
}

static bool find_model(MlirOperation op, HyGpu *gpu) {
  if (!hy_targets_gpu(op))
    return hy_gpu_named(HY_DEFAULT_GPU, gpu);
  MlirOperation module = hy_enclosing(op, HY_BUILTIN_MODULE);
  if (!mlirAttributeIsAString(hy_attr(module, HY_ATTR_GPU))) {
    hy_error(mlirOperationGetLocation(module), "'hybrid.gpu' must be a string");
    return false;
  }
  const char *name = hy_text_attr(module, HY_ATTR_GPU);
  if (hy_gpu_named(name, gpu))
    return true;
  HyArena arena = {0};
  const char *names = models[0].name;
  for (int i = 1; i < HY_COUNT(models); i++)
    names = hy_format(&arena, "%s, %s", names, models[i].name);
  hy_error(mlirOperationGetLocation(module), "unknown GPU architecture '%s'; the known ones are %s", name, names);
  hy_arena_free(&arena);
  return false;
}

void hy_make_portable(HyGpu *gpu) {
  gpu->bulk_copies = gpu->warp_group_products = false;
  for (int i = 0; i < HY_COUNT(models); i++)
    if (models[i].capability >= gpu->capability)
      gpu->shared_bytes = (int)hy_min(gpu->shared_bytes, models[i].shared_bytes);
}

bool hy_gpu_of(MlirOperation op, HyGpu *gpu) {
  if (!find_model(op, gpu))
    return false;
  int most_shared = gpu->shared_bytes;
  if (!hy_adjust_from(op, HY_ATTR_DEVICE, fields, HY_COUNT(fields), gpu) ||
      !hy_adjust_machine(op, fields, HY_COUNT(fields), gpu))
    return false;
  gpu->shared_bytes = (int)hy_min(gpu->shared_bytes, most_shared);
  if (hy_targets_gpu(op) && hy_has_attr(hy_enclosing(op, HY_BUILTIN_MODULE), HY_ATTR_PORTABLE))
    hy_make_portable(gpu);
  return true;
}
