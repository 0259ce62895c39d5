//===- SeparableBatch.cpp - Whether a batch can run in parts --------------===//
//
// BatchAxis.cpp guesses where it must, to cut arrays into samples. This has to
// be sure, so it gives up on any value that may depend on an item's number.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"
#include "tune/Runtime/Ops.h"

namespace tune::rt {
namespace {

/// A tensor's axes that depend on the batch's symbol.
class BatchAxes {
public:
  BatchAxes(const Graph &graph, std::string_view symbol)
      : graph(graph), symbol(symbol), outer(graph.tensors.size(), 1) {}

  bool areNamedIn(const Formulas &formulas) const {
    return std::ranges::any_of(formulas, [&](const std::string &formula) {
      return mentions(formula, symbol);
    });
  }

  std::optional<size_t> of(TensorId id) const {
    for (size_t axis = 0;
         id != noTensor && axis < graph.tensors[id].formulas.size(); ++axis)
      if (mentions(graph.tensors[id].formulas[axis], symbol))
        return axis;
    return std::nullopt;
  }

  /// Whether at most one axis has the symbol, as a factor of all its terms.
  bool isLinear(const Tensor &tensor) const {
    size_t count = 0;
    for (std::string_view formula : tensor.formulas) {
      if (!mentions(formula, symbol))
        continue;
      ++count;
      // The compiler writes a product with no other operator outside of
      // parentheses.
      int depth = 0, factors = 0;
      for (size_t start = 0, at = 0; at <= formula.size(); ++at) {
        const char c = at < formula.size() ? formula[at] : '*';
        depth += (c == '(') - (c == ')');
        if (depth > 0 || (c != '*' && c != '+' && c != '-' && c != '/'))
          continue;
        const std::string_view factor = formula.substr(start, at - start);
        const bool isNamed = mentions(factor, symbol);
        if (c != '*' || (isNamed && factor.find('(') != factor.npos))
          return false;
        factors += isNamed;
        start = at + 1;
      }
      if (factors != 1)
        return false;
    }
    return count <= 1 && !areNamedIn(tensor.elements);
  }

  bool keepsItemsApart(const Layer &layer) {
    const std::optional<size_t> own = of(layer.outputs[0]);
    const Op &op = layer.op;
    if (op.is(OpFamily::Dynamic))
      return false;
    Op offsets = op;
    bool isShifted = false;
    if (!op.is(OpKind::Reshape, OpKind::Slice))
      offsets.forEachSizes(
          [&](Sizes &sizes) { isShifted |= areNamedIn(sizes.formulas); });
    int64_t &repeats = outer[layer.outputs[0]];
    if (const auto *slice = op.getIf<op::Slice>()) {
      repeats = outer[layer.inputs[0]];
      // It takes all of the batch, or repeats what has none.
      const std::optional<size_t> from = of(layer.inputs[0]);
      return !areNamedIn(slice->starts.formulas) &&
             (from ? own == from && slice->steps[*from] == 1 &&
                         formulaOf(layer.inputs[0]) ==
                             formulaOf(layer.outputs[0])
                   : !own || slice->steps[*own] == 0);
    }
    bool isFirst = true;
    for (size_t i = 0; !isShifted && i < layer.inputs.size(); ++i) {
      const std::optional<size_t> axis = of(layer.inputs[i]);
      if (!axis)
        continue;
      if (!own || mixesAxis(graph, layer, i, *axis) ||
          (op.axis() == *axis && (i == 0 || op.is(OpKind::Concat))) ||
          (op.is(OpKind::Interpolate) && i > 0) ||
          (op.is(OpKind::GatherElements) && !of(layer.inputs[0])))
        return false;
      int64_t given = outer[layer.inputs[i]];
      if (op.is(OpKind::Reshape)) {
        const int64_t all = given * countBefore(layer.inputs[0]),
                      before = countBefore(layer.outputs[0]);
        given = all / before;
        if (all % before != 0 ||
            graph.tensors[layer.outputs[0]].shape[*own] %
                    (given * graph.sizes.find(symbol)->second) !=
                0)
          return false;
      } else if (formulaOf(layer.inputs[i]) != formulaOf(layer.outputs[0])) {
        return false;
      }
      if (!std::exchange(isFirst, false) && given != repeats)
        return false;
      for (TensorId id : layer.outputs)
        outer[id] = given;
    }
    return !isShifted;
  }

private:
  const std::string &formulaOf(TensorId id) const {
    return graph.tensors[id].formulas[*of(id)];
  }

  int64_t countBefore(TensorId id) const {
    return elementCount(std::span(graph.tensors[id].shape).first(*of(id)));
  }

  const Graph &graph;
  std::string_view symbol;
  /// For each tensor, how often its batch's axis goes through the items: L for
  /// one of L by batch.
  std::vector<int64_t> outer;
};

} // namespace

bool isSeparableBatch(const Graph &graph, std::string_view symbol) {
  BatchAxes axes(graph, symbol);
  for (const std::vector<Port> *ports : {&graph.inputs, &graph.outputs})
    for (const Port &port : *ports)
      if ((ports == &graph.outputs || axes.of(port.tensor)) &&
          formulaAt(graph.tensors[port.tensor].formulas, 0) != symbol)
        return false;
  for (const Tensor &tensor : graph.tensors)
    if (!axes.isLinear(tensor))
      return false;
  for (const Layer &layer : graph.layers)
    if (!axes.keepsItemsApart(layer))
      return false;
  return true;
}

} // namespace tune::rt
