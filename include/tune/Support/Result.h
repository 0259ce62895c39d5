//===- Result.h - Errors as values, for code without LLVM -------*- C++ -*-===//

#ifndef TUNE_SUPPORT_RESULT_H
#define TUNE_SUPPORT_RESULT_H

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace tune {

/// A string or a number, as a part of a text.
class TextPart {
public:
  template <typename T>
    requires std::is_constructible_v<std::string_view, const T &>
  TextPart(const T &text) : text(text) {}
  template <typename T>
    requires std::is_arithmetic_v<T>
  TextPart(const T &number)
      : number(&number), format([](const void *at) {
          return std::to_string(*static_cast<const T *>(at));
        }) {}

  template <typename T>
    requires requires(const T &size) { size.spell(); }
  TextPart(const T &size)
      : number(&size), format([](const void *at) {
          return static_cast<const T *>(at)->spell();
        }) {}

  /// Apart from its thousands of callers, which stay small.
  [[gnu::noinline]] static std::string
  join(std::initializer_list<TextPart> parts) {
    std::string whole;
    for (const TextPart &part : parts)
      whole += part.number ? part.format(part.number) : std::string(part.text);
    return whole;
  }

private:
  std::string_view text;
  const void *number = nullptr;
  std::string (*format)(const void *) = nullptr;
};

/// Joins strings and numbers into one string.
template <typename... Parts>
std::string concat(const Parts &...parts) {
  return TextPart::join({parts...});
}

/// A message for the user: lower case, no full stop, naming what was found.
struct Error {
  std::string message;
};

template <typename... Parts>
Error makeError(const Parts &...parts) {
  return Error{TextPart::join({parts...})};
}

/// Success, or an error. True on success.
class [[nodiscard]] Status {
public:
  Status() = default;
  Status(Error error) : failure(std::move(error)) {}

  explicit operator bool() const { return !failure; }
  const Error &error() const { return *failure; }

private:
  std::optional<Error> failure;
};

/// A value, or an error. True when it holds a value.
template <typename T>
class [[nodiscard]] Result {
public:
  Result(T value) : value(std::move(value)) {}
  Result(Error error) : failure(std::move(error)) {}

  explicit operator bool() const { return value.has_value(); }
  T &operator*() { return value.value(); }
  const T &operator*() const { return value.value(); }
  T *operator->() { return &**this; }
  const T *operator->() const { return &**this; }
  const Error &error() const { return failure; }

private:
  std::optional<T> value;
  Error failure;
};

} // namespace tune

/// Returns the error of a failed Status or Result from the enclosing function.
#define TUNE_TRY(expression)                                                   \
  do {                                                                         \
    if (const auto &tuneOutcome = (expression); !tuneOutcome)                  \
      return tuneOutcome.error();                                              \
  } while (false)

#endif // TUNE_SUPPORT_RESULT_H
