#include "tools/hybrid/device.h"

#include "api/binding.h"
#include "tools/common/report.h"

#include <stdlib.h>

bool device_wait(void) {
  return succeeded(hybrid_private_transfer(HY_WAIT_FOR_GPU, &(void *){NULL}, NULL, 0));
}

bool device_open(Device **device) {
  *device = calloc(1, sizeof **device);
  return *device ? device_wait() : fail("out of memory");
}

void device_close(Device *device) {
  for (int i = 0; device && i < 2 * MAX_WORDS; i++) {
    DLTensor *tensor = i < MAX_WORDS ? &device->arguments[i] : &device->outputs[i - MAX_WORDS];
    if (tensor->data)
      hybrid_private_transfer(HY_FREE_ON_GPU, &tensor->data, NULL, 0);
  }
  free(device);
}

static bool mirror(DLTensor *tensor, Array *array, void *contents) {
  void *memory = tensor->data;
  *tensor = array_as_tensor(array);
  tensor->data = memory;
  tensor->device = (DLDevice){kDLCUDA, 0};
  return succeeded(hybrid_private_transfer(HY_COPY_TO_GPU, &tensor->data, contents, array->bytes));
}

bool device_send(Device *device, int position, const hybrid_value *value, Array *array) {
  device->values[position] = *value;
  if (value->kind != HYBRID_VALUE_TENSOR)
    return true;
  device->values[position].as.tensor = &device->arguments[position];
  return mirror(&device->arguments[position], array, array->data);
}

bool device_reserve(Device *device, int position, Array *array) {
  return mirror(&device->outputs[position], array, NULL);
}

bool device_fetch(DLTensor *tensor, Array *array) {
  return succeeded(hybrid_private_transfer(HY_COPY_FROM_GPU, &tensor->data, array->data, array->bytes));
}
