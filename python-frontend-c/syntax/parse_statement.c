/* Statements, functions and the module. */
#include "python-frontend-c/syntax/parser.h"

#include <string.h>

static void parse_line(HyParser *p, HyNodeList *statements);

static HyNode *statement_node(HyParser *p, HyNodeKind kind, int start, HyNode *a, HyNode *b) {
  HyNode *node = hy_syntax_node(p, kind, start, a, b);
  node->has_too_many_operators = p->operator_count > HY_MAX_OPERATORS;
  return node;
}

/* A statement that only host code may use, shown by its first word. */
static HyNode *host_node(HyParser *p, HyToken keyword) {
  HyNode *node = hy_syntax_node(p, HY_NODE_HOST, keyword.start, NULL, NULL);
  node->end = keyword.end;
  node->text = keyword.text;
  return node;
}

static bool at_statement_end(const HyParser *p) {
  return p->token.kind == HY_TOKEN_NEWLINE || hy_at_token(p, ";");
}

static bool at_soft_keyword(const HyParser *p, const char *word) {
  return p->token.kind == HY_TOKEN_NAME && strcmp(p->token.text, word) == 0;
}

/* Those that look ahead copy the lexer, which must not swell the frames of their recursive callers. */
__attribute__((noinline)) static bool name_follows(const HyParser *p) {
  HyLexer ahead = p->lexer;
  return hy_next_token(&ahead).kind == HY_TOKEN_NAME;
}

__attribute__((noinline)) static bool line_ends_in_colon(const HyParser *p) {
  HyLexer ahead = p->lexer;
  bool is_colon = false;
  for (HyToken token = p->token; token.kind != HY_TOKEN_NEWLINE; token = hy_next_token(&ahead))
    is_colon = strcmp(token.text, ":") == 0;
  return is_colon;
}

/* HY_OPERATOR_COUNT unless the token is one such as "+=". */
static HyOperator augmenting_operator(const HyParser *p) {
  for (int op = 0; op <= HY_MATRIX_MULTIPLY && p->token.kind == HY_TOKEN_SYMBOL; op++) {
    const char *text = hy_operator_text((HyOperator)op);
    if (strncmp(p->token.text, text, strlen(text)) == 0 && strcmp(p->token.text + strlen(text), "=") == 0)
      return (HyOperator)op;
  }
  return HY_OPERATOR_COUNT;
}

static HyNode *parse_augmented(HyParser *p, int start, HyNode *target, HyOperator op) {
  if (target->kind == HY_NODE_TUPLE)
    hy_syntax_error(&p->lexer, target->start, target->end, "a tuple cannot be the target of '%s'", p->token.text);
  hy_take_token(p);
  HyNode *node = statement_node(p, HY_NODE_AUGMENT, start, target, hy_parse_expressions(p));
  node->op = op;
  HyNode *value = hy_syntax_node(p, HY_NODE_BINARY, start, target, node->b);
  value->op = op;
  hy_bind_target(p, target, value);
  return node;
}

/* assignment: expressions [AUGMENTING expressions | [":" expression] ("=" expressions)*] */
static HyNode *parse_assignment(HyParser *p) {
  int start = p->token.start;
  HyNode *value = hy_parse_expressions(p);
  HyOperator op = augmenting_operator(p);
  if (op != HY_OPERATOR_COUNT)
    return parse_augmented(p, start, value, op);
  if (hy_accept_token(p, ":")) {
    hy_parse_expression(p);
    if (!hy_at_token(p, "="))
      return statement_node(p, HY_NODE_PASS, start, NULL, NULL);
  }
  HyNodeList targets = {0};
  while (hy_accept_token(p, "=")) {
    hy_append_node(&targets, value);
    value = hy_parse_expressions(p);
  }
  if (!targets.first) {
    if (value->kind == HY_NODE_CALL && value->a->kind == HY_NODE_ATTRIBUTE)
      hy_note_edit(p, value->a->a);
    return statement_node(p, HY_NODE_EVALUATE, start, value, NULL);
  }
  for (const HyNode *target = targets.first; target; target = target->next)
    hy_bind_target(p, target, value);
  return statement_node(p, HY_NODE_ASSIGN, start, targets.first, value);
}

