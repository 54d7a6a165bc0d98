/* From standard MLIR to stage `hybrid`, so that it takes the same passes as a kernel.
 *
 *   calls are inlined -> upstream bufferizes, and makes loops of `linalg` -> the raiser writes a new function
 *
 * What MLIR leaves undefined, such as an index out of range or a division by 0, becomes a check. */
#ifndef HY_IMPORT_IMPORT_H
#define HY_IMPORT_IMPORT_H

#include "ir/pass.h"
#include "python-frontend-c/frontend.h"

/* Parses text or bytecode that may use any dialect of the importer. Null after an error. */
MlirOperation hy_parse_standard(MlirContext context, const char *text, size_t length, const char *file);

/* The function of that name or, with NULL, the one that is meant: the only one that no other calls, or else `main`, or
 * else the last if the choice allows it. Null after an error. */
MlirOperation hy_choose_function(HyArena *arena, MlirOperation module, const char *name, HyKernelChoice choice);

/* An argument's name in the text, or "arg0" and so on. */
const char *hy_argument_name(HyArena *arena, MlirOperation function, int position);

/* The dtype of an element type that `name`, a `hybrid.dtype` or null, goes with. False if there is none. */
bool hy_read_dtype(MlirType type, MlirAttribute name, HyDtype *dtype);

/* Gives a tensor's axes the names in a `hybrid.sizes`, which may be null. False if that does not fit its rank. */
bool hy_read_size_names(HyArena *arena, MlirAttribute names, HyArgument *argument);

typedef struct HyImport {
  /* One for each argument of the function. One that is HY_ARGUMENT_DEFAULT becomes the declared type, and a size that
   * the function fixes is filled in. A constant leaves the function's arguments. */
  HyArguments arguments;
  bool is_type_error; /* After a failure: an argument was of the wrong kind or dtype. */
} HyImport;

/* Leaves the module with nothing but that function, at stage `hybrid`. False after an error. */
bool hy_import(HyArena *arena, MlirOperation module, MlirOperation function, HyImport *import);

/* The same for each function that is public or that nothing calls, with its declared types. */
extern const HyPass hy_import_pass;

/* An operation that only the importer takes, such as upstream's passes leave. Null if there is none, or if the module
 * has been through our scheduling. */
MlirOperation hy_find_foreign(HyArena *arena, MlirOperation module);

#endif
