/* Needs: normalised affine loops.
 * Leaves: each nest that suits tensor cores marked for a launch of its own, so that no stage cuts it into several with
 * its scores in memory between them. --hybrid-gpu-tile-contractions maps it, with the numbers that are ranked here.
 *
 *   for h, i:                                              launch h
 *     for j: s[j] = q[i] . k[j]; top = ...        =>       ...
 *     for d, j: y[i, d] += exp(s[j] - top) ...             tensor-cores h 128 128 128 16 128
 */
#include "schedule/plan/gpu/tensor_cores.h"

#include "analysis/estimate.h"
#include "ir/math_mode.h"
#include "rewrite/distribute.h"
#include "schedule/gpu/band.h"
#include "schedule/gpu/fill.h"
#include "schedule/gpu/indices.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/scratch.h"
#include "schedule/plan/gpu/passes.h"
#include "schedule/plan/gpu/work.h"
#include "schedule/plan/propose.h"
#include "schedule/rehearsal.h"
#include "schedule/steps/gpu/hoist_checks.h"
#include "schedule/tiles/block.h"
#include "schedule/tiles/roles.h"
#include "support/numbers.h"

#include <math.h>

enum { STEP_BYTES = 128, WIDEST_SWEEP = 256, SPARE_REGISTERS = 56, MOST_PARTS = 64, FEWEST_STEPS_IN_PART = 4 };
/* What a tile's start and epilogue cost, in iterations of the depth; and how much quicker tensor cores are.
 */
enum { TILE_OVERHEAD = 256, PRODUCTS_FOR_AN_ADDITION = 64, PRODUCTS_FOR_A_WEIGHT = 256 };
/* A sweep is run again for each tile of columns. Storing a score and passing over it costs about so many products. */
enum { MOST_REPEATS = 2, PRODUCTS_FOR_STORING = 4096 };

typedef struct Shape {
  int block[2], own[2];
  double speed; /* Relative to the best, where the device is full. */
} Shape;

static const Shape IN_GROUPS[] = {
    {{128, 256}, {16, 256}, 1},  {{256, 128}, {32, 128}, 0.95}, {{128, 128}, {16, 128}, 0.85},
    {{64, 128}, {16, 128}, 0.6}, {{128, 64}, {16, 64}, 0.55},   {{64, 64}, {16, 64}, 0.4},
    {{128, 32}, {16, 32}, 0.3},  {{128, 16}, {16, 16}, 0.17},
};

static const Shape IN_WARPS[] = {
    {{128, 256}, {64, 64}, 1},    {{256, 128}, {64, 64}, 1},   {{128, 128}, {64, 64}, 0.95},
    {{128, 128}, {64, 32}, 0.85}, {{64, 128}, {32, 64}, 0.75}, {{128, 64}, {64, 32}, 0.75},
    {{64, 64}, {32, 32}, 0.55},   {{128, 16}, {32, 16}, 0.25},
};

/* For few rows, which a group of warps cannot share. */
static const Shape SMALL[] = {
    {{32, 64}, {32, 16}, 0.35}, {{16, 64}, {16, 16}, 0.2},  {{32, 32}, {16, 16}, 0.15},
    {{16, 32}, {16, 16}, 0.1},  {{16, 16}, {16, 16}, 0.05},
};

typedef struct Choice {
  HyTileNumbers numbers;
  double time;
  double effort; /* For each score, against that of a sweep which `time` takes as its unit. */
} Choice;

typedef HY_LIST(Choice) Choices;

typedef struct Ranker {
  HyProgram *program;
  double batch, sides[2], depth;
  Choices choices; /* The quickest first. */
} Ranker;

static HyProduct *first_product(const HyProgram *program) {
  return program->sweeps.count ? program->sweeps.items[0].scores.items : program->products.items;
}

static int parts_for(const Ranker *r, const HyTiling *tiling, double tiles) {
  if (tiling->pipelines.count + tiling->sweeps.count > 1 || !hy_can_share_tiles(r->program))
    return 1;
  double each = tiling->threads > HY_GROUP_WARPS * HY_WARP_THREADS ? 1 : hy_resident_blocks(tiling);
  double parts =
      fmin(r->program->gpu.multiprocessors * each / tiles, r->depth / tiling->numbers.depth / FEWEST_STEPS_IN_PART);
  return (int)fmax(fmin(parts, MOST_PARTS), 1);
}

