#include "rewrite/partials.h"

#include "ir/diagnostics.h"
#include "rewrite/nest.h"

#include <math.h>
#include <string.h>

bool hy_has_partials(const HyReduction *reduction) {
  const HyUpdate *update = &reduction->update;
  HY_EACH (companion, update->companions)
    if (companion->rank)
      return false;
  return reduction->whole && (update->combiner || !update->store.rank);
}

bool hy_reduces_to_scalars(const HyDependences *dependences) {
  HY_EACH (reduction, dependences->reductions)
    if (reduction->update.store.rank || !hy_has_partials(reduction))
      return false;
  return dependences->carry == HY_REDUCING;
}

static MlirValue make_room(HyBuilder *b, MlirValue tensor, MlirType element, HyLinear slots) {
  int rank = hy_rank(tensor);
  HyLinear *sizes = HY_NEW(b->arena, HyLinear, rank + 1);
  sizes[0] = slots;
  for (int axis = 0; axis < rank; axis++)
    sizes[axis + 1] = hy_sizes(b, tensor)[axis];
  return hy_temporary(b, element, rank + 1, sizes);
}

MlirValue hy_prefers(HyBuilder *b, HyPreference preference, MlirValue candidate, MlirValue held) {
  int predicate = preference.better + preference.keeps_last;
  return preference.is_float ? hy_cmpf(b, (HyFloatPredicate)predicate, candidate, held)
                             : hy_cmpi(b, (HyIntPredicate)predicate, candidate, held);
}

HyPartials hy_make_partials(HyBuilder *b, const HyReduction *reduction, HyLinear slots) {
  const HyUpdate *update = &reduction->update;
  HyPartials partials = {.combiner = update->combiner};
  HY_PUSH(b->arena, &partials.tensors, update->store.tensor);
  HY_EACH (companion, update->companions)
    HY_PUSH(b->arena, &partials.tensors, companion->tensor);
  HY_EACH (tensor, partials.tensors)
    HY_PUSH(b->arena, &partials.rooms, make_room(b, *tensor, hy_element_type(hy_type(*tensor)), slots));
  if (!update->combiner) {
    partials.times = make_room(b, update->store.tensor, hy_index_type(b), slots);
    partials.preference = hy_preference_of(update);
  }
  return partials;
}

MlirValue hy_identity(HyBuilder *b, const char *combiner, MlirType type) {
  static const struct {
    const char *name;
    double value;
  } plain[] = {{HY_ARITH_ADDF, -0.0},         {HY_ARITH_MULF, 1},      {HY_ARITH_MAXIMUMF, -INFINITY},
               {HY_ARITH_MINIMUMF, INFINITY}, {HY_ARITH_MULI, 1},      {HY_ARITH_ANDI, -1},
               {HY_ARITH_MINUI, -1},          {HY_ARITH_MAXNUMF, NAN}, {HY_ARITH_MINNUMF, NAN}};
  for (int i = 0; i < HY_COUNT(plain); i++)
    if (strcmp(combiner, plain[i].name) == 0)
      return hy_is_float(type) ? hy_float(b, type, plain[i].value) : hy_int(b, type, (int64_t)plain[i].value);
  int64_t greatest = (int64_t)((UINT64_C(1) << (hy_bits(type) - 1)) - 1);
  if (strcmp(combiner, HY_ARITH_MINSI) == 0)
    return hy_int(b, type, greatest);
  return hy_int(b, type, strcmp(combiner, HY_ARITH_MAXSI) == 0 ? -greatest - 1 : 0);
}

/* Opens loops over the accumulator's elements. The index has room for a slot in front. */
static HyLinear *open_elements(HyBuilder *b, const HyPartials *partials, HyLinear slot) {
  MlirValue tensor = partials->tensors.items[0];
  HyLinear *index = HY_NEW(b->arena, HyLinear, hy_rank(tensor) + 1);
  index[0] = slot;
  b->location = hy_unnamed(b->location);
  hy_open_box(b, hy_rank(tensor), NULL, hy_sizes(b, tensor), index + 1);
  return index;
}

