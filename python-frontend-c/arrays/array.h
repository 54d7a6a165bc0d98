/* Arrays. Every tensor is a view of a storage, and only a storage in memory reaches the IR.
 *
 * An expression on whole arrays gives a computed storage, whose elements are worked out inside the loops of whatever
 * uses it. Where that would be wrong or wasteful, because it is stored to, read twice, or read after what it is made
 * from has changed, the walk notes that at its site, and the next pass puts it in memory as soon as it is made. */
#ifndef HY_FRONTEND_ARRAYS_ARRAY_H
#define HY_FRONTEND_ARRAYS_ARRAY_H

#include "python-frontend-c/emit/emitter.h"

/* What the passes have learnt about one place where an array is made. */
struct HySite {
  bool needs_memory;
  int number; /* A selector's value for its first buffer. */

  /* If a variable carries the array out of a loop's iteration or a branch, its buffers belong to that one's scope. */
  int home_level;         /* That scope's level, plus 1. Otherwise 0. */
  const HyLoopSlot *loop; /* The outermost run-time loop between the two, or NULL. */
  int buffer_count;
  HyDtype dtype;
  int rank;
  int64_t shape[HY_MAX_RANK]; /* Or HY_DYNAMIC. */
  int slack;                  /* A bit for each axis whose size is not known in that scope. */

  int pass; /* The one that made `buffers`. */
  HyStorage **buffers;
};

enum { HY_MOST_BUFFERS = 16 };

/* Until the walk has ended, the flag of a cell that says which array a variable holds. */
#define HY_SELECTOR "selector"

/* size.c */

/* True if the two integers are surely equal. */
bool hy_same_number(HyEmitter *e, HyObject x, HyObject y);
/* The greater of two weak integers, or the lesser, with no operation if the loops' bounds settle it. */
HyObject hy_extreme_size(HyEmitter *e, HyPrimitive which, HyObject x, HyObject y);
/* Whether x <= y; known if the loops' bounds settle it. */
HyObject hy_is_at_most(HyEmitter *e, HyObject x, HyObject y);
/* max(span, 0) */
HyObject hy_size_of_span(HyEmitter *e, HyObject span);
HyObject hy_product_of(HyEmitter *e, const HyObject *sizes, int count);
/* Raises ValueError at run time unless the condition holds. The message shows both sizes. */
void hy_demand_of_sizes(HyEmitter *e, HyObject condition, const char *message, HyObject x, HyObject y);
void hy_demand_same_size(HyEmitter *e, HyObject x, HyObject y, const char *message);

typedef struct HyShape {
  int rank;
  HyObject sizes[HY_MAX_RANK];
} HyShape;

/* From a size or a tuple of them. With `is_checked`, none may be negative. NULL after an error. */
HyShape *hy_as_shape(HyEmitter *e, HyObject given, bool is_checked);
HyShape *hy_shape_of(HyEmitter *e, const HyTensor *tensor);
/* An axis of that many, which may count from the end. */
bool hy_as_axis(HyEmitter *e, HyObject given, int rank, int *axis);

/* limit.c */

/* Records that a size is never more than another. */
void hy_note_limit(HyEmitter *e, HyObject size, HyObject most);
/* A value at the builder's place, which is checked here to be at least the size. */
HyRoom hy_make_room(HyEmitter *e, HyBuilder *b, HyObject size, const char *name);
/* Gives it that value, or reports that there is none. The whole kernel has been walked. */
void hy_settle_room(HyEmitter *e, const HyRoom *room, bool is_result);

/* strided.c */

/* Where a view's elements are among those of the memory beneath it, which are counted in C's order. */
typedef struct HyStrides {
  HyStorage *memory; /* NULL if they are not evenly spaced. */
  HyObject offset, steps[HY_MAX_RANK];
  HyObject extents[HY_MAX_RANK]; /* The memory's sizes, but for the first. */
} HyStrides;

/* `chosen` stands for any choice beneath the view. */
HyStrides *hy_strides_of(HyEmitter *e, const HyTensor *tensor, const HyTensor *chosen);
/* With no memory yet. */
HyStrides *hy_contiguous_strides(HyEmitter *e, int rank, const HyObject *sizes);
/* The view that has them. */
HyObject hy_strided(HyEmitter *e, const HyStrides *strides, int rank, const HyObject *sizes, bool is_contiguous);
/* True if its elements surely lie together, in C's order. */
bool hy_is_contiguous(const HyTensor *tensor);
/* True if an array that NumPy makes from it surely has C's order, and not that of a transpose. */
bool hy_is_in_order(const HyTensor *tensor);
/* The `locate` of a reshape. */
const HyObject *hy_locate_reshaped(HyEmitter *e, const HyStorage *self, const HyObject *index);
/* Dividing by a size that is 0 must not trap, though nothing would use the result. */
HyObject hy_divisor_for(HyEmitter *e, HyObject size);

