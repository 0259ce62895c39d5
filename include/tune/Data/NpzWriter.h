//===- NpzWriter.h - Writing NumPy archives ---------------------*- C++ -*-===//

#ifndef TUNE_DATA_NPZWRITER_H
#define TUNE_DATA_NPZWRITER_H

#include "tune/Runtime/Tensor.h"
#include "tune/Support/Result.h"

namespace tune::data {

struct ArraySpec {
  std::string name;
  rt::ElementType type = rt::ElementType::F32;
  /// Of the whole array.
  rt::Shape shape;
};

/// Writes an uncompressed `.npz` in bounded memory. Its bytes depend on the
/// arrays alone, and it appears whole or not at all, like an OutputFile.
class NpzWriter {
public:
  static Result<NpzWriter> create(const std::string &path,
                                  std::vector<ArraySpec> arrays);
  NpzWriter(NpzWriter &&) noexcept;
  NpzWriter &operator=(NpzWriter &&) noexcept;
  ~NpzWriter();

  /// Adds an array after the others, and gives its number.
  Result<size_t> add(const ArraySpec &array);

  /// Appends row-major elements to an array. Arrays may take turns.
  Status append(size_t array, const void *data, size_t bytes);
  /// Fails unless every array is full. The last call.
  Status commit();

private:
  struct State;
  explicit NpzWriter(std::unique_ptr<State> state);
  std::unique_ptr<State> state;
};

} // namespace tune::data

#endif // TUNE_DATA_NPZWRITER_H
