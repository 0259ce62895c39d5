//===- Calibration.h - Ranges from samples ----------------------*- C++ -*-===//
//
// Graphs are float and have no calls. A tensor goes by the name of its layer or
// input, and has one range in all entry points. Neither padding nor masks
// count. No result depends on `jobs` (0: one for each core).
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TUNING_CALIBRATION_CALIBRATION_H
#define TUNE_TUNING_CALIBRATION_CALIBRATION_H

#include "tune/Tuning/Analysis/Entry.h"
#include "tune/Tuning/Calibration/RangesFile.h"
#include "tune/Tuning/Plan/Plan.h"
#include "tune/Tuning/Plan/RangeMethods.h"
#include "tune/Tuning/Plan/Recipe.h"

#include <set>

namespace tune::tuning {

/// How a model was calibrated.
struct CalibrationNotes {
  RangeMethods methods;
  /// How many samples the ranges are from.
  int64_t samples = 0;
  /// The samples that were not finite, and those that `auto` left out for being
  /// far off scale; ascending.
  std::vector<int64_t> skipped;
  std::vector<int64_t> offScale;

  bool isGiven(const std::string &tensor) const {
    return methods.of(tensor) == givenMethod;
  }
};

struct Calibration {
  CalibrationNotes notes;
  std::vector<std::string> warnings;
};

/// A model, with what its graphs do not say about names.
struct NamedModel {
  std::vector<Entry> entries;
  /// For each tensor of the source that fusion absorbed, the layer that did.
  std::map<std::string, std::string> absorbedBy;
  /// The layers whose names are not the source's.
  std::set<std::string> generated;
};

struct CalibrationOptions {
  /// Without samples, only the tensors in `ranges` get a range.
  data::Samples data;
  /// An empty method means `auto`, which makes no trials if it has chosen.
  RangeMethods methods;
  /// These outrank the samples.
  RangesInput ranges;
  /// Whether a sample that gives a NaN or infinity is skipped, or an error.
  bool skipNonFinite = false;
  int jobs = 0;
};

/// The methods that a recipe holds for a model. `method` is what the user asks
/// for besides, if anything, and must agree.
Result<RangeMethods> replayMethods(const RecipeInput &recipe, Entries entries,
                                   const std::string &method);

/// Sets the ranges and wide ranges of `inputs`, one for each entry point.
Result<Calibration> calibrate(const NamedModel &model,
                              const CalibrationOptions &options,
                              std::span<PlanInputs> inputs);

/// Sets them anew for some tensors of a model whose weights have changed, by
/// the methods in `notes` and from at most `maxSamples` samples. It runs only
/// the layers that lead to those tensors. A range that was given is an error.
Status recalibrate(Entries entries, const data::Samples &data,
                   const CalibrationNotes &notes,
                   std::span<const std::string> tensors, int64_t maxSamples,
                   int jobs, std::span<PlanInputs> inputs);

} // namespace tune::tuning

#endif // TUNE_TUNING_CALIBRATION_CALIBRATION_H
