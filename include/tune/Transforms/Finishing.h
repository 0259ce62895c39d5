//===- Finishing.h - The steps after selection ------------------*- C++ -*-===//

#ifndef TUNE_TRANSFORMS_FINISHING_H
#define TUNE_TRANSFORMS_FINISHING_H

#include <cstdint>

namespace tune {

/// What happens to a model once its precisions and port types are chosen.
enum class Finishing : uint8_t {
  PruneSmoothing,
  RoundWeights,
  CorrectBias,
  Quantize,
  ConvertPorts
};

/// The pipeline adds its passes in this order, and the search's trials take the
/// same steps, so that the budget holds after them.
constexpr Finishing finishingOrder[] = {
    Finishing::PruneSmoothing, Finishing::RoundWeights, Finishing::CorrectBias,
    Finishing::Quantize, Finishing::ConvertPorts};

} // namespace tune

#endif // TUNE_TRANSFORMS_FINISHING_H