/* jump: "return" [expressions] | "raise" [expression ["from" expression]] | "break" | "continue" */
static HyNode *parse_jump(HyParser *p) {
  HyToken word = p->token;
  bool is_return = hy_at_token(p, "return"), is_raise = hy_at_token(p, "raise"), is_break = hy_at_token(p, "break");
  hy_take_token(p);
  if (p->loop) {
    p->loop->has_break |= is_break;
    p->loop->has_return |= is_return;
  }
  if (is_return || is_raise) {
    HyNode *value = at_statement_end(p) ? NULL : hy_parse_expressions(p);
    if (is_raise && hy_accept_token(p, "from"))
      hy_parse_expression(p);
    return statement_node(p, is_return ? HY_NODE_RETURN : HY_NODE_RAISE, word.start, value, NULL);
  }
  if (!p->loop)
    hy_syntax_error(&p->lexer, word.start, word.end, "'%s' is outside any loop", word.text);
  return statement_node(p, is_break ? HY_NODE_BREAK : HY_NODE_CONTINUE, word.start, NULL, NULL);
}

/* simple: "pass" | jump | "assert" expression ["," expression] | import | assignment
 *       | ("del" | "global" | "nonlocal" | "type") ... */
static HyNode *parse_simple(HyParser *p) {
  HyToken first = p->token;
  p->operator_count = 0;
  if (hy_accept_token(p, "pass"))
    return statement_node(p, HY_NODE_PASS, first.start, NULL, NULL);
  if (hy_at_token(p, "return") || hy_at_token(p, "raise") || hy_at_token(p, "break") || hy_at_token(p, "continue"))
    return parse_jump(p);
  if (hy_accept_token(p, "assert")) {
    HyNode *condition = hy_parse_expression(p);
    return statement_node(p, HY_NODE_ASSERT, first.start, condition,
                          hy_accept_token(p, ",") ? hy_parse_expression(p) : NULL);
  }
  if (hy_at_token(p, "import") || hy_at_token(p, "from")) {
    hy_parse_import(p);
    first.text = "import";
  } else if (hy_accept_token(p, "del") || hy_accept_token(p, "global") || hy_accept_token(p, "nonlocal")) {
    if (!at_statement_end(p))
      hy_parse_expressions(p);
  } else if (at_soft_keyword(p, "type") && name_follows(p)) {
    while (!at_statement_end(p))
      hy_take_token(p);
  } else {
    return parse_assignment(p);
  }
  return host_node(p, first);
}

static void expect_newline(HyParser *p) {
  if (p->token.kind != HY_TOKEN_NEWLINE)
    hy_expected(p, "the end of the line");
  hy_take_token(p);
}

/* simples: simple (";" simple)* [";"] NEWLINE */
static void parse_simples(HyParser *p, HyNodeList *statements) {
  do
    hy_append_node(statements, parse_simple(p));
  while (hy_accept_token(p, ";") && p->token.kind != HY_TOKEN_NEWLINE);
  expect_newline(p);
}

/* suite: ":" (simples | NEWLINE INDENT line+ DEDENT) */
static HyNode *parse_suite(HyParser *p, void (*parse_one)(HyParser *, HyNodeList *)) {
  HyNodeList statements = {0};
  hy_expect_token(p, ":");
  if (p->token.kind != HY_TOKEN_NEWLINE) {
    parse_simples(p, &statements);
    return statements.first;
  }
  hy_take_token(p);
  if (p->token.kind != HY_TOKEN_INDENT)
    hy_syntax_error(&p->lexer, p->token.start, p->token.start, "expected an indented block");
  if (hy_stack_is_low(&p->stack))
    hy_too_deep(&p->lexer, p->token.start, "blocks are nested too deeply");
  for (hy_take_token(p); p->token.kind != HY_TOKEN_DEDENT;)
    parse_one(p, &statements);
  hy_take_token(p);
  return statements.first;
}

static HyNode *parse_conditional_suite(HyParser *p) {
  bool was_conditional = p->is_conditional;
  p->is_conditional = true;
  HyNode *body = parse_suite(p, parse_line);
  p->is_conditional = was_conditional;
  return body;
}

static bool is_main_guard(const HyNode *test) {
  return test->kind == HY_NODE_COMPARE && test->a->kind == HY_NODE_NAME && strcmp(test->a->text, "__name__") == 0 &&
         test->b->op == HY_EQUAL;
}

