/* The values and the memory of a nest that is being read. */
#include "schedule/tiles/reader.h"

#include "analysis/ragged.h"
#include "ir/access.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "schedule/tiles/places.h"

MlirValue hy_refuse_nest(HyReader *r, const char *why, MlirValue tensor) {
  if (!r->obstacle)
    r->obstacle = tensor.ptr ? hy_format(r->a->arena, "'%s' %s", hy_tensor_name(r->a->arena, tensor), why) : why;
  return tensor.ptr ? hy_formula(r->a, hy_zero(&r->a->b, hy_element_type(hy_type(tensor)))) : HY_NO_VALUE;
}

MlirValue hy_read_value(HyReader *r, MlirValue value) {
  return hy_formula(r->a, hy_mapped(&r->formulas, hy_defined_in(value, r->a->root) ? hy_unchecked(value) : value));
}

HyLinear hy_read_linear(HyReader *r, HyLinear linear) {
  HyArena *arena = r->a->arena;
  HyValues values = {0};
  hy_linear_values(arena, linear, &values);
  HY_EACH (value, values) {
    MlirValue formula = hy_read_value(r, *value);
    if (!mlirTypeIsAIndex(hy_type(formula)))
      formula = hy_formula(r->a, hy_convert(&r->a->b, HY_ARITH_INDEX_CAST, formula, hy_index_type(&r->a->b)));
    linear = hy_linear_substitute(arena, linear, *value, hy_linear_of(arena, formula));
  }
  return linear;
}

bool hy_same_index(HyValues x, HyValues y) {
  for (int axis = 0; axis < x.count; axis++)
    if (!hy_same(x.items[axis], y.items[axis]))
      return false;
  return true;
}

bool hy_is_nests_own(const HyReader *r, MlirValue tensor) {
  return hy_defined_in(tensor, r->a->root) || hy_has_value(r->own, tensor);
}

void hy_add_fact(HyReader *r, MlirValue condition) {
  hy_add_operands(r->a, HY_ARITH_ANDI, condition, &r->facts);
}

HyFollows hy_place_follows(const HyAlgebra *a, const HyWrite *write) {
  HyFollows follows = 0;
  HY_EACH (index, write->index)
    follows |= hy_follows(a, *index);
  HY_EACH (run, write->runs)
    follows |= hy_follows(a, run->lower) | hy_follows(a, run->upper);
  return follows;
}

bool hy_stays_in_place(HyAlgebra *a, const HyLoopBody *frame, const HyWrite *write) {
  bool stays = !(hy_place_follows(a, write) & (HY_BIT(frame->run.variable) | HY_CARRIED));
  HY_EACH (other, frame->writes)
    stays &= other == write || !hy_same(other->tensor, write->tensor) || hy_never_meets(a, other, write->index);
  return stays;
}

/* Memory */

MlirValue hy_carried_element(HyReader *r, HyLoopBody *frame, MlirValue tensor, HyValues index) {
  HY_EACH (each, frame->carried)
    if (hy_same(each->tensor, tensor) && hy_same_index(each->index, index))
      return each->symbol;
  HyFollows follows = HY_BIT(HY_FIRST_CARRIED + frame->run.variable - HY_FIRST_LOOP);
  HyCarried carried = {tensor, hy_new_symbol(r->a, hy_element_type(hy_type(tensor)), follows), index};
  HY_PUSH(r->a->arena, &frame->carried, carried);
  return carried.symbol;
}

HyValues hy_moved_index(HyAlgebra *a, HyValues index, const HyMap *point, HyFollows variables) {
  HyValues result = {0};
  HY_EACH (each, index)
    HY_PUSH(a->arena, &result, hy_rewrite(a, *each, point, variables));
  return result;
}

