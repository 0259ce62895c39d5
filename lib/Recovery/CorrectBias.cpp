//===- CorrectBias.cpp - Bias correction, layer by layer ------------------===//

#include "Layers.h"
#include "MeanError.h"
#include "Samples.h"
#include "Walk.h"
#include "tune/Support/Progress.h"
#include "tune/Tuning/Evaluation/SampleRunner.h"

#include <algorithm>

namespace tune::recovery {
namespace {

/// Whether a layer's results are compared before its activation. After a
/// rectifier, what a change of bias does is known: it moves the positive part.
bool isComparedEarly(const rt::Layer &layer) {
  return layer.op.activation() && !isRectified(layer);
}

/// The next layer of a walk, up to where it is compared.
rt::Graph extractCompared(const Walk &walk) {
  rt::Graph piece = walk.extractLayer();
  if (isComparedEarly(piece.layers[0])) {
    piece.layers[0].op.setActivation({});
    piece.layers[0].op.setOutputFactors({});
    rt::Tensor &result = piece.tensors[piece.outputs[0].tensor];
    result.type = rt::ElementType::F32;
    result.quantization = {};
  }
  return piece;
}

/// Both walks stand before the same layer. `floats` may pass it.
Status addErrors(Walk &floats, Walk &integers,
                 std::vector<SampleError> &errors) {
  const rt::TensorId id = floats.layer().outputs[0];
  const rt::Shape shape = floats.plan.tensors[id].shape;
  if (isComparedEarly(floats.layer()))
    TUNE_TRY(floats.tryLayer(
        extractCompared(floats), [&](size_t index, tuning::Ports &results) {
          floats.samples[index].tensors[id] = std::move(results.buffers[0]);
        }));
  else
    TUNE_TRY(floats.step());

  const rt::Graph piece = extractCompared(integers);
  const size_t first = errors.size();
  errors.resize(first + floats.samples.size());
  return integers.tryLayer(
      piece, [&](size_t index, const tuning::Ports &results) {
        const Walk::Sample &sample = floats.samples[index];
        std::vector<float> actual = tuning::toFloats(
            piece.tensors[piece.outputs[0].tensor], results.pointers[0]);
        std::span expected(
            reinterpret_cast<const float *>(sample.tensors.at(id).data()),
            actual.size());
        errors[first + index] =
            sumErrors(expected, actual, shape, sample.padding[id]);
      });
}

/// Empty if the layer needs none.
Result<std::vector<double>> findCorrection(std::span<Walk> floats,
                                           std::span<Walk> integers,
                                           const std::string &name) {
  std::vector<SampleError> errors;
  bool movesPositivePart = false;
  std::span<const float> factors;
  for (size_t entry = 0; entry < floats.size(); ++entry) {
    Result<bool> arrived = integers[entry].advanceTo(name);
    TUNE_TRY(arrived);
    if (!*arrived)
      continue;
    arrived = floats[entry].advanceTo(name);
    TUNE_TRY(arrived);
    if (!*arrived)
      continue;
    movesPositivePart = isRectified(floats[entry].layer());
    if (!isComparedEarly(floats[entry].layer()))
      factors = floats[entry].layer().op.outputFactors();
    TUNE_TRY(addErrors(floats[entry], integers[entry], errors));
  }
  std::vector<double> correction =
      estimateCorrection(errors, movesPositivePart);
  for (size_t c = 0; c < std::min(correction.size(), factors.size()); ++c)
    correction[c] /= factors[c];
  return correction;
}

} // namespace

Outcome correctBias(const Model &model, const Options &options) {
  std::vector<std::string> layers = listIntegerLayers(model);
  if (layers.empty())
    return std::optional<Model>();
  auto set = tuning::SampleSet::open(model.entries, options.data);
  TUNE_TRY(set);
  std::vector<int64_t> samples = splitSamples(*set, model.entries).held;
  auto floats = startFloatWalks(*set, samples, model, options.jobs);
  TUNE_TRY(floats);
  auto integers = startWalks(*set, samples, model, options.jobs);
  TUNE_TRY(integers);

  std::optional<Model> corrected;
  Progress progress("correcting biases", std::ssize(layers));
  for (const std::string &name : layers) {
    auto correction = findCorrection(*floats, *integers, name);
    TUNE_TRY(correction);
    if (!correction->empty()) {
      if (!corrected)
        corrected = model;
      TUNE_TRY(updateLayer(*corrected, *integers, name, nullptr, *correction));
    }
    TUNE_TRY(progress.advance());
  }
  return corrected;
}

} // namespace tune::recovery
