//===- OutputComparer.cpp - What to measure on a graph's outputs ----------===//

#include "tune/Tuning/Evaluation/OutputComparer.h"

#include "tune/Data/PortValues.h"
#include "tune/Solver/Divergence.h"
#include "tune/Tuning/Analysis/Masks.h"
#include "tune/Tuning/Analysis/Origins.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace tune::tuning {
namespace {

using Samples = std::span<const std::span<const float>>;

size_t countValues(const rt::Graph &graph) {
  size_t count = 0;
  for (const rt::Port &port : graph.outputs)
    count += graph.tensors[port.tensor].size();
  return std::max<size_t>(count, 1);
}

bool isDigested(const JudgedGraph &judged, size_t output) {
  const rt::Shape &shape =
      judged.graph.tensors[judged.graph.outputs[output].tensor].shape;
  // A digest holds the numbers of classes as floats.
  return judged.logits == output && !shape.empty() &&
         shape.back() > 2 * int64_t{solver::RowDigest::size} &&
         shape.back() <= int64_t{1} << 24;
}

size_t countKeptValues(const JudgedGraph &judged, size_t output) {
  const rt::Tensor &tensor =
      judged.graph.tensors[judged.graph.outputs[output].tensor];
  return isDigested(judged, output)
             ? tensor.size() / tensor.shape.back() * solver::RowDigest::size
             : tensor.size();
}

/// The numbers of the rows along the last axis that are not padding.
std::vector<size_t> listRows(rt::Shape shape, Padding padding) {
  shape.pop_back();
  padding.resize(shape.size());
  std::vector<float> rows(rt::elementCount(shape));
  std::iota(rows.begin(), rows.end(), 0.F);
  rows = dropPadding(rows, shape, padding);
  return {rows.begin(), rows.end()};
}

/// Where the axis of a softmax, or of a linear layer's results, ends up.
std::optional<size_t> traceClassAxis(const rt::Graph &graph,
                                     const Dataflow &flow, rt::TensorId id) {
  const rt::Layer *layer = writerOf(graph, flow, id);
  const rt::Shape &shape = graph.tensors[id].shape;
  if (!layer || shape.empty())
    return std::nullopt;

  if (layer->op.is(OpKind::Softmax) ||
      (layer->op.is(OpKind::MatMul) && layer->inputs.back() == rt::noTensor &&
       !layer->op.activation()))
    return shape.size() - 1;
  if (!isConversion(*layer) &&
      !layer->op.is(OpKind::Transpose, OpKind::Reshape, MathKind::Log))
    return std::nullopt;
  std::optional<size_t> axis = traceClassAxis(graph, flow, layer->inputs[0]);
  if (!axis)
    return std::nullopt;
  if (layer->op.is(OpKind::Transpose)) {
    const std::vector<int64_t> &order =
        layer->op.as<op::Transpose>().permutation;
    return std::ranges::find(order, *axis) - order.begin();
  }
  auto from = [](const rt::Shape &sizes, size_t first) {
    return rt::elementCount(std::span(sizes).subspan(first));
  };
  const rt::Shape &input = graph.tensors[layer->inputs[0]].shape;
  for (size_t i = 0; i < shape.size(); ++i)
    if (shape[i] == input[*axis] && from(shape, i) == from(input, *axis))
      return i;
  return std::nullopt;
}

/// Whether each row of each sample has length 1 and is no distribution.
bool holdsUnitVectors(Samples samples, size_t width) {
  bool hasNegative = false;
  for (std::span<const float> sample : samples)
    for (size_t row = 0; row < sample.size(); row += width) {
      double squares = 0;
      for (double value : sample.subspan(row, width)) {
        squares += value * value;
        hasNegative = hasNegative || value < 0;
      }
      if (std::abs(squares - 1) > 1e-3)
        return false;
    }
  return hasNegative;
}

std::optional<size_t> findClassAxis(const rt::Graph &graph,
                                    const Dataflow &flow, rt::TensorId id,
                                    Samples samples) {
  const rt::Tensor &tensor = graph.tensors[id];
  const rt::Shape &shape = tensor.shape;
  if (!rt::isReal(tensor.type) && tensor.quantization.empty())
    return std::nullopt;
  if (std::optional<size_t> axis = traceClassAxis(graph, flow, id);
      axis && shape[*axis] > 1)
    return axis;

  // Any other vector may hold scores, unless it is plainly an embedding.
  std::vector<size_t> axes;
  for (size_t axis = shape.size() > 1 ? 1 : 0; axis < shape.size(); ++axis)
    if (shape[axis] > 1)
      axes.push_back(axis);
  const rt::Layer *source = findSource(graph, flow, id);
  if (axes.size() != 1 || !source ||
      source->op.is(OpKind::Norm, ActivationKind::Tanh) ||
      holdsUnitVectors(samples, shape[axes[0]]))
    return std::nullopt;
  // Nor are a detector's scores, one for each place, a choice of one class.
  if (source->op.is(OpKind::Concat) ||
      (source->op.is(OpKind::Conv) &&
       graph.tensors[source->outputs[0]].shape.back() < shape[axes[0]]))
    return std::nullopt;
  return axes[0];
}

/// The number of classes, if the model itself picks one.
std::optional<int64_t> countIndexedClasses(const rt::Graph &graph,
                                           const Dataflow &flow,
                                           rt::TensorId id) {
  const rt::Layer *source = findSource(graph, flow, id);
  if (!source || !isDecision(graph, flow, *source))
    return std::nullopt;
  if (!source->op.is(OpKind::TopK))
    return 2;
  if (source->op.as<op::TopK>().k[0] != 1 ||
      skipMoves(graph, flow, id) != source->outputs[0])
    return std::nullopt;
  return graph.tensors[source->inputs[0]].shape.back();
}

/// The mean of each element's finite values. One that has fewer than two takes
/// the mean of all elements.
std::vector<float> findCentre(Samples samples) {
  const size_t size = samples.empty() ? 0 : samples.front().size();
  std::vector<double> sums(size), counts(size);
  for (std::span<const float> sample : samples)
    for (size_t i = 0; i < size; ++i)
      if (std::isfinite(sample[i])) {
        sums[i] += sample[i];
        ++counts[i];
      }
  const double overall =
      std::reduce(sums.begin(), sums.end()) /
      std::max(std::reduce(counts.begin(), counts.end()), 1.0);
  std::vector<float> centre(size);
  for (size_t i = 0; i < size; ++i)
    centre[i] =
        static_cast<float>(counts[i] < 2 ? overall : sums[i] / counts[i]);
  return centre;
}

/// Whether the best value of a row has most of its probability or, in scores,
/// lies farther above the others than chance puts the best of a million.
bool findClearWinners(Samples samples, std::span<const float> centre,
                      size_t width) {
  constexpr double clearProbability = 0.75, clearDeviations = 5;
  double rows = 0, probabilities = 0, deviations = 0;
  std::vector<double> row;
  for (std::span<const float> sample : samples)
    for (size_t start = 0; width > 1 && start < sample.size(); start += width) {
      row.clear();
      for (size_t i = start; i < start + width; ++i)
        if (std::isfinite(sample[i]))
          row.push_back(sample[i] - centre[i]);
      if (row.empty())
        continue;
      ++rows;
      const std::span values = sample.subspan(start, width);
      if (std::abs(std::reduce(values.begin(), values.end(), 0.0) - 1) < 1e-3 &&
          std::ranges::min(values) >= 0)
        probabilities += std::ranges::max(values);
      const auto count = static_cast<double>(row.size());
      const double mean = std::reduce(row.begin(), row.end()) / count;
      const double variance =
          std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / count -
          mean * mean;
      if (variance > 0)
        deviations += (std::ranges::max(row) - mean) / std::sqrt(variance);
    }
  return probabilities > clearProbability * rows ||
         deviations > clearDeviations * rows;
}

/// Whether the samples, as probabilities or logits, name several classes and
/// leave next to no doubt about any, as a model's training data do.
bool leaveNoDoubt(Samples samples) {
  constexpr double leastDoubt = 0.005, largestLogit = 30;
  std::set<ptrdiff_t> winners;
  double doubt = 0;
  for (std::span<const float> scores : samples) {
    const auto best = std::ranges::max_element(scores);
    double sum = 0, powers = 0;
    for (float score : scores) {
      if (!(std::abs(score) < largestLogit))
        return false;
      sum += score;
      powers += std::exp(score - *best);
    }
    const bool areProbabilities =
        std::abs(sum - 1) < 1e-3 && std::ranges::min(scores) >= 0;
    doubt += 1 - (areProbabilities ? *best : 1 / powers);
    winners.insert(best - scores.begin());
  }
  return winners.size() > 1 &&
         doubt < leastDoubt * static_cast<double>(samples.size());
}

/// The type of a port that holds `id` with less precision than f32.
std::optional<rt::Tensor> findRounding(const rt::Graph &graph,
                                       const Dataflow &flow, rt::TensorId id) {
  for (const rt::TensorId first = skipConversions(graph, flow, id);;
       id = writerOf(graph, flow, id)->inputs[0]) {
    if (data::isEncoded(graph.tensors[id]))
      return graph.tensors[id];
    if (id == first)
      return std::nullopt;
  }
}

std::vector<float> roundAs(const rt::Tensor &port, std::vector<float> values) {
  std::vector<int16_t> stored(values.size());
  if (data::encodeValues(port, values, stored.data()))
    data::decodeValues(port, stored.data(), std::ssize(values), values.data());
  else
    std::ranges::fill(values, NAN);
  return values;
}

/// The best class of each row, or -1 where all scores are NaN.
std::vector<int64_t> pickClasses(std::span<const float> scores,
                                 const rt::Shape &shape, size_t axis) {
  size_t inner = rt::elementCount(std::span(shape).subspan(axis + 1));
  std::vector<float> row(shape[axis]);
  std::vector<int64_t> classes;
  for (size_t start = 0; start < scores.size(); start += row.size() * inner)
    for (size_t offset = 0; offset < inner; ++offset) {
      for (size_t i = 0; i < row.size(); ++i)
        row[i] = scores[start + i * inner + offset];
      size_t best = solver::argMax(row);
      classes.push_back(std::isnan(row[best]) ? -1
                                              : static_cast<int64_t>(best));
    }
  return classes;
}

void addDivergence(std::span<const float> expected,
                   std::span<const float> found, const rt::Shape &shape,
                   size_t axis, bool isMultiLabel, solver::OutputError &error) {
  const size_t inner = rt::elementCount(std::span(shape).subspan(axis + 1));
  std::vector<float> before(shape[axis]), after = before;
  double nats = 0;
  int64_t rows = 0;
  for (size_t start = 0; start < found.size(); start += after.size() * inner)
    for (size_t offset = 0; offset < inner; ++offset, ++rows) {
      for (size_t i = 0; i < after.size(); ++i) {
        before[i] = expected[start + i * inner + offset];
        after[i] = found[start + i * inner + offset];
        if (isMultiLabel)
          nats +=
              solver::measureDivergence(std::array{before[i], 1 - before[i]},
                                        std::array{after[i], 1 - after[i]});
      }
      if (!isMultiLabel)
        nats += solver::measureDivergence(before, after);
    }
  error.addDivergence(nats, rows);
}

void compareParts(const OutputParts &parts, std::span<const float> partOf,
                  std::span<const float> expected, std::span<const float> found,
                  std::span<const float> centre, solver::OutputError &error) {
  std::vector<std::vector<float>> before(parts.names.size()), after = before,
                                                              means = before;
  for (size_t i = 0; i < partOf.size(); ++i) {
    auto part = static_cast<size_t>(partOf[i]);
    before[part].push_back(expected[i]);
    after[part].push_back(found[i]);
    if (!centre.empty())
      means[part].push_back(centre[i]);
  }
  for (size_t part = 0; part < parts.names.size(); ++part)
    error.part(parts.names[part]).add(before[part], after[part], means[part]);
}

} // namespace

