/* The instructions of PTX that tiles use beside those of tensor cores. Addresses in shared memory are 32-bit words. */
#ifndef HY_SCHEDULE_TILES_INSTRUCTIONS_H
#define HY_SCHEDULE_TILES_INSTRUCTIONS_H

#include "ir/linear.h"
#include "target/gpu.h"
#include "target/matrices.h"

/* A `hybrid.ptx`. Its first `tied` operands are the old values of as many results. */
MlirOperation hy_ptx(HyBuilder *b, const char *text, HyValueSpan operands, HyTypeSpan results, int tied);
void hy_ptx_statement(HyBuilder *b, const char *text, HyValueSpan operands);
/* "{$4, $5, $6}". */
const char *hy_ptx_list(HyArena *arena, int first, int count);

MlirValue hy_i32(HyBuilder *b, int64_t value);
MlirValue hy_as_i32(HyBuilder *b, HyLinear index);
MlirValue hy_with_int(HyBuilder *b, const char *name, MlirValue word, int64_t constant);
MlirValue hy_address(HyBuilder *b, MlirValue tensor, const HyLinear *index);

/* Lanes along an axis, at an address that is known to be a multiple of their size. */
MlirValue hy_load_lanes(HyBuilder *b, MlirValue tensor, const HyLinear *index, int axis, int lanes);
void hy_store_lanes(HyBuilder *b, HyValueSpan values, MlirValue tensor, const HyLinear *index, int axis);

/* The value in the lane whose number differs in these bits. */
MlirValue hy_from_other_lane(HyBuilder *b, MlirValue value, int bits);
/* A word of that lane. */
MlirValue hy_from_lane(HyBuilder *b, MlirValue value, HyLinear lane);
/* The same word, which LLVM can neither merge with its twin nor compute ahead of a branch. */
MlirValue hy_unshared(HyBuilder *b, MlirValue value);
/* An index below 2^31 on which a warp agrees. The assembler then knows so, and keeps what follows from it in the
 * registers that a warp shares. */
HyLinear hy_agreed_by_warp(HyBuilder *b, HyLinear index);
/* True in one lane of the warp, from sm_90 on. A bulk copy under any other test is assembled as a loop over lanes. */
MlirValue hy_is_elected(HyBuilder *b);
/* A barrier that tells whether the condition holds in any thread of the block. */
MlirValue hy_in_any_thread(HyBuilder *b, MlirValue condition);
/* Within 2 ULP, and 0 for what would be subnormal. */
MlirValue hy_quick_exp2(HyBuilder *b, MlirValue x);

/* The value that a number was before it was widened, or before it was rounded to the format and widened. */
MlirValue hy_narrowest(MlirValue value, HyMatrixKind kind, int pieces);
/* Takes a register's worth of such values, and gives a register for each piece. */
void hy_pack_pieces(HyBuilder *b, const HyGpu *gpu, HyMatrixKind kind, const MlirValue *values, int pieces,
                    MlirValue *registers);

#endif
