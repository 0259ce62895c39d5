//===- SelectMpq.cpp - tune-select-mpq ------------------------------------===//

#include "Sources.h"

#include "mlir/IR/Builders.h"
#include "tune/Transforms/EntryPoint.h"
#include "tune/Transforms/Passes.h"
#include "tune/Tuning/MpqConfig.h"
#include "tune/Tuning/Recipe.h"
#include "tune/Tuning/Selection.h"

namespace tune {
#define GEN_PASS_DEF_SELECTMPQPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

struct Request {
  /// For the layers that are not pinned.
  tuning::PrecisionSet wanted;
  tuning::Pins pins;

  /// The precisions that it leaves no way around.
  tuning::PrecisionSet demanded() const {
    tuning::PrecisionSet set;
    if (wanted.members().size() == 1)
      set = wanted;
    for (std::optional<rt::Precision> pin : pins)
      if (pin)
        set.insert(*pin);
    set.erase(rt::Precision::F32);
    return set;
  }
};

/// By tuning::sharedName().
using Decisions = std::map<std::string, rt::Precision>;

Error inFile(const std::string &path, const Error &error) {
  return makeError(path, ": ", error.message);
}

class SelectMpqPass : public impl::SelectMpqPassBase<SelectMpqPass> {
public:
  using Base::Base;

  void runOnOperation() override {
    if (failed(forEachFloatModel(
            getOperation(), getArgument(),
            [&](EntryPoints model) { return select(model); })))
      signalPassFailure();
  }

private:
  Result<Request> fromLists(const EntryPoint &entry,
                            const tuning::Ranges &ranges) {
    auto wanted = tuning::parseRoutines(*routines, ranges, readSources(entry));
    TUNE_TRY(wanted);
    tuning::NamedPrecisions list;
    for (const std::string &name : floatLayers)
      list.push_back({name, rt::Precision::F32});
    for (const std::string &name : int8Layers)
      list.push_back({name, rt::Precision::QInt8});
    for (const std::string &name : dynamicLayers)
      list.push_back({name, rt::Precision::QInt8Dyn});
    auto pins = tuning::resolveNames(list, entry.getLayerNames());
    TUNE_TRY(pins);
    return Request{*wanted, *pins};
  }

  Result<Request> fromConfig(const EntryPoint &entry) {
    Result<tuning::MpqConfig> config = tuning::loadMpqConfig(mpqConfig);
    TUNE_TRY(config);
    tuning::LayerNames names = entry.getLayerNames();
    auto list = tuning::selectList(*config, names);
    if (!list)
      return inFile(mpqConfig, list.error());
    auto pins = tuning::resolveNames(*list, names);
    if (!pins)
      return inFile(mpqConfig, pins.error());
    return Request{{config->defaultPrecision}, *pins};
  }

  Result<Request> fromRecipe(const EntryPoint &entry) {
    Result<tuning::Recipe> loaded = tuning::loadRecipe(recipe);
    TUNE_TRY(loaded);
    auto found = tuning::findRecipeEntry(*loaded, entry.getGraph());
    if (!found)
      return inFile(recipe, found.error());
    auto pins = tuning::replayPrecisions(*found, entry.getGraph());
    if (!pins)
      return inFile(recipe, pins.error());
    Request request{{rt::Precision::F32}, *pins};
    std::string method = entry.getCalibrationMethod();
    if (request.demanded().hasStatic() && !method.empty() &&
        !found->method.empty() && method != found->method)
      return makeError(recipe, ": the recipe was made with the calibration ",
                       "method '", found->method, "', not '", method, "'");
    return request;
  }

  Result<Request> readRequest(const EntryPoint &entry,
                              const tuning::Ranges &ranges) {
    bool hasLists =
        !floatLayers.empty() || !int8Layers.empty() || !dynamicLayers.empty();
    if (hasLists + !mpqConfig.empty() + !recipe.empty() > 1)
      return makeError("layer lists, an MPQ file and a recipe each decide the "
                       "precisions; give only one of them");
    Result<tuning::PrecisionSet> allowed = tuning::parsePrecisions(*routines);
    TUNE_TRY(allowed);
    Result<Request> request = !recipe.empty()      ? fromRecipe(entry)
                              : !mpqConfig.empty() ? fromConfig(entry)
                                                   : fromLists(entry, ranges);
    TUNE_TRY(request);
    std::string file = recipe.getValue() + mpqConfig.getValue();
    for (rt::Precision precision : request->demanded().members()) {
      std::string_view what = tuning::describe(precision);
      std::string asker = file.empty() ? concat(what, " is asked for")
                                       : concat(file, " asks for ", what);
      if (!allowed->contains(precision))
        return makeError(asker, ", but ", toString(precision),
                         " is not among the routines");
      if (tuning::isStatic(precision) && !(allowUncalibrated && file.empty()) &&
          llvm::none_of(ranges, [](auto range) { return range.has_value(); }))
        return makeError(asker, ", which needs ranges: give calibration data, "
                                "or run tune-calibrate first");
    }
    return request;
  }

  /// The last entry point that has a layer decides its precision for all.
  Status select(EntryPoints model) {
    Decisions decisions;
    for (size_t index = model.size(); index-- > 0;)
      TUNE_TRY(select(model[index], getSummedProfile(model, index), decisions));
    return {};
  }

  Status select(EntryPoint &entry, const tuning::Profile &profile,
                Decisions &decisions) {
    const rt::Graph &graph = entry.getGraph();
    tuning::Ranges ranges = entry.getRanges();
    Result<Request> request = readRequest(entry, ranges);
    TUNE_TRY(request);
    Result<tuning::Candidates> candidates = tuning::listCandidates(
        graph, ranges, request->wanted, request->pins, readSources(entry));
    TUNE_TRY(candidates);
    for (auto [layer, open] : llvm::zip(graph.layers, *candidates))
      if (auto decided = decisions.find(tuning::sharedName(layer));
          decided != decisions.end() && open.contains(decided->second))
        open = {{decided->second}, open.floatReason};
    Result<tuning::PrecisionChoice> choice =
        tuning::choosePrecisions(graph, *candidates, profile);
    TUNE_TRY(choice);
    if (!choice->exact)
      mlir::emitWarning(entry.getFunction()->getLoc())
          << "the graph is too wide for an exact search, so a faster mix of "
             "precisions may exist";

    mlir::Builder builder(&getContext());
    entry.remove({annotation::floatReason, annotation::qparams,
                  annotation::wideQParams, annotation::call,
                  annotation::verification});
    for (auto [index, precision] : llvm::enumerate(choice->precisions)) {
      decisions.emplace(tuning::sharedName(graph.layers[index]), precision);
      mlir::Operation *layer = entry.getLayer(index);
      layer->setDiscardableAttr(annotation::precision,
                                builder.getStringAttr(toString(precision)));
      const tuning::LayerCandidates &open = (*candidates)[index];
      if (precision == rt::Precision::F32)
        layer->setDiscardableAttr(
            annotation::floatReason,
            builder.getStringAttr(open.floatReason.empty() ? "faster in float"
                                                           : open.floatReason));
    }
    return {};
  }
};

} // namespace
} // namespace tune
