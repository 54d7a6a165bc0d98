#include "tools/common/options.h"

#include "tools/common/report.h"

#include <hybrid/hybrid.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_option(const char *word) {
  char *number_end;
  (void)strtod(word, &number_end);
  return word[0] == '-' && word[1] != '\0' && *number_end != '\0';
}

static bool add_word(Words *words, const char *word, int position) {
  if (words->count == MAX_WORDS)
    return fail("more than %d arguments", MAX_WORDS);
  words->positions[words->count] = position;
  words->items[words->count++] = word;
  return true;
}

static void answer_question(const char *word, const char *help) {
  if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
    fputs(help, stdout);
  else if (strcmp(word, "--version") == 0)
    printf("%s %s\n", program_invocation_short_name, hybrid_version());
  else
    return;
  exit(exit_status(true));
}

/* Moves `at` to the option's last word. */
static bool parse_option(char ***at, int position, const Option *option) {
  const char *word = **at;
  size_t length = strcspn(word, "=");
  while (option->name && (strlen(option->name) != length || strncmp(option->name, word, length) != 0))
    option++;
  if (!option->name)
    return fail("unknown option '%.*s'; see --help", (int)length, word);
  if (option->flag) {
    *option->flag = true;
    return word[length] == '\0' || fail("%s takes no value", option->name);
  }
  const char *value = word[length] ? word + length + 1 : *++*at;
  if (!value)
    return fail("%s needs a value", option->name);
  if (option->values)
    return add_word(option->values, value, position);
  if (*option->value)
    return fail("%s is given twice", option->name);
  *option->value = value;
  return true;
}

bool parse_options(char **arguments, const char *help, const Option *options, Words *operands) {
  bool only_operands = false;
  for (char **at = arguments; *at; at++) {
    if (only_operands || !is_option(*at)) {
      if (!add_word(operands, *at, (int)(at - arguments)))
        return false;
    } else if (strcmp(*at, "--") == 0) {
      only_operands = true;
    } else {
      answer_question(*at, help);
      if (!parse_option(&at, (int)(at - arguments), options))
        return false;
    }
  }
  return true;
}
