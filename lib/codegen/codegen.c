#include "codegen/codegen_llvm.h"

#include "codegen/ptx.h"
#include "codegen/standalone.h"
#include "codegen/zero_tests.h"
#include "ir/diagnostics.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <mlir-c/Target/LLVMIR.h>

#include <pthread.h>
#include <string.h>

/* The scheduler has already vectorised and unrolled, so LLVM only tidies up. Nothing is inlined, since a function's
 * `noalias` arguments are what lets its loads and stores move. */
static const char tidying_passes[] =
    "function(lower-expect,sroa,early-cse<memssa>,simplifycfg,"
    "instcombine<no-verify-fixpoint>,jump-threading,correlated-propagation,simplifycfg,loop-mssa(loop-rotate,licm),"
    "early-cse<memssa>,instsimplify,adce,simplifycfg)";

static void register_targets(void) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

static void start_llvm(void) {
  /* These reach only this library's own copy of LLVM. */
  static const char *const options[] = {
      "hybrid",
      /* LLVM 22's peephole pass folds a masked AVX-512 load into its user. The two-address pass may then unfold it
       * with no mask, so that it reads outside the tensor. */
      "-disable-peephole",
      /* The search for CRC loops follows every path through a chain of selects, in exponential time. */
      "-disable-loop-idiom-hashrecognize",
      /* ptx.c runs this pass itself, and then trims the accesses that it has padded. */
      "-disable-nvptx-load-store-vectorizer",
  };
  LLVMParseCommandLineOptions(HY_COUNT(options), options, "");
  register_targets();
}

void hy_start_llvm(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_llvm);
}

const char *hy_llvm_error_text(HyArena *arena, LLVMErrorRef error) {
  char *message = LLVMGetErrorMessage(error);
  const char *text = hy_format(arena, "%s", message);
  LLVMDisposeErrorMessage(message);
  return text;
}

/* Frees the message. */
static bool fail(HyCodegen *codegen, char *message) {
  hy_error(codegen->location, "code generation failed: %s", message);
  LLVMDisposeMessage(message);
  codegen->failed = true;
  return false;
}

/* Without a handler LLVM prints the error and exits. */
static void handle_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *codegen) {
  if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
    fail(codegen, LLVMGetDiagInfoDescription(diagnostic));
}

static bool verify(HyCodegen *codegen) {
  char *message = NULL;
  if (LLVMVerifyModule(codegen->module, LLVMReturnStatusAction, &message))
    return fail(codegen, message);
  LLVMDisposeMessage(message);
  return true;
}

static void set_target(HyCodegen *codegen) {
  LLVMSetTarget(codegen->module, codegen->cpu.triple);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(codegen->machine);
  LLVMSetModuleDataLayout(codegen->module, layout);
  LLVMDisposeTargetData(layout);
  /* Code that cannot throw needs no unwind tables, which the JIT would have to register. */
  unsigned kind = LLVMGetEnumAttributeKindForName("nounwind", strlen("nounwind"));
  for (LLVMValueRef function = LLVMGetFirstFunction(codegen->module); function;
       function = LLVMGetNextFunction(function))
    LLVMAddAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(codegen->context, kind, 0));
}

bool hy_codegen_translate(HyCodegen *codegen, MlirOperation module) {
  hy_start_llvm();
  const HyCpu *cpu = &codegen->cpu;
  LLVMTargetRef target = NULL;
  char *message = NULL;
  if (LLVMGetTargetFromTriple(cpu->triple, &target, &message))
    return fail(codegen, message);
  codegen->machine = LLVMCreateTargetMachine(target, cpu->triple, cpu->name, cpu->features, LLVMCodeGenLevelDefault,
                                             LLVMRelocPIC, LLVMCodeModelSmall);
  codegen->context = LLVMContextCreate();
  LLVMContextSetDiagnosticHandler(codegen->context, handle_diagnostic, codegen);
  return hy_codegen_add_module(codegen, module);
}

bool hy_codegen_add_module(HyCodegen *codegen, MlirOperation module) {
  codegen->module = mlirTranslateModuleToLLVMIR(module, codegen->context);
  if (!codegen->module)
    return fail(codegen,
                LLVMCreateMessage(
                    "the module is not in the LLVM dialect; run --hybrid-cpu-pipeline or --hybrid-gpu-pipeline first"));
  set_target(codegen);
  return verify(codegen);
}

