//===- Hdf5File.h - Groups and datasets of an HDF5 file ---------*- C++ -*-===//

#ifndef TUNE_LIB_DATA_HDF5FILE_H
#define TUNE_LIB_DATA_HDF5FILE_H

#include "Elements.h"

namespace tune::data {

/// Any thread may call the methods. Errors give the cause alone.
class Hdf5File {
public:
  struct Dataset {
    StoredType type;
    rt::Shape shape;
  };

  static Result<std::unique_ptr<Hdf5File>> open(const std::string &path);
  explicit Hdf5File(int64_t file) : file(file) {}
  Hdf5File(const Hdf5File &) = delete;
  Hdf5File &operator=(const Hdf5File &) = delete;
  ~Hdf5File();

  /// The names in a group, in no order.
  Result<std::vector<std::string>> list(const std::string &group) const;
  bool hasAttribute(const std::string &object, const std::string &name) const;

  /// Numbers are described in this machine's byte order, an enumeration as its
  /// integers, and opaque bytes and fixed strings with their size.
  Result<Dataset> describe(const std::string &dataset) const;
  /// All elements, of the type that describe() gives, which fill `bytes`.
  Status read(const std::string &dataset, std::span<char> bytes) const;

private:
  int64_t file;
};

} // namespace tune::data

#endif // TUNE_LIB_DATA_HDF5FILE_H