static void add_choice(Ranker *r, Choice choice) {
  HY_PUSH(r->program->a->arena, &r->choices, choice);
  int at = r->choices.count - 1;
  for (; at > 0 && choice.time < r->choices.items[at - 1].time; at--)
    r->choices.items[at] = r->choices.items[at - 1];
  r->choices.items[at] = choice;
}

static double products_of(const HyProduct *product) {
  return product->factors[HY_LEFT].pieces + product->factors[HY_RIGHT].pieces - 1;
}

static double effort_of(const HyProgram *program, int columns) {
  double products = 0;
  HY_EACH (sweep, program->sweeps) {
    products += PRODUCTS_FOR_A_WEIGHT;
    HY_EACH (score, sweep->scores)
      products += products_of(score) * hy_typical_points(program->a->arena, score->depth);
    HY_EACH (product, sweep->products)
      products += products_of(product) * columns;
  }
  return program->sweeps.count ? products / WIDEST_SWEEP : 1;
}

/* False if it does not fit. */
static bool consider(Ranker *r, HyTileNumbers numbers, double speed) {
  HyTiling tiling;
  numbers.parts = 1;
  if (hy_lay_out(r->program, numbers, &tiling) ||
      tiling.registers + SPARE_REGISTERS >
          hy_min(HY_MAX_THREAD_REGISTERS, HY_MULTIPROCESSOR_REGISTERS / tiling.threads))
    return false;
  double tiles = r->batch,
         area = (double)numbers.block[HY_LEFT] * (r->program->sweeps.count ? WIDEST_SWEEP : numbers.block[HY_RIGHT]);
  for (int side = 0; side < 2; side++)
    tiles *= ceil(r->sides[side] / numbers.block[side]);
  if (tiling.numbers.stages == HY_FEWEST_STAGES && r->program->gpu.async_copies)
    speed *= 0.75;
  int most = parts_for(r, &tiling, tiles);
  for (int parts = 1; parts <= most; parts = parts < most ? most : most + 1) {
    /* A multiprocessor needs four warps to be busy, or to keep enough bytes on their way. */
    double each = ceil(tiles * parts / r->program->gpu.multiprocessors);
    double busy = fmin(1, each * tiling.threads / (HY_GROUP_WARPS * HY_WARP_THREADS));
    Choice choice = {tiling.numbers, each * area * ((r->depth / parts) + TILE_OVERHEAD) / (speed * busy)};
    choice.effort = effort_of(r->program, numbers.block[HY_RIGHT]);
    choice.numbers.parts = parts;
    choice.time += parts > 1 ? (double)PRODUCTS_FOR_AN_ADDITION * r->program->gpu.launch_work : 0;
    add_choice(r, choice);
  }
  return true;
}

static bool is_computed(HyProgram *program) {
  HyTiling tiling;
  HyTileNumbers least = {
      {HY_FRAGMENT_ROWS, HY_FRAGMENT_ROWS}, HY_MATRIX_DEPTH_BYTES, {HY_FRAGMENT_ROWS, HY_FRAGMENT_ROWS}, .parts = 1};
  hy_lay_out(program, least, &tiling);
  HY_EACH (pipeline, tiling.all)
    if (hy_has_route(*pipeline, HY_THROUGH_REGISTERS))
      return true;
  return false;
}

static void consider_shapes(Ranker *r, const Shape *shapes, int count, int step_bytes) {
  const HyProduct *product = first_product(r->program);
  int bytes = hy_matrix_format(product->factors[HY_LEFT].kind).bytes,
      least = (int)hy_max(HY_MATRIX_DEPTH_BYTES / bytes, HY_FRAGMENT_ROWS);
  int longest =
      (int)hy_min(step_bytes / bytes * r->program->gpu.tile_depth / HY_FRAGMENT_ROWS, hy_power_of_two_from(r->depth));
  for (int i = 0; i < count; i++) {
    const Shape *shape = &shapes[i];
    HyTileNumbers numbers = {{shape->block[HY_LEFT], shape->block[HY_RIGHT]},
                             .own = {shape->own[HY_LEFT], shape->own[HY_RIGHT]}};
    double speed = shape->speed;
    for (numbers.depth = (int)hy_power_of_two_from((double)hy_max(longest, least)); numbers.depth >= least;
         numbers.depth /= 2) {
      if (consider(r, numbers, speed))
        break;
      speed *= 0.9;
    }
  }
}

