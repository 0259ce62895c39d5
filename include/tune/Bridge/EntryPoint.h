//===- EntryPoint.h - A function as a runtime graph -------------*- C++ -*-===//

#ifndef TUNE_BRIDGE_ENTRYPOINT_H
#define TUNE_BRIDGE_ENTRYPOINT_H

#include "mlir/IR/BuiltinOps.h"
#include "tune/Dialect/Tune/Annotations.h"
#include "tune/Tuning/Evaluation/Verification.h"
#include "tune/Tuning/Profiling/Profile.h"

namespace tune {

/// The one bridge from the `tune` dialect to the runtime: a function's verified
/// graph, and its annotations by layer and tensor number. It holds until the
/// function's ops or types change.
class EntryPoint {
public:
  static Result<EntryPoint> read(mlir::Operation *function);

  /// It has no calls, and its constants borrow from the context.
  const rt::Graph &getGraph() const { return graph; }
  mlir::Operation *getFunction() const { return function; }
  mlir::Operation *getLayer(size_t layer) const { return layers[layer]; }
  mlir::Value getValue(rt::TensorId id) const { return values[id]; }
  /// For each layer, its own name and then those that it absorbed.
  std::vector<std::vector<std::string>> getLayerNames() const;
  bool isQuantized() const;
  void setPrecision(size_t layer, rt::Precision precision);
  /// The graph with the names of its symbolic dimensions.
  tuning::Entry getEntry() const;

  /// Removes these annotations wherever they are.
  void remove(llvm::ArrayRef<llvm::StringRef> names);

  tuning::Ranges getRanges() const;
  tuning::PlanInputs getPlanInputs() const;
  tuning::ExportTarget getExportTarget() const {
    return *parseEnum<tuning::ExportTarget>(
        annotation::exportTarget.of(function));
  }
  /// Empty if the function has not been calibrated.
  std::string getCalibrationMethod() const {
    return annotation::calibration.of(function).method;
  }
  /// The steps of recovery that were kept, by their pass's name without
  /// "tune-".
  std::vector<std::string> getKeptSteps() const;

  std::optional<tuning::Reference> getReference() const;
  /// One with no samples removes it.
  void setReference(const tuning::Reference &reference, bool heldOut);

  tuning::Profile getProfile() const;
  void setProfile(const tuning::Profile &profile);

  /// The precisions that have been selected so far.
  tuning::Pins getPins() const;
  /// Fails unless every layer has one.
  Result<std::vector<rt::Precision>> getPrecisions() const;
  /// Fails if a layer's types are not yet those of its selected precision.
  Status checkTypesAreFinal() const;

  /// One thread and no instruction set if nothing was timed.
  TargetAttr::Fields getTarget() const {
    return annotation::target.get(function).value_or(TargetAttr::Fields{"", 1});
  }

  void setCalls(llvm::ArrayRef<rt::Call> calls);
  /// The graph with its calls; fails unless routines have been assigned.
  Result<rt::Graph> getPlan() const;

private:
  rt::Graph graph;
  mlir::Operation *function = nullptr;
  std::vector<mlir::Operation *> layers;
  std::vector<mlir::Value> values;
};

/// Calls `action`, which may erase the function, on each entry point in order.
/// Stops at the first error and reports it.
mlir::LogicalResult
forEachEntryPoint(mlir::ModuleOp module,
                  llvm::function_ref<Status(EntryPoint &)> action);

/// The entry points of one model: all functions that have `tune.dims`, or else
/// one function.
using EntryPoints = llvm::MutableArrayRef<EntryPoint>;

/// Calls `action` on each model. Stops at the first error and reports it.
mlir::LogicalResult
forEachModel(mlir::ModuleOp module,
             llvm::function_ref<Status(EntryPoints)> action);

/// The same for float models. Quantized ones get a warning.
mlir::LogicalResult
forEachFloatModel(mlir::ModuleOp module, llvm::StringRef pass,
                  llvm::function_ref<Status(EntryPoints)> action);

/// Gives a pass its runOnOperation(). `Unit` is `EntryPoint &` or
/// `EntryPoints`.
template <typename Generated, typename Unit, bool FloatOnly = false>
struct PassOn : Generated {
  using Generated::Generated;
  virtual Status runOn(Unit unit) = 0;
  void runOnOperation() final {
    auto action = [this](Unit unit) { return runOn(unit); };
    mlir::LogicalResult outcome = mlir::success();
    if constexpr (FloatOnly)
      outcome =
          forEachFloatModel(this->getOperation(), this->getArgument(), action);
    else if constexpr (std::is_reference_v<Unit>)
      outcome = forEachEntryPoint(this->getOperation(), action);
    else
      outcome = forEachModel(this->getOperation(), action);
    if (failed(outcome))
      this->signalPassFailure();
  }
};

/// Raises the sizes of each float function's open axes to those of the largest
/// sample. Of those that `--dim` made, only the last grows.
mlir::LogicalResult growToHold(mlir::ModuleOp module,
                               llvm::ArrayRef<data::Samples> samples);

std::vector<tuning::Entry> getEntries(EntryPoints model);

/// The timings of one entry point, with those of the others added.
tuning::Profile getSummedProfile(EntryPoints model, size_t entry);

/// Emits the error, if any, without printing `op`, which can be huge.
mlir::LogicalResult report(mlir::Operation *op, const Status &status);

} // namespace tune

#endif // TUNE_BRIDGE_ENTRYPOINT_H
