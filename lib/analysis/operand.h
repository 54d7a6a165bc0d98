/* Values that a nest computes again and again from what it only reads, and that could be computed before it. */
#ifndef HY_ANALYSIS_OPERAND_H
#define HY_ANALYSIS_OPERAND_H

#include "ir/access.h"
#include "ir/loop.h"

typedef struct HyOperand {
  MlirValue value;
  HyOps ops;        /* All in the nest that it needs, each after its own operands. */
  HyOps own;        /* Those of them that nothing else needs. */
  HyAccesses loads; /* Those of them that read. */
  HyOps loops;      /* The nest's loops whose variables they use. */
} HyOperand;

/* The last float or word through which all uses of the load pass, and which changes no more often than the load does:
 * `(float32(q[j, k]) - 8) * scale[j]` for the load of `q`. It needs nothing in `root` but arithmetic that cannot fail,
 * and loads of what `root` does not write, which are safe wherever the loops around them run. False if not even the
 * load is such a value. */
bool hy_operand_around(HyArena *arena, MlirOperation load, MlirOperation root, HyOperand *operand);

bool hy_operand_follows(const HyOperand *operand, MlirOperation loop);

#endif
