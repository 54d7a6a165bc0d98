/* Statements that show text: `assert`, `raise` and `print`. */
#include "python-frontend-c/arrays/array.h"
#include "support/text.h"

#include <string.h>

enum { LONGEST_QUOTE = 1000, MOST_VALUES = 16 };

/* Some text, or a scalar with its format. */
typedef struct Piece {
  const char *text;
  HyObject value;
} Piece;

typedef HY_LIST(Piece) Pieces;

static void add_text(HyEmitter *e, Pieces *pieces, const char *text) {
  HY_PUSH(&e->pass.arena, pieces, (Piece){text, HY_NONE});
}

static const char *quote(HyEmitter *e, const HyNode *node) {
  int length = node->end - node->start;
  return length > LONGEST_QUOTE
             ? "..."
             : hy_copy_text(&e->pass.arena, e->pass.frame->function->source->text + node->start, (size_t)length);
}

static void add_value(HyEmitter *e, Pieces *pieces, HyObject value, const char *format) {
  if (value.kind == HY_OBJECT_TUPLE) {
    for (int i = 0; i < value.count; i++) {
      add_text(e, pieces, i ? ", " : "(");
      add_value(e, pieces, value.items[i], "");
    }
    add_text(e, pieces, value.count == 1 ? ",)" : value.count ? ")" : "()");
  } else if (value.kind == HY_OBJECT_STRING || value.kind == HY_OBJECT_DTYPE) {
    add_text(e, pieces, value.kind == HY_OBJECT_STRING ? value.text : hy_dtype_name(value.type.dtype));
  } else if (value.kind == HY_OBJECT_TENSOR || hy_is_scalar(&value)) {
    HY_PUSH(&e->pass.arena, pieces,
            (Piece){format, hy_is_array(&value) ? hy_as_array(e, value) : hy_as_scalar(e, value)});
  } else {
    add_text(e, pieces, hy_describe_object(&e->pass.arena, &value));
  }
}

static void add_node(HyEmitter *e, Pieces *pieces, const HyNode *node) {
  for (const HyNode *part = node->a; node->kind == HY_NODE_FORMAT && part; part = part->next) {
    bool has_format = part->kind == HY_NODE_KEYWORD;
    if (has_format && part->text[0] == '=')
      add_text(e, pieces, hy_format(&e->pass.arena, "%s=", quote(e, part->a)));
    const char *colon = has_format ? strchr(part->text, ':') : NULL;
    add_value(e, pieces, hy_evaluate(e, has_format ? part->a : part), colon ? colon + 1 : "");
  }
  if (node->kind != HY_NODE_FORMAT)
    add_value(e, pieces, hy_evaluate(e, node), "");
}

/* Errors */

/* In the message of a check, `{}` stands for a value. */
static void append_escaped(HyText *message, const char *text) {
  for (; *text; text++)
    for (int copies = *text == '{' || *text == '}' ? 2 : 1; copies > 0; copies--)
      hy_append_bytes(message, text, 1);
}

