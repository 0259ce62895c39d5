//===- Packer.cpp - Packing a model's weights, once -----------------------===//

#include "Packer.h"

namespace tune::rt {

const Packing *Packer::findOrAdd(const Format &format, const Site &layer) {
  const Tensor *bias =
      layer.optionalOperand(layer.layer().op.is(OpKind::Recurrent) ? 4 : 2);
  Source source = {layer.operand(1), bias ? *bias : Tensor()};
  InputTransform transform = layer.layer().op.inputTransform();
  for (std::vector<float> *list : {&transform.factors, &transform.offsets})
    list->resize(roundUp(std::ssize(*list), ScaleRowsArgs::rowBlock));
  const std::span<const float> given = layer.layer().op.outputFactors();
  std::vector<float> factors(given.begin(), given.end());
  factors.resize(given.empty() ? 0 : given.size() + format.kernels->lanes);
  for (auto [entry, end] = indices.equal_range(source.weights.data.get());
       entry != end; ++entry) {
    const Source &other = sources[entry->second];
    if (const Packing &packing = *weights.packings[entry->second];
        format == packing && transform == packing.transform &&
        factors == packing.outputFactors &&
        source.bias.data == other.bias.data &&
        source.weights.quantization == other.weights.quantization)
      return &packing;
  }
  indices.emplace(source.weights.data.get(), sources.size());
  weights.packings.push_back(format.create(format, source.weights));
  weights.packings.back()->transform = std::move(transform);
  weights.packings.back()->outputFactors = std::move(factors);
  sources.push_back(std::move(source));
  return weights.packings.back().get();
}

Packings Packer::add(Graph &graph, Isa isa) {
  Packings packings;
  std::vector<bool> isPacked(graph.tensors.size()), isRead = isPacked;
  for (const Port &port : graph.outputs)
    isRead[port.tensor] = true;
  for (const Call &call : graph.calls) {
    auto format = findVariant(call.routine.name)->format;
    for (const Layer &layer :
         std::span(graph.layers).subspan(packings.size(), call.layerCount)) {
      Site site = {graph, {&layer, 1}, {isa}};
      bool packs = format && (layer.op.info().hasWeights() ||
                              layer.op.is(OpKind::Recurrent));
      packings.push_back(
          packs ? findOrAdd(format(site, call.routine.parameters), site)
                : nullptr);
      site.forEachOperand([&](TensorId id, OperandRole role) {
        bool isWeight =
            role == OperandRole::Weights || role == OperandRole::Bias;
        (packs && isWeight ? isPacked : isRead)[id] = true;
      });
    }
  }
  for (size_t id = 0; id < graph.tensors.size(); ++id) {
    if (Tensor &tensor = graph.tensors[id]; isPacked[id] && !isRead[id]) {
      tensor.data.reset();
      tensor.quantization.scales = std::vector<float>();
    } else if (tensor.isConstant()) {
      kept.emplace(tensor.data.get(), tensor.byteSize());
    }
  }
  return packings;
}

Result<std::shared_ptr<const Weights>> Packer::pack() && {
  for (const auto &packing : weights.packings)
    weights.bytes += roundUp(packing->bytes(), cacheLine);
  auto block = allocateBlock(weights.bytes);
  TUNE_TRY(block);
  auto *to = reinterpret_cast<char *>(block->get());
  for (size_t i = 0; i < sources.size(); ++i) {
    Source source = std::move(sources[i]);
    weights.packings[i]->pack(source.weights, source.bias, to);
    to += roundUp(weights.packings[i]->bytes(), cacheLine);
  }
  weights.block = *block;
  for (auto [data, bytes] : kept)
    weights.bytes += bytes;
  return std::make_shared<const Weights>(std::move(weights));
}

} // namespace tune::rt
