//===- OpenNumpy.cpp - NumPy files as sources -----------------------------===//

#include "NumpyFile.h"
#include "Sources.h"

namespace tune::data {

static Result<std::shared_ptr<NumpyFile>> openFile(const std::string &path) {
  Result<std::string> start = readStart(path);
  TUNE_TRY(start);
  bool isArchive = start->starts_with("PK");
  if (!isArchive && !start->starts_with(npyMagic))
    return makeError(
        "'", path, "': ", start->empty() ? "is empty" : "has an unknown format",
        ", expected an .npz or .npy file");
  return isArchive ? NumpyFile::openNpz(path) : NumpyFile::openNpy(path);
}

Result<std::unique_ptr<SampleSource>> openNumpy(const std::string &path) {
  Result<std::shared_ptr<NumpyFile>> file = openFile(path);
  TUNE_TRY(file);
  auto numbered = createNumberedSource(path, *file);
  if (!numbered || *numbered)
    return numbered;
  return createNumpySource(std::move(*file));
}

Result<std::unique_ptr<SampleSource>> openNumpyFiles(const std::string &path,
                                                     const Paths &files) {
  std::vector<std::shared_ptr<const NumpyFile>> opened;
  for (const std::string &name : files) {
    Result<std::shared_ptr<NumpyFile>> file = openFile(name);
    TUNE_TRY(file);
    opened.push_back(std::move(*file));
  }
  return createFolderSource(path, opened);
}

} // namespace tune::data
