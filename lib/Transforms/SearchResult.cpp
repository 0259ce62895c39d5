//===- SearchResult.cpp - Chosen precisions back to the IR ----------------===//

#include "SearchResult.h"

#include "mlir/IR/Builders.h"
#include "tune/Tuning/Profiling/Selection.h"

using namespace mlir;

namespace tune {
namespace {

constexpr double nanosecondsPerMillisecond = 1e6;

void noteLayers(EntryPoint &entry, size_t index,
                const tuning::SearchProblem &problem,
                const tuning::SearchResult &result, bool readsTimes) {
  Builder builder(entry.getFunction()->getContext());
  for (auto [i, precision] : llvm::enumerate(result.precisions[index])) {
    Operation *layer = entry.getLayer(i);
    layer->setDiscardableAttr(annotation::precision,
                              builder.getStringAttr(toString(precision)));
    StringRef reason = problem.facts[index].candidates[i].floatReason;
    if (result.unconstrained[index][i] != rt::Precision::F32)
      reason = "for accuracy";
    else if (reason.empty())
      reason = readsTimes ? "faster in float" : "between float layers";
    if (precision == rt::Precision::F32)
      layer->setDiscardableAttr(annotation::floatReason,
                                builder.getStringAttr(reason));

    auto found = result.sensitivities.find(
        tuning::sharedName(entry.getGraph().layers[i]));
    if (found == result.sensitivities.end())
      continue;
    NamedAttrList decibels;
    for (auto [alone, sqnr] : found->second)
      decibels.set(toString(alone), builder.getF64FloatAttr(sqnr));
    layer->setDiscardableAttr(annotation::sensitivity,
                              builder.getDictionaryAttr(decibels));
  }
}

ArrayAttr encodePoints(Builder &builder, ArrayRef<tuning::SearchPoint> points) {
  SmallVector<Attribute> list;
  for (const tuning::SearchPoint &point : points) {
    NamedAttrList fields;
    fields.set(
        "predicted_ms",
        builder.getF64FloatAttr(point.nanoseconds / nanosecondsPerMillisecond));
    fields.set("sqnr", builder.getF64FloatAttr(point.sqnr));
    for (auto [name, isSet] : {std::pair{"measured", point.measured},
                               {"meets", point.meetsBudget},
                               {"chosen", point.chosen}})
      if (isSet)
        fields.set(name, builder.getUnitAttr());
    list.push_back(builder.getDictionaryAttr(fields));
  }
  return builder.getArrayAttr(list);
}

ArrayAttr encodeWithheld(Builder &builder,
                         ArrayRef<tuning::WithheldRanges> causes) {
  SmallVector<Attribute> list;
  for (const auto &[cause, tensor, layers] : causes)
    list.push_back(builder.getDictionaryAttr(
        {{"reason", builder.getStringAttr(tuning::withholdingReasons[cause])},
         {"tensor", builder.getStringAttr(tensor)},
         {"layers", builder.getI64IntegerAttr(layers)}}));
  return builder.getArrayAttr(list);
}

/// Nothing if the profile lacks a timing that the precisions need.
std::optional<double>
predictMilliseconds(const EntryPoint &entry,
                    const tuning::Precisions &precisions) {
  const rt::Graph &graph = entry.getGraph();
  const tuning::Profile profile = entry.getProfile();
  for (size_t i = 0; i < precisions.size(); ++i)
    if (graph.tensors[graph.layers[i].outputs[0]].type ==
            rt::ElementType::F32 &&
        llvm::none_of(profile.layers[i], [&](const tuning::Timing &timing) {
          return rt::precisionOfRoutine(timing.call.routine.name) ==
                 precisions[i];
        }))
      return std::nullopt;
  Result<double> time = tuning::predictNanoseconds(graph, precisions, profile);
  return time ? std::optional(*time / nanosecondsPerMillisecond) : std::nullopt;
}

} // namespace

void applySearchResult(EntryPoints model, const tuning::SearchProblem &problem,
                       const tuning::SearchResult &result, StringRef method) {
  Builder builder(model.front().getFunction()->getContext());
  for (auto [index, entry] : llvm::enumerate(model)) {
    entry.remove({annotation::floatReason, annotation::sensitivity,
                  annotation::qparams, annotation::wideQParams,
                  annotation::call, annotation::verification});
    noteLayers(entry, index, problem, result, method != "bisection");

    const tuning::Precisions &chosen = result.precisions[index];
    NamedAttrList fields;
    fields.set("method", builder.getStringAttr(method));
    for (auto [name, number] :
         {std::pair{"predicted_ms", predictMilliseconds(entry, chosen)},
          {"float_ms",
           predictMilliseconds(
               entry, tuning::Precisions(chosen.size(), rt::Precision::F32))},
          {problem.allowsFloat() ? "speed_up" : "speed_up_over_untuned",
           result.speedUp},
          {"qerror", result.qerror},
          {"qerror_target", result.qerrorTarget}})
      if (number)
        fields.set(name, builder.getF64FloatAttr(*number));
    if (result.usedCheckSamples)
      fields.set("used_checked", builder.getUnitAttr());
    if (!result.withheld.empty())
      fields.set("withheld_ranges", encodeWithheld(builder, result.withheld));
    if (!result.points.empty())
      fields.set("points", encodePoints(builder, result.points));
    entry.getFunction()->setAttr(annotation::search,
                                 builder.getDictionaryAttr(fields));
  }
}

} // namespace tune
