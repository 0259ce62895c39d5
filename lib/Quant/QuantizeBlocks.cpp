//===- QuantizeBlocks.cpp - Float weights to blocks -----------------------===//

#include "tune/Quant/QuantizeBlocks.h"

#include "tune/Runtime/Blocks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tune::quantization {
namespace {

using Values = std::array<float, rt::blockLength>;

/// Adding this leaves no fraction. Unlike a call, it can be vectorized.
float roundWhole(float value) { return value + 0x1.8p23F - 0x1.8p23F; }

/// The steps of `values` times `factor`.
Values toSteps(const Values &values, float factor, float half) {
  Values steps;
  for (size_t i = 0; i < steps.size(); ++i)
    steps[i] =
        roundWhole(std::min(std::max(values[i] * factor, -half), half - 1));
  return steps;
}

/// In an order that vectors of any width can follow.
float sumOf(Values terms) {
  for (size_t count = terms.size() / 2; count > 0; count /= 2)
    for (size_t i = 0; i < count; ++i)
      terms[i] += terms[i + count];
  return terms[0];
}

// Below, the largest weight is -1. That side has one step more.

/// The factor that makes all of them whole, or 0.
float findGrid(const Values &values, float half) {
  for (auto count = static_cast<int>(half); count > 0; --count) {
    const auto factor = static_cast<float>(count);
    if (std::ranges::all_of(values, [&](float value) {
          const float step = value * factor;
          return std::abs(step - roundWhole(step)) < 1e-4F &&
                 step < half - 0.5F;
        }))
      return factor;
  }
  return 0;
}

float fitScale(const Values &values, const float *importance, float half) {
  // With many steps, one rounding is as good as the next.
  if (half > INT8_MAX / 2)
    return 1 / (half - 0.5F);
  float best = 1 / half, most = 0;
  for (float reach : {-1.25F, -0.9F, -0.6F, -0.3F, 0.0F, 0.35F, 0.8F}) {
    const Values steps = toSteps(values, half + reach, half);
    Values products, squares;
    for (size_t i = 0; i < steps.size(); ++i) {
      products[i] = importance[i] * steps[i] * values[i];
      squares[i] = importance[i] * steps[i] * steps[i];
    }
    // What the least-squares scale for these steps takes off the error.
    const float product = sumOf(products), scale = product / sumOf(squares);
    if (scale * product > most) {
      most = scale * product;
      best = scale;
    }
  }
  return best;
}

/// `isOnGrid` says whether to look for one, and then whether there was one.
rt::WeightBlock quantizeBlock(const float *weights, const float *importance,
                              float half, bool &isOnGrid) {
  const auto [low, high] =
      std::minmax_element(weights, weights + rt::blockLength);
  const float top = -*low >= *high ? -*low : -*high;
  rt::WeightBlock block;
  if (!std::isnormal(top / half / 2))
    return block;
  Values values;
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = weights[i] / top;
  const float grid = isOnGrid ? findGrid(values, half) : 0;
  isOnGrid = grid > 0;
  block.scale = rt::narrowBF16(
      isOnGrid ? top / grid : top * fitScale(values, importance, half));
  const Values steps =
      toSteps(values, isOnGrid ? grid : top / rt::widenBF16(block.scale), half);
  std::ranges::transform(steps, block.steps.begin(),
                         [](float step) { return static_cast<int8_t>(step); });
  return block;
}

} // namespace

rt::Tensor quantizeBlocks(const rt::Tensor &weights, int bits,
                          std::span<const float> importance) {
  const int64_t rows = weights.shape[0], depth = weights.shape[1],
                blockBytes = rt::WeightBlock::bytes(bits);
  // An input that the samples leave still may yet move.
  std::vector<float> shares(depth, 1);
  for (size_t at = 0; std::ssize(importance) == depth && at < shares.size();
       at += rt::blockLength) {
    const auto block = importance.subspan(at, rt::blockLength);
    const double mean =
        std::accumulate(block.begin(), block.end(), 0.0) / rt::blockLength;
    for (size_t i = 0; std::isnormal(mean) && i < block.size(); ++i)
      shares[at + i] = static_cast<float>(block[i] / mean + 0.01);
  }

  std::vector<uint8_t> bytes(weights.size() / rt::blockLength * blockBytes);
  const float *from = weights.values<float>().data();
  uint8_t *to = bytes.data();
  for (int64_t row = 0; row < rows; ++row) {
    bool isOnGrid = true;
    for (int64_t at = 0; at < depth;
         at += rt::blockLength, from += rt::blockLength, to += blockBytes)
      quantizeBlock(from, &shares[at], static_cast<float>(1 << (bits - 1)),
                    isOnGrid)
          .write(to, bits);
  }
  return {weights.name,
          rt::ElementType::U8,
          {rows, depth / rt::blockLength * blockBytes},
          {},
          rt::ownData(std::move(bytes))};
}

} // namespace tune::quantization
