//===- InputLog.cpp - The files that a result depends on ------------------===//

#include "tune/Support/InputLog.h"

#include <filesystem>

namespace tune {
namespace {

thread_local InputLog *innermost = nullptr;

/// Symbolic links stay, since a build tool follows them as they are then.
Result<std::string> escape(const std::string &path) {
  std::error_code error;
  std::string whole = std::filesystem::absolute(path, error).string();
  if (error)
    return makeError("cannot locate '", path, "': ", error.message());
  while (whole.size() > 1 && whole.back() == '/')
    whole.pop_back();
  if (whole.find_first_of("\n\r\t\\") != std::string::npos)
    return makeError("a depfile cannot name '", whole,
                     "', which has a line break, tab or backslash");
  std::string escaped;
  for (char letter : whole) {
    if (letter == '$')
      escaped += '$';
    else if (letter == ' ' || letter == '#')
      escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

} // namespace

InputLog::InputLog() : outer(std::exchange(innermost, this)) {}
InputLog::~InputLog() { innermost = outer; }

void InputLog::note(const std::string &path) {
  if (innermost && !path.empty())
    innermost->paths.insert(path);
}

Result<std::string> InputLog::formatDepfile(const std::string &target) const {
  Result<std::string> rule = escape(target);
  TUNE_TRY(rule);
  *rule += ":";
  for (const std::string &path : paths) {
    Result<std::string> escaped = escape(path);
    TUNE_TRY(escaped);
    *rule += concat(" \\\n  ", *escaped);
  }
  return *rule + "\n";
}

} // namespace tune
