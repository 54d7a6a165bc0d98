/* The command line. Unlike getopt, this takes "-1.5" for an operand. */
#ifndef HY_TOOLS_COMMON_OPTIONS_H
#define HY_TOOLS_COMMON_OPTIONS_H

#include <stdbool.h>

enum { MAX_WORDS = 256 };

typedef struct Words {
  const char *items[MAX_WORDS];
  int positions[MAX_WORDS]; /* On the command line. */
  int count;
} Words;

/* Exactly one of the three pointers is set. A list of options ends with a zeroed one. */
typedef struct Option {
  const char *name; /* With its dashes. */
  bool *flag;
  const char **value;
  Words *values; /* For an option that may be repeated. */
} Option;

/* Answers --help and --version and exits. A value follows its option after a space or "=". */
bool parse_options(char **arguments, const char *help, const Option *options, Words *operands);

#endif
