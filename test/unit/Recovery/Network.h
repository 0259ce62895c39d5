//===- Network.h - Small graphs with random weights -------------*- C++ -*-===//

#ifndef TUNE_TEST_UNIT_RECOVERY_NETWORK_H
#define TUNE_TEST_UNIT_RECOVERY_NETWORK_H

#include "../ResultShape.h"
#include "tune/Recovery/Recovery.h"
#include "tune/Runtime/Session.h"

#include <cmath>
#include <random>

namespace tune::recovery {

using Integers = std::vector<int64_t>;

inline rt::Attributes clampTo(float high) {
  return {{"activation", "clamp"},
          {"activation_args", std::vector<float>{0, high}}};
}

/// A float graph with the one input "x", under construction.
struct Network {
  explicit Network(const rt::Shape &shape, unsigned seed = 1) : random(seed) {
    graph.name = "main";
    graph.inputs = {{"x", graph.addTensor({"x", rt::ElementType::F32, shape})}};
  }

  std::vector<float> draw(int64_t count) {
    std::vector<float> values(count);
    for (float &value : values)
      value = static_cast<float>(random() % 20001) / 10000 - 1;
    return values;
  }

  rt::TensorId constant(const rt::Shape &shape) {
    return graph.addTensor({"constant",
                            rt::ElementType::F32,
                            shape,
                            {},
                            rt::ownData(draw(rt::elementCount(shape)))});
  }

  rt::Shape shapeOf(rt::TensorId id) const { return graph.tensors[id].shape; }

  /// Layers are named by their number.
  rt::TensorId add(const std::string &op, std::vector<rt::TensorId> inputs,
                   const rt::Attributes &attributes = {}) {
    const rt::Op own = *rt::readOp(op, attributes);
    rt::Shape shape = resultShape(graph, own, inputs);
    std::string name = std::to_string(graph.layers.size());
    rt::TensorId result = graph.addTensor({name, rt::ElementType::F32, shape});
    graph.layers.push_back({name, own, rt::Precision::F32, inputs, {result}});
    graph.outputs = {{"y", result}};
    return result;
  }

  /// It keeps the size of the image, unless `attributes` say otherwise.
  rt::TensorId conv(rt::TensorId input, int64_t outputs, int64_t taps = 1,
                    rt::Attributes attributes = {}, int64_t groups = 1,
                    rt::TensorId residual = rt::noTensor) {
    attributes.emplace("pads", Integers(4, taps / 2));
    attributes.emplace("groups", Integers{groups});
    return add(
        "conv",
        {input, constant({outputs, taps, taps, shapeOf(input).back() / groups}),
         random() % 2 == 0 ? rt::noTensor : constant({outputs}), residual},
        attributes);
  }

  Model getModel() const {
    std::vector<std::vector<std::string>> axes = {
        std::vector<std::string>(shapeOf(0).size())};
    return {{{graph, axes}},
            {{tuning::Ranges(graph.tensors.size())}},
            {std::vector(graph.layers.size(), rt::Precision::F32)}};
  }

  std::mt19937 random;
  rt::Graph graph;
};

inline std::vector<float> run(const rt::Graph &graph,
                              const std::vector<float> &input) {
  auto session =
      rt::Session::create(*rt::Program::prepare(graph, {*rt::selectIsa(), 1}));
  std::vector<float> output(graph.tensors[graph.outputs[0].tensor].size());
  const void *inputs[] = {input.data()};
  void *outputs[] = {output.data()};
  return session->run(inputs, outputs) ? output : std::vector<float>();
}

} // namespace tune::recovery

#endif // TUNE_TEST_UNIT_RECOVERY_NETWORK_H
