//===- NumpyFile.h - The arrays of an .npz or .npy file ---------*- C++ -*-===//

#ifndef TUNE_LIB_DATA_NUMPYFILE_H
#define TUNE_LIB_DATA_NUMPYFILE_H

#include "ArrayReader.h"
#include "tune/Data/SampleSource.h"

#include <mutex>

namespace tune::data {

/// Errors name the file and the array. Any thread may call the methods.
class NumpyFile {
public:
  struct Array {
    /// Empty for the one array of an `.npy` file.
    std::string name;
    NpyHeader header;
    /// Its index in the archive, if the file is one.
    std::optional<uint64_t> member;
  };

  static Result<std::shared_ptr<NumpyFile>> openNpy(const std::string &path);
  static Result<std::shared_ptr<NumpyFile>> openNpz(const std::string &path);
  explicit NumpyFile(std::string path) : path(std::move(path)) {}

  const std::vector<Array> &arrays() const { return contents; }
  /// Null if there is none.
  const Array *find(std::string_view name) const;

  /// Opens one of arrays() anew. The first time, it is read through to check
  /// it, because a reader that skips samples would never reach the checksum.
  Result<ArrayReader> read(const Array &array, int64_t slices) const;

  Error locate(const Error &cause) const;
  Error locate(const Array &array, const Error &cause) const;

private:
  Status add(Array array, Result<std::unique_ptr<ByteStream>> stream);
  Result<std::unique_ptr<ByteStream>> reopen(const Array &array) const;

  std::string path;
  std::vector<Array> contents;
  mutable std::mutex mutex;
  mutable std::vector<const Array *> verified;
};

/// Takes a sample to be a slice of one array for each input.
std::unique_ptr<SampleSource>
createNumpySource(std::shared_ptr<const NumpyFile> file);

} // namespace tune::data

#endif // TUNE_LIB_DATA_NUMPYFILE_H
