/* Needs: LLVM IR for a GPU, after the load-store vectoriser. Leaves: no masked access, and none of a vector whose
 * length is not a power of two.
 *
 * The vectoriser pads a run of accesses, at its end or in its gaps, and masks the padding off. NVPTX drops a load's
 * mask, and rounds an odd length up where the alignment allows. Either reads past a tensor, or what another thread is
 * writing. So each such access becomes the widest aligned pieces that hold no padding:
 *
 *   masked.load <4 x i32> %p, align 16, <1, 1, 1, 0>   ->   load <2 x i32> %p, align 16
 *                                                           load i32 %p + 8, align 8 */
#include "codegen/trim_accesses.h"

#include <llvm-c/Target.h>

#include <stdbool.h>
#include <string.h>

typedef struct Access {
  LLVMValueRef instruction, address;
  LLVMValueRef value; /* What a store writes, or what a load gives in the lanes that are off. */
  LLVMValueRef mask;  /* A constant, or NULL for every lane. */
  unsigned alignment, lanes, element_bytes;
  bool is_load;
} Access;

static bool calls(LLVMValueRef instruction, const char *intrinsic) {
  return LLVMIsAIntrinsicInst(instruction) &&
         LLVMGetIntrinsicID(LLVMGetCalledValue(instruction)) == LLVMLookupIntrinsicID(intrinsic, strlen(intrinsic));
}

static unsigned operand_alignment(LLVMValueRef call, unsigned operand) {
  unsigned kind = LLVMGetEnumAttributeKindForName("align", strlen("align"));
  LLVMAttributeRef attribute = LLVMGetCallSiteEnumAttribute(call, operand + 1, kind);
  return attribute ? (unsigned)LLVMGetEnumAttributeValue(attribute) : 1;
}

/* Its instruction is NULL if this is no load or store. */
static Access read_access(LLVMValueRef at) {
  bool is_plain = LLVMIsALoadInst(at) || LLVMIsAStoreInst(at);
  bool is_load = LLVMIsALoadInst(at) || calls(at, "llvm.masked.load");
  if (!is_plain && !is_load && !calls(at, "llvm.masked.store"))
    return (Access){0};
  unsigned address = is_load ? 0 : 1;
  Access access = {.instruction = at, .address = LLVMGetOperand(at, address), .is_load = is_load};
  access.alignment = is_plain ? LLVMGetAlignment(at) : operand_alignment(at, address);
  access.mask = is_plain ? NULL : LLVMGetOperand(at, address + 1);
  access.value = is_plain && is_load ? LLVMGetPoison(LLVMTypeOf(at)) : LLVMGetOperand(at, is_load ? 2 : 0);
  return access;
}

static bool may_be_padded(Access access) {
  if (!access.instruction || LLVMGetTypeKind(LLVMTypeOf(access.value)) != LLVMVectorTypeKind)
    return false;
  unsigned lanes = LLVMGetVectorSize(LLVMTypeOf(access.value));
  return access.mask ? LLVMIsConstant(access.mask) : (lanes & (lanes - 1)) != 0;
}

static bool are_on(Access access, unsigned first, unsigned count) {
  for (unsigned lane = first; lane < first + count; lane++)
    if (lane >= access.lanes || (access.mask && LLVMIsNull(LLVMGetAggregateElement(access.mask, lane))))
      return false;
  return true;
}

static LLVMValueRef number(LLVMValueRef near, unsigned value) {
  return LLVMConstInt(LLVMInt32TypeInContext(LLVMGetTypeContext(LLVMTypeOf(near))), value, false);
}

static LLVMValueRef copy_lanes(LLVMBuilderRef b, LLVMValueRef from, unsigned from_lane, LLVMValueRef to,
                               unsigned to_lane, unsigned count) {
  for (unsigned i = 0; i < count; i++) {
    LLVMValueRef lane = LLVMBuildExtractElement(b, from, number(from, from_lane + i), "");
    to = LLVMBuildInsertElement(b, to, lane, number(to, to_lane + i), "");
  }
  return to;
}

static void access_piece(LLVMBuilderRef b, Access *access, unsigned first, unsigned count) {
  LLVMTypeRef element = LLVMGetElementType(LLVMTypeOf(access->value)), type = LLVMVectorType(element, count);
  LLVMValueRef offset = number(access->value, first), piece = NULL;
  LLVMValueRef address = LLVMBuildGEP2(b, element, access->address, &offset, 1, "");
  if (access->is_load) {
    piece = LLVMBuildLoad2(b, type, address, "");
    access->value = copy_lanes(b, piece, 0, access->value, first, count);
  } else {
    piece = LLVMBuildStore(b, copy_lanes(b, access->value, first, LLVMGetPoison(type), 0, count), address);
  }
  unsigned both = access->alignment | first * access->element_bytes;
  LLVMSetAlignment(piece, both & -both);
}

static void trim(LLVMBuilderRef b, LLVMTargetDataRef layout, Access access) {
  access.lanes = LLVMGetVectorSize(LLVMTypeOf(access.value));
  access.element_bytes = (unsigned)LLVMABISizeOfType(layout, LLVMGetElementType(LLVMTypeOf(access.value)));
  LLVMPositionBuilderBefore(b, access.instruction);
  for (unsigned first = 0, count = 0; first < access.lanes; first += count) {
    count = 1;
    while (first % (2 * count) == 0 && are_on(access, first, 2 * count))
      count *= 2;
    if (are_on(access, first, count))
      access_piece(b, &access, first, count);
  }
  if (access.is_load)
    LLVMReplaceAllUsesWith(access.instruction, access.value);
  LLVMInstructionEraseFromParent(access.instruction);
}

void hy_trim_accesses(LLVMModuleRef module) {
  LLVMBuilderRef b = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function))
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block))
      for (LLVMValueRef at = LLVMGetFirstInstruction(block), next = NULL; at; at = next) {
        next = LLVMGetNextInstruction(at);
        Access access = read_access(at);
        if (may_be_padded(access))
          trim(b, LLVMGetModuleDataLayout(module), access);
      }
  LLVMDisposeBuilder(b);
}
