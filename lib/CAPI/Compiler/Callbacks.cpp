//===- Callbacks.cpp - Samples and metrics that the caller computes -------===//

#include "Environment.h"
#include "tune/Data/Batches.h"
#include "tune/Data/NpzWriter.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

using namespace tune;
using namespace tune::capi;

struct tune_samples {
  std::string name;
  data::BatchList batches;
};

namespace {

using TypePair = std::pair<tune_element_type, rt::ElementType>;

/// Those that a tune_array may have.
constexpr TypePair arrayTypes[] = {{TUNE_TYPE_F32, rt::ElementType::F32},
                                   {TUNE_TYPE_F64, rt::ElementType::F64},
                                   {TUNE_TYPE_U8, rt::ElementType::U8},
                                   {TUNE_TYPE_I8, rt::ElementType::I8},
                                   {TUNE_TYPE_I16, rt::ElementType::I16},
                                   {TUNE_TYPE_I32, rt::ElementType::I32},
                                   {TUNE_TYPE_I64, rt::ElementType::I64},
                                   {TUNE_TYPE_BOOL, rt::ElementType::Bool},
                                   {TUNE_TYPE_F16, rt::ElementType::F16}};

Result<data::ArraySpec> describe(const tune_array &array) {
  if (!array.name)
    return makeError("an array's name is null");
  const auto *type =
      std::ranges::find(arrayTypes, array.type, &TypePair::first);
  if (type == std::end(arrayTypes))
    return makeError("array '", array.name, "' has a type that NumPy lacks");
  if (array.shape.rank != 0 && !array.shape.sizes)
    return makeError("the sizes of array '", array.name, "' are null");
  rt::Shape shape(array.shape.sizes, array.shape.sizes + array.shape.rank);
  if (!shape.empty() && (shape.front() < 1 || std::ranges::min(shape) < 0))
    return makeError("array '", array.name, "' has shape ",
                     rt::formatShape(shape), ", expected at least one sample");
  if (!array.data)
    return makeError("the data of array '", array.name, "' is null");
  return data::ArraySpec{array.name, type->second, std::move(shape)};
}

tune_error *saveBatch(const std::string &path, int64_t number,
                      std::span<const tune_array> arrays) {
  std::vector<data::ArraySpec> specs;
  for (const tune_array &array : arrays) {
    Result<data::ArraySpec> spec = describe(array);
    if (!spec)
      return wrongUsage("batch ", number, ": ", spec.error().message);
    specs.push_back(std::move(*spec));
  }
  Result<data::NpzWriter> writer = data::NpzWriter::create(path, specs);
  TUNE_CHECK(TUNE_ERROR_BAD_INPUT, writer);
  for (size_t i = 0; i < arrays.size(); ++i)
    TUNE_CHECK(TUNE_ERROR_BAD_INPUT,
               writer->append(i, arrays[i].data,
                              rt::elementCount(specs[i].shape) *
                                  rt::elementSize(specs[i].type)));
  TUNE_CHECK(TUNE_ERROR_BAD_INPUT, writer->commit());
  return nullptr;
}

tune_error *saveBatches(const std::filesystem::path &folder,
                        Callback<tune_batch_callback> next) {
  for (int64_t number = 0;; ++number) {
    const tune_array *arrays = nullptr;
    size_t count = 0;
    if (next.function(next.user, &arrays, &count) != 0)
      return wrap(TUNE_ERROR_CANCELLED, Error{"cancelled"});
    if (count == 0)
      return number > 0 ? nullptr
                        : wrap(TUNE_ERROR_BAD_INPUT,
                               makeError("'", folder.string(),
                                         "': there are no samples"));
    TUNE_NEED(arrays);
    TUNE_PASS_ON(saveBatch(folder / concat(number, data::batchSuffix), number,
                           {arrays, count}));
  }
}

Result<double> score(Callback<tune_metric_callback> metric,
                     std::span<const tuning::ScoredSample *const> samples) {
  std::vector<int64_t> numbers;
  std::vector<tune_array> arrays;
  for (const tuning::ScoredSample *sample : samples) {
    numbers.push_back(sample->number);
    for (const tuning::ScoredSample::Output &output : sample->outputs)
      arrays.push_back(
          {output.name.c_str(),
           std::ranges::find(arrayTypes, output.type, &TypePair::second)->first,
           {output.shape.data(), output.shape.size()},
           output.bytes.data()});
  }
  double value = NAN;
  if (metric.function(metric.user, numbers.data(), numbers.size(),
                      arrays.data(), samples.front()->outputs.size(),
                      &value) != 0)
    return makeError("its callback failed");
  return value;
}

} // namespace

