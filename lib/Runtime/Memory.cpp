//===- Memory.cpp - Aligned blocks for weights and arenas -----------------===//

#include "Memory.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

namespace tune::rt {
namespace {

constexpr size_t hugePage = size_t{2} << 20;
constexpr size_t smallestMapping = size_t{64} << 10;

#ifndef __has_feature
#define __has_feature(name) 0
#endif
// The address sanitizer guards the heap, but not mappings.
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
constexpr bool useMappings = false;
#else
constexpr bool useMappings = true;
#endif

Block allocateOnHeap(size_t bytes) {
  void *memory = nullptr;
  if (posix_memalign(&memory, cacheLine, bytes ? bytes : 1) != 0)
    return nullptr;
  std::memset(memory, 0, bytes);
  return {static_cast<std::byte *>(memory), std::free};
}

bool isMapped(size_t bytes) { return useMappings && bytes >= smallestMapping; }

size_t wholePages(size_t bytes) {
  static const int64_t page = sysconf(_SC_PAGESIZE);
  return roundUp(bytes, page);
}

/// Maps exactly `bytes`, which are whole pages. Null if it cannot.
std::byte *map(size_t bytes) {
  size_t spare = bytes >= hugePage ? hugePage : 0;
  void *mapping = mmap(nullptr, bytes + spare, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    return nullptr;
  auto *start = static_cast<std::byte *>(mapping);
  if (spare == 0)
    return start;
  size_t before = -reinterpret_cast<uintptr_t>(start) % hugePage;
  if (before > 0)
    munmap(start, before);
  munmap(start + before + bytes, spare - before);
#ifdef MADV_HUGEPAGE
  madvise(start + before, bytes, MADV_HUGEPAGE);
#endif
  return start + before;
}

Block ownPages(std::byte *start, size_t bytes) {
  return {start, [=](std::byte *) { munmap(start, bytes); }};
}

Error outOfMemory(size_t bytes) {
  return makeError("cannot allocate ", bytes, " bytes");
}

} // namespace

Result<Block> allocateBlock(size_t bytes) {
  if (!isMapped(bytes)) {
    Block block = allocateOnHeap(bytes);
    return block ? Result<Block>(block) : outOfMemory(bytes);
  }
  // A last huge page is taken if little of it goes to waste.
  size_t length =
      std::max(wholePages(bytes), (bytes + hugePage / 8) / hugePage * hugePage);
  std::byte *start = map(length);
  return start ? Result<Block>(ownPages(start, length)) : outOfMemory(bytes);
}

Result<std::vector<Block>> allocateBlocks(std::span<const size_t> sizes) {
  std::vector<Block> blocks(sizes.size());
  size_t total = 0;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (isMapped(sizes[i]))
      total += wholePages(sizes[i]);
    else if (blocks[i] = allocateOnHeap(sizes[i]); !blocks[i])
      return outOfMemory(sizes[i]);
  }
  std::byte *next = total > 0 ? map(total) : nullptr;
  if (total > 0 && !next)
    return outOfMemory(total);
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (isMapped(sizes[i])) {
      blocks[i] = ownPages(next, wholePages(sizes[i]));
      next += wholePages(sizes[i]);
    }
  }
  return blocks;
}

} // namespace tune::rt
