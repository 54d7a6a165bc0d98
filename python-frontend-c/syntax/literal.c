/* Where number and string literals end, and what they are worth. */
#include "python-frontend-c/syntax/lexer.h"
#include "python-frontend-c/syntax/unicode.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

static bool is_letter(char c, char lower_case) {
  return c == lower_case || c == lower_case - 'a' + 'A';
}

/* 16 if it is no digit. */
static int digit_value(char c) {
  if (hy_is_digit(c))
    return c - '0';
  if (c >= 'a' && c <= 'f')
    return c - 'a' + 10;
  return c >= 'A' && c <= 'F' ? c - 'A' + 10 : 16;
}

static int number_base(const char *text) {
  if (text[0] != '0')
    return 10;
  if (is_letter(text[1], 'x'))
    return 16;
  if (is_letter(text[1], 'o'))
    return 8;
  return is_letter(text[1], 'b') ? 2 : 10;
}

/* digits: (["_"] digit)* */
static const char *skip_digits(const char *at, int base) {
  while (digit_value(at[*at == '_']) < base)
    at += 1 + (*at == '_');
  return at;
}

/* fraction: ["." [digits]] [("e" | "E") ["+" | "-"] digits] ["j" | "J"] */
static const char *skip_fraction(const char *at) {
  if (*at == '.')
    at = hy_is_digit(at[1]) ? skip_digits(at + 1, 10) : at + 1;
  if (is_letter(*at, 'e')) {
    const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
    if (hy_is_digit(*exponent))
      at = skip_digits(exponent, 10);
  }
  return at + is_letter(*at, 'j');
}

/* Python still accepts `1if x else 2`. */
static bool may_follow_number(const char *text) {
  static const char *const words[] = {"and", "else", "for", "if", "in", "is", "not", "or"};
  for (int i = 0; i < HY_COUNT(words); i++)
    if (strncmp(text, words[i], strlen(words[i])) == 0)
      return true;
  return !hy_is_name_byte(*text) || (unsigned char)*text >= 0x80;
}

void hy_scan_number(HyLexer *lexer) {
  int start = lexer->at;
  const char *text = lexer->source->text + start;
  int base = number_base(text);
  const char *digits = base == 10 ? text : text + 2;
  const char *whole_end = skip_digits(digits, base);
  const char *end = base == 10 ? skip_fraction(whole_end) : whole_end;
  lexer->at += (int)(end - text);
  if (end == digits || !may_follow_number(end))
    hy_syntax_error(lexer, start, lexer->at + 1, "invalid number");
  if (base == 10 && end == whole_end && text[0] == '0' && text + strspn(text, "0_") < end)
    hy_syntax_error(lexer, start, lexer->at, "a decimal integer cannot start with 0; write 0o for octal");
}

static char *without_underscores(HyArena *arena, const char *text, int length) {
  char *plain = hy_alloc(arena, (size_t)length + 1);
  for (int i = 0, kept = 0; i < length; i++)
    if (text[i] != '_')
      plain[kept++] = text[i];
  return plain;
}

/* The host program may have set a locale whose decimal point is a comma. */
static double read_real(HyArena *arena, const char *text, int length) {
  locale_t c_locale = newlocale(LC_ALL_MASK, "C", NULL);
  double real = strtod_l(without_underscores(arena, text, length), NULL, c_locale);
  freelocale(c_locale);
  return real;
}

bool hy_read_decimal(HyArena *arena, const char *text, double *real) {
  const char *end = skip_fraction(skip_digits(text, 10));
  if (!hy_is_digit(text[text[0] == '.']) || *end || is_letter(end[-1], 'j'))
    return false;
  *real = read_real(arena, text, (int)(end - text));
  return true;
}

