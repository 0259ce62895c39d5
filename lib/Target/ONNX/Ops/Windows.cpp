//===- Windows.cpp - Conv, pools and the Pad before them ------------------===//

#include "Elementwise.h"
#include "OpTable.h"
#include "Reductions.h"

#include "tune/Dialect/Tune/Layout.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tune::importer {
namespace {

/// For height and width; pads are top, left, bottom, right.
struct Window {
  Ints taps, strides, dilations, pads;
  bool automaticPads = false;
};

Status expectImage(const Value &value) {
  if (value.shape.size() != 4)
    return makeError("'", value.name, "' has rank ", value.shape.size(),
                     ", expected 4: only 2-D images are supported");
  return {};
}

Status checkList(std::string_view name, const Ints &values, size_t count,
                 int64_t least) {
  if (values.size() != count || std::ranges::min(values) < least ||
      std::ranges::max(values) > rt::maxElements)
    return makeError("'", name, "' is ", formatInts(values), ", expected ",
                     count, " values from ", least, " to ", rt::maxElements);
  return {};
}

Result<Window> readWindow(Node &node, const Value &input, const Ints &taps) {
  Window window{taps, node.attribute<Ints>("strides").value_or(Ints{1, 1}),
                node.attribute<Ints>("dilations").value_or(Ints{1, 1}),
                node.attribute<Ints>("pads").value_or(Ints(4, 0))};
  TUNE_TRY(checkList("kernel_shape", window.taps, 2, 1));
  TUNE_TRY(checkList("strides", window.strides, 2, 1));
  TUNE_TRY(checkList("dilations", window.dilations, 2, 1));
  TUNE_TRY(checkList("pads", window.pads, 4, 0));

  std::string mode = node.attribute<std::string>("auto_pad").value_or("");
  if (mode.empty() || mode == "NOTSET")
    return window;
  if (mode != "VALID" && mode != "SAME_UPPER" && mode != "SAME_LOWER")
    return makeError("'auto_pad' is '", mode,
                     "', expected NOTSET, VALID, SAME_UPPER or SAME_LOWER");
  if (window.pads != Ints(4, 0))
    return makeError("both 'auto_pad' and 'pads' are given, expected one");
  window.automaticPads = true;
  for (size_t i = 0; i < 2 && mode != "VALID"; ++i) {
    int64_t size = input.shape[i + 2], stride = window.strides[i];
    int64_t span = (taps[i] - 1) * window.dilations[i] + 1;
    int64_t total =
        std::max<int64_t>(0, (size - 1) / stride * stride + span - size);
    window.pads[i] = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
    window.pads[i + 2] = total - window.pads[i];
  }
  return window;
}

Ints withDeferredPads(Ints pads, const Value &input) {
  for (size_t i = 0; i < input.deferredPads.size(); ++i)
    pads[i] += input.deferredPads[i];
  return pads;
}

/// Leaves out defaults, so that the IR is short and has one spelling.
void setUnlessAll(rt::Attributes &attributes, const std::string &name,
                  const Ints &values, int64_t standard) {
  if (values != Ints(values.size(), standard))
    attributes[name] = values;
}

/// Builds a layer on a channels-first image.
Result<Value> buildOnImage(GraphBuilder &builder, std::string_view op,
                           const Value &input, const rt::Attributes &attributes,
                           const Value *weights = nullptr,
                           const Value *bias = nullptr) {
  Result<Value> image = builder.transpose(input, toChannelsLast);
  TUNE_TRY(image);
  Result<Value> result =
      builder.layer(op, {&*image, weights, bias}, attributes);
  TUNE_TRY(result);
  return builder.transpose(*result, toChannelsFirst);
}

Result<Value> importConv(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  Result<Value> weights = node.floatsInput(1);
  TUNE_TRY(expectImage(input));
  TUNE_TRY(weights);
  TUNE_TRY(expectImage(*weights));
  Ints taps = {weights->shape[2], weights->shape[3]};
  if (Ints declared = node.attribute<Ints>("kernel_shape").value_or(taps);
      declared != taps)
    return makeError("'kernel_shape' is ", formatInts(declared),
                     ", but the weights have ", formatInts(taps));
  Result<Window> window = readWindow(node, input, taps);
  TUNE_TRY(window);

  rt::Attributes attributes;
  setUnlessAll(attributes, "strides", window->strides, 1);
  setUnlessAll(attributes, "dilations", window->dilations, 1);
  setUnlessAll(attributes, "pads", withDeferredPads(window->pads, input), 0);
  setUnlessAll(attributes, "groups", {node.integer("group", 1)}, 1);
  weights = builder.transpose(*weights, toChannelsLast);
  TUNE_TRY(weights);
  return buildOnImage(builder, "conv", builder.withoutPads(input), attributes,
                      &*weights, node.optionalInput(2));
}

/// The pads under which rounding the output's size down gives what `ceil_mode`
/// does: one more window if any element would be left over, unless that window
/// would start after the input.
Ints padsForCeilMode(const Window &window, const rt::Shape &shape) {
  Ints pads = window.pads;
  for (size_t i = 0; i < 2; ++i) {
    int64_t end = pads[i] + shape[i + 2], stride = window.strides[i];
    int64_t room = end + pads[i + 2] - window.taps[i];
    int64_t lastStart = (room + stride - 1) / stride * stride;
    if (room > -stride && lastStart < end)
      pads[i + 2] += lastStart - room;
  }
  return pads;
}

Result<Value> importPool(Node &node, GraphBuilder &builder, bool isAverage) {
  const Value &input = node.input(0);
  TUNE_TRY(expectImage(input));
  Result<Window> window = readWindow(
      node, input, node.attribute<Ints>("kernel_shape").value_or(Ints()));
  TUNE_TRY(window);
  if (window->dilations != Ints{1, 1})
    return makeError("'dilations' is ", formatInts(window->dilations),
                     ", expected [1, 1]");
  Ints pads = window->pads;
  if (node.opset >= 10 && node.flag("ceil_mode"))
    pads = padsForCeilMode(*window, input.shape);
  // ONNX and ONNX Runtime disagree on the size of this output.
  if (window->automaticPads && pads != window->pads)
    return makeError("'ceil_mode' with 'auto_pad' is not supported");

  rt::Attributes attributes = {{"kind", isAverage ? "average" : "max"},
                               {"window", window->taps}};
  setUnlessAll(attributes, "strides", window->strides, 1);
  setUnlessAll(attributes, "pads", withDeferredPads(pads, input), 0);
  if (!isAverage) {
    node.ignore(
        "storage_order"); // It orders the indices, an output that is refused.
    return buildOnImage(builder, "pool", input, attributes);
  }
  Ints counted = node.flag("count_include_pad") ? window->pads : Ints(4, 0);
  setUnlessAll(attributes, "counted_pads", withDeferredPads(counted, input), 0);
  return buildOnImage(builder, "pool", builder.withoutPads(input), attributes);
}

Result<Value> importGlobalMaxPool(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_TRY(expectImage(input));
  return buildOnImage(
      builder, "pool", input,
      {{"kind", "max"}, {"window", Ints{input.shape[2], input.shape[3]}}});
}

Result<Value> importBatchNormalization(Node &node, GraphBuilder &builder) {
  node.ignore("momentum");
  if (node.outputCount > 1 || (node.opset >= 14 && node.flag("training_mode")))
    return makeError(
        "the node is in training mode; export the model for inference");
  if (node.opset < 9 && !node.flag("spatial", true))
    return makeError("'spatial' is 0, expected 1");
  const Value &input = node.input(0);
  if (input.shape.size() < 2)
    return makeError("the input has rank ", input.shape.size(),
                     ", expected at least 2");
  int64_t channels = input.shape[1];

  std::vector<Value> parameters;
  for (size_t index = 1; index <= 4; ++index) {
    Result<Value> parameter = node.floatsInput(index);
    TUNE_TRY(parameter);
    if (parameter->shape != rt::Shape{channels})
      return makeError("'", parameter->name, "' has shape ",
                       rt::formatShape(parameter->shape), ", expected ",
                       channels);
    parameters.push_back(*parameter);
  }
  double epsilon = node.real("epsilon", 1e-5F);
  std::vector<float> scales, shifts;
  for (int64_t channel = 0; channel < channels; ++channel) {
    enum { Gamma, Beta, Mean, Variance };
    auto at = [&](int which) {
      return parameters[which].values<float>()[channel];
    };
    double scale = at(Gamma) / std::sqrt(at(Variance) + epsilon);
    scales.push_back(static_cast<float>(scale));
    shifts.push_back(static_cast<float>(at(Beta) - at(Mean) * scale));
  }

  rt::Shape shape(input.shape.size(), 1);
  shape[1] = channels;
  Result<Value> scaled =
      buildBinary(builder, "mul", input, makeFloats(shape, scales));
  TUNE_TRY(scaled);
  return buildBinary(builder, "add", *scaled, makeFloats(shape, shifts));
}

Result<Value> importGlobalAveragePool(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  if (input.shape.size() < 3)
    return makeError("the input has rank ", input.shape.size(),
                     ", expected at least 3");
  Ints axes(input.shape.size() - 2);
  std::iota(axes.begin(), axes.end(), 2);
  return buildReduce(builder, "mean", input, axes);
}

} // namespace

void addWindowOps(OpTable &table) {
  table["AveragePool"] = {1, [](Node &n, GraphBuilder &b) {
                            return importPool(n, b, /*isAverage=*/true);
                          }};
  table["Conv"] = {2, importConv};
  table["GlobalMaxPool"] = {1, importGlobalMaxPool};
  table["MaxPool"] = {1, [](Node &n, GraphBuilder &b) {
                        return importPool(n, b, /*isAverage=*/false);
                      }};
  table["BatchNormalization"] = {5, importBatchNormalization};
  table["GlobalAveragePool"] = {1, importGlobalAveragePool};
}

} // namespace tune::importer
