/* Needs: LLVM IR for a GPU, after the load-store vectoriser. Leaves: one instruction for each `bfloat16` that is
 * widened from a vector. NVPTX would first move it to a register of 16 bits, which the assembler does not undo.
 *
 *   shl (sext (extractelement <8 x i16> %v, 3)), 16    ->    and (extractelement <4 x i32> %v, 1), 0xffff0000
 */
#include "codegen/widen_halves.h"

#include <stdbool.h>
#include <stddef.h>

enum { HALF_BITS = 16, WORD_BITS = 32 };

static bool has_bits(LLVMValueRef value, unsigned bits) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(LLVMTypeOf(value)) == bits;
}

/* The extraction whose half the instruction moves to the top of a word, or NULL. */
static LLVMValueRef widened_lane(LLVMValueRef at) {
  if (LLVMGetInstructionOpcode(at) != LLVMShl || !has_bits(at, WORD_BITS) ||
      !LLVMIsAConstantInt(LLVMGetOperand(at, 1)) || LLVMConstIntGetZExtValue(LLVMGetOperand(at, 1)) != HALF_BITS ||
      !(LLVMIsAZExtInst(LLVMGetOperand(at, 0)) || LLVMIsASExtInst(LLVMGetOperand(at, 0))))
    return NULL;
  LLVMValueRef lane = LLVMGetOperand(LLVMGetOperand(at, 0), 0);
  if (!LLVMIsAExtractElementInst(lane) || !has_bits(lane, HALF_BITS) || !LLVMIsAConstantInt(LLVMGetOperand(lane, 1)))
    return NULL;
  /* One that was put together from halves has them at hand. */
  LLVMValueRef vector = LLVMGetOperand(lane, 0);
  return (LLVMIsALoadInst(vector) || LLVMIsAPHINode(vector)) && LLVMGetVectorSize(LLVMTypeOf(vector)) % 2 == 0 ? lane
                                                                                                               : NULL;
}

static LLVMValueRef from_word(LLVMBuilderRef b, LLVMValueRef lane, LLVMTypeRef word) {
  LLVMValueRef vector = LLVMGetOperand(lane, 0);
  unsigned long long position = LLVMConstIntGetZExtValue(LLVMGetOperand(lane, 1));
  LLVMValueRef words = LLVMBuildBitCast(b, vector, LLVMVectorType(word, LLVMGetVectorSize(LLVMTypeOf(vector)) / 2), "");
  LLVMValueRef own = LLVMBuildExtractElement(b, words, LLVMConstInt(word, position / 2, false), "");
  return position % 2 ? LLVMBuildAnd(b, own, LLVMConstInt(word, ~0U << HALF_BITS, false), "")
                      : LLVMBuildShl(b, own, LLVMConstInt(word, HALF_BITS, false), "");
}

void hy_widen_halves_in_words(LLVMModuleRef module) {
  LLVMBuilderRef b = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function))
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block))
      for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
        LLVMValueRef lane = widened_lane(at);
        if (!lane)
          continue;
        LLVMPositionBuilderBefore(b, at);
        LLVMReplaceAllUsesWith(at, from_word(b, lane, LLVMTypeOf(at)));
      }
  LLVMDisposeBuilder(b);
}
