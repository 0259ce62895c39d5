//===- Strips.cpp - Depthwise 3x3 and 5x5 with their sums in registers ----===//
//
// Parameters: `rows` (of a band), `staged` and `split`.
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

class StripsStep final : public WeightedStep {
public:
  StripsStep(const Site &site, const Parameters &parameters)
      : WeightedStep(site, dotFor(site), parameters, Split::Rows),
        width(stripWidth(site)),
        isStaged(readParameter(parameters, "staged", shouldStage(site),
                               mustStage(site), 1)),
        pixelBytes(inputRowBytes / window.x.input),
        phasePixels(
            divideUp(window.x.extent(window.x.output), window.x.stride)),
        // An odd number of cache lines apart, rows fall in different sets.
        rowBytes(
            roundUp(window.x.stride * phasePixels * pixelBytes, cacheLine) |
            cacheLine),
        tapWords(divideUp(window.x.taps, dot.depth)),
        padding(std::max(pixelBytes, width * wordBytes), inputZeroPoint) {
    bandRows = readParameter(parameters, "rows", stripHeightsOf(site).front(),
                             1, window.y.output);
    placeStrips();
  }

  std::string packingLayout() const override {
    std::string layout = "strips";
    for (int64_t channel : firstChannels)
      layout += concat(" ", channel);
    return layout;
  }

  size_t scratchBytes() const override {
    return isStaged ? window.y.extent(bandRows) * rowBytes : 0;
  }

private:
  int64_t stripBytes() const { return width * wordBytes; }
  int64_t patternBytes() const {
    return (2 + window.y.taps * tapWords) * stripBytes();
  }
  size_t weightBytes() const override {
    return firstChannels.size() * patternBytes();
  }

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

  void placeStrips() {
    int64_t channels = window.outputChannels, bytes = pixelBytes / channels;
    std::map<int64_t, int64_t> patterns;
    for (int64_t begin = 0, end = 1; begin < window.x.output; begin = end++) {
      while (end < window.x.output && followsOn(end))
        ++end;
      int64_t length = (end - begin) * channels;
      for (int64_t next = 0; next < length; next += width) {
        // The last strip of a run may overlap the one before it.
        int64_t at = std::min(next, length - width);
        auto [entry, isNew] =
            patterns.emplace(at % channels, patterns.size() * patternBytes());
        if (isNew)
          firstChannels.push_back(entry->first);
        StripPlace &place = places.emplace_back(
            StripPlace{.output = begin * pixelBytes + at * bytes,
                       .pattern = entry->second});
        for (int64_t tap = 0; tap < window.x.taps; ++tap) {
          int64_t offset = offsetOfTap(begin, tap);
          place.taps[tap] =
              offset + (offset == StripPlace::inPadding ? 0 : at * bytes);
        }
      }
    }
  }

  void packWeights(const Tensor &source, char *packed) const override {
    Epilogue arrays = channelArraysBefore(packed);
    int64_t taps = window.x.taps;
    for (int64_t first : firstChannels) {
      for (int element = 0; element < width; ++element) {
        int64_t channel = (first + element) % window.outputChannels;
        char *word =
            packed + wordBytes * (dot.depth == 1
                                      ? element
                                      : stripPosition(element, kernels.lanes,
                                                      dot.stripVectors));
        std::memcpy(word, arrays.bias + channel * wordBytes, wordBytes);
        std::memcpy(word + stripBytes(), arrays.multipliers + channel,
                    wordBytes);
        withElementTypes(
            dot, source, word + 2 * stripBytes(),
            [&](const auto *from, auto *to) {
              from += channel * taps * taps;
              for (int64_t row = 0; row < taps; ++row)
                for (int64_t tap = 0; tap < taps; ++tap)
                  to[(row * tapWords + tap / dot.depth) * width * dot.depth +
                     tap % dot.depth] = *from++ - source.quantization.zeroPoint;
            });
      }
      packed += patternBytes();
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
    dot.strips({.input = isStaged ? band.scratch : input,
                .rowsAbove = above,
                .inputRows = inside,
                .inputStride = isStaged ? rowBytes : inputRowBytes,
                .outputStride = outputRowBytes,
                .padding = padding.data(),
                .taps = static_cast<int>(y.taps),
                .stride = static_cast<int>(y.stride),
                .rows = band.end - band.begin,
                .places = places.data(),
                .placeCount = std::ssize(places),
                .patterns = weights,
                .stage = epilogueFor(band).stage,
                .output = band.output});
  }

  int64_t width;
  bool isStaged;
  /// Of a pixel, and of each phase of a staged row and that row.
  int64_t pixelBytes, phasePixels, rowBytes;
  int64_t tapWords;
  std::vector<char> padding;
  std::vector<StripPlace> places;
  /// The channel that each pattern starts with.
  std::vector<int64_t> firstChannels;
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
  int64_t length = x.output * channels;
  return length >= width &&
         std::min(length, std::lcm(channels, width)) <= channels + mostRepeated;
}

/// Products of two taps or one gain too little from sums in registers, unless
/// `depthwise` has rows to skip or partial vectors.
bool stripsIsPromising(const Site &site) {
  return stripsApplies(site) &&
         (dotFor(site).depth == 4 || windowOf(site).x.stride > 1 ||
          site.result().shape[3] % stripWidth(site) != 0);
}

std::vector<Parameters> stripsCandidates(const Site &site) {
  std::vector<Parameters> all;
  bool staged = shouldStage(site);
  for (int64_t rows : stripHeightsOf(site))
    all.push_back({{"rows", rows}, {"staged", staged}});
  if (!mustStage(site))
    all.emplace_back(all.front())["staged"] = !staged;
  return withSplits(site, std::move(all), Split::Rows);
}

} // namespace

std::unique_ptr<ImageStep> createStripsStep(const Site &site,
                                            const Parameters &parameters) {
  return std::make_unique<StripsStep>(site, parameters);
}

const Variant stripsVariant = {.name = "strips",
                               .applies = stripsApplies,
                               .create = createAs<StripsStep>,
                               .candidates = stripsCandidates,
                               .isPromising = stripsIsPromising};

} // namespace tune::rt
