#include "runtime/print_text.h"

#include "runtime/system.h"

enum { HALF_BITS = 11, SINGLE_BITS = 24, DOUBLE_BITS = 53, DOUBLE_DIGITS = 17 };

void hy_phrase_add(HyPhrase *phrase, const char *format, ...) {
  __builtin_va_list arguments;
  __builtin_va_start(arguments, format);
  vsnprintf(phrase->text + phrase->length, sizeof phrase->text - (size_t)phrase->length, format, arguments);
  __builtin_va_end(arguments);
  phrase->length += (int)strlen(phrase->text + phrase->length);
}

void hy_phrase_pad(HyPhrase *phrase, char fill, int count) {
  for (; count > 0; count--)
    hy_phrase_add(phrase, "%c", fill);
}

/* Digits */

/* Adding a number whose last place is the narrow type's rounds to that place. */
double hy_round_significand(double value, int bits) {
  if (bits != HALF_BITS && bits != SINGLE_BITS)
    return value;
  union {
    double real;
    uint64_t bits;
  } shift = {value};
  int exponent = (int)(shift.bits >> 52 & 0x7ff) - 1023, lowest = bits == HALF_BITS ? -14 : -126;
  if (exponent > 128)
    return value;
  shift.bits = (uint64_t)((exponent < lowest ? lowest : exponent) + DOUBLE_BITS - bits + 1023) << 52 | 1ULL << 51;
  return value + shift.real - shift.real;
}

/* A locale's point is never read or shown. */
static HyDecimal read_decimal(const char *text) {
  HyDecimal decimal = {{0}};
  for (; *text != 'e'; text++)
    if (*text >= '0' && *text <= '9' && decimal.count < DOUBLE_DIGITS)
      decimal.digits[decimal.count++] = *text;
  decimal.exponent = (int)strtol(text + 1, NULL, 10);
  return decimal;
}

static HyDecimal decimal_of(double magnitude, int count) {
  char text[40];
  snprintf(text, sizeof text, "%.*e", count - 1, magnitude);
  return read_decimal(text);
}

HyDecimal hy_rounded_decimal(double magnitude, int count) {
  HyDecimal decimal = decimal_of(magnitude, count);
  while (decimal.count > 1 && decimal.digits[decimal.count - 1] == '0')
    decimal.digits[--decimal.count] = 0;
  return decimal;
}

static bool reads_back(const HyDecimal *decimal, double magnitude, int bits) {
  char text[40];
  snprintf(text, sizeof text, "%se%d", decimal->digits, decimal->exponent - decimal->count + 1);
  return hy_round_significand(strtod(text, NULL), bits) == magnitude;
}

/* A power of two has more room above it than below, so digits that are not the nearest may serve. */
HyDecimal hy_shortest_decimal(double magnitude, int bits) {
  for (int count = 1; count < DOUBLE_DIGITS; count++) {
    HyDecimal decimal = decimal_of(magnitude, count);
    if (reads_back(&decimal, magnitude, bits))
      return decimal;
    if (decimal.digits[count - 1]++ < '9' && reads_back(&decimal, magnitude, bits))
      return decimal;
  }
  return decimal_of(magnitude, DOUBLE_DIGITS);
}

void hy_phrase_add_positional(HyPhrase *phrase, const HyDecimal *decimal) {
  int whole = decimal->exponent + 1;
  if (whole <= 0) {
    hy_phrase_add(phrase, "0.%.*d%s", -whole, 0, decimal->digits);
    return;
  }
  hy_phrase_add(phrase, "%.*s", whole, decimal->digits);
  hy_phrase_pad(phrase, '0', whole - decimal->count);
  hy_phrase_add(phrase, ".%s", whole < decimal->count ? decimal->digits + whole : "");
}

/* str */

static void add_by_printf(HyPhrase *phrase, char type, int precision, double magnitude) {
  int start = phrase->length;
  hy_phrase_add(phrase, (char[]){'%', '.', '*', type, 0}, precision, magnitude);
  char *comma = strchr(phrase->text + start, ',');
  if (comma)
    *comma = '.';
}

/* NumPy turns to an exponent sooner for its narrower floats. A whole part of a complex number has no point. */
static void add_magnitude(HyPhrase *phrase, double magnitude, int bits, bool has_point) {
  if (!__builtin_isfinite(magnitude) || !bits) {
    add_by_printf(phrase, 'g', 6, magnitude);
    return;
  }
  HyDecimal decimal = hy_shortest_decimal(magnitude, bits);
  if (magnitude != 0 && (magnitude < 1e-4 || magnitude >= (bits == HALF_BITS     ? 1e3
                                                           : bits == SINGLE_BITS ? 1e6
                                                                                 : 1e16))) {
    hy_phrase_add(phrase, "%c%s%se%+03d", decimal.digits[0], decimal.count > 1 ? "." : "", decimal.digits + 1,
                  decimal.exponent);
    return;
  }
  hy_phrase_add_positional(phrase, &decimal);
  if (phrase->text[phrase->length - 1] != '.')
    return;
  phrase->length--;
  hy_phrase_add(phrase, "%s", has_point ? ".0" : "");
}

static bool has_minus(double value) {
  return __builtin_signbit(value) && !__builtin_isnan(value);
}

