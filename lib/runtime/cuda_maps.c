/* Tensor maps. The driver encodes them on the host, and a launch or a graph takes its own copy. */
#include "runtime/cuda_call.h"

enum { KEPT_MAPS = 16 };

typedef struct Kept {
  HyCudaLayout layout;
  const HyCudaDevice *gpu;
  uint64_t bits[sizeof(HyCuTensorMap) / sizeof(uint64_t)];
} Kept;

/* A framework's allocator hands the same addresses out again, so most calls repeat an earlier map. */
static _Thread_local Kept kept[KEPT_MAPS];
static _Thread_local unsigned next_kept;

static size_t used_bytes(const HyCudaLayout *layout) {
  return offsetof(HyCudaLayout, axes) + (size_t)layout->rank * sizeof(HyCudaAxis);
}

static bool encode(HyCudaCall *call, const HyCudaLayout *layout, HyCuTensorMap *map) {
  static const unsigned types[] = {[1] = HY_CU_TENSOR_MAP_DATA_TYPE_UINT8,
                                   [2] = HY_CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                   [4] = HY_CU_TENSOR_MAP_DATA_TYPE_UINT32,
                                   [8] = HY_CU_TENSOR_MAP_DATA_TYPE_UINT64};
  static const unsigned swizzles[] = {[0] = HY_CU_TENSOR_MAP_SWIZZLE_NONE,
                                      [1] = HY_CU_TENSOR_MAP_SWIZZLE_32B,
                                      [2] = HY_CU_TENSOR_MAP_SWIZZLE_64B,
                                      [4] = HY_CU_TENSOR_MAP_SWIZZLE_128B};
  uint64_t sizes[HY_CUDA_MAP_RANK], strides[HY_CUDA_MAP_RANK];
  uint32_t box[HY_CUDA_MAP_RANK], steps[HY_CUDA_MAP_RANK];
  *map = (HyCuTensorMap){0};
  for (int i = 0; i < layout->rank; i++) {
    const HyCudaAxis *axis = &layout->axes[i];
    if (axis->size == 0)
      return true;
    if (axis->size > INT32_MAX)
      return hy_cuda_refuse(&call->error, "bulk copies need sizes of at most 2147483647");
    sizes[i] = (uint64_t)axis->size;
    strides[i] = (uint64_t)(axis->stride * layout->element_bytes);
    box[i] = (uint32_t)axis->box;
    steps[i] = (uint32_t)axis->step;
  }
  return HY_CUDA_TRY(call->gpu->driver, &call->error, cuTensorMapEncodeTiled, (struct CUtensorMap_st *)map,
                     types[layout->element_bytes], (unsigned)layout->rank, layout->data, sizes, strides + 1, box, steps,
                     HY_CU_TENSOR_MAP_INTERLEAVE_NONE, swizzles[layout->swizzle_bytes / 32],
                     HY_CU_TENSOR_MAP_L2_PROMOTION_L2_128B, HY_CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

void hy_cuda_map_tensor(HyCudaCall *call, const HyCudaLayout *layout, HyCuTensorMap *map) {
  for (const Kept *each = kept; each < kept + KEPT_MAPS; each++) {
    if (each->layout.data == layout->data && each->gpu == call->gpu &&
        __builtin_memcmp(&each->layout, layout, used_bytes(layout)) == 0) {
      __builtin_memcpy(map, each->bits, sizeof *map);
      return;
    }
  }
  if (encode(call, layout, map)) {
    Kept *oldest = &kept[next_kept++ % KEPT_MAPS];
    oldest->gpu = call->gpu;
    __builtin_memcpy(&oldest->layout, layout, used_bytes(layout));
    __builtin_memcpy(oldest->bits, map, sizeof *map);
  }
  hy_cuda_stop_on_error(call);
}
