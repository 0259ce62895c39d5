//===- WeightedStep.h - What all fast conv routines share -------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_WEIGHTEDSTEP_H
#define TUNE_LIB_RUNTIME_ROUTINES_WEIGHTEDSTEP_H

#include "Routines/Packing.h"

namespace tune::rt {

inline bool hasWeights(const Site &site) {
  return site.layer().op.info().hasWeights() && !site.precision().scalesRows();
}

inline Window windowOf(const Site &site) {
  return weightedWindow(site.graph, site.layer());
}

/// The fastest kind of product that holds the site's weights. Less a zero point
/// they take nine bits.
inline const DotKernels &dotFor(const Site &site) {
  return site.operand(1).quantization.zeroPoint != 0
             ? kernelsFor(site.target.isa).shorts
             : dotKernelsFor(site.target.isa, site.layer().precision);
}

/// The kind of product that holds any zero points, and Winograd's transforms.
inline const DotKernels &exactDot(const Site &site) {
  const KernelTable &kernels = kernelsFor(site.target.isa);
  return site.isFloat() ? kernels.floats : kernels.shorts;
}

/// Whether a depthwise conv can take the kernel that stages nothing.
bool readsDepthwiseInPlace(const Site &site);

/// Binds a layer's packed weights to its sizes.
class WeightedStep : public ImageStep {
public:
  WeightedStep(const Site &site, const Packing &packing);

protected:
  /// spreadPixels(), for kernels whose input does not go by the epilogue.
  bool spreadResults(int64_t stride);

  Epilogue epilogueFor(const Band &band) const;

  const DotKernels &dot;
  const char *const weights;
  const Digits digits;

private:
  Epilogue epilogue;

  int64_t residualRowBytes = 0;
};

/// The widths of a register tile worth timing for `channels`, best guess first.
/// Each is narrow enough that the site's threads get a panel of `rows` each.
std::vector<int64_t> tileWidths(const Site &site, const DotKernels &dot,
                                int64_t channels, int64_t rows = maxThreads);

/// The `vectors` and `rows` parameters, in every combination.
std::vector<Parameters> combine(const std::vector<int64_t> &widths,
                                const std::vector<int64_t> &heights);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_WEIGHTEDSTEP_H
