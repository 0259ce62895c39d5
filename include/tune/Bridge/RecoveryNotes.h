//===- RecoveryNotes.h - Which steps were tried and kept --------*- C++ -*-===//

#ifndef TUNE_BRIDGE_RECOVERYNOTES_H
#define TUNE_BRIDGE_RECOVERYNOTES_H

#include "mlir/IR/Operation.h"
#include "tune/Dialect/Tune/Annotations.h"

namespace tune {

struct RecoveryNote {
  /// The pass's name without "tune-".
  std::string step;
  bool kept = false;
  /// In dB, if there was a trial.
  std::optional<double> gain;
};

/// Of a function or a kernel entry, in the order in which the steps ran.
inline std::vector<RecoveryNote> getRecoveryNotes(mlir::Operation *entry) {
  std::vector<RecoveryNote> notes;
  auto list = entry->getAttrOfType<mlir::ArrayAttr>(annotation::recovery);
  if (!list)
    return notes;
  for (auto fields : list.getAsRange<mlir::DictionaryAttr>()) {
    notes.push_back({fields.getAs<mlir::StringAttr>("step").str(),
                     fields.contains("kept")});
    if (auto gain = fields.getAs<mlir::FloatAttr>("gain"))
      notes.back().gain = gain.getValueAsDouble();
  }
  return notes;
}

inline std::vector<std::string> getKeptSteps(mlir::Operation *entry) {
  std::vector<std::string> steps;
  for (const RecoveryNote &note : getRecoveryNotes(entry))
    if (note.kept)
      steps.push_back(note.step);
  return steps;
}

} // namespace tune

#endif // TUNE_BRIDGE_RECOVERYNOTES_H
