#include "schedule/tiles/program.h"

#include "analysis/estimate.h"
#include "ir/clone.h"
#include "schedule/gpu/launch.h"
#include "schedule/tiles/casts.h"
#include "schedule/tiles/products.h"
#include "schedule/tiles/roles.h"
#include "schedule/tiles/shortcuts.h"
#include "schedule/tiles/sweeps.h"

#include <math.h>

HyValues hy_sums_of(HyArena *arena, HyProducts products) {
  HyValues sums = {0};
  HY_EACH (product, products)
    if (!hy_has_value(sums, product->sum))
      HY_PUSH(arena, &sums, product->sum);
  return sums;
}

HyProducts hy_tile_products(const HyProgram *program) {
  HyProducts products = {0};
  HY_EACH (product, program->products)
    HY_PUSH(program->a->arena, &products, *product);
  HY_EACH (sweep, program->sweeps)
    HY_EACH (product, sweep->products)
      HY_PUSH(program->a->arena, &products, *product);
  return products;
}

static bool is_loaded(MlirValue value, int depth) {
  MlirOperation op = hy_definer(value);
  bool is = hy_is_load(op);
  for (int i = 0; op.ptr && depth > 0 && !is && i < hy_operand_count(op); i++)
    is = is_loaded(hy_operand(op, i), depth - 1);
  return is;
}

/* Ranges that are loaded are taken to fill the shortest axis that they run along, together if they are apart. */
static double typical_count(HyArena *arena, MlirOperation loop) {
  enum { DEEPEST_BOUND = 6 };
  double count = INFINITY;
  bool is_ragged = false;
  for (int i = 0; i < hy_operand_count(loop); i++)
    is_ragged |= is_loaded(hy_operand(loop, i), DEEPEST_BOUND);
  HyAccesses accesses = is_ragged ? hy_accesses_in(arena, loop) : (HyAccesses){0};
  HY_EACH (access, accesses)
    for (int axis = 0; axis < access->rank; axis++) {
      HyLinear size, index = hy_through_casts(arena, access->index[axis]);
      HyLinear rest = hy_linear_add(arena, index, -1, hy_linear_atom(arena, hy_variable(loop)));
      if (!hy_linear_uses(rest, hy_variable(loop)) && hy_find_size(arena, access->tensor, axis, &size))
        count = fmin(count, hy_typical_value(arena, size));
    }
  HyOps around = hy_loops_around(arena, loop, HY_NO_OP);
  HY_EACH (outer, around)
    count /= outer->ptr != loop.ptr && hy_has_attr(*outer, HY_APART) ? hy_typical_trips(arena, *outer) : 1;
  return isfinite(count) ? count : hy_typical_trips(arena, loop);
}

double hy_typical_points(HyArena *arena, HyRuns runs) {
  double points = 1;
  HY_EACH (run, runs)
    points *= fmax(typical_count(arena, run->loop), 1);
  return points;
}

static MlirValue is_below(HyAlgebra *a, MlirValue formula, double limit) {
  MlirValue size = hy_unary(&a->b, HY_MATH_ABSF, formula);
  return hy_formula(a, hy_cmpf(&a->b, HY_OLT, size, hy_float(&a->b, hy_type(formula), limit)));
}

void hy_require_below(HyProgram *program, MlirValue formula, double limit) {
  hy_add_operands(program->a, HY_ARITH_ANDI, is_below(program->a, formula, limit), &program->sureties);
}

/* Those that no other fold's variable enters, each after those that it needs. */
static HyValues outer_folds(HyProgram *program) {
  HyAlgebra *a = program->a;
  HyValues folds = {0};
  HY_EACH (write, program->writes) {
    MlirValue formulas[] = {write->condition, write->value};
    for (int i = 0; i < HY_COUNT(formulas); i++) {
      HyValues parts = hy_parts_of(a, formulas[i]);
      HY_EACH (part, parts)
        if (hy_is_fold(*part) && !(hy_follows(a, *part) & HY_BITS(HY_FIRST_BOUND, HY_FIRST_LOOP)) &&
            !hy_has_value(folds, *part))
          HY_PUSH(a->arena, &folds, *part);
    }
  }
  return folds;
}

