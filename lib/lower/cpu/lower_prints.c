/* Leaves: no `hybrid.print`. Each is calls of the runtime, with its text in constants.
 *
 *   hybrid.print "x = "    =>    call @hy_print_text(0x203d2078)
 */
#include "ir/diagnostics.h"
#include "lower/common/emit.h"
#include "lower/common/passes.h"

#include <string.h>

static MlirValue packed(HyBuilder *b, const char *text) {
  uint64_t word = 0;
  for (int i = 0; i < 8 && text[i]; i++)
    word |= (uint64_t)(unsigned char)text[i] << (8 * i);
  return hy_i64(b, (int64_t)word);
}

/* It becomes part of a format of printf's. */
static bool is_safe_format(const char *format, MlirValue value) {
  size_t flags = strspn(format, "+ .0123456789");
  return !*format || (flags < 8 && format[flags] && !format[flags + 1] &&
                      strchr(hy_is_float(hy_type(value)) ? "efg" : "du", format[flags]));
}

static void print_number(HyBuilder *b, const char *format, MlirValue value) {
  MlirType word = hy_int_type(b, 64);
  int bits = hy_bits(hy_type(value));
  int kind = hy_is_float(hy_type(value)) ? bits : bits > 1;
  if (kind == 32)
    value = hy_convert(b, HY_ARITH_EXTF, value, mlirF64TypeGet(b->context));
  if (kind != 1)
    value = hy_convert(b, kind ? HY_ARITH_BITCAST : HY_ARITH_EXTUI, value, word);
  MlirValue text = packed(b, format);
  hy_call_outside(b, "hy_print_number", HY_VALUES(text, hy_i64(b, kind), value), (MlirType){NULL}, (HyAttrSpan){0});
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps prints = hy_collect(arena, module, HY_HYBRID_PRINT);
  HY_EACH (print, prints) {
    HyBuilder b = hy_before(arena, *print);
    const char *text = hy_text_attr(*print, HY_ATTR_TEXT);
    if (hy_operand_count(*print) && !is_safe_format(text, hy_operand(*print, 0))) {
      hy_error(b.location, "'%s' is not a format for this number", text);
      return false;
    }
    if (hy_operand_count(*print))
      print_number(&b, text, hy_operand(*print, 0));
    for (size_t at = 0, length = hy_operand_count(*print) ? 0 : strlen(text); at < length; at += 8)
      hy_call_outside(&b, "hy_print_text", HY_VALUES(packed(&b, text + at)), (MlirType){NULL}, (HyAttrSpan){0});
    hy_erase(*print);
  }
  return true;
}

const HyPass hy_lower_prints = {.name = "hybrid-lower-prints",
                                .summary = "Turn each print into calls of the runtime",
                                .anchor = HY_BUILTIN_MODULE,
                                .run = run};
