//===- RaggedSource.cpp - Samples that are stored apart -------------------===//

#include "NumpyFile.h"
#include "SampleLayout.h"
#include "tune/Support/Suggest.h"

#include <algorithm>
#include <charconv>
#include <map>

namespace tune::data {
namespace {

using Array = NumpyFile::Array;

struct Sample {
  std::shared_ptr<const NumpyFile> file;
  /// By the name of the input that they are for.
  std::map<std::string, const Array *, std::less<>> arrays;
};

/// A sample's array and shape for each input.
struct BoundSample {
  std::shared_ptr<const NumpyFile> file;
  std::vector<const Array *> arrays;
  std::vector<rt::Shape> shapes;
  /// The sample's own label, or one array with those of all samples.
  const Array *labels = nullptr;
};

/// The parts of NAME/NUMBER.
std::optional<std::pair<std::string, size_t>>
splitNumber(const std::string &name) {
  size_t slash = name.rfind('/');
  if (slash == std::string::npos)
    return std::nullopt;
  const char *end = name.data() + name.size();
  size_t number = 0;
  auto [next, error] = std::from_chars(name.data() + slash + 1, end, number);
  if (next != end || error != std::errc())
    return std::nullopt;
  return std::pair(name.substr(0, slash), number);
}

Result<const Array *> findArray(const Sample &sample, size_t number,
                                const InputSpec &input, size_t inputCount) {
  if (auto found = sample.arrays.find(input.name); found != sample.arrays.end())
    return found->second;
  std::vector<std::string> names;
  for (const auto &[name, array] : sample.arrays)
    if (name != labelsName)
      names.push_back(name);
  if (inputCount == 1 && names.size() == 1)
    return sample.arrays.at(names.front());
  return sample.file->locate(makeError("sample ", number,
                                       " has no array for input '", input.name,
                                       "'; it holds ", quoteNames(names)));
}

Result<BoundSample> bindSample(const Sample &sample, size_t number,
                               std::span<const InputSpec> inputs) {
  BoundSample bound{sample.file};
  for (const InputSpec &input : inputs) {
    Result<const Array *> found =
        findArray(sample, number, input, inputs.size());
    TUNE_TRY(found);
    const Array &array = **found;
    if (Status status = checkConvertible(array.header.type, input.type);
        !status)
      return sample.file->locate(array, status.error());
    Result<rt::Shape> shape = findOneSample(array.header.shape, input);
    if (!shape)
      return sample.file->locate(array, shape.error());
    bound.arrays.push_back(&array);
    bound.shapes.push_back(std::move(*shape));
  }
  // Some models have an input of that name.
  if (auto labels = sample.arrays.find(labelsName);
      labels != sample.arrays.end() &&
      std::ranges::count(bound.arrays, labels->second) == 0)
    bound.labels = labels->second;
  return bound;
}

class RaggedReader final : public SampleReader {
public:
  explicit RaggedReader(std::vector<BoundSample> samples,
                        std::span<const InputSpec> inputs)
      : samples(std::move(samples)), inputs(inputs.begin(), inputs.end()) {}

  int64_t count() const override { return std::ssize(samples); }

  std::vector<rt::Shape> shapes(int64_t sample) const override {
    return samples[sample].shapes;
  }

  Status read(int64_t number, std::span<void *const> buffers) override {
    if (number < 0 || number >= count())
      return makeError("there is no sample ", number, ", only ", count(),
                       " samples");
    const BoundSample &sample = samples[number];
    for (size_t i = 0; i < inputs.size(); ++i)
      TUNE_TRY(load(sample, *sample.arrays[i], inputs[i].type, buffers[i]));
    return {};
  }

  std::string origin(int64_t sample) const override {
    bool isOwn = samples.front().file != samples.back().file;
    return isOwn ? samples[sample].file->name() : "";
  }

  bool hasLabels() const override { return samples.front().labels != nullptr; }

