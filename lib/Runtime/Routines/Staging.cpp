//===- Staging.cpp - A band's input, padded and widened -------------------===//

#include "Routines/Staging.h"

#include "Memory.h"
#include "Routines/Requantize.h"

#include <cmath>
#include <cstring>

namespace tune::rt {

Staging::Staging(const Window &window, int64_t outputWidth,
                 const KernelTable &kernels, int depth, const Tensor &input)
    : scales(input.type == ElementType::F32 && depth == 2),
      strideY(scales               ? window.y.span()
              : window.y.taps == 1 ? 1
                                   : window.y.stride),
      strideX(window.x.taps == 1 ? 1 : window.x.stride),
      elementBytes(wordBytes / depth),
      pixelBytes(window.inputChannels * elementBytes),
      width((outputWidth - 1) * strideX + window.x.span()),
      rowBytes(width * pixelBytes), window(window),
      sourcePixelBytes(window.inputChannels * elementSize(input.type)),
      zeroPoint(input.quantization.zeroPoint), kernels(kernels) {}

int64_t Staging::rowBytesFor(int64_t outputRows) const {
  int64_t rows = (outputRows - 1) * strideY + window.y.span();
  return roundUp(rows * rowBytes + readSlack, cacheLine);
}

int64_t Staging::bytesFor(int64_t outputRows) const {
  return rowBytesFor(outputRows) +
         (scales ? roundUp(outputRows * window.x.output * wordBytes, cacheLine)
                 : 0);
}

const float *Staging::scalesOf(const Band &band) const {
  return scales ? reinterpret_cast<const float *>(
                      band.scratch + rowBytesFor(band.end - band.begin))
                : nullptr;
}

void Staging::copy(const char *from, char *to, int64_t pixels,
                   float factor) const {
  if (scales)
    kernels.roundToShorts(reinterpret_cast<const float *>(from),
                          reinterpret_cast<int16_t *>(to),
                          pixels * window.inputChannels, factor);
  else if (pixelBytes != sourcePixelBytes)
    kernels.widen(reinterpret_cast<const uint8_t *>(from),
                  reinterpret_cast<int16_t *>(to),
                  pixels * window.inputChannels);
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

void Staging::stageRow(const char *from, char *to, float factor) const {
  const WindowAxis &x = window.x;
  if (strideX != x.stride) {
    for (int64_t i = 0; i < width; ++i, to += pixelBytes) {
      if (int64_t column = x.start(i); column >= 0 && column < x.input)
        copy(from + column * sourcePixelBytes, to, 1, factor);
      else
        pad(to, 1);
    }
    return;
  }
  int64_t left = std::min(x.padBefore, width);
  int64_t inside = std::min(x.input, width - left);
  pad(to, left);
  copy(from, to + left * pixelBytes, inside, factor);
  pad(to + (left + inside) * pixelBytes, width - left - inside);
}

void Staging::stageRows(const Band &band, int64_t top, int64_t step,
                        int64_t rows, int64_t end, float factor,
                        char *to) const {
  auto source = [&](int64_t row) {
    return band.input +
           (row - band.firstInputRow) * window.x.input * sourcePixelBytes;
  };
  if (width == window.x.input && window.x.padBefore == 0 &&
      strideX == window.x.stride && step == 1 && top >= 0 && top + rows <= end)
    return copy(source(top), to, rows * width, factor);

  for (int64_t i = 0; i < rows; ++i) {
    if (int64_t row = top + i * step; row >= 0 && row < end)
      stageRow(source(row), to + i * rowBytes, factor);
    else
      pad(to + i * rowBytes, width);
  }
}

void Staging::spoilWindows(const Band &band, int64_t row,
                           float *pixelScales) const {
  const WindowAxis &y = window.y, &x = window.x;
  for (int64_t at = 0; at < x.output * y.taps * x.taps; ++at) {
    const int64_t pixel = at / x.taps / y.taps,
                  top = y.start(row) + at / x.taps % y.taps * y.dilation,
                  left = x.start(pixel) + at % x.taps * x.dilation;
    if (top >= 0 && top < y.input && left >= 0 && left < x.input &&
        !std::isfinite(kernels.findPeak(
            reinterpret_cast<const float *>(
                band.input + ((top - band.firstInputRow) * x.input + left) *
                                 sourcePixelBytes),
            window.inputChannels)))
      pixelScales[pixel] = NAN;
  }
}

void Staging::stageScaled(const Band &band) const {
  const WindowAxis &y = window.y;
  const int64_t length = window.x.input * window.inputChannels;
  auto *pixelScales = const_cast<float *>(scalesOf(band));
  for (int64_t row = band.begin; row < band.end; ++row) {
    const int64_t top = y.start(row), first = std::max<int64_t>(top, 0),
                  end = std::min(top + y.span(), y.input);
    std::span<const float> values;
    if (first < end)
      values = {reinterpret_cast<const float *>(band.input) +
                    (first - band.firstInputRow) * length,
                static_cast<size_t>((end - first) * length)};
    const float peak = kernels.findPeak(values.data(), std::ssize(values));
    const float scale =
        lineScaleFor(std::isfinite(peak) ? std::span(&peak, 1) : values);
    stageRows(band, top, 1, y.span(), end, 1 / scale,
              band.scratch + (row - band.begin) * strideY * rowBytes);
    std::fill_n(pixelScales, window.x.output, scale);
    if (std::isnan(peak))
      band.workspace.metNan = true;
    if (!std::isfinite(peak))
      spoilWindows(band, row, pixelScales);
    pixelScales += window.x.output;
  }
}

void Staging::stage(const Band &band, int64_t outputRows) const {
  if (scales)
    return stageScaled(band);
  const WindowAxis &y = window.y;
  const int64_t top = y.start(band.begin);
  stageRows(band, top, y.stride / strideY,
            (outputRows - 1) * strideY + y.span(),
            std::min(y.input, top + y.extent(band.end - band.begin)), 1,
            band.scratch);
}

} // namespace tune::rt
