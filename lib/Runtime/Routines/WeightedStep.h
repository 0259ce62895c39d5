//===- WeightedStep.h - What all fast conv routines share -------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_WEIGHTEDSTEP_H
#define TUNE_LIB_RUNTIME_ROUTINES_WEIGHTEDSTEP_H

#include "Routines/ImageStep.h"
#include "Routines/Kernels.h"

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

/// Calls `body(from, to)` with pointers to weights as the model stores them and
/// as `dot` multiplies them.
template <typename Body>
void withElementTypes(const DotKernels &dot, const Tensor &source, char *to,
                      const Body &body) {
  if (dot.depth == 1)
    body(source.values<float>().data(), reinterpret_cast<float *>(to));
  else if (dot.depth == 2)
    body(source.values<int8_t>().data(), reinterpret_cast<int16_t *>(to));
  else
    body(source.values<int8_t>().data(), reinterpret_cast<int8_t *>(to));
}

/// Packs `length` weights of each of `channels` channels, from element `first`
/// on, as one panel of `dot`'s words. Gives the end of what it wrote.
char *packPanel(const KernelTable &kernels, const DotKernels &dot,
                const Tensor &weights, int64_t first, int64_t channels,
                int64_t length, char *to);

/// The sum of `term(weight)`, which fits i8. Pieces of it fit 16 bits, of which
/// a vector holds twice as many.
template <typename Term>
int64_t sumInPieces(std::span<const int8_t> weights, const Term &term) {
  constexpr size_t piece = 256;
  int64_t sum = 0;
  for (size_t at = 0; at < weights.size(); at += piece) {
    int16_t part = 0;
    for (int8_t weight :
         weights.subspan(at, std::min(piece, weights.size() - at)))
      part += term(weight);
    sum += part;
  }
  return sum;
}

/// The sum of one output channel's i8 weights, less their zero point.
int32_t sumOfChannel(const Tensor &weights, int64_t channel);

/// Packs bias and multipliers in front of the weights. Kernels multiply inputs
/// as they are stored and pad with the zero point; the bias makes up for both.
class WeightedStep : public ImageStep {
public:
  WeightedStep(const Site &site, const DotKernels &dot,
               const Parameters &parameters, Split mostSplit);

  size_t packedBytes() const final;
  void pack(const Site &site, std::byte *packed) const final;
  void attach(const std::byte *packed) final;

protected:
  virtual size_t weightBytes() const = 0;
  virtual void packWeights(const Tensor &source, char *to) const = 0;

  /// spreadPixels(), for kernels whose input does not go by the epilogue.
  bool spreadResults(int64_t stride);

  Epilogue epilogueFor(const Band &band) const;
  Digits digits() const;
  /// What pack() has put in front of the weights, before it packs those.
  Epilogue channelArraysBefore(const char *packedWeights) const;

  const KernelTable &kernels;
  const DotKernels &dot;
  const int64_t vectorBytes;
  const int32_t inputZeroPoint;
  const char *weights = nullptr;

private:
  int64_t channelArrayBytes() const;

  Epilogue epilogue;
  TensorId residual;
  Precision precision;
};

/// The widths of a register tile worth timing for `channels`, best guess first.
std::vector<int64_t> tileWidths(const DotKernels &dot, int lanes,
                                int64_t channels);

/// The `vectors` and `rows` parameters, in every combination.
std::vector<Parameters> combine(const std::vector<int64_t> &widths,
                                const std::vector<int64_t> &heights);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_WEIGHTEDSTEP_H
