/* The checker and emitter, which are one walk over the syntax tree with helpers inlined and `const_range` unrolled.
 *
 * Some facts come only from later statements: a scalar's type, whether a scalar or an array needs memory, whether a
 * name outlives its loop. The walk records them in slots, and starts again with a new module until a whole pass has
 * changed none. */
#ifndef HY_FRONTEND_EMIT_EMITTER_H
#define HY_FRONTEND_EMIT_EMITTER_H

#include "ir/builder.h"
#include "python-frontend-c/check/object.h"
#include "python-frontend-c/syntax/stack.h"

typedef HY_LIST(HyObject) HyObjects;

/* One copy of a piece of source: the kernel, an inlined call or an unrolled iteration. It outlives the passes. */
typedef struct HyPath {
  const char *text; /* As in the types report. */
  HyMap children, slots, sites;
} HyPath;

/* What is known of one number that a variable holds. It outlives the passes. */
typedef struct HyLifetime {
  HyNumberType type;
  HyNumberType weak_type; /* The widest weak type that it was given. */
  int pass;               /* The last that used it. */
  HyInfluence *influence; /* Made in that pass. */
} HyLifetime;

typedef struct HyVariable HyVariable;
typedef struct HyLoop HyLoop;

/* What the passes have learnt about one loop. */
typedef struct HyLoopSlot {
  HY_LIST(const HyNode *) lasting; /* Names that outlive an iteration. */
  bool has_run_time_jump;          /* Of an unrolled loop. */
} HyLoopSlot;

/* What the passes have learnt about one call, or about the kernel. */
typedef struct HyCallSlot {
  bool stores_result; /* Each `return` assigns hidden variables, since it stands in a loop or gives its own array. */
} HyCallSlot;

/* A function's body or a loop's. */
typedef struct HyScope {
  MlirBlock block;
  HyLoop *loop; /* NULL for a function. */
  int loop_depth, branch_depth;
  HyPath *path;
  int level; /* The scopes around it, those of callers included. */
  HY_LIST(HyVariable *) variables;
  struct HyScope *outer;
} HyScope;

typedef struct HyFrame {
  const HyFunction *function;
  void *outside_scope;
  /* Not 0 when evaluating host code: then `function` is its scope, and only bindings before this offset count. */
  int host_offset;
  HyMap variables;
  HyScope *scope;
  int loop_depth; /* The emitter's, on entry. */
  int call_depth;
  bool chooses_result;   /* A `return` stands under a run-time condition. */
  bool has_skipped_code; /* An unsupported statement, which may have assigned names or returned. */
  HyCallSlot *slot;
  const HyObject *stored_result; /* If it stores its result: the latest, for its arrangement. */
  MlirValue has_returned;        /* And the flag that a `return` in a loop sets. */
  const HyNode *call;
  MlirLocation call_location;
  struct HyFrame *caller;
} HyFrame;

typedef enum HyAssigned {
  HY_UNASSIGNED,
  HY_ON_SOME_PATHS,
  HY_ASSIGNED,     /* `value` is what it holds. */
  HY_STORED,       /* Its numbers are in memory, and `value` gives their arrangement. */
  HY_NEEDS_MEMORY, /* The paths gave it different numbers, which matters only if it is read. */
  HY_AMBIGUOUS     /* The paths gave it things that memory cannot hold. */
} HyAssigned;

typedef struct HyVariableState {
  HyAssigned assigned;
  bool is_current; /* Of HY_STORED: `value` is also what memory holds. */
  bool is_uniform; /* As hy_is_uniform says of each number, on every path to here and of the choice between them. */
  int loop_depth;
  HyObject value;
  const HyNode *apart; /* The assignment, if it gave a held array another rank or dtype. */
} HyVariableState;

typedef struct HyChange {
  HyVariable *variable;
  HyVariableState state;
} HyChange;

typedef HY_LIST(HyChange) HyChanges;

