//===- Subgraph.cpp - Subgraphs by number ---------------------------------===//

#include "tune-c/Subgraph.h"

#include "LoadedSubgraph.h"
#include "tune/Support/Parallel.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <pthread.h>

using namespace tune;
using namespace tune::capi;

namespace {

/// Has a lock of its own, so that loading one subgraph holds up no other.
struct Slot {
  std::mutex mutex;
  std::shared_ptr<LoadedSubgraph> subgraph;
};

/// Locks are taken in the order `mutex`, a slot's, then `folderMutex` or a
/// subgraph's.
struct Registry {
  std::mutex mutex, folderMutex;
  std::string defaultFolder;
  /// Never erased, so a reference to one outlives the lock.
  std::map<int32_t, Slot> slots;
};

/// Never destroyed, since other threads may still run while the process exits.
Registry &registry() {
  static Registry &only = *new Registry;
  return only;
}

/// fork() waits for every lock, since a child could never take one that another
/// thread held.
void lockAll() {
  registry().mutex.lock();
  for (auto &[id, slot] : registry().slots) {
    slot.mutex.lock();
    if (slot.subgraph)
      slot.subgraph->lock();
  }
  registry().folderMutex.lock();
}

void unlockAll() {
  registry().folderMutex.unlock();
  for (auto &[id, slot] : registry().slots) {
    if (slot.subgraph)
      slot.subgraph->unlock();
    slot.mutex.unlock();
  }
  registry().mutex.unlock();
}

/// As the library loads, so that no fork() meets a registry that is half made.
[[maybe_unused]] const int watchesForks =
    ::pthread_atfork(lockAll, unlockAll, unlockAll);

std::string readVariable(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

Slot &slotOf(int32_t id) {
  std::lock_guard lock(registry().mutex);
  return registry().slots[id];
}

std::string findFolder() {
  std::string folder = readVariable("TUNE_SUBGRAPH_DIR");
  std::lock_guard lock(registry().folderMutex);
  return folder.empty() ? registry().defaultFolder : folder;
}

tune_error *acquire(int32_t total, int32_t id,
                    std::shared_ptr<LoadedSubgraph> &result) {
  if (id < 0 || id >= total)
    return wrongUsage("there is no subgraph ", id, " in a total of ", total);
  Slot &slot = slotOf(id);
  std::lock_guard lock(slot.mutex);
  if (!slot.subgraph) {
    const std::string name = concat("subgraph", id);
    const std::string folder = findFolder();
    const std::string records = readVariable("TUNE_RECORD_DIR");
    auto made = std::make_shared<LoadedSubgraph>();
    TUNE_PASS_ON(
        made->load(concat(folder, folder.empty() ? "" : "/", name, ".tuned"),
                   records.empty() ? "" : concat(records, "/", name)));
    slot.subgraph = std::move(made);
  }
  result = slot.subgraph;
  return nullptr;
}

void fillWithNaN(float *output, int64_t size) {
  if (output)
    std::fill_n(output, size, std::numeric_limits<float>::quiet_NaN());
}

/// With another number of ports, run() has the better message.
Status checkSizes(const LoadedSubgraph &subgraph, std::string_view kind,
                  std::span<const tune_port> ports, const int64_t *sizes,
                  int32_t count) {
  for (int32_t i = 0; count == std::ssize(ports) && i < count; ++i)
    if (const rt::Tensor &tensor = *ports[i].tensor; sizes[i] != tensor.size())
      return makeError(kind, " ", i, " has ", sizes[i], " elements, but in ",
                       subgraph.path(), " it has ", tensor.size(), " (",
                       rt::formatShape(tensor.shape), ")");
  return {};
}

} // namespace

tune_error *tune_subgraph_set_default_directory(const char *directory) {
  return guard([&]() -> tune_error * {
    std::lock_guard lock(registry().folderMutex);
    registry().defaultFolder = directory ? directory : "";
    return nullptr;
  });
}

int32_t tune_subgraph_get_preferred_batch_size() { return countUsableCores(); }

tune_error *tune_subgraph_init(int32_t total, int32_t id) {
  std::shared_ptr<LoadedSubgraph> subgraph;
  return guard([&] { return acquire(total, id, subgraph); });
}

tune_error *tune_subgraph_run(int32_t total, int32_t id, int32_t batch,
                              int32_t inputsPerSample, int32_t outputsPerSample,
                              const float *const *inputs,
                              float *const *outputs) {
  std::shared_ptr<LoadedSubgraph> subgraph;
  tune_error *error = guard([&] {
    TUNE_PASS_ON(acquire(total, id, subgraph));
    return subgraph->run(
        {batch, inputsPerSample, outputsPerSample, inputs, outputs});
  });
  if (error && subgraph && outputs &&
      outputsPerSample == std::ssize(subgraph->entry().outputs))
    for (int32_t sample = 0; sample < batch; ++sample)
      for (const tune_port &port : subgraph->entry().outputs)
        fillWithNaN(*outputs++, port.tensor->size());
  return error;
}

int32_t tune_subgraph_call(int32_t total, int32_t id, int32_t inputCount,
                           int32_t outputCount, const float *const *inputs,
                           float *const *outputs, const int64_t *inputSizes,
                           const int64_t *outputSizes) {
  tune_error *error = guard([&] {
    if (inputCount != 0)
      TUNE_NEED(inputSizes);
    TUNE_NEED(outputSizes);
    std::shared_ptr<LoadedSubgraph> subgraph;
    TUNE_PASS_ON(acquire(total, id, subgraph));
    const Entry &entry = subgraph->entry();
    TUNE_CHECK(
        TUNE_ERROR_BAD_INPUT,
        checkSizes(*subgraph, "input", entry.inputs, inputSizes, inputCount));
    TUNE_CHECK(TUNE_ERROR_BAD_INPUT,
               checkSizes(*subgraph, "output", entry.outputs, outputSizes,
                          outputCount));
    return subgraph->run({1, inputCount, outputCount, inputs, outputs});
  });
  if (!error)
    return TUNE_OK;
  std::fprintf(stderr, "tune: error: subgraph %d: %s\n", id,
               error->message.c_str());
  for (int32_t i = 0; outputs && outputSizes && i < outputCount; ++i)
    fillWithNaN(outputs[i], outputSizes[i]);
  const tune_error_kind kind = error->kind;
  tune_error_free(error);
  return kind;
}

void tune_subgraph_free(int32_t total, int32_t id) {
  tune_error_free(guard([&]() -> tune_error * {
    if (id >= 0 && id < total) {
      Slot &slot = slotOf(id);
      std::lock_guard lock(slot.mutex);
      slot.subgraph.reset();
    }
    return nullptr;
  }));
}
