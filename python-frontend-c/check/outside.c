/* Names from outside a function. The resolver is asked first, then the file, then the built-ins. */
#include "python-frontend-c/emit/emitter.h"

#include <string.h>

static const HyConstant host_value = {.kind = HY_CONSTANT_UNSUPPORTED,
                                      .text = "computed by host code, which is not run"};

static HyObject outside_object(const HyConstant *constant) {
  return (HyObject){.kind = HY_OBJECT_OUTSIDE, .outside = constant};
}

static HyObject new_outside(HyEmitter *e, HyConstant constant) {
  return outside_object(hy_copy(&e->pass.arena, &constant, sizeof constant));
}

static HyObject library_named(HyEmitter *e, const char *name) {
  return new_outside(e, (HyConstant){.kind = HY_CONSTANT_LIBRARY, .text = name});
}

static bool is_named(const char *text, const char *name) {
  return text && strcmp(text, name) == 0;
}

/* A library's own version comes first. `owner` may be NULL. */
static HyObject library_member(HyEmitter *e, const char *owner, const char *name) {
  HyObject member;
  if (owner && hy_find_intrinsic(hy_format(&e->pass.arena, "%s.%s", owner, name), true, &member))
    return member;
  if (!is_named(owner, "random") && hy_find_intrinsic(name, !is_named(owner, "builtins"), &member))
    return member;
  if (is_named(name, "lang") || is_named(name, "ops") || is_named(name, "random"))
    return library_named(e, name);
  const char *text = hy_format(&e->pass.arena, "a library's '%s', which kernels do not have", name);
  return new_outside(e, (HyConstant){.kind = HY_CONSTANT_UNSUPPORTED, .text = text});
}

static HyObject intrinsic_named(HyEmitter *e, const char *name) {
  const char *dot = strchr(name, '.');
  return library_member(e, dot ? hy_copy_text(&e->pass.arena, name, (size_t)(dot - name)) : NULL, dot ? dot + 1 : name);
}

HyObject hy_constant_object(HyEmitter *e, const HyConstant *constant) {
  switch (constant->kind) {
  case HY_CONSTANT_NONE:
    return HY_NONE;
  case HY_CONSTANT_BOOL:
    return hy_weak_bool(constant->integer);
  case HY_CONSTANT_INT:
    return hy_weak_int(constant->integer);
  case HY_CONSTANT_BIG_INT:
    return hy_integer_from_digits(e, constant->text, 16);
  case HY_CONSTANT_FLOAT:
    return hy_real_object(HY_WEAK_FLOAT, constant->real);
  case HY_CONSTANT_SCALAR:
    return hy_dtype_is_float(constant->dtype) ? hy_real_object(hy_typed(constant->dtype), constant->real)
                                              : hy_integer_object(hy_typed(constant->dtype), constant->integer);
  case HY_CONSTANT_STRING:
    return (HyObject){.kind = HY_OBJECT_STRING, .text = constant->text};
  case HY_CONSTANT_DTYPE:
    return hy_dtype_object(constant->dtype);
  case HY_CONSTANT_TUPLE: {
    if (!hy_spend(e, constant->count))
      return HY_FAILED;
    HyObject *items = HY_NEW(&e->pass.arena, HyObject, constant->count);
    for (int i = 0; i < constant->count; i++)
      items[i] = hy_constant_object(e, &constant->items[i]);
    return hy_make_tuple(e, items, constant->count);
  }
  case HY_CONSTANT_INTRINSIC:
    return intrinsic_named(e, constant->text);
  case HY_CONSTANT_PARAMETER: {
    const HyObject *argument = hy_kernel_argument(e, constant->text);
    return argument ? *argument : outside_object(&host_value);
  }
  default:
    return outside_object(constant);
  }
}

typedef struct Answer {
  bool is_found;
  HyConstant constant;
  int pass; /* The one that `object` was made in. */
  HyObject object;
} Answer;

