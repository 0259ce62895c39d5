//===- WeightedStep.cpp - What all fast conv routines share ---------------===//

#include "Routines/WeightedStep.h"

#include "Memory.h"
#include "Routines/Requantize.h"

#include <cstring>
#include <numeric>

namespace tune::rt {

WeightedStep::WeightedStep(const Site &site, const DotKernels &dot,
                           const Parameters &parameters, Split mostSplit)
    : ImageStep(site, windowOf(site), parameters, mostSplit),
      kernels(kernelsFor(site.target.isa)), dot(dot),
      vectorBytes(kernels.lanes * wordBytes),
      inputZeroPoint(site.isFloat() ? 0
                                    : site.operand(0).quantization.zeroPoint),
      epilogue{.stage = outputStageOf(site), .channels = window.outputChannels},
      residual(site.layer().inputs[3]) {
  if (const Tensor *tensor = site.optionalOperand(3)) {
    epilogue.residualMultiplier = multiplierFor(stepOf(*tensor), site.result());
    epilogue.residualZeroPoint = tensor->quantization.zeroPoint;
  }
}

int64_t WeightedStep::channelArrayBytes() const {
  return roundUp(window.outputChannels * wordBytes + vectorBytes, cacheLine);
}

size_t WeightedStep::packedBytes() const {
  return 2 * channelArrayBytes() + weightBytes();
}

void WeightedStep::pack(const Site &site, std::byte *packed) {
  auto *bias = reinterpret_cast<char *>(packed);
  auto *multipliers = reinterpret_cast<float *>(bias + channelArrayBytes());
  char *to = bias + 2 * channelArrayBytes();
  epilogue.bias = bias;
  epilogue.multipliers = multipliers;
  weights = to;

  const Tensor &source = site.operand(1);
  packWeights(source, to);
  if (const Tensor *tensor = site.optionalOperand(2))
    std::memcpy(bias, tensor->data.get(), tensor->byteSize());
  if (site.isFloat())
    return;
  for (int64_t channel = 0; channel < window.outputChannels; ++channel) {
    multipliers[channel] = multiplierFor(
        stepOf(site.operand(0)) * stepOf(source, channel), site.result());
    auto row = source.values<int8_t>().subspan(channel * window.depth(),
                                               window.depth());
    if (inputZeroPoint != 0)
      reinterpret_cast<int32_t *>(bias)[channel] -=
          inputZeroPoint * std::accumulate(row.begin(), row.end(), 0);
  }
}

Epilogue WeightedStep::epilogueFor(const Band &band) const {
  Epilogue result = epilogue;
  result.output = band.output;
  if (residual != noTensor) {
    int64_t row = band.image * window.y.output + band.begin;
    result.residual = band.workspace.tensor<char>(residual) +
                      row * window.x.output * window.outputChannels *
                          (dot.depth == 1 ? sizeof(float) : 1);
  }
  return result;
}

std::vector<int64_t> tileWidths(const DotKernels &dot, int lanes,
                                int64_t channels) {
  int64_t needed = divideUp(channels, lanes);
  std::vector<int64_t> widths;
  for (int64_t width = std::min<int64_t>(dot.gemmVectors, needed);
       width >= std::min<int64_t>(2, needed); --width)
    widths.push_back(width);
  // A last panel of one vector loads as much as it multiplies, and three
  // vectors do not narrow to whole stores.
  auto rank = [&](int64_t width) {
    return std::tuple(width > 1 && needed % width == 1,
                      width == 3 && needed != 3, -width);
  };
  std::sort(widths.begin(), widths.end(),
            [&](int64_t a, int64_t b) { return rank(a) < rank(b); });
  return widths;
}

} // namespace tune::rt
