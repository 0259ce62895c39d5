//===- Divergence.h - KL divergence between class scores --------*- C++ -*-===//

#ifndef TUNE_SOLVER_DIVERGENCE_H
#define TUNE_SOLVER_DIVERGENCE_H

#include <cstddef>
#include <span>
#include <vector>

namespace tune::solver {

/// KL(softmax(reference) || softmax(actual)) in nats, for one row of scores. A
/// reference that is a distribution already is compared as it is. Never NaN.
double measureDivergence(std::span<const float> reference,
                         std::span<const float> actual);

/// What is kept of a long row of logits: its likely classes, a sample of the
/// others by probability, and some evenly spread columns.
class RowDigest {
public:
  static constexpr size_t slots = 256, columns = 256;
  /// In floats: the best class, the columns, and for each slot a class, its log
  /// probability and a weight.
  static constexpr size_t size = 1 + columns + 3 * slots;

  static void append(std::span<const float> row, std::vector<float> &list);
  static void appendColumns(std::span<const float> row,
                            std::vector<float> &list);

  explicit RowDigest(std::span<const float> kept) : kept(kept.first(size)) {}

  float bestClass() const { return kept[0]; }
  std::span<const float> keptColumns() const {
    return kept.subspan(1, columns);
  }
  /// An estimate of measureDivergence() that is never negative.
  double estimateDivergence(std::span<const float> actual) const;

private:
  std::span<const float> kept;
};

} // namespace tune::solver

#endif // TUNE_SOLVER_DIVERGENCE_H
