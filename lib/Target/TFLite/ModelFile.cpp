//===- ModelFile.cpp - A verified TFLite or circle file -------------------===//

#include "ModelFile.h"

#include "tune/Support/File.h"
#include "tune/Support/Limits.h"

namespace tune::tflite {
namespace {

constexpr std::string_view tfliteIdentifier = "TFL3", circleIdentifier = "CIR0";

std::string_view identifierOf(std::string_view bytes) {
  return bytes.size() < 8 ? "" : bytes.substr(4, 4);
}

Status checkIndex(std::string_view what, int64_t index, size_t count) {
  if (index < 0 || static_cast<size_t>(index) >= count)
    return makeError("it refers to ", what, " ", index, ", but has ", count);
  return {};
}

/// Writers leave the offset 1 in a buffer that they have not placed.
bool isOutside(const schema::Buffer &buffer) { return buffer.offset() > 1; }

/// What the readers copy or go through, which shared lists can make far more
/// than the file holds.
Status checkSize(const schema::Model &model, size_t fileBytes) {
  uint64_t bytes = 0;
  auto count = [&](const auto *...lists) {
    ((bytes += sizeOf(lists) * sizeof(*lists->data())), ...);
  };
  std::vector<const schema::Tensor *> tensors;
  const uint64_t most =
      limits::maxListSharing * fileBytes + limits::maxSharedListBytes;
  auto countUses = [&](const flatbuffers::Vector<int32_t> *indices) {
    count(indices);
    for (size_t i = 0; i < sizeOf(indices) && bytes <= most; ++i)
      if (auto index = static_cast<uint32_t>(indices->Get(i));
          index < tensors.size())
        count(tensors[index]->name());
  };
  for (const schema::SubGraph *graph : toVector(model.subgraphs())) {
    if (sizeOf(graph->operators()) > limits::maxOps)
      return makeError("the model has ", sizeOf(graph->operators()),
                       " ops, expected at most ", limits::maxOps);
    tensors = toVector(graph->tensors());
    for (const schema::Tensor *tensor : tensors) {
      count(tensor->name(), tensor->shape(), tensor->shape_signature());
      if (const auto *parameters = tensor->quantization())
        count(parameters->scale(), parameters->zero_point());
    }
    countUses(graph->inputs());
    countUses(graph->outputs());
    for (const schema::Operator *op : toVector(graph->operators())) {
      countUses(op->inputs());
      countUses(op->outputs());
      count(op->custom_options());
      if (op->opcode_index() < sizeOf(model.operator_codes()))
        count(model.operator_codes()->Get(op->opcode_index())->custom_code());
    }
  }
  for (const schema::SignatureDef *signature :
       toVector(model.signature_defs())) {
    count(signature->signature_key());
    for (const auto *ports : {signature->inputs(), signature->outputs()})
      for (const schema::TensorMap *port : toVector(ports))
        count(port->name());
  }
  if (bytes > most)
    return makeError(
        "its names and lists, counted at each use, have more than ", most,
        " bytes, the limit for a file of its size");
  return {};
}

} // namespace

bool hasIdentifier(std::string_view bytes) {
  return identifierOf(bytes) == tfliteIdentifier || hasCircleIdentifier(bytes);
}

bool hasCircleIdentifier(std::string_view bytes) {
  return identifierOf(bytes) == circleIdentifier;
}

bool isWellFormed(std::string_view bytes) {
  // Only buffers lie past the size that a FlatBuffer can have.
  size_t size = std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  // By default it stops at a million tables, which large models pass. Each is
  // reached through an offset of its own, unless whole lists are shared.
  flatbuffers::Verifier::Options options;
  options.max_tables = size / sizeof(flatbuffers::uoffset_t);
  flatbuffers::Verifier verifier(
      reinterpret_cast<const uint8_t *>(bytes.data()), size, options);
  return schema::VerifyModelBuffer(verifier);
}

Result<ModelFile> ModelFile::open(const std::string &path,
                                  std::optional<std::string_view> given) try {
  Result<std::string> bytes = given ? std::string(*given) : readFile(path);
  TUNE_TRY(bytes);
  if (!hasIdentifier(*bytes))
    return makeError(path, ": the file is not a TFLite or circle model, which "
                           "has 'TFL3' or 'CIR0' in bytes 4 to 7");
  ModelFile file;
  file.location = path;
  file.content = std::make_shared<std::string>(std::move(*bytes));
  if (!isWellFormed(file.bytes()))
    return makeError(path, ": the file is damaged or cut short");
  if (!file.isCircle() && file.model().version() != 3)
    return makeError(path, ": the format's version is ", file.model().version(),
                     ", expected 3");
  if (Status status = checkSize(file.model(), file.bytes().size()); !status)
    return makeError(path, ": ", status.error().message);
  if (Status status = file.checkIndices(); !status)
    return makeError(
        path, ": the file is damaged or cut short: ", status.error().message);
  return file;
} catch (const std::bad_alloc &) {
  return makeError(path, ": out of memory");
}

Status ModelFile::checkIndices() const {
  if (graphCount() == 0)
    return makeError("it has no graph");
  size_t size = bytes().size();
  for (const schema::Buffer *buffer : toVector(model().buffers()))
    if (isOutside(*buffer) &&
        (buffer->offset() > size || buffer->size() > size - buffer->offset()))
      return makeError("a buffer has ", buffer->size(), " bytes at offset ",
                       buffer->offset(), ", but the file has ", size);
  for (size_t index = 0; index < graphCount(); ++index)
    TUNE_TRY(withGraph(index).checkGraphIndices());
  return {};
}

Status ModelFile::checkGraphIndices() const {
  for (const schema::Tensor *tensor : toVector(graph().tensors()))
    if (tensor->buffer() != 0)
      TUNE_TRY(
          checkIndex("buffer", tensor->buffer(), sizeOf(model().buffers())));
  for (const auto *ports : {graph().inputs(), graph().outputs()})
    for (int32_t index : toVector(ports))
      TUNE_TRY(checkIndex("tensor", index, tensorCount()));
  for (const schema::Operator *op : toVector(graph().operators())) {
    TUNE_TRY(checkIndex("operator code", op->opcode_index(),
                        sizeOf(model().operator_codes())));
    for (const auto *operands : {op->inputs(), op->outputs()})
      for (int32_t index : toVector(operands))
        if (index != -1)
          TUNE_TRY(checkIndex("tensor", index, tensorCount()));
  }
  return {};
}

const schema::Model &ModelFile::model() const {
  return *schema::GetModel(content->data());
}

ModelFile ModelFile::withGraph(size_t index) const {
  ModelFile other = *this;
  other.graphIndex = index;
  return other;
}

std::string_view ModelFile::data(int32_t index) const {
  if (sizeOf(model().buffers()) == 0)
    return {};
  const schema::Buffer &buffer =
      *model().buffers()->Get(tensor(index).buffer());
  if (isOutside(buffer))
    return bytes().substr(buffer.offset(), buffer.size());
  if (!buffer.data())
    return {};
  return {reinterpret_cast<const char *>(buffer.data()->data()),
          buffer.data()->size()};
}

bool ModelFile::hasIndirectData(int32_t index) const {
  // The formats disagree on this field's type, so the schema cannot have it.
  const auto &table =
      reinterpret_cast<const flatbuffers::Table &>(tensor(index));
  const uint8_t *field =
      table.GetAddressOf(flatbuffers::FieldIndexToOffset(10));
  if (!field)
    return false;
  size_t position = reinterpret_cast<const char *>(field) - content->data();
  size_t size = isCircle() ? 1 : 4;
  return position + size > content->size() ||
         bytes().substr(position, size) != std::string(size, '\0');
}

int32_t ModelFile::opNumber(const schema::Operator &op) const {
  const schema::OperatorCode &code =
      *model().operator_codes()->Get(op.opcode_index());
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a signed number.
  int32_t narrow = code.deprecated_builtin_code();
  auto wide = static_cast<int32_t>(code.builtin_code());
  // Old writers fill in the narrow field alone, and it stops at 127. Taking the
  // larger one, as TFLite does, would turn circle's own ops into ADD.
  if (narrow < 0 || (wide < 0 && (narrow == 0 || narrow == 127)))
    return narrow < 0 ? narrow : wide;
  return std::max(narrow, wide);
}

Opcode ModelFile::opcode(const schema::Operator &op) const {
  int32_t number = opNumber(op);
  return number < 0 && !isCircle() ? Opcode::CUSTOM : Opcode{number};
}

std::string_view ModelFile::customName(const schema::Operator &op) const {
  const flatbuffers::String *name =
      model().operator_codes()->Get(op.opcode_index())->custom_code();
  return name && Opcode{opNumber(op)} == Opcode::CUSTOM ? name->string_view()
                                                        : "";
}

std::string ModelFile::opName(const schema::Operator &op) const {
  Opcode code{opNumber(op)};
  if (code == Opcode::CUSTOM)
    return concat("custom op '", customName(op), "'");
  std::string name = schema::EnumNameBuiltinOperator(code);
  return name.empty() || opcode(op) != code ? concat("op ", opNumber(op))
                                            : name;
}

} // namespace tune::tflite
