/* Python's tokens, one at a time. */
#ifndef HY_FRONTEND_SYNTAX_LEXER_H
#define HY_FRONTEND_SYNTAX_LEXER_H

#include "python-frontend-c/syntax/syntax.h"

#include <setjmp.h>

typedef enum HyTokenKind {
  HY_TOKEN_END,
  HY_TOKEN_NEWLINE,
  HY_TOKEN_INDENT,
  HY_TOKEN_DEDENT,
  HY_TOKEN_NAME,
  HY_TOKEN_KEYWORD,
  HY_TOKEN_SYMBOL,
  HY_TOKEN_NUMBER,
  HY_TOKEN_STRING
} HyTokenKind;

typedef struct HyToken {
  HyTokenKind kind;
  int start, end;
  const char *text; /* Of a name (interned), a keyword or a symbol. Otherwise "". */
} HyToken;

/* Indentation is measured with tabs of 8 and of 1, and the two must order the lines alike. */
typedef struct HyIndent {
  int wide, narrow;
} HyIndent;

/* It may be copied to look ahead. */
typedef struct HyLexer {
  HySource *source;
  HyDiagnostics *diagnostics;
  jmp_buf *failure;
  int at;
  bool in_line; /* The logical line has had a token. */
  int pending_dedents;
  int indent_count, bracket_count;
  HyIndent indents[HY_MAX_NESTING + 1];
  int brackets[HY_MAX_NESTING]; /* The offsets of the open ones. */
} HyLexer;

HyToken hy_next_token(HyLexer *lexer);

/* Each reports and then jumps to `failure`. */
_Noreturn void hy_syntax_error(HyLexer *lexer, int start, int end, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
_Noreturn void hy_too_deep(HyLexer *lexer, int at, const char *what);

/* Literals. The scanners start at `lexer->at` and move it past the literal. */
bool hy_starts_string(const char *text);
void hy_scan_string(HyLexer *lexer);
void hy_scan_number(HyLexer *lexer);
/* False unless all of the text is a decimal number with no sign. */
bool hy_read_decimal(HyArena *arena, const char *text, double *real);
/* Sets the node's kind and value. */
void hy_read_number(HyArena *arena, const char *text, int length, HyNode *node);

/* The characters of a string literal up to its end, or up to the next field of an f-string. */
typedef struct HyStringPiece {
  const char *text;
  bool is_bytes;
  int field_start, field_end; /* Offsets that take in its braces; 0 if there is none. */
} HyStringPiece;

/* `from` is 0, or where the last field ended. */
HyStringPiece hy_read_string_piece(HyArena *arena, const HyLexer *lexer, HyToken string, int from);

static inline bool hy_is_digit(char c) {
  return c >= '0' && c <= '9';
}

/* A byte past ASCII counts, until its character is examined. */
static inline bool hy_is_name_byte(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || hy_is_digit(c) || (unsigned char)c >= 0x80;
}

#endif
