/* The two loops that a `while` becomes:
 *
 *   for round in range(30):  {hybrid.endless}
 *     for _ in range(8 << 2 * round if not is_stopped else 0):
 *       if not is_stopped: ...
 */
#ifndef HY_IR_ROUNDS_H
#define HY_IR_ROUNDS_H

#include "ir/loop.h"

/* On a loop around a gated one: once the gate is shut it stays so, and the rest of a round does nothing. Until then the
 * rounds are taken never to run out. */
#define HY_ENDLESS "hybrid.endless"

/* A gated loop runs from 0 to `length` if `is_open`, and otherwise not at all. */
typedef struct HyGate {
  MlirValue is_open, length;
} HyGate;

bool hy_read_gate(HyArena *arena, MlirOperation loop, HyGate *gate);

/* True for the inner of the two loops. */
bool hy_is_round(HyArena *arena, MlirOperation loop);

#endif
