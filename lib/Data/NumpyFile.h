//===- NumpyFile.h - The arrays of an .npz or .npy file ---------*- C++ -*-===//

#ifndef TUNE_LIB_DATA_NUMPYFILE_H
#define TUNE_LIB_DATA_NUMPYFILE_H

#include "ArrayReader.h"
#include "tune/Data/SampleSource.h"

#include <map>
#include <mutex>
#include <set>

namespace tune::data {

constexpr std::string_view labelsName = "labels";

/// Errors name the file and the array. Any thread may call the methods.
class NumpyFile {
public:
  struct Array {
    /// Empty for the one array of an `.npy` file.
    std::string name;
    NpyHeader header;
    /// Its index in the archive, if the file is one.
    std::optional<uint64_t> member;
    /// Gives its elements, if they are not in the file of this name.
    std::function<std::unique_ptr<ByteStream>()> open;

    int64_t size() const { return rt::elementCount(header.shape); }
  };

  static Result<std::shared_ptr<NumpyFile>> openNpy(const std::string &path);
  static Result<std::shared_ptr<NumpyFile>> openNpz(const std::string &path);
  explicit NumpyFile(std::string path) : path(std::move(path)) {}

  /// Before the file is shared.
  Status add(Array array);

  const std::string &name() const { return path; }
  const std::vector<Array> &arrays() const { return contents; }
  /// Null if there is none.
  const Array *find(std::string_view name) const;

  /// Opens one of arrays() anew. The first time, it is read through to check
  /// it, because a reader that skips samples would never reach the checksum.
  /// `archive`, if given, keeps the file open from call to call, for one
  /// thread.
  Result<ArrayReader> read(const Array &array, int64_t sliceSize,
                           std::optional<ZipArchive> *archive = nullptr) const;

  Error locate(const Error &cause) const;
  Error locate(const Array &array, const Error &cause) const;

private:
  Status add(Array array, Result<std::unique_ptr<ByteStream>> stream);
  Result<std::unique_ptr<ByteStream>>
  reopen(const Array &array, std::optional<ZipArchive> &archive) const;

  std::string path;
  std::vector<Array> contents;
  /// Into `contents`. An archive may have an array for each sample.
  std::map<std::string, size_t, std::less<>> indices;
  mutable std::mutex mutex;
  mutable std::set<const Array *> verified;
};

/// Takes a sample to be a slice of one array for each input.
std::unique_ptr<SampleSource>
createNumpySource(std::shared_ptr<const NumpyFile> file);

/// Takes each file to be one sample. Errors about them all name `folder`.
std::unique_ptr<SampleSource>
createFolderSource(const std::string &folder,
                   std::span<const std::shared_ptr<const NumpyFile>> files);

/// Takes the arrays NAME/0, NAME/1, ... to be the samples for input NAME. Null
/// if the file has other arrays, labels and lone numbers aside.
Result<std::unique_ptr<SampleSource>>
createNumberedSource(const std::string &path,
                     const std::shared_ptr<const NumpyFile> &file);

} // namespace tune::data

#endif // TUNE_LIB_DATA_NUMPYFILE_H