static bool ask_resolver(HyEmitter *e, void *scope, const char *name, HyObject *object) {
  const HyResolver *resolver = &e->request->resolver;
  if (!resolver->resolve || !scope)
    return false;
  HyMap *answers = hy_map_get(&e->resolved, scope);
  if (!answers) {
    answers = HY_NEW(&e->arena, HyMap, 1);
    hy_map_put(&e->arena, &e->resolved, scope, answers);
  }
  name = hy_intern(&e->arena, &e->names, name, strlen(name));
  Answer *answer = hy_map_get(answers, name);
  if (!answer) {
    answer = HY_NEW(&e->arena, Answer, 1);
    answer->is_found = resolver->resolve(resolver->user, scope, name, &e->arena, &answer->constant);
    hy_map_put(&e->arena, answers, name, answer);
  }
  if (answer->is_found && answer->pass != e->pass_number)
    answer->object = hy_constant_object(e, &answer->constant);
  answer->pass = e->pass_number;
  *object = answer->object;
  return answer->is_found;
}

/* Evaluates an expression of host code as it stood at `offset`. Whatever is not a constant is left opaque, quietly. */
static HyObject evaluate_host(HyEmitter *e, const HyFunction *scope, void *outside_scope, const HyNode *node,
                              int offset) {
  HyPassState *pass = &e->pass;
  HyObject *known = hy_map_get(&pass->host_values, node);
  if (known)
    return *known;
  known = HY_NEW(&pass->arena, HyObject, 1);
  *known = outside_object(&host_value);
  hy_map_put(&pass->arena, &pass->host_values, node, known);
  HyFrame frame = {.function = scope, .outside_scope = outside_scope, .host_offset = offset, .caller = pass->frame};
  HyPath *path = pass->path;
  HyArm *scratch = HY_NEW(&pass->arena, HyArm, 1);
  hy_open_arm(e, scratch);
  pass->frame = &frame;
  pass->path = hy_child_path(e, node, -1);
  pass->quiet++;
  hy_close_arm(e, scratch, hy_evaluate(e, node));
  pass->quiet--;
  pass->path = path;
  pass->frame = frame.caller;
  if (scratch->is_pure && !hy_failed(scratch->value) && hy_is_constant_object(&scratch->value))
    *known = hy_without_literals(e, scratch->value);
  pass->effects = scratch->effects;
  hy_discard_arm(e, scratch);
  return *known;
}

/* The part of `value` that an assignment to `target` gives the name. */
static bool find_part(const HyNode *target, const char *name, const HyObject *value, HyObject *part) {
  if (target->kind == HY_NODE_NAME && target->text == name) {
    *part = *value;
    return true;
  }
  if (target->kind != HY_NODE_TUPLE || value->kind != HY_OBJECT_TUPLE || value->count != hy_list_length(target->a))
    return false;
  bool is_found = false;
  const HyObject *item = value->items;
  for (const HyNode *inner = target->a; inner; inner = inner->next)
    is_found |= find_part(inner, name, item++, part);
  return is_found;
}

static HyObject binding_value(HyEmitter *e, const HyFunction *scope, const HyBinding *binding, const char *name) {
  void *outside_scope = e->pass.frame->outside_scope;
  HyObject value = outside_object(&host_value);
  switch (binding->kind) {
  case HY_BINDING_FUNCTION:
    return new_outside(e, (HyConstant){HY_CONSTANT_FUNCTION, .function = binding->function, .scope = outside_scope});
  case HY_BINDING_LIBRARY:
    return library_named(e, binding->package);
  case HY_BINDING_MEMBER:
    return library_member(e, binding->package, binding->member);
  case HY_BINDING_VALUE: {
    HyObject whole = evaluate_host(e, scope, outside_scope, binding->value, binding->offset);
    find_part(binding->target, name, &whole, &value);
    return value;
  }
  default:
    return value;
  }
}

