/* Makes and reads `hybrid.word` and `hybrid.dot`. */
#ifndef HY_IR_WORDS_H
#define HY_IR_WORDS_H

#include "ir/access.h"

enum { HY_WORD_BITS = 32 };

MlirValue hy_word(HyBuilder *b, HyValueSpan parts);
MlirValue hy_dot(HyBuilder *b, const char *kind, MlirValue x, MlirValue y);

/* What a part of so many bits was before the conversions that the word would undo or repeat. */
MlirValue hy_bare_part(MlirValue part, int bits);

/* A word that lies in memory as it is. */
typedef struct HyRun {
  MlirOperation first; /* The scalar or vector load of its first part. */
  int axis;            /* The one along which the others follow. */
} HyRun;

/* False for any other word. */
bool hy_read_run(HyArena *arena, MlirOperation word, HyRun *run);

#endif
