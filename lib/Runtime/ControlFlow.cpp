//===- ControlFlow.cpp - Blocks, and sizes that are read from data --------===//

#include "tune/Runtime/ControlFlow.h"

#include "tune/Support/Limits.h"

#include <algorithm>

namespace tune::rt {
namespace {

void collect(const Formulas &formulas, SymbolSet &symbols) {
  for (const std::string &formula : formulas)
    for (auto at = formula.begin(); at != formula.end();) {
      const auto end = std::find_if_not(at, formula.end(), isSymbolCharacter);
      if (end != at && *at > '9' && (end == formula.end() || *end != '('))
        symbols.emplace(at, end);
      at = end == at ? end + 1 : end;
    }
}

} // namespace

bool hasControlFlow(const Graph &graph) {
  return std::ranges::any_of(graph.layers, steers);
}

std::vector<Scope> listScopes(const Graph &graph) {
  std::vector<Scope> scopes(graph.layers.size());
  std::vector<size_t> open;
  // The formula of each condition.
  std::map<TensorId, std::string> tests;
  Scope current;
  for (size_t i = 0; i < scopes.size(); ++i) {
    const Layer &layer = graph.layers[i];
    if (layer.op.is(OpKind::End) && !open.empty()) {
      scopes[i] = current = scopes[open.back()];
      scopes[i].partner = open.back();
      scopes[open.back()].partner = i;
      open.pop_back();
      continue;
    }
    scopes[i] = current;
    if (const auto *read = layer.op.getIf<op::ReadSize>())
      tests[layer.outputs[0]] = read->size.formulas.empty()
                                    ? concat(read->size[0])
                                    : read->size.formulas[0];
    if (!layer.op.is(OpKind::Begin))
      continue;
    open.push_back(i);
    current.isInLoop |= layer.op.is(BlockKind::While);
    const std::string test = tests[layer.outputs[0]] = tests[layer.inputs[0]];
    if (!current.isInLoop && !test.empty())
      current.guard +=
          concat(current.guard.empty() ? "" : " * ",
                 layer.op.is(BlockKind::Else) ? "(1 - " : "(", test, ")");
  }
  return scopes;
}

SymbolSet listSymbols(const Graph &graph, const Layer &layer) {
  SymbolSet symbols;
  Op(layer.op).forEachSizes(
      [&](const Sizes &sizes) { collect(sizes.formulas, symbols); });
  for (const std::vector<TensorId> *ids : {&layer.inputs, &layer.outputs})
    for (TensorId id : *ids)
      if (id != noTensor) {
        collect(graph.tensors[id].formulas, symbols);
        collect(graph.tensors[id].elements, symbols);
      }
  return symbols;
}

std::vector<SymbolSet> listSymbolReads(const Graph &graph) {
  std::vector<SymbolSet> reads(graph.layers.size());
  if (!hasControlFlow(graph))
    return reads;
  // The symbols that are known, outside each open block and now.
  std::vector<SymbolSet> known(1);
  for (const Port &port : graph.inputs)
    collect(graph.tensors[port.tensor].formulas, known[0]);
  for (size_t i = 0; i < reads.size(); ++i) {
    const Layer &layer = graph.layers[i];
    if (layer.op.is(OpKind::Begin))
      known.push_back(known.back());
    if (layer.op.is(OpKind::End) && known.size() > 1)
      known.pop_back();
    if (steers(layer))
      Op(layer.op).forEachSizes([&](const Sizes &sizes) {
        for (const std::string &formula : sizes.formulas)
          if (formula > "9" &&
              std::ranges::all_of(formula, isSymbolCharacter) &&
              known.back().insert(formula).second)
            reads[i].insert(formula);
      });
  }
  return reads;
}

SymbolSet listReadSymbols(const Graph &graph) {
  SymbolSet all;
  for (SymbolSet &own : listSymbolReads(graph))
    all.merge(own);
  return all;
}

bool mentionsAny(std::string_view formula, const SymbolSet &symbols) {
  return std::ranges::any_of(symbols, [&](const std::string &symbol) {
    return mentions(formula, symbol);
  });
}

std::vector<std::vector<bool>> findAxesSizedByRun(const Graph &graph) {
  const SymbolSet read = listReadSymbols(graph);
  std::vector<std::vector<bool>> axes;
  for (const Port &port : graph.outputs) {
    const Tensor &tensor = graph.tensors[port.tensor];
    axes.emplace_back();
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis)
      axes.back().push_back(
          mentionsAny(formulaAt(tensor.formulas, axis), read));
  }
  return axes;
}

