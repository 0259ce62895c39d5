//===- Range.h - The values that a tensor is to hold ------------*- C++ -*-===//

#ifndef TUNE_SOLVER_RANGE_H
#define TUNE_SOLVER_RANGE_H

namespace tune::solver {

struct Range {
  float min = 0;
  float max = 0;

  bool operator==(const Range &) const = default;
};

} // namespace tune::solver

#endif // TUNE_SOLVER_RANGE_H
