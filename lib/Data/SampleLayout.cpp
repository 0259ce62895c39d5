//===- SampleLayout.cpp - How an array divides into samples ---------------===//

#include "SampleLayout.h"

#include "tune/Support/Limits.h"

#include <algorithm>

namespace tune::data {
namespace {

std::optional<SampleLayout> match(const rt::Shape &stored,
                                  const rt::Shape &wanted) {
  SampleLayout layout{stored, 1};
  if (stored.size() == wanted.size() + 1) {
    layout = {{stored.begin() + 1, stored.end()}, stored.front()};
  } else if (stored.size() != wanted.size()) {
    return std::nullopt;
  } else if (!stored.empty()) {
    int64_t batch = std::max<int64_t>(wanted.front(), 1);
    if (stored.front() % batch != 0)
      return std::nullopt;
    layout.shape.front() = batch;
    layout.count = stored.front() / batch;
  }
  for (size_t i = 0; i < wanted.size(); ++i)
    if (wanted[i] >= 0 && wanted[i] != layout.shape[i])
      return std::nullopt;
  return layout;
}

/// What would make the array fit, if it shows a common mistake.
std::string suggestFix(const rt::Shape &stored, const rt::Shape &wanted) {
  if (wanted.size() == 4 && stored.size() >= 4) {
    rt::Shape first = stored, last = stored;
    std::rotate(first.end() - 3, first.end() - 1, first.end());
    std::rotate(last.end() - 3, last.end() - 2, last.end());
    if (match(first, wanted))
      return "; it looks like NHWC where the model takes NCHW";
    if (match(last, wanted))
      return "; it looks like NCHW where the model takes NHWC";
  }
  if (!wanted.empty() && stored.size() == wanted.size()) {
    rt::Shape anyBatch = wanted;
    anyBatch.front() = -1;
    if (match(stored, anyBatch))
      return concat("; ", stored.front(),
                    " is not a multiple of the batch size ", wanted.front());
  }
  return "";
}

} // namespace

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
  if (std::ranges::count(stored, 0) != 0)
    return makeError("holds no samples: its shape is ",
                     rt::formatShape(stored));
  std::optional<SampleLayout> layout = match(stored, input.shape);
  if (layout && layout->count > limits::maxSamples)
    return makeError("has ", layout->count, " samples, expected at most ",
                     limits::maxSamples);
  if (layout && rt::isValidShape(layout->shape))
    return *layout;
  return makeError("has shape ", rt::formatShape(stored),
                   ", expected samples of ", formatSymbolic(input.shape),
                   " for input '", input.name, "'",
                   suggestFix(stored, input.shape));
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
  if (rt::isValidShape(shape) && std::ranges::equal(shape, input.shape, fits))
    return shape;
  return makeError("has shape ", rt::formatShape(stored),
                   ", expected one sample of ", formatSymbolic(input.shape),
                   " for input '", input.name, "'");
}

} // namespace tune::data
