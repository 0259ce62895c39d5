//===- Einsum.cpp - Sums of products by an equation -----------------------===//

#include "OpTable.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Products.h"
#include "tune/Target/Import/Reductions.h"

#include "tune/Support/Limits.h"

#include <algorithm>

namespace tune::importer {
namespace {

/// A tensor with a label for each axis. The axes of an ellipsis have digits,
/// counted from its last.
struct Factor {
  Value value;
  std::string labels;

  Dim sizeOf(char label) const { return value.shape[labels.find(label)]; }
};

bool has(std::string_view labels, char label) {
  return labels.find(label) != std::string_view::npos;
}

/// Those of `labels` that are, or are not, among `others`.
std::string filter(std::string labels, std::string_view others, bool among) {
  std::erase_if(labels,
                [&](char label) { return has(others, label) != among; });
  return labels;
}

std::string ellipsisLabels(int64_t count) {
  std::string labels;
  while (count-- > 0)
    labels += static_cast<char>('0' + count);
  return labels;
}

Result<std::string> parseTerm(std::string term, int64_t ellipsisAxes) {
  size_t dots = term.find("...");
  if (dots != std::string::npos)
    term.erase(dots, 3);
  for (char label : term)
    if ((label < 'a' || label > 'z') && (label < 'A' || label > 'Z'))
      return makeError("'equation' has '", std::string(1, label),
                       "', expected a letter");
  if (dots != std::string::npos)
    term.insert(dots, ellipsisLabels(ellipsisAxes));
  return term;
}

Result<std::vector<Factor>> parseOperands(std::string_view terms,
                                          const std::vector<Value> &inputs) {
  if (std::ranges::count(terms, ',') + 1 != std::ssize(inputs))
    return makeError("'equation' does not have a term for each of the ",
                     inputs.size(), " inputs");
  std::vector<Factor> factors;
  for (const Value &input : inputs) {
    std::string term(terms.substr(0, terms.find(',')));
    terms.remove_prefix(std::min(terms.size(), term.size() + 1));
    TUNE_ASSIGN(labels, parseTerm(term, std::ssize(input.shape) -
                                            std::ssize(term) + 3));
    if (labels.size() != input.shape.size())
      return makeError("'", input.name, "' has rank ", input.shape.size(),
                       ", but the term '", term, "'");
    factors.push_back({input, labels});
  }
  return factors;
}

/// Without a term, the result has the ellipsis and then, in alphabetical order,
/// the letters that appear once.
Result<std::string> parseResult(const std::optional<std::string> &term,
                                std::string used) {
  std::ranges::sort(used);
  int64_t ellipsisAxes = 0;
  std::string implicit = "...";
  for (char label : used)
    if (label <= '9')
      ellipsisAxes = label - '0' + 1;
    else if (std::ranges::count(used, label) == 1)
      implicit += label;
  TUNE_ASSIGN(labels, parseTerm(term.value_or(implicit), ellipsisAxes));
  for (char label : labels)
    if (!has(used, label) || std::ranges::count(labels, label) > 1)
      return makeError("the result's label '", std::string(1, label),
                       "' is repeated, or no input has it");
  return labels;
}

Result<Value> arrange(GraphBuilder &builder, const Factor &factor,
                      std::string_view order) {
  Ints permutation;
  for (char label : order)
    permutation.push_back(static_cast<int64_t>(factor.labels.find(label)));
  return builder.transpose(factor.value, permutation);
}

/// Leaves one axis for each label.
Result<Factor> takeDiagonals(GraphBuilder &builder, Factor factor) {
  for (int64_t second = std::ssize(factor.labels) - 1; second > 0; --second) {
    auto first =
        static_cast<int64_t>(factor.labels.find(factor.labels[second]));
    if (first == second)
      continue;
    Shape shape = factor.value.shape;
    int64_t size = shape[first];
    if (shape[second] != size)
      return makeError("a diagonal has sides ", size, " and ", shape[second],
                       ", expected the same");
    shape.erase(shape.begin() + second);
    shape[first] = size * size;
    TUNE_ASSIGN(adjacent, moveAxis(builder, factor.value, second, first + 1));
    TUNE_ASSIGN(joined, builder.reshape(adjacent, shape));
    TUNE_ASSIGN(diagonal, sliceAxis(builder, joined, first, 0, size, size + 1));
    factor.value = diagonal;
    factor.labels.erase(second, 1);
  }
  return factor;
}

Result<Factor> sumAllBut(GraphBuilder &builder, const Factor &factor,
                         std::string_view kept) {
  Ints axes;
  for (int64_t axis = 0; axis < std::ssize(factor.labels); ++axis)
    if (!has(kept, factor.labels[axis]))
      axes.push_back(axis);
  TUNE_ASSIGN(sum, buildReduce(builder, ReduceKind::Sum, factor.value, axes,
                               /*keepAxes=*/false));
  return Factor{sum, filter(factor.labels, kept, /*among=*/true)};
}

/// An axis for each of `batch`, one for all of `own` and one for all of
/// `summed`.
Result<Value> toMatrices(GraphBuilder &builder, const Factor &factor,
                         const std::string &batch, const std::string &own,
                         const std::string &summed) {
  TUNE_ASSIGN(arranged, arrange(builder, factor, batch + own + summed));
  int64_t ownEnd = std::ssize(batch) + std::ssize(own);
  Shape shape(arranged.shape.begin(),
              arranged.shape.begin() + std::ssize(batch));
  shape.push_back(countElements(arranged.shape, std::ssize(batch), ownEnd));
  shape.push_back(
      countElements(arranged.shape, ownEnd, std::ssize(arranged.shape)));
  return builder.reshape(arranged, shape);
}

/// Multiplies two factors, and sums over the labels that are not `kept`.
Result<Factor> contract(GraphBuilder &builder, const Factor &first,
                        const Factor &second, const std::string &kept) {
  // A label whose size is 1 on one side broadcasts, so the other side can be
  // summed on its own.
  std::string needed = kept;
  for (char label : filter(first.labels, second.labels, /*among=*/true)) {
    auto [least, most] =
        std::minmax({first.sizeOf(label), second.sizeOf(label)});
    if (least == most)
      needed += label;
    else if (least != 1)
      return makeError("label '", std::string(1, label), "' has sizes ", least,
                       " and ", most, ", expected the same");
  }
  TUNE_ASSIGN(lhs, sumAllBut(builder, first, needed));
  TUNE_ASSIGN(rhs, sumAllBut(builder, second, needed));

  std::string shared = filter(lhs.labels, rhs.labels, /*among=*/true);
  std::string batch = filter(shared, kept, /*among=*/true);
  std::string summed = filter(shared, kept, /*among=*/false);
  std::string rows = filter(lhs.labels, shared, /*among=*/false);
  std::string columns = filter(rhs.labels, shared, /*among=*/false);
  TUNE_ASSIGN(left, toMatrices(builder, lhs, batch, rows, summed));
  TUNE_ASSIGN(right, toMatrices(builder, rhs, batch, columns, summed));
  TUNE_ASSIGN(turned, summed.empty() ? swapLastAxes(builder, right) : right);
  TUNE_ASSIGN(product, summed.empty()
                           ? buildBinary(builder, BinaryKind::Mul, left, turned)
                           : buildRowProducts(builder, left, right));

  Shape shape(product.shape.begin(), product.shape.end() - 2);
  for (char label : rows)
    shape.push_back(lhs.sizeOf(label));
  for (char label : columns)
    shape.push_back(rhs.sizeOf(label));
  TUNE_ASSIGN(result, builder.reshape(product, shape));
  return Factor{result, batch + rows + columns};
}

Result<Value> importEinsum(Node &node, GraphBuilder &builder) {
  std::optional<std::string> equation = node.attribute<std::string>("equation");
  if (!equation)
    return makeError("'equation' is missing");
  if (node.inputCount() > limits::maxEinsumInputs)
    return makeError("it has ", node.inputCount(), " inputs, expected at most ",
                     limits::maxEinsumInputs);
  std::erase(*equation, ' ');
  size_t arrow = equation->find("->");
  TUNE_ASSIGN(inputs, node.allInputs());
  TUNE_ASSIGN(factors, parseOperands(equation->substr(0, arrow), inputs));
  auto labelsFrom = [&](size_t first) {
    std::string labels;
    for (const Factor &factor : std::span(factors).subspan(first))
      labels += factor.labels;
    return labels;
  };
  TUNE_ASSIGN(wanted,
              parseResult(arrow == std::string::npos
                              ? std::nullopt
                              : std::optional(equation->substr(arrow + 2)),
                          labelsFrom(0)));

  TUNE_ASSIGN(product, takeDiagonals(builder, factors[0]));
  for (size_t i = 1; i < factors.size(); ++i) {
    TUNE_ASSIGN(factor, takeDiagonals(builder, factors[i]));
    TUNE_ASSIGN(contracted,
                contract(builder, product, factor, wanted + labelsFrom(i + 1)));
    product = contracted;
  }
  TUNE_ASSIGN(sum, sumAllBut(builder, product, wanted));
  return arrange(builder, sum, wanted);
}

} // namespace

void addEinsumOp(OpTable &table) {
  table["Einsum"] = {1, importEinsum, 12, "Floats, where products are summed"};
}

} // namespace tune::importer
