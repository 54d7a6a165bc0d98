/* Calls: matching arguments to parameters, and inlining helpers. */
#include "python-frontend-c/emit/emitter.h"

#include <string.h>

HyObject hy_evaluate_callee(HyEmitter *e, const HyNode *node) {
  if (node->kind != HY_NODE_NAME || hy_is_local(e, node->text))
    return hy_evaluate(e, node);
  HyObject callee = hy_read_outside(e, node, true);
  callee.node = node;
  callee.source = e->pass.frame->function->source;
  return callee;
}

/* What a call is matched against. */
typedef struct Parameters {
  const char *function;
  const HyParameter *items;
  int count;
} Parameters;

typedef struct Match {
  HyObject value;
  bool is_given;
} Match;

static bool match_keyword(HyEmitter *e, const Parameters *parameters, const HyNode *keyword, Match *matches) {
  HyObject value = hy_evaluate(e, keyword->a);
  HySpelling spelling = {.name = keyword->text};
  for (int i = 0; i < parameters->count; i++) {
    if (parameters->items[i].positional_only || strcmp(parameters->items[i].name, keyword->text) != 0)
      continue;
    if (matches[i].is_given)
      value = hy_refuse_type(e, keyword, "%s() is given '%s' twice", parameters->function, keyword->text);
    matches[i] = (Match){value, true};
    return !hy_failed(value);
  }
  for (int i = 0; i < parameters->count; i++)
    if (!parameters->items[i].positional_only)
      hy_consider_spelling(&spelling, parameters->items[i].name);
  hy_refuse_type(e, keyword, "%s() has no keyword '%s'%s", parameters->function, keyword->text,
                 hy_spelling_hint(&e->pass.arena, &spelling));
  return false;
}

/* False if one of them failed. */
static bool evaluate_positional(HyEmitter *e, const HyNode *call, HyObjects *values) {
  for (const HyNode *argument = call->b; argument; argument = argument->next)
    if (argument->kind != HY_NODE_KEYWORD)
      hy_evaluate_into(e, argument, values);
  HY_EACH (value, *values)
    if (hy_failed(*value))
      return false;
  return true;
}

static void refuse_count(HyEmitter *e, const char *function, int least, int most, int given) {
  const char *bound = given < least ? "at least " : "at most ";
  int count = given < least ? least : most;
  hy_refuse_type(e, NULL, "%s() takes %s%d argument%s, but %d %s given", function, least == most ? "" : bound, count,
                 count == 1 ? "" : "s", given, given == 1 ? "is" : "are");
}

/* NULL after an error. */
static Match *match_arguments(HyEmitter *e, const Parameters *parameters, const HyNode *call) {
  HyObjects values = {0};
  if (!evaluate_positional(e, call, &values))
    return NULL;
  int least = 0;
  int most = 0;
  for (; most < parameters->count && !parameters->items[most].keyword_only; most++)
    least += !parameters->items[most].has_default;
  if (values.count > most) {
    refuse_count(e, parameters->function, least, most, values.count);
    return NULL;
  }
  Match *matches = HY_NEW(&e->pass.arena, Match, parameters->count);
  for (int i = 0; i < values.count; i++)
    matches[i] = (Match){values.items[i], true};
  for (const HyNode *argument = call->b; argument; argument = argument->next)
    if (argument->kind == HY_NODE_KEYWORD &&
        !(hy_spend(e, parameters->count / 16) && match_keyword(e, parameters, argument, matches)))
      return NULL;
  for (int i = 0; i < parameters->count; i++) {
    if (!matches[i].is_given && !parameters->items[i].has_default) {
      hy_refuse_type(e, NULL, "%s() is missing the argument '%s'", parameters->function, parameters->items[i].name);
      return NULL;
    }
  }
  return matches;
}

static bool keyword_arguments(HyEmitter *e, const HyIntrinsic *intrinsic, const HyNode *call, HyObjects *arguments) {
  HyParameter *items = HY_NEW(&e->pass.arena, HyParameter, intrinsic->most);
  for (int i = 0; i < intrinsic->most; i++)
    items[i] = (HyParameter){.name = intrinsic->keywords[i], .has_default = i >= intrinsic->least};
  const Match *matches = match_arguments(e, &(Parameters){intrinsic->name, items, intrinsic->most}, call);
  for (int i = 0; matches && i < intrinsic->most; i++)
    HY_PUSH(&e->pass.arena, arguments, matches[i].is_given ? matches[i].value : HY_NONE);
  return matches;
}

bool hy_intrinsic_arguments(HyEmitter *e, const HyIntrinsic *intrinsic, const HyNode *call, HyObjects *arguments) {
  if (intrinsic->keywords)
    return keyword_arguments(e, intrinsic, call, arguments);
  if (!evaluate_positional(e, call, arguments))
    return false;
  for (const HyNode *argument = call->b; argument; argument = argument->next) {
    if (argument->kind == HY_NODE_KEYWORD) {
      hy_refuse_type(e, argument, "%s() takes no keywords", intrinsic->name);
      return false;
    }
  }
  bool fits = arguments->count >= intrinsic->least && arguments->count <= intrinsic->most;
  if (!fits)
    refuse_count(e, intrinsic->name, intrinsic->least, intrinsic->most, arguments->count);
  return fits;
}

static HyObject call_intrinsic(HyEmitter *e, const HyIntrinsic *intrinsic, const HyNode *call) {
  if (intrinsic->use != HY_FOR_VALUE)
    return hy_refuse(e, NULL, "%s() can stand only in a '%s' statement", intrinsic->name,
                     intrinsic->use == HY_FOR_LOOP ? "for" : "with");
  HyObjects arguments = {0};
  if (!hy_intrinsic_arguments(e, intrinsic, call, &arguments))
    return HY_FAILED;
  return intrinsic->call(e, intrinsic, arguments.items, arguments.count);
}

