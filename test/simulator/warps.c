/* Shuffles and tensor cores, with the layouts of NVIDIA's PTX manual. */
#include "test/simulator/simulator.h"

enum { LANES = 32, ROWS = 16, COLUMNS = 8 };

static void set(Thread *thread, const Instruction *at, int position, uint64_t value) {
  thread->registers[at->operands[position].reg] = value;
}

static void shuffle(Thread *warp, const Instruction *at) {
  uint64_t values[LANES];
  for (int lane = 0; lane < LANES; lane++) {
    const uint64_t *registers = warp[lane].registers;
    if ((uint32_t)sim_operand(registers, at, 3) != LANES - 1 || (uint32_t)sim_operand(registers, at, 4) != UINT32_MAX)
      sim_report("the simulator shuffles only across whole warps");
    values[lane] = sim_operand(warp[((uint64_t)lane ^ sim_operand(registers, at, 2)) % LANES].registers, at, 1);
  }
  for (int lane = 0; lane < LANES; lane++)
    set(&warp[lane], at, 0, values[lane]);
}

static void load_matrices(Thread *warp, const Instruction *at) {
  uint16_t rows[LANES][8];
  for (int lane = 0; lane < LANES; lane++)
    sim_load(&warp[lane], at, sim_operand(warp[lane].registers, at, at->leading), rows[lane], sizeof rows[lane]);
  for (int lane = 0; lane < LANES; lane++) {
    int group = lane / 4, pair = 2 * (lane % 4);
    for (int matrix = 0, top = 0; matrix < at->leading; matrix++, top += 8) {
      uint64_t low = HAS(at, trans) ? rows[top + pair][group] : rows[top + group][pair];
      uint64_t high = HAS(at, trans) ? rows[top + pair + 1][group] : rows[top + group][pair + 1];
      set(&warp[lane], at, matrix, high << 16 | low);
    }
  }
}

/* The operands are D, A, B and C. */
static void multiply(Thread *warp, const Instruction *at) {
  enum { SUMS = 4 };
  int depth = HAS(at, m16n8k8) ? 8 : 16, first_b = SUMS + depth / 4, first_c = first_b + depth / 8;
  double left[ROWS][16], right[16][COLUMNS];
  for (int lane = 0; lane < LANES; lane++) {
    int group = lane / 4, pair = 2 * (lane % 4);
    for (int i = 0; i < depth / 2; i++)
      left[group + 8 * (i / 2 % 2)][pair + i % 2 + 8 * (i / 4)] =
          sim_decode(at->source, sim_operand(warp[lane].registers, at, SUMS + i / 2) >> 16 * (i % 2));
    for (int i = 0; i < depth / 4; i++)
      right[pair + i % 2 + 8 * (i / 2)][group] =
          sim_decode(at->source, sim_operand(warp[lane].registers, at, first_b + i / 2) >> 16 * (i % 2));
  }
  for (int lane = 0; lane < LANES; lane++) {
    double sums[SUMS];
    for (int i = 0; i < SUMS; i++) {
      sums[i] = sim_decode(at->type, sim_operand(warp[lane].registers, at, first_c + i));
      for (int k = 0; k < depth; k++)
        sums[i] += left[lane / 4 + 8 * (i / 2)][k] * right[k][2 * (lane % 4) + i % 2];
    }
    for (int i = 0; i < SUMS; i++)
      set(&warp[lane], at, i, sim_encode(at->type, sums[i]));
  }
}

void sim_step_warp(Thread *warp, const Instruction *at) {
  if (at->opcode == OP_shfl)
    shuffle(warp, at);
  else if (at->opcode == OP_ldmatrix)
    load_matrices(warp, at);
  else
    multiply(warp, at);
}
