//===- Pinning.cpp - Layers that must take a precision or routine ---------===//

#include "tune/Tuning/Search/Pinning.h"

#include "tune/Runtime/Routines.h"
#include "tune/Support/Suggest.h"
#include "tune/Tuning/Analysis/Rescaled.h"
#include "tune/Tuning/Plan/Pieces.h"

#include <algorithm>
#include <set>

namespace tune::tuning {
namespace {

constexpr std::string_view opPrefix = "op:";

bool hasVariant(std::string_view routine) {
  return routine.find('/') != std::string_view::npos;
}

/// Brackets and slashes are common in names, so they stand for themselves.
bool matchesGlob(std::string_view glob, std::string_view name) {
  size_t inGlob = 0, inName = 0, afterStar = std::string_view::npos, taken = 0;
  while (inName < name.size()) {
    if (inGlob < glob.size() && glob[inGlob] == '*') {
      afterStar = ++inGlob;
      taken = inName;
    } else if (inGlob < glob.size() &&
               (glob[inGlob] == '?' || glob[inGlob] == name[inName])) {
      ++inGlob;
      ++inName;
    } else if (afterStar != std::string_view::npos) {
      inGlob = afterStar;
      inName = ++taken;
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', inGlob) == std::string_view::npos;
}

/// "op:binary" and "op:add".
std::vector<std::string> opNames(const rt::Layer &layer) {
  std::vector<std::string> names = {concat(opPrefix, layer.op.name())};
  if (std::string_view kind = layer.op.kindName(); !kind.empty())
    names.push_back(concat(opPrefix, kind));
  return names;
}

/// Fails with the reason why a layer cannot take a routine.
Status checkPin(const PinTarget &target, size_t index,
                const std::string &routine, const Device &device) {
  const rt::Graph &graph = target.graph;
  rt::Precision precision = *rt::precisionOfRoutine(routine);
  if (precision != rt::Precision::F32) {
    Pins pins(graph.layers.size());
    pins[index] = precision;
    TUNE_TRY(listCandidates(graph, target.inputs, {precision}, pins));
  }
  if (!hasVariant(routine) || routine.ends_with("/reference"))
    return {};
  auto plan = buildLayerPlan(graph, index, precision, target.inputs);
  TUNE_TRY(plan);
  size_t own = std::ranges::find(plan->layers, graph.layers[index].name,
                                 &rt::Layer::name) -
               plan->layers.begin();
  Result<rt::Isa> isa = device.selectIsa();
  TUNE_TRY(isa);
  auto listed = device.listRoutines(*plan, own, 1, {*isa, 1});
  TUNE_TRY(listed);
  std::set<std::string> names;
  for (const rt::Routine &open : *listed)
    names.insert(open.name);
  if (names.contains(routine))
    return {};
  return makeError("layer '", graph.layers[index].name, "' (",
                   graph.layers[index].op.name(), ") cannot run on ", routine,
                   "; it has ",
                   quoteNames(std::vector(names.begin(), names.end())));
}

Status applyRule(const PinRule &rule, std::span<PinTarget> targets,
                 const Device &device) {
  std::vector<std::string> known, ops;
  for (const PinTarget &target : targets) {
    for (size_t i = 0; i < target.names.size(); ++i) {
      known.insert(known.end(), target.names[i].begin(), target.names[i].end());
      std::ranges::copy(opNames(target.graph.layers[i]),
                        std::back_inserter(ops));
    }
  }
  const bool isName = std::ranges::count(known, rule.pattern) != 0;
  const bool isOp = !isName && rule.pattern.starts_with(opPrefix);
  auto matches = [&](const std::string &name) {
    return isName ? name == rule.pattern : matchesGlob(rule.pattern, name);
  };

  Status refusal =
      makeError(isOp ? "no layer is an '" : "no layer is named '", rule.pattern,
                "'", didYouMean(rule.pattern, isOp ? ops : known));
  bool pinned = false, refused = false;
  for (PinTarget &target : targets) {
    for (size_t i = 0; i < target.names.size(); ++i) {
      // The user does not know of these, and rounding would undo their work.
      if (!isName && isSmoothing(target.graph.layers[i]))
        continue;
      if (std::ranges::none_of(isOp ? opNames(target.graph.layers[i])
                                    : target.names[i],
                               matches))
        continue;
      Status status = checkPin(target, i, rule.routine, device);
      if (status) {
        target.pins[i] = rule.routine;
        pinned = true;
      } else if (isName) {
        return status;
      } else if (!std::exchange(refused, true)) {
        refusal =
            makeError("no layer that '", rule.pattern,
                      "' matches can take its pin: ", status.error().message);
      }
    }
  }
  return pinned ? Status() : refusal;
}

/// The layers of the pattern that ends at `last`, or none.
std::vector<size_t> matchPattern(PinPattern pattern, const rt::Graph &graph,
                                 const Dataflow &flow, size_t last) {
  std::vector<size_t> chain = {last};
  auto layer = [&]() -> const rt::Layer & {
    return graph.layers[chain.back()];
  };
  auto stepBack = [&] {
    for (rt::TensorId input : layer().inputs) {
      if (input != rt::noTensor && flow[input].writer) {
        chain.push_back(*flow[input].writer);
        return true;
      }
    }
    return false;
  };
  if (pattern == PinPattern::SubExp)
    return layer().op.is(MathKind::Exp) && stepBack() &&
                   layer().op.is(BinaryKind::Sub)
               ? chain
               : std::vector<size_t>();
  if (!layer().op.is(MathKind::Sqrt) && !layer().op.is(BinaryKind::Pow))
    return {};
  while (stepBack() &&
         (layer().op.is(BinaryKind::Add) || layer().op.info().rearranges)) {
  }
  if (!layer().op.is(ReduceKind::Mean) || !stepBack())
    return {};
  bool squares = layer().op.is(BinaryKind::Pow) ||
                 (layer().op.is(BinaryKind::Mul) &&
                  layer().inputs[0] == layer().inputs[1]);
  return squares ? chain : std::vector<size_t>();
}

} // namespace

Result<PinRule> parsePinRule(std::string_view text) {
  size_t split = text.rfind('=');
  if (split == std::string_view::npos || split == 0)
    return makeError("the pin '", text,
                     "' is not PATTERN=ROUTINE, such as "
                     "'conv1=cpu'");
  PinRule rule{std::string(text.substr(0, split)),
               std::string(text.substr(split + 1))};
  const std::string precision = rule.routine.substr(0, rule.routine.find('/'));
  TUNE_TRY(parsePrecisions({&precision, 1}));
  std::vector<std::string> known = rt::routineNames();
  if (hasVariant(rule.routine) && std::ranges::count(known, rule.routine) == 0)
    return makeError("unknown routine '", rule.routine, "'",
                     didYouMean(rule.routine, known));
  return rule;
}

Status applyPinRules(std::span<const PinRule> rules,
                     std::span<PinTarget> targets, const Device &device) {
  std::set<std::string> seen;
  for (const PinRule &rule : rules) {
    if (!seen.insert(rule.pattern).second)
      return makeError("'", rule.pattern, "' is pinned twice");
    Status applied = applyRule(rule, targets, device);
    // A pattern passes over the layers that fail, as all do without a device.
    TUNE_TRY(device.selectIsa());
    TUNE_TRY(applied);
  }
  // Two names of one layer do not look as if one would outrank the other.
  for (const PinTarget &target : targets) {
    for (const std::vector<std::string> &names : target.names) {
      const PinRule *first = nullptr;
      for (const PinRule &rule : rules) {
        if (std::ranges::count(names, rule.pattern) == 0)
          continue;
        if (first && first->routine != rule.routine)
          return makeError("'", first->pattern, "' and '", rule.pattern,
                           "' are given different pins, but are fused into "
                           "one layer");
        first = &rule;
      }
    }
  }
  return {};
}

void applyPinPattern(PinPattern pattern, PinTarget &target,
                     const Device &device) {
  Dataflow flow = analyzeDataflow(target.graph);
  const std::string routine(toString(rt::Precision::QInt16));
  for (size_t last = 0; last < target.graph.layers.size(); ++last)
    for (size_t i : matchPattern(pattern, target.graph, flow, last))
      target.pins[i] = checkPin(target, i, routine, device)
                           ? routine
                           : std::string(toString(rt::Precision::F32));
}

void keepPinnedTimings(const RoutinePins &pins, std::vector<Timings> &timings) {
  for (size_t first = 0; first < timings.size(); ++first) {
    std::erase_if(timings[first], [&](const Timing &timing) {
      size_t count =
          std::min<size_t>(timing.call.layerCount, pins.size() - first);
      return std::ranges::any_of(
          std::span(pins).subspan(first, count), [&](const std::string &pin) {
            return hasVariant(pin) && pin != timing.call.routine.name;
          });
    });
    for (bool writesFloat : {false, true})
      if (hasVariant(pins[first]) &&
          std::ranges::count(timings[first], writesFloat,
                             &Timing::writesFloat) == 0)
        timings[first].push_back({{{pins[first], {}}}, writesFloat});
  }
}

} // namespace tune::tuning
