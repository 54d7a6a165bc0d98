/* A user's program: it runs `tally` from the source or the dialect text on its input, and prints the totals. */
#include <hybrid/hybrid.h>

#include <stdio.h>

static DLTensor vector(void *data, uint8_t bits, int64_t *length) {
  return (DLTensor){.data = data, .device = {kDLCPU, 0}, .ndim = 1, .dtype = {kDLInt, bits, 1}, .shape = length};
}

static hybrid_status read_program(const char *signature, hybrid_program **program) {
  static char text[1 << 16];
  size_t length = fread(text, 1, sizeof text, stdin);
  hybrid_source_options options = HYBRID_SOURCE_OPTIONS;
  options.file = "kernels.py";
  options.name = "tally";
  if (!signature)
    return hybrid_program_from_dialect(text, length, &options, program);
  hybrid_kernel *kernel = NULL;
  hybrid_status status = hybrid_kernel_create(text, length, &options, &kernel);
  status = status ? status : hybrid_program_from_signature(kernel, signature, program);
  hybrid_kernel_destroy(kernel);
  return status;
}

static hybrid_status run(const hybrid_executable *executable, int64_t last_bin) {
  int32_t values[] = {9, -4, 6, 21}, totals[] = {1, 1, 1, 1, 1};
  int64_t bins[] = {2, 0, 2, last_bin}, lengths[] = {4, 5};
  DLTensor tensors[] = {vector(values, 32, lengths), vector(bins, 64, lengths), vector(totals, 32, lengths + 1)};
  hybrid_value arguments[3];
  for (int i = 0; i < 3; i++)
    arguments[i] = (hybrid_value){.kind = HYBRID_VALUE_TENSOR, .read_only = i < 2, .as.tensor = &tensors[i]};
  hybrid_run_options options = HYBRID_RUN_OPTIONS;
  options.threads = 2;
  hybrid_status status = hybrid_executable_run(executable, arguments, 3, NULL, 0, &options);
  for (int i = 0; !status && i < 5; i++)
    printf("%d ", totals[i]);
  return status;
}

/* The argument, if there is one, is the source's signature. */
int main(int argc, char **argv) {
  hybrid_program *program = NULL;
  hybrid_executable *executable = NULL;
  hybrid_compile_options options = HYBRID_COMPILE_OPTIONS;
  bool is_as_expected = !read_program(argc > 1 ? argv[1] : NULL, &program) &&
                        !hybrid_program_compile(program, &options, &executable) && !run(executable, 4) &&
                        run(executable, 5) == HYBRID_INDEX_ERROR;
  const hybrid_error *error = hybrid_last_error();
  printf("%s %s:%d\n", hybrid_status_name(error->status), error->file, error->line);
  if (!is_as_expected)
    fprintf(stderr, "%s\n", error->message);
  hybrid_executable_destroy(executable);
  hybrid_program_destroy(program);
  return !is_as_expected;
}
