//===- Recurrences.cpp - RNN, GRU and LSTM --------------------------------===//

#include "OpTable.h"
#include "tune/Target/Import/Quantized.h"
#include "tune/Target/Import/Recurrent.h"

#include "llvm/ADT/StringRef.h"

#include <cctype>
#include <cmath>

namespace tune::importer {
namespace {

using Kind = RecurrentCell::Kind;
using Floats = std::vector<float>;
using Strings = std::vector<std::string>;

enum Input : uint8_t {
  Steps,
  InputWeights,
  HiddenWeights,
  Biases,
  Lengths,
  InitialHidden,
  InitialCell,
  Peepholes,
  /// DynamicQuantizeLSTM's alone. The zero points follow each.
  InputScales,
  HiddenScales = InputScales + 2
};

/// Each activation that has an alpha or a beta takes the next from its list.
class ActivationReader {
public:
  explicit ActivationReader(Node &node)
      : alphas(node.attribute<Floats>("activation_alpha").value_or(Floats())),
        betas(node.attribute<Floats>("activation_beta").value_or(Floats())) {}

  Result<GateActivation> read(const std::string &spelling) {
    std::string name;
    for (unsigned char letter : spelling)
      name += static_cast<char>(std::tolower(letter));
    if (name == "sigmoid" || name == "tanh")
      return unaryActivation(*parseEnum<ActivationKind>(name));
    if (name == "relu")
      return unaryActivation(ActivationKind::Clamp, {0, INFINITY});
    if (name == "leakyrelu")
      return unaryActivation(ActivationKind::LeakyRelu, {take(alphas, 0.01F)});
    if (name == "hardsigmoid")
      return unaryActivation(ActivationKind::HardSigmoid,
                             {take(alphas, 0.2F), take(betas, 0.5F)});
    if (name == "softplus")
      return GateActivation([](Composer &c, const Term &x) {
        return c.math(MathKind::Softplus, x);
      });
    if (name == "softsign")
      return GateActivation([](Composer &c, const Term &x) {
        return c.div(x, c.add(c.math(MathKind::Abs, x), makeScalar(1)));
      });
    if (name == "affine" || name == "scaledtanh")
      return readScaled(name == "affine");
    if (name == "elu" || name == "thresholdedrelu")
      return readPiecewise(name == "elu");
    return makeError("the activation '", spelling, "' is not supported");
  }

private:
  static float take(Floats &list, float fallback) {
    if (list.empty())
      return fallback;
    float first = list.front();
    list.erase(list.begin());
    return first;
  }

  Result<GateActivation> readScaled(bool isAffine) {
    if (alphas.empty() || betas.empty())
      return makeError("Affine and ScaledTanh need an alpha and a beta");
    Value alpha = makeScalar(take(alphas, 0));
    Value beta = makeScalar(take(betas, 0));
    return GateActivation([=](Composer &c, const Term &x) {
      return isAffine
                 ? c.add(c.mul(x, alpha), beta)
                 : c.mul(c.unary(ActivationKind::Tanh, c.mul(x, beta)), alpha);
    });
  }

  GateActivation readPiecewise(bool isElu) {
    Value alpha = makeScalar(take(alphas, 1));
    return [=](Composer &c, const Term &x) {
      Value zero = makeScalar(0);
      Term above = c.less(isElu ? zero : alpha, x);
      Term below = zero;
      if (isElu) {
        Term negative = c.unary(ActivationKind::Clamp, x, {-INFINITY, 0});
        below =
            c.mul(c.sub(c.math(MathKind::Exp, negative), makeScalar(1)), alpha);
      }
      return c.select(above, x, below);
    };
  }

