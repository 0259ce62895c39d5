//===- Origins.h - Where each element of a tensor comes from ----*- C++ -*-===//

#ifndef TUNE_TUNING_ANALYSIS_ORIGINS_H
#define TUNE_TUNING_ANALYSIS_ORIGINS_H

#include "tune/Tuning/Analysis/Dataflow.h"

namespace tune::tuning {

/// Elements that one layer computed, and that took one way from there.
struct Origin {
  /// The tensor that they were in before any concat.
  rt::TensorId tensor;
  /// Whether a sigmoid or softmax was the last to change them, but for
  /// picking among them or averaging them.
  bool isProbability = false;
};

struct Origins {
  std::vector<Origin> list;
  /// For each element, an index into `list`; empty if that has one item.
  std::vector<int32_t> originOf;
};

/// Follows a tensor back through concats, and through the layers that move its
/// elements or change them one by one.
Origins traceOrigins(const rt::Graph &graph, const Dataflow &flow,
                     rt::TensorId tensor);

} // namespace tune::tuning

#endif // TUNE_TUNING_ANALYSIS_ORIGINS_H
