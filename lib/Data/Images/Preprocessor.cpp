//===- Preprocessor.cpp - From an image to an input -----------------------===//

#include "Preprocessor.h"

#include "../Elements.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace tune::data {
namespace {

constexpr int levels = 256;

/// Fills in what no other option gives.
Status applyImagenet(ImageSettings &settings, const ImageShape &target) {
  // 224 pixels of 256, and the same share at other sizes.
  if (!settings.shortSide && !settings.resize)
    settings.shortSide =
        std::max(target.size.height, target.size.width) * 256 / 224;
  settings.scale = settings.scale.value_or(1.0 / 255);
  auto fill = [&](std::vector<double> &values, std::vector<double> preset) {
    if (!values.empty())
      return true;
    values = std::move(preset);
    if (settings.bgr)
      std::ranges::reverse(values);
    return false;
  };
  bool hasMean = fill(settings.mean, {0.485, 0.456, 0.406});
  bool hasDeviation = fill(settings.deviation, {0.229, 0.224, 0.225});
  if (target.channels == 1 && !(hasMean && hasDeviation))
    return makeError("the model takes grey images, but the preset is for ",
                     "colour; give --image-mean and --image-std");
  return {};
}

double forChannel(const std::vector<double> &values, int channel,
                  double otherwise) {
  return values.empty() ? otherwise : values[values.size() == 1 ? 0 : channel];
}

bool saysScaling(const ImageSettings &settings) {
  return settings.scale || !settings.mean.empty() ||
         !settings.deviation.empty();
}

/// A size known to the compiler makes each copy one move.
template <size_t Bytes>
void lookUp(const uint8_t *pixels, int64_t pixelStep, int64_t count,
            const char *table, char *result, int64_t resultStep) {
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(result + i * resultStep * Bytes,
                table + pixels[i * pixelStep] * Bytes, Bytes);
}

} // namespace

Result<Preprocessor> Preprocessor::create(const InputSpec &input,
                                          const ImageSettings &settings) {
  Result<ImageShape> shape = findImageShape(input, settings);
  TUNE_TRY(shape);
  if (settings.crop && settings.crop != shape->size)
    return makeError("--image-crop is ", settings.crop->format(),
                     ", but input '", input.name, "' takes images of ",
                     shape->size.format());
  Preprocessor result;
  result.target = *shape;
  result.settings = settings;
  if (settings.imagenet)
    TUNE_TRY(applyImagenet(result.settings, *shape));
  TUNE_TRY(result.tabulate(input));
  return result;
}

Status Preprocessor::tabulate(const InputSpec &input) {
  if (target.channels == 1 && (settings.mean.size() > 1 ||
                               settings.deviation.size() > 1 || settings.bgr))
    return makeError("input '", input.name, "' takes grey images, but the ",
                     "image options are for three channels");
  if (isFloat(input.type) && !saysScaling(settings))
    return makeError("input '", input.name, "' takes real values, so say how ",
                     "pixels were scaled in training: --image-preset imagenet, "
                     "--image-scale 1/255, or --image-scale 1 for 0 to 255");
  std::vector<float> values;
  for (int channel = 0; channel < target.channels; ++channel)
    for (int level = 0; level < levels; ++level)
      values.push_back(scaleLevel(level, channel));
  type = input.type;
  elementSize = rt::elementSize(input.type);
  elements.resize(values.size() * elementSize);
  if (Status status = convertFloats(values, input.type, elements.data());
      !status)
    return makeError("pixels do not suit input '", input.name, "' with this ",
                     "scale, mean and std: ", status.error().message);
  return {};
}

double Preprocessor::scaleLevel(double level, int channel) const {
  return (level * settings.scale.value_or(1) -
          forChannel(settings.mean, channel, 0)) /
         forChannel(settings.deviation, channel, 1);
}

int Preprocessor::sourceChannel(const Image &image, int channel) const {
  return image.channels == 1 ? 0 : settings.bgr ? 2 - channel : channel;
}

// White is 255 at 16 bits too, so that one scale serves images of both depths.
Status Preprocessor::convertDeep(const Image &image, void *result) const {
  const bool takesLevels = elementSize > 1 && !saysScaling(settings);
  const double step = takesLevels ? 1 : 65535.0 / 255;
  const int64_t area = target.size.height * target.size.width;
  const bool first = target.layout == Layout::ChannelsFirst;
  std::vector<float> values(area * target.channels);
  for (int channel = 0; channel < target.channels; ++channel) {
    const auto *from = image.row<uint16_t>(0) + sourceChannel(image, channel);
    for (int64_t i = 0; i < area; ++i) {
      double value = scaleLevel(from[i * image.channels] / step, channel);
      values[first ? channel * area + i : i * target.channels + channel] =
          isFloat(type) ? value : std::round(value);
    }
  }
  return convertFloats(values, type, result);
}

Size Preprocessor::findResized(Size size) const {
  if (settings.resize)
    return *settings.resize;
  if (!settings.shortSide)
    return settings.crop ? size : target.size;
  int64_t shorter = std::min(size.height, size.width);
  return {size.height * *settings.shortSide / shorter,
          size.width * *settings.shortSide / shorter};
}

Status Preprocessor::apply(Image image, int64_t item, void *input) const {
  Size resized = findResized(image.size);
  if (resized.height < target.size.height || resized.width < target.size.width)
    return makeError("is ", resized.format(),
                     resized == image.size ? "" : " after resizing",
                     ", too small to crop ", target.size.format(),
                     " from; give a larger --image-resize");
  if (image.channels > target.channels)
    image = toGrey(image);
  image = resizeAndCrop(image, resized, target.size, settings.filter);

  int64_t area = target.size.height * target.size.width;
  char *result =
      static_cast<char *>(input) + item * area * target.channels * elementSize;
  if (image.levelBytes == 2)
    return convertDeep(image, result);
  bool first = target.layout == Layout::ChannelsFirst;
  auto copy = elementSize == 1   ? lookUp<1>
              : elementSize == 2 ? lookUp<2>
              : elementSize == 4 ? lookUp<4>
                                 : lookUp<8>;
  for (int channel = 0; channel < target.channels; ++channel) {
    int64_t start = channel * (first ? area : 1);
    copy(&image.pixels[sourceChannel(image, channel)], image.channels, area,
         &elements[channel * levels * elementSize],
         result + start * elementSize, first ? 1 : target.channels);
  }
  return {};
}

} // namespace tune::data
