//===- RunSamples.cpp - Running a model on all samples --------------------===//

#include "Commands.h"
#include "Runner.h"
#include "tune/Data/NpzWriter.h"
#include "tune/Solver/OutputError.h"
#include "tune/Support/File.h"
#include "tune/Support/Progress.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>

namespace tune::run {
namespace {

/// The length of the one axis of class scores, if `tensor` has such scores for
/// `rows` labels and nothing else.
std::optional<int64_t> countClasses(const rt::Tensor &tensor, int64_t rows) {
  rt::Shape axes = tensor.shape;
  std::erase(axes, 1);
  if (tensor.type != rt::ElementType::F32 ||
      axes.size() != (rows > 1 ? 2 : 1) || tensor.size() != rows * axes.back())
    return std::nullopt;
  return axes.back();
}

/// Counts correct top-1 classes on the first output that holds class scores.
class Scorer {
public:
  static Result<Scorer> create(const rt::Graph &graph,
                               data::SampleReader &reader,
                               const std::string &path) {
    Result<std::vector<int64_t>> labels = reader.readLabels();
    TUNE_TRY(labels);
    Scorer scorer;
    scorer.labels = std::move(*labels);
    scorer.rows = std::ssize(scorer.labels) / reader.count();
    if (!scorer.findOutput(graph))
      return makeError("'", path,
                       "' has labels, but no output of the model "
                       "holds one score for each class");
    for (size_t i = 0; i < scorer.labels.size(); ++i)
      if (scorer.labels[i] < 0 || scorer.labels[i] >= scorer.classes)
        return makeError("'", path, "': label ", i, " is ", scorer.labels[i],
                         ", expected 0 to ", scorer.classes - 1,
                         " for output '", scorer.accuracy.output, "'");
    return scorer;
  }

  /// Scores the next sample.
  void add(const Buffers &outputs) {
    const auto *data = static_cast<const float *>(outputs.pointers()[output]);
    for (int64_t row = 0; row < rows; ++row) {
      std::span scores(data + row * classes, classes);
      int64_t best = solver::argMax(scores);
      accuracy.correct +=
          best == labels[accuracy.labels] && !std::isnan(scores[best]);
      ++accuracy.labels;
    }
  }

  const Accuracy &result() const { return accuracy; }

private:
  bool findOutput(const rt::Graph &graph) {
    for (output = 0; output < graph.outputs.size(); ++output) {
      const rt::Port &port = graph.outputs[output];
      if (auto found = countClasses(graph.tensors[port.tensor], rows)) {
        classes = *found;
        accuracy.output = port.name;
        return true;
      }
    }
    return false;
  }

  std::vector<int64_t> labels;
  int64_t rows = 0;
  int64_t classes = 0;
  size_t output = 0;
  Accuracy accuracy;
};

/// Unusable labels are an error only if accuracy is all that was asked for.
Result<std::optional<Scorer>> prepareScorer(const Options &options,
                                            const rt::Graph &graph,
                                            data::SampleReader &reader) {
  if (!reader.hasLabels()) {
    if (options.output)
      return std::optional<Scorer>();
    return makeError("'", *options.input,
                     "' has no labels; give --output to keep the outputs");
  }
  Result<Scorer> scorer = Scorer::create(graph, reader, *options.input);
  if (scorer)
    return std::optional(std::move(*scorer));
  if (!options.output)
    return scorer.error();
  std::fprintf(stderr, "tune-run: warning: no accuracy: %s\n",
               scorer.error().message.c_str());
  return std::optional<Scorer>();
}

Result<std::optional<data::NpzWriter>>
prepareWriter(const Options &options, const rt::Graph &graph, int64_t samples) {
  if (!options.output)
    return std::optional<data::NpzWriter>();
  std::vector<data::ArraySpec> arrays;
  for (const rt::Port &port : graph.outputs) {
    const rt::Tensor &tensor = graph.tensors[port.tensor];
    rt::Shape shape = tensor.shape;
    shape.insert(shape.begin(), samples);
    arrays.push_back({port.name, tensor.type, std::move(shape)});
  }
  auto writer = data::NpzWriter::create(*options.output, std::move(arrays));
  TUNE_TRY(writer);
  return std::optional(std::move(*writer));
}

Status appendOutputs(data::NpzWriter &writer, const Runner &runner) {
  const rt::Graph &graph = runner.graph();
  for (size_t i = 0; i < graph.outputs.size(); ++i)
    TUNE_TRY(writer.append(i, runner.outputs.pointers()[i],
                           graph.tensors[graph.outputs[i].tensor].byteSize()));
  return {};
}

Status checkOutputPath(const Options &options) {
  for (const std::string &source : {options.model, *options.input}) {
    std::error_code missing;
    if (std::filesystem::equivalent(source, *options.output, missing))
      return makeError("--output would overwrite '", source, "'");
  }
  return checkWritable(*options.output);
}

} // namespace

Result<SamplesReport> runSamples(const Options &options) {
  if (options.output)
    TUNE_TRY(checkOutputPath(options));
  Result<Runner> runner = Runner::load(options);
  TUNE_TRY(runner);
  auto opened = runner->openSamples(*options.input);
  TUNE_TRY(opened);
  data::SampleReader &reader = **opened;
  auto scorer = prepareScorer(options, runner->graph(), reader);
  TUNE_TRY(scorer);
  auto writer = prepareWriter(options, runner->graph(), reader.count());
  TUNE_TRY(writer);

  Progress progress("running", reader.count());
  for (int64_t sample = 0; sample < reader.count(); ++sample) {
    TUNE_TRY(reader.read(sample, runner->inputs.pointers()));
    if (Status status = runner->run(); !status)
      return makeError(*options.input, ": sample ", sample, ", ",
                       status.error().message);
    if (*scorer)
      (*scorer)->add(runner->outputs);
    if (*writer)
      TUNE_TRY(appendOutputs(**writer, *runner));
    TUNE_TRY(progress.advance());
  }
  if (*writer)
    TUNE_TRY((*writer)->commit());

  SamplesReport report{reader.count()};
  if (*scorer)
    report.accuracy = (*scorer)->result();
  return report;
}

} // namespace tune::run
