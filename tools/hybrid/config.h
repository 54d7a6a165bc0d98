/* hybrid config: where the parts of this installation are. */
#ifndef HY_TOOLS_HYBRID_CONFIG_H
#define HY_TOOLS_HYBRID_CONFIG_H

#include <stdbool.h>

bool print_configuration(char **arguments);

#endif
