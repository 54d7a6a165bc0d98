#include "codegen/jit.h"

#include "codegen/codegen_llvm.h"
#include "runtime/cuda_call.h"
#include "runtime/runtime.h"

#include <llvm-c/LLJIT.h>

#include <dlfcn.h>
#include <stdlib.h>

struct HyJit {
  LLVMOrcLLJITRef linker;
  /* While a symbol is looked up: where the linker's complaints go. */
  HyArena *arena;
  const char *complaint;
};

typedef struct Symbol {
  const char *name;
  void (*address)(void);
} Symbol;

/* LLVM calls these for 128-bit division. The C compiler's support library has them, and need not export them. */
#define DIVISION_HELPERS(X) X(__divti3) X(__modti3) X(__udivti3) X(__umodti3)
#define DECLARE_HELPER(name) extern __int128 name(__int128, __int128);
DIVISION_HELPERS(DECLARE_HELPER) /* NOLINT(bugprone-reserved-identifier) */

#define RUNTIME_SYMBOL(name, function) {name, (void (*)(void))(function)},
#define HELPER_SYMBOL(function) RUNTIME_SYMBOL(#function, function)
static const Symbol symbols[] = {HY_RUNTIME_SYMBOLS(RUNTIME_SYMBOL) HY_CUDA_SYMBOLS(RUNTIME_SYMBOL)
                                     DIVISION_HELPERS(HELPER_SYMBOL)};

static LLVMErrorRef define_symbols(LLVMOrcLLJITRef linker) {
  LLVMOrcCSymbolMapPair pairs[HY_COUNT(symbols)];
  LLVMJITSymbolFlags flags = {LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0};
  for (int i = 0; i < HY_COUNT(symbols); i++)
    pairs[i] = (LLVMOrcCSymbolMapPair){LLVMOrcLLJITMangleAndIntern(linker, symbols[i].name),
                                       {(uintptr_t)symbols[i].address, flags}};
  LLVMOrcMaterializationUnitRef unit = LLVMOrcAbsoluteSymbols(pairs, HY_COUNT(symbols));
  LLVMErrorRef error = LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(linker), unit);
  if (error)
    LLVMOrcDisposeMaterializationUnit(unit);
  return error;
}

/* A library that is missing matters only if the object needs one of its symbols, and then that is the error. */
static void search_library(LLVMOrcLLJITRef linker, const char *file) {
  /* LLVM closes its libraries at exit, when another thread may still be running a kernel. */
  void *library = dlopen(file, RTLD_LAZY | RTLD_NODELETE);
  if (library)
    dlclose(library);
  LLVMOrcDefinitionGeneratorRef generator = NULL;
  LLVMErrorRef error = LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(&generator, file, '\0', NULL, NULL);
  if (error)
    LLVMConsumeError(error);
  else
    LLVMOrcJITDylibAddGenerator(LLVMOrcLLJITGetMainJITDylib(linker), generator);
}

/* Without a reporter the linker prints. */
static void keep_complaint(void *context, LLVMErrorRef error) {
  HyJit *jit = context;
  if (jit->arena)
    jit->complaint = hy_llvm_error_text(jit->arena, error);
  else
    LLVMConsumeError(error);
}

static LLVMErrorRef add_object(HyJit *jit, const void *object, size_t size) {
  LLVMErrorRef error = LLVMOrcCreateLLJIT(&jit->linker, NULL);
  if (error)
    return error;
  LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(jit->linker), keep_complaint, jit);
  search_library(jit->linker, "libm.so.6");
  search_library(jit->linker, "libmvec.so.1");
  error = define_symbols(jit->linker);
  if (error)
    return error;
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(object, size, "kernel");
  return LLVMOrcLLJITAddObjectFile(jit->linker, LLVMOrcLLJITGetMainJITDylib(jit->linker), buffer);
}

HyJit *hy_jit_load(HyArena *arena, const void *object, size_t size, const char **error) {
  hy_start_llvm();
  HyJit *jit = calloc(1, sizeof *jit);
  if (!jit) {
    *error = "out of memory";
    return NULL;
  }
  LLVMErrorRef failure = add_object(jit, object, size);
  if (failure) {
    *error = hy_llvm_error_text(arena, failure);
    hy_jit_free(jit);
    return NULL;
  }
  return jit;
}

void *hy_jit_find(HyArena *arena, HyJit *jit, const char *symbol, const char **error) {
  LLVMOrcExecutorAddress address = 0;
  jit->arena = arena;
  jit->complaint = NULL;
  LLVMErrorRef failure = LLVMOrcLLJITLookup(jit->linker, &address, symbol);
  jit->arena = NULL;
  if (!failure)
    return (void *)(uintptr_t)address;
  const char *text = hy_llvm_error_text(arena, failure);
  *error = jit->complaint ? jit->complaint : text;
  return NULL;
}

void hy_jit_free(HyJit *jit) {
  if (jit && jit->linker) {
    LLVMErrorRef error = LLVMOrcDisposeLLJIT(jit->linker);
    if (error)
      LLVMConsumeError(error);
  }
  free(jit);
}
