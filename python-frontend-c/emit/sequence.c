#include "python-frontend-c/emit/sequence.h"

#include <string.h>

/* The distance between the bounds is unsigned, as it may not fit an int64. */
HyObject hy_count_trips(HyEmitter *e, HyObject start, HyObject stop, HyObject step) {
  if (hy_equals_int(step, 1) && hy_interval_of(start).low >= 0 && hy_interval_of(stop).low >= 0)
    return hy_made_from(hy_size_of_span(e, hy_do(e, HY_DO_SUBTRACT, stop, start)), step);
  HyObject one = hy_weak_int(1);
  HyObject ascends = hy_do_test(e, step, HY_GREATER, 0);
  HyObject low = hy_do_select(e, ascends, start, stop);
  HyObject high = hy_do_select(e, ascends, stop, start);
  HyObject stride = hy_cast_number(e, hy_do_select(e, ascends, step, hy_do_negate(e, step)), hy_typed(HY_UINT64));
  HyObject reach = hy_cast_number(e, hy_do(e, HY_DO_SUBTRACT, hy_do(e, HY_DO_SUBTRACT, high, low), one), stride.type);
  HyObject trips = hy_do(e, HY_DO_ADD, hy_cast_number(e, hy_do(e, HY_DO_DIVIDE, reach, stride), HY_WEAK_INT), one);
  return hy_do_select(e, hy_do_compare(e, HY_LESS, low, high), trips, hy_weak_int(0));
}

HyObject hy_sequence_length(HyEmitter *e, const HySequence *sequence) {
  if (sequence->kind == HY_RANGE)
    return hy_count_trips(e, sequence->start, sequence->stop, sequence->step);
  if (sequence->kind == HY_ITEMS)
    return sequence->items.kind == HY_OBJECT_TUPLE ? hy_weak_int(sequence->items.count)
                                                   : sequence->items.tensor->sizes[0];
  HyObject length = hy_weak_int(INT64_MAX);
  HY_EACH (part, sequence->parts) {
    HyObject own = hy_sequence_length(e, *part);
    length = hy_same_number(e, length, own) ? hy_made_from(length, own) : hy_extreme_size(e, HY_DO_MIN, own, length);
  }
  return length;
}

HyObject hy_sequence_item(HyEmitter *e, const HySequence *sequence, HyObject position) {
  if (sequence->is_reversed)
    position =
        hy_do(e, HY_DO_SUBTRACT, hy_do(e, HY_DO_SUBTRACT, hy_sequence_length(e, sequence), hy_weak_int(1)), position);
  if (sequence->kind == HY_ITEMS && sequence->items.kind == HY_OBJECT_TUPLE)
    return sequence->items.items[position.integer];
  if (sequence->kind == HY_ITEMS)
    return hy_row_at(e, sequence->items.tensor, position);
  if (sequence->kind != HY_ZIP) {
    HyObject item = hy_do(e, HY_DO_ADD, sequence->start, hy_do(e, HY_DO_MULTIPLY, position, sequence->step));
    item.influence = NULL;
    return item;
  }
  HyObject *items = HY_NEW(&e->pass.arena, HyObject, sequence->parts.count);
  for (int i = 0; i < sequence->parts.count; i++)
    items[i] = hy_sequence_item(e, sequence->parts.items[i], position);
  return hy_make_tuple(e, items, sequence->parts.count);
}

static bool read_bound(HyEmitter *e, const HySequence *range, HyObject given, const char *role, HyObject *bound) {
  int64_t constant = 0;
  if (range->is_unrolled && !hy_as_constant(e, given, "a bound of const_range", &constant))
    return false;
  *bound = range->is_unrolled ? hy_weak_int(constant) : hy_as_index(e, given, role);
  return !hy_failed(*bound);
}

static bool read_range(HyEmitter *e, const HyObjects *arguments, HySequence *range) {
  const HyObject *given = arguments->items;
  int count = arguments->count;
  if (count > 1 && given[0].is_huge)
    hy_adopt_type(e, hy_must_fit(given[0]), HY_WEAK_INT); /* Only a stop or a step may saturate. */
  bool is_sound = count < 2 || read_bound(e, range, given[0], "a loop bound", &range->start);
  is_sound &= read_bound(e, range, given[count > 1], "a loop bound", &range->stop);
  if (!is_sound || count < 3)
    return is_sound;
  if (!read_bound(e, range, given[2], "a loop's step", &range->step))
    return false;
  if (range->step.known == HY_AT_COMPILE_TIME && !range->step.integer)
    return !hy_failed(hy_refuse(e, hy_node_of(e, &given[2]), "a loop's step cannot be 0"));
  range->step =
      hy_guard(e, hy_do_test(e, range->step, HY_NOT_EQUAL, 0), "ValueError", "a loop's step cannot be 0", range->step);
  return true;
}

