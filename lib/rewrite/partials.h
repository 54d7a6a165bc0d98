/* Partial results of a reduction, one for each thread or lane, in numbered slots. */
#ifndef HY_REWRITE_PARTIALS_H
#define HY_REWRITE_PARTIALS_H

#include "analysis/dependence.h"

typedef struct HyPartials {
  const char *combiner; /* NULL where the best value is kept. */
  HyValues tensors;     /* The accumulator, then its companions. */
  HyValues rooms;       /* For each of them a temporary, with the slot as its first axis. */
  MlirValue times;      /* Where the best is kept: when each slot last changed, or -1. */
  HyPreference preference;
} HyPartials;

/* True if hy_make_partials can handle it: it owns its tensor, and what it keeps are scalars. */
bool hy_has_partials(const HyReduction *reduction);

/* True for a loop that reduces, and to nothing but scalars. */
bool hy_reduces_to_scalars(const HyDependences *dependences);

/* The neutral operand of a combiner. */
MlirValue hy_identity(HyBuilder *b, const char *combiner, MlirType type);

/* The condition under which a later candidate takes the place of the value that is held. */
MlirValue hy_prefers(HyBuilder *b, HyPreference preference, MlirValue candidate, MlirValue held);

HyPartials hy_make_partials(HyBuilder *b, const HyReduction *reduction, HyLinear slots);
void hy_reset_partial(HyBuilder b, const HyPartials *partials, HyLinear slot);
/* Sends the updates inside `loop` to a slot. `time` must not be negative, and must grow with the original order. */
void hy_use_partial(HyArena *arena, const HyPartials *partials, MlirOperation loop, HyLinear slot, HyLinear time);
void hy_merge_partials(HyBuilder b, const HyPartials *partials, HyLinear into, HyLinear from);
/* Merges a slot, into which all others were merged, into the accumulator itself. */
void hy_finish_partials(HyBuilder b, const HyPartials *partials, HyLinear slot);

#endif
