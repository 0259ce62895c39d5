//===- InputLog.cpp - The files that a result depends on ------------------===//

#include "tune/Support/InputLog.h"

#include "tune/Support/File.h"

#include <algorithm>
#include <filesystem>

namespace fs = std::filesystem;

namespace tune {
namespace {

thread_local InputLog *innermost = nullptr;

/// Symbolic links stay, since a build tool follows them as they are then.
std::string locate(const std::string &path) {
  std::error_code error;
  std::string whole = fs::absolute(path, error).string();
  while (whole.size() > 1 && whole.back() == '/')
    whole.pop_back();
  return error ? path : whole;
}

/// Neither need exist.
bool haveOnePlace(const std::string &first, const std::string &second) {
  std::error_code error;
  if (fs::exists(first, error))
    return isSameFile(first, second) && !fs::is_character_file(first, error);
  const fs::path place = fs::weakly_canonical(locate(first), error);
  return !error && place == fs::weakly_canonical(locate(second), error);
}

Error overwrites(const std::string &output, const std::string &other) {
  return makeError("writing '", output, "' would overwrite '", other, "'");
}

Result<std::string> escape(const std::string &path) {
  if (path.find_first_of("\n\r\t\\;|") != std::string::npos)
    return makeError("a depfile cannot name '", path,
                     "', which has a line break, tab, backslash, ';' or '|'");
  std::string escaped;
  for (char letter : path) {
    if (letter == '$')
      escaped += '$';
    else if (letter == ' ' || letter == '#' || letter == ':')
      escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

} // namespace

InputLog::InputLog(Paths earlier)
    : paths(std::move(earlier)), outer(std::exchange(innermost, this)) {}
InputLog::~InputLog() { innermost = outer; }

// Files are compared as they are now: the number of one that has been deleted
// since it was read may be another's.
Status InputLog::check(const std::string &output, const Paths &inputs) const {
  std::error_code missing;
  auto isOutput = [&](const std::string &path) {
    return isSameFile(output, path);
  };
  if (!fs::is_regular_file(output, missing) ||
      std::ranges::any_of(updated, isOutput))
    return {};
  for (const auto &[path, spelling] : inputs)
    if (isOutput(path))
      return overwrites(output, spelling);
  return {};
}

Status InputLog::note(const std::string &path) {
  if (!innermost || path.empty())
    return {};
  const auto &entry = *innermost->paths.emplace(locate(path), path).first;
  for (const std::string &output : innermost->announced)
    TUNE_TRY(innermost->check(output, {entry}));
  return {};
}

Status InputLog::announce(const std::vector<std::string> &outputs) {
  std::vector<std::string> files = outputs;
  std::erase(files, "");
  for (size_t i = 0; i < files.size(); ++i) {
    TUNE_TRY(checkWritable(files[i]));
    for (size_t other = 0; other < i; ++other)
      if (haveOnePlace(files[i], files[other]))
        return overwrites(files[i], files[other]);
    if (innermost)
      innermost->announced.push_back(files[i]);
  }
  return {};
}

void InputLog::allowUpdate(const std::string &input,
                           const std::string &output) {
  if (innermost && isSameFile(input, output))
    innermost->updated.push_back(output);
}

Status InputLog::checkOutput(const std::string &path) {
  return innermost ? innermost->check(path, innermost->paths) : Status();
}

void InputLog::noteWritten(const std::string &path) {
  if (innermost)
    std::erase(innermost->announced, path);
}

Result<std::string> InputLog::formatDepfile(const std::string &target) const {
  std::vector<std::string> inputs;
  inputs.reserve(paths.size() + 1);
  for (const auto &[path, spelling] : paths)
    inputs.push_back(path);
  // If the first has an equals sign, Make takes the rule for an assignment.
  auto plain = std::ranges::find_if(inputs, [](const std::string &path) {
    return path.find('=') == std::string::npos;
  });
  if (plain != inputs.end())
    std::iter_swap(inputs.begin(), plain);
  else if (!inputs.empty())
    inputs.insert(inputs.begin(), "/dev/null");

  Result<std::string> rule = escape(locate(target));
  TUNE_TRY(rule);
  *rule += ":";
  for (const std::string &path : inputs) {
    Result<std::string> escaped = escape(path);
    TUNE_TRY(escaped);
    *rule += concat(" \\\n  ", *escaped);
  }
  return *rule + "\n";
}

} // namespace tune
