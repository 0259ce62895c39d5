//===- Recurrent.cpp - RNN, GRU and LSTM, unrolled ------------------------===//

#include "tune/Target/Import/Recurrent.h"

#include "tune/Support/Limits.h"
#include "tune/Target/Import/Movement.h"

#include <algorithm>

namespace tune::importer {

GateActivation unaryActivation(ActivationKind name,
                               std::array<float, 2> arguments) {
  return [=](Composer &c, const Term &input) {
    return c.unary(name, input, arguments);
  };
}

namespace {

using Kind = RecurrentCell::Kind;

Value zeros(const Shape &shape) {
  return makeFloats(shape, std::vector<float>(countElements(shape)));
}

Status expectShape(const std::optional<Value> &value, std::string_view what,
                   const Shape &shape, bool mustBeConstant = true) {
  if (!value)
    return {};
  if (value->shape != shape || value->type != rt::ElementType::F32)
    return makeError("found ", rt::toString(value->type), " ", what,
                     " of shape ", formatShape(value->shape),
                     ", expected f32 of shape ", formatShape(shape));
  if (mustBeConstant && value->isComputed())
    return makeError("the ", what, " must be constant, but '", value->name,
                     "' depends on an input");
  return {};
}

Status checkOperands(const Value &input, const RecurrentCell &cell,
                     const RecurrentState &initial, const Ints &lengths) {
  if (input.shape.size() != 3 || input.isEmpty())
    return makeError("the input has shape ", formatShape(input.shape),
                     ", expected 3 axes, none empty");
  const int64_t steps = input.shape[0];
  const Dim batch = input.shape[1];
  if (steps > limits::maxRecurrentSteps)
    return makeError("the sequence has ", steps, " steps, expected at most ",
                     limits::maxRecurrentSteps);
  if (cell.hiddenWeights.shape.size() != 2 || cell.hiddenWeights.isEmpty())
    return makeError("the hidden weights have shape ",
                     formatShape(cell.hiddenWeights.shape),
                     ", expected a matrix");
  int64_t units = cell.hiddenWeights.shape[1], rows = units;
  if (cell.kind != Kind::Rnn)
    rows *= cell.kind == Kind::Gru ? 3 : 4;
  TUNE_TRY(checkFoldedShape({batch, rows}));
  TUNE_TRY(expectShape(cell.hiddenWeights, "hidden weights", {rows, units}));
  TUNE_TRY(
      expectShape(cell.inputWeights, "input weights", {rows, input.shape[2]}));
  TUNE_TRY(expectShape(cell.inputBias, "input biases", {rows}));
  TUNE_TRY(expectShape(cell.hiddenBias, "hidden biases", {rows}));
  TUNE_TRY(expectShape(cell.peepholes, "peepholes", {3 * units}));
  TUNE_TRY(expectShape(initial.hidden, "hidden states", {batch, units}, false));
  TUNE_TRY(expectShape(initial.cell, "cell states", {batch, units}, false));
  if (!lengths.empty() &&
      (std::ssize(lengths) != batch || std::ranges::min(lengths) < 1 ||
       std::ranges::max(lengths) > steps))
    return makeError("the sequences have lengths ", formatInts(lengths),
                     ", expected ", batch, " from 1 to ", steps);
  return {};
}

struct State {
  Term hidden, cell;
};

class Unroller {
public:
  Unroller(Composer &c, const RecurrentCell &cell)
      : c(c), cell(cell), units(cell.hiddenWeights.shape[1]),
        rows(cell.hiddenWeights.shape[0]),
        hiddenBias(cell.hiddenBias.value_or(zeros({rows}))) {
    if (cell.kind != Kind::Gru || cell.resetsLast)
      return;
    gateWeights = c.slice(cell.hiddenWeights, 0, 0, 2 * units);
    candidateWeights = c.slice(cell.hiddenWeights, 0, 2 * units, units);
  }

  /// What the input adds to the gates at all steps, biases included.
  Term projectInput(const Value &input) {
    Value bias = cell.inputBias.value_or(zeros({rows}));
    if (!biasesHiddenProduct()) {
      const float *next = hiddenBias.values<float>().data();
      bias = mapFloats(bias, [&](float value) { return value + *next++; });
    }
    return c.apply(op::MatMul(), {input, cell.inputWeights, bias});
  }

  State step(const Term &projected, const State &state) {
    if (cell.kind == Kind::Lstm)
      return stepLstm(projected, state);
    if (cell.kind == Kind::Gru)
      return {stepGru(projected, state.hidden), state.cell};
    return {candidate(addProduct(projected, state.hidden, cell.hiddenWeights)),
            state.cell};
  }

private:
  bool biasesHiddenProduct() const {
    return cell.kind == Kind::Gru && cell.resetsLast;
  }

  static bool isZero(const Term &term) {
    return term && !term->isComputed() &&
           std::ranges::count(term->values<float>(), 0.0F) == term->size();
  }

