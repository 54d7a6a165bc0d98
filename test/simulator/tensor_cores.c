/* mma.sync and wgmma, with the layouts of NVIDIA's PTX manual. A sum is exact until the instruction ends. */
#include "test/simulator/simulator.h"

#include <string.h>

enum { WARP_ROWS = 16, GROUP_ROWS = 64, MOST_COLUMNS = 256, DEPTH_BYTES = 32, CHUNK = 16 };

/* Both have a row for each step of the depth. */
static double left[DEPTH_BYTES][MOST_COLUMNS], right[DEPTH_BYTES][MOST_COLUMNS];

static double number(Type type, uint64_t bits) {
  return sim_is_float(type) ? sim_decode(type, bits) : (double)(int64_t)sim_extend(type, bits);
}

static uint64_t sum_bits(const Instruction *at, double sum) {
  if (sim_is_float(at->type))
    return sim_encode(at->type, sum);
  if (HAS(at, satfinite))
    sum = sum > INT32_MAX ? INT32_MAX : sum < INT32_MIN ? INT32_MIN : sum;
  return (uint64_t)(int64_t)sum;
}

/* A register has four bytes of the depth, and four lanes have sixteen. A's registers take turns at two groups of rows.
 */
static void gather(double (*matrix)[MOST_COLUMNS], const Thread *threads, int count, const Instruction *at, int first,
                   int registers) {
  Type type = matrix == left ? at->source : at->second_source;
  int each = 32 / type.bits, turns = matrix == left ? 2 : 1;
  for (int i = 0; i < count; i++)
    for (int r = 0; r < registers; r++)
      for (int e = 0; e < each; e++)
        matrix[(r / turns * 4 + i % 4) * each + e][i / LANES * WARP_ROWS + r % turns * 8 + i % LANES / 4] =
            number(type, sim_operand(threads[i].registers, at, first + r) >> e * type.bits);
}

/* Adds the product to the operands from `first_sum`, or to zero if that is negative, and sets the results. */
static void multiply(Thread *threads, const Instruction *at, int first_sum, double sign) {
  int columns = at->shape.n;
  for (int row = 0; row < at->shape.m; row++) {
    double sums[MOST_COLUMNS];
    memset(sums, 0, (size_t)columns * sizeof *sums);
    for (int k = 0; k < at->shape.k; k++)
      for (int column = 0; column < columns; column++)
        sums[column] += left[k][row] * right[k][column];
    for (int column = 0; column < columns; column++) {
      uint64_t *registers = threads[row / WARP_ROWS * LANES + row % 8 * 4 + column % 8 / 2].registers;
      int position = column / 8 * 4 + row % WARP_ROWS / 8 * 2 + column % 2;
      double earlier = first_sum < 0 ? 0 : number(at->type, sim_operand(registers, at, first_sum + position));
      registers[at->operands[position].reg] = sum_bits(at, earlier + sign * sums[column]);
    }
  }
}

static void require(bool is_known) {
  if (!is_known)
    sim_report("a tensor-core instruction of a shape or type that the simulator does not know");
}

/* The operands are D, A, B and C. */
void sim_multiply_in_warp(Thread *warp, const Instruction *at) {
  enum { SUMS = 4 };
  int chunks = at->shape.k * at->source.bits / 8 / CHUNK;
  require(at->shape.m == WARP_ROWS && at->shape.n == 8 && at->type.bits == 32 && at->source.bits >= 8 &&
          at->count == 2 * SUMS + 3 * chunks);
  gather(left, warp, LANES, at, SUMS, 2 * chunks);
  gather(right, warp, LANES, at, SUMS + 2 * chunks, chunks);
  multiply(warp, at, SUMS + 3 * chunks, 1);
}

/* Warpgroups */

static uint64_t uniform(const Thread *group, const Instruction *at, int position, uint64_t mask) {
  uint64_t value = sim_operand(group->registers, at, position) & mask;
  for (int i = 1; i < WARPGROUP; i++)
    if ((sim_operand(group[i].registers, at, position) & mask) != value)
      sim_report("the threads of a warpgroup give wgmma different descriptors or scales");
  return value;
}

/* The address of 16 bytes that start at `index` along m or n, and at `depth` bytes along k. */
static uint64_t chunk_address(uint64_t descriptor, bool is_transposed, uint64_t index, uint64_t depth) {
  static const uint32_t row_bytes_of[] = {16, 128, 64, 32};
  enum { FIELD = 0x3FFF };
  uint64_t start = (descriptor & FIELD) << 4, leading = (descriptor >> 16 & FIELD) << 4,
           stride = (descriptor >> 32 & FIELD) << 4;
  uint32_t row_bytes = row_bytes_of[descriptor >> 62];
  uint64_t offset, k = depth / 2, across = 2 * index; /* Only 16-bit types are transposed. */
  if (!is_transposed)
    offset = index / 8 * stride + index % 8 * row_bytes + depth / row_bytes * leading + depth % row_bytes;
  else if (row_bytes == CHUNK)
    offset = k / 8 * leading + k % 8 * row_bytes + across / row_bytes * stride;
  else
    offset = k / 8 * stride + k % 8 * row_bytes + across / row_bytes * leading + across % row_bytes;
  return sim_shared_address(sim_swizzle(start + offset, row_bytes));
}

