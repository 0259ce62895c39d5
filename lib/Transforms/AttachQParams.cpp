//===- AttachQParams.cpp - tune-attach-qparams ----------------------------===//

#include "tune/Bridge/EntryPoint.h"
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
  const tuning::PlanInputs inputs = entry.getPlanInputs();
  tuning::Parameters parameters =
      tuning::chooseParameters(graph, *precisions, inputs);

  entry.remove({annotation::qparams, annotation::wideQParams});
  for (auto [id, storage] : llvm::enumerate(tuning::planStorage(
           graph, *precisions, inputs.sources, inputs.target))) {
    for (rt::ElementType type : tuning::integerTypes) {
      if (!storage.existsAs(type))
        continue;
      const rt::Quantization &chosen = parameters[type][id];
      if (chosen.empty())
        return makeError("tensor '", graph.tensors[id].name,
                         "' has no range; run tune-calibrate first");
      (type == rt::ElementType::I16 ? annotation::wideQParams
                                    : annotation::qparams)
          .set(entry.getValue(id), {chosen.scale(), chosen.zeroPoint});
    }
  }
  return {};
}

struct AttachQParamsPass
    : PassOn<impl::AttachQParamsPassBase<AttachQParamsPass>, EntryPoint &> {
  Status runOn(EntryPoint &entry) override { return attachParameters(entry); }
};

} // namespace
} // namespace tune
