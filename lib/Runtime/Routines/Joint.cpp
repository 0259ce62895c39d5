//===- Joint.cpp - Several matmuls of one input as one product ------------===//
//
// For query, key and value. Each band of the input is widened or scaled once,
// and meets all the weights while it is in cache; threads are handed work once.
// Each result keeps its own scale and buffer. Parameters: `vectors`, `rows` and
// `split`, which hold for all.
//
//===----------------------------------------------------------------------===//

#include "Routines/Compound.h"
#include "Routines/WeightedStep.h"

namespace tune::rt {
namespace {

const Variant &variantOfOne(const Site &site) {
  return dynamicVariant.applies(site)     ? dynamicVariant
         : pairsVariant.isPromising(site) ? pairsVariant
                                          : directVariant;
}

class JointStep final : public CompoundStep {
public:
  JointStep(const Site &site, const Parameters &parameters)
      : CompoundStep(site, windowOf(site), parameters, Split::Channels) {
    // The first one's defaults, since all must stage the input alike.
    Site first = site.only(0);
    Parameters shared = parameters;
    shared.merge(variantOfOne(first).candidates(first).front());
    bandRows = readParameter(shared, "rows", 1, 1, window.y.output);
    auto create =
        dynamicVariant.applies(site) ? createDynamicStep : createDirectStep;
    for (size_t i = 0; i < site.layers.size(); ++i) {
      members.push_back({create(site.only(i), shared), i, 1});
      results.push_back(site.layers[i].outputs[0]);
    }
  }

private:
  void computeBand(const Band &shared) const override {
    Band band = shared;
    for (size_t i = 0; i < members.size(); ++i) {
      const ImageStep &step = *members[i].step;
      band.output =
          band.workspace.tensor<char>(results[i]) +
          (band.image * window.y.output + band.begin) * step.outputRowBytes;
      step.computeRows(band);
      band.isStaged = true;
    }
  }

  std::vector<TensorId> results;
};

bool jointApplies(const Site &site) {
  for (size_t i = 0; i < site.layers.size(); ++i) {
    Site one = site.only(i);
    if (!one.layer().op.is(OpKind::MatMul) || !variantOfOne(one).applies(one) ||
        &variantOfOne(one) != &variantOfOne(site.only(0)) ||
        &dotFor(one) != &dotFor(site))
      return false;
  }
  return true;
}

std::vector<Parameters> jointCandidates(const Site &site) {
  return variantOfOne(site.only(0)).candidates(site.only(0));
}

} // namespace

const Variant jointVariant = {.name = "joint",
                              .applies = jointApplies,
                              .create = createAs<JointStep>,
                              .candidates = jointCandidates,
                              .covers = Coverage::Siblings};

} // namespace tune::rt
