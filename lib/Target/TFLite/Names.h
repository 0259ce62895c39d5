//===- Names.h - Names for tensors and ports --------------------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_TFLITE_NAMES_H
#define TUNE_LIB_TARGET_TFLITE_NAMES_H

#include "ModelFile.h"

namespace tune::tflite {

struct NamedPort {
  std::string name;
  int32_t tensor;
};

struct Names {
  /// In the graph's order, under their names in its signature if it has one.
  std::vector<NamedPort> inputs, outputs;
  /// For each tensor, a name that no other has. An input's is its port's.
  std::vector<std::string> tensors;
};

Result<Names> chooseNames(const ModelFile &file);

/// For each tensor of a subgraph, a name that no other has there.
std::vector<std::string> nameSubgraphTensors(const ModelFile &file);

} // namespace tune::tflite

#endif // TUNE_LIB_TARGET_TFLITE_NAMES_H
