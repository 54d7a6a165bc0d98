/* A libcuda.so.1 for tests, which runs PTX on the CPU and reports what a GPU would let pass or punish at random:
 * races, missing waits and fences, accesses that are misaligned or out of bounds, divergence, and exceeded limits. */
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
  X(cvt) X(setp) X(bar) X(shfl) X(vote) X(redux) X(elect) X(ldmatrix) X(stmatrix) X(mma) X(setmaxnreg) X(add) \
  X(addc) X(sub) X(subc) X(mul) X(mad) X(madc) X(fma) X(div) X(rem) X(abs) X(neg) X(min) X(max) X(and) X(or) X(xor) \
  X(not) X(shl) X(shr) X(shf) X(popc) X(clz) X(brev) X(bfe) X(bfi) X(prmt) X(lop3) X(dp4a) X(szext) X(copysign) \
  X(sqrt) X(rsqrt) X(rcp) X(ex2) X(lg2) X(sin) X(cos) X(tanh)

/* Those that go by another name in PTX, with the first architecture that has each. Longer names come first. */
#define SIM_PHRASES(X) \
  X(table, ".branchtargets", 0) X(warp_bar, "bar.warp", 0) X(proxy_fence, "fence.proxy.async", 90) \
  X(copy_box, "cp.async.bulk.tensor", 90) X(commit_bulk, "cp.async.bulk.commit_group", 90) \
  X(wait_bulk, "cp.async.bulk.wait_group", 90) X(copy_bulk, "cp.async.bulk", 90) \
  X(commit_copies, "cp.async.commit_group", 80) X(wait_copies, "cp.async.wait_group", 80) \
  X(wait_all_copies, "cp.async.wait_all", 80) X(copies_arrive, "cp.async.mbarrier.arrive", 80) \
  X(copy, "cp.async", 80) X(init, "mbarrier.init", 80) X(inval, "mbarrier.inval", 80) \
  X(arrive, "mbarrier.arrive", 80) X(expect, "mbarrier.expect_tx", 90) X(try_wait, "mbarrier.try_wait", 90) \
  X(test_wait, "mbarrier.test_wait", 80) X(wgmma, "wgmma.mma_async", 90) X(wgmma_fence, "wgmma.fence", 90) \
  X(wgmma_commit, "wgmma.commit_group", 90) X(wgmma_wait, "wgmma.wait_group", 90)

#define SIM_MODIFIERS(X) \
  X(global) X(shared) X(local) X(param) X(volatile) X(relaxed) X(acquire) X(release) X(acq_rel) X(cta) X(to) X(lo) \
  X(hi) X(wide) X(cc) X(ftz) X(sat) X(satfinite) X(relu) X(NaN) X(rz) X(rm) X(rp) X(rna) X(rni) X(rzi) X(rmi) \
  X(rpi) X(eq) X(ne) X(lt) X(le) X(gt) X(ge) X(equ) X(neu) X(ltu) X(leu) X(gtu) X(geu) X(num) X(nan) X(l) X(clamp) \
  X(trans) X(up) X(down) X(bfly) X(all) X(any) X(ballot) X(arrive) X(red) X(expect_tx) X(parity) X(noinc) X(read) \
  X(bulk_group) X(cg) X(popc) X(exch) X(cas) X(inc) X(dec) X(add) X(min) X(max) X(and) X(or) X(xor)
/* clang-format on */

#define SIM_OPCODE(name, ...) OP_##name,
typedef enum Opcode { SIM_OPCODES(SIM_OPCODE) SIM_PHRASES(SIM_OPCODE) OP_nothing } Opcode;
#define SIM_MODIFIER(name) MODIFIER_##name,
enum { SIM_MODIFIERS(SIM_MODIFIER) };
typedef unsigned __int128 Modifiers;
#define HAS(instruction, name) ((bool)((instruction)->modifiers >> MODIFIER_##name & 1))

enum { LANES = 32, WARPGROUP = 128, MOST_THREADS = 1024, GARBAGE = 0xFF, WORD_BYTES = 4 };

typedef struct Type {
  char kind; /* 'b', 'u', 's', 'f', 'h' for bfloat16, 't' for tf32, '4' for e4m3, '5' for e5m2, or 'p' for a predicate.
              */
  uint8_t bits;
  bool is_pair; /* Two 16-bit numbers in one register. */
} Type;

