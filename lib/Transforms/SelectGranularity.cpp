//===- SelectGranularity.cpp - tune-select-granularity --------------------===//

#include "ModelNames.h"
#include "tune/Transforms/Passes.h"
#include "tune/Tuning/Plan/Recipe.h"

namespace tune {
#define GEN_PASS_DEF_SELECTGRANULARITYPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

using tuning::Granularity;
using Granularities = std::vector<Granularity>;

struct SelectGranularityPass
    : PassOn<impl::SelectGranularityPassBase<SelectGranularityPass>,
             EntryPoints> {
  using PassOn::PassOn;

  Status runOn(EntryPoints model) override {
    for (EntryPoint &entry : model)
      if (!entry.isQuantized())
        TUNE_TRY(select(model, entry));
    return {};
  }

private:
  static Result<Granularities> fromRecipe(const tuning::Recipe &recipe,
                                          const EntryPoint &entry) {
    // The graph may still change before it has the recipe's structure.
    tuning::NamedPrecisions list;
    for (const tuning::RecipeEntry &recorded : recipe.entries)
      for (const std::string &name : recorded.perTensor)
        list.push_back({.name = name, .granularity = Granularity::Tensor});
    return tuning::resolveGranularities(list, entry.getLayerNames(),
                                        Granularity::Channel);
  }

  static Result<Granularities> fromConfig(const tuning::MpqConfig &config,
                                          EntryPoints model,
                                          const EntryPoint &entry,
                                          Granularity fallback) {
    tuning::LayerNames names = entry.getLayerNames();
    auto list = tuning::selectList(config, getLayerNames(model), names);
    TUNE_TRY(list);
    return tuning::resolveGranularities(
        *list, names, config.defaultGranularity.value_or(fallback));
  }

  Result<Granularities> decide(EntryPoints model, const EntryPoint &entry,
                               Granularity wanted) {
    if (!recipe.empty()) {
      const Result<tuning::Recipe> &loaded = recipe.get();
      TUNE_TRY(loaded);
      return fromRecipe(*loaded, entry);
    }
    if (mpqConfig.empty())
      return Granularities(entry.getGraph().layers.size(), wanted);
    const Result<tuning::MpqConfig> &config = mpqConfig.get();
    TUNE_TRY(config);
    Result<Granularities> all = fromConfig(*config, model, entry, wanted);
    if (!all)
      return makeError(mpqConfig, ": ", all.error().message);
    return all;
  }

  Status select(EntryPoints model, EntryPoint &entry) {
    Result<Granularity> wanted =
        granularity.empty() ? Granularity::Channel
                            : tuning::parseGranularity(granularity.getValue());
    TUNE_TRY(wanted);
    Result<Granularities> all = decide(model, entry, *wanted);
    TUNE_TRY(all);
    entry.remove({annotation::granularity});
    for (auto [layer, chosen] : llvm::zip(entry.getGraph().layers, *all)) {
      if (!tuning::hasWeights(layer))
        continue;
      if (!recipe.empty() && !granularity.empty() && chosen != *wanted)
        return makeError(recipe, ": the recipe does not give layer '",
                         layer.name, "' the granularity '", granularity, "'");
      if (chosen == Granularity::Tensor)
        annotation::granularity.set(entry.getValue(layer.outputs[0]), "tensor");
    }
    return {};
  }
};

} // namespace
} // namespace tune
