#include "schedule/expand/cpu/prefixes.h"

#include "rewrite/partials.h"

#include <math.h>
#include <string.h>

/* The lanes of `x`, moved up by so many places, with those of `fill` below them. */
static MlirValue moved_up(HyBuilder *b, MlirValue x, MlirValue fill, int places) {
  int lanes = hy_lanes(hy_type(x));
  int64_t *picks = HY_NEW(b->arena, int64_t, lanes);
  for (int lane = 0; lane < lanes; lane++)
    picks[lane] = lanes + lane - places;
  HyAttr mask = {"mask", mlirDenseI64ArrayGet(b->context, lanes, picks)};
  return hy_build_value(b, HY_VECTOR_SHUFFLE, (HyOpParts){HY_VALUES(fill, x), HY_TYPES(hy_type(x)), HY_ATTRS(mask)});
}

static MlirValue lane_of(HyBuilder *b, MlirValue x, int64_t lane) {
  HyAttr position = {"static_position", mlirDenseI64ArrayGet(b->context, 1, &lane)};
  return hy_build_value(b, HY_VECTOR_EXTRACT,
                        (HyOpParts){HY_VALUES(x), HY_TYPES(hy_element_type(hy_type(x))), HY_ATTRS(position)});
}

/* Terms that are added to each other first can overflow where the running sum does not. The lanes then go in order. */
static void redo_if_not_finite(HyBuilder *b, MlirValue terms, MlirValue start, MlirValue *values, MlirValue *last) {
  MlirType type = hy_type(terms);
  MlirValue overflows = hy_not(b, hy_cmpf(b, HY_OLT, hy_unary(b, HY_MATH_ABSF, *values), hy_float(b, type, INFINITY)));
  HyAttr any = {HY_ATTR_KIND, mlirAttributeParseGet(b->context, hy_ref("#vector.kind<or>"))};
  overflows = hy_build_value(b, HY_VECTOR_REDUCTION,
                             (HyOpParts){HY_VALUES(overflows), HY_TYPES(hy_int_type(b, 1)), HY_ATTRS(any)});
  MlirOperation branch = hy_if(b, overflows, HY_TYPES(type, hy_type(start)), true);
  HyBuilder arm = hy_at_end(b->arena, hy_block(branch, 0));
  MlirValue *sums = HY_NEW(b->arena, MlirValue, hy_lanes(type));
  for (int lane = 0; lane < hy_lanes(type); lane++)
    sums[lane] = start = hy_binary(&arm, HY_ARITH_ADDF, start, lane_of(&arm, terms, lane));
  hy_yield(&arm,
           HY_VALUES(hy_build_value(&arm, HY_VECTOR_FROM_ELEMENTS, (HyOpParts){{sums, hy_lanes(type)}, HY_TYPES(type)}),
                     start));
  arm = hy_at_end(b->arena, hy_block(branch, 1));
  hy_yield(&arm, HY_VALUES(*values, *last));
  *values = mlirOperationGetResult(branch, 0);
  *last = mlirOperationGetResult(branch, 1);
}

HyRunning hy_emit_running(HyBuilder *b, const HyPrefix *prefix, MlirValue terms, MlirValue active) {
  int lanes = hy_lanes(hy_type(terms));
  MlirValue scalar = hy_operand(prefix->load, 0);
  MlirValue nothing = hy_broadcast(b, hy_identity(b, prefix->combiner, hy_type(prefix->term)), lanes);
  terms = active.ptr ? hy_select(b, active, terms, nothing) : terms;
  MlirValue partials = terms;
  for (int places = 1; places < lanes; places *= 2)
    partials = hy_binary(b, prefix->combiner, moved_up(b, partials, nothing, places), partials);
  MlirValue start = hy_load(b, scalar, NULL), starts = hy_broadcast(b, start, lanes);
  MlirValue values = hy_binary(b, prefix->combiner, starts, partials);
  MlirValue last = hy_binary(b, prefix->combiner, start, lane_of(b, partials, lanes - 1));
  if (strcmp(prefix->combiner, HY_ARITH_ADDF) == 0)
    redo_if_not_finite(b, terms, start, &values, &last);
  hy_store(b, last, scalar, NULL);
  return (HyRunning){moved_up(b, values, starts, 1), values};
}
