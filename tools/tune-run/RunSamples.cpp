//===- RunSamples.cpp - Running a model on all samples --------------------===//

#include "Commands.h"
#include "Runner.h"
#include "tune/Data/Labels.h"
#include "tune/Data/NpzWriter.h"
#include "tune/Data/PortValues.h"
#include "tune/Data/ShortBatch.h"
#include "tune/Runtime/ControlFlow.h"
#include "tune/Solver/OutputError.h"
#include "tune/Support/FormatName.h"
#include "tune/Support/InputLog.h"
#include "tune/Support/Progress.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace tune::run {
namespace {

/// One output in all samples.
struct Output {
  /// As the first sample's run gives it, under the port's name.
  rt::Tensor tensor;
  bool hasOneShape = true;
  /// If so, the shapes say nothing.
  bool isSizedByRun = false;
  /// For each sample, without what fills a short batch.
  std::vector<rt::Shape> shapes;
};
using Outputs = std::vector<Output>;

const rt::Tensor &outputOf(const rt::Graph &graph, size_t output) {
  return graph.tensors[graph.outputs[output].tensor];
}

/// Also checks that the model takes every sample.
Result<Outputs> describeOutputs(const Entries &entries,
                                const data::SampleReader &reader,
                                const std::string &path) {
  Outputs outputs;
  for (int64_t sample = 0; sample < reader.count(); ++sample) {
    auto program = entries.find(reader, sample, path);
    TUNE_TRY(program);
    const rt::Graph &graph = (*program)->graph();
    const data::OutputTrimmer trimmer(graph, reader.shapes(sample));
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      if (sample == 0)
        outputs.emplace_back(outputOf(graph, i)).tensor.name =
            graph.outputs[i].name;
      outputs[i].hasOneShape &=
          outputOf(graph, i).shape == outputs[i].tensor.shape;
      outputs[i].shapes.push_back(trimmer.shapeOf(i));
    }
  }
  for (const auto &program : entries.programs) {
    const auto axes = rt::findAxesSizedByRun(program->graph());
    for (size_t i = 0; i < outputs.size(); ++i)
      if (std::ranges::count(axes[i], true) != 0) {
        outputs[i].isSizedByRun = true;
        outputs[i].hasOneShape = false;
      }
  }
  return outputs;
}

/// The length of the one axis of class scores, if `tensor` has such scores for
/// `rows` labels and nothing else.
std::optional<int64_t> countClasses(const rt::Tensor &tensor, int64_t rows) {
  rt::Shape axes = tensor.shape;
  std::erase(axes, 1);
  if ((tensor.type != rt::ElementType::F32 && !data::isEncoded(tensor)) ||
      axes.size() != (rows > 1 ? 2 : 1) || tensor.size() != rows * axes.back())
    return std::nullopt;
  return axes.back();
}

/// Counts correct top-1 classes on the first output that holds class scores.
class Scorer {
public:
  static Result<Scorer> create(const Outputs &outputs,
                               data::SampleReader &reader,
                               const std::string &path) {
    Result<std::vector<int64_t>> labels = reader.readLabels();
    TUNE_TRY(labels);
    Scorer scorer;
    scorer.labels = std::move(*labels);
    scorer.rows = std::ssize(scorer.labels) / reader.count();
    if (!scorer.findOutput(outputs))
      return makeError("'", path,
                       "' has labels, but no output of the model "
                       "holds one score for each class");
    TUNE_TRY(data::checkLabels(scorer.labels, reader, path, scorer.name,
                               scorer.classes));
    return scorer;
  }

  void add(int64_t sample, const Buffers &outputs,
           const data::OutputTrimmer &trimmer) {
    const auto *data = static_cast<const float *>(outputs.pointers()[output]);
    if (data::isEncoded(tensor)) {
      reals.resize(tensor.size());
      data::decodeValues(tensor, data, tensor.size(), reals.data());
      data = reals.data();
    }
    // What fills a short batch comes last.
    const int64_t given = rt::elementCount(trimmer.shapeOf(output)) / classes;
    for (int64_t row = 0; row < given; ++row) {
      std::span scores(data + row * classes, classes);
      int64_t best = solver::argMax(scores);
      correct +=
          best == labels[sample * rows + row] && !std::isnan(scores[best]);
      ++scored;
    }
  }

