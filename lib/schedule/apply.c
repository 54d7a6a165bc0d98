/* Needs: affine loops, and on the function a schedule's text.
 * Leaves: its steps taken. Those before the line `normalise` see the loops as the user wrote them, so one pass takes
 * them ahead of normalisation and another takes the rest. The planner then completes the schedule, unless it has ended.
 *
 *   split i 64 io ii         for i in range(n):           for io in range(0, n, 64):  {hybrid.threads}
 *   parallel io                ...                  =>      for ii in range(io, min(io + 64, n)): ...
 */
#include "schedule/apply.h"

#include "ir/diagnostics.h"
#include "pipeline/passes.h"
#include "schedule/loop_names.h"
#include "schedule/steps/steps.h"
#include "schedule/text.h"
#include "support/text.h"
#include "support/work.h"
#include "target/gpu.h"

#include <string.h>

/* On a function: how many of its schedule's steps were taken before normalisation. */
#define TAKEN_EARLY "hybrid.taken_early"
/* On a function that has a schedule: the names of the source's loops, each followed by a space. */
#define SOURCE_LOOPS "hybrid.source_loops"

static bool report(MlirOperation function, HyScheduleError error) {
  if (!error.message)
    return true;
  const char *file = hy_text_attr(function, HY_ATTR_SCHEDULE_FILE);
  hy_error(mlirLocationFileLineColGet(mlirOperationGetContext(function), hy_ref(file ? file : "<schedule>"),
                                      (unsigned)error.line, (unsigned)error.column),
           "%s", error.message);
  return false;
}

static bool read_schedule(HyArena *arena, MlirOperation function, HyStepLines *lines) {
  MlirAttribute attribute = hy_attr(function, HY_ATTR_SCHEDULE);
  *lines = (HyStepLines){0};
  if (!attribute.ptr)
    return true;
  if (!mlirAttributeIsAString(attribute))
    return report(function, (HyScheduleError){1, 1, "'" HY_ATTR_SCHEDULE "' must be a string"});
  MlirStringRef text = mlirStringAttrGetValue(attribute);
  return report(function, hy_parse_schedule(arena, text.length ? text.data : "", text.length, lines));
}

typedef HY_LIST(const char *) Names;

void hy_note_source_loop(MlirOperation loop) {
  MlirOperation function = hy_enclosing(loop, HY_FUNC_FUNC);
  if (!hy_has_attr(function, HY_ATTR_SCHEDULE))
    return;
  HyArena arena = {0};
  const char *known = hy_text_attr(function, SOURCE_LOOPS);
  hy_set_text_attr(function, SOURCE_LOOPS, hy_format(&arena, "%s%s ", known ? known : "", hy_schedule_name(loop)));
  hy_arena_free(&arena);
}

/* The loops of the source that are gone, since they do nothing for these arguments. */
static Names idle_loops(HyArena *arena, MlirOperation function) {
  Names idle = {0};
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  for (const char *rest = hy_text_attr(function, SOURCE_LOOPS), *end; rest && (end = strchr(rest, ' '));
       rest = end + 1) {
    const char *name = hy_copy_text(arena, rest, (size_t)(end - rest));
    bool is_left = false;
    HY_EACH (loop, loops)
      is_left |= strcmp(hy_schedule_name(*loop), name) == 0;
    if (!is_left)
      HY_PUSH(arena, &idle, name);
  }
  hy_remove_attr(function, SOURCE_LOOPS);
  return idle;
}

/* An empty input must not make a schedule an error. The loops that such a step would name are idle too. */
static bool is_about_idle_loop(HyArena *arena, const HyStepLine *line, Names *idle) {
  bool found = false;
  for (int i = 1; i < line->words.count; i++) {
    const char *word = line->words.items[i].text;
    size_t length = strcspn(word, ":+-");
    if (hy_operand_letter(line->kind, i - 1) == HY_WORD_OPERAND && found)
      HY_PUSH(arena, idle, word);
    else if (hy_operand_letter(line->kind, i - 1) != HY_WORD_OPERAND)
      HY_EACH (name, *idle)
        found |= strlen(*name) == length && strncmp(*name, word, length) == 0;
  }
  return found;
}

static bool take_lines(HyArena *arena, MlirOperation function, HyStepLines lines, int first, int stop) {
  Names idle = idle_loops(arena, function);
  if (first >= stop)
    return true;
  if (!hy_can_edit(arena, function, false))
    return lines.items[first].kind == &hy_end_step ||
           report(function, (HyScheduleError){lines.items[first].number, 1,
                                              "the function has an operation that cannot be scheduled"});
  hy_open_scopes(arena, function);
  bool taken = true;
  bool is_tidy = true;
  for (int i = first; taken && i < stop; i++) {
    const HyStepKind *kind = lines.items[i].kind;
    if (is_about_idle_loop(arena, &lines.items[i], &idle))
      continue;
    hy_renew_work(); /* Or a long schedule's last steps would not fold, as they did in the planner's passes. */
    if (kind == &hy_end_step && !is_tidy)
      hy_propose(arena, function, &hy_simplify_step, HY_NO_OPERANDS);
    taken = report(function, hy_apply_line(arena, function, &lines.items[i]));
    is_tidy = kind == &hy_simplify_step || kind == &hy_end_step || (is_tidy && kind == &hy_parallel_step);
  }
  if (!is_tidy)
    hy_propose(arena, function, &hy_simplify_step, HY_NO_OPERANDS);
  hy_restore_affine_form(arena, function);
  return taken;
}

