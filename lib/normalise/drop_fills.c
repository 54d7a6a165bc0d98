/* Needs: the zero-filling that `--convert-hybrid-to-affine` marked.
 * Leaves: only that which can be seen: none for a tensor that is written before it is read, and only the border for
 * one whose interior is.
 *
 *   for e in range(n): y[e] = 0             y[0] = 0
 *   for i in range(1, n): y[i] = x[i]  =>   for i in range(1, n): y[i] = x[i]
 */
#include "analysis/coverage.h"
#include "ir/diagnostics.h"
#include "ir/range.h"
#include "pipeline/passes.h"
#include "rewrite/nest.h"
#include "rewrite/tidy.h"
#include "support/numbers.h"

typedef struct Fill {
  MlirOperation op, root;
  MlirValue tensor;
  HyAccesses later; /* Every other access. */
  HyAccesses first; /* Those in the first statement that touches the tensor. */
} Fill;

static bool covers_all(HyArena *arena, const Fill *fill, HyAccesses accesses) {
  HyBuilder b = hy_before(arena, fill->op);
  HyLinear *origin = HY_NEW(arena, HyLinear, hy_rank(fill->tensor));
  return hy_writes_cover(arena, accesses, fill->root, origin, hy_sizes(&b, fill->tensor));
}

/* Slabs around the box that the first store's indices span, if the first statement writes all of that. */
static bool fill_border(HyArena *arena, const Fill *fill) {
  int rank = hy_rank(fill->tensor);
  if (hy_known_bytes(fill->tensor) <= 0 || !rank)
    return false;
  HyLinear *low = HY_NEW(arena, HyLinear, rank);
  HyLinear *high = HY_NEW(arena, HyLinear, rank);
  double share = 1;
  for (int axis = 0; axis < rank; axis++) {
    HyRange range = hy_range_of(fill->first.items[0].index[axis]);
    int64_t size = hy_static_size(fill->tensor, axis);
    low[axis].constant = hy_min(hy_max(range.low, 0), size);
    high[axis].constant = hy_max(hy_min(range.high, size - 1) + 1, low[axis].constant);
    share *= (double)(high[axis].constant - low[axis].constant) / (double)size;
  }
  if (share < 0.5 || !hy_writes_cover(arena, fill->first, fill->root, low, high))
    return false;
  HyBuilder outside = hy_before(arena, fill->op);
  for (int slab = 0; slab < 2 * rank; slab++) {
    int across = slab / 2;
    HyLinear *from = HY_NEW(arena, HyLinear, rank);
    HyLinear *to = hy_sizes(&outside, fill->tensor);
    for (int axis = 0; axis < across; axis++) {
      from[axis] = low[axis];
      to[axis] = high[axis];
    }
    *(slab % 2 ? &from[across] : &to[across]) = slab % 2 ? high[across] : low[across];
    HyBuilder b = outside;
    HyLinear *index = HY_NEW(arena, HyLinear, rank);
    hy_open_box(&b, rank, from, to, index);
    hy_store(&b, hy_zero(&b, hy_element_type(hy_type(fill->tensor))), fill->tensor, index);
  }
  return true;
}

static bool is_needless(HyArena *arena, const Fill *fill) {
  bool hidden = hy_is_temporary(fill->tensor);
  if (!fill->later.count)
    return hidden;
  bool at_top = mlirOperationGetBlock(fill->op).ptr == hy_body(fill->root).ptr;
  if (!hy_reads_follow_writes(arena, fill->first, fill->root))
    return false;
  if (at_top && fill->first.count < fill->later.count && covers_all(arena, fill, fill->first))
    return true;
  if (hy_reads_follow_writes(arena, fill->later, fill->root) && (hidden || covers_all(arena, fill, fill->later)))
    return true;
  return at_top && fill_border(arena, fill);
}

static void drop_fill(HyArena *arena, HyAccesses accesses) {
  MlirValue tensor = accesses.items[0].tensor;
  if (!hy_definer(tensor).ptr)
    return;
  MlirBlock block = mlirOperationGetBlock(hy_definer(tensor));
  Fill fill = {hy_statement_in(block, accesses.items[0].op), mlirBlockGetParentOperation(block), tensor};
  if (!hy_has_attr(fill.op, HY_ATTR_FILL))
    return;
  hy_remove_attr(fill.op, HY_ATTR_FILL);
  fill.later = (HyAccesses){accesses.items + 1, accesses.count - 1, 0};
  fill.first.items = fill.later.items;
  while (fill.first.count < fill.later.count && hy_statement_in(block, fill.later.items[fill.first.count].op).ptr ==
                                                    hy_statement_in(block, fill.later.items[0].op).ptr)
    fill.first.count++;
  if (!is_needless(arena, &fill))
    return;
  if (hy_rank(tensor))
    hy_remark(hy_definer(tensor), "unfilled", "what is written of '%s' is not zeroed first",
              hy_tensor_name(arena, tensor));
  hy_erase(fill.op);
}

static bool drop_fills(HyArena *arena, MlirOperation function) {
  HyAccessGroups groups = hy_accesses_by_tensor(arena, function);
  HY_EACH (group, groups)
    drop_fill(arena, *group);
  return true;
}

HY_EDIT_PASS(hy_drop_fills, "hybrid-drop-fills", "Drop zero-filling that is overwritten before it is seen", drop_fills,
             false);
