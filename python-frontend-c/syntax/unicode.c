#include "python-frontend-c/syntax/unicode.h"

#include "support/arena.h"

typedef struct Range {
  uint32_t first, last;
} Range;

static bool in_ranges(uint32_t character, const Range *ranges, int count) {
  for (int i = 0; i < count; i++)
    if (character >= ranges[i].first && character <= ranges[i].last)
      return true;
  return false;
}

int hy_utf8_read(const char *text, uint32_t *character) {
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  uint32_t value = (unsigned char)text[0];
  *character = value;
  if (value < 0x80)
    return 1;
  if (value < 0xC0 || value >= 0xF8)
    return 0;
  int length = 2 + (value >= 0xE0) + (value >= 0xF0);
  value &= 0x7FU >> length;
  for (int i = 1; i < length; i++) {
    if (((unsigned char)text[i] & 0xC0) != 0x80)
      return 0;
    value = value << 6 | ((unsigned char)text[i] & 0x3F);
  }
  if (value < least[length] || value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF))
    return 0;
  *character = value;
  return length;
}

int hy_utf8_write(char *text, uint32_t character) {
  static const uint32_t lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
  int length = 1 + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
  for (int i = length - 1; i > 0; i--) {
    text[i] = (char)(0x80 | (character & 0x3F));
    character >>= 6;
  }
  text[0] = (char)(lead[length] | character);
  return length;
}

int hy_character_width(uint32_t character) {
  static const Range invisible[] = {{0x300, 0x36F},   {0x1AB0, 0x1AFF}, {0x1DC0, 0x1DFF}, {0x200B, 0x200F},
                                    {0x20D0, 0x20FF}, {0x3099, 0x309A}, {0xFE00, 0xFE0F}, {0xFEFF, 0xFEFF}};
  static const Range wide[] = {{0x1100, 0x115F},   {0x2E80, 0x303E},  {0x3041, 0xA4CF}, {0xAC00, 0xD7A3},
                               {0xF900, 0xFAFF},   {0xFE30, 0xFE6F},  {0xFF01, 0xFF60}, {0xFFE0, 0xFFE6},
                               {0x1F300, 0x1FAFF}, {0x20000, 0x3FFFD}};
  if (in_ranges(character, invisible, HY_COUNT(invisible)))
    return 0;
  return in_ranges(character, wide, HY_COUNT(wide)) ? 2 : 1;
}

bool hy_is_name_character(uint32_t character) {
  static const Range others[] = {
      {0x80, 0xA9},     {0xAB, 0xB4},     {0xB6, 0xB6},     {0xB8, 0xB9},     {0xBB, 0xBF},
      {0xD7, 0xD7},     {0xF7, 0xF7},     {0x2000, 0x203E}, {0x2041, 0x2053}, {0x2055, 0x2070},
      {0x2074, 0x207E}, {0x2080, 0x208F}, {0x20A0, 0x20CF}, {0x2190, 0x2BFF}, {0x2E00, 0x3004},
      {0x3008, 0x3020}, {0xE000, 0xF8FF}, {0xFE50, 0xFE6F}, {0xFEFF, 0xFF0F}, {0xFF1A, 0xFF20},
      {0xFF3B, 0xFF3E}, {0xFF40, 0xFF40}, {0xFF5B, 0xFF64}, {0xFFE0, 0xFFFF}, {0x1F000, 0x1FAFF}};
  return !in_ranges(character, others, HY_COUNT(others));
}

static bool is_full_width(uint32_t character) {
  return character >= 0xFF01 && character <= 0xFF5E;
}

static uint32_t plain_letter(uint32_t character) {
  static const uint32_t variants[][2] = {
      {0xAA, 'a'},    {0xB5, 0x3BC},  {0xBA, 'o'},     {0x17F, 's'},   {0x3D0, 0x3B2}, {0x3D1, 0x3B8},
      {0x3D5, 0x3C6}, {0x3D6, 0x3C0}, {0x3F0, 0x3BA},  {0x3F1, 0x3C1}, {0x3F5, 0x3B5}, {0x1D62, 'i'},
      {0x2090, 'a'},  {0x2091, 'e'},  {0x2093, 'x'},   {0x2096, 'k'},  {0x2098, 'm'},  {0x2099, 'n'},
      {0x209C, 't'},  {0x2102, 'C'},  {0x210E, 'h'},   {0x2112, 'L'},  {0x2113, 'l'},  {0x2115, 'N'},
      {0x211D, 'R'},  {0x2124, 'Z'},  {0x2126, 0x3A9}, {0x212A, 'K'},  {0x212B, 0xC5}, {0x2C7C, 'j'}};
  if (is_full_width(character))
    return character - 0xFF01 + '!';
  if (character >= 0x1D400 && character <= 0x1D6A3) {
    uint32_t letter = (character - 0x1D400) % 52;
    return letter < 26 ? 'A' + letter : 'a' + letter - 26;
  }
  if (character >= 0x1D7CE && character <= 0x1D7FF)
    return '0' + ((character - 0x1D7CE) % 10);
  for (int i = 0; i < HY_COUNT(variants); i++)
    if (variants[i][0] == character)
      return variants[i][1];
  return character;
}

int hy_write_normalized(char *text, uint32_t character) {
  static const char *const ligatures[] = {"ff", "fi", "fl", "ffi", "ffl", "st", "st"};
  if (character < 0xFB00 || character > 0xFB06)
    return hy_utf8_write(text, plain_letter(character));
  int length = 0;
  for (const char *letter = ligatures[character - 0xFB00]; *letter; letter++)
    text[length++] = *letter;
  return length;
}

char hy_ascii_lookalike(uint32_t character) {
  static const uint32_t pairs[][2] = {{0xA0, ' '},   {0xD7, '*'},   {0x2013, '-'}, {0x2018, '\''}, {0x2019, '\''},
                                      {0x201C, '"'}, {0x201D, '"'}, {0x2212, '-'}, {0x3000, ' '},  {0x3001, ','},
                                      {0x3002, '.'}, {0x3010, '['}, {0x3011, ']'}};
  for (int i = 0; i < HY_COUNT(pairs); i++)
    if (pairs[i][0] == character)
      return (char)pairs[i][1];
  return (char)(is_full_width(character) ? plain_letter(character) : 0);
}
