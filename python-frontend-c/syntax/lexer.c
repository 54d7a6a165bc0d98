#include "python-frontend-c/syntax/lexer.h"

#include "python-frontend-c/syntax/unicode.h"

#include <string.h>

static const char *const keywords[] = {"False",  "None",   "True",    "and",      "as",       "assert", "async",
                                       "await",  "break",  "class",   "continue", "def",      "del",    "elif",
                                       "else",   "except", "finally", "for",      "from",     "global", "if",
                                       "import", "in",     "is",      "lambda",   "nonlocal", "not",    "or",
                                       "pass",   "raise",  "return",  "try",      "while",    "with",   "yield"};

/* A symbol comes before any that starts it. */
static const char *const symbols[] = {",",   "(",  ")",  "[",  "]",   "{",  "}",  ";",  "~",   "...", ".",  ":=",
                                      ":",   "==", "=",  "+=", "+",   "->", "-=", "-",  "**=", "**",  "*=", "*",
                                      "//=", "//", "/=", "/",  "<<=", "<<", "<=", "<",  ">>=", ">>",  ">=", ">",
                                      "!=",  "%=", "%",  "&=", "&",   "|=", "|",  "^=", "^",   "@=",  "@"};

void hy_syntax_error(HyLexer *lexer, int start, int end, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = hy_vformat(&lexer->source->arena, format, arguments);
  va_end(arguments);
  hy_diagnose(lexer->diagnostics, "SyntaxError", lexer->source, start, end, message);
  longjmp(*lexer->failure, 1);
}

void hy_too_deep(HyLexer *lexer, int at, const char *what) {
  hy_diagnose(lexer->diagnostics, "ValueError", lexer->source, at, at, what);
  longjmp(*lexer->failure, 1);
}

static HyToken token(const HyLexer *lexer, HyTokenKind kind, int start, const char *text) {
  return (HyToken){kind, start, lexer->at, text};
}

/* Skips blank lines and comments, and measures the indentation of the next line with code. */
static HyIndent measure_indent(HyLexer *lexer) {
  const char *text = lexer->source->text;
  HyIndent indent = {0};
  for (;; lexer->at++) {
    if (text[lexer->at] == '#')
      lexer->at += (int)strcspn(text + lexer->at, "\n");
    switch (text[lexer->at]) {
    case ' ':
      indent = (HyIndent){indent.wide + 1, indent.narrow + 1};
      break;
    case '\t':
      indent = (HyIndent){(indent.wide | 7) + 1, indent.narrow + 1};
      break;
    case '\f':
    case '\n':
      indent = (HyIndent){0};
      break;
    default:
      return indent;
    }
  }
}

/* True if the line opens a block. The blocks that it closes are left pending. */
static bool start_line(HyLexer *lexer) {
  HyIndent indent = measure_indent(lexer);
  if (!lexer->indent_count) /* The first line sets the margin, since a method's text comes indented. */
    lexer->indents[lexer->indent_count++] = indent;
  if (!lexer->source->text[lexer->at])
    indent = lexer->indents[0];
  else
    lexer->in_line = true;
  while (lexer->indent_count > 1 && indent.wide < lexer->indents[lexer->indent_count - 1].wide) {
    lexer->indent_count--;
    lexer->pending_dedents++;
  }
  HyIndent outer = lexer->indents[lexer->indent_count - 1];
  bool opens = indent.wide > outer.wide;
  if (indent.wide < outer.wide || (opens && lexer->pending_dedents))
    hy_syntax_error(lexer, lexer->at, lexer->at, "unindent does not match any outer indentation level");
  if (opens ? indent.narrow <= outer.narrow : indent.narrow != outer.narrow)
    hy_syntax_error(lexer, lexer->at, lexer->at, "inconsistent use of tabs and spaces in indentation");
  if (opens && lexer->indent_count > HY_MAX_NESTING)
    hy_too_deep(lexer, lexer->at, "blocks are nested deeper than the limit of 100");
  if (opens)
    lexer->indents[lexer->indent_count++] = indent;
  return opens;
}

/* Skips what may stand between two tokens of a logical line. */
static void skip_space(HyLexer *lexer) {
  for (;;) {
    const char *here = lexer->source->text + lexer->at;
    if (*here == ' ' || *here == '\t' || *here == '\f' || (*here == '\n' && lexer->bracket_count))
      lexer->at++;
    else if (*here == '#')
      lexer->at += (int)strcspn(here, "\n");
    else if (*here == '\\' && here[1] == '\n' && here[2])
      lexer->at += 2;
    else if (*here == '\\')
      hy_syntax_error(lexer, lexer->at, lexer->at, "a backslash must end its line, and another line must follow");
    else
      return;
  }
}

