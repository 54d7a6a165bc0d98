// The hybrid dialect's C++ classes.
#ifndef HY_DIALECT_HYBRIDOPS_H
#define HY_DIALECT_HYBRIDOPS_H

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpDefinition.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/Interfaces/InferTypeOpInterface.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include "HybridDialect.h.inc"
#define GET_OP_CLASSES
#include "HybridOps.h.inc"

#endif
