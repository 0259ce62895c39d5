//===- Settings.h - Read options, parsed ------------------------*- C++ -*-===//

#ifndef TUNE_LIB_DATA_SETTINGS_H
#define TUNE_LIB_DATA_SETTINGS_H

#include "tune/Data/ReadOptions.h"

#include <cstdint>
#include <vector>

namespace tune::data {

enum class DataFormat { Detect, Numpy, Hdf5, List, Directory, Images, Table };

struct Size {
  int64_t height = 0;
  int64_t width = 0;

  bool operator==(const Size &) const = default;
  std::string format() const { return concat(height, "x", width); }
};

/// How class names that are all numbers become labels.
enum class ClassOrder { Unknown, Number, Text };

enum class Filter { Bilinear, Bicubic };
enum class Layout { ChannelsFirst, ChannelsLast };

struct ImageSettings {
  bool imagenet = false;
  /// At most one of these two is set.
  std::optional<int64_t> shortSide;
  std::optional<Size> resize;
  std::optional<Size> crop;
  Filter filter = Filter::Bilinear;
  std::optional<double> scale;
  /// None, one, or one for each channel in the model's order.
  std::vector<double> mean, deviation;
  bool bgr = false;
  std::optional<Layout> layout;
};

/// For one set of samples.
struct Settings {
  DataFormat format = DataFormat::Detect;
  std::string labels;
  ClassOrder classOrder = ClassOrder::Unknown;
  ImageSettings images;
  int64_t randomCount = 3;
  int64_t randomSeed = 0;
};

Result<Settings> parseSettings(const ReadOptions &options,
                               const std::string &path);

} // namespace tune::data

#endif // TUNE_LIB_DATA_SETTINGS_H
