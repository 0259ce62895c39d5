//===- PrecisionSet.h - Sets of precisions ----------------------*- C++ -*-===//

#ifndef TUNE_TUNING_PLAN_PRECISIONSET_H
#define TUNE_TUNING_PLAN_PRECISIONSET_H

#include "tune/Runtime/Graph.h"

namespace tune::tuning {

/// Whether layers of this precision read quantized activations, and so need
/// ranges. The others read and write f32, whatever their weights are.
inline bool isStatic(rt::Precision precision) {
  return rt::activationType(precision) != rt::ElementType::F32;
}

/// What messages call it, such as "float" or "dynamic int8".
inline std::string_view describe(rt::Precision precision) {
  return infoOf(precision).words;
}

class PrecisionSet {
public:
  PrecisionSet() = default;
  PrecisionSet(std::initializer_list<rt::Precision> precisions) {
    for (rt::Precision precision : precisions)
      insert(precision);
  }
  static PrecisionSet all();

  void insert(rt::Precision precision) { bits |= bit(precision); }
  void erase(rt::Precision precision) { bits &= ~bit(precision); }
  bool contains(rt::Precision precision) const {
    return (bits & bit(precision)) != 0;
  }
  bool empty() const { return bits == 0; }
  /// In the order of rt::allPrecisions.
  std::vector<rt::Precision> members() const;
  /// Whether it has a member for which isStatic() holds, or does not hold.
  bool hasStatic() const;
  bool hasNonStatic() const;

  bool operator==(const PrecisionSet &) const = default;

private:
  static uint32_t bit(rt::Precision precision) {
    return uint32_t{1} << static_cast<int>(precision);
  }

  uint32_t bits = 0;
};

/// Parses names such as "cpu:qint8". No names mean all precisions.
Result<PrecisionSet> parsePrecisions(std::span<const std::string> names);

} // namespace tune::tuning

#endif // TUNE_TUNING_PLAN_PRECISIONSET_H
