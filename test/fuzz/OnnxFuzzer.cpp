//===- OnnxFuzzer.cpp - Imports ONNX, and runs it -------------------------===//

#include "Harness.h"

#include "onnx/onnx_pb.h"

#include <array>
#include <cmath>
#include <cstring>

namespace tune::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

/// One value in a message.
struct Slot {
  Message *message;
  const FieldDescriptor *field;
  /// -1 unless the field is a list.
  int index;

  const google::protobuf::Reflection &access() const {
    return *message->GetReflection();
  }
  Message *inner() const {
    return index < 0 ? access().MutableMessage(message, field)
                     : access().MutableRepeatedMessage(message, field, index);
  }
};

#define GET(slot, Type)                                                        \
  ((slot).index < 0 ? (slot).access().Get##Type(*(slot).message, (slot).field) \
                    : (slot).access().GetRepeated##Type(                       \
                          *(slot).message, (slot).field, (slot).index))
#define SET(slot, Type, value)                                                 \
  ((slot).index < 0                                                            \
       ? (slot).access().Set##Type((slot).message, (slot).field, value)        \
       : (slot).access().SetRepeated##Type((slot).message, (slot).field,       \
                                           (slot).index, value))

void collect(Message &message, std::vector<Slot> &slots) {
  std::vector<const FieldDescriptor *> fields;
  message.GetReflection()->ListFields(message, &fields);
  for (const FieldDescriptor *field : fields) {
    bool isList = field->is_repeated();
    int end = isList ? message.GetReflection()->FieldSize(message, field) : 0;
    // Long lists of weights would crowd out the rest.
    for (int index = isList ? 0 : -1; index < std::min(end, 32); ++index) {
      slots.push_back({&message, field, index});
      if (field->message_type())
        collect(*slots.back().inner(), slots);
    }
  }
}

float mutateFloat(Random &random) {
  static constexpr std::array<float, 8> odd = {
      NAN, INFINITY, -INFINITY, 0, 1e-40F, 3e38F, 0.5F, 1e-6F};
  return random() % 2 ? pick(odd, random)
                      : static_cast<float>(mutateNumber(1, random));
}

template <typename T, typename Change>
void changeElement(std::string &bytes, Random &random, const Change &change) {
  if (bytes.size() < sizeof(T))
    return;
  char *place = &bytes[random() % (bytes.size() / sizeof(T)) * sizeof(T)];
  T value;
  std::memcpy(&value, place, sizeof value);
  value = change(value);
  std::memcpy(place, &value, sizeof value);
}

void changeString(const Slot &slot, std::vector<Slot> others, Random &random) {
  std::string text = GET(slot, String);
  if (slot.field->name() == "raw_data") {
    if (static_cast<onnx::TensorProto *>(slot.message)->data_type() ==
        onnx::TensorProto::FLOAT)
      changeElement<float>(text, random,
                           [&](float) { return mutateFloat(random); });
    else
      changeElement<int64_t>(text, random, [&](int64_t value) {
        return mutateNumber(value, random);
      });
  } else if (random() % 2) {
    // Such as the name of another tensor.
    std::erase_if(others, [](const Slot &other) {
      return other.field->type() != FieldDescriptor::TYPE_STRING;
    });
    if (!others.empty()) {
      const Slot &other = pick(others, random);
      text = GET(other, String);
    }
  } else {
    size_t size = text.size();
    text.resize(size + 24);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t *>(text.data()), size,
                                 text.size()));
  }
  SET(slot, String, text);
}

void removeOrRepeat(const Slot &slot, Random &random) {
  const auto &[message, field, index] = slot;
  const auto &access = slot.access();
  if (index < 0)
    return access.ClearField(message, field);
  if (random() % 2) {
    access.SwapElements(message, field, index,
                        access.FieldSize(*message, field) - 1);
    access.RemoveLast(message, field);
  } else if (field->message_type()) {
    access.AddMessage(message, field)->CopyFrom(*slot.inner());
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    access.AddString(message, field, GET(slot, String));
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
    access.AddInt64(message, field, GET(slot, Int64));
  }
}

} // namespace

void test(std::string_view bytes) {
  google::protobuf::SetLogHandler(nullptr);
  if (Result<rt::Model> model = loadOnnx(bytes))
    runIfSmall(std::move(*model));
}

std::optional<std::string> mutate(std::string_view bytes, Random &random) {
  onnx::ModelProto model;
  std::vector<Slot> slots;
  if (model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    collect(model, slots);
  if (slots.empty())
    return std::nullopt;
  // Most slots are names and nesting, but most faults come from numbers.
  Slot slot = pick(slots, random);
  for (int tries = 0; tries < 3 && slot.field->name() != "raw_data" &&
                      slot.field->cpp_type() != FieldDescriptor::CPPTYPE_INT64;
       ++tries)
    slot = pick(slots, random);
  switch (random() % 6 ? slot.field->cpp_type()
                       : FieldDescriptor::CPPTYPE_MESSAGE) {
  case FieldDescriptor::CPPTYPE_INT64:
    SET(slot, Int64, mutateNumber(GET(slot, Int64), random));
    break;
  case FieldDescriptor::CPPTYPE_INT32:
    SET(slot, Int32, mutateNumber(GET(slot, Int32), random));
    break;
  case FieldDescriptor::CPPTYPE_FLOAT:
    SET(slot, Float, mutateFloat(random));
    break;
  case FieldDescriptor::CPPTYPE_STRING:
    changeString(slot, slots, random);
    break;
  default:
    removeOrRepeat(slot, random);
  }
  return model.SerializeAsString();
}

} // namespace tune::fuzz