/* if: "if" item suite ("elif" item suite)* ["else" suite] */
static HyNode *parse_if(HyParser *p) {
  HyNode *first = NULL;
  HyNode **link = &first;
  bool was_guarded = p->in_main_guard;
  do {
    int start = p->token.start;
    hy_take_token(p);
    p->operator_count = 0;
    HyNode *node = statement_node(p, HY_NODE_IF, start, hy_parse_item(p), NULL);
    p->in_main_guard |= !p->scope->parent && is_main_guard(node->a);
    node->b = parse_conditional_suite(p);
    p->in_main_guard = was_guarded;
    *link = node;
    link = &node->c;
  } while (hy_at_token(p, "elif"));
  if (hy_accept_token(p, "else"))
    *link = parse_conditional_suite(p);
  return first;
}

/* loop: suite ["else" suite] */
static HyNode *parse_loop(HyParser *p, HyNode *node) {
  HyNode *outer = p->loop;
  p->loop = node;
  node->c = parse_conditional_suite(p);
  node->end = p->previous_end;
  p->loop = outer;
  if (outer)
    outer->has_return |= node->has_return;
  if (hy_accept_token(p, "else"))
    node->otherwise = parse_conditional_suite(p);
  return node;
}

/* for: "for" targets "in" expressions loop */
static HyNode *parse_for(HyParser *p) {
  int start = p->token.start;
  hy_take_token(p);
  HyNode *target = hy_parse_targets(p);
  hy_bind_target(p, target, NULL);
  hy_expect_token(p, "in");
  return parse_loop(p, statement_node(p, HY_NODE_FOR, start, target, hy_parse_expressions(p)));
}

/* while: "while" item loop */
static HyNode *parse_while(HyParser *p) {
  int start = p->token.start;
  hy_take_token(p);
  return parse_loop(p, statement_node(p, HY_NODE_WHILE, start, NULL, hy_parse_item(p)));
}

/* with: "with" expression ["as" target] ("," expression ["as" target])* suite */
static HyNode *parse_with(HyParser *p) {
  int start = p->token.start;
  HyNodeList items = {0};
  p->in_with_items = true;
  do {
    hy_take_token(p);
    hy_append_node(&items, hy_parse_expression(p));
    if (hy_accept_token(p, "as"))
      hy_bind_target(p, hy_parse_item(p), NULL);
  } while (hy_at_token(p, ","));
  p->in_with_items = false;
  HyNode *node = statement_node(p, HY_NODE_WITH, start, items.first, NULL);
  node->b = parse_suite(p, parse_line);
  return node;
}

/* try: "try" suite ("except" ["*"] [expressions ["as" NAME]] suite)* ["else" suite] ["finally" suite] */
static HyNode *parse_try(HyParser *p) {
  HyToken word = p->token;
  hy_take_token(p);
  parse_conditional_suite(p);
  while (hy_accept_token(p, "except")) {
    hy_accept_token(p, "*");
    if (!hy_at_token(p, ":"))
      hy_parse_expressions(p);
    if (hy_accept_token(p, "as"))
      hy_parse_name(p);
    parse_conditional_suite(p);
  }
  if (hy_accept_token(p, "else"))
    parse_conditional_suite(p);
  if (hy_accept_token(p, "finally"))
    parse_conditional_suite(p);
  return host_node(p, word);
}

/* Skips the rest of a header whose parts do not matter, up to `stop` outside any bracket. */
static void skip_to(HyParser *p, const char *stop) {
  int brackets = stop[0] == '(';
  while (!hy_at_token(p, stop) || p->lexer.bracket_count != brackets) {
    if (p->token.kind < HY_TOKEN_NAME)
      hy_expect_token(p, stop);
    hy_take_token(p);
  }
}

/* case: "case" ... suite */
static void parse_case(HyParser *p, HyNodeList *statements) {
  if (!at_soft_keyword(p, "case"))
    hy_expected(p, "'case'");
  hy_append_node(statements, host_node(p, p->token));
  skip_to(p, ":");
  parse_conditional_suite(p);
}

/* match: "match" expressions ":" NEWLINE INDENT case+ DEDENT */
static HyNode *parse_match(HyParser *p) {
  HyToken word = p->token;
  hy_take_token(p);
  hy_parse_expressions(p);
  parse_suite(p, parse_case);
  return host_node(p, word);
}

