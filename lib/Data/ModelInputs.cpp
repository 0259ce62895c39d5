//===- ModelInputs.cpp - What entry points take ---------------------------===//

#include "tune/Data/ModelInputs.h"

#include "tune/Runtime/BatchAxis.h"

#include <algorithm>

namespace tune::data {

static bool havePortsAlike(const rt::Graph &first, const rt::Graph &second) {
  auto alike = [&](const rt::Port &one, const rt::Port &other) {
    const rt::Tensor &left = first.tensors[one.tensor];
    const rt::Tensor &right = second.tensors[other.tensor];
    return one.name == other.name && left.type == right.type &&
           left.quantization == right.quantization;
  };
  auto sameRank = [&](const rt::Port &one, const rt::Port &other) {
    return first.tensors[one.tensor].shape.size() ==
           second.tensors[other.tensor].shape.size();
  };
  return std::ranges::equal(first.inputs, second.inputs, alike) &&
         std::ranges::equal(first.inputs, second.inputs, sameRank) &&
         std::ranges::equal(first.outputs, second.outputs, alike);
}

/// An input that is not cut along its open first axis keeps all its sizes, and
/// so must the inputs that have one of those on their own first axis.
static void shareLengths(const rt::Graph &graph,
                         std::vector<InputSpec> &specs) {
  for (size_t i = 0; i < specs.size(); ++i) {
    const rt::Formulas &kept = graph.tensors[graph.inputs[i].tensor].formulas;
    if (specs[i].hasBatchAxis || rt::formulaAt(kept, 0).empty())
      continue;
    for (size_t j = 0; j < specs.size(); ++j)
      if (const rt::Tensor &other = graph.tensors[graph.inputs[j].tensor];
          !rt::formulaAt(other.formulas, 0).empty() && other.shape[0] > 1 &&
          std::ranges::count(kept, other.formulas[0]) != 0)
        specs[j].hasBatchAxis = false;
  }
}

Result<std::vector<InputSpec>>
describeInputs(std::span<const rt::Graph *const> entries,
               const SampleSource &source) {
  const rt::Graph &first = *entries.front();
  std::vector<InputSpec> specs;
  for (const rt::Port &port : first.inputs) {
    const rt::Tensor &tensor = first.tensors[port.tensor];
    specs.push_back({port.name, tensor.type, tensor.shape});
  }
  for (const rt::Graph *entry : entries) {
    if (!havePortsAlike(first, *entry))
      return makeError("entry points '", first.name, "' and '", entry->name,
                       "' have different inputs or outputs, expected only "
                       "their sizes to differ");
    for (size_t i = 0; i < specs.size(); ++i) {
      const rt::Shape &shape = entry->tensors[entry->inputs[i].tensor].shape;
      for (size_t axis = 0; axis < shape.size(); ++axis)
        if (specs[i].shape[axis] != shape[axis])
          specs[i].shape[axis] = -1;
      if (!rt::traceBatch(*entry, i))
        specs[i].hasBatchAxis = false;
    }
  }
  shareLengths(first, specs);
  std::vector<InputSpec> open = specs;
  for (size_t i = 0; i < specs.size(); ++i) {
    const rt::Tensor &tensor = first.tensors[first.inputs[i].tensor];
    // Batches are cut into samples of the size that was tuned.
    const bool isCut =
        specs[i].hasBatchAxis && !tensor.shape.empty() &&
        ((tensor.shape[0] > 1 && !source.isRagged()) || source.holdsBatches());
    for (size_t axis = isCut; axis < tensor.formulas.size(); ++axis)
      if (!tensor.formulas[axis].empty())
        open[i].shape[axis] = -1;
  }
  return first.sizes.empty() || source.holdsImages() ||
                 source.arrays(open).empty()
             ? specs
             : open;
}

std::string describeMisfit(std::span<const rt::Graph *const> entries,
                           std::span<const rt::Shape> shapes) {
  std::string text = "has ";
  for (size_t i = 0; i < shapes.size(); ++i)
    text += concat(i ? ", " : "", "'", entries.front()->inputs[i].name, "' of ",
                   rt::formatShape(shapes[i]));
  text += ", but the model takes ";
  for (const rt::Graph *entry : entries) {
    text += entry == entries.front() ? "" : " or ";
    for (size_t i = 0; i < shapes.size(); ++i)
      text += concat(
          i ? ", " : "",
          rt::formatShape(entry->tensors[entry->inputs[i].tensor].shape));
  }
  return text;
}

} // namespace tune::data
