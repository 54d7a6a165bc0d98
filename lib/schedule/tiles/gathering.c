/* What hy_read_tensors does beyond hy_read_writes: it turns scatters into gathers, and joins strips. */
#include "analysis/estimate.h"
#include "ir/access.h"
#include "ir/clone.h"
#include "schedule/tiles/places.h"
#include "schedule/tiles/reader.h"
#include "schedule/tiles/strips.h"

#include <math.h>

/* A modest tensor has at most so many times the elements of the largest that is no temporary. */
enum { MODEST = 2, LONGEST_CONVERSION = 4 };

HyFolds hy_part_folds(HyAlgebra *a, HyFolds folds, HyRuns runs) {
  HyFolds parts = {0};
  HyValues facts = {0};
  HY_EACH (run, runs)
    hy_add_operands(a, HY_ARITH_ANDI, hy_in_run(a, *run, a->variables[run->variable]), &facts);
  for (int i = 0; i < folds.count; i++) {
    HyFold fold = folds.items[i];
    hy_keep_to_group(a, &fold);
    fold.guard = hy_assuming(a, fold.guard, facts);
    MlirOperation op = hy_formula_op(a, fold.term);
    bool is_pair = hy_is(op, HY_ARITH_ADDF) && hy_is_sum(fold.combiner) &&
                   (hy_is_fold(hy_operand(op, 0)) || hy_is_fold(hy_operand(op, 1)));
    for (int side = 0; side < 2 && is_pair; side++)
      HY_PUSH(a->arena, &folds, (HyFold){fold.combiner, fold.run, fold.guard, hy_operand(op, side)});
    if (!is_pair)
      HY_PUSH(a->arena, &parts, fold);
  }
  return parts;
}

/* A tensor has several parts if all the writes to it have constants along some axis, as in `x[0, i]` and `x[1, j]`. */
static bool are_in_one_part(HyWrites all, const HyWrite *x, const HyWrite *y) {
  if (!hy_same(x->tensor, y->tensor))
    return false;
  for (int axis = 0; axis < x->index.count; axis++) {
    bool parts = !hy_same(x->index.items[axis], y->index.items[axis]);
    HY_EACH (write, all)
      parts &= !hy_same(write->tensor, x->tensor) || hy_constant_int(write->index.items[axis], &(int64_t){0});
    if (parts)
      return false;
  }
  return true;
}

HyWrite hy_gathered(HyReader *r, HyLoopBody *frame, const HyWrite *model, bool is_whole) {
  HyAlgebra *a = r->a;
  MlirValue tensor = model->tensor;
  HyWrite whole = {tensor, .condition = a->yes};
  int known = r->facts.count;
  for (int axis = 0; axis < hy_rank(tensor); axis++) {
    MlirValue index = HY_NO_VALUE;
    bool spans = is_whole;
    HY_EACH (write, frame->writes)
      if (!is_whole && are_in_one_part(frame->writes, write, model)) {
        spans |= (index.ptr && !hy_same(index, write->index.items[axis])) ||
                 hy_follows(a, write->index.items[axis]) & HY_BITS(frame->run.variable, HY_KEY);
        index = write->index.items[axis];
      }
    HyRun run = {frame->run.variable + 1 + whole.runs.count, .loop = a->root};
    HyLinear size;
    if (spans && (run.variable >= HY_FIRST_LOOP + HY_DEEPEST_NEST || !hy_find_size(a->arena, tensor, axis, &size))) {
      hy_refuse_nest(r, "has too many axes", tensor);
    } else if (spans && hy_static_size(tensor, axis) == 1) {
      index = hy_linear_formula(a, hy_linear_constant(0));
    } else if (spans) {
      run.lower = hy_linear_formula(a, hy_linear_constant(0));
      run.upper = hy_linear_formula(a, hy_read_linear(r, size));
      HY_PUSH(a->arena, &whole.runs, run);
      index = a->variables[run.variable];
    }
    HY_PUSH(a->arena, &whole.index, index);
  }
  HY_EACH (run, whole.runs)
    hy_add_fact(r, hy_in_run(a, *run, a->variables[run->variable]));
  whole.value = hy_recall_element(r, frame, tensor, whole.index);
  r->facts.count = known;
  return whole;
}

static bool has_part_among(HyWrites all, const HyWrite *write, HyWrites some) {
  HY_EACH (other, some)
    if (are_in_one_part(all, write, other))
      return true;
  return false;
}

