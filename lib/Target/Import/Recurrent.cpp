//===- Recurrent.cpp - RNN, GRU and LSTM ----------------------------------===//

#include "tune/Target/Import/Recurrent.h"

#include "tune/Target/Import/ControlFlow.h"
#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/SizeValues.h"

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
                     const RecurrentState &initial, const Value *lengths) {
  if (input.shape.size() != 3 || input.isEmpty())
    return makeError("the input has shape ", formatShape(input.shape),
                     ", expected 3 axes, none empty");
  const Dim steps = input.shape[0], batch = input.shape[1];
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
  if (lengths && (lengths->shape != Shape{batch} || rt::isReal(lengths->type)))
    return makeError("the lengths are ", formatShape(lengths->shape), " ",
                     rt::toString(lengths->type), ", expected ", batch,
                     " integers");
  const bool areGiven = lengths && !lengths->isComputed();
  if (!areGiven && steps.isRead())
    return {};
  if (const Ints known = areGiven ? toInts(*lengths) : Ints{1};
      std::ranges::min(known) < 1 || std::ranges::max(known) > steps)
    return makeError("the sequences have lengths ", formatInts(known),
                     ", expected ", batch, " from 1 to ", steps);
  return {};
}

struct State {
  Term hidden, cell;
};

/// One step, as plain layers.
class Stepper {
public:
  Stepper(Composer &c, const RecurrentCell &cell)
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

/// The kind of `tune.recurrent` that computes the cell, if one does.
std::optional<RecurrentKind> findLayerKind(const RecurrentCell &cell) {
  if (!cell.hasUsualActivations || cell.peepholes || cell.gateClip ||
      cell.coupledGates)
    return std::nullopt;
  using enum RecurrentKind;
  return cell.kind == Kind::Lstm  ? Lstm
         : cell.kind == Kind::Gru ? (cell.resetsLast ? Gru : GruResetFirst)
         : cell.hasRelu           ? RnnRelu
                                  : Rnn;
}

/// One layer for all steps. `state` holds the first states, and gets the last
/// cell.
Term runLayer(GraphBuilder &builder, const RecurrentCell &cell,
              RecurrentKind kind, const Value &projected, State &state,
              const Value *lengths) {
  Composer c(builder);
  const bool isLstm = kind == RecurrentKind::Lstm;
  const Value bias =
      cell.hiddenBias.value_or(zeros({cell.hiddenWeights.shape[0]}));
  TUNE_ASSIGN(all,
              builder.helper(
                  op::Recurrent{kind, cell.reverse, cell.cellClip.value_or(0)},
                  {&projected, &cell.hiddenWeights, &*state.hidden,
                   isLstm ? &*state.cell : nullptr,
                   kind == RecurrentKind::Gru ? &bias : nullptr, lengths}));
  if (isLstm)
    state.cell =
        c.reshape(c.slice(all, 0, projected.shape[0], 1), state.cell->shape);
  return c.slice(all, 0, 0, projected.shape[0]);
}

/// The same as a loop, or as plain layers for a single step.
Term runSteps(GraphBuilder &builder, Stepper &stepper, bool reverse,
              const Value &projected, State &state, const Value *lengths) {
  Composer c(builder);
  const Dim steps = projected.shape[0];
  auto body = [&](const ValueList &arguments) -> Result<ValueList> {
    TUNE_ASSIGN(step, reverse ? c.sub(c.size(steps - 1), arguments[0])
                              : arguments[0]);
    State next = stepper.step(buildGather(builder, projected, step, 0),
                              {arguments[1], arguments[2]});
    if (lengths) {
      const Term moves =
          c.reshape(c.less(c.cast(step, lengths->type), *lengths),
                    {projected.shape[1], 1});
      next = {c.select(moves, next.hidden, arguments[1]),
              c.select(moves, next.cell, arguments[2])};
    }
    TUNE_TRY(next.hidden);
    TUNE_TRY(next.cell);
    return ValueList{makeScalar(rt::ElementType::Bool, 1), *next.hidden,
                     *next.cell, *next.hidden};
  };
  if (steps.is(1)) {
    TUNE_ASSIGN(results, body({makeScalar(rt::ElementType::I64, 0),
                               *state.hidden, *state.cell}));
    state.cell = results[2];
    return c.reshape(results[1], withRank(results[1].shape, 3));
  }
  const Value count = builder.addSizes({}, {steps});
  TUNE_ASSIGN(results, buildCountedLoop(builder, &count,
                                        makeScalar(rt::ElementType::Bool, 1),
                                        {*state.hidden, *state.cell}, body));
  state.cell = results[1];
  return reverse ? reverseAxis(builder, results[2], 0) : results[2];
}

} // namespace

