//===- Banded.cpp - Several layers, band by band --------------------------===//
//
// Each layer computes just the rows that the next one needs, into scratch
// memory, so the tensors between them stay in cache and out of the arena.
// The chain is of convs and pools, or of matmuls, after what Intake.cpp can do.
// Parameters: `rows` (of the last layer in a band).
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "Routines/Packing.h"
#include "tune/Runtime/Routines.h"

#include <cstring>

namespace tune::rt {
namespace {

Format linkFormat(const Site &link, const Parameters &) {
  const Variant &variant = stripsVariant.isPromising(link)  ? stripsVariant
                           : depthwiseVariant.applies(link) ? depthwiseVariant
                           : pairsVariant.isPromising(link) ? pairsVariant
                           : scaledVariant.applies(link)    ? scaledVariant
                                                            : directVariant;
  return variant.format(link, {});
}

/// The chain seen from outside: the first layer's input, the last one's output.
Window outerWindow(const Site &site) {
  const Shape &from = site.operand(0).shape, &to = site.result().shape;
  if (site.layers.back().op.is(OpKind::MatMul))
    return weightedWindow(site.graph, site.layers.back());
  return {.y = {from[1], to[1]}, .x = {from[2], to[2]}, .batch = to[0]};
}

std::vector<int64_t> bandHeightsOf(const Site &site) {
  const Window window = outerWindow(site);
  int64_t bytes = 0;
  for (size_t i = 0; i + 1 < site.layers.size(); ++i)
    bytes += site.only(i).result().byteSize() / window.batch;
  return bandHeights(window.y.output, divideUp(bytes, window.y.output));
}

class BandedStep final : public ImageStep {
public:
  BandedStep(const Site &site, const Parameters &parameters)
      : ImageStep(site, outerWindow(site)) {
    bandRows = readParameter(parameters, "rows", bandHeightsOf(site).front(), 1,
                             window.y.output);
    size_t intake = countIntakeLayers(site);
    for (size_t i = intake; i < site.layers.size(); ++i)
      links.push_back(site.packings[i]
                          ? site.packings[i]->bind(site.only(i), {})
                          : bindPool(site.only(i)));
    if (intake > 0)
      links.insert(links.begin(),
                   bindIntake(site.only(0, intake), links.front()->window));

    int64_t rows = bandRows;
    for (size_t i = links.size(); i-- > 0;) {
      const ImageStep &step = *links[i];
      offsets[i] = bufferBytes;
      if (i + 1 < links.size())
        bufferBytes += roundUp(rows * step.outputRowBytes, cacheLine);
      rows = std::min(step.window.y.extent(rows), step.window.y.input);
      scratchBytes = std::max(scratchBytes, step.scratchBytes);
    }
    scratchBytes += bufferBytes;
  }

  bool spreadPixels(int64_t stride) override {
    if (!links.back()->spreadPixels(stride))
      return false;
    outputRowBytes = links.back()->outputRowBytes;
    return true;
  }

private:
  /// The scratch memory starts with the rows that each link's buffer holds.
  static Range *heldRows(const Band &band) {
    return reinterpret_cast<Range *>(band.scratch);
  }

  void computeBand(const Band &whole) const override {
    if (!whole.follows)
      std::fill_n(heldRows(whole), links.size(), Range());
    computeLink(whole, links.size() - 1, {whole.begin, whole.end},
                whole.output);
  }

  void computeLink(const Band &whole, size_t index, Range rows,
                   char *output) const {
    const ImageStep &step = *links[index];
    Band band = whole;
    band.begin = rows.begin;
    band.end = rows.end;
    band.output = output;
    band.scratch += bufferBytes;
    band.panels = {0, step.panelCount};
    if (index > 0) {
      const WindowAxis &y = step.window.y;
      Range needed = {
          std::clamp<int64_t>(y.start(rows.begin), 0, y.input),
          std::clamp<int64_t>(y.start(rows.end - 1) + y.span(), 0, y.input)};
      band.input = provide(whole, index - 1, needed);
      band.firstInputRow = needed.begin;
    }
    step.computeRows(band);
  }

  /// Makes a link's buffer hold `needed`, keeping the rows that it has of them.
  const char *provide(const Band &whole, size_t index, Range needed) const {
    char *buffer = whole.scratch + offsets[index];
    int64_t rowBytes = links[index]->outputRowBytes;
    Range held = std::exchange(heldRows(whole)[index], needed);
    int64_t kept = std::max<int64_t>(held.end - needed.begin, 0);
    if (kept > 0)
      std::memmove(buffer, buffer + (needed.begin - held.begin) * rowBytes,
                   kept * rowBytes);
    if (kept < needed.size())
      computeLink(whole, index, {needed.begin + kept, needed.end},
                  buffer + kept * rowBytes);
    return buffer;
  }

  std::vector<std::unique_ptr<ImageStep>> links;
  int64_t bufferBytes = roundUp(maxLayersPerCall * sizeof(Range), cacheLine);
  /// Where in the scratch memory each link's rows are kept.
  int64_t offsets[maxLayersPerCall] = {};
};

bool bandedApplies(const Site &site) {
  size_t intake = countIntakeLayers(site);
  const bool hasRows = site.layers.back().op.is(OpKind::MatMul);
  for (size_t i = intake; i < site.layers.size(); ++i)
    if (const Op &op = site.layers[i].op;
        hasRows ? !op.is(OpKind::MatMul)
                : !op.is(OpKind::Conv) && !poolVariant.applies(site.only(i)))
      return false;
  return intake < site.layers.size() &&
         infoOf(precisionOfCall(site.layers)).blockBits == 0;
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
  return all;
}

} // namespace

const Variant bandedVariant = {.name = "banded",
                               .applies = bandedApplies,
                               .bind = bindAs<BandedStep>,
                               .format = linkFormat,
                               .parameters = {{{"rows"}}},
                               .candidates = bandedCandidates,
                               .covers = Coverage::Chain};

} // namespace tune::rt
