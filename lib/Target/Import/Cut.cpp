//===- Cut.cpp - The part of a model to import ----------------------------===//

#include "tune/Target/Import/Cut.h"

#include "tune/Support/Suggest.h"
#include "tune/Target/Import/FoldingBudget.h"
#include "tune/Target/Import/InputShapes.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace tune {

Status Cut::check(const std::vector<std::string> &inputs,
                  const std::vector<std::string> &tensors) const {
  for (const std::string &name : outputs)
    if (!llvm::is_contained(tensors, name))
      return makeError("--output-tensor names '", name,
                       "', which is no tensor of the model",
                       didYouMean(name, tensors));
  for (const auto &[name, text] : values)
    if (!llvm::is_contained(inputs, name))
      return makeError("--input-value names '", name,
                       "', which is not an input", didYouMean(name, inputs));
  return {};
}

Result<importer::Value> importer::makeInputValue(const DeclaredInput &input,
                                                 rt::ElementType type,
                                                 std::string_view text) {
  std::vector<double> reals;
  Ints integers;
  for (llvm::StringRef item : llvm::split(text, ',')) {
    item = item.trim();
    if (type == rt::ElementType::Bool && (item == "true" || item == "false"))
      item = item == "true" ? "1" : "0";
    if (rt::isReal(type)
            ? item.getAsDouble(reals.emplace_back()) || std::isnan(reals.back())
            : item.getAsInteger(10, integers.emplace_back()) ||
                  toInts(makeInts(type, {}, {integers.back()}))[0] !=
                      integers.back())
      return makeError("--input-value has '", item,
                       "', expected a value of type ", toString(type));
  }
  const int64_t count = std::ssize(reals) + std::ssize(integers);
  rt::Shape shape;
  for (const Dimension &dimension :
       input.dimensions.value_or(std::vector<Dimension>(count > 1)))
    shape.push_back(dimension.size);
  // The last open axis takes what the others leave, and those before it are 1.
  const auto open = std::ranges::find(shape.rbegin(), shape.rend(), 0);
  std::ranges::replace(shape, 0, 1);
  TUNE_TRY(checkFoldedShape(shape));
  if (open != shape.rend() && count % rt::elementCount(shape) == 0)
    *open = count / rt::elementCount(shape);
  const int64_t size = rt::elementCount(shape);
  if (count != 1 && count != size)
    return makeError("--input-value has ", count, " values, expected 1 or ",
                     size);
  if (rt::isReal(type)) {
    reals.resize(size, reals.front());
    return makeReals(type, shape, std::move(reals));
  }
  integers.resize(size, integers.front());
  return makeInts(type, shape, integers);
}

} // namespace tune
