/* The steps of code generation, for those who add to the LLVM module on the way. */
#ifndef HY_CODEGEN_CODEGEN_LLVM_H
#define HY_CODEGEN_CODEGEN_LLVM_H

#include "codegen/codegen.h"
#include "target/cpu.h"

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>
#include <llvm-c/TargetMachine.h>

typedef struct HyCodegen {
  HyArena *arena;
  MlirLocation location;
  HyCpu cpu;
  LLVMContextRef context;
  LLVMTargetMachineRef machine;
  LLVMModuleRef module;
  bool failed;
} HyCodegen;

/* Registers the targets, once in the process. */
void hy_start_llvm(void);

/* Consumes the error. */
const char *hy_llvm_error_text(HyArena *arena, LLVMErrorRef error);

/* False means that an error was reported. Call hy_codegen_close whatever happens. */
bool hy_codegen_open(HyCodegen *codegen, HyArena *arena, MlirOperation module);
/* In place of hy_codegen_open, for a target that the caller has put in `cpu`, beside `arena` and `location`. */
bool hy_codegen_translate(HyCodegen *codegen, MlirOperation module);
/* Translates another module for the same target. It replaces `codegen->module`, which the caller must have taken. */
bool hy_codegen_add_module(HyCodegen *codegen, MlirOperation module);
bool hy_codegen_run_passes(HyCodegen *codegen, const char *passes);
bool hy_codegen_optimize(HyCodegen *codegen);
bool hy_codegen_emit(HyCodegen *codegen, HyCodeKind kind, HyCode *code);
void hy_codegen_close(HyCodegen *codegen);

#endif
