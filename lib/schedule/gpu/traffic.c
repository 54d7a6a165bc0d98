#include "schedule/gpu/traffic.h"

#include "ir/access.h"
#include "ir/alignment.h"
#include "ir/loop.h"
#include "schedule/gpu/launch.h"

#include <math.h>

/* So many iterations of host loops are counted one by one, for the sake of inner bounds that follow them. */
enum { MOST_VISITS = 1 << 20 };

/* The value of a host loop's variable. */
typedef struct Binding {
  MlirValue variable;
  int64_t value;
  const struct Binding *outer;
} Binding;

typedef struct Counter {
  HyArena *arena;
  int visits;
} Counter;

/* False unless the bindings settle every bound of the side. `sign` is 1 for the lower side, and -1 for the upper. */
static bool evaluate(HyArena *arena, HyLinears side, int sign, const Binding *bindings, int64_t *value) {
  for (int i = 0; i < side.count; i++) {
    HyLinear bound = side.items[i];
    for (const Binding *each = bindings; each; each = each->outer)
      bound = hy_linear_substitute(arena, bound, each->variable, hy_linear_constant(each->value));
    if (bound.count)
      return false;
    if (!i || (sign > 0 ? bound.constant > *value : bound.constant < *value))
      *value = bound.constant;
  }
  return true;
}

static bool steers_host_loop(HyArena *arena, MlirOperation loop) {
  HyOps users = hy_users(arena, hy_variable(loop));
  HY_EACH (user, users)
    if (hy_is_loop(*user) && !hy_launch_around(*user).ptr)
      return true;
  return false;
}

static HyTraffic add(HyTraffic sum, double times, HyTraffic each) {
  return (HyTraffic){sum.launches + (each.launches > 0 && times > 0 ? times * each.launches : 0),
                     sum.waits + (each.waits > 0 && times > 0 ? times * each.waits : 0)};
}

static HyTraffic count_block(Counter *counter, MlirBlock block, const Binding *bindings);

static HyTraffic count_loop(Counter *counter, MlirOperation loop, const Binding *bindings) {
  HyTraffic sum = {0};
  HyBounds bounds;
  int64_t first = 0;
  int64_t stop = 0;
  if (!hy_read_bounds(counter->arena, loop, &bounds) || !evaluate(counter->arena, bounds.lower, 1, bindings, &first) ||
      !evaluate(counter->arena, bounds.upper, -1, bindings, &stop))
    return add(sum, INFINITY, count_block(counter, hy_body(loop), bindings));
  double trips = fmax(ceil(((double)stop - (double)first) / (double)bounds.step), 0);
  if (trips > counter->visits || !steers_host_loop(counter->arena, loop))
    return add(sum, trips, count_block(counter, hy_body(loop), bindings));
  counter->visits -= (int)trips;
  for (int trip = 0; trip < (int)trips; trip++) {
    HyArena own = {0};
    Counter inner = {&own, counter->visits};
    Binding binding = {hy_variable(loop), first + (trip * bounds.step), bindings};
    sum = add(sum, 1, count_block(&inner, hy_body(loop), &binding));
    counter->visits = inner.visits;
    hy_arena_free(&own);
  }
  return sum;
}

static HyTraffic count(Counter *counter, MlirOperation op, const Binding *bindings) {
  if (hy_is(op, HY_GPU_LAUNCH))
    return (HyTraffic){.launches = 1};
  if (hy_is(op, HY_HYBRID_ALIGN) && hy_aligning_copies(hy_operand(op, 0), (int)hy_int_attr(op, HY_ATTR_AXIS, 0)))
    return (HyTraffic){.launches = 1 + hy_has_attr(op, HY_ATTR_IS_WRITTEN)};
  if (hy_is_load(op))
    return (HyTraffic){.waits = 1};
  if (hy_is_loop(op))
    return count_loop(counter, op, bindings);
  HyTraffic most = {0};
  for (int region = 0; region < hy_region_count(op) && hy_block(op, region).ptr; region++) {
    HyTraffic arm = count_block(counter, hy_block(op, region), bindings);
    most = (HyTraffic){fmax(most.launches, arm.launches), fmax(most.waits, arm.waits)};
  }
  bool repeats = hy_is(op, HY_SCF_WHILE) || hy_is(op, HY_SCF_FOR);
  return add((HyTraffic){0}, repeats ? INFINITY : 1, most);
}

static HyTraffic count_block(Counter *counter, MlirBlock block, const Binding *bindings) {
  HyTraffic sum = {0};
  HY_EACH_OP (op, block)
    sum = add(sum, 1, count(counter, op, bindings));
  return sum;
}

static bool checks_on_device(HyArena *arena, MlirOperation function) {
  HyOps checks = hy_collect(arena, function, HY_HYBRID_CHECK);
  HY_EACH (check, checks)
    if (hy_launch_around(*check).ptr)
      return true;
  return false;
}

HyTraffic hy_count_traffic(HyArena *arena, MlirOperation function, bool defers_checks) {
  HyTraffic traffic = count(&(Counter){arena, MOST_VISITS}, function, NULL);
  traffic.waits += !defers_checks && checks_on_device(arena, function);
  return traffic;
}