void hy_gather_scatters(HyReader *r, HyLoopBody *frame) {
  HyArena *arena = r->a->arena;
  HyWrites kept = {0}, scattered = {0};
  HY_EACH (write, frame->writes)
    if (hy_has_value(frame->tensors, write->tensor) && !hy_stays_in_place(r->a, frame, write) &&
        !has_part_among(frame->writes, write, scattered))
      HY_PUSH(arena, &scattered, *write);
  HY_EACH (write, frame->writes)
    if (!has_part_among(frame->writes, write, scattered))
      HY_PUSH(arena, &kept, *write);
  HY_EACH (write, scattered)
    HY_PUSH(arena, &kept, hy_gathered(r, frame, write, false));
  frame->writes = kept;
}

bool hy_join_written_strips(HyReader *r, HyLoopBody *frame, HyWrite *write) {
  HyAlgebra *a = r->a;
  HyWrite joined = {write->tensor, write->index, write->condition, write->value, .may_be_idle = write->may_be_idle};
  HyFollows counter = HY_BIT(frame->run.variable), variables = hy_variables_of(write->runs);
  HyMap names = {0};
  bool has_strip = false;
  HY_EACH (each, write->runs) {
    HyRun run = *each;
    has_strip = has_strip || hy_join_strips(a, frame->run, &run);
    HY_PUSH(a->arena, &joined.runs, run);
    hy_map_value(a->arena, &names, a->variables[run.variable], a->variables[run.variable - 1]);
  }
  if (!has_strip ||
      (hy_place_follows(a, &joined) | hy_follows(a, write->value) | hy_follows(a, write->condition)) & counter)
    return false;
  joined.index = hy_moved_index(a, write->index, &names, variables);
  HY_EACH (run, joined.runs)
    *run = (HyRun){run->variable - 1, hy_rewrite(a, run->lower, &names, variables),
                   hy_rewrite(a, run->upper, &names, variables), run->loop};
  joined.condition = hy_moved(r, frame, joined.condition, &names, variables);
  joined.value = hy_moved(r, frame, joined.value, &names, variables);
  *write = joined;
  return true;
}

static double typical_elements(HyArena *arena, MlirValue tensor) {
  return hy_typical_bytes(arena, tensor) / hy_bytes(hy_type(tensor));
}

double hy_largest_operand(HyAlgebra *a) {
  double largest = 0;
  HyAccesses accesses = hy_accesses_in(a->arena, a->root);
  HY_EACH (access, accesses)
    largest = fmax(largest, hy_is_temporary(access->tensor) ? 0 : typical_elements(a->arena, access->tensor));
  return largest;
}

static bool is_modest_and_complete(HyReader *r, MlirValue tensor) {
  HyArena *arena = r->a->arena;
  for (const HyLoopBody *frame = r->frame; frame; frame = frame->outer)
    if (hy_has_value(frame->tensors, tensor))
      return false;
  int stores_left = 0;
  HyAccesses accesses = hy_accesses_to(arena, tensor, r->a->root);
  HY_EACH (access, accesses)
    stores_left += access->writes;
  HY_EACH (store, r->stores)
    stores_left -= hy_same(hy_operand(*store, 1), tensor);
  return !stores_left && typical_elements(arena, tensor) <= MODEST * hy_largest_operand(r->a);
}

/* True if the value goes straight to the nests' results, through a little arithmetic. */
static bool is_passed_on(const HyReader *r, MlirValue value, int depth) {
  HyOps users = hy_users(r->a->arena, value);
  HY_EACH (user, users)
    if (hy_is_store(*user) ? hy_is_nests_own(r, hy_operand(*user, 1))
                           : !depth || hy_result_count(*user) != 1 || !is_passed_on(r, hy_result(*user), depth - 1))
      return false;
  return true;
}

MlirValue hy_keep_or_inline(HyReader *r, const HyAccess *load, HyValues index, MlirValue value) {
  HyAlgebra *a = r->a;
  HyFollows moving = 0, loops = HY_BITS(HY_FIRST_LOOP, r->frame->run.variable + 1);
  HY_EACH (each, index)
    moving |= hy_follows(a, *each);
  if (!hy_holds_fold(a, value) || hy_defined_in(load->tensor, a->root) ||
      (!(loops & ~moving) && is_passed_on(r, hy_result(load->op), LONGEST_CONVERSION)))
    return value;
  bool is_product = false;
  HyValues parts = hy_parts_of(a, value);
  HY_EACH (part, parts)
    is_product |= hy_is_fold(*part) && !(moving & ~hy_follows(a, *part));
  if (!is_product || !is_modest_and_complete(r, load->tensor))
    return value;
  HY_PUSH(a->arena, &r->kept, load->tensor);
  return hy_final_element(a, load->tensor, index);
}
