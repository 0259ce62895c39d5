//===- Equalize.cpp - Cross-layer equalization ----------------------------===//

#include "Scales.h"

#include <algorithm>

namespace tune::recovery {

static Outcome evenOut(const Model &model, const Options &options,
                       bool throughActivations) {
  std::vector<Group> groups = findGroups(model.entries, throughActivations);
  auto isShared = [&](const std::string &name) {
    return sharesWeights(model, name);
  };
  std::erase_if(groups, [&](const Group &group) {
    return group.isOfTransformer || hasGivenRange(group, options) ||
           (throughActivations &&
            (group.factored.empty() ||
             std::ranges::any_of(group.readers, isShared) ||
             std::ranges::any_of(group.writers, isShared)));
  });
  if (groups.empty())
    return std::optional<Model>();
  Result<Survey> survey = Survey::make(
      model, options, throughActivations ? "scaling channels" : "equalizing");
  TUNE_TRY(survey);
  Rescaling rescaling;
  chooseScales(*survey, groups, rescaling);
  return rescale(model, rescaling, options);
}

Outcome equalize(const Model &model, const Options &options) {
  return evenOut(model, options, /*throughActivations=*/false);
}

Outcome scaleChannels(const Model &model, const Options &options) {
  return evenOut(model, options, /*throughActivations=*/true);
}

} // namespace tune::recovery
