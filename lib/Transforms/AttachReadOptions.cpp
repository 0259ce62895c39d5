//===- AttachReadOptions.cpp - tune-attach-read-options -------------------===//

#include "tune/Transforms/ReadOptions.h"

#include "tune/Bridge/EntryPoint.h"

using namespace mlir;

namespace tune {
namespace {

/// Not in TableGen: its options come from a table that the tools share.
class AttachReadOptionsPass
    : public PassWrapper<AttachReadOptionsPass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(AttachReadOptionsPass)

  explicit AttachReadOptionsPass(const data::ReadOptions &options) {
    flags.set(options);
    validation = options.validation;
    usable = options.check();
  }
  AttachReadOptionsPass(const AttachReadOptionsPass &other)
      : PassWrapper(other), usable(other.usable) {}

  StringRef getArgument() const override { return "tune-attach-read-options"; }
  StringRef getDescription() const override {
    return "Say how later passes read samples";
  }

  void runOnOperation() override {
    data::ReadOptions options = flags.get();
    if (failed(report(getOperation(), usable ? options.check() : usable)))
      return signalPassFailure();
    std::map<std::string, std::string> fields(options.values.begin(),
                                              options.values.end());
    if (!validation.empty())
      fields["validation"] = validation;
    auto attach = [&](EntryPoint &entry) -> Status {
      entry.remove({annotation::readOptions});
      if (!options.empty())
        annotation::readOptions.set(entry.getFunction(), fields);
      return {};
    };
    if (failed(forEachEntryPoint(getOperation(), attach)))
      signalPassFailure();
  }

private:
  ReadOptionFlags<Option<std::string>> flags{*this};
  Option<std::string> validation{
      *this, "validation",
      llvm::cl::desc("The samples that labels and validation-format are for")};
  /// Options from C++ may have names that no flag takes.
  Status usable;
};

} // namespace

std::unique_ptr<Pass>
createAttachReadOptionsPass(const data::ReadOptions &options) {
  return std::make_unique<AttachReadOptionsPass>(options);
}

} // namespace tune
