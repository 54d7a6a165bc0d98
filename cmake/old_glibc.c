/* LLVM's archives and our own objects are compiled against a recent glibc. These private stand-ins for what it has
 * gained since 2.28 let them link against that one. A function that is missing here is an error of the linker's. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name): glibc's names.

char __libc_single_threaded = 0;

uint32_t arc4random(void) {
  uint32_t value = 0;
  while (getrandom(&value, sizeof value, 0) < 0 && errno == EINTR)
    continue;
  return value;
}

/* LLVM asks only for its timers' reports. */
struct mallinfo2 mallinfo2(void) {
  return (struct mallinfo2){0};
}

/* On 64-bit Linux, the kernel's `struct stat` is glibc's, and both are `struct stat64`. */
static int describe(int folder, const char *path, void *status, int flags) {
  return (int)syscall(SYS_newfstatat, folder, path, status, flags);
}

int stat(const char *path, struct stat *status) {
  return describe(AT_FDCWD, path, status, 0);
}

int lstat(const char *path, struct stat *status) {
  return describe(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

int fstat(int file, struct stat *status) {
  return (int)syscall(SYS_fstat, file, status);
}

int fstatat(int folder, const char *path, struct stat *status, int flags) {
  return describe(folder, path, status, flags);
}

int stat64(const char *path, struct stat64 *status) {
  return describe(AT_FDCWD, path, status, 0);
}

int lstat64(const char *path, struct stat64 *status) {
  return describe(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

int fstat64(int file, struct stat64 *status) {
  return (int)syscall(SYS_fstat, file, status);
}

// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
