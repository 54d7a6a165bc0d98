/* A kernel's `print`. It writes straight to the standard output, so a fault cannot lose what came before it. */
#include "runtime/runtime.h"
#include "runtime/system.h"

enum { OUTPUT = 1 };

typedef struct Word {
  char text[9];
} Word;

static Word unpack(uint64_t packed) {
  Word word = {{0}};
  for (int i = 0; i < 8; i++)
    word.text[i] = (char)(packed >> (8 * i));
  return word;
}

void hy_print_text(uint64_t text) {
  dprintf(OUTPUT, "%s", unpack(text).text);
}

/* As Python does: the fewest digits that give the number back, with an exponent only if it is very large or small. */
static void print_shortest(double value, bool is_single) {
  if (!__builtin_isfinite(value)) {
    dprintf(OUTPUT, __builtin_isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
    return;
  }
  char text[40];
  int places = -1;
  do
    snprintf(text, sizeof text, "%.*e", ++places, value);
  while (places < 16 && (is_single ? strtof(text, NULL) : strtod(text, NULL)) != value);
  long exponent = strtol(strchr(text, 'e') + 1, NULL, 10);
  if (exponent < -4 || exponent >= 16)
    dprintf(OUTPUT, "%s", text);
  else
    dprintf(OUTPUT, "%.*f", places > exponent ? places - (int)exponent : 1, strtod(text, NULL));
}

void hy_print_number(uint64_t format, int64_t kind, uint64_t bits) {
  union {
    uint64_t bits;
    double real;
  } number = {bits};
  Word given = unpack(format);
  int length = (int)strlen(given.text);
  char pattern[16];
  if (kind == 1)
    snprintf(pattern, sizeof pattern, "%%%.*sll%c", length ? length - 1 : 0, given.text,
             length ? given.text[length - 1] : 'd');
  else
    snprintf(pattern, sizeof pattern, "%%%s", given.text);
  if (kind == 0)
    dprintf(OUTPUT, bits ? "True" : "False");
  else if (kind == 1)
    dprintf(OUTPUT, pattern, bits);
  else if (length)
    dprintf(OUTPUT, pattern, number.real);
  else
    print_shortest(number.real, kind == 32);
}
