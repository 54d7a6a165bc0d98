/* Takes the tests of which array a variable holds out of the loops that cannot change it. Inside each copy the two
 * buffers of a swap are then plainly different, so that its loops can run in parallel.
 *
 *   for i in range(n):                  if selector == 1:
 *     y[i] = a[i] if selector == 1        for i in range(n): y[i] = a[i]
 *            else b[i]             =>   else:
 *                                         for i in range(n): y[i] = b[i]
 */
#include "ir/clone.h"
#include "python-frontend-c/arrays/array.h"

/* The operations that all copies may add to one kernel. */
enum { MOST_COPIED = 12000 };

static bool is_loop(MlirOperation op) {
  return hy_name_starts(op, "hybrid.") && hy_region_count(op);
}

static int depth_of(MlirValue value) {
  int depth = 0;
  for (MlirOperation op = hy_owner(value); op.ptr; op = hy_parent(op))
    depth += is_loop(op);
  return depth;
}

/* The outermost loop that tests the selector and does not make it, or null. */
static MlirOperation loop_that_tests(HyArena *arena, MlirValue selector) {
  HyOps users = hy_users(arena, selector);
  HY_EACH (user, users) {
    MlirOperation loop = HY_NO_OP;
    for (MlirOperation op = *user; op.ptr && !hy_defined_in(selector, op); op = hy_parent(op))
      loop = is_loop(op) ? op : loop;
    if (loop.ptr)
      return loop;
  }
  return HY_NO_OP;
}

static void unswitch(HyEmitter *e, MlirOperation loop, const HyStorage *choice) {
  HyArena *arena = &e->pass.arena;
  HyBuilder b = hy_before(arena, loop);
  for (int i = 0; i < choice->options.count; i++) {
    MlirValue number = hy_ir_value(e, hy_weak_int(choice->options.items[i].number));
    HyBuilder arm = b;
    if (i + 1 < choice->options.count) {
      MlirOperation branch = hy_if(&b, hy_cmpi(&b, HY_EQ, choice->selector.ir, number), (HyTypeSpan){0}, true);
      arm = hy_at_end(arena, hy_block(branch, 0));
      b = hy_at_end(arena, hy_block(branch, 1));
    }
    HyMap map = {0};
    hy_map_value(arena, &map, choice->selector.ir, number);
    hy_clone(&arm, loop, &map);
  }
  hy_erase(loop);
}

/* Copying a loop erases the selectors that it makes, so the innermost go first. */
void hy_unswitch_choices(HyEmitter *e) {
  HyArena *arena = &e->pass.arena;
  int *depths = HY_NEW(arena, int, e->pass.selectors.count), deepest = 0, room = MOST_COPIED;
  for (int i = 0; i < e->pass.selectors.count; i++) {
    const HyObject *selector = &e->pass.selectors.items[i]->selector;
    depths[i] = selector->known || hy_defined_in(selector->ir, e->pass.discarded) ? -1 : depth_of(selector->ir);
    deepest = depths[i] > deepest ? depths[i] : deepest;
  }
  hy_erase(e->pass.discarded); /* It uses values of the loops that are about to go. */
  for (int depth = deepest; depth >= 0; depth--)
    for (int i = 0; i < e->pass.selectors.count; i++) {
      const HyStorage *choice = e->pass.selectors.items[i];
      MlirOperation loop;
      while (depths[i] == depth && (loop = loop_that_tests(arena, choice->selector.ir)).ptr) {
        room -= hy_collect(arena, loop, NULL).count * (choice->options.count - 1);
        if (room < 0)
          return;
        unswitch(e, loop, choice);
      }
    }
}
