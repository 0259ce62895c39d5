//===- OutputError.cpp - An output against its reference ------------------===//

#include "tune/Solver/OutputError.h"

#include <cassert>
#include <cmath>
#include <limits>

namespace tune::solver {

static constexpr double infinity = std::numeric_limits<double>::infinity();

size_t argMax(std::span<const float> values) {
  size_t best = 0;
  for (size_t i = 1; i < values.size(); ++i)
    if (values[i] > values[best] ||
        (std::isnan(values[best]) && !std::isnan(values[i])))
      best = i;
  return best;
}

void OutputError::add(std::span<const float> reference,
                      std::span<const float> actual, size_t classes) {
  assert(reference.size() == actual.size());
  assert(classes == 0 || reference.size() % classes == 0);

  // Summing the sample apart makes add() and merge() round alike.
  OutputError sample;
  sample.sampleCount = 1;
  for (size_t i = 0; i < reference.size(); ++i) {
    double expected = reference[i], found = actual[i];
    if (std::isfinite(expected) && std::isfinite(found)) {
      sample.signal += expected * expected;
      sample.noise += (found - expected) * (found - expected);
    } else if (expected != found &&
               !(std::isnan(expected) && std::isnan(found))) {
      sample.noise = infinity;
    }
  }

  size_t width = classes == 0 ? reference.size() : classes;
  for (size_t i = 0; i < reference.size(); i += width) {
    ++sample.rows;
    sample.agreeingRows +=
        argMax(reference.subspan(i, width)) == argMax(actual.subspan(i, width));
  }
  merge(sample);
}

void OutputError::merge(const OutputError &later) {
  signal += later.signal;
  noise += later.noise;
  sampleCount += later.sampleCount;
  rows += later.rows;
  agreeingRows += later.agreeingRows;
}

double OutputError::sqnr() const {
  return noise == 0 ? infinity : 10 * std::log10(signal / noise);
}

double OutputError::top1Agreement() const {
  return rows == 0 ? 1 : static_cast<double>(agreeingRows) / rows;
}

} // namespace tune::solver