/* Loads through registers run only one step ahead, so with little to multiply the steps must be long. */
static void rank_products(Ranker *r) {
  bool in_groups = r->program->gpu.warp_group_products;
  consider_shapes(r, in_groups ? IN_GROUPS : IN_WARPS, in_groups ? HY_COUNT(IN_GROUPS) : HY_COUNT(IN_WARPS),
                  STEP_BYTES);
  consider_shapes(r, SMALL, HY_COUNT(SMALL), is_computed(r->program) ? 4 * STEP_BYTES : STEP_BYTES);
}

/* A warp has sixteen rows. Few warps take short steps, so that many blocks fit a multiprocessor. */
static void rank_sweeps(Ranker *r) {
  static const struct {
    int rows, keys, stages;
    double speed;
  } shapes[] = {{128, 256, 0, 1.1}, {128, 128, 0, 1},  {128, 64, 0, 0.85}, {128, 32, 0, 0.6},
                {64, 128, 0, 0.65}, {64, 64, 0, 0.7},  {64, 32, 0, 0.5},   {32, 32, 3, 0.4},
                {16, 32, 3, 0.25},  {64, 16, 0, 0.25}, {16, 16, 0, 0.1}};
  double tiles = ceil(r->sides[HY_RIGHT] / WIDEST_SWEEP);
  for (int halves = 1; halves <= MOST_REPEATS && !r->choices.count; halves++) {
    int columns = (int)hy_round_up((int64_t)ceil(r->sides[HY_RIGHT] / tiles / halves), HY_FRAGMENT_ROWS);
    for (int i = 0; i < HY_COUNT(shapes); i++) {
      HyTileNumbers numbers = {
          {shapes[i].rows, columns}, shapes[i].keys, {HY_FRAGMENT_ROWS, columns}, shapes[i].stages};
      /* Without groups, a thread needs registers for its factors too. */
      int longest = r->program->gpu.tile_depth * (r->program->gpu.warp_group_products ? 8 : 4) *
                    (r->program->sides[HY_RIGHT].count ? 1 : 2);
      bool is_long = shapes[i].keys > longest;
      bool is_idle = shapes[i].rows > HY_FRAGMENT_ROWS && shapes[i].rows >= 2 * r->sides[HY_LEFT];
      if (!is_idle && (shapes[i].keys == HY_FRAGMENT_ROWS || (!is_long && shapes[i].keys < 2 * r->depth)))
        consider(r, numbers, shapes[i].speed);
    }
  }
}

/* How often each score would be computed. */
static double repeats(const Ranker *r) {
  const HyProgram *program = r->program;
  HyFollows scored = 0;
  HY_EACH (score, program->scores)
    scored |=
        hy_follows(program->a, score->factors[HY_LEFT].value) | hy_follows(program->a, score->factors[HY_RIGHT].value);
  HY_EACH (sweep, program->sweeps)
    scored |= hy_rounds_follow(program->a, &sweep->rounds);
  double count = ceil(r->sides[HY_RIGHT] / WIDEST_SWEEP);
  HY_EACH (run, program->batch)
    if (!(scored & HY_BIT(run->variable)) && !hy_has_attr(run->loop, HY_APART))
      count *= hy_typical_trips(program->a->arena, run->loop);
  return count;
}

static bool is_better_than_storing(const Ranker *r) {
  double again = repeats(r) - 1;
  return again + 1 <= MOST_REPEATS || again * effort_of(r->program, 0) * WIDEST_SWEEP <= PRODUCTS_FOR_STORING;
}

static bool is_worth_it(const Ranker *r) {
  HyProgram *program = r->program;
  double shortest = program->gpu.shortest_side;
  if (!program->sweeps.count)
    return fmin(fmin(r->sides[HY_LEFT], r->sides[HY_RIGHT]) * 4,
                fmin(fmax(r->sides[HY_LEFT], r->sides[HY_RIGHT]), r->depth)) >= shortest;
  /* With few rows a sweep only streams its keys, which teams do as well unless whole tiles are copied for it. */
  bool streams_well = program->sweeps.items[0].products.count && (!is_computed(program) || !program->gpu.async_copies);
  return fmin(r->depth, hy_typical_points(program->a->arena, first_product(program)->depth)) >= shortest &&
         (r->sides[HY_LEFT] >= shortest || (streams_well && first_product(program)->factors[HY_RIGHT].pieces == 1)) &&
         is_better_than_storing(r);
}

