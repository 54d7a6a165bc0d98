/* A small framework back end. It compiles one operator from Python source and again from dialect text, asks each for
 * the shape of its result, allocates that, and runs.
 *
 *   cc backend.c $(pkg-config --cflags --libs hybrid) -o backend */
#include <hybrid/hybrid.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char source[] = "def row_sums(a):\n"
                             "    sums = output_tensor((a.shape[0],), a.dtype)\n"
                             "    for i in range(a.shape[0]):\n"
                             "        for j in range(a.shape[1]):\n"
                             "            sums[i] += a[i, j]\n"
                             "    return sums\n";

/* What a front end of your own might emit for the same operator. */
static const char dialect[] = "func.func @row_sums(%a: memref<?x?xf32>) -> memref<?xf32> {\n"
                              "  %c0 = arith.constant 0 : index\n"
                              "  %c1 = arith.constant 1 : index\n"
                              "  %rows = memref.dim %a, %c0 : memref<?x?xf32>\n"
                              "  %columns = memref.dim %a, %c1 : memref<?x?xf32>\n"
                              "  %sums = hybrid.output_tensor \"sums\" (%rows) : memref<?xf32>\n"
                              "  hybrid.for %i = %c0 to %rows {\n"
                              "    hybrid.for %j = %c0 to %columns {\n"
                              "      %old = hybrid.load %sums[%i] : memref<?xf32>\n"
                              "      %term = hybrid.load %a[%i, %j] : memref<?x?xf32>\n"
                              "      %new = arith.addf %old, %term : f32\n"
                              "      hybrid.store %new, %sums[%i] : memref<?xf32>\n"
                              "    }\n"
                              "  }\n"
                              "  return %sums : memref<?xf32>\n"
                              "}\n";

static void require(hybrid_status status) {
  if (status != HYBRID_OK) {
    fprintf(stderr, "%s: %s\n", hybrid_status_name(status), hybrid_last_error()->message);
    exit(EXIT_FAILURE);
  }
}

static hybrid_program *program_from_source(void) {
  hybrid_kernel *kernel;
  hybrid_program *program;
  require(hybrid_kernel_create(source, strlen(source), NULL, &kernel));
  require(hybrid_program_from_signature(kernel, "float32[M,N]", &program));
  hybrid_kernel_destroy(kernel);
  return program;
}

static hybrid_program *program_from_dialect(void) {
  hybrid_program *program;
  require(hybrid_program_from_dialect(dialect, strlen(dialect), NULL, &program));
  return program;
}

/* Takes the program. True if the sums are right. */
static bool compile_and_run(const char *origin, hybrid_program *program) {
  hybrid_executable *executable;
  require(hybrid_program_compile(program, NULL, &executable));
  hybrid_program_destroy(program);

  float data[2][3] = {{1, 2, 3}, {4, 5, 6}};
  int64_t shape[] = {2, 3};
  DLTensor input = {.data = data, .device = {kDLCPU, 0}, .ndim = 2, .dtype = {kDLFloat, 32, 1}, .shape = shape};
  hybrid_value argument = {.kind = HYBRID_VALUE_TENSOR, .read_only = true, .as.tensor = &input};

  hybrid_result result;
  require(hybrid_executable_infer(executable, &argument, 1, &result));
  float *sums = malloc(result.bytes);
  require(sums ? HYBRID_OK : HYBRID_MEMORY_ERROR);
  DLTensor output = {
      .data = sums, .device = input.device, .ndim = result.ndim, .dtype = result.dtype, .shape = result.shape};
  require(hybrid_executable_run(executable, &argument, 1, &output, 1, NULL));

  printf("row sums from %s: %g %g\n", origin, sums[0], sums[1]);
  bool right = sums[0] == 6 && sums[1] == 15;
  free(sums);
  hybrid_executable_destroy(executable);
  return right;
}

int main(void) {
  bool right = compile_and_run("source", program_from_source()) && compile_and_run("dialect", program_from_dialect());
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
