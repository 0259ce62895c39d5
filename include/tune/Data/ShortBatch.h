//===- ShortBatch.h - A batch with too few items ----------------*- C++ -*-===//

#ifndef TUNE_DATA_SHORTBATCH_H
#define TUNE_DATA_SHORTBATCH_H

#include "tune/Runtime/Graph.h"

namespace tune::data {

/// Repeats the last of `items` up to the end of an input's first axis. Unlike
/// zeros, that gives the model nothing that real samples do not.
void fillBatch(const rt::Tensor &input, int64_t items, void *data);

/// The outputs of a graph without what comes from filling its batches.
class OutputTrimmer {
public:
  /// `inputShapes` are the sample's own, as its reader gives them.
  OutputTrimmer(const rt::Graph &graph, std::span<const rt::Shape> inputShapes);

  rt::Shape shapeOf(size_t output) const;
  std::vector<std::byte> trim(size_t output, const void *data) const;

private:
  const rt::Graph &graph;
  /// For each output and axis, whether each index is dropped; empty for none.
  std::vector<std::vector<std::vector<bool>>> dropped;
};

} // namespace tune::data

#endif // TUNE_DATA_SHORTBATCH_H
