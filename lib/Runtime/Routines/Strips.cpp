//===- Strips.cpp - Depthwise 3x3 and 5x5 with their sums in registers ----===//
//
// Parameters: `rows` (of a band) and `staged`.
//
// Read in place, a strip stays within one pixel wherever the next pixel's taps
// do not follow on: at a stride of 2, and beside the padding. With `staged`,
// which few channels need, a band is first padded into scratch memory. At a
// stride of 2 each row is then stored as its even pixels and its odd ones.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "Routines/WeightedStep.h"

#include <cstring>
#include <numeric>

namespace tune::rt {
namespace {

/// In elements.
int64_t stripWidth(const Site &site) {
  return dotFor(site).stripVectors * kernelsFor(site.target.isa).lanes;
}

bool mustStage(const Site &site) {
  return site.result().shape[3] < stripWidth(site);
}

bool isNarrow(const Site &site) {
  return site.result().shape[2] * site.result().shape[3] < stripWidth(site);
}

/// Copying costs less than leaving a fifth of the lanes idle.
bool shouldStage(const Site &site) {
  int64_t channels = site.result().shape[3];
  return mustStage(site) ||
         (windowOf(site).x.stride > 1 &&
          4 * roundUp(channels, stripWidth(site)) > 5 * channels);
}

std::vector<int64_t> stripHeightsOf(const Site &site) {
  Window window = windowOf(site);
  // Each band starts every strip anew, and reads some rows again.
  std::vector<int64_t> heights;
  for (int64_t most : {14, 4, 32})
    heights.push_back(
        divideUp(window.y.output, divideUp(window.y.output, most)));
  return heights;
}

/// A pattern of bias, multipliers and weights for each channel that a strip can
/// start with, in the order in which a long row meets them.
class StripsPacking final : public Packing {
public:
  using Packing::Packing;

  /// Which of a strip's sums belongs to an element.
  int positionOf(int element) const {
    return dot->depth == 1
               ? element
               : stripPosition(element, kernels->lanes, dot->stripVectors);
  }

  const int64_t width = dot->stripVectors * kernels->lanes;
  const int64_t tapWords = divideUp(tapColumns, dot->depth);
  const int64_t patterns = std::lcm(channels, width) / width;
  const int64_t patternBytes = (2 + tapRows * tapWords) * width * wordBytes;

private:
  size_t weightBytes() const override { return patterns * patternBytes; }

  void packWeights(const Tensor &source, char *packed) const override {
    int64_t stripBytes = width * wordBytes, depth = dot->depth;
    for (int64_t i = 0; i < patterns; ++i, packed += patternBytes) {
      for (int element = 0; element < width; ++element) {
        int64_t channel = (i * width + element) % channels;
        char *word = packed + wordBytes * positionOf(element);
        std::memcpy(word, bias + channel * wordBytes, wordBytes);
        std::memcpy(word + stripBytes, multipliers + channel, wordBytes);
        withElementTypes(
            source, word + 2 * stripBytes, [&](const auto *from, auto *to) {
              from += channel * tapRows * tapColumns;
              for (int64_t row = 0; row < tapRows; ++row)
                for (int64_t tap = 0; tap < tapColumns; ++tap)
                  to[(row * tapWords + tap / depth) * width * depth +
                     tap % depth] = *from++ - source.quantization.zeroPoint;
            });
      }
    }
  }
};

class StripsStep final : public WeightedStep {
public:
  StripsStep(const Site &site, const StripsPacking &packing,
             const Parameters &parameters)
      : WeightedStep(site, packing), width(packing.width),
        isStaged(readParameter(parameters, "staged", shouldStage(site),
                               mustStage(site), 1)),
        pixelBytes(inputRowBytes / window.x.input),
        phasePixels(
            divideUp(window.x.extent(window.x.output), window.x.stride)),
        rowBytes(oddLines(window.x.stride * phasePixels * pixelBytes)),
        padding(std::max(pixelBytes, width * wordBytes),
                packing.inputZeroPoint) {
    bandRows = readParameter(parameters, "rows", stripHeightsOf(site).front(),
                             1, window.y.output);
    scratchBytes = isStaged ? window.y.extent(bandRows) * rowBytes : 0;
    if (isNarrow(site)) {
      narrowOutput = scratchBytes + width * wordBytes;
      scratchBytes = narrowOutput + bandRows * width * wordBytes;
    }
    orderFactors(packing, site.layer().op.outputFactors());
    placeStrips(packing);
  }

private:
  /// Bytes from the start of a row that the kernel reads.
  int64_t offsetOfTap(int64_t pixel, int64_t tap) const {
    const WindowAxis &x = window.x;
    if (isStaged)
      return (tap % x.stride * phasePixels + pixel + tap / x.stride) *
             pixelBytes;
    int64_t column = x.start(pixel) + tap;
    return column >= 0 && column < x.input ? column * pixelBytes
                                           : StripPlace::inPadding;
  }

