//===- Recipe.h - Every decision of a tuning --------------------*- C++ -*-===//

#ifndef TUNE_TUNING_PLAN_RECIPE_H
#define TUNE_TUNING_PLAN_RECIPE_H

#include "tune/Tuning/Plan/Candidates.h"

namespace tune::tuning {

constexpr int recipeVersion = 1;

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
  /// hashStructure() of the graph.
  std::string structure;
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
};

struct Recipe {
  std::vector<RecipeEntry> entries;
};

/// How a hash takes a clamp with one end at the last finite f32. Version 0.1.0
/// hashed it exactly, and imported a Clip's missing bound as infinite, so its
/// files hold one hash or the other.
enum class ClampEnds : uint8_t { AsInfinite, Exact };

/// Covers names, ops, attributes, shapes and connections, and neither weights
/// nor precisions: quantizing a graph does not change it.
std::string hashStructure(const rt::Graph &graph,
                          ClampEnds ends = ClampEnds::AsInfinite);

std::string formatRecipe(const Recipe &recipe);
Result<Recipe> parseRecipe(std::string_view text);
/// Errors name the file.
Result<Recipe> loadRecipe(const std::string &path);

/// The entry for a graph whose calls cover its layers.
RecipeEntry makeRecipeEntry(const rt::Graph &graph, int threads,
                            std::string method);

/// The entry that was made for `graph`; fails if there is none.
Result<RecipeEntry> findRecipeEntry(const Recipe &recipe,
                                    const rt::Graph &graph);
/// The same from a file, which errors name.
Result<RecipeEntry> loadRecipeEntry(const std::string &path,
                                    const rt::Graph &graph);

/// The precision of each layer of a float graph.
Result<Pins> replayPrecisions(const RecipeEntry &entry, const rt::Graph &graph);

/// The calls of a graph that has the entry's precisions. A conversion that the
/// entry does not mention takes its default routine.
Result<std::vector<rt::Call>> replayCalls(const RecipeEntry &entry,
                                          const rt::Graph &graph);

} // namespace tune::tuning

#endif // TUNE_TUNING_PLAN_RECIPE_H
