//===- Named.cpp - What a compile reads and writes ------------------------===//

#include "tune/Support/Named.h"

#include "tune/Support/File.h"

#include <vector>

namespace tune {

Status Destination::write(std::string bytes) const {
  if (!held)
    return writeFile(name(), bytes);
  *held = std::move(bytes);
  return {};
}

Destination &Destination::hold() {
  held = std::make_shared<std::optional<std::string>>();
  return *this;
}

Status Destination::release(std::span<const Destination> files,
                            const std::function<Status()> &last) {
  std::vector<OutputFile> drafts;
  for (const Destination &file : files) {
    if (!file.held || !*file.held)
      continue;
    Result<OutputFile> draft = OutputFile::create(file.name());
    TUNE_TRY(draft);
    TUNE_TRY(draft->write(**file.held));
    drafts.push_back(std::move(*draft));
  }
  if (last)
    TUNE_TRY(last());
  for (OutputFile &draft : drafts)
    TUNE_TRY(draft.commit());
  return {};
}

} // namespace tune
