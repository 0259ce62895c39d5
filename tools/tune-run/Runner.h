//===- Runner.h - A loaded model with its buffers ---------------*- C++ -*-===//

#ifndef TUNE_TOOLS_TUNE_RUN_RUNNER_H
#define TUNE_TOOLS_TUNE_RUN_RUNNER_H

#include "Options.h"
#include "tune/Data/SampleSource.h"
#include "tune/Runtime/Session.h"

namespace tune::run {

/// One buffer for each of some ports, filled with zeros.
class Buffers {
public:
  Buffers(const rt::Graph &graph, std::span<const rt::Port> ports);

  std::span<void *const> pointers() const { return starts; }

private:
  /// Kernels are slower on vectors that straddle two cache lines.
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  std::vector<std::unique_ptr<Line[]>> storage;
  std::vector<void *> starts;
};

struct Runner {
  /// Loads the model for the threads that the options ask for.
  static Result<Runner> load(const Options &options);

  const rt::Graph &graph() const { return session.program().graph(); }
  Status run(rt::Observer *observer = nullptr) {
    return session.run(inputs.pointers(), outputs.pointers(), observer);
  }
  /// A reader whose samples fit `inputs`.
  Result<std::unique_ptr<data::SampleReader>>
  openSamples(const std::string &path) const;

  rt::Session session;
  Buffers inputs;
  Buffers outputs;
};

} // namespace tune::run

#endif // TUNE_TOOLS_TUNE_RUN_RUNNER_H
