//===- InputLog.h - The files that a result depends on ----------*- C++ -*-===//

#ifndef TUNE_SUPPORT_INPUTLOG_H
#define TUNE_SUPPORT_INPUTLOG_H

#include "tune/Support/Result.h"

#include <map>
#include <vector>

namespace tune {

/// While it lives, it collects the files that this thread reads, and no
/// OutputFile replaces one of them. Each piece of work has a log of its own,
/// and only the innermost counts. An empty path stands for no file.
class InputLog {
public:
  /// For each absolute path, its spelling in messages.
  using Paths = std::map<std::string, std::string>;

  /// `earlier` is what the same work has read before.
  explicit InputLog(Paths earlier = {});
  InputLog(const InputLog &) = delete;
  InputLog &operator=(const InputLog &) = delete;
  ~InputLog();

  /// Notes a file, or a folder whose list of entries matters. Fails if it is an
  /// announced output that has yet to be written.
  static Status note(const std::string &path);

  /// Names the files that will be written, so that long work fails early: now
  /// if one cannot be written or two are the same, or when one is read.
  static Status announce(const std::vector<std::string> &outputs);

  /// If the two are one file, lets it be replaced: for where the output is a
  /// new version of the input.
  static void allowUpdate(const std::string &input, const std::string &output);

  /// For OutputFile, before and after it writes.
  static Status checkOutput(const std::string &path);
  static void noteWritten(const std::string &path);

  const Paths &getPaths() const { return paths; }

  /// A rule for Make or Ninja, with absolute paths, by which `target` depends
  /// on them.
  Result<std::string> formatDepfile(const std::string &target) const;

private:
  /// Fails if writing `output` would replace a file of `inputs`.
  Status check(const std::string &output, const Paths &inputs) const;

  Paths paths;
  std::vector<std::string> announced, updated;
  InputLog *outer;
};

} // namespace tune

#endif // TUNE_SUPPORT_INPUTLOG_H
