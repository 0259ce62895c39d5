//===- SizeTracer.cpp - What an import assumes of open axes ---------------===//

#include "tune/Target/Import/SizeTracer.h"

#include "llvm/ADT/STLExtras.h"

namespace tune::importer {

void SizeTracer::restart() {
  conditions.clear();
  stale = false;
}

void SizeTracer::declare(const std::string &symbol, int64_t size) {
  if (sizes.emplace(symbol, size).second)
    order.push_back(symbol);
}

Size SizeTracer::resolve(std::string_view symbol) const {
  auto found = settled.find(symbol);
  if (found == settled.end())
    return Size::symbol(symbol);
  return Size::parse(found->second.getFormula(),
                     [&](std::string_view other) { return resolve(other); })
      .value_or(sizes.find(symbol)->second);
}

Dim SizeTracer::get(const std::string &symbol) {
  return {sizes.at(symbol), resolve(symbol), this};
}

bool SizeTracer::solve(const Size &difference) {
  const std::set<std::string> symbols = difference.getSymbols();
  for (const std::string &symbol : llvm::reverse(order)) {
    if (!symbols.contains(symbol))
      continue;
    auto [factor, rest] = difference.divideBy(Size::symbol(symbol));
    if (!factor.getFixed() || rest.getSymbols().contains(symbol))
      continue;
    if (rest.getFixed()) {
      fix({symbol});
      return true;
    }
    // As a mask's length follows from those of the past and of the new tokens.
    if (const Size value = rest * factor * -1;
        factor * factor == 1 && value.getSides().second == "0" &&
        value.getFormula().find("min(") == std::string::npos) {
      settled.emplace(symbol, value);
      return stale = true;
    }
  }
  return false;
}

void SizeTracer::require(char relation, const Size &difference) {
  if (stale)
    return;
  // min(a, b) == a is easier to read as a <= b.
  if (const auto bound =
          relation == '=' ? difference.boundForZero() : std::nullopt)
    return require('<', *bound);
  const Size negated = Size(0) - difference;
  // No tensor is large enough to tell.
  const std::optional<int64_t> room =
      Size::parse(difference.getFormula(), [](std::string_view) { return 0; })
          .value_or(0)
          .getFixed();
  const bool isFar =
      room > rt::maxElements / 2 && evaluate(difference) > rt::maxElements / 2;
  if (relation == '=' ? difference == 0 || solve(difference)
      : relation == '!'
          ? isFar || difference.isAtLeast(1) || negated.isAtLeast(1)
          : isFar || difference.isAtLeast(0))
    return;
  const auto [first, second] = difference.getSides();
  if (relation == '<' && first == "1" && sizes.contains(second))
    return fix({second});
  conditions.emplace(
      relation == '<'
          ? concat(second, " <= ", first)
          : concat(first, relation == '=' ? " == " : " != ", second),
      origin);
}

void SizeTracer::fix(const std::set<std::string> &symbols) {
  for (const std::string &symbol : symbols)
    if (settled.emplace(symbol, sizes.at(symbol)).second) {
      fixed[symbol] = concat(sizes.at(symbol), " by ", origin);
      stale = true;
    }
}

std::set<std::string> SizeTracer::listOpen() const {
  std::set<std::string> open;
  for (const std::string &symbol : order)
    if (!settled.contains(symbol))
      open.insert(symbol);
  return open;
}

void SizeTracer::describe(rt::Graph &graph) const {
  for (const std::string &symbol : listOpen())
    graph.sizes[symbol] = sizes.at(symbol);
  graph.conditions = conditions;
}

} // namespace tune::importer
