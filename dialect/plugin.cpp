// What mlir-opt's --load-dialect-plugin and --load-pass-plugin look for.
#include "dialect/HybridOps.h"
#include "dialect/shim.h"

#include <llvm/Config/llvm-config.h>
#include <mlir/CAPI/IR.h>
#include <mlir/Tools/Plugins/DialectPlugin.h>
#include <mlir/Tools/Plugins/PassPlugin.h>

using namespace mlir;

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "hybrid", LLVM_VERSION_STRING, [](DialectRegistry *dialects) {
            dialects->insert<hybrid::HybridDialect>();
            hy_load_dialects_early(wrap(dialects));
            mlirRegisterHybridPasses();
          }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "hybrid", LLVM_VERSION_STRING, mlirRegisterHybridPasses};
}
