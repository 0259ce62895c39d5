//===- Fourier.cpp - Fourier transforms, as products with their basis -----===//

#include "OpTable.h"

#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Products.h"

#include <cmath>
#include <numbers>

namespace tune::importer {
namespace {

constexpr double turn = 2 * std::numbers::pi;

struct Transform {
  int64_t length;
  /// The inputs that count, the outputs, and the parts of each: 1 or 2.
  int64_t inputs, outputs, inputParts, outputParts = 2;
  bool isInverse = false;
};

/// As outputs x their parts x inputs x theirs. `weights` go with the inputs.
Term makeBasis(const Transform &form, const std::vector<double> &weights) {
  const rt::Shape shape = {form.outputs, form.outputParts, form.inputs,
                           form.inputParts};
  TUNE_TRY(checkFoldedShape(shape));
  std::vector<float> basis;
  for (int64_t output = 0; output < form.outputs; ++output)
    for (int64_t part = 0; part < form.outputParts; ++part)
      for (int64_t input = 0; input < form.inputs; ++input) {
        const double angle = (form.isInverse ? turn : -turn) *
                             static_cast<double>(output * input % form.length) /
                             static_cast<double>(form.length);
        const double cosine = weights[input] * std::cos(angle),
                     sine = weights[input] * std::sin(angle);
        basis.push_back(static_cast<float>(part == 0 ? cosine : sine));
        if (form.inputParts == 2)
          basis.push_back(static_cast<float>(part == 0 ? -sine : cosine));
      }
  return makeFloats(shape, std::move(basis));
}

Result<int64_t> countParts(const Value &signal) {
  if (signal.shape.size() < 2 || signal.isEmpty() || signal.shape.back() > 2)
    return makeError("'", signal.name, "' has shape ",
                     formatShape(signal.shape),
                     ", expected a last axis of 1 or 2 after others");
  return int64_t{signal.shape.back()};
}

Result<int64_t> readLength(Node &node, size_t index,
                           const std::function<int64_t()> &fallback) {
  TUNE_ASSIGN(length,
              node.optionalInput(index) ? node.intInput(index) : fallback());
  if (length < 1)
    return makeError("the length is ", length, ", expected at least 1");
  TUNE_TRY(checkFoldedShape({length}));
  return length;
}

Term importDft(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_ASSIGN(parts, countParts(input));
  const int64_t last = std::ssize(input.shape) - 2;
  TUNE_ASSIGN(named, node.opset < 20         ? node.integer("axis", 1)
                     : node.optionalInput(2) ? node.intInput(2)
                                             : -2);
  TUNE_ASSIGN(axis, normalizeAxis(named, input.shape.size()));
  if (axis > last)
    return makeError("the axis is that of the real and imaginary parts");
  const bool isInverse = node.flag("inverse"),
             isOneSided = node.flag("onesided"),
             givesReals = isInverse && isOneSided;
  const int64_t size = input.shape[axis];
  TUNE_ASSIGN(length, readLength(node, 1, [&] {
                return givesReals ? 2 * (size - 1) : size;
              }));
  const int64_t half = length / 2 + 1;
  const Transform form = {length,
                          std::min(size, givesReals ? half : length),
                          isOneSided && !isInverse ? half : length,
                          parts,
                          givesReals ? 1 : 2,
                          isInverse};
  std::vector<double> weights(form.inputs,
                              isInverse ? 1 / static_cast<double>(length) : 1);
  // These also stand for their conjugates.
  for (int64_t i = 1; givesReals && i < form.inputs && 2 * i < length; ++i)
    weights[i] *= 2;

  Composer c(builder);
  TUNE_ASSIGN(moved, moveAxis(builder, input, axis, last));
  TUNE_ASSIGN(rows, c.reshape(c.slice(moved, last, 0, form.inputs),
                              {countElements(moved.shape, 0, last),
                               form.inputs * parts}));
  TUNE_ASSIGN(basis, c.cast(c.reshape(makeBasis(form, weights),
                                      {form.outputs * form.outputParts,
                                       form.inputs * parts}),
                            input.type));
  Shape shape = moved.shape;
  shape[last] = form.outputs;
  shape.back() = form.outputParts;
  TUNE_ASSIGN(result, c.reshape(buildRowProducts(builder, rows, basis), shape));
  return moveAxis(builder, result, last, axis);
}

/// A strided conv, whose channels are the bins' parts.
Term importStft(Node &node, GraphBuilder &builder) {
  Composer c(builder);
  const Shape &given = node.input(0).shape;
  TUNE_ASSIGN(signal, given.size() == 2
                          ? c.reshape(node.input(0), {given[0], given[1], 1})
                          : node.input(0));
  TUNE_ASSIGN(parts, countParts(signal));
  if (signal.shape.size() != 3)
    return makeError("the signal has rank ", signal.shape.size(),
                     ", expected 3");
  TUNE_ASSIGN(step, node.intInput(1));
  const bool hasWindow = node.optionalInput(2) != nullptr;
  TUNE_ASSIGN(window, hasWindow ? node.realsInput(2) : std::vector<double>());
  TUNE_ASSIGN(length, readLength(node, 3, [&] {
                return hasWindow ? std::ssize(window)
                                 : int64_t{signal.shape[1]};
              }));
  if (hasWindow && std::ssize(window) != length)
    return makeError("the window has ", window.size(), " elements, expected ",
                     length);
  window.resize(length, 1);
  const int64_t bins = node.flag("onesided", true) ? length / 2 + 1 : length;
  TUNE_ASSIGN(
      weights,
      c.transpose(c.reshape(makeBasis({length, length, bins, parts}, window),
                            {2 * bins, length, parts}),
                  {0, 2, 1}));
  TUNE_ASSIGN(channels, c.transpose(signal, {0, 2, 1}));
  TUNE_ASSIGN(frames, importAs("Conv", builder, {&channels, &weights},
                               {{"strides", Ints{step}}}));
  return c.reshape(c.transpose(frames, {0, 2, 1}),
                   {frames.shape[0], frames.shape[2], bins, 2});
}

/// a - b cos(x) + c cos(2x).
Term buildWindow(Node &node, GraphBuilder &builder, double a, double b,
                 double c) {
  TUNE_ASSIGN(length, readLength(node, 0, {}));
  const auto period =
      static_cast<double>(length - !node.flag("periodic", true));
  std::vector<double> values(length);
  for (int64_t i = 0; i < length; ++i) {
    const double angle = turn * static_cast<double>(i) / period;
    values[i] = a - b * std::cos(angle) + c * std::cos(2 * angle);
  }
  const Value window =
      makeReals(rt::ElementType::F64, {length}, std::move(values));
  return importAs("Cast", builder, {&window},
                  {{"to", node.integer("output_datatype", 1)}});
}

Term importHammingWindow(Node &node, GraphBuilder &builder) {
  return node.opset < 29 ? buildWindow(node, builder, 25.0 / 46, 21.0 / 46, 0)
                         : buildWindow(node, builder, node.real("alpha", 0.54F),
                                       node.real("beta", 0.46F), 0);
}

} // namespace

void addFourierOps(OpTable &table) {
  table["DFT"] = {
      1,
      importDft,
      17,
      "Constant length and axis. The time grows with the square of the length",
      {{1, "length"}, {2, "axis"}}};
  table["STFT"] = {2,
                   importStft,
                   17,
                   "Constant step, window and length. As DFT",
                   {{1, "step"}, {2, "window"}, {3, "length"}}};
  auto addWindow = [&](std::string_view name, auto import) {
    table[name] = {1, import, 17, "Constant size", {{0, "size"}}};
  };
  addWindow("HammingWindow", importHammingWindow);
  addWindow("HannWindow", [](Node &node, GraphBuilder &builder) {
    return buildWindow(node, builder, 0.5, 0.5, 0);
  });
  addWindow("BlackmanWindow", [](Node &node, GraphBuilder &builder) {
    return buildWindow(node, builder, 0.42, 0.5, 0.08);
  });
}

} // namespace tune::importer
