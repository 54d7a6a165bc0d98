#include "schedule/step.h"

#include "schedule/loop_names.h"
#include "schedule/steps/steps.h"
#include "support/text.h"
#include "target/gpu.h"

#include <inttypes.h>
#include <string.h>

char hy_operand_letter(const HyStepKind *kind, int position) {
  char letter = 0;
  for (const char *next = kind->operands; position >= 0; next++) {
    if (*next == '*' || !*next)
      return *next ? letter : 0;
    if (*next != '?') {
      letter = *next;
      position--;
    }
  }
  return letter;
}

int hy_fewest_operands(const HyStepKind *kind) {
  return (int)strcspn(kind->operands, "?*");
}

static const char *spell(const HyStep *step) {
  HyText text = {.arena = step->arena};
  hy_append(&text, "%s", step->kind->name);
  for (int i = 0; i < step->operands.count; i++) {
    HyStepOperand operand = step->operands.items[i];
    if (operand.op.ptr)
      hy_append(&text, " %s", hy_name_statement(step->arena, operand.op));
    else if (operand.word)
      hy_append(&text, " %s", operand.word);
    else
      hy_append(&text, " %" PRId64, operand.number);
  }
  return text.data;
}

void hy_record_line(HyArena *arena, MlirOperation function, const char *line) {
  MlirAttribute old = hy_attr(function, HY_ATTR_TAKEN_STEPS);
  if (!old.ptr || !mlirAttributeIsAArray(old))
    return;
  intptr_t count = mlirArrayAttrGetNumElements(old);
  if (count &&
      mlirStringRefEqual(mlirStringAttrGetValue(mlirArrayAttrGetElement(old, count - 1)), hy_ref(hy_end_step.name)))
    return;
  MlirAttribute *lines = HY_NEW(arena, MlirAttribute, count + 1);
  for (intptr_t i = 0; i < count; i++)
    lines[i] = mlirArrayAttrGetElement(old, i);
  lines[count] = mlirStringAttrGet(mlirOperationGetContext(function), hy_ref(line));
  hy_set_attr(function, HY_ATTR_TAKEN_STEPS, mlirArrayAttrGet(mlirOperationGetContext(function), count + 1, lines));
}

/* The planner's stages know their target, and run in their order. */
static const char *misplacement(const HyStep *step) {
  const HyStepKind *kind = step->kind;
  bool is_gpu = hy_targets_gpu(step->function);
  if (kind->targets == (is_gpu ? HY_CPU_ONLY : HY_GPU_ONLY))
    return is_gpu ? "it is a step for CPUs" : "it is a step for GPUs";
  /* The analysis does not see atomic updates, barriers or the numbers of threads. */
  bool keeps_order = kind == &hy_simplify_step || kind == &hy_unroll_step || kind == &hy_end_step;
  if (is_gpu && kind->targets == HY_ANY_TARGET && !keeps_order &&
      hy_collect(step->arena, step->function, HY_GPU_LAUNCH).count)
    return "it must come before 'launches'";
  return NULL;
}

const char *hy_take_step(HyStep *step) {
  const char *misplaced = step->is_given ? misplacement(step) : NULL;
  if (misplaced)
    return misplaced;
  /* Names are those from before the step. */
  const char *line = hy_has_attr(step->function, HY_ATTR_TAKEN_STEPS) ? spell(step) : NULL;
  const char *refusal = step->kind->apply(step);
  if (line && !refusal)
    hy_record_line(step->arena, step->function, line);
  return refusal;
}

HyOutcome hy_propose(HyArena *arena, MlirOperation at, const HyStepKind *kind, HyStepOperands operands) {
  HY_ASSERT(operands.count >= hy_fewest_operands(kind));
  HyStep step = {arena, hy_enclosing(at, HY_FUNC_FUNC), kind, operands};
  for (int i = 0; i < operands.count; i++) {
    char letter = hy_operand_letter(kind, i);
    HY_ASSERT(letter);
    int64_t number = operands.items[i].number;
    if (number > HY_LARGEST_OPERAND || number < (letter == HY_COUNT_OPERAND ? 1 : -HY_LARGEST_OPERAND))
      return (HyOutcome){0}; /* It could not be read back. */
  }
  bool taken = !hy_take_step(&step);
  return (HyOutcome){taken, step.made};
}

HyStepOperands hy_loop_operands(HyArena *arena, HyOps loops) {
  HyStepOperands operands = {0};
  HY_EACH (loop, loops)
    HY_PUSH(arena, &operands, (HyStepOperand){*loop});
  return operands;
}

bool hy_holds_pinned(MlirOperation op) {
  if (hy_is_loop(op) && hy_has_attr(op, HY_ATTR_PINNED))
    return true;
  for (int region = 0; region < hy_region_count(op) && hy_block(op, region).ptr; region++)
    HY_EACH_OP (inner, hy_block(op, region))
      if (hy_holds_pinned(inner))
        return true;
  return false;
}
