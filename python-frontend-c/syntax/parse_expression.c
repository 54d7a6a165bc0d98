/* Tokens and expressions. Chains of operators are read in loops, so only real nesting uses the stack. */
#include "python-frontend-c/syntax/parser.h"
#include "support/text.h"

#include <string.h>

static const struct {
  const char *text;
  int precedence; /* As a left-associative binary operator; 0 if it is none. */
} operators[HY_OPERATOR_COUNT] = {{"+", 5},  {"-", 5},  {"*", 6},  {"/", 6},      {"//", 6}, {"%", 6},
                                  {"**", 0}, {"&", 3},  {"|", 1},  {"^", 2},      {"<<", 4}, {">>", 4},
                                  {"@", 6},  {"~", 0},  {"==", 0}, {"!=", 0},     {"<", 0},  {"<=", 0},
                                  {">", 0},  {">=", 0}, {"is", 0}, {"is not", 0}, {"in", 0}, {"not in", 0}};

const char *hy_operator_text(HyOperator op) {
  return operators[op].text;
}

void hy_append_node(HyNodeList *list, HyNode *node) {
  *(list->last ? &list->last->next : &list->first) = node;
  list->last = node;
}

void hy_take_token(HyParser *p) {
  if (p->token.end > p->token.start)
    p->previous_end = p->token.end;
  p->token = hy_next_token(&p->lexer);
}

bool hy_at_token(const HyParser *p, const char *text) {
  return p->token.text[0] == text[0] && p->token.kind != HY_TOKEN_NAME && strcmp(p->token.text, text) == 0;
}

bool hy_accept_token(HyParser *p, const char *text) {
  if (!hy_at_token(p, text))
    return false;
  hy_take_token(p);
  return true;
}

void hy_expected(HyParser *p, const char *what) {
  HyToken found = p->token;
  if (found.kind == HY_TOKEN_INDENT)
    hy_syntax_error(&p->lexer, found.start, found.end, "unexpected indent");
  if (!found.text[0])
    hy_syntax_error(&p->lexer, found.start, found.end, "invalid syntax: expected %s", what);
  hy_syntax_error(&p->lexer, found.start, found.end, "invalid syntax: expected %s before '%s'", what, found.text);
}

void hy_expect_token(HyParser *p, const char *text) {
  if (!hy_accept_token(p, text))
    hy_expected(p, hy_format(p->arena, "'%s'", text));
}

HyNode *hy_syntax_node(HyParser *p, HyNodeKind kind, int start, HyNode *a, HyNode *b) {
  HyNode *node = HY_NEW(p->arena, HyNode, 1);
  *node = (HyNode){.kind = kind, .start = start, .end = p->previous_end, .a = a, .b = b};
  return node;
}

HyNode *hy_unsupported_node(HyParser *p, int start, const char *what) {
  HyNode *node = hy_syntax_node(p, HY_NODE_UNSUPPORTED, start, NULL, NULL);
  node->text = what;
  return node;
}

static HyNode *operator_node(HyParser *p, HyOperator op, int start, HyNode *a, HyNode *b) {
  HyNode *node = hy_syntax_node(p, b ? HY_NODE_BINARY : HY_NODE_UNARY, start, a, b);
  node->op = op;
  p->operator_count++;
  return node;
}

/* HY_OPERATOR_COUNT if the token is none. */
static HyOperator current_operator(const HyParser *p) {
  int op = 0;
  while (op < HY_OPERATOR_COUNT && !hy_at_token(p, operators[op].text))
    op++;
  return (HyOperator)op;
}

static void check_stack(HyParser *p) {
  if (hy_stack_is_low(&p->stack))
    hy_too_deep(&p->lexer, p->token.start, "this expression is nested too deeply");
}

bool hy_starts_expression(const HyParser *p) {
  static const char *const starters[] = {"(",   "[",    "{",     "-",    "+",   "~",      "*",
                                         "...", "True", "False", "None", "not", "lambda", "await"};
  if (p->token.kind == HY_TOKEN_NAME || p->token.kind == HY_TOKEN_NUMBER || p->token.kind == HY_TOKEN_STRING)
    return true;
  for (int i = 0; i < HY_COUNT(starters); i++)
    if (hy_at_token(p, starters[i]))
      return true;
  return false;
}