bool hy_codegen_open(HyCodegen *codegen, HyArena *arena, MlirOperation module) {
  *codegen = (HyCodegen){.arena = arena, .location = mlirOperationGetLocation(module)};
  return hy_cpu_of(module, &codegen->cpu) && hy_codegen_translate(codegen, module);
}

/* A null function means the whole module. */
static bool run_passes_on(HyCodegen *codegen, LLVMValueRef function, const char *passes) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = function ? LLVMRunPassesOnFunction(function, passes, codegen->machine, options)
                                : LLVMRunPasses(codegen->module, passes, codegen->machine, options);
  LLVMDisposePassBuilderOptions(options);
  if (error)
    return fail(codegen, LLVMCreateMessage(hy_llvm_error_text(codegen->arena, error)));
  return !codegen->failed;
}

bool hy_codegen_run_passes(HyCodegen *codegen, const char *passes) {
  return run_passes_on(codegen, NULL, passes);
}

/* True if a block loads and stores scalars, as `y[i] = y[i - 1] + x[i]` does, and none has so many accesses that
 * comparing every pair would be slow. */
static bool may_have_recurrence(LLVMValueRef function) {
  enum { MOST_ACCESSES = 64 };
  bool found = false;
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block)) {
    int accesses = 0;
    bool loads_scalar = false;
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
      if (!LLVMIsALoadInst(at) && !LLVMIsAStoreInst(at))
        continue;
      LLVMValueRef value = LLVMIsALoadInst(at) ? at : LLVMGetOperand(at, 0);
      bool is_scalar = LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMVectorTypeKind;
      loads_scalar |= is_scalar && value == at;
      found |= is_scalar && value != at && loads_scalar;
      if (++accesses > MOST_ACCESSES)
        return false;
    }
  }
  return found;
}

bool hy_codegen_optimize(HyCodegen *codegen) {
  bool done = hy_codegen_run_passes(codegen, tidying_passes);
  for (LLVMValueRef function = LLVMGetFirstFunction(codegen->module); done && function;
       function = LLVMGetNextFunction(function)) {
    if (LLVMGetLinkage(function) == LLVMInternalLinkage && may_have_recurrence(function))
      done = run_passes_on(codegen, function, "loop-load-elim,adce"); /* It keeps the last value in a register. */
    hy_test_zeros_by_bits(function);
  }
  return done;
}

static HyCode copy_code(HyArena *arena, const char *data, size_t size) {
  char *copy = hy_alloc(arena, size + 1);
  memcpy(copy, data, size);
  return (HyCode){.data = copy, .size = size};
}

bool hy_codegen_emit(HyCodegen *codegen, HyCodeKind kind, HyCode *code) {
  if (kind == HY_CODE_TRANSLATED || kind == HY_CODE_OPTIMIZED) {
    char *text = LLVMPrintModuleToString(codegen->module);
    *code = copy_code(codegen->arena, text, strlen(text));
    LLVMDisposeMessage(text);
    return true;
  }
  LLVMCodeGenFileType type = kind == HY_CODE_OBJECT ? LLVMObjectFile : LLVMAssemblyFile;
  LLVMMemoryBufferRef buffer = NULL;
  char *message = NULL;
  if (LLVMTargetMachineEmitToMemoryBuffer(codegen->machine, codegen->module, type, &message, &buffer))
    fail(codegen, message);
  if (!codegen->failed)
    *code = copy_code(codegen->arena, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
  LLVMDisposeMemoryBuffer(buffer);
  return !codegen->failed;
}

void hy_codegen_close(HyCodegen *codegen) {
  LLVMDisposeModule(codegen->module);
  LLVMContextDispose(codegen->context);
  LLVMDisposeTargetMachine(codegen->machine);
}

bool hy_generate_code(HyArena *arena, MlirOperation module, HyCodeKind kind, HyCode *code) {
  HyCodegen codegen;
  bool done = hy_codegen_open(&codegen, arena, module) &&
              (kind == HY_CODE_TRANSLATED ? hy_make_standalone(&codegen, module)
                                          : hy_codegen_optimize(&codegen) && hy_embed_gpu_code(&codegen, module)) &&
              hy_codegen_emit(&codegen, kind, code);
  hy_codegen_close(&codegen);
  return done;
}
