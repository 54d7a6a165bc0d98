/* Parameters that get the very same array, which is written through one of them. Such a call has code of its own, in
 * which they are one tensor, so it does what Python does whatever the order of its reads and writes. */
#ifndef HY_CALL_ALIASES_H
#define HY_CALL_ALIASES_H

#include "call/prototype.h"

/* The same elements at the same indices, and at least one. */
bool hy_are_one_array(const DLTensor *a, const DLTensor *b);

/* What `alias_distance` must be for the parameter at that position. The values have the prototype's types. */
int hy_alias_distance(const HyPrototype *prototype, const hybrid_value *arguments, int position);

/* Whether the prototype has just the aliases that such values have. */
bool hy_aliases_fit(const HyPrototype *prototype, const hybrid_value *arguments);

#endif
