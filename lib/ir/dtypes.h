/* Between dtypes and the types of the IR. */
#ifndef HY_IR_DTYPES_H
#define HY_IR_DTYPES_H

#include "ir/ir.h"
#include "support/dtype.h"

/* For a real dtype. Integers are signless. */
MlirType hy_type_of_dtype(MlirContext context, HyDtype dtype);
/* Whether it is the type of one of the float dtypes. MLIR has more. */
bool hy_is_float_dtype(MlirType type);
/* That of the elements, for which that must hold. */
HyDtype hy_float_dtype(MlirType type);

#endif
