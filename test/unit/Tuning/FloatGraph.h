//===- FloatGraph.h - Small graphs for the tests of tuning ------*- C++ -*-===//

#ifndef TUNE_TEST_UNIT_TUNING_FLOATGRAPH_H
#define TUNE_TEST_UNIT_TUNING_FLOATGRAPH_H

#include "../ResultShape.h"
#include "tune/Runtime/Ops.h"

namespace tune::tuning {

struct FloatGraph {
  rt::TensorId input(const rt::Shape &shape,
                     rt::ElementType type = rt::ElementType::F32) {
    rt::TensorId id = graph.addTensor({"", type, shape});
    graph.inputs.push_back({concat("x", id), id});
    return id;
  }

  rt::TensorId constant(const rt::Shape &shape, float value) {
    return graph.addTensor(
        {"",
         rt::ElementType::F32,
         shape,
         {},
         rt::ownData(std::vector<float>(rt::elementCount(shape), value))});
  }

  rt::TensorId add(const std::string &op, std::vector<rt::TensorId> inputs,
                   const rt::Attributes &attributes = {}) {
    const rt::Op own = *rt::readOp(op, attributes);
    rt::Shape shape = resultShape(graph, own, inputs);
    rt::TensorId result = graph.addTensor({"", rt::ElementType::F32, shape});
    graph.layers.push_back(
        {concat("layer", result), own, rt::Precision::F32, inputs, {result}});
    return result;
  }

  rt::Graph graph;
};

} // namespace tune::tuning

#endif // TUNE_TEST_UNIT_TUNING_FLOATGRAPH_H
