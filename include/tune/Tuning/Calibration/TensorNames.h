//===- TensorNames.h - Tensors and their ranges by name ---------*- C++ -*-===//

#ifndef TUNE_TUNING_CALIBRATION_TENSORNAMES_H
#define TUNE_TUNING_CALIBRATION_TENSORNAMES_H

#include "tune/Tuning/Calibration/Calibration.h"
#include "tune/Tuning/Calibration/RangesFile.h"

namespace tune::tuning {

using RangeMap = std::map<std::string, TensorRange>;

/// For each tensor, the name of its input or layer; empty for a constant.
std::vector<std::string> nameTensors(const rt::Graph &graph);

/// The same for the tensors that can have a range, which are f32 and no masks.
std::vector<std::string> nameRangedTensors(const rt::Graph &graph);

/// For each tensor, the first from which only reshapes and transposes lead to
/// it. Tensors of one origin hold the same values.
std::vector<rt::TensorId> findOrigins(const rt::Graph &graph);

/// Gives each tensor the ranges of its name, or else those of a tensor that
/// holds the same values. The other tensors keep theirs.
void assignRanges(const rt::Graph &graph, const RangeMap &ranges,
                  PlanInputs &inputs);

/// Fails if a layer no longer gives the source's values under its name.
Status checkNotRescaled(Entries entries);

/// The ranges that a file gives to the tensors that a model stores.
struct GivenRanges {
  RangeMap ranges;
  /// The stored tensors that are left without a range.
  std::vector<std::string> missing;
  std::vector<std::string> warnings;
};

/// A name that the model does not have is an error.
Result<GivenRanges> loadGivenRanges(const NamedModel &model,
                                    const RangesInput &input);

} // namespace tune::tuning

#endif // TUNE_TUNING_CALIBRATION_TENSORNAMES_H
