//===- Packing.cpp - One layer's weights in a kernel's layout -------------===//

#include "Routines/Packing.h"

#include "Memory.h"
#include "tune/Runtime/Rounding.h"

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

int32_t sumOfChannel(const Tensor &weights, int64_t channel) {
  int64_t depth = weights.size() / weights.shape[0];
  auto row = weights.values<int8_t>().subspan(channel * depth, depth);
  return static_cast<int32_t>(
      sumInPieces(row, [](int16_t weight) { return weight; }) -
      depth * weights.quantization.zeroPoint);
}

Format describeWeights(const Site &site, const DotKernels &dot, int64_t vectors,
                       int64_t tile) {
  Window window = weightedWindow(site.graph, site.layer());
  return {.kernels = &kernelsFor(site.target.isa),
          .dot = &dot,
          .vectors = static_cast<int>(vectors),
          .tile = static_cast<int>(tile),
          .precision = site.layer().precision,
          .channels = window.outputChannels,
          .groups = window.groups,
          .groupInputs = window.groupInputs(),
          .tapRows = window.y.taps,
          .tapColumns = window.x.taps,
          .dilationX = window.x.dilation,
          .inputStep = stepOf(site.operand(0)),
          .resultStep = stepOf(site.result()),
          .inputZeroPoint =
              site.isFloat() ? 0 : site.operand(0).quantization.zeroPoint};
}

int64_t Packing::arrayBytes() const {
  return roundUp((channels + 2 * kernels->lanes) *
                     elementSize(infoOf(precision).bias),
                 cacheLine);
}

Digits Packing::digits() const {
  return {precision == Precision::QInt16 ? 2 : 1,
          static_cast<int64_t>(weightBytes())};
}

char *Packing::packPanel(const Tensor &source, int64_t first, int64_t count,
                         int64_t length, char *to) const {
  int64_t words = divideUp(length, dot->depth);
  PackArgs args = {.from = static_cast<const char *>(source.data.get()) +
                           first * elementSize(source.type),
                   .channels = count,
                   .length = length,
                   .stride = depth(),
                   .depth = dot->depth,
                   .zeroPoint = source.quantization.zeroPoint,
                   .to = to};
  // Pairs of i16 are whole words already, and move as f32 does.
  std::vector<char> pairs;
  if (source.type == ElementType::I16) {
    pairs.resize(count * words * wordBytes);
    kernels->copyLines({args.from, pairs.data(), count, 2 * length, 2 * depth(),
                        words * wordBytes});
    args = {.from = pairs.data(),
            .channels = count,
            .length = words,
            .stride = words,
            .depth = 1,
            .to = to};
  }
  kernels->packLines(args);
  if (dot->arrangeRun)
    dot->arrangeRun(to, words, divideUp(count, kernels->lanes));
  return to + roundUp(count, kernels->lanes) * words * wordBytes;
}

void Packing::pack(const Tensor &source, const Tensor &sourceBias, char *to) {
  const PrecisionInfo &info = infoOf(precision);
  if (sourceBias.data && info.isWide())
    std::ranges::copy(sourceBias.values<int64_t>(),
                      reinterpret_cast<double *>(to));
  else if (sourceBias.data)
    std::memcpy(arrays() == 3 ? to + 2 * arrayBytes() : to,
                sourceBias.data.get(), sourceBias.byteSize());
  auto *factors = reinterpret_cast<float *>(to + arrayBytes());
  uint32_t zeroPoint = info.isStatic() ? inputZeroPoint - dot->inputOffset
                                       : info.scaling == Scaling::PerRow;
  for (int64_t i = 0;
       i < channels && precision != Precision::F32 && info.blockBits == 0;
       ++i) {
    factors[i] = static_cast<float>(inputStep * stepOf(source, i) / resultStep);
    if (zeroPoint != 0)
      reinterpret_cast<uint32_t *>(to)[i] -=
          zeroPoint * sumOfChannel(source, i);
  }
  bias = to;
  multipliers = factors;
  floatBias = reinterpret_cast<float *>(to + 2 * arrayBytes());
  weights = to += arrays() * arrayBytes();
  if (digits().count == 1)
    return packWeights(source, to);
  packWeights(digitOf(source, 0), to);
  packWeights(digitOf(source, 1), to + weightBytes());
}

} // namespace tune::rt