static bool read_grid(HyEmitter *e, const HyObjects *arguments, bool takes_sizes, HySequence *grid) {
  bool is_packed = arguments->count == 1 && (!takes_sizes || arguments->items[0].kind == HY_OBJECT_TUPLE);
  HyObject shape = is_packed ? arguments->items[0] : hy_make_tuple(e, arguments->items, arguments->count);
  if (shape.kind != HY_OBJECT_TUPLE)
    return !hy_failed(hy_refuse_object(e, &shape, "a tuple of sizes"));
  if (shape.count > HY_MAX_NESTING)
    return !hy_failed(hy_refuse(e, hy_node_of(e, &shape), "a grid has at most %d axes", HY_MAX_NESTING));
  HyObject *sizes = HY_NEW(&e->pass.arena, HyObject, shape.count);
  for (int axis = 0; axis < shape.count; axis++)
    sizes[axis] = hy_as_index(e, shape.items[axis], "a loop bound");
  grid->kind = HY_GRID;
  grid->items = hy_make_tuple(e, sizes, shape.count);
  return !hy_failed(grid->items);
}

static bool read_elements(HyEmitter *e, HyObject given, HySequence *grid, HyObjects *arrays) {
  HyObject array = hy_as_array(e, given);
  if (hy_failed(array))
    return false;
  hy_keep_in_memory(e, array.tensor);
  HY_PUSH(&e->pass.arena, arrays, array);
  grid->kind = HY_GRID;
  grid->items = hy_make_tuple(e, array.tensor->sizes, array.tensor->rank);
  grid->elements = array.tensor;
  return true;
}

HyObject hy_grid_item(HyEmitter *e, const HySequence *grid, const HyObject *index) {
  HyObject *pair = HY_NEW(&e->pass.arena, HyObject, 2);
  pair[0] = hy_make_tuple(e, index, grid->items.count);
  if (!grid->elements)
    return pair[0];
  pair[1] = hy_load_at(e, grid->elements, index);
  return hy_make_tuple(e, pair, 2);
}

static HySequence *new_sequence(HyEmitter *e) {
  HySequence sequence = {HY_RANGE, HY_HYBRID_FOR, .start = hy_weak_int(0), .step = hy_weak_int(1)};
  return hy_copy(&e->pass.arena, &sequence, sizeof sequence);
}

static bool add_part(HyEmitter *e, HySequence *zip, const HyNode *node, HyObjects *arrays) {
  const HySequence *part = hy_read_sequence(e, node, arrays);
  if (!part)
    return false;
  if (part->kind == HY_GRID)
    return !hy_failed(hy_refuse(e, node, "a grid can be looped over only by itself; keep a count in the loop"));
  HY_PUSH(&e->pass.arena, &zip->parts, part);
  zip->is_unrolled |= part->is_unrolled;
  zip->op = strcmp(part->op, HY_HYBRID_FOR) ? part->op : zip->op;
  return true;
}

static bool is_keyword(const HyNode *argument, const char *name) {
  return argument->kind == HY_NODE_KEYWORD && strcmp(argument->text, name) == 0;
}

static bool read_enumerate(HyEmitter *e, const HyNode *call, HySequence *zip, HyObjects *arrays) {
  const HyNode *start = call->b->next;
  HySequence *counter = new_sequence(e);
  counter->kind = HY_COUNTER;
  HY_PUSH(&e->pass.arena, &zip->parts, counter);
  if (!add_part(e, zip, call->b, arrays))
    return false;
  if (start)
    counter->start = hy_as_index(e, hy_evaluate(e, is_keyword(start, "start") ? start->a : start), "a count");
  return !hy_failed(counter->start);
}

