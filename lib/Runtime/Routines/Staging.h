//===- Staging.h - A band's input, padded and widened -----------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_STAGING_H
#define TUNE_LIB_RUNTIME_ROUTINES_STAGING_H

#include "Kernels/Table.h"
#include "Routines/ImageStep.h"

namespace tune::rt {

/// Copies input rows into scratch memory in the form that a kind of product
/// reads, so that kernels need no case for borders. Along an axis with a single
/// tap, the pixels that a stride skips are left out.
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

  /// Staged rows and pixels from one output to the next.
  const int64_t strideY, strideX;
  const int64_t elementBytes, pixelBytes, width, rowBytes;

private:
  void stageRow(const char *from, char *to) const;
  void copy(const char *from, char *to, int64_t pixels) const;
  void pad(char *to, int64_t pixels) const;

  Window window;
  int64_t sourcePixelBytes;
  int32_t zeroPoint;
  decltype(KernelTable::widen) widen;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_STAGING_H
