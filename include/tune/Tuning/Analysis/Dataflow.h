//===- Dataflow.h - Who writes and reads each tensor ------------*- C++ -*-===//

#ifndef TUNE_TUNING_ANALYSIS_DATAFLOW_H
#define TUNE_TUNING_ANALYSIS_DATAFLOW_H

#include "tune/Runtime/Ops.h"

#include <algorithm>

namespace tune::tuning {

struct TensorFlow {
  /// The layer that writes it; none for an input or a constant.
  std::optional<size_t> writer;
  /// Ascending, each layer once.
  std::vector<size_t> readers;
  bool isOutput = false;
  /// Those of `readers` that take it quantized if their precision is static.
  std::vector<size_t> roundingReaders;
  /// Whether it is needed as it is at any precision: as an output, or as an
  /// operand of the role Plain.
  bool isReadPlain = false;
};

/// One entry for each tensor.
using Dataflow = std::vector<TensorFlow>;

Dataflow analyzeDataflow(const rt::Graph &graph);

inline const rt::Layer *writerOf(const rt::Graph &graph, const Dataflow &flow,
                                 rt::TensorId id) {
  return flow[id].writer ? &graph.layers[*flow[id].writer] : nullptr;
}

/// Whether `count` layers follow from `first`, with each result but the last
/// read by the next layer alone, and not as a Plain operand.
bool isChain(const rt::Graph &graph, const Dataflow &flow, size_t first,
             size_t count);

/// Whether `count` layers from `first` on have weights and the same input, and
/// none reads another's result.
bool areSiblings(const rt::Graph &graph, size_t first, size_t count);

/// Whether one routine could run these layers.
inline bool isGroup(const rt::Graph &graph, const Dataflow &flow, size_t first,
                    size_t count) {
  return isChain(graph, flow, first, count) || areSiblings(graph, first, count);
}

/// Whether a plan would quantize `id` right before the first layer, for that
/// layer alone. One routine can then do both.
bool leadsIntoFirstLayer(const rt::Graph &graph, const Dataflow &flow,
                         rt::TensorId id);

/// The other layers that read the same stored constant as layer `index` does in
/// `operand`, such as tied weights.
std::vector<size_t> findSharers(const rt::Graph &graph, size_t index,
                                size_t operand);

/// For each layer, how many from it on must run together: a loop up to its last
/// merge, or else 1. Those within such a unit have 0.
std::vector<size_t> listUnits(const rt::Graph &graph);

/// For each layer, whether a run at these sizes shows its results. It does not
/// in a loop, or in a branch that is not taken.
std::vector<bool> findShownLayers(const rt::Graph &graph,
                                  const rt::Symbols &sizes);

/// The origin of a piece's condition that its branch is taken.
constexpr std::string_view branchOrigin = "its branch";

/// The results that a group or unit stores: of a chain, only the last.
std::vector<rt::TensorId> storedResults(const rt::Graph &graph, size_t first,
                                        size_t count);

/// The tensors that some layers read, less constants and their own results.
std::vector<rt::TensorId> externalInputs(const rt::Graph &graph, size_t first,
                                         size_t count);

/// A group of layers as a graph of its own, which shares their constants.
rt::Graph extractPiece(const rt::Graph &graph, size_t first, size_t count);

inline IntegerResult integerResultOf(const rt::Layer &layer) {
  return rt::integerResultOf(layer.op);
}

inline OperandRole roleOf(const rt::Layer &layer, size_t operand) {
  return layer.op.info().operandAt(operand).role;
}

inline bool hasWeights(const rt::Layer &layer) {
  return layer.op.info().hasWeights();
}

inline bool isHeavy(const rt::Layer &layer) {
  return layer.op.is(OpFamily::Products);
}

/// Sets the entry of each of the layer's results.
template <typename T>
void setResults(std::vector<T> &byTensor, const rt::Layer &layer,
                std::type_identity_t<T> value) {
  for (rt::TensorId id : layer.outputs)
    byTensor[id] = value;
}

inline bool anyResult(const std::vector<bool> &marks, const rt::Layer &layer) {
  return std::ranges::any_of(layer.outputs,
                             [&](rt::TensorId id) { return marks[id]; });
}

/// `marks` has one entry for each tensor. Adds all that follow from those.
std::vector<bool> markDependents(const rt::Graph &graph,
                                 std::vector<bool> marks);
/// For each tensor, whether it is or follows the result of such a layer.
std::vector<bool> findResultsAfter(const rt::Graph &graph,
                                   bool (*holds)(const rt::Layer &));

inline bool isConversion(const rt::Layer &layer) {
  return integerResultOf(layer) == IntegerResult::Conversion;
}

/// The tensor whose values `id` holds in another integer or float type, or else
/// `id` itself.
rt::TensorId skipConversions(const rt::Graph &graph, const Dataflow &flow,
                             rt::TensorId id);

/// The tensor that held these values before they were cast, reshaped,
/// transposed or sliced.
rt::TensorId skipMoves(const rt::Graph &graph, const Dataflow &flow,
                       rt::TensorId id);
/// The layer that computed it; null if none did.
inline const rt::Layer *findSource(const rt::Graph &graph, const Dataflow &flow,
                                   rt::TensorId id) {
  return writerOf(graph, flow, skipMoves(graph, flow, id));
}

/// A layer that converts `input` to `output`, named after the former.
rt::Layer makeConversion(const rt::Graph &graph, rt::TensorId input,
                         rt::TensorId output);

} // namespace tune::tuning

#endif // TUNE_TUNING_ANALYSIS_DATAFLOW_H
