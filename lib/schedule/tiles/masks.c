#include "schedule/tiles/masks.h"

#include "lower/common/emit.h"
#include "schedule/tiles/weights.h"

#include <math.h>
#include <string.h>

/* A score this low has the weight 0 against any maximum above half of it. */
enum { LOW_SCORE = -1000 };

static bool is_positive_multiple(MlirOperation op) {
  double constant = 0;
  return (hy_is(op, HY_ARITH_MULF) || hy_is(op, HY_ARITH_DIVF)) && hy_uniform_float(hy_operand(op, 1), &constant) &&
         isnormal(constant) && constant > 0;
}

/* Adds the conditions without which the term is `neutral`. An infinite one also passes through a sum or a scale. */
static void find_masks(HyAlgebra *a, MlirValue term, double neutral, HyValues *masks) {
  MlirOperation op = hy_formula_op(a, term);
  if (hy_is(op, HY_ARITH_SELECT)) {
    for (int arm = 1; arm <= 2; arm++)
      if (hy_is_number(hy_operand(op, 3 - arm), neutral)) {
        hy_add_operands(a, HY_ARITH_ANDI,
                        arm == 1 ? hy_operand(op, 0) : hy_formula(a, hy_not(&a->b, hy_operand(op, 0))), masks);
        find_masks(a, hy_operand(op, arm), neutral, masks);
      }
  } else if (neutral < 0 && (hy_is(op, HY_ARITH_ADDF) || hy_is(op, HY_ARITH_EXTF) || hy_is(op, HY_ARITH_TRUNCF))) {
    for (int i = 0; i < hy_operand_count(op); i++)
      find_masks(a, hy_operand(op, i), neutral, masks);
  } else if (neutral < 0 && (hy_is(op, HY_ARITH_SUBF) || is_positive_multiple(op))) {
    find_masks(a, hy_operand(op, 0), neutral, masks);
  }
}

/* A mask such as `s if j <= i else -1e9` counts as one of -inf. It must load nothing: a row that it leaves empty would
 * take plain loops, and padding makes many such. */
static void find_low_mask(HyAlgebra *a, double *least, MlirValue term, double scale, HyValues *masks) {
  MlirOperation op = hy_formula_op(a, term);
  double constant = 0;
  if (hy_is(op, HY_ARITH_MULF) && hy_uniform_float(hy_operand(op, 1), &constant) && isnormal(constant) && constant > 0)
    find_low_mask(a, least, hy_operand(op, 0), scale * constant, masks);
  if (!hy_is(op, HY_ARITH_SELECT) || hy_holds_load(a, hy_operand(op, 0)) ||
      hy_follows(a, hy_operand(op, 0)) & HY_BITS(HY_STORED, HY_VARIABLES))
    return;
  for (int arm = 1; arm <= 2 && *least == 0; arm++)
    if (hy_uniform_float(hy_operand(op, 3 - arm), &constant) && isfinite(constant) && constant * scale <= LOW_SCORE) {
      hy_add_operands(a, HY_ARITH_ANDI, arm == 1 ? hy_operand(op, 0) : hy_formula(a, hy_not(&a->b, hy_operand(op, 0))),
                      masks);
      *least = constant * scale / 2;
    }
}

static bool is_exponential(MlirOperation op) {
  return hy_is(op, HY_MATH_EXP) || hy_is(op, HY_MATH_EXP2);
}

/* A masked weight's term may be left out, whatever its other factors are. */
static HyValues masks_of_weights(HyAlgebra *a, MlirValue term, HyMap *known) {
  if (hy_map_get(known, term.ptr))
    return *(const HyValues *)hy_map_get(known, term.ptr);
  MlirOperation op = hy_formula_op(a, term);
  HyValues masks = {0};
  find_masks(a, is_exponential(op) ? hy_operand(op, 0) : term, is_exponential(op) ? -INFINITY : 0, &masks);
  bool adds = hy_is(op, HY_ARITH_ADDF) || hy_is(op, HY_ARITH_SUBF);
  bool keeps_zero =
      hy_is(op, HY_ARITH_DIVF) || hy_is(op, HY_ARITH_NEGF) || hy_is(op, HY_ARITH_EXTF) || hy_is(op, HY_ARITH_TRUNCF);
  for (int i = 0; i < (hy_is(op, HY_ARITH_MULF) ? 2 : adds || keeps_zero); i++) {
    HyValues own = masks_of_weights(a, hy_operand(op, i), known);
    HY_EACH (mask, own)
      if (!adds || hy_has_value(masks_of_weights(a, hy_operand(op, 1), known), *mask))
        hy_add_operands(a, HY_ARITH_ANDI, *mask, &masks);
  }
  hy_map_put(a->arena, known, term.ptr, hy_copy(a->arena, &masks, sizeof masks));
  return masks;
}

HyValues hy_masks_of(HyAlgebra *a, const char *combiner, MlirValue term, double *least) {
  if (hy_is_sum(combiner) && hy_kept_scores(a, term).count)
    return masks_of_weights(a, term, &(HyMap){0});
  HyValues masks = {0};
  bool rises = strstr(combiner, "max") != NULL;
  find_masks(a, term, hy_is_sum(combiner) ? 0 : rises ? -INFINITY : INFINITY, &masks);
  if (rises && hy_is_float(hy_type(term)))
    find_low_mask(a, least, term, 1, &masks);
  return masks;
}