MlirValue hy_moved(HyReader *r, HyLoopBody *frame, MlirValue formula, const HyMap *point, HyFollows variables) {
  HyAlgebra *a = r->a;
  if (!variables)
    return formula;
  HyMap symbols = {0};
  HyValues parts = hy_follows(a, formula) & HY_CARRIED ? hy_parts_of(a, formula) : (HyValues){0};
  for (; frame && parts.count; frame = frame->outer)
    for (int i = 0, count = frame->carried.count; i < count; i++) {
      HyCarried old = frame->carried.items[i];
      if (hy_has_value(parts, old.symbol))
        hy_map_value(a->arena, &symbols, old.symbol,
                     hy_carried_element(r, frame, old.tensor, hy_moved_index(a, old.index, point, variables)));
    }
  return hy_rewrite(a, hy_rewrite(a, formula, point, variables), &symbols, HY_CARRIED);
}

/* What the first `count` writes of the frame, and the frames around it, have left. Null if it is uninitialised. */
static MlirValue recall(HyReader *r, HyLoopBody *frame, int count, MlirValue tensor, HyValues index) {
  HyAlgebra *a = r->a;
  while (count-- > 0) {
    const HyWrite *write = &frame->writes.items[count];
    if (!hy_same(write->tensor, tensor) || hy_never_meets(a, write, index))
      continue;
    HyFollows all = hy_variables_of(write->runs);
    HySolution found;
    if (!hy_solve(a, write, index, &found) || hy_follows(a, found.matches) & HY_CARRIED)
      return hy_refuse_nest(r, "is read where it cannot be told which store wrote it", tensor);
    MlirValue holds = write->condition;
    HY_EACH (run, write->runs)
      if (!(found.tested & HY_BIT(run->variable)))
        holds = hy_joint(a, holds, hy_in_run(a, *run, a->variables[run->variable]));
    holds = hy_assuming(a, hy_joint(a, hy_moved(r, frame, holds, &found.point, all), found.matches), r->facts);
    MlirValue value = hy_moved(r, frame, write->value, &found.point, all);
    HyValues own = hy_moved_index(a, write->index, &found.point, all);
    if (!hy_same_index(own, index) &&
        (hy_has_value(frame->tensors, tensor) || (!frame->outer && !hy_is_nests_own(r, tensor)))) {
      HyMap name = {0}; /* Where the write counts, the two are one element. */
      hy_map_value(a->arena, &name, recall(r, frame, 0, tensor, own), recall(r, frame, 0, tensor, index));
      value = hy_rewrite(a, value, &name, HY_CARRIED | HY_BIT(HY_STORED));
    }
    MlirValue older = hy_same(holds, a->yes) ? HY_NO_VALUE : recall(r, frame, count, tensor, index);
    return older.ptr ? hy_choice(a, holds, value, older) : value;
  }
  if (hy_has_value(frame->tensors, tensor))
    return hy_carried_element(r, frame, tensor, index);
  if (frame->outer)
    return recall(r, frame->outer, frame->outer->writes.count, tensor, index);
  return hy_is_nests_own(r, tensor) ? HY_NO_VALUE : hy_element(a, tensor, index);
}

MlirValue hy_recall_element(HyReader *r, HyLoopBody *frame, MlirValue tensor, HyValues index) {
  MlirValue value = recall(r, frame, frame->writes.count, tensor, index);
  return value.ptr ? value : hy_formula(r->a, hy_zero(&r->a->b, hy_element_type(hy_type(tensor))));
}

void hy_add_write(HyReader *r, HyWrite write) {
  HyAlgebra *a = r->a;
  HyWrites *writes = &r->frame->writes;
  write.condition = hy_joint(a, r->frame->path, write.condition);
  HyWrite *last = NULL;
  HY_EACH (each, *writes)
    last = hy_same(each->tensor, write.tensor) && !hy_never_meets(a, each, write.index) ? each : last;
  if (!last || !hy_same_index(last->index, write.index) || !hy_same_runs(last->runs, write.runs)) {
    HY_PUSH(a->arena, writes, write);
    return;
  }
  if (!hy_same(last->condition, write.condition))
    write.value = hy_choice(a, write.condition, write.value, last->value);
  write.may_be_idle = last->may_be_idle || (write.may_be_idle && !hy_same(last->condition, a->yes));
  write.condition = hy_formula_of(a, HY_ARITH_ORI, last->condition, write.condition);
  *last = write;
}