/* A loop statement while its body is being emitted. */
struct HyLoop {
  const HyNode *node;
  HyLoopSlot *slot;
  int loop_depth, branch_depth, trail_mark; /* Outside it. */
  bool is_guarded;                          /* Its body may run any number of times. False only if it is unrolled. */
  MlirOperation first;                      /* Its outermost operation, if it is not unrolled. */
  MlirValue is_stopped, is_broken;          /* Flags, each of which may be null. */
  HyNodeKind jump;                          /* The `break` or `continue` that surely ended an unguarded iteration. */
  HyChanges left;                           /* The states in which jumps have left variables. */
  HyObjects arrays;                         /* Those that it runs over. */
};

/* That a selector has one number, and so on outwards. */
typedef struct HyChosen {
  HyObject selector;
  int number;
  const struct HyChosen *outer;
} HyChosen;

/* A load or a store, noted so that a store to a slice can tell whether its two sides overlap. */
typedef struct HyTouch {
  const HyStorage *storage;
  const HyObject *index;
  MlirOperation nest;
  bool is_store;
  const HyChosen *chosen;
} HyTouch;

typedef HY_LIST(HyTouch) HyTouches;

/* A computed or reshaped array whose element is being worked out. */
typedef struct HyReading {
  HyStorage *storage;
  const struct HyReading *outer;
} HyReading;

/* The space that memory has along an axis, for a size that is known only later. */
typedef struct HyRoom {
  HyObject size;
  MlirValue most; /* It gets its value when the walk has ended. */
  MlirOperation check;
  const char *name;
  const HyNode *node;
  const HySource *source;
} HyRoom;

/* An `is` between arrays that may be arguments. */
typedef struct HyIdentity {
  uint64_t arguments;
  const HyNode *node;
  const HySource *source;
} HyIdentity;

/* What lasts for one pass. */
typedef struct HyPassState {
  HyArena arena;
  HyDiagnostics diagnostics;
  HyMap reported; /* The nodes that have an error. */
  bool is_stopped, must_repeat, must_retype;
  uint64_t specialised_parameters, needed_parameters;
  int quiet; /* Errors are not reported while this is not 0. */

  HyBuilder builder;
  HyBuilder constants; /* At the top of the function. */
  HyMap constant_values;
  const HyNode *node, *located_node;
  HyFrame *frame;
  HyPath *path;
  int loop_depth, branch_depth; /* Run-time loops, and the arms of run-time conditions. */
  int effects;                  /* Counts the operations that cannot run speculatively. */
  int statements, work;
  HyChanges trail; /* Earlier states, so that an arm can be undone. */
  HY_LIST(HyLifetime *) retyped;
  HY_LIST(HyStorage *) outputs;
  HyMap host_values;
  const char *tensor_name; /* For a tensor that the current statement declares. */
  HyObject first_half;     /* The current statement's first half-precision operand, for a message. */
  HY_LIST(HyTypeEntry) types;
  uint64_t *scratch_words;   /* For big integers. */
  const HyObject *arguments; /* The kernel's. */
  MlirOperation discarded;   /* Holds dropped arms, whose values a pass that will be repeated may still use. */
  HY_LIST(MlirBlock) open_arms;
  HyObjects counters; /* The variables of the open run-time loops. */
  int draws;          /* The calls so far that draw random numbers. */

  int stores;         /* Counts those to arrays. */
  bool on_arrays;     /* An operation on numbers stands for one on arrays, whose rules for bools differ. */
  bool is_even;       /* In the open sweep, no size turns out to be 1 and to need broadcasting. */
  bool is_repeat;     /* That sweep is being emitted a second time. */
  MlirOperation nest; /* That sweep's outermost loop. */
  HyTouches *touches; /* May be NULL. */
  const HyReading *reading;
  const HyChosen *chosen; /* The options that are being read or written. */
  bool has_selectors;
  HY_LIST(HyIdentity) identities;
  HY_LIST(HyRoom) open_rooms; /* Those of buffers. */
  HyMap limits;               /* From the size of a slice to that of its axis. */
  int rooms;                  /* How many of the caller's are taken. */
} HyPassState;

