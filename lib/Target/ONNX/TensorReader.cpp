//===- TensorReader.cpp - Constants of an ONNX file -----------------------===//

#include "TensorReader.h"

#include "onnx/onnx_pb.h"
#include "tune/Runtime/ShortFloat.h"

#include "tune/Support/InputLog.h"
#include "tune/Support/Limits.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>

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
  if (modelPath.starts_with('<') && modelPath.ends_with('>'))
    return makeError("its data is in the file '", relative.string(),
                     "', but the model is in memory; load it with its external "
                     "data, or give its path");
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
  TUNE_TRY(InputLog::note((folder / relative).string()));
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

Result<std::shared_ptr<const void>>
readExternal(const TensorProto &proto, uint64_t bytes, ExternalFiles &files) {
  std::map<std::string, std::string> entries = {{"offset", "0"},
                                                {"length", concat(bytes)}};
  for (const auto &entry : proto.external_data())
    entries[entry.key()] = entry.value();
  Result<uint64_t> offset = parseSize("offset", entries["offset"]);
  Result<uint64_t> length = parseSize("length", entries["length"]);
  Result<fs::path> path =
      findExternalFile(entries["location"], files.modelPath);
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
  uint64_t &read = files.bytesRead[path->string()];
  read += bytes;
  if (read > limits::maxListSharing * size + limits::maxSharedListBytes)
    return makeError("tensors read '", path->string(), "' more than ",
                     limits::maxListSharing, " times over");
  std::vector<int64_t> storage = allocate(bytes);
  std::ifstream file(*path, std::ios::binary);
  if (!file.seekg(*offset).read(reinterpret_cast<char *>(storage.data()),
                                bytes))
    return makeError("cannot read its external data, '", path->string(), "'");

  return rt::ownData(std::move(storage));
}

template <typename Elements, typename Convert>
Value convertToFloats(const rt::Shape &shape, const Elements &elements,
                      Convert convert) {
  std::vector<float> floats(elements.size());
  std::ranges::transform(elements, floats.begin(), convert);
  return makeFloats(shape, std::move(floats));
}

size_t storedSize(const TensorProto &proto, rt::ElementType type) {
  switch (proto.data_type()) {
  case TensorProto::FLOAT16:
  case TensorProto::BFLOAT16:
    return sizeof(uint16_t);
  default:
    return rt::elementSize(type);
  }
}

/// The data of `stored` is in the format that `proto` names.
Value decodeBytes(const TensorProto &proto, const Value &stored) {
  switch (proto.data_type()) {
  case TensorProto::FLOAT16:
    return convertToFloats(stored.shape, stored.values<uint16_t>(),
                           rt::widenF16);
  case TensorProto::BFLOAT16:
    return convertToFloats(stored.shape, stored.values<uint16_t>(),
                           rt::widenBF16);
  case TensorProto::BOOL:
    return makeInts(stored.type, stored.shape, toInts(stored));
  default:
    return stored;
  }
}

/// Elements that are stored as protobuf numbers.
Result<Value> readFields(const TensorProto &proto, const Value &header) {
  auto readFloats = [&](const auto &field, auto convert) {
    return std::pair(field.size(),
                     convertToFloats(header.shape, field, convert));
  };
  auto readInts = [&](const auto &field) {
    return std::pair(field.size(), makeInts(header.type, header.shape,
                                            Ints(field.begin(), field.end())));
  };
  auto [count, value] = [&] {
    switch (proto.data_type()) {
    case TensorProto::FLOAT:
      return readFloats(proto.float_data(), std::identity());
    case TensorProto::FLOAT16:
      return readFloats(proto.int32_data(), rt::widenF16);
    case TensorProto::BFLOAT16:
      return readFloats(proto.int32_data(), rt::widenBF16);
    case TensorProto::DOUBLE:
      return std::pair(
          proto.double_data_size(),
          makeReals(header.type, header.shape,
                    {proto.double_data().begin(), proto.double_data().end()}));
    case TensorProto::INT64:
      return readInts(proto.int64_data());
    default:
      return readInts(proto.int32_data());
    }
  }();
  if (count != header.size())
    return makeError("found ", count, " elements, expected ", header.size());
  return value;
}

