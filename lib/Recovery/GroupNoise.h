//===- GroupNoise.h - The predicted noise of a group ------------*- C++ -*-===//

#ifndef TUNE_LIB_RECOVERY_GROUPNOISE_H
#define TUNE_LIB_RECOVERY_GROUPNOISE_H

#include "Scales.h"

namespace tune::recovery {

/// The noise that a group's tensors and its layers' weights add to the model's
/// outputs, up to a constant factor, as a function of the group's scales.
class GroupNoise {
public:
  /// Nothing if a tensor has no statistics.
  static std::optional<GroupNoise>
  make(const Survey &survey, const Group &group, const Rescaling &others);

  double predict(const Affine &affine) const;

  /// What it costs that the other half of the samples passes the ranges of
  /// `half`. Once all channels fill the range, any of them can.
  double predictClipping(const Affine &affine, size_t half) const;

  /// Scales that suit the weights, whatever the activations' ranges are.
  std::vector<std::vector<double>> suggestScales() const;

private:
  struct Activation {
    const TensorStatistics *statistics;
    std::vector<double> importance;
  };

  /// A conv or matmul that reads or writes the group.
  struct Product {
    WeightLayout layout;
    const Channels *input;
    std::vector<double> importance;
    Rescaling::Change change;
    bool reads;
    bool writes;
    bool isPerTensor;
    /// Some output channels that stand for all, and for each the largest
    /// magnitude over the taps of each input channel.
    std::vector<int64_t> rows;
    std::vector<float> peaks;

    void findPeaks(std::span<const float> weights);
    double predict(const Affine &affine) const;
    /// Raises each of the group's channels to its largest weight.
    void raise(std::vector<double> &read, std::vector<double> &written) const;
  };

  bool addProduct(const Survey &survey, const Group &group,
                  const Rescaling &others, const std::string &name);

  size_t channels = 0;
  std::vector<Activation> activations;
  std::vector<Product> products;
  /// What the readers make of noise in their input.
  std::vector<double> readImportance;
};

} // namespace tune::recovery

#endif // TUNE_LIB_RECOVERY_GROUPNOISE_H
