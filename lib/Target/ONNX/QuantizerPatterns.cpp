//===- QuantizerPatterns.cpp - What ONNX Runtime's quantizer writes -------===//

#include "QuantizerPatterns.h"

#include "NodeOrder.h"
#include "OpTable.h"

#include "onnx/onnx_pb.h"

namespace tune::importer {
namespace {

using onnx::NodeProto;
using onnx::TensorProto;

std::string inputOf(const NodeProto &node, int index) {
  return index < node.input_size() ? node.input(index) : "";
}

void setInputs(NodeProto &node, std::initializer_list<std::string> inputs) {
  node.mutable_input()->Assign(inputs.begin(), inputs.end());
}

bool isOp(const NodeProto &node, std::string_view op) {
  return node.op_type() == op && findHandler(node.domain(), op) &&
         node.output_size() > 0;
}

class Rewriter {
public:
  explicit Rewriter(onnx::GraphProto &outermost) : graphs{&outermost} {
    for (size_t i = 0; i < graphs.size(); ++i) {
      taken.merge(definedNames(*graphs[i]));
      for (NodeProto &node : *graphs[i]->mutable_node()) {
        for (const std::string &name : node.output())
          writers[name] = &node;
        for (onnx::AttributeProto &attribute : *node.mutable_attribute())
          if (attribute.has_g())
            graphs.push_back(attribute.mutable_g());
      }
      for (TensorProto &tensor : *graphs[i]->mutable_initializer())
        constants[tensor.name()] = &tensor;
    }
    writers.erase("");
  }

  void restoreProducts() {
    if (std::ranges::none_of(graphs[0]->node(), scalesAtRunTime))
      return;
    for (onnx::GraphProto *graph : graphs) {
      current = graph;
      for (int i = 0, count = graph->node_size(); i < count; ++i) {
        NodeProto &node = *graph->mutable_node(i);
        if (isOp(node, "Mul") && !restoreScaled(node, 0))
          restoreScaled(node, 1);
        else if (isOp(node, "DequantizeLinear"))
          restoreLookup(node);
        else if (isOp(node, "MatMulIntegerToFloat") || isOp(node, "QAttention"))
          restoreFused(node);
      }
    }
  }

  /// All or nothing, so that no op sees a shifted value as it is.
  void shiftUnsigned() {
    std::set<std::string> names;
    for (const auto &[name, tensor] : constants)
      if (tensor->data_type() == TensorProto::UINT16 &&
          tensor->external_data_size() == 0)
        names.insert(name);
    for (const onnx::GraphProto *graph : graphs)
      for (const NodeProto &node : graph->node())
        if (isOp(node, "QuantizeLinear") && names.contains(inputOf(node, 2)))
          names.insert(node.output(0));
    for (const onnx::GraphProto *graph : graphs)
      for (const NodeProto &node : graph->node())
        for (const std::string &name : node.input())
          if (names.contains(name) &&
              !(names.contains(inputOf(node, 2)) &&
                (isOp(node, "DequantizeLinear")
                     ? names.contains(node.input(0))
                     : isOp(node, "QuantizeLinear") && name != node.input(0))))
            return;
    for (const onnx::GraphProto *graph : graphs)
      for (const auto *ports : {&graph->input(), &graph->output()})
        for (const auto &port : *ports)
          if (names.contains(port.name()))
            return;
    for (const auto &[name, tensor] : constants) {
      if (!names.contains(name))
        continue;
      tensor->set_data_type(TensorProto::INT16);
      for (int32_t &value : *tensor->mutable_int32_data())
        value = static_cast<int16_t>(value ^ 0x8000);
      for (size_t at = 1; at < tensor->raw_data().size(); at += 2)
        (*tensor->mutable_raw_data())[at] ^= '\x80';
    }
  }

private:
  const NodeProto *writerOf(const std::string &name,
                            std::string_view op) const {
    const auto writer = writers.find(name);
    return writer != writers.end() && isOp(*writer->second, op) ? writer->second
                                                                : nullptr;
  }

  /// The tensor that a DynamicQuantizeLinear made these three of, or "".
  std::string findReal(const std::string &stored, const std::string &scale,
                       const std::string &zeroPoint) const {
    const NodeProto *writer = writerOf(stored, "DynamicQuantizeLinear");
    return writer && std::ranges::equal(writer->output(),
                                        std::array{stored, scale, zeroPoint})
               ? inputOf(*writer, 0)
               : "";
  }

  /// The rank of an initializer, or -1.
  int rankOf(const std::string &name) const {
    const auto constant = constants.find(name);
    return constant == constants.end() ? -1 : constant->second->dims_size();
  }

