//===- NumpySource.cpp - Samples from NumPy arrays ------------------------===//

#include "NumpyFile.h"
#include "SampleLayout.h"
#include "tune/Support/Suggest.h"

#include <algorithm>
#include <cassert>

namespace tune::data {
namespace {

using Array = NumpyFile::Array;

/// An input and the array that feeds it.
struct Binding {
  const Array *array;
  rt::ElementType type;
  SampleLayout layout;

  /// A lone number, such as a sample rate, may be saved once for all samples.
  bool isShared() const { return array->size() == 1 && layout.lacking == 0; }
};

/// The one that says how many samples there are.
const Binding &findLeader(std::span<const Binding> bindings) {
  auto found = std::ranges::find(bindings, false, &Binding::isShared);
  return found == bindings.end() ? bindings.front() : *found;
}

class NumpyReader final : public SampleReader {
public:
  NumpyReader(std::shared_ptr<const NumpyFile> file,
              std::span<const InputSpec> inputs, std::vector<Binding> bindings,
              std::vector<ArrayReader> readers)
      : file(std::move(file)), inputs(inputs.begin(), inputs.end()),
        bindings(std::move(bindings)), readers(std::move(readers)),
        labels(this->file->find(labelsName)) {
    // Some models have an input of that name.
    if (std::ranges::count(this->bindings, labels, &Binding::array) != 0)
      labels = nullptr;
  }

  int64_t count() const override { return findLeader(bindings).layout.count; }

  std::vector<rt::Shape> shapes(int64_t sample) const override {
    std::vector<rt::Shape> result;
    result.reserve(bindings.size());
    for (const Binding &binding : bindings)
      result.push_back(binding.layout.shapeOf(sample));
    return result;
  }

  Status read(int64_t sample, std::span<void *const> buffers) override {
    assert(buffers.size() == readers.size());
    if (sample < 0 || sample >= count())
      return file->locate(
          makeError("has no sample ", sample, ", only ", count(), " samples"));
    for (size_t i = 0; i < readers.size(); ++i)
      if (Status status = readers[i].read(bindings[i].isShared() ? 0 : sample,
                                          bindings[i].type, buffers[i]);
          !status)
        return file->locate(
            *bindings[i].array,
            makeError("sample ", sample, ": ", status.error().message));
    return {};
  }

  bool hasLabels() const override { return labels != nullptr; }

  Result<std::vector<int64_t>> readLabels() override {
    if (!labels)
      return file->locate(makeError("has no array '", labelsName, "'"));
    if (Status status = checkLabels(); !status)
      return file->locate(*labels, status.error());
    Result<ArrayReader> reader = file->read(*labels, labels->size());
    TUNE_TRY(reader);
    std::vector<int64_t> values(labels->size());
    if (Status status = reader->read(0, rt::ElementType::I64, values.data());
        !status)
      return file->locate(*labels, status.error());
    return fillLabels(std::move(values), *this, inputs);
  }

private:
  Status checkLabels() const {
    const NpyHeader &header = labels->header;
    if (header.type.kind == StoredType::Kind::Unsupported)
      return makeError("has type ", header.type.name,
                       ", expected class numbers");
    // The first axis of an input is not always a batch, so one label for each
    // sample is right as well.
    if (int64_t items = countItems(*this, inputs);
        labels->size() != items && labels->size() != count())
      return makeError("has shape ", rt::formatShape(header.shape),
                       ", expected ", items, " class numbers");
    return {};
  }

  std::shared_ptr<const NumpyFile> file;
  std::vector<InputSpec> inputs;
  std::vector<Binding> bindings;
  std::vector<ArrayReader> readers;
  const Array *labels;
};

class NumpySource final : public SampleSource {
public:
  explicit NumpySource(std::shared_ptr<const NumpyFile> file)
      : file(std::move(file)) {}

  std::vector<StoredArray>
  arrays(std::span<const InputSpec> inputs) const override {
    std::vector<StoredArray> result;
    for (const Array &array : file->arrays())
      result.push_back(
          {array.name, array.header.type.name, array.header.shape});
    // An array that cannot be cut along its first axis is one sample.
    for (const InputSpec &input : inputs) {
      Result<const Array *> array = findArray(input, inputs.size());
      if (!array || input.hasBatchAxis)
        continue;
      rt::Shape &shape = result[*array - file->arrays().data()].shape;
      if (shape.size() == input.shape.size())
        shape.insert(shape.begin(), 1);
    }
    return result;
  }

  Result<std::unique_ptr<SampleReader>>
  createReader(std::span<const InputSpec> inputs) const override {
    if (inputs.empty())
      return file->locate(makeError("the model has no input to take samples"));
    Result<std::vector<Binding>> bindings = bind(inputs);
    TUNE_TRY(bindings);
    std::vector<ArrayReader> readers;
    for (const Binding &binding : *bindings) {
      Result<ArrayReader> reader =
          file->read(*binding.array, rt::elementCount(binding.layout.shape));
      TUNE_TRY(reader);
      readers.push_back(std::move(*reader));
    }
    return {std::make_unique<NumpyReader>(file, inputs, std::move(*bindings),
                                          std::move(readers))};
  }

private:
  Result<const Array *> findArray(const InputSpec &input,
                                  size_t inputCount) const {
    if (inputCount > 1 && !file->arrays().front().member)
      return makeError("holds one array, but the model has ", inputCount,
                       " inputs; use an .npz file");
    if (const Array *array = file->find(input.name))
      return array;
    std::vector<std::string> names;
    for (const Array &array : file->arrays())
      names.push_back(array.name);
    std::vector<std::string> others = names;
    std::erase(others, labelsName);
    if (inputCount == 1 && others.size() == 1)
      return file->find(others.front());
    return makeError("has no array for input '", input.name, "'; it holds ",
                     quoteNames(names));
  }

  Result<Binding> bind(const InputSpec &input, size_t inputCount) const {
    Result<const Array *> found = findArray(input, inputCount);
    if (!found)
      return file->locate(found.error());
    const Array &array = **found;
    if (Status status = checkConvertible(array.header.type, input.type);
        !status)
      return file->locate(array, status.error());
    Result<SampleLayout> layout = findSamples(array.header.shape, input);
    if (!layout)
      return file->locate(array, layout.error());
    return Binding{&array, input.type, std::move(*layout)};
  }

  Result<std::vector<Binding>> bind(std::span<const InputSpec> inputs) const {
    std::vector<Binding> bindings;
    for (const InputSpec &input : inputs) {
      Result<Binding> next = bind(input, inputs.size());
      TUNE_TRY(next);
      bindings.push_back(*next);
    }
    const Binding &first = findLeader(bindings);
    for (const Binding &other : bindings) {
      if (other.isShared())
        continue;
      auto [found, expected] =
          std::pair(other.layout.count, first.layout.count);
      // Batches of one size must end alike too.
      if (const rt::Shape &shape = other.layout.shape;
          other.layout.lacking != first.layout.lacking && !shape.empty() &&
          !first.layout.shape.empty() && shape[0] == first.layout.shape[0]) {
        found = found * shape[0] - other.layout.lacking;
        expected = expected * shape[0] - first.layout.lacking;
      }
      if (found != expected)
        return file->locate(*other.array,
                            makeError("has ", found, " samples, but array '",
                                      first.array->name, "' has ", expected));
    }
    return bindings;
  }

  std::shared_ptr<const NumpyFile> file;
};

} // namespace

std::unique_ptr<SampleSource>
createNumpySource(std::shared_ptr<const NumpyFile> file) {
  return std::make_unique<NumpySource>(std::move(file));
}

} // namespace tune::data
