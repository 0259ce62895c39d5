//===- Limits.h - The most that the readers of files accept -----*- C++ -*-===//
//
// docs/limits.md states these. A tensor's rank and size, which every shape
// check shares, are in Runtime/Tensor.h.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_SUPPORT_LIMITS_H
#define TUNE_SUPPORT_LIMITS_H

#include "tune/Support/Result.h"

#include <cstdint>

namespace tune::limits {

/// The ops of a source model, and the layers of an entry point.
constexpr int64_t maxOps = int64_t{1} << 17;
constexpr int64_t maxInputs = 4096;
constexpr int64_t maxEntries = 256;
/// Where a recurrent layer is exported, each step becomes about 15 layers.
constexpr int64_t maxUnrolledSteps = 2048;
/// Of the loops in one run that the compiler or a benchmark makes.
constexpr int64_t maxTunedIterations = int64_t{1} << 20;
constexpr int64_t maxEinsumInputs = 64;
/// Branches, loops and sizes that are read from data. In TFLite, also the calls
/// of subgraphs.
constexpr int64_t maxDynamicOps = 1024;
/// The items of a sequence that are tensors of their own.
constexpr int64_t maxSequenceItems = 4096;

/// Protobuf's own limit.
constexpr int64_t maxOnnxBytes = INT32_MAX;
/// Messages and strings. Two bytes of a file make one, of hundreds in memory.
constexpr int64_t maxOnnxFields = 32 * maxOps;
/// Protobuf stops at 100 messages, and a subgraph takes three.
constexpr int maxSubgraphDepth = 30;
/// Calls of functions, and the subgraphs among them.
constexpr int maxScopeDepth = 64;
/// What the calls of functions copy, beyond the size of the model.
constexpr int64_t maxInlinedBytes = int64_t{1} << 25;

/// Tables of a TFLite file can share a list. Counted at each use, the lists may
/// have this many times the file's size, and `maxSharedListBytes` more.
constexpr int64_t maxListSharing = 4;
constexpr int64_t maxSharedListBytes = int64_t{1} << 24;

/// The elements of a constant that an op makes from smaller ones.
constexpr int64_t maxFoldedElements = int64_t{1} << 27;
/// The elements of all that one import makes or goes through: this many, and
/// `foldingPerStoredElement` more for each that the model stores.
constexpr int64_t maxFoldedTotal = 4 * maxFoldedElements;
constexpr int64_t foldingPerStoredElement = 16;

/// JSON, lists and tables.
constexpr int64_t maxTextBytes = int64_t{1} << 28;
constexpr int maxJsonDepth = 32;
/// A pipe or device may never end.
constexpr int64_t maxPipeBytes = INT32_MAX;

/// All members of an archive, unpacked.
constexpr int64_t maxUnpackedBytes = int64_t{1} << 38;
constexpr int64_t maxNpyHeaderBytes = UINT16_MAX;
/// NumPy's own limit.
constexpr int64_t maxArrayRank = 64;
/// In one array.
constexpr int64_t maxSamples = int64_t{1} << 26;
constexpr int64_t maxImagePixels = int64_t{1} << 28;

/// Like tune::readFile(), but refuses more than `maxBytes`: unread, if the size
/// is known.
Result<std::string> readFileUpTo(const std::string &path, uint64_t maxBytes);

} // namespace tune::limits

#endif // TUNE_SUPPORT_LIMITS_H