HyNode *hy_parse_name(HyParser *p) {
  HyToken name = p->token;
  if (name.kind != HY_TOKEN_NAME)
    hy_expected(p, "a name");
  hy_take_token(p);
  HyNode *node = hy_syntax_node(p, HY_NODE_NAME, name.start, NULL, NULL);
  node->text = name.text;
  return node;
}

static HyNode *parse_binary(HyParser *p, int least_precedence);
static HyNode *parse_disjunction(HyParser *p);

/* sequence: part ("," part)* [","], a tuple if there is a comma or a star */
static HyNode *parse_sequence(HyParser *p, HyNode *(*parse_part)(HyParser *)) {
  int start = p->token.start;
  HyNodeList parts = {0};
  hy_append_node(&parts, parse_part(p));
  if (!hy_at_token(p, ",") && parts.first->kind != HY_NODE_STARRED)
    return parts.first;
  while (hy_accept_token(p, ",") && (hy_starts_expression(p) || (hy_at_token(p, ":") && p->lexer.bracket_count)))
    hy_append_node(&parts, parse_part(p));
  return hy_syntax_node(p, HY_NODE_TUPLE, start, parts.first, NULL);
}

/* target: ["*"] binary */
static HyNode *parse_target(HyParser *p) {
  int start = p->token.start;
  if (!hy_accept_token(p, "*"))
    return parse_binary(p, 1);
  return hy_syntax_node(p, HY_NODE_STARRED, start, parse_binary(p, 1), NULL);
}

HyNode *hy_parse_targets(HyParser *p) {
  return parse_sequence(p, parse_target);
}

/* clauses: (["async"] "for" targets "in" disjunction ("if" disjunction)*)*. True if there was one. */
static bool accept_clauses(HyParser *p) {
  bool any = false;
  for (; hy_accept_token(p, "async") || hy_at_token(p, "for"); any = true) {
    hy_expect_token(p, "for");
    hy_parse_targets(p);
    hy_expect_token(p, "in");
    do
      parse_disjunction(p);
    while (hy_accept_token(p, "if"));
  }
  return any;
}

static void close_list(HyParser *p, const char *bracket) {
  if (!hy_accept_token(p, bracket))
    hy_expected(p, hy_format(p->arena, "',' or '%s'", bracket));
}

/* display: "(" [yield | items] ")" | "[" [items] "]", after its first bracket */
static HyNode *parse_display(HyParser *p, int start, const char *bracket) {
  HyNodeList items = {0};
  bool is_tuple = bracket[0] == ']' || hy_at_token(p, bracket);
  bool is_comprehension = false;
  while (!hy_at_token(p, bracket)) {
    hy_append_node(&items, hy_at_token(p, "yield") ? hy_parse_expressions(p) : hy_parse_item(p));
    is_comprehension |= accept_clauses(p);
    if (p->in_with_items && hy_accept_token(p, "as"))
      hy_bind_target(p, parse_target(p), NULL);
    if (!hy_accept_token(p, ","))
      break;
    is_tuple = true;
  }
  close_list(p, bracket);
  if (is_comprehension)
    return hy_unsupported_node(p, start, "comprehensions");
  if (!is_tuple)
    return items.first;
  HyNode *tuple = hy_syntax_node(p, HY_NODE_TUPLE, start, items.first, NULL);
  tuple->is_list = bracket[0] == ']';
  return tuple;
}

/* braces: "{" (("**" binary | item [":" expression]) clauses [","])* "}", after its first brace */
static HyNode *parse_braces(HyParser *p, int start) {
  while (!hy_at_token(p, "}")) {
    hy_accept_token(p, "**");
    hy_parse_item(p);
    if (hy_accept_token(p, ":"))
      hy_parse_expression(p);
    accept_clauses(p);
    if (!hy_accept_token(p, ","))
      break;
  }
  close_list(p, "}");
  return hy_unsupported_node(p, start, "dictionaries and sets");
}

