//===- Compound.h - Steps that are made of others ---------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_COMPOUND_H
#define TUNE_LIB_RUNTIME_ROUTINES_COMPOUND_H

#include "Routines/ImageStep.h"

namespace tune::rt {

/// Keeps the packed weights of its members one after another.
class CompoundStep : public ImageStep {
public:
  using ImageStep::ImageStep;

  size_t packedBytes() const final;
  std::string packingLayout() const final;
  void pack(const Site &site, std::byte *packed) const final;
  void attach(const std::byte *packed) final;
  /// The most that a member needs.
  size_t scratchBytes() const override;

protected:
  struct Member {
    std::unique_ptr<ImageStep> step;
    /// Which of the site's layers it runs.
    size_t first, count;
  };

  std::vector<Member> members;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_COMPOUND_H
