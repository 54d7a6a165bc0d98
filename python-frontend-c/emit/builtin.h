/* Tells the gradient which function an expansion computes. */
#ifndef HY_FRONTEND_EMIT_BUILTIN_H
#define HY_FRONTEND_EMIT_BUILTIN_H

#include "python-frontend-c/emit/emitter.h"

/* Gives `expansion` back, marked as `function` of `count` numbers of its own type. The description of `hybrid.builtin`
 * lists the functions. */
HyObject hy_name_builtin(HyEmitter *e, const char *function, const HyObject *arguments, int count, HyObject expansion);

/* The same number, through which no gradient passes. Only then may a built-in function look at its bits. */
HyObject hy_frozen(HyEmitter *e, HyObject x);

#endif
