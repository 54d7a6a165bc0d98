/* Needs: LLVM IR for a CPU, after InstCombine, which would undo this.
 * Leaves: a branch that skips vector work where a loaded float is zero tests the float's bits in memory.
 *
 * Comparing floats takes the vector units from that work, and on x86 needs a second jump for NaN.
 *
 *   %a = load float, ptr %p             %bits = load i32, ptr %p
 *   br (fcmp une %a, 0.0), ...    =>    br (icmp ne (and %bits, 0x7fffffff), 0), ...
 */
#include "codegen/zero_tests.h"

#include <stdbool.h>
#include <stdint.h>

static bool has_vector_work(LLVMBasicBlockRef block) {
  for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
    if (!LLVMIsAPHINode(at) && LLVMGetTypeKind(LLVMTypeOf(at)) == LLVMVectorTypeKind)
      return true;
  return false;
}

/* The width of the plain load that `comparison` tests for zero, or 0. */
static unsigned tested_width(LLVMValueRef comparison) {
  if (!LLVMIsAFCmpInst(comparison) || !LLVMIsNull(LLVMGetOperand(comparison, 1)))
    return 0;
  LLVMRealPredicate predicate = LLVMGetFCmpPredicate(comparison);
  LLVMValueRef load = LLVMGetOperand(comparison, 0);
  if ((predicate != LLVMRealUNE && predicate != LLVMRealOEQ) || !LLVMIsALoadInst(load) || LLVMGetVolatile(load) ||
      LLVMGetOrdering(load) != LLVMAtomicOrderingNotAtomic)
    return 0;
  LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(load));
  return kind == LLVMFloatTypeKind ? 32 : kind == LLVMDoubleTypeKind ? 64 : 0;
}

static void test_by_bits(LLVMBuilderRef builder, LLVMValueRef branch) {
  LLVMValueRef comparison = LLVMGetCondition(branch);
  unsigned width = tested_width(comparison);
  if (!width)
    return;
  bool true_if_zero = LLVMGetFCmpPredicate(comparison) == LLVMRealOEQ;
  if (!has_vector_work(LLVMGetSuccessor(branch, true_if_zero)))
    return;
  LLVMValueRef load = LLVMGetOperand(comparison, 0);
  LLVMTypeRef type = LLVMIntTypeInContext(LLVMGetTypeContext(LLVMTypeOf(load)), width);
  LLVMPositionBuilderBefore(builder, load);
  LLVMValueRef bits = LLVMBuildLoad2(builder, type, LLVMGetOperand(load, 0), "");
  LLVMSetAlignment(bits, LLVMGetAlignment(load));
  LLVMValueRef size = LLVMBuildAnd(builder, bits, LLVMConstInt(type, UINT64_MAX >> (65 - width), false), "");
  LLVMSetCondition(branch, LLVMBuildICmp(builder, true_if_zero ? LLVMIntEQ : LLVMIntNE, size, LLVMConstNull(type), ""));
  if (!LLVMGetFirstUse(comparison))
    LLVMInstructionEraseFromParent(comparison);
}

void hy_test_zeros_by_bits(LLVMValueRef function) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetTypeContext(LLVMTypeOf(function)));
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block)) {
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    if (LLVMIsABranchInst(last) && LLVMIsConditional(last))
      test_by_bits(builder, last);
  }
  LLVMDisposeBuilder(builder);
}
