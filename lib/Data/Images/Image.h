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

/// Rows of pixels: grey, or red, green and blue.
struct Image {
  Size size;
  int channels = 0;
  /// Of a channel: 1, or 2 in this machine's order.
  int levelBytes = 1;
  std::vector<uint8_t> pixels;

  Image() = default;
  Image(Size size, int channels, int levelBytes = 1)
      : size(size), channels(channels), levelBytes(levelBytes),
        pixels(size.height * size.width * pixelBytes()) {}

  int pixelBytes() const { return channels * levelBytes; }
  template <typename Level = uint8_t>
  Level *row(int64_t y) {
    return reinterpret_cast<Level *>(&pixels[y * size.width * pixelBytes()]);
  }
  template <typename Level = uint8_t>
  const Level *row(int64_t y) const {
    return reinterpret_cast<const Level *>(
        &pixels[y * size.width * pixelBytes()]);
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
