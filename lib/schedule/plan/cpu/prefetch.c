/* Needs: tiled loops with their marks.
 * Leaves: a prefetch for each vector load that reads a tensor from memory, once. It runs a few pages ahead, along the
 * loop whose iterations are nearest that size, so it also reaches the next rows of a tile, and rows that an index
 * picks.
 *
 *   for i:                                       prefetch i table 16
 *     for d: s[d] += table[index[i], d]     =>
 */
#include "analysis/estimate.h"
#include "pipeline/passes.h"
#include "schedule/marks.h"
#include "schedule/plan/propose.h"
#include "schedule/steps/cpu/pack.h"
#include "target/cpu.h"

#include <math.h>

enum { LINES_AHEAD = 128, MOST_REUSE = 2 };

typedef struct Lead {
  MlirOperation loop;
  int64_t distance;
} Lead;

static double group_of(MlirOperation loop) {
  return hy_marked_lanes(loop) * hy_marked_copies(loop);
}

/* The iterations of a loop that run side by side inside one of `loop`'s, wherever in the nest they are marked. */
static double side_by_side(HyArena *arena, const HyAccess *load, HyOps around, int from) {
  double count = 1;
  for (int i = 0; i < from; i++)
    count *= hy_stride(arena, load, hy_variable(around.items[i])) ? group_of(around.items[i]) : 1;
  return count;
}

/* True for a loop over the tiles of one that moves the load. */
static bool steps_through(HyArena *arena, const HyAccess *load, HyOps around, int outer) {
  for (int i = outer + 1; i < around.count; i++)
    if (hy_bounds_use(hy_bounds(arena, around.items[i]), hy_variable(around.items[outer])) &&
        hy_stride(arena, load, hy_variable(around.items[i])))
      return hy_bounds(arena, around.items[outer]).step > 1;
  return false;
}

static Lead find_lead(HyArena *arena, const HyCpu *cpu, const HyAccess *load) {
  HyOps around = hy_loops_around(arena, load->op, HY_NO_OP);
  double bytes = hy_bytes(hy_type(load->tensor)), ahead = (double)LINES_AHEAD * cpu->line_bytes, reuse = 1;
  bool is_dense = false, is_picked = false;
  Lead lead = {0};
  for (int i = around.count - 1; i >= 0; i--) {
    MlirOperation loop = around.items[i];
    double stride = fabs(hy_stride(arena, load, hy_variable(loop))), trips = hy_typical_trips(arena, loop);
    is_dense |= hy_marked_lanes(loop) > 1 && stride > 0 && stride * hy_bytes(hy_type(load->tensor)) <= 8;
    if (!stride) {
      bytes *= steps_through(arena, load, around, i) ? trips : 1;
      reuse *= is_picked || hy_bounds(arena, loop).step > 1 ? 1 : trips / group_of(loop);
      continue;
    }
    double round = bytes * group_of(loop) * side_by_side(arena, load, around, i);
    if (!is_picked && round <= 4 * ahead &&
        (trips * round >= 4 * ahead || stride >= hy_scattered || !lead.loop.ptr || hy_marked_copies(loop) > 1))
      lead = (Lead){loop, (int64_t)(ceil(ahead / round) * group_of(loop))};
    is_picked |= stride >= hy_scattered;
    bytes *= trips * (hy_marked_lanes(loop) > 1 ? stride : 1);
  }
  return is_dense && reuse <= MOST_REUSE ? lead : (Lead){0};
}

static bool prefetch(HyArena *arena, MlirOperation function) {
  HyCpu cpu;
  if (!hy_cpu_of(function, &cpu))
    return false;
  bool changed = false;
  HY_LIST(HyAccess) done = {0};
  HyAccesses accesses = hy_accesses_in(arena, function);
  HY_EACH (load, accesses) {
    bool is_far = !load->writes && !hy_is_temporary(load->tensor) &&
                  hy_typical_bytes(arena, load->tensor) >=
                      (hy_known_bytes(load->tensor) < 0 ? (double)cpu.l2_bytes : 2.0 * (double)cpu.l3_bytes);
    HY_EACH (earlier, done)
      is_far &= !hy_same(earlier->tensor, load->tensor) || !hy_contains(earlier->op, load->op);
    Lead lead = is_far ? find_lead(arena, &cpu, load) : (Lead){0};
    if (!lead.loop.ptr)
      continue;
    HY_PUSH(arena, &done, (HyAccess){lead.loop, load->tensor});
    changed |=
        hy_propose(arena, function, &hy_prefetch_step,
                   HY_OPERANDS({lead.loop}, {.word = hy_packing_name(arena, load->tensor)}, {.number = lead.distance}))
            .taken;
  }
  return changed;
}

HY_PLAN_PASS(hy_cpu_prefetch, "hybrid-cpu-prefetch", "Fetch ahead what is read from memory once", prefetch, false);
