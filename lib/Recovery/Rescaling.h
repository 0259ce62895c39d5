//===- Rescaling.h - Changing the units of channels -------------*- C++ -*-===//

#ifndef TUNE_LIB_RECOVERY_RESCALING_H
#define TUNE_LIB_RECOVERY_RESCALING_H

#include "Groups.h"

namespace tune::recovery {

/// old = scale[c] * new + shift[c]. Empty lists stand for ones and zeros.
struct Affine {
  std::vector<float> scales;
  std::vector<float> shifts;

  float scale(size_t c) const { return scales.empty() ? 1 : scales[c]; }
  float shift(size_t c) const { return shifts.empty() ? 0 : shifts[c]; }
};

/// Changes that together keep the float function. Names are those of
/// nameTensors().
struct Rescaling {
  struct Change {
    Affine input;
    Affine output;
  };

  /// Replaces an earlier choice for the group.
  void set(const Group &group, const Affine &affine);

  /// Of convs, matmuls and norms.
  std::map<std::string, Change> layers;
  std::set<std::string> tensors;
  /// The matmuls that read their input through a new multiplication.
  std::set<std::string> multiplied;
};

/// Whether the user gave the range of one of the group's tensors.
bool hasGivenRange(const Group &group, const Options &options);

/// The name of the layer that would multiply a tensor of this name.
std::string nameMultiplication(const std::string &tensor);

/// The model with these changes. The ranges of changed tensors are stale, and
/// new ones have none. Nothing if a constant would overflow.
std::optional<Model> applyRescaling(Model model, const Rescaling &rescaling);

/// The same, with those ranges measured.
Outcome rescale(const Model &model, const Rescaling &rescaling,
                const Options &options);

} // namespace tune::recovery

#endif // TUNE_LIB_RECOVERY_RESCALING_H
