//===- Isa.h - Instruction sets ---------------------------------*- C++ -*-===//

#ifndef TUNE_RUNTIME_ISA_H
#define TUNE_RUNTIME_ISA_H

#include "tune/Support/Result.h"

#include <cstdint>
#include <vector>

namespace tune::rt {

/// Those of one architecture are in order of speed.
enum class Isa : uint8_t {
  Portable,
  Avx2,
  AvxVnni,
  Avx512,
  Avx512Vnni,
  Neon,
  NeonDot,
  NeonI8mm
};

/// "portable", "avx2", "avxvnni", "avx512", "avx512vnni", "neon", "neondot" or
/// "neoni8mm".
std::string_view toString(Isa isa);

/// Whether its byte multiply saturates on 8-bit weights, so 7 bits are faster.
constexpr bool favoursNarrowWeights(Isa isa) {
  return isa == Isa::Avx2 || isa == Isa::Avx512;
}

/// Those that this CPU runs, slowest first.
std::vector<Isa> availableIsas();

/// The fastest available one that $TUNE_MAX_ISA allows. An unknown name there
/// is an error.
Result<Isa> selectIsa();

constexpr int maxThreads = 256;

/// When a run goes through an image in horizontal bands, and how finely.
struct Banding {
  /// The least image that a conv or pool must read. Narrower rows would not pay
  /// for a call each.
  int64_t leastPixels = 1 << 19, leastWidth = 64;
  /// What a thread reads or writes of one layer at a time.
  int64_t bandBytes = 256 << 10;

  static constexpr Banding never() { return {INT64_MAX}; }
};

/// Where a graph runs.
struct Target {
  Isa isa = Isa::Portable;
  int threads = 1;
  Banding banding = {};
};

/// Checks that this CPU has the instruction set, and the thread count's range.
Status verify(const Target &target);

} // namespace tune::rt

#endif // TUNE_RUNTIME_ISA_H
