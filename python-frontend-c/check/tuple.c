/* Tuples, which exist only at compile time. */
#include "python-frontend-c/emit/emitter.h"

#include <inttypes.h>

enum { MOST_ITEMS = 100000 };

static HyObject too_long(HyEmitter *e) {
  return hy_give_up(e, NULL, "this tuple is past the limit of 100,000 items, or of 100 levels");
}

HyObject hy_make_tuple(HyEmitter *e, const HyObject *items, int count) {
  HyObject tuple = {.kind = HY_OBJECT_TUPLE, .items = items, .count = count, .weight = count, .depth = 1};
  for (int i = 0; i < count && tuple.weight <= MOST_ITEMS; i++) {
    if (hy_failed(items[i]))
      return HY_FAILED;
    tuple.is_literal |= items[i].is_literal;
    if (items[i].kind != HY_OBJECT_TUPLE)
      continue;
    tuple.weight += items[i].weight;
    if (items[i].depth >= tuple.depth)
      tuple.depth = items[i].depth + 1;
  }
  if (tuple.weight > MOST_ITEMS || tuple.depth > HY_MAX_NESTING)
    return too_long(e);
  return hy_spend(e, count) ? tuple : HY_FAILED;
}

static HyObject repeat(HyEmitter *e, const HyObject *tuple, HyObject times) {
  int64_t count = 0;
  if (!hy_as_constant(e, times, "the number of times to repeat a tuple", &count))
    return HY_FAILED;
  if (tuple->count && count > MOST_ITEMS / tuple->count)
    return too_long(e);
  int length = count > 0 ? (int)(count * tuple->count) : 0;
  HyObject *items = HY_NEW(&e->pass.arena, HyObject, length);
  for (int i = 0; i < length; i++)
    items[i] = tuple->items[i % tuple->count];
  return hy_make_tuple(e, items, length);
}

HyObject hy_tuple_operator(HyEmitter *e, HyOperator op, HyObject x, HyObject y) {
  if (op == HY_MULTIPLY)
    return x.kind == HY_OBJECT_TUPLE ? repeat(e, &x, y) : repeat(e, &y, x);
  if (op != HY_ADD)
    return hy_refuse_object(e, x.kind == HY_OBJECT_TUPLE ? &x : &y, "a number");
  if (x.kind != y.kind)
    return hy_refuse(e, NULL, "only a tuple can be added to a tuple; one of a single item is written (%s,)",
                     hy_spell(e, x.kind == HY_OBJECT_TUPLE ? &y : &x));
  HyObject *items = HY_NEW(&e->pass.arena, HyObject, x.count + y.count);
  for (int i = 0; i < x.count + y.count; i++)
    items[i] = i < x.count ? x.items[i] : y.items[i - x.count];
  return hy_make_tuple(e, items, x.count + y.count);
}

/* Leaves `bound` as it is for a part that is missing or None. */
static bool slice_part(HyEmitter *e, const HyNode *part, int64_t *bound) {
  HyObject value = part ? hy_evaluate(e, part) : HY_NONE;
  return value.kind == HY_OBJECT_NONE || hy_as_constant(e, value, "a bound of a tuple's slice", bound);
}

static int64_t clamp_bound(int64_t bound, int count, bool is_backward) {
  if (bound < 0)
    bound += count;
  if (bound < 0)
    return -is_backward;
  return bound >= count ? count - is_backward : bound;
}

static HyObject slice(HyEmitter *e, const HyObject *tuple, const HyNode *node) {
  int64_t step = 1;
  if (!slice_part(e, node->c, &step))
    return HY_FAILED;
  if (!step)
    return hy_refuse(e, node->c, "a slice's step cannot be 0");
  int64_t start = step < 0 ? INT64_MAX : INT64_MIN;
  int64_t stop = ~start;
  if (!slice_part(e, node->a, &start) || !slice_part(e, node->b, &stop))
    return HY_FAILED;
  stop = clamp_bound(stop, tuple->count, step < 0);
  HyObjects items = {0};
  for (__int128 i = clamp_bound(start, tuple->count, step < 0); step < 0 ? i > stop : i < stop; i += step)
    HY_PUSH(&e->pass.arena, &items, tuple->items[i]);
  return hy_make_tuple(e, items.items, items.count);
}

HyObject hy_tuple_subscript(HyEmitter *e, HyObject tuple, const HyNode *index) {
  if (index->kind == HY_NODE_SLICE)
    return slice(e, &tuple, index);
  int64_t position = 0;
  HyObject given = hy_evaluate(e, index);
  /* Outside a loop, one that has only been through memory becomes a constant when the kernel is specialised. */
  if (given.kind == HY_OBJECT_NUMBER && given.varies && (!given.is_steady || e->pass.loop_depth) && tuple.count) {
    given = hy_as_index(e, given, "an index");
    return hy_failed(given) ? given : hy_choose_item(e, tuple, given);
  }
  if (!hy_as_constant(e, given, "an index of a tuple", &position))
    return HY_FAILED;
  if (position < -tuple.count || position >= tuple.count)
    return hy_refuse(e, index, "index %" PRId64 " is out of range for '%s', a tuple of %d", position,
                     hy_spell(e, &tuple), tuple.count);
  return tuple.items[position < 0 ? position + tuple.count : position];
}

HyObject hy_without_literals(HyEmitter *e, HyObject object) {
  if (object.is_literal && object.kind == HY_OBJECT_TUPLE) {
    HyObject *items = HY_NEW(&e->pass.arena, HyObject, object.count);
    for (int i = 0; i < object.count; i++)
      items[i] = hy_without_literals(e, object.items[i]);
    object.items = items;
    hy_spend(e, object.count);
  }
  object.is_literal = false;
  return object;
}

void hy_collect_numbers(HyEmitter *e, const HyObject *object, HyObjects *numbers) {
  if (object->kind == HY_OBJECT_NUMBER)
    HY_PUSH(&e->pass.arena, numbers, *object);
  for (int i = 0; hy_has_items(object) && i < object->count; i++)
    hy_collect_numbers(e, &object->items[i], numbers);
}

HyObject hy_replace_numbers(HyEmitter *e, const HyObject *object, const HyObject **numbers) {
  if (!hy_has_items(object))
    return object->kind == HY_OBJECT_NUMBER ? *(*numbers)++ : *object;
  HyObject *items = HY_NEW(&e->pass.arena, HyObject, object->count);
  for (int i = 0; i < object->count; i++)
    items[i] = hy_replace_numbers(e, &object->items[i], numbers);
  if (object->kind == HY_OBJECT_COMPLEX)
    return hy_make_complex(e, items[0], items[1]);
  HyObject tuple = hy_make_tuple(e, items, object->count);
  tuple.fields = hy_failed(tuple) ? NULL : object->fields;
  return tuple;
}

bool hy_same_arrangement(const HyObject *a, const HyObject *b) {
  if (a->kind != b->kind)
    return false;
  if (!hy_has_items(a))
    return a->kind == HY_OBJECT_NUMBER || hy_identical(a, b);
  for (int i = 0; i < a->count && a->count == b->count; i++)
    if (!hy_same_arrangement(&a->items[i], &b->items[i]))
      return false;
  return a->count == b->count && (a->kind == HY_OBJECT_COMPLEX || a->fields == b->fields);
}

bool hy_has_tensors(const HyObject *object) {
  for (int i = 0; object->kind == HY_OBJECT_TUPLE && i < object->count; i++)
    if (hy_has_tensors(&object->items[i]))
      return true;
  return object->kind == HY_OBJECT_TENSOR;
}
