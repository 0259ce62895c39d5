//===- ReadOptions.cpp - The table of read options ------------------------===//

#include "tune/Data/ReadOptions.h"

#include "Settings.h"
#include "Text.h"
#include "tune/Data/SampleSource.h"
#include "tune/Support/Suggest.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

namespace tune::data {
namespace {

constexpr ReadOptionInfo table[] = {
#include "ReadOptionDefs.inc"
};

constexpr int64_t maxSide = 65535;

/// Each method leaves its result alone if the option is not set.
class Parser {
public:
  explicit Parser(const ReadOptions &options) : options(options) {}

  template <typename T>
  Status choose(const std::string &name, T &result,
                std::initializer_list<std::pair<const char *, T>> choices) {
    if (!select(name))
      return {};
    std::string expected;
    for (const auto &[word, value] : choices) {
      if (word == toLower(text)) {
        result = value;
        return {};
      }
      expected += concat(expected.empty() ? "" : ", ", word);
    }
    return refuse(choices.size() == 1 ? expected : "one of " + expected);
  }

  Status format(const std::string &name, DataFormat &result) {
    using enum DataFormat;
    return choose(name, result,
                  {{"numpy", Numpy},
                   {"h5", Hdf5},
                   {"hdf5", Hdf5},
                   {"list", List},
                   {"filelist", List},
                   {"dir", Directory},
                   {"directory", Directory},
                   {"images", Images},
                   {"table", Table}});
  }

  Status integer(const std::string &name, int64_t &result, int64_t min,
                 int64_t max) {
    if (!select(name))
      return {};
    std::optional<int64_t> value = parseInteger(text);
    if (!value || *value < min || *value > max)
      return refuse(concat(min, " to ", max));
    result = *value;
    return {};
  }

  /// N alone is a square.
  Status size(const std::string &name, std::optional<Size> &result) {
    if (!select(name))
      return {};
    std::string lower = toLower(text);
    std::vector<std::string_view> sides = split(lower, 'x');
    Size size{parseInteger(sides.front()).value_or(0),
              parseInteger(sides.back()).value_or(0)};
    if (sides.size() > 2 || std::min(size.height, size.width) < 1 ||
        std::max(size.height, size.width) > maxSide)
      return refuse(concat("N or HEIGHTxWIDTH, from 1 to ", maxSide));
    result = size;
    return {};
  }

  Status scale(const std::string &name, std::optional<double> &result) {
    if (!select(name))
      return {};
    std::vector<std::string_view> parts = split(text, '/');
    double value = parseReal(parts.front()).value_or(0);
    if (parts.size() > 1)
      value /= parseReal(parts.back()).value_or(INFINITY);
    if (parts.size() > 2 || !std::isnormal(value) || value < 0)
      return refuse("a positive number or a fraction such as 1/255");
    result = value;
    return {};
  }

  Status channels(const std::string &name, std::vector<double> &result,
                  bool positive) {
    if (!select(name))
      return {};
    std::vector<std::string_view> parts = split(text, ',');
    for (std::string_view part : parts)
      if (std::optional<double> value = parseReal(trim(part));
          value && (!positive || *value > 0))
        result.push_back(*value);
    if (result.size() != parts.size() ||
        (parts.size() != 1 && parts.size() != 3))
      return refuse(concat("one ", positive ? "positive " : "",
                           "number, or three with commas"));
    return {};
  }

private:
  bool select(const std::string &name) {
    option = name;
    text = options.get(name);
    return options.values.contains(name);
  }

  Error refuse(const std::string &expected) const {
    return makeError("--", option, " is '", text, "', expected ", expected);
  }

