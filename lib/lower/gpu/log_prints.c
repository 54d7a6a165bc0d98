/* Needs: entry points, and launches that are not yet outlined.
 * Leaves: no `hybrid.record` in a launch. Each fills its own place in a log, which the runtime prints when the call
 * ends. Threads that share the work of a statement may all do so, since they write the same.
 *
 *   %next = hybrid.record %at, %bits    =>    if %at < room: log[%at] = head, %bits
 *                                             %next = %at + 1 if %at < room else -1
 */
#include "lower/common/outlining.h"
#include "lower/gpu/passes.h"
#include "runtime/print.h"
#include "support/map.h"

static MlirValue open_log(HyArena *arena, MlirOperation function, MlirValue call) {
  HyBuilder b = hy_at_start(arena, hy_body(function));
  MlirValue log = hy_call_outside(&b, "hy_cuda_open_log", HY_VALUES(call), hy_pointer_type(&b), (HyAttrSpan){0});
  hy_return_if_failed(&b, call);
  return log;
}

static void log_record(HyArena *arena, MlirOperation record, MlirValue log) {
  HyBuilder b = hy_before(arena, record);
  MlirValue at = hy_operand(record, 0), fits = hy_cmpi(&b, HY_ULT, at, hy_i64(&b, HY_GPU_RECORDS));
  HyBuilder inside = hy_at_end(arena, hy_body(hy_if(&b, fits, (HyTypeSpan){0}, false)));
  MlirValue place = hy_advance(&inside, log, hy_int_type(&b, 8 * sizeof(HyRecord)), at);
  hy_write_aligned(&inside, hy_i64(&inside, hy_int_attr(record, HY_ATTR_HEAD, 0)), place, sizeof(uint64_t));
  hy_write_aligned(&inside, hy_operand(record, 1), hy_field(&inside, place, offsetof(HyRecord, bits)),
                   sizeof(uint64_t));
  MlirValue next = hy_binary(&b, HY_ARITH_ADDI, at, hy_i64(&b, 1));
  hy_replace(record, hy_select(&b, fits, next, hy_i64(&b, -1)));
}

static bool run(HyArena *arena, MlirOperation module) {
  HyMap logs = {0};
  HyOps records = hy_collect(arena, module, HY_HYBRID_RECORD);
  HY_EACH (record, records) {
    if (!hy_enclosing(*record, HY_GPU_LAUNCH).ptr)
      continue;
    MlirOperation function = hy_enclosing(*record, HY_FUNC_FUNC);
    MlirValue call = hy_call_state(*record);
    if (!call.ptr)
      return false;
    if (!hy_map_get(&logs, function.ptr))
      hy_map_put(arena, &logs, function.ptr, open_log(arena, function, call).ptr);
    log_record(arena, *record, (MlirValue){hy_map_get(&logs, function.ptr)});
  }
  return true;
}

const HyPass hy_gpu_log_prints = {.name = "hybrid-gpu-log-prints",
                                  .summary = "Make the device's prints fill a log for the host",
                                  .anchor = HY_BUILTIN_MODULE,
                                  .run = run};
