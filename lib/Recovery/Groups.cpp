//===- Groups.cpp - Tensors whose channels are rescaled together ----------===//

#include "Groups.h"

#include <algorithm>

namespace tune::recovery {
namespace {

bool isAllZero(const std::vector<int64_t> &values) {
  return std::ranges::all_of(values, [](int64_t value) { return value == 0; });
}

bool padKeepsChannels(const op::Pad &pad) {
  return pad.before.back() == 0 &&
         (pad.kind == PadKind::Constant ? pad.value == 0
                                        : pad.after.back() == 0);
}

bool binaryPasses(const rt::Graph &graph, const rt::Layer &layer,
                  size_t operand) {
  auto isWhole = [&](size_t index) {
    const rt::Tensor &tensor = graph.tensors[layer.inputs[index]];
    return !tensor.isConstant() &&
           tensor.shape == graph.tensors[layer.outputs[0]].shape;
  };
  if (layer.op.is(BinaryKind::Mul))
    return operand == (isWhole(0) ? 0 : 1);
  if (layer.op.is(BinaryKind::Prelu, BinaryKind::Div))
    return operand == 0;
  return layer.op.is(BinaryKind::Add, BinaryKind::Sub, BinaryKind::Min,
                     BinaryKind::Max);
}

/// Whether the op, on an operand with as many channels as its result, keeps
/// them apart and in place, and commutes with a positive factor on each.
bool passes(const rt::Graph &graph, const rt::Layer &layer, size_t operand) {
  const rt::Op &op = layer.op;
  const auto last = std::ssize(graph.tensors[layer.inputs[operand]].shape) - 1;
  if (tuning::hasWeights(layer))
    return operand == Residual;
  if (op.is(OpKind::Binary))
    return binaryPasses(graph, layer, operand);
  if (op.is(OpKind::Attention))
    return operand == 2;
  if (op.is(OpKind::Concat))
    return op.axis() != last;
  if (operand != 0)
    return false;
  if (op.is(OpKind::Gather, OpKind::Interpolate))
    return op.axis() != last;
  if (op.is(OpKind::Transpose))
    return op.as<op::Transpose>().permutation.back() == last;
  if (op.is(OpKind::Slice))
    return op.as<op::Slice>().steps.back() == 1;
  if (op.is(OpKind::Reduce))
    return !layer.op.is(ReduceKind::Product) &&
           std::ranges::count(op.as<op::Reduce>().axes, last) == 0;
  return op.is(OpKind::Pool, OpKind::Reshape, OpKind::Unary);
}

/// Whether the result is a sum or a choice of several operands, so that all of
/// them must be rescaled alike.
bool needsAllOperands(const rt::Layer &layer) {
  return layer.op.is(OpKind::Concat) ||
         (layer.op.is(OpKind::Binary) &&
          !layer.op.is(BinaryKind::Mul, BinaryKind::Div, BinaryKind::Prelu));
}

/// Whether a layer's result can carry a shift, given that its scale can change.
bool writesShift(const rt::Layer &layer) {
  const rt::Op &op = layer.op;
  if (layer.op.activation())
    return false;
  if (tuning::hasWeights(layer))
    return layer.inputs[Residual] == rt::noTensor;
  if (op.is(OpKind::Pool))
    return isAllZero(op.as<op::Pool>().countedPads);
  if (op.is(OpKind::Reduce))
    return !layer.op.is(ReduceKind::Sum);
  // A query whose keys are all masked gives zeros, whatever the values are.
  if (op.is(OpKind::Attention))
    return layer.inputs[3] == rt::noTensor;
  return op.is(OpKind::Norm, OpKind::Reshape, OpKind::Transpose, OpKind::Slice,
               OpKind::Gather, OpKind::Concat);
}

class GroupFinder {
public:
  explicit GroupFinder(bool mayFactor) : mayFactor(mayFactor) {}

  void add(const rt::Graph &graph) {
    std::vector<std::string> names = nameTensors(graph);
    for (const rt::Port &port : graph.inputs)
      nodeOf(names[port.tensor]).isBlocked = true;
    for (const rt::Layer &layer : graph.layers)
      add(graph, layer, names);
    for (const rt::Port &port : graph.outputs)
      nodeOf(names[port.tensor]).isBlocked = true;
  }

  std::vector<Group> collect() {
    std::vector<Group> groups;
    std::vector<bool> seen(nodes.size());
    for (size_t first = nodes.size(); first-- > 0;) {
      if (seen[first])
        continue;
      if (std::optional<Group> group = collect(first, seen))
        groups.push_back(std::move(*group));
    }
    return groups;
  }

private:
  struct Node {
    /// The group of this tensor alone.
    Group own;
    std::vector<size_t> ties;
    bool isBlocked = false;
  };

