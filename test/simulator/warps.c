/* What the lanes of a warp do together, with the layouts of NVIDIA's PTX manual. */
#include "test/simulator/simulator.h"

#include <string.h>

#define EACH_LANE(lane, mask)                                                                                          \
  for (uint32_t left = (mask), lane; left && (lane = (uint32_t)__builtin_ctz(left), true); left &= left - 1)

static void set(Thread *thread, const Instruction *at, int position, uint64_t value) {
  thread->registers[at->operands[position].reg] = value;
}

/* The operands are the result, perhaps a predicate, the value, the distance or lane, the bounds and the mask. */
static void shuffle(Thread *warp, uint32_t mask, const Instruction *at) {
  uint64_t values[LANES];
  memset(values, GARBAGE, sizeof values);
  EACH_LANE (lane, mask)
    values[lane] = sim_operand(warp[lane].registers, at, at->count - 4);
  EACH_LANE (lane, mask) {
    uint64_t bounds = sim_operand(warp[lane].registers, at, at->count - 2);
    int own = (int)lane, other = (int)(sim_operand(warp[lane].registers, at, at->count - 3) % LANES);
    int segment = (int)(bounds >> 8) & (LANES - 1), last = (own & segment) | ((int)(bounds % LANES) & ~segment);
    if (HAS(at, up) || HAS(at, down))
      other = HAS(at, up) ? own - other : own + other;
    else
      other = HAS(at, bfly) ? own ^ other : (own & segment) | (other & ~segment);
    bool is_inside = HAS(at, up) ? other >= last : other <= last;
    set(&warp[lane], at, 0, values[is_inside ? other : own]);
    if (at->count > 5)
      set(&warp[lane], at, 1, is_inside);
  }
}

static uint64_t vote(const Thread *warp, uint32_t mask, const Instruction *at) {
  uint32_t ballot = 0;
  EACH_LANE (lane, mask)
    ballot |= (uint32_t)(sim_operand(warp[lane].registers, at, 1) & 1) << lane;
  if (HAS(at, ballot))
    return ballot;
  return HAS(at, any) ? ballot != 0 : ballot == mask || (!HAS(at, all) && ballot == 0);
}

static uint64_t reduce(const Thread *warp, uint32_t mask, const Instruction *at) {
  Instruction step = {sim_operation_of(at), at->type};
  uint64_t x[4] = {sim_operand(warp[__builtin_ctz(mask)].registers, at, 1)};
  EACH_LANE (lane, mask & (mask - 1)) {
    x[1] = sim_operand(warp[lane].registers, at, 1);
    x[0] = sim_compute_integer(&step, x, &(bool){false});
  }
  return x[0];
}

static void order_lanes(const Thread *warp, uint32_t mask) {
  static Clock clock, none;
  sim_copy_clock(&clock, &none);
  EACH_LANE (lane, mask)
    sim_release_to(&clock, warp[lane].number);
  EACH_LANE (lane, mask)
    sim_acquire_from(&clock, warp[lane].number);
}

/* Each eight lanes give the rows of an 8 x 8 matrix, and every lane holds two elements of each matrix. */
static void move_matrices(Thread *warp, const Instruction *at) {
  bool stores = at->opcode == OP_stmatrix;
  int matrices = at->count - 1;
  uint16_t rows[LANES][8];
  uint64_t addresses[LANES];
  for (int row = 0; row < 8 * matrices; row++) {
    addresses[row] = sim_address(warp[row].registers, at, stores ? 0 : matrices);
    sim_check_alignment(addresses[row], sizeof rows[row]);
    if (!stores)
      memcpy(rows[row], sim_read((Accessor){&warp[row]}, addresses[row], sizeof rows[row]), sizeof rows[row]);
  }
  for (int lane = 0; lane < LANES; lane++) {
    int group = lane / 4, pair = 2 * (lane % 4);
    for (int matrix = 0, top = 0; matrix < matrices; matrix++, top += 8) {
      uint16_t *low = HAS(at, trans) ? &rows[top + pair][group] : &rows[top + group][pair];
      uint16_t *high = HAS(at, trans) ? &rows[top + pair + 1][group] : &rows[top + group][pair + 1];
      if (stores) {
        *low = (uint16_t)sim_operand(warp[lane].registers, at, 1 + matrix);
        *high = (uint16_t)(sim_operand(warp[lane].registers, at, 1 + matrix) >> 16);
      } else {
        set(&warp[lane], at, matrix, (uint64_t)*high << 16 | *low);
      }
    }
  }
  for (int row = 0; stores && row < 8 * matrices; row++)
    sim_write((Accessor){&warp[row]}, addresses[row], rows[row], sizeof rows[row]);
}

void sim_step_warp(Thread *warp, uint32_t mask, const Instruction *at) {
  if (at->opcode == OP_shfl) {
    shuffle(warp, mask, at);
  } else if (at->opcode == OP_warp_bar) {
    order_lanes(warp, mask);
  } else if (at->opcode == OP_mma) {
    sim_multiply_in_warp(warp, at);
  } else if (at->opcode == OP_ldmatrix || at->opcode == OP_stmatrix) {
    move_matrices(warp, at);
  } else {
    uint64_t result = at->opcode == OP_elect ? (uint64_t)__builtin_ctz(mask)
                                             : (at->opcode == OP_vote ? vote : reduce)(warp, mask, at);
    EACH_LANE (lane, mask) {
      set(&warp[lane], at, 0, result);
      if (at->opcode == OP_elect)
        set(&warp[lane], at, 1, lane == result);
    }
  }
}
