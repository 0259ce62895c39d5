//===- OnnxGraph.cpp - An ONNX graph as plain data ------------------------===//

#include "OnnxGraph.h"

#include <algorithm>
#include <cstring>

namespace tune::exporter {

static constexpr size_t maxSharedBytes = 64;

ValueId OnnxGraph::createValue(const std::string &kind) {
  std::string unique = concat(stem, "/", kind);
  for (int number = 2; !taken.insert(unique).second; ++number)
    unique = concat(stem, "/", kind, "_", number);
  names.push_back(unique);
  return names.size() - 1;
}

void OnnxGraph::suggestName(ValueId value, const std::string &wanted) {
  if (!nodes.empty() && nodes.back().outputs.back() == value &&
      names[value].starts_with(stem + "/") && taken.insert(wanted).second)
    names[value] = wanted;
}

ValueId OnnxGraph::addInput(const std::string &port, const rt::Tensor &tensor) {
  ValueId value = names.size();
  names.push_back(port);
  ports.insert(value);
  inputs.push_back({value, tensor});
  return value;
}

Status OnnxGraph::addOutput(const std::string &port, ValueId value,
                            const rt::Tensor &tensor) {
  if (names[value] != port) {
    for (const Declaration &input : inputs)
      if (names[input.value] == port)
        return makeError("an input and a different output are both named '",
                         port, "', which ONNX does not allow");
    if (ports.contains(value) ||
        std::ranges::count(initializers, value, &Declaration::value) > 0)
      value = add("Identity", {value});
    names[value] = port;
  }
  ports.insert(value);
  outputs.push_back({value, tensor});
  return {};
}

ValueId OnnxGraph::add(const std::string &op, std::vector<ValueId> operands,
                       NodeAttributes attributes, size_t outputCount) {
  Node node{op, std::move(operands), {}, std::move(attributes)};
  while (node.outputs.size() < outputCount)
    node.outputs.push_back(createValue(op));
  return nodes.emplace_back(std::move(node)).outputs.back();
}

ValueId OnnxGraph::cast(ValueId value, rt::ElementType type) {
  return add("Cast", {value}, {{"to", toDataType(type)}});
}

ValueId OnnxGraph::reduce(const std::string &op, ValueId value,
                          const Ints &axes) {
  return op == "ReduceSum" || opset >= 18 ? add(op, {value, list(axes)})
                                          : add(op, {value}, {{"axes", axes}});
}

ValueId OnnxGraph::reshape(ValueId value, const rt::Shape &shape) {
  return add("Reshape", {value, list(shape)});
}

ValueId OnnxGraph::constant(rt::Tensor tensor) {
  // ONNX Runtime cannot turn i8 weights into u8 if they share a zero point.
  if (tensor.byteSize() <= maxSharedBytes &&
      tensor.type != rt::ElementType::I8) {
    std::string bytes(tensor.byteSize(), 0);
    std::copy_n(static_cast<const char *>(tensor.data.get()), bytes.size(),
                bytes.begin());
    auto [entry, isNew] =
        shared.try_emplace({tensor.type, tensor.shape, bytes}, names.size());
    if (!isNew)
      return entry->second;
  }
  initializers.push_back({createValue("constant"), std::move(tensor)});
  return initializers.back().value;
}

ValueId OnnxGraph::floats(rt::Shape shape, std::vector<float> values) {
  ValueId value = constant(
      {.shape = std::move(shape), .data = rt::ownData(std::move(values))});
  return usesDoubles ? cast(value, rt::ElementType::F64) : value;
}

ValueId OnnxGraph::scalar(double value) {
  return usesDoubles ? constant({.type = rt::ElementType::F64,
                                 .data = rt::ownData(std::vector{value})})
                     : floats({}, {static_cast<float>(value)});
}

ValueId OnnxGraph::integers(rt::ElementType type, rt::Shape shape,
                            const Ints &values) {
  size_t size = rt::elementSize(type);
  Ints storage(values.size());
  for (size_t i = 0; i < values.size(); ++i)
    std::memcpy(reinterpret_cast<char *>(storage.data()) + i * size, &values[i],
                size);
  return constant({.type = type,
                   .shape = std::move(shape),
                   .data = rt::ownData(std::move(storage))});
}

ValueId OnnxGraph::list(const Ints &values) {
  return integers(rt::ElementType::I64, {std::ssize(values)}, values);
}

} // namespace tune::exporter
