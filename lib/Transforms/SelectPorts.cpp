//===- SelectPorts.cpp - tune-select-ports --------------------------------===//

#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "tune/Bridge/EntryPoint.h"
#include "tune/Bridge/PortNotes.h"
#include "tune/Runtime/State.h"
#include "tune/Transforms/Passes.h"
#include "tune/Tuning/Plan/Recipe.h"

using namespace mlir;

namespace tune {
#define GEN_PASS_DEF_SELECTPORTSPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

tuning::PortTypes getFinalTypes(ArrayRef<PortNotes> ports) {
  tuning::PortTypes types;
  for (const PortNotes &notes : ports)
    types[notes.port.name] = notes.finalType();
  return types;
}

/// Scales would be chosen for each side alone, so a state is not made integer.
Status checkStates(const EntryPoint &entry) {
  const rt::Graph &graph = entry.getGraph();
  const std::vector<PortNotes> inputs = getInputNotes(entry),
                               outputs = getOutputNotes(entry);
  for (const rt::State &state : graph.states) {
    const PortNotes &before = inputs[*rt::findPort(graph.inputs, state.input)],
                    &after =
                        outputs[*rt::findPort(graph.outputs, state.output)];
    if (before.finalType() != after.finalType())
      return makeError("state '", state.input, "' would be ",
                       tuning::portTypeName(before.finalType()),
                       ", and its output '", state.output, "' ",
                       tuning::portTypeName(after.finalType()),
                       "; give both the same type");
    if (tuning::isQuantizedPortType(before.finalType()) &&
        !tuning::restate(before.source, before.finalType()))
      return makeError("state '", state.input, "' cannot become ",
                       tuning::portTypeName(before.finalType()),
                       ", expected float32, float16 or bfloat16");
  }
  return {};
}

/// Leaves alone what has no precision yet, and what the user made float.
void extendPrecisions(EntryPoint &entry) {
  Result<std::vector<rt::Precision>> before = entry.getPrecisions();
  if (!before)
    return;
  const rt::Graph &graph = entry.getGraph();
  tuning::PlanInputs inputs = entry.getPlanInputs();
  auto mayRun = [&](size_t index, rt::Precision precision) {
    Operation *layer = entry.getLayer(index);
    if (layer->hasAttr(annotation::pin) ||
        annotation::floatReason.of(layer) == "as requested")
      return false;
    tuning::Pins pins(graph.layers.size());
    pins[index] = precision;
    return static_cast<bool>(
        tuning::listCandidates(graph, inputs, {rt::Precision::F32}, pins));
  };
  std::vector<rt::Precision> after = *before;
  tuning::extendToPorts(graph, getFinalTypes(getInputNotes(entry)),
                        getFinalTypes(getOutputNotes(entry)), mayRun, after);
  for (auto [index, precision] : llvm::enumerate(after)) {
    if (precision == (*before)[index])
      continue;
    annotation::put(entry.getLayer(index), annotation::floatReason, nullptr);
    entry.setPrecision(index, precision);
  }
}

struct SelectPortsPass
    : PassOn<impl::SelectPortsPassBase<SelectPortsPass>, EntryPoint &> {
  using PassOn::PassOn;

  /// `replayed` is null without a recipe.
  Result<tuning::PortTypes> choose(const rt::Graph &graph, bool forInputs,
                                   const tuning::PortTypes *replayed) {
    std::string_view kind = forInputs ? "input" : "output";
    const std::vector<rt::Port> &ports =
        forInputs ? graph.inputs : graph.outputs;
    auto requests =
        tuning::parsePortRequests(forInputs ? *inputTypes : *outputTypes);
    TUNE_TRY(requests);
    auto asked = tuning::matchPortRequests(*requests, graph, ports, kind);
    if (!asked || !replayed)
      return asked;
    if (!requests->empty() && *asked != *replayed)
      return makeError(recipe, ": the recipe was made for other ", kind,
                       " types; leave out --", kind, "-type, or edit its '",
                       kind, "_types'");
    requests->clear();
    for (const auto &[name, type] : *replayed)
      requests->push_back({name, type});
    auto types = tuning::matchPortRequests(*requests, graph, ports, kind);
    if (!types)
      return makeError(recipe, ": ", types.error().message);
    return types;
  }

  Status note(EntryPoint &entry, bool forInputs,
              const tuning::PortTypes *replayed) {
    auto types = choose(entry.getGraph(), forInputs, replayed);
    TUNE_TRY(types);
    auto function = cast<FunctionOpInterface>(entry.getFunction());
    for (auto [index, port] : llvm::enumerate(
             forInputs ? entry.getGraph().inputs : entry.getGraph().outputs)) {
      auto type = types->find(port.name);
      if (type == types->end())
        continue;
      auto name =
          StringAttr::get(&getContext(), tuning::portTypeName(type->second));
      if (forInputs)
        function.setArgAttr(index, annotation::portType, name);
      else
        function.setResultAttr(index, annotation::portType, name);
    }
    return {};
  }

  /// A pipeline that is run again finds the ports converted, and asks the same.
  bool isConverted(const EntryPoint &entry) {
    auto isChosen = [](const PortNotes &notes) {
      return notes.chosen.value_or(rt::ElementType::F32) !=
             rt::ElementType::F32;
    };
    return checkPortsAreFinal(entry) &&
           (llvm::any_of(getInputNotes(entry), isChosen) ||
            llvm::any_of(getOutputNotes(entry), isChosen));
  }

  Status runOn(EntryPoint &entry) override {
    if (isConverted(entry)) {
      if (!inputTypes.empty() || !outputTypes.empty())
        emitWarning(entry.getFunction()->getLoc())
            << "the ports of '" << entry.getGraph().name
            << "' are already converted; " << getArgument()
            << " leaves them as they are";
      return {};
    }
    if (recipe.empty()) {
      TUNE_TRY(note(entry, /*forInputs=*/true, nullptr));
      TUNE_TRY(note(entry, /*forInputs=*/false, nullptr));
      TUNE_TRY(checkStates(entry));
      if (!entry.isQuantized())
        extendPrecisions(entry);
      return {};
    }
    // A recipe's precisions are already extended.
    auto found = tuning::findRecipeEntry(recipe, entry.getEntry());
    TUNE_TRY(found);
    TUNE_TRY(note(entry, /*forInputs=*/true, &found->inputTypes));
    TUNE_TRY(note(entry, /*forInputs=*/false, &found->outputTypes));
    return checkStates(entry);
  }
};

} // namespace
} // namespace tune