struct HyEmitter {
  const HyEmitRequest *request;
  HyArgumentUse *parameters;
  HyArena arena;
  HyStackGuard stack;
  HyNames names;
  HyMap resolved; /* From a resolver's scope to a map of its answers. */
  HY_LIST(HyLifetime *) lifetimes;
  uint64_t fixed_parameters; /* Those that something needs as constants, which makes them compile-time throughout. */
  int pass_number;
  int forms; /* Counts the options of run-time choices between arrays. */
  HyPassState pass;
};

/* emitter.c: errors, limits, locations and the report */

/* Each gives HY_FAILED. A NULL node means the one that is being emitted. */
HyObject hy_refuse(HyEmitter *e, const HyNode *node, const char *format, ...) __attribute__((format(printf, 3, 4)));
HyObject hy_refuse_type(HyEmitter *e, const HyNode *node, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* An error of any class, at the node that is being emitted. */
HyObject hy_refuse_as(HyEmitter *e, const char *error, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* "'x' is a tuple of 2, but WANTED is needed here". Silent if the object has failed. */
HyObject hy_refuse_object(HyEmitter *e, const HyObject *object, const char *wanted);
/* False if an error at the node would not be shown. */
bool hy_is_reporting(const HyEmitter *e, const HyNode *node);
/* Reports a limit and ends the pass. */
HyObject hy_give_up(HyEmitter *e, const HyNode *node, const char *message);
/* Counts work and watches the stack. False once the pass has ended. */
bool hy_spend(HyEmitter *e, int64_t work);
/* The object's expression, if it can be shown from here; otherwise NULL. */
const HyNode *hy_node_of(const HyEmitter *e, const HyObject *object);
const char *hy_spell(HyEmitter *e, const HyObject *object);
int hy_line_of(const HyEmitter *e, const HyNode *node);

MlirLocation hy_node_location(HyEmitter *e, const HyNode *node);
/* The builder, at the place of the node that is being emitted; the second wraps that place in a name. */
HyBuilder *hy_here(HyEmitter *e);
HyBuilder hy_here_named(HyEmitter *e, const char *name);
/* The path of a call; or, with an iteration that is not negative, of an unrolled loop's body. */
HyPath *hy_child_path(HyEmitter *e, const HyNode *node, int iteration);
/* What the path has under that key, which starts as zeros. */
void *hy_path_slot(HyEmitter *e, HyPath *path, const void *key, size_t bytes);
/* Records something that the passes have learnt, and asks for another if it is news. */
void hy_learn(HyEmitter *e, bool *fact);
void hy_report_types(HyEmitter *e, HySiteKind site, const HyNode *node, const HyObject *value);

/* primitive.c: single operations on numbers of one type, folded where they are known */

typedef enum HyPrimitive {
  HY_DO_ADD,
  HY_DO_SUBTRACT,
  HY_DO_MULTIPLY,
  HY_DO_DIVIDE,    /* Integers round down. The divisor is not 0, nor -1 for a signed type. */
  HY_DO_REMAINDER, /* Of floats, as C's fmod; or of unsigned integers. */
  HY_DO_POWER,
  HY_DO_MIN,
  HY_DO_MAX,
  HY_DO_AND,
  HY_DO_OR,
  HY_DO_XOR,
  HY_DO_SHIFT_LEFT, /* A count past the width gives a value that must not be used. */
  HY_DO_SHIFT_RIGHT,
  HY_DO_COPY_SIGN,
  HY_DO_ATAN2
} HyPrimitive;

MlirType hy_ir_type(HyEmitter *e, HyNumberType type);
MlirValue hy_ir_value(HyEmitter *e, HyObject number);
/* `result`, marked as made from `operand`: known no earlier, and varying if it does. */
HyObject hy_made_from(HyObject result, HyObject operand);
/* The result of an operation on `operand`. */
HyObject hy_computed(HyNumberType type, MlirValue value, HyObject operand);
HyObject hy_do(HyEmitter *e, HyPrimitive primitive, HyObject x, HyObject y);
/* A function of one float: an operation, and the C function that folds it. */
HyObject hy_do_real(HyEmitter *e, const char *op, double (*fold)(double), HyObject x);
/* x * y + z, rounded once. */
HyObject hy_do_fma(HyEmitter *e, HyObject x, HyObject y, HyObject z);
HyObject hy_do_compare(HyEmitter *e, HyOperator op, HyObject x, HyObject y);
/* Compares with a small constant of the same type. */
HyObject hy_do_test(HyEmitter *e, HyObject x, HyOperator op, int constant);
HyObject hy_do_select(HyEmitter *e, HyObject condition, HyObject x, HyObject y);
HyObject hy_do_not(HyEmitter *e, HyObject condition);
HyObject hy_do_negate(HyEmitter *e, HyObject x);
/* Raises `error` at run time unless the condition holds. `shown`, which may be NULL, fills the message's `{}`. */
void hy_demand(HyEmitter *e, HyObject condition, const char *error, const char *message, const HyObject *shown);
/* As above, but gives `value` back for an operation that is safe only if the condition holds. */
HyObject hy_guard(HyEmitter *e, HyObject condition, const char *error, const char *message, HyObject value);

/* constant.c: Python integers that are known at compile time, and may be huge. Only these functions take a huge one. */

bool hy_is_exact_integer(HyObject x);
/* True of a huge constant, and of an `int(x)` that saturated. */
bool hy_exceeds_int64(HyObject x);
bool hy_huge_fits_uint64(HyObject x);
int hy_sign_of_constant(HyObject x);
/* The digits may follow a minus sign. */
HyObject hy_integer_from_digits(HyEmitter *e, const char *digits, int base);
/* The weak integer that `real` gave, with the value that other constants and floats see if it saturated. */
HyObject hy_with_exact_truncation(HyEmitter *e, HyObject saturated, double real);
/* Marks a huge constant as one that may not wrap, as a literal may not. */
HyObject hy_must_fit(HyObject x);
/* These report a constant that does not fit, but still give a number. */
HyObject hy_constant_to_integer(HyEmitter *e, HyObject x, HyNumberType type);
HyObject hy_constant_to_real(HyEmitter *e, HyObject x, HyNumberType type);
/* False if the operands are not both such constants, or if the usual rules serve. */
bool hy_fold_exactly(HyEmitter *e, HyOperator op, HyObject x, HyObject y, HyObject *result);
bool hy_compare_exactly(HyEmitter *e, HyOperator op, HyObject x, HyObject y, HyObject *result);
/* Tells an interpreter that the current node follows Python's own rules. */
void hy_report_exact(HyEmitter *e);

/* subset.c: MindSpore's subset. Each is true, after an error, if the kernel asked for it and this lies outside it. */

bool hy_subset_refuses_statement(HyEmitter *e, const HyNode *node);
bool hy_subset_refuses_attribute(HyEmitter *e, const HyObject *owner, const char *name);
bool hy_subset_refuses_mixture(HyEmitter *e, const HyObject *x, const HyObject *y, const char *action);
bool hy_subset_refuses_update(HyEmitter *e, const HyNode *node, const HyObject *old, const HyObject *operand);
bool hy_subset_refuses_assignment(HyEmitter *e, HyNumberType type, const HyObject *value, const char *name,
                                  bool is_declared_weak);
bool hy_subset_refuses_store(HyEmitter *e, const HyObject *number, HyDtype dtype, const char *tensor_name);

/* complex.c */

/* The parts meet in a float type. */
HyObject hy_make_complex(HyEmitter *e, HyObject real, HyObject imaginary);
/* From a real number too. */
HyObject hy_as_complex(HyEmitter *e, HyObject object);
HyObject hy_complex_operator(HyEmitter *e, HyOperator op, HyObject x, HyObject y);
/* False if the function of that name takes no complex number. */
bool hy_complex_function(HyEmitter *e, const char *name, HyObject z, HyObject *result);

/* narrow.c */

/* A float64 result, computed again in a narrower float; or null if that might not be the same as rounding it. */
MlirValue hy_compute_narrowly(HyEmitter *e, MlirValue value, HyNumberType type);

/* convert.c: the type rules */

/* The number that an object serves as: itself, or the element of a tensor of rank 0. */
HyObject hy_as_number(HyEmitter *e, HyObject object);
/* As above, but it may be complex. */
HyObject hy_as_scalar(HyEmitter *e, HyObject object);
/* A real number, with a bool made a weak integer. */
HyObject hy_as_arithmetic(HyEmitter *e, HyObject object);
/* A weak integer from any integer. `role` ends "a float cannot be ...". */
HyObject hy_as_index(HyEmitter *e, HyObject object, const char *role);
/* An integer that must be a constant. Asks for the parameters that it needs to be specialised. */
bool hy_as_constant(HyEmitter *e, HyObject object, const char *role, int64_t *constant);
bool hy_as_dtype(HyEmitter *e, HyObject object, HyDtype *dtype);
HyObject hy_as_truth(HyEmitter *e, HyObject object);
/* Converts between any two types. */
HyObject hy_cast_number(HyEmitter *e, HyObject number, HyNumberType type);
/* A cast that refuses an integer literal which does not fit. */
HyObject hy_adopt_type(HyEmitter *e, HyObject number, HyNumberType type);
/* A cast that the user wrote. */
HyObject hy_explicit_cast(HyEmitter *e, HyObject object, HyNumberType type);
/* The same for a scalar, to any dtype. */
HyObject hy_cast_scalar(HyEmitter *e, HyObject object, HyDtype dtype);
/* That of an array of such scalars. */
HyDtype hy_dtype_of_scalar(const HyObject *scalar);
/* A float: the number itself, or what a maths function makes of an integer. */
HyObject hy_as_real(HyEmitter *e, HyObject object);
/* The narrowest type that serves for both. */
HyNumberType hy_common_type(HyNumberType a, HyNumberType b);
/* The type in which two numbers meet. `action` follows "cannot": "add", "choose between". */
bool hy_meeting_type(HyEmitter *e, const HyObject *x, const HyObject *y, const char *action, HyNumberType *type);
/* Converts both to that type. */
bool hy_meet(HyEmitter *e, HyObject *x, HyObject *y, const char *action);
/* The value to store in an element of that dtype. */
HyObject hy_as_element(HyEmitter *e, HyObject object, HyDtype dtype, const char *tensor_name);

/* arithmetic.c, compare.c and tuple.c: Python's operators */

HyObject hy_apply_unary(HyEmitter *e, HyOperator op, HyObject x);
HyObject hy_apply_binary(HyEmitter *e, HyOperator op, HyObject x, HyObject y);
HyObject hy_ceil_divide(HyEmitter *e, HyObject x, HyObject y);
HyObject hy_apply_comparison(HyEmitter *e, HyOperator op, HyObject x, HyObject y);

/* Keeps `items`. Fails if one of them has. */
HyObject hy_make_tuple(HyEmitter *e, const HyObject *items, int count);
HyObject hy_tuple_operator(HyEmitter *e, HyOperator op, HyObject x, HyObject y);
HyObject hy_tuple_subscript(HyEmitter *e, HyObject tuple, const HyNode *index);
/* The object with nothing in it marked as a literal. */
HyObject hy_without_literals(HyEmitter *e, HyObject object);
/* The numbers in an object, depth first. */
void hy_collect_numbers(HyEmitter *e, const HyObject *object, HyObjects *numbers);
/* The object with its numbers replaced by the next of `*numbers`, which advances. */
HyObject hy_replace_numbers(HyEmitter *e, const HyObject *object, const HyObject **numbers);
/* True if the two differ at most in their numbers. */
bool hy_same_arrangement(const HyObject *a, const HyObject *b);
bool hy_has_tensors(const HyObject *object);

/* inference.c: the types of scalars */

HyLifetime *hy_new_lifetime(HyEmitter *e);
/* Widens the type for an assignment, and converts the value to it. */
HyObject hy_fit_lifetime(HyEmitter *e, HyLifetime *lifetime, HyObject value, const char *name, bool is_declared_weak);
/* Records that a weak result takes its type from `operand`. */
void hy_add_influence(HyEmitter *e, HyObject *result, const HyObject *operand);
/* Ends a pass by spreading what it learnt, so that a long chain of scalars needs no pass for each link. */
void hy_spread_types(HyEmitter *e);

/* variable.c: names, scopes and definite assignment */

void hy_enter_scope(HyEmitter *e, HyScope *scope, HyLoop *loop);
void hy_leave_scope(HyEmitter *e);
bool hy_is_local(const HyEmitter *e, const char *name);
HyObject hy_read_variable(HyEmitter *e, const HyNode *name);
void hy_assign_variable(HyEmitter *e, const HyNode *name, HyObject value);
/* For `name = value`. Gives the name's present array, with the value stored in it, if nothing could tell. */
HyObject hy_reuse_array(HyEmitter *e, const HyNode *name, HyObject value);
void hy_bind_loop_variable(HyEmitter *e, const HyNode *name, HyObject value);
/* Declares the names that outlive the loop's iterations, before it is opened. */
void hy_declare_lasting(HyEmitter *e, const HyLoop *loop);
/* The name of a variable that the source does not show, declared in that scope at its first use. */
const HyNode *hy_hidden_variable(HyEmitter *e, HyScope *scope, const HyNode *node, int number, const char *shown);
/* What such a variable was last assigned, on whichever path. */
HyObject hy_read_stored(HyEmitter *e, const HyNode *name);
/* Notes the variables' states at a jump, and later merges them with those at the loop's end. */
void hy_note_jump(HyEmitter *e, HyLoop *loop);
void hy_end_loop_assignments(HyEmitter *e, const HyLoop *loop);
/* Undoes the assignments since the trail had that length, and gives the states that they had led to. */
HyChanges hy_undo_assignments(HyEmitter *e, int mark);

/* Code that may or may not run, kept in a block of its own until its condition is applied. */
typedef struct HyArm {
  MlirBlock block, outer_block;
  int trail_mark, effects;
  bool is_pure, has_returned;
  HyChanges changes;
  HyObject value;
} HyArm;

/* Gives variables their states after two arms. If it `selects`, any arm that the condition may choose has run. */
void hy_merge_assignments(HyEmitter *e, const HyArm *arms, const HyObject *condition, bool selects);

/* branch.c */

void hy_open_arm(HyEmitter *e, HyArm *arm);
void hy_close_arm(HyEmitter *e, HyArm *arm, HyObject value);
void hy_discard_arm(HyEmitter *e, HyArm *arm);
/* An `if` that the source does not show: open it, emit one arm, perhaps turn to the other, and close it. */
HyArm *hy_open_if(HyEmitter *e);
void hy_open_else(HyEmitter *e, HyArm *arms, HyObject value);
HyObject hy_close_else(HyEmitter *e, HyArm *arms, HyObject condition, HyObject value);
void hy_close_if(HyEmitter *e, HyArm *arms, HyObject condition);
/* Emits the choice between two closed arms, whose values have the same arrangement, and gives the value chosen. */
HyObject hy_join_arms(HyEmitter *e, HyObject condition, HyArm *arms);
/* If only one of the two closed arms gives a complex number, makes the other's number complex too. */
void hy_match_complex(HyEmitter *e, const HyArm *arms, HyObject *first, HyObject *second);
/* Stands for a condition that has an error, so that both arms are still checked. */
HyObject hy_unknown_truth(HyEmitter *e);
/* The item of a tuple at a position that only the run will show. */
HyObject hy_choose_item(HyEmitter *e, HyObject tuple, HyObject position);
/* A condition or an `and`, `or`, `if`-`else` or comparison. */
HyObject hy_evaluate_truth(HyEmitter *e, const HyNode *node);
HyObject hy_evaluate_logic(HyEmitter *e, const HyNode *node);

/* expression.c, call.c, intrinsic.c and outside.c */

HyObject hy_evaluate(HyEmitter *e, const HyNode *node);
/* As above, but an element of a tensor is given as a view of rank 0, and not loaded. */
HyObject hy_evaluate_place(HyEmitter *e, const HyNode *node);
/* Appends the node's value, or the items of a starred tuple. */
void hy_evaluate_into(HyEmitter *e, const HyNode *node, HyObjects *objects);

/* The second of these gives what a name such as `x.T` stands for, once `x` is evaluated. */
HyObject hy_from_node(HyEmitter *e, HyObject value, const HyNode *node);
HyObject hy_attribute_of(HyEmitter *e, HyObject owner, const HyNode *attribute);

typedef struct HyCallee {
  HyObject function;
  const HyObject *receiver; /* Of a method, which is the function that takes it first. Otherwise NULL. */
} HyCallee;

HyCallee hy_evaluate_callee(HyEmitter *e, const HyNode *node);
HyObject hy_call(HyEmitter *e, HyCallee method, const HyNode *call);
/* Binds the parameters of the current frame's function, runs its body and gives its result. */
HyObject hy_run_function(HyEmitter *e, const HyObject *arguments);

typedef enum HyIntrinsicUse { HY_FOR_VALUE, HY_FOR_LOOP, HY_FOR_WITH } HyIntrinsicUse;

struct HyIntrinsic {
  const char *name;
  HyObject (*call)(HyEmitter *e, const HyIntrinsic *intrinsic, const HyObject *arguments, int count);
  int least, most; /* Arguments. */
  const char *op;
  double (*fold)(double);
  const char *const *keywords; /* The names of `most` parameters, or NULL. */
  HyIntrinsicUse use;
  bool is_elementwise; /* `call` takes numbers, and is mapped over any arrays. */
  bool is_method;      /* An array has it as a method too. */
  int variant;         /* For the use of `call`. */
};

#define HY_INTRINSIC(name)                                                                                             \
  static HyObject name(HyEmitter *e, __attribute__((unused)) const HyIntrinsic *self, const HyObject *arguments,       \
                       __attribute__((unused)) int count)
#define HY_EACH_ELEMENT .is_elementwise = true
#define HY_METHOD .is_method = true
#define HY_KEYWORDS(...)                                                                                               \
  .keywords = (const char *const[]) {                                                                                  \
    __VA_ARGS__                                                                                                        \
  }

/* What the libraries offer besides the plain names. Each table ends with a NULL name. */
extern const HyIntrinsic hy_maths_functions[], hy_array_makers[], hy_shape_functions[], hy_reductions[],
    hy_derived_functions[], hy_random_functions[];

/* The `call` of a function of one float, which is its `op`. */
HyObject hy_call_real_function(HyEmitter *e, const HyIntrinsic *self, const HyObject *arguments, int count);
/* Calls the library's function of that name. Parameters past `count` are None. */
HyObject hy_call_library(HyEmitter *e, const char *name, const HyObject *arguments, int count);
#define HY_CALL(e, name, ...) hy_call_library(e, name, (HyObject[]){__VA_ARGS__}, HY_COUNT(((HyObject[]){__VA_ARGS__})))
/* Calls a function on evaluated arguments, and an elementwise one on numbers alone. */
HyObject hy_apply_intrinsic(HyEmitter *e, const HyIntrinsic *intrinsic, const HyObject *arguments, int count);
HyObject hy_apply_to_numbers(HyEmitter *e, const HyIntrinsic *intrinsic, const HyObject *arguments, int count);

/* A function or a dtype; with `in_library`, also NumPy's functions and constants such as `pi`. False if unknown. */
bool hy_find_intrinsic(const char *name, bool in_library, HyObject *object);
void hy_consider_intrinsics(HySpelling *spelling, bool in_library);
/* What to write in place of a function or construct that kernels lack, after a semicolon; or "". */
const char *hy_advice_for(const char *name);
/* Evaluates the arguments. One that was left out before a keyword is None. False after an error. */
bool hy_intrinsic_arguments(HyEmitter *e, const HyIntrinsic *intrinsic, const HyNode *call, HyObjects *arguments);

HyObject hy_constant_object(HyEmitter *e, const HyConstant *constant);
HyObject hy_read_outside(HyEmitter *e, const HyNode *name, bool is_called);
HyObject hy_outside_attribute(HyEmitter *e, const HyObject *owner, const HyNode *attribute);
/* The default of a parameter of the function. */
HyObject hy_default_value(HyEmitter *e, const HyConstant *function, int position);

/* statement.c, exit.c and loop.c */

/* How a run of statements ends. In a loop, `break` and `continue` count as returning None from the iteration. */
typedef struct HyExit {
  enum { HY_FALLS_THROUGH, HY_MAY_RETURN, HY_RETURNS, HY_RAISES } how;
  HyObject has_returned; /* For HY_MAY_RETURN. */
  HyObject result;
} HyExit;

/* `exit` says how the statements before them ended, and is updated. */
void hy_run_statements(HyEmitter *e, const HyNode *first, HyExit *exit);
void hy_run_loop(HyEmitter *e, const HyNode *node, HyExit *exit);
/* A `return`, `break` or `continue`. */
void hy_run_jump(HyEmitter *e, const HyNode *node, HyExit *exit);
/* Leaves the function, or the iteration that is open in it, once its result is stored. */
void hy_leave_for_result(HyEmitter *e, HyExit *exit);
/* Joins two closed arms. Whether they returned, and what, are chosen between like any other values. */
void hy_join_exits(HyEmitter *e, HyObject condition, HyArm *arms, HyExit *exits, HyExit *joined);
/* What the current frame's function gives, after its last statement. */
HyObject hy_function_result(HyEmitter *e, const HyExit *exit);
/* Opens a loop with a constant step and gives its variable. It ends when the builder and the depth are restored. */
HyObject hy_open_source_loop(HyEmitter *e, const char *op, const char *name, HyObject start, HyObject stop,
                             int64_t step);
/* The tuple of an array's rows, which must be that many. */
HyObject hy_rows_of(HyEmitter *e, HyObject array, int count);
/* Unpacks `value` over a target, and hands each part that is not a tuple to `assign`. */
void hy_unpack_target(HyEmitter *e, const HyNode *target, HyObject value,
                      void (*assign)(HyEmitter *, const HyNode *, HyObject));

/* cell.c: scalars in memory, which start as zeros */

MlirValue hy_emit_allocate(HyBuilder *b, const char *name, MlirType type, HyValueSpan sizes);
MlirValue hy_emit_load(HyEmitter *e, MlirValue memref, const MlirValue *indices);
void hy_emit_store(HyEmitter *e, MlirValue value, MlirValue memref, const MlirValue *indices);
/* One that lasts as long as the scope; or, with no scope, from here to the end of the block. */
MlirValue hy_declare_cell(HyEmitter *e, const HyScope *scope, const char *name, HyNumberType type);
HyObject hy_load_cell(HyEmitter *e, MlirValue cell, HyNumberType type);
void hy_store_cell(HyEmitter *e, MlirValue cell, HyObject value);

/* message.c: `assert`, `raise` and `print` */

void hy_run_assertion(HyEmitter *e, const HyNode *node, HyExit *exit);
void hy_run_raise(HyEmitter *e, const HyNode *node, HyExit *exit);
void hy_run_print(HyEmitter *e, const HyNode *call);

/* kernel.c */

/* Tells the caller which parameters might mend an error about this number if they were constants. */
void hy_ask_to_specialise(HyEmitter *e, const HyObject *number);
/* What the kernel was given for the parameter of that name; NULL if it has none. */
const HyObject *hy_kernel_argument(const HyEmitter *e, const char *name);

/* result.c */

typedef struct HyResult {
  HyStorage *storage;
  HyReturned shown;
} HyResult;

typedef HY_LIST(HyResult) HyResults;

/* False, with an error, unless a kernel may return it. */
bool hy_check_returned(HyEmitter *e, const HyObject *result);
/* Puts each part of what the kernel returns in a whole tensor. */
HyResults hy_collect_results(HyEmitter *e, const HyObject *result);

#endif
