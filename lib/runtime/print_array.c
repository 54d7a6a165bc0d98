/* An array as NumPy's `str` lays it out with its default options. Its elements come twice: first to be measured, so
 * that they can line up, and then to be shown. So nothing is kept.
 *
 *   [[ 1.5  -2.  ]
 *    [10.25  0.  ]]
 */
#include "runtime/print_text.h"
#include "runtime/system.h"

enum { LINE_WIDTH = 75, MOST_PLACES = 8, HALF_BITS = 11, SINGLE_BITS = 24 };

static int larger(int a, int b) {
  return a > b ? a : b;
}

/* Floats */

static const char *sign_of(double value, bool shows_plus) {
  return __builtin_signbit(value) && !__builtin_isnan(value) ? "-" : shows_plus ? "+" : "";
}

static HyDecimal scientific_digits(double magnitude, int bits) {
  HyDecimal decimal = hy_shortest_decimal(magnitude, bits);
  return decimal.count > MOST_PLACES + 1 ? hy_rounded_decimal(magnitude, MOST_PLACES + 1) : decimal;
}

/* Gives the characters before the point. The magnitude is one that needs no exponent. */
static int add_positional(HyPhrase *phrase, double value, int bits, bool shows_plus) {
  HyDecimal decimal = hy_shortest_decimal(__builtin_fabs(value), bits);
  if (decimal.count > decimal.exponent + 1 + MOST_PLACES)
    decimal = hy_rounded_decimal(__builtin_fabs(value), decimal.exponent + 1 + MOST_PLACES);
  hy_phrase_add(phrase, "%s", sign_of(value, shows_plus));
  hy_phrase_add_positional(phrase, &decimal);
  return (int)(strchr(phrase->text, '.') - phrase->text);
}

static void measure_float(HyColumn *column, double value, int bits, bool shows_plus) {
  double magnitude = __builtin_fabs(value);
  if (!__builtin_isfinite(value)) {
    column->has_non_finite = true;
    column->has_negative_infinity |= shows_plus || value < 0;
    return;
  }
  if (magnitude != 0 && (column->least == 0 || magnitude < column->least))
    column->least = magnitude;
  column->most = magnitude > column->most ? magnitude : column->most;
  column->has_minus |= *sign_of(value, shows_plus) != 0;
  HyDecimal decimal = scientific_digits(magnitude, bits);
  column->places = larger(column->places, decimal.count - 1);
  column->exponent = larger(column->exponent, decimal.exponent >= 100 || decimal.exponent <= -100 ? 3 : 2);
  if (magnitude != 0 && (magnitude < 1e-5 || magnitude > 1e9))
    return;
  HyPhrase phrase = {0};
  int whole = add_positional(&phrase, value, bits, shows_plus);
  column->whole = larger(column->whole, whole);
  column->fraction = larger(column->fraction, phrase.length - whole - 1);
}

static bool needs_exponent(const HyColumn *column, int bits) {
  double limit = bits == HALF_BITS ? 1e3 : bits == SINGLE_BITS ? 1e6 : 1e8;
  return column->most != 0 && (column->most >= limit || column->least < hy_round_significand(1e-4, bits) ||
                               hy_round_significand(column->most / column->least, bits) > 1000);
}

/* Every number has all the places that any needs, and these are its own digits rather than zeros. */
static int add_scientific(HyPhrase *phrase, const HyColumn *column, double value, int bits, bool shows_plus) {
  HyDecimal decimal = scientific_digits(__builtin_fabs(value), bits);
  if (decimal.count <= column->places)
    decimal = hy_rounded_decimal(__builtin_fabs(value), column->places + 1);
  hy_phrase_add(phrase, "%s%c.%s", sign_of(value, shows_plus), decimal.digits[0], decimal.digits + 1);
  hy_phrase_pad(phrase, '0', column->places + 1 - decimal.count);
  hy_phrase_add(phrase, "e%+0*d", column->exponent + 1, decimal.exponent);
  return 1 + (*sign_of(value, shows_plus) != 0);
}

