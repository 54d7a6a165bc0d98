/* Whatever the bytes of a schedule, a kernel gets an error that says where, or scheduled code that verifies. */
#include "api/messages.h"
#include "ir/ir.h"
#include "pipeline/pipelines.h"
#include "pipeline/registry.h"
#include "python-frontend-c/frontend.h"
#include "schedule/apply.h"
#include "schedule/text.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A product, a stencil in time and a triangle. The corpus names their loops. */
static const char KERNEL[] = "def kernel(a, b, y, u, v):\n"
                             "    for i in range(len(a)):\n"
                             "        for j in range(24):\n"
                             "            y[i, j] = 0\n"
                             "            for k in range(len(a)):\n"
                             "                y[i, j] += a[i, k] * b[k, j]\n"
                             "    for t in range(5):\n"
                             "        for p in range(1, len(u) - 1):\n"
                             "            v[p] = u[p - 1] + u[p + 1]\n"
                             "        for q in range(1, len(u) - 1):\n"
                             "            u[q] = v[q] / 2\n"
                             "    for r in range(len(a)):\n"
                             "        s = float32(0)\n"
                             "        for c in range(r):\n"
                             "            s += a[r, c]\n"
                             "        a[r, r] = s\n";
static const char SIGNATURE[] = "float32[N,N], float32[N,24], float32[N,24], float64[M], float64[M]";

/* A context never frees its types and locations, so it is replaced now and then. */
static MlirContext current_context(void) {
  static MlirContext context;
  static int uses;
  if (uses++ % 256 == 0) {
    if (context.ptr)
      mlirContextDestroy(context);
    context = hy_context_create();
  }
  return context;
}

static MlirModule emit_kernel(HyArena *arena) {
  HyDiagnostics diagnostics = {.arena = arena};
  HySourceText text = {.file = "fuzz.py", .text = KERNEL, .length = strlen(KERNEL), .is_raw = true};
  HySource *source = hy_source_parse(text, &diagnostics);
  HyArguments arguments;
  HY_ASSERT(source && hy_parse_signature(SIGNATURE, &arguments, &diagnostics));
  HyEmitRequest request = {.context = current_context(),
                           .kernel = hy_find_kernel(source, NULL, HY_ONLY_KERNEL, &diagnostics),
                           .arguments = arguments.items,
                           .argument_count = arguments.count};
  HyEmitted emitted;
  HY_ASSERT(hy_emit(&request, &emitted, &diagnostics));
  hy_source_free(source);
  return emitted.module;
}

static bool is_refusal(const HyMessages *messages) {
  HY_EACH (message, messages->list)
    if (message->severity == MlirDiagnosticError)
      return message->line > 0 && strcmp(message->file, "<schedule>") == 0;
  return false;
}

static void follow(HyArena *arena, MlirStringRef schedule, const char *target_attribute, const char *target) {
  MlirModule owner = emit_kernel(arena);
  MlirOperation module = mlirModuleGetOperation(owner);
  MlirContext context = mlirModuleGetContext(owner);
  hy_set_text_attr(module, target_attribute, target);
  hy_set_attr(hy_collect(arena, module, HY_FUNC_FUNC).items[0], HY_ATTR_SCHEDULE, mlirStringAttrGet(context, schedule));
  HyMessages messages = {.arena = arena};
  hy_messages_listen(&messages, context);
  bool is_scheduled = hy_run_pipeline(module, HY_PIPELINE_HYBRID, HY_PIPELINE_SCHEDULED);
  hy_messages_stop(&messages, context);
  HY_ASSERT(is_scheduled ? mlirOperationVerify(module) : is_refusal(&messages));
  mlirModuleDestroy(owner);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  HyArena arena = {0};
  MlirStringRef schedule = mlirStringRefCreate(size ? (const char *)data : "", size);
  HyStepLines lines;
  HyScheduleError error = hy_parse_schedule(&arena, schedule.data, schedule.length, &lines);
  if (error.message) {
    HY_ASSERT(*error.message && error.line > 0 && error.column > 0);
  } else if (lines.count) {
    follow(&arena, schedule, HY_ATTR_CPU, "native");
    follow(&arena, schedule, HY_ATTR_GPU, "sm_90");
  }
  hy_arena_free(&arena);
  return 0;
}
