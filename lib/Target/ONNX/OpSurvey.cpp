//===- OpSurvey.cpp - Naming all unsupported ops at once ------------------===//

#include "OpSurvey.h"

#include "OpTable.h"

#include "onnx/onnx_pb.h"

#include <algorithm>

namespace tune::importer {
namespace {

class Surveyor {
public:
  void addInputs(const onnx::GraphProto &graph) {
    for (const auto &input : graph.input())
      computed.insert(input.name());
    for (const auto &initializer : graph.initializer())
      computed.erase(initializer.name());
  }

  /// Returns whether the node itself can be imported.
  bool visit(const onnx::NodeProto &node) {
    const OpHandler *handler = findHandler(node.domain(), node.op_type());
    for (int i = 0;
         i < (handler ? std::min(node.input_size(), handler->valueInputs)
                      : node.input_size());
         ++i) {
      if (isComputed(node, i)) {
        computed.insert(node.output().begin(), node.output().end());
        break;
      }
    }
    for (const auto &attribute : node.attribute()) {
      addInputs(attribute.g());
      for (const auto &inner : attribute.g().node())
        visit(inner);
    }

    if (!handler) {
      ++counts[concat(isDefaultDomain(node.domain()) ? "" : node.domain() + ".",
                      node.op_type())];
      return false;
    }
    for (auto [index, name] : handler->staticInputs) {
      if (isComputed(node, index)) {
        ++counts[concat(node.op_type(), " with data-dependent ", name)];
        return false;
      }
    }
    return true;
  }

  Error describe() const {
    std::string list;
    for (const auto &[op, count] : counts)
      list += concat(list.empty() ? "" : ", ", op, " (", count,
                     count == 1 ? " node)" : " nodes)");
    return makeError("unsupported ops: ", list, suggestRemedy());
  }

private:
  /// For models that ONNX Runtime's tools have rewritten.
  std::string_view suggestRemedy() const {
    auto has = [&](std::string_view part) {
      return std::ranges::any_of(counts, [&](const auto &count) {
        return count.first.find(part) != std::string::npos;
      });
    };
    if (has("DynamicQuantize") || has("MatMulInteger") || has("ConvInteger"))
      return "; the model is dynamically quantized, so give its float original "
             "with --routines cpu:qint8dyn, or with --calibration";
    if (has("com.microsoft.QLinear") || has("com.microsoft.QGemm"))
      return "; give the float original with --calibration, or quantize it in "
             "the QDQ format";
    if (has("com.microsoft."))
      return "; give the model as it was before ONNX Runtime's tools rewrote "
             "it";
    return "";
  }

  bool isComputed(const onnx::NodeProto &node, int input) const {
    return input < node.input_size() && !node.input(input).empty() &&
           computed.contains(node.input(input));
  }

  /// The tensors that depend on the values of the model's inputs.
  std::set<std::string_view> computed;
  std::map<std::string, int> counts;
};

} // namespace

OpSurvey surveyOps(const onnx::GraphProto &graph,
                   const std::vector<int> &order) {
  Surveyor surveyor;
  surveyor.addInputs(graph);
  bool isCertain = false;
  for (int index : order)
    isCertain |= !surveyor.visit(graph.node(index));
  return {surveyor.describe(), isCertain};
}

} // namespace tune::importer
