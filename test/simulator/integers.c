#include "test/simulator/simulator.h"

static uint64_t low_bits(unsigned count) {
  return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static uint64_t add_with_carry(const Instruction *at, uint64_t x, uint64_t y, bool subtracts, bool *carry) {
  uint64_t mask = low_bits(at->type.bits);
  unsigned __int128 term = (unsigned __int128)(y & mask) +
                           (*carry && (at->opcode == OP_addc || at->opcode == OP_subc || at->opcode == OP_madc));
  unsigned __int128 result = subtracts ? (x & mask) - term : (x & mask) + term;
  if (HAS(at, cc))
    *carry = result > mask;
  return (uint64_t)result;
}

static uint64_t multiply(const Instruction *at, uint64_t x, uint64_t y) {
  if (!HAS(at, hi))
    return x * y;
  if (at->type.kind == 's')
    return (uint64_t)((__int128)(int64_t)x * (int64_t)y >> at->type.bits);
  return (uint64_t)((unsigned __int128)x * y >> at->type.bits);
}

/* A GPU does not trap. */
static uint64_t divide(const Instruction *at, uint64_t x, uint64_t y) {
  if (y == 0)
    return UINT64_MAX;
  if (at->type.kind != 's')
    return at->opcode == OP_div ? x / y : x % y;
  return (uint64_t)(at->opcode == OP_div ? (__int128)(int64_t)x / (int64_t)y : (__int128)(int64_t)x % (int64_t)y);
}

static uint64_t extract_field(Type type, uint64_t x, unsigned position, unsigned length) {
  if (length == 0)
    return 0;
  uint64_t shifted = position < 64 ? x >> position : 0;
  if (type.kind != 's')
    return shifted & low_bits(length);
  shifted = (uint64_t)((int64_t)x >> (position < 63 ? position : 63));
  return length >= 64 ? shifted : sim_extend((Type){'s', (uint8_t)length}, shifted);
}

static uint64_t permute_bytes(uint64_t bytes, uint64_t picks) {
  uint64_t result = 0;
  for (int i = 0; i < 4; i++, picks >>= 4) {
    uint64_t byte = bytes >> 8 * (picks & 7) & 0xFF;
    result |= (picks & 8 ? (byte >> 7) * 0xFF : byte) << 8 * i;
  }
  return result;
}

static uint64_t look_up_bits(const uint64_t *x) {
  uint64_t result = 0;
  for (int row = 0; row < 8; row++)
    if (x[3] >> row & 1)
      result |= (row & 4 ? x[0] : ~x[0]) & (row & 2 ? x[1] : ~x[1]) & (row & 1 ? x[2] : ~x[2]);
  return result;
}

static uint64_t add_byte_products(const Instruction *at, const uint64_t *x) {
  uint64_t sum = x[2];
  for (int shift = 0; shift < 32; shift += 8)
    sum += sim_extend((Type){at->type.kind, 8}, x[0] >> shift) * sim_extend((Type){at->source.kind, 8}, x[1] >> shift);
  return sum;
}

static uint64_t convert(const Instruction *at, uint64_t x) {
  x = sim_extend(at->source, x);
  uint64_t highest = low_bits(at->type.bits - (at->type.kind == 's')), lowest = at->type.kind == 's' ? ~highest : 0;
  if (!HAS(at, sat))
    return x;
  if (at->source.kind == 's' && (int64_t)x < 0)
    return (int64_t)x < (int64_t)lowest ? lowest : x;
  return x > highest ? highest : x;
}

static uint64_t compute_bits(const Instruction *at, uint64_t x, uint64_t y, const uint64_t *raw) {
  Type type = at->type;
  uint32_t shift = (uint32_t)raw[1], amount = (uint32_t)raw[2];
  uint64_t result = 0;
  switch (at->opcode) {
  case OP_shl:
    return shift >= type.bits ? 0 : x << shift;
  case OP_shr:
    return extract_field(type, x, shift, 64);
  case OP_shf:
    amount = HAS(at, clamp) && amount >= 32 ? 32 : amount % 32;
    return HAS(at, l) ? (y << 32 | x) << amount >> 32 : (y << 32 | x) >> amount;
  case OP_popc:
    return (uint64_t)__builtin_popcountll(x);
  case OP_clz:
    return x ? (uint64_t)(__builtin_clzll(x) - 64 + type.bits) : type.bits;
  case OP_brev:
    for (int bit = 0; bit < type.bits; bit++)
      result = result << 1 | (x >> bit & 1);
    return result;
  case OP_bfe:
    return extract_field(type, x, shift & 0xFF, amount & 0xFF);
  case OP_szext:
    return extract_field(type, x, 0, HAS(at, clamp) ? shift : shift % 32);
  case OP_bfi:
    amount &= 0xFF;
    return amount >= 64 ? y : y ^ ((y ^ x << amount) & low_bits(raw[3] & 0xFF) << amount);
  case OP_lop3:
    return look_up_bits(raw);
  case OP_dp4a:
    return add_byte_products(at, raw);
  case OP_prmt:
    return permute_bytes(y << 32 | x, amount);
  default:
    sim_report("the simulator lacks this instruction for integers");
  }
}

uint64_t sim_compute_integer(const Instruction *at, const uint64_t *x, bool *carry) {
  uint64_t a = sim_extend(at->type, x[0]), b = sim_extend(at->type, x[1]);
  bool is_less = at->type.kind == 's' ? (int64_t)a < (int64_t)b : a < b;
  switch (at->opcode) {
  case OP_cvt:
    return convert(at, x[0]);
  case OP_add:
  case OP_addc:
    return add_with_carry(at, a, b, false, carry);
  case OP_sub:
  case OP_subc:
    return add_with_carry(at, a, b, true, carry);
  case OP_mul:
    return multiply(at, a, b);
  case OP_mad:
  case OP_madc:
    return HAS(at, wide) ? a * b + x[2] : add_with_carry(at, multiply(at, a, b), x[2], false, carry);
  case OP_div:
  case OP_rem:
    return divide(at, a, b);
  case OP_abs:
    return (int64_t)a < 0 ? -a : a;
  case OP_neg:
    return -a;
  case OP_min:
    return is_less ? a : b;
  case OP_max:
    return is_less ? b : a;
  case OP_and:
    return a & b;
  case OP_or:
    return a | b;
  case OP_xor:
    return a ^ b;
  case OP_not:
    return ~a;
  default:
    return compute_bits(at, a, b, x);
  }
}
