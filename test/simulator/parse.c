/* Reads the PTX that LLVM's back end, libdevice and Triton write. Anything else is reported. */
#include "test/simulator/simulator.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct Name {
  const char *text;
  Operand operand;
  uint32_t range; /* `%r<9>` names %r0 to %r8. */
} Name;

typedef struct Reference {
  const char *label;
  int instruction, operand;
} Reference;

typedef struct Parser {
  Module *module;
  HyArena *arena;
  const char *at;
  int line;
  const char *token;
  Function *function;
  HY_LIST(Name) names, labels;
  HY_LIST(Reference) references;
} Parser;

static bool is_word_part(char character) {
  return isalnum((unsigned char)character) || (character && strchr("_$%.", character));
}

/* Gives the token that it leaves. */
static const char *advance(Parser *parser) {
  const char *left = parser->token, *at = parser->at;
  while (isspace((unsigned char)*at) || (at[0] == '/' && at[1] == '/')) {
    parser->line += *at == '\n';
    at += *at == '/' ? strcspn(at, "\n") : 1;
  }
  size_t length = *at != '\0';
  while (is_word_part(*at) && (is_word_part(at[length]) || strncmp(at + length, "::", 2) == 0))
    length += at[length] == ':' ? 2 : 1;
  if (left && !*left)
    sim_report("the PTX ends too early");
  parser->token = hy_copy_text(parser->arena, at, length);
  parser->at = at + length;
  return left;
}

static bool accept(Parser *parser, const char *text) {
  return strcmp(parser->token, text) == 0 && advance(parser);
}

static _Noreturn void refuse(const Parser *parser, const char *text) {
  sim_report("PTX line %d: the simulator does not know '%s'", parser->line, text);
}

static void expect(Parser *parser, const char *text) {
  if (!accept(parser, text))
    refuse(parser, parser->token);
}

static uint64_t read_number(Parser *parser) {
  bool is_negative = accept(parser, "-");
  const char *text = advance(parser);
  if (!isdigit((unsigned char)*text))
    refuse(parser, text);
  bool is_float = text[0] == '0' && text[1] && strchr("fFdD", text[1]);
  uint64_t number = is_float ? strtoull(text + 2, NULL, 16) : strtoull(text, NULL, 0);
  return is_negative ? -number : number;
}

/* Declarations */

static void read_registers(Parser *parser) {
  advance(parser);
  do {
    Name name = {advance(parser), {parser->function->registers}};
    if (accept(parser, "<")) {
      name.range = (uint32_t)read_number(parser);
      expect(parser, ">");
    }
    parser->function->registers += name.range ? name.range : 1;
    HY_PUSH(parser->arena, &parser->names, name);
  } while (accept(parser, ","));
}

typedef struct Variable {
  const char *name;
  uint32_t alignment, element_bytes, bytes;
} Variable;

static Variable read_variable(Parser *parser) {
  Variable variable = {.alignment = 1};
  while (*parser->token == '.') {
    Type type;
    const char *word = advance(parser) + 1;
    if (strcmp(word, "align") == 0)
      variable.alignment = (uint32_t)read_number(parser);
    else if (sim_read_type(word, &type))
      variable.bytes = variable.element_bytes = type.bits / 8;
  }
  variable.name = advance(parser);
  if (accept(parser, "[")) {
    variable.bytes *= *parser->token == ']' ? 0 : (uint32_t)read_number(parser);
    expect(parser, "]");
  }
  variable.alignment = variable.alignment < variable.element_bytes ? variable.element_bytes : variable.alignment;
  return variable;
}

static Parameter place_variable(Parser *parser, uint32_t *used, Operand base) {
  Variable variable = read_variable(parser);
  Parameter place = {(*used + variable.alignment - 1) & -variable.alignment, variable.bytes};
  *used = place.offset + place.bytes;
  HY_PUSH(parser->arena, &parser->names, (Name){variable.name, {base.reg, base.number + place.offset}});
  return place;
}

static Parameter place_in_frame(Parser *parser) {
  return place_variable(parser, &parser->function->frame_bytes, (Operand){FRAME});
}

static void place_in_shared(Parser *parser, uint32_t *used) {
  place_variable(parser, used, (Operand){ZERO, FIRST_SHARED_ADDRESS});
  expect(parser, ";");
}

static void read_dynamic_shared(Parser *parser) {
  expect(parser, ".shared");
  Variable variable = read_variable(parser);
  if (variable.alignment > parser->module->dynamic_alignment)
    parser->module->dynamic_alignment = variable.alignment;
  HY_PUSH(parser->arena, &parser->names, (Name){variable.name, {DYNAMIC_SHARED}});
  expect(parser, ";");
}

