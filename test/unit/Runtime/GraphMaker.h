//===- GraphMaker.h - Seeded graphs for the runtime's tests -----*- C++ -*-===//

#ifndef TUNE_TEST_UNIT_RUNTIME_GRAPHMAKER_H
#define TUNE_TEST_UNIT_RUNTIME_GRAPHMAKER_H

#include "tune/Runtime/Graph.h"

#include <random>

namespace tune::rt::test {

using Integers = std::vector<int64_t>;
using Reals = std::vector<float>;

/// Those that every op with an integer form has, products of activations too.
constexpr Precision staticPrecisions[] = {Precision::F32, Precision::QInt8};

/// Builds a graph of one precision with random weights and scales, chosen so
/// that results spread over their whole range.
class GraphMaker {
public:
  GraphMaker(Precision precision, unsigned seed)
      : precision(precision), random(seed) {}

  int64_t between(int64_t least, int64_t most);
  int64_t oneOf(const Integers &values);
  bool chance(double probability);

  TensorId input(Shape shape);
  TensorId constant(Shape shape);
  /// Constants that are never quantized.
  TensorId floats(Shape shape, float least, float most);
  template <typename T>
  TensorId indices(Shape shape, int64_t size) {
    std::vector<T> values(elementCount(shape));
    for (T &value : values)
      value = between(-size, size - 1);
    return graph.addTensor(
        {"indices",
         sizeof(T) == 4 ? ElementType::I32 : ElementType::I64,
         std::move(shape),
         {},
         ownData(std::move(values))});
  }
  /// An integer layer writes f32 if `writesFloat` and its op can.
  TensorId layer(const std::string &op, std::vector<TensorId> inputs,
                 Attributes attributes = {}, bool writesFloat = false);
  /// A conv or matmul, maybe with a bias, a residual and an activation.
  TensorId weighted(const std::string &op, TensorId from, Shape weights,
                    Attributes attributes = {}, bool mayWriteFloat = true);
  void addRandomActivation(Attributes &attributes);

  /// The graph, with `outputs` or else the last result as its outputs.
  Graph finish(std::vector<TensorId> outputs = {});

  Graph graph;
  /// Whether integer weights may have a zero point.
  bool asymmetricWeights = true;
  bool residuals = true;
  /// Whether layers with weights may have output factors and input transforms.
  bool rescales = false;
  /// Of the layers that come next.
  Precision precision;

private:
  float uniform(float least, float most);
  Tensor activation(Shape shape);
  Shape resultShape(const std::string &op, const std::vector<TensorId> &inputs,
                    const Attributes &attributes) const;

  std::mt19937 random;
};

/// A residual block with squeeze-excite and a classifier, which has most ops.
Graph makeNetwork(Precision precision, unsigned seed);

} // namespace tune::rt::test

#endif // TUNE_TEST_UNIT_RUNTIME_GRAPHMAKER_H
