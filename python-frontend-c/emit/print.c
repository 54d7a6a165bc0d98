/* `print`, as pieces of text and numbers. The runtime makes the digits, and lays out arrays. */
#include "python-frontend-c/emit/pieces.h"
#include "support/format_spec.h"

#include <string.h>

/* NumPy shows only so many items at each end of an axis, if the array has more than so many elements. */
enum { EDGE_ITEMS = 3, MOST_SHOWN_ELEMENTS = 1000 };

static void emit_piece(HyEmitter *e, const char *role, const char *text, const HyObject *number) {
  MlirValue value = number ? hy_ir_value(e, *number) : HY_NO_VALUE;
  HyBuilder *b = hy_here(e);
  HyAttrSpan attributes = HY_ATTRS({HY_ATTR_ROLE, hy_string_attr(b, role)}, {HY_ATTR_TEXT, hy_string_attr(b, text)});
  hy_spend(e, 1 + (int64_t)strlen(text) / 8);
  hy_build(b, HY_HYBRID_PRINT, (HyOpParts){{&value, number != NULL}, .attributes = attributes});
  e->pass.effects++;
}

static void print_text(HyEmitter *e, const char *text) {
  if (*text)
    emit_piece(e, "text", text, NULL);
}

/* Numbers */

static void emit_number(HyEmitter *e, HyDtype dtype, const char *format, HyObject number) {
  HyDtype wide = hy_is_real(number) ? HY_FLOAT64 : dtype == HY_UINT64 ? HY_UINT64 : HY_INT64;
  number = number.is_huge ? hy_adopt_type(e, number, hy_typed(wide)) : hy_cast_number(e, number, hy_typed(wide));
  if (!hy_failed(number))
    emit_piece(e, hy_dtype_name(dtype), format, &number);
}

static void emit_scalar(HyEmitter *e, HyDtype dtype, HyObject scalar) {
  for (int part = 0; scalar.kind == HY_OBJECT_COMPLEX && part < 2; part++)
    emit_number(e, dtype, "", scalar.items[part]);
  if (scalar.kind == HY_OBJECT_NUMBER)
    emit_number(e, dtype, "", scalar);
}

static void print_formatted(HyEmitter *e, HyObject scalar, const char *format) {
  HyFormatSpec spec;
  bool is_complex = scalar.kind == HY_OBJECT_COMPLEX, is_real = is_complex || hy_is_real(scalar);
  if (!hy_parse_format_spec(format, is_real ? HY_FORMATS_FLOAT : HY_FORMATS_INTEGER, &spec) ||
      (is_complex && (format[0] != '.' || !spec.type || spec.type == '%'))) {
    hy_refuse(e, NULL, "print() cannot use the format '%.20s' here; write one such as %s", format,
              is_complex ? ".3f"
              : is_real  ? ".3f or >10.2e"
                         : "5d or 08b");
  } else if (is_complex) {
    emit_number(e, HY_FLOAT64, format, scalar.items[0]);
    emit_number(e, HY_FLOAT64, hy_format(&e->pass.arena, "+%s", format), scalar.items[1]);
    print_text(e, "j");
  } else {
    emit_number(e, is_real ? HY_FLOAT64 : scalar.type.dtype == HY_UINT64 ? HY_UINT64 : HY_INT64, format, scalar);
  }
}

/* NumPy's `repr` names the dtype, and its `format` first makes a Python number. */
static void print_scalar(HyEmitter *e, const HyPiece *piece) {
  HyObject scalar = piece->value;
  HyDtype dtype = hy_dtype_of_scalar(&scalar);
  bool is_named =
      piece->by == HY_BY_REPR && !scalar.type.is_weak && scalar.kind == HY_OBJECT_NUMBER && dtype != HY_BOOL;
  if (*piece->text) {
    print_formatted(e, scalar, piece->text);
    return;
  }
  if (piece->by == HY_BY_FORMAT && hy_dtype_is_float(hy_dtype_of_parts(dtype)))
    dtype = hy_dtype_is_complex(dtype) ? HY_COMPLEX128 : HY_FLOAT64;
  print_text(e, is_named ? hy_format(&e->pass.arena, "np.%s(", hy_dtype_name(dtype)) : "");
  emit_scalar(e, dtype, scalar);
  print_text(e, is_named ? ")" : "");
}

/* Arrays */