std::string typeName(int64_t dataType) {
  // These may be newer than the ONNX library that we build with.
  constexpr int64_t firstNewer = 17;
  constexpr std::string_view newer[] = {
      "FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ",
      "UINT4",        "INT4",           "FLOAT4E2M1", "FLOAT8E8M0",
      "UINT2",        "INT2",           "FLOAT6E2M3", "FLOAT6E3M2"};
  if (dataType < 0 || dataType >= firstNewer + std::ssize(newer))
    return concat(dataType);
  if (dataType >= firstNewer)
    return std::string(newer[dataType - firstNewer]);
  return TensorProto::DataType_Name(static_cast<int>(dataType));
}

} // namespace

Result<rt::ElementType> toElementType(int64_t dataType) {
  switch (dataType) {
  case TensorProto::FLOAT:
  case TensorProto::FLOAT16:
  case TensorProto::BFLOAT16:
    return rt::ElementType::F32;
  case TensorProto::DOUBLE:
    return rt::ElementType::F64;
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
    return makeError("element type ", typeName(dataType), " is not supported");
  }
}

Result<Value> takeTensor(TensorProto &proto, ExternalFiles &files) {
  Result<rt::ElementType> type = toElementType(proto.data_type());
  TUNE_TRY(type);
  Value value{
      {.type = *type, .shape = {proto.dims().begin(), proto.dims().end()}}};
  TUNE_TRY(checkHostShape(value.shape));
  if (proto.has_segment())
    return makeError("a tensor in segments is not supported");

  uint64_t bytes = value.size() * storedSize(proto, *type);
  if (proto.data_location() == TensorProto::EXTERNAL) {
    auto data = readExternal(proto, bytes, files);
    TUNE_TRY(data);
    value.data = *data;
    return decodeBytes(proto, value);
  }
  if (!proto.has_raw_data())
    return readFields(proto, value);

  std::unique_ptr<std::string> raw(proto.release_raw_data());
  if (raw->size() != bytes)
    return makeError("found ", raw->size(), " bytes of data, expected ", bytes);
  std::vector<int64_t> storage = allocate(raw->size());
  std::memcpy(storage.data(), raw->data(), raw->size());
  value.data = rt::ownData(std::move(storage));
  return decodeBytes(proto, value);
}

constexpr int unsignedNibbles = 21, signedNibbles = 22;

bool holdsNibbles(const TensorProto &proto) {
  return proto.data_type() == unsignedNibbles ||
         proto.data_type() == signedNibbles;
}

Result<Value> takeNibbles(TensorProto &proto, ExternalFiles &files) {
  const rt::Shape shape(proto.dims().begin(), proto.dims().end());
  TUNE_TRY(checkHostShape(shape));
  const int64_t count = countElements(shape);
  // Wherever they are stored, two make a byte, the first in its low half.
  TensorProto packed = proto;
  proto.clear_raw_data();
  packed.set_data_type(TensorProto::UINT8);
  packed.clear_dims();
  packed.add_dims((count + 1) / 2);
  TUNE_ASSIGN(bytes, takeTensor(packed, files));
  const int sign = proto.data_type() == signedNibbles ? 8 : 0;
  const std::span<const uint8_t> pairs = bytes.values<uint8_t>();
  std::vector<int16_t> elements(count);
  for (int64_t i = 0; i < count; ++i)
    elements[i] = static_cast<int16_t>(
        ((pairs[i / 2] >> (i % 2 * 4) & 15) ^ sign) - sign);
  return makeConstant(rt::ElementType::I16, shape, std::move(elements));
}

} // namespace tune::importer
