//===- Intake.cpp - What a chain does to its input as it reads ------------===//
//
// An elementwise op, a move of the channels from first to last, or both. So a
// first conv quantizes and reorders its image, and a projection takes in the
// scaling of a squeeze-excite block. Before a matmul it may be a norm.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "Routines/ImageStep.h"

namespace tune::rt {
namespace {

bool movesChannelsLast(const Layer &layer) {
  return layer.op.is(OpKind::Transpose) &&
         layer.op.as<op::Transpose>().permutation ==
             std::vector<int64_t>{0, 2, 3, 1};
}

Window inputOf(const Window &next) {
  return {.y = {next.y.input, next.y.input},
          .x = {next.x.input, next.x.input},
          .batch = next.batch,
          .inputChannels = next.inputChannels,
          .outputChannels = next.inputChannels};
}

/// Reads whole tensors from the workspace, so it can only be a first link.
class IntakeStep final : public ImageStep {
public:
  IntakeStep(const Site &site, const Window &next)
      : ImageStep(site, inputOf(next)),
        reorders(movesChannelsLast(site.layers.back())) {
    if (hasRangeStep(site.only(0)))
      op = bindRange(site.only(0));
    else if (site.layer().op.is(OpKind::Norm))
      op = bindRows(site.only(0));
    // Its planes stay in the first-level cache.
    if (op && reorders)
      bandRows = std::clamp<int64_t>((8 << 10) / outputRowBytes, 1, bandRows);
    scratchBytes = op ? planeBytes() + op->scratchBytes : 0;
  }

private:
  int64_t planeBytes() const {
    return reorders ? roundUp(bandRows * outputRowBytes, cacheLine) : 0;
  }

  void computeBand(const Band &band) const override {
    int64_t channels = window.outputChannels;
    int64_t plane = window.y.output * window.x.output;
    int64_t first = band.begin * window.x.output;
    int64_t pixels = (band.end - band.begin) * window.x.output;
    if (!op)
      return kernels.transpose(band.input + first * outputBytes, band.output,
                               channels, plane, 0, pixels, outputBytes);
    if (!reorders)
      return op->computeRange(band.workspace,
                              (band.image * plane + first) * channels,
                              pixels * channels, band.scratch, band.output);
    for (int64_t channel = 0; channel < channels; ++channel)
      op->computeRange(band.workspace,
                       (band.image * channels + channel) * plane + first,
                       pixels, band.scratch + planeBytes(),
                       band.scratch + channel * pixels * outputBytes);
    kernels.transpose(band.scratch, band.output, channels, pixels, 0, pixels,
                      outputBytes);
  }

  /// Null if it only reorders.
  std::unique_ptr<RangeStep> op;
  bool reorders;
};

} // namespace

size_t countIntakeLayers(const Site &site) {
  const Site first = site.only(0);
  if (site.layers.back().op.is(OpKind::MatMul)) {
    // A band of rows may cross any leading axis.
    auto isWhole = [&](TensorId id) {
      return site.graph.tensors[id].shape == first.result().shape;
    };
    return first.layer().op.is(OpKind::Norm) ||
           (hasRangeStep(first) &&
            std::ranges::all_of(first.layer().inputs, isWhole));
  }
  size_t count = hasRangeStep(first);
  if (count < site.layers.size() && movesChannelsLast(site.layers[count]))
    ++count;
  return count;
}

std::unique_ptr<ImageStep> bindIntake(const Site &site, const Window &next) {
  return std::make_unique<IntakeStep>(site, next);
}

} // namespace tune::rt
