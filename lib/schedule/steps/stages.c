/* The steps that part a schedule into stages, and move no loop. */
#include "schedule/apply.h"
#include "schedule/steps/steps.h"

/* The function passes through its valid form, as it does between two passes of the planner. */
static const char *simplify(HyStep *step) {
  hy_simplify(step->function);
  hy_restore_affine_form(step->arena, step->function);
  hy_open_scopes(step->arena, step->function);
  return NULL;
}

/* The first one is taken by the pipeline, which normalises between the two passes that apply a schedule. */
static const char *normalise(HyStep *step) {
  (void)step;
  return "the loops are normalised once, and that has been done";
}

static const char *end(HyStep *step) {
  hy_set_flag(step->function, HY_ATTR_PLANNED);
  return NULL;
}

const HyStepKind hy_simplify_step = {"simplify", "", "", HY_ANY_TARGET, simplify};
const HyStepKind hy_normalise_step = {"normalise", "", "", HY_ANY_TARGET, normalise};
const HyStepKind hy_end_step = {"end", "", "", HY_ANY_TARGET, end};
