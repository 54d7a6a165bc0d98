/* Needs: entry points. Leaves: no `hybrid.record` outside a launch. Each is a call of the runtime, which prints at
 * once. */
#include "lower/common/emit.h"
#include "lower/common/passes.h"
#include "runtime/abi.h"

static bool run(HyArena *arena, MlirOperation module) {
  HyOps records = hy_collect(arena, module, HY_HYBRID_RECORD);
  HY_EACH (record, records) {
    if (hy_enclosing(*record, HY_GPU_LAUNCH).ptr)
      continue;
    MlirValue call = hy_call_state(*record);
    if (!call.ptr)
      return false;
    HyBuilder b = hy_before(arena, *record);
    MlirValue printer = hy_field(&b, call, offsetof(HyCall, printer));
    MlirValue head = hy_i64(&b, hy_int_attr(*record, HY_ATTR_HEAD, 0));
    HyValueSpan arguments = HY_VALUES(printer, hy_operand(*record, 0), head, hy_operand(*record, 1));
    hy_replace(*record, hy_call_outside(&b, "hy_print", arguments, hy_type(head), (HyAttrSpan){0}));
  }
  return true;
}

const HyPass hy_lower_prints = {.name = "hybrid-lower-prints",
                                .summary = "Turn the host's prints into calls of the runtime",
                                .anchor = HY_BUILTIN_MODULE,
                                .run = run};
