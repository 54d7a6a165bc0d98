/* What the runtime needs from the C library and from libgomp.
 * Built libraries embed the runtime as bitcode for every target, whose headers may not be installed. */
#ifndef HY_RUNTIME_SYSTEM_H
#define HY_RUNTIME_SYSTEM_H

#include <stddef.h>

/* Linux gives these the same values on x86-64 and AArch64. */
enum { HY_MADV_HUGEPAGE = 14, HY_RTLD_LAZY = 1, HY_RTLD_NOLOAD = 4, HY_OMP_PAUSE_SOFT = 1 };
enum { HY_O_RDONLY = 0, HY_O_CLOEXEC = 0x80000, HY_AT_FDCWD = -100 };
enum {
  HY_CLOCK_MONOTONIC = 1,
  HY_CLOCK_MONOTONIC_COARSE = 6,
  HY_FUTEX_WAIT_PRIVATE = 128,
  HY_FUTEX_WAKE_PRIVATE = 129
};

#ifdef __x86_64__
enum { HY_SYS_READ = 0, HY_SYS_CLOSE = 3, HY_SYS_FUTEX = 202, HY_SYS_OPENAT = 257 };
#else
enum { HY_SYS_OPENAT = 56, HY_SYS_CLOSE = 57, HY_SYS_READ = 63, HY_SYS_FUTEX = 98 };
#endif

typedef struct HyTime {
  long seconds, nanoseconds;
} HyTime;

/* For a `constructor` LLVM's C API would emit the old .ctors section, which not every linker runs. */
#define HY_RUN_FROM(table, function)                                                                                   \
  __attribute__((section(table), used)) static void (*function##_entry)(void) = function

int posix_memalign(void **memory, size_t alignment, size_t bytes);
void *calloc(size_t count, size_t bytes);
void *realloc(void *memory, size_t bytes);
void free(void *memory);
size_t strlen(const char *text);
int madvise(void *memory, size_t bytes, int advice);
int strcmp(const char *a, const char *b);
int strncasecmp(const char *a, const char *b, size_t most);
char *getenv(const char *name);
long strtol(const char *text, char **end, int base);
int snprintf(char *text, size_t room, const char *format, ...);
double strtod(const char *text, char **end);
char *strchr(const char *text, int character);
int vsnprintf(char *text, size_t room, const char *format, __builtin_va_list arguments);
extern struct _IO_FILE *stdout; /* NOLINT(bugprone-reserved-identifier) */
int fputs(const char *text, struct _IO_FILE *stream);
int fflush(struct _IO_FILE *stream);
int sched_yield(void);
int clock_gettime(int clock, HyTime *time);
long syscall(long number, ...);
int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void));
void *dlopen(const char *file, int mode);
void *dlsym(void *library, const char *name);
int dlclose(void *library);

/* The function behind <sys/platform/x86.h>. A feature is usable if the kernel supports it too. */
typedef struct HyCpuidLeaf {
  unsigned present[4], usable[4];
} HyCpuidLeaf;
const HyCpuidLeaf *__x86_get_cpuid_feature_leaf(unsigned leaf); /* NOLINT(bugprone-reserved-identifier) */

/* The first starts the other threads on the body, and returns. The second waits for them. */
void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
void GOMP_parallel_end(void);
int omp_get_max_threads(void);
int omp_get_num_threads(void);
int omp_get_thread_num(void);

#endif