/* storage.c */

HySite *hy_new_site(HyEmitter *e);
/* A storage that is made here, with only its common fields set. */
HyStorage *hy_new_storage(HyEmitter *e, HyStorageKind kind, HyDtype dtype, int rank, const HyObject *sizes);
HyObject hy_whole_tensor(HyEmitter *e, HyStorage *storage);
MlirType hy_memory_type(HyEmitter *e, HyDtype dtype, int rank, const int64_t *shape, const int64_t *strides);
/* The sizes that a type can hold, and HY_DYNAMIC for the others. */
void hy_static_shape(int rank, const HyObject *sizes, int64_t *shape);
/* Gives the storage memory, with those of `sizes` that `shape` leaves open. */
void hy_allocate(HyEmitter *e, HyBuilder *b, HyStorage *storage, const int64_t *shape, const MlirValue *sizes);
/* Makes it the only buffer of the site. */
void hy_place_at_site(HyEmitter *e, HyStorage *storage, HySite *site);
/* Zeros. */
HyObject hy_new_array(HyEmitter *e, HyDtype dtype, int rank, const HyObject *sizes);
/* The array that a computed storage stands for, which is in memory if its site has turned out to need that. */
HyObject hy_finish_computed(HyEmitter *e, HyStorage *storage);
/* Says of a new array whether NumPy's would surely be in C's order. */
HyObject hy_with_order(HyObject array, bool is_in_order);
/* A copy in memory that no variable will hold. */
const HyTensor *hy_temporary_copy(HyEmitter *e, const HyTensor *tensor);
/* Stands for an array that the next pass will know. */
HyObject hy_stand_in(HyEmitter *e, HyDtype dtype, int rank, const HyObject *sizes);
/* The storage that has its elements, or chooses between those that do. */
HyStorage *hy_beneath_reshapes(const HyTensor *tensor);
/* Asks for it to be in memory, if it is computed. */
void hy_keep_in_memory(HyEmitter *e, const HyTensor *tensor);
/* Notes that a name for it is read. */
void hy_note_read(HyEmitter *e, const HyTensor *tensor);
/* A view of `base`, with an entry of `reaches` for each axis of that. */
HyObject hy_view(HyEmitter *e, const HyTensor *base, const HyReach *reaches, int rank, const HyObject *sizes);
HyReach hy_whole_reach(int along);
HyReach hy_fixed_reach(HyObject position);
/* True if it has each element of its storage, in the same order and shape. */
bool hy_is_whole_view(const HyTensor *tensor);
/* A scalar of that dtype that is not known, for an array's element where only types matter. */
HyObject hy_some_element(HyEmitter *e, HyDtype dtype);
/* The index is in range, unless the storage checks it. */
HyObject hy_load_at(HyEmitter *e, const HyTensor *tensor, const HyObject *index);
void hy_store_at(HyEmitter *e, const HyTensor *tensor, const HyObject *index, HyObject value);

static inline HyDtype hy_dtype_of(const HyTensor *tensor) {
  return tensor->storage->dtype;
}

/* subscript.c */

/* A view, which has rank 0 when it names one element. Through an array of indices, only a target is a view. */
HyObject hy_tensor_subscript(HyEmitter *e, HyObject tensor, const HyNode *index, bool is_target);
/* `tensor[position]`, which is in range: a scalar, or a view. */
HyObject hy_row_at(HyEmitter *e, const HyTensor *tensor, HyObject position);
/* The part of one axis that starts there. It is in range. */
HyObject hy_part_of(HyEmitter *e, const HyTensor *tensor, int axis, HyObject start, HyObject size);
/* `tensor[*indices]` as a target, where each is a number or an array of them. */
HyObject hy_indexed_by(HyEmitter *e, HyObject tensor, const HyObject *indices, int count);
bool hy_is_scatter(const HyTensor *tensor);
/* The same target, through copies of any arrays of indices. */
const HyTensor *hy_with_copied_indices(HyEmitter *e, const HyTensor *target);

/* elementwise.c */

typedef void HyVisit(HyEmitter *e, const HyObject *index, const void *data);

