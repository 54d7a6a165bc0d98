/* Text that grows in an arena. Set `arena` and leave the rest zero. */
#ifndef HY_SUPPORT_TEXT_H
#define HY_SUPPORT_TEXT_H

#include "support/arena.h"

#include <mlir-c/Support.h>

typedef struct HyText {
  HyArena *arena;
  char *data; /* Ends with a NUL, once anything has been appended. */
  size_t length, capacity;
} HyText;

void hy_append_bytes(HyText *text, const void *bytes, size_t length);
void hy_append(HyText *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* An MlirStringCallback whose user data is a HyText. */
void hy_append_callback(MlirStringRef piece, void *text);
/* Never NULL. */
const char *hy_text_of(const HyText *text);

#endif
