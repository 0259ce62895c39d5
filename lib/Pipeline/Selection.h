//===- Selection.h - The passes that decide precisions ----------*- C++ -*-===//

#ifndef TUNE_LIB_PIPELINE_SELECTION_H
#define TUNE_LIB_PIPELINE_SELECTION_H

#include "mlir/Pass/PassOptions.h"
#include "tune/Pipeline/Pipeline.h"

namespace tune {

/// `tune-set-budget`, which comes before anything is fitted to the samples.
void addBudget(mlir::OpPassManager &manager, const PipelineOptions &options);

/// `tune-pin`, `tune-profile` and `tune-select-mpq`, divided after the second.
/// Where the third needs no times it comes earlier, in the first part.
void addProfiling(mlir::OpPassManager &manager, const PipelineOptions &options);
void addSelection(mlir::OpPassManager &manager, const PipelineOptions &options);

/// Their options in `tune-pipeline`.
struct SelectionText {
  using Owner = mlir::detail::PassOptions;
  using Help = llvm::cl::desc;

  explicit SelectionText(Owner &owner) : owner(owner) {}
  void copyTo(PipelineOptions &options) const;
  /// Empty, or the name of a given option that `no-budget` contradicts.
  llvm::StringRef findContradiction() const;

  Owner &owner;
  Owner::Option<double> minSqnr{owner, "min-sqnr", Help("Least SQNR, in dB")};
  Owner::Option<double> minAgreement{owner, "min-agreement",
                                     Help("Least top-1 agreement, in percent")};
  Owner::Option<double> maxAccuracyDrop{
      owner, "max-accuracy-drop", Help("Most accuracy to lose, in points")};
  Owner::Option<double> qerrorRatio{
      owner, "qerror-ratio",
      Help("Most error, from 0 (16 bits) to 1 (8 bits)")};
  Owner::Option<bool> noBudget{owner, "no-budget",
                               Help("Choose by time alone")};
  Owner::ListOption<std::string> pins{owner, "pin",
                                      Help("Each is PATTERN=ROUTINE")};
  Owner::Option<bool> wideVariance{owner, "u8-layernorm-with-s16-variance",
                                   Help("As for tune-pin")};
  Owner::Option<bool> wideSubExp{owner, "u8-softmax-with-s16-sub-exp",
                                 Help("As for tune-pin")};
  Owner::Option<std::string> bisection{
      owner, "bisection", Help("Use ONE's solver: auto, front or back")};
  Owner::Option<std::string> saveMpqConfig{
      owner, "save-mpq-config", Help("File to write the precisions to")};
  Owner::Option<std::string> saveIntermediate{
      owner, "save-intermediate", Help("Folder for each step of the search")};
};

} // namespace tune

#endif // TUNE_LIB_PIPELINE_SELECTION_H
