//===- SizeFinder.cpp - The sizes that a model reads from samples ---------===//

#include "SizeFinder.h"

#include "tune/Data/ShortBatch.h"
#include "tune/Runtime/OpenSizes.h"
#include "tune/Support/Limits.h"
#include "tune/Tuning/Analysis/Dataflow.h"
#include "tune/Tuning/Analysis/Frames.h"
#include "tune/Tuning/Evaluation/Ports.h"

namespace tune::tuning {

std::vector<rt::Shape> fitShapes(const rt::Graph &graph,
                                 std::vector<rt::Shape> shapes) {
  for (size_t i = 0; i < shapes.size(); ++i) {
    const rt::Tensor &input = graph.tensors[graph.inputs[i].tensor];
    for (size_t axis = 0; axis < shapes[i].size(); ++axis)
      if (rt::formulaAt(input.formulas, axis).empty())
        shapes[i][axis] = input.shape[axis];
  }
  return shapes;
}

Result<rt::Symbols> SizeFinder::run(std::span<const rt::Shape> shapes,
                                    std::span<void *const> inputs) {
  if (!session) {
    auto prepared = prepareOnHost(graph);
    TUNE_TRY(prepared);
    Result<rt::Session> created =
        rt::Session::create(program = *prepared, rt::NanInputs::Ignore);
    TUNE_TRY(created);
    session = std::move(*created);
    session->repeatsNoise = true;
    session->loopLimits.maxIterations = limits::maxTunedIterations;
  }
  auto bound = program->bind(shapes);
  TUNE_TRY(bound);
  TUNE_TRY(session->switchTo(*bound));
  Ports outputs((*bound)->graph(), graph.outputs);
  TUNE_TRY(session->run(inputs, outputs.pointers));

  const std::vector<rt::Scope> scopes = rt::listScopes(graph);
  const std::vector<rt::SymbolSet> reads = rt::listSymbolReads(graph);
  rt::Symbols sizes;
  for (size_t i = 0; i < reads.size(); ++i)
    for (const std::string &symbol :
         scopes[i].isInLoop ? rt::SymbolSet() : reads[i])
      sizes[symbol] = session->foundSizes().at(symbol);
  return sizes;
}

Result<rt::Symbols> SizeFinder::find(data::SampleReader &reader, int64_t sample,
                                     bool byShapes) {
  const std::vector<rt::Shape> own = reader.shapes(sample),
                               shapes = fitShapes(graph, own);
  Result<rt::Symbols> sizes = rt::solveSymbols(graph, shapes);
  TUNE_TRY(sizes);
  std::string spelled;
  for (const rt::Shape &shape : own)
    spelled += rt::formatShape(shape) + " ";
  auto complete = [&](const rt::Symbols &read) {
    sizes->insert(read.begin(), read.end());
    sizes->insert(graph.sizes.begin(), graph.sizes.end());
    return sizes;
  };
  if (auto known = found.find(hashBytes(spelled));
      byShapes && known != found.end())
    return complete(known->second);
  auto allocate = [&](const std::vector<rt::Shape> &all) {
    rt::Graph sized = {.inputs = graph.inputs};
    for (size_t i = 0; i < all.size(); ++i)
      sized.inputs[i].tensor =
          sized.addTensor({.type = graph.tensors[graph.inputs[i].tensor].type,
                           .shape = all[i]});
    return Ports(sized, sized.inputs);
  };
  Ports read = allocate(own), inputs = allocate(shapes);
  TUNE_TRY(reader.read(sample, read.pointers));

  for (size_t i = 0; i < own.size(); ++i) {
    const rt::ElementType type = graph.tensors[graph.inputs[i].tensor].type;
    copyCorner(read.pointers[i], own[i], inputs.pointers[i], shapes[i],
               elementSize(type));
    if (specs[i].hasBatchAxis && !own[i].empty() && own[i][0] > 0 &&
        own[i][0] < shapes[i][0])
      data::fillBatch({.type = type, .shape = shapes[i]}, own[i][0],
                      inputs.pointers[i]);
  }
  const std::string key =
      hashBytes((byShapes ? "" : hashInputs(read.buffers)) + spelled);
  if (!found.contains(key)) {
    Result<rt::Symbols> fresh = run(shapes, inputs.pointers);
    TUNE_TRY(fresh);
    found[key] = std::move(*fresh);
  }
  return complete(found[key]);
}

Result<int64_t> countDepartures(const SampleSet &set, const rt::Graph &plan,
                                std::span<const int64_t> samples) {
  if (!rt::hasControlFlow(plan))
    return 0;
  auto reader = set.createReader();
  TUNE_TRY(reader);
  const Entry entry{plan};
  SizeFinder finder(entry, set.inputSpecs());
  const std::vector<rt::SymbolSet> reads = rt::listSymbolReads(plan);
  return std::ranges::count_if(samples, [&](int64_t sample) {
    const Result<rt::Symbols> own = finder.find(**reader, sample);
    if (!own)
      return true;
    const rt::Symbols &expected = set.sizesOf(sample);
    const std::vector<bool> shown = findShownLayers(plan, *own);
    for (size_t i = 0; i < reads.size(); ++i)
      for (const std::string &symbol : reads[i])
        if (shown[i] && expected.contains(symbol) &&
            expected.at(symbol) != own->at(symbol))
          return true;
    return false;
  });
}

} // namespace tune::tuning
