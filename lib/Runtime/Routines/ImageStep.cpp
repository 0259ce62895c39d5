//===- ImageStep.cpp - Steps that work band by band -----------------------===//

#include "Routines/ImageStep.h"

#include "Memory.h"

namespace tune::rt {

ImageStep::ImageStep(const Site &site, const Window &window,
                     const Parameters &parameters, Split mostSplit)
    : window(window),
      inputRowBytes(site.operand(0).byteSize() / window.batch / window.y.input),
      outputRowBytes(site.result().byteSize() / window.batch / window.y.output),
      bandRows(window.y.output), input(site.layer().inputs[0]),
      output(site.layers.back().outputs[0]),
      split(readSplit(site, parameters, mostSplit)) {}

void ImageStep::run(const Workspace &workspace) const {
  int64_t height = window.y.output, quanta = divideUp(height, rowQuantum);
  int parts = split == Split::None ? 1 : workspace.pool.size();
  workspace.pool.run(parts, [&](int part) {
    bool byChannels = split == Split::Channels;
    Share share(window.batch * quanta, byChannels ? 0 : part,
                byChannels ? 1 : parts);
    for (int64_t image = share.begin / quanta; image * quanta < share.end;
         ++image) {
      int64_t begin = std::max<int64_t>(share.begin - image * quanta, 0);
      begin *= rowQuantum;
      computeRows({
          .workspace = workspace,
          .image = image,
          .begin = begin,
          .end = std::min((share.end - image * quanta) * rowQuantum, height),
          .input = workspace.tensor<char>(input) +
                   image * window.y.input * inputRowBytes,
          .firstInputRow = 0,
          .output = workspace.tensor<char>(output) +
                    (image * height + begin) * outputRowBytes,
          .scratch = reinterpret_cast<char *>(workspace.scratch(part)),
          .part = byChannels ? part : 0,
          .parts = byChannels ? parts : 1,
      });
    }
  });
}

void ImageStep::computeRows(Band band) const {
  for (int64_t end = band.end; band.begin < end; band.begin = band.end) {
    band.end = std::min(band.begin + bandRows, end);
    computeBand(band);
    band.output += (band.end - band.begin) * outputRowBytes;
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