/* Every function has these registers before its own. */
enum { ZERO, FRAME, DYNAMIC_SHARED, THREAD, LANE, WARP, THREADS, DISCARD };
enum { BLOCK = DISCARD + 1, BLOCKS = BLOCK + 3, FIXED_REGISTERS = BLOCKS + 3 }; /* Each has x, y and z. */

/* Its value is a register's plus a number. For a label the number is an instruction's position. */
typedef struct Operand {
  uint32_t reg;
  uint64_t number;
} Operand;

typedef struct Instruction {
  Opcode opcode;
  Type type, source, second_source; /* The first three that its name has. */
  struct {
    uint16_t m, n, k;
  } shape;
  Modifiers modifiers;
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
  uint32_t registers, parameter_bytes, frame_bytes, shared_bytes, most_dynamic_bytes;
  uint32_t most_threads, required_threads, most_registers; /* The last two may be 0. */
} Function;

typedef struct Module {
  HyArena arena;
  int device, capability;
  bool is_specific; /* As sm_90a, for that one architecture. */
  uint32_t shared_bytes, dynamic_alignment;
  HY_LIST(Function *) functions;
  HY_LIST(uint64_t) globals;
} Module;

void sim_parse(Module *module, const char *ptx);
bool sim_read_type(const char *word, Type *type);
/* False if the simulator or the module's architecture lacks it. */
bool sim_read_mnemonic(Module *module, const char *text, Instruction *instruction);

static inline uint64_t sim_operand(const uint64_t *registers, const Instruction *at, int position) {
  return registers[at->operands[position].reg] + at->operands[position].number;
}

/* ---- Order ---- */

/* What makes accesses: a thread, under its number, or an asynchronous unit. 0 is no unit. */
typedef uint16_t Actor;
enum { MOST_ACTORS = 5 * MOST_THREADS };

/* For each actor, the time up to which its accesses are known to be over. */
typedef struct Clock {
  uint32_t over[MOST_ACTORS];
} Clock;

/* Accesses are stamped with `now`. The others are when the launch, the block and its last full barrier began. */
typedef struct Times {
  uint32_t now, launch, block, barrier;
} Times;
extern Times sim_times;

void sim_order_launch(void);
void sim_order_block(int count);
void sim_pass_barrier(void);

bool sim_is_unit(Actor actor);
/* Makes the unit on first use, and names it for reports. */
Actor sim_unit(Actor *unit, const char *name);
const char *sim_unit_name(Actor unit);

/* A release and a later acquire of one clock order the first thread's past before the second's future. */
void sim_release_to(Clock *clock, int thread);
void sim_acquire_from(const Clock *clock, int thread);
void sim_copy_clock(Clock *to, const Clock *from);
/* The same between blocks, through atomic accesses. */
void sim_release_block(void);
void sim_acquire_blocks(int thread);
void sim_fence_proxy(int thread);

/* True if the thread knows that an access by that actor at that time is over. */
bool sim_is_over(int thread, Actor actor, uint32_t time);
/* True if a proxy fence lies between that write and the thread. */
bool sim_is_fenced(int thread, Actor writer, uint32_t time);

/* The groups that a thread has committed to a unit. */
typedef struct Groups {
  uint32_t count, times[64]; /* Of the latest ones. */
} Groups;

void sim_commit_group(Groups *groups);
/* The thread learns that all but the `left` latest are over. Gives the time up to which that is, or 0. */
uint32_t sim_wait_for_groups(const Groups *groups, uint64_t left, int thread, Actor unit);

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

/* When a wgmma last took a register. Until its wait a sum may not be used, and a factor may not be written. */
typedef struct Hold {
  uint32_t time;
  bool is_sum;
} Hold;

typedef struct Thread {
  int number;
  enum { RUNNING, STOPPED, AT_NAMED_BARRIER, RETURNED, EXITED } state; /* A stopped one needs others for `next`. */
  const Instruction *next;
  uint64_t *registers;
  unsigned char *stack;
  uint64_t stack_bytes;
  bool carry;
  Actor copier, bulk_reader, bulk_writer;
  Groups copies, bulk_copies, products;
  Hold *held;                          /* For each register, where there can be a wgmma. */
  uint32_t last_product, done_product; /* The times of the latest that it began and that it has waited for. */
  bool is_fenced;                      /* By wgmma.fence. */
  uint32_t last_bulk_store;
} Thread;

