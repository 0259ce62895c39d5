//===- Staging.cpp - A band's input, padded and widened -------------------===//

#include "Routines/Staging.h"

#include "Memory.h"

#include <cstring>

namespace tune::rt {

Staging::Staging(const Window &window, int64_t outputWidth,
                 const KernelTable &kernels, int depth, const Tensor &input)
    : strideY(window.y.taps == 1 ? 1 : window.y.stride),
      strideX(window.x.taps == 1 ? 1 : window.x.stride),
      elementBytes(wordBytes / depth),
      pixelBytes(window.inputChannels * elementBytes),
      width((outputWidth - 1) * strideX + window.x.span()),
      rowBytes(width * pixelBytes), window(window),
      sourcePixelBytes(window.inputChannels * elementSize(input.type)),
      zeroPoint(input.quantization.zeroPoint), widen(kernels.widen) {}

int64_t Staging::bytesFor(int64_t outputRows) const {
  int64_t rows = (outputRows - 1) * strideY + window.y.span();
  return roundUp(rows * rowBytes + readSlack, cacheLine);
}

void Staging::copy(const char *from, char *to, int64_t pixels) const {
  if (pixelBytes != sourcePixelBytes)
    widen(reinterpret_cast<const uint8_t *>(from),
          reinterpret_cast<int16_t *>(to), pixels * window.inputChannels);
  else
    std::memcpy(to, from, pixels * pixelBytes);
}

void Staging::pad(char *to, int64_t pixels) const {
  if (elementBytes == 2)
    std::fill_n(reinterpret_cast<int16_t *>(to), pixels * window.inputChannels,
                zeroPoint);
  else if (pixels > 0)
    std::memset(to, zeroPoint, pixels * pixelBytes);
}

void Staging::stageRow(const char *from, char *to) const {
  const WindowAxis &x = window.x;
  if (strideX != x.stride) {
    for (int64_t i = 0; i < width; ++i, to += pixelBytes) {
      if (int64_t column = x.start(i); column >= 0 && column < x.input)
        copy(from + column * sourcePixelBytes, to, 1);
      else
        pad(to, 1);
    }
    return;
  }
  int64_t left = std::min(x.padBefore, width);
  int64_t inside = std::min(x.input, width - left);
  pad(to, left);
  copy(from, to + left * pixelBytes, inside);
  pad(to + (left + inside) * pixelBytes, width - left - inside);
}

void Staging::stage(const Band &band, int64_t outputRows) const {
  const WindowAxis &y = window.y;
  int64_t rows = (outputRows - 1) * strideY + y.span();
  int64_t top = y.start(band.begin), step = y.stride / strideY;
  int64_t end = std::min(y.input, top + y.extent(band.end - band.begin));
  auto source = [&](int64_t row) {
    return band.input +
           (row - band.firstInputRow) * window.x.input * sourcePixelBytes;
  };
  if (width == window.x.input && window.x.padBefore == 0 &&
      strideX == window.x.stride && step == 1 && top >= 0 && top + rows <= end)
    return copy(source(top), band.scratch, rows * width);

  for (int64_t i = 0; i < rows; ++i) {
    if (int64_t row = top + i * step; row >= 0 && row < end)
      stageRow(source(row), band.scratch + i * rowBytes);
    else
      pad(band.scratch + i * rowBytes, width);
  }
}

} // namespace tune::rt
