#include "codegen/standalone.h"

#include "codegen/ptx.h"
#include "dialect/shim.h"
#include "runtime/runtime.h"
#include "support/hash.h"

#include <inttypes.h>
#include <string.h>

#define SYMBOL_NAMES(name, function) {name, #function},
static const char *const names[][2] = {HY_RUNTIME_SYMBOLS(SYMBOL_NAMES)};

/* The calls keep OpenMP's names, which readers of the IR look for. Each is a local function that jumps to ours, so
 * that it meets no other OpenMP runtime in the program. */
static void forward_to_runtime(const HyCodegen *codegen) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(codegen->context);
  for (int i = 0; i < HY_COUNT(names); i++) {
    LLVMValueRef local = LLVMGetNamedFunction(codegen->module, names[i][0]);
    if (!local || strcmp(names[i][0], names[i][1]) == 0)
      continue;
    LLVMTypeRef type = LLVMGlobalGetValueType(local);
    LLVMValueRef *arguments = HY_NEW(codegen->arena, LLVMValueRef, LLVMCountParams(local));
    LLVMGetParams(local, arguments);
    LLVMSetLinkage(local, LLVMInternalLinkage);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(codegen->context, local, ""));
    LLVMValueRef ours = LLVMAddFunction(codegen->module, names[i][1], type);
    LLVMValueRef call = LLVMBuildCall2(builder, type, ours, arguments, LLVMCountParams(local), "");
    LLVMSetTailCallKind(call, LLVMTailCallKindMustTail); /* This passes on variable arguments too. */
    LLVMBuildRet(builder, LLVMGetTypeKind(LLVMGetReturnType(type)) == LLVMVoidTypeKind ? NULL : call);
  }
  LLVMDisposeBuilder(builder);
}

static const char *name_of(LLVMValueRef global) {
  return LLVMGetValueName2(global, &(size_t){0});
}

static bool has_entry_points(const HyCodegen *codegen) {
  for (LLVMValueRef function = LLVMGetFirstFunction(codegen->module); function;
       function = LLVMGetNextFunction(function))
    if (!LLVMIsDeclaration(function) && strncmp(name_of(function), HY_RUN_SYMBOL, strlen(HY_RUN_SYMBOL)) == 0)
      return true;
  return false;
}

static void name_cpu(const HyCodegen *codegen) {
  for (LLVMValueRef function = LLVMGetFirstFunction(codegen->module); function;
       function = LLVMGetNextFunction(function))
    if (!LLVMIsDeclaration(function)) {
      LLVMAddTargetDependentFunctionAttr(function, "target-cpu", codegen->cpu.name);
      LLVMAddTargetDependentFunctionAttr(function, "target-features", codegen->cpu.features);
    }
}

static bool is_only_called(LLVMValueRef global) {
  for (LLVMUseRef use = LLVMGetFirstUse(global); use; use = LLVMGetNextUse(use))
    if (!LLVMIsACallInst(LLVMGetUser(use)) || LLVMGetCalledValue(LLVMGetUser(use)) != global)
      return false;
  return true;
}

/* By default llc writes the absolute address of a local symbol, which cc refuses in the position-independent program
 * that it makes by default. It reaches a weak symbol through the table of offsets, which suits both. */
static void make_weak(const HyCodegen *codegen, LLVMValueRef global, uint64_t digest) {
  LLVMLinkage linkage = LLVMGetLinkage(global);
  if ((linkage != LLVMInternalLinkage && linkage != LLVMPrivateLinkage) || is_only_called(global))
    return;
  const char *name = hy_format(codegen->arena, "hybrid.%016" PRIx64 ".%s", digest, name_of(global));
  LLVMSetValueName2(global, name, strlen(name));
  hy_make_preemptible(global);
}

static void suit_any_relocation_model(const HyCodegen *codegen) {
  char *text = LLVMPrintModuleToString(codegen->module);
  uint64_t digest = hy_hash_text(text, strlen(text)); /* It keeps the symbols of two modules apart. */
  LLVMDisposeMessage(text);
  for (LLVMValueRef global = LLVMGetFirstGlobal(codegen->module); global; global = LLVMGetNextGlobal(global)) {
    make_weak(codegen, global, digest);
    /* Nor could the loader fill in an address among read-only data. */
    if (LLVMGetTypeKind(LLVMGlobalGetValueType(global)) == LLVMStructTypeKind)
      LLVMSetGlobalConstant(global, false);
  }
  for (LLVMValueRef function = LLVMGetFirstFunction(codegen->module); function;
       function = LLVMGetNextFunction(function))
    make_weak(codegen, function, digest);
}

bool hy_make_standalone(HyCodegen *codegen, MlirOperation module) {
  bool is_ours = has_entry_points(codegen);
  if (is_ours || hy_has_attr(module, HY_ATTR_CPU))
    name_cpu(codegen);
  if (!is_ours)
    return true;
  if (!hy_codegen_optimize(codegen))
    return false;
  /* Host code is still of use where the kernels need a libdevice that is missing. */
  hy_embed_gpu_code(codegen, module);
  forward_to_runtime(codegen);
  suit_any_relocation_model(codegen);
  return true;
}
