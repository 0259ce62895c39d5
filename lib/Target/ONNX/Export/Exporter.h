//===- Exporter.h - Layers as ONNX nodes ------------------------*- C++ -*-===//
//
// Nodes compute on real values: a quantized tensor is a QuantizeLinear and
// DequantizeLinear pair after its writer. A tensor may be held with its axes in
// any order, and is transposed only for a reader that needs another. So images
// stay NCHW from conv to conv, and our transposes at the ports vanish.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_TARGET_ONNX_EXPORT_EXPORTER_H
#define TUNE_LIB_TARGET_ONNX_EXPORT_EXPORTER_H

#include "OnnxGraph.h"

#include "tune/Dialect/Tune/Layout.h"

namespace tune::exporter {

/// `graph` must be verified.
Result<OnnxGraph> translate(const rt::Graph &graph);

/// An ONNX value that is one of our tensors, transposed by `layout`.
struct Placed {
  ValueId value = 0;
  Permutation layout;
};

Permutation plainLayout(size_t rank);

/// What the translation of one layer works with.
class Exporter {
public:
  explicit Exporter(const rt::Graph &graph) : graph(graph) {}
  Result<OnnxGraph> run();

  const rt::Layer &layer() const { return *current; }
  bool has(size_t operand) const {
    return current->inputs[operand] != rt::noTensor;
  }
  const rt::Tensor &operand(size_t index) const {
    return graph.tensors[current->inputs[index]];
  }
  const rt::Tensor &result() const {
    return graph.tensors[current->outputs[0]];
  }

  /// The layout in which an operand was written.
  Permutation layoutOf(size_t operand) const;
  /// That of the largest computed operand, where all have one rank.
  Permutation commonLayout() const;

  /// The real values of an operand.
  ValueId read(size_t operand, const Permutation &layout);
  ValueId read(size_t index) {
    return read(index, plainLayout(operand(index).shape.size()));
  }
  /// Likewise, but narrow integers and bool come as i32, since ONNX and its
  /// runtimes have few ops for them.
  ValueId readWide(size_t operand, const Permutation &layout);
  /// Takes a result that was computed on such operands back to its type.
  ValueId narrow(ValueId value);

  /// Gives the value of a result after the first.
  void setFurther(size_t index, const Placed &placed) {
    copies[current->outputs[index]] = {placed};
  }

  /// `real` through the Q and DQ pair of `tensor`, if that is quantized.
  ValueId round(ValueId real, const rt::Tensor &tensor);
  ValueId dequantize(ValueId stored, rt::ElementType type,
                     const rt::Quantization &parameters, int64_t axis = 0);

  OnnxGraph out;

private:
  /// Whether these are the layer's weights, and ONNX Runtime's u8 x i8 kernels
  /// could saturate on them.
  bool wouldSaturate(rt::TensorId id) const;
  ValueId place(rt::TensorId id, const Permutation &layout);
  ValueId quantize(ValueId real, const rt::Tensor &tensor);
  void translateLayer();

  const rt::Graph &graph;
  const rt::Layer *current = nullptr;
  /// Each tensor's copies, the one that its writer made first.
  std::map<rt::TensorId, std::vector<Placed>> copies;
  /// The values that have come out of a Q and DQ pair.
  std::map<ValueId, rt::Quantization> rounded;
};

/// One for each family of ops. They give the layer's result, before it is
/// rounded.
Placed translateProducts(Exporter &e);
Placed translateAxes(Exporter &e);
Placed translateElementwise(Exporter &e);
Placed translateMovement(Exporter &e);

/// "sqrt" is ONNX's "Sqrt".
inline std::string capitalize(std::string_view kind) {
  return static_cast<char>(kind[0] - 'a' + 'A') + std::string(kind.substr(1));
}

/// Applies the layer's activation, unless rounding the result does as much.
ValueId activate(Exporter &exporter, ValueId value);
/// Whether the result may be rounded before the activation at no loss.
bool activationCommutesWithRounding(const Exporter &exporter);

} // namespace tune::exporter

#endif // TUNE_LIB_TARGET_ONNX_EXPORT_EXPORTER_H
