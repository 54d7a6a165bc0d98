/* Needs: stage `hybrid`.
 * Leaves: no `hybrid.print`. Each is records, which take their position from a counter and give it the next.
 *
 * So the order of the output is a dependence like any other, and no later pass need know what a print is. The loops
 * around one are also marked, to stay on the calling thread and keep their checks in place. All others are free.
 *
 *   print(x)    =>    position = record(position, x)
 */
#include "ir/builder.h"
#include "ir/diagnostics.h"
#include "pipeline/passes.h"
#include "runtime/print.h"
#include "support/dtype.h"

#include <string.h>

_Static_assert(sizeof(HyFormatSpec) == sizeof(uint64_t), "a format is the bits of a record");

typedef struct Writer {
  HyBuilder b;
  MlirValue position;
} Writer;

static void add_record(Writer *w, uint64_t head, MlirValue bits) {
  HyOpParts parts = {HY_VALUES(w->position, bits), HY_TYPES(hy_type(bits)),
                     HY_ATTRS({HY_ATTR_HEAD, hy_i64_attr(&w->b, (int64_t)head)})};
  w->position = hy_build_value(&w->b, HY_HYBRID_RECORD, parts);
}

static void add_constant(Writer *w, HyRecord record) {
  add_record(w, record.head, hy_int(&w->b, hy_int_type(&w->b, 64), (int64_t)record.bits));
}

/* No record ends inside a character. */
static void add_text(Writer *w, const char *text) {
  while (*text) {
    size_t length = strnlen(text, HY_RECORD_TEXT_BYTES);
    while (length > 1 && (text[length] & 0xC0) == 0x80)
      length--;
    HyRecord record = {HY_RECORD_TEXT};
    memcpy((char *)&record + 1, text, length);
    add_constant(w, record);
    text += length;
  }
}

static uint64_t head_for(HyDtype dtype) {
  HyDtype part = hy_dtype_of_parts(dtype);
  if (!hy_dtype_is_float(part))
    return dtype == HY_BOOL ? HY_RECORD_BOOL : hy_dtype_is_signed(dtype) ? HY_RECORD_SIGNED : HY_RECORD_UNSIGNED;
  uint64_t significand_bits = part == HY_FLOAT64 ? 53 : part == HY_FLOAT32 ? 24 : part == HY_FLOAT16 ? 11 : 0;
  return (part == dtype ? HY_RECORD_FLOAT : HY_RECORD_PART) | significand_bits << 8;
}

static bool add_number(Writer *w, const char *role, const char *format, MlirValue value) {
  HyDtype dtype;
  bool is_real = hy_is_float(hy_type(value));
  if (!hy_dtype_from_name(role, strlen(role), &dtype) || is_real != hy_dtype_is_float(hy_dtype_of_parts(dtype)))
    return false;
  if (*format) {
    HyFormatSpec spec;
    HyRecord record = {HY_RECORD_FORMAT};
    if (hy_dtype_is_complex(dtype) ||
        !hy_parse_format_spec(format, is_real ? HY_FORMATS_FLOAT : HY_FORMATS_INTEGER, &spec))
      return false;
    memcpy(&record.bits, &spec, offsetof(HyFormatSpec, precision) + sizeof spec.precision); /* Not its padding. */
    add_constant(w, record);
  }
  add_record(w, head_for(dtype), is_real ? hy_convert(&w->b, HY_ARITH_BITCAST, value, hy_type(w->position)) : value);
  return true;
}

static bool add_print(Writer *w, MlirOperation print) {
  const char *role = hy_text_attr(print, HY_ATTR_ROLE), *text = hy_text_attr(print, HY_ATTR_TEXT);
  MlirValue value = hy_operand_count(print) ? hy_operand(print, 0) : HY_NO_VALUE;
  if (value.ptr && strcmp(role, "axis") == 0 && !hy_is_float(hy_type(value)))
    add_record(w, HY_RECORD_AXIS, value);
  else if (value.ptr)
    return add_number(w, role, text, value);
  else if (strcmp(role, "text") == 0)
    add_text(w, text);
  else if (strcmp(role, "array") == 0 || strcmp(role, "flush") == 0)
    add_constant(w, (HyRecord){*role == 'a' ? HY_RECORD_ARRAY : HY_RECORD_FLUSH});
  else
    return false;
  return true;
}

static MlirValue read_counter(HyBuilder *b, MlirValue counter) {
  return hy_convert(b, HY_HYBRID_LOAD, counter, hy_int_type(b, 64));
}

/* The check at the end is what keeps the records alive. */
static bool run(HyArena *arena, MlirOperation function) {
  HyOps prints = hy_collect(arena, function, HY_HYBRID_PRINT);
  if (!prints.count)
    return true;
  HyBuilder b = hy_at_start(arena, hy_body(function));
  MlirType cell = mlirMemRefTypeContiguousGet(hy_int_type(&b, 64), 0, NULL, (MlirAttribute){NULL});
  HyOpParts parts = {.results = HY_TYPES(cell), .attributes = HY_ATTRS({HY_ATTR_NAME, hy_string_attr(&b, "print")})};
  MlirValue counter = hy_build_value(&b, HY_HYBRID_ALLOCATE, parts);
  b = hy_before(arena, mlirBlockGetTerminator(hy_body(function)));
  b.location = mlirOperationGetLocation(prints.items[0]);
  MlirValue last = read_counter(&b, counter);
  hy_check(&b, hy_cmpi(&b, HY_SGE, last, hy_zero(&b, hy_type(last))), "RuntimeError",
           hy_has_attr(hy_parent(function), HY_ATTR_GPU)
               ? "this call prints more than the million pieces that a GPU has room for"
               : "print() could not write its text",
           (HyValueSpan){0}, 0);
  HY_EACH (print, prints) {
    for (MlirOperation op = hy_parent(*print); op.ptr != function.ptr; op = hy_parent(op))
      if (hy_has_attr(op, HY_ATTR_STEP))
        hy_set_flag(op, HY_ATTR_PRINTS);
    Writer w = {hy_before(arena, *print)};
    w.position = read_counter(&w.b, counter);
    if (!add_print(&w, *print)) {
      hy_error(w.b.location, "the role, the format and the value of this print do not go together");
      return false;
    }
    hy_build(&w.b, HY_HYBRID_STORE, (HyOpParts){.operands = HY_VALUES(w.position, counter)});
    hy_erase(*print);
  }
  return true;
}

const HyPass hy_order_prints = {.name = "hybrid-order-prints",
                                .summary = "Make the order of a kernel's prints a dependence",
                                .anchor = HY_FUNC_FUNC,
                                .run = run};
