#include "schedule/tiles/roles.h"

#include "analysis/estimate.h"
#include "ir/access.h"

#include <math.h>

/* A side of several runs takes divisions, and no bulk copies. So a run of this length has its side to itself. */
enum { LONG_IN_SWEEP = 64, LONG_IN_PRODUCT = 1024, USUAL_TILE = 128 };
/* Rounds take the variables of the deepest loops. */
enum { MOST_ROUNDS = 3 };

static const HyFollows BOUND = HY_BITS(HY_FIRST_BOUND, HY_FIRST_LOOP);

typedef HY_LIST(HyFollows) Streams;

int hy_unit_axis(MlirValue tensor) {
  for (int axis = hy_rank(tensor) - 1; axis >= 0; axis--) {
    int64_t stride = 0;
    if (hy_static_size(tensor, axis) != 1 && hy_static_stride(tensor, axis, &stride) && stride == 1)
      return axis;
  }
  return hy_rank(tensor) - 1;
}

static void add_folds(HyAlgebra *a, MlirValue formula, int variable, HyMap *seen, HyValues *folds) {
  MlirOperation op = hy_formula_op(a, formula);
  if (!hy_holds_fold(a, formula) || !(hy_follows(a, formula) & HY_BIT(variable)) || hy_map_get(seen, op.ptr))
    return;
  hy_map_put(a->arena, seen, op.ptr, op.ptr);
  if (hy_is_fold(formula))
    HY_PUSH(a->arena, folds, formula);
  for (int i = 0; !hy_is_fold(formula) && i < hy_operand_count(op); i++)
    add_folds(a, hy_operand(op, i), variable, seen, folds);
}

HyValues hy_folds_following(HyAlgebra *a, MlirValue formula, int variable) {
  HyValues folds = {0};
  add_folds(a, formula, variable, &(HyMap){0}, &folds);
  return folds;
}

bool hy_needs_scores(HyAlgebra *a, MlirValue fold) {
  HyFold parts = hy_fold_parts(a, fold);
  return hy_folds_following(a, parts.term, parts.run.variable).count ||
         hy_folds_following(a, parts.guard, parts.run.variable).count;
}

static bool is_round(HyAlgebra *a, MlirValue formula) {
  HyFold fold = hy_fold_parts(a, formula);
  return hy_is_sum(fold.combiner) && hy_is_fold(fold.term) && hy_is_sum(hy_fold_parts(a, fold.term).combiner) &&
         hy_needs_scores(a, fold.term) && !hy_holds_fold(a, fold.guard);
}

HyFold hy_open_sweep(HyAlgebra *a, MlirValue formula, HyRounds *rounds) {
  *rounds = (HyRounds){.guard = a->yes};
  bool has_room = !(hy_follows(a, formula) & HY_BITS(HY_FIRST_CARRIED - MOST_ROUNDS, HY_FIRST_CARRIED));
  while (has_room && rounds->runs.count < MOST_ROUNDS && is_round(a, formula)) {
    HyFold round = hy_open_fold(a, formula, HY_FIRST_CARRIED - MOST_ROUNDS + rounds->runs.count);
    HY_PUSH(a->arena, &rounds->runs, round.run);
    rounds->guard = hy_joint(a, rounds->guard, round.guard);
    formula = round.term;
  }
  return hy_open_fold(a, formula, HY_KEY);
}

HyFollows hy_rounds_follow(const HyAlgebra *a, const HyRounds *rounds) {
  HyFollows follows = hy_follows(a, rounds->guard);
  HY_EACH (run, rounds->runs)
    follows |= hy_follows(a, run->lower) | hy_follows(a, run->upper);
  return follows;
}

static HyRuns runs_among(HyArena *arena, HyRuns runs, HyFollows variables) {
  HyRuns chosen = {0};
  HY_EACH (run, runs)
    if (variables & HY_BIT(run->variable))
      HY_PUSH(arena, &chosen, *run);
  return chosen;
}

/* What each load in the formula follows, if that includes all of `moving`. */
static Streams streams_of(HyAlgebra *a, MlirValue formula, HyFollows moving) {
  Streams streams = {0};
  HyValues parts = hy_parts_of(a, formula);
  HY_EACH (part, parts) {
    HyFollows follows = hy_follows(a, *part);
    if (hy_is_load(hy_formula_op(a, *part)) && follows & BOUND && (follows & moving) == moving)
      HY_PUSH(a->arena, &streams, follows);
  }
  return streams;
}

