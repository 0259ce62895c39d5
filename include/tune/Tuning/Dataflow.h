//===- Dataflow.h - Who writes and reads each tensor ------------*- C++ -*-===//

#ifndef TUNE_TUNING_DATAFLOW_H
#define TUNE_TUNING_DATAFLOW_H

#include "tune/Runtime/Ops.h"

namespace tune::tuning {

struct TensorFlow {
  /// The layer that writes it; none for an input or a constant.
  std::optional<size_t> writer;
  /// Ascending, each layer once.
  std::vector<size_t> readers;
  bool isOutput = false;
};

/// One entry for each tensor.
using Dataflow = std::vector<TensorFlow>;

Dataflow analyzeDataflow(const rt::Graph &graph);

/// Whether `count` layers follow from `first`, with each result but the last
/// read by the next layer alone.
bool isChain(const rt::Graph &graph, const Dataflow &flow, size_t first,
             size_t count);

/// The tensors that some layers read, less constants and their own results.
std::vector<rt::TensorId> externalInputs(const rt::Graph &graph, size_t first,
                                         size_t count);

/// A chain of layers as a graph of its own, which shares their constants.
rt::Graph extractPiece(const rt::Graph &graph, size_t first, size_t count);

inline rt::IntegerResult integerResultOf(const rt::Layer &layer) {
  return rt::findOp(layer.op)->integerResult;
}

inline bool isConversion(const rt::Layer &layer) {
  return integerResultOf(layer) == rt::IntegerResult::Conversion;
}

/// A layer that converts `input` to `output`, which is of type `to`.
rt::Layer makeConversion(std::string name, rt::TensorId input,
                         rt::TensorId output, rt::ElementType to);

} // namespace tune::tuning

#endif // TUNE_TUNING_DATAFLOW_H