  Json report() const {
    return {{"output", name},
            {"labels", scored},
            {"correct", correct},
            {"accuracy", static_cast<double>(correct) / scored}};
  }

private:
  bool findOutput(const Outputs &outputs) {
    for (output = 0; output < outputs.size(); ++output) {
      tensor = outputs[output].tensor;
      if (auto found = countClasses(tensor, rows);
          found && outputs[output].hasOneShape) {
        classes = *found;
        name = tensor.name;
        return true;
      }
    }
    return false;
  }

  std::vector<int64_t> labels;
  int64_t rows = 0, classes = 0, scored = 0, correct = 0;
  size_t output = 0;
  std::string name;
  rt::Tensor tensor;
  std::vector<float> reals;
};

/// Unusable labels are an error only if accuracy was asked for: by `--labels`,
/// or by giving no `--output`.
Result<std::optional<Scorer>> prepareScorer(const Options &options,
                                            const Outputs &outputs,
                                            data::SampleReader &reader) {
  if (!reader.hasLabels()) {
    if (options.output)
      return std::optional<Scorer>();
    return makeError("'", *options.input,
                     "' has no labels; give --output to keep the outputs");
  }
  Result<Scorer> scorer = Scorer::create(outputs, reader, *options.input);
  if (scorer)
    return std::optional(std::move(*scorer));
  if (!options.output || !options.read.get("labels").empty())
    return scorer.error();
  std::fprintf(stderr, "tune-run: warning: no accuracy: %s\n",
               scorer.error().message.c_str());
  return std::optional<Scorer>();
}

/// NumPy has no bfloat16, and float32 holds each of its values.
rt::ElementType writtenType(const rt::Tensor &tensor) {
  return tensor.type == rt::ElementType::BF16 ? rt::ElementType::F32
                                              : tensor.type;
}

/// The shape of one array for an output that has these in the samples: they are
/// stacked if they agree, and joined if only short batches differ.
std::optional<rt::Shape> combineShapes(std::span<const rt::Shape> shapes,
                                       const rt::Shape &whole) {
  rt::Shape combined = whole;
  if (std::ranges::count(shapes, whole) == std::ssize(shapes)) {
    combined.insert(combined.begin(), std::ssize(shapes));
    return combined;
  }
  combined.front() = 0;
  for (const rt::Shape &shape : shapes) {
    if (!std::equal(shape.begin() + 1, shape.end(), whole.begin() + 1))
      return std::nullopt;
    combined.front() += shape.front();
  }
  return combined;
}

/// Writes an array for each output, or one for each sample where an output's
/// shape varies.
class OutputWriter {
public:
  static Result<OutputWriter> create(const std::string &path,
                                     const Outputs &outputs) {
    auto file = data::NpzWriter::create(path, {});
    TUNE_TRY(file);
    OutputWriter writer(std::move(*file));
    for (const Output &output : outputs) {
      Place &place = writer.places.emplace_back(output);
      if (!output.isSizedByRun) {
        TUNE_TRY(writer.addArrays(place));
        continue;
      }
      place.output.shapes.clear();
      place.waiting.reset(std::tmpfile());
      if (!place.waiting)
        return makeError("cannot write '", path,
                         "': no temporary file can be made");
    }
    return writer;
  }

  Status append(int64_t sample, const Runner &runner,
                const data::OutputTrimmer &trimmer) {
    const auto axes = rt::findAxesSizedByRun(runner.graph());
    for (size_t i = 0; i < places.size(); ++i) {
      Place &place = places[i];
      const bool isHeld = std::ranges::count(axes[i], true) != 0;
      const rt::Tensor &tensor =
          isHeld ? runner.session.result(i) : outputOf(runner.graph(), i);
      const auto *held = static_cast<const std::byte *>(tensor.data.get());
      const std::vector<std::byte> kept =
          isHeld ? std::vector(held, held + tensor.byteSize())
                 : trimmer.trim(i, runner.outputs.pointers()[i]);
      if (!place.waiting) {
        TUNE_TRY(write(place, sample, kept));
        continue;
      }
      place.output.shapes.push_back(isHeld ? tensor.shape : trimmer.shapeOf(i));
      if (!kept.empty() &&
          std::fwrite(kept.data(), kept.size(), 1, place.waiting.get()) != 1)
        return makeError("cannot keep output '", place.output.tensor.name,
                         "' in a temporary file");
    }
    return {};
  }

  Status commit() {
    for (Place &place : places)
      if (place.waiting)
        TUNE_TRY(writeWaiting(place));
    return file.commit();
  }

private:
  /// The arrays of one output.
  struct Place {
    Output output;
    size_t first = 0;
    bool isNumbered = false;
    /// If the run sizes it, its elements until all shapes are known.
    std::unique_ptr<std::FILE, int (*)(std::FILE *)> waiting = {nullptr,
                                                                std::fclose};
  };

