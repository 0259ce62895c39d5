//===- ImageShape.cpp - How an input holds images -------------------------===//

#include "Preprocessor.h"

#include "../SampleLayout.h"

namespace tune::data {
namespace {

constexpr int64_t imagenetSide = 224;

bool isChannelCount(int64_t size) { return size == 1 || size == 3; }

/// `axes` are the last three of the input's.
Result<Layout> findLayout(std::span<const int64_t> axes,
                          std::optional<Layout> given) {
  bool first = isChannelCount(axes.front()), last = isChannelCount(axes.back());
  if (given) {
    int64_t channels =
        given == Layout::ChannelsFirst ? axes.front() : axes.back();
    if (channels < 0 || isChannelCount(channels))
      return *given;
    return makeError("which has ", channels, " channels in the layout that ",
                     "--image-layout gives, expected 1 or 3");
  }
  if (first != last)
    return first ? Layout::ChannelsFirst : Layout::ChannelsLast;
  if (first || axes.front() < 0 || axes.back() < 0)
    return makeError("whose channels may come first or last; give "
                     "--image-layout nchw or nhwc");
  return makeError("expected 1 or 3 channels, first or last");
}

Result<ImageShape> match(const rt::Shape &declared,
                         const ImageSettings &settings) {
  if (declared.size() != 3 && declared.size() != 4)
    return makeError("expected height, width, channels and perhaps a batch");
  ImageShape result{declared};
  if (declared.size() == 4)
    result.batch = result.shape[0] = std::max<int64_t>(declared[0], 1);
  std::span<int64_t> axes = std::span(result.shape).last(3);
  // A batch of grey images with no axis for the channel.
  if (declared.size() == 3 && axes[0] < 0 && axes[2] > 3)
    axes[0] = 1;
  Result<Layout> layout = findLayout(axes, settings.layout);
  TUNE_TRY(layout);
  result.layout = *layout;
  bool first = *layout == Layout::ChannelsFirst;
  int64_t &channels = axes[first ? 0 : 2];
  int64_t &height = axes[first ? 1 : 0], &width = axes[first ? 2 : 1];

  std::optional<Size> wanted = settings.crop ? settings.crop : settings.resize;
  if (settings.imagenet && !settings.crop)
    wanted = Size{imagenetSide, imagenetSide};
  if ((height < 0 || width < 0) && !wanted)
    return makeError("so the images' size is open; give --image-crop, or "
                     "compile with --input-shape");
  channels = channels < 0 ? 3 : channels;
  height = height < 0 ? wanted->height : height;
  width = width < 0 ? wanted->width : width;
  result.channels = channels;
  result.size = {height, width};
  if (!rt::isValidShape(result.shape))
    return makeError("and ", rt::formatShape(result.shape), " is too large");
  return result;
}

} // namespace

Result<ImageShape> findImageShape(const InputSpec &input,
                                  const ImageSettings &settings) {
  Result<ImageShape> shape = match(input.shape, settings);
  if (shape)
    return shape;
  return makeError("holds images, but input '", input.name, "' is ",
                   formatSymbolic(input.shape), ", ", shape.error().message);
}

} // namespace tune::data
