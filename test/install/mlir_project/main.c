/* A project with its own MLIR takes the dialect and the passes from the static archives. */
#include <hybrid/dialect/registration.h>

#include <mlir-c/Dialect/Arith.h>
#include <mlir-c/Dialect/Func.h>
#include <mlir-c/Pass.h>

#include <stdio.h>

static const char text[] = "func.func @fill(%y: memref<64xf32> {hybrid.written}, %x: f32) {\n"
                           "  %start = arith.constant 0 : index\n"
                           "  %stop = arith.constant 64 : index\n"
                           "  hybrid.for %i = %start to %stop {\n"
                           "    hybrid.store %x, %y[%i] : memref<64xf32>\n"
                           "  }\n"
                           "  return\n"
                           "}\n";

static void print(MlirStringRef piece, void *stream) {
  fwrite(piece.data, 1, piece.length, stream);
}

static MlirWalkResult count_affine_loops(MlirOperation op, void *count) {
  MlirStringRef name = mlirIdentifierStr(mlirOperationGetName(op));
  *(int *)count += mlirStringRefEqual(name, mlirStringRefCreateFromCString("affine.for"));
  return MlirWalkResultAdvance;
}

int main(void) {
  mlirRegisterHybridPasses();
  MlirContext context = mlirContextCreate();
  mlirDialectHandleRegisterDialect(mlirGetDialectHandle__hybrid__(), context);
  mlirDialectHandleRegisterDialect(mlirGetDialectHandle__func__(), context);
  mlirDialectHandleRegisterDialect(mlirGetDialectHandle__arith__(), context);
  MlirModule module = mlirModuleCreateParse(context, mlirStringRefCreateFromCString(text));
  MlirPassManager manager = mlirPassManagerCreate(context);
  MlirStringRef pipeline = mlirStringRefCreateFromCString("builtin.module(hybrid-neutral-pipeline)");
  if (mlirModuleIsNull(module) ||
      mlirLogicalResultIsFailure(
          mlirParsePassPipeline(mlirPassManagerGetAsOpPassManager(manager), pipeline, print, stderr)) ||
      mlirLogicalResultIsFailure(mlirPassManagerRunOnOp(manager, mlirModuleGetOperation(module))))
    return 1;
  int loops = 0;
  mlirOperationWalk(mlirModuleGetOperation(module), count_affine_loops, &loops, MlirWalkPreOrder);
  printf("affine loops made by the static archives: %d\n", loops);
  mlirPassManagerDestroy(manager);
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
  return loops == 1 ? 0 : 1;
}
