/* Calls: matching arguments to parameters, and inlining helpers. */
#include "python-frontend-c/arrays/array.h"

#include <string.h>

static HyCallee evaluate_method(HyEmitter *e, const HyNode *node) {
  HyObject owner = hy_evaluate(e, node->a), method;
  const HyNode *outer = e->pass.node;
  HyCallee callee = {0};
  e->pass.node = node;
  bool has_methods = owner.kind == HY_OBJECT_TENSOR || hy_is_scalar(&owner);
  if (has_methods && hy_find_intrinsic(node->text, true, &method) && method.kind == HY_OBJECT_INTRINSIC &&
      method.intrinsic->is_method)
    callee = (HyCallee){hy_subset_refuses_attribute(e, &owner, node->text) ? HY_FAILED : method,
                        hy_copy(&e->pass.arena, &owner, sizeof owner)};
  else
    callee.function = hy_from_node(e, hy_attribute_of(e, owner, node), node);
  e->pass.node = outer;
  return callee;
}

HyCallee hy_evaluate_callee(HyEmitter *e, const HyNode *node) {
  if (node->kind == HY_NODE_ATTRIBUTE)
    return evaluate_method(e, node);
  if (node->kind != HY_NODE_NAME || hy_is_local(e, node->text))
    return (HyCallee){hy_evaluate(e, node)};
  return (HyCallee){hy_from_node(e, hy_read_outside(e, node, true), node)};
}

/* What a call is matched against. */
typedef struct Parameters {
  const char *function;
  const HyParameter *items;
  int count;
  bool takes_out; /* The keyword `out` is not one of them, and is left to the caller. */
} Parameters;

static bool is_out(const HyNode *argument) {
  return argument->kind == HY_NODE_KEYWORD && strcmp(argument->text, "out") == 0;
}