static void read_global(Parser *parser) {
  Variable variable = read_variable(parser);
  Allocation *memory = sim_allocate(variable.bytes, parser->module->device);
  memset(memory->data, 0, variable.bytes);
  HY_PUSH(parser->arena, &parser->module->globals, memory->address);
  HY_PUSH(parser->arena, &parser->names, (Name){variable.name, {ZERO, memory->address}});
  if (accept(parser, "=")) {
    accept(parser, "{");
    for (uint32_t offset = 0; offset == 0 || (offset < variable.bytes && accept(parser, ","));
         offset += variable.element_bytes)
      memcpy(memory->data + offset, &(uint64_t){read_number(parser)}, variable.element_bytes);
    accept(parser, "}");
  }
  expect(parser, ";");
}

/* Instructions */

static bool find_name(const Parser *parser, const char *text, Operand *operand) {
  size_t stem = strlen(text);
  while (stem > 0 && isdigit((unsigned char)text[stem - 1]))
    stem--;
  for (int i = parser->names.count - 1; i >= 0; i--) {
    const Name *name = &parser->names.items[i];
    if (name->range ? strlen(name->text) != stem || strncmp(name->text, text, stem) != 0
                    : strcmp(name->text, text) != 0)
      continue;
    *operand = name->operand;
    operand->reg += name->range ? (uint32_t)strtoul(text + stem, NULL, 10) : 0;
    return true;
  }
  return false;
}

static Function *function_named(Parser *parser, const char *name) {
  HY_EACH (function, parser->module->functions)
    if (strcmp((*function)->name, name) == 0)
      return *function;
  return NULL;
}

static Operand read_operand(Parser *parser, Opcode opcode, int position) {
  Operand operand = {0};
  if (*parser->token == '-' || isdigit((unsigned char)*parser->token))
    return (Operand){ZERO, read_number(parser)};
  const char *text = advance(parser);
  if (opcode == OP_bra || opcode == OP_table || (opcode == OP_brx && position > 0))
    HY_PUSH(parser->arena, &parser->references, (Reference){text, parser->function->code.count, position});
  else if (!find_name(parser, text, &operand))
    refuse(parser, text);
  if (accept(parser, "+"))
    operand.number += read_number(parser);
  return operand;
}

static void read_operands(Parser *parser, Instruction *instruction) {
  HY_LIST(Operand) operands = {0};
  for (int depth = 0; !accept(parser, ";");) {
    if (strchr("{[(", *parser->token))
      depth += *advance(parser) != '\0';
    else if (strchr("}]),|", *parser->token))
      depth -= !strchr(",|", *advance(parser));
    else if (instruction->opcode == OP_call && function_named(parser, parser->token))
      instruction->callee = function_named(parser, advance(parser));
    else
      HY_PUSH(parser->arena, &operands, read_operand(parser, instruction->opcode, operands.count));
    if (depth == 0 && instruction->leading == 0)
      instruction->leading = operands.count;
  }
  instruction->operands = operands.items;
  instruction->count = operands.count;
}

static void read_instruction(Parser *parser) {
  Instruction instruction = {.line = parser->line};
  if (accept(parser, "@")) {
    instruction.is_negated = accept(parser, "!");
    instruction.guard = read_operand(parser, OP_nothing, 0).reg;
  }
  const char *text = advance(parser);
  if (accept(parser, ":")) {
    HY_PUSH(parser->arena, &parser->labels, (Name){text, {ZERO, (uint64_t)parser->function->code.count}});
    return;
  }
  if (!sim_read_mnemonic(parser->module, text, &instruction))
    sim_report("PTX line %d: the simulator does not know '%s' on sm_%d", parser->line, text,
               parser->module->capability);
  read_operands(parser, &instruction);
  instruction.count -= strstr(text, "::cache_hint") != NULL;
  HY_PUSH(parser->arena, &parser->function->code, instruction);
}

/* A block's labels are its own. References to others are left for the block around it. */
static void resolve_labels(Parser *parser, int first_label, int first_reference) {
  int left = first_reference;
  for (int i = first_reference; i < parser->references.count; i++) {
    Reference reference = parser->references.items[i];
    int label = first_label;
    while (label < parser->labels.count && strcmp(parser->labels.items[label].text, reference.label) != 0)
      label++;
    if (label == parser->labels.count)
      parser->references.items[left++] = reference;
    else
      parser->function->code.items[reference.instruction].operands[reference.operand] =
          parser->labels.items[label].operand;
  }
  parser->labels.count = first_label;
  parser->references.count = left;
}

