/* An innermost loop is slow if neither it nor any loop around it is in vectors or, on a GPU, on threads. Advice is
 * about the source, so it is found on a copy of the program whose loops are still as the user wrote them. */
#include "api/slow_loops.h"

#include "analysis/advice.h"
#include "ir/diagnostics.h"
#include "pipeline/budget.h"
#include "pipeline/passes.h"
#include "rewrite/tidy.h"

#include <string.h>

typedef struct Adviser {
  HyArena *arena;
  const hybrid_loop *loops;
  int count;
  bool is_for_gpu;
  HyRemarks remarks;
} Adviser;

static HyRemark subject_of(Adviser *adviser, MlirOperation loop) {
  MlirLocation location = mlirOperationGetLocation(loop);
  const char *name = hy_location_name(location), *file = "";
  HyRemark subject = {.topic = "advice", .variable = hy_format(adviser->arena, "%s", name ? name : "")};
  hy_location_place(location, &file, &subject.line, &subject.column);
  subject.file = hy_format(adviser->arena, "%s", file);
  return subject;
}

static bool is_fast(Adviser *adviser, MlirOperation loop) {
  HyRemark subject = subject_of(adviser, loop);
  for (const hybrid_loop *each = adviser->loops; each && each < adviser->loops + adviser->count; each++)
    if (each->line == subject.line && strcmp(each->variable, subject.variable) == 0 &&
        strcmp(each->file, subject.file) == 0 && (adviser->is_for_gpu ? each->parallel : each->vector_lanes > 0))
      return true;
  return false;
}

/* A helper that is called twice, or a loop with two inside it, is advised once. */
static void add(Adviser *adviser, MlirOperation loop, const char *text) {
  HyRemark remark = subject_of(adviser, loop);
  HY_EACH (old, adviser->remarks)
    if (old->line == remark.line && strcmp(old->variable, remark.variable) == 0 && strcmp(old->file, remark.file) == 0)
      return;
  remark.text = hy_format(adviser->arena, "%s", text ? text : "");
  if (text && *remark.variable)
    HY_PUSH(adviser->arena, &adviser->remarks, remark);
}

static void advise_nest(HyArena *scratch, Adviser *adviser, MlirOperation innermost) {
  HyOps around = hy_loops_around(scratch, innermost, (MlirOperation){NULL});
  HY_PUSH(scratch, &around, innermost);
  HY_EACH (loop, around)
    if (is_fast(adviser, *loop))
      return;
  const char *text = hy_advise_on_order(scratch, innermost);
  add(adviser, innermost, text);
  HY_EACH (loop, around) {
    if (text)
      add(adviser, *loop, hy_advise_on_scratch(scratch, *loop));
    if (!adviser->is_for_gpu && (text || loop->ptr == innermost.ptr))
      add(adviser, *loop, hy_advise_on_lanes(scratch, *loop));
  }
}

static void advise_function(HyArena *scratch, Adviser *adviser, MlirOperation function) {
  for (const HyPass *const *pass = hy_neutral_passes; *pass != &hy_check_hints; pass++)
    if (!hy_run_pass(*pass, function))
      return;
  if (!hy_can_edit(scratch, function, false))
    return;
  hy_open_scopes(scratch, function);
  HyOps loops = hy_collect(scratch, function, HY_AFFINE_FOR);
  HY_EACH (loop, loops)
    if (!hy_child_loops(scratch, *loop).count)
      advise_nest(scratch, adviser, *loop);
}

HyRemarks hy_advise(HyArena *arena, HyJob *job, const hybrid_loop *loops, int count) {
  Adviser adviser = {arena, loops, count, hy_targets_gpu(job->module)};
  MlirOperation module = mlirOperationClone(job->program->module);
  hy_remove_attr(module, HY_ATTR_EXPLAIN);
  advise_function(&job->arena, &adviser, mlirBlockGetFirstOperation(hy_body(module)));
  mlirOperationDestroy(module);
  return adviser.remarks;
}
