//===- Steps.cpp - Profiler, optimizer, plan and recipe -------------------===//

#include "Model.h"
#include "tune/Bridge/EntryPoint.h"
#include "tune/Support/File.h"
#include "tune/Transforms/SearchNotes.h"

using namespace mlir;
using namespace tune;
using namespace tune::capi;

struct tune_optimizer {
  /// Null until the profiler has run.
  SharedIR profiled;
  CompileOptions options;
};

struct tune_profiler {
  SharedIR untuned;
  /// The model's, with the routines that were added.
  driver::Arguments arguments;
  Callback<tune_progress_callback> progress;
  tune_optimizer result;
};

struct tune_recipe {
  /// What messages call it.
  std::string name;
  tuning::Recipe content;
  /// Those of the plan that it came of.
  InputLog::Paths inputs;
};

struct tune_plan {
  SharedIR tuned;
  tuning::Recipe recipe;
};

namespace {

/// Adds a function's decisions, with the profiled time of each call that has
/// one.
Status addEntry(const EntryPoint &function, tuning::Recipe &recipe) {
  Result<tuning::RecipeEntry> decisions = readDecisions(function);
  TUNE_TRY(decisions);
  tuning::RecipeEntry &entry =
      recipe.entries.emplace_back(std::move(*decisions));
  Result<rt::Graph> plan = function.getPlan();
  TUNE_TRY(plan);
  const tuning::Profile profile = function.getProfile();
  size_t layer = 0;
  for (auto [call, noted] : llvm::zip(plan->calls, entry.calls)) {
    for (const tuning::Timing &timing : profile.layers[layer])
      if (timing.call.routine == call.routine &&
          timing.call.layerCount == call.layerCount)
        noted.nanoseconds = timing.nanoseconds;
    layer += call.layerCount;
  }
  return {};
}

} // namespace

tune_error *tune_profiler_create(const tune_model *model,
                                 tune_profiler **profiler) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(model);
    TUNE_NEED(profiler);
    const driver::Arguments &arguments = model->untuned->origin->arguments;
    if (arguments.has("--recipe"))
      return wrongUsage("the model has the option --recipe, with which nothing "
                        "is timed");
    *profiler = new tune_profiler{model->untuned, arguments};
    return nullptr;
  });
}

tune_error *tune_profiler_add_routine(tune_profiler *profiler,
                                      const char *routine) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(profiler);
    TUNE_NEED(routine);
    const std::string name = routine;
    TUNE_CHECK(TUNE_ERROR_WRONG_USAGE, tuning::parsePrecisions({&name, 1}));
    profiler->arguments.options["--routines"].push_back(name);
    profiler->result = {};
    return nullptr;
  });
}

void tune_profiler_set_progress_callback(tune_profiler *profiler,
                                         tune_progress_callback callback,
                                         void *user) {
  if (profiler)
    profiler->progress = {callback, user};
}

tune_error *tune_profiler_run(tune_profiler *profiler) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(profiler);
    // The routines may conflict with other options.
    CompileOptions options;
    TUNE_PASS_ON(
        readOptions(*profiler->untuned->origin, profiler->arguments, options));
    TUNE_PASS_ON(runStages(profiler->untuned, buildProfilingPipeline, options,
                           profiler->result.profiled, profiler->progress));
    profiler->result.options = std::move(options);
    return nullptr;
  });
}

void tune_profiler_free(tune_profiler *profiler) { delete profiler; }

tune_error *tune_optimizer_create(const tune_profiler *profiler,
                                  tune_optimizer **optimizer) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(profiler);
    TUNE_NEED(optimizer);
    if (!profiler->result.profiled)
      return wrongUsage("the profiler has not run");
    *optimizer = new tune_optimizer(profiler->result);
    return nullptr;
  });
}

tune_error *tune_optimizer_run(const tune_optimizer *optimizer,
                               tune_plan **plan) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(optimizer);
    TUNE_NEED(plan);
    SharedIR tuned;
    TUNE_PASS_ON(runStages(optimizer->profiled, buildPlanningPipeline,
                           optimizer->options, tuned));
    Call call(*tuned->origin->environment);
    tuning::Recipe recipe;
    TUNE_PASS_ON(call.conclude(succeeded(
        forEachModel(*tuned->module, [&](EntryPoints model) -> Status {
          for (const EntryPoint &function : model)
            TUNE_TRY(addEntry(function, recipe));
          return {};
        }))));
    *plan = new tune_plan{std::move(tuned), std::move(recipe)};
    return nullptr;
  });
}

void tune_optimizer_free(tune_optimizer *optimizer) { delete optimizer; }

tune_error *tune_plan_get_summary(const tune_plan *plan, tune_format format,
                                  tune_buffer **summary) {
  return guard([&] {
    TUNE_NEED(plan);
    return summarize(plan->tuned, format, summary);
  });
}

void tune_plan_free(tune_plan *plan) { delete plan; }

tune_error *tune_recipe_create(const tune_plan *plan, tune_recipe **recipe) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(plan);
    TUNE_NEED(recipe);
    *recipe = new tune_recipe{"<recipe>", plan->recipe, plan->tuned->inputs};
    return nullptr;
  });
}

void tune_recipe_strip(tune_recipe *recipe) {
  if (!recipe)
    return;
  for (tuning::RecipeEntry &entry : recipe->content.entries)
    for (tuning::RecipeCall &call : entry.calls)
      call.nanoseconds.reset();
}

tune_error *tune_recipe_save(const tune_recipe *recipe, const char *path) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(recipe);
    TUNE_NEED(path);
    InputLog inputs(recipe->inputs);
    TUNE_CHECK(TUNE_ERROR_BAD_INPUT,
               writeFile(path, tuning::formatRecipe(recipe->content)));
    return nullptr;
  });
}

tune_error *tune_recipe_load(const char *path, tune_recipe **recipe) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(path);
    TUNE_NEED(recipe);
    Result<tuning::Recipe> loaded = tuning::RecipeInput(path).get();
    TUNE_CHECK(TUNE_ERROR_BAD_INPUT, loaded);
    *recipe = new tune_recipe{path, std::move(*loaded)};
    return nullptr;
  });
}

void tune_recipe_free(tune_recipe *recipe) { delete recipe; }

tune_error *tune_model_apply_recipe(tune_model *model,
                                    const tune_recipe *recipe) {
  return guard([&] {
    TUNE_NEED(model);
    TUNE_NEED(recipe);
    const Origin &origin = *model->untuned->origin;
    CompileOptions options;
    TUNE_PASS_ON(readOptions(origin, origin.arguments, options));
    // The recipe outranks the options that make the decisions which it holds.
    dropConflicts(options, "recipe");
    options.weightBits = 0;
    options.target.clear();
    options.routines.clear();
    options.recipe = {recipe->name, recipe->content};
    return runStages(model->untuned, buildTuningPipeline, options,
                     model->tuned);
  });
}

tune_error *tune_model_apply_plan(tune_model *model, const tune_plan *plan) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(model);
    TUNE_NEED(plan);
    if (plan->tuned->origin != model->untuned->origin)
      return wrongUsage("the plan came of another model; make a recipe of it");
    model->tuned = plan->tuned;
    return nullptr;
  });
}
