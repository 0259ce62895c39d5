//===- SampleLayout.cpp - How an array divides into samples ---------------===//

#include "SampleLayout.h"

#include "tune/Support/Limits.h"

#include <algorithm>
#include <ranges>

namespace tune::data {
namespace {

std::optional<SampleLayout> match(const rt::Shape &stored,
                                  const InputSpec &input) {
  const rt::Shape &wanted = input.shape;
  SampleLayout layout{stored, 1};
  if (stored.size() == wanted.size() + 1) {
    layout = {{stored.begin() + 1, stored.end()}, stored.front()};
  } else if (stored.empty()) {
    layout.shape.assign(wanted.size(), 1);
  } else if (stored.size() != wanted.size()) {
    return std::nullopt;
  } else if (input.hasBatchAxis) {
    int64_t batch = std::max<int64_t>(wanted.front(), 1);
    layout.shape.front() = batch;
    layout.count = (stored.front() - 1) / batch + 1;
    layout.lacking = (batch - stored.front() % batch) % batch;
  }
  for (size_t i = 0; i < wanted.size(); ++i)
    if (wanted[i] >= 0 && wanted[i] != layout.shape[i])
      return std::nullopt;
  return layout;
}

/// An open axis may be empty, but for the first.
bool isValidOrEmpty(rt::Shape shape) {
  std::ranges::replace(std::views::drop(shape, 1), 0, 1);
  return rt::isValidShape(shape);
}

/// What would make the array fit, if it shows a common mistake.
std::string suggestFix(const rt::Shape &stored, const InputSpec &input) {
  if (input.shape.size() == 4 && stored.size() >= 4) {
    rt::Shape first = stored, last = stored;
    std::rotate(first.end() - 3, first.end() - 1, first.end());
    std::rotate(last.end() - 3, last.end() - 2, last.end());
    if (match(first, input))
      return "; it looks like NHWC where the model takes NCHW";
    if (match(last, input))
      return "; it looks like NCHW where the model takes NHWC";
  }
  if (match(stored, {.shape = input.shape}))
    return "; the model mixes values along the first axis, so that is no "
           "batch: stack whole samples along a new one";
  return "";
}

/// The input whose batch the labels are for: not a lone number beside it.
size_t findLabelled(std::span<const InputSpec> inputs) {
  auto found = std::ranges::find_if(inputs, [](const InputSpec &input) {
    return std::ranges::any_of(input.shape,
                               [](int64_t size) { return size != 1; });
  });
  return found == inputs.end() ? 0 : found - inputs.begin();
}

} // namespace

rt::Shape SampleLayout::shapeOf(int64_t sample) const {
  rt::Shape result = shape;
  if (lacking > 0 && sample == count - 1)
    result.front() -= lacking;
  return result;
}

int64_t countItems(const SampleReader &reader,
                   std::span<const InputSpec> inputs) {
  const size_t input = findLabelled(inputs);
  const rt::Shape &wanted = inputs[input].shape;
  if (wanted.size() < 2)
    return reader.count();
  if (wanted.front() <= 1)
    return reader.count() * reader.shapes(0)[input].front();
  int64_t items = 0;
  for (int64_t sample = 0; sample < reader.count(); ++sample)
    items += reader.shapes(sample)[input].front();
  return items;
}

std::vector<int64_t> fillLabels(std::vector<int64_t> labels,
                                const SampleReader &reader,
                                std::span<const InputSpec> inputs) {
  const size_t input = findLabelled(inputs);
  const rt::Shape &wanted = inputs[input].shape;
  if (wanted.size() < 2 || wanted.front() <= 1 ||
      std::ssize(labels) != countItems(reader, inputs))
    return labels;
  std::vector<int64_t> filled;
  for (int64_t sample = 0, first = 0; sample < reader.count(); ++sample) {
    const int64_t items = reader.shapes(sample)[input].front();
    for (int64_t item = 0; item < wanted.front(); ++item)
      filled.push_back(labels[first + std::min(item, items - 1)]);
    first += items;
  }
  return filled;
}

std::string formatSymbolic(const rt::Shape &shape) {
  std::string text;
  for (int64_t size : shape)
    text += concat(text.empty() ? "" : "x", size < 0 ? "?" : concat(size));
  return text.empty() ? "scalar" : text;
}

void widen(rt::Shape &largest, const rt::Shape &shape) {
  if (largest.size() == shape.size())
    for (size_t axis = 0; axis < shape.size(); ++axis)
      largest[axis] = std::max(largest[axis], shape[axis]);
}

Result<SampleLayout> findSamples(const rt::Shape &stored,
                                 const InputSpec &input) {
  const bool isEmpty = std::ranges::count(stored, 0) != 0;
  std::optional<SampleLayout> layout =
      isEmpty && stored.front() == 0 ? std::nullopt : match(stored, input);
  if (isEmpty && (!layout || layout->count == 0))
    return makeError("holds no samples: its shape is ",
                     rt::formatShape(stored));
  if (layout && layout->count > limits::maxSamples)
    return makeError("has ", layout->count, " samples, expected at most ",
                     limits::maxSamples);
  if (layout && isValidOrEmpty(layout->shape))
    return *layout;
  return makeError("has shape ", rt::formatShape(stored),
                   ", expected samples of ", formatSymbolic(input.shape),
                   " for input '", input.name, "'", suggestFix(stored, input));
}

Result<rt::Shape> findOneSample(const rt::Shape &stored,
                                const InputSpec &input) {
  rt::Shape shape = stored;
  if (shape.size() > input.shape.size() && shape.front() == 1)
    shape.erase(shape.begin());
  else if (shape.size() < input.shape.size())
    shape.insert(shape.begin(), 1);
  auto fits = [](int64_t size, int64_t wanted) {
    return wanted < 0 || size == wanted;
  };
  if (isValidOrEmpty(shape) && std::ranges::equal(shape, input.shape, fits))
    return shape;
  return makeError("has shape ", rt::formatShape(stored),
                   ", expected one sample of ", formatSymbolic(input.shape),
                   " for input '", input.name, "'");
}

} // namespace tune::data