static void parse_body(HyParser *p, HyFunction *function) {
  HyFunction *outer = p->scope;
  bool was_conditional = p->is_conditional;
  bool was_guarded = p->in_main_guard;
  HyNode *loop = p->loop;
  p->scope = function;
  p->loop = NULL;
  p->is_conditional = p->in_main_guard = false;
  function->body = parse_suite(p, parse_line);
  p->scope = outer;
  p->loop = loop;
  p->is_conditional = was_conditional;
  p->in_main_guard = was_guarded;
}

/* definition: ("@" item NEWLINE)* (["async"] "def" NAME ... "(" parameters ["->" expression] | "class" NAME ...) suite
 */
static HyNode *parse_definition(HyParser *p) {
  HyFunction *function = HY_NEW(p->arena, HyFunction, 1);
  *function = (HyFunction){.source = p->lexer.source, .parent = p->scope};
  while (hy_accept_token(p, "@")) {
    function->is_decorated_kernel |= hy_is_kernel_decorator(p, hy_parse_item(p));
    expect_newline(p);
  }
  function->offset = p->token.start;
  if (hy_accept_token(p, "async"))
    function->unsupported = hy_unsupported_node(p, function->offset, "'async' functions");
  HyToken word = p->token;
  function->is_class = hy_accept_token(p, "class");
  if (!function->is_class)
    hy_expect_token(p, "def");
  function->name = hy_parse_name(p);
  if (function->is_class || hy_at_token(p, "["))
    skip_to(p, function->is_class ? ":" : "(");
  if (!function->is_class) {
    hy_expect_token(p, "(");
    hy_parse_parameters(p, function, false);
    if (hy_accept_token(p, "->"))
      hy_parse_expression(p);
    HY_PUSH(p->arena, &p->lexer.source->functions, function);
  }
  /* Of two definitions under `if` and `else`, only running the file would tell which stands. */
  bool is_unsure = p->is_conditional && hy_map_get(&p->scope->bindings, function->name->text);
  HyBindingKind kind = function->is_class || is_unsure ? HY_BINDING_OPAQUE : HY_BINDING_FUNCTION;
  hy_bind_name(p, function->name->text, (HyBinding){.kind = kind, .function = function});
  parse_body(p, function);
  return host_node(p, word);
}

__attribute__((noinline)) static bool def_follows(const HyParser *p) {
  HyLexer ahead = p->lexer;
  return strcmp(hy_next_token(&ahead).text, "def") == 0;
}

/* async: "async" (for | with) */
static HyNode *parse_async(HyParser *p) {
  HyToken word = p->token;
  hy_take_token(p);
  if (hy_at_token(p, "for"))
    parse_for(p);
  else if (hy_at_token(p, "with"))
    parse_with(p);
  else
    hy_expected(p, "'def', 'for' or 'with'");
  return host_node(p, word);
}

/* line: if | for | with | while | try | match | definition | async | simples */
static void parse_line(HyParser *p, HyNodeList *statements) {
  p->operator_count = 0;
  if (hy_at_token(p, "if"))
    hy_append_node(statements, parse_if(p));
  else if (hy_at_token(p, "for"))
    hy_append_node(statements, parse_for(p));
  else if (hy_at_token(p, "with"))
    hy_append_node(statements, parse_with(p));
  else if (hy_at_token(p, "while"))
    hy_append_node(statements, parse_while(p));
  else if (hy_at_token(p, "try"))
    hy_append_node(statements, parse_try(p));
  else if (at_soft_keyword(p, "match") && line_ends_in_colon(p))
    hy_append_node(statements, parse_match(p));
  else if (hy_at_token(p, "@") || hy_at_token(p, "def") || hy_at_token(p, "class") ||
           (hy_at_token(p, "async") && def_follows(p)))
    hy_append_node(statements, parse_definition(p));
  else if (hy_at_token(p, "async"))
    hy_append_node(statements, parse_async(p));
  else
    parse_simples(p, statements);
}

/* module: line* END */
bool hy_parse_module(HySource *source, HyDiagnostics *diagnostics) {
  jmp_buf failure;
  if (setjmp(failure))
    return false;
  HyParser parser = {.lexer = {.source = source, .diagnostics = diagnostics, .failure = &failure},
                     .arena = &source->arena,
                     .scope = &source->module};
  HyNodeList statements = {0};
  for (hy_take_token(&parser); parser.token.kind != HY_TOKEN_END;)
    parse_line(&parser, &statements);
  return true;
}