static HyObject call_dtype(HyEmitter *e, HyDtype dtype, const HyNode *call) {
  HyObjects arguments = {0};
  if (!hy_intrinsic_arguments(e, &(HyIntrinsic){hy_dtype_name(dtype), NULL, 1, 1}, call, &arguments))
    return HY_FAILED;
  return hy_explicit_cast(e, arguments.items[0], hy_typed(dtype));
}

HyObject hy_run_function(HyEmitter *e, const HyObject *arguments) {
  const HyFunction *function = e->pass.frame->function;
  if (function->unsupported)
    return hy_evaluate(e, function->unsupported);
  HyScope scope;
  hy_enter_scope(e, &scope, NULL);
  for (int i = 0; i < function->parameters.count; i++) {
    HyObject argument = hy_without_literals(e, arguments[i]);
    e->pass.node = argument.node = function->parameters.items[i].node;
    argument.source = function->source;

    hy_assign_variable(e, argument.node, argument);
  }
  HyExit exit = {HY_FALLS_THROUGH};
  hy_run_statements(e, function->body, &exit);
  hy_leave_scope(e);
  if (e->pass.frame->has_skipped_code)
    return HY_FAILED;
  if (exit.how == HY_MAY_RETURN && exit.result.kind != HY_OBJECT_NONE && !hy_failed(exit.result))
    return hy_refuse_type(e, function->name, "'%s' returns %s on some paths and nothing on others",
                          hy_function_name(function), hy_describe_object(&e->pass.arena, &exit.result));
  return exit.how == HY_FALLS_THROUGH ? HY_NONE : exit.result;
}

/* NULL after an error. */
static HyObject *helper_arguments(HyEmitter *e, const HyConstant *helper, const HyNode *call) {
  int count = hy_parameter_count(helper->function);
  HyParameter *items = HY_NEW(&e->pass.arena, HyParameter, count);
  for (int i = 0; i < count; i++)
    items[i] = hy_parameter(helper->function, i);
  const Match *matches = match_arguments(e, &(Parameters){hy_function_name(helper->function), items, count}, call);
  if (!matches || !hy_spend(e, count))
    return NULL;
  HyObject *arguments = HY_NEW(&e->pass.arena, HyObject, count);
  for (int i = 0; i < count; i++)
    arguments[i] = matches[i].is_given ? matches[i].value : hy_default_value(e, helper, i);
  return arguments;
}

/* The same text counts as the same function, since a resolver may have parsed it twice. */
static bool is_running(const HyEmitter *e, const HyConstant *helper) {
  const HyFunction *function = helper->function;
  for (const HyFrame *frame = e->pass.frame; frame; frame = frame->caller) {
    const HyFunction *running = frame->function;
    if (!frame->host_offset && frame->outside_scope == helper->scope &&
        (running == function || (running->source != function->source && running->offset == function->offset &&
                                 strcmp(running->source->text, function->source->text) == 0)))
      return true;
  }
  return false;
}

static HyObject refuse_recursion(HyEmitter *e, const char *name) {
  HyObject intrinsic;
  bool hides = hy_find_intrinsic(name, false, &intrinsic);
  return hy_refuse(e, NULL, "this call of '%s' is recursive, and a kernel cannot recurse%s", name,
                   hides ? "; to call the built-in of that name, rename the function" : "");
}

static HyObject call_helper(HyEmitter *e, const HyConstant *helper, const HyNode *call) {
  HyPassState *pass = &e->pass;
  const HyFunction *function = helper->function;
  if (is_running(e, helper))
    return refuse_recursion(e, hy_function_name(function));
  if (pass->frame->call_depth == HY_MAX_NESTING)
    return hy_give_up(e, NULL, "calls are nested deeper than the limit of 100; a kernel cannot recurse");
  const HyObject *arguments = function->unsupported ? NULL : helper_arguments(e, helper, call);
  if (!arguments && !function->unsupported)
    return HY_FAILED;
  HyFrame frame = {.function = function,
                   .outside_scope = helper->scope,
                   .loop_depth = pass->loop_depth,
                   .call_depth = pass->frame->call_depth + 1,
                   .call = call,
                   .call_location = hy_node_location(e, call),
                   .caller = pass->frame};
  HyPath *path = pass->path;
  const char *tensor_name = pass->tensor_name;
  pass->path = hy_child_path(e, call, -1);
  pass->frame = &frame;
  pass->located_node = NULL;
  HyObject result = hy_run_function(e, arguments);
  pass->frame = frame.caller;
  pass->path = path;
  pass->node = call;
  pass->tensor_name = tensor_name;
  pass->first_half = HY_FAILED;
  if (frame.chooses_result)
    hy_report_types(e, HY_SITE_RESULT, call, &result);

  return result;
}

HyObject hy_evaluate_call(HyEmitter *e, const HyNode *call) {
  HyObject callee = hy_evaluate_callee(e, call->a);
  if (callee.kind == HY_OBJECT_INTRINSIC)
    return call_intrinsic(e, callee.intrinsic, call);
  if (callee.kind == HY_OBJECT_DTYPE)
    return call_dtype(e, callee.type.dtype, call);
  if (callee.kind == HY_OBJECT_OUTSIDE && callee.outside->kind == HY_CONSTANT_FUNCTION)
    return call_helper(e, callee.outside, call);
  hy_refuse_object(e, &callee, "a function");
  evaluate_positional(e, call, &(HyObjects){0});
  return HY_FAILED;
}
