#include "dialect/standard.h"

#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Support.h>
#include <mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h>
#include <mlir/Dialect/Affine/Transforms/Passes.h>
#include <mlir/Dialect/Arith/Transforms/BufferizableOpInterfaceImpl.h>
#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/Bufferization/Transforms/FuncBufferizableOpInterfaceImpl.h>
#include <mlir/Dialect/Bufferization/Transforms/Passes.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/Linalg/IR/ValueBoundsOpInterfaceImpl.h>
#include <mlir/Dialect/Linalg/Passes.h>
#include <mlir/Dialect/Linalg/Transforms/BufferizableOpInterfaceImpl.h>
#include <mlir/Dialect/Linalg/Transforms/SubsetInsertionOpInterfaceImpl.h>
#include <mlir/Dialect/Linalg/Transforms/Transforms.h>
#include <mlir/Dialect/MemRef/Transforms/AllocationOpInterfaceImpl.h>
#include <mlir/Dialect/SCF/Transforms/BufferizableOpInterfaceImpl.h>
#include <mlir/Dialect/SCF/Transforms/Passes.h>
#include <mlir/Dialect/Tensor/IR/TensorInferTypeOpInterfaceImpl.h>
#include <mlir/Dialect/Tensor/IR/ValueBoundsOpInterfaceImpl.h>
#include <mlir/Dialect/Tensor/Transforms/BufferizableOpInterfaceImpl.h>
#include <mlir/Dialect/Tensor/Transforms/SubsetInsertionOpInterfaceImpl.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Transforms/Passes.h>

using namespace mlir;

void hy_register_standard_dialects(MlirDialectRegistry registry) {
  DialectRegistry &dialects = *unwrap(registry);
  dialects.insert<bufferization::BufferizationDialect, linalg::LinalgDialect, tensor::TensorDialect>();
  arith::registerBufferizableOpInterfaceExternalModels(dialects);
  bufferization::func_ext::registerBufferizableOpInterfaceExternalModels(dialects);
  linalg::registerBufferizableOpInterfaceExternalModels(dialects);
  linalg::registerSubsetOpInterfaceExternalModels(dialects);
  linalg::registerValueBoundsOpInterfaceExternalModels(dialects);
  memref::registerAllocationOpInterfaceExternalModels(dialects);
  scf::registerBufferizableOpInterfaceExternalModels(dialects);
  tensor::registerBufferizableOpInterfaceExternalModels(dialects);
  tensor::registerInferTypeOpInterfaceExternalModels(dialects);
  tensor::registerSubsetOpInterfaceExternalModels(dialects);
  tensor::registerValueBoundsOpInterfaceExternalModels(dialects);
}

MlirOperation hy_parse_mlir(MlirContext context, MlirStringRef text, const char *file) {
  ModuleOp module = parseSourceString<ModuleOp>(unwrap(text), ParserConfig(unwrap(context)), file).release();
  return wrap(module ? module.getOperation() : nullptr);
}

MlirAttribute hy_indexing_maps(MlirOperation op) {
  auto structured = dyn_cast<linalg::LinalgOp>(unwrap(op));
  return wrap(structured ? structured.getIndexingMaps() : Attribute());
}

MlirAttribute hy_element_bytes(MlirAttribute elements) {
  Attribute given = unwrap(elements);
  std::string bytes;
  auto dense = dyn_cast<DenseIntOrFPElementsAttr>(given);
  auto resource = dyn_cast<DenseResourceElementsAttr>(given);
  if (dense && dense.getElementType().isInteger(1))
    llvm::append_range(bytes, dense.getValues<bool>());
  else if (dense || resource)
    llvm::append_range(bytes, dense ? dense.getRawData() : resource.getData());
  return wrap(bytes.empty() ? Attribute() : StringAttr::get(given.getContext(), bytes));
}

template <typename... Passes> static bool runPasses(MlirOperation module, Passes... passes) {
  PassManager manager(unwrap(module)->getName(), OpPassManager::Nesting::Implicit);
  (manager.addPass(std::move(passes)), ...);
  return succeeded(manager.run(unwrap(module)));
}

bool hy_structure_branches(MlirOperation module) {
  return runPasses(module, createLiftControlFlowToSCFPass(), createCanonicalizerPass());
}

