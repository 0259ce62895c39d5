//===- Preprocessor.h - From an image to an input ---------------*- C++ -*-===//
//
// Errors here give the cause alone; callers name the file.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_DATA_IMAGES_PREPROCESSOR_H
#define TUNE_LIB_DATA_IMAGES_PREPROCESSOR_H

#include "Image.h"
#include "tune/Data/SampleSource.h"

namespace tune::data {

/// How an input holds images.
struct ImageShape {
  /// The input's, with no open dimension.
  rt::Shape shape;
  int64_t batch = 1;
  int channels = 0;
  Size size;
  Layout layout = Layout::ChannelsFirst;
};

Result<ImageShape> findImageShape(const InputSpec &input,
                                  const ImageSettings &settings);

class Preprocessor {
public:
  static Result<Preprocessor> create(const InputSpec &input,
                                     const ImageSettings &settings);

  const ImageShape &shape() const { return target; }
  /// Fills one item of the batch in `input`.
  Status apply(Image image, int64_t item, void *input) const;

private:
  Status tabulate(const InputSpec &input);
  double scaleLevel(double level, int channel) const;
  Size findResized(Size size) const;
  Status convertDeep(const Image &image, void *result) const;
  int sourceChannel(const Image &image, int channel) const;

  ImageShape target;
  ImageSettings settings;
  rt::ElementType type = rt::ElementType::F32;
  size_t elementSize = 0;
  /// The input's element for each channel and each of 256 pixel values.
  std::vector<char> elements;
};

} // namespace tune::data

#endif // TUNE_LIB_DATA_IMAGES_PREPROCESSOR_H
