/* Changes to a target's numbers, from the module's attribute `hybrid.machine = "l2_bytes=4096,cores=3"`. With small
 * enough numbers, the planner treats a small kernel as it does a large one, which is how tests reach all of it. */
#ifndef HY_TARGET_MACHINE_H
#define HY_TARGET_MACHINE_H

#include <mlir-c/IR.h>

#include <stdbool.h>
#include <stddef.h>

#define HY_ATTR_MACHINE "hybrid.machine"

typedef enum HyFieldType { HY_INT_FIELD, HY_INT64_FIELD, HY_DOUBLE_FIELD } HyFieldType;

typedef struct HyMachineField {
  const char *name;
  size_t offset;
  HyFieldType type;
} HyMachineField;

#define HY_MACHINE_FIELD(Target, member)                                                                               \
  {#member, offsetof(Target, member),                                                                                  \
   _Generic(((Target *)0)->member, int: HY_INT_FIELD, double: HY_DOUBLE_FIELD, default: HY_INT64_FIELD)}

/* Sets the fields that the attribute of the module around `op` names, to numbers from 1 to 2^31 - 1, and passes over
 * other names, which may be another target's. Reports text that it cannot read. */
bool hy_adjust_machine(MlirOperation op, const HyMachineField *fields, int count, void *target);
/* The same from another attribute of that form. */
bool hy_adjust_from(MlirOperation op, const char *attribute, const HyMachineField *fields, int count, void *target);

#endif
