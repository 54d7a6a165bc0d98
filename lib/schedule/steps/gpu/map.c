/* The steps that deal the iterations of a launch's band to threads; schedule/gpu/mapping.h has the terms.
 *
 *   threads i 256 4 j     for i, j: y[i, j] = ...     =>    each thread takes 4 of `j`, and its neighbour the next 4
 *   rows i 4 32           for i: for j: s += ...      =>    a block has 4 teams, each a warp with one `i`
 *   columns j 8 1         for j: for i: s += ...      =>    a warp has 32 of `j`, and a block's 8 warps share `i`
 *   one-thread            any launch that is left     =>    the first thread of one warp runs it
 */
#include "schedule/gpu/band.h"
#include "schedule/gpu/launch.h"
#include "schedule/gpu/mapping.h"
#include "schedule/gpu/scratch.h"
#include "schedule/loop_names.h"
#include "schedule/steps/gpu/operands.h"
#include "schedule/steps/steps.h"

static const char BAND[] = "the independent loops at the top of its launch";

static const char *begin(const HyStep *step, bool needs_band, HyMapping *mapping) {
  MlirOperation launch;
  const char *obstacle = hy_require_launch(step, &launch);
  if (obstacle)
    return obstacle;
  *mapping = hy_bare_mapping(step->arena, launch);
  return needs_band && !mapping->band.count ? "its launch must be one nest, whose first loop is independent" : NULL;
}

/* The operands from `position` are the lanes, the fast loop and the wide one, which is otherwise the fast one. */
static const char *read_layout(const HyStep *step, int position, HyMapping *mapping) {
  HyLayout *layout = &mapping->layout;
  const char *obstacle = hy_require_power_of_two(step, position, "the lanes", 1, HY_MOST_GPU_LANES);
  if (obstacle || (obstacle = hy_require_among(step, position + 1, mapping->band, BAND, &layout->fast)))
    return obstacle;
  layout->lanes = (int)step->operands.items[position].number;
  layout->wide = layout->fast;
  if (step->operands.count > position + 2 &&
      (obstacle = hy_require_among(step, position + 2, mapping->band, BAND, &layout->wide)))
    return obstacle;
  if (layout->lanes > 1 && !hy_can_have_lanes(step->arena, mapping->band, layout->wide))
    return "lanes need a short body with no array, and a loop that no other's bounds follow";
  return NULL;
}

static const char *read_spreads(HyArena *arena, MlirOperation parent, HySpreads *spreads) {
  const char *obstacle = NULL;
  HyOps loops = hy_child_loops(arena, parent);
  for (int i = 0; i < loops.count && !obstacle; i++) {
    HySpread spread;
    if (!hy_has_attr(loops.items[i], HY_SPREAD_LANES))
      obstacle = read_spreads(arena, loops.items[i], spreads);
    else if (hy_read_spread(arena, loops.items[i], &spread) && hy_read_spread_marks(arena, &spread))
      HY_PUSH(arena, spreads, spread);
    else
      obstacle = hy_format(arena, "'%s' can no longer be spread", hy_name_statement(arena, loops.items[i]));
  }
  return obstacle;
}

static const char *form_teams(HyArena *arena, HyMapping *mapping) {
  const char *obstacle = read_spreads(arena, mapping->body, &mapping->spreads);
  if (obstacle || (obstacle = hy_array_obstacle(arena, mapping->launch, mapping)))
    return obstacle;
  if (!mapping->spreads.count)
    return "a team needs a loop to share; name one with 'spread' first";
  HY_EACH (spread, mapping->spreads)
    if (mapping->across && spread->layout.lanes > 1)
      return "a loop that columns share can have no lanes";
  int threads = mapping->teams * mapping->members;
  if (threads < HY_WARP_THREADS || threads > HY_MAX_BLOCK_THREADS)
    return hy_format(arena, "a block would have %d threads, and must have from %d to %d", threads, HY_WARP_THREADS,
                     HY_MAX_BLOCK_THREADS);
  if (mapping->teams > 1 && !hy_can_share_blocks(arena, mapping))
    return "several teams can share a block only under a rectangular band, on which no check or shared loop depends";
  if (!mapping->across && mapping->layout.lanes > 1 && !hy_can_have_team_lanes(arena, mapping))
    return "the lanes must divide their loop, and need a short body with no check and no shared array";
  if (!hy_fits_shared_memory(arena, mapping))
    return "the teams' temporaries and partial results do not fit in shared memory";
  hy_map_launch(arena, mapping);
  return NULL;
}

