//===- BatchSource.cpp - Samples in a folder of batches -------------------===//

#include "BatchSource.h"

#include "SampleLayout.h"

#include <algorithm>

namespace tune::data {
namespace {

using File = std::shared_ptr<const NumpyFile>;

/// Whether the arrays of `file` lack the inputs' first axis.
bool isOneSample(const NumpyFile &file, std::span<const InputSpec> inputs) {
  for (const InputSpec &input : inputs) {
    const NumpyFile::Array *array = file.find(input.name);
    for (const NumpyFile::Array &other : file.arrays())
      if (!array && inputs.size() == 1 && other.name != labelsName)
        array = &other;
    // A lone number may stand beside any number of samples.
    if (array && (array->size() > 1 || &input == &inputs.back()))
      return array->header.shape.size() < input.shape.size();
  }
  return false;
}

Result<std::unique_ptr<SampleReader>>
openBatch(const File &file, std::span<const InputSpec> inputs) {
  return (isOneSample(*file, inputs)
              ? createFolderSource(file->name(), {&file, 1})
              : createNumpySource(file))
      ->createReader(inputs);
}

struct Batch {
  File file;
  /// The number of its first sample, and of the one after its last.
  int64_t begin, end;
  std::vector<rt::Shape> shapes, lastShapes;
  bool hasLabels;
};

/// Keeps one batch open at a time, since there may be thousands.
class BatchReader final : public SampleReader {
public:
  BatchReader(std::vector<Batch> batches, std::span<const InputSpec> inputs)
      : batches(std::move(batches)), inputs(inputs.begin(), inputs.end()) {}

  int64_t count() const override { return batches.back().end; }

  std::vector<rt::Shape> shapes(int64_t sample) const override {
    const Batch &batch = batchOf(sample);
    return sample + 1 == batch.end ? batch.lastShapes : batch.shapes;
  }

  Status read(int64_t sample, std::span<void *const> buffers) override {
    if (sample < 0 || sample >= count())
      return makeError("there is no sample ", sample, ", only ", count(),
                       " samples");
    const Batch &batch = batchOf(sample);
    TUNE_TRY(open(batch));
    return reader->read(sample - batch.begin, buffers);
  }

  bool hasLabels() const override { return batches.front().hasLabels; }

  Result<std::vector<int64_t>> readLabels() override {
    std::vector<int64_t> all;
    for (const Batch &batch : batches) {
      TUNE_TRY(open(batch));
      Result<std::vector<int64_t>> labels = reader->readLabels();
      TUNE_TRY(labels);
      all.insert(all.end(), labels->begin(), labels->end());
    }
    return all;
  }

private:
  const Batch &batchOf(int64_t sample) const {
    return *std::ranges::upper_bound(batches, sample, {}, &Batch::end);
  }

  Status open(const Batch &batch) {
    if (current == &batch)
      return {};
    auto opened = openBatch(batch.file, inputs);
    TUNE_TRY(opened);
    reader = std::move(*opened);
    current = &batch;
    return {};
  }

  std::vector<Batch> batches;
  std::vector<InputSpec> inputs;
  const Batch *current = nullptr;
  std::unique_ptr<SampleReader> reader;
};

/// How an array of a batch divides into samples. One that is for no input, or
/// that does not fit, counts as a stack of them.
SampleLayout divide(const NumpyFile::Array &array,
                    std::span<const InputSpec> inputs) {
  const rt::Shape &stored = array.header.shape;
  auto input = std::ranges::find(inputs, array.name, &InputSpec::name);
  if (input == inputs.end() && inputs.size() == 1 && array.name != labelsName)
    input = inputs.begin();
  if (input != inputs.end()) {
    if (Result<SampleLayout> layout = findSamples(stored, *input))
      return *layout;
    if (Result<rt::Shape> shape = findOneSample(stored, *input))
      return {*shape, 1};
  }
  if (stored.empty())
    return {{}, 1};
  return {{stored.begin() + 1, stored.end()}, stored.front()};
}

class BatchSource final : public SampleSource {
public:
  explicit BatchSource(std::vector<File> files) : files(std::move(files)) {}

  std::vector<StoredArray>
  arrays(std::span<const InputSpec> inputs) const override {
    std::vector<StoredArray> result;
    for (const NumpyFile::Array &first : files.front()->arrays()) {
      SampleLayout all{divide(first, inputs).shape, 0};
      for (const File &file : files) {
        if (const NumpyFile::Array *array = file->find(first.name)) {
          SampleLayout layout = divide(*array, inputs);
          widen(all.shape, layout.shape);
          all.count += layout.count;
        }
      }
      all.shape.insert(all.shape.begin(), all.count);
      result.push_back({first.name, first.header.type.name, all.shape});
    }
    return result;
  }

  bool isRagged() const override { return files.size() > 1; }
  bool holdsBatches() const override { return true; }

  Result<std::unique_ptr<SampleReader>>
  createReader(std::span<const InputSpec> inputs) const override {
    std::vector<Batch> batches;
    int64_t count = 0;
    for (const File &file : files) {
      auto reader = openBatch(file, inputs);
      TUNE_TRY(reader);
      batches.push_back(
          {file, count, count + (*reader)->count(), (*reader)->shapes(0),
           (*reader)->shapes((*reader)->count() - 1), (*reader)->hasLabels()});
      count = batches.back().end;
    }
    return {std::make_unique<BatchReader>(std::move(batches), inputs)};
  }

private:
  std::vector<File> files;
};

} // namespace

Result<std::unique_ptr<SampleSource>> openBatches(const Paths &files) {
  std::vector<File> opened;
  for (const std::string &path : files) {
    Result<std::shared_ptr<NumpyFile>> file = NumpyFile::openNpz(path);
    TUNE_TRY(file);
    opened.push_back(std::move(*file));
  }
  return createBatchSource(std::move(opened));
}

std::unique_ptr<SampleSource> createBatchSource(std::vector<File> files) {
  return std::make_unique<BatchSource>(std::move(files));
}

} // namespace tune::data
