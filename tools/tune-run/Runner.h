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
  static Result<Runner> create(std::shared_ptr<const rt::Program> program);

  const rt::Graph &graph() const { return session.program().graph(); }
  /// Goes on with a program of other sizes.
  Status switchTo(std::shared_ptr<const rt::Program> program);
  /// Makes a sample the inputs, and fills a short batch up.
  Status read(data::SampleReader &reader, int64_t sample);
  Status run() { return session.run(inputs.pointers(), outputs.pointers()); }

  rt::Session session;
  Buffers inputs;
  Buffers outputs;
};

/// The entry points of a model, ready to run.
struct Entries {
  /// Loads the model for the threads that the options ask for.
  static Result<Entries> load(const Options &options);

  /// A reader of `--input` that takes any size along open axes and where the
  /// entry points differ. Prints the source's warnings.
  Result<std::unique_ptr<data::SampleReader>>
  openSamples(const Options &options) const;
  /// The program for a sample of `path`.
  Result<std::shared_ptr<const rt::Program>>
  find(const data::SampleReader &reader, int64_t sample,
       const std::string &path) const;

  /// The program for these sizes, and otherwise those of the last entry point.
  Result<std::shared_ptr<const rt::Program>> find(const Options &options) const;

  std::vector<std::shared_ptr<const rt::Program>> programs;
  /// Those of the rt::Model.
  std::vector<std::string> fixedInputs;
};

} // namespace tune::run

#endif // TUNE_TOOLS_TUNE_RUN_RUNNER_H
