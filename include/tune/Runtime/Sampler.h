//===- Sampler.h - Choosing the next token ----------------------*- C++ -*-===//

#ifndef TUNE_RUNTIME_SAMPLER_H
#define TUNE_RUNTIME_SAMPLER_H

#include "tune/Support/Result.h"

#include <cstdint>
#include <span>
#include <vector>

namespace tune::rt {

/// These apply in order.
struct Sampling {
  /// Divides the logits. With 0, the first of the greatest is chosen.
  double temperature = 0;
  /// Keeps so many of the likeliest tokens; 0 keeps all.
  int64_t topK = 0;
  /// Of those, keeps the fewest that have this share of their probability.
  double topP = 1;
  uint64_t seed = 0;
};

class Sampler {
public:
  static Result<Sampler> create(const Sampling &sampling);

  /// A logit of minus infinity is never chosen. It allocates only for a larger
  /// vocabulary than before.
  Result<int64_t> pick(std::span<const float> logits);

private:
  explicit Sampler(const Sampling &sampling) : sampling(sampling) {}
  /// From 0 up to 1.
  double draw();

  struct Candidate {
    float weight;
    uint32_t token;
  };
  /// Its seed advances with each draw.
  Sampling sampling;
  std::vector<Candidate> candidates;
};

} // namespace tune::rt

#endif // TUNE_RUNTIME_SAMPLER_H
