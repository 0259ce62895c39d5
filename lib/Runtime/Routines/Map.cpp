//===- Map.cpp - Elementwise ops without scales ---------------------------===//
//
// Masks and positions: choices, comparisons, casts and integer arithmetic. Each
// is a loop over contiguous operands, which the compiler vectorizes. One that
// broadcasts along the loop is repeated in scratch memory.
//
//===----------------------------------------------------------------------===//

#include "Routines/Broadcast.h"
#include "Routines/Variants.h"

#include <cmath>
#include <functional>

#include "tune/Runtime/Rounding.h"

namespace tune::rt {
namespace {

using Operands = std::array<const void *, 3>;
using Loop = void (*)(const KernelTable &, Operands, void *to, int64_t count);

template <typename To, auto Function, typename... From>
void loop(const KernelTable &, Operands from, void *to, int64_t count) {
  [&]<size_t... At>(std::index_sequence<At...>) {
    To *__restrict results = static_cast<To *>(to);
    for (int64_t i = 0; i < count; ++i)
      results[i] = Function(static_cast<const From *>(from[At])[i]...);
  }(std::index_sequence_for<From...>());
}

/// Calls `choose` with a zero of the type, unless it is a rare one.
template <typename Choose>
Loop withType(ElementType type, const Choose &choose) {
  using enum ElementType;
  return type == F32                  ? choose(float{})
         : type == I64                ? choose(int64_t{})
         : type == I32                ? choose(int32_t{})
         : type == U8 || type == Bool ? choose(uint8_t{})
                                      : nullptr;
}

constexpr auto same = [](auto value) { return value; };

template <typename T>
Loop findCast(ElementType to) {
  if constexpr (std::is_integral_v<T>)
    return to == ElementType::Bool
               ? loop<uint8_t, [](T x) { return x != 0; }, T>
           : to == ElementType::F32 ? loop<float, same, T>
           : to == ElementType::I64 ? loop<int64_t, same, T>
           : to == ElementType::I32 ? loop<int32_t, same, T>
                                    : nullptr;
  return nullptr;
}

template <typename T>
Loop findComparison(CompareKind kind) {
  switch (kind) {
  case CompareKind::Equal:
    return loop<uint8_t, std::equal_to<T>{}, T, T>;
  case CompareKind::NotEqual:
    return loop<uint8_t, std::not_equal_to<T>{}, T, T>;
  case CompareKind::Less:
    return loop<uint8_t, std::less<T>{}, T, T>;
  case CompareKind::LessEqual:
    break;
  }
  return loop<uint8_t, std::less_equal<T>{}, T, T>;
}

template <typename T>
Loop findArithmetic(BinaryKind kind, bool isBool) {
  if constexpr (std::is_integral_v<T>) {
    using Wrapping = std::make_unsigned_t<T>;
    if (kind == BinaryKind::Min)
      return loop<T, [](T a, T b) { return std::min(a, b); }, T, T>;
    if (kind == BinaryKind::Max)
      return loop<T, [](T a, T b) { return std::max(a, b); }, T, T>;
    if (!isBool)
      return kind == BinaryKind::Add   ? loop<T, std::plus<Wrapping>{}, T, T>
             : kind == BinaryKind::Sub ? loop<T, std::minus<Wrapping>{}, T, T>
             : kind == BinaryKind::Mul
                 ? loop<T, std::multiplies<Wrapping>{}, T, T>
                 : nullptr;
  }
  return nullptr;
}

template <MathKind Kind>
void callKernel(const KernelTable &kernels, Operands operands, void *results,
                int64_t count) {
  const auto *from = static_cast<const float *>(operands[0]);
  auto *to = static_cast<float *>(results);
  if constexpr (Kind == MathKind::Exp || Kind == MathKind::Log)
    (Kind == MathKind::Exp ? kernels.exponentials
                           : kernels.logarithms)(from, to, count);
  else if (kernels.sines(from, to, count, Kind == MathKind::Cos))
    for (int64_t i = 0; i < count; ++i)
      if (std::abs(from[i]) > largestAngle)
        to[i] = Kind == MathKind::Cos ? std::cos(from[i]) : std::sin(from[i]);
}

Loop findMath(MathKind kind) {
  switch (kind) {
  case MathKind::Exp:
    return callKernel<MathKind::Exp>;
  case MathKind::Log:
    return callKernel<MathKind::Log>;
  case MathKind::Sin:
    return callKernel<MathKind::Sin>;
  case MathKind::Cos:
    return callKernel<MathKind::Cos>;
  case MathKind::Abs:
    return loop<float, [](float x) { return std::abs(x); }, float>;
  case MathKind::Neg:
    return loop<float, std::negate<float>{}, float>;
  case MathKind::Sqrt:
    return loop<float, [](float x) { return std::sqrt(x); }, float>;
  case MathKind::Floor:
    return loop<float, [](float x) { return std::floor(x); }, float>;
  case MathKind::Ceil:
    return loop<float, [](float x) { return std::ceil(x); }, float>;
  default:
    return nullptr;
  }
}

Loop findPower(const Site &site) {
  const Tensor &exponent = site.operand(1);
  if (site.layer().op.activation())
    return nullptr;
  if (exponent.isConstant() && exponent.size() == 1 &&
      exponent.values<float>()[0] == 2)
    return loop<float, [](float x) { return x * x; }, float>;
  return loop<float, [](float x, float y) { return std::pow(x, y); }, float,
              float>;
}

/// By one constant above 0, as when a position is split into coordinates.
Loop findDivision(const Site &site) {
  const Tensor &divisor = site.operand(1);
  if (!divisor.isConstant() || divisor.size() != 1 ||
      divisor.values<int64_t>()[0] < 1)
    return nullptr;
  if (site.layer().op.is(BinaryKind::Div))
    return loop<int64_t, std::divides<int64_t>{}, int64_t, int64_t>;
  return loop<int64_t,
              [](int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); },
              int64_t, int64_t>;
}

Loop findLoop(const Site &site) {
  const Op &op = site.layer().op;
  if (!site.isFloat() || !op.is(OpFamily::Elementwise))
    return nullptr;
  const ElementType type = site.operand(site.layer().inputs.size() - 1).type;
  const ElementType result = site.result().type;
  if (op.is(OpKind::Cast) && type == ElementType::I8 &&
      result == ElementType::F32)
    return loop<float, same, int8_t>;
  if (op.is(OpKind::Cast) && type == ElementType::F32 &&
      result == ElementType::I64)
    return loop<int64_t,
                [](float x) { return truncateTo(ElementType::I64, x); }, float>;
  if (op.is(BinaryKind::Div, BinaryKind::Mod) && type == ElementType::I64)
    return findDivision(site);
  if (op.is(BinaryKind::Pow) && type == ElementType::F32)
    return findPower(site);
  if (const auto *math = op.getIf<op::Math>())
    return type == ElementType::F32 ? findMath(math->kind) : nullptr;
  return withType(type, [&]<typename T>(T) -> Loop {
    if (const auto *compare = op.getIf<op::Compare>())
      return findComparison<T>(compare->kind);
    if (const auto *binary = op.getIf<op::Binary>())
      return findArithmetic<T>(binary->kind, type == ElementType::Bool);
    if (op.is(OpKind::Select))
      return loop<T, [](uint8_t holds, T a, T b) { return holds ? a : b; },
                  uint8_t, T, T>;
    return op.is(OpKind::Cast) ? findCast<T>(result) : nullptr;
  });
}

class MapStep final : public Step {
public:
  explicit MapStep(const Site &site)
      : Step(site), run(findLoop(site)), axes(mergeAxes(site)),
        count(site.result().size()) {
    for (size_t at = 0; at < inputs.size(); ++at) {
      bytes[at] = elementSize(site.operand(at).type);
      isBool[at] = site.operand(at).type == ElementType::Bool;
    }
    scratchBytes = inputs.size() * slotBytes;
  }