static bool read_from_file(HyEmitter *e, const char *name, HyObject *object) {
  const HyFrame *frame = e->pass.frame;
  for (const HyFunction *scope = frame->function; scope; scope = scope->parent) {
    bool is_own = scope == frame->function;
    if (is_own ? !frame->host_offset : scope->is_class)
      continue;
    const HyBinding *binding = hy_map_get(&scope->bindings, name);
    while (binding && is_own && binding->offset >= frame->host_offset && hy_spend(e, 1))
      binding = binding->earlier;
    if (binding && !e->pass.is_stopped) {
      *object = binding_value(e, scope, binding, name);
      return true;
    }
    if (scope->imports_whole_library && hy_find_intrinsic(name, true, object))
      return true;
  }
  return false;
}

static HyObject refuse_unknown(HyEmitter *e, const HyNode *name, bool is_called) {
  HySpelling spelling = {.name = name->text};
  if (hy_is_reporting(e, name)) {
    hy_consider_intrinsics(&spelling, false);
    for (const HyFunction *scope = e->pass.frame->function; scope; scope = scope->parent)
      for (size_t i = 0; i < scope->bindings.capacity; i++)
        if (scope->bindings.entries[i].key)
          hy_consider_spelling(&spelling, scope->bindings.entries[i].key);
  }
  const char *hint = hy_spelling_hint(&e->pass.arena, &spelling);
  hint = is_called && *hy_advice_for(name->text) ? hy_advice_for(name->text) : hint;
  return hy_refuse(e, name, "unknown %s '%s'%s", is_called ? "function" : "name", name->text, hint);
}

/* Host code may well use a built-in's name for something else, such as a `grid` of its own. */
static bool yields_to_intrinsic(const HyObject *object, bool is_called) {
  if (object->kind == HY_OBJECT_OUTSIDE)
    return is_called ? object->outside->kind != HY_CONSTANT_FUNCTION : object->outside->kind == HY_CONSTANT_UNSUPPORTED;
  return is_called && object->kind != HY_OBJECT_INTRINSIC && object->kind != HY_OBJECT_DTYPE;
}

HyObject hy_read_outside(HyEmitter *e, const HyNode *name, bool is_called) {
  HyObject object = HY_FAILED;
  bool is_found =
      ask_resolver(e, e->pass.frame->outside_scope, name->text, &object) || read_from_file(e, name->text, &object);
  if (!is_found || yields_to_intrinsic(&object, is_called))
    is_found |= hy_find_intrinsic(name->text, false, &object);

  if (is_found)
    return object;
  if (is_named(name->text, "math") || is_named(name->text, "cmath") || is_named(name->text, "np") ||
      is_named(name->text, "numpy"))
    return library_named(e, name->text);
  return refuse_unknown(e, name, is_called);
}

HyObject hy_outside_attribute(HyEmitter *e, const HyObject *owner, const HyNode *attribute) {
  const char *name = attribute->text;
  HyObject member;
  HySpelling spelling = {.name = name};
  if (owner->outside->kind == HY_CONSTANT_LIBRARY) {
    member = library_member(e, owner->outside->text, name);
    if (member.kind != HY_OBJECT_OUTSIDE || member.outside->kind == HY_CONSTANT_LIBRARY)
      return member;
    hy_consider_intrinsics(&spelling, true);
    const char *advice = *hy_advice_for(name) ? hy_advice_for(name) : hy_spelling_hint(&e->pass.arena, &spelling);
    return hy_refuse(e, attribute, "'%s.%s' is not available in a kernel%s", hy_spell(e, owner), name,
                     *advice ? advice : "; write its loops, or call it outside the kernel");
  }
  if (owner->outside->kind != HY_CONSTANT_NAMESPACE)
    return hy_refuse(e, attribute, "'%s' is %s, so a kernel cannot read its attribute '%s'", hy_spell(e, owner),
                     hy_describe_object(&e->pass.arena, owner), name);
  if (!ask_resolver(e, owner->outside->scope, name, &member))
    return hy_refuse(e, attribute, "'%s' has no attribute '%s'", hy_spell(e, owner), name);
  return member;
}

HyObject hy_default_value(HyEmitter *e, const HyConstant *function, int position) {
  if (function->count)
    return hy_constant_object(e, &function->items[position]);
  const HyNode *node = function->function->parameters.items[position].default_value;
  return evaluate_host(e, function->function->parent, function->scope, node, node->start);
}
