//===- Image.cpp - From a file's bytes to upright pixels ------------------===//

#include "Image.h"

#include "tune/Support/Limits.h"

#include <algorithm>
#include <libexif/exif-data.h>
#include <memory>

namespace tune::data {
namespace {

/// From 1, which is upright, to 8.
int readOrientation(const std::string &exif) {
  if (exif.empty())
    return 1;
  std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(reinterpret_cast<const uint8_t *>(exif.data()),
                              exif.size()),
      exif_data_unref);
  ExifEntry *entry =
      data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION)
           : nullptr;
  if (!entry || entry->format != EXIF_FORMAT_SHORT || entry->size < 2)
    return 1;
  int value = exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
  return value >= 1 && value <= 8 ? value : 1;
}

Image turnUpright(const Image &stored, int orientation) {
  // Whether the stored columns, and rows, run against the upright direction.
  constexpr bool flipsX[] = {false, true,  true, false,
                             false, false, true, true};
  constexpr bool flipsY[] = {false, false, true, true,
                             false, true,  true, false};
  bool transposes = orientation >= 5;
  auto [height, width] = stored.size;
  Image upright(transposes ? Size{width, height} : stored.size, stored.channels,
                stored.levelBytes);
  const int bytes = stored.pixelBytes();
  for (int64_t y = 0; y < height; ++y)
    for (int64_t x = 0; x < width; ++x) {
      int64_t row = flipsY[orientation - 1] ? height - 1 - y : y;
      int64_t column = flipsX[orientation - 1] ? width - 1 - x : x;
      if (transposes)
        std::swap(row, column);
      std::copy_n(stored.row(y) + x * bytes, bytes,
                  upright.row(row) + column * bytes);
    }
  return upright;
}

template <typename Level>
Image toGreyAs(const Image &colour) {
  // The luma of ITU-R BT.601, in 16 fractional bits.
  constexpr uint32_t red = 19595, green = 38470, blue = 7471;
  Image grey(colour.size, 1, sizeof(Level));
  const auto *pixel = colour.row<Level>(0);
  for (Level &level :
       std::span(grey.row<Level>(0), grey.size.height * grey.size.width)) {
    level =
        (red * pixel[0] + green * pixel[1] + blue * pixel[2] + (1 << 15)) >> 16;
    pixel += 3;
  }
  return grey;
}

} // namespace

Status checkImageSize(Size size) {
  if (size.height * size.width > limits::maxImagePixels)
    return makeError("has ", size.format(), " pixels, expected at most ",
                     limits::maxImagePixels);
  return {};
}

Result<Image> decodeImage(std::string_view bytes) {
  if (!isJpeg(bytes) && !isPng(bytes))
    return makeError(bytes.empty() ? "is empty" : "has another format",
                     ", expected a JPEG or PNG image");
  Result<StoredImage> stored =
      isJpeg(bytes) ? decodeJpeg(bytes) : decodePng(bytes);
  TUNE_TRY(stored);
  int orientation = readOrientation(stored->exif);
  if (orientation == 1)
    return std::move(stored->image);
  return turnUpright(stored->image, orientation);
}

Image toGrey(const Image &colour) {
  return colour.levelBytes == 1 ? toGreyAs<uint8_t>(colour)
                                : toGreyAs<uint16_t>(colour);
}

} // namespace tune::data
