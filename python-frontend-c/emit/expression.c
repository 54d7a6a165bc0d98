/* Evaluates expressions, left to right as Python does. */
#include "python-frontend-c/arrays/array.h"

#include <inttypes.h>
#include <string.h>

static HyObject literal_value(HyEmitter *e, const HyNode *node) {
  if (node->kind == HY_NODE_FLOAT)
    return hy_real_object(HY_WEAK_FLOAT, node->real);
  if (node->kind == HY_NODE_BIG_INT)
    return hy_integer_from_digits(e, node->text + 1, node->text[0]);
  if (node->integer > INT64_MAX)
    return hy_integer_from_digits(e, hy_format(&e->pass.arena, "%" PRIu64, node->integer), 10);
  return hy_weak_int((int64_t)node->integer);
}

static HyObject evaluate_literal(HyEmitter *e, const HyNode *node) {
  HyObject literal = literal_value(e, node);
  literal.is_literal = true;
  return literal;
}

HyObject hy_from_node(HyEmitter *e, HyObject value, const HyNode *node) {
  value.node = node;
  value.source = e->pass.frame->function->source;
  if (value.kind == HY_OBJECT_NUMBER && hy_dtype_is_half(value.type.dtype) && hy_failed(e->pass.first_half))
    e->pass.first_half = value;
  return value;
}

/* A long sum leans left, so that side is walked in a loop. */
static HyObject evaluate_binary(HyEmitter *e, const HyNode *node) {
  HY_LIST(const HyNode *) chain = {0};
  for (; node->kind == HY_NODE_BINARY; node = node->a)
    HY_PUSH(&e->pass.arena, &chain, node);
  HyObject value = hy_evaluate(e, node);
  while (chain.count) {
    node = chain.items[--chain.count];
    HyObject right = hy_evaluate(e, node->b);
    e->pass.node = node;
    value = hy_from_node(e, hy_apply_binary(e, node->op, value, right), node);
  }
  return value;
}

void hy_evaluate_into(HyEmitter *e, const HyNode *node, HyObjects *objects) {
  bool is_starred = node->kind == HY_NODE_STARRED;
  HyObject value = hy_evaluate(e, is_starred ? node->a : node);
  int64_t length = 0;
  if (is_starred && hy_is_array(&value))
    value = hy_as_constant(e, value.tensor->sizes[0], "the length of an array after '*'", &length)
                ? hy_rows_of(e, value, length < HY_MAX_STATEMENTS ? (int)length : HY_MAX_STATEMENTS)
                : HY_FAILED;
  if (is_starred && value.kind == HY_OBJECT_TUPLE && hy_spend(e, value.count)) {
    for (int i = 0; i < value.count; i++)
      HY_PUSH(&e->pass.arena, objects, value.items[i]);
  } else {
    HY_PUSH(&e->pass.arena, objects, is_starred ? hy_refuse_object(e, &value, "a tuple") : value);
  }
}

static HyObject evaluate_tuple(HyEmitter *e, const HyNode *node) {
  HyObjects items = {0};
  for (const HyNode *item = node->a; item; item = item->next)
    hy_evaluate_into(e, item, &items);
  return hy_make_tuple(e, items.items, items.count);
}

static HyObject refuse_attribute(HyEmitter *e, const HyObject *owner, const char *name) {
  static const char *const attributes[] = {"shape", "dtype", "size", "ndim", "real", "imag"};
  HySpelling spelling = {.name = name};
  for (int i = 0; i < HY_COUNT(attributes) && owner->kind == HY_OBJECT_TENSOR; i++)
    hy_consider_spelling(&spelling, attributes[i]);
  const char *advice = hy_advice_for(name);
  return hy_refuse(e, NULL, "'%s' is %s, which has no attribute '%s' in a kernel%s", hy_spell(e, owner),
                   hy_describe_object(&e->pass.arena, owner), name,
                   *advice ? advice : hy_spelling_hint(&e->pass.arena, &spelling));
}

HyObject hy_attribute_of(HyEmitter *e, HyObject owner, const HyNode *attribute) {
  const char *name = attribute->text;
  HyObject value;
  if (hy_failed(owner) || hy_subset_refuses_attribute(e, &owner, name))
    return HY_FAILED;
  if (owner.kind == HY_OBJECT_OUTSIDE)
    return hy_outside_attribute(e, &owner, attribute);
  for (int i = 0; owner.kind == HY_OBJECT_TUPLE && owner.fields && i < owner.count; i++)
    if (strcmp(owner.fields[i], name) == 0)
      return owner.items[i];
  if (owner.kind == HY_OBJECT_INTRINSIC && hy_ufunc_method(e, owner.intrinsic, name, &value))
    return value;
  return hy_array_attribute(e, owner, name, &value) ? value : refuse_attribute(e, &owner, name);
}

