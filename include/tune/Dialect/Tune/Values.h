//===- Values.h - Plain C++ values as attributes ----------------*- C++ -*-===//
//
// A value is a flag, a number, a string, an attribute, the `Fields` of a record
// in TuneAttrs.td, or an optional, a vector or a map by name of values.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_DIALECT_TUNE_VALUES_H
#define TUNE_DIALECT_TUNE_VALUES_H

#include "mlir/IR/Builders.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace tune {
namespace values {

template <typename T>
concept Record = requires { T::keys(); };
template <typename T>
concept Optional = requires(T value) { value.has_value(); };
template <typename T>
concept Map = requires { typename T::mapped_type; };
template <typename T>
concept Text = std::is_same_v<T, std::string>;
template <typename T>
concept List = requires(T value) { value.data(); } && !Text<T>;
template <typename T>
concept Array = List<T> && std::is_arithmetic_v<typename T::value_type>;

template <Array T>
using ArrayAttrOf = mlir::detail::DenseArrayAttrImpl<typename T::value_type>;

/// Calls `visit(key, index)` for each parameter of a record.
template <Record T, typename Visit>
void forEachKey(const Visit &visit) {
  std::apply(
      [&](const auto &...key) {
        size_t index = 0;
        (visit(key, index++), ...);
      },
      T::keys());
}

/// False if `attribute` is not of the type of `value`.
template <typename T>
bool read(mlir::Attribute attribute, T &value) {
  using namespace mlir;
  auto with = [&]<typename A>(A, auto action) {
    auto typed = dyn_cast_if_present<A>(attribute);
    if (typed)
      action(typed);
    return bool(typed);
  };
  bool all = true;
  if constexpr (std::is_same_v<T, bool>)
    return with(BoolAttr(), [&](BoolAttr flag) { value = flag.getValue(); });
  else if constexpr (std::is_integral_v<T>)
    return with(IntegerAttr(),
                [&](IntegerAttr number) {
                  all = number.getType().isSignlessInteger(64);
                  value = all ? number.getInt() : 0;
                }) &&
           all;
  else if constexpr (std::is_floating_point_v<T>)
    return with(FloatAttr(),
                [&](FloatAttr number) { value = number.getValueAsDouble(); });
  else if constexpr (Text<T>)
    return with(StringAttr(), [&](StringAttr text) { value = text.str(); });
  else if constexpr (Optional<T>)
    return read(attribute, value.emplace());
  else if constexpr (Array<T>)
    return with(ArrayAttrOf<T>(),
                [&](auto array) { value = array.asArrayRef().vec(); });
  else if constexpr (List<T>)
    return with(ArrayAttr(),
                [&](ArrayAttr list) {
                  for (Attribute item : list)
                    all &= read(item, value.emplace_back());
                }) &&
           all;
  else if constexpr (Map<T>)
    return with(DictionaryAttr(),
                [&](DictionaryAttr map) {
                  for (NamedAttribute item : map)
                    all &= read(item.getValue(), value[item.getName().str()]);
                }) &&
           all;
  else if constexpr (Record<T>)
    return with(typename T::Attr(), [&](auto record) {
      forEachKey<T>(
          [&, held = record.getValues()](const auto &key, size_t index) {
            if (held[index])
              read(held[index], value.*key.member);
          });
    });
  else
    return with(T(), [&](T typed) { value = typed; });
}

} // namespace values

template <typename T>
T unpack(mlir::Attribute attribute) {
  T value = {};
  values::read(attribute, value);
  return value;
}

/// Whether `attribute` holds a T, and `rule` accepts it.
template <typename T, typename Rule>
bool holds(mlir::Attribute attribute, const Rule &rule) {
  T value = {};
  return values::read(attribute, value) && rule(value);
}

/// Null for an empty optional.
template <typename T>
mlir::Attribute pack(mlir::MLIRContext *context, const T &value) {
  using namespace values;
  mlir::Builder builder(context);
  if constexpr (std::is_same_v<T, bool>) {
    return builder.getBoolAttr(value);
  } else if constexpr (std::is_integral_v<T>) {
    return builder.getI64IntegerAttr(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? builder.getF32FloatAttr(value)
                          : builder.getF64FloatAttr(value);
  } else if constexpr (Text<T>) {
    return builder.getStringAttr(value);
  } else if constexpr (Optional<T>) {
    return value ? pack(context, *value) : nullptr;
  } else if constexpr (Array<T>) {
    return ArrayAttrOf<T>::get(context, value);
  } else if constexpr (List<T>) {
    return builder.getArrayAttr(llvm::map_to_vector(
        value, [&](const auto &item) { return pack(context, item); }));
  } else if constexpr (Map<T>) {
    mlir::NamedAttrList map;
    for (const auto &[name, item] : value)
      map.append(name, pack(context, item));
    return map.getDictionary(context);
  } else if constexpr (Record<T>) {
    auto packKey = [&, initial = T()](const auto &key) -> mlir::Attribute {
      mlir::Attribute packed = pack(context, value.*key.member);
      return key.optional && packed == pack(context, initial.*key.member)
                 ? nullptr
                 : packed;
    };
    return std::apply(
        [&](const auto &...key) {
          return T::Attr::get(context, packKey(key)...);
        },
        T::keys());
  } else {
    return value;
  }
}

} // namespace tune

#endif // TUNE_DIALECT_TUNE_VALUES_H
