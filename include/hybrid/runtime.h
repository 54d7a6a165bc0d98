/* Calls the code that `hybrid-translate --mlir-to-llvmir` prints, once llc has compiled it. Link libhybrid_runtime.a,
 * with -lgomp -lm. The runtime must be of the same release as the tools.
 *
 * Nothing here checks the arguments. They must have the function's types, and a tensor that is written must share no
 * element with another. */
#ifndef HYBRID_RUNTIME_H
#define HYBRID_RUNTIME_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A call has one slot for each argument of the function, then one for each result. */
typedef struct hybrid_slot {
  union {
    void *data;      /* A tensor: the element whose indices are all 0. */
    int64_t integer; /* An integer or a bool. */
    double real;     /* An f64. */
    float single;    /* An f32. */
  };
  /* Only what the tensor's type leaves open is read. Strides count elements. */
  int64_t sizes[8], strides[8];
  /* For a result: the earlier slot that holds the same tensor, or -1 if the caller supplies the memory. */
  int64_t same_as;
} hybrid_slot;

typedef void hybrid_entry(void *call, hybrid_slot *slots);

/* The first fills in each result's slot but for its data, and reads no tensor. The second runs the function. A module
 * of several functions has hybrid_shapes_NAME and hybrid_run_NAME for each instead. */
extern hybrid_entry hybrid_shapes, hybrid_run;

/* What a module for a GPU has besides. */
typedef struct hybrid_gpu_code hybrid_gpu_code;
extern const hybrid_gpu_code hybrid_cuda_code;

typedef struct hybrid_fault {
  const char *error; /* The name of a Python exception, such as "IndexError". */
  const char *file;  /* Empty if the place is not known. */
  int line, column;
  char message[1024];
} hybrid_fault;

/* Runs an entry on at most that many threads; 0 follows OMP_NUM_THREADS. False means that a check failed, which is
 * described in `fault` unless that is NULL. Any thread may call. */
bool hybrid_runtime_call(hybrid_entry *entry, hybrid_slot *slots, int threads, hybrid_fault *fault);

/* The same for a GPU's hybrid_run, whose tensors are on that device. The work is queued on the stream. */
bool hybrid_runtime_launch(hybrid_entry *entry, const hybrid_gpu_code *code, hybrid_slot *slots, int device,
                           void *stream, hybrid_fault *fault);

#ifdef __cplusplus
}
#endif

#endif