tune_error *tune_samples_save(const char *folder, tune_batch_callback callback,
                              void *user) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(folder);
    TUNE_NEED(callback);
    std::error_code error;
    if (!std::filesystem::create_directory(folder, error))
      return wrap(TUNE_ERROR_BAD_INPUT,
                  makeError("cannot make the folder '", folder,
                            "': ", error ? error.message() : "it exists"));
    tune_error *failure =
        guard([&] { return saveBatches(folder, {callback, user}); });
    if (failure)
      std::filesystem::remove_all(folder, error);
    return failure;
  });
}

tune_error *tune_samples_create(const char *name, tune_samples **samples) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(name);
    TUNE_NEED(samples);
    *samples = new tune_samples{name};
    return nullptr;
  });
}

tune_error *tune_samples_add(tune_samples *samples, const char *name,
                             const tune_array *arrays, size_t count,
                             tune_storage storage) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(samples);
    TUNE_NEED(name);
    TUNE_NEED(arrays);
    if (count == 0)
      return wrongUsage("'", name, "' has no arrays");
    std::vector<data::BatchList::Array> given;
    for (const tune_array &array : std::span(arrays, count)) {
      Result<data::ArraySpec> spec = describe(array);
      if (!spec)
        return wrongUsage("'", name, "': ", spec.error().message);
      given.push_back({std::move(*spec), array.data});
    }
    TUNE_CHECK(
        TUNE_ERROR_BAD_INPUT,
        samples->batches.add(name, given, storage == TUNE_STORAGE_BORROW));
    return nullptr;
  });
}

tune_error *tune_samples_read(const tune_samples *samples, size_t batch,
                              size_t array, void *data, size_t bytes) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(samples);
    TUNE_NEED(data);
    TUNE_CHECK(TUNE_ERROR_WRONG_USAGE,
               samples->batches.read(batch, array,
                                     {static_cast<char *>(data), bytes}));
    return nullptr;
  });
}

void tune_samples_free(tune_samples *samples) { delete samples; }

tune_error *tune_options_add_samples(tune_options *options, const char *name,
                                     const tune_samples *samples) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(samples);
    Result<data::Samples> object = samples->batches.getSamples(samples->name);
    TUNE_CHECK(TUNE_ERROR_BAD_INPUT, object);
    return addObject(options, name, std::move(*object));
  });
}

tune_error *tune_options_set_metric(tune_options *options, const char *name,
                                    tune_metric_limit kind, double limit,
                                    tune_metric_callback callback, void *user) {
  return guard([&]() -> tune_error * {
    TUNE_NEED(options);
    TUNE_NEED(name);
    TUNE_NEED(callback);
    if (kind != TUNE_METRIC_MAX_DROP && kind != TUNE_METRIC_MAX_RISE)
      return wrongUsage("the kind of limit is unknown");
    if (!std::isfinite(limit) || limit < 0)
      return wrongUsage("the metric's limit is ", limit,
                        ", expected a number from 0 up");
    options->metric = std::make_shared<tuning::Metric>(
        tuning::MetricLimit{name, limit, kind == TUNE_METRIC_MAX_RISE},
        std::bind_front(score, Callback<tune_metric_callback>{callback, user}));
    return nullptr;
  });
}
