//===- Recurrences.cpp - The fused LSTM and RNN ops -----------------------===//

#include "OpTable.h"

#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Recurrent.h"

#include <algorithm>
#include <cmath>

namespace tune::tflite {
namespace {

using namespace importer;
using Kind = RecurrentCell::Kind;

/// Where the operands of one direction are among the op's inputs.
struct Direction {
  /// The first of each kind. An LSTM has weights and biases for its input,
  /// forget, candidate and output gates, and its cell state after the hidden.
  size_t inputWeights, hiddenWeights, biases, state;
  /// What reads the second input of a bidirectional op.
  size_t auxiliaryWeights = SIZE_MAX / 2;

  /// For the input, forget and output gates.
  size_t peepholes() const { return hiddenWeights + 4; }
  size_t projection() const { return biases + 4; }
};

struct Form {
  Kind kind;
  std::vector<Direction> directions;
  size_t inputCount;
  size_t auxiliaryInput = SIZE_MAX;
};

/// Those of an LSTM with one direction, for each gate.
constexpr size_t firstNormWeights = 20;

/// The gates' tensors from input `first` on, stacked in RecurrentCell's order.
/// `order` counts from there. A coupled input gate has no tensors: it is 1
/// minus the forget gate, which is the sigmoid of the negated sum.
Term stackGates(Operation &op, size_t first, const Ints &order, bool isCoupled,
                const std::function<Term(size_t)> &read) {
  std::vector<Value> parts;
  for (int64_t gate : order) {
    const bool isDerived = isCoupled && gate == 0;
    const size_t index = first + (isDerived ? 1 : gate);
    if (isDerived && op.optionalInput(first))
      return makeError(
          "input ", first,
          " is given, but the input gate has no weights for the input");
    if (!op.optionalInput(index))
      return makeError("input ", index, " is missing");
    TUNE_TRY(op.constantInput(index));
    TUNE_ASSIGN(part,
                isDerived ? op.math(MathKind::Neg, read(index)) : read(index));
    if (part.shape.empty() || (!parts.empty() && part.shape != parts[0].shape))
      return makeError(
          "input ", index, " has shape ", formatShape(part.shape),
          ", expected a vector or matrix like those of the other gates");
    parts.push_back(part);
  }
  return parts.size() == 1 ? parts[0] : buildConcat(op.builder, parts, 0);
}

Result<RecurrentCell> readWeights(Operation &op, Kind kind,
                                  const Direction &at) {
  const Ints order = kind == Kind::Lstm ? Ints{0, 3, 1, 2} : Ints{0};
  const bool isCoupled =
      kind == Kind::Lstm && !op.optionalInput(at.inputWeights);
  auto plain = [&](size_t index) -> Term { return op.input(index); };
  auto bias = [&](size_t index) -> Term {
    const size_t weights = at.inputWeights + index - at.biases;
    if (!op.optionalInput(weights))
      return makeError("input ", weights, " is missing");
    TUNE_ASSIGN(real, op.biasInput(index, 0, weights));
    return real.value_or(op.input(index));
  };
  TUNE_ASSIGN(own, stackGates(op, at.inputWeights, order, isCoupled, plain));
  TUNE_ASSIGN(hidden,
              stackGates(op, at.hiddenWeights, order, isCoupled, plain));
  TUNE_ASSIGN(biases, stackGates(op, at.biases, order, isCoupled, bias));
  RecurrentCell cell{.kind = kind,
                     .inputWeights = own,
                     .hiddenWeights = hidden,
                     .inputBias = biases};
  if (op.optionalInput(at.auxiliaryWeights + order.back())) {
    TUNE_ASSIGN(more,
                stackGates(op, at.auxiliaryWeights, order, isCoupled, plain));
    TUNE_TRY(expectRank(own, 2));
    TUNE_ASSIGN(both, buildConcat(op.builder, {own, more}, 1));
    cell.inputWeights = both;
  }
  if (kind == Kind::Lstm && (op.optionalInput(at.peepholes() + 1) ||
                             op.optionalInput(at.peepholes() + 2))) {
    TUNE_ASSIGN(peepholes,
                stackGates(op, at.peepholes(), {0, 2, 1}, isCoupled, plain));
    cell.peepholes = peepholes;
  }
  return cell;
}

void setActivation(RecurrentCell &cell, Operation &op,
                   schema::ActivationFunctionType activation) {
  if (activation == schema::ActivationFunctionType::TANH)
    return;
  cell.hasRelu = cell.kind == Kind::Rnn &&
                 activation == schema::ActivationFunctionType::RELU;
  cell.hasUsualActivations = cell.hasRelu;
  cell.candidate = cell.output = [=, &op](Composer &, const Term &sum) {
    return activate(op, sum, activation);
  };
}

/// A quantized cell state saturates, with or without a clip.
std::optional<float> findCellClip(const Operation &op, size_t cellState,
                                  float given) {
  float bound = given > 0 ? given : INFINITY;
  if (const auto parameters = op.inputParameters(cellState);
      parameters && parameters->type == rt::ElementType::I16 &&
      parameters->scales[0] > 0)
    bound = std::min(bound, parameters->scales[0] * INT16_MAX);
  return std::isfinite(bound) ? std::optional(bound) : std::nullopt;
}

/// The options of all these ops.
struct Settings {
  schema::ActivationFunctionType activation;
  float cellClip = 0;
  /// Otherwise the input is one step.
  bool isSequence = false;
  bool isTimeMajor = true, mergesOutputs = false;
};

template <typename Options>
Settings readSettings(Operation &op) {
  const auto &options = op.options<Options>();
  Settings settings{options.fused_activation_function()};
  if constexpr (requires { options.cell_clip(); })
    settings.cellClip = options.cell_clip();
  if constexpr (requires { options.time_major(); }) {
    settings.isSequence = true;
    settings.isTimeMajor = options.time_major();
  }
  if constexpr (requires { options.merge_outputs(); })
    settings.mergesOutputs = options.merge_outputs();
  return settings;
}

/// The hidden states of one direction, laid out as the input is.
Term runDirection(Operation &op, const Form &form, const Settings &settings,
                  bool isBackward) {
  const Direction &at = form.directions[isBackward];
  const bool isLstm = form.kind == Kind::Lstm;
  TUNE_ASSIGN(cell, readWeights(op, form.kind, at));
  setActivation(cell, op, settings.activation);
  cell.reverse = isBackward;
  RecurrentState initial;
  if (const Value *hidden = op.optionalInput(at.state))
    initial.hidden = *hidden;
  if (isLstm) {
    cell.cellClip = findCellClip(op, at.state + 1, settings.cellClip);
    if (const Value *memory = op.optionalInput(at.state + 1))
      initial.cell = *memory;
  }

  Term input = op.input(0);
  TUNE_TRY(expectRank(*input, settings.isSequence ? 3 : 2));
  // A second input without weights of its own is the backward direction's.
  if (const Value *second = op.optionalInput(form.auxiliaryInput);
      second && !second->isEmpty()) {
    TUNE_TRY(expectRank(*second, 3));
    if (op.optionalInput(at.auxiliaryWeights + (isLstm ? 2 : 0)))
      input = op.join({input, *second}, 2);
    else if (isBackward)
      input = *second;
  }
  const Ints order = settings.isTimeMajor ? Ints{0, 1, 2} : Ints{1, 0, 2};
  TUNE_ASSIGN(steps, settings.isSequence
                         ? op.transpose(input, order)
                         : op.reshape(input, withRank(input->shape, 3)));
  if (steps.shape[0].is(1) && !initial.hidden && !isBackward)
    op.builder.warn(
        concat("'", op.builder.currentTarget(),
               "' has an open axis, so it starts from zero in each run; "
               "LiteRT would keep the state for the next"));
  TUNE_ASSIGN(result, buildRecurrent(op.builder, steps, cell, initial));
  op.nextStates[at.state] = *result.last.hidden;
  if (isLstm)
    op.nextStates[at.state + 1] = *result.last.cell;
  return settings.isSequence ? op.transpose(result.sequence, order)
                             : *result.last.hidden;
}

Term importRecurrence(Operation &op, const Form &form,
                      const Settings &settings) {
  if (const size_t least =
          form.directions.back().state + (form.kind == Kind::Lstm ? 2 : 1);
      op.inputCount() < least)
    return makeError("it has ", op.inputCount(), " inputs, expected at least ",
                     least);
  std::vector<Term> outputs;
  for (size_t index = 0; index < form.directions.size(); ++index) {
    TUNE_ASSIGN(states, runDirection(op, form, settings, index == 1));
    outputs.emplace_back(states);
  }
  return settings.mergesOutputs ? op.join(outputs, 2) : op.setOutputs(outputs);
}

std::string_view findRefusedForm(const schema::Operator &op, const Form &form) {
  auto has = [&](size_t index) {
    return index < sizeOf(op.inputs()) && op.inputs()->Get(index) != -1;
  };
  // LiteRT's kernels ignore that input, unless they are time-major.
  if (const auto *options =
          op.builtin_options_as_BidirectionalSequenceRNNOptions();
      options && !options->time_major() && has(form.auxiliaryInput) &&
      !has(form.directions[0].auxiliaryWeights))
    return "a batch-major input for the backward direction";
  if (form.kind != Kind::Lstm)
    return {};
  if (const auto *options = op.builtin_options_as_LSTMOptions();
      options && options->kernel_type() != 0)
    return "the basic kernel";
  if (const auto *options =
          op.builtin_options_as_UnidirectionalSequenceLSTMOptions();
      options && options->diagonal_recurrent_tensors())
    return "diagonal recurrent weights";
  if (form.directions.size() == 1 &&
      std::ranges::any_of(countUp(4), [&](int64_t gate) {
        return has(firstNormWeights + gate);
      }))
    return "layer normalization";
  for (const Direction &at : form.directions)
    if (has(at.projection()))
      return "a projection";
  return {};
}

template <typename Options>
OpHandler recurrence(const Form &form, std::string_view limits) {
  OpHandler handler = {1,
                       [=](Operation &op) {
                         return importRecurrence(op, form,
                                                 readSettings<Options>(op));
                       },
                       limits, form.inputCount - 1, Hybrid::AllSymmetric};
  for (const Direction &at : form.directions) {
    handler.states.insert(at.state);
    if (form.kind == Kind::Lstm)
      handler.states.insert(at.state + 1);
  }
  handler.findRefusedForm = [=](const schema::Operator &op) {
    return findRefusedForm(op, form);
  };
  return handler;
}

} // namespace

void addRecurrentOps(OpTable &table) {
  const Form lstm = {Kind::Lstm, {{1, 5, 12, 18}}, 24};
  const Form twoLstms = {
      Kind::Lstm, {{1, 5, 12, 35, 40}, {18, 22, 29, 37, 44}}, 48, 39};
  const Form rnn = {Kind::Rnn, {{1, 2, 3, 4}}, 5};
  const Form twoRnns = {Kind::Rnn, {{1, 2, 3, 4, 10}, {5, 6, 7, 8, 11}}, 12, 9};
  constexpr std::string_view fixed = "Constant weights";
  table[Opcode::BIDIRECTIONAL_SEQUENCE_LSTM] =
      recurrence<schema::BidirectionalSequenceLSTMOptions>(
          twoLstms, "Constant weights, no projection");
  table[Opcode::BIDIRECTIONAL_SEQUENCE_RNN] =
      recurrence<schema::BidirectionalSequenceRNNOptions>(
          twoRnns,
          "Constant weights; time-major, if each direction has its own input");
  table[Opcode::LSTM] = recurrence<schema::LSTMOptions>(
      lstm, "Constant weights, the full kernel, no projection or layer "
            "normalization");
  table[Opcode::RNN] = recurrence<schema::RNNOptions>(rnn, fixed);
  table[Opcode::UNIDIRECTIONAL_SEQUENCE_LSTM] =
      recurrence<schema::UnidirectionalSequenceLSTMOptions>(
          lstm, "Constant weights that are not diagonal, no projection or "
                "layer normalization");
  table[Opcode::UNIDIRECTIONAL_SEQUENCE_RNN] =
      recurrence<schema::SequenceRNNOptions>(rnn, fixed);
}

} // namespace tune::tflite
