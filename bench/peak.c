/* This machine's limits, for the benchmark's "share of peak". Built on the spot with -march=native -fopenmp. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64 };
#elif defined(__AVX__)
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif
enum { LANES = VECTOR_BYTES / sizeof(float), CHAINS = 12, STEPS = 1 << 20, ROUNDS = 20 };
typedef float Vector __attribute__((vector_size(VECTOR_BYTES)));

double peak_flops(void);
double peak_bandwidth(size_t read_bytes, size_t written_bytes);

/* Keeps the compiler from dropping the work. */
static volatile float sink = 0.5F;

static void multiply_and_add(void) {
  Vector chain[CHAINS];
  Vector factor = (Vector){0} + sink;
  for (int i = 0; i < CHAINS; i++) {
    chain[i] = factor + (float)i;
  }
  for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 12
    for (int i = 0; i < CHAINS; i++) {
      chain[i] = (chain[i] * factor) + factor;
    }
  }
  for (int i = 1; i < CHAINS; i++) {
    chain[0] += chain[i];
  }
  volatile Vector kept = chain[0];
  (void)kept;
}

/* float32 operations a second, on all threads. */
double peak_flops(void) {
  double best = 0;
  for (int round = 0; round < ROUNDS; round++) {
    double start = omp_get_wtime();
#pragma omp parallel
    multiply_and_add();
    double rate = 2.0 * LANES * CHAINS * STEPS * omp_get_max_threads() / (omp_get_wtime() - start);
    best = rate > best ? rate : best;
  }
  return best;
}

/* Reads one buffer and writes the other, a slice of each in turn. */
static void stream(const unsigned *source, size_t reads, unsigned *target, size_t writes) {
  enum { SLICES = 512 };
#pragma omp parallel for schedule(static)
  for (size_t slice = 0; slice < SLICES; slice++) {
    unsigned total = 0;
    for (size_t i = reads * slice / SLICES; i < reads * (slice + 1) / SLICES; i++) {
      total += source[i];
    }
    volatile unsigned kept = total;
    total = kept;
    for (size_t i = writes * slice / SLICES; i < writes * (slice + 1) / SLICES; i++) {
      target[i] = total;
    }
  }
}

/* Bytes a second for plain streaming over buffers of these sizes, so that caches count as they do for a kernel. */
double peak_bandwidth(size_t read_bytes, size_t written_bytes) {
  size_t reads = read_bytes / sizeof(unsigned);
  size_t writes = written_bytes / sizeof(unsigned);
  size_t bytes = (reads + writes + 1) * sizeof(unsigned);
  unsigned *buffer = malloc(bytes);
  if (!buffer) {
    return 0;
  }
  memset(buffer, 1, bytes);
  double best = 0;
  for (int round = 0; round < ROUNDS; round++) {
    double start = omp_get_wtime();
    stream(buffer, reads, buffer + reads, writes);
    double rate = (double)bytes / (omp_get_wtime() - start);
    best = rate > best ? rate : best;
  }
  free(buffer);
  return best;
}
