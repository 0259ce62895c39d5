//===- RowScaler.h - A band's input, scaled to u8 row by row ----*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_ROWSCALER_H
#define TUNE_LIB_RUNTIME_ROUTINES_ROWSCALER_H

#include "Routines/ImageStep.h"
#include "Routines/Packing.h"

namespace tune::rt {

/// Takes the place of Staging for a matmul whose rows, or a conv whose windows,
/// each get their own scale.
class RowScaler {
public:
  RowScaler(const Site &site, const Packing &packing, int64_t bandRows);

  /// Fills the band's scratch memory with a row for each output pixel.
  void stage(const Band &band) const;
  /// Points `epilogue` to the scales that stage() left.
  void addScales(const Band &band, Epilogue &epilogue) const;

  /// Between the pixels in scratch memory, and of all that memory.
  int64_t pixelBytes, scratchBytes;

private:
  /// Copies the windows of `count` neighbouring outputs, with zeros as padding.
  void gather(const Band &band, int64_t row, int64_t column, int64_t count,
              char *to) const;

  const KernelTable &kernels;
  const Window window;
  const bool gathers;
  const InputTransform &transform;
  ScaleRowsArgs shape;
  int64_t scalesOffset, zeroPointsOffset, floatsOffset, windowsOffset;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_ROWSCALER_H
