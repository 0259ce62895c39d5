//===- Clipping.cpp - Runs with some tensors clamped ----------------------===//

#include "tune/Tuning/Evaluation/Clipping.h"

#include <algorithm>
#include <ranges>

namespace tune::tuning {

rt::Graph applyClamps(JudgedGraph judged, std::span<const Clamp> clamps) {
  rt::Graph graph = std::move(judged.graph);
  std::vector<rt::Layer> added;
  for (const auto &[id, range, readers] : clamps) {
    if (readers.empty())
      continue;
    rt::Tensor clamped = graph.tensors[id];
    clamped.name += ".clamped";
    const rt::TensorId result = graph.addTensor(clamped);
    for (size_t reader : readers)
      std::ranges::replace(graph.layers[reader].inputs, id, result);
    for (rt::Port &port :
         std::views::drop(graph.outputs, std::ssize(judged.standIns)))
      if (port.tensor == id)
        port.tensor = result;
    added.push_back({clamped.name,
                     op::Unary{{ActivationKind::Clamp, {range.min, range.max}}},
                     clamped.type == rt::ElementType::U8 ? rt::Precision::QInt8
                                                         : rt::Precision::F32,
                     {id},
                     {result}});
  }
  for (rt::Layer &clamp : added) {
    const auto writer =
        std::ranges::find_if(graph.layers, [&](const rt::Layer &layer) {
          return std::ranges::count(layer.outputs, clamp.inputs[0]) != 0;
        });
    graph.layers.insert(writer == graph.layers.end() ? graph.layers.begin()
                                                     : writer + 1,
                        std::move(clamp));
  }
  graph.calls.clear();
  return graph;
}

} // namespace tune::tuning
