//===- TensorReader.cpp - Constants of an ONNX file -----------------------===//

#include "TensorReader.h"

#include "onnx/onnx_pb.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>

static_assert(std::endian::native == std::endian::little,
              "ONNX's raw data is little-endian");

namespace tune::importer {
namespace {

namespace fs = std::filesystem;
using onnx::TensorProto;

bool isInside(const fs::path &file, const fs::path &folder) {
  return !folder.empty() &&
         std::ranges::mismatch(folder, file).in1 == folder.end();
}

Result<fs::path> findExternalFile(const std::string &location,
                                  const std::string &modelPath) {
  Error escapes = makeError("its external data, '", location,
                            "', is outside the model's folder");
  fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || location.find('\0') != std::string::npos)
    return makeError("its external data has no valid location");
  if (relative.is_absolute() || *relative.begin() == "..")
    return escapes;

  std::error_code error;
  fs::path folder =
      fs::canonical(fs::absolute(modelPath, error).parent_path(), error);
  fs::path file = fs::canonical(folder / relative, error);
  if (error)
    return makeError("cannot read its external data, '",
                     (folder / relative).string(), "': ", error.message());
  // A download cache may link both the model and its data into one other
  // folder.
  if (!isInside(file, folder) &&
      !isInside(file, fs::canonical(modelPath, error).parent_path()))
    return escapes;
  return file;
}

Result<uint64_t> parseSize(const std::string &key, const std::string &text) {
  uint64_t size = 0;
  const char *end = text.data() + text.size();
  auto [stop, error] = std::from_chars(text.data(), end, size);
  if (error != std::errc() || stop != end)
    return makeError("its external data has ", key, " '", text,
                     "', expected a number");
  return size;
}

/// Storage that is aligned for every element type.
std::vector<int64_t> allocate(uint64_t bytes) {
  return std::vector<int64_t>(bytes / 8 + 1);
}

Result<std::shared_ptr<const void>> readExternal(const TensorProto &proto,
                                                 uint64_t bytes,
                                                 const std::string &modelPath) {
  std::map<std::string, std::string> entries = {{"offset", "0"},
                                                {"length", concat(bytes)}};
  for (const auto &entry : proto.external_data())
    entries[entry.key()] = entry.value();
  Result<uint64_t> offset = parseSize("offset", entries["offset"]);
  Result<uint64_t> length = parseSize("length", entries["length"]);
  Result<fs::path> path = findExternalFile(entries["location"], modelPath);
  TUNE_TRY(offset);
  TUNE_TRY(length);
  TUNE_TRY(path);
  if (*length != bytes)
    return makeError("its external data has length ", *length, ", expected ",
                     bytes);

  std::error_code error;
  uint64_t size = fs::file_size(*path, error);
  if (error)
    return makeError("cannot read its external data, '", path->string(),
                     "': ", error.message());
  if (*offset > size || bytes > size - *offset)
    return makeError("'", path->string(), "' has ", size, " bytes, expected ",
                     bytes, " at offset ", *offset);
  std::vector<int64_t> storage = allocate(bytes);
  std::ifstream file(*path, std::ios::binary);
  if (!file.seekg(*offset).read(reinterpret_cast<char *>(storage.data()),
                                bytes))
    return makeError("cannot read its external data, '", path->string(), "'");
  return rt::ownData(std::move(storage));
}

/// Elements that are stored as protobuf numbers.
Result<Value> readFields(const TensorProto &proto, const Value &header) {
  auto read = [&](const auto &field) -> Result<Value> {
    if (field.size() != header.size())
      return makeError("found ", field.size(), " elements, expected ",
                       header.size());
    if constexpr (std::is_same_v<decltype(field.Get(0)), const float &>)
      return makeFloats(header.shape, {field.begin(), field.end()});
    else
      return makeInts(header.type, header.shape,
                      Ints(field.begin(), field.end()));
  };
  if (header.type == rt::ElementType::F32)
    return read(proto.float_data());
  if (header.type == rt::ElementType::I64)
    return read(proto.int64_data());
  return read(proto.int32_data());
}

} // namespace

Result<rt::ElementType> toElementType(int64_t dataType) {
  switch (dataType) {
  case TensorProto::FLOAT:
    return rt::ElementType::F32;
  case TensorProto::UINT8:
    return rt::ElementType::U8;
  case TensorProto::INT8:
    return rt::ElementType::I8;
  case TensorProto::INT16:
    return rt::ElementType::I16;
  case TensorProto::INT32:
    return rt::ElementType::I32;
  case TensorProto::INT64:
    return rt::ElementType::I64;
  case TensorProto::BOOL:
    return rt::ElementType::Bool;
  default:
    bool named = dataType >= 0 && dataType <= TensorProto::DataType_MAX;
    return makeError(
        "element type ",
        named ? TensorProto::DataType_Name(static_cast<int>(dataType))
              : concat(dataType),
        " is not supported");
  }
}

Result<Value> takeTensor(TensorProto &proto, const std::string &modelPath) {
  Result<rt::ElementType> type = toElementType(proto.data_type());
  TUNE_TRY(type);
  Value value{
      {.type = *type, .shape = {proto.dims().begin(), proto.dims().end()}}};
  TUNE_TRY(checkHostShape(value.shape));
  if (proto.has_segment())
    return makeError("a tensor in segments is not supported");

  if (proto.data_location() == TensorProto::EXTERNAL) {
    auto data = readExternal(proto, value.byteSize(), modelPath);
    TUNE_TRY(data);
    value.data = *data;
    return value;
  }
  if (!proto.has_raw_data())
    return readFields(proto, value);

  std::unique_ptr<std::string> raw(proto.release_raw_data());
  if (raw->size() != value.byteSize())
    return makeError("found ", raw->size(), " bytes of data, expected ",
                     value.byteSize());
  std::vector<int64_t> storage = allocate(raw->size());
  std::memcpy(storage.data(), raw->data(), raw->size());
  value.data = rt::ownData(std::move(storage));
  return value;
}

} // namespace tune::importer
