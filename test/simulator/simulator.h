/* A libcuda.so.1 for tests, which runs PTX on the CPU and reports what a GPU would let pass or punish at random:
 * races, accesses that are misaligned or out of bounds, divergent barriers and shuffles, and exceeded limits. */
#ifndef HY_TEST_SIMULATOR_H
#define HY_TEST_SIMULATOR_H

#include "support/list.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>

/* ---- Reports ---- */

extern jmp_buf sim_escape;
extern char sim_report_text[512];
/* Sets the text and jumps to `sim_escape`. */
_Noreturn void sim_report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* ---- Programs ---- */

/* clang-format off */
#define SIM_OPCODES(X) \
  X(mov) X(ld) X(st) X(atom) X(red) X(bra) X(brx) X(call) X(ret) X(exit) X(trap) X(membar) X(fence) X(cvta) X(selp) \
  X(cvt) X(setp) X(bar) X(barrier) X(shfl) X(ldmatrix) X(mma) X(add) X(addc) X(sub) X(subc) X(mul) X(mad) X(madc) \
  X(fma) X(div) X(rem) X(abs) X(neg) X(min) X(max) X(and) X(or) X(xor) X(not) X(shl) X(shr) X(shf) X(popc) X(clz) \
  X(brev) X(bfe) X(bfi) X(prmt) X(szext) X(copysign) X(sqrt) X(rsqrt) X(rcp) X(ex2) X(lg2) X(sin) X(cos) X(tanh) \
  X(table)

#define SIM_MODIFIERS(X) \
  X(global) X(shared) X(local) X(param) X(volatile) X(relaxed) X(v2) X(v4) X(lo) X(hi) X(wide) X(cc) X(ftz) X(sat) \
  X(NaN) X(rz) X(rm) X(rp) X(rni) X(rzi) X(rmi) X(rpi) X(eq) X(ne) X(lt) X(le) X(gt) X(ge) X(equ) X(neu) X(ltu) \
  X(leu) X(gtu) X(geu) X(num) X(nan) X(l) X(clamp) X(trans) X(m16n8k8) X(popc) X(exch) X(cas) X(add) X(min) X(max) \
  X(and) X(or) X(xor)
/* clang-format on */

#define SIM_OPCODE(name) OP_##name,
typedef enum Opcode { SIM_OPCODES(SIM_OPCODE) } Opcode;
#define SIM_MODIFIER(name) MODIFIER_##name,
enum { SIM_MODIFIERS(SIM_MODIFIER) };
#define HAS(instruction, name) ((bool)((instruction)->modifiers >> MODIFIER_##name & 1))

typedef struct Type {
  char kind; /* 'b', 'u', 's', 'f', 'h' for bfloat16, or 'p' for a predicate. */
  uint8_t bits;
  bool is_pair; /* Two 16-bit numbers in one register. */
} Type;

/* Every function has these registers before its own. */
enum { ZERO, FRAME, THREAD, BLOCK, THREADS, BLOCKS, DISCARD, FIXED_REGISTERS };

/* Its value is a register's plus a number. For a label the number is an instruction's position. */
typedef struct Operand {
  uint32_t reg;
  uint64_t number;
} Operand;

typedef struct Instruction {
  Opcode opcode;
  Type type, source; /* The first two that its name has. */
  uint64_t modifiers;
  uint32_t guard; /* A predicate register, or ZERO. */
  bool is_negated;
  int count, leading; /* The operands, flattened, and how many of them the first in the text has. */
  Operand *operands;
  const struct Function *callee;
  int line;
} Instruction;

typedef struct Parameter {
  uint32_t offset, bytes; /* In the frame. */
} Parameter;

typedef struct Function {
  const char *name;
  struct Module *module;
  bool is_kernel;
  HY_LIST(Parameter) parameters; /* The result, if there is one, comes first. */
  bool has_result;
  HY_LIST(Instruction) code;
  uint32_t registers, frame_bytes, shared_bytes, most_threads;
} Function;

typedef struct Module {
  HyArena arena;
  int device, capability;
  HY_LIST(Function *) functions;
  HY_LIST(uint64_t) globals;
} Module;

void sim_parse(Module *module, const char *ptx);

/* ---- Memory ---- */

/* No address is one of the host's, so host code that follows one crashes. */
#define SHARED_WINDOW (UINT64_C(1) << 56)
#define LOCAL_WINDOW (UINT64_C(2) << 56)
#define GLOBAL_WINDOW (UINT64_C(3) << 56)

typedef struct Allocation {
  uint64_t address, bytes;
  unsigned char *data;
  struct History *history; /* One for each byte, made when a kernel first needs it. */
  int device;              /* -1 for pinned host memory. */
} Allocation;

/* Filled with NaN. NULL if there is no memory. The pointer lasts until the next allocation or release. */
Allocation *sim_allocate(uint64_t bytes, int device);
bool sim_release(uint64_t address);
/* The allocation that holds all of the range, or NULL. */
Allocation *sim_find(uint64_t address, uint64_t bytes);
Allocation *sim_find_host(const void *data);
int sim_allocation_count(void);

typedef struct Thread {
  int number;
  enum { RUNNING, AT_BARRIER, AT_WARP_STEP, RETURNED, EXITED } state;
  const Instruction *next;
  uint64_t *registers;
  unsigned char *stack;
  uint64_t stack_bytes;
  bool carry;
} Thread;

/* Accesses of different threads race unless one of these parts them. A new block parts none in global memory. */
void sim_begin_launch(int device);
void sim_begin_block(uint32_t shared_bytes);
void sim_pass_barrier(void);

/* The instruction gives the state space, and whether the access is atomic. */
void sim_load(const Thread *thread, const Instruction *at, uint64_t address, void *to, int bytes);
void sim_store(const Thread *thread, const Instruction *at, uint64_t address, const void *from, int bytes);

/* ---- Execution ---- */

/* Sign- or zero-extends the type's bits. */
static inline uint64_t sim_extend(Type type, uint64_t bits) {
  int unused = 64 - type.bits * (1 + type.is_pair);
  return type.kind == 's' ? (uint64_t)((int64_t)(bits << unused) >> unused) : bits << unused >> unused;
}

static inline bool sim_is_float(Type type) {
  return type.kind == 'f' || type.kind == 'h';
}

double sim_decode(Type type, uint64_t bits);
uint64_t sim_encode(Type type, double value);

/* The result of an arithmetic instruction. `x` has four operands. */
uint64_t sim_compute_integer(const Instruction *at, const uint64_t *x, bool *carry);
uint64_t sim_compute_float(const Instruction *at, const uint64_t *x);
bool sim_compare(const Instruction *at, uint64_t x, uint64_t y);

/* What the 32 threads of a warp do together. */
void sim_step_warp(Thread *warp, const Instruction *at);

static inline uint64_t sim_operand(const uint64_t *registers, const Instruction *at, int position) {
  return registers[at->operands[position].reg] + at->operands[position].number;
}

typedef struct Launch {
  const Function *kernel;
  uint32_t blocks, threads;
  unsigned char *frame; /* With the parameters in it. */
} Launch;

/* False if something was reported. */
bool sim_run(const Launch *launch);

#endif