  Work work() const override { return {count}; }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    for (int64_t index = tile.rows.begin, length = 0; index < tile.rows.end;
         index += length) {
      length = std::min({axes[0].size - index % axes[0].size,
                         tile.rows.end - index, mostAtOnce});
      const PerOperand offsets = findOperands(axes, index);
      Operands from = {};
      for (size_t at = 0; at < inputs.size(); ++at)
        from[at] = stage(
            at, workspace.tensor<char>(inputs[at]) + offsets[at] * bytes[at],
            length, workspace.scratch(tile.thread) + at * slotBytes);
      run(kernels, from, workspace.tensor(output) + index * outputBytes,
          length);
    }
  }

private:
  static constexpr int64_t mostAtOnce = 1024,
                           slotBytes = mostAtOnce * sizeof(int64_t);

  template <typename T>
  static void repeat(const char *from, int64_t length, char *to) {
    std::fill_n(reinterpret_cast<T *>(to), length,
                *reinterpret_cast<const T *>(from));
  }

  /// A caller's bool may be any byte.
  const char *stage(size_t at, const char *from, int64_t length,
                    char *slot) const {
    if (axes[0].strides[at] == 0) {
      (bytes[at] == 8   ? repeat<int64_t>
       : bytes[at] == 4 ? repeat<int32_t>
                        : repeat<char>)(from, length, slot);
      from = slot;
    }
    if (!isBool[at])
      return from;
    std::transform(from, from + length, slot, [](char x) { return x != 0; });
    return slot;
  }

  Loop run;
  std::vector<MergedAxis> axes;
  int64_t count;
  PerOperand bytes = {}, isBool = {};
};

} // namespace

bool hasMapStep(const Site &site) { return findLoop(site) != nullptr; }

std::unique_ptr<Step> bindMap(const Site &site) {
  return std::make_unique<MapStep>(site);
}

} // namespace tune::rt
