/* Signatures such as "float32[M,64], int". A signature is a Python tuple once each `?` is a name, so the parser of
 * expressions reads it. */
#include "python-frontend-c/syntax/parser.h"

#include <string.h>

typedef struct Reader {
  HyParser parser;
  HyArena *arena; /* For the result. */
  const char *text;
} Reader;

static bool read_number(const HyNode *node, HyConstant *constant) {
  bool is_negative = node->kind == HY_NODE_UNARY && node->op == HY_SUBTRACT;
  if (is_negative)
    node = node->a;
  if (node->kind == HY_NODE_FLOAT)
    *constant = (HyConstant){.kind = HY_CONSTANT_FLOAT, .real = is_negative ? -node->real : node->real};
  else if (node->kind == HY_NODE_INT && node->integer <= (uint64_t)INT64_MAX + is_negative)
    *constant =
        (HyConstant){.kind = HY_CONSTANT_INT, .integer = (int64_t)(is_negative ? -node->integer : node->integer)};
  else
    return false;
  return true;
}

static HyConstant read_constant(Reader *reader, const HyNode *node) {
  HyConstant constant = {.kind = HY_CONSTANT_NONE};
  if (node->kind == HY_NODE_BOOL) {
    constant = (HyConstant){.kind = HY_CONSTANT_BOOL, .integer = (int64_t)node->integer};
  } else if (node->kind == HY_NODE_STRING) {
    constant = (HyConstant){.kind = HY_CONSTANT_STRING, .text = hy_format(reader->arena, "%s", node->text)};
  } else if (node->kind == HY_NODE_TUPLE) {
    HyConstant *items = HY_NEW(reader->arena, HyConstant, hy_list_length(node->a));
    constant = (HyConstant){.kind = HY_CONSTANT_TUPLE, .items = items};
    for (const HyNode *item = node->a; item; item = item->next)
      items[constant.count++] = read_constant(reader, item);
  } else if (node->kind != HY_NODE_NONE && !read_number(node, &constant)) {
    hy_syntax_error(&reader->parser.lexer, node->start, node->end, "expected a type or a literal");
  }
  return constant;
}

/* sizes: ((NUMBER | NAME | "?") [","])* "]" */
static void read_sizes(Reader *reader, HyArgument *argument) {
  HyParser *p = &reader->parser;
  argument->kind = HY_ARGUMENT_TENSOR;
  while (!hy_at_token(p, "]")) {
    const HyNode *size = hy_parse_expression(p);
    if (argument->rank == HY_MAX_RANK)
      hy_syntax_error(&p->lexer, size->start, size->end, "a tensor has at most %d axes", HY_MAX_RANK);
    bool is_static = size->kind == HY_NODE_INT && size->integer <= INT64_MAX;
    if (!is_static && size->kind != HY_NODE_NAME)
      hy_syntax_error(&p->lexer, size->start, size->end, "a size is a whole number, a name or '?'");
    if (!is_static && reader->text[size->start] != '?')
      argument->size_names[argument->rank] = hy_format(reader->arena, "%s", size->text);
    argument->sizes[argument->rank++] = is_static ? (int64_t)size->integer : HY_DYNAMIC;
    if (!hy_accept_token(p, ","))
      break;
  }
  hy_expect_token(p, "]");
}

/* argument: "int" | "float" | DTYPE ["[" sizes] | literal */
static HyArgument read_argument(Reader *reader) {
  HyParser *p = &reader->parser;
  if (p->token.kind != HY_TOKEN_NAME)
    return (HyArgument){.kind = HY_ARGUMENT_CONSTANT, .constant = read_constant(reader, hy_parse_expression(p))};
  const HyNode *name = hy_parse_name(p);
  if (!hy_at_token(p, "[") && (strcmp(name->text, "int") == 0 || strcmp(name->text, "float") == 0))
    return (HyArgument){.kind = HY_ARGUMENT_WEAK, .dtype = name->text[0] == 'i' ? HY_INT64 : HY_FLOAT64};
  HyArgument argument = {0};
  if (!hy_dtype_from_name(name->text, strlen(name->text), &argument.dtype)) {
    HySpelling spelling = {.name = name->text};
    for (int dtype = 0; dtype < HY_DTYPE_COUNT; dtype++)
      hy_consider_spelling(&spelling, hy_dtype_name((HyDtype)dtype));
    hy_syntax_error(&p->lexer, name->start, name->end, "unknown dtype '%.*s'%s", name->end - name->start,
                    reader->text + name->start, hy_spelling_hint(p->arena, &spelling));
  }
  argument.kind = argument.dtype == HY_BOOL ? HY_ARGUMENT_WEAK : HY_ARGUMENT_SCALAR;
  if (hy_accept_token(p, "["))
    read_sizes(reader, &argument);
  return argument;
}

/* signature: (argument [","])* */
static bool read_signature(Reader *reader, HyArguments *arguments) {
  HyParser *p = &reader->parser;
  if (setjmp(*p->lexer.failure))
    return false;
  for (hy_take_token(p); p->token.kind > HY_TOKEN_NEWLINE;) {
    HY_PUSH(reader->arena, arguments, read_argument(reader));
    if (p->token.kind != HY_TOKEN_NEWLINE)
      hy_expect_token(p, ",");
  }
  return true;
}

/* The text on one line, with each `?` outside a string made a name. */
static char *as_python(HyArena *arena, const char *text) {
  char *copy = hy_format(arena, "%s", text);
  char quote = 0;
  for (char *at = copy; *at; at++) {
    if (*at == '\n' || *at == '\r')
      *at = ' ';
    else if (*at == '?' && !quote)
      *at = '_';
    else if ((*at == '"' || *at == '\'') && (!quote || quote == *at))
      quote = (char)(quote ? 0 : *at);
  }
  return copy;
}

bool hy_parse_signature(const char *text, HyArguments *arguments, HyDiagnostics *diagnostics) {
  jmp_buf failure;
  HySource source = {.file = "<signature>", .first_line = 1};
  Reader reader = {.arena = diagnostics->arena, .text = text};
  reader.parser = (HyParser){.lexer = {.source = &source, .diagnostics = diagnostics, .failure = &failure},
                             .arena = &source.arena,
                             .scope = &source.module};
  *arguments = (HyArguments){0};
  HySourceText python = {.text = as_python(&source.arena, text), .length = strlen(text)};
  bool is_valid = hy_decode_source(&source, python, diagnostics) && read_signature(&reader, arguments);
  if (!is_valid) {
    HyDiagnostic *diagnostic = &diagnostics->list.items[diagnostics->list.count - 1];
    diagnostic->error = "ValueError";
    diagnostic->source_line = hy_format(diagnostics->arena, "%s", text);
  }
  hy_arena_free(&source.arena);
  return is_valid;
}
