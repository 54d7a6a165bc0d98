/* Counts a thread's work, and abandons a task that takes more than it was allowed.
 *
 * A unit is about one look at an operation's name. No clock is read, so a kernel always compiles to the same code. */
#ifndef HY_SUPPORT_WORK_H
#define HY_SUPPORT_WORK_H

#include "support/arena.h"

#include <stdbool.h>
#include <stdint.h>

/* Runs `task`, takes its work from `allowance`, and returns false if it was abandoned. It is then left by `longjmp`,
 * after every arena that it began has been freed; it must hold nothing else. */
bool hy_work_within(int64_t *allowance, void (*task)(void *data), void *data);

/* True in a task that is past its allowance but shielded, which should then do only what it must. */
bool hy_is_overworked(void);

/* Gives the task its first allowance again, for a part that is a job of its own. */
void hy_renew_work(void);

/* These do nothing outside such a task. Only the second may abandon it. */
void hy_count_work(int64_t units);
void hy_spend_work(int64_t units);

/* Between these two the task is not abandoned, and new arenas are not its own. They are for the life of another
 * library's object, and for calls that come back through its frames. */
void hy_shield_work(void);
void hy_unshield_work(void);

/* An arena calls these when it gets its first memory, and when it is freed. */
void hy_adopt_arena(HyArena *arena);
void hy_disown_arena(HyArena *arena);

#endif
