//===- Direct.cpp - Conv and matmul as one matrix product -----------------===//
//
// Parameters: `vectors` (the width of the register tile) and `rows` (of a band,
// over which each panel of weights is reused).
//
// The `pairs` variant multiplies bytes where `direct` has to widen them to i16;
// PairExcess.h says how it stays exact. `scaled` is `direct` for rows that are
// scaled to integers as they are read.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "Routines/PairExcess.h"
#include "Routines/RowScaler.h"
#include "Routines/Staging.h"
#include "Routines/WeightedStep.h"

namespace tune::rt {
namespace {

/// In a larger image, too few pixels meet the padding for skipping it to pay.
constexpr int64_t mostPixelsToSkip = 1024;

const DotKernels &pairsDot(const Site &site) {
  return kernelsFor(site.target.isa).pairs;
}

std::vector<int64_t> widthsOf(const Site &site, const DotKernels &dot) {
  Window window = windowOf(site);
  return tileWidths(site, dot, window.groupOutputs(),
                    window.batch * window.y.output * window.groups);
}

std::vector<int64_t> heightsOf(const Site &site, const DotKernels &dot) {
  Window window = windowOf(site);
  // A band's input is read for every panel, and its output lines fill slowly.
  int64_t inputBytes = window.x.output * window.inputChannels * wordBytes /
                       dot.depth * std::min(window.y.taps, window.y.stride) *
                       std::min(window.x.taps, window.x.stride);
  if (site.precision().scaling == Scaling::PerRow)
    inputBytes = window.x.output * window.depth() * wordBytes / dot.depth;
  return bandHeights(window.y.output, inputBytes + window.x.output * cacheLine);
}

/// Integer groups that are narrower than a vector share one, with zeros for
/// each other's inputs. In floats those would pass on a NaN.
void mergeNarrowGroups(Format &format) {
  if (format.precision == Precision::F32)
    return;
  int64_t merged = format.kernels->lanes / (format.channels / format.groups);
  while (merged > 1 && format.groups % merged != 0)
    --merged;
  format.groups /= std::max<int64_t>(merged, 1);
  format.groupInputs *= std::max<int64_t>(merged, 1);
}

/// The weights of those merged groups.
Tensor spreadOverGroups(Tensor weights, const Format &format) {
  const int64_t merged = format.groupInputs / weights.shape.back();
  if (merged == 1)
    return weights;
  const int64_t bytes = weights.shape.back() * elementSize(weights.type),
                taps = format.tapRows * format.tapColumns,
                outputs = format.channels / format.groups / merged;
  std::vector<char> spread(weights.byteSize() * merged,
                           static_cast<char>(weights.quantization.zeroPoint));
  for (int64_t i = 0; i < format.channels * taps; ++i)
    std::copy_n(static_cast<const char *>(weights.data.get()) + i * bytes,
                bytes,
                &spread[(i * merged + i / taps / outputs % merged) * bytes]);
  weights.shape.back() *= merged;
  weights.data = ownData(std::move(spread));
  return weights;
}

/// For each group, panels of [run][word][vector][lane]. A run is the taps of a
/// kernel row, one tap if something lies between them, or a whole window that
/// is scaled. The extra steps of `pairs` follow.
class DirectPacking final : public Packing {
public:
  DirectPacking(const Format &format, const Tensor &source)
      : Packing(format, source),
        runTaps(infoOf(precision).scaling == Scaling::PerRow
                    ? tapRows * tapColumns
                : groups == 1 && dilationX == 1 ? tapColumns
                                                : 1),
        runs(tapRows * tapColumns / runTaps), runLength(runTaps * groupInputs),
        runWords(divideUp(runLength, dot->depth)),
        columnBytes(runs * runWords * vectorBytes()),
        groupBytes(divideUp(channels / groups, kernels->lanes) * columnBytes) {
    if (dot == &kernels->pairs)
      chooseExcess(spreadOverGroups(source, format));
  }