void hy_reset_partial(HyBuilder b, const HyPartials *partials, HyLinear slot) {
  HyLinear *index = open_elements(&b, partials, slot);
  for (int i = 0; i < partials->rooms.count; i++) {
    MlirValue tensor = partials->tensors.items[i];
    MlirValue value = partials->combiner ? hy_identity(&b, partials->combiner, hy_element_type(hy_type(tensor)))
                                         : hy_load(&b, tensor, NULL);
    hy_store(&b, value, partials->rooms.items[i], index);
  }
  if (partials->times.ptr)
    hy_store(&b, hy_index(&b, -1), partials->times, index);
}

void hy_use_partial(HyArena *arena, const HyPartials *partials, MlirOperation loop, HyLinear slot, HyLinear time) {
  for (int i = 0; i < partials->rooms.count; i++) {
    HyAccesses accesses = hy_accesses_to(arena, partials->tensors.items[i], loop);
    HY_EACH (access, accesses) {
      HyLinear *index = HY_NEW(arena, HyLinear, access->rank + 1);
      index[0] = slot;
      for (int axis = 0; axis < access->rank; axis++)
        index[axis + 1] = access->index[axis];
      MlirOperation moved = hy_redirect(arena, access->op, partials->rooms.items[i], index, true);
      if (partials->times.ptr && i == 0 && access->writes) {
        HyBuilder b = hy_after(arena, moved);
        hy_store(&b, hy_linear_value(&b, time), partials->times, index);
      }
    }
  }
}

/* Every slot starts from the same value, so one that never changed loses no tie that matters. */
static MlirValue prefers_other(HyBuilder *b, const HyPartials *partials, const HyLinear *own, const HyLinear *other) {
  MlirValue x = hy_load(b, partials->rooms.items[0], other);
  MlirValue y = hy_load(b, partials->rooms.items[0], own);
  HyPreference preference = partials->preference;
  MlirValue better = hy_prefers(b, (HyPreference){preference.is_float, false, preference.better}, x, y);
  MlirValue equal = preference.is_float ? hy_cmpf(b, HY_OEQ, x, y) : hy_cmpi(b, HY_EQ, x, y);
  MlirValue other_time = hy_load(b, partials->times, other);
  MlirValue wins_tie =
      hy_cmpi(b, preference.keeps_last ? HY_SGT : HY_SLT, other_time, hy_load(b, partials->times, own));
  return hy_binary(b, HY_ARITH_ORI, better, hy_binary(b, HY_ARITH_ANDI, equal, wins_tie));
}

void hy_merge_partials(HyBuilder b, const HyPartials *partials, HyLinear into, HyLinear from) {
  HyLinear *own = open_elements(&b, partials, into);
  HyLinear *other = hy_copy(b.arena, own, sizeof(HyLinear) * (size_t)hy_rank(partials->rooms.items[0]));
  other[0] = from;
  MlirValue take = partials->combiner ? HY_NO_VALUE : prefers_other(&b, partials, own, other);
  for (int i = 0; i < partials->rooms.count + !partials->combiner; i++) {
    MlirValue room = i < partials->rooms.count ? partials->rooms.items[i] : partials->times;
    MlirValue x = hy_load(&b, room, own);
    MlirValue y = hy_load(&b, room, other);
    hy_store(&b, take.ptr ? hy_select(&b, take, y, x) : hy_binary(&b, partials->combiner, x, y), room, own);
  }
}

void hy_finish_partials(HyBuilder b, const HyPartials *partials, HyLinear slot) {
  HyLinear *index = open_elements(&b, partials, slot);
  for (int i = 0; i < partials->rooms.count; i++) {
    MlirValue tensor = partials->tensors.items[i];
    MlirValue value = hy_load(&b, partials->rooms.items[i], index);
    if (partials->combiner)
      value = hy_binary(&b, partials->combiner, hy_load(&b, tensor, index + 1), value);
    hy_store(&b, value, tensor, index + 1);
  }
}