static void read_block(Parser *parser) {
  int outer_names = parser->names.count, first_label = parser->labels.count, first_reference = parser->references.count;
  while (!accept(parser, "}")) {
    if (accept(parser, "{"))
      read_block(parser);
    else if (accept(parser, ".reg"))
      read_registers(parser);
    else if (accept(parser, ".shared"))
      place_in_shared(parser, &parser->function->shared_bytes);
    else if (accept(parser, ".local") || accept(parser, ".param"))
      place_in_frame(parser);
    else if (accept(parser, ".pragma"))
      while (*advance(parser) != ';') {
      }
    else if (!accept(parser, ";"))
      read_instruction(parser);
  }
  resolve_labels(parser, first_label, first_reference);
  parser->names.count = outer_names;
}

/* Functions */

static void read_parameters(Parser *parser) {
  while (!accept(parser, ")")) {
    Parameter parameter = place_in_frame(parser);
    HY_PUSH(parser->arena, &parser->function->parameters, parameter);
    accept(parser, ",");
  }
}

static void read_limits(Parser *parser, Function *function) {
  while (*parser->token != '{' && *parser->token != ';') {
    if (accept(parser, ".maxntid"))
      function->most_threads = (uint32_t)read_number(parser);
    else if (accept(parser, ".reqntid"))
      function->most_threads = function->required_threads = (uint32_t)read_number(parser);
    else if (accept(parser, ".maxnreg"))
      function->most_registers = (uint32_t)read_number(parser);
    else
      advance(parser);
  }
}

static void read_function(Parser *parser, bool is_kernel) {
  enum { FRAME_ALIGNMENT = 64 };
  int outer_names = parser->names.count;
  Function function = {.module = parser->module,
                       .is_kernel = is_kernel,
                       .registers = FIXED_REGISTERS,
                       .shared_bytes = parser->module->shared_bytes,
                       .most_threads = MOST_THREADS};
  parser->function = &function;
  function.has_result = accept(parser, "(");
  if (function.has_result)
    read_parameters(parser);
  function.name = advance(parser);
  expect(parser, "(");
  read_parameters(parser);
  function.parameter_bytes = function.frame_bytes;
  read_limits(parser, &function);
  if (*advance(parser) == '{')
    read_block(parser);
  HY_PUSH(parser->arena, &function.code, (Instruction){.opcode = OP_trap, .line = parser->line});
  if (parser->references.count > 0)
    refuse(parser, parser->references.items->label);
  if (function.shared_bytes > MOST_STATIC_SHARED_BYTES)
    sim_report("%u bytes of static shared memory are too many", function.shared_bytes);
  function.most_dynamic_bytes = MOST_STATIC_SHARED_BYTES - function.shared_bytes;
  function.frame_bytes = (function.frame_bytes + FRAME_ALIGNMENT - 1) & -(uint32_t)FRAME_ALIGNMENT;
  parser->names.count = outer_names;
  parser->function = NULL;
  if (!function_named(parser, function.name))
    HY_PUSH(parser->arena, &parser->module->functions, hy_copy(parser->arena, &function, sizeof function));
  *function_named(parser, function.name) = function;
}

static void read_target(Parser *parser) {
  char *suffix;
  parser->module->capability = (int)strtol(advance(parser) + strlen("sm_"), &suffix, 10);
  parser->module->is_specific = *suffix == 'a';
}

void sim_parse(Module *module, const char *ptx) {
  static const Name fixed[] = {{"%tid.x", {THREAD}},        {"%laneid", {LANE}},     {"%warpid", {WARP}},
                               {"%ntid.x", {THREADS}},      {"%ctaid.x", {BLOCK}},   {"%ctaid.y", {BLOCK + 1}},
                               {"%ctaid.z", {BLOCK + 2}},   {"%nctaid.x", {BLOCKS}}, {"%nctaid.y", {BLOCKS + 1}},
                               {"%nctaid.z", {BLOCKS + 2}}, {"_", {DISCARD}}};
  Parser parser = {.module = module, .arena = &module->arena, .at = ptx, .line = 1};
  for (int i = 0; i < HY_COUNT(fixed); i++)
    HY_PUSH(parser.arena, &parser.names, fixed[i]);
  advance(&parser);
  while (*parser.token) {
    if (accept(&parser, ".version") || accept(&parser, ".address_size"))
      advance(&parser);
    else if (accept(&parser, ".target"))
      read_target(&parser);
    else if (accept(&parser, ".extern"))
      read_dynamic_shared(&parser);
    else if (accept(&parser, ".shared"))
      place_in_shared(&parser, &module->shared_bytes);
    else if (accept(&parser, ".global") || accept(&parser, ".const"))
      read_global(&parser);
    else if (accept(&parser, ".entry"))
      read_function(&parser, true);
    else if (accept(&parser, ".func"))
      read_function(&parser, false);
    else
      expect(&parser, ".visible");
  }
}