static MlirValue add_product(HyProgram *program, MlirValue fold, bool is_shortcut) {
  HySumReader reader = {
      program, {hy_variables_of(program->sides[HY_LEFT]), hy_variables_of(program->sides[HY_RIGHT])}, HY_BIT(HY_TILE)};
  MlirValue sum = hy_read_sum(&reader, fold);
  if (!sum.ptr)
    return sum;
  sum = hy_rewrite(program->a, sum, &program->results, 0);
  HY_EACH (product, reader.products)
    HY_PUSH(program->a->arena, &program->products, *product);
  if (reader.is_doubtful || is_shortcut)
    hy_require_below(program, sum, INFINITY);
  return sum;
}

static MlirValue shortcut_of(HyAlgebra *a, MlirValue fold, bool has_sweeps) {
  fold = hy_without_nan_tests(a, fold);
  MlirValue exchanged = has_sweeps ? hy_exchange_sums(a, fold) : HY_NO_VALUE;
  return exchanged.ptr ? exchanged : fold;
}

/* Beside a sweep, a thread can afford to run a fold for its own row. */
static bool place_folds(HyProgram *program, HyValues folds, bool has_sweeps) {
  HyAlgebra *a = program->a;
  HyValues shortcuts = {0};
  HY_EACH (fold, folds)
    HY_PUSH(a->arena, &shortcuts, shortcut_of(a, *fold, has_sweeps));
  if (!hy_choose_roles(program, shortcuts, has_sweeps))
    return false;
  for (int i = 0; i < folds.count; i++) {
    MlirValue fold = folds.items[i], shortcut = shortcuts.items[i];
    bool is_swept = has_sweeps && hy_needs_scores(a, fold);
    if (has_sweeps && !is_swept && !(hy_follows(a, fold) & hy_variables_of(program->sides[HY_RIGHT])))
      continue;
    MlirValue result =
        is_swept ? hy_add_to_sweep(program, shortcut) : add_product(program, shortcut, !hy_same(shortcut, fold));
    if (!result.ptr)
      return false;
    hy_map_value(a->arena, &program->results, fold, result);
    hy_map_value(a->arena, &program->results, hy_without_nan_tests(a, fold), result);
  }
  if (!hy_finish_sweeps(program))
    return false;
  HY_EACH (fold, folds) {
    MlirValue result = hy_mapped(&program->results, *fold);
    if (!has_sweeps || !hy_needs_scores(a, *fold))
      continue;
    /* An extreme that is not finite is so in any order, and finding it again would take long. */
    const char *combiner = hy_fold_parts(a, *fold).combiner;
    if (!hy_is_float(hy_type(result)) &&
        !hy_is_sum(combiner)) /* The sweep that looks for the best key must find it again. */
      HY_PUSH(a->arena, &program->sureties,
              hy_formula(a, hy_cmpi(&a->b, HY_NE, result, hy_neutral(&a->b, combiner, hy_type(result)))));
    else if (!hy_is_float(hy_type(result)))
      continue;
    else if (hy_is_sum(combiner) || program->has_doubtful_scores)
      hy_require_below(program, result, INFINITY);
    else if (!(hy_follows(a, result) & ~(HY_BIT(HY_FIRST_SWEEP + 1) - 1)))
      hy_map_value(a->arena, &program->plain, *fold, hy_choice(a, is_below(a, result, INFINITY), *fold, result));
  }
  return true;
}

const char *hy_read_program(HyArena *arena, MlirOperation root, HyProgram *program) {
  *program = (HyProgram){hy_open_algebra(arena, root), hy_gpu_around(root), .stores_halves = true};
  const char *obstacle = hy_read_writes(program->a, &program->writes);
  if (obstacle)
    return obstacle;
  HY_EACH (write, program->writes)
    program->stores_halves &= hy_is_float(hy_type(write->value)) && hy_bits(hy_type(write->value)) <= 16;
  HyValues folds = outer_folds(program);
  HyProgram fresh = *program;
  for (int has_sweeps = 0; has_sweeps < 2 && folds.count; has_sweeps++) {
    *program = fresh;
    if (place_folds(program, folds, has_sweeps))
      return NULL;
  }
  return "its sums must be of products, in float32 or int32, whose factors tensor cores can hold";
}
