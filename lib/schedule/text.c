#include "schedule/text.h"

#include "schedule/loop_names.h"
#include "schedule/steps/steps.h"
#include "support/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 10000, LONGEST_QUOTE = 200 };

static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";

static HyScheduleError error_at(HyArena *arena, const HyStepLine *line, int word, const char *reason) {
  const char *more = strlen(line->text) > LONGEST_QUOTE ? "..." : "";
  return (HyScheduleError){line->number, line->words.items[word].column,
                           hy_format(arena, "cannot apply '%.*s%s': %s", LONGEST_QUOTE, line->text, more, reason)};
}

HyScheduleError hy_line_error(HyArena *arena, const HyStepLine *line, const char *reason) {
  return error_at(arena, line, 0, reason);
}

/* line: word* ('#' any*)? */
static HyStepLine read_line(HyArena *arena, const char *start, size_t length, int number) {
  HyStepLine line = {number};
  char *text = hy_copy_text(arena, start, length);
  text[strcspn(text, "#")] = '\0';
  char *end = text;
  for (char *word = text; *(word += strspn(word, " \t\f")); word = end) {
    end = word + strcspn(word, " \t\f");
    HY_PUSH(arena, &line.words, (HyWord){hy_copy_text(arena, word, (size_t)(end - word)), (int)(word - text) + 1});
  }
  *end = '\0';
  line.text = text + strspn(text, " \t\f");
  return line;
}

static bool read_number(const char *word, int64_t least, int64_t *number) {
  char *end = NULL;
  errno = 0;
  *number = strtoll(word, &end, 10);
  return !*end && !errno && *number >= least && *number <= HY_LARGEST_OPERAND;
}

static const char *list_steps(HyArena *arena) {
  HyText text = {.arena = arena};
  for (const HyStepKind *const *kind = hy_step_kinds; *kind; kind++)
    hy_append(&text, "%s%s", text.length ? ", " : "", (*kind)->name);
  return text.data;
}

static HyScheduleError check_line(HyArena *arena, HyStepLine *line) {
  for (const HyStepKind *const *kind = hy_step_kinds; *kind; kind++)
    line->kind = strcmp((*kind)->name, line->words.items[0].text) == 0 ? *kind : line->kind;
  if (!line->kind)
    return error_at(arena, line, 0, hy_format(arena, "there is no such step; the steps are %s", list_steps(arena)));
  int count = line->words.count - 1;
  if (count < hy_fewest_operands(line->kind) || (count && !hy_operand_letter(line->kind, count - 1)))
    return error_at(
        arena, line, 0,
        hy_format(arena, "write '%s%s%s'", line->kind->name, *line->kind->usage ? " " : "", line->kind->usage));
  for (int i = 1; i <= count; i++) {
    char letter = hy_operand_letter(line->kind, i - 1);
    int least = letter == HY_COUNT_OPERAND ? 1 : -HY_LARGEST_OPERAND;
    if ((letter == HY_COUNT_OPERAND || letter == HY_INTEGER_OPERAND) &&
        !read_number(line->words.items[i].text, least, &(int64_t){0}))
      return error_at(arena, line, i,
                      hy_format(arena, "'%.*s' is not a whole number from %d to %d", LONGEST_QUOTE,
                                line->words.items[i].text, least, HY_LARGEST_OPERAND));
  }
  return (HyScheduleError){0};
}

static HyScheduleError check_version(HyArena *arena, const HyStepLine *line, bool is_first) {
  int64_t version = 0;
  if (!is_first || line->words.count != 2 || !read_number(line->words.items[1].text, 1, &version))
    return error_at(arena, line, 0, "a version is one number, and stands before every step");
  if (version > HY_SCHEDULE_VERSION)
    return error_at(arena, line, 1, "this schedule needs a later release of hybrid");
  return (HyScheduleError){0};
}

static HyScheduleError add_line(HyArena *arena, HyStepLine line, HyStepLines *lines) {
  if (!line.words.count)
    return (HyScheduleError){0};
  if (strcmp(line.words.items[0].text, "version") == 0)
    return check_version(arena, &line, !lines->count);
  if (lines->count == MOST_STEPS)
    return error_at(arena, &line, 0, "a schedule has at most 10,000 steps");
  if (lines->count && lines->items[lines->count - 1].kind == &hy_end_step)
    return error_at(arena, &line, 0, "it comes after 'end'");
  HyScheduleError error = check_line(arena, &line);
  HY_PUSH(arena, lines, line);
  return error;
}

/* schedule: (line ('\n' | '\r' | '\r\n'))* */
HyScheduleError hy_parse_schedule(HyArena *arena, const char *text, size_t length, HyStepLines *lines) {
  *lines = (HyStepLines){0};
  if (memchr(text, '\0', length))
    return (HyScheduleError){1, 1, "the schedule has a NUL byte; save it as UTF-8"};
  text = hy_copy_text(arena, text, length);
  text += strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 ? strlen(BYTE_ORDER_MARK) : 0;
  HyScheduleError error = {0};
  for (int number = 1; *text && !error.message; number++) {
    size_t span = strcspn(text, "\r\n");
    error = add_line(arena, read_line(arena, text, span, number), lines);
    text += span + (text[span] != '\0') + (strncmp(text + span, "\r\n", 2) == 0);
  }
  return error;
}

HyScheduleError hy_apply_line(HyArena *arena, MlirOperation function, const HyStepLine *line) {
  HyStep step = {arena, function, line->kind, .is_given = true};
  for (int i = 1; i < line->words.count; i++) {
    const char *word = line->words.items[i].text;
    char letter = hy_operand_letter(line->kind, i - 1);
    HyStepOperand operand = {.word = letter == HY_WORD_OPERAND ? word : NULL};
    const char *problem = letter == HY_LOOP_OPERAND        ? hy_find_loop(arena, function, word, &operand.op)
                          : letter == HY_STATEMENT_OPERAND ? hy_find_statement(arena, function, word, &operand.op)
                                                           : NULL;
    if (problem)
      return error_at(arena, line, i, problem);
    if (!operand.op.ptr && !operand.word)
      read_number(word, -HY_LARGEST_OPERAND, &operand.number);
    HY_PUSH(arena, &step.operands, operand);
  }
  const char *refusal = hy_take_step(&step);
  return refusal ? error_at(arena, line, 0, refusal) : (HyScheduleError){0};
}
