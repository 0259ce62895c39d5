//===- TunedFuzzer.cpp - Loads `.tuned` past its checksum, and runs it ----===//

#include "Harness.h"

#include "Format/Header.h"
#include "tune/Runtime/ModelFile.h"
#include "tune/Runtime/Ops.h"
#include "tune/Runtime/Routines.h"

#include <cstring>
#include <xxhash.h>

namespace tune::fuzz {
namespace {

Result<rt::Model> loadSealed(std::string_view original) {
  std::string bytes(original);
  if (rt::FileHeader header; bytes.size() >= sizeof header) {
    std::memcpy(&header, bytes.data(), sizeof header);
    header.fileBytes = bytes.size();
    std::memcpy(bytes.data(), &header, sizeof header);
    header.checksum = XXH3_64bits(bytes.data() + rt::checksumStart,
                                  bytes.size() - rt::checksumStart);
    std::memcpy(bytes.data(), &header, sizeof header);
  }
  return rt::parseModel(bytes);
}

/// Gives each result the shape that now follows from its operands.
bool inferShapes(rt::Graph &graph) {
  for (const rt::Layer &layer : graph.layers) {
    std::vector<const rt::Shape *> shapes;
    shapes.reserve(layer.inputs.size());
    for (rt::TensorId id : layer.inputs)
      shapes.push_back(id == rt::noTensor ? nullptr : &graph.tensors[id].shape);
    auto shape = rt::inferShape(layer.op, shapes);
    if (!shape)
      return false;
    graph.tensors[layer.outputs[0]].shape = *shape;
  }
  return true;
}

void changeAttribute(rt::Layer &layer, Random &random) {
  std::vector<int64_t *> numbers;
  auto add = [&]<typename T>(T &value) {
    if constexpr (std::is_same_v<T, int64_t>)
      numbers.push_back(&value);
    if constexpr (std::is_same_v<T, std::vector<int64_t>>)
      for (int64_t &number : value)
        numbers.push_back(&number);
  };
  layer.op.visit([&]<typename T>(T &op) {
    if constexpr (requires { T::fields; })
      std::apply([&](auto... field) { (add(op.*field.member), ...); },
                 T::fields);
    if (numbers.empty())
      return;
    int64_t &number = *pick(numbers, random);
    number = mutateNumber(number, random);
    // A window can grow only with its padding.
    if constexpr (requires { op.window; })
      for (size_t i = 0; i < 2 && random() % 2; ++i)
        op.pads[i] = op.pads[i + 2] = op.window[i] / 2;
  });
}

void changeRoutine(rt::Graph &graph, Random &random) {
  static const std::vector<rt::Isa> isas = rt::availableIsas();
  static const std::vector<std::string> names = rt::routineNames();
  if (graph.calls.empty())
    return;
  rt::Isa isa = pick(isas, random);
  graph.tunedFor = toString(isa);
  rt::Routine &routine = pick(graph.calls, random).routine;
  if (!routine.parameters.empty() && random() % 4) {
    int64_t &value = pick(routine.parameters, random).second;
    value = mutateNumber(value, random);
    return;
  }
  const std::string &other = pick(names, random);
  routine.name = routine.name.substr(0, routine.name.find('/')) +
                 other.substr(other.find('/'));
}

} // namespace

void test(std::string_view bytes) {
  if (Result<rt::Model> model = loadSealed(bytes))
    runIfSmall(std::move(*model));
}

/// Changes the graph and keeps it sound, so that odd layers reach the kernels.
std::optional<std::string> mutate(std::string_view bytes, Random &random) {
  Result<rt::Model> model = loadSealed(bytes);
  if (!model)
    return std::nullopt;
  rt::Graph &graph = pick(model->entries, random);
  if (graph.layers.empty() || graph.inputs.empty())
    return std::nullopt;
  model->threads = random() % 8 ? 1 : 3;
  if (random() % 3 == 0) {
    changeRoutine(graph, random);
  } else if (rt::Shape &shape =
                 graph.tensors[pick(graph.inputs, random).tensor].shape;
             !shape.empty() && random() % 2) {
    int64_t &size = pick(shape, random);
    size = mutateNumber(size, random);
  } else {
    changeAttribute(pick(graph.layers, random), random);
  }
  if (!inferShapes(graph))
    return std::nullopt;
  Result<std::string> changed = rt::serializeModel(*model);
  return changed ? std::optional(*changed) : std::nullopt;
}

} // namespace tune::fuzz
