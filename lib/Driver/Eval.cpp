//===- Eval.cpp - tune eval -----------------------------------------------===//

#include "EvalOutput.h"
#include "mlir/Pass/PassManager.h"
#include "tune/Bridge/EntryPoint.h"
#include "tune/Driver/Console.h"
#include "tune/Driver/ModelFile.h"
#include "tune/Runtime/OpenSizes.h"
#include "tune/Transforms/Passes.h"
#include "tune/Tuning/Analysis/Decisions.h"
#include "tune/Tuning/Evaluation/SampleSet.h"
#include "tune/Tuning/Plan/PortTypes.h"

#include <set>

#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;

namespace tune::driver {
namespace {

struct EvalJob : Job {
  std::string tunedPath;

  Error mismatch(const std::string &difference) const {
    return makeError("'", tunedPath, "' was not compiled from '", model.path,
                     "': ", difference);
  }
};

/// The entries borrow their weights from the context.
struct FloatModel {
  std::unique_ptr<MLIRContext> context = createContext();
  OwningOpRef<ModuleOp> module;
  std::vector<tuning::Entry> entries;
};

/// Nothing after an error, which has been printed.
std::optional<FloatModel> loadFloatModel(const EvalJob &job) {
  FloatModel model;
  // The importer takes the tuned model's shapes for those of an option.
  ScopedDiagnosticHandler handler(model.context.get(), [&](Diagnostic &error) {
    // A target is only a guess, which comes after a first import.
    if (!job.options.target.empty())
      return success();
    constexpr StringRef option = "--input-shape ";
    std::string message = error.str();
    if (!StringRef(message).contains(option))
      return failure();
    fail(BadInput,
         job.mismatch(StringRef(message).contains("fix it with")
                          ? "it has other inputs"
                          : "it " +
                                StringRef(message).split(option).second.str()));
    return success();
  });
  model.module = loadModel(job.model, *model.context);
  PassManager manager(model.context.get(), ModuleOp::getOperationName());
  manager.addPass(createSelectTargetPass({.target = job.options.target}));
  manager.addPass(createFusePass());
  manager.addPass(createFitTargetPass());
  if (!model.module || failed(manager.run(*model.module)) ||
      failed(forEachEntryPoint(*model.module, [&](EntryPoint &entry) -> Status {
        if (entry.isQuantized())
          return makeError("'", job.model.path,
                           "' has been through "
                           "tune-quantize; expected the float model");
        model.entries.push_back(entry.getEntry());
        return {};
      })))
    return std::nullopt;
  return model;
}

/// The `--dim` that gave these entry points, which are named after their sizes.
Dims findDims(const tuning::Entry &first, std::span<const rt::Graph> plans) {
  Dims dims;
  for (auto [input, axes] : llvm::enumerate(first.axes)) {
    for (auto [axis, symbol] : llvm::enumerate(axes)) {
      for (const std::string &name : {symbol, nameOfAxis(axis)}) {
        std::set<int64_t> sizes;
        for (const rt::Graph &plan : plans) {
          if (symbol.empty() || input >= plan.inputs.size())
            continue;
          const rt::Shape &shape =
              plan.tensors[plan.inputs[input].tensor].shape;
          if (axis < shape.size() &&
              StringRef(plan.name + "_")
                  .contains(concat("_", name, "_", shape[axis], "_")))
            sizes.insert(shape[axis]);
        }
        // A batch can share the placeholder of an axis, and one of its sizes.
        if (!sizes.empty() && sizes.size() > dims[name].size())
          dims[name].assign(sizes.begin(), sizes.end());
      }
    }
  }
  return dims;
}

/// Imports the source with the sizes that it was compiled for.
std::optional<FloatModel> loadLike(EvalJob job,
                                   std::span<const rt::Graph> plans) {
  if (job.model.isIR())
    return loadFloatModel(job);
  ImportOptions &options = job.model.import;
  options.keepsAxesOpen = !plans.front().sizes.empty();
  for (const rt::Port &port : plans.front().inputs) {
    const rt::Tensor &tensor = plans.front().tensors[port.tensor];
    // A state may be a variable, which is no input of the source.
    if (tensor.formulas.empty() &&
        std::ranges::count(plans.front().states, port.name,
                           &rt::State::input) == 0) {
      options.inputShapes[port.name] = tensor.shape;
      continue;
    }
    rt::Sizes &sizes =
        options.tunedShapes[port.name] = {tensor.shape, tensor.formulas};
    sizes.formulas.resize(sizes.size());
  }
  std::optional<FloatModel> model = loadFloatModel(job);
  if (!model)
    return model;
  options.dims = findDims(model->entries.front(), plans);
  if (options.dims.empty())
    return model;
  model.reset();
  return loadFloatModel(job);
}

/// A plan for another runtime is fused by that runtime's rules, and its file
/// does not say which.
std::optional<FloatModel> loadFusedLike(EvalJob job,
                                        std::span<const rt::Graph> plans) {
  auto fits = [&](const FloatModel &model) {
    return static_cast<bool>(
        tuning::checkSameModel(model.entries.front().graph,
                               tuning::withRealPorts({plans.front()}).graph));
  };
  std::optional<FloatModel> own = loadLike(job, plans);
  if (!own || !plans.front().tunedFor.empty() || fits(*own))
    return own;
  for (std::string_view target :
       llvm::drop_begin(enumNames<tuning::ExportTarget>)) {
    job.options.target = target;
    if (std::optional<FloatModel> other = loadLike(job, plans);
        other && fits(*other))
      return other;
  }
  return own;
}

/// Lets samples be larger than those that the model was tuned on.
Status enlarge(tuning::Entry &entry, rt::Graph &plan,
               const data::Samples &samples) {
  // The plan's samples gave it other sizes to read than the import guesses.
  if (rt::Graph alike = entry.graph;
      rt::hasControlFlow(alike) && rt::specialize(alike, plan.sizes))
    entry.graph = std::move(alike);
  if (plan.sizes.empty() || !tuning::checkSameModel(entry.graph, plan))
    return {};
  Result<rt::Symbols> frame = tuning::SampleSet::findFrame(entry, samples);
  TUNE_TRY(frame);
  TUNE_TRY(rt::specialize(entry.graph, *frame));
  Result<rt::Symbols> sizes =
      rt::solveSymbols(plan, rt::inputShapesOf(entry.graph));
  TUNE_TRY(sizes);
  sizes->insert(frame->begin(), frame->end());
  return rt::specialize(plan, *sizes);
}

Status evaluate(const EvalJob &job, tuning::Entries floats,
                std::span<const rt::Graph> plans) {
  if (floats.size() != plans.size())
    return job.mismatch(concat("the number of its entry points is ",
                               plans.size(), ", expected ", floats.size()));
  for (auto [entry, plan] : llvm::zip(floats, plans))
    if (Status same = tuning::checkSameModel(entry.graph, plan); !same)
      return job.mismatch(same.error().message);
  Result<tuning::Evaluation> evaluation =
      tuning::evaluate(floats, plans, job.options.validation,
                       !job.options.noLayers, job.options.jobs);
  TUNE_TRY(evaluation);
  if (evaluation->unusedLabels)
    diagnose(Severity::Warning,
             "no accuracy: " + evaluation->unusedLabels->message);
  printEvaluation(*evaluation,
                  llvm::map_to_vector<1>(plans, tuning::withoutStateOutputs),
                  job.options.json);
  return {};
}

/// Its errors are wrong usage.
Result<EvalJob> readEvalJob(const Arguments &arguments) {
  Result<Job> common = readJob(arguments);
  TUNE_TRY(common);
  EvalJob job{*common, arguments.secondFile.name()};
  if (job.options.validation.empty())
    return makeError("no samples are given; add --validation DATA");
  if (StringRef(job.model.path).ends_with_insensitive(".tuned"))
    return makeError("'", job.model.path,
                     "' stands where the source model "
                     "belongs; usage: tune eval MODEL OUT.tuned");
  return job;
}

ExitStatus runEval(const Arguments &arguments) {
  Result<EvalJob> job = readEvalJob(arguments);
  if (!job)
    return fail(WrongUsage, job.error());
  Result<rt::Model> tuned = loadTuned(arguments.secondFile);
  if (!tuned)
    return fail(BadInput, tuned.error());
  // The shapes are the tuned model's, whatever those of the samples are.
  ModelFile unused = job->model;
  if (Status status = noteSamples(unused, job->options.validation); !status)
    return fail(BadInput, status.error());
  std::optional<FloatModel> source = loadFusedLike(*job, tuned->entries);
  if (!source)
    return BadInput;
  for (auto [entry, plan] : llvm::zip(source->entries, tuned->entries)) {
    tuning::Entry real = tuning::withRealPorts({std::move(plan)});
    plan = std::move(real.graph);
    // They may have come from an option, or from the samples.
    entry.graph.states = plan.states;
    // Samples may hold the integers of the model that is deployed.
    real.inputFormats.merge(entry.inputFormats);
    entry.inputFormats = std::move(real.inputFormats);
  }
  Status status = enlarge(source->entries.back(), tuned->entries.back(),
                          job->options.validation);
  if (status)
    status = evaluate(*job, source->entries, tuned->entries);
  return status ? Done : fail(BadInput, status.error());
}

} // namespace

Command evalCommand() {
  return {"eval",
          "MODEL OUT.tuned --validation DATA",
          "Measures a compiled model's error and accuracy against its source.",
          listOptionsOf("eval"),
          runEval,
          "TUNED"};
}

} // namespace tune::driver
