//===- Labels.cpp - Giving samples labels, and checking them --------------===//

#include "tune/Data/Labels.h"

#include "ClassLabels.h"

namespace tune::data {
namespace {

using SharedLabels = std::shared_ptr<const Result<ClassLabels>>;

class LabelledReader final : public SampleReader {
public:
  LabelledReader(std::unique_ptr<SampleReader> reader, SharedLabels labels)
      : reader(std::move(reader)), labels(std::move(labels)) {}

  int64_t count() const override { return reader->count(); }
  std::vector<rt::Shape> shapes(int64_t sample) const override {
    return reader->shapes(sample);
  }
  Status read(int64_t sample, std::span<void *const> buffers) override {
    return reader->read(sample, buffers);
  }
  std::string origin(int64_t sample) const override {
    return reader->origin(sample);
  }

  bool hasLabels() const override { return true; }
  int64_t namedClasses() const override {
    return *labels ? (*labels)->namedClasses : 0;
  }

  Result<std::vector<int64_t>> readLabels() override {
    TUNE_TRY(*labels);
    const std::vector<int64_t> &numbers = (*labels)->numbers;
    // The first axis of an input is not always a batch.
    rt::Shape shape = shapes(0).front();
    int64_t items = count() * (shape.size() < 2 ? 1 : shape.front());
    if (std::ssize(numbers) != count() && std::ssize(numbers) != items)
      return makeError("'", (*labels)->path, "': has ", numbers.size(),
                       " labels, expected ", items);
    return numbers;
  }

private:
  std::unique_ptr<SampleReader> reader;
  SharedLabels labels;
};

class LabelledSource final : public SampleSource {
public:
  LabelledSource(std::unique_ptr<SampleSource> source, SharedLabels labels)
      : source(std::move(source)), labels(std::move(labels)) {
    for (const std::string &warning : this->source->warnings())
      addWarning(warning);
  }

  std::vector<StoredArray>
  arrays(std::span<const InputSpec> inputs) const override {
    return source->arrays(inputs);
  }
  bool isRagged() const override { return source->isRagged(); }
  bool holdsImages() const override { return source->holdsImages(); }

  Result<std::unique_ptr<SampleReader>>
  createReader(std::span<const InputSpec> inputs) const override {
    auto reader = source->createReader(inputs);
    TUNE_TRY(reader);
    return {std::make_unique<LabelledReader>(std::move(*reader), labels)};
  }

private:
  std::unique_ptr<SampleSource> source;
  SharedLabels labels;
};

} // namespace

std::unique_ptr<SampleSource> withLabels(std::unique_ptr<SampleSource> source,
                                         Result<ClassLabels> labels) {
  return std::make_unique<LabelledSource>(
      std::move(source),
      std::make_shared<const Result<ClassLabels>>(std::move(labels)));
}

Status checkLabels(std::span<const int64_t> labels, const SampleReader &reader,
                   const std::string &path, const std::string &output,
                   int64_t classes) {
  // With a class missing, all that sort after it would get a wrong number.
  if (int64_t named = reader.namedClasses(); named != 0 && named != classes)
    return makeError("'", path, "': the labels are ", named, " class names, ",
                     "but output '", output, "' has ", classes,
                     " classes; give their numbers with --labels");
  for (size_t i = 0; i < labels.size(); ++i)
    if (labels[i] < 0 || labels[i] >= classes)
      return makeError("'", path, "': label ", i, " is ", labels[i],
                       ", expected 0 to ", classes - 1, " for output '", output,
                       "'");
  return {};
}

} // namespace tune::data
