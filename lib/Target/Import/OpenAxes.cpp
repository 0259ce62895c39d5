//===- OpenAxes.cpp - Importing a model until its axes are settled --------===//

#include "tune/Target/Import/OpenAxes.h"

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

/// Each attempt but the last settles a symbol, or learns something else.
Result<ImportedGraph> readUntilSettled(ShapeRequest &request,
                                       SizeTracer &tracer,
                                       const ModelImport &read) {
  constexpr int mostAttempts = 32, mostInAll = 256;
  request.tracer = &tracer;
  for (int attempt = 1;; ++attempt) {
    tracer.restart();
    request.findings = {};
    Result<ImportedGraph> imported = read(request);
    if (tracer.isStale() ? attempt == mostAttempts : !imported)
      tracer.fix(tracer.listOpen());
    if (!tracer.isStale() || attempt == mostInAll) {
      request.tracer = nullptr;
      return imported;
    }
  }
}

/// A guess is no size to fix an axis at.
Result<ImportedGraph> readGuessing(const std::string &path,
                                   ShapeRequest &request, bool keepsOpen,
                                   const ModelImport &read) {
  request.opensAxes = keepsOpen;
  if (SizeTracer tracer; !keepsOpen)
    return readUntilSettled(request, tracer, read);
  std::string cause;
  // One that has left a branch out, which another guess may keep.
  std::optional<ImportedGraph> partial;
  for (request.guess = 0; request.guess < guessCount; ++request.guess) {
    SizeTracer tracer;
    Result<ImportedGraph> imported = readUntilSettled(request, tracer, read);
    const Names &guessed = request.findings.guessed;
    const auto fixed =
        std::ranges::find_if(guessed, [&](const std::string &symbol) {
          return tracer.fixed.contains(symbol);
        });
    if (imported && !guessed.empty() && !imported->warnings.empty()) {
      const Error reason = makeError(path, ": ", imported->warnings.front());
      if (!partial && fixed == guessed.end())
        partial = std::move(*imported);
      imported = reason;
    }
    if (guessed.empty() || (imported && fixed == guessed.end()))
      return imported;
    if (imported) {
      const std::string &reason = tracer.fixed[*fixed];
      cause = concat("'", *fixed, "' cannot stay open in ",
                     reason.substr(reason.find(" by ") + 4));
      break;
    }
    if (cause.empty())
      cause = "at a guessed size: " +
              imported.error().message.substr(path.size() + 2);
  }
  if (partial)
    return std::move(*partial);
  return makeError(path, ": ", request.findings.lack->message, " (", cause,
                   ")");
}

} // namespace

Result<ImportedGraph> readWithOpenAxes(const std::string &path,
                                       ShapeRequest &request, bool keepsOpen,
                                       const ModelImport &read) {
  Result<ImportedGraph> imported = readGuessing(path, request, keepsOpen, read);
  if (!imported && !request.findings.tied.empty()) {
    request.lengths = request.findings.tied;
    if (auto uncut = readGuessing(path, request, keepsOpen, read))
      imported = std::move(uncut);
  }
  if (!imported || request.findings.isDecoder)
    return imported;

  // At size 1, a sequence looks like a batch. So the model is imported once
  // more, at size 2, to see whether a layer mixes the two. A model that cannot
  // take 2 has no length there either.
  const Guesses guesses = findGuesses(*imported, request.given, request.dims);
  if (ShapeRequest fixed = {.given = guesses.doubled, .dims = request.dims};
      !guesses.inputs.empty() && request.tuned.empty())
    if (Result<ImportedGraph> doubled = readGuessing(path, fixed, false, read))
      request.lengths.merge(findLengths(*doubled, guesses.inputs));
  if (request.lengths.empty())
    return imported;
  imported = readGuessing(path, request, keepsOpen, read);
  if (imported || !request.findings.lack)
    return imported;
  return makeError(path, ": the first axis of input '",
                   *request.lengths.begin(),
                   "' is open, and is no batch, since the model mixes values "
                   "along it; fix it with --input-shape NAME=SIZExSIZE...");
}

} // namespace tune::importer
