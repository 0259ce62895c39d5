//===- Profile.h - Measured times of routines -------------------*- C++ -*-===//

#ifndef TUNE_TUNING_PROFILING_PROFILE_H
#define TUNE_TUNING_PROFILING_PROFILE_H

#include "tune/Device/Device.h"
#include "tune/Tuning/Plan/Candidates.h"
#include "tune/Tuning/Plan/Plan.h"

namespace tune::tuning {

class ProfileCache;

/// The time of one call that starts at a given layer.
struct Timing {
  rt::Call call;
  /// Whether an integer routine wrote f32 in place of requantizing.
  bool writesFloat = false;
  int64_t nanoseconds = 0;
};

using Timings = std::vector<Timing>;

struct Profile {
  /// One entry for each layer.
  std::vector<Timings> layers;
  /// One entry for each tensor. The routines' precisions tell u8 from i16.
  std::vector<Timings> quantize;
  std::vector<Timings> dequantize;
  std::vector<Timings> requantize;
  /// For an export target the times are estimates, with no unit.
  ExportTarget target = ExportTarget::None;

  /// Which of those holds the conversions between two types.
  static auto conversions(rt::ElementType from, rt::ElementType to) {
    return from == rt::ElementType::F32 ? &Profile::quantize
           : to == rt::ElementType::F32 ? &Profile::dequantize
                                        : &Profile::requantize;
  }
};

/// Times every routine and conversion that `candidates` could lead to in a
/// float graph, and keeps the fastest few for each case, or else the fastest
/// of each packing, for sharePacking() to choose from. `cache`, if any, is for
/// `device` and `target`.
Result<Profile> profileGraph(const rt::Graph &graph, const PlanInputs &inputs,
                             const Candidates &candidates, const Device &device,
                             const rt::Target &target,
                             bool keepEachPacking = false,
                             ProfileCache *cache = nullptr);

/// What stands in for that where another runtime will run the plan: each
/// layer's work, of which fewer bits cost less.
Profile estimateProfile(const rt::Graph &graph, const Candidates &candidates,
                        ExportTarget target);

/// The share of the layers' work that these precisions do in 8 bits.
double findByteShare(const rt::Graph &graph,
                     std::span<const rt::Precision> precisions);

} // namespace tune::tuning

#endif // TUNE_TUNING_PROFILING_PROFILE_H
