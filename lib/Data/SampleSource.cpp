//===- SampleSource.cpp - Recognising the kind of a data file -------------===//

#include "tune/Data/SampleSource.h"

#include "NumpyFile.h"

#include <algorithm>
#include <filesystem>

namespace tune::data {

static Result<std::string> readSignature(const std::string &path) {
  Result<std::unique_ptr<ByteStream>> stream = openFileStream(path);
  TUNE_TRY(stream);
  std::string signature(std::min<uint64_t>((*stream)->size(), 8), '\0');
  TUNE_TRY((*stream)->read(0, signature));
  return signature;
}

static Result<std::shared_ptr<NumpyFile>> openFile(const std::string &path) {
  Result<std::string> signature = readSignature(path);
  if (!signature)
    return makeError("cannot read '", path, "': ", signature.error().message);
  bool isArchive = signature->starts_with("PK");
  if (!isArchive && !signature->starts_with(npyMagic))
    return makeError("'", path, "': ",
                     signature->empty() ? "is empty" : "has an unknown format",
                     ", expected an .npz or .npy file");
  return isArchive ? NumpyFile::openNpz(path) : NumpyFile::openNpy(path);
}

/// Pads numbers with zeros, so that "2.npz" sorts before "10.npz".
static std::string sortKey(const std::string &name) {
  constexpr size_t width = 20;
  std::string key;
  for (size_t i = 0; i < name.size();) {
    size_t end = std::min(name.find_first_not_of("0123456789", i), name.size());
    if (end > i)
      key.append(width - std::min(width, end - i), '0');
    end = std::max(end, i + 1);
    key += name.substr(i, end - i);
    i = end;
  }
  return key;
}

static Result<std::unique_ptr<SampleSource>>
openFolder(const std::string &folder) {
  std::vector<std::pair<std::string, std::string>> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator item(folder, error), end;
       !error && item != end; item.increment(error)) {
    std::string name = item->path().filename();
    if (!name.starts_with('.') &&
        (name.ends_with(".npz") || name.ends_with(".npy")))
      paths.emplace_back(sortKey(name), item->path());
  }
  if (error)
    return makeError("cannot read '", folder, "': ", error.message());
  if (paths.empty())
    return makeError("'", folder, "' is a directory with no .npz or .npy file");
  std::ranges::sort(paths);

  std::vector<std::shared_ptr<const NumpyFile>> files;
  for (const auto &[key, path] : paths) {
    Result<std::shared_ptr<NumpyFile>> file = openFile(path);
    TUNE_TRY(file);
    files.push_back(std::move(*file));
  }
  return createFolderSource(folder, files);
}

Result<std::unique_ptr<SampleSource>> openSamples(const std::string &path) {
  if (std::error_code error; std::filesystem::is_directory(path, error))
    return openFolder(path);
  Result<std::shared_ptr<NumpyFile>> file = openFile(path);
  TUNE_TRY(file);
  auto numbered = createNumberedSource(path, *file);
  if (!numbered || *numbered)
    return numbered;
  return createNumpySource(std::move(*file));
}

} // namespace tune::data
