//===- States.cpp - Which outputs are the next run's inputs ---------------===//

#include "tune/Target/Import/States.h"

#include "tune/Runtime/State.h"
#include "tune/Support/Suggest.h"

namespace tune::importer {
namespace {

Status checkName(const std::string &name, const std::vector<rt::Port> &ports,
                 std::string_view kind) {
  if (rt::findPort(ports, name))
    return {};
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &rt::Port::name);
  return makeError("--state names '", name, "', which is not an ", kind,
                   didYouMean(name, names));
}

/// A state is passed on as it is, so it stays real if the source holds its two
/// sides in different ways.
void reconcileFormats(ImportedGraph &imported, const rt::State &state) {
  const auto before = imported.sourceInputs.find(state.input),
             after = imported.sourceOutputs.find(state.output);
  if (before != imported.sourceInputs.end() &&
      after != imported.sourceOutputs.end() &&
      before->second.type == after->second.type &&
      before->second.quantization == after->second.quantization)
    return;
  imported.sourceInputs.erase(state.input);
  imported.sourceOutputs.erase(state.output);
}

} // namespace

std::vector<std::string> listNextCacheNames(std::string_view input) {
  std::vector<std::string> names;
  for (std::string_view stem : {"past_key_values", "past"})
    if (input.starts_with(stem))
      for (std::string_view next : {"present", "present_key_values"})
        names.push_back(concat(next, input.substr(stem.size())));
  return names;
}

Status addStates(ImportedGraph &imported, llvm::ArrayRef<rt::State> named) {
  rt::Graph &graph = imported.graph;
  std::vector<rt::State> &states = graph.states;
  for (const rt::State &state : named) {
    TUNE_TRY(checkName(state.input, graph.inputs, "input"));
    TUNE_TRY(checkName(state.output, graph.outputs, "output"));
    if (std::ranges::none_of(states, [&](const rt::State &own) {
          return own.input == state.input && own.output == state.output;
        }))
      states.push_back(state);
  }
  if (Status status = rt::verifyStates(graph); !status)
    return makeError(named.empty() ? "" : "--state: ", status.error().message);
  for (const rt::Port &port : graph.inputs)
    for (const std::string &next : listNextCacheNames(port.name))
      if (const rt::State state{port.name, next};
          std::ranges::count(states, port.name, &rt::State::input) == 0 &&
          std::ranges::count(states, next, &rt::State::output) == 0 &&
          rt::verifyState(graph, state))
        states.push_back(state);
  for (const rt::State &state : states)
    reconcileFormats(imported, state);
  return {};
}

} // namespace tune::importer
