//===- Entry.cpp - What libFuzzer calls -----------------------------------===//

#include "Harness.h"

#include <csignal>
#include <cstdlib>
#include <ctime>

using namespace tune;

/// libFuzzer's own limit counts the wall clock.
static void stopWhenTimeIsUp() {
  static const char *const seconds = std::getenv("TUNE_FUZZ_CPU_SECONDS");
  if (seconds &&
      std::clock() / CLOCKS_PER_SEC >= std::strtol(seconds, nullptr, 10))
    std::raise(SIGUSR1);
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  stopWhenTimeIsUp();
  fuzz::restartWatchdog();
  fuzz::test({reinterpret_cast<const char *>(data), size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
                                          size_t maxSize, unsigned seed) {
  fuzz::Random random(seed);
  std::optional<std::string> changed;
  if (random() % 4 != 0)
    changed = fuzz::mutate({reinterpret_cast<char *>(data), size}, random);
  if (!changed || changed->size() > maxSize)
    return LLVMFuzzerMutate(data, size, maxSize);
  return changed->copy(reinterpret_cast<char *>(data), maxSize);
}
// NOLINTEND(readability-identifier-naming)
