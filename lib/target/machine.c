#include "target/machine.h"

#include "ir/diagnostics.h"

#include <stdlib.h>
#include <string.h>

static void set_field(const HyMachineField *field, void *target, long value) {
  void *place = (char *)target + field->offset;
  if (field->type == HY_INT_FIELD)
    *(int *)place = (int)value;
  else if (field->type == HY_INT64_FIELD)
    *(int64_t *)place = value;
  else
    *(double *)place = (double)value;
}

/* machine: (name '=' number ','?)* */
bool hy_adjust_from(MlirOperation op, const char *attribute, const HyMachineField *fields, int count, void *target) {
  MlirOperation module = hy_enclosing(op, HY_BUILTIN_MODULE);
  for (const char *text = module.ptr ? hy_text_attr(module, attribute) : NULL; text && *text;) {
    size_t length = strcspn(text, "=");
    char *end = NULL;
    long value = text[length] ? strtol(text + length + 1, &end, 10) : 0;
    if (value < 1 || value > INT32_MAX || (*end && *end != ',')) {
      hy_error(mlirOperationGetLocation(module), "'%s' must be a list such as \"l2_bytes=4096,cores=3\"", attribute);
      return false;
    }
    for (int i = 0; i < count; i++)
      if (strlen(fields[i].name) == length && strncmp(fields[i].name, text, length) == 0)
        set_field(&fields[i], target, value);
    text = end + (*end == ',');
  }
  return true;
}

bool hy_adjust_machine(MlirOperation op, const HyMachineField *fields, int count, void *target) {
  return hy_adjust_from(op, HY_ATTR_MACHINE, fields, count, target);
}
