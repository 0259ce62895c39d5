//===- SearchNotes.h - Budgets, pins and searches in the IR -----*- C++ -*-===//

#ifndef TUNE_TRANSFORMS_SEARCHNOTES_H
#define TUNE_TRANSFORMS_SEARCHNOTES_H

#include "tune/Bridge/EntryPoint.h"
#include "tune/Tuning/Evaluation/Budget.h"
#include "tune/Tuning/Plan/Recipe.h"

namespace tune {

/// Of a function or a kernel entry; empty if it has none.
tuning::Budget getBudget(mlir::Operation *entry);
void setBudget(mlir::Operation *entry, const tuning::Budget &budget);

/// Holds the final plan's errors, for each entry point and output, and its
/// metric against the model's budget. It warns if the samples cannot tell, and
/// notes the verdict.
Status checkBudget(EntryPoints model, const rt::Graph &plan,
                   std::span<const std::vector<solver::OutputError>> errors,
                   const std::optional<tuning::Figure> &metric);

/// For each layer, its `tune.pin` or an empty string.
std::vector<std::string> getRoutinePins(const EntryPoint &entry);

/// The recipe of a function whose routines have been assigned.
Result<tuning::RecipeEntry> readDecisions(const EntryPoint &entry);

} // namespace tune

#endif // TUNE_TRANSFORMS_SEARCHNOTES_H