static const char *advice_on(HyEmitter *e, const HyNode *keyword) {
  return hy_advice_for(hy_format(&e->pass.arena, "%s=", keyword->text));
}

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
  const char *hint = hy_spelling_hint(&e->pass.arena, &spelling);
  hy_refuse_type(e, keyword, "%s() has no keyword '%s'%s", parameters->function, keyword->text,
                 *hint ? hint : advice_on(e, keyword));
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
static Match *match_arguments(HyEmitter *e, const Parameters *parameters, const HyNode *call, HyObjects values) {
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
    if (argument->kind == HY_NODE_KEYWORD && !(parameters->takes_out && is_out(argument)) &&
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
  const Match *matches =
      match_arguments(e, &(Parameters){intrinsic->name, items, intrinsic->most, true}, call, *arguments);
  *arguments = (HyObjects){0};
  for (int i = 0; matches && i < intrinsic->most; i++)
    HY_PUSH(&e->pass.arena, arguments, matches[i].is_given ? matches[i].value : HY_NONE);
  return matches;
}

/* Matches those that are evaluated already, and the call's keywords. */
static bool match_intrinsic(HyEmitter *e, const HyIntrinsic *intrinsic, const HyNode *call, HyObjects *arguments) {
  if (intrinsic->keywords)
    return keyword_arguments(e, intrinsic, call, arguments);
  for (const HyNode *argument = call->b; argument; argument = argument->next) {
    if (argument->kind == HY_NODE_KEYWORD && !(intrinsic->is_elementwise && is_out(argument))) {
      hy_refuse_type(e, argument, "%s() takes no keywords%s", intrinsic->name,
                     intrinsic->is_elementwise ? " but 'out'; for others, write np.where or .astype()"
                                               : advice_on(e, argument));
      return false;
    }
  }
  bool fits = arguments->count >= intrinsic->least && arguments->count <= intrinsic->most;
  if (!fits)
    refuse_count(e, intrinsic->name, intrinsic->least, intrinsic->most, arguments->count);
  return fits;
}

bool hy_intrinsic_arguments(HyEmitter *e, const HyIntrinsic *intrinsic, const HyNode *call, HyObjects *arguments) {
  return evaluate_positional(e, call, arguments) && match_intrinsic(e, intrinsic, call, arguments);
}

HyObject hy_apply_to_numbers(HyEmitter *e, const HyIntrinsic *intrinsic, const HyObject *arguments, int count) {
  HyObject result;
  if (count == 1 && arguments[0].kind == HY_OBJECT_COMPLEX &&
      hy_complex_function(e, intrinsic->name, arguments[0], &result))
    return result;
  return intrinsic->call(e, intrinsic, arguments, count);
}

HyObject hy_apply_intrinsic(HyEmitter *e, const HyIntrinsic *intrinsic, const HyObject *arguments, int count) {
  for (int i = 0; i < count; i++)
    if (hy_failed(arguments[i]))
      return HY_FAILED;
  for (int i = 0; i < count && intrinsic->is_elementwise; i++)
    if (hy_is_array(&arguments[i]))
      return hy_map(e, intrinsic, arguments, count);
  return (intrinsic->is_elementwise ? hy_apply_to_numbers : intrinsic->call)(e, intrinsic, arguments, count);
}

HyObject hy_call_library(HyEmitter *e, const char *name, const HyObject *arguments, int count) {
  HyObject function;
  bool is_found = hy_find_intrinsic(name, true, &function);
  HY_ASSERT(is_found);
  int padded = function.intrinsic->keywords ? function.intrinsic->most : count;
  HyObject *all = HY_NEW(&e->pass.arena, HyObject, padded);
  for (int i = 0; i < padded; i++)
    all[i] = i < count ? arguments[i] : HY_NONE;
  return hy_apply_intrinsic(e, function.intrinsic, all, padded);
}

/* `x.reshape(2, 3)` is `np.reshape(x, (2, 3))`. */
static void pack_sizes(HyEmitter *e, const HyIntrinsic *method, HyObjects *arguments) {
  if (arguments->count <= 2 || (strcmp(method->name, "reshape") != 0 && strcmp(method->name, "transpose") != 0))
    return;
  int count = arguments->count - 1;
  arguments->items[1] =
      hy_make_tuple(e, hy_copy(&e->pass.arena, arguments->items + 1, sizeof(HyObject) * (size_t)count), count);
  arguments->count = 2;
}

/* The array that the result goes to, by keyword or as one argument more; or None. */
static HyObject take_out(HyEmitter *e, const HyIntrinsic *intrinsic, const HyNode *call, HyObjects *arguments) {
  for (const HyNode *argument = call->b; argument; argument = argument->next)
    if (is_out(argument))
      return hy_evaluate(e, argument->a);
  bool is_last = intrinsic->is_elementwise && !intrinsic->keywords && arguments->count == intrinsic->least + 1 &&
                 hy_is_array(&arguments->items[intrinsic->least]);
  return is_last ? arguments->items[--arguments->count] : HY_NONE;
}

static HyObject call_intrinsic(HyEmitter *e, const HyIntrinsic *intrinsic, const HyObject *receiver,
                               const HyNode *call) {
  if (intrinsic->use != HY_FOR_VALUE)
    return hy_refuse(e, NULL, "%s() can stand only in a '%s' statement", intrinsic->name,
                     intrinsic->use == HY_FOR_LOOP ? "for" : "with");
  HyObjects arguments = {0};
  if (receiver)
    HY_PUSH(&e->pass.arena, &arguments, *receiver);
  if (!evaluate_positional(e, call, &arguments))
    return HY_FAILED;
  if (receiver)
    pack_sizes(e, intrinsic, &arguments);
  HyObject out = take_out(e, intrinsic, call, &arguments);
  if (!match_intrinsic(e, intrinsic, call, &arguments))
    return HY_FAILED;
  HyObject result = hy_apply_intrinsic(e, intrinsic, arguments.items, arguments.count);
  if (out.kind == HY_OBJECT_NONE || hy_failed(result))
    return result;
  if (out.kind != HY_OBJECT_TENSOR || out.tensor->mask)
    return hy_refuse_object(e, &out, "an array to store to");
  hy_store_array(e, out.tensor, result);
  return out;
}

HY_INTRINSIC(cast_to_dtype) {
  return hy_cast_scalar(e, arguments[0], (HyDtype)self->variant);
}

static HyObject call_dtype(HyEmitter *e, HyDtype dtype, const HyNode *call) {
  HyIntrinsic cast = {hy_dtype_name(dtype), cast_to_dtype, 1, 1, .is_elementwise = true, .variant = dtype};
  return call_intrinsic(e, &cast, NULL, call);
}

HyObject hy_run_function(HyEmitter *e, const HyObject *arguments) {
  const HyFunction *function = e->pass.frame->function;
  if (function->unsupported)
    return hy_evaluate(e, function->unsupported);
  HyScope scope;
  e->pass.frame->slot = hy_path_slot(e, e->pass.path, function, sizeof(HyCallSlot));
  hy_enter_scope(e, &scope, NULL);
  for (int i = 0; i < function->parameters.count; i++) {
    HyObject argument = hy_without_literals(e, arguments[i]);
    e->pass.node = argument.node = function->parameters.items[i].node;
    argument.source = function->source;

    hy_assign_variable(e, argument.node, argument);
  }
  HyExit exit = {HY_FALLS_THROUGH};
  hy_run_statements(e, function->body, &exit);
  e->pass.node = function->name;
  HyObject result = e->pass.frame->has_skipped_code ? HY_FAILED : hy_function_result(e, &exit);
  hy_leave_scope(e);
  return result;
}

/* NULL after an error. */
static HyObject *helper_arguments(HyEmitter *e, const HyConstant *helper, const HyNode *call) {
  int count = hy_parameter_count(helper->function);
  HyParameter *items = HY_NEW(&e->pass.arena, HyParameter, count);
  for (int i = 0; i < count; i++)
    items[i] = hy_parameter(helper->function, i);
  HyObjects values = {0};
  if (!evaluate_positional(e, call, &values))
    return NULL;
  const Match *matches =
      match_arguments(e, &(Parameters){hy_function_name(helper->function), items, count}, call, values);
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
                   hides ? "; to call the built-in of that name, rename the function"
                         : "; write a 'while' loop, with an array for a stack");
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

HyObject hy_call(HyEmitter *e, HyCallee method, const HyNode *call) {
  HyObject callee = method.function;
  if (callee.kind == HY_OBJECT_INTRINSIC)
    return call_intrinsic(e, callee.intrinsic, method.receiver, call);
  if (callee.kind == HY_OBJECT_DTYPE)
    return call_dtype(e, callee.type.dtype, call);
  if (callee.kind == HY_OBJECT_OUTSIDE && callee.outside->kind == HY_CONSTANT_FUNCTION)
    return call_helper(e, callee.outside, call);
  hy_refuse_object(e, &callee, "a function");
  evaluate_positional(e, call, &(HyObjects){0});
  return HY_FAILED;
}
