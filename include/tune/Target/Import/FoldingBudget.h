//===- FoldingBudget.h - Bounds on what constants cost ----------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_FOLDINGBUDGET_H
#define TUNE_TARGET_IMPORT_FOLDINGBUDGET_H

#include "tune/Target/Import/Value.h"

#include <set>

namespace tune::importer {

/// Like checkHostShape, for a constant or table that the file does not hold, so
/// that a small, damaged one could exhaust memory with it.
Status checkFoldedShape(const Shape &shape);

/// Keeps the time and memory of a whole import in step with the model's size,
/// however many ops stay just within checkFoldedShape(). It counts elements.
class FoldingBudget {
public:
  /// For elements that the model stores.
  void earn(int64_t elements);
  Status spend(int64_t elements);
  /// Spends the size of a constant, the first time that its data is seen.
  Status spendOn(const Value &value);

private:
  int64_t earned = 0, spent = 0;
  std::set<std::weak_ptr<const void>, std::owner_less<>> seen;
};

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_FOLDINGBUDGET_H
