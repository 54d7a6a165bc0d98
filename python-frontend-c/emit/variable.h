/* What scope.c, variable.c and merge.c share. */
#ifndef HY_FRONTEND_EMIT_VARIABLE_H
#define HY_FRONTEND_EMIT_VARIABLE_H

#include "python-frontend-c/arrays/array.h"

/* What the passes have learnt about one variable. */
typedef struct HyVariableSlot {
  bool in_memory;
  bool is_checked;                 /* It is read where it may not have been assigned. */
  bool is_complex;                 /* Some paths give it a complex number, so all must. */
  HY_LIST(HyLifetime *) lifetimes; /* The first is for a scalar, and the rest for the numbers of a tuple. */
  HyHeldSlot held;
  bool is_split; /* Each array of its tuple is in a hidden variable of its own. */
} HyVariableSlot;

struct HyVariable {
  const HyNode *declaration;
  const char *bound_as;     /* The name whose assignments change it. */
  HyScope *scope;           /* NULL once that has ended. */
  const HyLoop *ended_loop; /* The loop whose scope that was. */
  const HyLoop *taken_by;   /* The latest loop that took its name for its own variable, and did not assign this one. */
  HyVariable *hidden;       /* The variable that its loop took the name from. */
  HyVariableSlot *slot;
  HyVariableState state;
  HyObject model;   /* The latest value on any path, for its arrangement. */
  HyValues cells;   /* One for each lifetime. */
  MlirValue is_set; /* The flag of a checked one. */
  HyHeld held;
  const HyLoop *read_before; /* The loop before which `as_read` was loaded from `held`. */
  HyObject as_read;
  bool is_loop_variable, was_read, was_assigned, held_number, is_declared_weak;
  bool is_lasting;     /* It was declared before the loop that assigns it. */
  bool is_carried;     /* It was read where an earlier iteration may have assigned it. */
  bool is_hidden;      /* The source does not show it. */
  bool is_mixed;       /* Its values have had different arrangements. */
  bool is_guessed;     /* It was read before the walk met an assignment, and was taken for a number. */
  const void *visitor; /* Marks it as seen during one undo or merge. */
  int place;           /* Its place in the visitor's list. */
};

void hy_set_state(HyEmitter *e, HyVariable *variable, HyVariableState state);
HyLifetime *hy_lifetime_of(HyEmitter *e, HyVariable *variable, int leaf);
/* For a state that is apart, where it meets another. */
HyObject hy_refuse_apart(HyEmitter *e, const HyVariable *variable, const HyVariableState *state);
/* What its memory holds. */
HyObject hy_load_variable(HyEmitter *e, HyVariable *variable);
/* True if the text between two offsets assigns the name. For an array, `+=` does not. */
bool hy_is_bound_in(const HyEmitter *e, const char *name, int start, int end, bool is_array);
/* Declares it if need be. */
HyVariable *hy_variable_to_assign(HyEmitter *e, const HyNode *name, const HyObject *value);
/* `variable` may be NULL. If the name should outlive a loop, the next pass will see to that. */
HyObject hy_refuse_unassigned(HyEmitter *e, const HyNode *name, const HyVariable *variable);

#endif
