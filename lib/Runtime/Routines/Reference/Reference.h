//===- Reference.h - Every op in plain loops --------------------*- C++ -*-===//
//
// These define the results: a fast integer routine gives the same bits. Sums
// are taken in f64, which is exact for integers and rounds once for floats.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_REFERENCE_REFERENCE_H
#define TUNE_LIB_RUNTIME_ROUTINES_REFERENCE_REFERENCE_H

#include "Routines/Requantize.h"
#include "tune/Runtime/Geometry.h"

#include <algorithm>
#include <array>
#include <functional>

namespace tune::rt::reference {

class Reader {
public:
  Reader(const Site &site, size_t operand);

  bool isPresent() const { return id != noTensor; }
  bool isFloat() const { return isReal(type); }
  bool isDouble() const { return type == ElementType::F64; }

  /// A quantized element is a count of steps, with the zero point taken off.
  double operator()(const Workspace &workspace, int64_t index) const {
    if (isDouble())
      return workspace.tensor<double>(id)[index];
    return isFloat() ? workspace.tensor<float>(id)[index]
                     : static_cast<double>(integer(workspace, index));
  }

  int64_t integer(const Workspace &workspace, int64_t index) const {
    switch (type) {
    case ElementType::U8:
      return workspace.tensor<uint8_t>(id)[index] - zeroPoint;
    case ElementType::I8:
      return workspace.tensor<int8_t>(id)[index] - zeroPoint;
    case ElementType::I16:
      return workspace.tensor<int16_t>(id)[index];
    case ElementType::I32:
      return workspace.tensor<int32_t>(id)[index];
    case ElementType::I64:
      return workspace.tensor<int64_t>(id)[index];
    default:
      return workspace.tensor<uint8_t>(id)[index] != 0;
    }
  }

  const std::byte *address(const Workspace &workspace, int64_t index) const {
    return workspace.tensor(id) + index * elementSize(type);
  }

  TensorId id;
  Shape shape;

private:
  ElementType type = ElementType::F32;
  int32_t zeroPoint = 0;
};

class Writer {
public:
  explicit Writer(const Site &site);

  /// Takes a value in steps of the result through the output stage. Unless
  /// the result is f64, the value is rounded to f32 first.
  void operator()(const Workspace &workspace, int64_t index,
                  double value) const;
  /// Stores the value as it is, and wraps.
  void integer(const Workspace &workspace, int64_t index, int64_t value) const;
  void copy(const Workspace &workspace, int64_t index, const void *from) const;

  int64_t count;
  Shape shape;

private:
  template <typename T>
  T activate(T value, int64_t index) const;

  TensorId id;
  ElementType type;
  bool isFloatLayer;
  OutputStage stage;
  std::vector<float> factors;
};

struct Procedure {
  std::function<void(const Workspace &)> run;
  size_t scratchBytes = 0;
};

/// A procedure that stores `formula(workspace, index)` in each element. A float
/// goes through the output stage, an integer wraps, and a pointer is copied
/// from.
template <typename Formula>
Procedure forEachElement(const Site &site, Formula formula) {
  return {[write = Writer(site), formula](const Workspace &workspace) {
    for (int64_t index = 0; index < write.count; ++index) {
      auto value = formula(workspace, index);
      if constexpr (std::is_pointer_v<decltype(value)>)
        write.copy(workspace, index, value);
      else if constexpr (std::is_integral_v<decltype(value)>)
        write.integer(workspace, index, value);
      else
        write(workspace, index, value);
    }
  }};
}

/// Whether the layer computes on plain integers or bools.
bool isIntegral(const Site &site);

/// From steps of an operand to steps of the result; 0 if it is left out.
float multiplierOf(const Site &site, size_t operand);

using Position = std::array<int64_t, maxRank>;
Position positionOf(int64_t index, const Shape &shape);
/// Axes of size 1 broadcast.
int64_t indexOf(const Position &position, const Shape &shape);

/// The first tap that lies inside the input, and the one after the last. The
/// padding may have far more.
inline std::pair<int64_t, int64_t> tapsInside(const WindowAxis &axis,
                                              int64_t position) {
  auto tapsBefore = [&](int64_t index) {
    int64_t distance = index - axis.start(position);
    return std::clamp<int64_t>((distance + axis.dilation - 1) / axis.dilation,
                               0, axis.taps);
  };
  return {tapsBefore(0), tapsBefore(axis.input)};
}

/// Calls `visit(tap, pixel)` for each tap that lies inside the image.
template <typename Visit>
void forEachTap(const Window &window, int64_t outputPixel, const Visit &visit) {
  const WindowAxis &y = window.y, &x = window.x;
  int64_t image = outputPixel / x.output / y.output;
  int64_t outputRow = outputPixel / x.output % y.output;
  int64_t outputColumn = outputPixel % x.output;
  auto [top, bottom] = tapsInside(y, outputRow);
  auto [left, right] = tapsInside(x, outputColumn);
  for (int64_t i = top; i < bottom; ++i) {
    int64_t row = y.start(outputRow) + i * y.dilation;
    for (int64_t j = left; j < right; ++j) {
      int64_t column = x.start(outputColumn) + j * x.dilation;
      visit(i * x.taps + j, (image * y.input + row) * x.input + column);
    }
  }
}

/// One for each family of ops.
Procedure makeProducts(const Site &site);
Procedure makeAxes(const Site &site);
Procedure makeElementwise(const Site &site);
Procedure makeMovement(const Site &site);
Procedure makeDynamic(const Site &site);

} // namespace tune::rt::reference

#endif // TUNE_LIB_RUNTIME_ROUTINES_REFERENCE_REFERENCE_H