/* field: "{" expressions ... "}". One with a conversion or a format is a keyword, whose text is that. */
__attribute__((noinline)) static HyNode *parse_field(const HyParser *p, HyStringPiece piece) {
  const char *text = p->lexer.source->text;
  HyParser *inner = hy_copy(p->arena, p, sizeof *p);
  inner->lexer.at = piece.field_start + 1;
  inner->lexer.bracket_count = 1;
  inner->lexer.brackets[0] = piece.field_start;
  if (text[inner->lexer.at + (int)strcspn(text + inner->lexer.at, "!#}")] != '}')
    return hy_unsupported_node(inner, piece.field_start, "conversions in f-strings");
  hy_take_token(inner);
  HyNode *value = hy_parse_expression(inner);
  if (inner->token.end == piece.field_end)
    return value;
  HyNode *field = hy_syntax_node(inner, HY_NODE_KEYWORD, piece.field_start, value, NULL);
  int length = piece.field_end - 1 - inner->token.start;
  field->text = hy_copy_text(p->arena, text + inner->token.start, length > 0 ? (size_t)length : 0);
  return field;
}

/* strings: STRING+ */
static HyNode *parse_strings(HyParser *p) {
  int start = p->token.start;
  HyNodeList parts = {0};
  HyText joined = {.arena = p->arena};
  bool has_bytes = false, has_fields = false;
  for (; p->token.kind == HY_TOKEN_STRING; hy_take_token(p)) {
    HyStringPiece piece = {0};
    do {
      piece = hy_read_string_piece(p->arena, &p->lexer, p->token, piece.field_end);
      hy_append(&joined, "%s", piece.text);
      hy_append_node(&parts, hy_syntax_node(p, HY_NODE_STRING, start, NULL, NULL));
      parts.last->text = piece.text;
      if (piece.field_end)
        hy_append_node(&parts, parse_field(p, piece));
      has_bytes |= piece.is_bytes;
      has_fields |= piece.field_end > 0;
    } while (piece.field_end);
  }
  if (has_bytes)
    return hy_unsupported_node(p, start, "bytes");
  HyNode *node =
      hy_syntax_node(p, has_fields ? HY_NODE_FORMAT : HY_NODE_STRING, start, has_fields ? parts.first : NULL, NULL);
  node->text = hy_text_of(&joined);
  return node;
}

/* atom: NAME | NUMBER | strings | "True" | "False" | "None" | "..." | display | braces */
static HyNode *parse_atom(HyParser *p) {
  HyToken first = p->token;
  if (first.kind == HY_TOKEN_NAME)
    return hy_parse_name(p);
  if (first.kind == HY_TOKEN_STRING)
    return parse_strings(p);
  if (hy_accept_token(p, "(") || hy_accept_token(p, "["))
    return parse_display(p, first.start, first.text[0] == '(' ? ")" : "]");
  if (hy_accept_token(p, "{"))
    return parse_braces(p, first.start);
  if (hy_accept_token(p, "..."))
    return hy_syntax_node(p, HY_NODE_ELLIPSIS, first.start, NULL, NULL);
  if (hy_accept_token(p, "None"))
    return hy_syntax_node(p, HY_NODE_NONE, first.start, NULL, NULL);
  if (first.kind != HY_TOKEN_NUMBER && !hy_at_token(p, "True") && !hy_at_token(p, "False"))
    hy_expected(p, "an expression");
  hy_take_token(p);
  HyNode *node = hy_syntax_node(p, HY_NODE_BOOL, first.start, NULL, NULL);
  node->integer = first.text[0] == 'T';
  if (first.kind == HY_TOKEN_NUMBER)
    hy_read_number(p->arena, p->lexer.source->text + first.start, first.end - first.start, node);
  return node;
}

