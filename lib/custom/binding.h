/* What the Python extension needs for Custom operators beyond the public API. It may change in any release. */
#ifndef HY_CUSTOM_BINDING_H
#define HY_CUSTOM_BINDING_H

#include <hybrid/hybrid.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the file of the function's library shows. */
typedef enum HyGpuUse { HY_NEVER_USES_GPU, HY_MAY_USE_GPU, HY_USES_GPU } HyGpuUse;

HYBRID_API HyGpuUse hybrid_private_aot_gpu_use(const hybrid_aot *aot);
/* The tensors past the inputs then start each run as zeros, and are checked if CUDA may have failed unseen. */
HYBRID_API void hybrid_private_aot_set_inputs(hybrid_aot_instance *instance, size_t input_count);

/* As hybrid_dtype_name and hybrid_dtype_from_name, with the complex types too: users' code may take any of them. */
HYBRID_API const char *hybrid_private_foreign_dtype_name(DLDataType dtype);
HYBRID_API bool hybrid_private_foreign_dtype_from_name(const char *name, DLDataType *dtype);

typedef struct HyJuliaFunction {
  const char *path, *module, *name;
} HyJuliaFunction;

/* Calls it with C-contiguous tensors on the CPU, of which those past the inputs are outputs. Julia starts at the first
 * call, and serves one at a time. */
HYBRID_API hybrid_status hybrid_private_julia_run(HyJuliaFunction function, const DLTensor *tensors, size_t input_count,
                                                  size_t count);

/* For an aot function of ours that MindSpore calls: an integer attribute from its AotExtra, under a short name, and the
 * one way to give it an error's text. Both may throw. */
HYBRID_API int64_t hybrid_private_foreign_attribute(void *extra, const char *name);
HYBRID_API __attribute__((noreturn)) void hybrid_private_throw(const char *message);

#ifdef __cplusplus
}
#endif

#endif
