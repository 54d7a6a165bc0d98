#include "rewrite/strip_borders.h"

#include "analysis/bounds.h"
#include "ir/range.h"
#include "rewrite/nest.h"

#include <stdlib.h>

/* `scale * variable + offset`, with a scale of 1 or -1 and an offset from outside the root. */
typedef struct Line {
  MlirOperation loop;
  int64_t scale;
  HyLinear offset;
} Line;

typedef struct Followers {
  HyArena *arena;
  MlirOperation root;
  HyMap places; /* By loop: the Line in the root's variable at which it meets the root's iteration. */
} Followers;

static bool read_line(const Followers *f, HyLinear linear, Line *line) {
  HY_EACH (term, linear)
    if (term->value.ptr && hy_loop_of(term->value).ptr && hy_defined_in(term->value, f->root)) {
      *line = (Line){hy_loop_of(term->value), term->scale, hy_linear_add(f->arena, linear, -1, (HyLinear){0, term, 1})};
      return llabs(term->scale) == 1 && !hy_linear_inside(line->offset, f->root) && hy_linear_fits(line->offset);
    }
  return false;
}

/* The same value as a line in the root's variable. False if its loop has no place. */
static bool follow(const Followers *f, HyLinear linear, Line *line) {
  Line own;
  const Line *place = read_line(f, linear, &own) ? hy_map_get(&f->places, own.loop.ptr) : NULL;
  if (place)
    *line = (Line){f->root, own.scale * place->scale, hy_linear_add(f->arena, own.offset, own.scale, place->offset)};
  return place != NULL;
}

/* Places the loop of `unknown` where that equals `known`. */
static bool equate(Followers *f, HyLinear unknown, HyLinear known) {
  Line own, other;
  if (!read_line(f, unknown, &own) || hy_map_get(&f->places, own.loop.ptr) || !follow(f, known, &other) ||
      hy_bounds(f->arena, own.loop).step != 1 || !hy_has_modest_bounds(f->arena, own.loop))
    return false;
  HyLinear offset = hy_linear_scale(f->arena, hy_linear_add(f->arena, other.offset, -1, own.offset), own.scale);
  Line place = {f->root, own.scale * other.scale, offset};
  hy_map_put(f->arena, &f->places, own.loop.ptr, hy_copy(f->arena, &place, sizeof place));
  return true;
}

static bool place_by_indices(Followers *f, HyAccessGroups groups) {
  bool placed = false;
  HY_EACH (group, groups)
    if (hy_is_written_in(f->arena, group->items[0].tensor, f->root))
      HY_EACH (a, *group)
        HY_EACH (b, *group)
          for (int axis = 0; axis < a->rank; axis++)
            placed |= equate(f, a->index[axis], b->index[axis]);
  return placed;
}

/* `range(i + 1)` and `range(i + 1, n)` meet `i` as `range(i)` does. */
static bool place_by_bounds(Followers *f) {
  HyOps loops = hy_collect(f->arena, f->root, HY_AFFINE_FOR);
  HY_EACH (loop, loops) {
    HyBounds bounds = hy_bounds(f->arena, *loop);
    HyLinears sides[] = {bounds.lower, bounds.upper};
    for (int i = 0; i < HY_COUNT(sides); i++)
      HY_EACH (bound, sides[i])
        if (equate(f, hy_linear_atom(f->arena, hy_variable(*loop)), hy_linear_shift(*bound, -(bound->constant == 1))))
          return true;
  }
  return false;
}

static Followers find_followers(HyArena *arena, MlirOperation root) {
  enum { MOST_ACCESSES = 64 };
  Followers f = {arena, root};
  hy_map_put(arena, &f.places, root.ptr, hy_copy(arena, &(Line){root, 1}, sizeof(Line)));
  if (hy_accesses_in(arena, root).count > MOST_ACCESSES)
    return f;
  HyAccessGroups groups = hy_accesses_by_tensor(arena, root);
  while (place_by_indices(&f, groups) || place_by_bounds(&f))
    continue;
  return f;
}

int hy_count_followers(HyArena *arena, MlirOperation loop) {
  return (int)find_followers(arena, loop).places.count - 1;
}

/* The first value that a line takes in the strip, and the one after its last. */
static void find_ends(HyArena *arena, Line line, MlirOperation strips, HyLinear ends[2]) {
  int64_t length = hy_bounds(arena, strips).step;
  ends[0] = hy_linear_add(arena, line.offset, line.scale, hy_linear_atom(arena, hy_variable(strips)));
  ends[0] = hy_linear_shift(ends[0], line.scale < 0 ? 1 - length : 0);
  ends[1] = hy_linear_shift(ends[0], length);
}

static void drop_empty_loops(HyArena *arena, MlirOperation parent) {
  HyOps loops = hy_child_loops(arena, parent);
  HY_EACH (loop, loops) {
    HyBounds bounds = hy_bounds(arena, *loop);
    bool is_empty = false;
    HY_EACH (lower, bounds.lower)
      HY_EACH (upper, bounds.upper)
        is_empty |= hy_known_at_most(arena, *upper, *lower);
    if (is_empty) {
      hy_erase(*loop);
      continue;
    }
    hy_set_bounds(arena, *loop, hy_without_implied_bounds(arena, bounds));
    drop_empty_loops(arena, *loop);
  }
}

static HyLinears find_borders(const Followers *f, MlirOperation strips) {
  HyLinears borders = {0};
  HyAccesses accesses = hy_accesses_in(f->arena, f->root);
  HY_EACH (access, accesses)
    for (int axis = 0; access->writes && axis < access->rank; axis++) {
      Line line;
      HyLinear ends[2];
      if (!follow(f, access->index[axis], &line))
        continue;
      find_ends(f->arena, line, strips, ends);
      bool is_new = true;
      HY_EACH (border, borders)
        is_new &= !hy_linear_equal(*border, ends[0]);
      for (int i = 0; is_new && i < 2; i++)
        HY_PUSH(f->arena, &borders, ends[i]);
    }
  return borders;
}

HyLinears hy_cut_at_strip(HyArena *arena, MlirOperation loop, MlirOperation strips) {
  enum { DEEPEST = 3 };
  Followers f = find_followers(arena, loop);
  HyLinears borders = find_borders(&f, strips);
  HyOps loops = hy_collect(arena, loop, HY_AFFINE_FOR);
  for (int i = loops.count - 1; i >= 0; i--) {
    MlirOperation inner = loops.items[i];
    const Line *place = hy_map_get(&f.places, inner.ptr);
    if (!place || hy_loop_depth(inner) >= DEEPEST)
      continue;
    HyLinear ends[2];
    find_ends(arena, *place, strips, ends);
    HyBounds bounds = hy_bounds(arena, inner);
    HyBuilder b = hy_before(arena, inner);
    hy_copy_loop(&b, inner, hy_bounds_below(arena, bounds, ends[0]));
    hy_copy_loop(&b, inner, hy_bounds_below(arena, hy_bounds_from(arena, bounds, ends[0]), ends[1]));
    hy_set_bounds(arena, inner, hy_bounds_from(arena, bounds, ends[1]));
  }
  drop_empty_loops(arena, loop);
  return borders;
}
