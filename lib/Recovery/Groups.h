//===- Groups.h - Tensors whose channels are rescaled together --*- C++ -*-===//

#ifndef TUNE_LIB_RECOVERY_GROUPS_H
#define TUNE_LIB_RECOVERY_GROUPS_H

#include "Layers.h"

namespace tune::recovery {

/// What a layer does with an operand whose channels have been rescaled.
enum class Passage : uint8_t {
  /// It needs the operand as it was.
  Blocks,
  /// Its weights can undo the change.
  Absorbs,
  /// Its result is right if it is rescaled in the same way.
  Passes,
};

Passage findPassage(const rt::Graph &graph, const rt::Layer &layer,
                    size_t operand);

/// Tensors that can all be stored as (value - shift[c]) / scale[c] along their
/// last axis, with scales above 0, by changing constants alone. A tensor with
/// fewer channels takes the first ones. Names are those of nameTensors().
struct Group {
  std::set<std::string> tensors;
  /// Those of `tensors` that are rounded anew, and not only moved.
  std::set<std::string> rounded;
  /// The layers whose constants make the change, and those that undo it.
  std::set<std::string> writers;
  std::set<std::string> readers;
  /// Those of `writers` whose activation is in the way, so that they take
  /// output factors.
  std::set<std::string> factored;
  int64_t channels = 0;
  /// Whether a shift other than 0 is exact.
  bool canShift = true;
  /// Whether a norm or an attention writes one of the tensors.
  bool isOfTransformer = false;
};

/// The groups that hold in every entry point, the last in the graph first.
std::vector<Group> findGroups(tuning::Entries entries, bool mayFactor = false);

} // namespace tune::recovery

#endif // TUNE_LIB_RECOVERY_GROUPS_H
