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

Result<int> readKind(const Attributes &attributes,
                     std::initializer_list<std::string_view> kinds) {
  return readChoice(attributes, "kind", kinds);
}

Result<int64_t> readGroups(const Attributes &attributes) {
  auto groups = readBounded(attributes, "groups", 1, 1);
  TUNE_TRY(groups);
  return groups->front();
}

Result<Activation> readActivation(const Attributes &attributes) {
  Activation activation;
  if (attributes.contains("activation")) {
    auto kind =
        readChoice(attributes, "activation",
                   {"none", "clamp", "hard_swish", "hard_sigmoid", "sigmoid"});
    TUNE_TRY(kind);
    activation.kind = static_cast<Activation::Kind>(*kind);
  }

  const auto *args = find<std::vector<float>>(attributes, "activation_args");
  if (!args && attributes.contains("activation_args"))
    return makeError("'activation_args' must be a list of floats");
  bool isClamp = activation.kind == Activation::Clamp;
  size_t expected =
      isClamp || activation.kind == Activation::HardSigmoid ? 2 : 0;
  size_t found = args ? args->size() : 0;
  if (found != expected)
    return makeError("'activation_args' has ", found, " values, expected ",
                     expected);
  if (found == 0)
    return activation;

  float first = activation.args[0] = (*args)[0];
  float second = activation.args[1] = (*args)[1];
  if (isClamp && !(first <= second))
    return makeError("the clamp's low bound is not at or below its high bound");
  if (!isClamp && !(std::isfinite(first) && std::isfinite(second)))
    return makeError("hard_sigmoid's alpha and beta must be finite");
  return activation;
}

Result<BinaryKind> readBinaryKind(const Attributes &attributes) {
  auto kind = readKind(attributes, {"add", "sub", "mul", "div"});
  TUNE_TRY(kind);
  return static_cast<BinaryKind>(*kind);
}

Result<Window> readConvWindow(const Shape &input, const Shape &weights,
                              const Attributes &attributes) {
  TUNE_TRY(expectImage(input, "the input"));
  TUNE_TRY(expectImage(weights, "the weight tensor"));
  auto groups = readGroups(attributes);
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
  auto kind = readKind(attributes, {"max", "average"});
  auto taps = readBounded(attributes, "window", 2, 1);
  auto counted = readBounded(attributes, "counted_pads", 4, 0);
  TUNE_TRY(kind);
  TUNE_TRY(readIntegers(attributes, "window"));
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