  const ReadOptions &options;
  std::string option;
  std::string text;
};

Status parseImageSettings(const ReadOptions &options, ImageSettings &images) {
  Parser parser(options);
  TUNE_TRY(
      parser.choose("image-preset", images.imagenet, {{"imagenet", true}}));
  TUNE_TRY(parser.size("image-resize", images.resize));
  images.shortSide = parseInteger(options.get("image-resize"));
  if (images.shortSide)
    images.resize.reset();
  TUNE_TRY(parser.size("image-crop", images.crop));
  TUNE_TRY(parser.choose(
      "image-filter", images.filter,
      {{"bilinear", Filter::Bilinear}, {"bicubic", Filter::Bicubic}}));
  TUNE_TRY(parser.scale("image-scale", images.scale));
  TUNE_TRY(parser.channels("image-mean", images.mean, /*positive=*/false));
  TUNE_TRY(parser.channels("image-std", images.deviation, /*positive=*/true));
  TUNE_TRY(parser.choose("image-channels", images.bgr,
                         {{"rgb", false}, {"bgr", true}}));
  TUNE_TRY(parser.choose(
      "image-layout", images.layout,
      {{"nchw", Layout::ChannelsFirst}, {"nhwc", Layout::ChannelsLast}}));
  if (options.values.contains("image-filter") && images.crop &&
      !images.imagenet && !images.shortSide && !images.resize)
    return makeError("--image-filter has no effect: with --image-crop alone, "
                     "nothing is resized");
  return {};
}

Status checkNames(const ReadOptions &options) {
  std::vector<std::string> known;
  for (const ReadOptionInfo &info : table)
    known.emplace_back(info.name);
  for (const auto &[name, value] : options.values)
    if (std::ranges::count(known, name) == 0)
      return makeError("unknown read option '", name, "'",
                       didYouMean(name, known));
  return {};
}

bool isSameData(const std::string &first, const std::string &second) {
  std::error_code missing;
  return first == second || std::filesystem::equivalent(first, second, missing);
}

} // namespace

std::span<const ReadOptionInfo> readOptionTable() { return table; }

Result<Settings> parseSettings(const ReadOptions &options,
                               const std::string &path) {
  TUNE_TRY(checkNames(options));
  Settings settings;
  Parser parser(options);
  TUNE_TRY(parseImageSettings(options, settings.images));
  TUNE_TRY(parser.choose(
      "class-order", settings.classOrder,
      {{"number", ClassOrder::Number}, {"text", ClassOrder::Text}}));
  TUNE_TRY(parser.integer("random-count", settings.randomCount, 1, 1000000));
  TUNE_TRY(parser.integer("random-seed", settings.randomSeed, 0, UINT32_MAX));
  DataFormat validationFormat = DataFormat::Detect;
  TUNE_TRY(parser.format("input-data-format", settings.format));
  TUNE_TRY(parser.format("validation-format", validationFormat));

  bool isSole = options.validation.empty();
  bool isValidation = !isSole && isSameData(path, options.validation);
  if (isValidation || (isSole && settings.format == DataFormat::Detect))
    settings.format = validationFormat;
  if (isSole || isValidation)
    settings.labels = options.get("labels");
  return settings;
}

std::string ReadOptions::get(const std::string &name) const {
  auto found = values.find(name);
  return found == values.end() ? "" : found->second;
}

void ReadOptions::assignRoles(const std::string &calibrationPath,
                              const std::string &validationPath) {
  bool matters = values.contains("labels") ||
                 values.contains("input-data-format") ||
                 values.contains("validation-format");
  if (matters && !calibrationPath.empty() &&
      !isSameData(calibrationPath, validationPath))
    validation = validationPath;
}

Status ReadOptions::check() const {
  TUNE_TRY(parseSettings(*this, ""));
  return {};
}

Status ReadOptions::checkHeededBy(std::span<const std::string> paths) const {
  return checkHeededBy(std::vector<Samples>(paths.begin(), paths.end()));
}

Status ReadOptions::checkHeededBy(std::span<const Samples> sets) const {
  if (empty())
    return {};
  bool hasFiles = false, hasImages = false, hasRandom = false;
  for (const Samples &samples : sets) {
    if (samples.empty())
      continue;
    auto source = samples.open(*this);
    if (!source)
      return {};
    hasImages |= (*source)->holdsImages();
    (samples.name() == randomData ? hasRandom : hasFiles) = true;
  }
  for (const auto &[name, value] : values) {
    auto [isHeeded, needed] =
        name.starts_with("image-")    ? std::pair(hasImages, "images")
        : name.starts_with("random-") ? std::pair(hasRandom, "'random'")
                                      : std::pair(hasFiles, "files");
    if (!isHeeded)
      return makeError("--", name, " has no effect: no samples are given as ",
                       needed);
  }
  return {};
}

} // namespace tune::data
