//===- Packer.h - Packing a model's weights, once ---------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_PACKER_H
#define TUNE_LIB_RUNTIME_PACKER_H

#include "Memory.h"
#include "Routines/Packing.h"

namespace tune::rt {

/// The packed weights of a model, which all its bindings share.
struct Weights {
  std::vector<std::unique_ptr<Packing>> packings;
  /// In the order of the layers, so prefetching runs on into the next one's.
  Block block;
  /// With the constants that are read as they are.
  size_t bytes = 0;
};

/// One for each layer of a graph: null, or one of a Weights.
using Packings = std::vector<const Packing *>;

class Packer {
public:
  /// Lays out the weights of `graph`, whose calls are resolved, and takes from
  /// it the constants that are read only when packed. Equal constants in equal
  /// formats get one packing.
  Packings add(Graph &graph, Isa isa);

  /// Lets each constant go as soon as it is packed, so that the two forms of
  /// the weights are never both whole in memory.
  Result<std::shared_ptr<const Weights>> pack() &&;

private:
  struct Source {
    Tensor weights, bias;
  };

  const Packing *findOrAdd(const Format &format, const Site &layer);

  Weights weights;
  /// One for each packing, and their indices by the address of their weights.
  std::vector<Source> sources;
  std::multimap<const void *, size_t> indices;
  /// The constants that graphs keep, with their sizes.
  std::map<const void *, size_t> kept;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_PACKER_H
