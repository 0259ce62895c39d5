//===- OutputParts.h - Unlike quantities in one tensor ----------*- C++ -*-===//

#ifndef TUNE_TUNING_ANALYSIS_OUTPUTPARTS_H
#define TUNE_TUNING_ANALYSIS_OUTPUTPARTS_H

#include "tune/Tuning/Analysis/Dataflow.h"

namespace tune::tuning {

/// Both lists are empty for a tensor that holds one quantity.
struct OutputParts {
  /// Distinct, such as "[:, 0:4]", in the order of their first elements.
  std::vector<std::string> names;
  /// For each element, an index into `names`.
  std::vector<int32_t> partOf;
};

/// Splits a tensor into the quantities whose errors would hide each other's,
/// such as boxes in pixels and probabilities. `samples` are its float values,
/// of which only the finite ones count, and `centre` is each element's mean.
///
/// Each element is traced back through concats, data movement and element-wise
/// layers. What comes from a sigmoid or softmax is one part, however large its
/// values happen to be; the other sources are grouped by their size. A part is
/// split again along an axis if some of its slices are far smaller than the
/// rest, or vary far less, since one layer can compute unlike quantities too.
OutputParts findParts(const rt::Graph &graph, const Dataflow &flow,
                      rt::TensorId tensor,
                      std::span<const std::span<const float>> samples,
                      std::span<const float> centre);

} // namespace tune::tuning

#endif // TUNE_TUNING_ANALYSIS_OUTPUTPARTS_H