static bool read_zip(HyEmitter *e, const HyNode *call, HySequence *zip, HyObjects *arrays) {
  for (const HyNode *argument = call->b; argument; argument = argument->next) {
    if (!is_keyword(argument, "strict") || !zip->parts.count) {
      if (!add_part(e, zip, argument, arrays))
        return false;
      continue;
    }
    HyObject is_strict = hy_evaluate_truth(e, argument->a), first = hy_sequence_length(e, zip->parts.items[0]);
    for (int i = 1; i < zip->parts.count && !hy_failed(is_strict); i++) {
      HyObject own = hy_sequence_length(e, zip->parts.items[i]);
      HyObject is_fine = hy_do(e, HY_DO_OR, hy_do_not(e, is_strict), hy_do_compare(e, HY_EQUAL, own, first));
      hy_demand_of_sizes(e, is_fine, "zip() is given {} items and {}", first, own);
    }
  }
  return true;
}

static const HySequence *reverse(HyEmitter *e, const HySequence *forwards) {
  HySequence *backwards = hy_copy(&e->pass.arena, forwards, sizeof *forwards);
  if (forwards->kind != HY_RANGE || !hy_equals_int(forwards->step, 1) || forwards->is_reversed) {
    backwards->is_reversed = !forwards->is_reversed;
    return backwards;
  }
  backwards->step = hy_do_negate(e, forwards->step);
  backwards->start = hy_do(e, HY_DO_ADD, forwards->stop, backwards->step);
  backwards->stop = hy_do(e, HY_DO_ADD, forwards->start, backwards->step);
  return backwards;
}

static const HySequence *read_call(HyEmitter *e, const HyIntrinsic *iterator, const HyNode *call, HyObjects *arrays) {
  HySequence *sequence = new_sequence(e);
  HyObjects arguments = {0};
  const char *name = iterator->name;
  bool is_made_of_others = !iterator->op && strcmp(name, "const_range") != 0;
  int count = hy_list_length(call->b);
  if (is_made_of_others && count >= iterator->least && count <= iterator->most) {
    sequence->kind = HY_ZIP;
    if (strcmp(name, "reversed") == 0)
      return add_part(e, sequence, call->b, arrays) ? reverse(e, sequence->parts.items[0]) : NULL;
    return (strcmp(name, "zip") == 0 ? read_zip : read_enumerate)(e, call, sequence, arrays) ? sequence : NULL;
  }
  if (is_made_of_others)
    hy_refuse_type(e, call, "%s() cannot take %d arguments", name, count);
  if (is_made_of_others || !hy_intrinsic_arguments(e, iterator, call, &arguments))
    return NULL;
  if (strcmp(name, "ndenumerate") == 0)
    return read_elements(e, arguments.items[0], sequence, arrays) ? sequence : NULL;
  if (strcmp(name, "grid") == 0 || strcmp(name, "ndindex") == 0)
    return read_grid(e, &arguments, strcmp(name, "grid") != 0, sequence) ? sequence : NULL;
  sequence->is_unrolled = !iterator->op;
  sequence->op = iterator->op ? iterator->op : sequence->op;
  return read_range(e, &arguments, sequence) ? sequence : NULL;
}

const HySequence *hy_read_sequence(HyEmitter *e, const HyNode *node, HyObjects *arrays) {
  e->pass.node = node;
  HyCallee callee = node->kind == HY_NODE_CALL && hy_spend(e, 1) ? hy_evaluate_callee(e, node->a) : (HyCallee){HY_NONE};
  if (callee.function.kind == HY_OBJECT_INTRINSIC && callee.function.intrinsic->use == HY_FOR_LOOP)
    return read_call(e, callee.function.intrinsic, node, arrays);
  HySequence *sequence = new_sequence(e);
  sequence->kind = HY_ITEMS;
  sequence->items = node->kind == HY_NODE_CALL ? hy_from_node(e, hy_call(e, callee, node), node) : hy_evaluate(e, node);
  sequence->is_unrolled = sequence->items.kind == HY_OBJECT_TUPLE;
  HY_PUSH(&e->pass.arena, arrays, sequence->items);
  if (sequence->is_unrolled)
    return sequence;
  if (!hy_is_array(&sequence->items))
    hy_refuse_object(e, &sequence->items, "a range, a grid, a tuple or an array");
  if (!hy_is_array(&sequence->items) || hy_failed(hy_as_array(e, sequence->items)))
    return NULL;
  hy_keep_in_memory(e, sequence->items.tensor);
  return sequence;
}
