//===- Exporter.cpp - Layers as TFLite and circle ops ---------------------===//

#include "Exporter.h"

#include "tune/Tuning/Plan/Plan.h"
#include "llvm/ADT/StringExtras.h"

namespace tune::tflite {

rt::Tensor Exporter::restate(rt::Tensor tensor) const {

  if (tensor.quantization.empty() || rt::elementSize(tensor.type) != 1 ||
      tensor.type == byte)
    return tensor;
  tensor.type = byte;
  tensor.quantization.zeroPoint += byte == rt::ElementType::I8 ? -128 : 128;
  if (tensor.isConstant()) {
    std::vector<uint8_t> bytes(tensor.size());
    std::ranges::transform(tensor.values<uint8_t>(), bytes.begin(),
                           [](uint8_t stored) { return stored ^ 0x80; });
    tensor.data = rt::ownData(std::move(bytes));
  }
  return tensor;
}

Value Exporter::valueOf(rt::TensorId id) {
  const auto [copy, isNew] = copies.try_emplace({id, byte});
  if (isNew) {
    const rt::Tensor tensor = restate(plan.tensors[id]);
    copy->second =
        tensor.isConstant() ? define(tensor) : convert(values.at(id), tensor);
  }
  return copy->second;
}

Value Exporter::readWide(size_t index) {
  const rt::Tensor &tensor = operand(index);
  return tensor.quantization.empty() && rt::elementSize(tensor.type) < 4
             ? cast(read(index), rt::ElementType::I32)
             : read(index);
}

Value Exporter::refuse(std::string_view how) {
  lacking = how.empty() ? " " : concat(" ", how);
  return define(result());
}

bool Exporter::hasFixedParameters(const rt::Op &op,
                                  const rt::Tensor &format) const {
  const rt::ElementType type =
      format.type == rt::ElementType::I16 ? format.type : rt::ElementType::U8;
  const rt::Tensor fixed =
      restate({"", type, {}, findFixedParameters(target, op, type)});
  return fixed.quantization.empty() ||
         fixed.quantization == format.quantization;
}

/// LiteRT's u8 kernels have no scale for each channel, and there is none for
/// these other products.
rt::ElementType Exporter::chooseByte(rt::ElementType usual) const {
  const bool needsSigned = current->op.is(OpKind::BatchMatMul) ||
                           infoOf(current->precision).scalesRows() ||
                           (tuning::hasWeights(*current) &&
                            operand(1).quantization.scales.size() > 1);
  return needsSigned && target == tuning::ExportTarget::LiteRt
             ? rt::ElementType::I8
             : usual;
}

Value Exporter::translateLayer() {
  const rt::Layer &own = *current;
  if (own.op.is(OpFamily::Dynamic, OpKind::Recurrent, OpKind::CachedAttention))
    return refuse();
  if (!own.op.is(OpKind::Cast) && operand(0).type == rt::ElementType::F64)
    return refuse("in f64");
  if (own.op.inputTransform())
    return refuse("with an input transform");
  // The search gives no such plan, but IR can be edited.
  if (own.precision != rt::Precision::F32 && !tuning::isConversion(own) &&
      (!findTargetObstacle(target, plan, own, own.precision, {}).empty() ||
       (isQuantized() && (result().quantization.empty() ||
                          !hasFixedParameters(own.op, result()))) ||
       (sharesParameters(target, plan, own) &&
        restate(operand(0)).quantization != result().quantization) ||
       (tuning::hasWeights(own) && byte == rt::ElementType::I8 &&
        operand(1).quantization.zeroPoint != 0)))
    return refuse(concat("in this form of ", tuning::describe(own.precision)));
  return byFamily(own.op, translateProducts, translateAxes,
                  translateElementwise, translateMovement)(*this);
}

void Exporter::addOutput(const rt::Port &port) {
  stem = port.name;
  const rt::Tensor &tensor = plan.tensors[port.tensor];
  Value value = tensor.isConstant() ? define(tensor)
                                    : convert(values.at(port.tensor), tensor);
  // A port is a computed tensor of its own.
  if ((*this)[value].isConstant() ||
      std::ranges::count(graph.inputs, value, &rt::Port::tensor) != 0 ||
      std::ranges::count(graph.outputs, value, &rt::Port::tensor) != 0)
    value = add(Code::RESHAPE, {value, integers(tensor.shape)}, tensor);
  graph.tensors[value].name = port.name;
  graph.outputs.push_back({port.name, value});
}

Status Exporter::run() {
  auto hasZeroPoint = [&](const rt::Layer &each) {
    return tuning::hasWeights(each) &&
           plan.tensors[each.inputs[1]].quantization.zeroPoint != 0;
  };
  const rt::ElementType usual = target == tuning::ExportTarget::One ||
                                        llvm::any_of(plan.layers, hasZeroPoint)
                                    ? rt::ElementType::U8
                                    : rt::ElementType::I8;
  for (const rt::Port &port : plan.inputs) {
    rt::Tensor tensor = plan.tensors[port.tensor];
    stem = tensor.name = port.name;
    graph.inputs.push_back({port.name, define(tensor)});
    values[port.tensor] = graph.inputs.back().tensor;
  }
  std::map<std::string, std::vector<std::string>> refused;
  for (const rt::Layer &each : plan.layers) {
    current = &each;
    stem = each.name;
    byte = chooseByte(usual);
    const auto known = static_cast<Value>(graph.tensors.size());
    const Value value = values[each.outputs[0]] = translateLayer();
    if (value >= known)
      graph.tensors[value].name = each.name;
    if (!lacking.empty())
      refused[llvm::StringRef(
                  concat(each.op.name(), each.op.kindName().empty() ? "" : " ",
                         each.op.kindName(), std::exchange(lacking, "")))
                  .rtrim()
                  .str()]
          .push_back(each.name);
  }
  std::vector<std::string> items;
  items.reserve(refused.size());
  for (const auto &[what, layers] : refused)
    items.push_back(concat(
        what, " (layer '", layers[0], "'",
        layers.size() > 1 ? concat(" and ", layers.size() - 1, " more") : "",
        ")"));
  if (!items.empty())
    return makeError("ops with no export to ", nameFormat(target), ": ",
                     llvm::join(items, ", "));
  for (const rt::Port &port : plan.outputs)
    addOutput(port);
  return {};
}

} // namespace tune::tflite
