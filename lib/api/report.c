#include "api/report.h"

hybrid_status hy_report_on_kernel(const hybrid_kernel *kernel, const hybrid_value *values, size_t count,
                                  HyDescribe *describe, char **text) {
  HyArena arena = {0};
  hybrid_program *program = NULL;
  *text = NULL;
  hybrid_status status = hy_kernel_emit_for_any_size(kernel, values, count, &program);
  if (!status)
    status = hy_return_text(describe(&arena, program, values, count), text);
  hybrid_program_destroy(program);
  hy_arena_free(&arena);
  return status;
}
