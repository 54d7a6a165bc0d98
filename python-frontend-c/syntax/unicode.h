/* The little Unicode that names and carets need. */
#ifndef HY_FRONTEND_SYNTAX_UNICODE_H
#define HY_FRONTEND_SYNTAX_UNICODE_H

#include <stdbool.h>
#include <stdint.h>

/* Reads one character of NUL-terminated text and gives its length in bytes, or 0 if it is not valid UTF-8. */
int hy_utf8_read(const char *text, uint32_t *character);
/* Writes at most four bytes and says how many. */
int hy_utf8_write(char *text, uint32_t character);

/* The columns that a terminal gives it: 0, 1 or 2. */
int hy_character_width(uint32_t character);

/* For a character past ASCII: false for spaces, punctuation and symbols. */
bool hy_is_name_character(uint32_t character);

/* Writes a character of a name as Python compares it (NFKC), in no more bytes than it had, and says how many. This
 * covers full-width, mathematical and variant letters and ligatures. It does not compose accents. */
int hy_write_normalized(char *text, uint32_t character);

/* The ASCII character that an input method's punctuation stands for, or 0. */
char hy_ascii_lookalike(uint32_t character);

#endif
