//===- SampleSource.cpp - Recognising the kind of a data file -------------===//

#include "tune/Data/SampleSource.h"

#include "NumpyFile.h"

#include <algorithm>

namespace tune::data {

static Result<std::string> readSignature(const std::string &path) {
  Result<std::unique_ptr<ByteStream>> stream = openFileStream(path);
  TUNE_TRY(stream);
  std::string signature(std::min<uint64_t>((*stream)->size(), 8), '\0');
  TUNE_TRY((*stream)->read(0, signature));
  return signature;
}

Result<std::unique_ptr<SampleSource>> openSamples(const std::string &path) {
  Result<std::string> signature = readSignature(path);
  if (!signature)
    return makeError("cannot read '", path, "': ", signature.error().message);
  bool isArchive = signature->starts_with("PK");
  if (!isArchive && !signature->starts_with(npyMagic))
    return makeError("'", path, "': ",
                     signature->empty() ? "is empty" : "has an unknown format",
                     ", expected an .npz or .npy file");
  Result<std::shared_ptr<NumpyFile>> file =
      isArchive ? NumpyFile::openNpz(path) : NumpyFile::openNpy(path);
  TUNE_TRY(file);
  return createNumpySource(std::move(*file));
}

} // namespace tune::data
