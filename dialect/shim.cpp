// Diagnostics, attributes and pass registration, where the C API stops short.
#include "dialect/shim.h"

#include <llvm/IR/GlobalValue.h>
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

void hy_make_preemptible(void *global) {
  auto *value = llvm::unwrap<llvm::GlobalValue>(static_cast<LLVMValueRef>(global));
  value->setLinkage(llvm::GlobalValue::WeakODRLinkage);
  value->setDSOLocal(false);
}

void hy_register_pass(MlirPass (*create)(const void *data), const void *data) {
  registerPass([=] { return std::unique_ptr<Pass>(unwrap(create(data))); });
}

namespace {

struct TargetOptions : PassPipelineOptions<TargetOptions> {
  explicit TargetOptions(HyPassOption option) : value(*this, option.name, llvm::cl::desc(option.help)) {
  }
  Option<std::string> value;
};

class TargetPass : public PassWrapper<TargetPass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TargetPass)
  using Run = bool (*)(MlirOperation, const char *);

  TargetPass(const char *name, const char *summary, HyPassOption option, Run run)
      : name(name), summary(summary), option(option), run(run) {
  }
  TargetPass(const TargetPass &other)
      : PassWrapper(other), name(other.name), summary(other.summary), option(other.option), run(other.run) {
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
    if (!run(wrap(getOperation().getOperation()), value.c_str()))
      signalPassFailure();
  }

private:
  const char *name;
  const char *summary;
  HyPassOption option;
  Run run;
  Option<std::string> value{*this, option.name, llvm::cl::desc(option.help)};
};

template <typename Options, typename Build, typename... Arguments>
void registerPipeline(const char *name, const char *summary, Build build, Arguments... arguments) {
  registerPassPipeline(
      name, summary,
      [=](OpPassManager &manager, StringRef text, function_ref<LogicalResult(const Twine &)> fail) {
        Options options{arguments...};
        if (failed(options.parseFromString(text)))
          return failure();
        return build(wrap(&manager), options) ? success() : fail(Twine("cannot build '") + name + "' here");
      },
      [=](function_ref<void(const detail::PassOptions &)> describe) { describe(Options{arguments...}); });
}

} // namespace

void hy_register_pipeline(const char *name, const char *summary, bool (*build)(MlirOpPassManager module)) {
  registerPipeline<EmptyPipelineOptions>(
      name, summary, [=](MlirOpPassManager module, const EmptyPipelineOptions &) { return build(module); });
}

void hy_register_target_pipeline(const char *name, const char *summary, HyPassOption option,
                                 bool (*build)(MlirOpPassManager module, const char *value)) {
  registerPipeline<TargetOptions>(
      name, summary,
      [=](MlirOpPassManager module, const TargetOptions &options) { return build(module, options.value.c_str()); },
      option);
}

void hy_register_target_pass(const char *name, const char *summary, HyPassOption option,
                             bool (*run)(MlirOperation module, const char *value)) {
  registerPass([=] { return std::make_unique<TargetPass>(name, summary, option, run); });
}
