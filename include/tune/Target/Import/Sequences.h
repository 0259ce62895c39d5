//===- Sequences.h - Lists of tensors ---------------------------*- C++ -*-===//
//
// A sequence lasts only while a model is imported. Its items are tensors of
// their own, or parts of larger ones where only a run tells their number.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TARGET_IMPORT_SEQUENCES_H
#define TUNE_TARGET_IMPORT_SEQUENCES_H

#include "tune/Target/Import/GraphBuilder.h"

namespace tune::importer {

struct Sequence {
  struct Run {
    enum Kind : uint8_t {
      Single,
      /// The items lie along a first axis, which they lack.
      Stacked,
      /// The items are joined along `axis`, where they have `lengths`.
      Joined
    };

    Value data;
    Kind kind = Single;
    int64_t axis = 0;
    Value lengths;
  };

  std::vector<Run> runs;
  /// In a loop, the name of the sequence that holds the items before these.
  std::string continues;
};

Value makeSequence(Sequence sequence);

Result<Dim> countItems(const Sequence &sequence);

/// The same items, each a run of its own.
Result<Sequence> separateItems(GraphBuilder &builder, const Sequence &sequence);

/// `position` is one integer, which may count from the end.
Result<Value> pickItem(GraphBuilder &builder, const Sequence &sequence,
                       const Value &position);

/// Along one of the items' axes, or along a new one.
Result<Value> joinItems(GraphBuilder &builder, const Sequence &sequence,
                        int64_t axis, bool isNewAxis);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_SEQUENCES_H
