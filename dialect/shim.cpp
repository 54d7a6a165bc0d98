// Diagnostics, attributes and pass registration, where the C API stops short.
#include "dialect/shim.h"

#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Pass.h>
#include <mlir/IR/Diagnostics.h>
#include <mlir/Pass/PassRegistry.h>

using namespace mlir;

void hy_emit_diagnostic(MlirLocation at, MlirDiagnosticSeverity severity, const char *text) {
  if (severity == MlirDiagnosticError)
    emitError(unwrap(at), text);
  else if (severity == MlirDiagnosticWarning)
    emitWarning(unwrap(at), text);
  else
    emitRemark(unwrap(at), text);
}

void hy_copy_discardable_attributes(MlirOperation from, MlirOperation to) {
  for (NamedAttribute attribute : unwrap(from)->getDiscardableAttrs())
    unwrap(to)->setDiscardableAttr(attribute.getName(), attribute.getValue());
}

void hy_register_pass(MlirPass (*create)(const void *data), const void *data) {
  registerPass([=] { return std::unique_ptr<Pass>(unwrap(create(data))); });
}

namespace {

constexpr const char *cpuHelp = "The CPU to compile for: 'native', 'x86-64-v3', 'neoverse-v1', ...";

struct CpuOptions : PassPipelineOptions<CpuOptions> {
  Option<std::string> cpu{*this, "cpu", llvm::cl::desc(cpuHelp)};
};

class CpuPass : public PassWrapper<CpuPass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CpuPass)
  using Run = bool (*)(MlirOperation, const char *);

  CpuPass(const char *name, const char *summary, Run run) : name(name), summary(summary), run(run) {
  }
  CpuPass(const CpuPass &other) : PassWrapper(other), name(other.name), summary(other.summary), run(other.run) {
  }
  StringRef getName() const override {
    return name;
  }
  StringRef getArgument() const override {
    return name;
  }
  StringRef getDescription() const override {
    return summary;
  }

protected:
  void runOnOperation() override {
    if (!run(wrap(getOperation().getOperation()), cpu.c_str()))
      signalPassFailure();
  }

private:
  const char *name;
  const char *summary;
  Run run;
  Option<std::string> cpu{*this, "cpu", llvm::cl::desc(cpuHelp)};
};

template <typename Options, typename Build> void registerPipeline(const char *name, const char *summary, Build build) {
  registerPassPipeline(
      name, summary,
      [=](OpPassManager &manager, StringRef text, function_ref<LogicalResult(const Twine &)> fail) {
        Options options;
        if (failed(options.parseFromString(text)))
          return failure();
        return build(wrap(&manager), options) ? success() : fail(Twine("cannot build '") + name + "' here");
      },
      [](function_ref<void(const detail::PassOptions &)> describe) { describe(Options()); });
}

} // namespace

void hy_register_pipeline(const char *name, const char *summary, bool (*build)(MlirOpPassManager module)) {
  registerPipeline<EmptyPipelineOptions>(
      name, summary, [=](MlirOpPassManager module, const EmptyPipelineOptions &) { return build(module); });
}

void hy_register_cpu_pipeline(const char *name, const char *summary,
                              bool (*build)(MlirOpPassManager module, const char *cpu)) {
  registerPipeline<CpuOptions>(name, summary, [=](MlirOpPassManager module, const CpuOptions &options) {
    return build(module, options.cpu.c_str());
  });
}

void hy_register_cpu_pass(const char *name, const char *summary, bool (*run)(MlirOperation module, const char *cpu)) {
  registerPass([=] { return std::make_unique<CpuPass>(name, summary, run); });
}
