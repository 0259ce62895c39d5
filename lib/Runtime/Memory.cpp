//===- Memory.cpp - Aligned blocks for weights and arenas -----------------===//

#include "Memory.h"

#include <cstdlib>
#include <cstring>
#include <sys/mman.h>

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

Block map(size_t bytes) {
  // A last huge page is taken if little of it goes to waste.
  size_t hugeBytes = (bytes + hugePage / 8) / hugePage * hugePage;
  size_t length = hugeBytes ? std::max(bytes, hugeBytes) + hugePage : bytes;
  void *mapping = mmap(nullptr, length, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    return nullptr;
  auto *start = static_cast<std::byte *>(mapping);
  if (hugeBytes) {
    start += -reinterpret_cast<uintptr_t>(start) % hugePage;
#ifdef MADV_HUGEPAGE
    madvise(start, hugeBytes, MADV_HUGEPAGE);
#endif
  }
  return {start, [=](std::byte *) { munmap(mapping, length); }};
}

} // namespace

Result<Block> allocateBlock(size_t bytes) {
  Block block = useMappings && bytes >= smallestMapping ? map(bytes)
                                                        : allocateOnHeap(bytes);
  if (!block)
    return makeError("cannot allocate ", bytes, " bytes");
  return block;
}

} // namespace tune::rt