void ignoreMasked(std::span<float> expected, std::span<float> actual) {
  for (size_t i = 0; i < expected.size(); ++i)
    if (expected[i] <= maskedScore && actual[i] <= maskedScore)
      expected[i] = actual[i] = -INFINITY;
}

size_t countInspectedSamples(const rt::Graph &graph) {
  constexpr size_t mostValues = size_t{1} << 22;
  return std::clamp<size_t>(mostValues / countValues(graph), 8, 128);
}

size_t countKeptValues(const JudgedGraph &judged) {
  size_t count = 0;
  for (size_t i = 0; i < judged.graph.outputs.size(); ++i)
    count += countKeptValues(judged, i);
  return count;
}

OutputComparer::OutputComparer(const JudgedGraph &judged,
                               std::span<const float> floatOutputs)
    : standIns(judged.standIns) {
  const rt::Graph &graph = judged.graph;
  Dataflow flow = analyzeDataflow(graph);
  std::vector<bool> masks = findMasks(graph);
  const size_t sampleSize = std::max<size_t>(countKeptValues(judged), 1);
  const size_t available = floatOutputs.size() / sampleSize;
  const size_t count = std::min(available, countInspectedSamples(graph));

  size_t start = 0;
  for (const rt::Port &port : graph.outputs) {
    rt::TensorId id = skipConversions(graph, flow, port.tensor);
    const size_t index = outputs.size(), size = countKeptValues(judged, index);
    Output &output = outputs.emplace_back();
    output.name = port.name;
    output.shape = graph.tensors[id].shape;
    output.isMasked = masks[id];
    output.keptValues = size;
    if (judged.logits == index && !output.shape.empty()) {
      output.isLogits = true;
      output.isDigested = isDigested(judged, index);
      output.classAxis = output.shape.size() - 1;
      start += size;
      continue;
    }
    std::vector<std::vector<float>> values(count);
    for (size_t i = 0; i < count; ++i)
      std::ranges::copy(floatOutputs.subspan(
                            i * available / count * sampleSize + start, size),
                        std::back_inserter(values[i]));
    const std::vector<std::span<const float>> samples(values.begin(),
                                                      values.end());
    start += size;
    output.indexedClasses = countIndexedClasses(graph, flow, id);
    if (output.indexedClasses)
      continue;
    const bool isDecided = hasStandIns(outputs.size() - 1);
    if (isDecided)
      output.rounded = findRounding(graph, flow, port.tensor);
    if (output.isMasked)
      for (std::vector<float> &sample : values)
        ignoreMasked(sample, sample);
    output.fills = Fills(graph, flow, id, samples);
    for (std::vector<float> &sample : values)
      output.fills.remove(sample, sample);
    output.centre = findCentre(samples);
    output.hasClearWinners =
        !output.shape.empty() &&
        findClearWinners(samples, output.centre, output.shape.back());
    output.leavesNoDoubt = !output.shape.empty() &&
                           output.shape.back() == graph.tensors[id].size() &&
                           leaveNoDoubt(samples);
    output.parts = findParts(graph, flow, id, samples, output.centre);
    // One layer's scores are a choice of a class even if they differ in size.
    if (!isDecided && outputs.size() <= standIns.size() &&
        (output.parts.names.empty() ||
         traceOrigins(graph, flow, id).list.size() == 1))
      output.classAxis = findClassAxis(graph, flow, id, samples);
    const rt::Layer *source = findSource(graph, flow, id);
    output.isMultiLabel = source && source->op.is(ActivationKind::Sigmoid,
                                                  ActivationKind::HardSigmoid);
  }
}

