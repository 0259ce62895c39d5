//===- Sampler.cpp - Choosing the next token ------------------------------===//

#include "tune/Runtime/Sampler.h"

#include <algorithm>
#include <cmath>

namespace tune::rt {

Result<Sampler> Sampler::create(const Sampling &sampling) {
  if (!std::isfinite(sampling.temperature) || sampling.temperature < 0)
    return makeError("the temperature is ", sampling.temperature,
                     ", expected a finite number, at least 0");
  if (sampling.topK < 0)
    return makeError("top-k is ", sampling.topK, ", expected at least 0");
  if (std::isnan(sampling.topP) || sampling.topP <= 0 || sampling.topP > 1)
    return makeError("top-p is ", sampling.topP,
                     ", expected more than 0 and at most 1");
  return Sampler(sampling);
}

// SplitMix64.
double Sampler::draw() {
  uint64_t bits = sampling.seed += 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
  return static_cast<double>((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

Result<int64_t> Sampler::pick(std::span<const float> logits) {
  int64_t best = 0;
  float greatest = -INFINITY;
  for (size_t token = 0; token < logits.size(); ++token) {
    if (logits[token] <= greatest)
      continue;
    if (!std::isfinite(logits[token]))
      return makeError("logit ", token, " is ", logits[token]);
    best = static_cast<int64_t>(token);
    greatest = logits[token];
  }
  if (greatest == -INFINITY)
    return makeError("none of ", logits.size(), " logits is finite");
  if (sampling.temperature == 0)
    return best;

  // Below this, a million tokens together weigh less than an f32 can tell.
  constexpr double leastExponent = -31;
  candidates.clear();
  candidates.reserve(logits.size());
  double total = 0;
  for (size_t token = 0; token < logits.size(); ++token)
    if (const double exponent =
            (logits[token] - greatest) / sampling.temperature;
        exponent > leastExponent) {
      candidates.push_back({std::exp(static_cast<float>(exponent)),
                            static_cast<uint32_t>(token)});
      total += candidates.back().weight;
    }

  // All that are lighter than this together weigh less than top-p drops.
  if (const double least =
          (1 - sampling.topP) * total / static_cast<double>(candidates.size());
      sampling.topK == 0 && least > 0)
    std::erase_if(candidates, [&](const Candidate &candidate) {
      return candidate.weight < least;
    });

  // A heap sorts only as many as are kept, and gathers them at the end.
  auto kept = candidates.begin();
  if (sampling.topK > 0 || sampling.topP < 1) {
    auto isLess = [](const Candidate &one, const Candidate &other) {
      return one.weight != other.weight ? one.weight < other.weight
                                        : one.token > other.token;
    };
    std::ranges::make_heap(candidates, isLess);
    double sum = 0;
    for (kept = candidates.end();
         kept != candidates.begin() &&
         (sampling.topK > 0 ? candidates.end() - kept < sampling.topK
                            : sum < sampling.topP * total);) {
      std::pop_heap(candidates.begin(), kept--, isLess);
      sum += kept->weight;
    }
    total = sum;
    if (sampling.topK > 0)
      for (const double least = sampling.topP * sum;
           kept + 1 != candidates.end() && total - kept->weight >= least;
           ++kept)
        total -= kept->weight;
  }
  for (double left = draw() * total; kept + 1 != candidates.end(); ++kept)
    if (left -= kept->weight; left < 0)
      break;
  return int64_t{kept->token};
}

} // namespace tune::rt
