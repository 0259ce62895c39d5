//===- Reader.cpp - `.tuned` bytes to a verified model --------------------===//

#include "Format/Header.h"
#include "Format/SummingStream.h"
#include "Tuned_generated.h"
#include "tune/Runtime/ModelFile.h"
#include "tune/Support/Limits.h"

#include <cerrno>
#include <fcntl.h>
#include <functional>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>

namespace tune::rt {
namespace {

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
  return header;
}

/// Turns metadata that has passed the FlatBuffers verifier into graphs.
class Reader {
public:
  explicit Reader(uint64_t metadataBytes) : budget(metadataBytes) {}

  /// The blobs lie in the `available` bytes from `start` on.
  Status readBlobs(const schema::Model &model, SummingStream &stream,
                   uint64_t start, uint64_t available) {
    std::vector<schema::Blob> places = copy(model.blobs());
    std::vector<size_t> sizes;
    uint64_t taken = 0;
    for (const schema::Blob &blob : places) {
      if (blob.offset() < taken || blob.offset() % blobAlignment != 0 ||
          blob.offset() > available || blob.size() > available - blob.offset())
        return makeError("blob ", sizes.size(), " is misplaced");
      sizes.push_back(blob.size());
      taken = blob.offset() + blob.size();
    }
    auto blocks = allocateBlocks(sizes);
    TUNE_TRY(blocks);
    for (size_t i = 0; i < sizes.size(); ++i) {
      TUNE_TRY(stream.read(start + places[i].offset(), sizes[i],
                           (*blocks)[i].get()));
      blobs.emplace_back((*blocks)[i], sizes[i]);
    }
    return {};
  }

  Result<Graph> readEntry(const schema::Entry &entry) {
    if (entry.layers()->size() > limits::maxOps)
      return makeError("the model has ", entry.layers()->size(),
                       " layers, expected at most ", limits::maxOps);
    Graph graph;
    graph.name = copy(entry.name());
    graph.tunedFor = copy(entry.tuned_for());
    TUNE_TRY(readAll(entry.tensors(), graph.tensors));
    TUNE_TRY(readAll(entry.layers(), graph.layers));
    TUNE_TRY(readAll(entry.calls(), graph.calls));
    TUNE_TRY(readAll(entry.inputs(), graph.inputs));
    TUNE_TRY(readAll(entry.outputs(), graph.outputs));
    TUNE_TRY(readAll(entry.states(), graph.states));
    for (size_t i = 0; entry.sizes() && i < entry.sizes()->size(); ++i) {
      const schema::Parameter &symbol = *entry.sizes()->Get(i);
      graph.sizes[copy(symbol.name())] = symbol.value();
    }
    for (size_t i = 0; entry.conditions() && i < entry.conditions()->size();
         ++i) {
      const schema::Condition &condition = *entry.conditions()->Get(i);
      graph.conditions[copy(condition.formula())] = copy(condition.origin());
    }
    return graph;
  }

  Status readFixedInputs(const schema::Model &root, Model &model) {
    return readAll(root.fixed_inputs(), model.fixedInputs);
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
  Status readAll(const From *from, std::vector<To> &to) {
    if (!from)
      return {};
    for (const auto *item : *from) {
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
    TUNE_TRY(readAll(from.formulas(), to.formulas));
    TUNE_TRY(readAll(from.elements(), to.elements));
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

          .inputs = copy(from.inputs()),
          .outputs = copy(from.outputs())};
    auto precision = parsePrecision(from.precision()->string_view());
    if (!precision)
      return makeError("layer '", to.name, "': unknown precision '",
                       from.precision()->str(), "'");
    to.precision = *precision;
    Attributes attributes;
    for (const schema::Attribute *attribute : *from.attributes()) {
      Attribute &value = attributes[copy(attribute->name())];
      if (attribute->text())
        value = copy(attribute->text());
      else if (attribute->floats())
        value = copy(attribute->floats());
      else if (attribute->formulas())
        TUNE_TRY(readAll(
            attribute->formulas(),
            value.emplace<Sizes>(copy(attribute->integers())).formulas));
      else
        value = copy(attribute->integers());
    }
    Result<Op> op = readOp(copy(from.op()), attributes);
    if (!op)
      return makeError("layer '", to.name, "': ", op.error().message);
    to.op = std::move(*op);
    return {};
  }

  Status read(const schema::Call &from, Call &to) {
    to = {{copy(from.routine())}, from.layer_count()};
    for (const schema::Parameter *parameter : *from.parameters())
      to.routine.parameters[copy(parameter->name())] = parameter->value();
    return {};
  }

  Status read(const flatbuffers::String &from, std::string &to) {
    to = copy(&from);
    return {};
  }

  Status read(const schema::State &from, State &to) {
    to = {copy(from.input()), copy(from.output()), copy(from.initial())};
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

Result<Model> readContent(const FileHeader &header, SummingStream &stream) {
  uint64_t metadataBytes = header.metadataBytes;
  if (metadataBytes >= FLATBUFFERS_MAX_BUFFER_SIZE ||
      dataStart(metadataBytes) > header.fileBytes)
    return makeError("the metadata runs past the end of the file");
  auto metadata = allocateBlock(metadataBytes);
  TUNE_TRY(metadata);
  TUNE_TRY(stream.read(sizeof header, metadataBytes, metadata->get()));
  // By default it stops at a million tables, which large models pass. Each
  // takes at least eight bytes, with the offset that leads to it.
  flatbuffers::Verifier::Options options;
  options.max_tables = metadataBytes / 8;
  flatbuffers::Verifier verifier(reinterpret_cast<uint8_t *>(metadata->get()),
                                 metadataBytes, options);
  if (metadataBytes < 8 || !schema::VerifyModelBuffer(verifier))
    return makeError("the metadata is malformed");

  const schema::Model &root = *schema::GetModel(metadata->get());
  if (root.entries()->size() > limits::maxEntries)
    return makeError("the model has ", root.entries()->size(),
                     " entry points, expected at most ", limits::maxEntries);
  Reader reader(metadataBytes);
  uint64_t start = dataStart(metadataBytes);
  TUNE_TRY(reader.readBlobs(root, stream, start, header.fileBytes - start));
  Model model;
  model.threads = root.threads();
  TUNE_TRY(reader.readFixedInputs(root, model));
  for (const schema::Entry *entry : *root.entries()) {
    auto graph = reader.readEntry(*entry);
    TUNE_TRY(graph);
    model.entries.push_back(std::move(*graph));
  }
  return model;
}

Result<Model> readModel(const Source &source) {
  auto header = readHeader(source);
  TUNE_TRY(header);
  SummingStream stream(source);
  Result<Model> model = readContent(*header, stream);
  // Damage explains whatever else went wrong, so it is reported first.
  auto checksum = stream.finish();
  TUNE_TRY(checksum);
  if (*checksum != header->checksum)
    return makeError("the checksum does not match: the file is damaged");
  return model;
}

Result<Model> verified(Result<Model> model) {
  TUNE_TRY(model);
  TUNE_TRY(verify(*model));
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
  return verified(readModel({static_cast<uint64_t>(status.st_size), read}));
}

} // namespace

Result<Model> parseUnverified(std::string_view bytes) {
  auto read = [bytes](uint64_t offset, size_t count, void *to) {
    bytes.copy(static_cast<char *>(to), count, offset);
    return Status();
  };
  return readModel({bytes.size(), read});
}

Result<Model> parseModel(std::string_view bytes) {
  return verified(parseUnverified(bytes));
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
