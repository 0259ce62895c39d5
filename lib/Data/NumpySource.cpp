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
};

class NumpyReader final : public SampleReader {
public:
  NumpyReader(std::shared_ptr<const NumpyFile> file,
              std::vector<Binding> bindings, std::vector<ArrayReader> readers)
      : file(std::move(file)), bindings(std::move(bindings)),
        readers(std::move(readers)), labels(this->file->find(labelsName)) {
    // Some models have an input of that name.
    if (std::ranges::count(this->bindings, labels, &Binding::array) != 0)
      labels = nullptr;
  }

  int64_t count() const override { return bindings.front().layout.count; }

  std::vector<rt::Shape> shapes(int64_t sample) const override {
    std::vector<rt::Shape> result;
    result.reserve(bindings.size());
    for (const Binding &binding : bindings)
      result.push_back(binding.layout.shape);
    return result;
  }

  Status read(int64_t sample, std::span<void *const> buffers) override {
    assert(buffers.size() == readers.size());
    if (sample < 0 || sample >= count())
      return file->locate(
          makeError("has no sample ", sample, ", only ", count(), " samples"));
    for (size_t i = 0; i < readers.size(); ++i)
      if (Status status = readers[i].read(sample, bindings[i].type, buffers[i]);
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
    Result<ArrayReader> reader = file->read(*labels, 1);
    TUNE_TRY(reader);
    std::vector<int64_t> values(labelCount());
    if (Status status = reader->read(0, rt::ElementType::I64, values.data());
        !status)
      return file->locate(*labels, status.error());
    return values;
  }

private:
  /// The first axis of an input is not always a batch, so one label for each
  /// sample is right as well.
  int64_t labelCount() const {
    const rt::Shape &shape = bindings.front().layout.shape;
    if (shape.size() < 2 || rt::elementCount(labels->header.shape) == count())
      return count();
    return count() * shape.front();
  }

  Status checkLabels() const {
    const NpyHeader &header = labels->header;
    if (header.type.kind == StoredType::Kind::Unsupported)
      return makeError("has type ", header.type.name,
                       ", expected class numbers");
    if (rt::elementCount(header.shape) != labelCount())
      return makeError("has shape ", rt::formatShape(header.shape),
                       ", expected ", labelCount(), " class numbers");
    return {};
  }

  std::shared_ptr<const NumpyFile> file;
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
          file->read(*binding.array, binding.layout.count);
      TUNE_TRY(reader);
      readers.push_back(std::move(*reader));
    }
    return {std::make_unique<NumpyReader>(file, std::move(*bindings),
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
      const Binding &first = bindings.front();
      if (next->layout.count != first.layout.count)
        return file->locate(*next->array, makeError("has ", next->layout.count,
                                                    " samples, but array '",
                                                    first.array->name, "' has ",
                                                    first.layout.count));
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
