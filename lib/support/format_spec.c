#include "support/format_spec.h"

#include <string.h>

static char take(const char **text, const char *choices) {
  if (!**text || !strchr(choices, **text))
    return 0;
  return *(*text)++;
}

/* -1 if there are no digits. */
static int take_number(const char **text) {
  int number = -1;
  for (char digit; number <= HY_MOST_FORMAT_PLACES && (digit = take(text, "0123456789"));)
    number = (number < 0 ? 0 : 10 * number) + (digit - '0');
  return number;
}

static bool suits(const HyFormatSpec *spec, HyFormatted value) {
  if (value == HY_FORMATS_TEXT)
    return (!spec->type || spec->type == 's') && !spec->sign && !spec->grouping && spec->align != '=';
  if (spec->grouping && spec->fill == '0' && spec->align == '=') /* The zeros would be grouped too. */
    return false;
  if (spec->type ? strchr("eEfFgG%", spec->type) != NULL : value == HY_FORMATS_FLOAT)
    return true;
  return value == HY_FORMATS_INTEGER && spec->precision < 0 && spec->type != 's' &&
         (!spec->grouping || !spec->type || spec->type == 'd');
}

bool hy_parse_format_spec(const char *text, HyFormatted value, HyFormatSpec *spec) {
  *spec = (HyFormatSpec){0};
  if (text[0] && text[1] && strchr("<>^=", text[1]) && text[0] != '{')
    spec->fill = *text++;
  spec->align = take(&text, "<>^=");
  spec->sign = take(&text, "+- ");
  if (!spec->fill && take(&text, "0")) {
    spec->fill = '0';
    if (!spec->align && value != HY_FORMATS_TEXT)
      spec->align = '=';
  }
  int width = take_number(&text);
  spec->grouping = take(&text, ",_");
  bool has_precision = take(&text, ".");
  int precision = has_precision ? take_number(&text) : -1;
  spec->type = take(&text, "bdoxXeEfFgG%s");
  if (*text || width > HY_MOST_FORMAT_PLACES || precision > HY_MOST_FORMAT_PLACES || has_precision != (precision >= 0))
    return false;
  spec->width = (uint8_t)(width < 0 ? 0 : width);
  spec->precision = (int8_t)precision;
  return suits(spec, value);
}
