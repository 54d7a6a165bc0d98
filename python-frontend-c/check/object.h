/* What an expression stands for while a kernel is being emitted. Only numbers and tensors reach the IR; tuples, views,
 * dtypes and functions are resolved on the way. */
#ifndef HY_FRONTEND_CHECK_OBJECT_H
#define HY_FRONTEND_CHECK_OBJECT_H

#include "dialect/big_integer.h"
#include "python-frontend-c/syntax/syntax.h"

/* A weak type is int64, float64 or bool. A bool is always weak. */
typedef struct HyNumberType {
  HyDtype dtype : 8;
  bool is_weak;
} HyNumberType;

#define HY_WEAK_BOOL ((HyNumberType){HY_BOOL, true})
#define HY_WEAK_INT ((HyNumberType){HY_INT64, true})
#define HY_WEAK_FLOAT ((HyNumberType){HY_FLOAT64, true})

static inline HyNumberType hy_typed(HyDtype dtype) {
  return (HyNumberType){dtype, dtype == HY_BOOL};
}

static inline bool hy_same_type(HyNumberType a, HyNumberType b) {
  return a.dtype == b.dtype && a.is_weak == b.is_weak;
}

/* When a number is known. A specialised one is folded, but is checked as if it were not known, so that specialising a
 * size or a parameter never changes what a kernel means. */
typedef enum HyKnown { HY_AT_RUN_TIME, HY_WHEN_SPECIALISED, HY_AT_COMPILE_TIME } HyKnown;

typedef enum HyObjectKind {
  HY_OBJECT_ERROR, /* Already reported; whatever uses it stays silent. */
  HY_OBJECT_NUMBER,
  HY_OBJECT_TUPLE,
  HY_OBJECT_COMPLEX, /* `items` has its two parts, floats of one `type`. */
  HY_OBJECT_ELLIPSIS,
  HY_OBJECT_TENSOR,
  HY_OBJECT_NONE,
  HY_OBJECT_STRING,
  HY_OBJECT_DTYPE,
  HY_OBJECT_INTRINSIC,
  HY_OBJECT_OUTSIDE /* A function, a library, a namespace or something unsupported. */
} HyObjectKind;

typedef struct HyInterval {
  int64_t low, high;
} HyInterval;

typedef struct HyInfluence HyInfluence;
typedef struct HyIntrinsic HyIntrinsic;
typedef struct HyTensor HyTensor;

typedef struct HyObject {
  HyObjectKind kind : 8;
  HyKnown known : 8;
  bool is_literal : 1; /* Written as a number just here, perhaps with a sign; or a tuple with one such. */
  bool is_huge : 1;    /* A weak constant outside int64. `integer` has its low bits. */
  bool varies : 1;     /* It depends on tensor data or on a loop variable. */
  bool is_steady : 1;  /* If it varies, that is only for having been through memory. */
  bool is_rounded : 1; /* Straight from `floor` or the like: a float that may serve as an integer, or the reverse. */
  HyNumberType type;   /* Of a number; a dtype object uses `type.dtype`. */
  union {
    MlirValue ir; /* A number that is not known. */
    int64_t integer;
    double real;
    const char *text;
    const struct HyObject *items;
    const HyTensor *tensor;
    const HyIntrinsic *intrinsic;
    const HyConstant *outside;
  };
  union {
    HyInterval interval; /* Of a weak integer that is not known. */
    HyBig exact;         /* Of a huge constant, or of an `int(x)` that saturated; else its count is 0. */
    struct {
      int count;
      int weight, depth; /* The objects in a tuple at any depth, and how deep they go. */
    };
  };
  uint64_t parameters; /* A bit for each kernel parameter that it was made from. */
  union {
    HyInfluence *influence;    /* The scalars whose type would change its own. */
    const char *const *fields; /* Of a tuple: its items' names, or NULL. */
  };
  const HyNode *node; /* The expression that gave it, for messages; and that node's source. */
  const HySource *source;
} HyObject;

#define HY_FAILED ((HyObject){.kind = HY_OBJECT_ERROR})
#define HY_NONE ((HyObject){.kind = HY_OBJECT_NONE})

static inline bool hy_failed(HyObject object) {
  return object.kind == HY_OBJECT_ERROR;
}

/* True if it is made of nothing but constants, sizes and parameters, so that specialising may fold it. */
static inline bool hy_is_uniform(HyObject number) {
  return !number.varies || number.is_steady;
}

/* Parameters past the 63rd share the last bit. */
static inline uint64_t hy_parameter_bit(int position) {
  return UINT64_C(1) << (position < 63 ? position : 63);
}

