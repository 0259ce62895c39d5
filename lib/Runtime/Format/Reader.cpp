//===- Reader.cpp - `.tuned` bytes to a verified model --------------------===//

#include "Format/Header.h"
#include "Tuned_generated.h"
#include "tune/Runtime/ModelFile.h"

#include <cerrno>
#include <fcntl.h>
#include <functional>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>
#include <xxhash.h>

namespace tune::rt {
namespace {

/// A file is read piece by piece, so that it is never in memory twice.
struct Source {
  uint64_t size;
  std::function<Status(uint64_t offset, size_t bytes, void *to)> read;

  Result<Block> readBlock(uint64_t offset, size_t bytes) const {
    auto block = allocateBlock(bytes);
    TUNE_TRY(block);
    TUNE_TRY(read(offset, bytes, block->get()));
    return block;
  }
};

Result<uint64_t> checksumOf(const Source &source) {
  std::vector<char> chunk(size_t{1} << 16);
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_64bits_reset(&state);
  for (uint64_t at = checksumStart; at < source.size; at += chunk.size()) {
    size_t bytes = std::min<uint64_t>(chunk.size(), source.size - at);
    TUNE_TRY(source.read(at, bytes, chunk.data()));
    XXH3_64bits_update(&state, chunk.data(), bytes);
  }
  return XXH3_64bits_digest(&state);
}

Result<FileHeader> readHeader(const Source &source) {
  FileHeader header = {};
  TUNE_TRY(source.read(0, std::min(source.size, sizeof header), &header));
  if (std::memcmp(header.identifier, fileIdentifier, sizeof fileIdentifier) !=
      0)
    return makeError("not a .tuned file");
  if (source.size < sizeof header)
    return makeError("the file is cut short at ", source.size, " bytes");
  if (header.version == 0 || header.version > modelFormatVersion)
    return makeError("the file has format version ", header.version,
                     ", but this runtime reads versions up to ",
                     modelFormatVersion, "; it is newer, or damaged");
  if (header.fileBytes != source.size)
    return makeError("the file has ", source.size, " bytes, expected ",
                     header.fileBytes);
  auto checksum = checksumOf(source);
  TUNE_TRY(checksum);
  if (*checksum != header.checksum)
    return makeError("the checksum does not match: the file is damaged");
  if (header.metadataBytes >= FLATBUFFERS_MAX_BUFFER_SIZE ||
      dataStart(header.metadataBytes) > source.size)
    return makeError("the metadata runs past the end of the file");
  return header;
}

/// Turns metadata that has passed the FlatBuffers verifier into graphs.
class Reader {
public:
  explicit Reader(uint64_t metadataBytes) : budget(metadataBytes) {}

  Status readBlobs(const schema::Model &model, const Source &source,
                   uint64_t start) {
    uint64_t taken = 0, available = source.size - start;
    for (const schema::Blob &blob : copy(model.blobs())) {
      if (blob.offset() < taken || blob.offset() % blobAlignment != 0 ||
          blob.offset() > available || blob.size() > available - blob.offset())
        return makeError("blob ", blobs.size(), " is misplaced");
      auto block = source.readBlock(start + blob.offset(), blob.size());
      TUNE_TRY(block);
      blobs.emplace_back(*block, blob.size());
      taken = blob.offset() + blob.size();
    }
    return {};
  }

  Result<Graph> readEntry(const schema::Entry &entry) {
    Graph graph;
    graph.name = copy(entry.name());
    graph.tunedFor = copy(entry.tuned_for());
    TUNE_TRY(readAll(*entry.tensors(), graph.tensors));
    TUNE_TRY(readAll(*entry.layers(), graph.layers));
    TUNE_TRY(readAll(*entry.calls(), graph.calls));
    TUNE_TRY(readAll(*entry.inputs(), graph.inputs));
    TUNE_TRY(readAll(*entry.outputs(), graph.outputs));
    return graph;
  }

private:
  /// Many tables can point at one long string. The writer shares none, so more
  /// bytes than the metadata holds are never copied.
  bool spend(uint64_t bytes) {
    overspent |= bytes > budget;
    budget -= overspent ? 0 : bytes;
    return !overspent;
  }

  std::string copy(const flatbuffers::String *text) {
    return spend(text->size()) ? text->str() : "";
  }

  /// By bytes, since the verifier does not check the alignment of elements.
  template <typename T>
  auto copy(const flatbuffers::Vector<T> *from)
      -> std::vector<std::remove_const_t<std::remove_pointer_t<T>>> {
    decltype(copy(from)) values;
    if (from && from->size() > 0 && spend(from->size() * sizeof(values[0]))) {
      values.resize(from->size());
      std::memcpy(values.data(), from->Data(),
                  values.size() * sizeof(values[0]));
    }
    return values;
  }