  size_t indexOf(const std::string &name) {
    auto [place, isNew] = indices.try_emplace(name, nodes.size());
    if (isNew)
      nodes.push_back({{.tensors = {name}}});
    return place->second;
  }

  Node &nodeOf(const std::string &name) { return nodes[indexOf(name)]; }

  void add(const rt::Graph &graph, const rt::Layer &layer,
           std::span<const std::string> names) {
    const std::string &name = names[layer.outputs[0]];
    for (rt::TensorId further : std::span(layer.outputs).subspan(1))
      nodeOf(names[further]).isBlocked = true;
    const size_t result = indexOf(name);
    size_t passing = 0;
    for (size_t i = 0; i < layer.inputs.size(); ++i) {
      if (layer.inputs[i] == rt::noTensor ||
          graph.tensors[layer.inputs[i]].isConstant())
        continue;
      size_t index = indexOf(names[layer.inputs[i]]);
      Node &input = nodes[index];
      switch (findPassage(graph, layer, i)) {
      case Passage::Blocks:
        input.isBlocked = true;
        break;
      case Passage::Absorbs:
        input.own.readers.insert(name);
        // Borders stand for 0, not for the shift.
        if (const auto *conv = layer.op.getIf<op::Conv>())
          input.own.canShift &= isAllZero(conv->pads);
        break;
      case Passage::Passes:
        input.ties.push_back(result);
        nodes[result].ties.push_back(index);
        ++passing;
        break;
      }
    }

    Node &node = nodes[result];
    const rt::Tensor &tensor = graph.tensors[layer.outputs[0]];
    bool isWeighted = tuning::hasWeights(layer);
    bool canChange =
        passing == (needsAllOperands(layer) ? layer.inputs.size() : 1);
    if (isWeighted || layer.op.is(OpKind::Norm)) {
      node.own.writers.insert(name);
      bool hasResidual = isWeighted && layer.inputs[Residual] != rt::noTensor;
      canChange = hasConstantParameters(graph, layer) && isHomogeneous(layer) &&
                  passing == (hasResidual ? 1 : 0);
      if (mayFactor && isWeighted && !isHomogeneous(layer) &&
          hasConstantParameters(graph, layer)) {
        canChange = true;
        node.own.factored.insert(name);
      }
    }
    if (tuning::integerResultOf(layer) != IntegerResult::SameAsInput)
      node.own.rounded.insert(name);
    node.isBlocked |=
        !canChange || tensor.type != rt::ElementType::F32 ||
        (node.own.channels != 0 && node.own.channels != countChannels(tensor));
    node.own.channels = countChannels(tensor);
    node.own.canShift &= writesShift(layer);
    node.own.isOfTransformer = layer.op.is(OpKind::Norm, OpKind::Attention);
  }

  std::optional<Group> collect(size_t first, std::vector<bool> &seen) {
    Group group;
    bool isBlocked = false;
    std::vector<size_t> pending = {first};
    while (!pending.empty()) {
      size_t index = pending.back();
      pending.pop_back();
      if (seen[index])
        continue;
      seen[index] = true;
      Node &node = nodes[index];
      pending.insert(pending.end(), node.ties.begin(), node.ties.end());
      isBlocked |= node.isBlocked;
      group.tensors.merge(node.own.tensors);
      group.rounded.merge(node.own.rounded);
      group.writers.merge(node.own.writers);
      group.readers.merge(node.own.readers);
      group.factored.merge(node.own.factored);
      group.channels = std::max(group.channels, node.own.channels);
      group.canShift &= node.own.canShift;
      group.isOfTransformer |= node.own.isOfTransformer;
    }
    if (isBlocked || group.readers.empty() || group.channels < 2)
      return std::nullopt;
    return group;
  }

  const bool mayFactor;
  std::map<std::string, size_t> indices;
  std::vector<Node> nodes;
};

} // namespace

Passage findPassage(const rt::Graph &graph, const rt::Layer &layer,
                    size_t operand) {
  if (tuning::hasWeights(layer) && operand == Input)
    return hasConstantParameters(graph, layer) ? Passage::Absorbs
                                               : Passage::Blocks;
  const rt::Tensor &input = graph.tensors[layer.inputs[operand]];
  if (input.shape.empty() || !isHomogeneous(layer))
    return Passage::Blocks;
  bool isPassed =
      layer.op.is(OpKind::Pad)
          ? padKeepsChannels(layer.op.as<op::Pad>())
          : countChannels(input) ==
                    countChannels(graph.tensors[layer.outputs[0]]) &&
                passes(graph, layer, operand);
  return isPassed ? Passage::Passes : Passage::Blocks;
}

std::vector<Group> findGroups(tuning::Entries entries, bool mayFactor) {
  GroupFinder finder(mayFactor);
  for (const tuning::Entry &entry : entries)
    finder.add(entry.graph);
  return finder.collect();
}

} // namespace tune::recovery
