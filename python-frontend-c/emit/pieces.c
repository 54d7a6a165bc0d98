#include "python-frontend-c/emit/pieces.h"

#include "support/format_spec.h"
#include "support/text.h"

#include <string.h>

enum { LONGEST_QUOTE = 1000 };

const char *hy_quote(HyEmitter *e, const HyNode *node) {
  int length = node->end - node->start;
  return length > LONGEST_QUOTE
             ? "..."
             : hy_copy_text(&e->pass.arena, e->pass.frame->function->source->text + node->start, (size_t)length);
}

void hy_add_text(HyEmitter *e, HyPieces *pieces, const char *text) {
  HY_PUSH(&e->pass.arena, pieces, (HyPiece){text, HY_NONE});
}

static const char *as_literal(HyEmitter *e, const char *text) {
  static const char controls[] = "\n\r\t";
  char mark = strchr(text, '\'') && !strchr(text, '"') ? '"' : '\'';
  HyText literal = {.arena = &e->pass.arena};
  for (; *text; text++) {
    const char *control = strchr(controls, *text);
    if (control || *text == mark || *text == '\\')
      hy_append(&literal, "\\%c", control ? "nrt"[control - controls] : *text);
    else
      hy_append(&literal, (unsigned char)*text < ' ' ? "\\x%02x" : "%c", *text);
  }
  return hy_format(&e->pass.arena, "%c%s%c", mark, hy_text_of(&literal), mark);
}

/* Widths count characters. */
static const char *formatted(HyEmitter *e, const char *text, const char *format) {
  HyFormatSpec spec;
  if (!hy_parse_format_spec(format, HY_FORMATS_TEXT, &spec)) {
    hy_refuse(e, NULL, "a kernel cannot show a string in the format '%.20s'; write one such as >10", format);
    return "";
  }
  int bytes = 0, count = 0;
  for (; text[bytes] && ((text[bytes] & 0xC0) == 0x80 || count != spec.precision); bytes++)
    count += (text[bytes] & 0xC0) != 0x80;
  int room = spec.width > count ? spec.width - count : 0, before = spec.align == '>'   ? room
                                                                   : spec.align == '^' ? room / 2
                                                                                       : 0;
  char fill[HY_MOST_FORMAT_PLACES];
  memset(fill, spec.fill ? spec.fill : ' ', sizeof fill);
  return hy_format(&e->pass.arena, "%.*s%.*s%.*s", before, fill, bytes, text, room - before, fill);
}

static void add_value(HyEmitter *e, HyPieces *pieces, HyObject value, HyShownBy by, const char *format) {
  if (value.kind == HY_OBJECT_TENSOR || hy_is_scalar(&value)) {
    value = hy_is_array(&value) ? hy_as_array(e, value) : hy_as_scalar(e, value);
    HY_PUSH(&e->pass.arena, pieces, (HyPiece){format, value, by});
  } else if (value.kind == HY_OBJECT_STRING) {
    hy_add_text(e, pieces, by == HY_BY_REPR ? as_literal(e, value.text) : formatted(e, value.text, format));
  } else if (*format && !hy_failed(value)) {
    hy_refuse_type(e, NULL, "only a number or a string takes a format, and not %s",
                   hy_describe_object(&e->pass.arena, &value));
  } else if (value.kind == HY_OBJECT_TUPLE) {
    for (int i = 0; i < value.count; i++) {
      hy_add_text(e, pieces, i ? ", " : "(");
      add_value(e, pieces, value.items[i], HY_BY_REPR, "");
    }
    hy_add_text(e, pieces, value.count == 1 ? ",)" : value.count ? ")" : "()");
  } else if (value.kind == HY_OBJECT_DTYPE) {
    const char *name = hy_dtype_name(value.type.dtype);
    hy_add_text(e, pieces, by == HY_BY_REPR ? hy_format(&e->pass.arena, "dtype('%s')", name) : name);
  } else {
    hy_add_text(e, pieces, value.kind == HY_OBJECT_NONE ? "None" : hy_describe_object(&e->pass.arena, &value));
  }
}

/* field: expression ["="] [":" format] */
static void add_field(HyEmitter *e, HyPieces *pieces, const HyNode *field) {
  const char *rest = field->kind == HY_NODE_KEYWORD ? field->text : "", *colon = strchr(rest, ':');
  const HyNode *node = field->kind == HY_NODE_KEYWORD ? field->a : field;
  if (*rest == '=') {
    const char *start = e->pass.frame->function->source->text + field->start + 1;
    const char *end = strchr(e->pass.frame->function->source->text + node->end, '=');
    hy_add_text(e, pieces, hy_copy_text(&e->pass.arena, start, (size_t)(end + 1 + strspn(end + 1, " ") - start)));
  }
  add_value(e, pieces, hy_evaluate(e, node), *rest == '=' && !colon ? HY_BY_REPR : HY_BY_FORMAT,
            colon ? colon + 1 : "");
}

void hy_add_pieces(HyEmitter *e, HyPieces *pieces, const HyNode *node) {
  if (node->kind != HY_NODE_FORMAT)
    add_value(e, pieces, hy_evaluate(e, node), HY_BY_STR, "");
  for (const HyNode *part = node->a; node->kind == HY_NODE_FORMAT && part; part = part->next)
    add_field(e, pieces, part);
}
