//===- Ports.h - Memory for a graph's inputs and outputs --------*- C++ -*-===//

#ifndef TUNE_TUNING_EVALUATION_PORTS_H
#define TUNE_TUNING_EVALUATION_PORTS_H

#include "tune/Runtime/Graph.h"
#include "tune/Support/Hash.h"

namespace tune::tuning {

/// One buffer for each port.
using PortBuffers = std::vector<std::vector<std::byte>>;

inline std::string hashInputs(const PortBuffers &inputs) {
  std::string hashes;
  for (const std::vector<std::byte> &input : inputs)
    hashes +=
        hashBytes({reinterpret_cast<const char *>(input.data()), input.size()});
  return hashBytes(hashes);
}

/// Zeroed memory for some ports.
struct Ports {
  Ports(const rt::Graph &graph, std::span<const rt::Port> ports) {
    for (const rt::Port &port : ports)
      pointers.push_back(
          buffers.emplace_back(graph.tensors[port.tensor].byteSize()).data());
  }

  PortBuffers buffers;
  std::vector<void *> pointers;
};

} // namespace tune::tuning

#endif // TUNE_TUNING_EVALUATION_PORTS_H
