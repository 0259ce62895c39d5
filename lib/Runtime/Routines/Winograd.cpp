//===- Winograd.cpp - 3x3 conv with fewer multiplications -----------------===//
//
// Parameters: `tile` (2 or 4 outputs square, for 2.25 or 4 times fewer products
// on 1.8 or 4 times the weights), `vectors` and `rows`. Integer layers
// multiply as i16 and give the same bits as the direct routine.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "Routines/Staging.h"
#include "Routines/WeightedStep.h"

#include <array>

namespace tune::rt {
namespace {

/// The weight transform of one axis, times 2 or 24 to make it whole.
template <int Tile, typename T>
std::array<T, Tile + 2> transformWeights(T a, T b, T c) {
  if constexpr (Tile == 2)
    return {2 * a, a + b + c, a - b + c, 2 * c};
  else
    return {6 * a,
            -4 * (a + b + c),
            -4 * (a - b + c),
            a + 2 * b + 4 * c,
            a - 2 * b + 4 * c,
            6 * c};
}

/// The largest tile whose scaled integer sums fit 32 bits, or 0.
int64_t largestTile(const Site &site) {
  const Tensor &weights = site.operand(1);
  // Weights that are gone have been packed, for a tile that fits.
  if (site.isFloat() || !weights.isConstant())
    return 4;
  int64_t depth = weights.size() / weights.shape[0], most = depth * 128;
  constexpr int64_t limit = INT32_MAX / 255;
  if (most * 64 > limit) {
    most = 0;
    for (int64_t channel = 0; channel < weights.shape[0]; ++channel) {
      // The verifier has seen that these fit.
      int32_t positive = sumInPieces(
          weights.values<int8_t>().subspan(channel * depth, depth),
          [](int16_t weight) { return std::max<int16_t>(weight, 0); });
      int32_t negative = positive - sumOfChannel(weights, channel);
      most = std::max<int64_t>({most, positive, negative});
    }
  }
  return most * 64 <= limit ? 4 : most * 4 <= limit ? 2 : 0;
}

int64_t tileCount(const Window &window, int64_t tile) {
  return divideUp(window.y.output, tile) * divideUp(window.x.output, tile);
}

/// Larger tiles have more weights, and need enough tiles to reuse them on.
int64_t defaultTile(const Window &window) {
  return tileCount(window, 4) >= 16 ? 4 : 2;
}

std::vector<int64_t> widthsOf(const Site &site, int64_t tile) {
  Window window = windowOf(site);
  return tileWidths(site, exactDot(site), window.outputChannels,
                    window.batch * divideUp(window.y.output, tile));
}

std::vector<int64_t> heightsOf(const Site &site, int64_t tile) {
  Window window = windowOf(site);
  int64_t columns = divideUp(window.x.output, tile);
  // Every band reads all the weights, so it needs a few register tiles at
  // least.
  std::vector<int64_t> heights;
  for (int64_t tiles : {28, 12, 64}) {
    int64_t rows = divideUp(window.y.output, tile);
    int64_t bands = divideUp(rows, divideUp(tiles, columns));
    heights.push_back(divideUp(rows, bands) * tile);
  }
  return heights;
}

class WinogradPacking final : public Packing {
public:
  using Packing::Packing;

  /// Places in a transformed tile, and words of input channels.
  const int64_t places = (tile + 2) * (tile + 2);
  const int64_t words = divideUp(groupInputs, dot->depth);
  /// The weights of one vector of channels.
  const int64_t columnBytes = places * words * vectorBytes();

private:
  size_t weightBytes() const override {
    return divideUp(channels, kernels->lanes) * columnBytes;
  }

  /// One panel, as [place][word][vector][lane]; a place is column, then row.
  /// `taps` is the same, with a place for each tap.
  template <int Tile, typename T>
  void transformPanel(const T *taps, T *to, int64_t count) const {
    constexpr int64_t size = Tile + 2;
    constexpr T scale = std::is_integral_v<T> ? 1
                        : Tile == 2           ? 1.0 / 4
                                              : 1.0 / 576;
    int64_t placeStride =
        words * roundUp(count, kernels->lanes) * wordBytes / sizeof(T);
    constexpr int64_t piece = 256;
    T half[3 * size * piece];
    for (int64_t at = 0; at < placeStride; at += piece) {
      int64_t length = std::min(piece, placeStride - at);
      for (int64_t row = 0; row < 3; ++row)
        transformLines<Tile, T>(taps + row * 3 * placeStride + at, placeStride,
                                length, half + row * piece, 3 * piece, 1);
      for (int64_t column = 0; column < size; ++column)
        transformLines<Tile>(half + column * 3 * piece, piece, length,
                             to + column * size * placeStride + at, placeStride,
                             scale);
    }
  }

  /// Three lines of `length` to Tile + 2 lines.
  template <int Tile, typename T>
  [[gnu::noinline]] static void
  transformLines(const T *__restrict from, int64_t fromStride, int64_t length,
                 T *__restrict to, int64_t toStride, T scale) {
    for (int place = 0; place < Tile + 2; ++place) {
      using Wide = decltype(T() * 1);
      T a = transformWeights<Tile, Wide>(1, 0, 0)[place];
      T b = transformWeights<Tile, Wide>(0, 1, 0)[place];
      T c = transformWeights<Tile, Wide>(0, 0, 1)[place];
      for (int64_t i = 0; i < length; ++i) {
        T sum = a * from[i] + b * from[fromStride + i] +
                c * from[2 * fromStride + i];
        to[place * toStride + i] = std::is_integral_v<T> ? sum : sum * scale;
      }
    }
  }

