// MLIR's opt driver, changed so that a failed run leaves the output file as it was.
#include "dialect/shim.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <mlir/CAPI/IR.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Support/FileUtilities.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>

using namespace mlir;

void hy_load_dialects_early(MlirDialectRegistry registry) {
  unwrap(registry)->addExtension(+[](MLIRContext *context, func::FuncDialect *) {
    context->getOrLoadDialect("gpu");
    context->getOrLoadDialect("hybrid");
  });
}

int hy_run_opt(int argc, char **argv, MlirDialectRegistry registry, const char *overview, const char *version,
               bool (*save)(const char *path, const void *data, size_t bytes)) {
  DialectRegistry &dialects = *unwrap(registry);
  hy_load_dialects_early(registry);
  llvm::setBugReportMsg("This is a bug in hybrid-opt. Please report it with the input and the text below.\n");
  llvm::cl::SetVersionPrinter([=](raw_ostream &stream) { stream << version << '\n'; });
  std::string help = registerCLIOptions(overview, dialects);
  auto [inputPath, outputPath] = parseCLIOptions(argc, argv, help);
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (outputPath == "-" || config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(MlirOptMain(argc, argv, inputPath, outputPath, dialects));

  llvm::InitLLVM crashHandlers(argc, argv);
  std::string error;
  std::unique_ptr<llvm::MemoryBuffer> input = openInputFile(inputPath, &error);
  if (!input) {
    llvm::errs() << error << '\n';
    return EXIT_FAILURE;
  }
  std::string output;
  llvm::raw_string_ostream stream(output);
  bool done = succeeded(MlirOptMain(stream, std::move(input), dialects, config));
  return asMainReturnCode(success(done && save(outputPath.c_str(), output.data(), output.size())));
}