  template <typename From, typename To>
  Status readAll(const From &from, std::vector<To> &to) {
    for (const auto *item : from) {
      Status status = read(*item, to.emplace_back());
      if (!spend(sizeof(flatbuffers::uoffset_t)))
        return makeError("the metadata repeats itself");
      TUNE_TRY(status);
    }
    return {};
  }

  Status read(const schema::Tensor &from, Tensor &to) {
    to = {.name = copy(from.name()),
          .type = static_cast<ElementType>(from.type()),
          .shape = copy(from.shape()),
          .quantization = {copy(from.scales()), from.zero_point()}};
    if (from.blob() == -1)
      return {};
    if (from.blob() < 0 || from.blob() >= std::ssize(blobs) ||
        to.type > lastElementType || !isValidShape(to.shape) ||
        blobs[from.blob()].second != to.byteSize())
      return makeError("constant '", to.name, "' has no data of its size");
    to.data = blobs[from.blob()].first;
    return {};
  }

  Status read(const schema::Layer &from, Layer &to) {
    to = {.name = copy(from.name()),
          .op = copy(from.op()),
          .inputs = copy(from.inputs()),
          .outputs = copy(from.outputs())};
    auto precision = parsePrecision(from.precision()->string_view());
    if (!precision)
      return makeError("layer '", to.name, "': unknown precision '",
                       from.precision()->str(), "'");
    to.precision = *precision;
    for (const schema::Attribute *attribute : *from.attributes()) {
      Attribute &value = to.attributes[copy(attribute->name())];
      if (attribute->text())
        value = copy(attribute->text());
      else if (attribute->floats())
        value = copy(attribute->floats());
      else
        value = copy(attribute->integers());
    }
    return {};
  }

  Status read(const schema::Call &from, Call &to) {
    to = {{copy(from.routine())}, from.layer_count()};
    for (const schema::Parameter *parameter : *from.parameters())
      to.routine.parameters[copy(parameter->name())] = parameter->value();
    return {};
  }

  Status read(const schema::Port &from, Port &to) {
    to = {copy(from.name()), from.tensor()};
    return {};
  }

  std::vector<std::pair<Block, uint64_t>> blobs;
  uint64_t budget;
  bool overspent = false;
};

Result<Model> readModel(const Source &source) {
  auto header = readHeader(source);
  TUNE_TRY(header);
  auto metadata = source.readBlock(sizeof(FileHeader), header->metadataBytes);
  TUNE_TRY(metadata);
  flatbuffers::Verifier verifier(reinterpret_cast<uint8_t *>(metadata->get()),
                                 header->metadataBytes);
  if (header->metadataBytes < 8 || !schema::VerifyModelBuffer(verifier))
    return makeError("the metadata is malformed");

  const schema::Model &root = *schema::GetModel(metadata->get());
  Reader reader(header->metadataBytes);
  TUNE_TRY(reader.readBlobs(root, source, dataStart(header->metadataBytes)));
  Model model;
  model.threads = root.threads();
  for (const schema::Entry *entry : *root.entries()) {
    auto graph = reader.readEntry(*entry);
    TUNE_TRY(graph);
    model.entries.push_back(std::move(*graph));
  }
  TUNE_TRY(verify(model));
  return model;
}

Error systemError() {
  return makeError(std::generic_category().message(errno));
}

Result<Model> readFile(int file) {
  struct stat status;
  if (file < 0 || fstat(file, &status) != 0)
    return systemError();
  if (!S_ISREG(status.st_mode))
    return makeError("not a regular file");
  auto read = [file](uint64_t offset, size_t bytes, void *to) -> Status {
    for (size_t done = 0; done < bytes;) {
      ssize_t count = pread(file, static_cast<char *>(to) + done, bytes - done,
                            static_cast<off_t>(offset + done));
      if (count == 0)
        return makeError("the file shrank while it was read");
      if (count < 0 && errno != EINTR)
        return systemError();
      done += std::max<ssize_t>(count, 0);
    }
    return {};
  };
  return readModel({static_cast<uint64_t>(status.st_size), read});
}

} // namespace

Result<Model> parseModel(std::string_view bytes) {
  auto read = [bytes](uint64_t offset, size_t count, void *to) {
    bytes.copy(static_cast<char *>(to), count, offset);
    return Status();
  };
  return readModel({bytes.size(), read});
}

Result<Model> loadModel(const std::string &path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  Result<Model> model = readFile(file);
  if (file >= 0)
    close(file);
  if (!model)
    return makeError("cannot load '", path, "': ", model.error().message);
  return model;
}

} // namespace tune::rt
