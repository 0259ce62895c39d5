//===- FirstAxes.cpp - Open first axes that are no batch ------------------===//
//
// At size 1, a sequence looks like a batch. So the model is imported once more,
// at size 2, to see whether a layer mixes the two.
//
//===----------------------------------------------------------------------===//

#include "tune/Target/Import/FirstAxes.h"

#include "tune/Runtime/BatchAxis.h"

#include <algorithm>

namespace tune::importer {
namespace {

using Names = std::set<std::string>;

/// The inputs that an open first axis of 1 was only assumed for, and the shapes
/// of all inputs with 2 in its place.
struct Guesses {
  Names inputs;
  ShapeMap doubled;
};

bool isSymbol(const std::string &axis) { return !axis.empty() && axis != "?"; }

Guesses findGuesses(const ImportedGraph &imported, const ShapeMap &given,
                    const DimSizes &dims) {
  const rt::Graph &graph = imported.graph;
  const auto &axes = imported.inputAxes;
  Names settled, symbols;
  for (size_t i = 0; i < axes.size(); ++i)
    if (given.contains(graph.inputs[i].name))
      std::ranges::copy_if(axes[i], std::inserter(settled, settled.end()),
                           isSymbol);
  Guesses guesses;
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto &[name, id] = graph.inputs[i];
    rt::Shape &shape = guesses.doubled[name] = graph.tensors[id].shape;
    if (axes[i].empty() || axes[i][0].empty() || shape[0] != 1 ||
        given.contains(name) || dims.contains(axes[i][0]) ||
        settled.contains(axes[i][0]))
      continue;
    guesses.inputs.insert(name);
    symbols.insert(axes[i][0]);
    shape[0] = 2;
  }
  for (size_t i = 0; i < axes.size(); ++i)
    for (size_t axis = 0; axis < axes[i].size(); ++axis)
      if (int64_t &size = guesses.doubled[graph.inputs[i].name][axis];
          size == 1 && isSymbol(axes[i][axis]) &&
          symbols.contains(axes[i][axis]))
        size = 2;
  return guesses;
}

/// Those of `inputs` that a layer mixes, and those with the same symbols.
Names findLengths(const ImportedGraph &doubled, const Names &inputs) {
  const std::vector<rt::Port> &ports = doubled.graph.inputs;
  Names lengths;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!inputs.contains(ports[i].name) || rt::traceBatch(doubled.graph, i))
      continue;
    const std::string &symbol = doubled.inputAxes[i][0];
    for (size_t j = 0; j < ports.size(); ++j)
      if (j == i || (isSymbol(symbol) && inputs.contains(ports[j].name) &&
                     doubled.inputAxes[j][0] == symbol))
        lengths.insert(ports[j].name);
  }
  return lengths;
}

} // namespace

Result<ImportedGraph> readTellingLengths(const std::string &path,
                                         const ShapeMap &given,
                                         const SampleShapes &samples,
                                         const DimSizes &dims,
                                         const ModelImport &read) {
  Result<ImportedGraph> imported = read(given, samples, dims);
  TUNE_TRY(imported);
  const Guesses guesses = findGuesses(*imported, given, dims);
  Names lengths;
  // A model that cannot take 2 has no length there either.
  if (!guesses.inputs.empty())
    if (Result<ImportedGraph> doubled = read(guesses.doubled, {}, dims))
      lengths = findLengths(*doubled, guesses.inputs);
  if (lengths.empty())
    return imported;

  bool hasSamples = false;
  auto wholeSamples = [&](std::span<const OpenInput> open) {
    std::vector<OpenInput> inputs(open.begin(), open.end());
    for (OpenInput &input : inputs)
      input.hasBatchAxis = !lengths.contains(input.name);
    ShapeMap shapes = samples(inputs);
    hasSamples = !shapes.empty();
    return shapes;
  };
  if (samples)
    imported = read(given, wholeSamples, dims);
  if (hasSamples)
    return imported;
  return makeError(path, ": the first axis of input '", *lengths.begin(),
                   "' is open, and is no batch, since the model mixes values "
                   "along it; fix it with --input-shape NAME=SIZExSIZE...");
}

} // namespace tune::importer
