/* Whatever the bytes, the front end gives a diagnostic that can be shown, or a module that verifies. */
#include "pipeline/registry.h"
#include "python-frontend-c/frontend.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second, size_t second_size,
                                 uint8_t *out, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* Parameters take these in turn. */
static const char *const signatures[] = {
    "float32[4,6], float32[6], int32[5], 3, 0.5, (1, 2)",
    "float16[M,N], float16[N], uint8[?], int, float, None",
    "int64[2,N], uint64[N], bool[3], int8, float64[], 'int32'",
    "complex64[M,?], float64[?], int64[?], int, complex128[], True",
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

/* Changes of bytes rarely leave Python, so most edits swap whole operands, and only those reach far into the emitter.
 */

typedef struct Span {
  const uint8_t *start;
  size_t length;
} Span;

static bool is_in_word(uint8_t byte) {
  return isalnum(byte) || byte == '_';
}

/* A word after the first line, and perhaps the attributes, calls and subscripts that follow it. */
static Span pick_operand(const uint8_t *data, size_t size, unsigned *seed) {
  const uint8_t *end = data + size, *body = memchr(data, '\n', size);
  const uint8_t *start = body ? body + (size_t)rand_r(seed) % (size_t)(end - body) : end;
  while (start < end && !is_in_word(*start))
    start++;
  while (start > data && is_in_word(start[-1]))
    start--;
  const uint8_t *stop = start;
  bool is_whole = rand_r(seed) % 3;
  for (int depth = 0; stop < end && (depth || is_in_word(*stop) || (is_whole && strchr(".([", *stop))); stop++)
    depth += (*stop == '(' || *stop == '[') - (*stop == ')' || *stop == ']');
  return (Span){start, (size_t)(stop - start)};
}

/* `out` may be the text itself. 0 if there is no room. */
static size_t replace(uint8_t *out, size_t room, Span text, Span old, Span new) {
  uint8_t piece[256];
  size_t before = (size_t)(old.start - text.start), after = text.length - before - old.length;
  if (new.length > sizeof piece || before + new.length + after > room)
    return 0;
  memcpy(piece, new.start, new.length);
  memmove(out, text.start, before);
  memmove(out + before + new.length, old.start + old.length, after);
  memcpy(out + before, piece, new.length);
  return before + new.length + after;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
  static const char *const odd[] = {
      "0",       "-1",      "9",     "2**62", "2**70",   "0.5",  "1j", "None",    "True",        "()",       "(0,)",
      "(1, -1)", "[a, b]",  "\"\"",  "...",   "a",       "b",    "c",  "n",       "c[0]",        "b[:c[0]]", "a[:0]",
      "a[0, 0]", "a[None]", "b > 0", "a.T",   "a.shape", "int8", "np", "unknown", "np.zeros(())"};
  int choice = rand_r(&seed) % 4;
  const char *word = odd[rand_r(&seed) % HY_COUNT(odd)];
  Span old = pick_operand(data, size, &seed);
  Span new = choice == 1 ? pick_operand(data, size, &seed) : (Span){(const uint8_t *)word, strlen(word)};
  size_t length = choice ? replace(data, room, (Span){data, size}, old, new) : 0;
  return length ? length : LLVMFuzzerMutate(data, size, room);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second, size_t second_size,
                                 uint8_t *out, size_t room, unsigned seed) {
  Span old = pick_operand(first, first_size, &seed);
  return replace(out, room, (Span){first, first_size}, old, pick_operand(second, second_size, &seed));
}
