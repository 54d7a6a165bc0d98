/* Copies operations while replacing values, which the C API cannot do. */
#ifndef HY_IR_CLONE_H
#define HY_IR_CLONE_H

#include "ir/builder.h"
#include "support/map.h"

void hy_map_value(HyArena *arena, HyMap *map, MlirValue from, MlirValue to);
/* The value itself if the map does not hold it. */
MlirValue hy_mapped(const HyMap *map, MlirValue value);

/* A deep copy with mapped operands. Its results join the map. */
MlirOperation hy_clone(HyBuilder *b, MlirOperation op, HyMap *map);
/* Copies all but the terminator. */
void hy_clone_block(HyBuilder *b, MlirBlock block, HyMap *map);
/* An operation of the same name and attributes, with other operands and result types, and empty regions. */
MlirOperation hy_rebuild(HyBuilder *b, MlirOperation op, HyValueSpan operands, HyTypeSpan results);
/* Moves all but the terminator. */
void hy_move_block(HyBuilder *b, MlirBlock block);

#endif