static bool apply_early(HyArena *arena, MlirOperation function) {
  HyStepLines lines;
  if (!read_schedule(arena, function, &lines))
    return false;
  int count = 0;
  while (count < lines.count && lines.items[count].kind != &hy_normalise_step &&
         lines.items[count].kind != &hy_end_step)
    count++;
  for (int i = 0; i < count; i++)
    if (lines.items[i].kind->targets == HY_GPU_ONLY && hy_targets_gpu(function))
      return report(function, hy_line_error(arena, &lines.items[i], "it must come after 'normalise'"));
  if (count)
    hy_set_int_attr(function, TAKEN_EARLY, count);
  return take_lines(arena, function, lines, 0, count);
}

/* Normalisation shares rewrites with the planner, so the record starts only after it. */
static void start_record(HyArena *arena, MlirOperation function, HyStepLines lines, int early) {
  hy_remove_attr(function, HY_ATTR_RECORD);
  hy_set_attr(function, HY_ATTR_TAKEN_STEPS, mlirArrayAttrGet(mlirOperationGetContext(function), 0, NULL));
  for (int i = 0; i < early; i++)
    hy_record_line(arena, function, lines.items[i].text);
  hy_record_line(arena, function, hy_normalise_step.name);
}

static bool apply_rest(HyArena *arena, MlirOperation function) {
  HyStepLines lines;
  if (!read_schedule(arena, function, &lines))
    return false;
  int64_t early = hy_int_attr(function, TAKEN_EARLY, 0);
  int first = early >= 0 && early <= lines.count ? (int)early : 0;
  if (hy_explaining(function) && !hy_can_edit(arena, function, true))
    hy_remark(function, "plainer",
              "it has an operation that the scheduler does not know, so its loops run as they are");
  if (hy_has_attr(function, HY_ATTR_RECORD))
    start_record(arena, function, lines, first);
  first += first < lines.count && lines.items[first].kind == &hy_normalise_step;
  bool taken = take_lines(arena, function, lines, first, lines.count);
  hy_remove_attr(function, HY_ATTR_SCHEDULE);
  hy_remove_attr(function, HY_ATTR_SCHEDULE_FILE);
  hy_remove_attr(function, TAKEN_EARLY);
  return taken;
}

static bool close_schedule(HyArena *arena, MlirOperation function) {
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    hy_remove_attr(*loop, HY_ATTR_PINNED);
  hy_remove_attr(function, HY_ATTR_PLANNED);
  hy_record_line(arena, function, hy_end_step.name);
  return true;
}

const char *hy_recorded_schedule(HyArena *arena, MlirOperation function) {
  HyText text = {.arena = arena};
  hy_append(&text, "version %d\n", HY_SCHEDULE_VERSION);
  MlirAttribute lines = hy_attr(function, HY_ATTR_TAKEN_STEPS);
  for (intptr_t i = 0; lines.ptr && i < mlirArrayAttrGetNumElements(lines); i++) {
    MlirStringRef line = mlirStringAttrGetValue(mlirArrayAttrGetElement(lines, i));
    if (!mlirStringRefEqual(line, hy_ref(hy_end_step.name)))
      hy_append(&text, "%.*s\n", (int)line.length, line.data);
  }
  hy_append(&text, "%s\n", hy_end_step.name);
  return text.data;
}

bool hy_run_stage(HyArena *arena, MlirOperation function, HyEdit *stage, bool on_vectors) {
  if (hy_has_attr(function, HY_ATTR_PLANNED) || !hy_can_edit(arena, function, on_vectors))
    return true;
  hy_open_scopes(arena, function);
  if (stage(arena, function))
    hy_propose(arena, function, &hy_simplify_step, HY_NO_OPERANDS);
  hy_restore_affine_form(arena, function); /* A step that was refused may have moved statements too. */
  return true;
}

const HyPass hy_apply_early_steps = {.name = "hybrid-apply-early-steps",
                                     .summary = "Take the steps of a given schedule that come before normalisation",
                                     .anchor = HY_FUNC_FUNC,
                                     .run = apply_early};

const HyPass hy_apply_schedule = {.name = "hybrid-apply-schedule",
                                  .summary = "Take the steps of a given schedule that are left",
                                  .anchor = HY_FUNC_FUNC,
                                  .run = apply_rest};

const HyPass hy_close_schedule = {.name = "hybrid-close-schedule",
                                  .summary = "Drop what a given schedule left for the planner",
                                  .anchor = HY_FUNC_FUNC,
                                  .run = close_schedule};
