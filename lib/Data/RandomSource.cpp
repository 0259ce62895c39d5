//===- RandomSource.cpp - Seeded samples that mean nothing ----------------===//

#include "Elements.h"
#include "RawInputs.h"
#include "Sources.h"

#include <random>

namespace tune::data {
namespace {

/// The standard fixes the engine's numbers but not those of its distributions.
float draw(std::mt19937 &engine, rt::ElementType type) {
  uint64_t bits = engine();
  if (type == rt::ElementType::Bool)
    return bits >> 31;
  if (isFloat(type))
    return -5 + 10 * 0x1p-24 * (bits >> 8);
  return bits * 101 >> 32;
}

class RandomReader final : public SampleReader {
public:
  RandomReader(std::vector<InputSpec> inputs, int64_t samples, uint32_t seed)
      : inputs(std::move(inputs)), samples(samples), seed(seed) {}

  int64_t count() const override { return samples; }
  std::vector<rt::Shape> shapes(int64_t sample) const override {
    return shapesOf(inputs);
  }

  Status read(int64_t sample, std::span<void *const> buffers) override {
    TUNE_TRY(checkSampleNumber(std::string(randomData), sample, samples));
    // A seed for each sample lets threads read them in any order.
    std::seed_seq seeds{seed, static_cast<uint32_t>(sample)};
    std::mt19937 engine(seeds);
    for (size_t i = 0; i < inputs.size(); ++i) {
      std::vector<float> values(rt::elementCount(inputs[i].shape));
      for (float &value : values)
        value = draw(engine, inputs[i].type);
      TUNE_TRY(convertFloats(values, inputs[i].type, buffers[i]));
    }
    return {};
  }

private:
  std::vector<InputSpec> inputs;
  int64_t samples;
  uint32_t seed;
};

class RandomSource final : public SampleSource {
public:
  RandomSource(int64_t samples, uint32_t seed) : samples(samples), seed(seed) {
    addWarning("the samples are random, so ranges, errors and accuracy say "
               "nothing about real data");
  }

  Result<std::unique_ptr<SampleReader>>
  createReader(std::span<const InputSpec> inputs) const override {
    auto fixed = requireFixed(std::string(randomData), inputs);
    TUNE_TRY(fixed);
    return {std::make_unique<RandomReader>(std::move(*fixed), samples, seed)};
  }

private:
  int64_t samples;
  uint32_t seed;
};

} // namespace

std::unique_ptr<SampleSource> createRandomSource(int64_t count, uint32_t seed) {
  return std::make_unique<RandomSource>(count, seed);
}

} // namespace tune::data
