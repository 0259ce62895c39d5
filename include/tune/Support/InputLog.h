//===- InputLog.h - The files that a result depends on ----------*- C++ -*-===//

#ifndef TUNE_SUPPORT_INPUTLOG_H
#define TUNE_SUPPORT_INPUTLOG_H

#include "tune/Support/Result.h"

#include <set>

namespace tune {

/// While it lives, it collects the inputs that this thread notes.
class InputLog {
public:
  InputLog();
  InputLog(const InputLog &) = delete;
  InputLog &operator=(const InputLog &) = delete;
  ~InputLog();

  /// Notes a file, or a folder whose list of entries matters. An empty path
  /// stands for none.
  static void note(const std::string &path);

  const std::set<std::string> &getPaths() const { return paths; }

  /// A rule for Make or Ninja, with absolute paths, by which `target` depends
  /// on them.
  Result<std::string> formatDepfile(const std::string &target) const;

private:
  std::set<std::string> paths;
  InputLog *outer;
};

} // namespace tune

#endif // TUNE_SUPPORT_INPUTLOG_H
