//===- Node.h - What an op handler sees of a node ---------------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_ONNX_NODE_H
#define TUNE_LIB_TARGET_ONNX_NODE_H

#include "tune/Target/Import/ControlFlow.h"
#include "tune/Target/Import/GraphBuilder.h"

#include <algorithm>
#include <functional>

namespace tune::importer {

/// It may be called once.
using Branch = Subgraph;

/// An attribute of a kind that no handler reads is a monostate.
using NodeAttribute =
    std::variant<std::monostate, int64_t, float, std::string, Ints,
                 std::vector<float>, std::vector<std::string>, Value, Branch>;

/// Notes which inputs and attributes are read. One that the handler leaves
/// unread could change the result, so finish() refuses it.
class Node {
public:
  Node(int64_t opset, std::vector<const Value *> inputs,
       std::map<std::string, NodeAttribute, std::less<>> attributes,
       std::vector<std::string> outputNames)
      : opset(opset),
        outputCount(outputNames.size() - std::ranges::count(outputNames, "")),
        inputs(std::move(inputs)), attributes(std::move(attributes)),
        outputNames(std::move(outputNames)) {}

  const int64_t opset;
  /// How many of the node's outputs have a name.
  const size_t outputCount;

  size_t inputCount() const { return inputs.size(); }
  /// One of the inputs that the op table marks as required.
  const Value &input(size_t index) { return *optionalInput(index); }
  /// Null if it is left out.
  const Value *optionalInput(size_t index);
  /// Of a variadic op, which may leave none out.
  Result<std::vector<Value>> allInputs();

  /// Whether the input is given, and only a run can tell its elements.
  bool isData(size_t index, const GraphBuilder &builder);

  /// These fail if the input is left out, is computed or has another type.
  Result<Value> constantInput(size_t index);
  Result<Value> floatsInput(size_t index);
  Result<Ints> intsInput(size_t index);
  /// The same for integers that may be open sizes.
  Result<Shape> sizesInput(size_t index);
  Result<Dim> sizeInput(size_t index);
  /// A constant integer input with one element.
  Result<int64_t> intInput(size_t index);
  /// The elements of a constant f32 or f64 input.
  Result<std::vector<double>> realsInput(size_t index);
  /// Such an input with one element.
  Result<double> realInput(size_t index, double fallback);

  /// A list that was the attribute `name` before opset `since` and is input
  /// `index` from then on. Nothing if it is left out.
  Result<std::optional<Shape>> movedInts(std::string_view name, size_t index,
                                         int64_t since);

  /// Nothing if the attribute is missing. If it is of another kind, finish()
  /// reports that.
  template <typename T>
  std::optional<T> attribute(std::string_view name) {
    auto entry = attributes.find(name);
    if (entry == attributes.end())
      return std::nullopt;
    if (const T *value = std::get_if<T>(&entry->second)) {
      readAttributes.emplace(name);
      return *value;
    }
    mistyped = name;
    return std::nullopt;
  }
  int64_t integer(std::string_view name, int64_t fallback) {
    return attribute<int64_t>(name).value_or(fallback);
  }
  float real(std::string_view name, float fallback) {
    return attribute<float>(name).value_or(fallback);
  }
  bool flag(std::string_view name, bool fallback = false) {
    return integer(name, fallback) != 0;
  }
  /// The attribute "axis" as an axis of a tensor of this rank, from the front.
  Result<int64_t> axis(int64_t fallback, size_t rank) {
    return normalizeAxis(integer("axis", fallback), rank);
  }
  /// For an attribute that has no effect on inference.
  void ignore(std::string_view name) { readAttributes.emplace(name); }

  /// How many outputs the node lists, with or without a name.
  size_t outputPlaces() const { return outputNames.size(); }
  /// Whether the node names this output. Any may be left out, also the first.
  bool hasOutput(size_t index) const {
    return index < outputNames.size() && !outputNames[index].empty();
  }
  /// The builder's target starts as the first output that has a name. Set it to
  /// this before building another. The node must have the output.
  const std::string &outputName(size_t index) const {
    return outputNames[index];
  }
  /// Gives an output after the first, which the handler returns. One that is
  /// not given is an error only if something reads it.
  void setOutput(size_t index, Value value) {
    outputs[index] = std::move(value);
  }
  /// Gives all outputs, and returns the first.
  Result<Value> setOutputs(const ValueList &values);

  /// Null if the handler did not give it.
  const Value *output(size_t index) const {
    auto entry = outputs.find(index);
    return entry == outputs.end() ? nullptr : &entry->second;
  }

  /// For a handler that has read its inputs and goes on as another op's.
  void replaceInputs(std::vector<const Value *> others) {
    inputs = std::move(others);
    readInputs.clear();
  }

  /// Checks the handler's work, given what it returned.
  Status finish(const Result<Value> &outcome) const;

private:
  std::vector<const Value *> inputs;
  std::map<std::string, NodeAttribute, std::less<>> attributes;
  std::vector<std::string> outputNames;
  std::map<size_t, Value> outputs;
  std::set<size_t> readInputs;
  std::set<std::string, std::less<>> readAttributes;
  std::string mistyped;
};

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_ONNX_NODE_H
