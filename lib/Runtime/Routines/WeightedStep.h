//===- WeightedStep.h - What all fast conv routines share -------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_WEIGHTEDSTEP_H
#define TUNE_LIB_RUNTIME_ROUTINES_WEIGHTEDSTEP_H

#include "Routines/ImageStep.h"
#include "Routines/Kernels.h"

namespace tune::rt {

inline bool hasWeights(const Site &site) {
  return site.layer().op == "conv" || site.layer().op == "matmul";
}

inline Window windowOf(const Site &site) {
  return weightedWindow(site.graph, site.layer());
}

/// Packs bias and multipliers in front of the weights. Kernels multiply inputs
/// as they are stored and pad with the zero point; the bias makes up for both.
class WeightedStep : public ImageStep {
public:
  WeightedStep(const Site &site, const DotKernels &dot,
               const Parameters &parameters, Split mostSplit);

  size_t packedBytes() const final;
  void pack(const Site &site, std::byte *packed) final;

protected:
  virtual size_t weightBytes() const = 0;
  virtual void packWeights(const Tensor &source, char *to) const = 0;

  Epilogue epilogueFor(const Band &band) const;

  /// Calls `body(from, to)` with pointers to the weights as the model stores
  /// them and as the kernels multiply them.
  template <typename Body>
  void withElementTypes(const Tensor &source, char *to,
                        const Body &body) const {
    if (dot.depth == 1)
      body(source.values<float>().data(), reinterpret_cast<float *>(to));
    else if (dot.depth == 2)
      body(source.values<int8_t>().data(), reinterpret_cast<int16_t *>(to));
    else
      body(source.values<int8_t>().data(), reinterpret_cast<int8_t *>(to));
  }

  const KernelTable &kernels;
  const DotKernels &dot;
  const int64_t vectorBytes;
  const int32_t inputZeroPoint;
  const char *weights = nullptr;

private:
  int64_t channelArrayBytes() const;

  Epilogue epilogue;
  TensorId residual;
};

/// The widths of a register tile worth timing for `channels`, best guess first.
std::vector<int64_t> tileWidths(const DotKernels &dot, int lanes,
                                int64_t channels);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_WEIGHTEDSTEP_H