static void fetch(double (*matrix)[MOST_COLUMNS], const Thread *group, Actor unit, const Instruction *at, int position,
                  bool is_transposed) {
  Type type = matrix == left ? at->source : at->second_source;
  uint64_t descriptor = uniform(group, at, position, UINT64_MAX);
  int size = type.bits / 8, each = CHUNK / size, width = matrix == left ? GROUP_ROWS : at->shape.n;
  if (descriptor & UINT64_C(0x3FFFC000C000C000))
    sim_report("a wgmma descriptor with bits outside its fields, or with a base offset, which the simulator lacks");
  for (int index = 0; index < width; index += is_transposed ? each : 1) {
    for (int k = 0; k < at->shape.k; k += is_transposed ? 1 : each) {
      uint64_t address = chunk_address(descriptor, is_transposed, (uint64_t)index, (uint64_t)k * (uint64_t)size);
      /* Each warp answers for its own rows, and for a share of the columns. */
      const Thread *reader = &group[(matrix == left ? index / WARP_ROWS : (index + k) % 4) * LANES];
      unsigned char data[CHUNK + sizeof(uint32_t)] = {0};
      memcpy(data, sim_read((Accessor){reader, unit, .needs_fence = true}, address, CHUNK), CHUNK);
      for (int e = 0; e < each; e++) {
        uint32_t bits;
        memcpy(&bits, data + e * size, sizeof bits);
        *(is_transposed ? &matrix[k][index + e] : &matrix[k + e][index]) = number(type, bits);
      }
    }
  }
}

static bool is_held(const Thread *thread, uint32_t reg) {
  return thread->held[reg].time > thread->done_product;
}

static void hold(Thread *thread, const Instruction *at, int count) {
  thread->last_product = sim_times.now;
  for (int i = 0; i < count; i++) {
    uint32_t reg = at->operands[i].reg;
    if (i >= at->leading && is_held(thread, reg) && thread->held[reg].is_sum)
      sim_report("a wgmma multiplies the sums of another, with no wait between");
    if (reg >= FIXED_REGISTERS)
      thread->held[reg] = (Hold){sim_times.now, i < at->leading};
  }
}

/* The operands are D, A as a descriptor or as four registers, B, and whether to add to D. Floats go on with the signs
 * of A and B, and 16-bit ones with whether each descriptor's matrix is transposed. */
static void multiply_in_warpgroup(Thread *group, Actor unit, const Instruction *at) {
  bool is_float = sim_is_float(at->type), is_half = at->source.bits == 16;
  int sums = at->leading, extra = at->count - sums - (3 + 2 * is_float + 2 * is_half);
  bool has_registers = extra == 3 - is_half;
  int right_at = sums + (has_registers ? 4 : 1), columns = at->shape.n;
  require(at->shape.m == GROUP_ROWS && at->shape.k * at->source.bits == 8 * DEPTH_BYTES && at->type.bits == 32 &&
          (has_registers || extra == 0) && columns == 2 * sums && columns <= MOST_COLUMNS &&
          columns % (is_float || columns < 32 ? 8 : 16) == 0);
  if (!group->is_fenced)
    sim_report("a wgmma with no wgmma.fence before it");
  sim_times.now++;
  if (has_registers)
    gather(left, group, WARPGROUP, at, sums, 4);
  else
    fetch(left, group, unit, at, sums, is_half && at->operands[at->count - 2].number);
  fetch(right, group, unit, at, right_at, is_half && at->operands[at->count - 1].number);
  bool is_negated = is_float && at->operands[right_at + 2].number != at->operands[right_at + 3].number;
  multiply(group, at, uniform(group, at, right_at + 1, 1) ? 0 : -1, is_negated ? -1 : 1);
  for (int i = 0; i < WARPGROUP; i++)
    hold(&group[i], at, sums + 4 * has_registers);
}

void sim_step_warpgroup(Thread *group, Actor *unit, const Instruction *at) {
  sim_unit(unit, "a wgmma");
  if (at->opcode == OP_wgmma)
    multiply_in_warpgroup(group, *unit, at);
  for (Thread *thread = group; thread < group + WARPGROUP; thread++) {
    thread->is_fenced |= at->opcode == OP_wgmma_fence;
    if (at->opcode == OP_wgmma_commit)
      sim_commit_group(&thread->products);
    if (at->opcode != OP_wgmma_wait)
      continue;
    uint32_t time = sim_wait_for_groups(&thread->products, at->operands[0].number, thread->number, *unit);
    thread->done_product = time > thread->done_product ? time : thread->done_product;
    thread->is_fenced &= thread->last_product > thread->done_product;
  }
}

void sim_check_registers(Thread *thread, const Instruction *at) {
  if (at->opcode == OP_wgmma)
    return;
  if (at->opcode == OP_mov && at->count == 2 && at->operands[0].reg >= FIXED_REGISTERS) {
    /* Sums move between the names of a loop's turns, and ptxas gives those one register. */
    uint32_t to = at->operands[0].reg, from = at->operands[1].reg;
    if (!is_held(thread, to) || thread->held[to].is_sum) {
      thread->held[to] = thread->held[from].is_sum ? thread->held[from] : (Hold){0};
      return;
    }
  }
  for (int i = 0; i < at->count; i++) {
    uint32_t reg = at->operands[i].reg;
    if (is_held(thread, reg) && (thread->held[reg].is_sum || i < at->leading))
      sim_report("a register is used while a wgmma holds it, with no wait between");
  }
}