  int64_t excessOffset() const { return groups * groupBytes; }
  /// With one run, the extra steps' offsets follow their weights. Else they
  /// depend on the image's width.
  int64_t tableOffset() const {
    return excessOffset() + std::ssize(excessPairs) / 2 * vectorBytes();
  }
  void writeOffsets(const int64_t *runOffsets, int64_t *to) const {
    // The second of a step is the upper half of the word that is read.
    for (int64_t i = 0; i < std::ssize(excessPairs); ++i)
      to[i] = runOffsets[excessPairs[i] / 2 / runWords] +
              excessPairs[i] % (2 * runWords) * 2 - i % 2 * 2;
  }

  const int64_t runTaps, runs, runLength, runWords;
  /// The weights of one vector of channels, and of one group.
  const int64_t columnBytes, groupBytes;
  /// Empty, but for `pairs`: where the extra steps start, as in ExcessSteps,
  /// and the pairs that they cover.
  std::vector<int64_t> excessStarts;
  std::vector<int32_t> excessPairs;
  bool joinsWords = false;

private:
  size_t weightBytes() const override {
    return tableOffset() +
           (runs == 1 ? excessPairs.size() * sizeof(int64_t) : 0);
  }

  /// Joins words unless the extra steps that this adds cost more than it saves.
  void chooseExcess(const Tensor &source) {
    // Joining ten words saves the time of one extra step.
    const int64_t affordable =
        groups * groupBytes / vectorBytes() / runWords * (runWords & ~1) / 10;
    joinsWords = findExcess(source, true);
    const int64_t steps = excessStarts.back();
    if (joinsWords && 2 * steps < affordable)
      return;
    findExcess(source, false);
    joinsWords = joinsWords && steps - excessStarts.back() < affordable &&
                 findExcess(source, true);
  }

  /// False if no extra steps would make it exact.
  bool findExcess(const Tensor &source, bool joins) {
    int64_t count = channels / groups;
    excessStarts = {0};
    excessPairs.clear();
    for (int64_t channel = 0; channel < channels;) {
      int64_t width =
          std::min<int64_t>(kernels->lanes, count - channel % count);
      const auto pairs =
          findExcessPairs(&source.values<int8_t>()[channel * depth()], width,
                          runs, runLength, joins);
      if (!pairs)
        return false;
      std::ranges::copy(*pairs, std::back_inserter(excessPairs));
      excessStarts.push_back(std::ssize(excessPairs) / 2);
      channel += width;
    }
    excessPairs.shrink_to_fit();
    return true;
  }

  /// Takes the excess out of a packed panel of `width` vectors.
  void packExcess(char *packed, char *panel, int64_t width) const {
    const int64_t *starts = &excessStarts[(panel - packed) / columnBytes];
    for (int64_t v = 0; v < width; ++v)
      for (int64_t i = 2 * starts[v]; i < 2 * starts[v + 1]; ++i)
        moveExcess(reinterpret_cast<int8_t *>(panel) +
                       (excessPairs[i] / 2 * width + v) * vectorBytes() +
                       excessPairs[i] % 2 * 2,
                   reinterpret_cast<int8_t *>(packed) + excessOffset() +
                       i / 2 * vectorBytes() + i % 2 * 2,
                   kernels->lanes);
  }