  bool isOneElement(const std::string &name) const {
    return rankOf(name) == 0 ||
           (rankOf(name) == 1 && constants.at(name)->dims(0) == 1);
  }

  /// Scales lie along the last axis.
  std::string dequantize(const std::string &stored, const std::string &scale,
                         const std::string &zeroPoint) {
    std::string name = stored + ":real";
    while (!taken.insert(name).second)
      name = concat(stored, ":real_", taken.size());
    NodeProto &node = *current->add_node();
    node.set_domain(std::string(microsoftDomain));
    node.set_op_type("DequantizeLinear");
    setInputs(node, {stored, scale, zeroPoint});
    node.add_output(name);
    onnx::AttributeProto &axis = *node.add_attribute();
    axis.set_name("axis");
    axis.set_type(onnx::AttributeProto::INT);
    axis.set_i(-1);
    return name;
  }

  /// Cast(MatMulInteger or ConvInteger) * (input's scale * weights' scale).
  bool restoreScaled(NodeProto &node, int side) {
    const NodeProto *cast = writerOf(inputOf(node, side), "Cast"),
                    *scales = writerOf(inputOf(node, 1 - side), "Mul");
    if (!cast || !scales)
      return false;
    const NodeProto *conv = writerOf(inputOf(*cast, 0), "ConvInteger");
    const NodeProto *product =
        conv ? conv : writerOf(inputOf(*cast, 0), "MatMulInteger");
    const int own = rankOf(inputOf(*scales, 0)) < 0 ? 1 : 0;
    const std::string scale = inputOf(*scales, own);
    if (!product || rankOf(inputOf(*product, 1)) < 2 ||
        !(isOneElement(scale) || (!conv && rankOf(scale) == 1)) ||
        (isOneElement(scale) && !inputOf(*product, 3).empty() &&
         !isOneElement(product->input(3))))
      return false;
    const std::string real = findReal(
        product->input(0), inputOf(*scales, 1 - own), inputOf(*product, 2));
    if (real.empty())
      return false;
    setInputs(node, {real, dequantize(product->input(1), scale,
                                      inputOf(*product, 3))});
    node.set_op_type(conv ? "Conv" : "MatMul");
    *node.mutable_attribute() = product->attribute();
    return true;
  }

  /// The rows of a table are dequantized, and no tensor is rounded.
  void restoreLookup(NodeProto &node) {
    const NodeProto *gather = writerOf(inputOf(node, 0), "Gather");
    if (!gather || rankOf(inputOf(*gather, 0)) < 0 ||
        !isOneElement(inputOf(node, 1)))
      return;
    setInputs(node,
              {dequantize(gather->input(0), node.input(1), inputOf(node, 2)),
               inputOf(*gather, 1)});
    node.clear_domain();
    node.set_op_type("Gather");
    *node.mutable_attribute() = gather->attribute();
  }

  void restoreFused(NodeProto &node) {
    auto at = [own = node](int index) { return inputOf(own, index); };
    const bool attends = node.op_type() == "QAttention";
    const std::string real =
        attends ? findReal(at(0), at(3), at(6)) : findReal(at(0), at(2), at(4));
    if (real.empty())
      return;
    node.set_op_type(attends ? "Attention" : "DynamicQuantizeMatMul");
    if (attends)
      setInputs(node,
                {real, dequantize(at(1), at(4), at(7)), at(2), at(5), at(8)});
    else
      setInputs(node, {real, at(1), at(3), at(5), at(6)});
  }

  /// With all subgraphs, whose names are unique in the model.
  std::vector<onnx::GraphProto *> graphs;
  /// The one that new nodes go to.
  onnx::GraphProto *current = nullptr;
  std::set<std::string> taken;
  std::map<std::string, const NodeProto *> writers;
  std::map<std::string, TensorProto *> constants;
};

} // namespace

void rewriteQuantizerPatterns(onnx::GraphProto &graph) {
  Rewriter rewriter(graph);
  rewriter.restoreProducts();
  rewriter.shiftUnsigned();
}

bool scalesAtRunTime(const NodeProto &node) {
  return isOp(node, "DynamicQuantizeLinear") ||
         isOp(node, "DynamicQuantizeMatMul") ||
         isOp(node, "DynamicQuantizeLSTM") ||
         std::ranges::any_of(node.attribute(),
                             [](const onnx::AttributeProto &attribute) {
                               return std::ranges::any_of(attribute.g().node(),
                                                          scalesAtRunTime);
                             });
}

} // namespace tune::importer