// Upstream's softmax takes a maximum that skips NaN, and starts it with one. A NaN spoils the whole row anyway, so the
// kind that our passes know best gives the same result.
static void usePlainMaximum(Operation *made) {
  made->walk([](Operation *op) {
    IRRewriter rewriter(op);
    auto start = dyn_cast<arith::ConstantFloatOp>(op);
    if (start && start.value().isNaN())
      start.setValueAttr(FloatAttr::get(start.getType(), APFloat::getInf(start.value().getSemantics(), true)));
    if (isa<arith::MaxNumFOp>(op))
      rewriter.replaceOpWithNewOp<arith::MaximumFOp>(op, op->getOperand(0), op->getOperand(1));
  });
}

// Upstream's decomposition is for tensors only, so memrefs are read as tensors, and the result is stored back.
static LogicalResult decomposeSoftmax(RewriterBase &rewriter, linalg::SoftmaxOp op) {
  Value destination = op.getOutput();
  for (OpOperand &operand : op->getOpOperands()) {
    auto type = dyn_cast<MemRefType>(operand.get().getType());
    if (!type)
      continue;
    auto tensor = RankedTensorType::get(type.getShape(), type.getElementType());
    operand.set(bufferization::ToTensorOp::create(rewriter, op.getLoc(), tensor, operand.get(), /*restrict=*/true));
  }
  if (!isa<FloatType>(op.getInputOperandType().getElementType()))
    return failure();
  Operation *before = op->getPrevNode();
  std::optional<SmallVector<Value>> results = op.decomposeOperation(rewriter);
  if (!results)
    return failure();
  for (Operation *made = op->getPrevNode(), *next; made != before; made = next) {
    next = made->getPrevNode();
    usePlainMaximum(made);
  }
  if (op->getNumResults()) {
    rewriter.replaceOp(op, *results);
    return success();
  }
  bufferization::MaterializeInDestinationOp::create(rewriter, op.getLoc(), TypeRange(), results->front(), destination,
                                                    /*restrict=*/false, /*writable=*/true);
  rewriter.eraseOp(op);
  return success();
}

static LogicalResult decompose(Operation *op) {
  IRRewriter rewriter(op);
  if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op))
    return decomposeSoftmax(rewriter, softmax);
  if (op->getNumResults() != 1 || !isa<TensorType>(op->getOperand(0).getType()))
    return failure();
  if (auto pack = dyn_cast<linalg::PackOp>(op))
    return linalg::lowerPack(rewriter, pack);
  return linalg::lowerUnPack(rewriter, cast<linalg::UnPackOp>(op));
}

bool hy_decompose_tensor_operations(MlirOperation module) {
  unwrap(module)->getContext()->loadDialect<bufferization::BufferizationDialect, linalg::LinalgDialect>();
  SmallVector<Operation *> compound;
  unwrap(module)->walk([&](Operation *op) {
    if (isa<linalg::SoftmaxOp, linalg::PackOp, linalg::UnPackOp>(op))
      compound.push_back(op);
  });
  for (Operation *op : compound) {
    Location at = op->getLoc();
    OperationName name = op->getName();
    if (failed(decompose(op))) {
      emitError(at) << "this form of '" << name << "' is not supported";
      return false;
    }
  }
  return runPasses(module, createConvertElementwiseToLinalgPass(), createCanonicalizerPass());
}

bool hy_bufferize(MlirOperation module) {
  unwrap(module)->walk([](FunctionOpInterface function) {
    StringRef writable = bufferization::BufferizationDialect::kWritableAttrName;
    for (unsigned i = 0; i < function.getNumArguments(); i++)
      if (isa<TensorType>(function.getArgumentTypes()[i]) && !function.getArgAttr(i, writable))
        function.setArgAttr(i, writable, BoolAttr::get(function.getContext(), false));
  });
  bufferization::OneShotBufferizePassOptions options;
  options.allowReturnAllocsFromLoops = true;
  options.bufferizeFunctionBoundaries = true;
  options.functionBoundaryTypeConversion = bufferization::LayoutMapOption::IdentityLayoutMap;
  // Merging equal views turns what a tile writes back into a copy to itself, which the canonicalizer drops.
  return runPasses(module, bufferization::createEmptyTensorToAllocTensorPass(),
                   bufferization::createOneShotBufferizePass(options), createCanonicalizerPass(), createCSEPass(),
                   createCanonicalizerPass());
}

bool hy_expand_structured_operations(MlirOperation module) {
  return runPasses(module, createConvertLinalgToLoopsPass(), createForallToForLoopPass(),
                   affine::createAffineExpandIndexOpsAsAffinePass());
}