static HyObject evaluate_subscript(HyEmitter *e, const HyNode *node, bool is_target) {
  HyObject base = hy_evaluate(e, node->a);
  if (base.kind == HY_OBJECT_TUPLE && is_target)
    return hy_refuse(e, NULL,
                     "cannot assign to an item of a tuple or list; for values that change, use np.array([...])");
  if (base.kind == HY_OBJECT_TUPLE)
    return hy_tuple_subscript(e, base, node->b);
  if (base.kind == HY_OBJECT_TENSOR || hy_failed(base))
    return hy_tensor_subscript(e, base, node->b, is_target);
  if (base.kind == HY_OBJECT_INTRINSIC && strcmp(base.intrinsic->name, "mgrid") == 0 && !is_target)
    return hy_mesh_subscript(e, node->b);
  if (hy_is_scalar(&base) && node->a->kind == HY_NODE_SUBSCRIPT)
    return hy_refuse(e, NULL, "too many indices: '%s' is already a number", hy_spell(e, &base));
  return hy_refuse_object(e, &base, "a tensor or a tuple to index");
}

static HyObject dispatch(HyEmitter *e, const HyNode *node, bool is_target) {
  switch (node->kind) {
  case HY_NODE_NAME:
    return hy_is_local(e, node->text) ? hy_read_variable(e, node) : hy_read_outside(e, node, false);
  case HY_NODE_INT:
  case HY_NODE_BIG_INT:
  case HY_NODE_FLOAT:
    return evaluate_literal(e, node);
  case HY_NODE_IMAGINARY:
    return hy_make_complex(e, hy_real_object(HY_WEAK_FLOAT, 0), hy_real_object(HY_WEAK_FLOAT, node->real));
  case HY_NODE_ELLIPSIS:
    return (HyObject){.kind = HY_OBJECT_ELLIPSIS};
  case HY_NODE_FORMAT:
    return hy_refuse_type(e, node, "an f-string can stand only in 'assert', 'raise' or print()");
  case HY_NODE_BOOL:
    return hy_weak_bool(node->integer);
  case HY_NODE_STRING:
    return (HyObject){.kind = HY_OBJECT_STRING, .text = node->text};
  case HY_NODE_NONE:
    return HY_NONE;
  case HY_NODE_TUPLE:
    return evaluate_tuple(e, node);
  case HY_NODE_UNARY:
    return hy_apply_unary(e, node->op, hy_evaluate(e, node->a));
  case HY_NODE_BINARY:
    return evaluate_binary(e, node);
  case HY_NODE_NOT:
  case HY_NODE_AND:
  case HY_NODE_OR:
  case HY_NODE_COMPARE:
  case HY_NODE_CHOICE:
    return hy_evaluate_logic(e, node);
  case HY_NODE_CALL:
    return hy_call(e, hy_evaluate_callee(e, node->a), node);
  case HY_NODE_ATTRIBUTE:
    return hy_attribute_of(e, hy_evaluate(e, node->a), node);
  case HY_NODE_SUBSCRIPT:
    return evaluate_subscript(e, node, is_target);
  case HY_NODE_UNSUPPORTED:
    return hy_refuse_type(e, node, "%s are not supported in a kernel%s", node->text, hy_advice_for(node->text));
  default:
    return hy_refuse(e, node, "a %s cannot stand here", node->kind == HY_NODE_SLICE ? "slice" : "starred expression");
  }
}

static HyObject evaluate(HyEmitter *e, const HyNode *node, bool loads) {
  const HyNode *outer = e->pass.node;
  e->pass.node = node;
  HyObject value = hy_spend(e, 1) ? dispatch(e, node, !loads) : HY_FAILED;
  if (loads && value.kind == HY_OBJECT_TENSOR && value.tensor->is_view && !value.tensor->rank)
    value = hy_as_scalar(e, value);
  if ((node->kind == HY_NODE_UNARY || node->kind == HY_NODE_CALL) && hy_exceeds_int64(value))
    hy_report_exact(e);
  if (node->kind != HY_NODE_INT && node->kind != HY_NODE_BIG_INT && node->kind != HY_NODE_FLOAT &&
      node->kind != HY_NODE_UNARY && node->kind != HY_NODE_TUPLE)
    value = hy_without_literals(e, value);
  HY_ASSERT(!hy_failed(value) || e->pass.diagnostics.list.count || e->pass.quiet);
  e->pass.node = outer;
  return hy_from_node(e, value, node);
}

HyObject hy_evaluate(HyEmitter *e, const HyNode *node) {
  return evaluate(e, node, true);
}

HyObject hy_evaluate_place(HyEmitter *e, const HyNode *node) {
  return evaluate(e, node, false);
}