Status verifyControlFlow(const Graph &graph) {
  if (!hasControlFlow(graph))
    return {};
  const std::vector<Scope> scopes = listScopes(graph);
  const std::vector<SymbolSet> reads = listSymbolReads(graph);
  const SymbolSet allRead = listReadSymbols(graph);
  // For each tensor, its writer and the begin of the block that this lies in.
  std::vector<const Layer *> writers(graph.tensors.size()), homes = writers;
  std::vector<const Layer *> open = {nullptr};
  std::map<std::string_view, const Layer *> symbolHomes;
  auto isOpen = [&](const Layer *block) {
    return std::ranges::count(open, block) != 0;
  };
  auto isFrom = [&](TensorId id, auto kind) {
    return writers[id] && writers[id]->op.is(kind);
  };

  auto findFault = [&](size_t index) -> std::string_view {
    const Layer &layer = graph.layers[index];
    const std::vector<TensorId> &ids = layer.inputs;
    if (layer.op.is(OpKind::Begin, OpKind::End) && !scopes[index].partner)
      return "its block lacks a begin or an end";
    if (open.size() > limits::maxScopeDepth)
      return "blocks nest too deeply";
    if ((layer.op.is(BlockKind::If) && !isFrom(ids[0], OpKind::ReadSize)) ||
        (layer.op.is(BlockKind::Else) && !isFrom(ids[0], BlockKind::If)) ||
        (layer.op.is(OpKind::Merge) &&
         (!isFrom(ids[0], OpKind::Begin) || isOpen(writers[ids[0]]))) ||
        (layer.op.is(OpKind::End) &&
         (writers[ids[0]] != open.back() ||
          open.back()->op.is(BlockKind::While) == (ids.size() == 1))))
      return "its operands do not fit its block";
    for (size_t i = 0; i < ids.size(); ++i) {
      if (layer.op.is(OpKind::End) && i > 1 && i % 2 == 0 &&
          (!isFrom(ids[i], OpKind::Carry) || homes[ids[i]] != open.back()))
        return "it gives a next value to what is no carry of its loop";
      if (ids[i] == noTensor || isOpen(homes[ids[i]]))
        continue;
      const Layer &block = *homes[ids[i]];
      const bool isMerged = i == 1 ? block.outputs[0] == ids[0]
                                   : i == 2 && block.op.is(BlockKind::Else) &&
                                         block.inputs[0] == ids[0];
      if (!layer.op.is(OpKind::Merge) || !isMerged)
        return "it reads a tensor from inside a block";
    }
    for (const std::string &symbol : reads[index])
      symbolHomes[symbol] = open.back();
    for (const std::string &symbol :
         layer.op.is(OpKind::Merge) ? SymbolSet() : listSymbols(graph, layer))
      if (allRead.contains(symbol) &&
          (!symbolHomes.contains(symbol) || !isOpen(symbolHomes[symbol])))
        return "it needs a size that has not been read";
    return {};
  };

  for (size_t i = 0; i < graph.layers.size(); ++i) {
    const Layer &layer = graph.layers[i];
    if (std::string_view fault = findFault(i); !fault.empty())
      return makeError("layer '", layer.name, "': ", fault);
    if (layer.op.is(OpKind::End))
      open.pop_back();
    for (TensorId id : layer.outputs) {
      writers[id] = &layer;
      homes[id] = open.back();
    }
    if (layer.op.is(OpKind::Begin))
      open.push_back(&layer);
  }
  for (const Port &port : graph.outputs)
    if (homes[port.tensor])
      return makeError("output '", port.name, "' comes from inside a block");
  return {};
}

} // namespace tune::rt
