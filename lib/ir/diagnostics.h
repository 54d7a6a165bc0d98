/* What passes tell the user, through MLIR's diagnostics. */
#ifndef HY_IR_DIAGNOSTICS_H
#define HY_IR_DIAGNOSTICS_H

#include "ir/ir.h"

void hy_error(MlirLocation at, const char *format, ...) __attribute__((format(printf, 2, 3)));
void hy_warning(MlirLocation at, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* What happened to a loop, or which check is left, for `explain`: a remark "TOPIC: text" at the operation's location.
 * It is emitted only if the module has the `hybrid.explain` attribute. The topics:
 *   loop        once for each source loop, in source order; the text is its kind (`for`, `serial`, ...)
 *   parallel    it runs on threads; the text says how
 *   vectorized  the text is the number of lanes
 *   tile        the text is the iterations in a cache tile
 *   jam         the text is the copies in a register tile
 *   reason      why it is not parallel or not vectorised
 *   check       a check that is made at run time
 *   unrounded   for the interpreter: a half-precision operation, the loop that rounds its result, and that loop's axis
 *   plainer     on a function: a pass that exceeded its budget
 * Any other topic (fused, interchanged, packed, unrolled, ...) names a transformation, and its text describes it. */
void hy_remark(MlirOperation op, const char *topic, const char *format, ...) __attribute__((format(printf, 3, 4)));

bool hy_explaining(MlirOperation op);

typedef struct HyHeldRemark HyHeldRemark;
typedef struct HyHeldRemarks {
  HyArena arena;
  HY_LIST(HyHeldRemark *) list;
} HyHeldRemarks;

/* Keeps this thread's remarks back while their work may yet be undone, and then emits or drops them. */
void hy_hold_remarks(HyHeldRemarks *remarks);
void hy_release_remarks(HyHeldRemarks *remarks, bool are_true);

/* A loop or a tensor has a name location, which wraps its place in the source. NULL if there is no name. */
const char *hy_location_name(MlirLocation location);
/* The name that a schedule's step has given a loop, or else that in the source. NULL if there is neither. */
const char *hy_location_alias(MlirLocation location);
MlirLocation hy_with_alias(HyArena *arena, MlirLocation location, const char *alias);
/* The innermost place in a source file; false if there is none. The file name is owned by the context. */
bool hy_location_place(MlirLocation location, const char **file, int *line, int *column);
/* The calls that lead to a place, and its span, with columns from 0: "/12:8/3:11:3:16". */
const char *hy_location_path(HyArena *arena, MlirLocation location);
/* That place alone, as the location of a loop that the user did not write. */
MlirLocation hy_unnamed(MlirLocation location);
/* The user's name for a tensor, for messages. Never NULL. */
const char *hy_tensor_name(HyArena *arena, MlirValue tensor);

#endif
