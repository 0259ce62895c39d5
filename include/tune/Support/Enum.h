//===- Enum.h - Enums that files and users name -----------------*- C++ -*-===//

#ifndef TUNE_SUPPORT_ENUM_H
#define TUNE_SUPPORT_ENUM_H

#include <array>
#include <optional>
#include <string_view>

namespace tune {

/// Specialized with the name of each enumerator, in order from 0.
template <typename Enum>
inline constexpr std::nullptr_t enumNames = nullptr;

template <typename... Names>
constexpr auto makeNames(Names... names) {
  return std::array{std::string_view(names)...};
}

template <typename Enum>
concept NamedEnum = requires { enumNames<Enum>.size(); };

template <NamedEnum Enum>
constexpr std::string_view toString(Enum value) {
  return enumNames<Enum>[static_cast<size_t>(value)];
}

template <NamedEnum Enum>
constexpr std::optional<Enum> parseEnum(std::string_view name) {
  for (size_t i = 0; i < enumNames<Enum>.size(); ++i)
    if (enumNames<Enum>[i] == name)
      return static_cast<Enum>(i);
  return std::nullopt;
}

} // namespace tune

#endif // TUNE_SUPPORT_ENUM_H
