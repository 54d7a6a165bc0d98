#include "schedule/tune/neighbours.h"

#include "schedule/steps/steps.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Past this, one more or less changes nothing that a timer could see, so a number moves by a part of itself. */
enum { LARGEST_SMALL_NUMBER = 16 };

/* Edits are shuffled, so that a short search reaches every step. One with less patience tends to come sooner. */
enum { BOLD_PATIENCE = 1, FINE_PATIENCE = 2, STRUCTURAL_PATIENCE = 2, REPLANNING_PATIENCE = 2 };

typedef struct Editor {
  HyArena *arena;
  HyNeighbours found;
  uint64_t random;
} Editor;

static double draw(Editor *editor) {
  editor->random = (editor->random * UINT64_C(6364136223846793005)) + 1;
  return (double)(editor->random >> 11) * 0x1p-53;
}

/* The planner would put back a step that is left out, so that edit keeps the rest as it is. */
static void add(Editor *editor, int position, const char *text, int patience) {
  HY_PUSH(editor->arena, &editor->found.edits, (HyEditedLine){position, text, false, patience * draw(editor)});
  if (text)
    HY_PUSH(editor->arena, &editor->found.edits,
            (HyEditedLine){position, text, true, patience * REPLANNING_PATIENCE * draw(editor)});
}

static const char **words_of(HyArena *arena, const HyStepLine *line) {
  const char **words = HY_NEW(arena, const char *, line->words.count);
  for (int i = 0; i < line->words.count; i++)
    words[i] = line->words.items[i].text;
  return words;
}

static const char *join(HyArena *arena, const char **words, int count) {
  HyText text = {.arena = arena};
  for (int i = 0; i < count; i++)
    hy_append(&text, "%s%s", i ? " " : "", words[i]);
  return text.data;
}

static void change_number(Editor *editor, int position, int word, bool is_count) {
  const HyStepLine *line = &editor->found.lines.items[position];
  const char **words = words_of(editor->arena, line);
  int64_t number = strtoll(words[word], NULL, 10);
  bool is_small = llabs(number) <= LARGEST_SMALL_NUMBER;
  int64_t others[] = {number * 2, number / 2, is_small ? number + 1 : number + (number / 2),
                      is_small ? number - 1 : number - (number / 4)};
  for (int i = 0; i < HY_COUNT(others); i++) {
    bool is_repeat = others[i] == number || (i >= 2 && others[i] == others[i - 2]);
    if (is_repeat || (is_count && others[i] < 1) || llabs(others[i]) > HY_LARGEST_OPERAND)
      continue;
    words[word] = hy_format(editor->arena, "%" PRId64, others[i]);
    add(editor, position, join(editor->arena, words, line->words.count), i < 2 ? BOLD_PATIENCE : FINE_PATIENCE);
  }
}

static void swap_loops(Editor *editor, int position) {
  const HyStepLine *line = &editor->found.lines.items[position];
  for (int first = 1; first < line->words.count; first++)
    for (int second = first + 1; second < line->words.count; second++) {
      const char **words = words_of(editor->arena, line);
      words[first] = line->words.items[second].text;
      words[second] = line->words.items[first].text;
      add(editor, position, join(editor->arena, words, line->words.count), STRUCTURAL_PATIENCE * (second - first));
    }
}

static bool ends_group(const HyStepLine *line) {
  return line->kind == &hy_simplify_step || line->kind == &hy_normalise_step || line->kind == &hy_end_step;
}

static void edit_line(Editor *editor, int position) {
  const HyStepLine *line = &editor->found.lines.items[position];
  if (ends_group(line))
    return;
  for (int word = 1; word < line->words.count; word++) {
    char letter = hy_operand_letter(line->kind, word - 1);
    if (letter == HY_COUNT_OPERAND || letter == HY_INTEGER_OPERAND)
      change_number(editor, position, word, letter == HY_COUNT_OPERAND);
  }
  if (line->kind == &hy_reorder_step)
    swap_loops(editor, position);
  add(editor, position, NULL, STRUCTURAL_PATIENCE);
}

static int by_turn(const void *first, const void *second) {
  double a = ((const HyEditedLine *)first)->turn, b = ((const HyEditedLine *)second)->turn;
  return (a > b) - (a < b);
}

HyNeighbours hy_neighbours(HyArena *arena, const char *schedule) {
  Editor editor = {.arena = arena};
  if (hy_parse_schedule(arena, schedule, strlen(schedule), &editor.found.lines).message)
    return (HyNeighbours){0};
  for (const char *letter = schedule; *letter; letter++)
    editor.random = (editor.random * 31) + (unsigned char)*letter;
  for (int position = 0; position < editor.found.lines.count; position++)
    edit_line(&editor, position);
  if (editor.found.edits.count)
    qsort(editor.found.edits.items, (size_t)editor.found.edits.count, sizeof(HyEditedLine), by_turn);
  return editor.found;
}

const char *hy_edited_schedule(HyArena *arena, HyStepLines lines, HyEditedLine edit) {
  HyText text = {.arena = arena};
  for (int i = 0; i < lines.count; i++) {
    if (edit.replans && i > edit.position && ends_group(&lines.items[i]))
      break;
    if (i != edit.position || edit.text)
      hy_append(&text, "%s\n", i == edit.position ? edit.text : lines.items[i].text);
  }
  return hy_text_of(&text);
}

const char *hy_describe_edit(HyArena *arena, HyStepLines lines, HyEditedLine edit) {
  const char *old = lines.items[edit.position].text;
  if (!edit.text)
    return hy_format(arena, "no '%s'", old);
  return hy_format(arena, "'%s' for '%s'%s", edit.text, old, edit.replans ? ", and the rest planned again" : "");
}