/* The addresses below are the driver's. */
enum { FIRST_SHARED_ADDRESS = 1024, MOST_STATIC_SHARED_BYTES = 48 << 10, MOST_SHARED_BYTES = 227 << 10 };

/* Every byte of shared memory becomes NaN. */
void sim_begin_block(int device, uint32_t shared_bytes);

/* An operand as an address in the instruction's state space, or in shared memory, made generic. */
uint64_t sim_address(const uint64_t *registers, const Instruction *at, int position);
static inline uint64_t sim_shared_address(uint64_t address) {
  return SHARED_WINDOW + (uint32_t)address;
}

typedef struct Accessor {
  const Thread *thread;
  Actor unit; /* That acts for the thread, if any. The access then lasts until somebody waits for the unit. */
  bool is_atomic;
  bool needs_fence; /* It is in the asynchronous proxy. */
} Accessor;

void sim_check_alignment(uint64_t address, int bytes);
/* Each checks the bounds and the order, and records the access. */
const unsigned char *sim_read(Accessor by, uint64_t address, uint64_t bytes);
void sim_write(Accessor by, uint64_t address, const void *from, uint64_t bytes);

/* Where the byte at that address lies when rows of `row_bytes` (16 to 128) are swizzled. */
static inline uint64_t sim_swizzle(uint64_t address, uint32_t row_bytes) {
  return address ^ (address >> 3 & (row_bytes - 16));
}

/* ---- Execution ---- */

/* Sign- or zero-extends the type's bits. */
static inline uint64_t sim_extend(Type type, uint64_t bits) {
  int unused = 64 - type.bits * (1 + type.is_pair);
  return type.kind == 's' ? (uint64_t)((int64_t)(bits << unused) >> unused) : bits << unused >> unused;
}

static inline bool sim_is_float(Type type) {
  return type.kind == 'f' || type.kind == 'h' || type.kind == 't' || type.kind == '4' || type.kind == '5';
}

double sim_decode(Type type, uint64_t bits);
uint64_t sim_encode(Type type, double value);

/* What an atomic update or a reduction computes. OP_nothing for an exchange. */
Opcode sim_operation_of(const Instruction *at);

/* The result of an arithmetic instruction. `x` has four operands. */
uint64_t sim_compute_integer(const Instruction *at, const uint64_t *x, bool *carry);
uint64_t sim_compute_float(const Instruction *at, const uint64_t *x);
bool sim_compare(const Instruction *at, uint64_t x, uint64_t y);

/* Runs the thread up to an instruction that it cannot do alone, or to its end. */
void sim_run_thread(Thread *thread, const Function *kernel);
/* Reports name this thread from now on. */
void sim_point_at(const Thread *thread);

/* What the lanes of a warp in `mask` do together. */
void sim_step_warp(Thread *warp, uint32_t mask, const Instruction *at);
void sim_multiply_in_warp(Thread *warp, const Instruction *at);

/* The wgmma instructions, for the 128 threads of a warpgroup. */
void sim_step_warpgroup(Thread *group, Actor *unit, const Instruction *at);
/* Reports an instruction that uses a register which a wgmma still holds. */
void sim_check_registers(Thread *thread, const Instruction *at);

/* The cp.async instructions, bulk ones included. */
void sim_step_copies(Thread *thread, const Function *kernel, const Instruction *at);
void sim_copy_box(Thread *thread, const Function *kernel, const Instruction *at);
/* How a bulk copy reads, and how it writes. One into shared memory signals the mbarrier in its last operand. */
void sim_begin_bulk_copy(Thread *thread, const Instruction *at, Accessor *reader, Accessor *writer);

void sim_forget_mbarriers(void);
/* False if the thread has to wait. */
bool sim_step_mbarrier(Thread *thread, const Instruction *at);
/* The unit whose writes that mbarrier's phases stand for, and the end of a copy by it. */
Actor sim_mbarrier_unit(const Thread *thread, uint64_t address);
void sim_complete_bytes(const Thread *thread, uint64_t address, uint64_t bytes);
/* At a block's end: reports a bulk load that nobody has waited for. */
void sim_check_mbarriers(void);

typedef struct Launch {
  const Function *kernel;
  uint32_t blocks[3], threads, dynamic_bytes;
  unsigned char *frame; /* With the parameters in it. */
} Launch;

/* Where a kernel's dynamic shared memory begins, counted from its static. */
uint32_t sim_dynamic_offset(const Function *kernel);

/* False if something was reported. */
bool sim_run(const Launch *launch);

#endif
