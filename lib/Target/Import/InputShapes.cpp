//===- InputShapes.cpp - Sizes for symbolic dimensions --------------------===//

#include "tune/Target/Import/InputShapes.h"

#include "tune/Target/Import/Value.h"

#include "tune/Runtime/State.h"
#include "tune/Support/Limits.h"
#include "tune/Support/Suggest.h"
#include "tune/Target/Import/States.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>
#include <set>

namespace tune::importer {
namespace {

using Dimensions = std::vector<Dimension>;

std::string format(const Dimensions &dimensions) {
  std::string text;
  for (const auto &[size, symbol, staysOpen] : dimensions)
    text += concat(text.empty() ? "" : ", ", size             ? concat(size)
                                             : symbol.empty() ? "?"
                                                              : symbol);
  return "[" + text + "]";
}

bool isOpen(const Dimension &dimension) { return dimension.size == 0; }

/// Fills in open dimensions, unless `shape` contradicts a fixed one.
bool settle(Dimensions &dimensions, const rt::Shape &shape) {
  if (!std::ranges::equal(
          dimensions, shape, [](const Dimension &dimension, int64_t size) {
            return size > 0 && (isOpen(dimension) || dimension.size == size);
          }))
    return false;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    dimensions[axis].size = shape[axis];
  return true;
}

Status applyGiven(std::vector<DeclaredInput> &inputs, const std::string &name,
                  const rt::Shape &shape) {
  auto input = std::ranges::find(inputs, name, &DeclaredInput::name);
  if (input == inputs.end()) {
    std::vector<std::string> known;
    known.reserve(inputs.size());
    for (const DeclaredInput &other : inputs)
      known.push_back(other.name);
    return makeError("--input-shape names '", name, "', which is not an input",
                     didYouMean(name, known));
  }
  if (!input->dimensions)
    input->dimensions.emplace(shape.size());
  if (!settle(*input->dimensions, shape))
    return makeError("--input-shape gives '", name, "' the shape ",
                     rt::formatShape(shape), ", but the model declares ",
                     format(*input->dimensions));
  for (Dimension &dimension : *input->dimensions)
    dimension.staysOpen = false;
  return {};
}

std::vector<OpenInput> describeOpen(const std::vector<DeclaredInput> &inputs) {
  std::vector<OpenInput> open;
  for (const DeclaredInput &input : inputs) {
    open.push_back({input.name});
    for (const Dimension &dimension : input.dimensions.value_or(Dimensions()))
      open.back().shape.push_back(isOpen(dimension) ? -1 : dimension.size);
  }
  return open;
}

Status applySamples(DeclaredInput &input, const rt::Shape &stored) {
  Dimensions &dimensions = *input.dimensions;
  if (std::ranges::none_of(dimensions, isOpen))
    return {};
  rt::Shape shape = stored;
  // Samples along the input's own first axis say nothing of its size.
  const int64_t batch = dimensions[0].size;
  const bool isAlongBatch = shape.empty() || shape.size() == dimensions.size();
  if (shape.empty())
    shape.assign(dimensions.size(), 1);
  if (isAlongBatch)
    shape[0] = std::max<int64_t>(batch, 1);
  else
    shape.erase(shape.begin());
  // Nothing is tuned on an empty tensor, though the samples run with theirs.
  std::ranges::replace(shape, 0, 1);
  if (!settle(dimensions, shape))
    return makeError("the samples for input '", input.name, "' have shape ",
                     rt::formatShape(stored), ", but the model declares ",
                     format(dimensions));
  if (isAlongBatch)
    dimensions[0].size = batch;
  return {};
}

/// What exporters write for any open size, however unrelated.
bool isPlaceholder(std::string_view symbol) {
  return symbol == "?" || symbol == "*" || symbol == "-1" || symbol == "None";
}

/// The one axis that `--dim` means by a placeholder. A first axis is a batch,
/// and is meant only if no other has it. Nothing if no input has it.
Result<std::optional<size_t>>
findPlaceholderAxis(const std::vector<DeclaredInput> &inputs,
                    const std::string &placeholder) {
  std::set<size_t> axes;
  for (const DeclaredInput &input : inputs)
    for (size_t axis = 0; axis < input.dimensions->size(); ++axis)
      if ((*input.dimensions)[axis].symbol == placeholder)
        axes.insert(axis);
  if (axes.size() > 1)
    axes.erase(0);
  if (axes.size() <= 1)
    return axes.empty() ? std::nullopt : std::optional(*axes.begin());
  std::vector<std::string> names(axes.size());
  std::ranges::transform(axes, names.begin(), nameOfAxis);
  return makeError("--dim names '", placeholder,
                   "', which stands for unrelated sizes; name each by its "
                   "axis: ",
                   quoteNames(names));
}

Status applyDim(std::vector<DeclaredInput> &inputs, const std::string &name,
                int64_t size, int64_t &sampled) {
  TUNE_ASSIGN(only, isPlaceholder(name) ? findPlaceholderAxis(inputs, name)
                                        : std::optional<size_t>());
  std::vector<std::string> known;
  bool isFound = false;
  for (DeclaredInput &input : inputs) {
    for (size_t axis = 0; axis < input.dimensions->size(); ++axis) {
      Dimension &dimension = (*input.dimensions)[axis];
      if (dimension.symbol.empty())
        continue;
      std::string own =
          isPlaceholder(dimension.symbol) ? nameOfAxis(axis) : dimension.symbol;
      if (own == name || (only == axis && dimension.symbol == name)) {
        sampled = std::max(sampled, dimension.staysOpen ? dimension.size : 0);
        dimension = {size, name, true};
        isFound = true;
      } else if (dimension.symbol == name) {
        dimension.symbol = own;
      }
      if (std::ranges::count(known, own) == 0)
        known.push_back(own);
    }
  }
  if (isFound)
    return {};
  return makeError("--dim names '", name,
                   "', but the symbolic dimensions of the inputs are ",
                   known.empty() ? "missing" : quoteNames(known),
                   didYouMean(name, known));
}

/// Exporters also use one symbol for unrelated sizes, so symbols that disagree
/// are no error.
void shareSymbols(std::vector<DeclaredInput> &inputs) {
  std::map<std::string, Dimension> known;
  for (const DeclaredInput &input : inputs)
    for (const Dimension &dimension : *input.dimensions)
      if (dimension.size && !dimension.symbol.empty() &&
          !isPlaceholder(dimension.symbol))
        known.emplace(dimension.symbol, dimension);
  for (DeclaredInput &input : inputs)
    for (Dimension &dimension : *input.dimensions)
      if (isOpen(dimension) && known.contains(dimension.symbol))
        dimension = known[dimension.symbol];
}

/// See ShapeRequest::Findings::tied.
std::set<std::string> findTied(const std::vector<DeclaredInput> &inputs) {
  std::set<std::string> larger, tied;
  for (const DeclaredInput &input : inputs)
    for (const Dimension &dimension : *input.dimensions)
      if (dimension.size > 1 && dimension.staysOpen &&
          !isPlaceholder(dimension.symbol))
        larger.insert(dimension.symbol);
  for (const DeclaredInput &input : inputs)
    if (const Dimensions &own = *input.dimensions;
        !own.empty() && own[0].size == 1 && larger.contains(own[0].symbol))
      tied.insert(input.name);
  return tied;
}

/// Gives sizes to the axes that have none, and lists those.
std::set<const Dimension *> guessSizes(std::vector<DeclaredInput> &inputs,
                                       size_t guess) {
  constexpr int64_t ofImages[guessCount] = {224, 256, 640, 32, 512};
  constexpr int64_t ofSequences[guessCount] = {128, 16000, 3000, 1, 256};
  std::set<const Dimension *> guessed;
  rt::Symbols sizes;
  for (DeclaredInput &input : inputs)
    for (Dimension &dimension : *input.dimensions) {
      if (isOpen(dimension)) {
        guessed.insert(&dimension);
        // Many images, which a model that mixes them is given, would be slow to
        // tune.
        dimension.size = input.dimensions->size() <= 3 ? ofSequences[guess]
                         : &dimension == input.dimensions->data() && guess == 0
                             ? 2
                             : ofImages[guess];
      }
      if (!isPlaceholder(dimension.symbol))
        dimension.size =
            guessed.contains(&dimension)
                ? sizes.emplace(dimension.symbol, dimension.size).first->second
                : sizes[dimension.symbol] = dimension.size;
    }
  // Such as "past_length + length".
  for (DeclaredInput &input : inputs)
    for (Dimension &dimension : *input.dimensions)
      if (auto sum = rt::evaluate(dimension.symbol, sizes);
          sum > 0 && guessed.contains(&dimension))
        dimension.size = *sum;
  return guessed;
}

/// Empty unless the inputs are a decoder's: tokens, and a cache whose length is
/// open.
std::vector<rt::InputRole>
findDecoderRoles(const std::vector<DeclaredInput> &inputs,
                 const std::vector<rt::State> &states) {
  using enum rt::InputRole;
  std::vector<rt::InputRole> roles;
  bool hasTokens = false, hasCache = false;
  for (const auto &[name, dimensions] : inputs) {
    if (!dimensions)
      return {};
    const bool isState =
        std::ranges::count(states, name, &rt::State::input) > 0 ||
        !listNextCacheNames(name).empty();
    roles.push_back(isState ? State : rt::roleByName(name));
    hasTokens |= roles.back() == Tokens && dimensions->size() == 2;
    hasCache |=
        isState && std::ranges::any_of(*dimensions, &Dimension::staysOpen);
  }
  return hasTokens && hasCache ? roles : std::vector<rt::InputRole>();
}

/// One new token. A model too short for the usual past gets a lesser one, and
/// these guesses are listed.
std::set<const Dimension *>
sizeForGeneration(std::vector<DeclaredInput> &inputs,
                  const std::vector<rt::InputRole> &roles, size_t guess) {
  using enum rt::InputRole;
  constexpr int64_t pasts[guessCount] = {128, 30, 6, 2, 1};
  auto forEachOpen = [&](std::initializer_list<rt::InputRole> wanted,
                         const auto &visit) {
    for (auto [input, role] : llvm::zip(inputs, roles))
      for (Dimension &dimension : *input.dimensions)
        if (isOpen(dimension) && llvm::is_contained(wanted, role))
          visit(dimension);
  };
  const int64_t count = std::max<int64_t>(
      inputs[llvm::find(roles, Tokens) - roles.begin()].dimensions->back().size,
      1);
  forEachOpen({Tokens, Positions}, [&](Dimension &own) { own.size = count; });
  shareSymbols(inputs);
  std::set<const Dimension *> guessed;
  forEachOpen({Given, State, CacheFlag}, [&](Dimension &own) {
    own.size = pasts[guess];
    guessed.insert(&own);
  });
  int64_t past = 0;
  for (auto [input, role] : llvm::zip(inputs, roles))
    for (const Dimension &dimension : *input.dimensions)
      if (role == State && dimension.staysOpen &&
          input.name.find("encoder") == std::string::npos)
        past = std::max(past, dimension.size);
  forEachOpen({Mask}, [&](Dimension &own) { own.size = past + count; });
  return guessed;
}

/// Declares a symbol for an axis that stays open. Axes share one if they have
/// the same name and size, and the model is left to show which others are
/// equal.
std::string declareSymbol(const Dimension &dimension, size_t axis,
                          std::map<std::string, Dimension> &declared) {
  const bool isNamed =
      !isPlaceholder(dimension.symbol) && dimension.symbol != nameOfAxis(axis);
  std::string stem;
  for (char c : isNamed ? dimension.symbol.substr(0, 64) : nameOfAxis(axis))
    if (rt::isSymbolCharacter(c) || !stem.ends_with('_'))
      stem += rt::isSymbolCharacter(c) ? c : '_';
  if (stem < "A")
    stem.insert(0, "_");
  std::string name = stem;
  for (int number = 2;; name = concat(stem, "_", number++))
    if (auto [entry, isNew] = declared.emplace(name, dimension);
        isNew || (isNamed && entry->second.symbol == dimension.symbol &&
                  entry->second.size == dimension.size))
      return name;
}

} // namespace

Result<std::vector<Shape>>
resolveInputShapes(std::vector<DeclaredInput> &inputs,
                   const ShapeRequest &request) {
  if (inputs.size() > limits::maxInputs)
    return makeError("the model has ", inputs.size(),
                     " inputs, expected at most ", limits::maxInputs);
  for (DeclaredInput &input : inputs)
    if (input.dimensions)
      for (Dimension &dimension : *input.dimensions)
        if (isOpen(dimension))
          dimension = {0, dimension.symbol.empty() ? "?" : dimension.symbol,
                       true};
  for (const auto &[name, shape] : request.given)
    TUNE_TRY(applyGiven(inputs, name, shape));
  // What does not fit is left for the check of the model's identity to report.
  for (DeclaredInput &input : inputs)
    if (auto tuned = request.tuned.find(input.name);
        tuned != request.tuned.end()) {
      if (!input.dimensions)
        input.dimensions.emplace(tuned->second.size());
      if (settle(*input.dimensions, tuned->second))
        for (auto [dimension, formula] :
             llvm::zip(*input.dimensions, tuned->second.formulas))
          dimension.staysOpen &= !formula.empty();
    }

  const std::vector<rt::InputRole> roles =
      request.decoderStates ? findDecoderRoles(inputs, *request.decoderStates)
                            : std::vector<rt::InputRole>();
  const bool isDecoder = request.findings.isDecoder = !roles.empty();
  // A recipe gave a mask the length that it has in one entry point.
  for (auto [input, role] : llvm::zip(inputs, roles))
    if (role == rt::InputRole::Mask && !request.dims.empty() &&
        !input.dimensions->empty() && input.dimensions->back().staysOpen)
      input.dimensions->back().size = 0;

  std::vector<OpenInput> open = describeOpen(inputs);
  for (OpenInput &input : open)
    input.hasBatchAxis = !request.lengths.contains(input.name);
  ShapeMap arrays = request.samples ? request.samples(open) : ShapeMap();
  if (arrays.size() > 1 && inputs.size() == 1 && inputs[0].name != "labels")
    arrays.erase("labels");
  for (DeclaredInput &input : inputs) {
    if (!input.dimensions)
      return makeError("input '", input.name,
                       "' has no shape; give one with --input-shape");
    auto array = inputs.size() == 1 && arrays.size() == 1
                     ? arrays.begin()
                     : arrays.find(input.name);
    if (array != arrays.end() &&
        (!isDecoder || roles[&input - inputs.data()] == rt::InputRole::Given))
      TUNE_TRY(applySamples(input, array->second));
  }

  request.findings.tied = findTied(inputs);
  for (const auto &[symbol, size] : request.dims)
    TUNE_TRY(applyDim(inputs, symbol, size, request.findings.sampled[symbol]));
  shareSymbols(inputs);
  for (DeclaredInput &input : inputs)
    if (!input.dimensions->empty() && isOpen(input.dimensions->front()) &&
        (!isDecoder || input.dimensions->size() > 1) &&
        (!arrays.empty() || !request.lengths.contains(input.name)))
      input.dimensions->front().size = 1;
  shareSymbols(inputs);

  std::optional<Error> &lack = request.findings.lack;
  for (const DeclaredInput &input : inputs)
    if (!lack && std::ranges::any_of(*input.dimensions, isOpen))
      lack = makeError("input '", input.name, "' has the open shape ",
                       format(*input.dimensions),
                       "; fix it with --input-shape NAME=SIZExSIZE...");
  // Samples that tell no sizes must be read at those that the user means.
  if (lack && !isDecoder && (!request.opensAxes || request.samples))
    return *lack;
  const std::set<const Dimension *> guessed =
      isDecoder ? sizeForGeneration(inputs, roles, request.guess)
                : guessSizes(inputs, request.guess);

  std::map<std::string, Dimension> declared;
  std::map<const Dimension *, std::string> symbols;
  for (const DeclaredInput &input : inputs) {
    rt::Shape shape;
    for (const Dimension &dimension : *input.dimensions) {
      if (request.opensAxes && dimension.staysOpen) {
        const std::string &symbol = symbols[&dimension] =
            declareSymbol(dimension, shape.size(), declared);
        request.tracer->declare(symbol, dimension.size,
                                guessed.contains(&dimension));
        if (guessed.contains(&dimension))
          request.findings.guessed.insert(symbol);
      }
      shape.push_back(dimension.size);
    }
    if (!rt::isValidShape(shape))
      return makeError("input '", input.name, "' has shape ",
                       format(*input.dimensions), ", expected at most ",
                       rt::maxRank, " axes and ", rt::maxElements, " elements");
  }
  std::vector<Shape> shapes(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    for (const Dimension &dimension : *inputs[i].dimensions)
      shapes[i].push_back(symbols.contains(&dimension)
                              ? request.tracer->get(symbols[&dimension])
                              : Dim(dimension.size));
  return shapes;
}

void shareSizes(const DeclaredInput &fixed, const Value &value,
                std::vector<DeclaredInput> &inputs) {
  for (auto [given, size] :
       llvm::zip(fixed.dimensions.value_or(Dimensions()), value.shape)) {
    if (size == 1 || !isOpen(given) || given.symbol.empty() ||
        isPlaceholder(given.symbol))
      continue;
    for (DeclaredInput &input : inputs)
      if (input.dimensions)
        for (Dimension &dimension : *input.dimensions)
          if (isOpen(dimension) && dimension.symbol == given.symbol)
            dimension = {size};
  }
}

std::vector<std::string> nameAxes(const DeclaredInput &input) {
  std::vector<std::string> names;
  for (const Dimension &dimension : input.dimensions.value_or(Dimensions()))
    names.push_back(dimension.symbol);
  return names;
}

} // namespace tune::importer
