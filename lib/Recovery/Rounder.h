//===- Rounder.h - Rounding that spares a dot product -----------*- C++ -*-===//

#ifndef TUNE_LIB_RECOVERY_ROUNDER_H
#define TUNE_LIB_RECOVERY_ROUNDER_H

#include <span>
#include <vector>

namespace tune::recovery {

/// Rounds weights one at a time, and lets those that are still free make up for
/// the error, as far as their inputs are correlated. This is Babai's nearest
/// plane method, which GPTQ amounts to.
class Rounder {
public:
  /// `covariance` is that of `size` inputs, estimated from `rows` values each.
  Rounder(std::span<const float> covariance, size_t size, size_t rows);

  /// Replaces `steps` with whole numbers from -limit to limit. The element
  /// `pinned`, if there is one of that index, goes to the nearest.
  void round(std::span<float> steps, float limit, size_t pinned) const;

private:
  /// The inputs by ascending variance. The last is rounded first.
  std::vector<size_t> order;
  /// The Cholesky factor of the covariance in that order.
  std::vector<float> lower;
};

} // namespace tune::recovery

#endif // TUNE_LIB_RECOVERY_ROUNDER_H
