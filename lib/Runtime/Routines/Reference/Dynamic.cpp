//===- Dynamic.cpp - Selections and random numbers, in plain loops --------===//

#include "Routines/Boxes.h"
#include "Routines/Reference/Reference.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tune::rt::reference {
namespace {

Procedure make(const Site &site, const op::NonZero &) {
  return {
      [input = Reader(site, 0), write = Writer(site)](const Workspace &space) {
        int64_t count = 0;
        for (int64_t i = 0; i < input.shape[0]; ++i) {
          write.integer(space, i, 0);
          if (input.integer(space, i))
            write.integer(space, count++, i);
        }
        write.integer(space, input.shape[0], count);
      }};
}

Procedure make(const Site &site, const op::Nms &op) {
  Reader boxes(site, 0), scores(site, 1), thresholds(site, 2);
  const int64_t count = scores.shape[2], most = op.k[0];
  auto run = [=, write = Writer(site)](const Workspace &space) {
    auto *isLeft = reinterpret_cast<bool *>(space.scratch(0));
    for (int64_t row = 0; row < write.count / most; ++row) {
      const float *corners =
          space.tensor<float>(boxes.id) + row / scores.shape[1] * count * 4;
      auto score = [&](int64_t i) { return scores(space, row * count + i); };
      for (int64_t i = 0; i < count; ++i)
        isLeft[i] = score(i) > thresholds(space, 1);
      for (int64_t place = 0; place < most; ++place) {
        int64_t best = -1;
        for (int64_t i = 0; i < count; ++i)
          if (isLeft[i] && (best < 0 || score(i) > score(best)))
            best = i;
        write.integer(space, row * most + place, best);
        for (int64_t i = 0; i < count && best >= 0; ++i)
          isLeft[i] = isLeft[i] && i != best &&
                      !Rectangle(corners + 4 * best)
                           .covers(Rectangle(corners + 4 * i),
                                   static_cast<float>(thresholds(space, 0)));
      }
    }
  };
  return {run, static_cast<size_t>(count)};
}

/// One step of SplitMix64.
uint64_t scramble(uint64_t state, uint64_t count) {
  state += (count + 1) * 0x9E3779B97F4A7C15U;
  state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9U;
  state = (state ^ state >> 27) * 0x94D049BB133111EBU;
  return state ^ state >> 31;
}

Procedure make(const Site &site, const op::Random &op) {
  return {[seed = Reader(site, 0), id = site.layer().outputs[0],
           count = site.result().size(),
           isNormal = op.kind == RandomKind::Normal](const Workspace &space) {
    const uint64_t stream =
        scramble(scramble(seed.integer(space, 0), 0), space.runs);
    auto *values = space.tensor<float>(id);
    for (int64_t i = 0; i < count; i += 2) {
      const uint64_t bits = scramble(stream, i);
      float pair[] = {static_cast<float>(bits >> 40) * 0x1p-24F,
                      static_cast<float>(bits & 0xFFFFFF) * 0x1p-24F};
      if (isNormal) {
        // Box and Muller's transform.
        const float radius = std::sqrt(-2 * std::log(1 - pair[0])),
                    angle = 2 * std::numbers::pi_v<float> * pair[1];
        pair[0] = radius * std::cos(angle);
        pair[1] = radius * std::sin(angle);
      }
      std::copy_n(pair, std::min<int64_t>(2, count - i), values + i);
    }
  }};
}

/// These lie between stages, so they never run as steps.
template <typename T>
  requires(T::info.steers)
Procedure make(const Site &, const T &) {
  return {};
}

} // namespace

Procedure makeDynamic(const Site &site) {
  return site.layer().op.visitIn<OpFamily::Dynamic, Procedure>(
      [&](const auto &op) { return make(site, op); });
}

} // namespace tune::rt::reference
