//===- Graph.h - What the runtime executes ----------------------*- C++ -*-===//
//
// A graph is plain data. The loader reads one from a `.tuned` file; the
// compiler builds one from IR to calibrate, profile, verify and serialize.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_RUNTIME_GRAPH_H
#define TUNE_RUNTIME_GRAPH_H

#include "tune/Runtime/Op.h"
#include "tune/Runtime/Precision.h"

namespace tune::rt {

/// An index into Graph::tensors.
using TensorId = int32_t;
/// Stands for an optional operand that is left out.
constexpr TensorId noTensor = -1;

/// What is computed.
struct Layer {
  std::string name;
  Op op;
  Precision precision = Precision::F32;
  /// One for each operand of the op, `noTensor` for those left out.
  std::vector<TensorId> inputs;
  /// At least one.
  std::vector<TensorId> outputs;

  /// The layer's name for its first result, and "NAME#1" and so on for the
  /// others.
  std::string resultName(size_t index) const {
    return index == 0 ? name : concat(name, "#", index);
  }
};

/// How it is computed: a preference, which never changes integer results.
struct Routine {
  /// PRECISION[/VARIANT]. A precision alone means its default routine.
  std::string name;
  std::map<std::string, int64_t, std::less<>> parameters;

  bool operator==(const Routine &) const = default;
};

/// "cpu:qint8/direct rows=4 vectors=2".
std::string toString(const Routine &routine);
/// The precision that a routine's name starts with.
std::optional<Precision> precisionOfRoutine(std::string_view name);

/// One routine that runs the next `layerCount` layers.
struct Call {
  Routine routine;
  uint32_t layerCount = 1;
};

/// An input or output under the name that the source model gave it.
struct Port {
  std::string name;
  TensorId tensor = noTensor;
};

/// An output that is the next run's input, both by name.
struct State {
  std::string input, output;
  /// The input's real values before the first run. Empty for zeros.
  std::vector<float> initial;

  bool operator==(const State &) const = default;
};

struct Graph {
  std::string name;
  std::vector<Tensor> tensors;
  /// In the order in which they run.
  std::vector<Layer> layers;
  /// Cover all layers in order; if empty, each takes its default routine.
  std::vector<Call> calls;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// The instruction set on which `calls` were chosen. On another one, default
  /// routines replace all but `reference`. If empty, `calls` hold everywhere.
  std::string tunedFor;
  /// The symbols of the open axes, with the sizes that the graph is at.
  Symbols sizes;
  /// What must hold of the symbols, each with the op of the source that needs
  /// it.
  std::map<std::string, std::string> conditions;
  std::vector<State> states;

  TensorId addTensor(Tensor tensor) {
    tensors.push_back(std::move(tensor));
    return static_cast<TensorId>(tensors.size() - 1);
  }
};

std::vector<Shape> inputShapesOf(const Graph &graph);

/// Checks every index, shape, type, scale and attribute, so that running the
/// graph stays within its buffers and no integer sum overflows.
Status verify(const Graph &graph);

/// The content of a `.tuned` file.
struct Model {
  std::vector<Graph> entries;
  /// The thread count that the routines were chosen for.
  int threads = 1;
  /// Inputs of the source that were compiled in as their default values.
  std::vector<std::string> fixedInputs;
};

Status verify(const Model &model);

} // namespace tune::rt

#endif // TUNE_RUNTIME_GRAPH_H
