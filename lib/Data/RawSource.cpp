//===- RawSource.cpp - Samples from files with no header ------------------===//

#include "ByteStream.h"
#include "RawInputs.h"
#include "Sources.h"

namespace tune::data {
namespace {

struct RawFile {
  std::string path;
  uint64_t bytes;
};

struct RawRecords {
  std::string path;
  std::vector<std::vector<RawFile>> files;
};

Error locate(const RawFile &file, const Error &cause) {
  return makeError("'", file.path, "': ", cause.message);
}

class RawReader final : public SampleReader {
public:
  RawReader(std::shared_ptr<const RawRecords> records,
            std::vector<InputSpec> inputs)
      : records(std::move(records)), inputs(std::move(inputs)) {}

  int64_t count() const override { return std::ssize(records->files); }
  std::vector<rt::Shape> shapes(int64_t sample) const override {
    return shapesOf(inputs);
  }
  std::string origin(int64_t sample) const override {
    return records->files[sample].front().path;
  }

  Status read(int64_t sample, std::span<void *const> buffers) override {
    TUNE_TRY(checkSampleNumber(records->path, sample, count()));
    const std::vector<RawFile> &files = records->files[sample];
    bool isJoined = files.size() == 1;
    uint64_t offset = 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const RawFile &file = files[isJoined ? 0 : i];
      if (Status status = load(file, offset, inputs[i], buffers[i]); !status)
        return locate(file, status.error());
      offset += isJoined ? byteSize(inputs[i]) : 0;
    }
    return {};
  }

private:
  static Status load(const RawFile &file, uint64_t offset,
                     const InputSpec &input, void *buffer) {
    auto stream = openFileStream(file.path);
    TUNE_TRY(stream);
    TUNE_TRY((*stream)->read(offset,
                             {static_cast<char *>(buffer), byteSize(input)}));
    return checkRawValues(input, buffer);
  }

  std::shared_ptr<const RawRecords> records;
  std::vector<InputSpec> inputs;
};

class RawSource final : public SampleSource {
public:
  explicit RawSource(std::shared_ptr<const RawRecords> records)
      : records(std::move(records)) {}

  Result<std::unique_ptr<SampleReader>>
  createReader(std::span<const InputSpec> inputs) const override {
    auto fixed = requireFixed(records->path, inputs);
    TUNE_TRY(fixed);
    for (const std::vector<RawFile> &files : records->files) {
      if (files.size() != 1 && files.size() != inputs.size())
        return makeError("'", records->path, "': the line with '",
                         files.front().path, "' has ", files.size(),
                         " files, expected one, or one for each of ",
                         inputs.size(), " inputs");
      for (size_t i = 0; i < files.size(); ++i)
        if (Status status =
                checkRawSize(files[i].bytes,
                             files.size() == 1 ? inputs : inputs.subspan(i, 1));
            !status)
          return locate(files[i], status.error());
    }
    return {std::make_unique<RawReader>(records, std::move(*fixed))};
  }

private:
  std::shared_ptr<const RawRecords> records;
};

} // namespace

Result<std::unique_ptr<SampleSource>>
openRaw(const std::string &path, const std::vector<Paths> &records) {
  auto sized = std::make_shared<RawRecords>(RawRecords{path});
  for (const Paths &record : records) {
    std::vector<RawFile> &files = sized->files.emplace_back();
    for (const std::string &file : record) {
      auto stream = openFileStream(file);
      if (!stream)
        return makeError("cannot read '", file, "': ", stream.error().message);
      files.push_back({file, (*stream)->size()});
    }
  }
  return {std::make_unique<RawSource>(std::move(sized))};
}

} // namespace tune::data
