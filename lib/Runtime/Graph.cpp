//===- Graph.cpp - Names of routines, and shapes of ports -----------------===//

#include "tune/Runtime/Graph.h"

namespace tune::rt {

std::string toString(const Routine &routine) {
  std::string text = routine.name;
  for (const auto &[name, value] : routine.parameters)
    text += concat(" ", name, "=", value);
  return text;
}

std::optional<Precision> precisionOfRoutine(std::string_view name) {
  return parsePrecision(name.substr(0, name.find('/')));
}

std::vector<Shape> inputShapesOf(const Graph &graph) {
  std::vector<Shape> shapes;
  shapes.reserve(graph.inputs.size());
  for (const Port &port : graph.inputs)
    shapes.push_back(graph.tensors[port.tensor].shape);
  return shapes;
}

} // namespace tune::rt
