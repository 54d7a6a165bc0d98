/* What the scheduler and the code generator know about an NVIDIA GPU. */
#ifndef HY_TARGET_GPU_H
#define HY_TARGET_GPU_H

#include <mlir-c/IR.h>

#include <stdbool.h>
#include <stdint.h>

/* The same on every architecture. A schedule that would exceed one of these is refused. */
enum {
  HY_WARP_THREADS = 32,
  HY_MAX_BLOCK_THREADS = 1024,
  HY_MAX_GRID_X = INT32_MAX,
  HY_MAX_THREAD_REGISTERS = 255,
  HY_MULTIPROCESSOR_REGISTERS = 65536,
  HY_SHARED_BYTES = 48 * 1024, /* What a block can declare statically. */
  HY_WIDEST_GPU_ACCESS = 16,   /* In bytes. */
  HY_DYNAMIC_SHARED_ALIGNMENT = 1024,
};

/* The numbers from `multiprocessors` on guide the planner, and a program is right with any value of them. The module's
 * `hybrid.machine` can change each, and lower `shared_bytes`. Work is counted in additions. */
typedef struct HyGpu {
  const char *name;           /* As "sm_90". */
  int capability;             /* As 90. */
  int ptx_version;            /* As 78, for PTX ISA 7.8. */
  bool bfloat16_tensor_cores; /* All have them for float16. */
  bool async_copies;          /* `cp.async`. */
  bool bulk_copies;           /* `cp.async.bulk`, with tensor maps. */
  bool warp_group_products;   /* `wgmma`. Code that uses it runs on no other architecture. */
  int shared_bytes;           /* The most for one block, static and dynamic together. */
  int multiprocessors;        /* Of the card at hand, or else of a large one. */
  int multiprocessor_threads;
  int multiprocessor_shared_bytes; /* From sm_80 on, each block takes 1 KiB of it beyond its own. */
  int grid_blocks;                 /* The most in a launch. Beyond that, blocks take turns. */
  int block_threads;               /* The usual number. Teams get half or twice as many. */
  int launch_work;                 /* One block gets through this much in about the time that a launch takes. */
  int nest_work;                   /* A nest with less joins its neighbours in one block. */
  int spread_trips;                /* The fewest iterations that are worth sharing among a team. */
  int chunk_trips;                 /* The fewest iterations of a row that are worth a block and its partial results. */
  int atomic_trips;                /* The fewest iterations of a scatter that are worth atomic updates. */
  int copy_updates;                /* Each block gets its own copy of a tensor whose elements are updated this often. */
  int shortest_side;               /* Of a nest that is worth tiles. */
  int tile_side;                   /* Of a transposing tile, and of the triangles that a contraction is cut into. */
  int tile_depth;    /* The iterations that a register tile stages at a time. Tensor cores take twice as many. */
  int short_row;     /* Rows of open length get a launch for up to this many elements, and one for 32 times as many. */
  int flight_bytes;  /* The loads that one thread should have in flight. */
  int own_bytes;     /* The largest temporary that a thread keeps. The driver reserves it for every thread. */
  int team_bytes;    /* The temporaries that a block keeps. */
  int scratch_bytes; /* The device memory for the temporaries of one launch. */
} HyGpu;

/* What is compiled for when nothing names an architecture. Its PTX runs on every later one too. */
#define HY_DEFAULT_GPU "sm_80"

/* False if the name is not known. The strings last as long as the process. */
bool hy_gpu_named(const char *name, HyGpu *gpu);

/* The latest architecture whose PTX runs on a device of that compute capability. NULL if the device is too old. */
const char *hy_gpu_name_for(int capability);

/* True if the enclosing module has the `hybrid.gpu` attribute, which the GPU pipelines always leave. */
bool hy_targets_gpu(MlirOperation op);

/* True inside a launch, or in the function that one has become. */
bool hy_is_device_code(MlirOperation op);

/* Leaves only what every later architecture has too, with every driver. */
void hy_make_portable(HyGpu *gpu);

/* The GPU named by that attribute, or the default, with the card's numbers from `hybrid.device`, the changes in
 * `hybrid.machine`, and the limits of `hybrid.portable`. Reports a name that is not known. */
bool hy_gpu_of(MlirOperation op, HyGpu *gpu);

#endif
