//===- OpenSizes.cpp - A graph at other sizes -----------------------------===//

#include "tune/Runtime/OpenSizes.h"

#include "tune/Runtime/Ops.h"
#include "tune/Runtime/Routines.h"

#include <algorithm>

namespace tune::rt {
namespace {

/// Calls `visit(input, axis, formula)` for each axis of each input.
Status forEachAxis(
    const Graph &graph,
    const std::function<Status(size_t, size_t, std::string_view)> &visit) {
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const Tensor &tensor = graph.tensors[graph.inputs[i].tensor];
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis)
      TUNE_TRY(visit(i, axis, formulaAt(tensor.formulas, axis)));
  }
  return {};
}

std::string nameAxis(const Graph &graph, size_t input, size_t axis) {
  return concat("axis ", axis, " of input '", graph.inputs[input].name, "'");
}

/// Says what the symbols in `formulas` are, and then `rule`.
Error refuse(const Graph &graph, Symbols symbols, std::string_view formulas,
             std::string_view rule) {
  std::string text;
  std::ignore =
      forEachAxis(graph, [&](size_t input, size_t axis, std::string_view name) {
        if (auto found = symbols.find(name);
            found != symbols.end() && mentions(formulas, name)) {
          text +=
              concat(text.empty() ? "" : " and ", nameAxis(graph, input, axis),
                     " (", name, ") is ", found->second);
          symbols.erase(found);
        }
        return Status();
      });
  return makeError(text, text.empty() ? "" : ", but ", rule);
}

Status resize(Tensor &tensor, const Symbols &symbols) {
  bool isValid = evaluate(tensor.shape, tensor.formulas, symbols);
  if (isValid && !tensor.elements.empty()) {
    std::vector<int64_t> values(tensor.elements.size());
    isValid = evaluate(values, tensor.elements, symbols);
    tensor.data = ownData(std::move(values));
  }
  return isValid ? Status()
                 : makeError("a size of '", tensor.name, "' has no value");
}

Status checkBounds(const Tensor &tensor) {
  Shape filled = tensor.shape;
  std::ranges::replace(filled, 0, 1);
  if (isValidShape(filled))
    return {};
  return makeError(
      "'", tensor.name, "' would have shape ", formatShape(tensor.shape),
      ", expected no negative size and ", "at most ", maxElements, " elements");
}

/// Whether Plan.cpp has a form of the layer without its empty operands.
bool takesEmptyOperands(const Graph &graph, const Layer &layer) {
  return graph.tensors[layer.inputs[0]].size() == 0
             ? resultOfNothing(layer.op).has_value()
             : layer.op.is(OpKind::Scatter, OpKind::Attention,
                           OpKind::CachedAttention);
}

Status resize(Graph &graph, Layer &layer) {
  bool isValid = true, readsEmpty = false;
  layer.op.forEachSizes([&](Sizes &sizes) {
    isValid &= evaluate(sizes, sizes.formulas, graph.sizes);
  });
  if (!isValid)
    return makeError("a size has no value");
  std::vector<const Shape *> shapes;
  for (TensorId id : layer.inputs) {
    const bool isEmpty = id != noTensor && graph.tensors[id].size() == 0;
    readsEmpty |= isEmpty;
    if (!isEmpty || !layer.op.is(OpKind::Concat))
      shapes.push_back(id == noTensor ? nullptr : &graph.tensors[id].shape);
  }
  const Tensor &result = graph.tensors[layer.outputs[0]];
  // Nothing is left to compute. But a window that does not fit is an error.
  if (steers(layer) || (readsEmpty && takesEmptyOperands(graph, layer)))
    return checkBounds(result);
  if (!checkBounds(result) || result.size() > 0 ||
      !(readsEmpty ||
        layer.op.is(OpKind::Slice, OpKind::TopK, OpFamily::Dynamic))) {
    if (std::ranges::any_of(shapes, [](const Shape *shape) {
          return shape && std::ranges::count(*shape, 0) > 0;
        }))
      return makeError("an operand is empty, and the result is not");
    auto shape = inferShape(layer.op, shapes);
    TUNE_TRY(shape);
    for (TensorId id : layer.outputs)
      if (graph.tensors[id].shape != *shape)
        return makeError("the result has shape ", formatShape(*shape),
                         ", expected ", formatOpenShape(graph.tensors[id]));
    if (infoOf(layer.precision).activations == ElementType::U8 &&
        byteSumsMayOverflow(graph, layer))
      return makeError("its sums are so long that they may overflow 32 bits");
  }
  return {};
}

/// The formulas of a layer's operands and result.
std::string joinFormulas(const Graph &graph, const Layer &layer) {
  std::string text;
  for (const std::vector<TensorId> *ids : {&layer.inputs, &layer.outputs})
    for (TensorId id : *ids)
      if (id != noTensor)
        text += formatOpenShape(graph.tensors[id]) + " ";
  return text;
}

} // namespace

bool evaluate(std::span<int64_t> sizes, const Formulas &formulas,
              const Symbols &symbols) {
  if (!formulas.empty() && formulas.size() != sizes.size())
    return false;
  for (size_t i = 0; i < formulas.size(); ++i) {
    std::optional<int64_t> value =
        formulas[i].empty() ? sizes[i] : evaluate(formulas[i], symbols);
    if (!value)
      return false;
    sizes[i] = *value;
  }
  return true;
}

