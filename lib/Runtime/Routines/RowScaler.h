//===- RowScaler.h - A band's input, scaled to u8 row by row ----*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_ROWSCALER_H
#define TUNE_LIB_RUNTIME_ROUTINES_ROWSCALER_H

#include "Routines/ImageStep.h"
#include "Routines/Kernels.h"

namespace tune::rt {

/// Takes the place of Staging for a matmul or 1x1 conv whose pixels each get
/// their own scale.
class RowScaler {
public:
  RowScaler(const Site &site, const DotKernels &dot, int64_t mostPixels);

  /// Fills the band's scratch memory from `pixels` pixels of f32.
  void stage(const Band &band, const char *input, int64_t pixels) const;
  /// Points `epilogue` to the scales that stage() left.
  void addScales(const Band &band, Epilogue &epilogue) const;

  /// Between the pixels in scratch memory, and of all that memory.
  int64_t pixelBytes, scratchBytes;

private:
  const KernelTable &kernels;
  InputTransform transform;
  ScaleRowsArgs shape;
  int64_t scalesOffset, zeroPointsOffset, floatsOffset;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_ROWSCALER_H
