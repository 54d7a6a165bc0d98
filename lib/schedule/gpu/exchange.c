/* Merges the partial results of a team: by shuffles within a warp, and through shared memory beyond one. */
#include "ir/math_mode.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/team.h"
#include "support/numbers.h"

#include <string.h>

static MlirValue shuffle_word(HyBuilder *b, MlirValue word, int distance) {
  MlirType i32 = hy_int_type(b, 32);
  MlirValue offset = hy_int(b, i32, distance);
  HyOpParts parts = {HY_VALUES(word, offset, hy_int(b, i32, HY_WARP_THREADS)), HY_TYPES(i32, hy_int_type(b, 1)),
                     HY_ATTRS({HY_ATTR_MODE, mlirAttributeParseGet(b->context, hy_ref("#gpu<shuffle_mode xor>"))})};
  return hy_result(hy_build(b, HY_GPU_SHUFFLE, parts));
}

/* The value of the thread whose number differs in the bits of `distance`. */
static MlirValue shuffle(HyBuilder *b, MlirValue value, int distance) {
  MlirType type = hy_type(value);
  MlirType i32 = hy_int_type(b, 32);
  int bits = hy_bits(type);
  if (!mlirTypeIsAInteger(type)) {
    const char *cast = hy_is_float(type) ? HY_ARITH_BITCAST : HY_ARITH_INDEX_CAST;
    return hy_convert(b, cast, shuffle(b, hy_convert(b, cast, value, hy_int_type(b, bits)), distance), type);
  }
  if (bits == 32)
    return shuffle_word(b, value, distance);
  if (bits < 32)
    return hy_convert(b, HY_ARITH_TRUNCI, shuffle_word(b, hy_convert(b, HY_ARITH_EXTUI, value, i32), distance), type);
  MlirValue width = hy_int(b, type, 32);
  MlirValue halves[2] = {value, hy_binary(b, HY_ARITH_SHRUI, value, width)};
  for (int i = 0; i < 2; i++)
    halves[i] =
        hy_convert(b, HY_ARITH_EXTUI, shuffle_word(b, hy_convert(b, HY_ARITH_TRUNCI, halves[i], i32), distance), type);
  return hy_binary(b, HY_ARITH_ORI, halves[0], hy_binary(b, HY_ARITH_SHLI, halves[1], width));
}

typedef struct Exchange {
  const HyTeam *team;
  const HyPartials *partials;
  int count;
  HyValues rooms;
} Exchange;

static const HyLinear OWN = {.constant = 0};
static const HyLinear OTHER = {.constant = 1};

static void merge_slots(HyBuilder *b, const Exchange *e) {
  for (int i = 0; i < e->count; i++)
    hy_merge_partials(*b, &e->partials[i], OWN, OTHER);
}

static void merge_warp(HyBuilder *b, const Exchange *e, int width) {
  for (int distance = width / 2; distance >= 1; distance /= 2) {
    HY_EACH (room, e->rooms)
      hy_store(b, shuffle(b, hy_load(b, *room, &OWN), distance), *room, &OTHER);
    merge_slots(b, e);
  }
}

/* Every member reads all `entries` of its team in the same order. Those for whom `writes` holds give one each. */
static void merge_through_memory(HyBuilder *b, const Exchange *e, int entries, HyLinear entry, MlirValue writes) {
  HyArena *arena = b->arena;
  HyValues buffers = {0};
  HY_EACH (room, e->rooms)
    HY_PUSH(arena, &buffers,
            hy_shared_temporary(b, hy_element_type(hy_type(*room)), 2, (int64_t[]){entries, e->team->mapping->teams}));
  HyBuilder writer = hy_open_guard(b, writes);
  for (int i = 0; i < buffers.count; i++)
    hy_store(&writer, hy_load(&writer, e->rooms.items[i], &OWN), buffers.items[i],
             (HyLinear[]){entry, e->team->number});
  hy_set_flag(hy_barrier(b), HY_EXCHANGE);
  for (int i = 0; i < buffers.count; i++)
    hy_store(b, hy_load(b, buffers.items[i], (HyLinear[]){OWN, e->team->number}), e->rooms.items[i], &OWN);
  MlirOperation loop = hy_loop(b, hy_bounds_between(arena, OTHER, hy_linear_constant(entries), 1));
  HyBuilder inside = hy_at_end(arena, hy_body(loop));
  HyLinear next[] = {hy_linear_atom(arena, hy_variable(loop)), e->team->number};
  for (int i = 0; i < buffers.count; i++)
    hy_store(&inside, hy_load(&inside, buffers.items[i], next), e->rooms.items[i], &OTHER);
  merge_slots(&inside, e);
  /* In a loop, the buffers are written again. */
  for (MlirOperation op = hy_parent(loop); op.ptr != e->team->mapping->body.ptr; op = hy_parent(op))
    if (hy_is_loop(op)) {
      hy_set_flag(hy_barrier(b), HY_EXCHANGE);
      return;
    }
}

void hy_merge_team(HyBuilder *b, const HyTeam *team, const HyPartials *partials, int count) {
  const HyMapping *mapping = team->mapping;
  Exchange e = {team, partials, count};
  for (int i = 0; i < count; i++) {
    HY_EACH (room, partials[i].rooms)
      HY_PUSH(b->arena, &e.rooms, *room);
    if (partials[i].times.ptr)
      HY_PUSH(b->arena, &e.rooms, partials[i].times);
  }
  if (mapping->across) {
    merge_through_memory(b, &e, mapping->members, team->member, HY_NO_VALUE);
    return;
  }
  if (hy_collect(b->arena, mapping->launch, HY_HYBRID_CHECK)
          .count) /* A thread that has failed must not be shuffled with. */
    hy_set_flag(hy_barrier(b), HY_EXCHANGE);
  /* In "fast", a product could fuse into the first sum, and round differently on its two sides. Neighbours then swap
   * theirs first. */
  bool may_fuse = hy_math_mode(mapping->launch) == HY_MATH_FAST && mapping->members <= HY_WARP_THREADS;
  for (int i = 0; i < count && may_fuse; i++) {
    MlirValue room = partials[i].rooms.items[0];
    if (partials[i].combiner && strcmp(partials[i].combiner, HY_ARITH_ADDF) == 0)
      hy_store(b, shuffle(b, hy_load(b, room, &OWN), 1), room, &OWN);
  }
  merge_warp(b, &e, (int)hy_min(mapping->members, HY_WARP_THREADS));
  if (mapping->members <= HY_WARP_THREADS)
    return;
  HyLinear warp_size = hy_linear_constant(HY_WARP_THREADS);
  HyLinear warp = hy_quotient(b, team->member, warp_size);
  MlirValue is_first = hy_below(b, hy_remainder(b, team->member, warp_size), OTHER);
  merge_through_memory(b, &e, mapping->members / HY_WARP_THREADS, warp, is_first);
}
