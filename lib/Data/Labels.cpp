//===- Labels.cpp - Giving samples labels, and checking them --------------===//

#include "tune/Data/Labels.h"

#include "ClassLabels.h"
#include "SampleLayout.h"

namespace tune::data {
namespace {

using SharedLabels = std::shared_ptr<const Result<ClassLabels>>;

class LabelledReader final : public SampleReader {
public:
  LabelledReader(std::unique_ptr<SampleReader> reader,
                 std::span<const InputSpec> inputs, SharedLabels labels)
      : reader(std::move(reader)), inputs(inputs.begin(), inputs.end()),
        labels(std::move(labels)) {}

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
  ClassNames classNames() const override {
    return *labels ? (*labels)->names : ClassNames();
  }

  Result<std::vector<int64_t>> readLabels() override {
    TUNE_TRY(*labels);
    const std::vector<int64_t> &numbers = (*labels)->numbers;
    // The first axis of an input is not always a batch.
    int64_t items = countItems(*this, inputs);
    if (std::ssize(numbers) != count() && std::ssize(numbers) != items)
      return makeError("'", (*labels)->path, "': has ", numbers.size(),
                       " labels, expected ", items);
    return fillLabels(numbers, *this, inputs);
  }

private:
  std::unique_ptr<SampleReader> reader;
  std::vector<InputSpec> inputs;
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
  bool holdsBatches() const override { return source->holdsBatches(); }
  bool holdsImages() const override { return source->holdsImages(); }

  Result<std::unique_ptr<SampleReader>>
  createReader(std::span<const InputSpec> inputs) const override {
    auto reader = source->createReader(inputs);
    TUNE_TRY(reader);
    return {
        std::make_unique<LabelledReader>(std::move(*reader), inputs, labels)};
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
  // With a class missing, all that sort after it would get a wrong number. So
  // only names for all of the classes can be meant in the order of text.
  auto [named, areAmbiguous] = reader.classNames();
  if (areAmbiguous && named == classes)
    return makeError("'", path, "': the classes are named by numbers, which ",
                     "sort otherwise as text; give --class-order text if the "
                     "model was trained with '10' before '2', as torchvision "
                     "and Keras sort folders, or else --class-order number");
  if (!areAmbiguous && named != 0 && named != classes)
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