static void emit_shown_elements(HyEmitter *e, const HyTensor *tensor, HyObject is_abridged) {
  HyPassState *pass = &e->pass;
  MlirBlock block = pass->builder.block;
  HyObject size = tensor->sizes[0], ends = hy_weak_int(2 * (int64_t)EDGE_ITEMS);
  HyObject count = hy_do_select(e, is_abridged, hy_do(e, HY_DO_MIN, size, ends), size);
  HyObject item = hy_open_source_loop(e, HY_HYBRID_SERIAL, "item", hy_weak_int(0), count, 1);
  HyObject from_end = hy_do(e, HY_DO_ADD, item, hy_do(e, HY_DO_SUBTRACT, size, count));
  HyObject row = hy_row_at(e, tensor, hy_do_select(e, hy_do_test(e, item, HY_LESS, EDGE_ITEMS), item, from_end));
  if (tensor->rank > 1 && !hy_failed(row))
    emit_shown_elements(e, row.tensor, is_abridged);
  else
    emit_scalar(e, hy_dtype_of(tensor), hy_as_scalar(e, row));
  pass->builder.block = block;
  pass->loop_depth--;
  pass->counters.count--;
}

static void print_array(HyEmitter *e, const HyPiece *piece) {
  const HyTensor *tensor = piece->value.tensor;
  if (*piece->text || piece->by == HY_BY_REPR) {
    hy_refuse_type(e, NULL, "print() takes an array only on its own, as in print(\"x =\", x)");
    return;
  }
  HyObject count = hy_weak_int(1), limit = hy_weak_int(MOST_SHOWN_ELEMENTS + 1);
  for (int axis = 0; axis < tensor->rank; axis++) {
    HyObject size = hy_cast_number(e, tensor->sizes[axis], hy_typed(HY_INT64));
    emit_piece(e, "axis", "", &size);
    count =
        hy_do(e, HY_DO_MIN, limit, hy_do(e, HY_DO_MULTIPLY, count, hy_do(e, HY_DO_MIN, limit, tensor->sizes[axis])));
  }
  HyObject is_abridged = hy_do_compare(e, HY_EQUAL, count, limit);
  emit_shown_elements(e, tensor, is_abridged);
  emit_piece(e, "array", "", NULL);
  emit_shown_elements(e, tensor, is_abridged);
}

/* The statement */

typedef struct Keywords {
  const char *separator, *end;
  bool flushes;
} Keywords;

static void read_keyword(HyEmitter *e, const HyNode *keyword, Keywords *keywords) {
  bool is_end = strcmp(keyword->text, "end") == 0, is_flush = strcmp(keyword->text, "flush") == 0;
  if (!is_end && !is_flush && strcmp(keyword->text, "sep") != 0) {
    hy_refuse_type(e, keyword, "in a kernel, print() takes only the keywords 'sep', 'end' and 'flush'");
    return;
  }
  HyObject value = hy_evaluate(e, keyword->a);
  if (is_flush)
    keywords->flushes = !value.known || !hy_equals_int(value, 0);
  else if (value.kind == HY_OBJECT_STRING)
    *(is_end ? &keywords->end : &keywords->separator) = value.text;
  else if (value.kind != HY_OBJECT_NONE)
    hy_refuse_object(e, &value, "a string");
}

void hy_run_print(HyEmitter *e, const HyNode *call) {
  Keywords keywords = {" ", "\n", false};
  for (const HyNode *argument = call->b; argument; argument = argument->next)
    if (argument->kind == HY_NODE_KEYWORD)
      read_keyword(e, argument, &keywords);
  HyPieces pieces = {0};
  for (const HyNode *argument = call->b; argument && argument->kind != HY_NODE_KEYWORD; argument = argument->next) {
    hy_add_text(e, &pieces, argument == call->b ? "" : keywords.separator);
    hy_add_pieces(e, &pieces, argument);
  }
  hy_add_text(e, &pieces, keywords.end);
  HY_EACH (piece, pieces) {
    if (piece->value.kind == HY_OBJECT_NONE)
      print_text(e, piece->text);
    else if (piece->value.kind == HY_OBJECT_TENSOR)
      print_array(e, piece);
    else if (!hy_failed(piece->value))
      print_scalar(e, piece);
  }
  if (keywords.flushes)
    emit_piece(e, "flush", "", NULL);
}
