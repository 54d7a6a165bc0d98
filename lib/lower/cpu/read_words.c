/* Needs: stage `scheduled`. Leaves: one load for each vector of words that lies in memory as it is, and no float32
 * part in a word that the CPU has no instruction to round.
 *
 *   word(a[0:32:2], a[1:32:2])    =>    a[0:32], as 16 words
 */
#include "ir/clone.h"
#include "ir/words.h"
#include "lower/common/emit.h"
#include "lower/common/passes.h"
#include "target/dots.h"

static bool lanes_lie_end_to_end(const HyRun *run, int parts) {
  MlirAttribute steps = hy_attr(run->first, HY_ATTR_STEPS);
  for (int axis = 0; steps.ptr && axis < hy_rank(hy_operand(run->first, 0)); axis++)
    if (mlirDenseI64ArrayGetElement(steps, axis) != (axis == run->axis ? parts : 0))
      return false;
  return steps.ptr != NULL;
}

static void read_whole(HyArena *arena, MlirOperation word, const HyRun *run) {
  HyBuilder b = hy_before(arena, run->first);
  int parts = hy_operand_count(word), rank = hy_rank(hy_operand(run->first, 0));
  int lanes = parts * hy_lane_count(hy_result(word));
  HyValues operands = hy_operand_list(arena, run->first);
  if (operands.count > rank + 1) {
    int64_t *picks = HY_NEW(arena, int64_t, lanes);
    for (int lane = 0; lane < lanes; lane++)
      picks[lane] = lane / parts;
    operands.items[rank + 1] = hy_shuffle_lanes(&b, operands.items[rank + 1], operands.items[rank + 1], picks, lanes);
  }
  MlirType type = hy_vector_type(hy_element_type(hy_type(hy_result(run->first))), lanes);
  MlirOperation load = hy_rebuild(&b, run->first, HY_SPAN_OF(HyValueSpan, operands), HY_TYPES(type));
  int64_t *steps = HY_NEW(arena, int64_t, rank);
  steps[run->axis] = 1;
  hy_set_attr(load, HY_ATTR_STEPS, mlirDenseI64ArrayGet(b.context, rank, steps));
  hy_replace(word, hy_convert(&b, HY_VECTOR_BITCAST, hy_result(load), hy_type(hy_result(word))));
}

static void round_parts(HyArena *arena, const HyCpu *cpu, MlirOperation word) {
  MlirType type = hy_type(hy_operand(word, 0));
  if (!mlirTypeIsAF32(hy_element_type(type)) || hy_rounder_for(cpu, hy_round_up_to_power_of_two(hy_lanes(type))))
    return;
  HyBuilder b = hy_before(arena, word);
  for (int i = 0; i < hy_operand_count(word); i++)
    mlirOperationSetOperand(
        word, i,
        hy_convert(&b, HY_ARITH_TRUNCF, hy_operand(word, i), hy_shaped_like(mlirBF16TypeGet(b.context), type)));
}

static bool run(HyArena *arena, MlirOperation module) {
  HyCpu cpu;
  if (!hy_cpu_of(module, &cpu))
    return false;
  HyOps words = hy_collect(arena, module, HY_HYBRID_WORD);
  HY_EACH (word, words) {
    HyRun run;
    if (hy_read_run(arena, *word, &run) && lanes_lie_end_to_end(&run, hy_operand_count(*word)))
      read_whole(arena, *word, &run);
    else
      round_parts(arena, &cpu, *word);
  }
  if (words.count)
    hy_erase_unused(arena, module);
  return true;
}

const HyPass hy_read_words = {.name = "hybrid-read-words",
                              .summary = "Load the words of dot products whole, where memory holds them so",
                              .anchor = HY_BUILTIN_MODULE,
                              .run = run};
