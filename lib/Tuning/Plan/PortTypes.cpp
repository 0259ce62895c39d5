//===- PortTypes.cpp - The types of a model's inputs and outputs ----------===//

#include "tune/Tuning/Plan/PortTypes.h"

#include "tune/Data/PortValues.h"
#include "tune/Quant/Parameters.h"
#include "tune/Runtime/ShortFloat.h"
#include "tune/Support/CommandLine.h"
#include "tune/Support/Suggest.h"
#include "tune/Tuning/Analysis/Dataflow.h"
#include "tune/Tuning/Plan/PrecisionSet.h"

namespace tune::tuning {
namespace {

using rt::ElementType;

/// In the order of rt::ElementType.
const std::vector<std::string> &typeNames() {
  static const std::vector<std::string> names = {
      "float32", "uint8", "int8",    "int16",   "int32",
      "int64",   "bool",  "float16", "bfloat16"};
  return names;
}

bool holdsReals(ElementType type) {
  return type == ElementType::F32 || rt::isShortFloat(type) ||
         isQuantizedPortType(type);
}

/// Whether the layer gives the same values in any type.
bool onlyPicksValues(const rt::Layer &layer) {
  return integerResultOf(layer) == IntegerResult::SameAsInput;
}

class PortExtender {
public:
  PortExtender(const rt::Graph &graph,
               const std::function<bool(size_t, rt::Precision)> &mayRun,
               std::span<rt::Precision> precisions)
      : graph(graph), flow(analyzeDataflow(graph)), mayRun(mayRun),
        precisions(precisions) {}

  void extendFromInput(rt::TensorId id) {
    for (size_t reader : flow[id].roundingReaders) {
      if (!isFloatMove(reader))
        continue;
      std::vector<size_t> moves;
      std::optional<rt::Precision> wanted;
      if (endsInIntegers(reader, moves, wanted) && wanted)
        apply(moves, *wanted);
    }
  }

  void extendFromOutput(rt::TensorId id) {
    std::vector<size_t> moves;
    while (flow[id].writer && isFloatMove(*flow[id].writer) &&
           flow[id].readers.size() + flow[id].isOutput == 1) {
      moves.push_back(*flow[id].writer);
      id = graph.layers[moves.back()].inputs[0];
    }
    if (flow[id].writer && isStatic(precisions[*flow[id].writer]))
      apply(moves, precisions[*flow[id].writer]);
  }

private:
  bool isFloatMove(size_t layer) const {
    return precisions[layer] == rt::Precision::F32 &&
           onlyPicksValues(graph.layers[layer]);
  }

  /// Whether all that `move` gives is read, through further moves, in one
  /// integer type.
  bool endsInIntegers(size_t move, std::vector<size_t> &moves,
                      std::optional<rt::Precision> &wanted) const {
    moves.push_back(move);
    const TensorFlow &result = flow[graph.layers[move].outputs[0]];
    return !result.isReadPlain &&
           std::ranges::all_of(result.readers, [&](size_t reader) {
             if (isFloatMove(reader))
               return endsInIntegers(reader, moves, wanted);
             rt::Precision precision = precisions[reader];
             wanted = wanted.value_or(precision);
             return isStatic(precision) && rt::activationType(precision) ==
                                               rt::activationType(*wanted);
           });
  }

  void apply(std::span<const size_t> moves, rt::Precision precision) {
    if (std::ranges::all_of(
            moves, [&](size_t move) { return mayRun(move, precision); }))
      for (size_t move : moves)
        precisions[move] = precision;
  }

