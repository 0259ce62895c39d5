//===- Harness.h - What the fuzzers share -----------------------*- C++ -*-===//

#ifndef TUNE_TEST_FUZZ_HARNESS_H
#define TUNE_TEST_FUZZ_HARNESS_H

#include "tune/Runtime/Graph.h"

#include <random>

/// libFuzzer's own mutation of bytes.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t maxSize);

namespace tune::fuzz {

using Random = std::minstd_rand;

/// Each fuzzer defines these two. `mutate` changes a file's structure where
/// changing its bytes would rarely leave it readable; without a result,
/// libFuzzer changes the bytes.
void test(std::string_view bytes);
std::optional<std::string> mutate(std::string_view bytes, Random &random);

/// Aborts if more than ten seconds of CPU time pass before the next call. A
/// busy machine would trip a limit on the wall clock.
void restartWatchdog();

[[noreturn]] void fail(const std::string &message);

/// `value` changed a little, or a number at some boundary.
int64_t mutateNumber(int64_t value, Random &random);

template <typename List>
auto &pick(List &list, Random &random) {
  return *std::next(list.begin(), random() % list.size());
}

Result<rt::Model> loadOnnx(std::string_view bytes);
Result<rt::Model> loadTFLite(std::string_view bytes);

/// Prepares each entry point and runs it once, unless it has more than about
/// `maxWork` elements and products. Returns whether any ran.
bool runIfSmall(rt::Model model, double maxWork = 2e5);

} // namespace tune::fuzz

#endif // TUNE_TEST_FUZZ_HARNESS_H
