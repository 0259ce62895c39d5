//===- Jpeg.cpp - Decoding JPEG with libjpeg ------------------------------===//

#include "Image.h"

#include <csetjmp>
#include <cstdio>

// These need <cstdio>, and each other in this order.
#include <jpeglib.h>

#include <jerror.h>

namespace tune::data {
namespace {

/// The library reports errors by a long jump, which runs no destructors, so
/// all that needs one is a member.
class JpegDecoder {
public:
  JpegDecoder() {
    state.err = jpeg_std_error(&errors);
    state.client_data = this;
    errors.error_exit = stop;
    errors.emit_message = note;
  }
  JpegDecoder(const JpegDecoder &) = delete;
  JpegDecoder &operator=(const JpegDecoder &) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&state); }

  Result<StoredImage> decode(std::string_view bytes) {
    if (setjmp(escape) != 0)
      return describeFailure();
    jpeg_create_decompress(&state);
    jpeg_mem_src(&state, reinterpret_cast<const uint8_t *>(bytes.data()),
                 bytes.size());
    jpeg_save_markers(&state, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&state, TRUE);
    TUNE_TRY(checkImageSize({state.image_height, state.image_width}));
    for (auto *marker = state.marker_list; marker; marker = marker->next)
      if (std::string_view data(reinterpret_cast<char *>(marker->data),
                                marker->data_length);
          result.exif.empty() && data.starts_with(exifHeader))
        result.exif = data;
    readPixels();
    if (state.out_color_space == JCS_CMYK)
      convertInks();
    else if (result.image.channels != 1 && result.image.channels != 3)
      return makeError("has ", result.image.channels,
                       " channels, expected grey, colour or CMYK");
    return std::move(result);
  }

private:
  [[noreturn]] static void stop(j_common_ptr state) {
    std::longjmp(static_cast<JpegDecoder *>(state->client_data)->escape, 1);
  }

  /// Where pixels are lost, the library only warns, and makes them grey.
  static void note(j_common_ptr state, int level) {
    int code = state->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
        code != JWRN_NOT_SEQUENTIAL && code != JWRN_ADOBE_XFORM)
      stop(state);
  }

  Error describeFailure() {
    if (errors.msg_code == JWRN_JPEG_EOF)
      return makeError("the image is truncated");
    char text[JMSG_LENGTH_MAX];
    errors.format_message(reinterpret_cast<j_common_ptr>(&state), text);
    return makeError("cannot decode the image: ", text);
  }

  void readPixels() {
    jpeg_start_decompress(&state);
    result.image = Image({state.output_height, state.output_width},
                         state.output_components);
    while (state.output_scanline < state.output_height) {
      uint8_t *row = result.image.row(state.output_scanline);
      jpeg_read_scanlines(&state, &row, 1);
    }
    jpeg_finish_decompress(&state);
  }

  /// CMYK is stored inverted, as Adobe's programs write it.
  void convertInks() {
    Image colour(result.image.size, 3);
    for (size_t i = 0; i < colour.pixels.size(); ++i) {
      const uint8_t *inks = &result.image.pixels[i / 3 * 4];
      colour.pixels[i] = (inks[i % 3] * inks[3] + 127) / 255;
    }
    result.image = std::move(colour);
  }

  jpeg_decompress_struct state{};
  jpeg_error_mgr errors{};
  std::jmp_buf escape;
  StoredImage result;
};

} // namespace

Result<StoredImage> decodeJpeg(std::string_view bytes) {
  return JpegDecoder().decode(bytes);
}

} // namespace tune::data
