/* Where the tensors of a call live, and which GPU to compile for. */
#ifndef HY_CALL_DEVICES_H
#define HY_CALL_DEVICES_H

#include "call/prototype.h"
#include "runtime/cuda_driver.h"

enum { HY_ON_HOST = -1, HY_NOWHERE = -2 };

/* The number of its GPU, or HY_ON_HOST. */
int hy_device_of(const DLTensor *tensor);

/* That of the first tensor on a GPU, or else of any tensor; HY_NOWHERE if there is none. */
int hy_device_of_values(const hybrid_value *values, size_t count);

/* "the CPU" or "cuda:1". */
const char *hy_device_name(HyArena *arena, int device);

/* NULL if all the tensors are in one place. Otherwise a cause, in which `name_of(subject, position)` names arguments.
 */
typedef const char *HyArgumentNamer(const void *subject, size_t position);
const char *hy_mixed_devices(HyArena *arena, const hybrid_value *values, size_t count, HyArgumentNamer *name_of,
                             const void *subject);

/* The architecture for that GPU, or for the first if `device` is none. The default one if it cannot be asked. */
const char *hy_architecture_for(int device);

/* If that GPU is of the module's architecture, gives the module its numbers. */
void hy_note_device(HyArena *arena, MlirOperation module, int device);

/* Makes the module portable if that GPU, or its driver, could not run all that the architecture allows. */
void hy_fit_device(MlirOperation module, int device);

/* Queues the filling of memory with zeros. */
hybrid_status hy_clear_on_gpu(int device, void *memory, size_t bytes, void *stream);

hybrid_status hy_fail_cuda(const HyCudaError *error);

#endif