  bool followsOn(int64_t pixel) const {
    for (int64_t tap = 0; tap < window.x.taps; ++tap)
      if (int64_t before = offsetOfTap(pixel - 1, tap);
          before == StripPlace::inPadding ||
          offsetOfTap(pixel, tap) != before + pixelBytes)
        return false;
    return true;
  }

  void orderFactors(const StripsPacking &packing,
                    std::span<const float> given) {
    factors.resize(given.empty() ? 0 : packing.patterns * width);
    for (int64_t i = 0; i < std::ssize(factors); ++i)
      factors[i / width * width + packing.positionOf(i % width)] =
          given[i % given.size()];
  }

  void placeStrips(const StripsPacking &packing) {
    int64_t channels = window.outputChannels, bytes = pixelBytes / channels;
    // By the channel that they start with.
    std::vector<int64_t> patterns(channels);
    for (int64_t i = 0; i < packing.patterns; ++i)
      patterns[i * width % channels] = i * packing.patternBytes;
    for (int64_t begin = 0, end = 1; begin < window.x.output; begin = end++) {
      while (end < window.x.output && followsOn(end))
        ++end;
      int64_t length = (end - begin) * channels;
      for (int64_t next = 0; next < length; next += width) {
        // The last strip of a run may overlap the one before it.
        int64_t at = std::clamp<int64_t>(length - width, 0, next);

        StripPlace &place = places.emplace_back(
            StripPlace{.output = begin * pixelBytes + at * bytes,
                       .pattern = patterns[at % channels]});
        if (!factors.empty())
          place.factors =
              &factors[place.pattern / packing.patternBytes * width];
        for (int64_t tap = 0; tap < window.x.taps; ++tap) {
          int64_t offset = offsetOfTap(begin, tap);
          place.taps[tap] =
              offset + (offset == StripPlace::inPadding ? 0 : at * bytes);
        }
      }
    }
  }

  /// The pixels of one phase of `rows` rows, with the padding beside them.
  void stagePhase(const char *from, char *to, int64_t rows,
                  int64_t phase) const {
    const WindowAxis &x = window.x;
    auto pixelsBefore = [&](int64_t column) {
      return std::min(
          divideUp(std::max<int64_t>(column + x.padBefore - phase, 0),
                   x.stride),
          phasePixels);
    };
    int64_t begin = pixelsBefore(0), end = pixelsBefore(x.input);
    for (int64_t pixel = 0; pixel < phasePixels; ++pixel) {
      if (pixel == begin && begin < end)
        pixel = end - 1;
      else
        kernels.copyLines({padding.data(), to + pixel * pixelBytes, rows,
                           pixelBytes, 0, rowBytes});
    }
    if (begin == end)
      return;
    from += (x.start(begin) + phase) * pixelBytes;
    to += begin * pixelBytes;
    if (x.stride == 1)
      return kernels.copyLines({from, to, rows, (end - begin) * pixelBytes,
                                inputRowBytes, rowBytes});
    for (int64_t row = 0; row < rows; ++row)
      kernels.copyLines({from + row * inputRowBytes, to + row * rowBytes,
                         end - begin, pixelBytes, x.stride * pixelBytes,
                         pixelBytes});
  }

