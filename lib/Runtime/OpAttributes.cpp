//===- OpAttributes.cpp - Attributes in checked, typed form ---------------===//

#include "OpAttributes.h"

#include <algorithm>
#include <cmath>

namespace tune::rt {
namespace {

template <typename T>
const T *find(const Attributes &attributes, std::string_view name) {
  auto entry = attributes.find(name);
  return entry == attributes.end() ? nullptr : std::get_if<T>(&entry->second);
}

/// `count` integers of at least `least`, which is also their default.
Result<std::vector<int64_t>> readBounded(const Attributes &attributes,
                                         std::string_view name, size_t count,
                                         int64_t least) {
  if (!attributes.contains(name))
    return std::vector<int64_t>(count, least);
  auto values = readIntegers(attributes, name);
  TUNE_TRY(values);
  if (values->size() != count)
    return makeError("'", name, "' has ", values->size(), " values, expected ",
                     count);
  for (int64_t value : *values)
    if (value < least || value > maxElements)
      return makeError("'", name, "' holds ", value, ", expected ", least,
                       " to ", maxElements);
  return values;
}

Result<int> readChoice(const Attributes &attributes, std::string_view name,
                       std::initializer_list<std::string_view> choices) {
  const auto *text = find<std::string>(attributes, name);
  std::string known;
  int index = 0;
  for (std::string_view choice : choices) {
    if (text && *text == choice)
      return index;
    known += concat(index++ ? ", " : "", choice);
  }
  return makeError("'", name, "' is ", text ? "'" + *text + "'" : "missing",
                   ", expected one of ", known);
}

template <typename Kind>
Result<Kind> readKind(const Attributes &attributes,
                      std::initializer_list<std::string_view> kinds,
                      std::string_view name = "kind") {
  auto index = readChoice(attributes, name, kinds);
  TUNE_TRY(index);
  return static_cast<Kind>(*index);
}

/// One integer for each axis.
Result<std::vector<int64_t>> readForAxes(const Attributes &attributes,
                                         std::string_view name, size_t rank,
                                         int64_t least) {
  TUNE_TRY(readIntegers(attributes, name));
  return readBounded(attributes, name, rank, least);
}

Result<Window> readWindow(const Shape &input, int64_t tapsY, int64_t tapsX,
                          const Attributes &attributes) {
  auto strides = readBounded(attributes, "strides", 2, 1);
  auto dilations = readBounded(attributes, "dilations", 2, 1);
  auto pads = readBounded(attributes, "pads", 4, 0);
  TUNE_TRY(strides);
  TUNE_TRY(dilations);
  TUNE_TRY(pads);

  Window window;
  window.batch = input[0];
  window.inputChannels = window.outputChannels = input[3];
  Shape padded = input;
  for (int i : {0, 1}) {
    WindowAxis &axis = i == 0 ? window.y : window.x;
    axis.input = input[i + 1];
    axis.taps = i == 0 ? tapsY : tapsX;
    axis.dilation = axis.taps == 1 ? 1 : (*dilations)[i];
    axis.padBefore = (*pads)[i];
    axis.padAfter = (*pads)[i + 2];
    int64_t size = padded[i + 1] += axis.padBefore + axis.padAfter;
    if (axis.span() > size)
      return makeError("the window spans ", axis.span(),
                       " positions, but the padded input has ", size);
    // A longer stride reads the same, and would inflate buffer sizes.
    axis.stride = std::min((*strides)[i], size);
    axis.output = (size - axis.span()) / axis.stride + 1;
  }
  if (!isValidShape(padded))
    return makeError("the padded input ", formatShape(padded), " is too large");
  return window;
}

Status expectImage(const Shape &shape, std::string_view what) {
  if (shape.size() != 4)
    return makeError(what, " has rank ", shape.size(), ", expected 4");
  return {};
}

} // namespace

Result<std::vector<int64_t>> readIntegers(const Attributes &attributes,
                                          std::string_view name) {
  if (const auto *values = find<std::vector<int64_t>>(attributes, name))
    return *values;
  return makeError("'", name, "' must be a list of integers");
}

Result<int64_t> readInteger(const Attributes &attributes, std::string_view name,
                            int64_t least, int64_t most,
                            std::optional<int64_t> fallback) {
  if (fallback && !attributes.contains(name))
    return *fallback;
  const auto *values = find<std::vector<int64_t>>(attributes, name);
  if (!values || values->size() != 1)
    return makeError("'", name, "' must be one integer");
  if (values->front() < least || values->front() > most)
    return makeError("'", name, "' holds ", values->front(), ", expected ",
                     least, " to ", most);
  return values->front();
}

Result<float> readFloat(const Attributes &attributes, std::string_view name,
                        std::optional<float> fallback) {
  if (fallback && !attributes.contains(name))
    return *fallback;
  const auto *values = find<std::vector<float>>(attributes, name);
  if (!values || values->size() != 1)
    return makeError("'", name, "' must be one float");
  return values->front();
}

Result<int64_t> readAxis(const Attributes &attributes, const Shape &shape) {
  return readInteger(attributes, "axis", 0, std::ssize(shape) - 1);
}

Result<Activation> readActivation(const Attributes &attributes) {
  Activation activation;
  if (attributes.contains("activation")) {
    auto kind =
        readChoice(attributes, "activation",
                   {"none", "clamp", "hard_swish", "hard_sigmoid", "leaky_relu",
                    "sigmoid", "tanh", "silu", "gelu", "gelu_tanh"});
    TUNE_TRY(kind);
    activation.kind = static_cast<Activation::Kind>(*kind);
  }

  const auto *args = find<std::vector<float>>(attributes, "activation_args");
  if (!args && attributes.contains("activation_args"))
    return makeError("'activation_args' must be a list of floats");
  bool isClamp = activation.kind == Activation::Clamp;
  size_t expected = isClamp || activation.kind == Activation::HardSigmoid
                        ? 2
                        : activation.kind == Activation::LeakyRelu;
  size_t found = args ? args->size() : 0;
  if (found != expected)
    return makeError("'activation_args' has ", found, " values, expected ",
                     expected);
  if (found == 0)
    return activation;

  float first = activation.args[0] = (*args)[0];
  float second = activation.args[1] = args->back();
  if (isClamp && !(first <= second))
    return makeError("the clamp's low bound is not at or below its high bound");
  if (!isClamp && !(std::isfinite(first) && std::isfinite(second)))
    return makeError("the activation's alpha and beta must be finite");
  return activation;
}

Result<BinaryKind> readBinaryKind(const Attributes &attributes) {
  return readKind<BinaryKind>(attributes,
                              {"add", "sub", "mul", "div", "min", "max", "pow",
                               "mod", "fmod", "prelu"});
}

Result<CompareKind> readCompareKind(const Attributes &attributes) {
  return readKind<CompareKind>(attributes,
                               {"equal", "not_equal", "less", "less_equal"});
}

Result<ReduceKind> readReduceKind(const Attributes &attributes) {
  return readKind<ReduceKind>(attributes,
                              {"mean", "sum", "max", "min", "product"});
}

Result<MathKind> readMathKind(const Attributes &attributes) {
  return readKind<MathKind>(
      attributes,
      {"abs",  "neg",   "sign",  "exp",   "log",   "sqrt",    "erf",  "floor",
       "ceil", "round", "sin",   "cos",   "tan",   "asin",    "acos", "atan",
       "sinh", "cosh",  "asinh", "acosh", "atanh", "softplus"});
}

Result<ElementType> readCastType(const Attributes &attributes) {
  return readKind<ElementType>(
      attributes,
      {"f32", "u8", "i8", "i16", "i32", "i64", "bool", "f16", "bf16", "f64"},
      "to");
}

Result<Norm> readNorm(const Attributes &attributes) {
  auto kind = readChoice(attributes, "kind", {"layer", "rms"});
  auto epsilon = readFloat(attributes, "epsilon");
  TUNE_TRY(kind);
  TUNE_TRY(epsilon);
  if (!std::isfinite(*epsilon) || *epsilon < 0)
    return makeError("'epsilon' must be finite and not negative");
  return Norm{*kind == 0, *epsilon};
}

Result<Slice> readSlice(const Shape &input, const Attributes &attributes) {
  auto starts = readForAxes(attributes, "starts", input.size(), 0);
  auto sizes = readForAxes(attributes, "sizes", input.size(), 1);
  auto steps = readForAxes(attributes, "steps", input.size(), -maxElements);
  TUNE_TRY(starts);
  TUNE_TRY(sizes);
  TUNE_TRY(steps);
  for (size_t axis = 0; axis < input.size(); ++axis) {
    int64_t first = (*starts)[axis];
    int64_t last = first + ((*sizes)[axis] - 1) * (*steps)[axis];
    if (last < 0 || std::max(first, last) >= input[axis])
      return makeError("the slice runs from ", first, " to ", last,
                       " along axis ", axis, ", which has size ", input[axis]);
  }
  return Slice{*starts, *sizes, *steps};
}

Result<Pad> readPad(size_t rank, const Attributes &attributes) {
  auto kind =
      readKind<Pad::Kind>(attributes, {"constant", "edge", "reflect", "wrap"});
  auto before = readForAxes(attributes, "before", rank, 0);
  auto after = readForAxes(attributes, "after", rank, 0);
  auto value = readFloat(attributes, "value", 0);
  TUNE_TRY(kind);
  TUNE_TRY(before);
  TUNE_TRY(after);
  TUNE_TRY(value);
  return Pad{*kind, *before, *after, *value};
}

Result<Attention> readAttention(const Shape &query, const Shape &key,
                                const Shape &value, const Shape *mask,
                                const Attributes &attributes) {
  auto heads = readInteger(attributes, "heads", 1, maxElements);
  auto scale = readFloat(attributes, "scale");
  TUNE_TRY(heads);
  TUNE_TRY(scale);
  if (!std::isfinite(*scale))
    return makeError("'scale' must be finite");
  if (query.size() != 3 || key.size() != 3 || value.size() != 3 ||
      key != Shape{query[0], value[1], query[2]} || value[0] != query[0] ||
      query[2] % *heads != 0 || value[2] % *heads != 0)
    return makeError("query, key and value have shapes ", formatShape(query),
                     ", ", formatShape(key), " and ", formatShape(value),
                     ", expected BxQxHD, BxSxHD and BxSxHE for ", *heads,
                     " heads");
  Shape scores = {query[0], *heads, query[1], key[1]};
  if (mask &&
      !std::equal(mask->begin(), mask->end(), scores.begin(), scores.end(),
                  [](int64_t a, int64_t b) { return a == 1 || a == b; }))
    return makeError("the mask has shape ", formatShape(*mask),
                     ", which does not broadcast to ", formatShape(scores));
  return Attention{
      query[0],          *heads, query[1], key[1], query[2] / *heads,
      value[2] / *heads, *scale};
}

Attention attentionOf(const Graph &graph, const Layer &layer) {
  auto shape = [&](size_t i) { return graph.tensors[layer.inputs[i]].shape; };
  return *readAttention(shape(0), shape(1), shape(2), nullptr,
                        layer.attributes);
}

Result<Window> readConvWindow(const Shape &input, const Shape &weights,
                              const Attributes &attributes) {
  TUNE_TRY(expectImage(input, "the input"));
  TUNE_TRY(expectImage(weights, "the weight tensor"));
  auto groups = readInteger(attributes, "groups", 1, maxElements, 1);
  TUNE_TRY(groups);
  if (weights[3] * *groups != input[3])
    return makeError("the input has ", input[3], " channels, but the weights ",
                     "expect ", weights[3] * *groups);
  if (weights[0] % *groups != 0)
    return makeError(weights[0], " output channels do not divide into ",
                     *groups, " groups");
  auto window = readWindow(input, weights[1], weights[2], attributes);
  TUNE_TRY(window);
  window->groups = *groups;
  window->outputChannels = weights[0];
  return window;
}

Window weightedWindow(const Graph &graph, const Layer &layer) {
  const Tensor &input = graph.tensors[layer.inputs[0]];
  const Shape &weights = graph.tensors[layer.inputs[1]].shape;
  if (layer.op == "conv")
    return *readConvWindow(input.shape, weights, layer.attributes);
  Window window;
  window.y.input = window.y.output = input.size() / weights[1];
  window.inputChannels = weights[1];
  window.outputChannels = weights[0];
  return window;
}

int64_t Pool::divisor(int64_t row, int64_t column) const {
  auto counted = [&](const WindowAxis &axis, int64_t position, int i) {
    int64_t start = axis.start(position);
    return std::min(start + axis.taps, axis.input + countedPads[i + 2]) -
           std::max(start, -countedPads[i]);
  };
  return counted(window.y, row, 0) * counted(window.x, column, 1);
}

Result<Pool> readPool(const Shape &input, const Attributes &attributes) {
  TUNE_TRY(expectImage(input, "the input"));
  auto kind = readChoice(attributes, "kind", {"max", "average"});
  auto taps = readForAxes(attributes, "window", 2, 1);
  auto counted = readBounded(attributes, "counted_pads", 4, 0);
  TUNE_TRY(kind);
  TUNE_TRY(taps);
  TUNE_TRY(counted);
  auto window = readWindow(input, (*taps)[0], (*taps)[1], attributes);
  TUNE_TRY(window);

  Pool pool{*window, *kind == 0};
  std::copy(counted->begin(), counted->end(), pool.countedPads);
  for (int i : {0, 1}) {
    const WindowAxis &axis = i == 0 ? window->y : window->x;
    if (axis.padBefore >= axis.taps ||
        axis.start(axis.output - 1) >= axis.input)
      return makeError("a window lies wholly in the padding");
    if (pool.countedPads[i] > axis.padBefore ||
        pool.countedPads[i + 2] > axis.padAfter)
      return makeError("'counted_pads' exceeds 'pads'");
  }
  return pool;
}

} // namespace tune::rt