void OutputComparer::compare(size_t index, std::span<const float> reference,
                             std::span<const float> actual,
                             const Padding &padding, solver::OutputError &error,
                             std::span<const int64_t> labels) const {
  const Output &output = outputs[index];
  auto unpad = [&](std::span<const float> all) {
    return hasPadding(padding) ? dropPadding(all, output.shape, padding)
                               : std::vector(all.begin(), all.end());
  };
  std::vector<float> expected = unpad(reference), found = unpad(actual);

  if (hasClasses(index)) {
    rt::Shape shape = output.shape;
    for (size_t axis = 0; axis < padding.size(); ++axis)
      shape[axis] -= std::ranges::count(padding[axis], true);
    auto classesOf = [&](const std::vector<float> &values) {
      return output.classAxis
                 ? pickClasses(values, shape, *output.classAxis)
                 : std::vector<int64_t>(values.begin(), values.end());
    };
    std::vector<int64_t> classes = classesOf(expected);
    // Padding comes last, so the rows that are left have the first labels.
    error.addClasses(classes, classesOf(found),
                     labels.first(std::min(labels.size(), classes.size())));
    if (output.classAxis && (measuresDivergence || output.isLogits))
      addDivergence(expected, found, shape, *output.classAxis,
                    output.isMultiLabel, error);
  }

  // All that the stand-ins do not show is the rounding of the port.
  if (hasStandIns(index)) {
    if (!output.rounded)
      return;
    found = roundAs(*output.rounded, expected);
  }
  if (output.isMasked)
    ignoreMasked(expected, found);
  output.fills.remove(expected, found);
  const std::vector<float> centre =
      output.centre.empty() ? output.centre : unpad(output.centre);
  error.add(expected, found, centre);
  error.hasClearWinners = output.hasClearWinners;
  error.leavesNoDoubt = output.leavesNoDoubt;
  if (const std::vector<int32_t> &partOf = output.parts.partOf; !partOf.empty())
    compareParts(output.parts,
                 unpad(std::vector<float>(partOf.begin(), partOf.end())),
                 expected, found, centre, error);
}

