//===- Resize.cpp - Resizing with antialiasing ----------------------------===//
//
// Models are trained on what Pillow and torchvision give, so this rounds where
// they do: rows first, then columns, to whole levels after each.
//
//===----------------------------------------------------------------------===//

#include "Image.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tune::data {
namespace {

constexpr int fractionBits = 22;

/// The source pixels that make one pixel of the result.
struct Taps {
  int64_t first;
  std::vector<int32_t> weights;

  int64_t end() const { return first + std::ssize(weights); }
};

double weigh(Filter filter, double distance) {
  double x = std::abs(distance);
  if (filter == Filter::Bilinear)
    return std::max(1 - x, 0.0);
  // The Catmull-Rom spline.
  if (x < 1)
    return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

/// For the middle `kept` pixels of an axis that goes from `from` to `to`.
std::vector<Taps> planAxis(int64_t from, int64_t to, int64_t kept,
                           Filter filter) {
  double step = static_cast<double>(from) / to;
  double stretch = std::max(step, 1.0);
  double reach = (filter == Filter::Bilinear ? 1 : 2) * stretch;
  // An odd margin is halved to the even number, as torchvision's round() does.
  int64_t margin = std::lrint((to - kept) / 2.0);
  std::vector<Taps> plan;
  for (int64_t i = margin; i < margin + kept; ++i) {
    double centre = (i + 0.5) * step;
    int64_t first = std::max<int64_t>(std::lround(centre - reach), 0);
    int64_t end = std::min<int64_t>(std::lround(centre + reach), from);
    std::vector<double> weights;
    double total = 0;
    for (int64_t j = first; j < end; ++j)
      total +=
          weights.emplace_back(weigh(filter, (j + 0.5 - centre) / stretch));
    plan.push_back({first});
    for (double weight : weights)
      plan.back().weights.push_back(
          std::lround(std::ldexp(weight / total, fractionBits)));
  }
  return plan;
}

template <typename Level>
using Sum = std::conditional_t<sizeof(Level) == 1, int32_t, int64_t>;

template <typename Level>
Level toLevel(Sum<Level> sum) {
  return std::clamp<Sum<Level>>((sum + (1 << (fractionBits - 1))) >>
                                    fractionBits,
                                0, std::numeric_limits<Level>::max());
}

template <typename Level, int Channels>
void resizeRow(const Level *from, std::span<const Taps> plan, Level *to) {
  for (const Taps &taps : plan) {
    Sum<Level> sums[Channels] = {};
    const Level *source = from + taps.first * Channels;
    for (Sum<Level> weight : taps.weights)
      for (Sum<Level> &sum : sums)
        sum += weight * *source++;
    for (Sum<Level> sum : sums)
      *to++ = toLevel<Level>(sum);
  }
}

template <typename Level>
Image resizeAs(const Image &image, Size resized, Size crop, Filter filter) {
  std::vector<Taps> across =
      planAxis(image.size.width, resized.width, crop.width, filter);
  std::vector<Taps> down =
      planAxis(image.size.height, resized.height, crop.height, filter);

  int64_t top = down.front().first;
  Image narrow({down.back().end() - top, crop.width}, image.channels,
               sizeof(Level));
  for (int64_t y = 0; y < narrow.size.height; ++y)
    (image.channels == 1 ? resizeRow<Level, 1>
                         : resizeRow<Level, 3>)(image.row<Level>(top + y),
                                                across, narrow.row<Level>(y));

  Image result(crop, image.channels, sizeof(Level));
  std::vector<Sum<Level>> sums(crop.width * image.channels);
  for (int64_t y = 0; y < crop.height; ++y) {
    std::ranges::fill(sums, 0);
    int64_t source = down[y].first - top;
    for (Sum<Level> weight : down[y].weights) {
      const auto *row = narrow.row<Level>(source++);
      for (size_t x = 0; x < sums.size(); ++x)
        sums[x] += weight * row[x];
    }
    std::ranges::transform(sums, result.row<Level>(y), toLevel<Level>);
  }
  return result;
}

} // namespace

Image resizeAndCrop(const Image &image, Size resized, Size crop,
                    Filter filter) {
  return (image.levelBytes == 1
              ? resizeAs<uint8_t>
              : resizeAs<uint16_t>)(image, resized, crop, filter);
}

} // namespace tune::data