static void add_complex(HyPhrase *phrase, const HyPrinted *number) {
  double real = number->parts[0], imaginary = number->parts[1];
  bool has_real = real != 0 || __builtin_signbit(real);
  if (has_real) {
    hy_phrase_add(phrase, "(%s", has_minus(real) ? "-" : "");
    add_magnitude(phrase, __builtin_fabs(real), number->significand_bits, false);
  }
  hy_phrase_add(phrase, "%s", has_minus(imaginary) ? "-" : has_real ? "+" : "");
  add_magnitude(phrase, __builtin_fabs(imaginary), number->significand_bits, false);
  hy_phrase_add(phrase, "j%s", has_real ? ")" : "");
}

void hy_phrase_add_number(HyPhrase *phrase, const HyPrinted *number) {
  if (number->kind == HY_RECORD_BOOL) {
    hy_phrase_add(phrase, "%s", number->bits ? "True" : "False");
  } else if (number->kind == HY_RECORD_SIGNED) {
    hy_phrase_add(phrase, "%lld", (long long)number->bits);
  } else if (number->kind == HY_RECORD_UNSIGNED) {
    hy_phrase_add(phrase, "%llu", (unsigned long long)number->bits);
  } else if (number->kind == HY_RECORD_PART) {
    add_complex(phrase, number);
  } else {
    hy_phrase_add(phrase, "%s", has_minus(number->parts[0]) ? "-" : "");
    add_magnitude(phrase, __builtin_fabs(number->parts[0]), number->significand_bits, true);
  }
}

/* format */

static void add_whole(HyPhrase *phrase, uint64_t magnitude, char type) {
  if (type != 'b') {
    hy_phrase_add(phrase, (char[]){'%', 'l', 'l', (char)(!type || type == 'd' ? 'u' : type), 0}, magnitude);
    return;
  }
  for (int bit = 63 - __builtin_clzll(magnitude | 1); bit >= 0; bit--)
    hy_phrase_add(phrase, "%d", (int)(magnitude >> bit & 1));
}

/* A precision with no type is as in `g`, but a whole number keeps ".0", and so turns to an exponent a digit sooner. */
static void add_to_precision(HyPhrase *phrase, double magnitude, int precision) {
  HyPhrase scientific = {0};
  add_by_printf(&scientific, 'e', precision - 1, magnitude);
  char *exponent = strchr(scientific.text, 'e'), *end = exponent;
  if (!exponent || strtol(exponent + 1, NULL, 10) != precision - 1) {
    add_by_printf(phrase, 'g', precision, magnitude);
    hy_phrase_add(phrase, "%s", exponent && !strchr(phrase->text, '.') && !strchr(phrase->text, 'e') ? ".0" : "");
    return;
  }
  while (precision > 1 && end[-1] == '0')
    end--;
  hy_phrase_add(phrase, "%.*s%s", (int)(end - scientific.text) - (end[-1] == '.'), scientific.text, exponent);
}

static void add_real(HyPhrase *phrase, double magnitude, HyFormatSpec spec) {
  int precision = spec.precision < 0 ? 6 : spec.precision;
  if (spec.type == '%') {
    add_by_printf(phrase, 'f', precision, magnitude * 100);
    hy_phrase_add(phrase, "%%");
  } else if (spec.type) {
    add_by_printf(phrase, spec.type, precision, magnitude);
  } else if (spec.precision < 0) {
    add_magnitude(phrase, magnitude, DOUBLE_BITS, true);
  } else {
    add_to_precision(phrase, magnitude, precision ? precision : 1);
  }
}

static void add_grouped(HyPhrase *phrase, const char *text, char separator) {
  int whole = 0;
  while (text[whole] >= '0' && text[whole] <= '9')
    whole++;
  for (; *text; text++, whole--) {
    hy_phrase_add(phrase, "%c", *text);
    if (separator && whole > 1 && whole % 3 == 1)
      hy_phrase_add(phrase, "%c", separator);
  }
}

void hy_phrase_add_formatted(HyPhrase *phrase, const HyPrinted *number, HyFormatSpec spec) {
  HyPhrase sign = {0}, digits = {0}, grouped = {0};
  bool is_real = number->kind == HY_RECORD_FLOAT;
  bool is_negative = is_real ? has_minus(number->parts[0]) : number->kind == HY_RECORD_SIGNED && number->bits >> 63;
  hy_phrase_add(&sign, "%s", is_negative ? "-" : spec.sign == '+' ? "+" : spec.sign == ' ' ? " " : "");
  uint64_t whole = is_negative ? -number->bits : number->bits;
  if (is_real || (spec.type && strchr("eEfFgG%", spec.type)))
    add_real(&digits, is_real ? __builtin_fabs(number->parts[0]) : (double)whole, spec);
  else
    add_whole(&digits, whole, spec.type);
  add_grouped(&grouped, digits.text, spec.grouping);
  int room = spec.width - sign.length - grouped.length;
  int before = spec.align == '^' ? room / 2 : spec.align == '<' || spec.align == '=' ? 0 : room;
  char fill = (char)(spec.fill ? spec.fill : ' ');
  hy_phrase_pad(phrase, fill, before);
  hy_phrase_add(phrase, "%s", sign.text);
  hy_phrase_pad(phrase, fill, spec.align == '=' ? room : 0);
  hy_phrase_add(phrase, "%s", grouped.text);
  hy_phrase_pad(phrase, fill, spec.align == '=' ? 0 : room - before);
}
