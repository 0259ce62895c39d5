//===- View.cpp - Seeing through ops that only move data ------------------===//

#include "View.h"

#include "Algebra.h"
#include "tune/Dialect/Tune/Layout.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"

using namespace mlir;
using namespace tune;
using namespace tune::fusion;

namespace {

/// Where in its input a layer finds each index of its result.
struct Movement {
  SizeList shape;
  SizeList strides;
  Size offset = 0;
};

std::optional<int64_t> getSoleIndex(Value value) {
  auto constant = value.getDefiningOp<ConstantOp>();
  if (!constant || constant.getType().getNumElements() != 1)
    return std::nullopt;
  Result<rt::Tensor> tensor = readConstant(constant);
  if (!tensor)
    return std::nullopt;
  return tensor->type == rt::ElementType::I32 ? tensor->values<int32_t>()[0]
                                              : tensor->values<int64_t>()[0];
}

std::optional<Movement> matchMovement(LayerOpInterface op) {
  SizeList input = getShape(op->getOperand(0));
  Movement movement{getShape(op->getResult(0)), rowMajorStrides(input)};
  if (auto transpose = dyn_cast<TransposeOp>(*op)) {
    movement.strides = permute(movement.strides, transpose.getPermutation());
    return movement;
  }
  if (auto slice = dyn_cast<SliceOp>(*op)) {
    const SizeList starts = slice.getOp().as<op::Slice>().starts;
    for (auto [stride, start, step, size] : llvm::zip(
             movement.strides, starts, slice.getSteps(), movement.shape)) {
      if (step < 0)
        return std::nullopt;
      movement.offset += start * stride;
      stride *= size == 1 ? 0 : step;
    }
    return movement;
  }
  auto gather = dyn_cast<GatherOp>(*op);
  std::optional<int64_t> index =
      gather ? getSoleIndex(gather.getIndices()) : std::nullopt;
  if (!index)
    return std::nullopt;
  int64_t axis = gather.getAxis();
  if (!input[axis].isAtLeast(*index < 0 ? Size(0) - *index : Size(*index) + 1))
    return std::nullopt;
  movement.offset =
      (*index < 0 ? input[axis] + *index : *index) * movement.strides[axis];
  movement.shape = input;
  movement.shape[axis] = 1;
  return movement;
}

/// Whether `count` indices from `start` on lie in an axis of `size`. An axis
/// that is empty leaves nothing to go wrong.
bool liesWithin(const Size &start, const Size &count, const Size &size) {
  return start.isAtLeast(0) &&
         (start + count == 1 || size.isAtLeast(start + count));
}

/// Makes `view` of a layer's result a view of its input. That takes splitting
/// each run at the result's axes, and fails if an index would carry from one
/// axis into the next.
bool compose(View &view, const Movement &movement) {
  const SizeList &shape = movement.shape;
  SizeList units = rowMajorStrides(shape), highest(shape.size());
  Size offset = movement.offset, rest = view.offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    std::tie(highest[axis], rest) = rest.divideBy(units[axis]);
    if (!liesWithin(highest[axis], 1, shape[axis]))
      return false;
    offset += highest[axis] * movement.strides[axis];
  }
  view.offset = offset;

  for (Runs &runs : view.axes) {
    Runs pieces;
    for (Run run : llvm::reverse(runs)) {
      while (run.size != 1 && run.stride != 0) {
        size_t axis = 0;
        while (axis + 1 < shape.size() &&
               units[axis].estimate() > run.stride.estimate())
          ++axis;
        if (!run.stride.isMultipleOf(units[axis]))
          return false;
        const Size step = run.stride / units[axis],
                   room = (shape[axis] + step - 1) / step;
        const Size size =
            room.estimate() < run.size.estimate() ? room : run.size;
        highest[axis] += (size - 1) * step;
        if (size == 1 || !run.size.isMultipleOf(size) ||
            !shape[axis].isAtLeast(highest[axis] + 1))
          return false;
        pieces.push_back({size, step * movement.strides[axis]});
        run = {run.size / size, run.stride * size};
      }
      pieces.push_back(run);
    }
    std::ranges::reverse(pieces);
    runs = joinRuns(pieces);
  }
  return true;
}

/// A view as reshape, slice and transpose, leaving out runs that repeat.
struct Cut {
  SizeList shape, starts, sizes;
  Permutation permutation;
};

std::optional<Cut> planCut(const View &view) {
  Runs runs = view.flatten();
  if (runs.size() >= rt::maxRank)
    return std::nullopt;
  llvm::erase_if(runs, [](Run run) { return run.stride == 0; });
  if (llvm::none_of(runs, [](Run run) { return run.stride == 1; }))
    runs.push_back({1, 1});
  auto order = llvm::to_vector(llvm::seq<int64_t>(runs.size()));
  llvm::sort(order, [&](int64_t a, int64_t b) {
    return runs[a].stride.estimate() > runs[b].stride.estimate();
  });

  Cut cut{.permutation = invert(order)};
  Size span = getShape(view.source).product(), rest = view.offset;
  for (int64_t index : order) {
    auto [size, stride] = runs[index];
    if (!span.isMultipleOf(stride))
      return std::nullopt;
    cut.shape.push_back(span / stride);
    std::tie(cut.starts.emplace_back(), rest) = rest.divideBy(stride);
    cut.sizes.push_back(size);
    if (!liesWithin(cut.starts.back(), size, cut.shape.back()))
      return std::nullopt;
    span = stride;
  }
  return cut;
}

