//===- ReadOptions.h - How samples are read, in IR --------------*- C++ -*-===//

#ifndef TUNE_TRANSFORMS_READOPTIONS_H
#define TUNE_TRANSFORMS_READOPTIONS_H

#include "mlir/Pass/Pass.h"
#include "tune/Data/ReadOptions.h"

#include <deque>

namespace tune {

/// `tune-attach-read-options`: every later pass reads samples in this way.
std::unique_ptr<mlir::Pass>
createAttachReadOptionsPass(const data::ReadOptions &options = {});

/// Gives a pass or a pipeline an option for each row of readOptionTable(),
/// which TableGen could only repeat.
template <typename Option>
class ReadOptionFlags {
public:
  template <typename Owner>
  explicit ReadOptionFlags(Owner &owner) {
    for (const data::ReadOptionInfo &info : data::readOptionTable())
      flags.emplace_back(owner, info.name, llvm::cl::desc(info.help));
  }

  data::ReadOptions get() const {
    data::ReadOptions options;
    for (const Option &flag : flags)
      if (!flag.empty())
        options.values[flag.ArgStr.str()] = flag.getValue();
    return options;
  }

  /// Names that are not in the table are left out.
  void set(const data::ReadOptions &options) {
    for (Option &flag : flags)
      flag = options.get(flag.ArgStr.str());
  }

private:
  std::deque<Option> flags;
};

} // namespace tune

#endif // TUNE_TRANSFORMS_READOPTIONS_H
