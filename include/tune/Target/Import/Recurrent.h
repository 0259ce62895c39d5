//===- Recurrent.h - RNN, GRU and LSTM --------------------------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_RECURRENT_H
#define TUNE_TARGET_IMPORT_RECURRENT_H

#include "tune/Target/Import/Composer.h"

#include <functional>

namespace tune::importer {

using GateActivation = std::function<Term(Composer &, const Term &)>;

/// One of the `unary` op's activations.
GateActivation unaryActivation(ActivationKind name,
                               std::array<float, 2> arguments = {});

/// One direction of a recurrent layer with H hidden units and G gates. All its
/// tensors are f32 constants, with the gates stacked along the first axis.
struct RecurrentCell {
  enum class Kind : uint8_t {
    /// One gate.
    Rnn,
    /// Update, reset, candidate.
    Gru,
    /// Input, output, forget, candidate.
    Lstm
  };
  Kind kind = Kind::Lstm;

  /// G*H x inputs, and G*H x H.
  Value inputWeights, hiddenWeights;
  /// G*H each.
  std::optional<Value> inputBias, hiddenBias;
  /// 3*H: how an LSTM's input, output and forget gates see its cell state.
  std::optional<Value> peepholes;

  GateActivation gate = unaryActivation(ActivationKind::Sigmoid);
  /// Also the activation of an RNN.
  GateActivation candidate = unaryActivation(ActivationKind::Tanh);
  /// From an LSTM's cell state to its hidden state.
  GateActivation output = unaryActivation(ActivationKind::Tanh);

  /// Whether those three are as above, but that an RNN's may be a ReLU.
  bool hasUsualActivations = true, hasRelu = false;
  /// Bounds on the size of what `gate` and `candidate` read, and of an LSTM's
  /// cell state.
  std::optional<float> gateClip, cellClip;
  /// Whether an LSTM's forget gate is 1 minus its input gate.
  bool coupledGates = false;
  /// Whether a GRU resets after its hidden weights, or else before.
  bool resetsLast = false;
  bool reverse = false;
};

/// Each is batch x H, and zeros if left out. Only an LSTM has `cell`.
struct RecurrentState {
  std::optional<Value> hidden, cell;
};

struct RecurrentResult {
  /// The hidden state at each step: steps x batch x H.
  Value sequence;
  RecurrentState last;
};

/// Runs `cell` over `input`, which is steps x batch x inputs, with helper
/// layers alone. `lengths` may give the steps of each sequence in the batch:
/// beyond them its state rests, and its part of the result is 0. So are the
/// last states of one with no steps.
Result<RecurrentResult> buildRecurrent(GraphBuilder &builder,
                                       const Value &input,
                                       const RecurrentCell &cell,
                                       const RecurrentState &initial = {},
                                       const Value *lengths = nullptr);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_RECURRENT_H
