//===- SampleSource.cpp - Recognising the kind of DATA --------------------===//

#include "tune/Data/SampleSource.h"

#include "BatchSource.h"
#include "ClassLabels.h"
#include "Images/Image.h"
#include "NpyHeader.h"
#include "SampleLayout.h"
#include "Sources.h"
#include "Text.h"
#include "tune/Data/Batches.h"
#include "tune/Support/InputLog.h"

#include <algorithm>
#include <filesystem>

namespace tune::data {
namespace {

Result<DataFormat> detectFormat(const std::string &path,
                                const std::string &start) {
  if ((start.starts_with("PK") && !startsAsText(start)) ||
      start.starts_with(npyMagic))
    return DataFormat::Numpy;
  if (isJpeg(start) || isPng(start))
    return DataFormat::Images;
  if (startsAsText(start))
    return kindOfFile(path) == FileKind::Table ? DataFormat::Table
                                               : DataFormat::List;
  if (isHdf5(path))
    return DataFormat::Hdf5;
  return makeError("'", path, "': has an unknown format, expected an .npz or ",
                   ".npy file, HDF5, an image, or a list or table of files; "
                   "give raw records as a directory or in a list");
}

Result<Opened> whole(Result<std::unique_ptr<SampleSource>> source) {
  TUNE_TRY(source);
  return Opened{std::move(*source)};
}

Result<Opened> openFile(const std::string &path, const Settings &settings) {
  Result<std::string> start = readStart(path);
  TUNE_TRY(start);
  if (start->empty())
    return makeError("'", path, "': is empty, expected samples");
  Result<DataFormat> format = settings.format == DataFormat::Detect
                                  ? detectFormat(path, *start)
                                  : settings.format;
  TUNE_TRY(format);
  switch (*format) {
  case DataFormat::Numpy:
    return whole(openNumpy(path));
  case DataFormat::Hdf5:
    return whole(openHdf5(path));
  case DataFormat::List:
    return openList(path, settings);
  case DataFormat::Table:
    return openTable(path, settings);
  case DataFormat::Images:
    return Opened{createImageSource(path, {path}, settings.images), {path}};
  case DataFormat::Directory:
  case DataFormat::Detect:
    break;
  }
  return makeError("'", path, "': is a file, but its format is given as 'dir'");
}

Status checkGivesNone(const SampleSource &source,
                      const std::vector<std::string> &fixedInputs,
                      const std::string &path) {
  if (fixedInputs.empty())
    return {};
  for (const StoredArray &array : source.arrays({}))
    if (std::ranges::count(fixedInputs, array.name) != 0)
      return makeError("'", path, "': has an array for input '", array.name,
                       "', but the model was compiled with that input's "
                       "default value or --input-value; leave the array out, "
                       "or compile with "
                       "--input-shape ",
                       array.name, "=SHAPE");
  return {};
}

} // namespace

std::string SampleReader::describe(int64_t sample) const {
  std::string file = origin(sample);
  return concat("sample ", sample, file.empty() ? "" : " ('" + file + "')");
}

Result<std::vector<int64_t>> SampleReader::readLabels() {
  return makeError("the samples have no labels");
}

Result<Opened> openFiles(const std::string &path, Paths files,
                         const Settings &settings) {
  // A raw file's name may be anything.
  auto readAs = [](const std::string &file) {
    FileKind kind = kindOfFile(file);
    if (kind == FileKind::OtherImage)
      return FileKind::Image;
    return kind == FileKind::Numpy || kind == FileKind::Image ? kind
                                                              : FileKind::Raw;
  };
  FileKind kind = readAs(files.front());
  const bool areBatches = files.front().ends_with(batchSuffix);
  for (const std::string &file : files)
    if (readAs(file) != kind || file.ends_with(batchSuffix) != areBatches)
      return makeError("'", path, "': lists both '", files.front(), "' and '",
                       file, "', expected files of one kind");
  if (areBatches)
    return whole(openBatches(files));
  if (kind == FileKind::Image)
    return Opened{createImageSource(path, files, settings.images), files};
  std::vector<Paths> records;
  for (const std::string &file : files)
    records.push_back({file});
  auto source = kind == FileKind::Numpy ? openNumpyFiles(path, files)
                                        : openRaw(path, records);
  TUNE_TRY(source);
  return Opened{std::move(*source), std::move(files)};
}

Result<std::unique_ptr<SampleSource>> openSamples(const std::string &path,
                                                  const ReadOptions &options) {
  Result<Settings> settings = parseSettings(options, path);
  TUNE_TRY(settings);
  if (path == randomData) {
    if (!settings->labels.empty())
      return makeError("--labels does not apply to random samples");
    return createRandomSource(settings->randomCount, settings->randomSeed);
  }
  std::error_code missing;
  Result<Opened> opened = std::filesystem::is_directory(path, missing)
                              ? openFolder(path, *settings)
                              : openFile(path, *settings);
  TUNE_TRY(opened);
  // Images are not opened until their turn comes.
  for (const std::string &file : opened->files)
    TUNE_TRY(InputLog::note(file));
  TUNE_TRY(checkGivesNone(*opened->source, options.fixedInputs, path));
  if (settings->labels.empty())
    return std::move(opened->source);
  Result<ClassLabels> labels =
      readLabelFile(settings->labels, opened->files, settings->classOrder);
  TUNE_TRY(labels);
  return withLabels(std::move(opened->source), std::move(labels));
}

Result<std::shared_ptr<const SampleSource>>
Samples::open(const ReadOptions &options) const {
  if (given) {
    Result<Settings> settings = parseSettings(options, name());
    TUNE_TRY(settings);
    if (!settings->labels.empty())
      return makeError(
          "--labels does not apply to '", name(),
          "', whose samples have no files; give an array 'labels'");
    TUNE_TRY(checkGivesNone(*given, options.fixedInputs, name()));
    return given;
  }
  std::scoped_lock lock(state->mutex);
  if (state->source && options.values == state->options.values &&
      options.validation == state->options.validation) {
    TUNE_TRY(checkGivesNone(*state->source, options.fixedInputs, name()));
    return state->source;
  }
  auto source = openSamples(name(), options);
  TUNE_TRY(source);
  state->options = options;
  return state->source = std::move(*source);
}

} // namespace tune::data
