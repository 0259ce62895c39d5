//===- Png.cpp - Decoding PNG with libpng ---------------------------------===//
//
// libpng's simplified interface corrects gamma, which the libraries that models
// are trained with do not.
//
//===----------------------------------------------------------------------===//

#include "Image.h"

#include <bit>
#include <cstring>
#include <png.h>

namespace tune::data {
namespace {

/// The library reports errors by a long jump, which runs no destructors, so
/// all that needs one is a member.
class PngDecoder {
public:
  explicit PngDecoder(std::string_view bytes)
      : unread(bytes),
        state(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, stop,
                                     [](png_structp, const char *) {})),
        info(png_create_info_struct(state)) {}
  PngDecoder(const PngDecoder &) = delete;
  PngDecoder &operator=(const PngDecoder &) = delete;
  ~PngDecoder() { png_destroy_read_struct(&state, &info, nullptr); }

  Result<StoredImage> decode() {
    if (!info)
      return makeError("cannot start the PNG decoder");
    if (setjmp(png_jmpbuf(state)) != 0)
      return failure;
    png_set_read_fn(state, this, feed);
    png_read_info(state, info);
    Size size{png_get_image_height(state, info),
              png_get_image_width(state, info)};
    TUNE_TRY(checkImageSize(size));
    readPixels(size);
    png_uint_32 length = 0;
    if (png_bytep exif; png_get_eXIf_1(state, info, &length, &exif))
      result.exif = concat(
          exifHeader, std::string_view(reinterpret_cast<char *>(exif), length));
    return std::move(result);
  }

private:
  [[noreturn]] static void stop(png_structp state, const char *message) {
    static_cast<PngDecoder *>(png_get_error_ptr(state))->failure =
        makeError("cannot decode the image: ", message);
    png_longjmp(state, 1);
  }

  static void feed(png_structp state, png_bytep bytes, size_t count) {
    auto &decoder = *static_cast<PngDecoder *>(png_get_io_ptr(state));
    if (count > decoder.unread.size()) {
      decoder.failure = makeError("the image is truncated");
      png_longjmp(state, 1);
    }
    std::memcpy(bytes, decoder.unread.data(), count);
    decoder.unread.remove_prefix(count);
  }

  void readPixels(Size size) {
    png_set_expand(state);
    if (std::endian::native == std::endian::little)
      png_set_swap(state);
    png_set_strip_alpha(state);
    int passes = png_set_interlace_handling(state);
    png_read_update_info(state, info);
    result.image = Image(size, png_get_channels(state, info),
                         png_get_bit_depth(state, info) / 8);
    for (int pass = 0; pass < passes; ++pass)
      for (int64_t y = 0; y < size.height; ++y)
        png_read_row(state, result.image.row(y), nullptr);
    png_read_end(state, info);
  }

  std::string_view unread;
  Error failure;
  StoredImage result;
  png_structp state;
  png_infop info;
};

} // namespace

Result<StoredImage> decodePng(std::string_view bytes) {
  return PngDecoder(bytes).decode();
}

} // namespace tune::data
