//===- Histogram.h - Counts of floats in fixed bins -------------*- C++ -*-===//

#ifndef TUNE_SOLVER_HISTOGRAM_H
#define TUNE_SOLVER_HISTOGRAM_H

#include "tune/Solver/Range.h"

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace tune::solver {

/// A float's bin is its sign, its exponent and the first bits of its mantissa.
/// No data moves the bins, so histograms merge exactly and in any order. Zeros
/// and subnormal numbers are all in bin 0.
class Histogram {
public:
  /// Statistics files depend on this.
  static constexpr int mantissaBits = 6;

  struct Count {
    uint32_t bin = 0;
    uint64_t count = 0;

    bool operator==(const Count &) const = default;
  };

  /// `count` values that are taken to lie evenly from `low` to `high`.
  struct Bar {
    double low = 0;
    double high = 0;
    double count = 0;
  };

  /// Whether some finite float falls into `bin`.
  static bool isBin(uint64_t bin);

  /// The values are finite.
  void add(std::span<const float> values);
  void add(Count count);
  void merge(const Histogram &other);
  /// Keeps the memory.
  void clear();

  /// The bins that are not empty, by their number.
  std::vector<Count> counts() const;
  /// Those that touch `range`, cut to it, from the lowest values up.
  std::vector<Bar> bars(Range range) const;

private:
  static constexpr uint32_t pageSize = 1 << mantissaBits;
  static constexpr uint32_t pageCount = 512;

  uint64_t &at(uint32_t bin);

  /// A page has the bins of one sign and exponent. This is where it ends in
  /// `cells`, or 0 until it is needed.
  std::array<uint16_t, pageCount> pageEnds{};
  std::vector<uint64_t> cells;
};

} // namespace tune::solver

#endif // TUNE_SOLVER_HISTOGRAM_H
