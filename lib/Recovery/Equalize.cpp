//===- Equalize.cpp - Cross-layer equalization ----------------------------===//

#include "Scales.h"

namespace tune::recovery {

Outcome equalize(const Model &model, const Options &options) {
  std::vector<Group> groups = findGroups(model.entries);
  std::erase_if(groups, [&](const Group &group) {
    return group.isOfTransformer || hasGivenRange(group, options);
  });
  if (groups.empty())
    return std::optional<Model>();
  Result<Survey> survey = Survey::make(model, options, "equalizing");
  TUNE_TRY(survey);
  Rescaling rescaling;
  chooseScales(*survey, groups, rescaling);
  return rescale(model, rescaling, options);
}

} // namespace tune::recovery
