//===- Hdf5Source.cpp - Samples from ONE's HDF5 files ---------------------===//
//
// Dataset /value/R/I holds input I of record R. If /value has the attribute
// `rawData`, datasets are bytes, and only their size is checked.
//
//===----------------------------------------------------------------------===//

#include "Hdf5File.h"
#include "NpyHeader.h"
#include "RawInputs.h"
#include "SampleLayout.h"
#include "Sources.h"
#include "Text.h"
#include "tune/Support/Suggest.h"

#include <algorithm>

namespace tune::data {
namespace {

using Dataset = Hdf5File::Dataset;

/// The types and shapes of a record's datasets, which most records share.
struct Form {
  int64_t firstRecord;
  std::vector<Dataset> datasets;
};

std::string datasetName(int64_t record, size_t input) {
  return concat("/value/", record, "/", input);
}

struct Records {
  std::string path;
  std::unique_ptr<Hdf5File> file;
  bool isRaw = false;
  std::vector<Form> forms;
  std::vector<uint32_t> formOfRecord;

  Error locate(const std::string &object, const Error &cause) const {
    return makeError("'", path, "', ", object, ": ", cause.message);
  }

  /// The size of a group whose members must be 0, 1, and so on.
  Result<int64_t> countMembers(const std::string &group,
                               const char *member) const {
    Result<std::vector<std::string>> names = file->list(group);
    if (!names)
      return locate(group, names.error());
    if (names->empty())
      return locate(group, makeError("holds no ", member, "s"));
    std::ranges::sort(*names);
    for (size_t i = 0; i < names->size(); ++i)
      if (!std::ranges::binary_search(*names, concat(i)))
        return locate(group, makeError("has no ", member, " '", i, "', ",
                                       "expected numbers from 0 with no gap; ",
                                       "it holds ", quoteNames(*names)));
    return std::ssize(*names);
  }

  Status scan() {
    Result<std::vector<std::string>> top = file->list("/");
    if (!top)
      return locate("/", top.error());
    if (std::ranges::count(*top, "value") == 0)
      return makeError("'", path, "': has no group 'value', expected datasets ",
                       "/value/RECORD/INPUT; it holds ", quoteNames(*top));
    isRaw = file->hasAttribute("/value", "rawData");
    Result<int64_t> count = countMembers("/value", "record");
    TUNE_TRY(count);
    std::map<std::string, uint32_t> known;
    for (int64_t record = 0; record < *count; ++record) {
      Result<int64_t> inputs = countMembers(concat("/value/", record), "input");
      TUNE_TRY(inputs);
      Form form{record};
      std::string key;
      for (int64_t input = 0; input < *inputs; ++input) {
        Result<Dataset> dataset = file->describe(datasetName(record, input));
        if (!dataset)
          return locate(datasetName(record, input), dataset.error());
        key += concat(dataset->type.name, " ", dataset->type.size, " ",
                      rt::formatShape(dataset->shape), ";");
        form.datasets.push_back(std::move(*dataset));
      }
      auto [place, isNew] = known.emplace(key, forms.size());
      if (isNew)
        forms.push_back(std::move(form));
      formOfRecord.push_back(place->second);
    }
    return {};
  }

  /// The shape that an input takes from a dataset.
  Result<rt::Shape> bind(const Dataset &dataset, const InputSpec &input) const {
    if (!isRaw) {
      TUNE_TRY(checkConvertible(dataset.type, input.type));
      return findOneSample(dataset.shape, input);
    }
    std::optional<int64_t> bytes = arrayBytes(dataset.shape, dataset.type.size);
    if (dataset.type.size == 0 || !bytes)
      return makeError("has type ", dataset.type.name, ", expected bytes");
    TUNE_TRY(checkRawSize(*bytes, {&input, 1}));
    return input.shape;
  }
};

class Hdf5Reader final : public SampleReader {
public:
  Hdf5Reader(std::shared_ptr<const Records> records,
             std::span<const InputSpec> inputs,
             std::vector<std::vector<rt::Shape>> shapesOfForm)
      : records(std::move(records)), inputs(inputs.begin(), inputs.end()),
        shapesOfForm(std::move(shapesOfForm)) {}

