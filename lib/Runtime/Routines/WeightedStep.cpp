//===- WeightedStep.cpp - What all fast conv routines share ---------------===//

#include "Routines/WeightedStep.h"

#include "Memory.h"
#include "Routines/Requantize.h"

#include <algorithm>
#include <cstring>

namespace tune::rt {

/// The low or high digits of i16 weights, as i8 less a zero point.
static Tensor digitOf(const Tensor &weights, int digit) {
  std::vector<int8_t> digits;
  digits.reserve(weights.size());
  for (int16_t weight : weights.values<int16_t>())
    digits.push_back(
        static_cast<int8_t>(digit == 0 ? (weight & 255) - 128 : weight >> 8));
  return {.type = ElementType::I8,
          .shape = weights.shape,
          .quantization = {.zeroPoint = digit == 0 ? -128 : 0},
          .data = ownData(std::move(digits))};
}

char *packPanel(const KernelTable &kernels, const DotKernels &dot,
                const Tensor &weights, int64_t first, int64_t channels,
                int64_t length, char *to) {
  kernels.packLines({.from = static_cast<const char *>(weights.data.get()) +
                             first * elementSize(weights.type),
                     .channels = channels,
                     .length = length,
                     .stride = weights.size() / weights.shape[0],
                     .depth = dot.depth,
                     .zeroPoint = weights.quantization.zeroPoint,
                     .to = to});
  int64_t words = divideUp(length, dot.depth);
  if (dot.arrangeRun)
    dot.arrangeRun(to, words, divideUp(channels, kernels.lanes));
  return to + roundUp(channels, kernels.lanes) * words * wordBytes;
}

int32_t sumOfChannel(const Tensor &weights, int64_t channel) {
  int64_t depth = weights.size() / weights.shape[0];
  auto row = weights.values<int8_t>().subspan(channel * depth, depth);
  return static_cast<int32_t>(
      sumInPieces(row, [](int16_t weight) { return weight; }) -
      depth * weights.quantization.zeroPoint);
}

WeightedStep::WeightedStep(const Site &site, const DotKernels &dot,
                           const Parameters &parameters, Split mostSplit)
    : ImageStep(site, windowOf(site), parameters, mostSplit),
      kernels(kernelsFor(site.target.isa)), dot(dot),
      vectorBytes(kernels.lanes * wordBytes),
      inputZeroPoint(site.isFloat() ? 0
                                    : site.operand(0).quantization.zeroPoint),
      epilogue{.stage = outputStageOf(site), .channels = window.outputChannels},
      residual(site.layer().inputs[3]), precision(site.layer().precision) {
  if (const Tensor *tensor = site.optionalOperand(3)) {
    epilogue.residualMultiplier = multiplierFor(stepOf(*tensor), site.result());
    epilogue.residualZeroPoint = tensor->quantization.zeroPoint;
  }
}

int64_t WeightedStep::channelArrayBytes() const {
  return roundUp((window.outputChannels + kernels.lanes) *
                     elementSize(infoOf(precision).bias),
                 cacheLine);
}

Digits WeightedStep::digits() const {
  return {infoOf(precision).weights == ElementType::I16 ? 2 : 1,
          static_cast<int64_t>(weightBytes())};
}

size_t WeightedStep::packedBytes() const {
  return 2 * channelArrayBytes() + digits().count * weightBytes();
}

Epilogue WeightedStep::channelArraysBefore(const char *packedWeights) const {
  Epilogue result = epilogue;
  result.bias = packedWeights - 2 * channelArrayBytes();
  result.multipliers =
      reinterpret_cast<const float *>(packedWeights - channelArrayBytes());
  return result;
}

void WeightedStep::attach(const std::byte *packed) {
  weights = reinterpret_cast<const char *>(packed) + 2 * channelArrayBytes();
  epilogue = channelArraysBefore(weights);
}

void WeightedStep::pack(const Site &site, std::byte *packed) const {
  auto *bias = reinterpret_cast<char *>(packed);
  auto *multipliers = reinterpret_cast<float *>(bias + channelArrayBytes());
  const Tensor &source = site.operand(1);
  if (const Tensor *tensor = site.optionalOperand(2); tensor && site.isWide())
    std::ranges::copy(tensor->values<int64_t>(),
                      reinterpret_cast<double *>(bias));
  else if (tensor)
    std::memcpy(bias, tensor->data.get(), tensor->byteSize());
  for (int64_t channel = 0; channel < window.outputChannels && !site.isFloat();
       ++channel) {
    multipliers[channel] = multiplierFor(
        stepOf(site.operand(0)) * stepOf(source, channel), site.result());
    if (uint32_t zeroPoint = inputZeroPoint - dot.inputOffset)
      reinterpret_cast<uint32_t *>(bias)[channel] -=
          zeroPoint * sumOfChannel(source, channel);
  }
  char *to = bias + 2 * channelArrayBytes();
  if (source.type == ElementType::I16) {
    packWeights(digitOf(source, 0), to);
    packWeights(digitOf(source, 1), to + weightBytes());
  } else {
    packWeights(source, to);
  }
}

bool WeightedStep::spreadResults(int64_t stride) {
  // A residual is laid out like the result, and partial vectors would lose more
  // than the copy costs.
  if (residual != noTensor || window.groupOutputs() % kernels.lanes != 0)
    return false;
  outputRowBytes = outputRowBytes / window.outputChannels * stride;
  epilogue.channels = stride;
  return true;
}

Epilogue WeightedStep::epilogueFor(const Band &band) const {
  Epilogue result = epilogue;
  result.output = band.output;
  if (residual != noTensor) {
    int64_t row = band.image * window.y.output + band.begin;
    result.residual = band.workspace.tensor<char>(residual) +
                      row * window.x.output * window.outputChannels *
                          elementSize(activationType(precision));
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

std::vector<Parameters> combine(const std::vector<int64_t> &widths,
                                const std::vector<int64_t> &heights) {
  std::vector<Parameters> all;
  for (int64_t vectors : widths)
    for (int64_t rows : heights)
      all.push_back({{"vectors", vectors}, {"rows", rows}});
  return all;
}

} // namespace tune::rt
