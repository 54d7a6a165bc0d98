/* Needs: LLVM IR. Leaves: no block with very many loads and stores. The load-store vectoriser compares each of a
 * block's with all the others. The code generator joins the pieces again. */
#include "codegen/cut_blocks.h"

enum { MOST_ACCESSES = 256 };

/* Moves what stands before `cut` to a new block, which the block's predecessors then enter. */
static void cut_before(LLVMBuilderRef b, LLVMBasicBlockRef block, LLVMValueRef cut) {
  LLVMBasicBlockRef head = LLVMInsertBasicBlockInContext(LLVMGetBuilderContext(b), block, "");
  /* With no terminator it has no successors, whose phis must go on naming it. */
  LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
  LLVMInstructionRemoveFromParent(terminator);
  LLVMReplaceAllUsesWith(LLVMBasicBlockAsValue(block), LLVMBasicBlockAsValue(head));
  LLVMPositionBuilderAtEnd(b, block);
  LLVMInsertIntoBuilder(b, terminator);
  LLVMPositionBuilderAtEnd(b, head);
  for (LLVMValueRef at = LLVMGetFirstInstruction(block); at != cut; at = LLVMGetFirstInstruction(block)) {
    LLVMInstructionRemoveFromParent(at);
    LLVMInsertIntoBuilder(b, at);
  }
  LLVMBuildBr(b, block);
}

void hy_cut_long_blocks(LLVMModuleRef module) {
  LLVMBuilderRef b = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function))
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block)) {
      int accesses = 0;
      for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
        if ((LLVMIsALoadInst(at) || LLVMIsAStoreInst(at)) && ++accesses > MOST_ACCESSES) {
          cut_before(b, block, at);
          accesses = 1;
        }
      }
    }
  LLVMDisposeBuilder(b);
}
