//===- Scales.h - Choosing a scale for each channel -------------*- C++ -*-===//
//
// Rounding adds noise of a twelfth of a step squared. Dividing a channel by a
// scale trades the noise of the activations, whose step all channels share,
// against that of the weights. Measured statistics give both for any scales,
// so many can be tried without running the model.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RECOVERY_SCALES_H
#define TUNE_LIB_RECOVERY_SCALES_H

#include "Importance.h"
#include "Rescaling.h"

namespace tune::recovery {

/// A model with what was measured of it.
struct Survey {
  static Result<Survey> make(const Model &model, const Options &options,
                             const std::string &task);

  const Model &model;
  Statistics statistics;
  Importance importance;
};

struct Choice {
  Affine affine;
  /// The predicted noise with no change, and with this one.
  double before = 0;
  double after = 0;
};

/// The best scales for a group, given those of the others. Nothing unless they
/// gain enough. A group with no writers is rescaled after it has been written,
/// for its readers alone.
std::optional<Choice> chooseScales(const Survey &survey, const Group &group,
                                   const Rescaling &others);

/// Adds the best scales for each of `groups`.
void chooseScales(const Survey &survey, std::span<const Group> groups,
                  Rescaling &rescaling);

/// The least and greatest value after a change, widened to include 0.
std::pair<double, double> rangeOf(const Channels &channels,
                                  const Affine &affine);

/// The step of a tensor that is stored with this change.
double stepOf(const Channels &channels, const Affine &affine);

} // namespace tune::recovery

#endif // TUNE_LIB_RECOVERY_SCALES_H
