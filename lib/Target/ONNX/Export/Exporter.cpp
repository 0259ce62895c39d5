//===- Exporter.cpp - Layers as ONNX nodes --------------------------------===//

#include "Exporter.h"

#include "tune/Quant/QuantizeLayer.h"

#include <algorithm>
#include <numeric>

namespace tune::exporter {

Result<OnnxGraph> translate(const rt::Graph &graph) {
  return Exporter(graph).run();
}

Permutation plainLayout(size_t rank) {
  Permutation layout(rank);
  std::iota(layout.begin(), layout.end(), 0);
  return layout;
}

Permutation Exporter::layoutOf(size_t index) const {
  if (operand(index).isConstant())
    return plainLayout(operand(index).shape.size());
  return copies.at(current->inputs[index]).front().layout;
}

Permutation Exporter::commonLayout() const {
  auto weigh = [&](size_t index) {
    return operand(index).isConstant() ? 0 : operand(index).size();
  };
  size_t largest = 0;
  for (size_t index = 1; index < current->inputs.size(); ++index)
    if (weigh(index) > weigh(largest))
      largest = index;
  return layoutOf(largest);
}

ValueId Exporter::dequantize(ValueId stored, rt::ElementType type,
                             const rt::Quantization &parameters, int64_t axis) {
  rt::Shape shape;
  NodeAttributes attributes;
  if (parameters.scales.size() > 1) {
    shape = {std::ssize(parameters.scales)};
    attributes["axis"] = axis;
  }
  Ints zeroPoints(parameters.scales.size(), parameters.zeroPoint);
  return out.add("DequantizeLinear",
                 {stored, out.floats(shape, parameters.scales),
                  out.integers(type, shape, zeroPoints)},
                 attributes);
}

ValueId Exporter::quantize(ValueId real, const rt::Tensor &tensor) {
  const rt::Quantization &parameters = tensor.quantization;
  return out.add("QuantizeLinear",
                 {real, out.scalar(parameters.scale()),
                  out.integers(tensor.type, {}, {parameters.zeroPoint})});
}

ValueId Exporter::round(ValueId real, const rt::Tensor &tensor) {
  if (tensor.quantization.empty())
    return real;
  if (auto known = rounded.find(real);
      known != rounded.end() && known->second == tensor.quantization)
    return real;
  ValueId value =
      dequantize(quantize(real, tensor), tensor.type, tensor.quantization);
  rounded[value] = tensor.quantization;
  return value;
}

bool Exporter::wouldSaturate(rt::TensorId id) const {
  return quantization::canSaturate(graph, *current) &&
         id == current->inputs[1] &&
         std::ranges::any_of(graph.tensors[id].values<int8_t>(), [](int value) {
           return std::abs(value) > quantization::largestSafeWeight;
         });
}

ValueId Exporter::place(rt::TensorId id, const Permutation &layout) {
  std::vector<Placed> &known = copies[id];
  for (const Placed &copy : known)
    if (copy.layout == layout)
      return copy.value;

  const rt::Tensor &tensor = graph.tensors[id];
  ValueId value = 0;
  if (tensor.isConstant()) {
    value = out.constant(transposeConstant(tensor, layout));
    rt::ElementType type = tensor.type;
    rt::Quantization parameters = tensor.quantization;
    // A runtime folds this into u8 weights, whose kernels are slower but exact.
    if (wouldSaturate(id)) {
      type = rt::ElementType::U8;
      parameters.zeroPoint += 128;
      value = out.add("Add", {out.cast(value, rt::ElementType::I32),
                              out.integers(rt::ElementType::I32, {}, {128})});
      value = out.cast(value, type);
    }
    if (!parameters.empty())
      value = dequantize(value, type, parameters,
                         layout.empty() ? 0 : invert(layout)[0]);
  } else {
    const Placed &first = known.front();
    Permutation change = permute(invert(first.layout), layout);
    rt::Shape before = permute(tensor.shape, first.layout);
    rt::Shape after = permute(tensor.shape, layout);
    if (!movesOnlyUnitAxes(before, change))
      value = out.add("Transpose", {first.value}, {{"perm", change}});
    else
      value = before == after ? first.value : out.reshape(first.value, after);
    value = round(value, tensor);
  }
  known.push_back({value, layout});
  return value;
}

ValueId Exporter::read(size_t index, const Permutation &layout) {
  return place(current->inputs[index], layout);
}

static bool isNarrow(const rt::Tensor &tensor) {
  return tensor.quantization.empty() && rt::elementSize(tensor.type) < 4;
}

ValueId Exporter::readWide(size_t index, const Permutation &layout) {
  ValueId value = read(index, layout);
  return isNarrow(operand(index)) ? out.cast(value, rt::ElementType::I32)
                                  : value;
}

ValueId Exporter::narrow(ValueId value) {
  return isNarrow(result()) ? out.cast(value, result().type) : value;
}

void Exporter::translateLayer() {
  out.setStem(result().name);
  out.usesDoubles = operand(0).type == rt::ElementType::F64;
  Placed placed = byFamily(current->op, translateProducts, translateAxes,
                           translateElementwise, translateMovement)(*this);
  out.usesDoubles = false;
  out.suggestName(placed.value, result().name);
  placed.value = round(placed.value, result());
  copies[current->outputs[0]] = {placed};
}

Result<OnnxGraph> Exporter::run() {
  out.name = graph.name;
  for (const rt::Tensor &tensor : graph.tensors)
    if (tensor.type == rt::ElementType::I16 && !tensor.quantization.empty())
      out.opset = wideOpset;
  for (const rt::Layer &each : graph.layers)
    if (each.op.is(BinaryKind::And, BinaryKind::Or, BinaryKind::Xor,
                   ScatterKind::Min, ScatterKind::Max))
      out.opset = wideOpset;
  for (const std::vector<rt::Port> *ports : {&graph.inputs, &graph.outputs})
    for (const rt::Port &port : *ports)
      out.reserve(port.name);
  for (const rt::Port &port : graph.inputs) {
    const rt::Tensor &tensor = graph.tensors[port.tensor];
    out.setStem(port.name);
    ValueId value = out.addInput(port.name, tensor);
    if (!tensor.quantization.empty())
      value = dequantize(value, tensor.type, tensor.quantization);
    copies[port.tensor] = {{value, plainLayout(tensor.shape.size())}};
  }
  for (const rt::Layer &each : graph.layers) {
    current = &each;
    translateLayer();
  }
  for (const rt::Port &port : graph.outputs) {
    const rt::Tensor &tensor = graph.tensors[port.tensor];
    out.setStem(port.name);
    ValueId value = tensor.isConstant()
                        ? out.constant(tensor)
                        : place(port.tensor, plainLayout(tensor.shape.size()));
    if (!tensor.isConstant() && !tensor.quantization.empty())
      value = quantize(value, tensor);
    TUNE_TRY(out.addOutput(port.name, value, tensor));
  }
  return std::move(out);
}

} // namespace tune::exporter
