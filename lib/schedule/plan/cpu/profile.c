#include "schedule/plan/cpu/profile.h"

#include "analysis/bounds.h"
#include "analysis/dependence.h"
#include "analysis/estimate.h"
#include "analysis/operand.h"
#include "ir/words.h"
#include "support/numbers.h"
#include "target/dots.h"

#include <math.h>

enum { CHAINS = 4, STENCIL_OPERATIONS = 128, STENCIL_WIDTH = 8 };
enum { PLACES = 1, OTHERS = 2 };

typedef struct Facts {
  HyLevelSet follows;
  bool is_guard;        /* Made of nothing but comparisons of loop variables, which fold in the interior. */
  double waits[CHAINS]; /* Cycles after each value that the last iteration left; 0 if it is not needed. */
} Facts;

typedef struct Profiler {
  HyArena *arena;
  HyProfile *profile;
  HyMap facts;      /* By value. */
  HyMap written_in; /* By tensor: a HyLevelSet. */
  HyMap given;      /* By tensor: PLACES, OTHERS or both, for what is stored there. */
  HyMap chain_of;   /* By tensor: its number, plus 1. */
  HyMap level_of;   /* By loop: its number, plus 1. */
} Profiler;

static Facts facts_of(const Profiler *p, MlirValue value) {
  const Facts *known = hy_map_get(&p->facts, value.ptr);
  return known ? *known : (Facts){.is_guard = true};
}

static int level_around(const Profiler *p, MlirOperation op) {
  return (int)(intptr_t)hy_map_get(&p->level_of, hy_enclosing(hy_parent(op), HY_AFFINE_FOR).ptr) - 1;
}

static HyLevelSet writers_of(const Profiler *p, MlirValue tensor) {
  return (HyLevelSet)(uintptr_t)hy_map_get(&p->written_in, tensor.ptr);
}

static bool is_scalar(MlirValue tensor) {
  return !hy_rank(tensor) && hy_is_temporary(tensor);
}

static void note_given(Profiler *p, MlirValue tensor, MlirOperation source) {
  uintptr_t kind = hy_is(source, HY_ARITH_CONSTANT) ? 0 : hy_is(source, HY_ARITH_INDEX_CAST) ? PLACES : OTHERS;
  hy_map_put(p->arena, &p->given, tensor.ptr, (const void *)((uintptr_t)hy_map_get(&p->given, tensor.ptr) | kind));
}

static bool find_levels(Profiler *p, HyOps ops) {
  HyProfile *profile = p->profile;
  HY_EACH (op, ops) {
    int parent = op == ops.items ? HY_NO_LEVEL : level_around(p, *op);
    HyLevelSet around = parent < 0 ? 0 : profile->levels.items[parent].around;
    if (hy_is_store(*op)) {
      MlirValue tensor = hy_operand(*op, 1);
      note_given(p, tensor, hy_definer(hy_operand(*op, 0)));
      for (int level = 0; is_scalar(tensor) && level < profile->levels.count; level++)
        profile->levels.items[level].scalars += hy_has_level(around & ~writers_of(p, tensor), level) &&
                                                !hy_defined_in(tensor, profile->levels.items[level].loop);
      hy_map_put(p->arena, &p->written_in, tensor.ptr, (const void *)(uintptr_t)(writers_of(p, tensor) | around));
    } else if (hy_is_loop(*op)) {
      if (profile->levels.count == HY_MOST_LEVELS)
        return false;
      around |= UINT64_C(1) << profile->levels.count;
      HY_PUSH(p->arena, &profile->levels,
              (HyLevel){*op, parent, fmax(1, hy_typical_trips(p->arena, *op)), around, .widest_bits = 8,
                        .is_guessed = hy_most_trips(p->arena, *op) > INT32_MAX});
      hy_map_put(p->arena, &p->level_of, op->ptr, (const void *)(intptr_t)profile->levels.count);
    }
  }
  return true;
}

