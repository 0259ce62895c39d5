//===- Pieces.cpp - Running a graph one layer at a time -------------------===//

#include "tune/Tuning/Plan/Pieces.h"
#include "tune/Tuning/Analysis/Frames.h"

#include <algorithm>

namespace tune::tuning {
namespace {

/// Builds a piece of one layer, whose ports stand for these tensors of the
/// graph that `whole` describes.
Result<rt::Graph> buildPiece(const rt::Graph &piece, rt::Precision precision,
                             std::span<const rt::TensorId> inputs,
                             rt::TensorId output, const PlanInputs &whole,
                             Granularity granularity) {
  auto narrow = [&]<typename T>(const std::vector<T> &all) {
    std::vector<T> some;
    if (all.empty())
      return some;
    some.resize(piece.tensors.size());
    for (size_t i = 0; i < inputs.size(); ++i)
      some[piece.inputs[i].tensor] = all[inputs[i]];
    some[piece.outputs[0].tensor] = all[output];
    return some;
  };
  return buildPlan(piece, {&precision, 1},
                   {.ranges = narrow(whole.ranges),
                    .sources = narrow(whole.sources),
                    .granularities = {granularity},
                    .wideRanges = narrow(whole.wideRanges),
                    .weightBits = whole.weightBits,
                    .transforms = whole.transforms,
                    .roundings = whole.roundings,
                    .importances = whole.importances});
}

Status run(FramedSession &session, const Piece &piece,
           const TensorValues &values, std::span<void *const> results) {
  TensorValues inputs;
  for (rt::TensorId id : piece.inputs)
    inputs.push_back(values[id]);
  return session.run(values.sizes, inputs, results);
}

} // namespace

Result<rt::Graph> buildLayerPlan(const rt::Graph &floats, size_t layer,
                                 rt::Precision precision,
                                 const PlanInputs &inputs) {
  return buildPiece(extractPiece(floats, layer, 1), precision,
                    externalInputs(floats, layer, 1),
                    floats.layers[layer].outputs[0], inputs,
                    inputs.granularities.empty() ? Granularity::Channel
                                                 : inputs.granularities[layer]);
}

Result<rt::Graph> buildRoundingPlan(const rt::Graph &floats, rt::TensorId id,
                                    const PlanInputs &inputs) {
  rt::Tensor tensor = floats.tensors[id];
  rt::Graph piece;
  piece.name = tensor.name;
  piece.inputs = {{"input", piece.addTensor(tensor)}};
  tensor.name += ".rounded";
  piece.outputs = {{"output", piece.addTensor(tensor)}};
  piece.layers = {{.name = tensor.name,
                   .op = op::Reshape{{tensor.shape, tensor.formulas}},
                   .inputs = {0},
                   .outputs = {1}}};
  return buildPiece(piece, rt::Precision::QInt8, {&id, 1}, id, inputs,
                    Granularity::Channel);
}

Result<Piece> Piece::prepare(Result<rt::Graph> graph,
                             std::vector<rt::TensorId> inputs,
                             rt::TensorId output) {
  TUNE_TRY(graph);
  auto program = prepareOnHost(std::move(*graph));
  TUNE_TRY(program);
  return Piece{*program, std::move(inputs), output};
}

Result<PieceRunner> PieceRunner::create(const rt::Graph &graph,
                                        std::span<const Piece> layers) {
  PieceRunner runner(graph, layers);
  for (size_t i = 0; i < layers.size(); i += runner.units[i]) {
    auto session = FramedSession::create(layers[i].program);
    TUNE_TRY(session);
    runner.sessions.emplace(i, std::move(*session));
  }
  return runner;
}

void PieceRunner::release(rt::TensorId id) {
  if (size_t size = held[id].size())
    spare[size].push_back(std::exchange(held[id], {}));
}

Status PieceRunner::runLayer(size_t layer, TensorValues &values) {
  std::vector<void *> results;
  for (rt::TensorId id : storedResults(graph, layer, units[layer])) {
    size_t size = graph.tensors[id].byteSize();
    if (std::vector<Buffer> &buffers = spare[size];
        held[id].empty() && !buffers.empty()) {
      held[id] = std::move(buffers.back());
      buffers.pop_back();
    }
    held[id].resize(size);
    values[id] = results.emplace_back(held[id].data());
  }
  return run(sessions.at(layer), layers[layer], values, results);
}

Result<TensorValues> PieceRunner::runAll(std::span<const void *const> inputs,
                                         rt::Symbols sizes) {
  TensorValues values = {{}, std::move(sizes)};
  for (const rt::Tensor &tensor : graph.tensors)
    values.push_back(tensor.data.get());
  for (size_t i = 0; i < inputs.size(); ++i)
    values[graph.inputs[i].tensor] = inputs[i];
  for (size_t i = 0; i < layers.size(); i += units[i])
    TUNE_TRY(runLayer(i, values));
  return values;
}

Result<TensorValues> PieceRunner::runChanged(TensorValues values,
                                             rt::TensorId changed,
                                             const void *replacement) {
  for (size_t id = 0; id < held.size(); ++id)
    release(id);
  values[changed] = replacement;
  auto differs = [&](rt::TensorId id) {
    return id == changed || !held[id].empty();
  };
  for (size_t i = 0; i < layers.size(); ++i) {
    if (std::ranges::none_of(layers[i].inputs, differs))
      continue;
    TUNE_TRY(runLayer(i, values));
    for (rt::TensorId id : layers[i].inputs)
      if (flow[id].readers.back() == i && !flow[id].isOutput)
        release(id);
  }
  TensorValues outputs;
  for (const rt::Port &port : graph.outputs)
    outputs.push_back(values[port.tensor]);
  return outputs;
}

Result<std::vector<float>>
PieceRunner::runAlone(const Piece &piece, const TensorValues &values) const {
  auto session = FramedSession::create(piece.program, rt::NanInputs::Ignore);
  TUNE_TRY(session);
  std::vector<float> result(graph.tensors[piece.output].size());
  TUNE_TRY(run(*session, piece, values, {{result.data()}}));
  return result;
}

} // namespace tune::tuning
