/* MindSpore's subset of the language: what it refuses and hybrid otherwise takes. */
#include "python-frontend-c/emit/emitter.h"

#include <string.h>

bool hy_subset_refuses_statement(HyEmitter *e, const HyNode *node) {
  static const char *const causes[] = {
      [HY_NODE_WHILE] = "'while' is not in MindSpore's subset; use a 'for' loop to an upper bound, with an 'if' inside",
      [HY_NODE_BREAK] = "'break' is not in MindSpore's subset; keep a flag, and test it with 'if'",
      [HY_NODE_CONTINUE] = "'continue' is not in MindSpore's subset; put the rest of the body under an 'if'"};
  if (!e->request->is_mindspore || (int)node->kind >= HY_COUNT(causes) || !causes[node->kind])
    return false;
  HyNode *keyword = hy_copy(&e->pass.arena, node, sizeof *node);
  keyword->end = node->start + (int)strcspn(causes[node->kind] + 1, "'");
  hy_refuse_type(e, keyword, "%s", causes[node->kind]);
  e->pass.frame->has_skipped_code = true;
  return true;
}

bool hy_subset_refuses_attribute(HyEmitter *e, const HyObject *owner, const char *name) {
  if (!e->request->is_mindspore || owner->kind != HY_OBJECT_TENSOR || strcmp(name, "shape") == 0 ||
      strcmp(name, "dtype") == 0)
    return false;
  hy_refuse(e, NULL, "in MindSpore's subset a tensor has the attributes 'shape' and 'dtype', but not '%s'%s", name,
            strcmp(name, "ndim") == 0 ? hy_format(&e->pass.arena, "; write len(%s.shape)", hy_spell(e, owner)) : "");
  return true;
}

static bool is_mixture(const HyEmitter *e, HyNumberType a, HyNumberType b) {
  return e->request->is_mindspore && !a.is_weak && !b.is_weak && a.dtype != b.dtype;
}

bool hy_subset_refuses_mixture(HyEmitter *e, const HyObject *x, const HyObject *y, const char *action) {
  if (!is_mixture(e, x->type, y->type))
    return false;
  HyDtype a = x->type.dtype, b = y->type.dtype, wanted = hy_dtype_promote(a, b);
  if (hy_dtype_is_float(a) != hy_dtype_is_float(b))
    wanted = hy_dtype_is_float(a) ? a : b;
  else if (hy_dtype_is_float(wanted) && !hy_dtype_is_float(a))
    wanted = HY_INT64;
  const char *name = hy_dtype_name(wanted);
  const char *casts = hy_format(&e->pass.arena, "%s(%s)", name, hy_spell(e, a == wanted ? y : x));
  if (a != wanted && b != wanted)
    casts = hy_format(&e->pass.arena, "%s and %s(%s)", casts, name, hy_spell(e, y));
  hy_refuse(e, NULL, "cannot %s %s and %s; write %s", action, hy_dtype_name(a), hy_dtype_name(b), casts);
  return true;
}

/* The target cannot be cast, so the operand is the one to change. */
bool hy_subset_refuses_update(HyEmitter *e, const HyNode *node, const HyObject *old, const HyObject *operand) {
  if (old->kind != HY_OBJECT_NUMBER || operand->kind != HY_OBJECT_NUMBER || !is_mixture(e, old->type, operand->type))
    return false;
  hy_refuse(e, node->b, "cannot apply '%s=' to %s and %s; write %s(%s)", hy_operator_text(node->op),
            hy_type_name(old->type), hy_type_name(operand->type), hy_type_name(old->type), hy_spell(e, operand));
  return true;
}

bool hy_subset_refuses_assignment(HyEmitter *e, HyNumberType type, const HyObject *value, const char *name,
                                  bool is_declared_weak) {
  if (e->request->is_mindspore && is_declared_weak && hy_dtype_is_half(value->type.dtype)) {
    const HyObject *culprit = hy_failed(e->pass.first_half) ? value : &e->pass.first_half;
    const char *half = hy_dtype_name(value->type.dtype);
    hy_refuse(e, hy_node_of(e, culprit),
              "'%s' starts from a Python number, so it cannot become %s; write float32(%s), or to keep it in half "
              "precision start it from %s(...)",
              name, half, hy_spell(e, culprit), half);
    return true;
  }
  if (!is_mixture(e, type, value->type))
    return false;
  hy_refuse(e, hy_node_of(e, value), "cannot assign %s to '%s', which is %s for life; write %s(%s)",
            hy_describe_object(&e->pass.arena, value), name, hy_type_name(type), hy_type_name(type),
            hy_spell(e, value));
  return true;
}

bool hy_subset_refuses_store(HyEmitter *e, const HyObject *number, HyDtype dtype, const char *tensor_name) {
  const char *name = hy_dtype_name(dtype);
  if (is_mixture(e, number->type, (HyNumberType){dtype}))
    hy_refuse(e, hy_node_of(e, number), "cannot store %s in '%s', which holds %s; write %s(%s)",
              hy_describe_object(&e->pass.arena, number), tensor_name, name, name, hy_spell(e, number));
  else if (e->request->is_mindspore && number->is_literal && hy_is_real(*number) && hy_dtype_is_half(dtype) &&
           hy_dtype_round(dtype, number->real) != number->real)
    hy_refuse(e, hy_node_of(e, number), "%s cannot hold this literal exactly; to round it, write %s(%s)", name, name,
              hy_spell(e, number));
  else
    return false;
  return true;
}