static bool fuses_into_add(HyArena *arena, MlirOperation op) {
  HyOps users = hy_is(op, HY_ARITH_MULF) ? hy_users(arena, hy_result(op)) : (HyOps){0};
  return users.count == 1 && (hy_is(users.items[0], HY_ARITH_ADDF) || hy_is(users.items[0], HY_ARITH_SUBF));
}

/* True if a store soon after the load goes to the same address, as in `y[j] += ...`. */
static bool is_updated_in_place(HyArena *arena, const HyAccess *load) {
  MlirOperation op = load->op;
  for (int steps = 0; steps < 32 && (op = hy_next(op)).ptr; steps++) {
    HyAccess store;
    if (hy_is_store(op) && hy_access_of(arena, op, &store) && hy_same_address(&store, load))
      return true;
  }
  return false;
}

/* Tensors share a chain only if there are many. */
static int chain_of(Profiler *p, MlirValue tensor) {
  if (!hy_map_get(&p->chain_of, tensor.ptr))
    hy_map_put(p->arena, &p->chain_of, tensor.ptr, (const void *)(p->chain_of.count + 1));
  return (int)(((uintptr_t)hy_map_get(&p->chain_of, tensor.ptr) - 1) % CHAINS);
}

static void note_width(HyProfile *profile, HyLevelSet follows, int bits) {
  for (int level = 0; level < profile->levels.count; level++)
    if (hy_has_level(follows, level) && profile->levels.items[level].widest_bits < bits)
      profile->levels.items[level].widest_bits = bits;
}

/* True if `a` now reads what `b` will in the loop's next iteration. */
static bool is_one_ahead(const HyAccess *a, const HyAccess *b, MlirOperation loop) {
  if (hy_same_address(a, b))
    return false;
  for (int axis = 0; axis < a->rank; axis++)
    if (!hy_linear_equal(a->index[axis],
                         hy_linear_shift(b->index[axis], hy_linear_scale_of(b->index[axis], hy_variable(loop)))))
      return false;
  return true;
}

/* True if a few iterations of one loop turn one index into the other. */
static bool is_steps_away(HyLinear a, HyLinear b) {
  int64_t distance = 0;
  if (!hy_linear_distance(a, b, &distance) || distance < -STENCIL_WIDTH || distance > STENCIL_WIDTH)
    return false;
  HY_EACH (term, a)
    if (term->value.ptr && hy_loop_of(term->value).ptr && distance % term->scale == 0)
      return true;
  return distance == 0;
}

static bool is_in_same_row(const HyAccess *a, const HyAccess *b) {
  for (int axis = 0; axis < a->rank; axis++) {
    int64_t distance = 0, most = axis == a->rank - 1 ? STENCIL_WIDTH : 0;
    if (!hy_linear_distance(a->index[axis], b->index[axis], &distance) || distance < -most || distance > most)
      return false;
  }
  return true;
}

/* Relates an access to the other points of its stencil. */
static void find_neighbours(Profiler *p, HyWork *work) {
  HyProfile *profile = p->profile;
  for (int i = (int)hy_max(0, profile->work.count - STENCIL_OPERATIONS); i < profile->work.count; i++) {
    HyWork *other = &profile->work.items[i];
    bool near = other->is_access && other->access.writes == work->access.writes &&
                hy_same(other->access.tensor, work->access.tensor);
    work->shares_lines |= near && is_in_same_row(&work->access, &other->access);
    for (int axis = 0; near && axis < work->access.rank; axis++)
      near = is_steps_away(work->access.index[axis], other->access.index[axis]);
    work->is_nearby |= near;
    for (int level = 0; near && !work->access.writes && level < profile->band; level++) {
      MlirOperation loop = profile->levels.items[level].loop;
      work->repeated |= (HyLevelSet)is_one_ahead(&work->access, &other->access, loop) << level;
      other->repeated |= (HyLevelSet)is_one_ahead(&other->access, &work->access, loop) << level;
    }
  }
}

/* True for indices, and for a scalar that is only given such, as the place of a maximum is. They get narrow lanes. */
static bool holds_places(const Profiler *p, MlirValue tensor) {
  return mlirTypeIsAIndex(hy_element_type(hy_type(tensor))) ||
         (is_scalar(tensor) && (uintptr_t)hy_map_get(&p->given, tensor.ptr) == PLACES);
}

