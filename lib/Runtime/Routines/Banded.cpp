//===- Banded.cpp - Several layers, band by band --------------------------===//
//
// Each layer computes just the rows that the next one needs, into scratch
// memory, so the tensors between them stay in cache and out of the arena.
// The chain is of convs and pools, after what Intake.cpp can do.
// Parameters: `rows` (of the last layer in a band) and `split`.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "Routines/Compound.h"
#include "Routines/Variants.h"
#include "tune/Runtime/Routines.h"

#include <cstring>

namespace tune::rt {
namespace {

/// Null for a layer that cannot be part of a chain.
auto stepFactory(const Site &site) -> decltype(&createDirectStep) {
  if (stripsVariant.isPromising(site))
    return createStripsStep;
  if (depthwiseVariant.applies(site))
    return createDepthwiseStep;
  if (site.layer().op.is(OpKind::Conv))
    return createDirectStep;
  return poolVariant.applies(site) ? createPoolStep : nullptr;
}

std::vector<int64_t> bandHeightsOf(const Site &site) {
  int64_t height = site.result().shape[1], bytes = 0;
  for (size_t i = 0; i + 1 < site.layers.size(); ++i) {
    const Tensor &between = site.only(i).result();
    bytes += between.byteSize() / between.shape[0];
  }
  return bandHeights(height, divideUp(bytes, height));
}

/// The chain seen from outside: the first layer's input, the last one's output.
Window outerWindow(const Site &site) {
  const Shape &from = site.operand(0).shape, &to = site.result().shape;
  return {.y = {from[1], to[1]}, .x = {from[2], to[2]}, .batch = to[0]};
}

class BandedStep final : public CompoundStep {
public:
  BandedStep(const Site &site, const Parameters &parameters)
      : CompoundStep(site, outerWindow(site), parameters, Split::Rows),
        lastRows(readParameter(parameters, "rows", bandHeightsOf(site).front(),
                               1, window.y.output)) {
    size_t intake = countIntakeLayers(site);
    if (intake > 0)
      members.push_back(
          {createIntakeStep(site.only(0, intake), {}), 0, intake});
    for (size_t i = intake; i < site.layers.size(); ++i)
      members.push_back({stepFactory(site.only(i))(site.only(i), {}), i, 1});

    int64_t rows = lastRows;
    for (size_t i = members.size(); i-- > 0;) {
      const ImageStep &step = *members[i].step;
      offsets[i] = bufferBytes;
      if (i + 1 < members.size())
        bufferBytes += roundUp(rows * step.outputRowBytes, cacheLine);
      rows = std::min(step.window.y.extent(rows), step.window.y.input);
    }
  }

  size_t scratchBytes() const override {
    return bufferBytes + CompoundStep::scratchBytes();
  }

  bool spreadPixels(int64_t stride) override {
    ImageStep &last = *members.back().step;
    if (!last.spreadPixels(stride))
      return false;
    outputRowBytes = last.outputRowBytes;
    return true;
  }

private:
  /// The rows that a link's buffer holds.
  struct Held {
    int64_t begin = 0, end = 0;
  };

  void computeBand(const Band &whole) const override {
    Held held[maxLayersPerCall];
    for (int64_t row = whole.begin; row < whole.end; row += lastRows)
      compute(whole, members.size() - 1, row,
              std::min(row + lastRows, whole.end),
              whole.output + (row - whole.begin) * outputRowBytes, held);
  }

  /// Computes rows `begin` to `end` of link `index` into `output`.
  void compute(const Band &whole, size_t index, int64_t begin, int64_t end,
               char *output, Held *held) const {
    const ImageStep &step = *members[index].step;
    Band band = whole;
    band.begin = begin;
    band.end = end;
    band.output = output;
    band.scratch += bufferBytes;
    if (index > 0) {
      const WindowAxis &y = step.window.y;
      Held needed = {
          std::clamp<int64_t>(y.start(begin), 0, y.input),
          std::clamp<int64_t>(y.start(end - 1) + y.span(), 0, y.input)};
      band.input = provide(whole, index - 1, needed, held);
      band.firstInputRow = needed.begin;
    }
    step.computeRows(band);
  }

  /// Makes a link's buffer hold `needed`, keeping the rows that it has of them.
  const char *provide(const Band &whole, size_t index, Held needed,
                      Held *held) const {
    char *buffer = whole.scratch + offsets[index];
    int64_t rowBytes = members[index].step->outputRowBytes;
    int64_t kept = std::max<int64_t>(held[index].end - needed.begin, 0);
    if (kept > 0)
      std::memmove(buffer,
                   buffer + (needed.begin - held[index].begin) * rowBytes,
                   kept * rowBytes);
    if (needed.begin + kept < needed.end)
      compute(whole, index, needed.begin + kept, needed.end,
              buffer + kept * rowBytes, held);
    held[index] = needed;
    return buffer;
  }

  int64_t lastRows, bufferBytes = 0;
  /// Where in the scratch memory each link's rows are kept.
  int64_t offsets[maxLayersPerCall] = {};
};

bool bandedApplies(const Site &site) {
  size_t intake = countIntakeLayers(site);
  for (size_t i = intake; i < site.layers.size(); ++i)
    if (!stepFactory(site.only(i)))
      return false;
  return intake < site.layers.size();
}

/// None where the tensors between the layers fit the cache anyway, or where a
/// layer has a better routine than those that a chain is made of. An intake is
/// bound by memory, so for it that is the first-level cache.
std::vector<Parameters> bandedCandidates(const Site &site) {
  size_t intake = countIntakeLayers(site);
  for (size_t i = 0; i < site.layers.size(); ++i) {
    Site link = site.only(i);
    size_t leastBytes = i < intake ? 32 << 10 : 256 << 10;
    if ((i + 1 < site.layers.size() && link.result().byteSize() < leastBytes) ||
        (winogradVariant.isPromising(link) && winogradVariant.applies(link)))
      return {};
  }
  std::vector<Parameters> all;
  for (int64_t rows : bandHeightsOf(site))
    all.push_back({{"rows", rows}});
  return withSplits(site, std::move(all), Split::Rows);
}

} // namespace

const Variant bandedVariant = {.name = "banded",
                               .applies = bandedApplies,
                               .create = createAs<BandedStep>,
                               .candidates = bandedCandidates,
                               .covers = Coverage::Chain};

} // namespace tune::rt
