//===- Probe.h - The tensors to watch, and a graph for them -----*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_CALIBRATION_PROBE_H
#define TUNE_LIB_TUNING_CALIBRATION_PROBE_H

#include "tune/Tuning/Calibration/Calibration.h"

namespace tune::tuning {

struct Watch {
  enum Kind : uint8_t {
    Ignored,
    /// It has no range, and must hold no NaN.
    Mask,
    /// It has a range, and must be finite.
    Stored,
    /// Its range is that of its finite values. A formula that fusion replaces
    /// may overflow on the way to a sound result.
    Absorbed
  };

  Kind kind = Ignored;
  std::string name;
};

struct Probe {
  rt::Graph graph;
  /// One for each tensor.
  std::vector<Watch> watches;
};

/// Watches all float tensors.
Probe probeAll(const rt::Graph &graph);

/// Watches the named tensors, and drops the layers that do not lead to one,
/// unless they are little of the work. The tensors keep their numbers.
Probe probeSome(const rt::Graph &graph, std::span<const std::string> names);

/// Watches the source's tensors in one entry point of the unfused model, and
/// adds as much of the fused one as it takes to see the tensors that only that
/// has. One run then gives the ranges of both.
Probe probeSource(const NamedModel &unfused, const NamedModel &fused,
                  size_t entry);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_CALIBRATION_PROBE_H