static inline bool hy_has_items(const HyObject *object) {
  return object->kind == HY_OBJECT_TUPLE || object->kind == HY_OBJECT_COMPLEX;
}

static inline bool hy_is_scalar(const HyObject *object) {
  return object->kind == HY_OBJECT_NUMBER || object->kind == HY_OBJECT_COMPLEX;
}

typedef struct HyEmitter HyEmitter;
typedef struct HySite HySite;
typedef struct HyStorage HyStorage;

/* One of the arrays that a run-time choice may stand for. */
typedef struct HyOption {
  int number; /* The selector's value for it. */
  const HyTensor *tensor;
} HyOption;

typedef enum HyStorageKind {
  HY_IN_MEMORY,
  HY_COMPUTED, /* A new array that has no memory: each element is worked out where it is read. */
  HY_RESHAPED, /* Other indices for the elements of its first operand. */
  HY_CHOSEN    /* One of several arrays. */
} HyStorageKind;

/* What a view looks at. */
struct HyStorage {
  HyStorageKind kind;
  HyDtype dtype;
  int rank;
  const HyObject *sizes;
  const char *name;
  bool is_contiguous;
  HySite *site;
  int loop_depth, branch_depth; /* Where it was made, */
  int made;                     /* and when, by the count of stores. */

  /* In memory */
  MlirValue memref;
  int parameter;  /* -1 if it was declared. */
  int buffer;     /* Which of its site's it is. */
  int written;    /* When it was last stored to. */
  int result;     /* Its first place among the kernel's results, or -1. */
  int slack;      /* A bit for each axis along which its arrays may be shorter than it is. */
  bool is_frozen; /* A doubtful reshape of it is read in a loop, so that no later store is safe. That has this too. */
  const HyNode *declaration;

  /* Computed or reshaped. Either function may be NULL; `locate` gives an index into the first operand. */
  HyObject (*compute)(HyEmitter *e, const HyStorage *self, const HyObject *index);
  const HyObject *(*locate)(HyEmitter *e, const HyStorage *self, const HyObject *index);
  const HyIntrinsic *function;
  const HyObject *operands;
  int count;
  int axis; /* For the functions' own use. */
  const struct HyStrides *strides;
  int reads;        /* Of the names that it has had. */
  HyObject is_even; /* No size of 1 is found only at run time to need broadcasting. */
  bool is_doubtful; /* NumPy might have made a copy, so no store may tell the two apart. */

  /* Chosen */
  HyObject selector;
  HY_LIST(HyOption) options;
};

/* How a view reaches one axis of its storage: at `start + step * index[along]`, or, if `along` is -1, at `start`. */
typedef struct HyReach {
  int along;
  bool is_whole;
  HyObject start, step;
} HyReach;

struct HyTensor {
  HyStorage *storage;
  const HyReach *axes; /* One for each axis of the storage. */
  int rank;
  const HyObject *sizes;
  bool is_view;
  const HyTensor *mask; /* Of `x[mask]`: only these elements count. Its axes are the first of this one's. */
  bool is_read_only;
};

/* True of a tensor with an axis. */
static inline bool hy_is_array(const HyObject *object) {
  return object->kind == HY_OBJECT_TENSOR && object->tensor->rank;
}

/* Constants, known at compile time. Each is rounded or wrapped to its type. */
HyObject hy_integer_object(HyNumberType type, int64_t value);
HyObject hy_real_object(HyNumberType type, double value);
/* Of a float type or an integer one. */
HyObject hy_small_number(HyNumberType type, int value);
HyObject hy_weak_int(int64_t value);
HyObject hy_weak_bool(bool value);
HyObject hy_dtype_object(HyDtype dtype);
HyObject hy_tensor_object(const HyTensor *tensor);
/* A number that varies at run time. */
HyObject hy_run_time_number(HyNumberType type, MlirValue value);

bool hy_is_real(HyObject number);
/* True for an integer constant with that value. */
bool hy_equals_int(HyObject number, int64_t value);
/* Bounds on an integer or a bool. A uint64 is read as an int64. */
HyInterval hy_interval_of(HyObject number);
/* True if it is surely the same number, tensor and so on. */
bool hy_identical(const HyObject *a, const HyObject *b);
/* True if nothing in it is known only at run time. */
bool hy_is_constant_object(const HyObject *object);

const char *hy_type_name(HyNumberType type);
/* "a tuple of 2", "a float32 number" and so on. */
const char *hy_describe_object(HyArena *arena, const HyObject *object);
/* Its source text if that is short, or else "...". */
const char *hy_spell_object(HyArena *arena, const HyObject *object);

#endif
