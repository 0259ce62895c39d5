//===- Writer.cpp - Model to `.tuned` bytes -------------------------------===//

#include "Format/Header.h"
#include "Tuned_generated.h"
#include "tune/Runtime/Isa.h"
#include "tune/Runtime/ModelFile.h"

#include <unordered_map>
#include <xxhash.h>

namespace tune::rt {
namespace {

// Parts are built in statements of their own: the order in which arguments are
// evaluated differs between compilers, and the bytes must not.
class Writer {
public:
  std::string write(const Model &model) {
    auto entries = list(model.entries);
    auto places = builder.CreateVectorOfStructs(blobs);
    auto fixedInputs = texts(model.fixedInputs);
    schema::FinishModelBuffer(builder,
                              schema::CreateModel(builder, entries, places,
                                                  model.threads, fixedInputs));

    uint64_t start = dataStart(builder.GetSize());
    FileHeader header = {.version = modelFormatVersion,
                         .fileBytes = start + dataBytes,
                         .metadataBytes = builder.GetSize()};
    std::memcpy(header.identifier, fileIdentifier, sizeof fileIdentifier);
    std::string file(header.fileBytes, '\0');
    std::memcpy(file.data(), &header, sizeof header);
    std::memcpy(file.data() + sizeof header, builder.GetBufferPointer(),
                builder.GetSize());
    for (auto [content, index] : blobIndices)
      content.copy(file.data() + start + blobs[index].offset(), content.size());
    header.checksum =
        XXH3_64bits(file.data() + checksumStart, file.size() - checksumStart);
    std::memcpy(file.data(), &header, sizeof header);
    return file;
  }

private:
  flatbuffers::Offset<
      flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>>
  texts(const std::vector<std::string> &all) {
    return all.empty() ? 0 : builder.CreateVectorOfStrings(all);
  }

  int32_t blobOf(const Tensor &tensor) {
    if (!tensor.isConstant())
      return -1;
    std::string_view content(static_cast<const char *>(tensor.data.get()),
                             tensor.byteSize());
    auto [entry, isNew] = blobIndices.emplace(content, blobs.size());
    if (isNew) {
      blobs.emplace_back(roundUp(dataBytes, blobAlignment), content.size());
      dataBytes = blobs.back().offset() + content.size();
    }
    return entry->second;
  }

  auto build(const Tensor &tensor) {
    auto name = builder.CreateString(tensor.name);
    auto shape = builder.CreateVector(tensor.shape);
    auto scales = builder.CreateVector(tensor.quantization.scales);
    auto formulas = texts(tensor.formulas);
    auto elements = texts(tensor.elements);
    return schema::CreateTensor(
        builder, name, static_cast<uint8_t>(tensor.type), shape, scales,
        tensor.quantization.zeroPoint, blobOf(tensor), formulas, elements);
  }

  auto build(const Attributes::value_type &attribute) {
    auto name = builder.CreateString(attribute.first);
    const Attribute &value = attribute.second;
    if (const auto *integers = std::get_if<std::vector<int64_t>>(&value))
      return schema::CreateAttribute(builder, name,
                                     builder.CreateVector(*integers));
    if (const auto *sizes = std::get_if<Sizes>(&value)) {
      auto integers = builder.CreateVector(sizes->data(), sizes->size());
      return schema::CreateAttribute(builder, name, integers, 0, 0,
                                     texts(sizes->formulas));
    }
    if (const auto *floats = std::get_if<std::vector<float>>(&value))
      return schema::CreateAttribute(builder, name, 0,
                                     builder.CreateVector(*floats));
    return schema::CreateAttribute(
        builder, name, 0, 0,
        builder.CreateString(std::get<std::string>(value)));
  }

  auto build(const std::pair<const std::string, int64_t> &parameter) {
    return schema::CreateParameter(
        builder, builder.CreateString(parameter.first), parameter.second);
  }

  auto build(const std::pair<const std::string, std::string> &condition) {
    auto formula = builder.CreateString(condition.first);
    return schema::CreateCondition(builder, formula,
                                   builder.CreateString(condition.second));
  }

  auto build(const State &state) {
    auto input = builder.CreateString(state.input);
    auto output = builder.CreateString(state.output);
    return schema::CreateState(
        builder, input, output,
        state.initial.empty() ? 0 : builder.CreateVector(state.initial));
  }

  auto build(const Port &port) {
    return schema::CreatePort(builder, builder.CreateString(port.name),
                              port.tensor);
  }

  flatbuffers::Offset<schema::Layer> build(const Layer &layer);
  flatbuffers::Offset<schema::Call> build(const Call &call);
  flatbuffers::Offset<schema::Entry> build(const Graph &graph);

  template <typename Range>
  auto list(const Range &items) -> flatbuffers::Offset<
      flatbuffers::Vector<decltype(build(*items.begin()))>> {
    std::vector<decltype(build(*items.begin()))> offsets;
    offsets.reserve(items.size());
    for (const auto &item : items)
      offsets.push_back(build(item));
    return builder.CreateVector(offsets);
  }

  flatbuffers::FlatBufferBuilder builder;
  std::vector<schema::Blob> blobs;
  std::unordered_map<std::string_view, int32_t> blobIndices;
  uint64_t dataBytes = 0;
};

flatbuffers::Offset<schema::Layer> Writer::build(const Layer &layer) {
  auto name = builder.CreateString(layer.name);
  auto op = builder.CreateString(std::string(layer.op.name()));
  auto precision = builder.CreateString(std::string(toString(layer.precision)));
  auto inputs = builder.CreateVector(layer.inputs);
  auto outputs = builder.CreateVector(layer.outputs);
  return schema::CreateLayer(builder, name, op, precision, inputs, outputs,
                             list(storeAttributes(layer.op)));
}

flatbuffers::Offset<schema::Call> Writer::build(const Call &call) {
  auto routine = builder.CreateString(call.routine.name);
  return schema::CreateCall(builder, routine, list(call.routine.parameters),
                            call.layerCount);
}

flatbuffers::Offset<schema::Entry> Writer::build(const Graph &graph) {
  auto name = builder.CreateString(graph.name);
  auto tensors = list(graph.tensors);
  auto layers = list(graph.layers);
  auto calls = list(graph.calls);
  auto inputs = list(graph.inputs);
  auto outputs = list(graph.outputs);
  auto tunedFor = builder.CreateString(graph.tunedFor);
  auto sizes = graph.sizes.empty() ? 0 : list(graph.sizes);
  auto conditions = graph.conditions.empty() ? 0 : list(graph.conditions);
  auto states = graph.states.empty() ? 0 : list(graph.states);
  return schema::CreateEntry(builder, name, tensors, layers, calls, inputs,
                             outputs, tunedFor, sizes, conditions, states);
}

} // namespace

std::string serializeUnverified(const Model &model) {
  return Writer().write(model);
}

Result<std::string> serializeModel(const Model &model) {
  TUNE_TRY(verify(model));
  return serializeUnverified(model);
}

} // namespace tune::rt
