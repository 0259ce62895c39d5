//===- SideFiles.h - Files that are written beside a model ------*- C++ -*-===//

#ifndef TUNE_DRIVER_SIDEFILES_H
#define TUNE_DRIVER_SIDEFILES_H

#include "tune/Pipeline/Pipeline.h"
#include "tune/Support/File.h"
#include "tune/Support/MemoryFile.h"

#include <deque>

namespace tune::driver {

/// Keeps in memory the files that passes write beside the model, so that a
/// compile that fails later leaves the earlier model with its own recipe.
class SideFiles {
public:
  explicit SideFiles(const PipelineOptions &options) {
    for (const std::string &path :
         {options.saveMpqConfig, options.saveRecipe, options.report})
      if (!path.empty()) {
        // A recipe may be saved over the one that is replayed.
        Result<std::string> earlier =
            path == options.recipe ? readFile(path) : std::string();
        held.emplace_back(path, earlier ? *earlier : "");
      }
  }

  ~SideFiles() {
    while (!held.empty())
      held.pop_back();
  }

  /// Takes the room on the disk, but changes no file yet.
  Status draft() {
    for (const MemoryFile &memory : held) {
      Result<OutputFile> file = OutputFile::create(memory.path);
      TUNE_TRY(file);
      TUNE_TRY(file->write(memory.bytes));
      drafts.push_back(std::move(*file));
    }
    return {};
  }

  Status commit() {
    for (OutputFile &file : drafts)
      TUNE_TRY(file.commit());
    return {};
  }

private:
  std::deque<MemoryFile> held;
  std::vector<OutputFile> drafts;
};

} // namespace tune::driver

#endif // TUNE_DRIVER_SIDEFILES_H
