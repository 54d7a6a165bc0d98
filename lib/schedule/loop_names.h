/* What a schedule calls a loop: its variable, `i`; with its line, `i:12`, where several share that; and with its number
 * among those, `i:12.2`, where a step has copied it. A loop that the compiler made has the variable `_`. */
#ifndef HY_SCHEDULE_LOOP_NAMES_H
#define HY_SCHEDULE_LOOP_NAMES_H

#include "ir/loop.h"

/* Its variable, or the name that a step gave it. */
const char *hy_schedule_name(MlirOperation loop);
/* Remarks and messages still use the source's name. */
void hy_rename_loop(HyArena *arena, MlirOperation loop, const char *name);

/* The shortest name that tells a loop from all others. Any other statement is named after the loop before it, `k+2`, or
 * else the loop after it, `k-1`; there must be one. */
const char *hy_name_statement(HyArena *arena, MlirOperation op);

/* NULL, or why the text names no one loop or statement of the function. */
const char *hy_find_loop(HyArena *arena, MlirOperation function, const char *name, MlirOperation *loop);
const char *hy_find_statement(HyArena *arena, MlirOperation function, const char *name, MlirOperation *statement);

/* True for a word that may name a loop. */
bool hy_is_plain_name(const char *word);

#endif
