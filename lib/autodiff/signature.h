/* What the gradient takes and returns. */
#ifndef HY_AUTODIFF_SIGNATURE_H
#define HY_AUTODIFF_SIGNATURE_H

#include "autodiff/vjp.h"

/* Puts a function with the gradient's signature and an empty block after the kernel. */
MlirOperation hy_declare_gradient(HyArena *arena, MlirOperation function, const HyVjpRequest *request);

#endif