static const char *threads(HyStep *step) {
  HyMapping mapping;
  const char *obstacle = begin(step, true, &mapping);
  if (obstacle || (obstacle = hy_array_obstacle(step->arena, mapping.launch, NULL)) ||
      (obstacle = read_layout(step, 2, &mapping)) ||
      (obstacle = hy_require_power_of_two(step, 1, "a block's threads", HY_WARP_THREADS, HY_MAX_BLOCK_THREADS)))
    return obstacle;
  mapping.teams = (int)step->operands.items[1].number;
  hy_map_launch(step->arena, &mapping);
  return NULL;
}

static const char *rows(HyStep *step) {
  HyMapping mapping;
  const char *obstacle = begin(step, false, &mapping);
  if (obstacle || (obstacle = hy_require_power_of_two(step, 1, "the teams", 1, HY_MAX_BLOCK_THREADS / 2)) ||
      (obstacle = hy_require_power_of_two(step, 2, "the members", 2, HY_MAX_BLOCK_THREADS)) ||
      (obstacle = hy_require_among(step, 3, mapping.band, BAND, &mapping.layout.fast)))
    return obstacle;
  if (step->operands.count > 4 && (obstacle = hy_require_power_of_two(step, 4, "the lanes", 1, HY_MOST_GPU_LANES)))
    return obstacle;
  mapping.layout.lanes = step->operands.count > 4 ? (int)step->operands.items[4].number : 1;
  mapping.layout.wide = mapping.layout.fast;
  mapping.teams = (int)step->operands.items[1].number;
  mapping.members = (int)step->operands.items[2].number;
  return form_teams(step->arena, &mapping);
}

static const char *columns(HyStep *step) {
  HyMapping mapping;
  const char *obstacle = begin(step, true, &mapping);
  if (obstacle || (obstacle = read_layout(step, 2, &mapping)) ||
      (obstacle = hy_require_power_of_two(step, 1, "the members", 2, HY_MAX_BLOCK_THREADS / HY_WARP_THREADS)))
    return obstacle;
  if (mapping.layout.lanes > 1 &&
      !hy_has_even_lanes(step->arena, mapping.band.items[mapping.layout.fast], mapping.layout.lanes))
    return "the lanes must divide the columns, whose number must be known";
  mapping.across = true;
  mapping.teams = HY_WARP_THREADS;
  mapping.members = (int)step->operands.items[1].number;
  return form_teams(step->arena, &mapping);
}

/* It names no loop, since a launch need not have one. */
static const char *one_thread(HyStep *step) {
  HyArena *arena = step->arena;
  HyOps launches = hy_unmapped_launches(arena, step->function);
  HY_EACH (launch, launches) {
    const char *obstacle = hy_array_obstacle(arena, *launch, NULL);
    if (obstacle &&
        (obstacle = hy_move_to_device_memory(arena, *launch, (HyOps){0}, hy_arrays_of(arena, *launch), false, 1)))
      return obstacle;
    hy_map_launch(arena, &(HyMapping){.launch = *launch, .body = *launch, .teams = 1, .members = 1});
  }
  return launches.count ? NULL : "no launch is left";
}

const HyStepKind hy_threads_step = {"threads", "LOOP THREADS LANES [FAST [WIDE]]", "lnn?ll", HY_GPU_ONLY, threads};
const HyStepKind hy_rows_step = {"rows", "LOOP TEAMS MEMBERS [FAST [LANES]]", "lnn?ln", HY_GPU_ONLY, rows};
const HyStepKind hy_columns_step = {"columns", "LOOP MEMBERS LANES [FAST]", "lnn?l", HY_GPU_ONLY, columns};
const HyStepKind hy_one_thread_step = {"one-thread", "", "", HY_GPU_ONLY, one_thread};
