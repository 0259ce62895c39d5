//===- Batches.h - Samples that come several at a time ----------*- C++ -*-===//

#ifndef TUNE_DATA_BATCHES_H
#define TUNE_DATA_BATCHES_H

#include "tune/Data/NpzWriter.h"
#include "tune/Data/SampleSource.h"
#include "tune/Support/Descriptor.h"

namespace tune::data {

class NumpyFile;

/// In a folder or a list, a NumPy file is one sample unless its name ends so.
constexpr std::string_view batchSuffix = ".batch.npz";

/// Batches that a program hands over, each with the arrays of an `.npz` file.
class BatchList {
public:
  struct Array : ArraySpec {
    const void *data;
  };

  BatchList() = default;
  BatchList(const BatchList &) = delete;
  BatchList &operator=(const BatchList &) = delete;
  /// Frees the disk's space, so samples that are left can no longer be read.

  /// Messages call the batch `name`. Unless the arrays `last` as long as the
  /// samples, they are copied to a file that has no name, in `$TMPDIR`.
  Status add(const std::string &name, std::span<const Array> arrays, bool last);
  /// Copies out the elements of an array, which is counted as in add().
  Status read(size_t batch, size_t array, std::span<char> bytes) const;
  /// Of the batches so far.
  Result<Samples> getSamples(const std::string &name) const;

private:
  Result<uint64_t> spool(std::span<const char> bytes);

  std::vector<std::shared_ptr<const NumpyFile>> batches;
  /// The arrays watch this, and cannot be read once it has gone.
  std::shared_ptr<Descriptor> scratch = std::make_shared<Descriptor>();
  uint64_t spooled = 0;
};

} // namespace tune::data

#endif // TUNE_DATA_BATCHES_H