static double typical_depth(const HyProgram *program) {
  HyArena *arena = program->a->arena;
  HyRuns runs = first_product(program)->depth;
  if (program->sweeps.count)
    runs = (HyRuns){&program->sweeps.items[0].keys, 1, 1};
  return hy_typical_points(arena, runs);
}

static bool has_slanted_depth(const HyProgram *program) {
  HyFollows sides = hy_variables_of(program->sides[HY_LEFT]) | hy_variables_of(program->sides[HY_RIGHT]);
  HY_EACH (product, program->products)
    HY_EACH (run, product->depth)
      if ((hy_follows(program->a, run->lower) | hy_follows(program->a, run->upper)) & sides)
        return true;
  return false;
}

static bool may_hold_products(HyArena *arena, MlirOperation root) {
  HyOps ops = hy_loop_depth(root) >= 2 ? hy_collect(arena, root, NULL) : (HyOps){0};
  HY_EACH (op, ops)
    if (hy_is(*op, HY_ARITH_MULF) || hy_is(*op, HY_MATH_FMA) ||
        (hy_is(*op, HY_ARITH_MULI) && hy_bits(hy_type(hy_result(*op))) == 32))
      return !hy_holds_mark(arena, root, HY_LANES) && !hy_holds_mark(arena, root, HY_SPREAD_LANES) &&
             hy_can_hoist_checks(arena, root);
  return false;
}

