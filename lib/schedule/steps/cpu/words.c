/* words n x: before the loop, a tensor is copied into the words that the dot products inside take from it. Unlike
 * `pack`, this copies each element once however often a window passes over it, and no guard stands in its way.
 *
 *                                                        for c: for i: copy[c, i] = word(x[2 * c, i], x[2 * c + 1, i])
 *   for n: ... word(x[2 * c, i], x[2 * c + 1, i])   =>   for n: ... copy[c, i]
 */
#include "ir/words.h"
#include "ir/diagnostics.h"
#include "rewrite/nest.h"
#include "schedule/steps/cpu/pack.h"
#include "schedule/steps/steps.h"
#include "target/dots.h"

/* The axis along which the word's parts are loaded one after another, from a whole number of words on; or -1. */
static int axis_of(HyArena *arena, MlirOperation word, MlirValue tensor, HyAccess *first) {
  HyAccess parts[HY_MOST_PARTS];
  int count = hy_operand_count(word), found = -1;
  for (int i = 0; i < count; i++) {
    MlirOperation load = hy_definer(hy_operand(word, i));
    if (!hy_is_load(load) || !hy_access_of(arena, load, &parts[i]) || !hy_same(parts[i].tensor, tensor))
      return -1;
  }
  *first = parts[0];
  for (int axis = 0; axis < first->rank; axis++)
    found = hy_linear_equal(parts[1].index[axis], hy_linear_shift(first->index[axis], 1)) ? axis : found;
  for (int i = 1; i < count; i++)
    for (int axis = 0; axis < first->rank; axis++)
      if (found < 0 ||
          !hy_linear_equal(parts[i].index[axis], hy_linear_shift(first->index[axis], axis == found ? i : 0)))
        return -1;
  HyLinear words = hy_linear_floordiv(arena, first->index[found], count);
  return hy_linear_equal(hy_linear_scale(arena, words, count), first->index[found]) ? found : -1;
}

static MlirValue copy_as_words(HyBuilder b, MlirValue tensor, int axis, int count) {
  int rank = hy_rank(tensor);
  HyLinear *sizes = hy_sizes(&b, tensor), *index = HY_NEW(b.arena, HyLinear, rank);
  sizes[axis] = hy_linear_floordiv(b.arena, sizes[axis], count);
  b.location = hy_unnamed(b.location);
  MlirValue copy = hy_temporary(&b, hy_int_type(&b, HY_WORD_BITS), rank, sizes);
  hy_open_box(&b, rank, NULL, sizes, index);
  HyLinear *source = hy_copy(b.arena, index, sizeof *index * (size_t)rank);
  MlirValue parts[HY_MOST_PARTS];
  for (int i = 0; i < count; i++) {
    source[axis] = hy_linear_shift(hy_linear_scale(b.arena, index[axis], count), i);
    parts[i] = hy_load(&b, tensor, source);
  }
  hy_store(&b, hy_word(&b, (HyValueSpan){parts, count}), copy, index);
  return copy;
}

static const char *words(HyStep *step) {
  HyArena *arena = step->arena;
  MlirOperation loop = step->operands.items[0].op;
  HyAccesses loads = hy_loads_called(arena, loop, step->operands.items[1].word);
  MlirValue tensor = loads.count ? loads.items[0].tensor : HY_NO_VALUE, copy = HY_NO_VALUE;
  if (!tensor.ptr || hy_defined_in(tensor, loop) || hy_is_written_in(arena, tensor, loop))
    return "the loop must read the tensor, and not write it";
  int copied_axis = -1, copied_count = 0;
  HyOps ops = hy_collect(arena, loop, HY_HYBRID_WORD);
  HY_EACH (word, ops) {
    HyAccess first;
    int axis = axis_of(arena, *word, tensor, &first), count = hy_operand_count(*word);
    if (axis < 0 || (copy.ptr && (axis != copied_axis || count != copied_count)))
      continue;
    if (!copy.ptr)
      copy = copy_as_words(hy_before(arena, loop), tensor, copied_axis = axis, copied_count = count);
    HyLinear *index = hy_copy(arena, first.index, sizeof *index * (size_t)first.rank);
    index[axis] = hy_linear_floordiv(arena, index[axis], count);
    HyBuilder b = hy_before(arena, *word);
    hy_replace(*word, hy_load(&b, copy, index));
  }
  if (copy.ptr)
    hy_remark(loop, "packed", "'%s' is read from a copy in words", hy_tensor_name(arena, tensor));
  return copy.ptr ? NULL : "no word in the loop is made of its elements alone; take 'dot' first";
}

const HyStepKind hy_words_step = {"words", "LOOP TENSOR", "lw", HY_CPU_ONLY, words};