  Floats alphas, betas;
};

Status readActivations(Node &node, std::vector<RecurrentCell> &cells) {
  ActivationReader reader(node);
  std::optional<Strings> names = node.attribute<Strings>("activations");
  if (!names)
    return {};
  auto next = names->begin();
  for (RecurrentCell &cell : cells) {
    std::vector<GateActivation *> slots = {&cell.candidate};
    if (cell.kind != Kind::Rnn)
      slots.insert(slots.begin(), &cell.gate);
    if (cell.kind == Kind::Lstm)
      slots.push_back(&cell.output);
    // The default of RNN lists two, whatever its direction.
    size_t expected = slots.size() * cells.size();
    if (names->size() != expected &&
        !(cell.kind == Kind::Rnn && names->size() == 2))
      return makeError("found ", names->size(), " activations, expected ",
                       expected);
    for (GateActivation *slot : slots) {
      const llvm::StringRef name = *next;
      cell.hasRelu = cell.kind == Kind::Rnn && name.equals_insensitive("relu");
      cell.hasUsualActivations &=
          cell.hasRelu ||
          name.equals_insensitive(slot == &cell.gate ? "sigmoid" : "tanh");
      Result<GateActivation> activation = reader.read(*next++);
      TUNE_TRY(activation);
      *slot = *activation;
    }
  }
  return {};
}

/// The part of an input for one direction, without the axis of directions.
Result<std::optional<Value>> readPart(Node &node, Composer &c, Input index,
                                      size_t rank, int64_t axis,
                                      int64_t direction, int64_t directions) {
  const Value *value = node.optionalInput(index);
  if (!value)
    return std::optional<Value>();
  if (value->shape.size() != rank || value->shape[axis] != directions)
    return makeError("'", value->name, "' has shape ",
                     formatShape(value->shape), ", expected rank ", rank,
                     " and size ", directions, " on axis ", axis);
  Shape shape = value->shape;
  shape.erase(shape.begin() + axis);
  Term part = c.reshape(c.slice(*value, axis, direction, 1), shape);
  TUNE_TRY(part);
  return std::optional(*part);
}

/// One direction's weights, which are stored transposed, with one scale or one
/// for each column.
Term readQuantizedWeights(Node &node, GraphBuilder &builder, Input index,
                          int64_t direction, int64_t directions) {
  const Input first = index == InputWeights ? InputScales : HiddenScales,
              second = static_cast<Input>(first + 1);
  TUNE_ASSIGN(allWeights, node.constantInput(index));
  TUNE_ASSIGN(allScales, node.floatsInput(first));
  TUNE_TRY(node.intsInput(second));
  Composer c(builder);
  const size_t rank = std::clamp<size_t>(allScales.shape.size(), 1, 2);
  TUNE_ASSIGN(stored, readPart(node, c, index, 3, 0, direction, directions));
  TUNE_ASSIGN(scales, readPart(node, c, first, rank, 0, direction, directions));
  TUNE_ASSIGN(zeroPoints,
              readPart(node, c, second, rank, 0, direction, directions));
  const Value own = scales.value_or(allScales);
  const std::span<const float> factors = own.values<float>();
  TUNE_ASSIGN(rows, c.transpose(stored.value_or(allWeights), {1, 0}));
  return dequantize(builder, rows,
                    {rows.type,
                     {factors.begin(), factors.end()},
                     toInts(zeroPoints.value_or(Value())),
                     /*axis=*/0});
}

Status readWeights(Node &node, GraphBuilder &builder, RecurrentCell &cell,
                   int64_t direction, int64_t directions, bool isQuantized) {
  Composer c(builder);
  auto read = [&](Input index, size_t rank) {
    return readPart(node, c, index, rank, 0, direction, directions);
  };
  for (auto [index, weights] : {std::pair(InputWeights, &cell.inputWeights),
                                {HiddenWeights, &cell.hiddenWeights}}) {
    if (isQuantized) {
      TUNE_ASSIGN(real, readQuantizedWeights(node, builder, index, direction,
                                             directions));
      *weights = real;
      continue;
    }
    TUNE_TRY(node.floatsInput(index));
    auto part = read(index, 3);
    TUNE_TRY(part);
    *weights = part->value_or(Value());
  }
  int64_t rows = cell.hiddenWeights.shape[0];
  int64_t units = cell.hiddenWeights.shape[1];
  if (int64_t declared = node.integer("hidden_size", units); declared != units)
    return makeError("'hidden_size' is ", declared, ", but the weights have ",
                     units);

  auto biases = read(Biases, 2);
  TUNE_TRY(biases);
  if (const std::optional<Value> &both = *biases) {
    TUNE_TRY(node.floatsInput(Biases));
    if (both->size() != 2 * rows)
      return makeError("found ", both->size(), " biases, expected ", 2 * rows);
    TUNE_ASSIGN(inputBias, c.slice(*both, 0, 0, rows));
    TUNE_ASSIGN(hiddenBias, c.slice(*both, 0, rows, rows));
    cell.inputBias = inputBias;
    cell.hiddenBias = hiddenBias;
  }
  if (cell.kind == Kind::Lstm) {
    auto peepholes = read(Peepholes, 2);
    TUNE_TRY(peepholes);
    cell.peepholes = *peepholes;
  }
  return {};
}

/// One for each direction.
Result<std::vector<RecurrentCell>> readCells(Node &node, GraphBuilder &builder,
                                             Kind kind, bool isQuantized) {
  RecurrentCell common{
      .kind = kind,
      .gateClip = node.attribute<float>("clip"),
      .coupledGates = kind == Kind::Lstm && node.flag("input_forget"),
      .resetsLast = kind == Kind::Gru && node.flag("linear_before_reset")};
  std::string direction =
      node.attribute<std::string>("direction").value_or("forward");
  if (direction != "forward" && direction != "reverse" &&
      direction != "bidirectional")
    return makeError("'direction' is '", direction,
                     "', expected forward, reverse or bidirectional");
  std::vector<RecurrentCell> cells(direction == "bidirectional" ? 2 : 1,
                                   common);
  cells.back().reverse = direction != "forward";
  TUNE_TRY(readActivations(node, cells));
  for (int64_t i = 0; i < std::ssize(cells); ++i)
    TUNE_TRY(readWeights(node, builder, cells[i], i, std::ssize(cells),
                         isQuantized));
  return cells;
}

/// Joins the directions along a new `axis`.
Term stack(Composer &c, const std::vector<Value> &parts, int64_t axis) {
  std::vector<Term> widened;
  for (const Value &part : parts) {
    Shape shape = part.shape;
    shape.insert(shape.begin() + axis, 1);
    widened.push_back(c.reshape(part, shape));
  }
  return c.join(widened, axis);
}

Result<Value> importRecurrent(Node &node, GraphBuilder &builder, Kind kind,
                              bool isQuantized) {
  Composer c(builder);
  auto cells = readCells(node, builder, kind, isQuantized);

  TUNE_TRY(cells);

  int64_t layout = node.opset >= 14 ? node.integer("layout", 0) : 0;
  if (layout != 0 && layout != 1)
    return makeError("'layout' is ", layout, ", expected 0 or 1");
  Term input = node.input(Steps);
  if (layout == 1 && input->shape.size() == 3)
    input = c.transpose(input, {1, 0, 2});
  TUNE_TRY(input);

  // For each output, its part from each direction.
  std::vector<std::vector<Value>> parts(kind == Kind::Lstm ? 3 : 2);
  for (int64_t i = 0; i < std::ssize(*cells); ++i) {
    auto readState = [&](Input index) {
      return readPart(node, c, index, 3, layout, i, std::ssize(*cells));
    };
    auto hidden = readState(InitialHidden);
    auto memory =
        kind == Kind::Lstm ? readState(InitialCell) : std::optional<Value>();
    TUNE_TRY(hidden);
    TUNE_TRY(memory);
    auto result =
        buildRecurrent(builder, *input, (*cells)[i], {*hidden, *memory},
                       node.optionalInput(Lengths));
    TUNE_TRY(result);
    parts[0].push_back(result->sequence);
    parts[1].push_back(result->last.hidden.value_or(Value()));
    if (result->last.cell)
      parts[2].push_back(*result->last.cell);
  }

  Value first;
  for (size_t index = 0; index < parts.size(); ++index) {
    if (!node.hasOutput(index))
      continue;
    builder.setTarget(node.outputName(index));
    Term output = stack(c, parts[index], index == 0 ? 1 : layout);
    if (index == 0 && layout == 1)
      output = c.transpose(output, {2, 0, 1, 3});
    output = c.named(output);
    TUNE_TRY(output);
    if (index == 0)
      first = *output;
    else
      node.setOutput(index, *output);
  }
  return first;
}

template <Kind kind, bool isQuantized = false>
Result<Value> importKind(Node &node, GraphBuilder &builder) {
  return importRecurrent(node, builder, kind, isQuantized);
}

} // namespace

void addRecurrentOps(OpTable &table) {
  constexpr std::string_view limits = "Constant weights";
  const std::map<int, std::string_view> constants = {
      {InputWeights, "weights"}, {HiddenWeights, "weights"}, {Biases, "bias"}};
  table["com.microsoft.DynamicQuantizeLSTM"] = {3, importKind<Kind::Lstm, true>,
                                                oldestOpset, limits, constants};
  table["GRU"] = {3, importKind<Kind::Gru>, oldestOpset, limits, constants};
  table["LSTM"] = {3, importKind<Kind::Lstm>, oldestOpset, limits, constants};
  table["RNN"] = {3, importKind<Kind::Rnn>, oldestOpset, limits, constants};
}

} // namespace tune::importer