/* argument: ("*" | "**" | NAME "=") expression | item clauses */
static HyNode *parse_argument(HyParser *p) {
  int start = p->token.start;
  if (hy_accept_token(p, "*"))
    return hy_syntax_node(p, HY_NODE_STARRED, start, hy_parse_expression(p), NULL);
  if (hy_accept_token(p, "**")) {
    hy_parse_expression(p);
    return hy_unsupported_node(p, start, "'**' arguments");
  }
  HyNode *item = hy_parse_item(p);
  if (item->kind != HY_NODE_NAME || !hy_accept_token(p, "="))
    return accept_clauses(p) ? hy_unsupported_node(p, start, "comprehensions") : item;
  HyNode *keyword = hy_syntax_node(p, HY_NODE_KEYWORD, start, hy_parse_expression(p), NULL);
  keyword->text = item->text;
  return keyword;
}

/* arguments: (argument [","])* ")" */
static HyNode *parse_arguments(HyParser *p) {
  HyNodeList arguments = {0};
  while (!hy_at_token(p, ")")) {
    HyNode *argument = parse_argument(p);
    bool follows_keyword = arguments.last && arguments.last->kind == HY_NODE_KEYWORD;
    if (follows_keyword && argument->kind != HY_NODE_KEYWORD && p->lexer.source->text[argument->start] != '*')
      hy_syntax_error(&p->lexer, argument->start, argument->end, "positional argument follows keyword argument");
    hy_append_node(&arguments, argument);
    if (!hy_accept_token(p, ","))
      break;
  }
  close_list(p, ")");
  return arguments.first;
}

/* slice: item | [expression] ":" [expression] [":" [expression]] */
static HyNode *parse_slice(HyParser *p) {
  int start = p->token.start;
  HyNode *lower = hy_at_token(p, ":") ? NULL : hy_parse_item(p);
  if (!hy_accept_token(p, ":"))
    return lower;
  HyNode *upper = hy_starts_expression(p) ? hy_parse_expression(p) : NULL;
  HyNode *step = hy_accept_token(p, ":") && hy_starts_expression(p) ? hy_parse_expression(p) : NULL;
  HyNode *slice = hy_syntax_node(p, HY_NODE_SLICE, start, lower, upper);
  slice->c = step;
  return slice;
}

/* primary: atom ("." NAME | "(" arguments | "[" slices "]")* */
static HyNode *parse_primary(HyParser *p) {
  int start = p->token.start;
  HyNode *node = parse_atom(p);
  for (;;) {
    if (hy_accept_token(p, ".")) {
      const char *name = hy_parse_name(p)->text;
      node = hy_syntax_node(p, HY_NODE_ATTRIBUTE, start, node, NULL);
      node->text = name;
    } else if (hy_accept_token(p, "(")) {
      node = hy_syntax_node(p, HY_NODE_CALL, start, node, parse_arguments(p));
    } else if (hy_accept_token(p, "[")) {
      HyNode *index = parse_sequence(p, parse_slice);
      close_list(p, "]");
      node = hy_syntax_node(p, HY_NODE_SUBSCRIPT, start, node, index);
    } else {
      return node;
    }
  }
}

/* factor: ("+" | "-" | "~" | "await") factor | primary ["**" factor] */
static HyNode *parse_factor(HyParser *p) {
  check_stack(p);
  int start = p->token.start;
  HyOperator op = current_operator(p);
  if (op == HY_ADD || op == HY_SUBTRACT || op == HY_INVERT) {
    hy_take_token(p);
    return operator_node(p, op, start, parse_factor(p), NULL);
  }
  if (hy_accept_token(p, "await")) {
    parse_factor(p);
    return hy_unsupported_node(p, start, "'await' expressions");
  }
  HyNode *base = parse_primary(p);
  return hy_accept_token(p, "**") ? operator_node(p, HY_POWER, start, base, parse_factor(p)) : base;
}

/* binary: factor (OPERATOR factor)*, by precedence */
static HyNode *parse_binary(HyParser *p, int least_precedence) {
  int start = p->token.start;
  HyNode *node = parse_factor(p);
  for (;;) {
    HyOperator op = current_operator(p);
    if (op == HY_OPERATOR_COUNT || operators[op].precedence < least_precedence)
      return node;
    hy_take_token(p);
    node = operator_node(p, op, start, node, parse_binary(p, operators[op].precedence + 1));
  }
}

