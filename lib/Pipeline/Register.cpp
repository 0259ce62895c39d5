//===- Register.cpp - The flow as tune-pipeline ---------------------------===//

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Pass/PassRegistry.h"
#include "tune/Conversion/Passes.h"
#include "tune/Dialect/Kernel/KernelOps.h"
#include "tune/Dialect/Tune/ControlFlow.h"
#include "tune/Dialect/Tune/TuneOps.h"
#include "tune/Pipeline/Pipeline.h"
#include "tune/Support/FormatName.h"
#include "tune/Transforms/ReadOptions.h"

using namespace mlir;

namespace tune {
namespace {

class TextOptions : public PassPipelineOptions<TextOptions> {
public:
  TextOptions() {
    for (const OptionInfo &info : listOptions())
      if (info.isFor("pipeline"))
        std::visit([&](auto member) { declare(info, member); }, info.member);
  }

  Status build(OpPassManager &manager) const {
    CompileOptions options;
    for (const auto &copy : copiers)
      copy(options);
    // In LLVM's words, like the other values that do not parse.
    if (!options.effort.empty() &&
        !llvm::is_contained(getOption("effort").choices, options.effort))
      return makeError("for the --effort option: Cannot find option named '",
                       options.effort, "'!");
    TUNE_TRY(checkRules(options, /*forPasses=*/true));
    TUNE_TRY(checkFormatName(options.output.name(), {".tuned"}));
    TUNE_TRY(announceOutputs(options));
    if (data::ReadOptions read = reading.get(); !read.empty()) {
      read.assignRoles(options.data.name(), options.validation.name());
      manager.addPass(createAttachReadOptionsPass(read));
    }
    buildPipeline(manager, options);
    return {};
  }

private:
  template <typename T>
  void declare(const OptionInfo &info, T CompileOptions::*member) {
    using Flag = std::conditional_t<std::is_same_v<T, std::vector<std::string>>,
                                    ListOption<std::string>, Option<T>>;
    auto flag = std::make_shared<Flag>(*this, info.argument,
                                       llvm::cl::desc(info.description));
    copiers.push_back([=](CompileOptions &options) {
      if (flag->hasValue())
        options.*member = static_cast<T>(*flag);
    });
  }

  /// Each owns an option.
  std::vector<std::function<void(CompileOptions &)>> copiers;
  ReadOptionFlags<Option<std::string>> reading{*this};
};

} // namespace

void registerDialects(mlir::DialectRegistry &registry) {
  registry.insert<mlir::func::FuncDialect, mlir::quant::QuantDialect>();
  registry.insert<TuneDialect, kernel::KernelDialect>();
  registerControlFlowDialects(registry);
  registerTosaDialect(registry);
}

void registerPipeline() {
  registerPass([] { return createAttachReadOptionsPass(); });
  registerPassPipeline(
      "tune-pipeline", "The whole flow, from imported layers to a .tuned file",
      [](OpPassManager &passes, StringRef text,
         function_ref<LogicalResult(const Twine &)> fail) {
        // MLIR aborts when a pass is added to a manager of another op.
        if (auto op = passes.getOpName(); op && *op != "builtin.module")
          return fail("tune-pipeline runs on 'builtin.module', not on '" + *op +
                      "'");
        TextOptions options;
        std::string reason;
        llvm::raw_string_ostream stream(reason);
        if (failed(options.parseFromString(text, stream)))
          return fail(reason);
        Status status = options.build(passes);
        return status ? success() : fail(status.error().message);
      },
      [](function_ref<void(const mlir::detail::PassOptions &)> visit) {
        visit(TextOptions());
      });
}

} // namespace tune
