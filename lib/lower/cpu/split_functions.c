/* Needs: functions that take the HyCall. Leaves: no very long block; its parts are functions of their own.
 *
 * LLVM's time grows with the square of a function's length, in several passes. A part is long enough that calling it
 * costs next to nothing.
 *
 *   func @f { thousands of operations }    =>    func @f { call @part1; call @part2; ... }
 */
#include "lower/common/outlining.h"
#include "lower/common/passes.h"

/* In about the cost of compiling one instruction. */
enum { LONGEST_BLOCK = 3000, PART = 1000, ACCESS = 4, BRANCH = 10, LOOP = 20, TEAM = 150 };

typedef struct Splitter {
  HyArena *arena;
  MlirValue call;
  const char *name;
  int parts;
} Splitter;

static bool is_tensor(MlirOperation op) {
  return hy_result_count(op) > 0 && mlirTypeIsAMemRef(hy_type(hy_result(op)));
}

static bool is_used_outside(HyArena *arena, MlirValue value, MlirOperation part) {
  HyOps users = hy_users(arena, value);
  HY_EACH (user, users)
    if (!hy_contains(part, *user))
      return true;
  return false;
}

static void pass_through_memory(HyArena *arena, MlirValue value, MlirOperation part) {
  HyOps users = hy_users(arena, value);
  HyBuilder before = hy_before(arena, part), inside = hy_at_end(arena, hy_body(part)), after = hy_after(arena, part);
  MlirType type = mlirMemRefTypeContiguousGet(hy_type(value), 0, NULL, (MlirAttribute){NULL});
  HyOpParts parts = {.results = HY_TYPES(type),
                     .attributes =
                         HY_ATTRS({HY_ATTR_OPERAND_SEGMENT_SIZES, hy_segments_attr(&before, 2, (int32_t[]){0, 0})})};
  MlirValue cell = hy_build_value(&before, HY_MEMREF_ALLOCA, parts);
  hy_build(&inside, HY_MEMREF_STORE, (HyOpParts){.operands = HY_VALUES(value, cell)});
  MlirValue loaded = hy_convert(&after, HY_MEMREF_LOAD, cell, hy_type(value));
  HY_EACH (user, users)
    for (int i = 0; !hy_contains(part, *user) && i < hy_operand_count(*user); i++)
      if (hy_same(hy_operand(*user, i), value))
        mlirOperationSetOperand(*user, i, loaded);
}

/* What later operations need stays behind if it can, and otherwise comes back through memory. */
static void expose_results(HyArena *arena, MlirOperation op, MlirOperation part) {
  for (int i = 0; i < hy_result_count(op); i++) {
    MlirValue result = mlirOperationGetResult(op, i);
    if (!is_used_outside(arena, result, part))
      continue;
    if (hy_is(op, HY_LLVM_ALLOCA)) /* Its count is a constant, and its memory must outlast the part. */
      mlirOperationMoveBefore(hy_definer(hy_operand(op, 0)), part);
    if (hy_is(op, HY_ARITH_CONSTANT) || hy_is(op, HY_LLVM_ALLOCA) || is_tensor(op))
      mlirOperationMoveBefore(op, part);
    else
      pass_through_memory(arena, result, part);
  }
}

static void outline_part(Splitter *splitter, const MlirOperation *ops, int count) {
  HyArena *arena = splitter->arena;
  HyBuilder b = hy_before(arena, ops[0]);
  MlirOperation part = hy_build(&b, HY_HYBRID_SCOPE, (HyOpParts){.regions = 1});
  HyBuilder inside = hy_at_start(arena, hy_add_block(part, 0, (HyTypeSpan){0}));
  for (int i = 0; i < count; i++)
    hy_insert(&inside, ops[i]);
  for (int i = 0; i < count; i++)
    expose_results(arena, ops[i], part);
  const char *name = hy_format(arena, "%s.part%d", splitter->name, splitter->parts++);
  HyValues arguments = hy_outline(arena, part, splitter->call, name);
  b = hy_before(arena, part);
  hy_call_function(&b, name, HY_SPAN_OF(HyValueSpan, arguments));
  hy_return_if_failed(&b, splitter->call);
  hy_erase(part);
}

static int split_block(Splitter *splitter, MlirBlock block);

static int weigh(Splitter *splitter, MlirOperation op) {
  int inner = 0;
  for (int region = 0; region < hy_region_count(op); region++)
    if (hy_block(op, region).ptr)
      inner += split_block(splitter, hy_block(op, region));
  if (hy_is(op, HY_HYBRID_TASKS)) /* Its body will leave anyway. */
    return TEAM;
  if (hy_is(op, HY_SCF_FOR))
    return LOOP + inner;
  if (hy_region_count(op) > 0 || hy_is(op, HY_HYBRID_CHECK))
    return BRANCH + inner;
  if (hy_is(op, HY_ARITH_CONSTANT))
    return 0;
  return hy_name_starts(op, "memref.") || hy_name_starts(op, "hybrid.vector_") ? ACCESS : 1;
}

/* Gives the weight of what is left. */
static int split_block(Splitter *splitter, MlirBlock block) {
  HyOps ops = {0};
  HY_LIST(int) weights = {0};
  int total = 0;
  HY_EACH_OP (op, block) {
    if (op.ptr == mlirBlockGetTerminator(block).ptr)
      break;
    HY_PUSH(splitter->arena, &ops, op);
    HY_PUSH(splitter->arena, &weights, weigh(splitter, op));
    total += weights.items[weights.count - 1];
  }
  if (total <= LONGEST_BLOCK)
    return total;
  for (int first = 0, end = 0, weight = 0; end <= ops.count; end++) {
    /* A temporary whose size is computed can neither move up nor be returned, so it stands between parts. */
    bool stays = end == ops.count || (is_tensor(ops.items[end]) && hy_operand_count(ops.items[end]) > 0);
    if (weight >= PART || (stays && weight >= PART / 10)) {
      outline_part(splitter, ops.items + first, end - first);
      total += BRANCH - weight;
    }
    if (stays || weight >= PART) {
      first = end + stays;
      weight = 0;
    }
    weight += stays ? 0 : weights.items[end];
  }
  return total;
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps functions = hy_collect(arena, module, HY_FUNC_FUNC);
  HY_EACH (function, functions) {
    if (!hy_has_attr(*function, "llvm.linkage") || !hy_body(*function).ptr)
      continue; /* An entry point. */
    Splitter splitter = {
        .arena = arena, .call = hy_call_state(*function), .name = hy_text_attr(*function, HY_ATTR_SYM_NAME)};
    if (!splitter.call.ptr)
      return false;
    split_block(&splitter, hy_body(*function));
  }
  return true;
}

const HyPass hy_split_functions = {.name = "hybrid-split-functions",
                                   .summary = "Cut very long blocks into functions, to keep compile time linear",
                                   .anchor = HY_BUILTIN_MODULE,
                                   .run = run};