  template <typename T>
  void packWeightsAs(const Tensor &source, char *packed) const {
    std::vector<T> taps(9 * words * panelWidth() * wordBytes / sizeof(T));
    for (int64_t first = 0; first < channels; first += panelWidth()) {
      int64_t count = std::min(panelWidth(), channels - first);
      auto *end = reinterpret_cast<char *>(taps.data());
      for (int64_t at = 0; at < depth(); at += groupInputs)
        end = packPanel(source, first * depth() + at, count, groupInputs, end);
      auto *panel =
          reinterpret_cast<T *>(packed + first / kernels->lanes * columnBytes);
      if (tile == 2)
        transformPanel<2>(taps.data(), panel, count);
      else
        transformPanel<4>(taps.data(), panel, count);
    }
  }

  void packWeights(const Tensor &source, char *packed) const override {
    if (dot->depth == 1)
      packWeightsAs<float>(source, packed);
    else
      packWeightsAs<int16_t>(source, packed);
  }
};

class WinogradStep final : public WeightedStep {
public:
  WinogradStep(const Site &site, const WinogradPacking &packing,
               const Parameters &parameters)
      : WeightedStep(site, packing), packing(packing), tile(packing.tile),
        columns(divideUp(window.x.output, tile)),
        staging(window, columns * tile, kernels, dot.depth, site.operand(0)) {
    rowQuantum = tile;
    bandRows =
        roundUp(readParameter(parameters, "rows", heightsOf(site, tile).front(),
                              1, window.y.output),
                tile);
    panelCount = divideUp(window.outputChannels, packing.panelWidth());
    int64_t count = bandRows / tile * columns;
    rowStride = roundUp(packing.words * wordBytes, packing.vectorBytes());
    matrixStride = oddLines(count * rowStride);
    sumStride = oddLines(count * packing.panelWidth() * wordBytes);
    // The sums of a panel take the place of the staged input.
    matricesOffset =
        std::max(staging.bytesFor(bandRows), packing.places * sumStride);
    scratchBytes = matricesOffset + packing.places * matrixStride;
  }

  bool spreadPixels(int64_t stride) override { return spreadResults(stride); }

private:
  void computeBand(const Band &band) const override {
    int64_t height = band.end - band.begin, width = packing.panelWidth();
    WinogradTiles grid = {tile, divideUp(height, tile), columns};
    char *matrices = band.scratch + matricesOffset;
    if (!band.isStaged) {
      staging.stage(band, grid.rows * tile);
      dot.winogradInput({grid, band.scratch, staging.rowBytes,
                         window.inputChannels, matrices, matrixStride,
                         rowStride});
    }

    Epilogue epilogue = epilogueFor(band);
    for (int64_t panel = band.panels.begin; panel < band.panels.end; ++panel) {
      int64_t channels = std::min(width, window.outputChannels - panel * width);
      dot.batchGemm(
          {.input = matrices,
           .inputStride = matrixStride,
           .rowStride = rowStride,
           .count = packing.places,
           .rows = grid.rows * columns,
           .words = packing.words,
           .weights = weights + panel * packing.vectors * packing.columnBytes,
           .vectors = static_cast<int>(divideUp(channels, kernels.lanes)),
           .sums = band.scratch,
           .sumStride = sumStride});
      dot.winogradOutput({grid, band.scratch, sumStride, panel * width,
                          channels, height, window.x.output, epilogue});
    }
  }

  const WinogradPacking &packing;
  int tile;
  /// Tiles in a row.
  int64_t columns;
  Staging staging;
  int64_t rowStride, matrixStride, sumStride, matricesOffset;
};

Format winogradFormat(const Site &site, const Parameters &parameters) {
  const DotKernels &dot = exactDot(site);
  int64_t tile = readParameter(parameters, "tile", defaultTile(windowOf(site)),
                               2, largestTile(site)) /
                 2 * 2;
  return formatAs<WinogradPacking, WinogradStep>(
      site, dot,
      readParameter(parameters, "vectors", widthsOf(site, tile).front(), 1,
                    dot.gemmVectors),
      tile);
}

bool winogradApplies(const Site &site) {
  if (!hasWeights(site) || site.isWide() ||
      site.operand(1).quantization.zeroPoint != 0)
    return false;
  Window window = windowOf(site);
  for (const WindowAxis &axis : {window.y, window.x})
    if (axis.taps != 3 || axis.stride != 1 || axis.dilation != 1)
      return false;
  // With few channels, the transforms cost more than the products save.
  return window.groups == 1 && window.inputChannels >= 8 &&
         largestTile(site) > 0;
}

bool winogradIsPromising(const Site &site) {
  if (!hasWeights(site) ||
      &exactDot(site) !=
          &dotKernelsFor(site.target.isa, site.layer().precision))
    return false;
  Window window = windowOf(site);
  return std::min(window.inputChannels, window.outputChannels) >= 32 &&
         tileCount(window, 2) >= 16;
}

std::vector<Parameters> winogradCandidates(const Site &site) {
  Window window = windowOf(site);
  int64_t largest = largestTile(site);
  int64_t first = std::min(defaultTile(window), largest);
  std::vector<Parameters> all;
  for (int64_t tile : {first, 6 - first}) {
    if (tile > largest || (tile == 4 && tileCount(window, 4) <= 4))
      continue;
    for (int64_t vectors : widthsOf(site, tile))
      for (int64_t rows : heightsOf(site, tile))
        all.push_back({{"tile", tile}, {"vectors", vectors}, {"rows", rows}});
  }
  return all;
}

} // namespace

const Variant winogradVariant = {
    .name = "winograd",
    .applies = winogradApplies,
    .format = winogradFormat,
    .parameters = {{{"tile", true}, {"vectors", true}, {"rows"}}},
    .mostSplit = Split::Channels,
    .candidates = winogradCandidates,
    .isPromising = winogradIsPromising};

} // namespace tune::rt
