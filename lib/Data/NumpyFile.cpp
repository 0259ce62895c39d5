//===- NumpyFile.cpp - The arrays of an .npz or .npy file -----------------===//

#include "NumpyFile.h"

namespace tune::data {

Result<std::shared_ptr<NumpyFile>> NumpyFile::openNpy(const std::string &path) {
  auto file = std::make_shared<NumpyFile>(path);
  TUNE_TRY(file->add({}, openFileStream(path)));
  return file;
}

Result<std::shared_ptr<NumpyFile>> NumpyFile::openNpz(const std::string &path) {
  constexpr std::string_view suffix = ".npy";
  auto file = std::make_shared<NumpyFile>(path);
  Result<ZipArchive> archive = ZipArchive::open(path);
  if (!archive)
    return file->locate(archive.error());
  std::vector<std::string> names = archive->memberNames();
  for (size_t i = 0; i < names.size(); ++i) {
    if (!names[i].ends_with(suffix))
      continue;
    names[i].resize(names[i].size() - suffix.size());
    TUNE_TRY(file->add({names[i], {}, i}, archive->openMember(i)));
  }
  if (file->contents.empty())
    return file->locate(makeError("the archive holds no NumPy arrays"));
  return file;
}

Status NumpyFile::add(Array array, Result<std::unique_ptr<ByteStream>> stream) {
  if (!stream)
    return locate(array, stream.error());
  Result<NpyHeader> header = readNpyHeader(**stream);
  if (!header)
    return locate(array, header.error());
  array.header = std::move(*header);
  return add(std::move(array));
}

Status NumpyFile::add(Array array) {
  if (find(array.name))
    return locate(array, makeError("is in the archive twice"));
  indices.emplace(array.name, contents.size());
  contents.push_back(std::move(array));
  return {};
}

const NumpyFile::Array *NumpyFile::find(std::string_view name) const {
  auto found = indices.find(name);
  return found == indices.end() ? nullptr : &contents[found->second];
}

Result<std::unique_ptr<ByteStream>>
NumpyFile::reopen(const Array &array,
                  std::optional<ZipArchive> &archive) const {
  if (array.open)
    return array.open();
  if (!array.member)
    return openFileStream(path);
  if (!archive) {
    Result<ZipArchive> opened = ZipArchive::open(path);
    TUNE_TRY(opened);
    archive = std::move(*opened);
  }
  return archive->openMember(*array.member);
}

Result<ArrayReader> NumpyFile::read(const Array &array, int64_t sliceSize,
                                    std::optional<ZipArchive> *archive) const {
  std::optional<ZipArchive> own;
  auto stream = reopen(array, archive ? *archive : own);
  if (!stream)
    return locate(array, stream.error());
  std::lock_guard lock(mutex);
  if (!verified.contains(&array)) {
    if (Status status = (*stream)->verify(); !status)
      return locate(array, status.error());
    verified.insert(&array);
  }
  return ArrayReader(std::move(*stream), array.header, sliceSize);
}

Error NumpyFile::locate(const Error &cause) const {
  return makeError("'", path, "': ", cause.message);
}

Error NumpyFile::locate(const Array &array, const Error &cause) const {
  if (!array.member)
    return locate(cause);
  return makeError("'", path, "', array '", array.name, "': ", cause.message);
}

} // namespace tune::data