static void profile_access(Profiler *p, HyWork *work, Facts *facts) {
  HyProfile *profile = p->profile;
  const HyAccess *access = &work->access;
  HyLevel *level = &profile->levels.items[work->level];
  bool carried = work->level >= profile->band && hy_has_level(writers_of(p, access->tensor), work->level) &&
                 !hy_defined_in(access->tensor, level->loop);
  if (access->writes && carried)
    level->latency = fmax(level->latency, facts->waits[chain_of(p, access->tensor)]);
  if (!access->writes && carried && (is_scalar(access->tensor) || !is_updated_in_place(p->arena, access)))
    facts->waits[chain_of(p, access->tensor)] = is_scalar(access->tensor) ? 0.5 : profile->cpu->rates.store_to_load;
  if (access->writes || is_scalar(access->tensor))
    facts->follows |= work->around & writers_of(p, access->tensor);
  facts->is_guard = false;
  if (!holds_places(p, access->tensor))
    note_width(profile, facts->follows, 8 * hy_bytes(hy_type(access->tensor)));
  if (is_scalar(access->tensor)) {
    work->weight = 0;
    return;
  }
  work->bytes = work->copied_bytes = hy_bytes(hy_type(access->tensor));
  work->strides = HY_NEW(p->arena, double, profile->levels.count);
  for (int i = 0; i < profile->levels.count; i++)
    work->strides[i] =
        hy_has_level(work->around, i) ? hy_stride(p->arena, access, hy_variable(profile->levels.items[i].loop)) : 0;
  work->tensor_bytes = hy_typical_bytes(p->arena, access->tensor);
  find_neighbours(p, work);
}

/* The instruction that the operation is, or that it adds up; null if there is none. */
static const HyDot *dot_of(const Profiler *p, MlirOperation op) {
  bool adds = hy_combiner_of(op, 0) != NULL;
  MlirOperation dot = adds ? hy_definer(hy_operand(op, 1)) : op;
  return hy_is(dot, HY_HYBRID_DOT) ? hy_find_dot(p->profile->cpu, hy_text_attr(dot, HY_ATTR_KIND)) : NULL;
}

static void profile_dot(Profiler *p, const HyDot *dot, HyWork *work, Facts *facts) {
  bool adds = !hy_is(work->op, HY_HYBRID_DOT);
  MlirOperation product = adds ? hy_definer(hy_operand(work->op, 1)) : work->op;
  work->is_common_term = !facts_of(p, hy_operand(product, 0)).follows || !facts_of(p, hy_operand(product, 1)).follows;
  work->weight = adds ? 0 : dot->weight;
  for (int chain = 0; chain < CHAINS; chain++)
    facts->waits[chain] += facts->waits[chain] > 0 && !work->is_common_term ? dot->latency : 0;
  facts->is_guard = false;
  note_width(p->profile, facts->follows,
             HY_WORD_BITS * p->profile->cpu->vector_bits / hy_dot_bits(p->profile->cpu, dot));
}

static void profile_arithmetic(Profiler *p, MlirOperation op, HyWork *work, Facts *facts) {
  MlirType type = hy_type(hy_result(op));
  bool is_innermost =
      work->level + 1 == p->profile->levels.count || p->profile->levels.items[work->level + 1].parent != work->level;
  if (facts->is_guard && hy_is(op, HY_ARITH_CMPI) && (is_innermost || work->level >= p->profile->band))
    p->profile->guarded |= facts->follows;
  facts->is_guard &= mlirTypeIsAIndex(type) || hy_bits(type) == 1;
  if (facts->is_guard || fuses_into_add(p->arena, op))
    work->weight = 0;
  work->needs_register = true;
  for (int chain = 0; chain < CHAINS; chain++)
    if (facts->waits[chain] > 0) {
      facts->waits[chain] += fmin(work->weight, 1) * (hy_is_float(type) ? p->profile->cpu->rates.float_latency : 1);
      facts->waits[chain] += fmax(work->weight - 1, 0) * (work->weight > 3 ? p->profile->cpu->rates.float_latency : 1);
      work->needs_register = work->weight > 1;
    }
  if (hy_is_float(type))
    note_width(p->profile, facts->follows, (int)hy_max(32, hy_bits(type)));
}