/* The two loads that share most: each follows what the other does not. */
static bool choose_for_products(HyAlgebra *a, HyRuns runs, HyFollows free, HyValues folds, HyFollows *sides) {
  double best = 0;
  HY_EACH (fold, folds) {
    Streams streams = streams_of(a, *fold, 0);
    HY_EACH (x, streams)
      HY_EACH (y, streams) {
        HyFollows rows = *x & ~*y & free, columns = *y & ~*x & free;
        double shorter = fmin(hy_typical_points(a->arena, runs_among(a->arena, runs, rows)),
                              hy_typical_points(a->arena, runs_among(a->arena, runs, columns)));
        if (rows && columns && shorter > best) {
          best = shorter;
          sides[HY_LEFT] = rows;
          sides[HY_RIGHT] = columns;
        }
      }
  }
  return best > 0;
}

/* Rows are what the scores follow and no key's factor does, and columns what only the folds around scores follow. */
static bool choose_for_sweeps(HyAlgebra *a, HyFollows free, HyValues folds, HyFollows *sides) {
  HyFollows scored = 0, swept = 0, shared = 0;
  HY_EACH (formula, folds) {
    HyRounds rounds;
    HyFold fold = hy_open_sweep(a, *formula, &rounds);
    scored |= hy_rounds_follow(a, &rounds);
    shared |= hy_rounds_follow(a, &rounds);
    HyValues scores =
        hy_folds_following(a, hy_choice(a, fold.guard, fold.term, hy_zero(&a->b, hy_type(fold.term))), HY_KEY);
    HY_EACH (score, scores) {
      scored |= hy_follows(a, *score);
      Streams keyed = streams_of(a, *score, HY_BIT(HY_KEY));
      HY_EACH (stream, keyed)
        shared |= *stream;
    }
    swept |= scores.count ? hy_follows(a, *formula) : 0;
  }
  sides[HY_RIGHT] = swept & ~scored & free;
  HY_EACH (fold, folds) {
    Streams streams = streams_of(a, *fold, 0);
    HY_EACH (stream, streams)
      shared |= *stream & sides[HY_RIGHT] ? *stream : 0;
  }
  sides[HY_LEFT] = scored & ~shared & free;
  return scored != 0;
}

static HyFollows along_memory(HyAlgebra *a, const HyWrite *write) {
  HyFollows variables = 0;
  if (!write->index.count)
    return 0;
  HyLinear index = hy_linear_of(a->arena, write->index.items[hy_unit_axis(write->tensor)]);
  HY_EACH (run, write->runs)
    variables |= hy_linear_scale_of(index, a->variables[run->variable]) == 1 ? HY_BIT(run->variable) : 0;
  return variables;
}

static HyRuns arrange_side(HyArena *arena, HyRuns runs, HyFollows contiguous, bool has_sweeps) {
  HyRun *fast = NULL;
  HY_EACH (run, runs)
    if (!fast || !(contiguous & HY_BIT(fast->variable)))
      fast = run;
  HY_EACH (run, runs) {
    double trips = hy_typical_points(arena, (HyRuns){run, 1, 1});
    bool is_long = has_sweeps ? trips >= LONG_IN_SWEEP : trips >= LONG_IN_PRODUCT || fmod(trips, USUAL_TILE) == 0;
    if (is_long && (run == fast || (has_sweeps && !(contiguous & HY_BIT(fast->variable)))))
      return runs_among(arena, runs, HY_BIT(run->variable));
  }
  HyRuns arranged = runs_among(arena, runs, fast ? ~HY_BIT(fast->variable) : 0);
  if (fast)
    HY_PUSH(arena, &arranged, *fast);
  return arranged;
}

bool hy_choose_roles(HyProgram *program, HyValues folds, bool has_sweeps) {
  HyAlgebra *a = program->a;
  const HyWrite *main = program->writes.items;
  HY_EACH (write, program->writes)
    main = write->runs.count > main->runs.count ? write : main;
  HyFollows free = hy_variables_of(main->runs), sides[2] = {0}, contiguous = along_memory(a, main);
  HY_EACH (run, main->runs)
    free &= ~(hy_follows(a, run->lower) | hy_follows(a, run->upper));
  if (has_sweeps ? !choose_for_sweeps(a, free, folds, sides) : !choose_for_products(a, main->runs, free, folds, sides))
    return false;
  bool swaps = !has_sweeps &&
               (sides[HY_LEFT] & contiguous || (!(sides[HY_RIGHT] & contiguous) && sides[HY_LEFT] > sides[HY_RIGHT]));
  for (int side = 0; side < 2; side++)
    program->sides[side] =
        arrange_side(a->arena, runs_among(a->arena, main->runs, sides[side != swaps]), contiguous, has_sweeps);
  HyFollows columns = hy_variables_of(program->sides[HY_RIGHT]);
  program->batch = runs_among(a->arena, main->runs, ~(hy_variables_of(program->sides[HY_LEFT]) | columns));
  HyRuns without_columns = runs_among(a->arena, main->runs, ~columns);
  HY_EACH (write, program->writes)
    if (!hy_same_runs(write->runs, main->runs) && !hy_same_runs(write->runs, without_columns))
      return false;
  return true;
}
