/* What the parsers of expressions and of statements share. They accept all of Python; a construct that no kernel may
 * use becomes a node that only says what it was. */
#ifndef HY_FRONTEND_SYNTAX_PARSER_H
#define HY_FRONTEND_SYNTAX_PARSER_H

#include "python-frontend-c/syntax/lexer.h"
#include "python-frontend-c/syntax/stack.h"

typedef struct HyParser {
  HyLexer lexer;
  HyArena *arena;
  HyToken token;
  int previous_end;
  HyStackGuard stack;
  int operator_count; /* In the current statement. */
  bool in_with_items;
  HyFunction *scope;
  HyNode *loop;        /* The innermost in that scope. */
  bool is_conditional; /* The statement might not run, or might run again, when its scope does. */
  bool in_main_guard;  /* It does not run when the file is imported. */
} HyParser;

/* Collects a list in order. A zeroed one is empty. */
typedef struct HyNodeList {
  HyNode *first, *last;
} HyNodeList;

void hy_append_node(HyNodeList *list, HyNode *node);

/* Tokens. `text` is a keyword or a symbol. */
void hy_take_token(HyParser *p);
bool hy_at_token(const HyParser *p, const char *text);
bool hy_accept_token(HyParser *p, const char *text);
void hy_expect_token(HyParser *p, const char *text);
_Noreturn void hy_expected(HyParser *p, const char *what);

/* A node from `start` to the end of the last token taken. */
HyNode *hy_syntax_node(HyParser *p, HyNodeKind kind, int start, HyNode *a, HyNode *b);
HyNode *hy_unsupported_node(HyParser *p, int start, const char *what);

bool hy_starts_expression(const HyParser *p);
HyNode *hy_parse_name(HyParser *p);
HyNode *hy_parse_expression(HyParser *p);
/* An expression, `name := expression`, or `*operand`. */
HyNode *hy_parse_item(HyParser *p);
/* Items with commas, which make a tuple; or a `yield`. */
HyNode *hy_parse_expressions(HyParser *p);
/* What stands between `for` and `in`. */
HyNode *hy_parse_targets(HyParser *p);
/* Those of a function, up to ")", or of a lambda, up to ":". */
void hy_parse_parameters(HyParser *p, HyFunction *function, bool is_lambda);

/* Records that the current scope binds a name. */
void hy_bind_name(HyParser *p, const char *name, HyBinding binding);
/* Refuses what cannot be assigned to, and binds the names in the rest. `value` is NULL if it is not one expression. */
void hy_bind_target(HyParser *p, const HyNode *target, const HyNode *value);
/* Records that a statement may change the object in place, as `sizes.append(3)` or `sizes[0] = 3` does. */
void hy_note_edit(HyParser *p, const HyNode *object);
void hy_parse_import(HyParser *p);
bool hy_is_kernel_decorator(const HyParser *p, const HyNode *decorator);

#endif
