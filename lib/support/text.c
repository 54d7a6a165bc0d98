#include "support/text.h"

#include <string.h>

void hy_append_bytes(HyText *text, const void *bytes, size_t length) {
  if (length == 0)
    return;
  if (text->length + length >= text->capacity) {
    text->capacity = 2 * (text->length + length) + 64;
    char *larger = hy_alloc(text->arena, text->capacity);
    if (text->length > 0)
      memcpy(larger, text->data, text->length);
    text->data = larger;
  }
  memcpy(text->data + text->length, bytes, length);
  text->length += length;
}

void hy_append(HyText *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *piece = hy_vformat(text->arena, format, arguments);
  va_end(arguments);
  hy_append_bytes(text, piece, strlen(piece));
}

void hy_append_callback(MlirStringRef piece, void *text) {
  hy_append_bytes(text, piece.data, piece.length);
}

const char *hy_text_of(const HyText *text) {
  return text->data ? text->data : "";
}
