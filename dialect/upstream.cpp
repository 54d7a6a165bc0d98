// The parts of MLIR that we link. The C API registers them all or nothing, and all would double the library.
#include "dialect/shim.h"

#include <mlir/CAPI/IR.h>
#include <mlir/Conversion/AffineToStandard/AffineToStandard.h>
#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h>
#include <mlir/Conversion/ConvertToLLVM/ToLLVMPass.h>
#include <mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h>
#include <mlir/Conversion/FuncToLLVM/ConvertFuncToLLVMPass.h>
#include <mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h>
#include <mlir/Conversion/IndexToLLVM/IndexToLLVM.h>
#include <mlir/Conversion/MathToLLVM/MathToLLVM.h>
#include <mlir/Conversion/MathToLibm/MathToLibm.h>
#include <mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h>
#include <mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h>
#include <mlir/Conversion/OpenMPToLLVM/ConvertOpenMPToLLVM.h>
#include <mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h>
#include <mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h>
#include <mlir/Conversion/SCFToGPU/SCFToGPUPass.h>
#include <mlir/Conversion/SCFToOpenMP/SCFToOpenMP.h>
#include <mlir/Conversion/UBToLLVM/UBToLLVM.h>
#include <mlir/Conversion/VectorToLLVM/ConvertVectorToLLVMPass.h>
#include <mlir/Conversion/VectorToSCF/VectorToSCF.h>
#include <mlir/Dialect/Affine/IR/ValueBoundsOpInterfaceImpl.h>
#include <mlir/Dialect/Affine/Transforms/Passes.h>
#include <mlir/Dialect/Arith/IR/ValueBoundsOpInterfaceImpl.h>
#include <mlir/Dialect/Arith/Transforms/Passes.h>
#include <mlir/Dialect/Bufferization/Transforms/Passes.h>
#include <mlir/Dialect/Func/Extensions/InlinerExtension.h>
#include <mlir/Dialect/Func/Transforms/Passes.h>
#include <mlir/Dialect/GPU/Transforms/Passes.h>
#include <mlir/Dialect/LLVMIR/Transforms/InlinerInterfaceImpl.h>
#include <mlir/Dialect/LLVMIR/Transforms/Passes.h>
#include <mlir/Dialect/Linalg/Passes.h>
#include <mlir/Dialect/Math/Transforms/Passes.h>
#include <mlir/Dialect/MemRef/IR/MemRefMemorySlot.h>
#include <mlir/Dialect/MemRef/IR/ValueBoundsOpInterfaceImpl.h>
#include <mlir/Dialect/MemRef/Transforms/Passes.h>
#include <mlir/Dialect/SCF/IR/ValueBoundsOpInterfaceImpl.h>
#include <mlir/Dialect/SCF/Transforms/Passes.h>
#include <mlir/Dialect/Vector/IR/ValueBoundsOpInterfaceImpl.h>
#include <mlir/Dialect/Vector/Transforms/Passes.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/OpenMP/OpenMPToLLVMIRTranslation.h>
#include <mlir/Transforms/Passes.h>

using namespace mlir;

void hy_register_upstream_passes(void) {
  registerPass([] { return createCSEPass(); });
  registerPass([] { return createLowerAffinePass(); });
  registerPass([] { return createSCFToControlFlowPass(); });
  registerPass([] { return createConvertToLLVMPass(); });
  registerPass([] { return createReconcileUnrealizedCastsPass(); });
}

static void registerConversions() {
  registerPass([] { return bufferization::createOneShotBufferizePass(); });
  registerPass([] { return createConvertLinalgToLoopsPass(); });
  registerPass([] { return createConvertLinalgToAffineLoopsPass(); });
  registerPass([] { return createConvertLinalgToParallelLoopsPass(); });
  registerPass([] { return createConvertSCFToOpenMPPass(); });
  registerPass([] { return createConvertVectorToSCFPass(); });
  registerPass([] { return createConvertMathToLibmPass(); });
  registerPass([] { return createArithToLLVMConversionPass(); });
  registerPass([] { return createConvertControlFlowToLLVMPass(); });
  registerPass([] { return createConvertFuncToLLVMPass(); });
  registerPass([] { return createConvertIndexToLLVMPass(); });
  registerPass([] { return createConvertMathToLLVMPass(); });
  registerPass([] { return createFinalizeMemRefToLLVMConversionPass(); });
  registerPass([] { return createConvertOpenMPToLLVMPass(); });
  registerPass([] { return createUBToLLVMConversionPass(); });
  registerPass([] { return createConvertVectorToLLVMPass(); });
  registerPass([] { return createConvertAffineForToGPUPass(); });
  registerPass([] { return createGpuMapParallelLoopsPass(); });
  registerPass([] { return createConvertParallelLoopToGpuPass(); });
  registerPass([] { return createGpuKernelOutliningPass(); });
  registerPass([] { return createConvertGpuOpsToNVVMOps(); });
  registerPass([] { return createConvertNVVMToLLVMPass(); });
}

void hy_register_more_upstream_passes(void) {
  registerTransformsPasses();
  affine::registerAffinePasses();
  arith::registerArithPasses();
  func::registerFuncPasses();
  LLVM::registerLLVMPasses();
  math::registerMathPasses();
  memref::registerMemRefPasses();
  registerSCFPasses();
  vector::registerVectorPasses();
  registerConversions();
}

void hy_register_upstream_extensions(MlirDialectRegistry registry) {
  DialectRegistry &dialects = *unwrap(registry);
  arith::registerConvertArithToLLVMInterface(dialects);
  cf::registerConvertControlFlowToLLVMInterface(dialects);
  registerConvertFuncToLLVMInterface(dialects);
  index::registerConvertIndexToLLVMInterface(dialects);
  registerConvertMathToLLVMInterface(dialects);
  registerConvertMemRefToLLVMInterface(dialects);
  registerConvertOpenMPToLLVMInterface(dialects);
  ub::registerConvertUBToLLVMInterface(dialects);
  vector::registerConvertVectorToLLVMInterface(dialects);

  func::registerInlinerExtension(dialects);
  LLVM::registerInlinerInterface(dialects);
  memref::registerMemorySlotExternalModels(dialects);
  affine::registerValueBoundsOpInterfaceExternalModels(dialects);
  arith::registerValueBoundsOpInterfaceExternalModels(dialects);
  memref::registerValueBoundsOpInterfaceExternalModels(dialects);
  scf::registerValueBoundsOpInterfaceExternalModels(dialects);
  vector::registerValueBoundsOpInterfaceExternalModels(dialects);

  registerBuiltinDialectTranslation(dialects);
  registerGPUDialectTranslation(dialects);
  registerLLVMDialectTranslation(dialects);
  registerNVVMDialectTranslation(dialects);
  registerOpenMPDialectTranslation(dialects);
}
