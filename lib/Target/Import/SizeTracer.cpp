//===- SizeTracer.cpp - What an import assumes of open axes ---------------===//

#include "tune/Target/Import/SizeTracer.h"

#include "llvm/ADT/STLExtras.h"

namespace tune::importer {

void SizeTracer::restart() {
  for (const Read &read : std::exchange(reads, {}))
    sizes.erase(read.symbol);
  readsByOwner.clear();
  guard.clear();
  conditions.clear();
  stale = lacksSize = false;
}

std::string SizeTracer::exchangeOrigin(std::string op) {
  mismatch = 0;
  return std::exchange(origin, std::move(op));
}

Dim SizeTracer::read(const std::string &owner, std::string_view stem,
                     int64_t guess) {
  const std::string key = concat(readsByOwner[owner]++, " ", owner);
  if (pinned.contains(key))
    return pinned[key];
  std::string symbol(stem);
  for (size_t number = reads.size() + 1; sizes.contains(symbol); ++number)
    symbol = concat(stem, "_", number);
  reads.push_back({symbol, key, guard});
  sizes[symbol] = guesses.contains(key) ? guesses[key] : guess;
  return get(symbol);
}

bool SizeTracer::isRead(const Size &size, size_t first) const {
  const std::set<std::string> symbols =
      first < reads.size() ? size.getSymbols() : std::set<std::string>();
  return std::ranges::any_of(
      std::span(reads).subspan(first),
      [&](const Read &read) { return symbols.contains(read.symbol); });
}

std::optional<int64_t> SizeTracer::findRoot(const Size &difference,
                                            const std::string &symbol) const {
  rt::Symbols moved = sizes;
  auto at = [&](int64_t value) {
    moved[symbol] = std::clamp<int64_t>(value, 0, rt::maxElements);
    return std::clamp(rt::evaluate(difference.getFormula(), moved).value_or(1),
                      -rt::maxElements, rt::maxElements);
  };
  const int64_t value = sizes.at(symbol), slope = at(value + 1) - at(value);
  const int64_t root = slope == 0 ? 0 : value - at(value) / slope;
  return root > 0 && root <= rt::maxElements && at(root) == 0
             ? std::optional(root)
             : std::nullopt;
}

void SizeTracer::mendGuess() {
  // A size that is traced at 1 ends up pinned there, which one branch must not
  // do to the other.
  for (const Read &read : llvm::reverse(reads))
    if (!stale && !guesses.contains(read.key) &&
        mismatch.getSymbols().contains(read.symbol))
      if (const std::optional<int64_t> root = findRoot(mismatch, read.symbol);
          root && (*root > 1 || read.guard == guard)) {
        guesses[read.key] = *root;
        stale = true;
      }
  // Such as the batch in a state, which must be that of an input.
  const std::set<std::string> symbols = mismatch.getSymbols();
  for (const std::string &symbol : symbols)
    if (!stale && (symbols.size() > 1 || !guard.empty()) &&
        guessed.contains(symbol))
      if (const std::optional<int64_t> root = findRoot(mismatch, symbol)) {
        guessed.erase(symbol);
        sizes[symbol] = *root;
        stale = true;
      }
}

const std::string *SizeTracer::recall(const std::string &name) const {
  const auto found = facts.find(name);
  return found == facts.end() ? nullptr : &found->second;
}

void SizeTracer::learn(const std::string &name, std::string fact) {
  facts[name] = std::move(fact);
  stale = true;
}

void SizeTracer::addCondition(const std::string &condition,
                              const std::string &reason) {
  conditions.emplace(
      guard.empty() ? condition : concat(condition, " if ", guard), reason);
}

void SizeTracer::declare(const std::string &symbol, int64_t size,
                         bool isGuess) {
  if (!sizes.emplace(symbol, size).second)
    return;
  order.push_back(symbol);
  if (isGuess)
    guessed.insert(symbol);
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
  // What a branch needs binds no run that takes the other. But a size of 1 may
  // go on to broadcast.
  if (!guard.empty() &&
      (symbols.size() > 1 ||
       (symbols.size() == 1 && sizes.at(*symbols.begin()) != 1)))
    return false;
  if (isRead(difference)) {
    const auto read = std::ranges::find(reads, *symbols.begin(), &Read::symbol);
    const auto [factor, rest] =
        difference.divideBy(Size::symbol(*symbols.begin()));
    if (!factor.getFixed() || !rest.getFixed())
      return false;
    pinned[read->key] = sizes.at(read->symbol);
    return stale = true;
  }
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
  if (relation == '!')
    mismatch = difference;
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
  if (relation == '<' && first == "1" && sizes.contains(second) &&
      !isRead(difference))
    return fix({second});
  addCondition(relation == '<'
                   ? concat(second, " <= ", first)
                   : concat(first, relation == '=' ? " == " : " != ", second),
               origin);
}

void SizeTracer::fix(const std::set<std::string> &symbols) {
  for (const std::string &symbol : symbols)
    if (isRead(Size::symbol(symbol))) {
      lacksSize = true;
    } else if (settled.emplace(symbol, sizes.at(symbol)).second) {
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
  for (const Read &read : reads)
    graph.sizes[read.symbol] = sizes.at(read.symbol);
  graph.conditions = conditions;
}

} // namespace tune::importer
