/* Statements that may end with an error and a message: `assert` and `raise`. */
#include "python-frontend-c/emit/pieces.h"
#include "support/text.h"

#include <string.h>

enum { MOST_VALUES = 16 };

/* In the message of a check, `{}` stands for a value. */
static void append_escaped(HyText *message, const char *text) {
  for (; *text; text++)
    for (int copies = *text == '{' || *text == '}' ? 2 : 1; copies > 0; copies--)
      hy_append_bytes(message, text, 1);
}

/* A check shows only integers; any other value is shown as it was written. */
static void emit_check(HyEmitter *e, HyObject holds, const char *error, const HyPieces *pieces) {
  HyText message = {.arena = &e->pass.arena};
  HyValues values = {0};
  HY_EACH (piece, *pieces) {
    HyObject value = piece->value;
    if (value.kind == HY_OBJECT_NUMBER && !hy_is_real(value) && !value.is_huge && values.count < MOST_VALUES) {
      HY_PUSH(&e->pass.arena, &values, hy_ir_value(e, hy_cast_number(e, value, HY_WEAK_INT)));
      hy_append(&message, "{}");
    } else {
      append_escaped(&message, value.kind == HY_OBJECT_NONE ? piece->text
                                                            : hy_format(&e->pass.arena, "{%s}", hy_spell(e, &value)));
    }
  }
  hy_spend(e, (int64_t)message.length / 64);
  e->pass.effects++;
  MlirValue condition = hy_ir_value(e, holds);
  hy_check(hy_here(e), condition, error, hy_text_of(&message), (HyValueSpan){values.items, values.count}, 0);
}

/* A failure that is sure, as one about a rank or a dtype may be, is the error, rather than whatever it was there to
 * prevent. */
static void fail(HyEmitter *e, const char *error, const HyPieces *pieces, HyExit *exit) {
  HyText text = {.arena = &e->pass.arena};
  bool is_plain = true;
  HY_EACH (piece, *pieces) {
    is_plain &= piece->value.kind == HY_OBJECT_NONE;
    hy_append(&text, "%s", piece->text);
  }
  exit->how = HY_RAISES;
  if (is_plain && !e->pass.loop_depth && !e->pass.branch_depth)
    *exit = (HyExit){HY_RETURNS, .result = hy_refuse_as(e, error, "%s", hy_text_of(&text))};
  else
    emit_check(e, hy_weak_bool(false), error, pieces);
}

/* What is neither a string nor a name for one is shown as it was written. */
static void add_message(HyEmitter *e, HyPieces *pieces, const HyNode *node) {
  if (node->kind == HY_NODE_FORMAT || node->kind == HY_NODE_STRING) {
    hy_add_pieces(e, pieces, node);
    return;
  }
  HyObject named = node->kind == HY_NODE_NAME ? hy_evaluate(e, node) : HY_NONE;
  hy_add_text(e, pieces, named.kind == HY_OBJECT_STRING ? named.text : hy_quote(e, node));
}

void hy_run_assertion(HyEmitter *e, const HyNode *node, HyExit *exit) {
  HyObject holds = hy_evaluate_truth(e, node->a);
  if (hy_failed(holds))
    return;
  HyObject fails = hy_do_not(e, holds);
  /* The values in a message are read only once the assertion has failed. */
  HyArm *arms = node->b && node->b->kind == HY_NODE_FORMAT ? hy_open_if(e) : NULL;
  HyPieces pieces = {0};
  if (node->b)
    add_message(e, &pieces, node->b);
  else
    hy_add_text(e, &pieces, hy_format(&e->pass.arena, "assertion failed: %s", hy_quote(e, node->a)));
  bool is_sure = holds.known == HY_AT_COMPILE_TIME && !holds.integer;
  if (arms) {
    emit_check(e, hy_weak_bool(false), "AssertionError", &pieces);
    hy_close_if(e, arms, fails);
    exit->how = is_sure ? HY_RAISES : exit->how;
  } else if (is_sure) {
    fail(e, "AssertionError", &pieces, exit);
  } else if (!hy_equals_int(holds, 1)) {
    emit_check(e, holds, "AssertionError", &pieces);
  }
}

void hy_run_raise(HyEmitter *e, const HyNode *node, HyExit *exit) {
  static const char *const classes[] = {"ValueError",     "TypeError",   "IndexError",  "ZeroDivisionError",
                                        "AssertionError", "MemoryError", "RuntimeError"};
  const HyNode *name = node->a && node->a->kind == HY_NODE_CALL ? node->a->a : node->a;
  if (!name || (name->kind != HY_NODE_NAME && name->kind != HY_NODE_ATTRIBUTE)) {
    *exit = (HyExit){HY_RETURNS,
                     .result = hy_refuse_type(e, node, "'raise' needs a class, as in raise ValueError(\"text\")")};
    return;
  }
  const char *error = NULL;
  for (int i = 0; i < HY_COUNT(classes); i++)
    error = strcmp(classes[i], name->text) == 0 ? classes[i] : error;
  const HyNode *first = name == node->a ? NULL : node->a->b;
  HyPieces pieces = {0};
  if (!error || !first)
    hy_add_text(e, &pieces, hy_format(&e->pass.arena, "%s%s", name->text, first ? ": " : ""));
  for (const HyNode *argument = first; argument; argument = argument->next) {
    hy_add_text(e, &pieces, argument == first ? "" : ", ");
    add_message(e, &pieces, argument);
  }
  fail(e, error ? error : "RuntimeError", &pieces, exit);
}
