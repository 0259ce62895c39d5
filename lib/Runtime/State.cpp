//===- State.cpp - The inputs that a stream supplies ----------------------===//

#include "tune/Runtime/State.h"
#include "tune/Runtime/OpenSizes.h"

#include <algorithm>

namespace tune::rt {

InputRole roleByName(std::string_view name) {
  if (name.starts_with("decoder_"))
    name.remove_prefix(name.find('_') + 1);
  return name == "input_ids"        ? InputRole::Tokens
         : name == "attention_mask" ? InputRole::Mask
         : name == "position_ids" || name == "cache_position"
             ? InputRole::Positions
         : name == "use_cache_branch" ? InputRole::CacheFlag
                                      : InputRole::Given;
}

std::optional<size_t> findPort(std::span<const Port> ports,
                               std::string_view name) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  return found == ports.end() ? std::nullopt
                              : std::optional<size_t>(found - ports.begin());
}

bool isStateOutput(const Graph &graph, size_t output) {
  return std::ranges::count(graph.states, graph.outputs[output].name,
                            &State::output) > 0;
}

std::optional<size_t> findGrowingAxis(const Graph &graph, const State &state) {
  const auto input = findPort(graph.inputs, state.input),
             output = findPort(graph.outputs, state.output);
  if (!input || !output)
    return std::nullopt;
  const Tensor &before = graph.tensors[graph.inputs[*input].tensor],
               &after = graph.tensors[graph.outputs[*output].tensor];
  // Such as the batch, and the encoder's length in a decoder's cache of it.
  auto isGiven = [&](std::string_view formula) {
    return std::ranges::any_of(graph.inputs, [&](const Port &port) {
      return std::ranges::count(graph.tensors[port.tensor].formulas, formula) >
                 0 &&
             std::ranges::count(graph.states, port.name, &State::input) == 0;
    });
  };
  // Each output of a merged decoder's branches has symbols of its own.
  const bool isMerged = findPort(graph.inputs, "use_cache_branch").has_value();
  for (size_t axis = before.shape.size(); axis-- > 0;)
    if (const std::string_view own = formulaAt(before.formulas, axis),
        next = formulaAt(after.formulas, axis);
        !own.empty() && own != next &&
        (isMerged || !graph.sizes.contains(next)) && !isGiven(own))
      return axis;
  return std::nullopt;
}

std::optional<size_t> findLogits(const Graph &graph) {
  auto holdsTokens = [&](const Port &port) {
    const Tensor &tensor = graph.tensors[port.tensor];
    return roleByName(port.name) == InputRole::Tokens &&
           tensor.shape.size() == 2 &&
           (tensor.type == ElementType::I32 || tensor.type == ElementType::I64);
  };
  if (std::ranges::count_if(graph.inputs, holdsTokens) != 1 ||
      std::ranges::none_of(graph.states, [&](const State &state) {
        return findGrowingAxis(graph, state).has_value();
      }))
    return std::nullopt;
  return findPort(graph.outputs, "logits");
}

bool takesOneToken(const Graph &graph) {
  return std::ranges::any_of(graph.inputs, [](const Port &port) {
    return port.name.find("encoder") != std::string::npos;
  });
}

bool readsWholeLength(const Graph &graph) {
  // What follows from more than sizes, masks and positions.
  std::vector<bool> isData(graph.tensors.size());
  for (const auto &[name, id] : graph.inputs)
    isData[id] = roleByName(name) != InputRole::Mask &&
                 roleByName(name) != InputRole::Positions;
  for (const Layer &layer : graph.layers) {
    const bool readsData = std::ranges::any_of(layer.inputs, [&](TensorId id) {
      return id != noTensor && isData[id];
    });
    if (!readsData && layer.op.is(ReduceKind::Max, BlockKind::If))
      return true;
    for (TensorId id : layer.outputs)
      isData[id] = readsData;
  }
  return false;
}

std::vector<InputRole> findInputRoles(const Graph &graph) {
  const bool isDecoder = findLogits(graph).has_value();
  std::vector<InputRole> roles;
  roles.reserve(graph.inputs.size());
  for (const Port &port : graph.inputs)
    roles.push_back(std::ranges::count(graph.states, port.name, &State::input) >
                            0
                        ? InputRole::State
                    : isDecoder ? roleByName(port.name)
                                : InputRole::Given);
  return roles;
}

Status verifyState(const Graph &graph, const State &state) {
  const auto input = findPort(graph.inputs, state.input),
             output = findPort(graph.outputs, state.output);
  if (!input || !output)
    return makeError("state has the ", input ? "output '" : "input '",
                     input ? state.output : state.input,
                     "', but the model does not");
  const Tensor &before = graph.tensors[graph.inputs[*input].tensor],
               &after = graph.tensors[graph.outputs[*output].tensor];
  auto refuse = [&](std::string_view theirs, std::string_view own) {
    return makeError("output '", state.output, "' ", theirs,
                     ", so it cannot be the next input '", state.input,
                     "', which ", own);
  };
  if (before.type != after.type)
    return refuse(concat("is ", toString(after.type)),
                  concat("is ", toString(before.type)));
  if (before.quantization != after.quantization)
    return refuse("has one scale and zero point", "has others");
  bool fits = before.shape.size() == after.shape.size();
  for (size_t axis = 0; fits && axis < before.shape.size(); ++axis)
    fits = before.shape[axis] == after.shape[axis] ||
           !formulaAt(before.formulas, axis).empty() ||
           graph.sizes.contains(formulaAt(after.formulas, axis));
  if (!fits)
    return refuse("has shape " + formatOpenShape(after),
                  "has shape " + formatOpenShape(before));
  if (!state.initial.empty() &&
      (!before.formulas.empty() || std::ssize(state.initial) != before.size()))
    return makeError("state '", state.input, "' has ", state.initial.size(),
                     " initial values, but the shape ",
                     formatOpenShape(before));
  return {};
}

Status verifyStates(const Graph &graph) {
  std::vector<bool> isTaken(graph.inputs.size() + graph.outputs.size());
  for (const State &state : graph.states) {
    TUNE_TRY(verifyState(graph, state));
    const size_t input = *findPort(graph.inputs, state.input),
                 output = graph.inputs.size() +
                          *findPort(graph.outputs, state.output);
    if (isTaken[input] || isTaken[output])
      return makeError("two states have the port '",
                       isTaken[input] ? state.input : state.output, "'");
    isTaken[input] = isTaken[output] = true;
  }
  return {};
}

} // namespace tune::rt