_Noreturn static void invalid_character(HyLexer *lexer, int at) {
  const char *here = lexer->source->text + at;
  uint32_t character = 0;
  int bytes = hy_utf8_read(here, &character);
  char meant = hy_ascii_lookalike(character);
  if (meant)
    hy_syntax_error(lexer, at, at + bytes, "invalid character '%.*s' (U+%04X); did you mean '%c'?", bytes, here,
                    character, meant);
  if (character < ' ' || (character >= 0x7F && character < 0xA0))
    hy_syntax_error(lexer, at, at + bytes, "invalid non-printable character U+%04X", character);
  hy_syntax_error(lexer, at, at + bytes, "invalid character '%.*s' (U+%04X)", bytes, here, character);
}

static const char *normalized_name(HyLexer *lexer, int start) {
  char *name = hy_alloc(&lexer->source->arena, (size_t)(lexer->at - start));
  size_t length = 0;
  for (int at = start; at < lexer->at;) {
    uint32_t character = 0;
    int bytes = hy_utf8_read(lexer->source->text + at, &character);
    if (bytes > 1 && !hy_is_name_character(character))
      invalid_character(lexer, at);
    length += (size_t)hy_write_normalized(name + length, character);
    at += bytes;
  }
  return hy_intern(&lexer->source->arena, &lexer->source->names, name, length);
}

static HyToken scan_name(HyLexer *lexer) {
  int start = lexer->at;
  const char *text = lexer->source->text;
  bool is_ascii = true;
  for (; hy_is_name_byte(text[lexer->at]); lexer->at++)
    is_ascii &= (unsigned char)text[lexer->at] < 0x80;
  if (!is_ascii)
    return token(lexer, HY_TOKEN_NAME, start, normalized_name(lexer, start));
  const char *name = hy_intern(&lexer->source->arena, &lexer->source->names, text + start, (size_t)(lexer->at - start));
  for (int i = 0; i < HY_COUNT(keywords); i++)
    if (keywords[i][0] == name[0] && strcmp(keywords[i], name) == 0)
      return token(lexer, HY_TOKEN_KEYWORD, start, name);
  return token(lexer, HY_TOKEN_NAME, start, name);
}

static void track_bracket(HyLexer *lexer) {
  const char *text = lexer->source->text;
  int at = lexer->at;
  if (strchr("([{", text[at])) {
    if (lexer->bracket_count == HY_MAX_NESTING)
      hy_too_deep(lexer, at, "brackets are nested deeper than the limit of 100");
    lexer->brackets[lexer->bracket_count++] = at;
  } else if (strchr(")]}", text[at])) {
    if (!lexer->bracket_count)
      hy_syntax_error(lexer, at, at, "unmatched '%c'", text[at]);
    int open = lexer->brackets[--lexer->bracket_count];
    if (strchr("()[]{}", text[open])[1] != text[at])
      hy_syntax_error(lexer, at, at, "'%c' does not match the '%c' on line %d", text[at], text[open],
                      hy_source_place(lexer->source, open).line);
  }
}

static HyToken scan_symbol(HyLexer *lexer) {
  int start = lexer->at;
  const char *here = lexer->source->text + start;
  for (int i = 0; i < HY_COUNT(symbols); i++) {
    if (symbols[i][0] == *here && strncmp(symbols[i], here, strlen(symbols[i])) == 0) {
      track_bracket(lexer);
      lexer->at += (int)strlen(symbols[i]);
      return token(lexer, HY_TOKEN_SYMBOL, start, symbols[i]);
    }
  }
  invalid_character(lexer, start);
}

static HyToken end_line(HyLexer *lexer) {
  if (lexer->bracket_count) {
    int open = lexer->brackets[lexer->bracket_count - 1];
    hy_syntax_error(lexer, open, open, "'%c' was never closed", lexer->source->text[open]);
  }
  HyTokenKind kind = lexer->in_line ? HY_TOKEN_NEWLINE : HY_TOKEN_END;
  lexer->in_line = false;
  return token(lexer, kind, lexer->at, "");
}

HyToken hy_next_token(HyLexer *lexer) {
  if (!lexer->in_line && start_line(lexer))
    return token(lexer, HY_TOKEN_INDENT, lexer->at, "");
  if (lexer->pending_dedents) {
    lexer->pending_dedents--;
    return token(lexer, HY_TOKEN_DEDENT, lexer->at, "");
  }
  skip_space(lexer);
  int start = lexer->at;
  const char *here = lexer->source->text + start;
  if (!*here || *here == '\n')
    return end_line(lexer);
  if (hy_is_digit(*here) || (*here == '.' && hy_is_digit(here[1]))) {
    hy_scan_number(lexer);
    return token(lexer, HY_TOKEN_NUMBER, start, "");
  }
  if (hy_starts_string(here)) {
    hy_scan_string(lexer);
    return token(lexer, HY_TOKEN_STRING, start, "");
  }
  return hy_is_name_byte(*here) ? scan_name(lexer) : scan_symbol(lexer);
}
