/* Numbers and arrays as the text that Python and NumPy give them. */
#ifndef HY_RUNTIME_PRINT_TEXT_H
#define HY_RUNTIME_PRINT_TEXT_H

#include "runtime/print.h"

/* It has room for the largest double with the most places, or for two of those. It starts zeroed. */
typedef struct HyPhrase {
  int length;
  char text[1200];
} HyPhrase;

typedef struct HyPrinted {
  HyRecordKind kind;
  int significand_bits;
  uint64_t bits;
  double parts[2]; /* Of a float or a complex number. */
} HyPrinted;

/* digits[0].digits[1]... times 10 to the exponent. */
typedef struct HyDecimal {
  char digits[20];
  int count, exponent;
} HyDecimal;

void hy_phrase_add(HyPhrase *phrase, const char *format, ...) __attribute__((format(printf, 2, 3)));
void hy_phrase_pad(HyPhrase *phrase, char fill, int count);

double hy_round_significand(double value, int bits);
/* The fewest digits that tell a finite magnitude from its neighbours with such a significand. */
HyDecimal hy_shortest_decimal(double magnitude, int bits);
/* So many digits, without the zeros at their end. */
HyDecimal hy_rounded_decimal(double magnitude, int count);
/* As in "12.5" and "12.". */
void hy_phrase_add_positional(HyPhrase *phrase, const HyDecimal *decimal);

/* As `str` and `format` do. */
void hy_phrase_add_number(HyPhrase *phrase, const HyPrinted *number);
void hy_phrase_add_formatted(HyPhrase *phrase, const HyPrinted *number, HyFormatSpec spec);

/* The steps of HY_RECORD_AXIS's description. Each adds what is then to be written. */
void hy_measure_element(HyPrintedArray *array, const HyPrinted *number);
void hy_open_array(HyPhrase *phrase, HyPrintedArray *array);
void hy_show_element(HyPhrase *phrase, HyPrintedArray *array, const HyPrinted *number);

#endif
