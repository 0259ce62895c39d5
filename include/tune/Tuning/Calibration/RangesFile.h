//===- RangesFile.h - Ranges as JSON that people edit -----------*- C++ -*-===//

#ifndef TUNE_TUNING_CALIBRATION_RANGESFILE_H
#define TUNE_TUNING_CALIBRATION_RANGESFILE_H

#include "tune/Solver/Range.h"
#include "tune/Support/Named.h"
#include "tune/Support/Result.h"

#include <cstdint>
#include <vector>

namespace tune::tuning {

constexpr int rangesVersion = 1;

struct TensorRange {
  solver::Range range;
  /// For 16 bits, if that differs.
  std::optional<solver::Range> wide;
};

struct NamedRange : TensorRange {
  std::string name;
  /// These two are for people, and are not read back: the method that `auto`
  /// chose, and the layer inside which the tensor is never stored.
  std::string method;
  std::string absorbedBy;
};

struct RangesFile {
  std::vector<NamedRange> ranges;
  /// For people too.
  std::string method;
  int64_t samples = 0;
};

std::string formatRanges(const RangesFile &file);
Result<RangesFile> parseRanges(std::string_view text);
using RangesInput = Input<RangesFile, parseRanges>;

} // namespace tune::tuning

#endif // TUNE_TUNING_CALIBRATION_RANGESFILE_H
