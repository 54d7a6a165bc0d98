/* The copies on the first GPU that `hybrid run --target cuda` works on. A function that fails says why. */
#ifndef HY_TOOLS_HYBRID_DEVICE_H
#define HY_TOOLS_HYBRID_DEVICE_H

#include "tools/common/options.h"
#include "tools/hybrid/array.h"

typedef struct Device {
  hybrid_value values[MAX_WORDS];
  DLTensor arguments[MAX_WORDS], outputs[MAX_WORDS];
} Device;

bool device_open(Device **device);
/* Accepts NULL. */
void device_close(Device *device);

/* Takes an argument, and copies its array if it is a tensor. */
bool device_send(Device *device, int position, const hybrid_value *value, Array *array);
/* Makes an output like `array`. */
bool device_reserve(Device *device, int position, Array *array);
bool device_fetch(DLTensor *tensor, Array *array);
bool device_wait(void);

#endif