  /// A few rows at a time, so that the second phase finds them in the cache.
  void stage(const char *from, char *to, int64_t rows) const {
    int64_t piece = window.x.stride == 1 ? rows : 1 + (8 << 10) / inputRowBytes;
    for (int64_t row = 0; row < rows; row += piece)
      for (int64_t phase = 0; phase < window.x.stride; ++phase)
        stagePhase(from + row * inputRowBytes,
                   to + row * rowBytes + phase * phasePixels * pixelBytes,
                   std::min(piece, rows - row), phase);
  }

  void computeBand(const Band &band) const override {
    const WindowAxis &y = window.y;
    int64_t top = y.start(band.begin), rows = y.extent(band.end - band.begin);
    int64_t above = std::clamp<int64_t>(-top, 0, rows);
    int64_t inside = std::clamp<int64_t>(y.input - top, above, rows) - above;
    const char *input = band.input;
    if (inside > 0)
      input += (top + above - band.firstInputRow) * inputRowBytes;
    if (isStaged)
      stage(input, band.scratch, inside);
    dot.strips(
        {.input = isStaged ? band.scratch : input,
         .rowsAbove = above,
         .inputRows = inside,
         .inputStride = isStaged ? rowBytes : inputRowBytes,
         .outputStride = narrowOutput ? width * wordBytes : outputRowBytes,
         .padding = padding.data(),
         .taps = static_cast<int>(y.taps),
         .stride = static_cast<int>(y.stride),
         .rows = band.end - band.begin,
         .places = places.data(),
         .placeCount = std::ssize(places),
         .patterns = weights,
         .stage = epilogueFor(band).stage,
         .output = narrowOutput ? band.scratch + narrowOutput : band.output});
    if (narrowOutput)
      kernels.copyLines({band.scratch + narrowOutput, band.output,
                         band.end - band.begin, outputRowBytes,
                         width * wordBytes, outputRowBytes});
  }

  int64_t width;
  bool isStaged;
  /// Of a pixel, and of each phase of a staged row and that row.
  int64_t pixelBytes, phasePixels, rowBytes;
  /// Weights may be bound to rows that are narrower than a strip. Those are
  /// computed at this offset in the scratch memory.
  int64_t narrowOutput = 0;
  std::vector<char> padding;
  /// For each pattern.
  std::vector<float> factors;
  std::vector<StripPlace> places;
};

bool stripsApplies(const Site &site) {
  if (!depthwiseVariant.applies(site) || !dotFor(site).strips ||
      site.optionalOperand(3) || site.result().type != site.operand(0).type)
    return false;
  Window window = windowOf(site);
  const WindowAxis &y = window.y, &x = window.x;
  if ((x.taps != 3 && x.taps != 5) || y.taps != x.taps || x.stride > 2 ||
      y.stride != x.stride || x.dilation != 1 || y.dilation != 1)
    return false;
  // Patterns repeat the weights, which should still fit the cache.
  constexpr int64_t mostRepeated = 4096;
  int64_t channels = window.outputChannels, width = stripWidth(site);
  return std::lcm(channels, width) <= channels + mostRepeated;
}

/// Products of two taps or one gain too little from sums in registers, unless
/// `depthwise` has rows to skip or partial vectors.
bool stripsIsPromising(const Site &site) {
  return stripsApplies(site) && !isNarrow(site) &&
         (site.isFloat()
              ? !readsDepthwiseInPlace(site)
              : dotFor(site).depth == 4 || windowOf(site).x.stride > 1 ||
                    site.result().shape[3] % stripWidth(site) != 0);
}

std::vector<Parameters> stripsCandidates(const Site &site) {
  if (isNarrow(site))
    return {};
  std::vector<Parameters> all;
  bool staged = shouldStage(site);
  for (int64_t rows : stripHeightsOf(site))
    all.push_back({{"rows", rows}, {"staged", staged}});
  if (!mustStage(site))
    all.emplace_back(all.front())["staged"] = !staged;
  return all;
}

} // namespace

const Variant stripsVariant = {.name = "strips",
                               .applies = stripsApplies,
                               .format =
                                   [](const Site &site, const Parameters &) {
                                     return formatAs<StripsPacking, StripsStep>(
                                         site, dotFor(site));
                                   },
                               .parameters = {{{"rows"}, {"staged"}}},
                               .candidates = stripsCandidates,
                               .isPromising = stripsIsPromising};

} // namespace tune::rt