static HyOperator accept_comparison(HyParser *p) {
  if (hy_accept_token(p, "not")) {
    hy_expect_token(p, "in");
    return HY_NOT_IN;
  }
  HyOperator op = current_operator(p);
  if (op < HY_EQUAL || op == HY_OPERATOR_COUNT)
    return HY_OPERATOR_COUNT;
  hy_take_token(p);
  return op == HY_IS && hy_accept_token(p, "not") ? HY_IS_NOT : op;
}

/* inversion: "not" inversion | binary (COMPARISON binary)* */
static HyNode *parse_inversion(HyParser *p) {
  check_stack(p);
  int start = p->token.start;
  if (hy_accept_token(p, "not")) {
    p->operator_count++;
    return hy_syntax_node(p, HY_NODE_NOT, start, parse_inversion(p), NULL);
  }
  HyNode *first = parse_binary(p, 1);
  HyNodeList links = {0};
  for (;;) {
    int link_start = p->token.start;
    HyOperator op = accept_comparison(p);
    if (op == HY_OPERATOR_COUNT)
      return links.first ? hy_syntax_node(p, HY_NODE_COMPARE, start, first, links.first) : first;
    hy_append_node(&links, operator_node(p, op, link_start, parse_binary(p, 1), NULL));
  }
}

static HyNode *parse_logical(HyParser *p, HyNodeKind kind, const char *word, HyNode *(*parse_operand)(HyParser *)) {
  int start = p->token.start;
  HyNodeList operands = {0};
  hy_append_node(&operands, parse_operand(p));
  for (; hy_accept_token(p, word); p->operator_count++)
    hy_append_node(&operands, parse_operand(p));
  return operands.first->next ? hy_syntax_node(p, kind, start, operands.first, NULL) : operands.first;
}

/* conjunction: inversion ("and" inversion)* */
static HyNode *parse_conjunction(HyParser *p) {
  return parse_logical(p, HY_NODE_AND, "and", parse_inversion);
}

/* disjunction: conjunction ("or" conjunction)* */
static HyNode *parse_disjunction(HyParser *p) {
  return parse_logical(p, HY_NODE_OR, "or", parse_conjunction);
}

/* expression: "lambda" parameters ":" expression | disjunction ["if" disjunction "else" expression] */
HyNode *hy_parse_expression(HyParser *p) {
  check_stack(p);
  int start = p->token.start;
  if (hy_accept_token(p, "lambda")) {
    hy_parse_parameters(p, HY_NEW(p->arena, HyFunction, 1), true);
    hy_parse_expression(p);
    return hy_unsupported_node(p, start, "lambdas");
  }
  HyNode *chosen = parse_disjunction(p);
  if (!hy_accept_token(p, "if"))
    return chosen;
  HyNode *condition = parse_disjunction(p);
  hy_expect_token(p, "else");
  HyNode *otherwise = hy_parse_expression(p);
  HyNode *choice = hy_syntax_node(p, HY_NODE_CHOICE, start, condition, chosen);
  choice->c = otherwise;
  p->operator_count++;
  return choice;
}

HyNode *hy_parse_item(HyParser *p) {
  if (hy_at_token(p, "*"))
    return parse_target(p);
  HyNode *node = hy_parse_expression(p);
  if (node->kind != HY_NODE_NAME || !hy_accept_token(p, ":="))
    return node;
  hy_bind_target(p, node, NULL);
  hy_parse_expression(p);
  return hy_unsupported_node(p, node->start, "':=' expressions");
}

HyNode *hy_parse_expressions(HyParser *p) {
  int start = p->token.start;
  if (!hy_accept_token(p, "yield"))
    return parse_sequence(p, hy_parse_item);
  if (hy_accept_token(p, "from") || hy_starts_expression(p))
    parse_sequence(p, hy_parse_item);
  return hy_unsupported_node(p, start, "'yield' expressions");
}
