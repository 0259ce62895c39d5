//===- RangeWriter.cpp - Ranges into a copy of a file ---------------------===//
//
// Writing the model anew would lose the fields that the schema leaves out. So
// new tables go after the FlatBuffer, and the offsets that led to their old
// versions are pointed at them. Offsets only lead forwards, so a table that
// moves takes copies of its lists along.
//
//===----------------------------------------------------------------------===//

#include "RangeWriter.h"

#include "tune/Support/File.h"

#include <algorithm>
#include <set>

namespace tune::tflite {
namespace {

using flatbuffers::soffset_t;
using flatbuffers::uoffset_t;
using flatbuffers::voffset_t;

/// What moving a table must know of it. Fields go by their place in a vtable.
struct TableLayout {
  /// The last field that is known.
  voffset_t lastField;
  /// The size of an element, for each field that is a list or string.
  std::map<voffset_t, size_t> lists;
  /// The offsets that the caller fills in afterwards.
  std::vector<voffset_t> replaced;
  /// The offsets to other tables, which cannot come along.
  std::set<voffset_t> tables;
};

using Quantization = schema::QuantizationParameters;
using schema::Tensor;

const TableLayout quantizationLayout = {
    Quantization::VT_QUANTIZED_DIMENSION,
    {{Quantization::VT_SCALE, 4}, {Quantization::VT_ZERO_POINT, 8}},
    {Quantization::VT_MIN, Quantization::VT_MAX},
    {Quantization::VT_DETAILS_TYPE + sizeof(voffset_t)}};

// The field after `variant_tensors` is a number in both formats.
const TableLayout tensorLayout = {Tensor::VT_VARIANT_TENSORS +
                                      sizeof(voffset_t),
                                  {{Tensor::VT_SHAPE, 4},
                                   {Tensor::VT_NAME, 1},
                                   {Tensor::VT_SHAPE_SIGNATURE, 4},
                                   {Tensor::VT_VARIANT_TENSORS, 4}},
                                  {Tensor::VT_QUANTIZATION},
                                  {Tensor::VT_SPARSITY}};

/// The position of each field that a table has.
using Fields = std::map<voffset_t, size_t>;

/// The FlatBuffer at the front of a file, and what is added to its end.
class Patch {
public:
  Patch(std::string_view file, size_t size)
      : original(file.data()), originalSize(size), bytes(file.substr(0, size)) {
  }

  const std::string &result() const { return bytes; }

  size_t positionOf(const void *object) const {
    return static_cast<const char *>(object) - original;
  }

  template <typename T>
  T read(size_t position) const {
    T value;
    std::memcpy(&value, bytes.data() + position, sizeof(T));
    return flatbuffers::EndianScalar(value);
  }

  template <typename T>
  void write(size_t position, T value) {
    value = flatbuffers::EndianScalar(value);
    std::memcpy(bytes.data() + position, &value, sizeof(T));
  }

  template <typename T>
  void append(T value) {
    bytes.append(sizeof(T), '\0');
    write(bytes.size() - sizeof(T), value);
  }

  /// Pads until the size is `remainder` past a multiple of `alignment`.
  void align(size_t alignment, size_t remainder = 0) {
    while (bytes.size() % alignment != remainder % alignment)
      bytes.push_back('\0');
  }

  /// Makes the offset at `slot` lead to what is appended next.
  void pointHere(size_t slot) { write<uoffset_t>(slot, bytes.size() - slot); }

  /// The fields of a table that the verifier has seen.
  Fields fieldsOf(size_t table) const {
    size_t vtable = table - read<soffset_t>(table);
    Fields fields;
    for (size_t field = 4; field + 2 <= read<voffset_t>(vtable); field += 2)
      if (auto distance = read<voffset_t>(vtable + field))
        fields[field] = table + distance;
    return fields;
  }

  /// Points `slot` at a new copy of `table`, or at a new empty table.
  Result<Fields> moveTable(size_t slot, const void *table,
                           const TableLayout &layout) {
    size_t from = table ? positionOf(table) : 0, size = sizeof(soffset_t);
    Fields old;
    if (table) {
      old = fieldsOf(from);
      size = read<voffset_t>(from - read<soffset_t>(from) + 2);
      TUNE_TRY(checkMovable(old, from, size, layout));
    }
    Fields fields;
    for (auto [field, position] : old)
      fields[field] = position - from;
    size_t newSize = (size + 3) / 4 * 4;
    for (voffset_t field : layout.replaced)
      if (fields.emplace(field, newSize).second)
        newSize += sizeof(uoffset_t);

    size_t vtable = appendVtable(fields, newSize);
    // Fields of 8 bytes stay aligned.
    align(8, from);
    size_t to = bytes.size();
    pointHere(slot);
    bytes.append(original + from, size).append(newSize - size, '\0');
    write<soffset_t>(to, to - vtable);
    for (auto &[field, position] : fields)
      position += to;
    for (auto [field, elementSize] : layout.lists)
      if (old.contains(field))
        copyList(fields[field], old[field], elementSize);
    return fields;
  }

  void appendFloatList(size_t slot, float value) {
    align(4);
    pointHere(slot);
    append<uoffset_t>(1);
    append(value);
  }

private:
  /// The file does not say whether an unknown field is a number, which must
  /// stay as it is, or an offset, which must not.
  bool mayBeOffset(size_t position, size_t end, const Fields &fields) const {
    for (auto [field, other] : fields)
      if (other > position)
        end = std::min(end, other);
    if (position % 4 != 0 || end - position < 4)
      return false;
    auto value = read<uoffset_t>(position);
    return value != 0 && value % 4 == 0 && position + value < originalSize;
  }

