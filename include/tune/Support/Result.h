//===- Result.h - Errors as values, for code without LLVM -------*- C++ -*-===//

#ifndef TUNE_SUPPORT_RESULT_H
#define TUNE_SUPPORT_RESULT_H

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

namespace tune {

/// Joins strings and numbers into one string.
template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::string text;
  auto append = [&text](const auto &part) {
    if constexpr (std::is_arithmetic_v<std::decay_t<decltype(part)>>)
      text += std::to_string(part);
    else
      text += std::string_view(part);
  };
  (append(parts), ...);
  return text;
}

/// A message for the user: lower case, no full stop, naming what was found.
struct Error {
  std::string message;
};

template <typename... Parts>
Error makeError(const Parts &...parts) {
  return Error{concat(parts...)};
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
  Result(T value) : state(std::move(value)) {}
  Result(Error error) : state(std::move(error)) {}

  explicit operator bool() const { return state.index() == 0; }
  T &operator*() { return std::get<0>(state); }
  const T &operator*() const { return std::get<0>(state); }
  T *operator->() { return &**this; }
  const T *operator->() const { return &**this; }
  const Error &error() const { return std::get<1>(state); }

private:
  std::variant<T, Error> state;
};

} // namespace tune

/// Returns the error of a failed Status or Result from the enclosing function.
#define TUNE_TRY(expression)                                                   \
  do {                                                                         \
    if (const auto &tuneOutcome = (expression); !tuneOutcome)                  \
      return tuneOutcome.error();                                              \
  } while (false)

#endif // TUNE_SUPPORT_RESULT_H
