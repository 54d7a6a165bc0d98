/* A kernel's factors as JSON, for frameworks that spread tensors over devices. */
#include "analysis/factors.h"

#include "api/report.h"
#include "support/text.h"

/* False for a temporary. */
static bool find_number(const hybrid_program *program, MlirValue tensor, int *number) {
  MlirOperation end = mlirBlockGetTerminator(hy_body(mlirBlockGetFirstOperation(hy_body(program->module))));
  for (int i = 0; !hy_definer(tensor).ptr && i < program->prototype->formals.count; i++)
    if (program->prototype->formals.items[i].slot == mlirBlockArgumentGetArgNumber(tensor)) {
      *number = ~i;
      return true;
    }
  for (*number = 0; *number < hy_operand_count(end); ++*number)
    if (hy_same(hy_operand(end, *number), tensor))
      return true;
  return false;
}

static void append_string(HyText *text, const char *string) {
  hy_append(text, "\"");
  for (const unsigned char *c = (const unsigned char *)string; *c; c++)
    hy_append(text, *c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
  hy_append(text, "\"");
}

static void append_factor(HyText *text, const hybrid_program *program, const HyFactor *factor) {
  int number = 0, count = 0;
  hy_append(text, "[[");
  HY_EACH (axis, factor->axes)
    if (find_number(program, axis->tensor, &number))
      hy_append(text, "%s[%d,%d]", count++ ? "," : "", number, axis->axis);
  hy_append(text, "],[");
  count = 0;
  HY_EACH (tensor, factor->summed)
    if (find_number(program, *tensor, &number))
      hy_append(text, "%s%d", count++ ? "," : "", number);
  hy_append(text, "],");
  append_string(text, factor->obstacle ? factor->obstacle : "");
  hy_append(text, "]");
}

static const char *describe(HyArena *arena, const hybrid_program *program, const hybrid_value *values, size_t count) {
  (void)values, (void)count;
  HyFactors factors = hy_factors(arena, mlirBlockGetFirstOperation(hy_body(program->module)));
  HyText text = {.arena = arena};
  HY_EACH (factor, factors) {
    hy_append(&text, "%s", text.length ? "," : "");
    append_factor(&text, program, *factor);
  }
  return hy_format(arena, "[%s]", hy_text_of(&text));
}

hybrid_status hybrid_private_kernel_factors(const hybrid_kernel *kernel, const hybrid_value *arguments, size_t count,
                                            char **json) {
  return hy_report_on_kernel(kernel, arguments, count, describe, json);
}
