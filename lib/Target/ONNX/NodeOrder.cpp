//===- NodeOrder.cpp - Which nodes to import, and when --------------------===//

#include "NodeOrder.h"

#include "onnx/onnx_pb.h"

#include <map>

namespace tune::importer {

std::string describe(const onnx::NodeProto &node) {
  std::string text = concat(node.op_type(), " node");
  if (!node.name().empty())
    text += concat(" '", node.name(), "'");
  if (node.output_size() > 0)
    text += concat(" (output '", node.output(0), "')");
  return text;
}

std::set<std::string> definedNames(const onnx::GraphProto &graph) {
  std::set<std::string> names;
  for (const auto &input : graph.input())
    names.insert(input.name());
  for (const auto &initializer : graph.initializer())
    names.insert(initializer.name());
  for (const auto &node : graph.node())
    names.insert(node.output().begin(), node.output().end());
  return names;
}

std::vector<std::string> readNames(const onnx::NodeProto &node) {
  std::vector<std::string> names(node.input().begin(), node.input().end());
  for (const auto &attribute : node.attribute()) {
    for (const auto &inner : attribute.g().node())
      for (std::string &name : readNames(inner))
        names.push_back(std::move(name));
    for (const auto &output : attribute.g().output())
      names.push_back(output.name());
  }
  return names;
}

Result<std::vector<int>> orderNodes(const onnx::GraphProto &graph) {
  std::set<std::string_view> given;
  for (const auto &input : graph.input())
    given.insert(input.name());
  for (const auto &initializer : graph.initializer())
    given.insert(initializer.name());
  std::map<std::string_view, int> producers;
  for (int index = 0; index < graph.node_size(); ++index)
    for (const std::string &name : graph.node(index).output())
      if (!name.empty() &&
          (given.contains(name) || !producers.emplace(name, index).second))
        return makeError("tensor '", name, "' is defined twice");

  // For each node that is needed, how many of its inputs are yet to be made.
  std::map<int, int> waiting;
  std::vector<std::vector<int>> readers(graph.node_size());
  std::vector<int> unvisited;
  auto need = [&](const std::string &name) {
    auto producer = producers.find(name);
    if (producer == producers.end())
      return -1;
    if (waiting.emplace(producer->second, 0).second)
      unvisited.push_back(producer->second);
    return producer->second;
  };
  for (const auto &output : graph.output())
    need(output.name());
  std::set<int> ready;
  while (!unvisited.empty()) {
    int index = unvisited.back();
    unvisited.pop_back();
    for (const std::string &name : readNames(graph.node(index))) {
      if (int producer = need(name); producer >= 0) {
        readers[producer].push_back(index);
        ++waiting[index];
      }
    }
    if (waiting[index] == 0)
      ready.insert(index);
  }

  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value());
    for (int reader : readers[order.back()])
      if (--waiting[reader] == 0)
        ready.insert(reader);
  }
  for (auto [index, count] : waiting)
    if (count > 0)
      return makeError(describe(graph.node(index)), " depends on a cycle");
  return order;
}

} // namespace tune::importer
