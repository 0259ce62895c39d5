//===- Image.h - Decoding and resizing images -------------------*- C++ -*-===//
//
// Errors here give the cause alone; callers name the file.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_DATA_IMAGES_IMAGE_H
#define TUNE_LIB_DATA_IMAGES_IMAGE_H

#include "../Settings.h"

#include <span>

namespace tune::data {

/// Rows of 8-bit pixels: grey, or red, green and blue.
struct Image {
  Size size;
  int channels = 0;
  std::vector<uint8_t> pixels;

  Image() = default;
  Image(Size size, int channels)
      : size(size), channels(channels),
        pixels(size.height * size.width * channels) {}

  uint8_t *row(int64_t y) { return &pixels[y * size.width * channels]; }
  const uint8_t *row(int64_t y) const {
    return &pixels[y * size.width * channels];
  }
};

inline bool isJpeg(std::string_view bytes) {
  return bytes.starts_with("\xFF\xD8\xFF");
}
inline bool isPng(std::string_view bytes) {
  return bytes.starts_with("\x89PNG");
}

/// What precedes EXIF data in a JPEG file.
constexpr std::string_view exifHeader{"Exif\0\0", 6};

/// An image as it is stored, without its alpha channel.
struct StoredImage {
  Image image;
  /// Empty, or EXIF data with its header.
  std::string exif;
};

/// Fails on a size that is more likely damage than a photograph.
Status checkImageSize(Size size);

Result<StoredImage> decodeJpeg(std::string_view bytes);
Result<StoredImage> decodePng(std::string_view bytes);

/// Either format, turned upright as its EXIF data says.
Result<Image> decodeImage(std::string_view bytes);

Image toGrey(const Image &colour);

/// Resizes to `resized`, averaging where it shrinks, and keeps the centre of
/// size `crop`, which must fit.
Image resizeAndCrop(const Image &image, Size resized, Size crop, Filter filter);

} // namespace tune::data

#endif // TUNE_LIB_DATA_IMAGES_IMAGE_H
