#include "autodiff/limits.h"

#include "support/arena.h"
#include "target/machine.h"

#include <math.h>

HyGradientLimits hy_gradient_limits(MlirOperation op) {
  static const HyMachineField fields[] = {
      HY_MACHINE_FIELD(HyGradientLimits, negligible_tape_bytes), HY_MACHINE_FIELD(HyGradientLimits, longest_tape_bytes),
      HY_MACHINE_FIELD(HyGradientLimits, checkpoint_excess),     HY_MACHINE_FIELD(HyGradientLimits, kept_bytes),
      HY_MACHINE_FIELD(HyGradientLimits, shortest_kept_strip),
  };
  HyGradientLimits limits = {.negligible_tape_bytes = 1 << 15,
                             .longest_tape_bytes = INFINITY,
                             .checkpoint_excess = 1,
                             .kept_bytes = 1 << 18,
                             .shortest_kept_strip = 16};
  hy_adjust_machine(op, fields, HY_COUNT(fields), &limits);
  return limits;
}