  Result<std::vector<int64_t>> readLabels() override {
    std::vector<int64_t> labels(samples.size());
    bool shared = samples.front().labels == samples.back().labels;
    int64_t each = shared ? count() : 1;
    for (int64_t i = 0; i < count(); i += each) {
      const BoundSample &sample = samples[i];
      if (!sample.labels)
        return sample.file->locate(makeError("sample ", i, " has no label"));
      const NpyHeader &header = sample.labels->header;
      if (header.type.kind == StoredType::Kind::Unsupported ||
          rt::elementCount(header.shape) != each)
        return sample.file->locate(
            *sample.labels, makeError("is ", rt::formatShape(header.shape), " ",
                                      header.type.name,
                                      ", expected one class number a sample"));
      TUNE_TRY(load(sample, *sample.labels, rt::ElementType::I64, &labels[i]));
    }
    return labels;
  }

private:
  Status load(const BoundSample &sample, const Array &array,
              rt::ElementType type, void *result) {
    if (openFile != sample.file.get())
      archive.reset();
    openFile = sample.file.get();
    Result<ArrayReader> reader =
        sample.file->read(array, array.size(), &archive);
    TUNE_TRY(reader);
    if (Status status = reader->read(0, type, result); !status)
      return sample.file->locate(array, status.error());
    return {};
  }

  std::vector<BoundSample> samples;
  std::vector<InputSpec> inputs;
  /// Opening an archive takes as long as it has members.
  const NumpyFile *openFile = nullptr;
  std::optional<ZipArchive> archive;
};

class RaggedSource final : public SampleSource {
public:
  RaggedSource(std::string path, std::vector<Sample> samples,
               std::shared_ptr<const NumpyFile> whole)
      : path(std::move(path)), samples(std::move(samples)),
        whole(std::move(whole)) {}

  std::vector<StoredArray>
  arrays(std::span<const InputSpec> inputs) const override {
    std::vector<StoredArray> result;
    for (const auto &[name, first] : samples.front().arrays) {
      rt::Shape shape = first->header.shape;
      for (const Sample &sample : samples)
        if (auto found = sample.arrays.find(name); found != sample.arrays.end())
          widen(shape, found->second->header.shape);
      shape.insert(shape.begin(), std::ssize(samples));
      result.push_back({name, first->header.type.name, std::move(shape)});
    }
    return result;
  }

  bool isRagged() const override { return true; }

  Result<std::unique_ptr<SampleReader>>
  createReader(std::span<const InputSpec> inputs) const override {
    if (inputs.empty())
      return makeError("'", path, "': the model has no input to take samples");
    // The numbers can also be part of the inputs' own names.
    if (whole && std::ranges::any_of(inputs, [&](const InputSpec &input) {
          return splitNumber(input.name) && whole->find(input.name);
        }))
      return createNumpySource(whole)->createReader(inputs);
    std::vector<BoundSample> bound;
    for (const Sample &sample : samples) {
      Result<BoundSample> next = bindSample(sample, bound.size(), inputs);
      TUNE_TRY(next);
      bound.push_back(std::move(*next));
    }
    return {std::make_unique<RaggedReader>(std::move(bound), inputs)};
  }

private:
  std::string path;
  std::vector<Sample> samples;
  /// The file that holds all samples, if one does.
  std::shared_ptr<const NumpyFile> whole;
};

} // namespace

std::unique_ptr<SampleSource>
createFolderSource(const std::string &folder,
                   std::span<const std::shared_ptr<const NumpyFile>> files) {
  std::vector<Sample> samples;
  for (const std::shared_ptr<const NumpyFile> &file : files) {
    samples.push_back({file});
    for (const Array &array : file->arrays())
      samples.back().arrays[array.name] = &array;
  }
  return std::make_unique<RaggedSource>(folder, std::move(samples), nullptr);
}

Result<std::unique_ptr<SampleSource>>
createNumberedSource(const std::string &path,
                     const std::shared_ptr<const NumpyFile> &file) {
  std::vector<const Array *> shared;
  for (const Array &array : file->arrays()) {
    if (splitNumber(array.name))
      continue;
    if (array.name != labelsName && array.size() != 1)
      return std::unique_ptr<SampleSource>();
    shared.push_back(&array);
  }

  std::map<size_t, Sample> numbered;
  for (const Array &array : file->arrays())
    if (auto parts = splitNumber(array.name))
      if (!numbered[parts->second].arrays.emplace(parts->first, &array).second)
        return file->locate(array, makeError("repeats sample ", parts->second));
  if (numbered.empty())
    return std::unique_ptr<SampleSource>();
  std::vector<Sample> samples;
  for (auto &[number, sample] : numbered) {
    if (number != samples.size())
      return file->locate(makeError("has arrays for sample ", number,
                                    ", but none for sample ", samples.size()));
    sample.file = file;
    for (const Array *array : shared)
      sample.arrays.emplace(array->name, array);
    samples.push_back(std::move(sample));
  }
  return {std::make_unique<RaggedSource>(path, std::move(samples), file)};
}

} // namespace tune::data