/* Rows can each take a branch of their own and still share their operands, if it does nothing but accumulate. */
static void note_branch(Profiler *p, MlirOperation branch, HyWork work, HyLevelSet follows) {
  bool accumulates = !hy_block(branch, 1).ptr;
  HyOps statements = hy_statements(p->arena, hy_body(branch));
  HY_EACH (op, statements)
    accumulates &=
        hy_is_pure(*op) || ((hy_is_load(*op) || hy_is_store(*op)) && is_scalar(hy_operand(*op, hy_is_store(*op))));
  p->profile->divergent |= follows;
  p->profile->parted |= accumulates ? 0 : follows;
  HY_EACH (op, statements)
    if (accumulates && hy_is_store(*op) && work.level >= p->profile->band)
      HY_PUSH(p->arena, &p->profile->work,
              (HyWork){*op, work.level, work.around, .follows = work.around, .masked_by = follows, .weight = 1});
}

static void profile_operation(Profiler *p, MlirOperation op, int level) {
  HyProfile *profile = p->profile;
  Facts facts = {.is_guard = true};
  for (int i = 0; i < hy_operand_count(op); i++) {
    Facts operand = facts_of(p, hy_operand(op, i));
    facts.follows |= operand.follows;
    facts.is_guard &= operand.is_guard;
    for (int chain = 0; chain < CHAINS; chain++)
      facts.waits[chain] = fmax(facts.waits[chain], operand.waits[chain]);
  }
  HyWork work = {op, .level = level, .around = level < 0 ? 0 : profile->levels.items[level].around,
                 .weight = hy_operation_weight(op)};
  if (hy_is_loop(op)) {
    int own = (int)(intptr_t)hy_map_get(&p->level_of, op.ptr) - 1;
    profile->levels.items[own].bounds_follow = facts.follows;
    profile->bounded |= facts.follows;
    profile->operations += 2;
    for (int i = 0; i < hy_operand_count(op); i++)
      if (!hy_loop_of(hy_operand(op, i)).ptr || hy_bounds(p->arena, op).step != 1)
        profile->irregular |= facts_of(p, hy_operand(op, i)).follows;
    hy_map_put(p->arena, &p->facts, hy_variable(op).ptr,
               hy_copy(p->arena, &(Facts){UINT64_C(1) << own, true}, sizeof(Facts)));
    return;
  }
  if ((work.is_access = hy_access_of(p->arena, op, &work.access))) {
    profile_access(p, &work, &facts);
  } else if (dot_of(p, op)) {
    profile_dot(p, dot_of(p, op), &work, &facts);
  } else if (hy_is_pure(op)) {
    profile_arithmetic(p, op, &work, &facts);
  } else {
    if (hy_is(op, HY_SCF_IF) && !facts.is_guard)
      note_branch(p, op, work, facts.follows);
    work.weight = facts.is_guard ? 0 : work.weight;
    facts.follows |= hy_is(op, HY_HYBRID_CHECK) ? 0 : work.around;
    facts.is_guard = false;
  }
  for (int i = 0; i < hy_result_count(op); i++)
    hy_map_put(p->arena, &p->facts, mlirOperationGetResult(op, i).ptr, hy_copy(p->arena, &facts, sizeof facts));
  profile->operations += !facts.is_guard && !hy_is(op, HY_SCF_YIELD);
  work.follows = facts.follows;
  while (work.level >= profile->band && work.level > 0 && !hy_has_level(work.follows, work.level))
    work.level = profile->levels.items[work.level].parent;
  if (work.weight > 0)
    HY_PUSH(p->arena, &profile->work, work);
}

