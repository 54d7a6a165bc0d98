/* Numbers the points of several runs, and finds those that a tile needs. */
#include "ir/range.h"
#include "schedule/gpu/indices.h"
#include "schedule/tiles/block.h"

static HyLinear extreme_of(HyBuilder *b, HyLinear x, HyLinear y, bool greatest) {
  return greatest ? hy_greatest(b, x, y) : hy_least(b, x, y);
}

static HyLinear where(HyBuilder *b, MlirValue condition, HyLinear x, int64_t otherwise) {
  if (!condition.ptr)
    return x;
  MlirValue value = hy_linear_value(b, x);
  return hy_linear_atom(b->arena, hy_select(b, condition, value, hy_index(b, otherwise)));
}

/* Each warp looks at every point, so all come to the same answer without a barrier. */
static HyLinear extreme_by_lanes(HyBuilder *b, HyBlock *block, const HyExtent *side, MlirValue formula, bool greatest) {
  int64_t neutral = greatest ? INT64_MIN : INT64_MAX;
  HyLinear extreme = hy_linear_constant(neutral);
  for (int start = 0; start < side->tile; start += HY_WARP_THREADS) {
    HyLinear offset = hy_least(b, hy_linear_shift(block->lane, start), hy_linear_constant(side->tile - 1));
    HyPlace place = hy_place(b, block, side, offset);
    HyLinear own = hy_index_at(b, place.point, formula);
    extreme = extreme_of(b, extreme, where(b, hy_has_room(b, place, 1), own, neutral), greatest);
  }
  for (int bits = 1; bits < HY_WARP_THREADS; bits *= 2) {
    MlirValue other = hy_from_other_lane(b, hy_linear_value(b, extreme), bits);
    extreme = extreme_of(b, extreme, hy_linear_atom(b->arena, other), greatest);
  }
  return extreme;
}

HyLinear hy_extreme_in_tile(HyBuilder *b, HyBlock *block, HyPoint *point, MlirValue formula, bool greatest) {
  for (int i = 0; i < 2; i++) {
    const HyExtent *side = &block->tiling->sides[i];
    if (!(hy_follows(block->a, formula) & hy_variables_of(side->runs)))
      continue;
    int direction = side->runs.count == 1 ? hy_direction(block->a, formula, side->runs.items[0].variable) : 0;
    if (!direction)
      return extreme_by_lanes(b, block, side, formula, greatest);
    HyLinear offset = hy_linear_constant(0);
    if ((direction > 0) == greatest)
      offset = hy_linear_shift(
          hy_least(b, hy_linear_add(b->arena, side->total, -1, side->first), hy_linear_constant(side->tile)), -1);
    point = hy_place(b, block, side, offset).point;
  }
  return hy_index_at(b, point, formula);
}

static HyLinear padded_count(HyArena *arena, const HyExtent *extent, int run) {
  bool is_padded = run == extent->runs.count - 1 && run > 0;
  return is_padded ? hy_linear_scale(arena, hy_groups_of(arena, extent->counts[run], extent->unit), extent->unit)
                   : extent->counts[run];
}

void hy_open_extent(HyBuilder *b, HyBlock *block, HyPoint *point, HyExtent *extent) {
  extent->lowers = HY_NEW(b->arena, HyLinear, extent->runs.count + 1);
  extent->counts = HY_NEW(b->arena, HyLinear, extent->runs.count + 1);
  extent->total = hy_linear_constant(1);
  extent->first = hy_linear_constant(0);
  for (int i = 0; i < extent->runs.count; i++) {
    HyLinear lower = hy_extreme_in_tile(b, block, point, extent->runs.items[i].lower, false);
    HyLinear upper = hy_extreme_in_tile(b, block, point, extent->runs.items[i].upper, true);
    extent->counts[i] = hy_count_iterations(b, hy_bounds_between(b->arena, lower, upper, 1), &extent->lowers[i]);
    extent->total = i ? hy_product(b, extent->total, padded_count(b->arena, extent, i)) : extent->counts[i];
  }
}

/* Where no tile leaves the last run, only its start needs dividing. */
HyPlace hy_place(HyBuilder *b, const HyBlock *block, const HyExtent *extent, HyLinear offset) {
  HyArena *arena = b->arena;
  int last = extent->runs.count - 1;
  bool stays = last < 1 || extent->unit % extent->tile == 0;
  HyLinear position = stays ? extent->first : hy_linear_add(arena, extent->first, 1, offset);
  HyPlace place = {hy_point(b, block->point, NULL), hy_linear_add(arena, extent->total, -1, offset)};
  MlirValue is_inside = last > 0 ? hy_below(b, position, extent->total) : HY_NO_VALUE;
  for (int run = last; run >= 0; run--) {
    HyLinear length = hy_greatest(b, padded_count(arena, extent, run), hy_linear_constant(1));
    HyLinear own = run ? hy_remainder(b, position, length) : position;
    position = run ? hy_quotient(b, position, length) : position;
    if (run == last) {
      own = stays ? hy_linear_add(arena, own, 1, offset) : own;
      place.room = where(b, is_inside, hy_linear_add(arena, extent->counts[run], -1, own), 0);
    }
    MlirValue value = hy_linear_value(b, hy_linear_add(arena, extent->lowers[run], 1, own));
    hy_fix(place.point, block->a->variables[extent->runs.items[run].variable], value);
  }
  return place;
}

MlirValue hy_has_room(HyBuilder *b, HyPlace place, int count) {
  return hy_below(b, hy_linear_constant(count - 1), place.room);
}
