//===- Verify.cpp - tune-verify -------------------------------------------===//

#include "tune/Bridge/EntryPoint.h"
#include "tune/Bridge/FiguresAttr.h"
#include "tune/Bridge/PortNotes.h"
#include "tune/Dialect/Tune/Source.h"
#include "tune/Runtime/ShortFloat.h"
#include "tune/Transforms/MetricNotes.h"
#include "tune/Transforms/Passes.h"
#include "tune/Transforms/SearchNotes.h"
#include "tune/Tuning/Analysis/Decisions.h"
#include "tune/Tuning/Plan/PortTypes.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace tune {
#define GEN_PASS_DEF_VERIFYPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

struct VerifyPass : PassOn<impl::VerifyPassBase<VerifyPass>, EntryPoints> {
  using PassOn::PassOn;

  Status measureErrors(EntryPoints model, tuning::Entries plans,
                       MutableArrayRef<VerificationAttr::Fields> fields) {
    std::vector<tuning::Reference> references;
    bool recorded = false;
    bool heldOut = true;
    for (const EntryPoint &entry : model) {
      references.push_back(entry.getReference().value_or(tuning::Reference()));
      if (auto noted = annotation::reference.get(entry.getFunction())) {
        recorded = true;
        heldOut = noted->heldOut;
      }
    }
    if (!recorded) {
      if (llvm::any_of(model, std::mem_fn(&EntryPoint::isQuantized)))
        return makeError("there are no float outputs to compare with; run "
                         "tune-calibrate before tune-quantize");
      auto fresh = tuning::recordReferences(plans, data, INT64_MAX, jobs);
      TUNE_TRY(fresh);
      references = std::move(*fresh);
    }
    // Labels that came with the samples may be for something else, but those
    // that were asked for must give an accuracy.
    if (!plans.front().readOptions.get("labels").empty())
      TUNE_TRY(tuning::checkLabels(plans, data, references));
    auto errors = tuning::measureErrors(plans, data, references, jobs);
    TUNE_TRY(errors);
    for (size_t i = 0; i < model.size(); ++i) {
      tuning::forgetFloatVariation(plans[i].graph, (*errors)[i]);
      if (!references[i].samples.empty())
        TUNE_TRY(noteErrors(plans[i].graph, (*errors)[i], heldOut, fields[i]));
    }
    noteRuin(model, plans.front().graph, *errors, fields);
    auto metric = noteFinalScore(model, plans, data, jobs);
    TUNE_TRY(metric);
    return checkBudget(model, plans.front().graph, *errors, *metric);
  }

  /// A budget says itself how much error is too much, and a quantized source
  /// came with its error.
  static void noteRuin(EntryPoints model, const rt::Graph &plan,
                       ArrayRef<std::vector<solver::OutputError>> errors,
                       MutableArrayRef<VerificationAttr::Fields> fields) {
    Operation *function = model.front().getFunction();
    const tuning::Budget budget = getBudget(function);
    if (budget.isAbsolute() ||
        model.front().getCalibrationMethod() == annotation::sourceMethod)
      return;
    auto ruin = tuning::findRuin(plan, solver::poolEntries(errors));
    if (!ruin)
      return;
    emitWarning(function->getLoc())
        << "the model is ruined: " << ruin->describeMiss()
        << " for any use; the default routines and budget keep it accurate";
    for (VerificationAttr::Fields &own : fields)
      own.ruined = true;
  }

  Status noteErrors(const rt::Graph &plan, ArrayRef<solver::OutputError> errors,
                    bool heldOut, VerificationAttr::Fields &fields) {

    std::vector<solver::Figures> outputs;
    const rt::Graph judged = tuning::withoutStateOutputs(plan);
    for (auto [port, error] : llvm::zip(judged.outputs, errors)) {
      const solver::OutputError::Part *part = error.worstPart();
      if (double sqnr = error.worstSqnr().value; minSqnr && sqnr < *minSqnr)
        return Error{llvm::formatv("{0}output '{1}' reaches an SQNR of {2:f2} "
                                   "dB, below the minimum of {3:f2} dB",
                                   part ? "part " + part->name + " of " : "",
                                   port.name, sqnr, *minSqnr)};
      outputs.push_back(solver::summarize(port.name, error));
    }
    fields = {.samples = errors.front().samples(),
              .heldOut = heldOut,
              .outputs = encodeFigures(outputs)};
    return {};
  }

  Status measure(const EntryPoint &entry, const rt::Graph &plan,
                 VerificationAttr::Fields &fields) {
    Result<const tuning::Device *> found = device.connect();
    TUNE_TRY(found);
    Result<rt::Isa> isa = (*found)->selectIsa();
    TUNE_TRY(isa);
    // The time would be that of other routines, on another CPU.
    if (!plan.tunedFor.empty() && plan.tunedFor != toString(*isa)) {
      emitWarning(entry.getFunction()->getLoc())
          << "'" << plan.name << "' is tuned for " << plan.tunedFor
          << ", so it is not timed on " << toString(*isa)
          << "; give tune-verify the device that tune-profile had";
      return {};
    }
    fields.device = (*found)->hostName();
    auto time = tuning::measureMilliseconds(
        **found, plan, static_cast<int>(entry.getTarget().threads));
    TUNE_TRY(time);
    fields.milliseconds = *time;
    if (!*time)
      emitWarning(entry.getFunction()->getLoc())
          << "'" << plan.name << "' does not run on made-up inputs; time it "
          << "with tune-run --benchmark --input";
    return {};
  }

  /// A source whose output is a 16-bit float rounds it too, so that is no
  /// error.
  static void skipSourceRounding(const EntryPoint &entry, rt::Graph &plan) {
    const tuning::Dataflow flow = tuning::analyzeDataflow(plan);
    for (auto [notes, port] : llvm::zip(getOutputNotes(entry), plan.outputs))
      if (rt::isShortFloat(notes.source.type) &&
          notes.finalType() == notes.source.type)
        port.tensor = tuning::skipConversions(plan, flow, port.tensor);
  }

  Status runOn(EntryPoints model) override {
    std::vector<tuning::Entry> plans = getEntries(model);
    for (auto [entry, plan] : llvm::zip(model, plans)) {
      Result<rt::Graph> graph = entry.getPlan();
      TUNE_TRY(graph);
      plan.graph = std::move(*graph);
    }
    std::vector<VerificationAttr::Fields> fields(model.size());
    auto realPlans = llvm::map_to_vector<1>(plans, tuning::withRealPorts);
    for (auto [entry, plan] : llvm::zip(model, realPlans)) {
      skipSourceRounding(entry, plan.graph);
      // As in the search, samples run on the device's routines where this CPU
      // has them: others would round floats differently.
      plan.graph.tunedFor.clear();
    }
    if (!data.empty())
      TUNE_TRY(measureErrors(model, realPlans, fields));
    else if (minSqnr)
      return makeError("min-sqnr needs samples: give tune-verify data=FILE");
    for (size_t i = 0; i < model.size(); ++i) {
      if (measureTime &&
          model[i].getExportTarget() == tuning::ExportTarget::None)
        TUNE_TRY(measure(model[i], plans[i].graph, fields[i]));
      annotation::verification.set(model[i].getFunction(), fields[i]);
    }
    return {};
  }
};

} // namespace
} // namespace tune