void hy_read_number(HyArena *arena, const char *text, int length, HyNode *node) {
  int base = number_base(text);
  const char *digits = base == 10 ? text : text + 2;
  if (is_letter(text[length - 1], 'j')) {
    node->kind = HY_NODE_IMAGINARY;
    node->real = read_real(arena, text, length - 1);
  } else if (skip_digits(digits, base) < text + length) {
    node->kind = HY_NODE_FLOAT;
    node->real = read_real(arena, text, length);
  } else {
    node->kind = HY_NODE_INT;
    node->integer = 0;
    for (const char *at = digits; at < text + length; at++)
      if (*at != '_' && (__builtin_mul_overflow(node->integer, base, &node->integer) ||
                         __builtin_add_overflow(node->integer, digit_value(*at), &node->integer)))
        node->kind = HY_NODE_BIG_INT;
    if (node->kind == HY_NODE_BIG_INT)
      node->text = hy_format(arena, "%c%s", base, without_underscores(arena, digits, (int)(text + length - digits)));
  }
}

typedef struct Quoting {
  bool is_raw, is_bytes, is_formatted;
  int prefix_length;
  int quote_length; /* 1 or 3; or 0 if the text starts no string. */
  char quote;
} Quoting;

static Quoting read_quoting(const char *text) {
  Quoting quoting = {0};
  const char *at = text + is_letter(*text, 'u');
  for (bool more = at == text; more; at += more) {
    bool has_kind = quoting.is_bytes || quoting.is_formatted;
    if (is_letter(*at, 'r') && !quoting.is_raw)
      quoting.is_raw = true;
    else if (is_letter(*at, 'b') && !has_kind)
      quoting.is_bytes = true;
    else if ((is_letter(*at, 'f') || is_letter(*at, 't')) && !has_kind)
      quoting.is_formatted = true;
    else
      more = false;
  }
  quoting.prefix_length = (int)(at - text);
  quoting.quote = *at;
  if (*at == '"' || *at == '\'')
    quoting.quote_length = at[1] == *at && at[2] == *at ? 3 : 1;
  return quoting;
}

bool hy_starts_string(const char *text) {
  return read_quoting(text).quote_length;
}

static bool closes(const char *at, const Quoting *quoting) {
  return at[0] == quoting->quote && (quoting->quote_length == 1 || (at[1] == at[0] && at[2] == at[0]));
}

static void scan_string(HyLexer *lexer, int depth);
static void scan_field(HyLexer *lexer, const Quoting *quoting, int depth);

/* The bytes to step over at a backslash. It never hides a brace of an f-string, except in `\N{NAME}`. */
static int escape_length(const char *at, const Quoting *quoting) {
  if (!at[1] || (quoting->is_formatted && (at[1] == '{' || at[1] == '}')))
    return 1;
  if (quoting->is_formatted && !quoting->is_raw && at[1] == 'N' && at[2] == '{') {
    size_t length = strcspn(at + 3, "}\\\n\"'");
    return 3 + (int)length + (at[3 + length] == '}');
  }
  return 2;
}

/* format: (character | field)*. Stops at the "}" that ends it, or where the string does. */
static void scan_format(HyLexer *lexer, const Quoting *quoting, int depth) {
  for (;;) {
    const char *at = lexer->source->text + lexer->at;
    if (!*at || *at == '}' || closes(at, quoting))
      return;
    if (*at == '{')
      scan_field(lexer, quoting, depth + 1);
    else
      lexer->at += *at == '\\' ? escape_length(at, quoting) : 1;
  }
}

/* field: "{" code [":" format] "}". The code may hold comments, and strings in any quotes. */
static void scan_field(HyLexer *lexer, const Quoting *quoting, int depth) {
  const char *text = lexer->source->text;
  int start = lexer->at++;
  if (depth > HY_MAX_NESTING)
    hy_too_deep(lexer, start, "f-strings are nested deeper than the limit of 100");
  for (int brackets = 0; text[lexer->at] && (brackets || text[lexer->at] != '}');) {
    const char *at = text + lexer->at;
    if (*at == ':' && !brackets) {
      scan_format(lexer, quoting, depth);
      break;
    }
    if (hy_starts_string(at) && (!hy_is_name_byte(at[-1]) || !hy_is_name_byte(*at))) {
      scan_string(lexer, depth + 1);
      continue;
    }
    brackets += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
    lexer->at += *at == '#' ? (int)strcspn(at, "\n") : 1;
  }
  if (text[lexer->at] != '}')
    hy_syntax_error(lexer, start, start, "this '{' of an f-string was never closed");
  lexer->at++;
}

