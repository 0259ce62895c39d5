//===- Named.cpp - What a compile reads and writes ------------------------===//

#include "tune/Support/Named.h"

#include "tune/Support/File.h"

#include <vector>

namespace tune {

Status Destination::write(std::string content) const {
  if (!held && !bytes())
    return writeFile(name(), content);
  (held ? held->emplace() : *bytes()) = std::move(content);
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
    if (!file.held || !*file.held || file.bytes())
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
  for (const Destination &file : files)
    if (file.held && *file.held && file.bytes())
      *file.bytes() = **file.held;
  return {};
}

} // namespace tune