/* A check shows only integers; any other value is shown as it was written. */
static void emit_check(HyEmitter *e, HyObject holds, const char *error, const Pieces *pieces) {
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
static void fail(HyEmitter *e, const char *error, const Pieces *pieces, HyExit *exit) {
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
static void add_message(HyEmitter *e, Pieces *pieces, const HyNode *node) {
  if (node->kind == HY_NODE_FORMAT || node->kind == HY_NODE_STRING) {
    add_node(e, pieces, node);
    return;
  }
  HyObject named = node->kind == HY_NODE_NAME ? hy_evaluate(e, node) : HY_NONE;
  add_text(e, pieces, named.kind == HY_OBJECT_STRING ? named.text : quote(e, node));
}

void hy_run_assertion(HyEmitter *e, const HyNode *node, HyExit *exit) {
  HyObject holds = hy_evaluate_truth(e, node->a);
  if (hy_failed(holds))
    return;
  HyObject fails = hy_do_not(e, holds);
  /* The values in a message are read only once the assertion has failed. */
  HyArm *arms = node->b && node->b->kind == HY_NODE_FORMAT ? hy_open_if(e) : NULL;
  Pieces pieces = {0};
  if (node->b)
    add_message(e, &pieces, node->b);
  else
    add_text(e, &pieces, hy_format(&e->pass.arena, "assertion failed: %s", quote(e, node->a)));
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
  Pieces pieces = {0};
  if (!error || !first)
    add_text(e, &pieces, hy_format(&e->pass.arena, "%s%s", name->text, first ? ": " : ""));
  for (const HyNode *argument = first; argument; argument = argument->next) {
    add_text(e, &pieces, argument == first ? "" : ", ");
    add_message(e, &pieces, argument);
  }
  fail(e, error ? error : "RuntimeError", &pieces, exit);
}

/* Printing */

static void emit_print(HyEmitter *e, const char *text, const HyObject *number) {
  MlirValue value = number ? hy_ir_value(e, *number) : HY_NO_VALUE;
  HyBuilder *b = hy_here(e);
  if (number || *text)
    hy_build(b, HY_HYBRID_PRINT,
             (HyOpParts){{&value, number != NULL}, .attributes = HY_ATTRS({HY_ATTR_TEXT, hy_string_attr(b, text)})});
  e->pass.effects++;
}

/* The formats that C's printf shares with Python: [sign][0][width][.precision] and d, e, f or g. */
static bool is_known_format(const char *format, bool is_real) {
  format += format[0] == '+' || format[0] == ' ';
  size_t width = strspn(format, "0123456789");
  size_t precision = format[width] == '.' ? 1 + strspn(format + width + 1, "0123456789") : 0;
  const char *kind = format + width + precision;
  return width <= 2 && precision <= 3 && kind[0] && !kind[1] &&
         (strchr("efg", kind[0]) || (kind[0] == 'd' && !is_real && !precision));
}

static void print_number(HyEmitter *e, HyObject number, const char *format) {
  if (*format && !is_known_format(format, hy_is_real(number))) {
    hy_refuse(e, NULL, "print() cannot use the format '%.20s'; write one such as 5d, .3f or 10.2e", format);
    return;
  }
  if (*format)
    number = hy_cast_number(e, number, hy_typed(strchr(format, 'd') ? HY_INT64 : HY_FLOAT64));
  else if (number.type.dtype != HY_BOOL)
    number = hy_adopt_type(e, number,
                           hy_typed(hy_is_real(number)               ? hy_dtype_promote(number.type.dtype, HY_FLOAT32)
                                    : number.type.dtype == HY_UINT64 ? HY_UINT64
                                                                     : HY_INT64));
  emit_print(e, number.type.dtype == HY_UINT64 ? "u" : format, &number);
}

static void print_value(HyEmitter *e, HyObject value, const char *format);

static void print_array(HyEmitter *e, const HyTensor *tensor) {
  HyPassState *pass = &e->pass;
  MlirBlock block = pass->builder.block;
  emit_print(e, "[", NULL);
  HyObject position = hy_open_source_loop(e, HY_HYBRID_SERIAL, "item", hy_weak_int(0), tensor->sizes[0], 1);
  HyObject follows = hy_do_test(e, position, HY_GREATER, 0);
  HyArm *arms = hy_open_if(e);
  emit_print(e, tensor->rank > 1 ? "\n " : " ", NULL);
  hy_close_if(e, arms, follows);
  print_value(e, hy_row_at(e, tensor, position), "");
  pass->builder.block = block;
  pass->loop_depth--;
  pass->counters.count--;
  emit_print(e, "]", NULL);
}

static void print_value(HyEmitter *e, HyObject value, const char *format) {
  if (value.kind == HY_OBJECT_TENSOR)
    print_array(e, value.tensor);
  else if (value.kind == HY_OBJECT_NUMBER)
    print_number(e, value, format);
  for (int part = 0; value.kind == HY_OBJECT_COMPLEX && part < 2; part++) {
    emit_print(e, part ? "" : "(", NULL);
    print_number(e, value.items[part], part ? "+g" : "g");
    emit_print(e, part ? "j)" : "", NULL);
  }
}

static const char *text_of_keyword(HyEmitter *e, const HyNode *call, const char *name, const char *otherwise) {
  for (const HyNode *argument = call->b; argument; argument = argument->next) {
    if (argument->kind != HY_NODE_KEYWORD || strcmp(argument->text, name) != 0)
      continue;
    HyObject text = hy_evaluate(e, argument->a);
    if (text.kind == HY_OBJECT_STRING)
      return text.text;
    hy_refuse_object(e, &text, "a string");
  }
  return otherwise;
}

void hy_run_print(HyEmitter *e, const HyNode *call) {
  Pieces pieces = {0};
  const char *separator = text_of_keyword(e, call, "sep", " ");
  for (const HyNode *argument = call->b; argument; argument = argument->next) {
    if (argument->kind != HY_NODE_KEYWORD) {
      add_text(e, &pieces, argument == call->b ? "" : separator);
      add_node(e, &pieces, argument);
    } else if (strcmp(argument->text, "sep") != 0 && strcmp(argument->text, "end") != 0 &&
               strcmp(argument->text, "flush") != 0) {
      hy_refuse_type(e, argument, "in a kernel, print() takes only the keywords 'sep', 'end' and 'flush'");
    }
  }
  add_text(e, &pieces, text_of_keyword(e, call, "end", "\n"));
  HY_EACH (piece, pieces) {
    if (piece->value.kind == HY_OBJECT_NONE)
      emit_print(e, piece->text, NULL);
    else
      print_value(e, piece->value, piece->text);
  }
}