  const rt::Graph &graph;
  Dataflow flow;
  const std::function<bool(size_t, rt::Precision)> &mayRun;
  std::span<rt::Precision> precisions;
};

/// Adds a twin of a port's tensor in another format, which becomes the port's,
/// and the layer between the two.
void addTwin(rt::Graph &graph, rt::Port &port, bool isInput,
             const PortFormat &format) {
  rt::TensorId inner = port.tensor;
  std::string name = concat(port.name, ".", portTypeName(format.type),
                            isInput ? "_input" : "");
  port.tensor = graph.addTensor({name, format.type, graph.tensors[inner].shape,
                                 format.quantization, nullptr,
                                 graph.tensors[inner].formulas});
  rt::TensorId from = isInput ? port.tensor : inner;
  rt::TensorId to = isInput ? inner : port.tensor;
  rt::Layer layer = makeConversion(graph, from, to);

  layer.name = name;
  if (!graph.calls.empty())
    graph.calls.insert(isInput ? graph.calls.begin() : graph.calls.end(),
                       rt::Call{{std::string(toString(layer.precision)), {}}});
  graph.layers.insert(isInput ? graph.layers.begin() : graph.layers.end(),
                      std::move(layer));
}

} // namespace

std::string_view portTypeName(ElementType type) {
  return typeNames()[static_cast<size_t>(type)];
}

Result<ElementType> parsePortType(std::string_view name) {
  auto found = std::ranges::find(typeNames(), name);
  if (found == typeNames().end())
    return makeError("unknown port type '", name,
                     "', expected uint8, int8, int16, float32, float16 or "
                     "bfloat16",
                     didYouMean(name, typeNames()));
  return static_cast<ElementType>(found - typeNames().begin());
}

bool isQuantizedPortType(ElementType type) {
  return type == ElementType::U8 || type == ElementType::I8 ||
         type == ElementType::I16;
}

Result<std::vector<PortRequest>>
parsePortRequests(std::span<const std::string> pieces) {
  const std::vector<std::string> items =
      rejoinItems(pieces, [](std::string_view item) {
        return static_cast<bool>(
            parsePortType(item.substr(item.rfind('=') + 1)));
      });
  std::vector<PortRequest> requests;
  for (const std::string &item : items) {
    size_t sign = item.rfind('=');
    if (sign == 0)
      return makeError("'", item, "' has no name, expected NAME=TYPE");
    bool isNamed = sign != std::string::npos;
    std::string port = isNamed ? item.substr(0, sign) : "";
    if (!requests.empty() && isNamed == requests.front().port.empty())
      return makeError("'", items.front(), "' and '", item,
                       "' are mixed, expected a name with every type or none");
    if (isNamed && std::ranges::count(requests, port, &PortRequest::port) != 0)
      return makeError("'", port, "' is given a type twice");
    auto type = parsePortType(isNamed ? item.substr(sign + 1) : item);
    TUNE_TRY(type);
    requests.push_back({port, *type});
  }
  return requests;
}

Result<PortTypes> matchPortRequests(std::span<const PortRequest> requests,
                                    const rt::Graph &graph,
                                    std::span<const rt::Port> ports,
                                    std::string_view kind) {
  PortTypes types;
  auto assign = [&](const rt::Port &port, ElementType type) -> Status {
    ElementType own = graph.tensors[port.tensor].type;
    if (own == ElementType::F32 && holdsReals(type))
      types[port.name] = type;
    else if (own == ElementType::F32)
      return makeError(kind, " '", port.name,
                       "' holds real values, which cannot be ",
                       portTypeName(type));
    else if (own != type)
      return makeError(kind, " '", port.name, "' holds plain ",
                       portTypeName(own), " values, which cannot become ",
                       portTypeName(type));
    return {};
  };
  std::vector<std::string> names;
  for (const rt::Port &port : ports)
    names.push_back(port.name);

  bool isNamed = !requests.empty() && !requests.front().port.empty();
  if (!isNamed && requests.size() == 1 && ports.size() != 1) {
    const auto side = kind == "input" ? &rt::State::input : &rt::State::output;
    for (const rt::Port &port : ports)
      if (graph.tensors[port.tensor].type == ElementType::F32 &&
          std::ranges::count(graph.states, port.name, side) == 0)
        TUNE_TRY(assign(port, requests.front().type));
    if (types.empty())
      return makeError("no ", kind, " holds real values, so none can become ",
                       portTypeName(requests.front().type));
    return types;
  }
  if (!isNamed && !requests.empty() && requests.size() != ports.size())
    return makeError("found ", requests.size(), " ", kind,
                     " types, expected one for all or one for each of ",
                     quoteNames(names));
  for (size_t i = 0; i < requests.size(); ++i) {
    const auto &[name, type] = requests[i];
    size_t index = isNamed ? std::ranges::find(names, name) - names.begin() : i;
    if (index == ports.size())
      return makeError("the model has no ", kind, " '", name, "', only ",
                       quoteNames(names), didYouMean(name, names));
    TUNE_TRY(assign(ports[index], type));
  }
  return types;
}

std::optional<PortFormat> restate(const PortFormat &format, ElementType type) {
  if (format.type == type)
    return format;
  if (rt::elementSize(format.type) != 1 || rt::elementSize(type) != 1)
    return std::nullopt;
  PortFormat shifted{type, format.quantization};
  shifted.quantization.zeroPoint += type == ElementType::U8 ? 128 : -128;
  return shifted;
}

std::optional<PortFormat> choosePortFormat(ElementType type,
                                           std::span<const PortFormat> known,
                                           std::optional<solver::Range> range) {
  if (!isQuantizedPortType(type))
    return PortFormat{type};
  for (const PortFormat &format : known)
    if (std::optional<PortFormat> same = restate(format, type))
      return same;
  if (!range)
    return std::nullopt;
  return PortFormat{
      type, quantization::activationParameters(range->min, range->max, type)};
}

void extendToPorts(const rt::Graph &graph, const PortTypes &inputs,
                   const PortTypes &outputs,
                   const std::function<bool(size_t, rt::Precision)> &mayRun,
                   std::span<rt::Precision> precisions) {
  auto isQuantized = [](const PortTypes &types, const rt::Port &port) {
    auto found = types.find(port.name);
    return found != types.end() && isQuantizedPortType(found->second);
  };
  PortExtender extender(graph, mayRun, precisions);
  for (const rt::Port &port : graph.outputs)
    if (isQuantized(outputs, port))
      extender.extendFromOutput(port.tensor);
  for (const rt::Port &port : graph.inputs)
    if (isQuantized(inputs, port))
      extender.extendFromInput(port.tensor);
}

void roundAtPorts(rt::Graph &plan, const rt::Graph &floats,
                  const PlanInputs &inputs, const PortTypes &inputTypes,
                  const PortTypes &outputTypes) {
  for (bool isInput : {true, false}) {
    const PortTypes &types = isInput ? inputTypes : outputTypes;
    std::vector<rt::Port> &ports = isInput ? plan.inputs : plan.outputs;
    for (size_t i = 0; i < ports.size(); ++i) {
      auto type = types.find(ports[i].name);
      if (type == types.end() || type->second == ElementType::F32)
        continue;
      rt::TensorId id = (isInput ? floats.inputs : floats.outputs)[i].tensor;
      const bool isWide = type->second == ElementType::I16 &&
                          !inputs.wideRanges.empty() && inputs.wideRanges[id];
      if (auto format = choosePortFormat(type->second, {},
                                         isWide ? inputs.wideRanges[id]
                                                : inputs.ranges[id])) {
        addTwin(plan, ports[i], isInput, *format);
        addTwin(plan, ports[i], isInput, {});
      }
    }
  }
}

Entry withRealPorts(Entry plan) {
  rt::Graph &graph = plan.graph;
  for (rt::Port &port : graph.inputs) {
    const rt::Tensor &tensor = graph.tensors[port.tensor];
    if (!data::isEncoded(tensor))
      continue;
    plan.inputFormats.insert({port.name, {tensor.type, tensor.quantization}});
    addTwin(graph, port, /*isInput=*/true, {});
  }
  for (rt::Port &port : graph.outputs)
    if (data::isEncoded(graph.tensors[port.tensor]))
      addTwin(graph, port, /*isInput=*/false, {});
  return plan;
}

} // namespace tune::tuning