/* Emits loops over the elements of `like`. If a size may turn out to need broadcasting, it emits them twice. */
void hy_sweep(HyEmitter *e, const HyTensor *like, HyObject is_even, HyVisit *visit, const void *data);
/* From a scalar or a tuple too. */
HyObject hy_as_array(HyEmitter *e, HyObject object);
/* Widens the shape so that the tensor broadcasts to it. */
void hy_widen_shape(HyEmitter *e, HyShape *shape, const HyTensor *tensor);
HyObject hy_broadcast_to(HyEmitter *e, const HyTensor *tensor, int rank, const HyObject *sizes);
/* Applies a function of numbers to each element. Operands that are not arrays are passed as they are. */
HyObject hy_map(HyEmitter *e, const HyIntrinsic *function, const HyObject *given, int count);
HyObject hy_map_operator(HyEmitter *e, HyOperator op, const HyObject *operands, int count);
/* An operator as an intrinsic: its `variant` says which. */
HyObject hy_call_operator(HyEmitter *e, const HyIntrinsic *self, const HyObject *arguments, int count);
/* A new array with those elements. */
HyObject hy_converted(HyEmitter *e, HyObject array, HyDtype dtype);
/* Each element's position along one axis. */
HyObject hy_positions(HyEmitter *e, int rank, const HyObject *sizes, int axis);
HyObject hy_filled(HyEmitter *e, HyObject scalar, int rank, const HyObject *sizes);
/* `target[...] = value`. True if the two may overlap, so that it takes a copy. */
bool hy_store_array(HyEmitter *e, const HyTensor *target, HyObject value);

/* held.c: a variable whose array depends on the path taken, or on the iteration */

/* One of the views that such a variable may hold. */
typedef struct HyForm {
  int number;
  HySite *site;
  int buffer, storage_rank;
  bool is_whole;
  bool is_strided; /* A view of a reshape, which has no `along`. */
  bool is_contiguous;
  int along[HY_MAX_RANK];
  bool has_step[HY_MAX_RANK];
} HyForm;

/* What the passes have learnt about it. */
typedef struct HyHeldSlot {
  HY_LIST(HyForm) forms;
  bool size_varies[HY_MAX_RANK];
  bool overlaps; /* A new value has been made from other elements of the old one. */
} HyHeldSlot;

typedef struct HyHeld {
  HyHeldSlot *slot;
  const HyScope *scope;
  const char *name;
  HyDtype dtype;
  HyShape shape;
  bool is_assigned;
  MlirValue selector;
  MlirValue sizes[HY_MAX_RANK], starts[HY_MAX_RANK], steps[HY_MAX_RANK];
} HyHeld;

void hy_hold(HyEmitter *e, HyHeld *held, const HyTensor *tensor);
/* The only memory that it ever holds, if nothing else holds that and the tensor has its type and shape. Or NULL. */
HyStorage *hy_own_memory(HyEmitter *e, const HyHeld *held, const HyTensor *tensor);
HyObject hy_read_held(HyEmitter *e, HyHeld *held);
/* A buffer of the site that no variable holds. Its elements are stale if the site has a loop. */
HyObject hy_free_buffer(HyEmitter *e, HySite *site, HyDtype dtype, int rank, const HyObject *sizes);
HyObject hy_is_same_array(HyEmitter *e, const HyTensor *x, const HyTensor *y);
/* When the walk has ended. A caller may pass one array for several arguments, unless one of them is written. */
void hy_check_identities(HyEmitter *e);

/* variable.c */

typedef HY_LIST(HyHeld *) HyHelds;

/* What the variables in every open scope hold. */
void hy_find_holders(HyEmitter *e, HyObjects *values, HyHelds *helds);

/* unswitch.c */

/* Ends the walk. Also erases the arms that the pass has dropped. */
void hy_unswitch_choices(HyEmitter *e);

/* library/ */

/* An attribute such as `.T`. False if there is none of that name. */
bool hy_array_attribute(HyEmitter *e, HyObject owner, const char *name, HyObject *value);
/* `given` is the shape, as the user wrote it. */
HyObject hy_declare_tensor(HyEmitter *e, HyObject given, HyDtype dtype, bool is_output);
HyObject hy_array_of_tuple(HyEmitter *e, HyObject tuple, HyObject dtype);
HyObject hy_mesh_subscript(HyEmitter *e, const HyNode *index);
/* `np.add.outer` and the like. False if there is no such method. */
bool hy_ufunc_method(HyEmitter *e, const HyIntrinsic *function, const char *name, HyObject *method);

#endif