/* A given `parallel` on a loop of the depth asks for a team. */
static bool has_marked_depth(HyArena *arena, MlirOperation root) {
  HyOps loops = hy_collect(arena, root, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    if (hy_has_attr(*loop, HY_THREADS) && !hy_is_independent(arena, *loop, *loop))
      return true;
  return false;
}

/* Triangles do better in strips, which later stages cut. */
static Choices rank(HyArena *arena, MlirOperation root, bool takes_triangles) {
  if (!may_hold_products(arena, root) || has_marked_depth(arena, root))
    return (Choices){0};
  HyProgram program;
  Ranker r = {&program};
  if (!hy_read_program(arena, root, &program) && (takes_triangles || !has_slanted_depth(&program))) {
    r.batch = hy_typical_points(arena, program.batch);
    r.depth = typical_depth(&program);
    for (int side = 0; side < 2; side++)
      r.sides[side] = hy_typical_points(arena, program.sides[side]);
    if (is_worth_it(&r))
      (program.sweeps.count ? rank_sweeps : rank_products)(&r);
  }
  hy_close_algebra(program.a);
  return r.choices;
}

static bool suits(HyArena *arena, MlirOperation root) {
  return rank(arena, root, false).count > 0;
}

double hy_tensor_core_time(HyArena *arena, MlirOperation root) {
  Choices choices = rank(arena, root, false);
  return choices.count ? choices.items[0].time * choices.items[0].effort : INFINITY;
}

bool hy_propose_tensor_cores(HyArena *arena, MlirOperation launch, bool fills) {
  MlirOperation root = hy_nest_of(arena, launch);
  if (!root.ptr || hy_has_attr(launch, HY_OTHERWISE))
    return false;
  MlirOperation copy = fills ? hy_begin_rehearsal(arena, root) : root;
  bool is_box =
      !fills || hy_fill_triangle(arena, hy_copy_of_band(arena, hy_band_from(arena, root), copy), &(MlirOperation){0});
  Choices choices = is_box ? rank(arena, copy, true) : (Choices){0};
  if (fills)
    hy_end_rehearsal(copy);
  if (!choices.count)
    return false;
  int64_t candidate = hy_int_attr(hy_enclosing(launch, HY_BUILTIN_MODULE), HY_ATTR_CANDIDATE, 0);
  HyTileNumbers numbers = choices.items[hy_min(hy_max(candidate, 0), choices.count - 1)].numbers;
  if (hy_collect(arena, root, HY_HYBRID_CHECK).count)
    hy_propose(arena, root, &hy_hoist_checks_step, HY_OPERANDS({root}));
  if (!hy_has_attr(launch, HY_STAGES))
    hy_propose(arena, root, &hy_pipeline_step,
               HY_OPERANDS({root}, {.number = numbers.stages}, {.number = numbers.parts}));
  HyStepOperands operands = HY_OPERANDS({root}, {.number = numbers.block[HY_LEFT]}, {.number = numbers.block[HY_RIGHT]},
                                        {.number = numbers.depth}, {.number = numbers.own[HY_LEFT]},
                                        {.number = numbers.own[HY_RIGHT]}, {.word = "fill"});
  operands.count -= !fills;
  return hy_propose(arena, launch, &hy_tensor_cores_step, operands).taken;
}

static bool only_fills(HyArena *arena, MlirOperation loop) {
  HyAccesses accesses = hy_accesses_in(arena, loop);
  HY_EACH (access, accesses)
    if (!access->writes || !hy_is(hy_definer(hy_operand(access->op, 0)), HY_ARITH_CONSTANT) ||
        hy_is_temporary(access->tensor))
      return false;
  return hy_is_loop(loop);
}

/* The first statement after the last loop that touches what the nest writes, if that is one place for all its
 * iterations. */
static MlirOperation find_total(HyArena *arena, HyOps statements, MlirOperation root) {
  MlirOperation found = HY_NO_OP;
  for (int i = statements.count - 1; i >= 0 && !hy_is_loop(statements.items[i]); i--) {
    HyAccess access;
    if (hy_access_of(arena, statements.items[i], &access) && !hy_defined_in(access.tensor, root) &&
        hy_is_written_in(arena, access.tensor, root) && !hy_address_inside(&access, root))
      found = statements.items[i];
  }
  return found;
}

/* Two things may stand in the way: a loop that zeroes the output, fused with the outer loops, and a total over the
 * rows. Gives the statement before which to cut that off, or null. */
static MlirOperation find_cut(HyArena *arena, MlirOperation root, bool *has_fill) {
  HyOps nest = hy_perfect_nest(arena, root), statements = hy_statements(arena, hy_body(hy_innermost(nest)));
  if (statements.count < 2 || !may_hold_products(arena, root))
    return HY_NO_OP;
  *has_fill = only_fills(arena, statements.items[0]);
  MlirOperation cut = *has_fill ? statements.items[1] : find_total(arena, statements, root);
  if (!cut.ptr || hy_distribution_obstacle(arena, nest, (HyOps){&cut, 1, 1}))
    return HY_NO_OP;
  int position = 0;
  while (statements.items[position].ptr != cut.ptr)
    position++;
  MlirOperation copy = hy_begin_rehearsal(arena, root);
  HyOps copied = hy_copy_of_band(arena, nest, copy);
  HyOps pieces =
      hy_distribute(arena, copied, (HyOps){hy_statements(arena, hy_body(hy_innermost(copied))).items + position, 1, 1});
  bool helps = suits(arena, pieces.items[*has_fill]);
  hy_end_rehearsal(pieces.items[0]);
  return helps ? cut : HY_NO_OP;
}

/* Gives the nest without what stood in its way, or null. */
static MlirOperation set_apart(HyArena *arena, MlirOperation root) {
  bool has_fill = false;
  MlirOperation cut = find_cut(arena, root, &has_fill);
  HyOps pieces = cut.ptr ? hy_propose_distribute(arena, root, (HyOps){&cut, 1, 1}) : (HyOps){0};
  return pieces.count ? pieces.items[has_fill] : HY_NO_OP;
}

bool hy_can_stay_whole(HyArena *arena, MlirOperation root) {
  return suits(arena, root) || find_cut(arena, root, &(bool){false}).ptr;
}

static bool claim_inside(HyArena *arena, MlirOperation parent) {
  bool changed = false;
  HyOps loops = hy_child_loops(arena, parent);
  HY_EACH (loop, loops) {
    /* A light nest in a sequential loop is not worth a launch for each iteration. */
    if (hy_has_attr(*loop, HY_OWN_LAUNCH) || hy_holds_pinned(*loop) ||
        (hy_is_loop(parent) && !hy_is_heavy(arena, *loop)))
      continue;
    bool is_free = !hy_holds_mark(arena, *loop, HY_HOST) && !hy_holds_mark(arena, *loop, HY_OWN_LAUNCH) &&
                   hy_find_size_values(arena, *loop, &(HyValues){0});
    MlirOperation whole = !is_free ? HY_NO_OP : suits(arena, *loop) ? *loop : set_apart(arena, *loop);
    if (whole.ptr)
      changed |= hy_propose(arena, whole, &hy_launch_step, HY_OPERANDS({whole})).taken;
    else if (hy_has_attr(*loop, HY_HOST) || !hy_band_from(arena, *loop).count)
      changed |= claim_inside(arena, *loop);
  }
  return changed;
}

HY_PLAN_PASS(hy_gpu_keep_products_whole, "hybrid-gpu-keep-products-whole",
             "Give each nest that suits tensor cores one launch", claim_inside, false);
