/* Makes fork() wait for the threads that are inside MLIR or LLVM, whose locks a child could never take.
 *
 * Every lock of the driver is taken between these two calls, and no callback of the user's runs between them. */
#ifndef HY_API_FORK_H
#define HY_API_FORK_H

/* They nest. */
void hy_block_fork(void);
void hy_allow_fork(void);

#endif
