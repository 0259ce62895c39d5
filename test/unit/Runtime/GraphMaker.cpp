//===- GraphMaker.cpp - Seeded graphs for the runtime's tests -------------===//

#include "GraphMaker.h"

#include "tune/Runtime/Blocks.h"
#include "tune/Runtime/Ops.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace tune::rt::test {
namespace {

template <typename T, typename Make>
std::shared_ptr<const void> generate(int64_t count, const Make &make) {
  std::vector<T> values(count);
  std::generate(values.begin(), values.end(), make);
  return ownData(std::move(values));
}

} // namespace

int64_t GraphMaker::between(int64_t least, int64_t most) {
  return least + static_cast<int64_t>(random() % (most - least + 1));
}

int64_t GraphMaker::oneOf(const Integers &values) {
  return values[random() % values.size()];
}

bool GraphMaker::chance(double probability) {
  return uniform(0, 1) < probability;
}

float GraphMaker::uniform(float least, float most) {
  return least + (most - least) * (between(0, 99'999) / 1e5F);
}

Tensor GraphMaker::activation(Shape shape) {
  Tensor tensor = {concat("t", graph.tensors.size()), activationType(precision),
                   std::move(shape)};
  if (activationType(precision) == ElementType::U8)
    tensor.quantization = {{uniform(0.02F, 0.04F)},
                           static_cast<int32_t>(oneOf({0, 3, 101, 128, 254}))};
  else if (tensor.type == ElementType::I16)
    tensor.quantization = {{uniform(1e-4F, 2e-4F)}};
  return tensor;
}

TensorId GraphMaker::input(Shape shape) {
  TensorId id = graph.addTensor(activation(std::move(shape)));
  graph.inputs.push_back({graph.tensors[id].name, id});
  return id;
}

TensorId GraphMaker::constant(Shape shape) {
  Tensor tensor = activation(std::move(shape));
  tensor.data =
      precision == Precision::F32
          ? generate<float>(tensor.size(), [&] { return uniform(0.5F, 3); })
      : tensor.type == ElementType::I16
          ? generate<int16_t>(tensor.size(),
                              [&] { return between(INT16_MIN, INT16_MAX); })
          : generate<uint8_t>(tensor.size(), [&] { return between(0, 255); });
  return graph.addTensor(std::move(tensor));
}

TensorId GraphMaker::floats(Shape shape, float least, float most) {
  auto data = generate<float>(elementCount(shape),
                              [&] { return uniform(least, most); });
  return graph.addTensor(
      {"floats", ElementType::F32, std::move(shape), {}, data});
}

Shape GraphMaker::resultShape(const std::string &op,
                              const std::vector<TensorId> &inputs,
                              const Attributes &attributes) const {
  std::vector<const Shape *> shapes;
  shapes.reserve(inputs.size());
  for (TensorId id : inputs)
    shapes.push_back(id == noTensor ? nullptr : &graph.tensors[id].shape);
  auto shape = inferShape(*readOp(op, attributes), shapes);
  if (!shape)
    throw std::logic_error(shape.error().message);
  return *shape;
}

TensorId GraphMaker::layer(const std::string &op, std::vector<TensorId> inputs,
                           Attributes attributes, bool writesFloat) {
  Tensor result = activation(resultShape(op, inputs, attributes));
  if (integerResultOf(*readOp(op, attributes)) == IntegerResult::SameAsInput)
    result.quantization = graph.tensors[inputs[0]].quantization;
  else if (writesFloat)
    result = {result.name, ElementType::F32, result.shape};
  TensorId id = graph.addTensor(result);
  graph.layers.push_back({result.name,
                          *readOp(op, attributes),
                          precision,
                          std::move(inputs),
                          {id}});
  return id;
}

void GraphMaker::addRandomActivation(Attributes &attributes) {
  switch (between(0, 6)) {
  case 0:
    attributes["activation"] = "clamp";
    attributes["activation_args"] = Reals{0, INFINITY};
    break;
  case 1:
    attributes["activation"] = "clamp";
    attributes["activation_args"] = Reals{-0.7F, 1.9F};
    break;
  case 2:
    attributes["activation"] = "hard_swish";
    break;
  case 3:
    attributes["activation"] = "hard_sigmoid";
    attributes["activation_args"] = Reals{0.2F, 0.5F};
    break;
  case 4:
    attributes["activation"] = "leaky_relu";
    attributes["activation_args"] = Reals{0.1F};
    break;
  case 5:
    attributes["activation"] = std::array{"sigmoid", "tanh", "silu", "gelu",
                                          "gelu_tanh"}[between(0, 4)];
    break;
  default:
    break;
  }
}

TensorId GraphMaker::weighted(const std::string &op, TensorId from, Shape shape,
                              Attributes attributes, bool mayWriteFloat) {
  int64_t channels = shape[0];
  Tensor weights = {"weights", ElementType::F32, std::move(shape)};
  Tensor bias = {"bias", ElementType::F32, {channels}};
  float most = 1 / std::sqrt(static_cast<float>(weights.size()) / channels);
  if (precision == Precision::F32) {
    weights.data =
        generate<float>(weights.size(), [&] { return uniform(-most, most); });
  } else if (const int bits = infoOf(precision).blockBits) {
    std::vector<uint8_t> bytes(weights.size() / blockLength *
                               WeightBlock::bytes(bits));
    for (size_t at = 0; at < bytes.size(); at += WeightBlock::bytes(bits)) {
      const int half = 1 << (bits - 1);
      WeightBlock block = {narrowBF16(uniform(-most, most) / half)};
      // The greatest fields are those that could saturate a sum.
      const int least = chance(0.2) ? half - 1 : -half;
      for (int8_t &step : block.steps)
        step = static_cast<int8_t>(between(least, half - 1));
      block.write(&bytes[at], bits);
    }
    weights = {"weights",
               ElementType::U8,
               {channels, std::ssize(bytes) / channels},
               {},
               ownData(std::move(bytes))};
    attributes["weight_bits"] = Integers{bits};
  } else if (infoOf(precision).weights == ElementType::I16) {
    const int64_t top =
        precision == Precision::QInt16
            ? INT16_MAX
            : std::min<int64_t>(
                  INT32_MAX / lineLevels / (weights.size() / channels) - 1,
                  INT16_MAX);
    weights.type = ElementType::I16;
    weights.data = generate<int16_t>(weights.size(),
                                     [&] { return between(-top - 1, top); });
    weights.quantization.scales.resize(chance(0.8) ? channels : 1);
    for (float &scale : weights.quantization.scales)
      scale = most * uniform(0.5F, 1) / static_cast<float>(top);
  } else {
    weights.type = ElementType::I8;
    // Either any byte, or mostly small ones, as in a trained layer.
    bool small = chance(0.5);
    weights.data = generate<int8_t>(weights.size(), [&] {
      return small && !chance(0.02) ? between(-60, 60) : between(-128, 127);
    });
    weights.quantization.scales.resize(chance(0.8) ? channels : 1);
    for (float &scale : weights.quantization.scales)
      scale = most * uniform(0.5F, 1) / 127;
    if (asymmetricWeights && precision != Precision::QInt16x8 && chance(0.15))
      weights.quantization.zeroPoint = oneOf({-128, 9, 127});
  }
  bias.type = infoOf(precision).bias;
  if (bias.type == ElementType::F32) {
    bias.data = generate<float>(channels, [&] { return uniform(-1, 1); });
  } else if (bias.type == ElementType::I64) {
    double step =
        graph.tensors[from].quantization.scale() * weights.quantization.scale();
    bias.data = generate<int64_t>(
        channels, [&] { return std::llround(uniform(-1, 1) / step); });
  } else {
    bias.data =
        generate<int32_t>(channels, [&] { return between(-9000, 9000); });
  }

  std::vector<TensorId> inputs = {
      from, graph.addTensor(weights),
      chance(0.8) ? graph.addTensor(bias) : noTensor, noTensor};
  if (residuals && chance(0.4))
    inputs[3] = input(resultShape(op, inputs, attributes));
  addRandomActivation(attributes);
  auto reals = [&](int64_t count, float least, float most) {
    Reals values(count);
    for (float &value : values)
      value = uniform(least, most);
    return values;
  };
  if (rescales && chance(0.3))
    attributes["output_factors"] = reals(channels, 0.3F, 2);
  if (int64_t depth = graph.tensors[from].shape.back();
      rescales && infoOf(precision).scaling == Scaling::PerRow &&
      weights.size() == channels * weights.shape.back() &&
      (op == "matmul" || weights.shape.back() == depth) &&
      !attributes.contains("strides") && chance(0.7)) {
    attributes["factors"] = reals(depth, -2, 2);
    attributes["offsets"] = reals(depth, -1, 1);
    attributes["rotation"] =
        Integers{std::gcd(depth, oneOf({1, 2, 4, 8, 16, 32, 32}))};
  }
  return layer(op, inputs, attributes, mayWriteFloat && chance(0.25));
}

Graph GraphMaker::finish(std::vector<TensorId> outputs) {
  if (outputs.empty())
    outputs = graph.layers.back().outputs;
  Graph result = graph;
  result.name = "main";
  for (TensorId id : outputs)
    result.outputs.push_back({concat("output", result.outputs.size()), id});
  return result;
}

Graph makeNetwork(Precision precision, unsigned seed) {
  GraphMaker maker(precision, seed);
  auto conv = [&](TensorId from, Shape weights, Attributes attributes = {}) {
    return maker.weighted("conv", from, std::move(weights),
                          std::move(attributes), false);
  };
  Integers pads = {1, 1, 1, 1};
  TensorId x = maker.layer("transpose", {maker.input({1, 3, 20, 18})},
                           {{"permutation", Integers{0, 2, 3, 1}}});
  x = conv(x, {32, 3, 3, 3}, {{"pads", pads}});
  TensorId trunk = maker.layer("pool", {x},
                               {{"kind", "max"},
                                {"window", Integers{2, 2}},
                                {"strides", Integers{2, 2}}});
  x = conv(trunk, {32, 3, 3, 32}, {{"pads", pads}});
  x = conv(x, {32, 3, 3, 1}, {{"pads", pads}, {"groups", Integers{32}}});
  Attributes mean = {{"kind", "mean"}, {"axes", Integers{1, 2}}};
  TensorId gate = conv(maker.layer("reduce", {x}, mean), {32, 1, 1, 32});
  x = maker.layer("binary", {x, gate}, {{"kind", "mul"}});
  x = maker.layer("binary", {x, trunk}, {{"kind", "add"}});
  x = maker.layer("reshape", {x}, {{"shape", Integers{1, 10 * 9 * 32}}});
  maker.weighted("matmul", x, {10, 10 * 9 * 32});
  return maker.finish();
}

} // namespace tune::rt::test
