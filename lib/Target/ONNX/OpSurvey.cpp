//===- OpSurvey.cpp - Naming all unsupported ops at once ------------------===//

#include "OpSurvey.h"

#include "OpTable.h"

#include "onnx/onnx_pb.h"

#include <algorithm>

namespace tune::importer {
namespace {

/// Whether a user could spell its value out.
bool isSmall(const onnx::ValueInfoProto &input) {
  constexpr double most = 8;
  double count = 1;
  for (const auto &axis : input.type().tensor_type().shape().dim())
    count *=
        axis.dim_value() > 0 ? static_cast<double>(axis.dim_value()) : most + 1;
  return input.type().tensor_type().has_shape() && count <= most;
}

class Surveyor {
public:
  void addInputs(const onnx::GraphProto &graph, const Cut &cut = {}) {
    for (const auto &input : graph.input())
      if (!cut.values.contains(input.name()))
        computed[input.name()] = {
            .soleInput = isSmall(input) ? std::string_view(input.name()) : ""};
    for (const auto &initializer : graph.initializer())
      computed.erase(initializer.name());
  }

  /// Notes where the model could end so as to need no op that is refused.
  void noteEnds(const onnx::NodeProto &node, bool isRefused) {
    const auto isAfter = [&](const std::string &name) {
      return refused.contains(name);
    };
    if (!isRefused && std::ranges::none_of(node.input(), isAfter)) {
      written.insert(node.output().begin(), node.output().end());
      return;
    }
    refused.insert(node.output().begin(), node.output().end());
    losesWork |= node.op_type() == "Conv" || node.op_type() == "MatMul" ||
                 node.op_type() == "Gemm";
    for (const std::string &name : node.input())
      if (written.contains(name) && computed.contains(name))
        ends.insert(name);
  }

  /// Returns whether the node itself can be imported.
  bool visit(const onnx::NodeProto &node) {
    const OpHandler *handler = findHandler(node.domain(), node.op_type());
    std::optional<Origin> origin;
    for (int i = 0;
         i < (handler ? std::min(node.input_size(), handler->valueInputs)
                      : node.input_size());
         ++i) {
      if (!isComputed(node, i))
        continue;
      const Origin own = computed[node.input(i)];
      origin = !origin || origin->soleInput == own.soleInput ? own : Origin();
    }
    if (origin)
      for (const std::string &name : node.output())
        computed[name] = *origin;
    // Of a branch on sizes or constants, only one side is imported.
    bool canImport = true;
    for (const auto &attribute : node.attribute()) {
      addInputs(attribute.g());
      for (const auto &inner : attribute.g().node())
        canImport &=
            visit(inner) || (node.op_type() == "If" && !isComputed(node, 0));
    }

    if (!handler) {
      ++counts[concat(isDefaultDomain(node.domain()) ? "" : node.domain() + ".",
                      node.op_type())];
      return false;
    }
    for (auto [index, name] : handler->staticInputs) {
      if (isComputed(node, index)) {
        ++counts[concat(node.op_type(), " with data-dependent ", name)];
        if (std::string_view input = computed[node.input(index)].soleInput;
            !input.empty())
          settings.insert(input);
        return false;
      }
    }
    return canImport;
  }

  Error describe() const {
    std::string list;
    for (const auto &[op, count] : counts)
      list += concat(list.empty() ? "" : ", ", op, " (", count,
                     count == 1 ? " node)" : " nodes)");
    return makeError("unsupported ops: ", list, suggestRemedy());
  }

private:
  struct Origin {
    /// The one small input that a tensor depends on, or nothing.
    std::string_view soleInput;
  };

  std::string suggestRemedy() const {
    constexpr size_t mostEnds = 6;
    std::string text;
    for (std::string_view input : settings)
      text += concat(text.empty() ? "; if an input never changes, give" : "",
                     " --input-value ", input, "=VALUE");
    if (text.empty() && !losesWork && ends.size() <= mostEnds)
      for (std::string_view name : ends)
        text +=
            concat(text.empty() ? "; to end the model before them, give" : "",
                   " --output-tensor ", name);
    return text;
  }

  bool isComputed(const onnx::NodeProto &node, int input) const {
    return input < node.input_size() && !node.input(input).empty() &&
           computed.contains(node.input(input));
  }

  /// The tensors that depend on the values of the model's inputs.
  std::map<std::string_view, Origin> computed;
  /// The results of nodes that can be imported, and of the others and all after
  /// them.
  std::set<std::string_view> written, refused;
  std::set<std::string_view> settings, ends;
  bool losesWork = false;
  std::map<std::string, int> counts;
};

} // namespace

OpSurvey surveyOps(const onnx::GraphProto &graph, const std::vector<int> &order,
                   const Cut &cut) {
  Surveyor surveyor;
  surveyor.addInputs(graph, cut);
  bool isCertain = false;
  for (int index : order) {
    const bool isRefused = !surveyor.visit(graph.node(index));
    surveyor.noteEnds(graph.node(index), isRefused);
    isCertain |= isRefused;
  }
  return {surveyor.describe(), isCertain};
}

} // namespace tune::importer