static void scan_string(HyLexer *lexer, int depth) {
  int start = lexer->at;
  Quoting quoting = read_quoting(lexer->source->text + start);
  lexer->at += quoting.prefix_length + quoting.quote_length;
  while (!closes(lexer->source->text + lexer->at, &quoting)) {
    const char *at = lexer->source->text + lexer->at;
    if (!*at || (*at == '\n' && quoting.quote_length == 1))
      hy_syntax_error(lexer, start, start, "unterminated string");
    if (*at == '\\')
      lexer->at += escape_length(at, &quoting);
    else if (!quoting.is_formatted || (*at != '{' && *at != '}'))
      lexer->at++;
    else if (at[1] == *at)
      lexer->at += 2;
    else if (*at == '{')
      scan_field(lexer, &quoting, depth);
    else
      hy_syntax_error(lexer, lexer->at, lexer->at, "a single '}' is not allowed in an f-string");
  }
  lexer->at += quoting.quote_length;
}

void hy_scan_string(HyLexer *lexer) {
  scan_string(lexer, 0);
}

/* Reads the character code after a backslash and steps past it. Gives 0 if there is none that C text can hold. */
static uint32_t read_code(const char **at) {
  static const char letters[] = "xuU";
  const char *letter = strchr(letters, **at);
  int base = letter ? 16 : 8;
  int most = letter ? 2 << (letter - letters) : 3;
  const char *digits = *at + (letter != NULL);
  uint32_t code = 0;
  int count = 0;
  for (; count < most && digit_value(digits[count]) < base; count++)
    code = (code * (uint32_t)base) + (uint32_t)digit_value(digits[count]);
  if (!code || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF) || (letter && count < most))
    return 0;
  *at = digits + count;
  return code;
}

/* Writes what an escape stands for, and steps past it. One that is not known stays as it was written. */
static int write_escape(char *out, const char **at) {
  static const char letters[] = "\\'\"abfnrtv";
  static const char meanings[] = "\\'\"\a\b\f\n\r\t\v";
  const char *letter = strchr(letters, *++*at);
  if (letter || **at == '\n') {
    ++*at;
    return letter ? hy_utf8_write(out, (uint32_t)meanings[letter - letters]) : 0;
  }
  uint32_t code = read_code(at);
  return hy_utf8_write(out, code ? code : '\\');
}

/* Writes the characters up to `end`, or up to a field of an f-string, and gives where it stopped. */
static const char *read_characters(char *out, const char *at, const char *end, const Quoting *quoting) {
  while (at < end && !(quoting->is_formatted && at[0] == '{' && at[1] != '{')) {
    bool is_brace = quoting->is_formatted && (*at == '{' || *at == '}');
    if (*at == '\\' && !quoting->is_raw) {
      out += write_escape(out, &at);
    } else {
      *out++ = *at;
      at += 1 + is_brace;
    }
  }
  return at;
}

HyStringPiece hy_read_string_piece(HyArena *arena, const HyLexer *lexer, HyToken string, int from) {
  const char *text = lexer->source->text;
  Quoting quoting = read_quoting(text + string.start);
  from = from ? from : string.start + quoting.prefix_length + quoting.quote_length;
  int end = string.end - quoting.quote_length;
  char *out = hy_alloc(arena, from < end ? (size_t)(end - from) + 1 : 1);
  int stop = (int)(read_characters(out, text + from, text + end, &quoting) - text);
  HyStringPiece piece = {out, quoting.is_bytes};
  if (stop < end) {
    HyLexer ahead = *lexer;
    ahead.at = piece.field_start = stop;
    scan_field(&ahead, &quoting, 0);
    piece.field_end = ahead.at;
  }
  return piece;
}
