/* Needs: affine loops.
 * Leaves: on a function with sizes that are not known, a guess at each, which estimates use. The width of a window and
 * an axis that only constants index are taken to be short; other axes get what is common for their tensor's rank.
 *
 *   for i in range(len(y)):
 *     for p in range(len(w)):        =>    the same, with `w` guessed to be short and `y` long
 *       y[i] += x[i + p] * w[p]
 */
#include "analysis/estimate.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"
#include "support/numbers.h"

#include <math.h>

enum { WINDOW = 3, FILTER = 32, FEATURES = 128, LONGEST_RECORD = 8 };

typedef struct Guesses {
  HyArena *arena;
  int64_t *sizes;
} Guesses;

static int64_t common_size(int rank, int axis) {
  static const int64_t by_rank[][2] = {{1 << 20}, {1024, 1024}, {16, 256}, {8, 56}, {4, 24}};
  return by_rank[hy_min(rank, HY_COUNT(by_rank)) - 1][axis > 0];
}

/* Guesses the size that a loop runs over, if that is one size of an argument. */
static void guess_trips(const Guesses *guesses, MlirOperation loop, int64_t trips) {
  HyBounds bounds = hy_bounds(guesses->arena, loop);
  HyLinear upper = bounds.upper.items[0];
  int place = upper.count == 1 && upper.items[0].value.ptr ? hy_place_of_guess(upper.items[0].value) : -1;
  if (place >= 0 && upper.items[0].scale == 1 && !upper.constant)
    guesses->sizes[place] = trips;
}

/* In `x[i + p]`, the inner of the two loops runs over a window. */
static void guess_window(const Guesses *guesses, HyLinear index, int rank) {
  MlirOperation inner = HY_NO_OP;
  int loops = 0;
  HY_EACH (term, index) {
    MlirOperation loop = term->value.ptr ? hy_loop_of(term->value) : HY_NO_OP;
    loops += loop.ptr != NULL;
    inner = loop.ptr && (!inner.ptr || hy_contains(inner, loop)) ? loop : inner;
  }
  if (loops == 2)
    guess_trips(guesses, inner, rank > 1 ? WINDOW : FILTER);
}

/* A first axis is no batch if its loop walks a later axis elsewhere, as that of a convolution's filters does. */
static void guess_features(const Guesses *guesses, const HyAccess *access, int axis) {
  HyLinear index = access->index[axis];
  MlirOperation loop = index.count == 1 && index.items[0].value.ptr ? hy_loop_of(index.items[0].value) : HY_NO_OP;
  HyLinear upper = loop.ptr ? hy_bounds(guesses->arena, loop).upper.items[0] : (HyLinear){0};
  int place = upper.count == 1 && upper.items[0].value.ptr ? hy_place_of_guess(upper.items[0].value) : -1;
  if (axis && access->rank > 2 && place >= 0 && place % HY_MAX_RANK == 0)
    guesses->sizes[place] = hy_max(guesses->sizes[place], FEATURES);
}

/* An axis that a loop runs along is no longer than that loop. */
static void guess_from_loop(const Guesses *guesses, const HyAccess *access, int axis) {
  HyLinear index = access->index[axis];
  MlirOperation loop = index.count == 1 && index.items[0].value.ptr ? hy_loop_of(index.items[0].value) : HY_NO_OP;
  if (!loop.ptr || index.items[0].scale != 1 || hy_definer(access->tensor).ptr)
    return;
  int64_t *size = &guesses->sizes[(mlirBlockArgumentGetArgNumber(access->tensor) * HY_MAX_RANK) + axis];
  *size = (int64_t)fmin((double)*size, hy_typical_trips(guesses->arena, loop));
}

static void publish(const Guesses *guesses, MlirOperation function, int count) {
  hy_set_attr(function, HY_GUESSED_SIZES,
              mlirDenseI64ArrayGet(mlirOperationGetContext(function), count, guesses->sizes));
}

static void guess_record(const Guesses *guesses, HyAccesses accesses) {
  MlirValue tensor = accesses.items[0].tensor;
  int last = hy_rank(tensor) - 1;
  int64_t fields = 0;
  HY_EACH (access, accesses)
    fields = last < 1 || access->index[last].count ? INT32_MAX : hy_max(fields, access->index[last].constant + 1);
  if (!hy_definer(tensor).ptr && fields <= LONGEST_RECORD)
    guesses->sizes[(mlirBlockArgumentGetArgNumber(tensor) * HY_MAX_RANK) + last] = fields;
}

static bool guess_sizes(HyArena *arena, MlirOperation function) {
  MlirBlock body = hy_body(function);
  int count = (int)mlirBlockGetNumArguments(body) * HY_MAX_RANK;
  Guesses guesses = {arena, HY_NEW(arena, int64_t, count)};
  bool any = false;
  for (int place = 0; place < count; place++) {
    MlirValue tensor = mlirBlockGetArgument(body, place / HY_MAX_RANK);
    int rank = mlirTypeIsAMemRef(hy_type(tensor)) ? hy_rank(tensor) : 0;
    if (rank > HY_MAX_RANK)
      return false;
    if (place % HY_MAX_RANK < rank && hy_static_size(tensor, place % HY_MAX_RANK) < 0) {
      guesses.sizes[place] = common_size(rank, place % HY_MAX_RANK);
      any = true;
    }
  }
  if (!any)
    return false;
  HyAccessGroups groups = hy_accesses_by_tensor(arena, function);
  HY_EACH (group, groups) {
    guess_record(&guesses, *group);
    HY_EACH (access, *group)
      for (int axis = 0; axis < access->rank; axis++)
        guess_features(&guesses, access, axis);
  }
  HY_EACH (group, groups) {
    HY_EACH (access, *group)
      for (int axis = 0; axis < access->rank; axis++)
        guess_window(&guesses, access->index[axis], access->rank);
  }
  publish(&guesses, function, count);
  HY_EACH (group, groups)
    HY_EACH (access, *group)
      for (int axis = 0; axis < access->rank; axis++)
        guess_from_loop(&guesses, access, axis);
  publish(&guesses, function, count);
  return false;
}

HY_EDIT_PASS(hy_guess_sizes, "hybrid-guess-sizes", "Guess the sizes that are known only at run time", guess_sizes,
             false);
