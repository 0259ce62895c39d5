//===- Packing.h - One layer's weights in a kernel's layout -----*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_PACKING_H
#define TUNE_LIB_RUNTIME_ROUTINES_PACKING_H

#include "Routines/ImageStep.h"
#include "Routines/Kernels.h"

namespace tune::rt {

/// All that a layer's packed bytes depend on but for its constants. No size of
/// an activation is among it, and no thread count.
struct Format {
  std::unique_ptr<Packing> (*create)(const Format &, const Tensor &weights);
  std::unique_ptr<ImageStep> (*createStep)(const Site &, const Packing &,
                                           const Parameters &);
  const KernelTable *kernels;
  const DotKernels *dot;
  /// The parameters that affect packing, or 0.
  int vectors, tile;
  Precision precision;
  /// As in a Window.
  int64_t channels, groups, groupInputs, tapRows, tapColumns, dilationX;
  double inputStep, resultStep;
  int32_t inputZeroPoint;

  bool operator==(const Format &) const = default;
};

/// The format of a site's one layer, with no functions.
Format describeWeights(const Site &site, const DotKernels &dot, int64_t vectors,
                       int64_t tile);

template <typename PackingType, typename StepType>
Format formatAs(const Site &site, const DotKernels &dot, int64_t vectors = 0,
                int64_t tile = 0) {
  Format format = describeWeights(site, dot, vectors, tile);
  format.create = [](const Format &own,
                     const Tensor &weights) -> std::unique_ptr<Packing> {
    return std::make_unique<PackingType>(own, weights);
  };
  format.createStep =
      [](const Site &layer, const Packing &packing,
         const Parameters &parameters) -> std::unique_ptr<ImageStep> {
    return std::make_unique<StepType>(
        layer, static_cast<const PackingType &>(packing), parameters);
  };
  return format;
}

/// Bias, multipliers and weights, one after another. Kernels multiply inputs as
/// they are stored and pad with the zero point; the bias makes up for both.
class Packing : public Format {
public:
  Packing(const Format &format, const Tensor &) : Format(format) {}
  virtual ~Packing() = default;

  size_t bytes() const {
    return arrays() * arrayBytes() + digits().count * weightBytes();
  }
  /// Fills `to`, which is zeroed and aligned, and outlives this. `sourceBias`
  /// may have no data.
  void pack(const Tensor &source, const Tensor &sourceBias, char *to);

  std::unique_ptr<ImageStep> bind(const Site &site,
                                  const Parameters &parameters) const {
    return createStep(site, *this, parameters);
  }

  Digits digits() const;
  int64_t vectorBytes() const { return kernels->lanes * wordBytes; }
  /// The channels in a panel.
  int64_t panelWidth() const { return vectors * kernels->lanes; }
  int64_t depth() const { return tapRows * tapColumns * groupInputs; }
  /// Where rows have scales, the bias is as in an Epilogue, and one in f32
  /// follows the multipliers.
  int arrays() const {
    return 2 +
           (infoOf(precision).scalesRows() && infoOf(precision).blockBits == 0);
  }
  /// Of an array with a value for each channel.
  int64_t arrayBytes() const;

  /// The op's, with zeros after them for a whole block or vector.
  InputTransform transform;
  std::vector<float> outputFactors;

  /// Null until pack().
  const char *bias = nullptr, *weights = nullptr;
  const float *multipliers = nullptr, *floatBias = nullptr;

protected:
  /// Both are for one digit. The bias and multipliers are packed by then.
  virtual size_t weightBytes() const = 0;
  virtual void packWeights(const Tensor &source, char *to) const = 0;

  /// Packs `length` weights of each of `count` channels, from element `first`
  /// on, as one panel of words. Gives the end of what it wrote.
  char *packPanel(const Tensor &source, int64_t first, int64_t count,
                  int64_t length, char *to) const;

  /// Calls `body(from, to)` with pointers to weights as the model stores them
  /// and as `dot` multiplies them.
  template <typename Body>
  void withElementTypes(const Tensor &source, char *to,
                        const Body &body) const {
    if (dot->depth == 1)
      body(source.values<float>().data(), reinterpret_cast<float *>(to));
    else if (dot->depth == 2)
      body(source.values<int8_t>().data(), reinterpret_cast<int16_t *>(to));
    else
      body(source.values<int8_t>().data(), reinterpret_cast<int8_t *>(to));
  }
};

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

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_PACKING_H
