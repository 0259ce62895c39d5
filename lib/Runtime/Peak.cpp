//===- Peak.cpp - What one core can multiply ------------------------------===//

#include "Routines/Kernels.h"
#include "tune/Runtime/Timing.h"

#include <algorithm>
#include <chrono>

namespace tune::rt {

// The best of many short bursts: some of them meet no interruption.
double measurePeak(Isa isa, Precision precision) {
  using Clock = std::chrono::steady_clock;
  constexpr int bursts = 2000, rounds = 20'000;
  const DotKernels &pairs = kernelsFor(isa).pairs;
  auto spin = dotKernelsFor(isa, precision).spin;
  if (pairs.spin && infoOf(precision).factors == ElementType::U8)
    spin = pairs.spin;
  double best = 0;
  for (int burst = 0; burst < bursts; ++burst) {
    Clock::time_point start = Clock::now();
    int64_t products = spin(rounds);
    std::chrono::duration<double> seconds = Clock::now() - start;
    best = std::max(best, products / seconds.count());
  }
  // An i16 weight takes two products.
  return infoOf(precision).weights == ElementType::I16 ? best / 2 : best;
}

} // namespace tune::rt
