//===- Node.cpp - What an op handler sees of a node -----------------------===//

#include "Node.h"

#include "tune/Target/Import/SizeValues.h"

namespace tune::importer {

const Value *Node::optionalInput(size_t index) {
  readInputs.insert(index);
  return index < inputs.size() ? inputs[index] : nullptr;
}

Result<std::vector<Value>> Node::allInputs() {
  std::vector<Value> all;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Value *value = optionalInput(index);
    if (!value)
      return makeError("input ", index, " is missing");
    all.push_back(*value);
  }
  return all;
}

bool Node::isData(size_t index, const GraphBuilder &builder) {
  return index < inputs.size() && inputs[index] &&
         isReadFromData(*inputs[index], builder.getTracer());
}

Result<Value> Node::setOutputs(const ValueList &values) {
  if (values.size() != outputPlaces())
    return makeError("its subgraph gives ", values.size(),
                     " outputs, expected ", outputPlaces());
  for (size_t index = 1; index < values.size(); ++index)
    setOutput(index, values[index]);
  return values[0];
}

Result<Value> Node::constantInput(size_t index) {
  const Value *value = optionalInput(index);
  if (!value)
    return makeError("input ", index, " is missing");
  if (value->isComputed())
    return makeError("input ", index, ", '", value->name,
                     "', depends on the model's inputs, expected a constant");
  return *value;
}

Result<Value> Node::floatsInput(size_t index) {
  Result<Value> value = constantInput(index);
  if (value && value->type != rt::ElementType::F32)
    return makeError("'", value->name, "' has type ", rt::toString(value->type),
                     ", expected f32");
  return value;
}

Result<Ints> Node::intsInput(size_t index) {
  Result<Value> value = constantInput(index);
  TUNE_TRY(value);
  if (rt::isReal(value->type))
    return makeError("'", value->name, "' has type ", rt::toString(value->type),
                     ", expected integers");
  return toInts(*value);
}

Result<Shape> Node::sizesInput(size_t index) {
  if (const Value *value = optionalInput(index);
      value && !rt::isReal(value->type))
    if (std::optional<Shape> sizes = toSizes(*value))
      return *sizes;
  return intsInput(index).error();
}

Result<Dim> Node::sizeInput(size_t index) {
  TUNE_ASSIGN(values, sizesInput(index));
  TUNE_TRY(checkOneElement(input(index)));
  return values[0];
}

Result<int64_t> Node::intInput(size_t index) {
  TUNE_ASSIGN(value, sizeInput(index));
  return static_cast<int64_t>(value);
}

Result<std::vector<double>> Node::realsInput(size_t index) {
  TUNE_ASSIGN(value, constantInput(index));
  if (!rt::isReal(value.type))
    return makeError("'", value.name, "' has type ", rt::toString(value.type),
                     ", expected f32 or f64");
  return toReals(value);
}

Result<double> Node::realInput(size_t index, double fallback) {
  if (!optionalInput(index))
    return fallback;
  TUNE_ASSIGN(values, realsInput(index));
  TUNE_TRY(checkOneElement(input(index)));
  return values[0];
}

Result<std::optional<Shape>> Node::movedInts(std::string_view name,
                                             size_t index, int64_t since) {
  if (opset < since)
    return std::optional<Shape>(attribute<Ints>(name));
  if (!optionalInput(index))
    return std::optional<Shape>();
  TUNE_ASSIGN(values, sizesInput(index));
  return std::optional(values);
}

Status Node::finish(const Result<Value> &outcome) const {
  // This comes first because the handler went on with a default.
  if (!mistyped.empty())
    return makeError("attribute '", mistyped, "' has the wrong type");
  TUNE_TRY(outcome);
  for (const auto &[name, value] : attributes)
    if (!readAttributes.contains(name))
      return makeError("attribute '", name, "' is not supported at opset ",
                       opset);
  for (size_t index = 0; index < inputs.size(); ++index)
    if (inputs[index] && !readInputs.contains(index))
      return makeError("input ", index, " is not supported at opset ", opset);
  return {};
}

} // namespace tune::importer
