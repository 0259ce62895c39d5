//===- Staging.h - A band's input, padded and widened -----------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_STAGING_H
#define TUNE_LIB_RUNTIME_ROUTINES_STAGING_H

#include "Kernels/Table.h"
#include "Routines/ImageStep.h"

namespace tune::rt {

/// Copies input rows into scratch memory in the form that a kind of product
/// reads, so that kernels need no case for borders. Along an axis with a single
/// tap, the pixels that a stride skips are left out. Floats that are staged as
/// i16 get a scale, and so rows of their own, for each output row.
class Staging {
public:
  /// Stages enough columns for `outputWidth`, which may exceed the window's.
  Staging(const Window &window, int64_t outputWidth, const KernelTable &kernels,
          int depth, const Tensor &input);

  /// What `outputRows` need, with read slack.
  int64_t bytesFor(int64_t outputRows) const;

  /// Stages into the band's scratch for `outputRows`, which may exceed the
  /// band's. Rows that the band itself does not read become padding.
  void stage(const Band &band, int64_t outputRows) const;

  /// After stage(), the scale of each output pixel, or null.
  const float *scalesOf(const Band &band) const;

  const bool scales;
  /// Staged rows and pixels from one output to the next.
  const int64_t strideY, strideX;
  const int64_t elementBytes, pixelBytes, width, rowBytes;

private:
  int64_t rowBytesFor(int64_t outputRows) const;
  void stageScaled(const Band &band) const;
  /// Gives NaN as the scale of each pixel whose window is not all finite.
  void spoilWindows(const Band &band, int64_t row, float *pixelScales) const;
  /// Stages `rows` input rows from `top` on, `step` apart. Those from `end` on
  /// are padding. Floats that become integers are multiplied by `factor`.
  void stageRows(const Band &band, int64_t top, int64_t step, int64_t rows,
                 int64_t end, float factor, char *to) const;
  void stageRow(const char *from, char *to, float factor) const;
  void copy(const char *from, char *to, int64_t pixels, float factor) const;
  void pad(char *to, int64_t pixels) const;

  Window window;
  int64_t sourcePixelBytes;
  int32_t zeroPoint;
  const KernelTable &kernels;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_STAGING_H
