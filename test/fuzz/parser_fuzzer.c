/* Whatever the bytes, the front end gives a diagnostic that can be shown, or a module that verifies. */
#include "pipeline/registry.h"
#include "python-frontend-c/frontend.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Parameters take these in turn. */
static const char *const signatures[] = {
    "float32[4,6], float32[6], int32[5], 3, 0.5, (1, 2)",
    "float16[M,N], float16[N], uint8[?], int, float, None",
    "int64[2,N], uint64[N], bool[3], int8, float64[], 'int32'",
};

/* A context never frees its types and locations, so it is replaced now and then. */
static MlirContext current_context(void) {
  static MlirContext context;
  static int uses;
  if (uses++ % 4096 == 0) {
    if (context.ptr)
      mlirContextDestroy(context);
    context = hy_context_create();
  }
  return context;
}

static void expect_errors(HyDiagnostics *diagnostics) {
  if (!diagnostics->list.count || !hy_render_diagnostics(diagnostics->arena, diagnostics)[0])
    abort();
  diagnostics->list.count = 0;
}

static void emit(const HyFunction *kernel, int variant, HyDiagnostics *diagnostics) {
  HyArguments arguments;
  if (!hy_parse_signature(signatures[variant], &arguments, diagnostics))
    abort();
  int count = hy_parameter_count(kernel);
  HyEmitRequest request = {.context = current_context(),
                           .kernel = kernel,
                           .arguments = arguments.items,
                           .argument_count = count < arguments.count ? count : arguments.count,
                           .report_types = variant == 1};
  HyEmitted emitted;
  if (!hy_emit(&request, &emitted, diagnostics)) {
    expect_errors(diagnostics);
    return;
  }
  if (!mlirOperationVerify(mlirModuleGetOperation(emitted.module)))
    abort();
  mlirModuleDestroy(emitted.module);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  HyArena arena = {0};
  HyDiagnostics diagnostics = {.arena = &arena};
  HySourceText text = {.file = "fuzz.py", .text = (const char *)data, .length = size, .is_raw = true};
  HySource *source = hy_source_parse(text, &diagnostics);
  const HyFunction *kernel = source ? hy_find_kernel(source, NULL, HY_ONLY_KERNEL, &diagnostics) : NULL;
  if (!kernel)
    expect_errors(&diagnostics);
  for (int variant = 0; kernel && variant < HY_COUNT(signatures); variant++)
    emit(kernel, variant, &diagnostics);
  hy_source_free(source);
  HyArguments arguments;
  if (!hy_parse_signature(hy_copy_text(&arena, text.text, size), &arguments, &diagnostics))
    expect_errors(&diagnostics);
  hy_arena_free(&arena);
  return 0;
}
