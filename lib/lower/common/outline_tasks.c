/* Needs: functions that take the HyCall. Leaves: no `hybrid.tasks`, `thread_count` or `scope`.
 *
 * A task's body gets a function of its own. LLVM's outlining passes pointers in a struct, which loses `noalias`, and a
 * failed check needs a function to return from.
 *
 *   hybrid.tasks %count {          func @task(%task, ...) { body(%task) }
 *     body(%task)            =>    omp.parallel { for each task that is left: call @task }
 *   }
 */
#include "ir/clone.h"
#include "lower/common/outlining.h"
#include "lower/common/passes.h"
#include "runtime/abi.h"

#include <stddef.h>

static MlirValue thread_count(HyBuilder *b, MlirValue call) {
  return hy_read(b, hy_field(b, call, offsetof(HyCall, threads)), hy_int_type(b, 64));
}

static HyBuilder open_region(HyBuilder *b, const char *name, HyOpParts parts, HyTypeSpan arguments) {
  parts.regions = 1;
  return hy_at_start(b->arena, hy_add_block(hy_build(b, name, parts), 0, arguments));
}

static void run_in_parallel(HyBuilder *b, MlirOperation tasks, const char *name, HyValues arguments) {
  MlirValue count = hy_resize_integer(b, hy_operand(tasks, 0), 64);
  MlirValue zero = hy_i64(b, 0), one = hy_i64(b, 1);
  /* The team is whole even for a few tasks, because libgomp ends the threads that a team leaves out. */
  MlirValue several = hy_cmpi(b, HY_SGT, count, one);
  MlirValue threads = hy_resize_integer(b, hy_select(b, several, thread_count(b, arguments.items[0]), one), 32);

  MlirAttribute only_threads = hy_segments_attr(b, 6, (int32_t[]){0, 0, 0, 1, 0, 0});
  HyOpParts parts = {.operands = HY_VALUES(threads), .attributes = HY_ATTRS({"operandSegmentSizes", only_threads})};
  HyBuilder team = open_region(b, HY_OMP_PARALLEL, parts, (HyTypeSpan){0});

  /* Our runtime takes `auto` for round-robin. A static schedule would be the same, in twice the code to compile. */
  const char *schedule = hy_has_attr(tasks, HY_ATTR_DYNAMIC) ? "#omp<schedulekind dynamic>" : "#omp<schedulekind auto>";
  MlirAttribute no_operands = hy_segments_attr(b, 7, (int32_t[7]){0});
  HyOpParts sharing = {.attributes =
                           HY_ATTRS({"operandSegmentSizes", no_operands}, {HY_ATTR_NOWAIT, mlirUnitAttrGet(b->context)},
                                    {HY_ATTR_SCHEDULE_KIND, hy_parse_attr(b, schedule)})};
  HyBuilder shared = open_region(&team, HY_OMP_WSLOOP, sharing, (HyTypeSpan){0});
  hy_build(&team, HY_OMP_TERMINATOR, (HyOpParts){0});

  HyOpParts bounds = {.operands = HY_VALUES(zero, count, one)};
  HyBuilder loop = open_region(&shared, HY_OMP_LOOP_NEST, bounds, HY_TYPES(hy_type(count)));
  MlirValue task = hy_convert(&loop, HY_ARITH_INDEX_CAST, mlirBlockGetArgument(loop.block, 0), hy_index_type(b));
  HY_PUSH(b->arena, &arguments, task);
  hy_call_function(&loop, name, HY_SPAN_OF(HyValueSpan, arguments));
  hy_build(&loop, HY_OMP_YIELD, (HyOpParts){0});
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps scopes = hy_collect(arena, module, HY_HYBRID_SCOPE);
  HY_EACH (scope, scopes) {
    HyBuilder b = hy_before(arena, *scope);
    /* An `if` keeps the block, whose end is where its temporaries die. */
    MlirOperation branch = hy_if(&b, hy_bool(&b, true), (HyTypeSpan){0}, false);
    b = hy_at_end(arena, hy_body(branch));
    hy_move_block(&b, hy_body(*scope));
    hy_erase(*scope);
  }
  HyOps regions = hy_collect(arena, module, HY_HYBRID_TASKS);
  for (int i = regions.count - 1; i >= 0; i--) {
    MlirOperation tasks = regions.items[i];
    MlirValue call = hy_call_state(tasks);
    if (!call.ptr)
      return false;
    const char *name =
        hy_format(arena, "%s.task%d", hy_text_attr(hy_enclosing(tasks, HY_FUNC_FUNC), HY_ATTR_SYM_NAME), i);
    HyBuilder b = hy_before(arena, tasks);
    run_in_parallel(&b, tasks, name, hy_outline(arena, tasks, call, name));
    hy_return_if_failed(&b, call);
    hy_erase(tasks);
  }
  HyOps counts = hy_collect(arena, module, HY_HYBRID_THREAD_COUNT);
  HY_EACH (count, counts) {
    MlirValue call = hy_call_state(*count);
    if (!call.ptr)
      return false;
    HyBuilder b = hy_before(arena, *count);
    hy_replace(*count, hy_convert(&b, HY_ARITH_INDEX_CAST, thread_count(&b, call), hy_index_type(&b)));
  }
  return true;
}

const HyPass hy_outline_tasks = {.name = "hybrid-outline-tasks",
                                 .summary = "Give each task a function, and run it with the omp dialect",
                                 .anchor = HY_BUILTIN_MODULE,
                                 .run = run};
