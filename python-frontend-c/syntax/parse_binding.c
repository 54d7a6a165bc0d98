/* The syntax that binds names: targets, parameters and imports. */
#include "python-frontend-c/syntax/parser.h"

#include <string.h>

static void add_binding(HyArena *arena, HyFunction *scope, const char *name, HyBinding binding) {
  binding.earlier = hy_map_get(&scope->bindings, name);
  hy_map_put(arena, &scope->bindings, name, hy_copy(arena, &binding, sizeof binding));
}

void hy_bind_name(HyParser *p, const char *name, HyBinding binding) {
  if (p->in_main_guard && hy_map_get(&p->scope->bindings, name))
    return;
  if (binding.kind == HY_BINDING_VALUE && (p->is_conditional || !binding.value))
    binding.kind = HY_BINDING_OPAQUE;
  binding.offset = p->previous_end;
  add_binding(p->arena, p->scope, name, binding);
}

void hy_note_edit(HyParser *p, const HyNode *object) {
  while (object->kind == HY_NODE_SUBSCRIPT)
    object = object->a;
  const HyBinding *binding = object->kind == HY_NODE_NAME ? hy_map_get(&p->scope->bindings, object->text) : NULL;
  if (binding && binding->kind == HY_BINDING_VALUE && !p->in_main_guard)
    hy_bind_name(p, object->text, (HyBinding){.kind = HY_BINDING_OPAQUE, .is_edit = true});
}

static void bind_part(HyParser *p, const HyNode *part, const HyBinding *binding) {
  switch (part->kind) {
  case HY_NODE_NAME:
    hy_bind_name(p, part->text, *binding);
    break;
  case HY_NODE_TUPLE:
  case HY_NODE_STARRED:
    for (const HyNode *item = part->a; item; item = item->next)
      bind_part(p, item, binding);
    break;
  case HY_NODE_SUBSCRIPT:
    hy_note_edit(p, part->a);
    break;
  case HY_NODE_ATTRIBUTE:
    break;
  default:
    hy_syntax_error(&p->lexer, part->start, part->end, "cannot assign to this expression");
  }
}

void hy_bind_target(HyParser *p, const HyNode *target, const HyNode *value) {
  bool is_update = value && value->kind == HY_NODE_BINARY && value->a == target;
  bind_part(p, target,
            &(HyBinding){.kind = HY_BINDING_VALUE, .is_update = is_update, .target = target, .value = value});
}

/* parameter: NAME [":" item] ["=" expression] */
static void parse_parameter(HyParser *p, HyFunction *function, bool is_lambda, bool keyword_only) {
  HyNode *name = hy_parse_name(p);
  if (hy_map_get(&function->bindings, name->text))
    hy_syntax_error(&p->lexer, name->start, name->end, "duplicate parameter '%s'", name->text);
  add_binding(p->arena, function, name->text, (HyBinding){.kind = HY_BINDING_OPAQUE});
  if (!is_lambda && hy_accept_token(p, ":")) {
    hy_parse_item(p);
    name->end = p->previous_end;
  }
  HyNode *value = hy_accept_token(p, "=") ? hy_parse_expression(p) : NULL;
  int count = function->parameters.count;
  if (!value && !keyword_only && count && function->parameters.items[count - 1].default_value)
    hy_syntax_error(&p->lexer, name->start, name->end, "a parameter without a default follows one with a default");
  HyParameter shown = {.name = name->text, .has_default = value != NULL, .keyword_only = keyword_only};
  HY_PUSH(p->arena, &function->parameters, (HyDeclaredParameter){shown, name, value});
}

