//===- BatchAxis.h - Whether a first axis is a batch ------------*- C++ -*-===//

#ifndef TUNE_RUNTIME_BATCHAXIS_H
#define TUNE_RUNTIME_BATCHAXIS_H

#include "tune/Runtime/Graph.h"

namespace tune::rt {

/// Which item of a batch each element of a tensor comes from.
struct Items {
  static constexpr int32_t none = -1;

  /// One for each index of `axis`, or one for the whole tensor.
  std::vector<int32_t> owners = {none};
  size_t axis = 0;

  bool isUniform() const { return owners.size() == 1; }
};

/// Takes each index of the first axis of an input to be an item, and gives the
/// items of each output. Nothing if a layer mixes items, as one does along a
/// sequence; an axis of size 1 cannot show that.
std::optional<std::vector<Items>> traceBatch(const Graph &graph, size_t input);

} // namespace tune::rt

#endif // TUNE_RUNTIME_BATCHAXIS_H