  Status checkMovable(const Fields &fields, size_t table, size_t size,
                      const TableLayout &layout) const {
    size_t end = table + size;
    if (size < sizeof(soffset_t) || size > INT16_MAX || end > originalSize)
      return makeError("its table is damaged");
    for (auto [field, position] : fields) {
      bool isOffset = layout.lists.contains(field) ||
                      std::ranges::count(layout.replaced, field) != 0;
      if (position < table + 4 || position + (isOffset ? 4 : 1) > end)
        return makeError("its table is damaged");
      if (layout.tables.contains(field) ||
          (field > layout.lastField && mayBeOffset(position, end, fields)))
        return makeError("adding a range would lose field ", field / 2 - 2,
                         " of one of its tables, whose content is not known");
    }
    return {};
  }

  size_t appendVtable(const Fields &distances, size_t tableSize) {
    align(2);
    size_t vtable = bytes.size(), size = distances.rbegin()->first + 2;
    bytes.append(size, '\0');
    write<voffset_t>(vtable, size);
    write<voffset_t>(vtable + 2, tableSize);
    for (auto [field, distance] : distances)
      write<voffset_t>(vtable + field, distance);
    return vtable;
  }

  void copyList(size_t slot, size_t oldSlot, size_t elementSize) {
    size_t list =
        oldSlot + flatbuffers::ReadScalar<uoffset_t>(original + oldSlot);
    size_t count = flatbuffers::ReadScalar<uoffset_t>(original + list);
    align(8, 4);
    pointHere(slot);
    // A string ends in a zero, which does a list no harm.
    bytes.append(original + list, 4 + count * elementSize).push_back('\0');
  }

  const char *original;
  size_t originalSize;
  std::string bytes;
};

Status addRange(Patch &patch, const ModelFile &file, int32_t index,
                solver::Range range) {
  const Tensor &tensor = file.tensor(index);
  if (sizeOf(tensor.variant_tensors()) != 0)
    return makeError("it is a float tensor with variants");
  Result<Fields> fields = patch.fieldsOf(patch.positionOf(&tensor));
  if (!tensor.quantization())
    fields = patch.moveTable(patch.positionOf(file.graph().tensors()->Data()) +
                                 4 * size_t(index),
                             &tensor, tensorLayout);
  TUNE_TRY(fields);
  fields = patch.moveTable(fields->at(Tensor::VT_QUANTIZATION),
                           tensor.quantization(), quantizationLayout);
  TUNE_TRY(fields);
  patch.appendFloatList(fields->at(Quantization::VT_MIN), range.min);
  patch.appendFloatList(fields->at(Quantization::VT_MAX), range.max);
  return {};
}

/// The fields that give the place of data outside the FlatBuffer, counted from
/// the file's start.
std::set<const uint8_t *> findFileOffsets(const schema::Model &model) {
  std::set<const uint8_t *> fields;
  auto add = [&](const void *table, voffset_t field) {
    fields.insert(
        static_cast<const flatbuffers::Table *>(table)->GetAddressOf(field));
  };
  for (const schema::Buffer *buffer : toVector(model.buffers()))
    if (buffer->offset() > 1)
      add(buffer, schema::Buffer::VT_OFFSET);
  for (const schema::SubGraph *graph : toVector(model.subgraphs()))
    for (const schema::Operator *op : toVector(graph->operators()))
      if (op->large_custom_options_offset() > 1)
        add(op, schema::Operator::VT_LARGE_CUSTOM_OPTIONS_OFFSET);
  return fields;
}

} // namespace

Status writeWithRanges(const ModelFile &file, const TensorRanges &ranges,
                       const std::string &path) {
  // Offsets reach 2 GB, so the new tables go before the outside data.
  std::set<const uint8_t *> fileOffsets = findFileOffsets(file.model());
  size_t end = file.bytes().size();
  for (const uint8_t *field : fileOffsets)
    end = std::min<uint64_t>(end, flatbuffers::ReadScalar<uint64_t>(field));
  if (!isWellFormed(file.bytes().substr(0, end)))
    return makeError("a buffer at offset ", end, " overlaps the FlatBuffer");

  Patch patch(file.bytes(), end);
  std::set<const Tensor *> patched;
  for (auto [index, range] : ranges) {
    const Tensor &tensor = file.tensor(index);
    Status status = patched.insert(&tensor).second || !tensor.quantization()
                        ? addRange(patch, file, index, range)
                        : makeError("two tensors share its table");
    if (!status)
      return makeError("tensor '", flatbuffers::GetString(tensor.name()),
                       "': ", status.error().message);
  }
  // The outside data keeps its alignment.
  patch.align(64, end);
  size_t growth = patch.result().size() - end;
  for (const uint8_t *field : fileOffsets)
    patch.write(patch.positionOf(field),
                flatbuffers::ReadScalar<uint64_t>(field) + growth);
  if (patch.result().size() >= FLATBUFFERS_MAX_BUFFER_SIZE)
    return makeError("with ranges, the FlatBuffer would pass 2 GB");

  Result<OutputFile> output = OutputFile::create(path);
  TUNE_TRY(output);
  TUNE_TRY(output->write(patch.result()));
  TUNE_TRY(output->write(file.bytes().substr(end)));
  return output->commit();
}

} // namespace tune::tflite
