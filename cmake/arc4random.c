/* LLVM and libstdc++ call arc4random, which glibc has only from 2.36. This private copy lets us load on 2.35. */
#include <errno.h>
#include <stdint.h>
#include <sys/random.h>

uint32_t arc4random(void);

uint32_t arc4random(void) {
  uint32_t value = 0;
  while (getrandom(&value, sizeof value, 0) < 0 && errno == EINTR)
    continue;
  return value;
}