std::string formatOpenShape(const Tensor &tensor) {
  if (tensor.formulas.empty())
    return formatShape(tensor.shape);
  std::string text;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const std::string_view formula = formulaAt(tensor.formulas, axis);
    const bool isWord = std::ranges::all_of(formula, isSymbolCharacter);
    text += axis > 0 ? " x " : "";
    text += formula.empty()
                ? concat(tensor.shape[axis])
                : concat(isWord ? "" : "(", formula, isWord ? "" : ")");
  }
  return text;
}

Result<Symbols> solveSymbols(const Graph &graph,
                             std::span<const Shape> shapes) {
  if (shapes.size() != graph.inputs.size())
    return makeError("the number of shapes is ", shapes.size(), ", expected ",
                     graph.inputs.size());
  auto tensorOf = [&](size_t input) -> const Tensor & {
    return graph.tensors[graph.inputs[input].tensor];
  };
  for (size_t i = 0; i < shapes.size(); ++i)
    if (shapes[i].size() != tensorOf(i).shape.size())
      return makeError("input '", graph.inputs[i].name, "' has shape ",
                       formatShape(shapes[i]), ", expected ",
                       formatOpenShape(tensorOf(i)));
  Symbols symbols;
  std::ignore = forEachAxis(
      graph, [&](size_t input, size_t axis, std::string_view formula) {
        if (graph.sizes.contains(formula))
          symbols.emplace(formula, shapes[input][axis]);
        return Status();
      });
  TUNE_TRY(forEachAxis(
      graph,
      [&](size_t input, size_t axis, std::string_view formula) -> Status {
        const int64_t size = shapes[input][axis];
        if (formula.empty() && size != tensorOf(input).shape[axis])
          return makeError(nameAxis(graph, input, axis), " is ", size,
                           ", but it is fixed at ",
                           tensorOf(input).shape[axis]);
        if (!formula.empty() && evaluate(formula, symbols) != size)
          return refuse(graph, symbols, formula,
                        concat(nameAxis(graph, input, axis), " is ", size,
                               ", expected ", formula));
        return {};
      }));
  return symbols;
}

Status resizeTensors(Graph &graph, Symbols symbols, const SymbolSet &unread) {
  graph.sizes = std::move(symbols);
  for (const auto &[condition, origin] : graph.conditions)
    if (!holds(condition, graph.sizes) && !mentionsAny(condition, unread))
      return refuse(graph, graph.sizes, condition,
                    concat(origin, " needs ", condition));
  std::vector<bool> isInput(graph.tensors.size());
  for (const Port &port : graph.inputs)
    isInput[port.tensor] = true;
  for (size_t id = 0; id < isInput.size(); ++id) {
    Tensor &tensor = graph.tensors[id];
    const Status status = resize(tensor, graph.sizes);
    if (!status && unread.empty())
      return refuse(graph, graph.sizes, formatOpenShape(tensor),
                    status.error().message);
    // The stage that computes it checks it, should that run.
    if (!unread.empty() && !isInput[id] && !tensor.formulas.empty() &&
        (!status || !checkBounds(tensor)))
      std::ranges::fill(tensor.shape, 0);
  }
  for (const Port &port : graph.inputs)
    TUNE_TRY(checkBounds(graph.tensors[port.tensor]));
  return {};
}

Status specialize(Graph &graph, Symbols symbols) {
  TUNE_TRY(resizeTensors(graph, std::move(symbols)));
  for (Layer &layer : graph.layers)
    if (Status status = resize(graph, layer); !status)
      return refuse(
          graph, graph.sizes, joinFormulas(graph, layer),
          concat("in layer '", layer.name, "' ", status.error().message));
  return {};
}

Status verifyFormulas(const Graph &graph) {
  for (const Tensor &tensor : graph.tensors)
    if ((tensor.isConstant() && !tensor.formulas.empty()) ||
        (!tensor.elements.empty() &&
         (!tensor.isConstant() || tensor.type != ElementType::I64 ||
          tensor.size() != std::ssize(tensor.elements) ||
          std::ranges::count(tensor.elements, "") > 0)))
      return makeError("the formulas of '", tensor.name, "' do not fit it");
  auto symbols = solveSymbols(graph, inputShapesOf(graph));
  TUNE_TRY(symbols);
  TUNE_TRY(verifyControlFlow(graph));
  const SymbolSet read = listReadSymbols(graph);
  for (const auto &[name, size] : graph.sizes)
    if (!read.contains(name) &&
        (!symbols->contains(name) || symbols->at(name) != size))
      return makeError("no input has an axis '", name, "' of size ", size);
  Graph sized = graph;
  TUNE_TRY(specialize(sized, graph.sizes));
  for (size_t id = 0; id < graph.tensors.size(); ++id)
    if (const Tensor &own = graph.tensors[id];
        own.shape != sized.tensors[id].shape)
      return makeError("'", own.name, "' has shape ", formatShape(own.shape),
                       ", expected ", formatOpenShape(own));
  return {};
}

std::vector<bool> findSettledTensors(const Graph &graph) {
  std::vector<bool> settled(graph.tensors.size(), true);
  for (const Port &port : graph.inputs)
    settled[port.tensor] = false;
  for (const Layer &layer : graph.layers)
    for (TensorId input : layer.inputs)
      if (input != noTensor &&
          (!settled[input] || layer.op.is(OpFamily::Dynamic)))
        for (TensorId result : layer.outputs)
          settled[result] = false;
  return settled;
}

} // namespace tune::rt
