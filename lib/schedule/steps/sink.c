/* sink i: moves what stands around the one loop inside `i` into that loop, so that the two are a perfect nest.
 *
 *   for i:                      for i:
 *     v = a[i]                    for j:
 *     if v != 0:          =>        v = a[i]
 *       for j: ...                  if v != 0: ...
 */
#include "rewrite/sink.h"
#include "schedule/steps/steps.h"

#include <math.h>

static const char *sink(HyStep *step) {
  return hy_sink_into_child(step->arena, step->operands.items[0].op, INFINITY)
             ? NULL
             : "the loop must end with a loop, or a branch around one, after nothing but arithmetic and loads of "
               "what that does not write";
}

const HyStepKind hy_sink_step = {"sink", "LOOP", "l", HY_ANY_TARGET, sink};