/* parameters: (("/" | "*" [parameter] | "**" parameter | parameter) [","])* */
void hy_parse_parameters(HyParser *p, HyFunction *function, bool is_lambda) {
  const char *closer = is_lambda ? ":" : ")";
  bool keyword_only = false;
  bool had_slash = false;
  while (!hy_at_token(p, closer)) {
    int start = p->token.start;
    if (!had_slash && hy_accept_token(p, "/")) {
      had_slash = true;
      HY_EACH (parameter, function->parameters)
        parameter->shown.positional_only = true;
    } else if (hy_accept_token(p, "*") || hy_accept_token(p, "**")) {
      keyword_only = true;
      if (!hy_at_token(p, ",")) {
        parse_parameter(p, function, is_lambda, true);
        function->unsupported = hy_unsupported_node(p, start, "'*' and '**' parameters");
      }
    } else {
      parse_parameter(p, function, is_lambda, keyword_only);
    }
    if (!hy_accept_token(p, ","))
      break;
  }
  hy_expect_token(p, closer);
}

/* Modules whose functions, dtypes and constants mean our intrinsics of the same names. */
static bool is_library(const char *package) {
  static const char *const libraries[] = {"math",      "cmath",     "numba", "numpy",   "hybrid",
                                          "ml_dtypes", "mindspore", "torch", "builtins"};
  for (int i = 0; i < HY_COUNT(libraries); i++)
    if (strcmp(package, libraries[i]) == 0)
      return true;
  return false;
}

/* module: NAME ("." NAME)*. Gives the first name. */
static const char *parse_module_name(HyParser *p) {
  const char *package = hy_parse_name(p)->text;
  while (hy_accept_token(p, "."))
    hy_parse_name(p);
  return package;
}

/* from: "from" "."* [module] "import" ("*" | ["("] (NAME ["as" NAME] [","])+ [")"]), after its first word */
static void parse_from(HyParser *p) {
  bool is_relative = false;
  while (hy_accept_token(p, ".") || hy_accept_token(p, "..."))
    is_relative = true;
  const char *package = is_relative && hy_at_token(p, "import") ? "" : parse_module_name(p);
  bool is_known = is_library(package) && !is_relative;
  hy_expect_token(p, "import");
  if (hy_accept_token(p, "*")) {
    p->scope->imports_whole_library |= is_known;
    return;
  }
  bool is_bracketed = hy_accept_token(p, "(");
  do {
    const char *member = hy_parse_name(p)->text;
    const char *name = hy_accept_token(p, "as") ? hy_parse_name(p)->text : member;
    hy_bind_name(
        p, name,
        (HyBinding){.kind = is_known ? HY_BINDING_MEMBER : HY_BINDING_OPAQUE, .package = package, .member = member});
  } while (hy_accept_token(p, ",") && !hy_at_token(p, ")"));
  if (is_bracketed)
    hy_expect_token(p, ")");
}

/* import: from | "import" module ["as" NAME] ("," module ["as" NAME])* */
void hy_parse_import(HyParser *p) {
  if (hy_accept_token(p, "from")) {
    parse_from(p);
    return;
  }
  hy_expect_token(p, "import");
  do {
    const char *package = parse_module_name(p);
    const char *name = hy_accept_token(p, "as") ? hy_parse_name(p)->text : package;
    hy_bind_name(p, name,
                 (HyBinding){.kind = is_library(package) ? HY_BINDING_LIBRARY : HY_BINDING_OPAQUE, .package = package});
  } while (hy_accept_token(p, ","));
}

static bool names_decorator(const char *name) {
  return strcmp(name, "kernel") == 0 || strcmp(name, "ms_kernel") == 0;
}

bool hy_is_kernel_decorator(const HyParser *p, const HyNode *decorator) {
  enum { MOST_ALIASES = 16 };
  for (int step = 0; step < MOST_ALIASES; step++) {
    while (decorator->kind == HY_NODE_CALL)
      decorator = decorator->a;
    if (decorator->kind != HY_NODE_NAME && decorator->kind != HY_NODE_ATTRIBUTE)
      return false;
    if (names_decorator(decorator->text))
      return true;
    const HyBinding *alias = NULL;
    for (const HyFunction *scope = p->scope; scope && !alias && decorator->kind == HY_NODE_NAME; scope = scope->parent)
      alias = hy_map_get(&scope->bindings, decorator->text);
    if (!alias || alias->kind != HY_BINDING_VALUE)
      return alias && alias->member && names_decorator(alias->member);
    decorator = alias->value;
  }
  return false;
}
