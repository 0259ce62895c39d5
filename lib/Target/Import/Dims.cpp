//===- Dims.cpp - Sizes given to symbolic dimensions ----------------------===//

#include "tune/Target/Import/Dims.h"

#include "tune/Runtime/Tensor.h"
#include "tune/Support/Limits.h"

#include <algorithm>
#include <charconv>

namespace tune {

Status addDim(Dims &dims, std::string_view argument) {
  Error malformed = makeError(
      "--dim is '", argument,
      "', expected a name and positive sizes, such as sequence=16,32,64");
  // The name may hold an equals sign; the sizes cannot.
  size_t sign = argument.rfind('=');
  if (sign == 0 || sign == std::string_view::npos)
    return malformed;
  std::vector<int64_t> sizes;
  for (size_t start = sign + 1; start <= argument.size();) {
    size_t end = std::min(argument.find(',', start), argument.size());
    const char *last = argument.data() + end;
    int64_t size = 0;
    if (std::from_chars(argument.data() + start, last, size).ptr != last ||
        size < 1 || size > rt::maxElements)
      return malformed;
    if (std::ranges::count(sizes, size) != 0)
      return makeError("--dim is '", argument, "', which repeats ", size);
    sizes.push_back(size);
    start = end + 1;
  }
  std::ranges::sort(sizes);

  size_t entries = sizes.size();
  for (const auto &[name, others] : dims)
    entries *= others.size();
  if (entries > limits::maxEntries)
    return makeError("--dim asks for ", entries,
                     " entry points, expected at most ", limits::maxEntries);
  std::string name(argument.substr(0, sign));
  if (!dims.emplace(name, sizes).second)
    return makeError("--dim names '", name, "' twice");
  return {};
}

std::vector<DimSizes> combine(const Dims &dims) {
  std::vector<DimSizes> combinations(1);
  for (const auto &[name, sizes] : dims) {
    std::vector<DimSizes> longer;
    for (const DimSizes &start : combinations)
      for (int64_t size : sizes)
        longer.emplace_back(start).emplace(name, size);
    combinations = std::move(longer);
  }
  return combinations;
}

} // namespace tune
