/* What a message or a `print` is made of. */
#ifndef HY_FRONTEND_EMIT_PIECES_H
#define HY_FRONTEND_EMIT_PIECES_H

#include "python-frontend-c/arrays/array.h"

/* Which of Python's functions makes the text of a value. */
typedef enum HyShownBy { HY_BY_STR, HY_BY_FORMAT, HY_BY_REPR } HyShownBy;

/* Some text, or a scalar or an array with its format. */
typedef struct HyPiece {
  const char *text;
  HyObject value; /* None for text. */
  HyShownBy by;
} HyPiece;

typedef HY_LIST(HyPiece) HyPieces;

/* The node's source, unless that is very long. */
const char *hy_quote(HyEmitter *e, const HyNode *node);
void hy_add_text(HyEmitter *e, HyPieces *pieces, const char *text);
/* Evaluates an f-string or any other expression. */
void hy_add_pieces(HyEmitter *e, HyPieces *pieces, const HyNode *node);

#endif
