//===- Named.h - What a compile reads and writes ----------------*- C++ -*-===//
//
// Such an object is made from a path, or given its content. Copies share that
// content, so all passes of a compile see the same.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_SUPPORT_NAMED_H
#define TUNE_SUPPORT_NAMED_H

#include "tune/Support/Limits.h"

#include <functional>
#include <memory>
#include <mutex>
#include <span>

namespace tune {

class Named {
public:
  using Bytes = std::shared_ptr<std::string>;

  Named() = default;
  /// With `bytes`, no file is read or written.
  explicit Named(std::string name, Bytes bytes = nullptr)
      : text(std::move(name)), memory(std::move(bytes)) {}

  /// What messages call it: its path, if it has one.
  const std::string &name() const { return text; }
  /// Empty if it is in memory.
  std::string path() const { return memory ? "" : text; }
  const Bytes &bytes() const { return memory; }
  explicit operator std::string_view() const { return text; }
  /// Whether it stands for nothing.
  bool empty() const { return text.empty(); }
  bool operator==(const Named &) const = default;

private:
  std::string text;
  Bytes memory;
};

/// The content of a text file, which is read when it is first needed.
template <typename T, Result<T> (*Parse)(std::string_view)>
class Input : public Named {
public:
  using Named::Named;
  Input(std::string name, T given) : Named(std::move(name)) {
    state->content.emplace(std::move(given));
  }

  /// Errors name the file.
  const Result<T> &get() const {
    std::scoped_lock lock(state->mutex);
    return state->content ? *state->content : state->content.emplace(load());
  }

private:
  Result<T> load() const {
    auto text =
        bytes() ? *bytes() : limits::readFileUpTo(name(), limits::maxTextBytes);
    TUNE_TRY(text);
    Result<T> parsed = Parse(*text);
    if (!parsed)
      return makeError(name(), ": ", parsed.error().message);
    return parsed;
  }

  struct State {
    std::mutex mutex;
    std::optional<Result<T>> content;
  };
  std::shared_ptr<State> state = std::make_shared<State>();
};

/// A file to write.
class Destination : public Named {
public:
  using Named::Named;

  Status write(std::string content) const;
  /// Makes write() wait for release(), here and in later copies, so that work
  /// that fails leaves no mix of old and new files.
  Destination &hold();
  /// Writes what the files hold. `last`, if any, runs once they all have their
  /// room on the disk, and none changes if it fails.
  static Status release(std::span<const Destination> files,
                        const std::function<Status()> &last = {});

private:
  std::shared_ptr<std::optional<std::string>> held;
};

} // namespace tune

#endif // TUNE_SUPPORT_NAMED_H
