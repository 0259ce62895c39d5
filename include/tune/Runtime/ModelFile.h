//===- ModelFile.h - The `.tuned` format ------------------------*- C++ -*-===//

#ifndef TUNE_RUNTIME_MODELFILE_H
#define TUNE_RUNTIME_MODELFILE_H

#include "tune/Runtime/Graph.h"

namespace tune::rt {

constexpr uint32_t modelFormatVersion = 1;

/// The bytes of a `.tuned` file, which depend on nothing but `model`. Constants
/// with equal content are stored once.
Result<std::string> serializeModel(const Model &model);

/// Checks the checksum, every offset and every graph. The model does not refer
/// to `bytes`.
Result<Model> parseModel(std::string_view bytes);

/// The same for a model that need not be whole, such as a piece of a graph.
/// Whoever runs a graph of it must verify that first.
std::string serializeUnverified(const Model &model);
Result<Model> parseUnverified(std::string_view bytes);

/// Reads and parses a file. Errors name it.
Result<Model> loadModel(const std::string &path);

} // namespace tune::rt

#endif // TUNE_RUNTIME_MODELFILE_H
