//===- Recipe.h - Every decision of a tuning --------------------*- C++ -*-===//

#ifndef TUNE_TUNING_PLAN_RECIPE_H
#define TUNE_TUNING_PLAN_RECIPE_H

#include "tune/Tuning/Analysis/Signature.h"
#include "tune/Tuning/Plan/ExportTarget.h"
#include "tune/Tuning/Plan/MpqConfig.h"

namespace tune::tuning {

constexpr int recipeVersion = 2;

struct RecipeCall {
  std::vector<std::string> layers;
  /// Its name starts with the layers' precision.
  rt::Routine routine;
  /// What the profiler measured, for people to read. Replay ignores it.
  std::optional<int64_t> nanoseconds;
};

/// The decisions for one entry point.
struct RecipeEntry {
  std::string name;
  /// From identifyStructure(). If empty, any model with these layers fits.
  std::string source;
  /// Becomes Graph::tunedFor.
  std::string isa;
  int threads = 1;
  /// The range estimator; empty for a model that was not calibrated.
  std::string method;
  /// In the order in which they run, conversions included.
  std::vector<RecipeCall> calls;
  /// The layers whose weights have one scale.
  std::vector<std::string> perTensor;
  /// The steps of accuracy recovery that were kept, such as "equalize".
  std::vector<std::string> recovery;
  /// How many calibration samples nothing was fitted to.
  int64_t setAside = 0;
  /// The ports whose type was asked for, by name.
  std::map<std::string, rt::ElementType> inputTypes;
  std::map<std::string, rt::ElementType> outputTypes;
  /// With `method`, the parts of RangeMethods.
  std::string chosenMethod;
  std::map<std::string, std::string> tensorMethods;
  /// As in PlanInputs.
  int weightBits = 8;
  ExportTarget target = ExportTarget::None;
  /// If axes are open, the shape that each input was tuned at.
  std::map<std::string, rt::Shape> inputShapes;
};

struct Recipe {
  std::vector<RecipeEntry> entries;
};

std::string formatRecipe(const Recipe &recipe);
Result<Recipe> parseRecipe(std::string_view text);
using RecipeInput = Input<Recipe, parseRecipe>;

/// The entry for a graph whose calls cover its layers.
RecipeEntry makeRecipeEntry(const rt::Graph &graph, std::string source,
                            int threads, std::string method);

/// The entry that was made for `model`; fails if there is none.
Result<RecipeEntry> findRecipeEntry(const RecipeInput &input,
                                    const Entry &model);

// Another release may have fused the model differently. So a layer takes the
// call that names it or a tensor that it absorbed; one that the compiler added
// needs none; and calls of other names are ignored.

/// The precision of each layer of a float graph.
Result<Pins> replayPrecisions(const RecipeEntry &entry, const rt::Graph &graph,
                              const LayerNames &names);

/// The calls of a graph that has the entry's precisions. Layers that are no
/// longer as a call has them take their default routines.
Result<std::vector<rt::Call>> replayCalls(const RecipeEntry &entry,
                                          const rt::Graph &graph,
                                          const LayerNames &names);

/// What the entry names and the model or this build lacks, as phrases.
std::vector<std::string> listIgnored(const RecipeEntry &entry,
                                     const LayerNames &names);

} // namespace tune::tuning

#endif // TUNE_TUNING_PLAN_RECIPE_H