  explicit OutputWriter(data::NpzWriter file) : file(std::move(file)) {}

  Status addArrays(Place &place) {
    const auto &[tensor, hasOneShape, isSizedByRun, shapes] = place.output;
    const std::optional<rt::Shape> combined =
        hasOneShape ? combineShapes(shapes, tensor.shape) : std::nullopt;
    place.isNumbered = !combined;
    for (size_t sample = 0; sample < (combined ? 1 : shapes.size()); ++sample) {
      Result<size_t> array =
          file.add({combined ? tensor.name : concat(tensor.name, "/", sample),
                    writtenType(tensor), combined.value_or(shapes[sample])});
      TUNE_TRY(array);
      place.first = *array - sample;
    }
    return {};
  }

  Status write(const Place &place, size_t sample,
               std::span<const std::byte> bytes) {
    const rt::Tensor &tensor = place.output.tensor;
    std::vector<float> widened;
    if (writtenType(tensor) != tensor.type) {
      widened.resize(bytes.size() / rt::elementSize(tensor.type));
      data::decodeValues(tensor, bytes.data(), widened.size(), widened.data());
      bytes = std::as_bytes(std::span(widened));
    }
    return file.append(place.first + (place.isNumbered ? sample : 0),
                       bytes.data(), bytes.size());
  }

  Status writeWaiting(Place &place) {
    Output &output = place.output;
    output.tensor.shape = output.shapes.front();
    output.hasOneShape =
        std::ranges::count(output.shapes, output.tensor.shape) ==
        std::ssize(output.shapes);
    TUNE_TRY(addArrays(place));
    const bool isAtStart = std::fseek(place.waiting.get(), 0, SEEK_SET) == 0;
    for (size_t sample = 0; sample < output.shapes.size(); ++sample) {
      std::vector<std::byte> bytes(rt::elementCount(output.shapes[sample]) *
                                   rt::elementSize(output.tensor.type));
      if (!isAtStart ||
          (!bytes.empty() &&
           std::fread(bytes.data(), bytes.size(), 1, place.waiting.get()) != 1))
        return makeError("cannot keep output '", output.tensor.name,
                         "' in a temporary file");
      TUNE_TRY(write(place, sample, bytes));
    }
    return {};
  }

  data::NpzWriter file;
  std::vector<Place> places;
};

} // namespace

Result<Json> runSamples(const Options &options) {
  InputLog inputs;
  TUNE_TRY(InputLog::announce({options.output.value_or("")}));
  TUNE_TRY(InputLog::note(options.model));
  Result<Entries> entries = Entries::load(options);
  TUNE_TRY(entries);
  auto opened = entries->openSamples(options);
  TUNE_TRY(opened);
  data::SampleReader &reader = **opened;
  Result<Outputs> outputs = describeOutputs(*entries, reader, *options.input);
  TUNE_TRY(outputs);
  Result<Runner> made =
      Runner::create(*entries->find(reader, 0, *options.input));
  TUNE_TRY(made);
  Runner &runner = *made;
  runner.session.loopLimits.maxIterations = options.maxIterations;
  auto scorer = prepareScorer(options, *outputs, reader);
  TUNE_TRY(scorer);
  std::optional<OutputWriter> writer;
  if (options.output) {
    TUNE_TRY(checkFormatName(*options.output, {".npz"}));
    Result<OutputWriter> created =
        OutputWriter::create(*options.output, *outputs);
    TUNE_TRY(created);
    writer = std::move(*created);
  }

  Progress progress("running", reader.count());
  for (int64_t sample = 0; sample < reader.count(); ++sample) {
    TUNE_TRY(runner.switchTo(*entries->find(reader, sample, *options.input)));
    TUNE_TRY(runner.read(reader, sample));
    if (Status status = runner.run(); !status)
      return makeError(*options.input, ": ", reader.describe(sample), ", ",
                       status.error().message);
    const data::OutputTrimmer trimmer(runner.graph(), reader.shapes(sample));
    if (*scorer)
      (*scorer)->add(sample, runner.outputs, trimmer);
    if (writer)
      TUNE_TRY(writer->append(sample, runner, trimmer));
    TUNE_TRY(progress.advance());
  }
  if (writer)
    TUNE_TRY(writer->commit());

  Json report = {{"samples", reader.count()}};
  if (*scorer)
    report.update((*scorer)->report());
  return report;
}

} // namespace tune::run
