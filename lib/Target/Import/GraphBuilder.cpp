//===- GraphBuilder.cpp - Layers from the source's ops --------------------===//

#include "GraphBuilder.h"

#include "tune/Dialect/Tune/Layout.h"
#include "tune/Runtime/Ops.h"

#include <algorithm>

namespace tune::importer {

Value GraphBuilder::addInput(const std::string &name, const rt::Shape &shape) {
  Value value{{.name = name, .shape = shape}};
  value.id = result.graph.addTensor(value);
  result.graph.inputs.push_back({name, value.id});
  return value;
}

Status GraphBuilder::addOutput(const std::string &name, const Value &value) {
  Result<rt::TensorId> id = place(value);
  TUNE_TRY(id);
  result.graph.outputs.push_back({name, *id});
  return {};
}

Result<rt::TensorId> GraphBuilder::place(const Value &value) {
  if (!value.deferredPads.empty())
    return makeError("'", value.name,
                     "' comes from a Pad, which only Conv and "
                     "AveragePool can read");
  if (value.isComputed())
    return value.id;
  if (value.type != rt::ElementType::F32)
    return makeError("'", value.name, "' has type ", rt::toString(value.type),
                     ", expected f32");
  if (value.size() == 0)
    return makeError("'", value.name, "' has no elements");
  return result.graph.addTensor(value);
}

Result<Value> GraphBuilder::add(const std::string &name, std::string_view op,
                                Operands operands, rt::Attributes attributes) {
  const rt::OpInfo &info = *rt::findOp(op);
  rt::Layer layer{
      .name = name, .op = std::string(op), .attributes = std::move(attributes)};
  layer.inputs.resize(info.operands.size(), rt::noTensor);
  std::vector<const rt::Shape *> shapes(info.operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    const Value *operand = std::data(operands)[i];
    if (!operand)
      continue;
    if (operand->isComputed() &&
        info.operands[i].role != rt::OperandRole::Activation)
      return makeError("the ", info.operands[i].name,
                       " must be constant, but '", operand->name,
                       "' depends on an input");
    Result<rt::TensorId> id = place(*operand);
    TUNE_TRY(id);
    layer.inputs[i] = *id;
    shapes[i] = &operand->shape;
  }
  Result<rt::Shape> shape = rt::inferShape(info, shapes, layer.attributes);
  TUNE_TRY(shape);

  Value value{{.name = target, .shape = *shape}};
  value.id = result.graph.addTensor(value);
  layer.outputs = {value.id};
  result.graph.layers.push_back(std::move(layer));
  return value;
}

Result<Value> GraphBuilder::layer(std::string_view op, Operands operands,
                                  rt::Attributes attributes) {
  return add(target, op, operands, std::move(attributes));
}

Result<Value> GraphBuilder::helper(std::string_view op, Operands operands,
                                   rt::Attributes attributes) {
  std::string name = concat(target, ":", op);
  for (int number = 2; !takenNames.insert(name).second; ++number)
    name = concat(target, ":", op, "_", number);
  result.generatedNames.insert(name);
  return add(name, op, operands, std::move(attributes));
}

Result<Value> GraphBuilder::transpose(const Value &value,
                                      const Ints &permutation) {
  if (std::ranges::is_sorted(permutation))
    return value;
  if (!value.isComputed())
    return Value{transposeConstant(value, permutation)};
  TUNE_TRY(place(value));
  if (auto known = transposed.find({value.id, permutation});
      known != transposed.end())
    return known->second;
  Result<Value> moved =
      helper("transpose", {&value}, {{"permutation", permutation}});
  TUNE_TRY(moved);
  moved->name = value.name;
  transposed[{value.id, permutation}] = *moved;
  return moved;
}

Result<Value> GraphBuilder::reshape(const Value &value,
                                    const rt::Shape &shape) {
  if (value.isComputed() && value.shape != shape)
    return helper("reshape", {&value}, {{"shape", shape}});
  TUNE_TRY(checkHostShape(shape));
  Value reshaped = value;
  reshaped.shape = shape;
  return reshaped;
}

Result<Value> GraphBuilder::rename(const Value &value, const rt::Shape &shape) {
  if (value.isComputed())
    return layer("reshape", {&value}, {{"shape", shape}});
  return reshape(value, shape);
}

Value GraphBuilder::withoutPads(const Value &value) const {
  Value bare = value;
  if (!bare.deferredPads.empty())
    bare.shape = result.graph.tensors[value.id].shape;
  bare.deferredPads.clear();
  return bare;
}

} // namespace tune::importer