void OutputComparer::keep(size_t index, std::span<const float> reference,
                          const Padding &padding,
                          std::vector<float> &list) const {
  const Output &output = outputs[index];
  if (!output.isDigested) {
    appendBlanked(reference, output.shape, padding, list);
    return;
  }
  const size_t end = list.size() + output.keptValues,
               width = output.shape.back();
  for (size_t row : listRows(output.shape, padding))
    solver::RowDigest::append(reference.subspan(row * width, width), list);
  list.resize(end, NAN);
}

void OutputComparer::compareKept(size_t index, std::span<const float> kept,
                                 std::span<const float> actual,
                                 const Padding &padding,
                                 solver::OutputError &error,
                                 std::span<const int64_t> labels) const {
  const Output &output = outputs[index];
  if (!output.isDigested) {
    compare(index, kept, actual, padding, error, labels);
    return;
  }
  const size_t width = output.shape.back();
  std::vector<float> expected, found;
  std::vector<int64_t> classes, actualClasses;
  double nats = 0;
  for (size_t row : listRows(output.shape, padding)) {
    const solver::RowDigest digest(
        kept.subspan(classes.size() * solver::RowDigest::size));
    const std::span scores = actual.subspan(row * width, width);
    std::ranges::copy(digest.keptColumns(), std::back_inserter(expected));
    solver::RowDigest::appendColumns(scores, found);
    classes.push_back(std::llround(digest.bestClass()));
    actualClasses.push_back(static_cast<int64_t>(solver::argMax(scores)));
    nats += digest.estimateDivergence(scores);
  }
  if (output.isMasked)
    ignoreMasked(expected, found);
  error.add(expected, found);
  error.addClasses(classes, actualClasses,
                   labels.first(std::min(labels.size(), classes.size())));
  error.addDivergence(nats, std::ssize(classes));
}

