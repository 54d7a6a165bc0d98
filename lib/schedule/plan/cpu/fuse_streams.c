/* Needs: affine loops in canonical order.
 * Leaves: one pass over each large matrix that two neighbouring nests walk, even if one of them only reduces or goes
 * down its columns. That costs a copy of the sums for each thread, and saves reading the matrix again.
 *
 *   for i: for j: x[i] += a[i, j] * p[j]           reorder j:4 i:3
 *   for i: for j: y[i] += a[j, i] * q[j]     =>    fuse i:1 j:4
 *                                                  fuse j:2 i:3
 */
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "pipeline/passes.h"
#include "rewrite/fuse.h"
#include "schedule/plan/propose.h"
#include "target/cpu.h"

#include <math.h>

/* A nest of two loops that touches each element of a large tensor once. */
typedef struct Stream {
  MlirOperation outermost, across, along;
  MlirValue tensor;
} Stream;

static bool read_stream(HyArena *arena, const HyCpu *cpu, MlirOperation loop, MlirValue tensor, Stream *stream) {
  HyOps children = hy_child_loops(arena, loop);
  MlirOperation inner = children.count == 1 ? children.items[0] : HY_NO_OP;
  if (!inner.ptr || hy_parent(inner).ptr != loop.ptr || hy_loop_depth(inner) || hy_holds_pinned(loop))
    return false;
  HyAccesses accesses = tensor.ptr ? hy_accesses_to(arena, tensor, loop) : hy_accesses_in(arena, loop);
  HY_EACH (access, accesses) {
    double outside = fabs(hy_stride(arena, access, hy_variable(loop))),
           inside = fabs(hy_stride(arena, access, hy_variable(inner)));
    if (fmin(outside, inside) == 1 && fmax(outside, inside) > 1 && fmax(outside, inside) < hy_scattered &&
        hy_typical_bytes(arena, access->tensor) > (double)cpu->l1_bytes) {
      *stream = (Stream){loop, inside == 1 ? loop : inner, inside == 1 ? inner : loop, access->tensor};
      return true;
    }
  }
  return false;
}

/* True if each iteration of the second needs no other than the same of the first, so that nothing becomes sequential.
 */
static bool go_in_step(HyArena *arena, const Stream *first, const Stream *second) {
  MlirOperation ones[] = {first->across, first->along}, twos[] = {second->across, second->along};
  for (int i = 0; i < 2; i++) {
    if (!hy_bounds_equal(hy_bounds(arena, ones[i]), hy_bounds(arena, twos[i])) ||
        hy_dependences(arena, ones[i], first->outermost).carry == HY_SEQUENTIAL ||
        hy_dependences(arena, twos[i], second->outermost).carry == HY_SEQUENTIAL)
      return false;
    for (int sign = -1; sign <= 1; sign += 2)
      if (hy_statements_conflict(arena, first->outermost, second->outermost,
                                 (HyOrder){hy_variable(ones[i]), hy_variable(twos[i]), sign}))
        return false;
  }
  return hy_can_adjoin(arena, first->outermost, second->outermost);
}

/* A nest that goes down the columns first leaves what follows its inner loop to a loop of its own. */
static bool make_perfect(HyArena *arena, const HyCpu *cpu, Stream *stream) {
  MlirOperation loop = stream->outermost, next = hy_next(hy_child_loops(arena, loop).items[0]);
  if (stream->along.ptr == loop.ptr && !hy_is(next, HY_AFFINE_YIELD)) {
    HyOps pieces = hy_propose_distribute(arena, loop, (HyOps){&next, 1});
    if (!pieces.count || !read_stream(arena, cpu, loop = pieces.items[0], stream->tensor, stream))
      return false;
  }
  hy_propose_cheap_sink(arena, loop);
  return hy_only_child(loop).ptr != NULL;
}

/* A matrix in cache can as well be walked down its columns, which keeps the second nest's sums in registers. */
static bool fuse_in_cache(HyArena *arena, const Stream *first, const Stream *second) {
  return second->along.ptr == second->outermost.ptr && hy_only_child(first->outermost).ptr &&
         hy_is_independent(arena, first->along, first->outermost) && go_in_step(arena, first, second) &&
         hy_propose_order(arena, (HyOps){(MlirOperation[]){first->along, first->across}, 2}) &&
         hy_propose(arena, first->along, &hy_fuse_step, HY_OPERANDS({first->along}, {second->along})).taken &&
         hy_propose(arena, first->across, &hy_fuse_step, HY_OPERANDS({first->across}, {second->across})).taken;
}

static bool fuse_pair(HyArena *arena, const HyCpu *cpu, Stream *first, Stream *second) {
  if (hy_typical_bytes(arena, first->tensor) <= (double)cpu->l2_bytes * cpu->cores)
    return fuse_in_cache(arena, first, second);
  return make_perfect(arena, cpu, first) && make_perfect(arena, cpu, second) && go_in_step(arena, first, second) &&
         hy_propose_order(arena, (HyOps){(MlirOperation[]){first->across, first->along}, 2}) &&
         hy_propose_order(arena, (HyOps){(MlirOperation[]){second->across, second->along}, 2}) &&
         hy_propose(arena, first->across, &hy_fuse_step, HY_OPERANDS({first->across}, {second->across})).taken &&
         hy_propose(arena, first->along, &hy_fuse_step, HY_OPERANDS({first->along}, {second->along})).taken;
}

static bool fuse_inside(HyArena *arena, const HyCpu *cpu, MlirOperation parent) {
  bool changed = false;
  HyOps loops = hy_child_loops(arena, parent);
  for (int i = 0; i < loops.count; i++) {
    Stream first, second;
    if (i + 1 < loops.count &&
        mlirOperationGetBlock(loops.items[i]).ptr == mlirOperationGetBlock(loops.items[i + 1]).ptr &&
        read_stream(arena, cpu, loops.items[i], HY_NO_VALUE, &first) &&
        read_stream(arena, cpu, loops.items[i + 1], first.tensor, &second)) {
      bool fused = fuse_pair(arena, cpu, &first, &second);
      int count = loops.count;
      loops = hy_child_loops(arena, parent);
      changed |= fused || loops.count != count;
      i -= fused;
    } else {
      changed |= fuse_inside(arena, cpu, loops.items[i]);
    }
  }
  return changed;
}

static bool fuse_streams(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  return hy_cpu_of(function, &cpu) && fuse_inside(arena, &cpu, function);
}

HY_PLAN_PASS(hy_cpu_fuse_streams, "hybrid-cpu-fuse-streams", "Fuse nests that walk the same large matrix", fuse_streams,
             false);