  void packWeights(const Tensor &given, char *packed) const override {
    const Tensor source = spreadOverGroups(given, *this);
    int64_t count = channels / groups;
    for (int64_t group = 0; group < groups; ++group) {
      for (int64_t first = 0; first < count; first += panelWidth()) {
        char *panel =
            packed + group * groupBytes + first / kernels->lanes * columnBytes;
        int64_t width = std::min(panelWidth(), count - first);
        char *to = panel;
        for (int64_t at = 0; at < depth(); at += runLength)
          to = packPanel(source, (group * count + first) * depth() + at, width,
                         runLength, to);
        if (!excessPairs.empty())
          packExcess(packed, panel, divideUp(width, kernels->lanes));
      }
    }
    if (int64_t start = 0; runs == 1)
      writeOffsets(&start, reinterpret_cast<int64_t *>(packed + tableOffset()));
  }
};

class DirectStep final : public WeightedStep {
public:
  DirectStep(const Site &site, const DirectPacking &packing,
             const Parameters &parameters)
      : WeightedStep(site, packing), packing(packing),
        staging(window, window.x.output, kernels, dot.depth, site.operand(0)),
        groupPanels(
            divideUp(packing.channels / packing.groups, packing.panelWidth())) {
    const WindowAxis &y = window.y, &x = window.x;
    bandRows = readParameter(parameters, "rows", heightsOf(site, dot).front(),
                             1, y.output);
    panelCount = packing.groups * groupPanels;
    // A run's last word may reach past the input's end, but not past the slack.
    readsInPlace = staging.elementBytes == elementSize(site.operand(0).type) &&
                   packing.runLength % dot.depth == 0 && !y.readsPadding() &&
                   !x.readsPadding();
    scratchBytes = readsInPlace ? 0 : staging.bytesFor(bandRows);

    if (site.precision().scaling == Scaling::PerRow) {
      scaler.emplace(site, packing, bandRows);
      readsInPlace = false;
      scratchBytes = scaler->scratchBytes;
      runOffsets = {0};
      for (int64_t i = 0; i < bandRows * x.output; ++i)
        pixelOffsets.push_back(i * scaler->pixelBytes);
    } else {
      findOffsets();
    }
    if (!scaler && y.readsPadding() &&
        packing.inputZeroPoint == dot.inputOffset && !site.isWide() &&
        y.output * x.output <= mostPixelsToSkip)
      findUsedRuns();
    if (packing.runs > 1) {
      excessOffsets.resize(packing.excessPairs.size());
      packing.writeOffsets(runOffsets.data(), excessOffsets.data());
    }
  }

  bool spreadPixels(int64_t stride) override { return spreadResults(stride); }

private:
  void findOffsets() {
    const WindowAxis &y = window.y, &x = window.x;
    const int64_t pixelBytes = staging.pixelBytes;
    const int64_t rowBytes = readsInPlace ? inputRowBytes : staging.rowBytes;
    for (int64_t i = 0; i < y.taps; ++i)
      for (int64_t j = 0; j < x.taps; j += packing.runTaps)
        runOffsets.push_back(i * y.dilation * rowBytes +
                             j * x.dilation * pixelBytes);
    int64_t strideY = readsInPlace ? y.stride : staging.strideY;
    int64_t strideX = readsInPlace ? x.stride : staging.strideX;
    for (int64_t i = 0; i < bandRows; ++i)
      for (int64_t j = 0; j < x.output; ++j)
        pixelOffsets.push_back(i * strideY * rowBytes +
                               j * strideX * pixelBytes);
  }

  /// Leaves out the kernel rows that lie in the padding, but for one at least.
  void findUsedRuns() {
    const WindowAxis &y = window.y;
    int64_t rowRuns = std::ssize(runOffsets) / y.taps;
    for (int64_t row = 0; row < y.output; ++row) {
      auto tapsBefore = [&](int64_t limit, int64_t least, int64_t most) {
        int64_t distance = std::max<int64_t>(limit - y.start(row), 0);
        return static_cast<int32_t>(
            std::clamp(divideUp(distance, y.dilation), least, most));
      };
      int32_t begin = tapsBefore(0, 0, y.taps - 1);
      int32_t end = tapsBefore(y.input, begin + 1, y.taps);
      usedRuns.insert(usedRuns.end(), window.x.output,
                      {static_cast<int32_t>(begin * rowRuns),
                       static_cast<int32_t>(end * rowRuns)});
    }
  }

