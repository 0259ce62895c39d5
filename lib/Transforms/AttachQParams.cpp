//===- AttachQParams.cpp - tune-attach-qparams ----------------------------===//

#include "Sources.h"

#include "mlir/IR/Builders.h"
#include "tune/Transforms/EntryPoint.h"
#include "tune/Transforms/Passes.h"

namespace tune {
#define GEN_PASS_DEF_ATTACHQPARAMSPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

Status attachParameters(EntryPoint &entry) {
  if (entry.isQuantized())
    return {};
  const rt::Graph &graph = entry.getGraph();
  Result<std::vector<rt::Precision>> precisions = entry.getPrecisions();
  TUNE_TRY(precisions);
  std::vector<rt::Quantization> parameters =
      tuning::chooseParameters(graph, *precisions, entry.getRanges());
  for (auto [chosen, source] : llvm::zip(parameters, readSources(entry)))
    if (!source.parameters.empty())
      chosen = source.parameters;

  mlir::Builder builder(entry.getFunction()->getContext());
  entry.remove({annotation::qparams});
  for (auto [id, storage] :
       llvm::enumerate(tuning::planStorage(graph, *precisions))) {
    if (!storage.integer && !storage.converted)
      continue;
    const rt::Quantization &chosen = parameters[id];
    if (chosen.empty())
      return makeError("tensor '", graph.tensors[id].name,
                       "' has no range; run tune-calibrate first");
    entry.setTensorAttr(
        id, annotation::qparams,
        builder.getDictionaryAttr(
            {{"scale", builder.getF32FloatAttr(chosen.scale())},
             {"zero_point", builder.getI64IntegerAttr(chosen.zeroPoint)}}));
  }
  return {};
}

struct AttachQParamsPass : impl::AttachQParamsPassBase<AttachQParamsPass> {
  void runOnOperation() override {
    if (failed(forEachEntryPoint(getOperation(), attachParameters)))
      signalPassFailure();
  }
};

} // namespace
} // namespace tune