/// Keeps the leading axes of `source` if only its last one is cut, so that the
/// slice reads it directly.
void keepLeadingAxes(Cut &cut, const SizeList &source) {
  if (source.empty() || cut.shape.back() != source.back() ||
      !llvm::is_sorted(cut.permutation) ||
      ArrayRef<Size>(cut.sizes).drop_back() !=
          ArrayRef<Size>(cut.shape).drop_back())
    return;
  Cut kept{source, SizeList(source.size()), source, {}};
  kept.starts.back() = cut.starts.back();
  kept.sizes.back() = cut.sizes.back();
  cut = kept;
}

} // namespace

Runs fusion::joinRuns(ArrayRef<Run> runs) {
  Runs joined;
  for (const Run &run : runs) {
    if (run.size == 1)
      continue;
    if (!joined.empty() && joined.back().stride == run.size * run.stride)
      joined.back() = {joined.back().size * run.size, run.stride};
    else
      joined.push_back(run);
  }
  return joined;
}

Runs fusion::getBroadcastRuns(const SizeList &shape, const SizeList &target) {
  SizeList strides = rowMajorStrides(shape);
  Runs runs;
  for (auto [own, size, stride] : llvm::zip_equal(shape, target, strides))
    runs.push_back({size, own == 1 ? 0 : stride});
  return runs;
}

View View::whole(Value source) {
  return {source, {{{tune::getShape(source).product(), 1}}}};
}

SizeList View::getShape() const {
  SizeList shape(axes.size(), 1);
  for (auto [size, runs] : llvm::zip(shape, axes))
    for (const Run &run : runs)
      size *= run.size;
  return shape;
}

Runs View::flatten() const {
  Runs all;
  for (const Runs &runs : axes)
    all.append(runs);
  return joinRuns(all);
}

bool View::isReshape() const { return flatten() == whole(source).flatten(); }

std::optional<View> View::stepBack(bool allowScale) const {
  auto op = getUnrounded<LayerOpInterface>(source);
  if (!op)
    return std::nullopt;
  View before = *this;
  before.source = op->getOperand(0);
  if (isa<ReshapeOp>(op))
    return before;
  if (std::optional<Line> line = matchLine(dyn_cast<BinaryOp>(*op))) {
    if ((!allowScale && line->scale != 1) || line->shift != 0 ||
        hasActivation(op))
      return std::nullopt;
    before.source = line->input;
    before.scale *= line->scale;
    return before;
  }
  std::optional<Movement> movement = matchMovement(op);
  if (!movement || !compose(before, *movement))
    return std::nullopt;
  return before;
}

std::optional<View> View::stepInto(Value operand) const {
  Movement movement{tune::getShape(source), {}};
  const SizeList shape = tune::getShape(operand);
  if (shape.size() != movement.shape.size())
    return std::nullopt;
  for (const Run &run : getBroadcastRuns(shape, movement.shape))
    movement.strides.push_back(run.stride);
  View inner = *this;
  inner.source = operand;
  return compose(inner, movement) ? std::optional(inner) : std::nullopt;
}

View View::trace(bool allowScale) const {
  View earliest = *this;
  for (auto view = stepBack(allowScale); view;
       view = view->stepBack(allowScale))
    if (view->canBuild())
      earliest = *view;
  return earliest;
}

View View::findSource(bool allowScale) const {
  View view = *this;
  while (std::optional<View> before = view.stepBack(allowScale))
    view = *before;
  return view;
}

bool View::canBuild() const { return planCut(*this).has_value(); }

Value View::build(Replacement &replacement, const SizeList &shape) const {
  if (isReshape())
    return replacement.reshape(source, shape);
  std::optional<Cut> cut = planCut(*this);
  assert(cut && "the view cannot be built");
  keepLeadingAxes(*cut, tune::getShape(source));
  auto slice = [&](Value value, const SizeList &starts, const SizeList &sizes,
                   const std::vector<int64_t> &steps) {
    return tune::getShape(value) == sizes
               ? value
               : replacement.helper(op::Slice{starts, sizes, steps}, value);
  };
  Value value = slice(replacement.reshape(source, cut->shape), cut->starts,
                      cut->sizes, std::vector<int64_t>(cut->shape.size(), 1));
  value = replacement.transpose(value, cut->permutation);

  SizeList distinct, sizes;
  std::vector<int64_t> steps;
  for (const Run &run : flatten()) {
    distinct.push_back(run.stride == 0 ? 1 : run.size);
    sizes.push_back(run.size);
    steps.push_back(run.stride == 0 ? 0 : 1);
  }
  if (distinct != sizes)
    value = slice(replacement.reshape(value, distinct), SizeList(sizes.size()),
                  sizes, steps);
  return replacement.reshape(value, shape);
}
