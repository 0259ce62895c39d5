//===- Rotary.cpp - Spelled-out rotary position embedding -----------------===//
//
// Every tensor of the formula is read as a view with the axes of the result,
// so it does not matter where a model transposes its heads.
//
//===----------------------------------------------------------------------===//

#include "Rotary.h"

#include "Algebra.h"
#include "tune/Dialect/Tune/Layout.h"

using namespace mlir;
using namespace tune;
using namespace tune::fusion;

namespace {

/// Steps back as far as it goes, also through changes of sign.
View findOrigin(View view) {
  while (true) {
    if (MathOp negation = getMath(view.source, MathKind::Neg)) {
      view.source = negation.getInput();
      view.scale = -view.scale;
    } else if (std::optional<View> before =
                   view.stepBack(/*allowScale=*/true)) {
      view = *before;
    } else {
      return view;
    }
  }
}

/// Whether the elements of `first` are `factor` times those of `second`.
bool areEqual(const View &first, const View &second, double factor = 1) {
  const View one = findOrigin(first), other = findOrigin(second);
  return areSame(one.source, other.source) && one.offset == other.offset &&
         one.getShape() == other.getShape() &&
         one.flatten() == other.flatten() && one.scale == factor * other.scale;
}

/// The views of both operands, in either order, if `view` is that arithmetic.
SmallVector<std::pair<View, View>, 2> listOperands(const View &view,
                                                   BinaryKind kind) {
  const View origin = view.findSource(/*allowScale=*/false);
  BinaryOp op = getBinary(origin.source, kind);
  const auto lhs = op ? origin.stepInto(op.getLhs()) : std::nullopt,
             rhs = op ? origin.stepInto(op.getRhs()) : std::nullopt;
  if (!lhs || !rhs)
    return {};
  return {{*lhs, *rhs}, {*rhs, *lhs}};
}

/// The features of `view` are one run.
View takeHalf(View view, int64_t half) {
  Run &features = view.axes.back().front();
  features.size = features.size / 2;
  view.offset += features.size * features.stride * half;
  return view;
}

/// Whether `turned` is (-x2, x1) of `input`.
bool isTurned(const View &turned, const View &input) {
  const View joined = turned.findSource(/*allowScale=*/false);
  auto concat = getUnrounded<ConcatOp>(joined.source);
  if (!concat || concat->getNumOperands() != 2 ||
      input.axes.back().size() != 1 || !joined.stepInto(concat))
    return false;
  const SizeList shape = getShape(concat);
  const int64_t axis = concat.getAxis();
  const Value first = concat->getOperand(0), second = concat->getOperand(1);
  if (joined.axes.back() != Runs{{shape[axis], rowMajorStrides(shape)[axis]}} ||
      getShape(first) != getShape(second))
    return false;
  const auto front = takeHalf(joined, 0).stepInto(first),
             back = takeHalf(joined, 0).stepInto(second);
  return front && back && areEqual(*front, takeHalf(input, 1), -1) &&
         areEqual(*back, takeHalf(input, 0));
}

bool repeats(const Runs &runs) {
  return llvm::all_of(runs, [](Run run) { return run.stride == 0; });
}

/// Drops the heads of cosines or sines, if they are the same for all.
std::optional<View> viewAngles(View view) {
  if (!repeats(view.findSource(/*allowScale=*/false).axes[2]))
    return std::nullopt;
  view.axes.erase(view.axes.begin() + 2);
  if (repeats(view.axes[0]))
    view.axes[0].clear();
  view = view.trace(/*allowScale=*/false);
  return view.canBuild() ? std::optional(view) : std::nullopt;
}

} // namespace

bool Rotary::hasAnglesOf(const Rotary &other) const {
  return areEqual(cos, other.cos) && areEqual(sin, other.sin);
}

std::optional<Rotary> fusion::matchRotary(const View &heads) {
  for (const auto &[plain, crossed] : listOperands(heads, BinaryKind::Add))
    for (const auto &[input, cos] : listOperands(plain, BinaryKind::Mul))
      for (const auto &[turned, sin] : listOperands(crossed, BinaryKind::Mul)) {
        if (!isTurned(turned, input))
          continue;
        const auto cosines = viewAngles(cos), sines = viewAngles(sin);
        if (cosines && sines && cosines->getShape() == sines->getShape())
          return Rotary{input, *cosines, *sines};
      }
  return std::nullopt;
}
