//===- LoadedSubgraph.h - Running batches of one subgraph -------*- C++ -*-===//

#ifndef TUNE_LIB_CAPI_RUNTIME_LOADEDSUBGRAPH_H
#define TUNE_LIB_CAPI_RUNTIME_LOADEDSUBGRAPH_H

#include "Handles.h"
#include "Recorder.h"

#include <mutex>

namespace tune::capi {

/// Tensors by sample, then by port.
struct Batch {
  int32_t size;
  int32_t inputsPerSample, outputsPerSample;
  const float *const *inputs;
  float *const *outputs;
};

/// Once it is loaded, any number of threads may use it.
class LoadedSubgraph {
public:
  /// With an empty `recordFolder`, nothing is recorded.
  tune_error *load(const std::string &file, const std::string &recordFolder);

  const std::string &path() const { return filePath; }
  const Entry &entry() const { return program->entries.front(); }

  tune_error *run(const Batch &batch);

  /// Between these, no other thread changes it.
  void lock() { mutex.lock(); }
  void unlock() { mutex.unlock(); }

private:
  using SessionPointer =
      std::unique_ptr<tune_session, void (*)(tune_session *)>;

  std::vector<tune_input> inputsOf(const Batch &batch, int64_t sample) const;
  tune_error *check(const Batch &batch) const;
  tune_error *runSamples(const Batch &batch, std::atomic<int64_t> &next);

  std::string filePath;
  std::unique_ptr<tune_program> program;
  Recorder recorder;
  std::mutex mutex;
  /// As many as have ever run at once.
  std::vector<SessionPointer> idle;
};

} // namespace tune::capi

#endif // TUNE_LIB_CAPI_RUNTIME_LOADEDSUBGRAPH_H
