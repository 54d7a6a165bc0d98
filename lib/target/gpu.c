#include "target/gpu.h"

#include "ir/diagnostics.h"

#include <string.h>

#define KIB(count) ((count) * INT64_C(1024))

/* Only these names reach LLVM, for which an unknown one is a fatal error. */
static const HyGpu models[] = {
    {"sm_75", 75, 70, 68, 1024, KIB(64), KIB(64), false, false},
    {"sm_80", 80, 70, 108, 2048, KIB(164), KIB(163), true, true},
    {"sm_86", 86, 71, 84, 1536, KIB(100), KIB(99), true, true},
    {"sm_87", 87, 74, 16, 1536, KIB(164), KIB(163), true, true},
    {"sm_89", 89, 78, 128, 1536, KIB(100), KIB(99), true, true},
    {"sm_90", 90, 78, 132, 2048, KIB(228), KIB(227), true, true},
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
  /* Some later devices have no more shared memory than sm_89. */
  if (capability > models[HY_COUNT(models) - 1].capability && capability / 10 != 10)
    capability = 89;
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

bool hy_gpu_of(MlirOperation op, HyGpu *gpu) {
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
