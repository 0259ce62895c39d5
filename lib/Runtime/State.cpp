//===- State.cpp - The inputs that a stream supplies ----------------------===//

#include "tune/Runtime/State.h"

#include <algorithm>

namespace tune::rt {

static InputRole roleByName(std::string_view name) {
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
  // From the end, since the branches of a merged decoder may each have their
  // own formula for the batch.
  for (size_t axis = before.shape.size(); axis-- > 0;)
    if (const std::string_view own = formulaAt(before.formulas, axis);
        !own.empty() && own != formulaAt(after.formulas, axis))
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

} // namespace tune::rt
