//===- Serialize.cpp - tune-serialize -------------------------------------===//

#include "tune/Bridge/EntryPoint.h"
#include "tune/Dialect/Kernel/KernelOps.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Runtime/ModelFile.h"
#include "tune/Support/FormatName.h"
#include "tune/Target/Passes.h"
#include "tune/Target/Tuned/Export.h"

using namespace mlir;

namespace tune {
#define GEN_PASS_DEF_SERIALIZEPASS
#include "tune/Target/Passes.h.inc"

namespace {

Status serialize(ModuleOp module, const Destination &file) {
  if (file.empty())
    return makeError("tune-serialize needs a file: give it output=FILE");
  TUNE_TRY(checkFormatName(file.name(), {".tuned"}));
  Result<rt::Model> model = exportModel(module);
  TUNE_TRY(model);
  Result<std::string> bytes = rt::serializeModel(*model);
  TUNE_TRY(bytes);
  return file.write(std::move(*bytes));
}

struct SerializePass : impl::SerializePassBase<SerializePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(report(getOperation(), serialize(getOperation(), output))))
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace

Result<rt::Model> exportModel(ModuleOp module) {
  rt::Model model;
  for (Operation &op : *module.getBody()) {
    auto entry = dyn_cast<kernel::EntryOp>(op);
    if (!entry)
      return makeError("found '", op.getName().getStringRef(),
                       "', expected only kernel.entry ops; run "
                       "tune-lower-to-kernels first");
    auto threads = static_cast<int>(entry.getThreads());
    if (!model.entries.empty() && threads != model.threads)
      return makeError("entry '", entry.getSymName(),
                       "' has a thread count of ", threads,
                       ", but the one before it has ", model.threads);
    model.threads = threads;
    if (auto names = op.getAttrOfType<ArrayAttr>(annotation::fixedInputs);
        names && model.entries.empty())
      for (StringRef name : names.getAsValueRange<StringAttr>())
        model.fixedInputs.push_back(name.str());
    DenseMap<Value, rt::TensorId> ids;
    model.entries.push_back(entry.toRuntimeGraph(ids));
    TUNE_TRY(rt::verify(model.entries.back()));
  }
  if (model.entries.empty())
    return makeError("the module has no entry point");
  return model;
}

} // namespace tune