static HyWork *work_of(const Profiler *p, MlirOperation op) {
  HY_EACH (work, p->profile->work)
    if (work->op.ptr == op.ptr)
      return work;
  return NULL;
}

/* A word that lies in memory as it is costs one load. */
static void join_runs(Profiler *p, HyOps ops) {
  HyProfile *profile = p->profile;
  HY_EACH (op, ops) {
    HyRun run;
    HyWork *first = hy_is(*op, HY_HYBRID_WORD) && hy_read_run(p->arena, *op, &run) ? work_of(p, run.first) : NULL;
    if (!first || first->bytes * 8 == HY_WORD_BITS)
      continue;
    first->bytes = first->copied_bytes = HY_WORD_BITS / 8.0;
    for (int level = 0; level < profile->levels.count; level++)
      first->strides[level] /= first->strides[level] < hy_scattered ? hy_operand_count(*op) : 1;
    for (int i = 0; i < hy_operand_count(*op); i++) {
      HyWork *spared = work_of(p, i ? hy_definer(hy_operand(*op, i)) : *op);
      if (spared)
        spared->weight = 0;
    }
  }
  int kept = 0;
  HY_EACH (work, profile->work)
    if (work->weight > 0)
      profile->work.items[kept++] = *work;
  profile->work.count = kept;
}

static bool has_fixed_inner_loops(const HyProfile *profile, const HyWork *work) {
  for (int level = profile->band; level < profile->levels.count; level++)
    if (hy_has_level(work->around, level) && profile->levels.items[level].bounds_follow)
      return false;
  return work->level >= profile->band;
}

static void find_operands(Profiler *p) {
  HyProfile *profile = p->profile;
  HY_EACH (work, profile->work) {
    HyOperand operand;
    if (!work->is_access || work->access.writes || work->lead || !has_fixed_inner_loops(profile, work) ||
        !hy_operand_around(p->arena, work->op, profile->levels.items[0].loop, &operand))
      continue;
    work->copyable = true;
    work->copied_bytes = hy_bytes(hy_type(operand.value));
    HY_EACH (op, operand.own) {
      HyWork *part = work_of(p, *op);
      if (part && part != work) {
        part->lead = work;
        part->copyable = false;
        work->copied_weight += part->level == work->level ? part->weight : 0;
      }
    }
  }
}

bool hy_profile(HyArena *arena, const HyCpu *cpu, MlirOperation top, int band, HyProfile *profile) {
  *profile = (HyProfile){cpu, .band = band};
  Profiler p = {arena, profile};
  HyOps ops = {0};
  HyOps inside = hy_collect(arena, top, NULL);
  HY_PUSH(arena, &ops, top);
  HY_EACH (op, inside)
    HY_PUSH(arena, &ops, *op);
  if (!find_levels(&p, ops))
    return false;
  profile->merges = 1;
  for (MlirOperation outer = hy_parent(top); !band && hy_is_loop(outer) && hy_only_child(outer).ptr;
       outer = hy_parent(outer))
    profile->merges /= fmax(1, hy_typical_trips(arena, outer));
  HY_EACH (op, ops)
    profile_operation(&p, *op, op == ops.items ? HY_NO_LEVEL : level_around(&p, *op));
  HY_EACH (work, profile->work) { /* Rows that share a load share its conversion. */
    const HyWork *source = hy_is_pure(work->op) && hy_operand_count(work->op) == 1
                               ? work_of(&p, hy_definer(hy_operand(work->op, 0)))
                               : NULL;
    work->repeated |= source ? source->repeated : 0;
  }
  join_runs(&p, ops);
  if (band)
    find_operands(&p);
  return true;
}

HyLevelSet hy_reusing_levels(const HyProfile *profile, const HyWork *work) {
  return ((UINT64_C(1) << profile->band) - 1) & ~work->follows;
}

double hy_trips_of(const HyProfile *profile, HyLevelSet levels) {
  double trips = 1;
  for (int level = 0; level < profile->levels.count; level++)
    trips *= hy_has_level(levels, level) ? profile->levels.items[level].trips : 1;
  return trips;
}
