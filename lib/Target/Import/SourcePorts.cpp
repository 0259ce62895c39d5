//===- SourcePorts.cpp - Ports that hold real values in other types -------===//

#include "tune/Target/Import/GraphBuilder.h"

#include <algorithm>

namespace tune::importer {

void GraphBuilder::noteShortInput(rt::ElementType type) {
  result.sourceInputs[result.graph.inputs.back().name].type = type;
}

void GraphBuilder::noteShortOutput(rt::ElementType type) {
  const rt::Port &port = result.graph.outputs.back();
  if (result.graph.tensors[port.tensor].type == rt::ElementType::F32)
    result.sourceOutputs[port.name].type = type;
}

void GraphBuilder::noteIntegers(const Value &stored, const Value &real,
                                const rt::Quantization &parameters) {
  encodings.insert({stored.id, {real.id, {stored.type, parameters}}});
}

/// An input that nothing reads but one chain of layers that dequantizes it.
void GraphBuilder::liftInput(rt::Port &port) {
  rt::Graph &graph = result.graph;
  auto reads = [&](const rt::Layer &layer) {
    return std::ranges::count(layer.inputs, port.tensor) != 0;
  };
  auto encoding = encodings.find(port.tensor);
  if (encoding == encodings.end() ||
      std::ranges::count_if(graph.layers, reads) != 1 ||
      std::ranges::count(graph.outputs, port.tensor, &rt::Port::tensor) != 0)
    return;
  const auto &[real, format] = encoding->second;
  auto first = std::ranges::find_if(graph.layers, reads);
  auto last = std::find_if(first, graph.layers.end(), [&](const auto &layer) {
    return layer.outputs[0] == real;
  });
  graph.layers.erase(first, last + 1);
  port.tensor = real;
  result.sourceInputs[port.name] = format;
}

ImportedGraph GraphBuilder::finish() {
  std::set<rt::TensorId> inputs;
  for (rt::Port &port : result.graph.inputs) {
    inputs.insert(port.tensor);
    liftInput(port);
  }
  // The layers that computed an output's integers are left unread.
  for (rt::Port &port : result.graph.outputs) {
    auto encoding = encodings.find(port.tensor);
    if (encoding == encodings.end() || inputs.contains(port.tensor))
      continue;
    port.tensor = encoding->second.real;
    result.sourceOutputs[port.name] = encoding->second.format;
  }
  if (tracer) {
    tracer->describe(result.graph);
    result.fixedAxes = tracer->fixed;
  }
  return std::move(result);
}

} // namespace tune::importer
