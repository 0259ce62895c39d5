//===- WindowAttributes.cpp - What convs and pools share ------------------===//

#include "WindowAttributes.h"

#include <numeric>

namespace tune::importer {

void DeclaredWindow::resolvePads(const Value &input) {
  for (size_t i = 0; padsToSame() && i < axes.size(); ++i)
    axes[i].padToSame(input.shape[i + 2], autoPad == AutoPad::SameLower);
}

Result<Ints> readSizes(Node &node, std::string_view name, size_t count,
                       int64_t least) {
  Ints values = node.attribute<Ints>(name).value_or(Ints(count, least));
  if (values.size() != count || std::ranges::min(values) < least ||
      std::ranges::max(values) > rt::maxElements)
    return makeError("'", name, "' is ", formatInts(values), ", expected ",
                     count, " values from ", least, " to ", rt::maxElements);
  return values;
}

static Result<AutoPad> readAutoPad(Node &node) {
  std::string mode = node.attribute<std::string>("auto_pad").value_or("");
  if (mode.empty() || mode == "NOTSET")
    return AutoPad::NotSet;
  if (mode == "VALID")
    return AutoPad::Valid;
  if (mode == "SAME_UPPER")
    return AutoPad::SameUpper;
  if (mode == "SAME_LOWER")
    return AutoPad::SameLower;
  return makeError("'auto_pad' is '", mode,
                   "', expected NOTSET, VALID, SAME_UPPER or SAME_LOWER");
}

Result<DeclaredWindow> readWindow(Node &node, const Ints &taps,
                                  bool canDilate) {
  size_t rank = taps.size();
  Result<Ints> strides = readSizes(node, "strides", rank, 1);
  Result<Ints> dilations =
      canDilate ? readSizes(node, "dilations", rank, 1) : Ints(rank, 1);
  Result<Ints> pads = readSizes(node, "pads", 2 * rank, 0);
  Result<AutoPad> autoPad = readAutoPad(node);
  TUNE_TRY(strides);
  TUNE_TRY(dilations);
  TUNE_TRY(pads);
  TUNE_TRY(autoPad);
  if (*autoPad != AutoPad::NotSet && *pads != Ints(2 * rank, 0))
    return makeError("both 'auto_pad' and 'pads' are given, expected one");

  DeclaredWindow window{{}, *autoPad};
  for (size_t i = 0; i < rank; ++i) {
    window.axes.push_back({.taps = taps[i],
                           .stride = (*strides)[i],
                           .dilation = (*dilations)[i],
                           .padBefore = (*pads)[i],
                           .padAfter = (*pads)[i + rank]});
    if (window.axes.back().span() > rt::maxElements)
      return makeError("the window spans ", window.axes.back().span(),
                       " positions, expected at most ", rt::maxElements);
  }
  return window;
}

Status expectWindowRank(const Value &value) {
  if (value.shape.size() < 3 || value.shape.size() > 5)
    return makeError("'", value.name, "' has rank ", value.shape.size(),
                     ", expected 3 to 5");
  if (value.isEmpty())
    return makeError("'", value.name, "' has no elements");
  return {};
}

Result<Value> moveChannelsLast(GraphBuilder &builder, const Value &value) {
  Ints order(value.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return builder.transpose(value, order);
}

Result<Value> moveChannelsFirst(GraphBuilder &builder,
                                const Result<Value> &value) {
  TUNE_TRY(value);
  Ints order(value->shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return builder.transpose(*value, order);
}

} // namespace tune::importer
