//===- Histogram.cpp - Counts of floats in fixed bins ---------------------===//

#include "tune/Solver/Histogram.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tune::solver {
namespace {

constexpr int droppedBits = 23 - Histogram::mantissaBits;
constexpr uint32_t signBit = 0x80000000U >> droppedBits;
constexpr uint32_t exponentBits = 0x7F800000U >> droppedBits;

} // namespace

bool Histogram::isBin(uint64_t bin) {
  uint64_t exponent = bin & exponentBits;
  return bin == 0 || (bin < pageCount * pageSize && exponent != 0 &&
                      exponent != exponentBits);
}

inline uint64_t &Histogram::at(uint32_t bin) {
  uint16_t &end = pageEnds[bin / pageSize];
  if (end == 0) [[unlikely]] {
    cells.resize(cells.size() + pageSize);
    end = static_cast<uint16_t>(cells.size());
  }
  return cells[end - pageSize + bin % pageSize];
}

void Histogram::add(std::span<const float> values) {
  std::array<uint32_t, 256> bins;
  while (!values.empty()) {
    uint32_t count = std::min(values.size(), bins.size());
    // After a ReLU most values are 0, and each increment of one counter would
    // wait for the last. So zeros take turns among the cells of their page.
    for (uint32_t i = 0; i < count; ++i) {
      uint32_t bin = std::bit_cast<uint32_t>(values[i]) >> droppedBits;
      bins[i] = (bin & exponentBits) != 0 ? bin : i % pageSize;
    }
    for (uint32_t bin : std::span(bins).first(count))
      ++at(bin);
    values = values.subspan(count);
  }
}

void Histogram::add(Count count) { at(count.bin) += count.count; }

void Histogram::merge(const Histogram &other) {
  for (uint32_t page = 0; page < pageCount; ++page) {
    if (other.pageEnds[page] == 0)
      continue;
    uint64_t *sums = &at(page * pageSize);
    const uint64_t *terms = &other.cells[other.pageEnds[page] - pageSize];
    for (uint32_t i = 0; i < pageSize; ++i)
      sums[i] += terms[i];
  }
}

void Histogram::clear() { std::ranges::fill(cells, 0); }

std::vector<Histogram::Count> Histogram::counts() const {
  std::vector<Count> found;
  for (uint32_t page = 0; page < pageCount; ++page) {
    if (pageEnds[page] == 0)
      continue;
    const uint64_t *first = &cells[pageEnds[page] - pageSize];
    if (page == 0)
      found.push_back(
          {0, std::accumulate(first, first + pageSize, uint64_t{})});
    else
      for (uint32_t i = 0; i < pageSize; ++i)
        found.push_back({page * pageSize + i, first[i]});
  }
  std::erase_if(found, [](Count count) { return count.count == 0; });
  return found;
}

std::vector<Histogram::Bar> Histogram::bars(Range range) const {
  std::vector<Bar> negative, others;
  for (auto [bin, count] : counts()) {
    // The float of this bin that is nearest to 0, and the farthest.
    uint32_t bits = bin << droppedBits;
    double near = std::bit_cast<float>(bits);
    double far =
        bin == 0 ? 0 : std::bit_cast<float>(bits | ((1U << droppedBits) - 1));
    Bar bar{std::max<double>(std::min(near, far), range.min),
            std::min<double>(std::max(near, far), range.max),
            static_cast<double>(count)};
    if (bar.low <= bar.high)
      ((bin & signBit) != 0 ? negative : others).push_back(bar);
  }
  others.insert(others.begin(), negative.rbegin(), negative.rend());
  return others;
}

} // namespace tune::solver
