/* From the bytes that a user saved to UTF-8 with one kind of line ending. */
#include "python-frontend-c/syntax/syntax.h"
#include "python-frontend-c/syntax/unicode.h"

#include <ctype.h>
#include <iconv.h>
#include <string.h>

static bool is_line_end(char byte) {
  return byte == '\n' || byte == '\r';
}

/* The encoding that a comment names, in lower case with hyphens; NULL if it names none. */
static const char *coding_in_comment(HyArena *arena, const char *at, const char *end) {
  for (; end - at > 7; at++) {
    if (memcmp(at, "coding", 6) != 0 || (at[6] != ':' && at[6] != '='))
      continue;
    at += 7;
    while (at < end && (*at == ' ' || *at == '\t'))
      at++;
    char name[32];
    size_t length = 0;
    for (; at < end && length < sizeof name && (isalnum((unsigned char)*at) || (*at && strchr("-_.", *at))); at++)
      name[length++] = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    return length ? hy_copy_text(arena, name, length) : NULL;
  }
  return NULL;
}

/* A coding line is a comment on the first line, or on the second if the first holds no code. */
static const char *declared_coding(HyArena *arena, const char *at, const char *end) {
  for (int line = 0; line < 2; line++) {
    while (at < end && (*at == ' ' || *at == '\t' || *at == '\f'))
      at++;
    if (at == end || (*at != '#' && !is_line_end(*at)))
      return NULL;
    const char *comment = at;
    while (at < end && !is_line_end(*at))
      at++;
    const char *coding = coding_in_comment(arena, comment, at);
    if (coding || at == end)
      return coding;
    at += end - at > 1 && at[0] == '\r' && at[1] == '\n' ? 2 : 1;
  }
  return NULL;
}

/* NULL for UTF-8, which needs no conversion. */
static const char *iconv_name(const char *coding) {
  static const char *const prefixes[][2] = {
      {"utf-8", NULL}, {"utf8", NULL}, {"latin-1", "latin1"}, {"iso-latin-1", "latin1"}, {"mac-roman", "macintosh"}};
  for (int i = 0; i < HY_COUNT(prefixes); i++)
    if (strncmp(coding, prefixes[i][0], strlen(prefixes[i][0])) == 0)
      return prefixes[i][1];
  return coding;
}

/* Replaces the text by as much of it as could be converted, and says what went wrong, if anything. */
static const char *convert(HyArena *arena, const char *coding, HySourceText *text) {
  iconv_t converter = iconv_open("UTF-8", iconv_name(coding));
  if ((intptr_t)converter == -1) {
    text->length = 0;
    return hy_format(arena, "unknown encoding '%s'", coding);
  }
  char *input = (char *)text->text;
  size_t input_left = text->length;
  size_t output_left = 4 * text->length;
  char *output = hy_alloc(arena, output_left + 1);
  text->text = output;
  bool converted = iconv(converter, &input, &input_left, &output, &output_left) != (size_t)-1;
  iconv_close(converter);
  text->length = (size_t)(output - text->text);
  return converted ? NULL : hy_format(arena, "the text is not valid %s here", coding);
}

static void split_lines(HySource *source, HySourceText text) {
  char *copy = hy_alloc(&source->arena, text.length + 1);
  int length = 0;
  HY_PUSH(&source->arena, &source->line_starts, 0);
  for (size_t i = 0; i < text.length; i++) {
    char byte = text.text[i];
    if (byte == '\r' && i + 1 < text.length && text.text[i + 1] == '\n')
      continue;
    copy[length++] = (char)(is_line_end(byte) ? '\n' : byte);
    if (is_line_end(byte))
      HY_PUSH(&source->arena, &source->line_starts, length);
  }
  source->text = copy;
  source->length = length;
}

static bool check_characters(const HySource *source, HyDiagnostics *diagnostics) {
  for (int at = 0; at < source->length;) {
    uint32_t character = 0;
    int bytes = hy_utf8_read(source->text + at, &character);
    if (!bytes || !character) {
      hy_diagnose(diagnostics, "SyntaxError", source, at, at,
                  bytes ? "source code cannot contain null bytes"
                        : "the text is not valid UTF-8 here; save it as UTF-8, or name its encoding in a first line "
                          "such as '# coding: gbk'");
      return false;
    }
    at += bytes;
  }
  return true;
}

bool hy_decode_source(HySource *source, HySourceText text, HyDiagnostics *diagnostics) {
  if (text.length > HY_MAX_SOURCE_BYTES) {
    hy_diagnose(diagnostics, "ValueError", NULL, 0, 0,
                hy_format(&source->arena, "%s is larger than the limit of 16 MiB of source", source->file));
    return false;
  }
  const char *fault = NULL;
  if (text.length >= 3 && memcmp(text.text, "\xEF\xBB\xBF", 3) == 0) {
    text.text += 3;
    text.length -= 3;
  } else if (text.is_raw && text.length) {
    const char *coding = declared_coding(&source->arena, text.text, text.text + text.length);
    if (coding && iconv_name(coding))
      fault = convert(&source->arena, coding, &text);
  }
  split_lines(source, text);
  if (fault)
    hy_diagnose(diagnostics, "SyntaxError", source, source->length, source->length, fault);
  return !fault && check_characters(source, diagnostics);
}
