/* Edits the signature of a `func.func`. */
#ifndef HY_IR_FUNCTION_H
#define HY_IR_FUNCTION_H

#include "ir/builder.h"

MlirValue hy_function_argument(MlirOperation function, int position);
int hy_function_argument_count(MlirOperation function);

/* Sets an attribute of one argument, or removes it if the value is null. */
void hy_set_argument_attr(HyArena *arena, MlirOperation function, int position, const char *name, MlirAttribute value);

/* Gives the function the type that its block and its `func.return` now have, and a name that ends in `suffix`. */
void hy_retype_function(HyArena *arena, MlirOperation function, const char *suffix);

#endif