std::vector<solver::OutputError>
OutputComparer::conclude(std::vector<solver::OutputError> errors) const {
  for (size_t i = 0; i < standIns.size(); ++i) {
    std::vector<solver::OutputError::Part> parts;
    for (size_t other : standIns[i])
      parts.push_back({outputs[other].name, errors[other]});
    if (outputs[i].rounded)
      parts.push_back({"the port's rounding", errors[i]});
    if (!parts.empty())
      errors[i].judgeBy(parts);
  }
  errors.resize(standIns.size());
  return errors;
}

bool OutputComparer::isComparable(size_t index,
                                  std::span<const float> reference,
                                  const Padding &padding) const {
  const Output &output = outputs[index];
  // The way from a stand-in to the output may well drop such values.
  if (index >= standIns.size())
    return true;
  return std::ranges::none_of(
      dropPadding(reference, output.shape, padding), [&](float value) {
        return std::isnan(value) || (std::isinf(value) && !output.isMasked);
      });
}

bool OutputComparer::hasClasses(size_t output) const {
  return outputs[output].classAxis || outputs[output].indexedClasses;
}

std::optional<int64_t> OutputComparer::countClasses(size_t index,
                                                    int64_t rows) const {
  const Output &output = outputs[index];
  int64_t width = output.classAxis ? output.shape[*output.classAxis] : 1;
  if (!hasClasses(index) || rt::elementCount(output.shape) != rows * width)
    return std::nullopt;
  return output.indexedClasses.value_or(width);
}

} // namespace tune::tuning
