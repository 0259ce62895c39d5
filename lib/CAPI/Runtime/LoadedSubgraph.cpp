//===- LoadedSubgraph.cpp - Running batches of one subgraph ---------------===//

#include "LoadedSubgraph.h"

#include "tune/Support/Parallel.h"

#include <algorithm>
#include <system_error>
#include <thread>

namespace tune::capi {

tune_error *LoadedSubgraph::load(const std::string &file,
                                 const std::string &recordFolder) {
  filePath = file;
  tune_program *loaded = nullptr;
  TUNE_PASS_ON(tune_program_load(file.c_str(), nullptr, &loaded));
  program.reset(loaded);
  if (program->entries.size() != 1)
    return wrap(TUNE_ERROR_BAD_INPUT,
                makeError(file, " has ", program->entries.size(),
                          " entry points, expected 1"));
  for (auto [kind, ports] :
       {std::pair{"input", &entry().inputs}, {"output", &entry().outputs}})
    for (const tune_port &port : *ports)
      if (port.tensor->type != rt::ElementType::F32)
        return wrap(TUNE_ERROR_BAD_INPUT,
                    makeError(file, ": ", kind, " '", port.name, "' is ",
                              toString(port.tensor->type), ", expected f32"));
  if (!recordFolder.empty())
    TUNE_CHECK(TUNE_ERROR_BAD_INPUT, recorder.open(recordFolder));
  return nullptr;
}

std::vector<tune_input> LoadedSubgraph::inputsOf(const Batch &batch,
                                                 int64_t sample) const {
  std::vector<tune_input> inputs;
  const float *const *next = batch.inputs + sample * batch.inputsPerSample;
  for (const tune_port &port : entry().inputs)
    inputs.push_back({*next++, port.tensor->byteSize()});
  return inputs;
}

tune_error *LoadedSubgraph::check(const Batch &batch) const {
  if (batch.size < 0)
    return wrongUsage("the batch size is ", batch.size, ", expected 0 or more");
  if (batch.inputsPerSample != std::ssize(entry().inputs) ||
      batch.outputsPerSample != std::ssize(entry().outputs))
    return wrongUsage("the numbers of inputs and outputs are ",
                      batch.inputsPerSample, " and ", batch.outputsPerSample,
                      ", but ", filePath, " has ", entry().inputs.size(),
                      " and ", entry().outputs.size());
  auto findNull = [&](const char *kind, auto *tensors,
                      int64_t count) -> tune_error * {
    for (int64_t i = 0; i < batch.size * count; ++i)
      if (!tensors || !tensors[i])
        return wrongUsage(kind, " ", i % count, " of sample ", i / count,
                          " is null");
    return nullptr;
  };
  TUNE_PASS_ON(findNull("input", batch.inputs, batch.inputsPerSample));
  return findNull("output", batch.outputs, batch.outputsPerSample);
}

tune_error *LoadedSubgraph::runSamples(const Batch &batch,
                                       std::atomic<int64_t> &next) {
  SessionPointer session(nullptr, tune_session_free);
  if (std::lock_guard lock(mutex); !idle.empty()) {
    session = std::move(idle.back());
    idle.pop_back();
  }
  if (!session) {
    tune_session *made = nullptr;
    TUNE_PASS_ON(tune_session_create(program.get(), 0, &made));
    session.reset(made);
  }
  for (int64_t sample = next++; sample < batch.size; sample = next++) {
    const std::vector<tune_input> inputs = inputsOf(batch, sample);
    std::vector<tune_output> outputs;
    float *const *output = batch.outputs + sample * batch.outputsPerSample;
    for (const tune_port &port : entry().outputs)
      outputs.push_back({*output++, port.tensor->byteSize()});
    std::unique_ptr<tune_error, void (*)(tune_error *)> error(
        tune_session_run(session.get(), inputs.data(), inputs.size(),
                         outputs.data(), outputs.size()),
        tune_error_free);
    if (error)
      return wrap(error->kind,
                  makeError("sample ", sample, ": ", error->message));
  }
  std::lock_guard lock(mutex);
  idle.push_back(std::move(session));
  return nullptr;
}

tune_error *LoadedSubgraph::run(const Batch &batch) {
  TUNE_PASS_ON(check(batch));
  for (int64_t sample = 0; recorder.isOpen() && sample < batch.size; ++sample)
    TUNE_CHECK(TUNE_ERROR_BAD_INPUT, recorder.add(inputsOf(batch, sample)));

  std::atomic<int64_t> next = 0;
  std::atomic<tune_error *> firstError = nullptr;
  auto work = [&] {
    tune_error *error = guard([&] { return runSamples(batch, next); });
    if (tune_error *none = nullptr;
        error && !firstError.compare_exchange_strong(none, error))
      tune_error_free(error);
  };
  // Threads last for one batch, so that none competes with the host for cores.
  const int threads = tune_program_get_threads(program.get());
  const int workers =
      batch.size < 2 ? 1 : std::min(batch.size, countUsableCores() / threads);
  std::vector<std::jthread> helpers;
  helpers.reserve(workers);
  try {
    while (std::ssize(helpers) + 1 < workers)
      helpers.emplace_back(work);
  } catch (const std::system_error &) { // NOLINT(bugprone-empty-catch)
    // The threads that did start take all the samples.
  }
  work();
  helpers.clear();
  return firstError;
}

} // namespace tune::capi
