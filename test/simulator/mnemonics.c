/* What the dotted name of an instruction says: `cp.async.cg.shared.global` is OP_copy with three modifiers. */
#include "test/simulator/simulator.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct Phrase {
  const char *text;
  Opcode opcode;
  int capability;
} Phrase;

#define PHRASE(name, text, capability) {text, OP_##name, capability},
#define WORD(name) {#name, OP_##name},
static const Phrase phrases[] = {
    /* Hints, and fences for what takes effect at once here. */
    {"cp.async.bulk.prefetch", OP_nothing, 90},
    {"fence.mbarrier_init", OP_nothing, 90},
    {"griddepcontrol", OP_nothing, 90},
    {"prefetch", OP_nothing},
    {"createpolicy", OP_nothing, 80},
    {"nanosleep", OP_nothing},
    /* These come before the plain words, and so decide. */
    {"barrier", OP_bar},
    {"redux", OP_redux, 80},
    {"elect", OP_elect, 90},
    {"stmatrix", OP_stmatrix, 90},
    SIM_PHRASES(PHRASE) SIM_OPCODES(WORD)};

#define TEXT(name) #name,
static const char *const modifiers[] = {SIM_MODIFIERS(TEXT)};

/* These choose the only behaviour that there is here, or what the operands show as well. */
static const char *const ignored[] = {"rn",      "approx",   "full", "nc",   "uni",  "sync", "aligned", "gpu", "sys",
                                      "cluster", "const",    "sc",   "weak", "wrap", "r",    "idx",     "row", "col",
                                      "noftz",   "mbarrier", "tile", "gl",   "ca",   "cs",   "lu",      "cv",  "wb",
                                      "wt",      "L1",       "L2",   "v2",   "v4",   "v8",   "x1",      "x2",  "x4",
                                      "1d",      "2d",       "3d",   "4d",   "5d"};

bool sim_read_type(const char *word, Type *type) {
  if (strcmp(word, "pred") == 0) {
    *type = (Type){'p', 1};
    return true;
  }
  if (strncmp(word, "e4m3", 4) == 0 || strncmp(word, "e5m2", 4) == 0) {
    *type = (Type){word[1], 8, strcmp(word + 4, "x2") == 0};
    return true;
  }
  char kind = *word;
  if (strncmp(word, "bf16", 4) == 0 || strcmp(word, "tf32") == 0)
    kind = *word++ == 'b' ? 'h' : 't';
  if (!*word || !strchr("busf", *word) || !isdigit((unsigned char)word[1]))
    return false;
  *type = (Type){kind, (uint8_t)strtol(word + 1, NULL, 10), strstr(word, "x2") != NULL};
  return true;
}

/* As m16n8k16, or m8n8. */
static bool read_shape(char *word, Instruction *instruction) {
  if (*word != 'm' || !isdigit((unsigned char)word[1]))
    return false;
  instruction->shape.m = (uint16_t)strtol(word + 1, &word, 10);
  instruction->shape.n = *word == 'n' ? (uint16_t)strtol(word + 1, &word, 10) : 0;
  instruction->shape.k = *word == 'k' ? (uint16_t)strtol(word + 1, &word, 10) : 0;
  return !*word;
}

static int position_in(const char *const *words, int count, const char *word) {
  while (--count >= 0 && strcmp(words[count], word) != 0) {
  }
  return count;
}

static const Phrase *opening_of(const char *text) {
  for (const Phrase *phrase = phrases; phrase < phrases + HY_COUNT(phrases); phrase++) {
    size_t length = *phrase->text == *text ? strlen(phrase->text) : 0;
    if (length && strncmp(phrase->text, text, length) == 0 && (!text[length] || text[length] == '.'))
      return phrase;
  }
  return NULL;
}

bool sim_read_mnemonic(Module *module, const char *text, Instruction *instruction) {
  const Phrase *opening = opening_of(text);
  if (!opening || opening->capability > module->capability)
    return false;
  instruction->opcode = opening->opcode;
  if ((opening->opcode >= OP_wgmma && opening->opcode <= OP_wgmma_wait) || opening->opcode == OP_setmaxnreg)
    if (!module->is_specific || module->capability != 90)
      return false;
  Type *types[] = {&instruction->type, &instruction->source, &instruction->second_source}, type;
  char *rest = hy_format(&module->arena, "%s", text + strlen(opening->text));
  strsep(&rest, ".");
  for (int count = 0; rest && opening->opcode != OP_nothing;) {
    char *word = strsep(&rest, ".");
    word[strcspn(word, ":")] = '\0'; /* `shared::cta` is `shared`, as there are no clusters. */
    int modifier = position_in(modifiers, HY_COUNT(modifiers), word);
    if (modifier >= 0)
      instruction->modifiers |= (Modifiers)1 << modifier;
    else if (sim_read_type(word, &type))
      *(count < HY_COUNT(types) ? types[count++] : &type) = type;
    else if (!read_shape(word, instruction) && position_in(ignored, HY_COUNT(ignored), word) < 0)
      return false;
  }
  return true;
}
