//===- Parameters.cpp - The scale of each tensor of a plan ----------------===//

#include "tune/Tuning/Plan/Plan.h"

namespace tune::tuning {
namespace {

class ParameterChooser {
public:
  ParameterChooser(const rt::Graph &graph,
                   std::span<const rt::Precision> precisions,
                   rt::ElementType type, ExportTarget target)
      : graph(graph), precisions(precisions), type(type), target(target),
        parameters(graph.tensors.size()) {}

  std::vector<rt::Quantization> choose(const PlanInputs &inputs) {
    for (size_t id = 0; id < parameters.size(); ++id) {
      bool isWide = type == rt::ElementType::I16 &&
                    !inputs.wideRanges.empty() && inputs.wideRanges[id];
      const auto &range = isWide ? inputs.wideRanges[id] : inputs.ranges[id];
      if (range && graph.tensors[id].type == rt::ElementType::F32)
        parameters[id] =
            quantization::activationParameters(range->min, range->max, type);
    }
    if (!isQuantizedSource(inputs.sources))
      shareWithConcats();
    passOn();
    for (size_t id = 0; id < inputs.sources.size(); ++id)
      if (type == rt::ElementType::U8 && !inputs.sources[id].parameters.empty())
        parameters[id] = inputs.sources[id].parameters;
    return std::move(parameters);
  }

private:
  bool keepsParameters(size_t layer) const {
    return rt::activationType(precisions[layer]) == type &&
           integerResultOf(graph.layers[layer]) == IntegerResult::SameAsInput;
  }

  /// Goes back from each concat through the layers that only pick values, so
  /// that rounding and clipping before them is the same as after.
  void shareWithConcats() {
    Dataflow flow = analyzeDataflow(graph);
    std::vector<Storage> storage = planStorage(graph, precisions, {}, target);
    std::vector<bool> shared(parameters.size());
    for (size_t i = graph.layers.size(); i-- > 0;) {
      const rt::Layer &layer = graph.layers[i];
      rt::TensorId result = layer.outputs[0];
      bool passesBack = layer.op.is(OpKind::Concat)
                            ? storage[result].type == type
                            : shared[result] && keepsParameters(i);
      if (!passesBack || parameters[result].empty())
        continue;
      for (rt::TensorId input : layer.inputs) {
        if (parameters[input].empty() || flow[input].isReadPlain ||
            flow[input].readers.size() != 1)
          continue;
        if (const rt::Layer *writer = writerOf(graph, flow, input);
            writer && !findFixedParameters(target, writer->op, type).empty())
          continue;
        parameters[input] = parameters[result];
        shared[input] = true;
      }
    }
  }

  void passOn() {
    for (size_t i = 0; i < graph.layers.size(); ++i) {
      const rt::Layer &layer = graph.layers[i];
      const rt::Tensor &input = graph.tensors[layer.inputs[0]];
      // What repeats a constant along an open axis is rounded as that would be.
      const bool repeats = layer.op.is(OpKind::Slice) && input.isConstant() &&
                           !parameters[layer.outputs[0]].empty() &&
                           !graph.sizes.empty();
      const bool shares = rt::activationType(precisions[i]) == type &&
                          sharesParameters(target, graph, layer);
      if (!keepsParameters(i) && !repeats && !shares)
        continue;
      parameters[layer.outputs[0]] =
          input.isConstant()
              ? quantization::activationParameters(input.values<float>(), type)
              : parameters[layer.inputs[0]];
    }
  }

  const rt::Graph &graph;
  std::span<const rt::Precision> precisions;
  rt::ElementType type;
  ExportTarget target;
  std::vector<rt::Quantization> parameters;
};

} // namespace

Parameters chooseParameters(const rt::Graph &floats,
                            std::span<const rt::Precision> precisions,
                            const PlanInputs &inputs) {
  Parameters parameters;
  for (rt::ElementType type : integerTypes)
    parameters[type] = ParameterChooser(floats, precisions, type, inputs.target)
                           .choose(inputs);
  return parameters;
}

} // namespace tune::tuning