  int64_t count() const override { return std::ssize(records->formOfRecord); }
  std::vector<rt::Shape> shapes(int64_t sample) const override {
    return shapesOfForm[records->formOfRecord[sample]];
  }

  Status read(int64_t sample, std::span<void *const> buffers) override {
    TUNE_TRY(checkSampleNumber(records->path, sample, count()));
    const Form &form = records->forms[records->formOfRecord[sample]];
    for (size_t i = 0; i < inputs.size(); ++i) {
      std::string name = datasetName(sample, i);
      if (Status status = load(name, form.datasets[i], inputs[i], buffers[i]);
          !status)
        return records->locate(name, status.error());
    }
    return {};
  }

private:
  Status load(const std::string &name, const Dataset &dataset,
              const InputSpec &input, void *buffer) {
    size_t bytes = rt::elementCount(dataset.shape) * dataset.type.size;
    if (records->isRaw) {
      TUNE_TRY(records->file->read(name, {static_cast<char *>(buffer), bytes}));
      return checkRawValues(input, buffer);
    }
    stored.resize(bytes);
    TUNE_TRY(records->file->read(name, stored));
    return convertElements(dataset.type, stored, input.type, buffer);
  }

  std::shared_ptr<const Records> records;
  std::vector<InputSpec> inputs;
  std::vector<std::vector<rt::Shape>> shapesOfForm;
  std::vector<char> stored;
};

class Hdf5Source final : public SampleSource {
public:
  explicit Hdf5Source(std::shared_ptr<const Records> records)
      : records(std::move(records)) {}

  std::vector<StoredArray>
  arrays(std::span<const InputSpec> inputs) const override {
    std::vector<StoredArray> result;
    const std::vector<Dataset> &first = records->forms.front().datasets;
    if (records->isRaw || first.size() != inputs.size())
      return result;
    for (size_t i = 0; i < inputs.size(); ++i) {
      auto shapeIn = [&](const std::vector<Dataset> &datasets) {
        Result<rt::Shape> bound = findOneSample(datasets[i].shape, inputs[i]);
        return bound ? *bound : datasets[i].shape;
      };
      rt::Shape shape = shapeIn(first);
      for (const Form &form : records->forms)
        if (i < form.datasets.size())
          widen(shape, shapeIn(form.datasets));
      shape.insert(shape.begin(), std::ssize(records->formOfRecord));
      result.push_back({inputs[i].name, first[i].type.name, std::move(shape)});
    }
    return result;
  }

  bool isRagged() const override {
    return !records->isRaw &&
           std::ranges::any_of(records->forms, [&](const Form &form) {
             return !std::ranges::equal(form.datasets,
                                        records->forms.front().datasets, {},
                                        &Dataset::shape, &Dataset::shape);
           });
  }

  Result<std::unique_ptr<SampleReader>>
  createReader(std::span<const InputSpec> inputs) const override {
    if (records->isRaw)
      TUNE_TRY(requireFixed(records->path, inputs));
    std::vector<std::vector<rt::Shape>> shapes;
    for (const Form &form : records->forms) {
      if (form.datasets.size() != inputs.size())
        return records->locate(concat("/value/", form.firstRecord),
                               makeError("has ", form.datasets.size(),
                                         " inputs, but the model has ",
                                         inputs.size()));
      shapes.emplace_back();
      for (size_t i = 0; i < inputs.size(); ++i) {
        Result<rt::Shape> shape = records->bind(form.datasets[i], inputs[i]);
        if (!shape)
          return records->locate(datasetName(form.firstRecord, i),
                                 shape.error());
        shapes.back().push_back(std::move(*shape));
      }
    }
    return {std::make_unique<Hdf5Reader>(records, inputs, std::move(shapes))};
  }

private:
  std::shared_ptr<const Records> records;
};

} // namespace

Result<std::unique_ptr<SampleSource>> openHdf5(const std::string &path) {
  Result<std::unique_ptr<Hdf5File>> file = Hdf5File::open(path);
  if (!file)
    return makeError("'", path, "': ", file.error().message);
  auto records = std::make_shared<Records>(Records{path, std::move(*file)});
  TUNE_TRY(records->scan());
  return {std::make_unique<Hdf5Source>(std::move(records))};
}

} // namespace tune::data
