#include "schedule/loop_names.h"

#include "ir/diagnostics.h"
#include "support/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LISTED = 24 };

static bool is_name_byte(char byte) {
  return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

bool hy_is_plain_name(const char *word) {
  const char *end = word;
  while (is_name_byte(*end))
    end++;
  return *word && !*end && !isdigit((unsigned char)*word);
}

const char *hy_schedule_name(MlirOperation loop) {
  const char *name = hy_location_alias(mlirOperationGetLocation(loop));
  return name && hy_is_plain_name(name) ? name : "_";
}

void hy_rename_loop(HyArena *arena, MlirOperation loop, const char *name) {
  mlirOperationSetLocation(loop, hy_with_alias(arena, mlirOperationGetLocation(loop), name));
}

static int line_of(MlirOperation loop) {
  int line = 0;
  hy_location_place(mlirOperationGetLocation(loop), &(const char *){NULL}, &line, &(int){0});
  return line;
}

/* A line of -1 stands for any. */
static HyOps loops_called(HyArena *arena, HyOps loops, const char *name, long line) {
  HyOps found = {0};
  HY_EACH (loop, loops)
    if (strcmp(hy_schedule_name(*loop), name) == 0 && (line < 0 || line_of(*loop) == line))
      HY_PUSH(arena, &found, *loop);
  return found;
}

static const char *name_among(HyArena *arena, HyOps loops, MlirOperation loop) {
  const char *name = hy_schedule_name(loop);
  HyOps alike = loops_called(arena, loops, name, -1);
  if (alike.count == 1)
    return name;
  alike = loops_called(arena, alike, name, line_of(loop));
  int position = 0;
  while (alike.items[position].ptr != loop.ptr)
    position++;
  return alike.count == 1 ? hy_format(arena, "%s:%d", name, line_of(loop))
                          : hy_format(arena, "%s:%d.%d", name, line_of(loop), position + 1);
}

const char *hy_name_statement(HyArena *arena, MlirOperation op) {
  HyOps loops = hy_collect(arena, hy_enclosing(op, HY_FUNC_FUNC), HY_AFFINE_FOR);
  HyOps statements = hy_statements(arena, mlirOperationGetBlock(op));
  int own = -1;
  int anchor = -1;
  for (int i = 0; i < statements.count; i++) {
    if (hy_is_loop(statements.items[i]) && (own < 0 || anchor < 0))
      anchor = i;
    own = statements.items[i].ptr == op.ptr ? i : own;
  }
  HY_ASSERT(own >= 0 && anchor >= 0);
  const char *name = name_among(arena, loops, statements.items[anchor]);
  return own == anchor ? name : hy_format(arena, "%s%+d", name, own - anchor);
}

static const char *list_names(HyArena *arena, HyOps loops, HyOps listed) {
  HyText text = {.arena = arena};
  for (int i = 0; i < listed.count && i < MOST_LISTED; i++)
    hy_append(&text, "%s%s", i ? ", " : "", name_among(arena, loops, listed.items[i]));
  hy_append(&text, "%s", listed.count > MOST_LISTED ? ", ..." : "");
  return text.data;
}

/* Reads `separator` and a number, if they come next; otherwise -1. */
static long read_part(const char **rest, char separator) {
  if (**rest != separator || !isdigit((unsigned char)(*rest)[1]))
    return -1;
  char *end = NULL;
  long number = strtol(*rest + 1, &end, 10);
  *rest = end;
  return number;
}

const char *hy_find_loop(HyArena *arena, MlirOperation function, const char *name, MlirOperation *loop) {
  HyOps loops = hy_collect(arena, function, HY_AFFINE_FOR);
  const char *rest = name + strcspn(name, ":");
  const char *variable = hy_copy_text(arena, name, (size_t)(rest - name));
  long line = read_part(&rest, ':');
  long number = read_part(&rest, '.');
  HyOps found = loops_called(arena, loops, variable, line);
  if (*rest || !found.count || !number || number > found.count)
    return loops.count
               ? hy_format(arena, "there is no loop '%s'; the loops are %s", name, list_names(arena, loops, loops))
               : hy_format(arena, "there is no loop '%s', nor any other", name);
  if (number < 0 && found.count > 1)
    return hy_format(arena, "several loops are called '%s'; write one of %s", name, list_names(arena, loops, found));
  *loop = found.items[number < 0 ? 0 : number - 1];
  return NULL;
}

const char *hy_find_statement(HyArena *arena, MlirOperation function, const char *name, MlirOperation *statement) {
  const char *rest = name + strcspn(name, "+-");
  const char *problem = hy_find_loop(arena, function, hy_copy_text(arena, name, (size_t)(rest - name)), statement);
  if (problem || !*rest)
    return problem;
  char sign = *rest;
  long distance = read_part(&rest, sign);
  HyOps statements = hy_statements(arena, mlirOperationGetBlock(*statement));
  int anchor = 0;
  while (statements.items[anchor].ptr != statement->ptr)
    anchor++;
  if (*rest || distance > (sign == '+' ? statements.count - 1 - anchor : anchor))
    return hy_format(arena, "there is no statement '%s'", name);
  *statement = statements.items[sign == '+' ? anchor + distance : anchor - distance];
  return NULL;
}
