//===- Joint.cpp - Several matmuls of one input as one product ------------===//
//
// For query, key and value. Each band of the input is widened or scaled once,
// and meets all the weights while it is in cache; threads are handed work once.
// Each result keeps its own scale and buffer. Parameters: `vectors` and `rows`,
// which hold for all.
//
//===----------------------------------------------------------------------===//

#include "Routines/WeightedStep.h"

namespace tune::rt {
namespace {

const Variant &variantOfOne(const Site &site) {
  return blocksVariant.applies(site)      ? blocksVariant
         : pairsVariant.isPromising(site) ? pairsVariant
         : scaledVariant.applies(site)    ? scaledVariant
                                          : directVariant;
}

std::vector<Parameters> jointCandidates(const Site &site) {
  const auto list = variantOfOne(site.only(0)).candidates;
  return list ? list(site.only(0)) : std::vector<Parameters>(1);
}

class JointStep final : public ImageStep {
public:
  JointStep(const Site &site, const Parameters &parameters)
      : ImageStep(site, windowOf(site)) {
    // The first one's defaults, since all must stage the input alike.
    Site first = site.only(0);
    Parameters shared = parameters;
    shared.merge(jointCandidates(first).front());
    for (size_t i = 0; i < site.layers.size(); ++i) {
      const auto &step =
          members.emplace_back(site.packings[i]->bind(site.only(i), shared));
      bandRows = step->work().bandRows;
      results.push_back(site.layers[i].outputs[0]);
      scratchBytes = std::max(scratchBytes, step->scratchBytes);
      panelCount = std::max(panelCount, step->panelCount);
      packedBytes += step->packedBytes;
    }
  }

private:
  void computeBand(const Band &shared) const override {
    Band band = shared;
    for (size_t i = 0; i < members.size(); ++i) {
      const ImageStep &step = *members[i];
      band.output =
          band.workspace.tensor<char>(results[i]) +
          (band.image * window.y.output + band.begin) * step.outputRowBytes;
      band.panels = shared.panels.scaled(panelCount, step.panelCount);
      step.computeRows(band);
      band.isStaged = true;
    }
  }

  std::vector<std::unique_ptr<ImageStep>> members;
  std::vector<TensorId> results;
};

bool jointApplies(const Site &site) {
  for (size_t i = 0; i < site.layers.size(); ++i) {
    Site one = site.only(i);
    if (!one.layer().op.is(OpKind::MatMul) || !variantOfOne(one).applies(one) ||
        &variantOfOne(one) != &variantOfOne(site.only(0)) ||
        &dotFor(one) != &dotFor(site) ||
        one.layer().op.inputTransform() != site.layer().op.inputTransform())
      return false;
  }
  return true;
}

} // namespace

const Variant jointVariant = {
    .name = "joint",
    .applies = jointApplies,
    .bind = bindAs<JointStep>,
    .format =
        [](const Site &one, const Parameters &parameters) {
          return variantOfOne(one).format(one, parameters);
        },
    .parameters = {{{"vectors", true}, {"rows"}}},
    .mostSplit = Split::Channels,
    .candidates = jointCandidates,
    .covers = Coverage::Siblings};

} // namespace tune::rt
