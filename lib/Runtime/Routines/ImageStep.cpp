//===- ImageStep.cpp - Steps that work band by band -----------------------===//

#include "Routines/ImageStep.h"

#include "Memory.h"

namespace tune::rt {

ImageStep::ImageStep(const Site &site, const Window &window)
    : Step(site), window(window),
      inputRowBytes(site.operand(0).byteSize() / window.batch / window.y.input),
      outputRowBytes(site.result().byteSize() / window.batch / window.y.output),
      bandRows(window.y.output) {}

Work ImageStep::work() const {
  return {.rows = window.batch * divideUp(window.y.output, rowQuantum),
          .columns = panelCount,
          .bandRows = divideUp(bandRows, rowQuantum),
          .rowBytes = window.batch * window.y.input * inputRowBytes,
          .columnBytes = packedBytes};
}

void ImageStep::compute(const Workspace &workspace, const Tile &tile) const {
  int64_t height = window.y.output, quanta = divideUp(height, rowQuantum);
  int64_t first = tile.rows.begin / quanta, last = (tile.rows.end - 1) / quanta;
  for (int64_t image = first; image <= last; ++image) {
    int64_t begin =
        std::max<int64_t>(tile.rows.begin - image * quanta, 0) * rowQuantum;
    computeRows({
        .workspace = workspace,
        .image = image,
        .begin = begin,
        .end = std::min((tile.rows.end - image * quanta) * rowQuantum, height),
        .input = workspace.tensor<char>(inputs[0]) +
                 image * window.y.input * inputRowBytes,
        .firstInputRow = 0,
        .output = workspace.tensor<char>(output) +
                  (image * height + begin) * outputRowBytes,
        .scratch = workspace.scratch(tile.thread),
        .panels = tile.columns,
        .isStaged = first == last && tile.lastRows == tile.rows,
        .follows = begin > 0 && !tile.startsAnewAt(tile.rows.begin),
    });
  }
}

void ImageStep::computeRows(Band band) const {
  for (int64_t end = band.end; band.begin < end; band.begin = band.end) {
    band.end = std::min(band.begin + bandRows, end);
    computeBand(band);
    band.output += (band.end - band.begin) * outputRowBytes;
    band.follows = true;
  }
}

std::vector<int64_t> bandHeights(int64_t rows, int64_t rowBytes,
                                 int64_t quantum) {
  std::vector<int64_t> heights;
  // Part of a second-level cache, a first-level one, and the largest second.
  for (int64_t bytes : {128 << 10, 24 << 10, 640 << 10}) {
    int64_t quanta = divideUp(rows, quantum);
    int64_t most = std::max<int64_t>(bytes / (rowBytes * quantum), 1);
    int64_t height = divideUp(quanta, divideUp(quanta, most)) * quantum;
    if (!std::count(heights.begin(), heights.end(), height))
      heights.push_back(height);
  }
  return heights;
}

} // namespace tune::rt