Result<RecurrentResult> buildRecurrent(GraphBuilder &builder,
                                       const Value &input,
                                       const RecurrentCell &cell,
                                       const RecurrentState &initial,
                                       const Value *lengths) {
  TUNE_TRY(checkOperands(input, cell, initial, lengths));
  const Dim steps = input.shape[0], batch = input.shape[1];
  const int64_t units = cell.hiddenWeights.shape[1];
  Composer c(builder);
  const std::optional<Shape> known = lengths ? toSizes(*lengths) : Shape();
  const bool areWhole = known && known->is(Shape(known->size(), steps));
  // Looking a length up checks it.
  auto check = [&](const Term &given) {
    const Term table =
        c.cast(buildCount(builder, steps + 1), rt::ElementType::I32);
    return c.apply(
        op::Gather{0},
        {table, c.select(c.less(given, makeScalar(rt::ElementType::I64, 0)),
                         c.size(steps + 1), given)});
  };
  TUNE_ASSIGN(narrow, areWhole ? Value()
                               : check(c.cast(*lengths, rt::ElementType::I64)));
  lengths = areWhole ? nullptr : &narrow;

  Stepper stepper(c, cell);
  TUNE_ASSIGN(projected, stepper.projectInput(input));
  TUNE_ASSIGN(zero, buildExpand(builder, makeScalar(0), {batch, units}));
  State state = {initial.hidden.value_or(zero), initial.cell.value_or(zero)};
  // In a single step, the product with the state can be quantized too.
  const std::optional<RecurrentKind> kind =
      steps.is(1) ? std::nullopt : findLayerKind(cell);
  TUNE_ASSIGN(states,
              kind ? runLayer(builder, cell, *kind, projected, state, lengths)
                   : runSteps(builder, stepper, cell.reverse, projected, state,
                              lengths));
  auto unlessEmpty = [&](const Term &last) {
    return lengths && lengths->isComputed()
               ? c.select(c.reshape(c.cast(narrow, rt::ElementType::Bool),
                                    {batch, 1}),
                          last, makeScalar(0))
               : last;
  };
  // A selection may leave no step, and the sum of no states is zeros.
  const Dim count = steps.isRead() ? minOf(steps, 1) : Dim(1);
  const Term ending =
      c.slice(states, 0, cell.reverse ? Dim(0) : steps - count, count);
  TUNE_ASSIGN(hidden,
              unlessEmpty(c.reshape(
                  count.is(1) ? ending : c.reduce(ReduceKind::Sum, ending, {0}),
                  {batch, units})));
  TUNE_ASSIGN(memory, unlessEmpty(state.cell));
  TUNE_ASSIGN(sequence,
              !lengths
                  ? states
                  : c.select(c.less(c.reshape(c.cast(buildCount(builder, steps),
                                                     narrow.type),
                                              {steps, 1, 1}),
                                    c.reshape(narrow, {batch, 1})),
                             states, makeScalar(0)));
  return RecurrentResult{
      sequence,
      {hidden, cell.kind == Kind::Lstm ? std::optional(memory) : std::nullopt}};
}

} // namespace tune::importer
