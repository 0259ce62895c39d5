//===- Named.h - What a compile reads and writes ----------------*- C++ -*-===//
//
// Such an object is made from a path, or given its content. Copies share that
// content, so all passes of a compile see the same.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_SUPPORT_NAMED_H
#define TUNE_SUPPORT_NAMED_H

#include "tune/Support/Result.h"

#include <functional>
#include <memory>
#include <mutex>
#include <span>

namespace tune {

class Named {
public:
  Named() = default;
  explicit Named(std::string name) : text(std::move(name)) {}

  /// What messages call it: its path, if it has one.
  const std::string &name() const { return text; }
  explicit operator std::string_view() const { return text; }
  /// Whether it stands for nothing.
  bool empty() const { return text.empty(); }
  bool operator==(const Named &) const = default;

private:
  std::string text;
};

/// The content of a file, which is read when it is first needed.
template <typename T, Result<T> (*Load)(const std::string &)>
class Input : public Named {
public:
  using Named::Named;
  Input(std::string name, T given) : Named(std::move(name)) {
    content->emplace(std::move(given));
  }

  const Result<T> &get() const {
    std::scoped_lock lock(*mutex);
    if (!*content)
      content->emplace(Load(name()));
    return **content;
  }

private:
  using Content = std::optional<Result<T>>;
  std::shared_ptr<Content> content = std::make_shared<Content>();
  std::shared_ptr<std::mutex> mutex = std::make_shared<std::mutex>();
};

/// A file to write.
class Destination : public Named {
public:
  using Named::Named;

  Status write(std::string bytes) const;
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
