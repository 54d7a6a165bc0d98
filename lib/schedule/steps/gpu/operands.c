#include "schedule/steps/gpu/operands.h"

#include "schedule/gpu/launch.h"
#include "schedule/loop_names.h"

#include <string.h>

const char *hy_require_no_launches(const HyStep *step) {
  return hy_collect(step->arena, step->function, HY_GPU_LAUNCH).count ? "it must come before 'launches'" : NULL;
}

const char *hy_require_launch(const HyStep *step, MlirOperation *launch) {
  *launch = hy_launch_around(step->operands.items[0].op);
  if (!launch->ptr)
    return hy_require_no_launches(step) ? "the loop runs on the host" : "it must come after 'launches'";
  return hy_is_mapped(*launch) ? "the loop's launch has been dealt to threads already" : NULL;
}

const char *hy_require_power_of_two(const HyStep *step, int position, const char *what, int least, int most) {
  int64_t number = step->operands.items[position].number;
  if (number < least || number > most || (number & (number - 1)))
    return hy_format(step->arena, "%s must be a power of two from %d to %d", what, least, most);
  return NULL;
}

const char *hy_require_word(const HyStep *step, int position, const char *no, const char *yes, bool *is_yes) {
  const char *word = step->operands.items[position].word;
  *is_yes = strcmp(word, yes) == 0;
  return *is_yes || strcmp(word, no) == 0 ? NULL : hy_format(step->arena, "write '%s' or '%s'", no, yes);
}

const char *hy_require_among(const HyStep *step, int position, HyOps loops, const char *what, int *place) {
  *place = loops.count - 1;
  if (position >= step->operands.count)
    return NULL;
  MlirOperation loop = step->operands.items[position].op;
  while (*place >= 0 && loops.items[*place].ptr != loop.ptr)
    --*place;
  return *place < 0 ? hy_format(step->arena, "'%s' is not among %s", hy_name_statement(step->arena, loop), what) : NULL;
}
