//===- Frames.h - Samples of any size in buffers of one size ----*- C++ -*-===//
//
// Tuning keeps each tensor in a frame: a buffer of its shape at the graph's
// sizes, which are those of the largest sample. A smaller sample fills a
// corner, and the rest is marked as in Padding.h. Nothing is computed on that
// rest.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TUNING_ANALYSIS_FRAMES_H
#define TUNE_TUNING_ANALYSIS_FRAMES_H

#include "tune/Runtime/Session.h"

namespace tune::tuning {

/// For one thread of this CPU, on which samples run.
Result<std::shared_ptr<const rt::Program>> prepareOnHost(rt::Graph graph);

/// Copies the part of an array of `fromShape` that lies in one of `toShape`,
/// from the start of each axis, and zeroes the rest of `to`.
void copyCorner(const void *from, std::span<const int64_t> fromShape, void *to,
                std::span<const int64_t> toShape, size_t elementBytes);

/// Runs a graph at each sample's own sizes. Ports and observed tensors are in
/// their frames.
class FramedSession {
public:
  static Result<FramedSession>
  create(std::shared_ptr<const rt::Program> program,
         rt::NanInputs nanInputs = rt::NanInputs::Fail);

  /// Empty `sizes` stand for the graph's own. They hold too for those that the
  /// graph would read. A piece of a branch that is not taken gives zeros.
  Status run(const rt::Symbols &sizes, std::span<const void *const> inputs,
             std::span<void *const> outputs, rt::Observer *observer = nullptr);

private:
  FramedSession(std::shared_ptr<const rt::Program> frame, rt::Session session)
      : frame(std::move(frame)), session(std::move(session)) {}

  std::shared_ptr<const rt::Program> frame;
  rt::Session session;
};

} // namespace tune::tuning

#endif // TUNE_TUNING_ANALYSIS_FRAMES_H