  void computeBand(const Band &band) const override {
    const int64_t pixels = (band.end - band.begin) * window.x.output;
    const char *input = band.scratch;
    if (readsInPlace)
      input = band.input +
              (window.y.start(band.begin) - band.firstInputRow) * inputRowBytes;
    else if (!band.isStaged && scaler)
      scaler->stage(band);
    else if (!band.isStaged)
      staging.stage(band, band.end - band.begin);

    GemmArgs args = {.pixelOffsets = pixelOffsets.data(),
                     .runOffsets = runOffsets.data(),
                     .pixels = pixels,
                     .runs = packing.runs,
                     .runWords = packing.runWords,
                     .usedRuns = usedRuns.empty()
                                     ? nullptr
                                     : &usedRuns[band.begin * window.x.output],
                     .vectors = packing.vectors,
                     .digits = digits,
                     .epilogue = epilogueFor(band)};
    if (scaler)
      scaler->addScales(band, args.epilogue);
    else
      args.epilogue.rowScales = staging.scalesOf(band);
    int64_t count = packing.channels / packing.groups,
            width = packing.panelWidth();
    for (int64_t panel = band.panels.begin; panel < band.panels.end;) {
      int64_t group = panel / groupPanels, first = panel % groupPanels * width;
      panel = std::min((group + 1) * groupPanels, band.panels.end);
      args.input = input + group * packing.groupInputs * staging.elementBytes;
      args.weights = weights + group * packing.groupBytes +
                     first / kernels.lanes * packing.columnBytes;
      args.firstChannel = group * count + first;
      args.channels =
          std::min((panel - group * groupPanels) * width, count) - first;
      if (!packing.excessStarts.empty())
        args.excess = {&packing.excessStarts[(args.weights - weights) /
                                             packing.columnBytes],
                       packing.runs > 1 ? excessOffsets.data()
                                        : reinterpret_cast<const int64_t *>(
                                              weights + packing.tableOffset()),
                       weights + packing.excessOffset(), packing.joinsWords};
      dot.gemm(args);
    }
  }

  const DirectPacking &packing;
  Staging staging;
  std::optional<RowScaler> scaler;
  int64_t groupPanels;
  bool readsInPlace;
  std::vector<int64_t> runOffsets, pixelOffsets, excessOffsets;
  /// Empty, or one for each pixel of an image.
  std::vector<RunRange> usedRuns;
};

using DotOf = const DotKernels &(*)(const Site &);

template <DotOf Dot>
Format directFormat(const Site &site, const Parameters &parameters) {
  const DotKernels &dot = Dot(site);
  Format format = formatAs<DirectPacking, DirectStep>(
      site, dot,
      readParameter(parameters, "vectors", widthsOf(site, dot).front(), 1,
                    dot.gemmVectors));
  mergeNarrowGroups(format);
  return format;
}

bool pairsApply(const Site &site);

template <DotOf Dot>
std::vector<Parameters> directCandidates(const Site &site) {
  // Narrow weights gain nothing from being widened.
  if (site.precision().isNarrow && pairsApply(site) && Dot != pairsDot)
    return {};
  return combine(widthsOf(site, Dot(site)), heightsOf(site, Dot(site)));
}

bool directApplies(const Site &site) {
  return hasWeights(site) && !depthwiseVariant.applies(site);
}

bool scaledApplies(const Site &site) {
  return site.layer().op.info().hasWeights() && site.precision().scalesRows() &&
         site.precision().blockBits == 0;
}

bool pairsApply(const Site &site) {
  return site.precision().factors == ElementType::U8 && pairsDot(site).gemm &&
         (directApplies(site) || scaledApplies(site)) &&
         site.operand(1).quantization.zeroPoint == 0;
}

/// Each channel has a few large weights, so long sums have the least excess. A
/// rotation evens the weights out. Weights of 7 bits have hardly any.
bool pairsArePromising(const Site &site) {
  return pairsApply(site) && (site.precision().isNarrow ||
                              (windowOf(site).depth() >= 256 &&
                               site.layer().op.inputTransform().rotation == 1));
}

} // namespace

const Variant directVariant = {.name = "direct",
                               .applies = directApplies,
                               .format = directFormat<dotFor>,
                               .parameters = {{{"vectors", true}, {"rows"}}},
                               .mostSplit = Split::Channels,
                               .candidates = directCandidates<dotFor>};

const Variant scaledVariant = {.name = "scaled",
                               .applies = scaledApplies,
                               .format = directFormat<dotFor>,
                               .parameters = {{{"vectors", true}, {"rows"}}},
                               .mostSplit = Split::Channels,
                               .candidates = directCandidates<dotFor>};

const Variant pairsVariant = {.name = "pairs",
                              .applies = pairsApply,
                              .format = directFormat<pairsDot>,
                              .parameters = {{{"vectors", true}, {"rows"}}},
                              .mostSplit = Split::Channels,
                              .candidates = directCandidates<pairsDot>,
                              .isPromising = pairsArePromising};

} // namespace tune::rt
