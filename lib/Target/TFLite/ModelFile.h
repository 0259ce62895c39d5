//===- ModelFile.h - A verified TFLite or circle file -----------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_TFLITE_MODELFILE_H
#define TUNE_LIB_TARGET_TFLITE_MODELFILE_H

#include "Schema_generated.h"
#include "tune/Support/Result.h"

namespace tune::tflite {

using Opcode = schema::BuiltinOperator;

/// The elements of a list that the file may leave out.
template <typename T>
auto toVector(const flatbuffers::Vector<T> *list) {
  std::vector<typename flatbuffers::Vector<T>::return_type> elements;
  for (flatbuffers::uoffset_t i = 0; list && i < list->size(); ++i)
    elements.push_back(list->Get(i));
  return elements;
}

template <typename T>
size_t sizeOf(const flatbuffers::Vector<T> *list) {
  return list ? list->size() : 0;
}

/// An enum value's name, or its number if it is newer than the schema.
template <typename Enum>
std::string spell(Enum value, const char *(*name)(Enum)) {
  std::string text = name(value);
  return text.empty() ? concat("number ", static_cast<int>(value)) : text;
}

/// Whether a file that starts with `bytes` says that it is of either format.
bool hasIdentifier(std::string_view bytes);
bool hasCircleIdentifier(std::string_view bytes);

/// Whether all that the schema reaches lies within `bytes`.
bool isWellFormed(std::string_view bytes);

/// A file, and one of its graphs. Every offset is in bounds, and so is every
/// index but those in options.
class ModelFile {
public:
  /// Errors name the file.
  static Result<ModelFile> open(const std::string &path,
                                std::optional<std::string_view> given = {});

  const std::string &path() const { return location; }
  std::string_view bytes() const { return *content; }
  bool isCircle() const { return hasCircleIdentifier(bytes()); }
  const schema::Model &model() const;
  /// At first subgraph 0, which is the one that LiteRT invokes.
  const schema::SubGraph &graph() const {
    return *model().subgraphs()->Get(graphIndex);
  }
  size_t graphCount() const { return sizeOf(model().subgraphs()); }
  /// The same file, with another of its graphs.
  ModelFile withGraph(size_t index) const;

  size_t tensorCount() const { return sizeOf(graph().tensors()); }
  const schema::Tensor &tensor(int32_t index) const {
    return *graph().tensors()->Get(index);
  }
  /// Empty unless the tensor is a constant with elements.
  std::string_view data(int32_t index) const;
  /// Whether its data is compressed (circle) or in another file (TFLite).
  bool hasIndirectData(int32_t index) const;

  /// CUSTOM for a number that the file's format does not define.
  Opcode opcode(const schema::Operator &op) const;
  /// Empty unless it is a custom op.
  std::string_view customName(const schema::Operator &op) const;
  /// "CONV_2D", or "custom op 'NAME'".
  std::string opName(const schema::Operator &op) const;

private:
  Status checkIndices() const;
  Status checkGraphIndices() const;
  int32_t opNumber(const schema::Operator &op) const;

  std::string location;
  std::shared_ptr<const std::string> content;
  size_t graphIndex = 0;
};

} // namespace tune::tflite

#endif // TUNE_LIB_TARGET_TFLITE_MODELFILE_H
