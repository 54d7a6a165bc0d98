/* The backward sweep over a prepared kernel, which it reads and does not change.
 *
 * Each block of the kernel becomes a block of the gradient with two parts. The first, the replay, computes again those
 * of the block's own tensors that the second needs. The second undoes the block's statements from last to first, and
 * asks for each forward value when it needs it. Arithmetic is done again. A load is done again if nothing overwrites
 * its element later; otherwise the replay that computes its tensor leaves the value on a tape. So a tape lives only as
 * long as the tensor that it records, and a loop that carries nothing adds no axis to it. */
#ifndef HY_AUTODIFF_SWEEP_H
#define HY_AUTODIFF_SWEEP_H

#include "autodiff/steps.h"

/* A tensor of the kernel. */
typedef struct HyTensor {
  MlirValue value;
  HyAccesses accesses, stores;
  HyAccesses active_stores; /* Of values that depend on a wanted argument. */
  MlirValue adjoint;        /* These three are the gradient's, and null until they are needed. */
  MlirValue saved;
  MlirValue replayed;
  int replayed_until; /* The stores before this position must be replayed. */
} HyTensor;

/* An axis of a tape. Its expressions are in the kernel's values. */
typedef struct HyTapeAxis {
  MlirOperation loop;
  HyLinear origin, extent;
  bool is_measured; /* The extent depends on data, and takes a replay of its own to find. */
  bool is_ample;    /* The extent is that of the loop's longest run, and this one may use little of it. */
} HyTapeAxis;

/* Just before `anchor`, it records all of the tensor, or else what `load` reads. */
typedef struct HyTape {
  HyTensor *tensor;
  MlirOperation anchor;
  const HyAccess *load;
  HY_LIST(HyTapeAxis) axes; /* Those of a whole tensor follow. */
  int replayed_until;
  MlirValue room;
  bool is_optional; /* It saves work, and does not stand in for an overwritten value. */
} HyTape;

typedef HY_LIST(HyTape *) HyTapes;

typedef struct HyFrame {
  MlirBlock forward, backward;
  MlirOperation open; /* The statement of `backward` that is being filled, or null. */
  HY_LIST(HyTensor *) replayed;
  HyTapes tapes;
} HyFrame;

/* Where the gradient finds what a load read. The index is in the kernel's values. */
typedef struct HyPlace {
  MlirValue tensor;
  const HyLinear *index;
} HyPlace;

typedef struct HySweep {
  HyArena *arena;
  MlirOperation kernel;
  HyWinners winners;
  HyMap tensors, frames;
  HyMap spans;         /* From each operation to its first and last positions. */
  HyMap accumulations; /* See hy_accumulations. */
  HyMap varied;        /* The values and tensors that depend on a wanted argument. */
  HyMap active;        /* Those of them on which a seeded tensor depends. */
  HyMap busy;          /* The operations that the second part does something for. */
  HyMap overwrites;    /* The stores that may replace an active value. */
  HyMap roles;         /* From the operations that a winner names to the winner. */
  HyMap recalled;      /* From the kernel's values to the gradient's. */
  HyMap places, snapshots, adjoints;
  HyTapes tapes;
} HySweep;

/* A contribution to a gradient. */
typedef struct HyAdjoint {
  MlirValue value;
  bool is_masked; /* It is 0 where a choice discarded the forward value, which may then be infinite or NaN. */
} HyAdjoint;

/* activity.c */

/* Reads the kernel, whose first `seed_count` results are seeded. False after an error. */
bool hy_sweep_begin(HySweep *sweep, HyValues wanted, int seed_count);
HyTensor *hy_tensor(HySweep *sweep, MlirValue value);
bool hy_is_active(const HySweep *sweep, MlirValue value);
/* True if the sweep only reads the adjoint of the tensor. */
bool hy_keeps_adjoint(const HySweep *sweep, const HyTensor *tensor);
/* Operations are numbered in the order of the text. */
int hy_position(const HySweep *sweep, MlirOperation op);
/* The position before which stand all the stores that may run before `op`, within one run of the block. */
int hy_horizon(const HySweep *sweep, MlirOperation op, MlirBlock block);

/* rules.c */

/* True if the operation's derivative is 0 wherever it has one. */
bool hy_is_flat(MlirOperation op);
bool hy_has_rule(MlirOperation op);
/* How many operands, from the first, a gradient may pass to: all but the expansion of a built-in. */
int hy_argument_count(MlirOperation op);
HyAdjoint hy_pull_back(HySweep *sweep, HyBuilder *b, MlirOperation op, int operand, HyAdjoint result);

/* recall.c */

HyFrame *hy_frame_of(const HySweep *sweep, MlirValue value);
/* Where the frame's next statement goes. */
HyBuilder hy_frame_builder(const HySweep *sweep, const HyFrame *frame);
/* A value of the kernel, in the gradient. The frame of its block must be open. */
MlirValue hy_recall(HySweep *sweep, MlirValue value);
/* With `map`, in a replay: the values that it holds are taken from there. */
HyLinear *hy_recall_index(HySweep *sweep, const HyMap *map, const HyLinear *index, int count);
const HyPlace *hy_place_of(HySweep *sweep, MlirOperation load);
bool hy_is_final(HySweep *sweep, const HyAccess *access);

/* tape.c */

/* The length that a tape declared before `top` needs along the loop. False if it must be measured. */
bool hy_tape_length(HyArena *arena, MlirOperation loop, MlirOperation top, HyLinear *trips);
/* Adds a tape to the frame of the load's tensor, unless one has the value already. */
HyPlace hy_tape_overwritten(HySweep *sweep, const HyAccess *load);
/* Adds a tape, with an element for each execution of the load, to a frame outside that of its tensor. */
HyPlace hy_tape_each(HySweep *sweep, HyFrame *frame, const HyAccess *load);

/* replay.c */

void hy_replay(HySweep *sweep, HyFrame *frame);

/* reverse.c */

HyFrame *hy_open_frame(HySweep *sweep, MlirBlock forward, MlirBlock backward);
MlirValue hy_adjoint_of(HySweep *sweep, HyTensor *tensor);
/* Fills in both parts. */
void hy_reverse(HySweep *sweep, HyFrame *frame);

/* turns.c */

/* On what gives a bound of a counted loop that is the same for all of its runs. */
#define HY_MOST_TURNS "hybrid.most_turns"

/* Rewrites the kernel so that no tape runs along a `while`. If it returns true, the sweep must be made again.
 * After the first sweep, what is left stays two plain loops: a copy that counts is not itself counted. */
bool hy_count_turns(HySweep *sweep, bool is_first);

/* checkpoint.c */

/* Rewrites the kernel so that the sweep's largest tapes shrink. If it returns true, the sweep must be made again. */
bool hy_add_checkpoints(HySweep *sweep, double input_bytes);

#endif
