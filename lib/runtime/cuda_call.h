/* Calls of code that was compiled for a GPU. Its host part is a HyEntry, which calls back here to launch. */
#ifndef HY_RUNTIME_CUDA_CALL_H
#define HY_RUNTIME_CUDA_CALL_H

#include "runtime/abi.h"
#include "runtime/cuda_driver.h"

enum { HY_CUDA_PARAMETER_BYTES = 4096, HY_CUDA_MAP_RANK = 5 };

/* The constant that an object for a GPU defines beside its entries. */
#define HY_CUDA_CODE_SYMBOL "hybrid_cuda_code"

/* What a GPU must have to run some code, beyond the static shared memory that all have. */
typedef struct HyCudaNeeds {
  int32_t capability;
  int32_t shared_bytes;
  bool is_exact; /* A later architecture will not do. */
  bool has_tensor_maps;
} HyCudaNeeds;

typedef struct HyCudaKernel {
  int32_t name;
  int32_t shared_bytes; /* Dynamic. */
  int32_t tensor_maps;  /* Its last arguments, whose cells hold their addresses. */
} HyCudaKernel;

/* Text follows the kernels, and is named by its offset from the start of this struct. */
typedef struct HyCudaCode {
  HyCudaNeeds needs;
  bool has_checks;
  bool has_guards;    /* Some kernel reads the flag. */
  int32_t sites, ptx; /* The sites are as in HyCall. */
  int32_t kernel_count;
  HyCudaKernel kernels[];
} HyCudaCode;

/* A tensor and the box that one bulk copy moves. Strides count elements, and the first is 1. */
typedef struct HyCudaAxis {
  int64_t size, stride, box, step;
} HyCudaAxis;

typedef struct HyCudaLayout {
  void *data;
  int64_t rank, element_bytes, swizzle_bytes;
  HyCudaAxis axes[HY_CUDA_MAP_RANK];
} HyCudaLayout;

/* Where a kernel describes its fault: host memory that the device can write. */
typedef struct HyCudaRecord {
  __int128 values[HY_FAULT_VALUES];
  int64_t site; /* 0, or one more than an offset into the sites. */
} HyCudaRecord;

/* A kernel's argument, in the first bytes. */
typedef struct HyCudaCell {
  __int128 bits;
} HyCudaCell;

/* What one HyCudaCode has on each device. It starts zeroed. */
typedef struct HyCudaState {
  struct HyCudaModule *_Atomic modules[HY_CUDA_DEVICES];
} HyCudaState;

/* As hybrid_allocator. With no functions, it is the device's pool. */
typedef struct HyCudaAllocator {
  void *(*allocate)(void *user, size_t bytes);
  void (*release)(void *user, void *memory, size_t bytes);
  void *user;
  bool serves_graphs;
} HyCudaAllocator;

typedef struct HyCudaTemporary {
  HyCuAddress address;
  size_t bytes;
} HyCudaTemporary;

typedef struct HyCudaCall {
  HyCall call; /* If `error` is set, its site says nothing more. */
  /* The caller sets these and `call.stop`, and leaves the rest zero. */
  const HyCudaCode *code;
  HyCudaState *state;
  int device;
  void *stream;
  bool defers_checks;
  HyCudaAllocator allocator;

  HyCudaError error;
  HyCudaDevice *gpu;
  struct HyCudaModule *module;
  struct HyCudaMailbox *mailbox;
  HyCuAddress flag; /* A word of the device's memory, which the first thread to fail sets. */
  HyCuAddress log;  /* Of what kernels print, or 0. It ends at the first record that is still zeros. */
  bool is_capturing;
  bool is_first_to_defer; /* Its mailbox is new, and serves all later calls of the code that do not wait. */
  HyCudaTemporary *temporaries;
  int temporary_count, temporary_capacity;
} HyCudaCall;

/* NULL if the GPU can run such code; otherwise a sentence that says why not. */
const char *hy_cuda_lack(const HyCudaDevice *gpu, HyCudaNeeds needs);

/* Whether HYBRID_CHECKS defers every kernel's checks. False if its value has no meaning. */
bool hy_cuda_read_checks(bool *defers);

/* Queues the work on the stream. It waits only to learn the outcome of checks that are not deferred. A fault that an
 * earlier call deferred is reported instead of running. Afterwards `call.site` is NULL if all is well. */
void hy_cuda_run(HyCudaCall *call, HyEntry *entry, HySlot *slots);

/* Moves a deferred fault of that code to `call`, if one has arrived from any device. It never waits. */
bool hy_cuda_take_deferred(const HyCudaCode *code, HyCudaState *state, HyCall *call);

/* The same from one mailbox, with a copy of its code's sites. */
bool hy_cuda_take_fault(const char *sites, struct HyCudaMailbox *mailbox, HyCall *call);

/* No call may be running. Code that a graph has captured stays loaded. */
void hy_cuda_unload(HyCudaState *state);

/* Makes host code return at its next look at the call, if there is an error. */
void hy_cuda_stop_on_error(HyCudaCall *call);

/* What host code calls. */
void hy_cuda_launch(HyCudaCall *call, int64_t kernel, int64_t blocks, int64_t threads, HyCudaCell *cells,
                    int64_t count);
/* Uninitialised memory on the device, or NULL. */
void *hy_cuda_acquire(HyCudaCall *call, uint64_t bytes);
/* Releases the newest temporary. */
void hy_cuda_release(HyCudaCall *call);
/* Waits for the stream, and copies from the device unless a kernel has failed. */
void hy_cuda_fetch(HyCudaCall *call, void *to, const void *from, uint64_t bytes);
/* Room on the device for HY_GPU_RECORDS records, which are printed when the call ends. It must then wait. */
void *hy_cuda_open_log(HyCudaCall *call);
/* Describes a tensor for bulk copies. It reads only the layout's first `rank` axes. */
void hy_cuda_map_tensor(HyCudaCall *call, const HyCudaLayout *layout, HyCuTensorMap *map);

#define HY_CUDA_SYMBOLS(X)                                                                                             \
  X("hy_cuda_launch", hy_cuda_launch)                                                                                  \
  X("hy_cuda_acquire", hy_cuda_acquire)                                                                                \
  X("hy_cuda_release", hy_cuda_release)                                                                                \
  X("hy_cuda_map_tensor", hy_cuda_map_tensor)                                                                          \
  X("hy_cuda_open_log", hy_cuda_open_log)                                                                              \
  X("hy_cuda_fetch", hy_cuda_fetch)

#endif