  Term addProduct(const Term &sum, const Term &hidden, const Term &weights) {
    if (isZero(hidden))
      return sum;
    return c.add(sum, c.apply(op::MatMul(), {hidden, weights}));
  }

  Term part(const Term &gates, int64_t index, int64_t count = 1) {
    return c.slice(gates, 1, index * units, count * units);
  }
  Term clip(const Term &value, std::optional<float> bound) {
    return bound ? c.unary(ActivationKind::Clamp, value, {-*bound, *bound})
                 : value;
  }
  Term gate(const Term &sum) { return cell.gate(c, clip(sum, cell.gateClip)); }
  Term candidate(const Term &sum) {
    return cell.candidate(c, clip(sum, cell.gateClip));
  }

  State stepLstm(const Term &projected, const State &state) {
    enum : uint8_t { Input, Output, Forget, Candidate };
    Term sums = addProduct(projected, state.hidden, cell.hiddenWeights);
    auto peepingGate = [&](int64_t index, const Term &memory) {
      Term sum = part(sums, index);
      if (cell.peepholes && !isZero(memory))
        sum = c.add(sum, c.mul(memory, c.slice(*cell.peepholes, 0,
                                               index * units, units)));
      return gate(sum);
    };
    Term input = peepingGate(Input, state.cell);
    Term memory = c.mul(input, candidate(part(sums, Candidate)));
    if (!isZero(state.cell)) {
      Term forget = cell.coupledGates ? c.sub(makeScalar(1), input)
                                      : peepingGate(Forget, state.cell);
      memory = c.add(c.mul(forget, state.cell), memory);
    }
    memory = clip(memory, cell.cellClip);
    Term output = peepingGate(Output, memory);
    return {c.mul(output, cell.output(c, memory)), memory};
  }

  Term stepGru(const Term &projected, const Term &hidden) {
    Term gates = part(projected, 0, 2), sum = part(projected, 2);
    if (cell.resetsLast) {
      Term product =
          c.apply(op::MatMul(), {hidden, cell.hiddenWeights, hiddenBias});
      gates = gate(c.add(gates, part(product, 0, 2)));
      Term reset = part(gates, 1);
      sum = c.add(sum, c.mul(reset, part(product, 2)));
    } else {
      gates = gate(addProduct(gates, hidden, gateWeights));
      if (!isZero(hidden))
        sum = addProduct(sum, c.mul(part(gates, 1), hidden), candidateWeights);
    }
    Term fresh = candidate(sum), update = part(gates, 0);
    return c.add(fresh, c.mul(update, c.sub(hidden, fresh)));
  }

  Composer &c;
  const RecurrentCell &cell;
  int64_t units, rows;
  Value hiddenBias;
  /// The hidden weights of a GRU that resets first, split once for all steps.
  Term gateWeights = Value(), candidateWeights = Value();
};

} // namespace

Result<RecurrentResult> buildRecurrent(GraphBuilder &builder,
                                       const Value &input,
                                       const RecurrentCell &cell,
                                       const RecurrentState &initial,
                                       const Ints &lengths) {
  TUNE_TRY(checkOperands(input, cell, initial, lengths));
  const int64_t steps = input.shape[0];
  const Dim batch = input.shape[1];
  int64_t units = cell.hiddenWeights.shape[1];
  bool isLstm = cell.kind == Kind::Lstm;
  Composer c(builder);
  Unroller unroller(c, cell);
  Term projected = c.reshape(unroller.projectInput(input),
                             {steps * batch, cell.hiddenWeights.shape[0]});

  TUNE_ASSIGN(zero, buildExpand(builder, makeScalar(0), {batch, units}));
  State state = {initial.hidden.value_or(zero), initial.cell.value_or(zero)};
  std::vector<Term> outputs(steps, zero);
  for (int64_t count = 0; count < steps; ++count) {
    int64_t step = cell.reverse ? steps - 1 - count : count;
    State next =
        unroller.step(c.slice(projected, 0, step * batch, batch), state);
    outputs[step] = next.hidden;
    if (!lengths.empty() && step >= std::ranges::min(lengths)) {
      Ints active;
      for (int64_t length : lengths)
        active.push_back(step < length);
      Value mask = makeInts(rt::ElementType::Bool, {batch, 1}, active);
      outputs[step] = c.select(mask, next.hidden, zero);
      next.hidden = c.select(mask, next.hidden, state.hidden);
      if (isLstm)
        next.cell = c.select(mask, next.cell, state.cell);
    }
    state = next;
    TUNE_TRY(state.hidden);
    TUNE_TRY(state.cell);
  }
  Term sequence = c.reshape(c.join(outputs, 0), {steps, batch, units});
  TUNE_TRY(sequence);
  return RecurrentResult{
      *sequence,
      {*state.hidden, isLstm ? std::optional(*state.cell) : std::nullopt}};
}

} // namespace tune::importer
