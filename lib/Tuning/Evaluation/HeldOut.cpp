//===- HeldOut.cpp - Samples that nothing is fitted to --------------------===//

#include "tune/Tuning/Evaluation/HeldOut.h"

#include "tune/Tuning/Evaluation/SampleSet.h"

#include <algorithm>

namespace tune::tuning {
namespace {

/// With fewer, the ranges need every sample.
constexpr int64_t fewestToSetAside = 5;
/// With fewer, neither half would say anything.
constexpr int64_t fewestToHalve = 8;

int64_t mostSetAside(int64_t calibration) {
  return calibration < fewestToSetAside ? 0 : calibration * 2 / 5;
}

int64_t halve(int64_t held) { return held < fewestToHalve ? held : held / 2; }

} // namespace

Result<SampleCounts> countSamples(Entries entries, const data::Samples &data,
                                  const data::Samples &validation,
                                  bool needsLabels) {
  SampleCounts counts{.areSteps = isStream(entries.front().graph)};
  for (auto [samples, count] : {std::pair{&data, &counts.calibration},
                                {&validation, &counts.validation}}) {
    if (samples->empty())
      continue;
    Result<SampleSet> set = SampleSet::open(entries, *samples);
    TUNE_TRY(set);
    *count = set->count();
    auto reader = set->createReader();
    TUNE_TRY(reader);
    if (needsLabels && (samples == &validation || validation.empty()) &&
        !(*reader)->hasLabels())
      return makeError(*samples,
                       " has no labels, which max-accuracy-drop needs; "
                       "min-agreement needs none");
  }
  return counts;
}

HoldOut planHoldOut(const Budget &budget, const SampleCounts &counts,
                    bool searches) {
  // Every trial runs all steps anyway.
  const int64_t mostSearched =
      budget.countsAnswers() || counts.areSteps ? 1024 : 128;
  HoldOut holdOut;
  if (counts.validation == 0)
    holdOut.setAside =
        std::min(mostSetAside(counts.calibration), 2 * mostSearched);
  if (searches)
    holdOut.searched =
        std::min(halve(counts.validation + holdOut.setAside), mostSearched);
  return holdOut;
}

HoldOut replayHoldOut(int64_t setAside, const SampleCounts &counts) {
  // The recipe may be replayed on fewer samples than it was made with.
  setAside = std::min(setAside, mostSetAside(counts.calibration));
  return {setAside, counts.validation == 0 ? halve(setAside) : 0};
}

Result<std::vector<Reference>> recordHeldOut(Entries entries,
                                             const data::Samples &data,
                                             const data::Samples &validation,
                                             SampleUse use, int jobs) {
  return recordReferences(
      entries, validation.empty() ? data : validation,
      [&](const SampleSet &set, int64_t most) {
        return set.pickHeldOut(use, !validation.empty(), most);
      },
      jobs);
}

} // namespace tune::tuning
