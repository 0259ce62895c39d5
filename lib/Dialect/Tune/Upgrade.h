//===- Upgrade.h - Annotations as release 0.1.0 printed them ----*- C++ -*-===//
//
// Its IR has a dictionary for each record, and an array for a range.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_DIALECT_TUNE_UPGRADE_H
#define TUNE_LIB_DIALECT_TUNE_UPGRADE_H

#include "tune/Dialect/Tune/Annotations.h"
#include "tune/Support/Suggest.h"

namespace tune {

using EmitError = llvm::function_ref<mlir::InFlightDiagnostic()>;

/// `attribute` in today's form of a T, if it has that release's. Null after an
/// error.
template <typename T>
mlir::Attribute upgrade(mlir::Attribute attribute, EmitError emitError) {
  using namespace mlir;
  MLIRContext *context = attribute.getContext();
  if constexpr (values::Optional<T>) {
    return upgrade<typename T::value_type>(attribute, emitError);
  } else if constexpr (std::is_same_v<T, bool>) {
    if (isa<UnitAttr>(attribute))
      return pack(context, true);
  } else if constexpr (values::List<T>) {
    if (auto list = dyn_cast<ArrayAttr>(attribute)) {
      auto items = llvm::map_to_vector(list, [&](Attribute item) {
        return upgrade<typename T::value_type>(item, emitError);
      });
      return llvm::is_contained(items, nullptr)
                 ? nullptr
                 : ArrayAttr::get(context, items);
    }
  } else if constexpr (std::is_same_v<T, annotation::Range>) {
    if (auto ends = dyn_cast<DenseF32ArrayAttr>(attribute);
        ends && ends.size() == 2)
      return RangeAttr::getChecked(emitError, context, pack(context, ends[0]),
                                   pack(context, ends[1]));
  } else if constexpr (values::Record<T>) {
    auto dictionary = dyn_cast<DictionaryAttr>(attribute);
    if (!dictionary)
      return attribute;
    NamedAttrList left(dictionary);
    if (std::is_same_v<T, AccuracyAttr::Fields> && left.get("float"))
      left.set("reference", left.erase("float"));
    decltype(typename T::Attr().getValues()) held;
    std::vector<std::string> known;
    bool isSound = true;
    values::forEachKey<T>(
        [&]<typename U>(const OpField<T, U> &key, size_t index) {
          if (Attribute old = left.erase(known.emplace_back(key.name)))
            isSound &= bool(held[index] = upgrade<U>(old, emitError));
        });
    if (!left.empty()) {
      std::string name = left.begin()->getName().str();
      emitError() << "unknown key '" << name << "'" << didYouMean(name, known);
      return nullptr;
    }
    auto create = [&](auto... each) {
      return T::Attr::getChecked(emitError, context, each...);
    };
    return isSound ? std::apply(create, held) : nullptr;
  }
  return attribute;
}

} // namespace tune

#endif // TUNE_LIB_DIALECT_TUNE_UPGRADE_H
