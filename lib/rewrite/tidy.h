/* The frame around every pass on affine loops.
 *
 * While a pass edits, there is no `hybrid.scope`, and any index may stand in an affine operation. Tidying then folds,
 * merges and drops operations, and makes the function valid again. */
#ifndef HY_REWRITE_TIDY_H
#define HY_REWRITE_TIDY_H

#include "ir/ir.h"

/* True if it changed anything. */
typedef bool HyEdit(HyArena *arena, MlirOperation function);

/* Runs `edit` and tidies. A function with an operation that the analysis does not know is left as it is, and so is
 * one with vector or GPU code, unless `on_vectors` is set. */
bool hy_edit(HyArena *arena, MlirOperation function, HyEdit *edit, bool on_vectors);

/* The parts of that frame which come first. The second is true if there was a scope. */
bool hy_can_edit(HyArena *arena, MlirOperation function, bool on_vectors);
bool hy_open_scopes(HyArena *arena, MlirOperation function);

/* Folds, merges and drops operations. A pass may call it between its steps, but operations it held may then be gone. */
void hy_simplify(MlirOperation function);

/* The part of that which drops quotients that can have only one value from the indices inside `root`. */
void hy_settle_quotients(HyArena *arena, MlirOperation root);

/* Defines a pass whose `run` is hy_edit. */
#define HY_EDIT_PASS(symbol, flag, what, edit, on_vectors)                                                             \
  static bool run_##edit(HyArena *arena, MlirOperation function) {                                                     \
    return hy_edit(arena, function, edit, on_vectors);                                                                 \
  }                                                                                                                    \
  const HyPass symbol = {.name = (flag), .summary = (what), .anchor = HY_FUNC_FUNC, .run = run_##edit}

/* The steps of tidying. */
void hy_fold_and_merge(HyArena *arena, MlirOperation function);
void hy_drop_dead_code(HyArena *arena, MlirOperation function);
void hy_restore_affine_form(HyArena *arena, MlirOperation function);

#endif