static void add_float(HyPhrase *phrase, const HyColumn *column, double value, int bits, bool is_imaginary) {
  bool is_scientific = needs_exponent(column, bits);
  int left = is_scientific ? 1 + column->has_minus : column->whole;
  int right = 1 + (is_scientific ? column->places + column->exponent + 2 : column->fraction);
  if (column->has_non_finite)
    left = larger(left, 3 + column->has_negative_infinity - right);
  HyPhrase own = {0};
  int whole = 0;
  if (__builtin_isfinite(value)) {
    whole = is_scientific ? add_scientific(&own, column, value, bits, is_imaginary)
                          : add_positional(&own, value, bits, is_imaginary);
  } else {
    hy_phrase_add(&own, "%s%s", sign_of(value, is_imaginary), __builtin_isnan(value) ? "nan" : "inf");
    whole = own.length - right;
  }
  hy_phrase_pad(phrase, ' ', left - whole);
  hy_phrase_add(phrase, "%s%s", own.text, is_imaginary ? "j" : "");
  hy_phrase_pad(phrase, ' ', right - (own.length - whole));
}

/* Elements */

static int part_count(const HyPrinted *number) {
  return number->kind == HY_RECORD_PART ? 2 : number->kind == HY_RECORD_FLOAT && number->significand_bits;
}

void hy_measure_element(HyPrintedArray *array, const HyPrinted *number) {
  for (int part = 0; part < part_count(number); part++)
    measure_float(&array->columns[part], number->parts[part], number->significand_bits, part);
  if (number->kind == HY_RECORD_FLOAT || number->kind == HY_RECORD_PART)
    return;
  HyPhrase phrase = {0};
  hy_phrase_add_number(&phrase, number);
  array->columns->whole = larger(array->columns->whole, number->kind == HY_RECORD_BOOL ? 5 : phrase.length);
}

static void add_element(HyPhrase *phrase, const HyPrintedArray *array, const HyPrinted *number) {
  for (int part = 0; part < part_count(number); part++)
    add_float(phrase, &array->columns[part], number->parts[part], number->significand_bits, part);
  if (part_count(number))
    return;
  HyPhrase own = {0};
  hy_phrase_add_number(&own, number);
  hy_phrase_add(phrase, "%*s", array->columns->whole, own.text);
}

/* Lines */

/* Spaces wait until something follows them on their line. */
static void add_to_line(HyPhrase *phrase, HyPrintedArray *array, const char *text) {
  int length = (int)strlen(text), visible = length;
  if (array->line > array->rank && array->line + length > LINE_WIDTH - array->rank) {
    hy_phrase_add(phrase, "\n");
    array->owed = array->line = array->rank;
  }
  while (text[visible - 1] == ' ')
    visible--;
  hy_phrase_add(phrase, "%*s%.*s", array->owed, "", visible, text);
  array->owed = length - visible + 1;
  array->line += length + 1;
}

static void open_row(HyPhrase *phrase, HyPrintedArray *array, int brackets) {
  hy_phrase_pad(phrase, ' ', array->rank - brackets);
  hy_phrase_pad(phrase, '[', brackets);
  array->line = array->rank;
  array->owed = 0;
}

static bool is_abridged(const HyPrintedArray *array, int axis) {
  double count = 1;
  for (int each = 0; each < array->rank; each++)
    count *= (double)array->sizes[each];
  return count > HY_MOST_SHOWN_ELEMENTS && array->sizes[axis] > 2 * (int64_t)HY_EDGE_ITEMS;
}

void hy_open_array(HyPhrase *phrase, HyPrintedArray *array) {
  array->is_measured = true;
  for (int axis = 0; axis < array->rank; axis++)
    if (array->sizes[axis] <= 0) {
      hy_phrase_add(phrase, "[]");
      *array = (HyPrintedArray){0};
    }
  open_row(phrase, array, array->rank);
}

void hy_show_element(HyPhrase *phrase, HyPrintedArray *array, const HyPrinted *number) {
  HyPhrase element = {0};
  add_element(&element, array, number);
  add_to_line(phrase, array, element.text);
  int axis = array->rank - 1, closed = 0;
  for (; axis >= 0 && ++array->at[axis] == array->sizes[axis]; axis--, closed++)
    array->at[axis] = 0;
  hy_phrase_pad(phrase, ' ', closed ? array->owed - 1 : 0);
  hy_phrase_pad(phrase, ']', closed);
  if (axis < 0) {
    *array = (HyPrintedArray){0};
    return;
  }
  hy_phrase_pad(phrase, '\n', closed);
  if (array->at[axis] == HY_EDGE_ITEMS && is_abridged(array, axis)) {
    array->at[axis] = array->sizes[axis] - HY_EDGE_ITEMS;
    if (closed)
      hy_phrase_add(phrase, "%*s...", axis + 1, "");
    else
      add_to_line(phrase, array, "...");
    hy_phrase_pad(phrase, '\n', closed);
  }
  if (closed)
    open_row(phrase, array, closed);
}
